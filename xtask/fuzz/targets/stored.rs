//! Checkpoints and the states of a search. An input is a list of changes to a file that is whole.

#![no_main]

use std::fs;
use std::path::PathBuf;
use std::sync::LazyLock;

use sha2::{Digest, Sha256};
use utran::{Check, Checkpoint, Spec};
use utran_fuzz::told;
use utran_smc::{Model, Queries};

static SPEC: LazyLock<Spec> = LazyLock::new(|| {
    Spec::parse("data x  transaction T { copies 2  deadline 3  begin  write x takes 1..2  commit }").unwrap()
});
static MODEL: LazyLock<Model> =
    LazyLock::new(|| Model::from_xml("dials", include_bytes!("../../../fixtures/dials.xml")).unwrap());
static CHECKPOINTS: LazyLock<[Vec<u8>; 2]> = LazyLock::new(|| {
    [0, 1].map(|kind| {
        let mut last = Vec::new();
        run(kind, brief().on_checkpoint(|checkpoint| last = checkpoint.to_bytes()));
        last
    })
});
static STATES: LazyLock<(PathBuf, Vec<u8>)> = LazyLock::new(|| {
    let folder = tempfile::tempdir().unwrap().keep();
    MODEL.explore(brief().states_on_disk(&folder)).unwrap();
    let path = folder.read_dir().unwrap().next().unwrap().unwrap().path();
    (path.clone(), fs::read(path).unwrap())
});

fn brief<'a>() -> Check<'a> {
    Check::new().runs(3).threads(1).memory_limit(50_000_000)
}

/// A checkpoint that has been forged may lead to any error.
fn run(kind: u8, check: Check) {
    let queries = Queries::new().text("Pr[<=2](<> true)").text("E[<=2](max: 1)").text("simulate [<=2] {1}");
    match kind {
        0 => drop(SPEC.check(check).and_then(|report| SPEC.explain(&report))),
        _ => drop(MODEL.query(&queries, check)),
    }
}

/// Three bytes pick one that is not among zeros, and a fourth changes it.
fn changed(whole: &[u8], changes: &[u8]) -> Vec<u8> {
    let used = whole.chunks(64).enumerate().filter(|(_, part)| part.iter().any(|byte| *byte != 0));
    let used = Vec::from_iter(used.map(|(nth, _)| nth * 64));
    let mut bytes = whole.to_vec();
    for &[high, low, within, change] in changes.as_chunks().0 {
        let part = used[usize::from(u16::from_be_bytes([high, low])) % used.len()];
        bytes[(part + usize::from(within % 64)).min(whole.len() - 1)] ^= change;
    }
    bytes
}

// With the usual hook, a panic is a finding only if nothing catches it.
libfuzzer_sys::fuzz_target!(init: drop(std::panic::take_hook()), |input: &[u8]| {
    told(Checkpoint::from_bytes(input));
    match input {
        [kind @ (0 | 1), changes @ ..] => {
            // With a new sum, or the rest would never be read.
            let whole = &CHECKPOINTS[usize::from(*kind)];
            let body = changed(&whole[..whole.len() - 32], changes);
            if let Some(checkpoint) = told(Checkpoint::from_bytes(&[&body, &Sha256::digest(&body)[..]].concat())) {
                run(*kind, brief().resume(checkpoint));
            }
        }
        [2, changes @ ..] => {
            let (path, whole) = &*STATES;
            fs::write(path, changed(whole, changes)).unwrap();
            let found = told(MODEL.explore(brief().states_on_disk(path.parent().unwrap())));
            assert!(found.is_none_or(|found| found.states == 1000));
        }
        _ => {}
    }
});
