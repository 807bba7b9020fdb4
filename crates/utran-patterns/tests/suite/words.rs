//! The words of the pattern files, which the names of a spec must keep clear of.

use std::collections::BTreeSet;

use utran_automata::Parser;
use utran_pattern_files::{PATTERNS, PROTOCOLS};

/// A process whose name is such a word is given another, and with it other random numbers. So to add a word, or to
/// remove one, renames the process of any transaction that is called so, and spoils its checkpoints.
#[test]
fn no_word_comes_or_goes_unnoticed() {
    let texts = PATTERNS.iter().chain(PROTOCOLS).map(|file| file.text);
    let present = BTreeSet::from_iter(texts.flat_map(|text| Parser::words(text).map(move |word| &text[word])));
    let listed = BTreeSet::from_iter(include_str!("words.txt").split_whitespace());
    let changed = Vec::from_iter(present.symmetric_difference(&listed));
    assert!(
        changed.is_empty(),
        "if nobody would call a transaction so, change words.txt; otherwise choose a compound name: {changed:?}"
    );
}
