//! Each warning that needs a run, beside a near twin that does not raise it.

use utran::{Check, Diagnostic, Report, Spec};

use crate::common;

fn checked(text: &str) -> Report {
    Spec::parse(text).and_then(|spec| spec.check(Check::new().runs(50))).unwrap_or_else(|error| panic!("{error}"))
}

/// Each case is a spec, what `$` is to raise the warning, what it is not to, and a part of the message.
#[track_caller]
fn assert_warned(code: &str, warnings: impl Fn(&str) -> Vec<Diagnostic>, cases: &[(&str, &str, &str, &str)]) {
    for (spec, odd, fine, message) in cases {
        let [odd, fine] = [odd, fine].map(|variant| warnings(&spec.replace('$', variant)));
        let is_it = matches!(&odd[..], [only] if only.code() == code && only.message().contains(message));
        assert!(is_it && fine.is_empty(), "{spec}: {odd:?} and {fine:?}");
    }
}

fn on_loading(text: &str) -> Vec<Diagnostic> {
    Spec::parse(text).unwrap_or_else(|error| panic!("{error}")).warnings().to_vec()
}

#[test]
fn a_property_whose_situation_never_arose_is_warned_of() {
    let cases = [
        ("transaction T { recover_within 1 begin $ }", "commit", "abort", "an abort to recover from"),
        ("transaction T { offset $ recover_within 1 begin abort } check { warmup 5 }", "4", "5", "`atomicity/T`"),
        (
            "data x { valid_for 9 } transaction T { begin delay $ read x commit } check { horizon 5 }",
            "6",
            "4",
            "read `x`",
        ),
        ("modes a, b transaction T { in $ deadline 1 begin commit }", "b", "a", "a job to judge"),
        (
            "transaction T { period 9 deadline $ for 90% of jobs begin commit } check { horizon 5 }",
            "6",
            "5",
            "a job to judge",
        ),
        (
            "sequence S { delay $ run T } transaction T { deadline 1 begin commit } check { horizon 5 }",
            "6",
            "4",
            "with `T`",
        ),
        (
            "data x data y consistent x, y within 1 transaction T { begin $ commit }",
            "choose { 1 => { read x } 1 => { read y } }",
            "read x read y",
            "read both",
        ),
        (
            "data x transaction T { begin write x commit } transaction U { offset 1 begin $ } forbid F { T writes x and U aborts }",
            "commit",
            "abort",
            "never happened",
        ),
        ("transaction T { offset $ begin commit } forbid F { T aborts } check { horizon 5 }", "6", "4", "ever ended"),
        ("database { isolation serializable } transaction T { begin $ }", "abort", "commit", "the isolation level"),
        (
            "database { on_deadlock wait } data x transaction T { copies $ begin write x delay 1 commit }",
            "1",
            "2",
            "wait for a lock",
        ),
    ];
    assert_warned("vacuous", |text| checked(text).warnings()[on_loading(text).len()..].to_vec(), &cases);
}

#[test]
fn each_property_says_how_often_it_was_exercised() {
    let report = checked(
        "data x { valid_for 99 }  check { horizon 35  warmup 5 }
         transaction T { period 10  deadline 2  recover_within 1  begin  read x  read x  abort }",
    );
    let a_run = |id| report.outcome(id).unwrap().exercised() / report.runs();
    let ids = ["deadline/T", "overflow/T", "atomicity/T", "aborts/T", "freshness/T/x", "completion/T"];
    assert_eq!(ids.map(a_run), [3, 3, 3, 3, 6, 0]);
}

#[test]
fn the_walk_throughs_raise_no_warning() {
    for name in ["engine.utran", "flight.utran", "orders.utran"] {
        let spec = common::loader(name).load(common::fixture(name)).unwrap();
        let report = spec.check(Check::new().runs(2)).unwrap();
        assert_eq!(report.warnings(), [], "{name}");
    }
}
