//! Nets in Maria's language.

#![no_main]

use utran_fuzz::told;
use utran_nets::{Net, Options};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    told(Net::load("fuzz.pn".as_ref(), bytes, &Options::default()));
});
