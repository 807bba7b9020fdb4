//! What goes wrong while a net runs, and what only seems to.

use crate::{EFFORT, load, on_both_back_ends, verdict, word};

/// Returns the message of the net's fault, with the length of the run to it.
#[track_caller]
fn fault(text: &str) -> Option<(String, usize)> {
    let [interpreted, compiled] = on_both_back_ends(&format!("typedef unsigned (0..3) N; {text}"))
        .map(|net| net.explore(&EFFORT).unwrap().fault.map(|fault| (word(&fault), fault.trace.unwrap().steps.len())));
    assert_eq!(interpreted, compiled);
    compiled
}

#[test]
fn a_fault_names_its_transition_and_binding() {
    for (text, message, steps) in [
        ("place p N: 1; trans up in { p: x; } out { p: x + 1; };", "in `up` with x = 3: 4 is outside 0..3", 2),
        (
            "place p (0..2) N: 1; trans t in { p: x; } out { p: x, +x; };",
            "in `t` with x = 1: `p` would hold 3 tokens, and may hold 0..2",
            1,
        ),
        ("place p (0, 2) N: 1, 2; trans t in { p: 1; };", "in `t`: `p` would hold 1 token, and may hold 0, 2", 0),
        (
            "place p N const: 1; trans t in { p: x; } out { p: +x; };",
            "in `t` with x = 1: the constant place `p` would change",
            0,
        ),
        (
            "place p N: 1; place q N: place p; trans t in { p: 1; } out { p: 2; };",
            "`q` no longer holds what its definition says",
            1,
        ),
        ("place p N: 0; trans t in { p: x; } gate 6 / x == 2;", "in `t` with x = 0: a division by zero", 0),
        ("place p N: 2; trans t in { p: 2; } gate undefined;", "in `t`: `undefined` is reached", 0),
        ("place p int: -1; trans t in { p: x; } out { p: x#0; };", "in `t` with x = -1: there cannot be -1 tokens", 0),
        ("place p N; trans t out { p: 3000000000#1; };", "in `t`: there are too many tokens of one value", 1),
    ] {
        assert_eq!(fault(text), Some((message.into(), steps)));
    }
}

#[test]
fn a_binding_that_is_ruled_out_has_no_fault() {
    for text in [
        "place p N: 0; trans t in { p: x; } gate 6 / x == 2, x != 0;",
        "place p N: 0; trans t in { p: x; } gate 6 / x == 2, 6 / (x + 1) == 5;",
        "place p N: 0; place q N; trans t in { p: x; q: 6 / (x + 2); } gate fatal;",
        "place p N: 3; trans t in { p: x; } out { p: (x < 3)#(x + 1); };",
        "place p N: 3; trans t in { p: x; } out { p: x + 1; } gate x < 3;",
        "place p N: 1; place q N: place p; trans t in { p: 1; q: 1; } out { p: 2; q: 2; };",
        "place p N: 1; trans first ! in { p: x; } out { p: x; }; trans second gate fatal;",
    ] {
        assert_eq!(fault(text), None, "{text}");
    }
}

#[test]
fn nothing_holds_of_a_net_with_a_fault() {
    let net = load("typedef unsigned (0..3) N; place p N: 0; trans up in { p: x; } out { p: x + 1; };");
    for query in [
        "[] cardinality place p == 1",
        "[] <> cardinality place p == 1",
        "[] () cardinality place p == 1",
        "E<> deadlock",
    ] {
        assert_eq!(verdict(&net, query), "in `up` with x = 3: 4 is outside 0..3");
    }
    assert_eq!(verdict(&net, "[] !(1 subset place p)"), "violated");
}

#[test]
fn a_query_that_fails_has_no_verdict() {
    let net = load("place p bool: true; trans t in { p: x; };");
    for query in ["[] 1 / cardinality place p == 1", "[] <> 1 / cardinality place p == 1"] {
        assert_eq!(verdict(&net, query), "a division by zero");
    }
}

#[test]
fn assertions_are_checked_and_fatal_ends_the_search() {
    let verdicts = |assertions: &str| {
        let net = load(&format!("place p struct {{}}: 9000#{{}}; trans t in {{ p: {{}}; }}; {assertions}"));
        let found = net.explore(&EFFORT).unwrap();
        (
            Vec::from_iter(found.assertions.iter().map(|it| format!("{} {}", it.id, word(&it.finding)))),
            found.cutoff.is_none(),
        )
    };
    let all = "prop few: cardinality place p < 5; reject few; reject cardinality place p > 9000; deadlock few; deadlock !few;";
    let (found, is_complete) = verdicts(all);
    assert_eq!(found, ["reject/1 violated", "reject/2 holds", "deadlock/1 violated", "deadlock/2 holds"]);
    assert!(is_complete);
    let (found, is_complete) = verdicts("reject cardinality place p == 8990 && fatal; deadlock true;");
    assert_eq!(found, ["reject/1 violated", "deadlock/1 undecided"]);
    assert!(!is_complete);
}

#[test]
fn a_set_that_is_never_enabled_is_reported() {
    let net = load("place p bool: true; trans t in { p: x; } enabled bool b: x == b;");
    let warnings = net.explore(&EFFORT).unwrap().warnings;
    assert_eq!(
        Vec::from_iter(warnings.iter().map(|it| it.message())),
        ["no binding of this set (t b = false) is ever enabled"]
    );
}
