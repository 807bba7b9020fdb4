//! The simulator and its statistics, against closed forms and against the reference interpreter.

#![cfg(test)]

mod checkpoints;
mod common;
mod coverage;
mod flows;
mod queries;
mod random_networks;
mod semantics;
#[path = "../../../utran-uppaal/tests/sketch/mod.rs"]
mod sketch;
mod statistics;
mod watching;
