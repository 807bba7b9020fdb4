//! Pattern files.

#![no_main]

use utran::{Loader, Target};
use utran_fuzz::told;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let spec = "database { concurrency own }  data x  transaction T { begin  write x  commit }";
    if let Some(spec) = told(Loader::new("fuzz").pattern_file("own.pattern", bytes).load(spec)) {
        told(spec.compile(Target::Smc));
    }
});
