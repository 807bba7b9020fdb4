//! `.utran` text: its parser, its formatter, and what an editor is told of it.

#![no_main]

use utran::Loader;
use utran_fuzz::told;
use utran_syntax::names::Offer;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let loader = Loader::new("fuzz").files(|_| Ok(b"ms\n1\n2\n".to_vec()));
    if let Ok(tidy) = loader.format(bytes) {
        assert_eq!(loader.format(&tidy).ok(), Some(tidy));
    }
    if let Ok(text) = str::from_utf8(bytes) {
        let (before, after) = text.split_at(text.floor_char_boundary(text.len() * 3 / 4));
        Offer::between(before, after, &[]);
    }
    if let Some(spec) = told(loader.load(bytes)) {
        told(spec.to_uml());
    }
});
