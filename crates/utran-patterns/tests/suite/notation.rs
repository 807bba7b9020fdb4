//! The notation of pattern files.

use utran_pattern_files::{PATTERNS, PROTOCOLS};
use utran_patterns::{network_from_text, to_broadcast};

use crate::common::{in_repository, load, text_of};

/// The later one would take the place of the earlier without a word.
#[test]
fn no_two_common_patterns_share_a_name() {
    let lines = PATTERNS.iter().flat_map(|file| file.text.lines());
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
    let lines: Vec<_> = listing.lines().map(str::trim).collect();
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
    ];
    assert_eq!(lines, expected);
}

#[test]
fn a_mistake_in_a_pattern_is_named() {
    let cases = [
        ("use missing()", "there is no pattern `missing`"),
        ("use system()", "without end"),
        ("point p", "belongs in an automaton"),
        ("automaton P { location a  edge a -> b }", "no place `b`"),
        ("automaton P { location a  edge a -> a due }", "`due` needs"),
        ("automaton P { location a  edge a -> a draw k : int[0, 1] do n = k + k }", "exactly once"),
        ("if n > 0 {}", "not known to be true or false"),
        ("use p() } pattern p() given X { use q()", "`X` is not supplied"),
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
            "pattern system() {{ shared {{ chan c; clock x; int n; }}
             automaton P {{ location a  edge a -> a when {guard} sync c? }} }}"
        );
        to_broadcast(network_from_text(&text).unwrap())
    };
    assert!(converted("n > 1").is_ok());
    assert!(converted("x > 1").unwrap_err().problem.contains("tests a clock"));
}

#[test]
fn every_pattern_file_is_embedded() {
    let root = in_repository("patterns");
    let mut on_disk = Vec::new();
    let mut pending = vec![root.clone()];
    while let Some(path) = pending.pop() {
        if path.is_dir() {
            pending.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
        } else if path.extension().is_some_and(|extension| extension == "pattern") {
            on_disk.push(path);
        }
    }
    let mut embedded = Vec::from_iter(PATTERNS.iter().chain(PROTOCOLS).map(|file| root.join(file.path)));
    on_disk.sort();
    embedded.sort();
    assert_eq!(on_disk, embedded);
}

#[test]
fn a_users_copy_of_the_whole_library_gives_the_same_network() {
    let spec = "data x  transaction T { on_abort rollback then retry 1  begin  read x  write x  commit }";
    // A copy of the hooks would be a `validation` of the user's own, which needs private writes.
    let files = PATTERNS.iter().chain(PROTOCOLS).filter(|file| file.name != "protocol");
    let copies = Vec::from_iter(files.map(|file| (file.name, file.text)));
    let [copied, built_in] = [&copies[..], &[]].map(|own| text_of(&load(own).unwrap().instantiate(spec).network));
    assert_eq!(copied, built_in);
}

/// Such a file defines `forget_cause`, which the library has in the hooks.
#[test]
fn a_users_work_unit_may_take_every_argument_itself_and_replace_the_hooks() {
    let text = "pattern work_unit(NAME, JOB, UNIT, WRITES, DRAWS_ROWS, PICKS, COUNTS_RETRIES, IMMEDIATE, ABORTS, STEPS,
                                  ON_COMMIT, FOLLOWERS, ON_ABORT, RECOVERIES) { automaton NAME { location mine } }
                pattern forget_cause() {}";
    let parts = load(&[("work_unit", text)]).unwrap().instantiate("transaction T { begin commit }");
    assert!(text_of(&parts.network).contains("location mine"));
}

/// A process's random stream depends on its name.
#[test]
fn a_keyword_of_summaries_and_errors_is_free_for_a_transaction() {
    let parts = load(&[]).unwrap().instantiate("transaction error { begin commit }");
    assert_eq!(parts.legend.units[0].automaton, "error");
}
