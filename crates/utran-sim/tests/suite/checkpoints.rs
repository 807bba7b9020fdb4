//! The bytes of a checkpoint, and the versions that it is tied to.

use sha2::{Digest, Sha256};
use utran_sim::{Check, Checkpoint, Lineage, Reporter};

const FIRST_LINE: &[u8] = b"utran checkpoint 1\n";

/// Returns the bytes of a job whose state is the number 7, without their checksum.
fn saved() -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut check = Check::new().on_checkpoint(|checkpoint| bytes = checkpoint.to_bytes());
    let demand = check.demand(None).unwrap();
    let (reporter, _) = Reporter::open::<u64>(&mut check, &"model", Lineage::default(), demand).unwrap();
    reporter.close(0, 0, &7_u64);
    drop(check);
    bytes[..bytes.len() - Sha256::output_size()].into()
}

/// Adds the checksum, and returns the state from which the same job resumes.
fn resumed(bytes: &[u8]) -> Result<Option<u64>, String> {
    let checkpoint = Checkpoint::from_bytes(&[bytes, &Sha256::digest(bytes)].concat());
    let mut check = Check::new().resume(checkpoint.map_err(|error| error.to_string())?);
    let demand = check.demand(None).unwrap();
    let opened = Reporter::open(&mut check, &"model", Lineage::default(), demand);
    opened.map(|(_, state)| state).map_err(|error| error.to_string())
}

#[test]
fn a_checkpoint_of_a_later_engine_or_format_is_refused() {
    let own = saved();
    assert!(own.starts_with(FIRST_LINE));
    assert_eq!(resumed(&own), Ok(Some(7)));

    // The header starts with the version of the runs.
    let mut newer = own.clone();
    newer[FIRST_LINE.len()] += 1;
    assert!(resumed(&newer).unwrap_err().contains("by another version"));

    assert!(resumed(b"utran checkpoint 2\n").unwrap_err().contains("format of another version"));
}
