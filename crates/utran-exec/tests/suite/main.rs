//! Bytecode and machine code, against the plain evaluation of a model's terms.

#![cfg(test)]

#[path = "../../../utran-automata/tests/suite/common.rs"]
mod common;
mod evaluation;
