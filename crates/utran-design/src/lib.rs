//! A design that has been loaded, as the methods and the explanations see it.
//!
//! A [`Design`] holds the transaction graph, the pattern library and the texts that both came from. It compiles the
//! graph to a network, and words what goes wrong in that network in the terms of the spec.
//!
//! This crate is internal to utran and has no stable API.

mod design;
pub mod failure;
pub mod quantity;
mod recipe;

pub use design::{Design, copies_in_words};
pub use recipe::Recipe;
