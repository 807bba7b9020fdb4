//! Proofs about a [`Model`](utran_automata::Model), with UPPAAL's symbolic semantics and our stages.
//!
//! A state is a discrete part and a zone of clock values. The `machine` works out the steps of the discrete part once,
//! as a `node`, and the `graph` applies them to each of its zones. `analysis` keeps both parts small. A [`Prover`]
//! has `utran-explore` search that graph, and believes a path only once `schedule` has found times for it and `replay`
//! has run it on plain numbers.
//!
//! This crate is internal to utran and has no stable API.

mod analysis;
mod brief;
mod cells;
mod condition;
mod constraint;
mod failure;
mod fingerprint;
mod graph;
mod machine;
mod network;
mod node;
mod prove;
mod replay;
mod schedule;
mod space;
mod steps;
mod witness;
mod zone;

pub use brief::{Goal, Quantity, Reductions};
pub use failure::{Failure, Problem, Site, Unsupported};
pub use machine::Move;
pub use prove::{Extreme, Finding, Inconclusive, Prover, SearchResult};
pub use replay::{Ending, Record, Run, Sighting};
pub use utran_explore::store::Storage;
pub use utran_explore::store::StoreError;
pub use utran_explore::{A_SECOND, Cutoff, Effort, Limits, Size};
