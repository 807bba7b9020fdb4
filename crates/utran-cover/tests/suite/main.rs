//! The tests of broadcast protocols. They are one program, since each would take long to link.

#![cfg(test)]

mod certificates;
mod counters;
mod processes;
mod random;

use utran_cover::{Algorithm, Limits, Notation, Protocol, Verdict};

const ALGORITHMS: [Algorithm; 3] =
    [Algorithm::BACKWARD, Algorithm::Backward { uses_invariants: false }, Algorithm::SYMBOLIC];

/// The limit on memory is small, since a BDD manager takes all of it at once.
const LIMITS: Limits = Limits { bytes: 16 << 20, ..Limits::NONE };

fn read(notation: Notation, text: &str) -> Protocol {
    Protocol::read("test", text.as_bytes(), notation, &[]).unwrap_or_else(|error| panic!("{error}"))
}

/// Returns the line and the message of the error in a protocol.
fn mistake(notation: Notation, text: &str) -> (Option<usize>, String) {
    let Err(error) = Protocol::read("test", text.as_bytes(), notation, &[]) else { panic!("accepted: {text}") };
    let first = &error.diagnostics()[0];
    (first.line(), first.message().into())
}

fn word(verdict: &Verdict) -> &'static str {
    match verdict {
        Verdict::Holds(_) => "holds",
        Verdict::Violated(_) => "violated",
        Verdict::Undecided(_) => "undecided",
    }
}

/// Returns the verdict of each algorithm on the first goal.
fn verdicts(notation: Notation, text: &str) -> [&'static str; 3] {
    let Protocol { system, goals, .. } = read(notation, text);
    ALGORITHMS.map(|algorithm| word(&algorithm.decide(&system, &goals[0], LIMITS)))
}
