//! Runs the targets in `xtask/fuzz` with cargo-fuzz, from the fixtures as seeds.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::root;

/// Each target comes with the folders of its seeds.
const TARGETS: [(&str, &[&str]); 9] = [
    ("spec", &["fixtures", "fixtures/cases"]),
    ("pattern", &["patterns/protocols", "fixtures/patterns"]),
    ("xmi", &["fixtures/xmi"]),
    ("uppaal", &["fixtures"]),
    ("pn", &["fixtures"]),
    ("pnml", &["xtask/fuzz/seeds"]),
    ("broadcast", &["fixtures/broadcast", "xtask/fuzz/seeds"]),
    ("stored", &[]),
    ("run", &["fixtures/stored/worst-case"]),
];

pub fn run(names: &[String], minutes: u64) -> Result<()> {
    let chosen =
        Vec::from_iter(TARGETS.iter().filter(|(name, _)| names.is_empty() || names.iter().any(|it| it == name)));
    ensure!(chosen.len() >= names.len(), "the targets are {:?}", TARGETS.map(|(name, _)| name));
    for (name, seeds) in chosen {
        let corpus = format!("target/fuzz/corpus/{name}");
        let mut cargo = Command::new(env!("CARGO"));
        fs::create_dir_all(root().join(&corpus))?;
        cargo.args("fuzz run --fuzz-dir xtask/fuzz --target-dir target/fuzz --dev --sanitizer none".split(' '));
        cargo.args([*name, &corpus]).args(*seeds);
        cargo.args(["--", "-max_len=30000", "-timeout=60", &format!("-max_total_time={}", minutes * 60)]);
        let status = cargo.env("RUSTC_BOOTSTRAP", "1").current_dir(root()).status().context("cannot run Cargo")?;
        ensure!(status.success(), "`{name}` has a finding, or cargo-fuzz is not installed");
    }
    Ok(())
}
