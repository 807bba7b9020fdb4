//! The analysis of reads and writes, against answers that are written out and against evaluating the code.
//!
//! A missed read or write lets a search merge states that differ, so the check by evaluation is shown to notice one.

use std::collections::BTreeSet;

use utran_automata::Model;
use utran_automata::model::{Access, Extent, Footprint, Footprints, Slot, Term};

use crate::common::{evaluate, last_call, resolve};

/// The variables `a` to `d` take the first slots, and the cases may call these functions.
const PRELUDE: &str = "
    int[0, 1] a, b, c[2], d[2];
    const int TABLE[2] = {1, 0};
    clock x;
    int[0, 1] get() { return a; }
    int[0, 1] put() { b = 1; return 1; }
    int[0, 1] both() { return get() & put(); }
    void flip(int[0, 1] &v) { v = !v; }
    void pass_on(int[0, 1] &v) { flip(v); }
    int[0, 1] first(int[0, 1] v[2]) { return v[0]; }
    void put_unless_a() { if (a) return; b = 1; }";

const SLOTS: [&str; 7] = ["a", "b", "c0", "c1", "d0", "d1", "x"];
const INTEGERS: usize = 6;

/// Each case is the body of a function, the slots that it may read, those it may write, and those it must write.
const CASES: &[(&str, &str, &str, &str)] = &[
    ("a = b;", "b", "a", "a"),
    ("a = !a;", "a", "a", "a"),
    ("a = 1; b = a;", "", "a b", "a b"),
    ("int[0, 1] t = a; b = TABLE[t];", "a", "b", "b"),
    // Indices
    ("a = c[1];", "c1", "a", "a"),
    ("c[0] = a;", "a", "c0", "c0"),
    ("b = c[a];", "a c0 c1", "b", "b"),
    ("c[a] = 1;", "a", "c0 c1", ""),
    ("c[put()] = 1;", "", "b c0 c1", "b"),
    ("c[0] = 1; b = c[a];", "a c0 c1", "b c0", "b c0"),
    ("c = d;", "d0 d1", "c0 c1", ""),
    // Code that may be skipped
    ("if (a) b = 1;", "a", "b", ""),
    ("if (a) c[0] = 1; else b = c[0];", "a c0", "b c0", ""),
    ("if (a) b = 1; c[0] = b;", "a b", "b c0", "c0"),
    ("c[0] = a && put();", "a", "b c0", "c0"),
    ("c[0] = a || put();", "a", "b c0", "c0"),
    ("c[0] = put() && a;", "a", "b c0", "b c0"),
    ("c[0] = a ? put() : b;", "a b", "b c0", "c0"),
    ("while (a) { b = 1; a = 0; }", "a", "a b", ""),
    ("do { b = a; } while ((a = 0));", "a", "a b", ""),
    ("a = exists (i : int[0, 1]) c[i];", "c0 c1", "a", "a"),
    ("c[0] = 1; if (a) return 0; b = 1;", "a", "b c0", "c0"),
    ("while (a) return 0; b = 1;", "a", "b", ""),
    // Calls
    ("c[0] = put();", "", "b c0", "b c0"),
    // A write inside a `return` statement is not counted as sure.
    ("c[0] = both();", "a", "b c0", "c0"),
    ("a = 0; c[0] = get();", "", "a c0", "a c0"),
    ("put_unless_a(); c[0] = b;", "a b", "b c0", "c0"),
    // References
    ("flip(a);", "a", "a", ""),
    ("pass_on(c[1]);", "c0 c1", "c0 c1", ""),
    ("flip(d[a]);", "a d0 d1", "d0 d1", ""),
    ("a = first(c);", "c0 c1", "a c0 c1", "a"),
    ("int[0, 1] t; flip(t); a = t;", "", "a", "a"),
    // Clocks
    ("a = x > 1;", "x", "a", "a"),
    ("a = x + 1 > 2;", "x", "a", "a"),
    ("x = b;", "b", "x", "x"),
];

fn model(body: &str) -> Model {
    resolve(&format!("{PRELUDE} int f() {{ {body} return 0; }}")).unwrap()
}

fn footprint(model: &Model) -> Footprint {
    Footprints::new(model).of([&last_call(model)])
}

fn slots(extents: &BTreeSet<Extent>) -> BTreeSet<Slot> {
    Footprint::slots(extents).flatten().collect()
}

fn names(model: &Model, slots: &BTreeSet<Slot>) -> String {
    let name = |slot: &Slot| if model.clocks.contains(slot) { SLOTS[INTEGERS] } else { SLOTS[*slot as usize] };
    Vec::from_iter(slots.iter().map(name)).join(" ")
}

