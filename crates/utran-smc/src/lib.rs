//! A statistical model checker for networks of stochastic timed automata, with the semantics of UPPAAL SMC.
//!
//! A [`Model`] is read from UPPAAL's XML. [`Model::query`] answers [`Queries`] about it: estimates, tests, comparisons,
//! means and trajectories. A [`Check`] says how sure they are to be. Every rule for stopping keeps its confidence, and
//! run `i` depends on the seed and `i` alone, so the answers are the same on any number of threads, and across a
//! [`Checkpoint`]. Nothing here reads a file, prints, or uses a global thread pool.
//!
//! ```
//! use utran_smc::{Check, Model, Queries, Verdict};
//!
//! // A lamp that fails after 100 hours on average.
//! let xml = r#"<nta>
//!   <template>
//!     <name>Lamp</name>
//!     <location id="on"><name>On</name><label kind="exponentialrate">1:100</label></location>
//!     <location id="off"><name>Off</name></location>
//!     <init ref="on"/>
//!     <transition><source ref="on"/><target ref="off"/></transition>
//!   </template>
//!   <system>system Lamp;</system>
//! </nta>"#;
//!
//! let queries = Queries::new().text("Pr[<=100](<> Lamp.Off)").text("Pr[<=1]([] Lamp.On) >= 0.95");
//! let answers = Model::from_xml("lamp.xml", xml)?.query(&queries, Check::new().width(0.05))?;
//!
//! let [estimate, test] = answers.answers() else { unreachable!() };
//! assert!(estimate.low() < Some(0.632) && Some(0.632) < estimate.high());
//! assert_eq!(test.verdict(), Some(Verdict::Holds));
//! # Ok::<(), utran_smc::Error>(())
//! ```

mod agenda;
mod check;
#[warn(missing_docs)]
mod checkpoint;
mod error;
mod flows;
mod measures;
mod parallel;
#[warn(missing_docs)]
mod query;
mod run;
mod session;
mod simulator;
mod tally;

pub use check::{CancelToken, Check, Progress};
pub use checkpoint::Checkpoint;
pub use query::{Answer, Answers, Form, Model, Queries, Trajectory, trace};
#[doc(inline)]
pub use stopping::Verdict;
pub use utran_source::public::{Diagnostic, Error, Severity};

// The rest is for the `utran` crate and for tests. It has no stable API.
#[doc(hidden)]
pub mod reference;
#[doc(hidden)]
pub mod statistics;
#[doc(hidden)]
pub mod stopping;
#[doc(hidden)]
pub mod watch;
#[doc(hidden)]
pub use {
    error::{Problem, RunError, Unsupported},
    measures::{Measures, Summary},
    run::{Run, Sighting},
    simulator::{Horizon, Replay, Simulator, Trace},
    tally::{Experiment, Plan, Tally},
    utran_exec::{BackEnd, Move, Sample},
};
