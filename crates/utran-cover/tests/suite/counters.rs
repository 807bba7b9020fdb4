//! `.spec` files.

use utran_cover::{Algorithm, Notation::Counters, Proof, Protocol, Verdict};

use crate::{LIMITS, mistake, read, verdicts};

const HOLDS: [&str; 3] = ["holds"; 3];
const VIOLATED: [&str; 3] = ["violated"; 3];

/// Returns the protocol ME(h) of Bingham's talk at INFINITY 2004.
fn mutual_exclusion(stages: usize) -> String {
    let each = |from, text: &dyn Fn(usize) -> String| String::from_iter((from..=stages).map(text));
    format!(
        "vars taken free {}
         rules free >= 1, x0 >= 1 -> free' = free - 1, taken' = taken + 1, x0' = x0 - 1, x1' = x1 + 1; {} {}
         init free = 1, taken = 0, x0 >= 1 {}
         target x{stages} >= 2",
        each(0, &|i| format!("x{i} ")),
        each(2, &|i| format!("x{0} >= 1 -> x{0}' = x{0} - 1, x{i}' = x{i} + 1;", i - 1)),
        each(1, &|i| format!(
            "taken >= 1, x{i} >= 1 -> taken' = taken - 1, free' = free + 1, x{i}' = x{i} - 1, x0' = x0 + 1;"
        )),
        each(1, &|i| format!(", x{i} = 0")),
    )
}

#[test]
fn mutual_exclusion_has_the_basis_that_theory_gives() {
    // Each pair of stages, each stage with a free lock and one who waits, and two of those.
    for (stages, expected) in [(3, 10), (5, 21), (25, 351)] {
        let Protocol { system, goals, .. } = read(Counters, &mutual_exclusion(stages));
        for algorithm in [Algorithm::Backward { uses_invariants: false }, Algorithm::SYMBOLIC] {
            let verdict = algorithm.decide(&system, &goals[0], LIMITS);
            let Verdict::Holds(Proof { basis: Some(basis), invariants }) = verdict else { panic!("{verdict:?}") };
            assert_eq!((basis.len(), invariants.len()), (expected, 0));
        }
    }
    assert_eq!(verdicts(Counters, &mutual_exclusion(5).replace("free = 1", "free = 2")), VIOLATED);
}

#[test]
fn a_reset_empties_its_counter() {
    let text = "vars x y  rules x >= 1 -> x' = 0, y' = y + 1;  init x >= 1, y = 0  target x >= 1, y >= 1";
    assert_eq!(verdicts(Counters, text), HOLDS);
    assert_eq!(verdicts(Counters, &text.replace("x' = 0", "x' = x - 1")), VIOLATED);
}

#[test]
fn a_sum_leaves_its_terms_and_an_assignment_drops_the_old_value() {
    let text = "vars x y  rules true -> y' = y + x;  init x = 1, y = 0  target y >= 2";
    assert_eq!(verdicts(Counters, text), ["violated", "violated", "undecided"]);
    assert_eq!(verdicts(Counters, &text.replace("y + x", "y + x, x' = 0")), HOLDS);
    assert_eq!(verdicts(Counters, &text.replace("y + x", "x")), ["holds", "holds", "undecided"]);
}

#[test]
fn a_missing_comma_starts_another_target_and_init_leaves_the_rest_open() {
    let text = "vars x y z  rules  init x = 1, y = 0  target x >= 1, y >= 1";
    assert_eq!(verdicts(Counters, text), HOLDS);
    assert_eq!(verdicts(Counters, &text.replace("x >= 1,", "x >= 1")), VIOLATED);
    assert_eq!(verdicts(Counters, &text.replace("y >= 1", "z >= 5")), VIOLATED);
}

#[test]
fn a_start_may_be_larger_than_any_size_that_the_diagrams_get_to() {
    let text = "vars x y  rules x >= 1 -> x' = x - 1, y' = y + 1;  init x >= 500, y = 0  target y >= 2";
    let Protocol { system, goals, .. } = read(Counters, text);
    let Verdict::Violated(run) = Algorithm::SYMBOLIC.decide(&system, &goals[0], LIMITS) else { panic!() };
    assert_eq!((run.processes(&system), run.steps.len()), (500, 2));
}

#[test]
fn a_zero_test_gives_a_violation_only_with_a_run() {
    let text = "vars x y  rules x = 0 -> y' = y + 1;  init x = 1, y = 0  target y >= 1";
    assert!(!verdicts(Counters, text).contains(&"violated"));
    assert_eq!(verdicts(Counters, &text.replace("x = 1", "x >= 0")), VIOLATED);
    let lock = "vars x y  rules x >= 1, y = 0 -> x' = x - 1, y' = y + 1;  init x >= 1, y = 0  target y >= 2";
    assert_eq!(verdicts(Counters, lock), HOLDS);
}

#[test]
fn a_wrong_invariant_is_reported_and_not_used() {
    let text = "vars x y  rules x >= 1 -> y' = y + 1;  init x = 1, y = 0  target y >= 2  invariants x = 1, y = 1";
    assert_eq!((verdicts(Counters, text), read(Counters, text).warnings.len()), (VIOLATED, 1));
    let right = text.replace("->", "-> x' = x - 1,");
    assert_eq!((verdicts(Counters, &right), read(Counters, &right).warnings.len()), (HOLDS, 0));
}

#[test]
fn mistakes_in_a_spec_file_are_named_with_their_lines() {
    let cases = [
        ("vars x\nrules y >= 1 -> ;", 2, "`y`"),
        ("vars x\n x", 2, "declared twice"),
        ("vars x rules\n\n true -> x' = 1, x' = 2;", 3, "updates it twice"),
        ("vars x rules\n x > 1 -> ;", 2, "expected `>=`, `=` or `in`"),
        ("vars x rules init x >= 99999999999", 1, "a number up to"),
        ("vars x rules\ninit x = 1, x = 2 target x >= 1", 2, "no state meets"),
        ("vars x rules x in [3, 1] -> ;", 1, "this is empty"),
        ("vars x rules init x = 1\n", 1, "expected `target`, and found the end"),
        ("vars x y rules x in [0, 999], y in [0, 999] -> ;", 1, "too many cases"),
    ];
    for (text, line, part) in cases {
        let (found, message) = mistake(Counters, text);
        assert!(found == Some(line) && message.contains(part), "{text}: {found:?} {message}");
    }
}
