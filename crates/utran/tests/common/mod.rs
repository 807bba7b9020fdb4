#![allow(dead_code, reason = "each test file uses some of these")]

pub mod random;

use std::path::Path;

pub fn fixture(name: &str) -> String {
    String::from_utf8(fixture_bytes(name)).unwrap()
}

pub fn fixture_bytes(name: &str) -> Vec<u8> {
    std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures").join(name)).unwrap()
}

/// The rows of `answers.tsv`: file, constants, id, probability, the runs that it was estimated from, and verdict.
pub fn answers() -> Vec<[String; 6]> {
    let row = |line: &str| line.split('\t').map(String::from).collect::<Vec<_>>().try_into().unwrap();
    fixture("answers.tsv").lines().skip(1).map(row).collect()
}

pub fn fixture_names() -> Vec<String> {
    let mut names: Vec<_> = answers().into_iter().map(|[file, ..]| file).collect();
    names.dedup();
    names
}

/// Within 4.5 standard deviations, and so exactly for a probability of 0 or 1.
pub fn agrees(count: u64, runs: u64, probability: f64) -> bool {
    (count as f64 / runs as f64 - probability).abs() <= 4.5 * (probability * (1.0 - probability) / runs as f64).sqrt()
}
