//! Kept runs. Each that is read is written and read again, and is replayed.

#![no_main]

use std::sync::LazyLock;

use utran::Spec;
use utran::worst_case::KeptRun;
use utran_fuzz::told;

static SPEC: LazyLock<Spec> =
    LazyLock::new(|| Spec::parse(include_str!("../../../fixtures/stored/worst-case/plant.utran")).unwrap());

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Some(run) = told(KeptRun::from_bytes("fuzz.run", bytes)) {
        told(KeptRun::from_bytes("again.run", run.to_string()));
        told(SPEC.replay(&[run]));
    }
});
