//! The declaration and expression language, and the analyses of a resolved model.

#![cfg(test)]

mod accesses;
mod common;
mod language;
mod subjects;
