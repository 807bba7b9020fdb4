//! The notation of pattern files.

#![cfg(test)]

use std::path::Path;

use utran_pattern_files::{PATTERNS, PROTOCOLS};
use utran_patterns::{network_from_text, to_broadcast};

/// The later one would take the place of the earlier without a word.
#[test]
fn no_two_common_patterns_share_a_name() {
    let lines = PATTERNS.iter().flat_map(|(_, text)| text.lines());
    let mut names = Vec::from_iter(lines.filter_map(|line| line.strip_prefix("pattern ")?.split('(').next()));
    names.sort_unstable();
    assert_eq!(names.windows(2).find(|pair| pair[0] == pair[1]), None);
}

#[test]
fn patterns_compose_and_plain_points_dissolve() {
    let network = network_from_text(
        "pattern system() {
           shared { int n; }
           automaton P {
             location idle rate 1
             location failed
             point begun
             edge idle -> begun  do n = 0
             use add(1, false), add(2, true), add(3, true) from begun to idle
           }
         }
         pattern add(AMOUNT, CHECKED) joins failed {
           if CHECKED { edge entry -> failed  when n < 0 }
           edge entry -> exit  when !CHECKED || n >= 0  do n += AMOUNT
         }",
    );
    let listing = network.unwrap().automata[0].to_string();
    let lines: Vec<_> = listing.lines().skip(2).map(str::trim).collect();
    let expected = [
        "location idle rate 1",
        "-> start_add do n = 0, n += 1",
        "location start_add committed",
        "-> failed when n < 0",
        "-> start_add_2 when n >= 0 do n += 2",
        "location start_add_2 committed",
        "-> failed when n < 0",
        "-> idle when n >= 0 do n += 3",
        "location failed",
        "}",
    ];
    assert_eq!(lines, expected);
}

#[test]
fn mistakes_are_named() {
    let cases = [
        ("use missing()", "there is no pattern `missing`"),
        ("use system()", "without end"),
        ("point p", "belongs in an automaton"),
        ("automaton P { location a  edge a -> b }", "no place `b`"),
        ("automaton P { location a  edge a -> a due }", "`due` needs"),
        ("automaton P { location a  edge a -> a draw k : int[0, 1] do n = k + k }", "exactly once"),
        ("if n > 0 {}", "not known to be true or false"),
        ("egde a -> b", "expected"),
    ];
    for (items, problem) in cases {
        let error = network_from_text(&format!("pattern system() {{\n{items} }}")).unwrap_err();
        assert!(error.message.contains(problem), "{items}: {}", error.message);
    }
}

#[test]
fn a_handshake_receiver_may_test_data_but_not_a_clock() {
    let converted = |guard: &str| {
        let text = format!(
            "pattern system() {{ shared {{ chan c; clock x; int n; }} automaton P {{ location a  edge a -> a when {guard} sync c? }} }}"
        );
        to_broadcast(network_from_text(&text).unwrap())
    };
    assert!(converted("n > 1").is_ok());
    assert!(converted("x > 1").unwrap_err().problem.contains("tests a clock"));
}

#[test]
fn every_pattern_file_is_embedded() {
    for (directory, embedded) in [("../../patterns", PATTERNS), ("../../patterns/protocols", PROTOCOLS)] {
        let entries = Path::new(env!("CARGO_MANIFEST_DIR")).join(directory).read_dir().unwrap();
        let names = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap());
        let mut on_disk: Vec<_> = names.filter_map(|name| name.strip_suffix(".pattern").map(String::from)).collect();
        on_disk.sort();
        assert_eq!(on_disk, embedded.iter().map(|(name, _)| *name).collect::<Vec<_>>());
    }
}
