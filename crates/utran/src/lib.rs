//! Checks atomicity, isolation, deadlines and data freshness in the design of a real-time database system, and
//! compiles the design to UPPAAL.
//!
//! A [`Spec`] comes from `.utran` text, a UML model or a [`build::System`]. [`Spec::check`] gives a verdict on each of
//! its properties, and [`Spec::compile`] gives the [`Model`] that the verdicts are about. [`Spec::explain`] says why
//! one is violated, and [`Loader::sweep`] and [`Loader::find`] look for a design that works. Only a search on disk
//! touches a file, and nothing prints or uses a global thread pool.
//!
//! ```
//! use utran::{Check, Spec, Target, Verdict};
//!
//! let spec = Spec::parse(
//!     "transaction Control {
//!        period 20ms  deadline 9ms
//!        begin  compute takes 1ms..10ms  commit
//!      }",
//! )?;
//!
//! let report = spec.check(Check::new().runs(1000))?;
//! assert_eq!(report.outcome("deadline/Control").and_then(|outcome| outcome.verdict()), Some(Verdict::Violated));
//!
//! let xml = spec.compile(Target::Smc)?.to_uppaal_xml()?;
//! assert!(xml.contains("<comment>deadline/Control</comment>"));
//! # Ok::<(), utran::Error>(())
//! ```
#![warn(missing_docs)]

#[cfg(feature = "check")]
pub mod account;
pub mod build;
#[cfg(feature = "check")]
mod check;
#[cfg(feature = "check")]
mod exercise;
#[cfg(feature = "check")]
mod failure;
#[cfg(feature = "check")]
mod history;
mod inspect;
#[cfg(feature = "check")]
mod lineage;
mod loader;
#[cfg(feature = "check")]
pub mod margins;
mod model;
#[cfg(feature = "check")]
mod narrator;
#[cfg(feature = "check")]
mod outcome;
#[cfg(feature = "check")]
mod parameterized;
#[cfg(feature = "check")]
mod plan;
#[cfg(feature = "check")]
pub mod proof;
#[cfg(feature = "check")]
mod quantity;
mod recipe;
#[cfg(feature = "check")]
mod records;
#[cfg(feature = "check")]
mod report;
#[cfg(feature = "check")]
mod room;
#[cfg(feature = "check")]
pub mod session;
mod spec;
mod starter;
#[cfg(feature = "check")]
mod statistical;
#[cfg(feature = "check")]
pub mod sweep;
#[cfg(feature = "check")]
pub mod timeline;
#[cfg(feature = "check")]
pub mod tune;
#[cfg(feature = "check")]
mod unbounded;
#[cfg(feature = "check")]
mod verdict;
#[cfg(feature = "check")]
mod worker;

pub use inspect::{DataUse, Inspection, UmlContents};
pub use loader::Loader;
pub use model::{Model, Target};
pub use spec::{Spec, UmlProfile};
pub use starter::Starter;
pub use utran_source::public::{Diagnostic, Error, Severity};

#[cfg(feature = "check")]
pub use {
    account::Account,
    margins::Margins,
    outcome::Outcome,
    proof::Proof,
    report::Report,
    session::Session,
    sweep::Sweep,
    timeline::{Simulation, Timeline},
    utran_smc::{CancelToken, Check, Checkpoint, Exploration, Method, Progress, Verdict},
};

#[cfg(feature = "check")]
#[doc(hidden)]
pub use worker::Worker;
