//! A statistical model checker for networks of stochastic timed automata, with the semantics of UPPAAL SMC.
//!
//! A [`Simulator`] counts the runs in which each of some conditions comes true, and [`statistics`] says what such a
//! count shows. Run `i` depends on the seed and `i` alone, so the counts are the same on any number of threads.
//!
//! Models come from utran's internal crates, so this API is not yet stable: use the `utran` crate.

mod agenda;
mod check;
mod checkpoint;
mod error;
mod flows;
mod measures;
mod parallel;
#[doc(hidden)]
pub mod reference;
mod run;
mod session;
mod simulator;
pub mod statistics;
pub mod stopping;
mod tally;
#[doc(hidden)]
pub mod watch;

pub use check::{CancelToken, Check, Progress};
pub use checkpoint::Checkpoint;
pub use error::{Problem, RunError, Unsupported};
pub use measures::{Measures, Summary};
pub use run::{Run, Sighting};
pub use simulator::{Horizon, Replay, Simulator, Trace};
pub use stopping::Verdict;
pub use tally::{Experiment, Plan, Tally};
pub use utran_exec::{BackEnd, Move, Sample};
pub use utran_source::public::{Diagnostic, Error, Severity};
