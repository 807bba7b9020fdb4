//! Random runs of a network of stochastic timed automata, with the semantics of UPPAAL SMC, and their statistics.
//!
//! A [`Simulator`] makes runs, [`watch`] observes formulas on them, and [`stopping`] says when there have been enough.
//! A [`Check`] holds what the caller asks of a job: its seed, its precision, its limits and its callbacks.
//!
//! This crate is internal to utran. What `utran` and `utran-smc` export of it is stable, and the rest is not.

mod agenda;
#[warn(missing_docs)]
mod check;
pub mod checkpoint;
mod cluster;
mod error;
mod flows;
mod measures;
pub mod parallel;
mod reference;
mod reporter;
mod run;
mod simulator;
pub mod statistics;
pub mod stopping;
mod tally;
pub mod watch;

pub use utran_exec::{BackEnd, Move, Sample};
use utran_source::public::Error;

pub use crate::check::{Alarm, CancelToken, Check, Method, Progress};
pub use crate::checkpoint::{Checkpoint, Lineage};
pub use crate::cluster::Cluster;
pub use crate::error::{Problem, RunError, Unsupported};
pub use crate::flows::Approximation;
pub use crate::measures::{Measures, Summary};
pub use crate::reference::State;
pub use crate::reporter::Reporter;
pub use crate::run::{Run, Sighting};
pub use crate::simulator::{Horizon, Replay, Simulator, Trace};
pub use crate::stopping::Verdict;
pub use crate::tally::{Experiment, Origin, Plan, Tally};
