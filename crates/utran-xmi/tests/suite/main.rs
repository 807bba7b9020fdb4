//! Tests of reading and writing UML.

#![cfg(test)]

#[path = "../../../utran-syntax/tests/suite/common.rs"]
mod common;
mod drawing;
mod loading;
mod machine_twins;
mod machines_in_uml;
mod tables_in_uml;
mod uml_reading;
mod uml_twins;
