//! The unit that a column states for itself, in its heading, in a cell under that, or in a column of units.

use std::ops::Range;

use utran_graph::Unit;

/// These names are units only in brackets, before a `per` or at the end of a heading, unlike in `second_run`.
const AMBIGUOUS_NAMES: [&str; 5] = ["s", "second", "h", "hrs", "hours"];
/// Before these words, `us` is a country and `ns` a name server.
const NOT_AFTER_A_UNIT: [&str; 7] = ["east", "west", "north", "south", "central", "gov", "lookup"];

/// A run of letters in a heading.
struct Word<'a> {
    before: &'a str,
    written: &'a str,
    after: &'a str,
}

/// How surely a word is the unit of the times, the surest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Certainty {
    AloneInBrackets,
    Plain,
    /// The unit may be that of a window or of a rate's denominator, or mean a minimum, as in `us_10ms`, `ms per sec`
    /// and `ms (min)`.
    Doubtful,
}

impl Word<'_> {
    fn lower(&self) -> String {
        self.written.to_lowercase()
    }

    fn unit(&self) -> Option<(Certainty, Unit)> {
        let Self { before, written, after } = *self;
        let name = self.lower();
        let next = words(after).first().map(Word::lower);
        let is_alone = before.trim_end().ends_with(['(', '[']) && after.trim_start().starts_with([')', ']']);
        let is_bracketed = before.rfind(['(', '[']) > before.rfind([')', ']']);
        let is_numerator = after.trim_start().starts_with('/') || next.as_deref() == Some("per");
        let is_denominator =
            before.trim_end().ends_with('/') || words(before).pop().is_some_and(|it| it.lower() == "per");
        let follows_a_digit = before.ends_with(char::is_numeric);
        let is_prominent = is_bracketed || is_numerator || next.is_none();
        let is_unit = match written.chars().count() {
            _ if name == "min" => return (is_alone || is_numerator).then_some((Certainty::Doubtful, Unit::Minute)),
            1 => is_prominent && (is_bracketed || written == name) && !follows_a_digit && !before.ends_with('\''),
            // A heading may start with an acronym, as `US` and `MS SQL` do.
            2 if before.is_empty() && written == name.to_uppercase() => is_numerator || next.is_none() && name != "us",
            2 if name == "us" || name == "ns" => {
                is_alone || !next.is_some_and(|next| NOT_AFTER_A_UNIT.iter().any(|it| next.starts_with(it)))
            }
            _ => is_prominent || !AMBIGUOUS_NAMES.contains(&name.as_str()),
        };
        let certainty = match (is_alone, follows_a_digit || is_denominator) {
            (true, _) => Certainty::AloneInBrackets,
            (false, false) => Certainty::Plain,
            (false, true) => Certainty::Doubtful,
        };
        Unit::spelled(&name).filter(|_| is_unit).map(|unit| (certainty, unit))
    }
}

/// Returns the units that a heading may mean, as in `latencyMs`, `time [us] p99`, `s/op` or `seconds_taken`.
pub fn in_heading(heading: &str) -> Vec<Unit> {
    let found = Vec::from_iter(words(heading).iter().filter_map(Word::unit));
    let surest = found.iter().map(|(certainty, _)| *certainty).min();
    found.into_iter().filter(|(certainty, _)| Some(*certainty) == surest).map(|(_, unit)| unit).collect()
}

/// Returns the unit that is all that a cell holds, as in `us`, `[ms]`, `ns/op` or `in seconds`.
pub fn in_cell(cell: &str) -> Option<Unit> {
    let bare = cell.trim_matches(['(', ')', '[', ']', ' ']).to_lowercase();
    Unit::spelled(bare.strip_prefix("in ").unwrap_or(&bare).split('/').next()?)
}

/// Returns whether the column headed `other` gives the units of that headed `heading`, as `time_unit` does for
/// `real_time`.
pub fn is_column_for(other: &str, heading: &str) -> bool {
    let [other, own] = [other, heading].map(|it| Vec::from_iter(words(it).iter().map(Word::lower)));
    let is_unit = |word: &String| ["unit", "units", "timeunit"].contains(&word.as_str());
    other.iter().any(is_unit) && other.iter().all(|word| is_unit(word) || word == "time" || own.contains(word))
}

/// Splits a heading into words. A capital after a small letter starts a word too, and so does the micro sign.
fn words(text: &str) -> Vec<Word<'_>> {
    let characters = Vec::from_iter(text.chars());
    let is_micro = |it: char| matches!(it, '\u{b5}' | '\u{3bc}');
    let mut words = Vec::<Range<usize>>::new();
    for (at, (byte, character)) in text.char_indices().enumerate().filter(|(_, (_, it))| it.is_alphabetic()) {
        let starts_word = match (&characters[..at], &characters[at + 1..]) {
            ([.., before], _) if is_micro(*before) => false,
            ([.., before], _) if !before.is_alphabetic() || is_micro(character) => true,
            ([.., before], _) if before.is_lowercase() => character.is_uppercase(),
            // After an acronym, as in `RTTMs` and `RTTms`, but not in `CPUs` or `VMs`.
            ([.., a, b, c], ['s']) => [a, b, c].iter().all(|it| it.is_uppercase()),
            (before, _) => before.is_empty(),
        };
        if starts_word {
            words.push(byte..byte);
        }
        words.last_mut().into_iter().for_each(|word| word.end = byte + character.len_utf8());
    }
    let word = |Range { start, end }| Word { before: &text[..start], written: &text[start..end], after: &text[end..] };
    words.into_iter().map(word).collect()
}
