//! Proofs that read the transaction graph and a protocol's summary, and need no network.
//!
//! An analysis may prove that an event cannot happen, and may suggest a design in which to look for it. It never finds
//! a violation: that is always a run of the network. Each analysis matches every kind of step exhaustively, so that a
//! new kind cannot be taken for one that does nothing.
//!
//! This crate is internal to utran and has no stable API.
#![warn(clippy::wildcard_enum_match_arm)]

pub mod cone;
pub mod counter_abstraction;
pub mod robustness;
pub mod timing;
