//! Searches of state spaces. They know only states and successors, which a [`System`] supplies.
//!
//! A [`Search`] visits every state, breadth first, and keeps them in a [`Store`](store::Store). The module [`ltl`]
//! looks for a fair run that satisfies a formula. Both count their work, and give the same result on any machine and
//! any number of threads.
//!
//! This crate is internal to utran and has no stable API.

mod limits;
pub mod ltl;
mod search;
pub mod store;
mod system;

pub use limits::{A_SECOND, Cutoff, Effort, Limits, Size};
pub use search::{Halt, Reading, Search};
pub use system::{Expansion, State, States, Step, System};
