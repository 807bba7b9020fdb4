//! Explicit-state model checking that knows nothing of a model but its states and successors, which a [`System`]
//! supplies.
//!
//! A [`Search`] visits every state breadth first, with subsumption, and keeps the states in a [`Store`](store::Store).
//! The module [`ltl`] looks for a fair run that satisfies a formula, by Büchi acceptance in the product with a tableau.
//! Both count their work in place of time, so they give the same result on any machine and any number of threads.
//!
//! This crate is internal to utran and has no stable API.

mod limits;
pub mod ltl;
mod search;
pub mod store;
mod system;

pub use limits::{Cutoff, Effort, Limits, Size, WORK_PER_SECOND};
pub use search::{Halt, Observation, Search};
pub use system::{Expansion, State, States, Step, System};
