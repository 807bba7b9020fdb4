//! `.spec` and `.protocol` files.

#![no_main]

use utran_cover::{Notation, Protocol};
use utran_fuzz::told;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for notation in [Notation::Counters, Notation::Process] {
        told(Protocol::read("fuzz", bytes, notation, &[]));
    }
});
