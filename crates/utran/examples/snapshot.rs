//! Snapshot-tests a generated model with insta: `cargo test --example snapshot`.
//!
//! A model displays with no coordinates, and numbers its parts by named constants, so a small change to the spec
//! shows as a small change to the snapshot.

#![allow(clippy::print_stdout)]

use utran::{Error, Spec, Target};

const SPEC: &str = "
    system Heartbeat
    database { concurrency none }
    transaction Beat { period 20ms  deadline 5ms  begin  compute takes 1ms..2ms  commit }";

fn listing(spec: &str) -> Result<String, Error> {
    Ok(Spec::parse(spec)?.compile(Target::Smc)?.to_string())
}

fn main() -> Result<(), Error> {
    print!("{}", listing(SPEC)?);
    Ok(())
}

#[test]
fn the_model_is_as_it_was() -> Result<(), Error> {
    insta::assert_snapshot!("heartbeat", listing(SPEC)?);
    Ok(())
}
