//! Explains a run in the terms of the spec: as a history, a timeline, a cause and a remedy.
//!
//! A check keeps only the number of the run that shows a violation, the counterexample of a search, or the script of a
//! steered run. `replay` and `steered` make that run again on a network whose patterns record a trace, and `decoder`
//! turns the trace into a `history` of jobs, attempts, versions and locks. A [`timeline`] lists that history,
//! `explanation` picks out of it what has caused the violation, and `coincidences` names what a script needs. Users get
//! that as an [`account::Account`]. `sql` writes its conflicts for a real database. [`simulation`]
//! shows any one run, and [`session`] lets a user step through one.
//!
//! This crate is internal to utran. What `utran` exports of it is stable, and the rest is not.

pub mod account;
mod coincidences;
pub mod decoder;
mod explainer;
mod explanation;
pub mod history;
pub mod replay;
pub mod session;
pub mod simulation;
mod sql;
mod steered;
pub mod timeline;
mod timeline_builder;

pub use explainer::{Explainer, Played, Violation, Witness};
