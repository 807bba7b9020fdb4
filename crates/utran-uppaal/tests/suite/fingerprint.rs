//! A model's fingerprint changes with its meaning, and with nothing else.

use std::collections::{BTreeMap, BTreeSet};

use utran_automata::model::{Place, Term};
use utran_automata::{Fingerprint, Math, Model, Stage};
use utran_source::Sources;
use utran_uppaal::Document;

use crate::sketch;

const MODEL: &str = "clock x, y; int[0,5] n = 1; int[0,5] other; int a[2], b[2]; double d; chan c[2]; chan e; \
int f(int k) { int i = 0; while (i < k) i++; if (i > 2) return 1; return i; } --
Sender()
idle @invariant x <= 7 && y' == 1 @exponentialrate 2
busy committed
idle -> busy @select s : int[0,1] @guard x >= 3 && forall (j : int[0,1]) a[j] == 0 @synchronisation c[s]! @assignment n = f(n), x = 0
busy -> idle @assignment a = b, d = sin(d) --
Receiver()
waiting
waiting -> waiting @synchronisation c[0]? --
system Sender, Receiver;";

fn model(text: &str) -> Model {
    let document = Document::read(&mut Sources::default(), "model.xml", sketch::xml(text).as_bytes());
    document.unwrap_or_else(|errors| panic!("{errors:?} in\n{text}")).model().clone()
}

fn fingerprint(model: &Model) -> String {
    Fingerprint::default().with(model).finish()
}

fn edited(old: &str, new: &str) -> String {
    assert!(MODEL.contains(old), "{old}");
    fingerprint(&model(&MODEL.replace(old, new)))
}

/// If this fails, every search that users have stored begins anew. That is right only if models have changed their
/// meaning.
#[test]
fn the_fingerprint_of_a_model_is_pinned() {
    assert_eq!(fingerprint(&model(MODEL)), "a5d46b1cbe0602d2498b3787442090c72363b3f860ebc86fad7400df98fa01c1");
}

#[test]
fn names_comments_and_layout_leave_the_fingerprint_alone() {
    let edits = [("Sender", "Source"), ("busy", "working"), ("other", "spare"), ("clock x", "/* two */  clock x")];
    for (old, new) in edits {
        assert_eq!(edited(old, new), fingerprint(&model(MODEL)), "{old}");
    }
}

#[test]
fn each_change_of_meaning_gives_a_fingerprint_of_its_own() {
    let edits = [
        ("n = 1", "n = 2"),
        ("int[0,5] n", "int[0,6] n"),
        ("int[0,5] other", "int[-1,5] other"),
        ("chan c[2]", "chan c[3]"),
        ("chan c[2]", "broadcast chan c[2]"),
        ("chan e;", "urgent chan e;"),
        ("chan e;", "chan e; chan priority c < e;"),
        ("chan e;", "chan e; chan priority e < c;"),
        ("while (i < k) i++;", "do i++; while (i < k);"),
        ("i < k", "i <= k"),
        ("i++", "i += 2"),
        ("return 1;", "return 2;"),
        ("if (i > 2) return 1;", "if (i > 2) {} else return 1;"),
        ("x <= 7", "x < 7"),
        ("x <= 7", "x <= 8"),
        ("x <= 7", "y <= 7"),
        ("y' == 1", "y' == 0"),
        ("exponentialrate 2", "exponentialrate 3"),
        ("busy committed", "busy urgent"),
        ("busy committed", "busy"),
        ("busy -> idle", "busy -> busy"),
        ("busy -> idle", "idle -> idle"),
        ("s : int[0,1]", "s : int[0,0]"),
        ("x >= 3 &&", "x >= 3 ||"),
        ("forall", "exists"),
        ("a[j] == 0", "a[j] != 0"),
        ("a[j] == 0", "b[j] == 0"),
        ("c[0]?", "c[1]?"),
        ("c[0]?", "c[0]!"),
        ("n = f(n), x = 0", "x = 0, n = f(n)"),
        ("n = f(n)", "other = f(n)"),
        ("f(n)", "f(other)"),
        ("x = 0", "x = 1"),
        ("a = b", "b = a"),
        ("sin(d)", "cos(d)"),
        ("Sender, Receiver", "Receiver, Sender"),
        ("Sender, Receiver", "Sender < Receiver"),
    ];
    let mut seen = BTreeMap::from([(fingerprint(&model(MODEL)), "no edit".to_string())]);
    for (old, new) in edits {
        assert_eq!(seen.insert(edited(old, new), format!("{old} to {new}")), None, "{old} to {new}");
    }

    // Only patterns and queries make these.
    let changes: [fn(&mut Model); 5] = [
        |model| model.processes[0].locations[0].stage = Stage::Later,
        |model| model.processes[0].locations[0].stage = Stage::Last,
        |model| model.processes[0].locations[1].is_midway = true,
        |model| model.processes[1].locations[0].stopped = Some(Place { variable: Some(0), base: 0, index: None }),
        |model| model.deadlock = Some(0),
    ];
    for (position, change) in changes.into_iter().enumerate() {
        let mut changed = model(MODEL);
        change(&mut changed);
        assert_eq!(seen.insert(fingerprint(&changed), format!("change {position}")), None, "change {position}");
    }
}

#[test]
fn no_two_built_in_functions_share_a_tag() {
    let of_call = |function: &Math| Fingerprint::default().with(&Term::Math(*function, Vec::new())).finish();
    assert_eq!(BTreeSet::from_iter(Math::ALL.iter().map(of_call)).len(), Math::ALL.len());
}
