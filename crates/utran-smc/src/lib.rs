//! A model checker for networks of stochastic timed automata, with the semantics of UPPAAL and of UPPAAL SMC.
//!
//! A [`Model`] is read from UPPAAL's XML. [`Model::query`] answers [`Queries`] about it: symbolic ones and LTL by a
//! search, and estimates, tests, comparisons, means and trajectories by simulation. A [`Check`] says how sure they are
//! to be. Every rule for stopping keeps its confidence, and run `i` depends on the seed and `i` alone, so the answers
//! are the same on any number of threads, and across a [`Checkpoint`]. Nothing here prints or uses a global thread
//! pool, and only [`Check::states_on_disk`] touches a file.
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
#[warn(missing_docs)]
mod check;
#[warn(missing_docs)]
mod checkpoint;
mod cluster;
mod error;
mod flows;
mod measures;
mod parallel;
#[warn(missing_docs)]
mod query;
mod reference;
mod run;
mod session;
mod simulator;
mod statistics;
mod stopping;
mod tally;
mod watch;

pub use check::{CancelToken, Check, Method, Progress};
pub use checkpoint::Checkpoint;
pub use query::{Answer, Answers, Exploration, Form, Model, Queries, Trajectory, trace};
pub use stopping::Verdict;
pub use utran_source::public::{Diagnostic, Error, Severity};

/// For the `utran` crate and for tests. It has no stable API.
#[doc(hidden)]
pub mod internal {
    pub use utran_exec::{BackEnd, Move, Sample};

    pub use crate::checkpoint::Lineage;
    pub use crate::cluster::Cluster;
    pub use crate::error::{Problem, RunError, Unsupported};
    pub use crate::measures::{Measures, Summary};
    pub use crate::reference::State;
    pub use crate::run::{Run, Sighting};
    pub use crate::simulator::{Horizon, Replay, Simulator, Trace};
    pub use crate::tally::{Experiment, Origin, Plan, Tally};

    pub mod statistics {
        pub use crate::statistics::*;
    }

    pub mod stopping {
        pub use crate::stopping::*;
    }

    pub mod watch {
        pub use crate::watch::*;
    }
}

use internal::{Horizon, Measures, Move, Problem, RunError, Simulator, Trace, Unsupported};
