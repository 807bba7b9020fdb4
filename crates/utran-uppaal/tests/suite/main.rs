//! Tests of reading and writing UPPAAL XML, and of the models that come of it.

#![cfg(test)]

mod fingerprint;
mod models;
mod queries;
mod rules;
#[path = "../sketch/mod.rs"]
mod sketch;
