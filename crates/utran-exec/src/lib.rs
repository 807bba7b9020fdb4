//! Runs the code in a model: flat state, bytecode, and what depends on what.
//!
//! A [`Program`] is compiled once and shared between threads. Each thread has a [`Machine`], which holds one state.
//! What happens when is left to the engines.
//!
//! This crate is internal to utran and has no stable API.

mod bytecode;
mod compile;
mod dependencies;
mod grid;
mod machine;
mod program;
pub mod random;
pub mod stopwatches;

pub use bytecode::Routine;
pub use dependencies::Watcher;
pub use grid::{Grid, Window};
pub use machine::{Machine, Offer, Sample};
pub use program::{Choice, Edge, Limit, Location, Offset, Program, Timing};
