//! Checks atomicity, isolation, deadlines and data freshness in the design of a real-time database system, and
//! compiles the design to UPPAAL.
//!
//! A [`Spec`] comes from `.utran` text, a UML model or a [`build::System`]. [`Spec::check`] gives a verdict on each of
//! its properties, and [`Spec::compile`] gives the [`Model`] that the verdicts are about. Nothing here reads a file,
//! prints, or uses a global thread pool.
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

pub mod build;
#[cfg(feature = "check")]
mod check;
mod diagnostic;
#[cfg(feature = "check")]
mod exercise;
mod inspect;
#[cfg(feature = "check")]
pub mod margins;
mod model;
#[cfg(feature = "check")]
mod records;
#[cfg(feature = "check")]
mod report;
mod spec;

#[cfg(feature = "check")]
pub use check::{CancelToken, Check, Progress};
pub use diagnostic::{Diagnostic, Error, Severity};
pub use inspect::{DataUse, Inspection, UmlContents};
#[cfg(feature = "check")]
pub use margins::Margins;
pub use model::{Model, Target};
#[cfg(feature = "check")]
pub use report::{Outcome, Report, Verdict};
pub use spec::{Loader, Spec, UmlProfile};
