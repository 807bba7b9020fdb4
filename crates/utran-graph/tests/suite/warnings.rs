//! Each warning that needs no run, beside a near twin that does not raise it.

use utran_source::public::Diagnostic;

use crate::common::load;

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
    load(text).unwrap_or_else(|error| panic!("{error}")).warnings
}

#[test]
fn a_load_above_the_capacity_is_warned_of() {
    let cases = [
        ("transaction T { period 10 begin compute takes $ commit }", "10.1", "10", "101% of the CPU"),
        (
            "database { cpus 2 } transaction T { workers 2 copies $ interarrival 5..15 begin compute takes 4 delay 9 commit }",
            "6",
            "5",
            "120% of the 2 CPUs",
        ),
        ("transaction T { period 10 begin choose { 1 => { compute takes 30 } $ => {} } commit }", "1", "2", "150%"),
        (
            "transaction T { period 10 on_abort $ begin compute takes 6 choose { 1 => { abort } 1 => { commit } } }",
            "rollback then retry",
            "rollback",
            "120%",
        ),
        (
            "sequence S { period 10 for n in 1..$ { run T } } transaction T { begin commit } transaction U { after S commits begin compute takes 4 commit }",
            "3",
            "2",
            "120%",
        ),
        (
            "database { cpus 2 } transaction T { cpu 2 period 10 begin compute takes 6 commit } transaction U { cpu $ period 10 begin compute takes 6 commit }",
            "2",
            "1",
            "CPU 2",
        ),
        (
            "modes a, b transaction T { in b period 10 begin enter b compute takes 6 commit } transaction U { in $ period 10 begin compute takes 6 commit }",
            "b",
            "a",
            "in the mode `b`",
        ),
        ("device disk transaction T { workers 3 period 10 begin commit waits 12 $ }", "on disk", "", "120% of `disk`"),
        (
            "transaction T { workers $ period 10 begin compute takes 1 delay 10 commit }",
            "1",
            "2",
            "110% of the time of its 1 worker",
        ),
    ];
    assert_warned("overload", on_loading, &cases);
}

#[test]
fn a_horizon_that_shows_too_little_is_warned_of() {
    let cases = [
        ("transaction T { offset $ begin commit } check { horizon 10 }", "11", "10", "first released"),
        ("transaction T { period 1 deadline $ begin commit }", "11", "10", "first deadline"),
        ("transaction T { period 10 begin commit } check { horizon $ }", "29", "30", "hardly released"),
        (
            "transaction T { interarrival exponential(10) begin commit } check { warmup $ }",
            "80",
            "60",
            "after its warm-up",
        ),
        ("transaction T { period 1 deadline 1 for 1 of $ jobs begin commit }", "11", "10", "about 11 jobs"),
        ("transaction T { period 1 deadline 1 for $% of jobs begin commit }", "99", "90", "about 100 jobs"),
        (
            "transaction T { period 1 begin commit } transaction F { after T commits deadline $ begin commit }",
            "11",
            "10",
            "first deadline of `F`",
        ),
    ];
    assert_warned("horizon", on_loading, &cases);
}

#[test]
fn data_that_cannot_stay_fresh_is_warned_of() {
    let reader = "transaction R { period 7 begin read x commit }";
    let cases = [
        (
            "data x { valid_for 10 } data y transaction W { period 5 begin write $ commit } R",
            "y",
            "x",
            "nothing ever writes",
        ),
        ("data x { valid_for 10 } transaction W { period $ begin write x commit } R", "11", "10", "too seldom"),
        ("data x { valid_for 10 } transaction W { $ begin write x commit } R", "", "period 9", "nothing that repeats"),
        (
            "data x { valid_for 10 } transaction W { period 50 begin write x commit } transaction U { $ begin read x commit }",
            "period 50",
            "after W commits",
            "too seldom",
        ),
        (
            "data x[1..9] { valid_for 10 } transaction W { period $ begin write x[any] commit } transaction U { period 7 begin read x[2] commit }",
            "2",
            "1",
            "rows of `x`",
        ),
        (
            "modes a, b data x { valid_for 10 } transaction W { in $ period 5 begin enter b write x commit } R",
            "a",
            "a, b",
            "in the mode `b`",
        ),
        (
            "data y data x { from y valid_for 10 } transaction V { period $ begin write y commit } transaction W { period 5 begin read y write x commit } R",
            "20",
            "4",
            "for `x` to stay fresh",
        ),
        (
            "data y data x { from y } transaction W { begin $ commit }",
            "write x read y",
            "read y write x",
            "counts as new",
        ),
        (
            "data x { valid_for 10 } transaction W { period 50 begin write x commit } transaction U { period 100 offset $ begin read x commit }",
            "11",
            "60",
            "too seldom",
        ),
        (
            "data x { valid_for 10 } transaction W { period 50 begin $ commit }",
            "read x write x",
            "write x read x",
            "too seldom",
        ),
    ];
    assert_warned("refresh", |text| on_loading(&text.replace(" R", &format!(" {reader}"))), &cases);
}

#[test]
fn what_can_never_happen_is_warned_of() {
    let cases = [
        ("data x transaction T { begin read x commit } forbid F { T $ x }", "writes", "reads", "cannot happen"),
        ("transaction T { $ begin commit } compensation C { begin commit }", "", "on_abort compensate C", "never runs"),
        ("modes a, b transaction T { begin enter $ commit }", "a", "b", "nothing enters `b`"),
    ];
    assert_warned("unused", on_loading, &cases);
}

#[test]
fn jitter_that_does_not_vary_is_warned_of() {
    assert_warned(
        "bad-value",
        on_loading,
        &[("transaction T { period 9 jitter $ begin commit }", "4", "0..4", "the same each time")],
    );
}
