//! Processes that are described by their variables.

use std::path::Path;

use utran_cover::{Algorithm, Limits, Notation::Process, Protocol, Verdict};

use crate::{mistake, verdicts};

/// Returns, for each claim, the number of processes that violate it.
fn violators(name: &str, (constant, value): (&str, &str), algorithm: Algorithm) -> Vec<Option<u64>> {
    let bytes = std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures/broadcast").join(name));
    let Protocol { system, goals, .. } =
        Protocol::read(name, &bytes.unwrap(), Process, &[(constant.into(), value.into())]).unwrap();
    let violators = |goal| match algorithm.decide(&system, goal, Limits { bytes: 1 << 30, ..Limits::NONE }) {
        Verdict::Holds(_) => None,
        Verdict::Violated(run) => Some(run.processes(&system)),
        Verdict::Undecided(reason) => panic!("{reason}"),
    };
    goals.iter().map(violators).collect()
}

#[test]
fn mesi_is_coherent_as_long_as_writes_invalidate() {
    for algorithm in [Algorithm::BACKWARD, Algorithm::SYMBOLIC] {
        assert_eq!(violators("mesi.protocol", ("INVALIDATES", "1"), algorithm), [None]);
        assert_eq!(violators("mesi.protocol", ("INVALIDATES", "0"), algorithm), [Some(2)]);
        assert_eq!(violators("me.protocol", ("H", "25"), algorithm), [None]);
    }
    assert_eq!(violators("mesi.protocol", ("BLOCKS", "4"), Algorithm::SYMBOLIC), [None]);
}

#[test]
fn germans_protocol_is_coherent_as_long_as_it_waits_for_sharers() {
    assert_eq!(violators("german.protocol", ("WAITS", "1"), Algorithm::SYMBOLIC), [None, None]);
    assert_eq!(violators("german.protocol", ("WAITS", "0"), Algorithm::SYMBOLIC), [Some(2), Some(2)]);
}

#[test]
fn each_clause_means_what_the_manual_says() {
    let cases = [
        ("when x == 0  unless another x == 1  do x = 1", "holds"),
        ("when x == 0  unless another x == 2  do x = 1", "violated"),
        ("do x = 1  others x = 0", "holds"),
        ("do x = 1  others x = x", "violated"),
        ("when !taken  do x = 1, taken = true", "holds"),
        ("when !taken  do x = 1, taken = true  with another  do x = 1", "violated"),
        ("when !taken  do x = 1, taken = true  with another  do x = 2", "holds"),
        // Each right side sees the values from before.
        ("do taken = true, x = taken ? 2 : 1", "holds"),
        ("do taken = true, x = taken ? 1 : 2", "violated"),
        ("when !taken  do taken = true  others x = taken ? 0 : 1", "violated"),
    ];
    for (rule, verdict) in cases {
        let text =
            format!("shared taken: bool  local x: 0 to 2  rule r {{ {rule} }}  never two {{ x == 1  another x == 1 }}");
        assert_eq!(verdicts(Process, &text), [verdict; 3], "{rule}");
    }
}

#[test]
fn mistakes_in_a_process_are_named_with_their_lines() {
    let cases = [
        ("rule r { do y = 1 }", "`y`"),
        ("rule r { do x = x + 1 }", "`x` gets a value that it cannot have"),
        ("rule r { when x }", "can never have a value that fits"),
        ("rule r { others taken = true }", "only set their own"),
        ("rule r for i: 0 to 1 { do i = 0 }", "cannot be assigned"),
        ("rule r { do x == 1 }", "no assignment"),
        ("rule r { do x = 1, x = 2 }", "two values at once"),
        ("local x: bool", "already is a `x`"),
        ("local y: 3 to 2", "empty"),
        ("never n { }", "no condition"),
        ("rule r for a: 0 to 7000 for b: 0 to 7000 { }", "too many cases"),
    ];
    for (line, part) in cases {
        let text = format!("shared taken: bool  local x: 0 to 2\n{line}\nnever one {{ x == 1 }}");
        let (found, message) = mistake(Process, &text);
        assert!(found == Some(2) && message.contains(part), "{line}: {found:?} {message}");
    }
    assert!(mistake(Process, "local x[20]: bool  never n { x[0] }").1.contains("more than 65536 values"));
    assert!(mistake(Process, "local x: bool").1.contains("something to check"));
}
