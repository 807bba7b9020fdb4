//! The unit that a column states for itself, in its heading or in a cell under that.

/// Each unit as a spec writes it, with its other names. These mean nothing else, wherever they stand in a heading.
const NAMES: [(&str, &[&str]); 6] = [
    ("ns", &["nsec", "nsecs", "nanos", "nanosec", "nanosecs", "nanosecond", "nanoseconds"]),
    ("us", &["\u{b5}s", "\u{3bc}s", "usec", "usecs", "\u{b5}sec", "\u{3bc}sec", "micros", "microsec", "microsecs"]),
    ("us", &["microsecond", "microseconds"]),
    ("ms", &["ms", "msec", "msecs", "millis", "millisec", "millisecs", "millisecond", "milliseconds"]),
    ("s", &["sec", "secs", "seconds"]),
    ("min", &["minutes"]),
];
/// These are units only at the end of a heading or in brackets, unlike in `second_run` or `US east`.
const SHORT_NAMES: [(&str, &[&str]); 4] =
    [("ns", &["ns"]), ("us", &["us"]), ("s", &["s", "second"]), ("h", &["h", "hrs", "hours"])];

/// The unit that a heading names, as in `latencyMs`, `time [us] p99` or `seconds_taken`.
///
/// `min` is none here, since it is as likely to be a minimum.
pub fn in_heading(heading: &str) -> Option<&'static str> {
    let all = words(heading);
    let bracketed = heading.split(['(', '[']).skip(1).filter_map(|rest| words(rest.split([')', ']']).next()?).pop());
    let prominent = all.last().cloned().into_iter().chain(bracketed).find_map(|word| named(&word));
    // In `latency_us_p99` the short name follows what is measured, and is in lower case.
    let inner = || ["us", "ns"].into_iter().find(|unit| heading.contains(&format!("_{unit}_")));
    prominent.or_else(|| all.iter().find_map(|word| among(&NAMES, word))).or_else(inner)
}

/// The unit that is all that a cell holds, as in `us`, `[ms]` or `in seconds`.
pub fn in_cell(cell: &str) -> Option<&'static str> {
    let bare = cell.trim_matches(['(', ')', '[', ']', ' ']).to_lowercase();
    match bare.strip_prefix("in ").unwrap_or(&bare) {
        "min" => Some("min"),
        word => named(word),
    }
}

fn named(word: &str) -> Option<&'static str> {
    among(&NAMES, word).or_else(|| among(&SHORT_NAMES, word))
}

fn among(table: &[(&'static str, &[&str])], word: &str) -> Option<&'static str> {
    table.iter().find_map(|(unit, names)| names.contains(&word).then_some(*unit))
}

/// The runs of letters, in lower case. A capital after a small letter starts a word too, and so does the micro sign.
fn words(text: &str) -> Vec<String> {
    let characters = Vec::from_iter(text.chars());
    let is_micro = |it: char| matches!(it, '\u{b5}' | '\u{3bc}');
    let mut words = Vec::<String>::new();
    for (at, &character) in characters.iter().enumerate().filter(|(_, it)| it.is_alphabetic()) {
        let starts_word = match (&characters[..at], &characters[at + 1..]) {
            ([.., before], _) if is_micro(*before) => false,
            ([.., before], _) if !before.is_alphabetic() || is_micro(character) => true,
            ([.., before], _) if before.is_lowercase() => character.is_uppercase(),
            // After an acronym, as in `RTTMs` and `RTTms`, but not in `CPUs` or `VMs`.
            ([.., a, b, c], ['s']) => [a, b, c].iter().all(|it| it.is_uppercase()),
            (before, _) => before.is_empty(),
        };
        if starts_word {
            words.push(String::new());
        }
        words.last_mut().into_iter().for_each(|word| word.extend(character.to_lowercase()));
    }
    words
}
