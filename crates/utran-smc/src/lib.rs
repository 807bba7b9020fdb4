//! A model checker for networks of stochastic timed automata, with the semantics of UPPAAL and of UPPAAL SMC.
//!
//! A [`Model`] is read from UPPAAL's XML. [`Model::query`] answers [`Queries`] about it: symbolic ones and LTL by a
//! search, and estimates, tests, comparisons, means and trajectories by simulation. A [`Check`] says how sure they are
//! to be.
//!
//! Sequential estimates and tests rest on confidence sequences, so they keep their confidence wherever they stop. Run
//! `i` depends on the seed and `i` alone, so the answers are the same on any number of threads, and across a
//! [`Checkpoint`]. Nothing here prints or uses a global thread pool, and only [`Check::states_on_disk`] touches a file.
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
#![warn(missing_docs)]

mod query;

pub use query::{Answer, Answers, Exploration, Form, Model, Queries, Trajectory, trace};
pub use utran_sim::{CancelToken, Check, Checkpoint, Method, Progress, Verdict};
pub use utran_source::public::{Diagnostic, Error, Severity};
