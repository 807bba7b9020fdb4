//! Decoding files, and normalising names.

use utran_source::{decode, is_garbled, normalized};

fn utf16(text: &str, bytes_of: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes_of).collect()
}

#[test]
fn utf8_and_marked_utf16_decode_to_the_same_text() {
    let marked = "\u{feff}größe 🦀";
    for bytes in ["größe 🦀".into(), marked.into(), utf16(marked, u16::to_le_bytes), utf16(marked, u16::to_be_bytes)]
    {
        assert_eq!(decode(&bytes), "größe 🦀");
        assert!(!is_garbled(&decode(&bytes)));
    }
}

#[test]
fn latin1_and_unmarked_utf16_are_garbled() {
    assert!(is_garbled(&decode(b"gr\xf6\xdfe")));
    assert!(is_garbled(&decode(&utf16("item", u16::to_le_bytes))));
}

#[test]
fn normalising_joins_accents_but_keeps_case_and_ligatures() {
    assert_eq!(normalized("Cafe\u{301}"), "Caf\u{e9}");
    assert_eq!(normalized("\u{fb01}n"), "\u{fb01}n");
}
