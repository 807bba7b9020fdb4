//! PNML, and the contest's formulas.

#![no_main]

use utran_fuzz::told;
use utran_nets::{Net, Options};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    told(Net::load("fuzz.pnml".as_ref(), bytes, &Options::default()));
    let net = Net::load("net.pn".as_ref(), b"place p bool: true; trans t in { p: x; };", &Options::default());
    told(net.and_then(|net| net.queries().add_file("fuzz.xml", bytes)));
});