/// Evaluates the model's last function from every state of the integers, and returns whether the footprint allows
/// all that happens.
fn is_sound(model: &Model, footprint: &Footprint) -> bool {
    let reads = slots(&footprint.reads);
    let writes = slots(&footprint.writes);
    let after = |state: u32| {
        let mut memory = model.memory.clone();
        (0..INTEGERS).for_each(|slot| memory[slot] = i64::from(state >> slot & 1));
        evaluate(model, &last_call(model), &mut memory).unwrap();
        (0..INTEGERS).map(|slot| (memory[slot] as u32) << slot).sum::<u32>()
    };
    (0..1 << INTEGERS).all(|state| {
        (0..INTEGERS as Slot).all(|slot| {
            let bit = 1 << slot;
            let is_changed = (after(state) ^ state) & bit != 0;
            let influenced = after(state) ^ after(state ^ bit);
            // A slot that is not read can at most keep its own old value, and not even that if it is overwritten.
            let may_keep = if footprint.overwrites.contains(&slot) { 0 } else { bit };
            (writes.contains(&slot) || !is_changed) && (reads.contains(&slot) || influenced & !may_keep == 0)
        })
    })
}

#[test]
fn a_footprint_has_exactly_the_slots_that_are_expected() {
    for &(body, reads, writes, overwrites) in CASES {
        let model = model(body);
        let found = footprint(&model);
        let found = [slots(&found.reads), slots(&found.writes), found.overwrites].map(|set| names(&model, &set));
        assert_eq!(found, [reads, writes, overwrites], "{body}");
    }
}

#[test]
fn a_footprint_allows_all_that_evaluation_does() {
    for (body, ..) in CASES {
        let model = model(body);
        assert!(is_sound(&model, &footprint(&model)), "{body}");
    }
}

#[test]
fn evaluation_refutes_a_footprint_that_misses_an_access_or_claims_a_sure_write() {
    for body in ["if (a) b = 1;", "c[0] = a && put();", "put_unless_a();", "if (a) pass_on(b);"] {
        let model = model(body);
        let right = footprint(&model);
        let misses_reads = Footprint { reads: BTreeSet::new(), ..right.clone() };
        let misses_writes = Footprint { writes: BTreeSet::new(), ..right.clone() };
        let overwrites_b = Footprint { reads: [(0, 1)].into(), overwrites: [1].into(), ..right };
        for wrong in [misses_reads, misses_writes, overwrites_b] {
            assert!(!is_sound(&model, &wrong), "{body}: {wrong:?}");
        }
    }
}

#[test]
fn the_reachable_accesses_name_each_variable_of_the_footprint() {
    for (body, ..) in CASES {
        let model = model(body);
        let mut read = BTreeSet::new();
        let mut written = BTreeSet::new();
        model.for_each_reachable_access([&last_call(&model)], |access| {
            let variable = access.place().and_then(|place| place.variable);
            let slots = variable.map_or(0..0, |variable| model.variables[variable].slots.clone());
            if access.read().is_some() {
                read.extend(slots.clone());
            }
            if access.assigned().is_some() || matches!(access, Access::Address(_)) {
                written.extend(slots);
            }
        });
        let footprint = footprint(&model);
        assert!(slots(&footprint.reads).is_subset(&read) && slots(&footprint.writes).is_subset(&written), "{body}");
    }
}

#[test]
fn one_footprint_changes_another_only_if_it_writes_what_that_reads() {
    let changes = |writer, reader| footprint(&model(writer)).changes(&footprint(&model(reader)));
    assert!(changes("c[0] = 1;", "a = c[0];"));
    assert!(changes("c[1] = 1;", "a = c[b];"));
    assert!(changes("c[b] = 1;", "a = c[1];"));
    assert!(!changes("c[0] = 1;", "a = c[1];"));
    assert!(!changes("a = c[0];", "c[0] = 1;"));
}

#[test]
fn a_footprint_has_the_recorded_clocks_and_the_tested_processes() {
    let model = model("record(0, 0, x);");
    let tests_location = Term::Not(Term::At { process: 3, location: 1 }.into());
    let found = Footprints::new(&model).of([&last_call(&model), &tests_location]);
    assert_eq!(names(&model, &slots(&found.measures)), "x");
    assert_eq!(found.looks_at, [3].into());
}

#[test]
fn changes_of_the_state_and_reads_of_clocks_are_found_inside_calls_and_indices() {
    let cases = [
        ("int t = get();", false, false),
        ("int[0, 1] t[2]; t = c;", false, false),
        ("both();", true, false),
        ("c = d;", true, false),
        ("x = 0;", true, false),
        ("pass_on(a);", true, false),
        ("double r; r = random(1);", true, false),
        ("record(0, 0, 1);", true, false),
        ("int t = c[x > 1];", false, true),
        ("double r = x;", false, true),
    ];
    for (body, changes_state, reads_clocks) in cases {
        let model = model(body);
        let call = last_call(&model);
        assert_eq!((model.changes_state(&call), model.reads_clocks(&call)), (changes_state, reads_clocks), "{body}");
    }
}

#[test]
fn a_write_through_a_reference_is_a_side_effect_only_if_it_reaches_the_state() {
    let initialised_by = |call: &str| {
        resolve(&format!(
            "{PRELUDE} int touch(int[0, 1] &v) {{ pass_on(v); return 0; }} int peek(int[0, 1] &v) {{ return v; }}
             void f() {{ int[0, 1] t; int u = {call}; }}"
        ))
    };
    assert!(initialised_by("touch(t)").is_ok() && initialised_by("peek(a)").is_ok());
    for call in ["touch(a)", "touch(c[t])", "c[put()]"] {
        assert!(initialised_by(call).unwrap_err().contains("only an update may change"), "{call}");
    }
}
