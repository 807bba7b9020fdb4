//! Tests of the graph and its tables. They write their graphs as specs.

#![cfg(test)]

mod check;
#[path = "../../../utran-syntax/tests/suite/common.rs"]
mod common;
mod durations;
mod properties;
mod tables;
mod warnings;
