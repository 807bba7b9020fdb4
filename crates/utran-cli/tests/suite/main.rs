//! The command, as a user or a script calls it.

#![cfg(test)]

mod any_number;
mod bounds;
mod command;
mod common;
mod docs;
mod kept;
mod long_jobs;
mod machines;
mod nets;
mod outputs;
mod projects;
mod proofs;
mod query;
#[cfg(target_os = "linux")]
mod sandbox;
mod stored;
mod summary;
mod surface;
