//! UML models.

#![no_main]

use utran::Loader;
use utran_fuzz::told;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    told(Loader::new("fuzz").inspect(bytes));
});
