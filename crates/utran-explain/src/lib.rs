//! Explains a run in the terms of the spec: as a history, a timeline, a cause and a remedy.
//!
//! A check keeps only the number of the run that shows a violation, or the counterexample of a search. `replay` makes
//! that run again on a network whose patterns record a trace, and `history` turns the trace into jobs, attempts,
//! versions and locks. A [`timeline`] lists that history, and an [`account`] picks out what has caused the violation.
//! [`simulation`] shows any one run, and [`session`] lets a user step through one.
//!
//! This crate is internal to utran. What `utran` exports of it is stable, and the rest is not.

pub mod account;
mod explanation;
mod history;
mod replay;
pub mod session;
pub mod simulation;
pub mod timeline;

pub use explanation::{Explainer, Violation, Witness};
