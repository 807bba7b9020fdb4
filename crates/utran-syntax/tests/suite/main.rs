//! Tests of the language, from text to the graph.

#![cfg(test)]

mod arithmetic;
mod attributes;
mod common;
mod diagnostics;
mod layout;
mod machine_errors;
mod measurements;
mod projects;
mod scopes;
mod tables;
mod task_tables;
