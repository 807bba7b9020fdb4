//! The tests of the pattern library that need no engine.

#![cfg(test)]

mod common;
mod errors;
mod figures;
mod notation;
mod summaries;
mod words;
