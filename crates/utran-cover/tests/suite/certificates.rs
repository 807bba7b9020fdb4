//! The check of a proof, given evidence that is wrong.

use utran_cover::{Algorithm, Invariant, Notation, Proof, Protocol, Vector, Verdict, is_inductive};

use crate::{LIMITS, read};

/// A reader comes in if the lock is free, and a writer takes it and sends all readers away.
const READERS: &str = "vars idle reading writing free
    rules idle >= 1, free >= 1 -> idle' = idle - 1, reading' = reading + 1;
          idle >= 1, free >= 1 -> idle' = idle + reading - 1, reading' = 0, writing' = writing + 1, free' = free - 1;
          writing >= 1 -> writing' = writing - 1, idle' = idle + 1, free' = free + 1;
    init idle >= 1, reading = 0, writing = 0, free = 1
    target reading >= 1, writing >= 1";

fn accepts(text: &str, basis: &[Vector], invariants: &[Invariant]) -> bool {
    let Protocol { system, goals, .. } = read(Notation::Counters, text);
    is_inductive(&system, &goals[0], (basis, invariants), &|| false).unwrap()
}

#[test]
fn a_basis_needs_each_member_and_must_leave_out_the_start() {
    let Protocol { system, goals, .. } = read(Notation::Counters, READERS);
    let verdict = Algorithm::Backward { uses_invariants: false }.decide(&system, &goals[0], LIMITS);
    let Verdict::Holds(Proof { basis: Some(basis), .. }) = verdict else { panic!("{verdict:?}") };
    assert!(basis.len() > 2 && accepts(READERS, &basis, &[]));
    for missing in 0..basis.len() {
        assert!(!accepts(READERS, &[&basis[..missing], &basis[missing + 1..]].concat(), &[]));
    }
    assert!(!accepts(READERS, &[Vector::default()], &[]));
    let without_broadcast = READERS.replace("idle + reading - 1, reading' = 0", "idle - 1");
    assert!(!accepts(&without_broadcast, &basis, &[]));
}

#[test]
fn an_invariant_must_hold_at_first_and_be_kept() {
    let reading = 1;
    let writing = 2;
    let free = 3;
    let accepts_sum = |states: &[u32], bound| {
        let invariant = Invariant { weights: Vector::of(states.iter().copied()), bound };
        accepts(READERS, &[Vector::of([reading, writing])], &[invariant])
    };
    assert!(accepts_sum(&[writing, free], 1));
    assert!(!accepts_sum(&[writing, free], 0));
    assert!(!accepts_sum(&[writing], 0));
    assert!(!accepts_sum(&[writing, free], 2));
}
