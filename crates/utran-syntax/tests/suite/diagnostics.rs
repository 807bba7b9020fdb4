//! What users read when a spec has a mistake.

use utran_source::public::Error;

use crate::common::{fixture, load};

fn error(text: &str) -> Error {
    load(text).map(drop).expect_err(text)
}

#[test]
fn several_errors_come_at_once_with_carets_and_hints() {
    let specs = [
        "transaction T {\n  perod 5ms\n  deadline 5sec\n  begin\n  compute takes\n}\ntransaction U {\n  begin commit\ncheck { horizon 1s }",
        "const LIMIT = 5ms\ndata level\ntransaction T {\n  deadline LIMT\n  begin\n  read levl takes 3ms..1ms\n  compute takes 2\n  commit\n}",
    ];
    insta::assert_snapshot!(specs.map(|spec| format!("{spec}\n\n{}", error(spec))).join("\n\n────────\n\n"));
}

#[test]
fn each_mistake_has_its_code_and_cause() {
    let with = |rest: &str| format!("data x  data r[1..3]  transaction Ok {{ begin read x commit }}  {rest}");
    let body = |steps: &str| with(&format!("transaction T {{ {steps} }}"));
    let cases = [
        (String::new(), "flow", "no transaction or sequence"),
        (with("\x07"), "syntax", "'\\u{7}'"),
        (with("data \"open"), "syntax", "never closed"),
        (with("data x"), "duplicate", "declared twice"),
        (with("const A = B  const B = A + 1"), "cycle", "in terms of itself"),
        (with("const A = 1 / 0"), "bad-value", "divides by zero"),
        (with("const A = 999999999999 * 999999999999"), "limit", "too large"),
        (with("database { concurrency locking }"), "unknown-name", "`locking`"),
        (with("database { cpus 0 }"), "bad-value", "CPUs cannot be 0"),
        (with("check { require deadline/Ok 99% }"), "unknown-name", "`deadline/Ok`"),
        (with("check { require aborts/Ok 99% }"), "wrong-kind", "is a measure"),
        (with("check { confidence 0.99% }"), "bad-value", "at least 50%"),
        (with("consistent x, r within 1"), "wrong-kind", "is an array"),
        (with("forbid F { Ok reads x then Ok commits and Ok aborts }"), "syntax", "are mixed"),
        (with("forbid F { Ok reads x and another Ok reads x }"), "bad-value", "no other `Ok`"),
        (with("sequence S { run Ok(1) }"), "wrong-kind", "takes 0 argument"),
        (with("sequence S { run S }"), "wrong-kind", "is a sequence"),
        (with("transaction T { period 1 begin commit }  sequence S { run T }"), "misplaced", "cannot have `period`"),
        (body("period 0  begin commit"), "bad-value", "cannot be zero"),
        (body("interarrival 0..0  begin commit"), "bad-value", "cannot be zero"),
        (body("on_deadline abort  begin commit"), "misplaced", "no deadline"),
        (body("deadline begin commit"), "syntax", "missing before `begin`"),
        (body("begin delay 1 + 2..9 commit"), "syntax", "in two ways"),
        (body("begin delay 1 - 2 commit"), "bad-value", "negative"),
        (body("begin for i in 3..1 {} commit"), "bad-value", "reversed"),
        (body("begin read r[4] commit"), "bad-value", "is 4, which is no row"),
        (body("begin pick i in 1..3 read r[i + 1] commit"), "bad-value", "can be 4"),
        (body("read x commit"), "flow", "does not start with `begin`"),
        (body("begin choose { 1 => { commit } 1 => {} }"), "flow", "does not end"),
        (body("begin commit read x"), "flow", "never reached"),
        (body("begin choose { 0 => { commit } }"), "bad-value", "nothing to choose"),
        (body("on_abort rollback then retry  begin read x abort"), "endless-retry", "no time passes"),
        (body("begin for i in 1..999999999 { read x } commit"), "limit", "steps"),
        (body("begin for i in 1..9999 { for j in 1..9999 { for k in 1..9999 {} } } commit"), "limit", "take too long"),
        (body("copies 2000  begin for i in 1..99 { read x } commit"), "limit", "steps"),
        (
            body(&format!(
                "begin pick a in 0..0 {} read r[a + 1] {} commit",
                "for a in [a + a] {".repeat(40),
                "}".repeat(40)
            )),
            "limit",
            "operations",
        ),
        (body(&format!("begin delay {}1", "(".repeat(100_000))), "limit", "nested"),
        (body(&format!("begin {}", "choose { 1 => {".repeat(100_000))), "limit", "nested"),
        (
            with(&String::from_iter((0..50_000).map(|n| format!("const C{n} = C{} ", n + 1)))),
            "limit",
            "nested too deeply",
        ),
        (with("data big[1..50000][1..50000]"), "limit", "rows"),
    ];
    for (text, code, cause) in cases {
        let error = error(&text);
        let found = error.diagnostics().iter().find(|found| found.code() == code && found.message().contains(cause));
        assert!(found.is_some_and(|found| !found.hint().is_empty()), "{text:.200}: {error:?}");
    }
}

#[test]
fn a_workload_that_makes_no_sense_is_refused() {
    let cases = [
        ("", "after T commits", "cycle", "only after its own commit"),
        ("transaction U { after T commits begin commit }", "after U commits", "cycle", "only after its own commit"),
        ("transaction U { begin commit }", "after U commits period 5", "duplicate", "at no other time"),
        ("sequence S { run U } transaction U { begin commit }", "after U commits", "wrong-kind", "no actor"),
        ("", "after Nobody commits", "unknown-name", "Nobody"),
        ("", "workers 0", "bad-value", "`workers`"),
        ("", "copies 100 workers 100", "limit", "copies and workers"),
        ("", "cpu 2", "bad-value", "there is none"),
        ("transaction U { begin commit }", "cpu 1", "bad-value", "`U` has no `cpu`"),
        ("modes cruise, landing", "in landng", "unknown-name", "mode `landng`"),
        ("modes a, a", "", "duplicate", "twice"),
        ("", "waits 1 on flash", "unknown-name", "device `flash`"),
        ("device flash", "on flash", "misplaced", "how long"),
        ("transaction U { begin compute waits 1 commit }", "", "misplaced", "`waits`"),
        ("data y { from x }", "", "unknown-name", "`x`"),
        ("", "period 9 deadline 5 for 11 of 10 jobs", "bad-value", "cannot be 11"),
        ("", "period 9 deadline 5 for 101% of jobs", "bad-value", "at most 100%"),
        ("", "period 9 deadline 5 for 8 of 10", "syntax", "`jobs`"),
        ("", "deadline 5 for 90% of jobs", "horizon", "there is none"),
        ("sequence S { run T }", "deadline 5 for 1 of 2 jobs", "misplaced", "deadline … for"),
        ("check { warmup 10 }", "period 1", "horizon", "whole run"),
        ("", "period 1 jitter 0..5000", "limit", "hold back"),
    ];
    for (declaration, attribute, code, cause) in cases {
        let error = error(&format!("{declaration}  transaction T {{ begin commit {attribute} }}"));
        let first = &error.diagnostics()[0];
        assert!(first.code() == code && first.message().contains(cause) && first.line() == Some(1), "{error}");
    }
}

#[test]
fn a_spec_that_is_cut_short_anywhere_never_panics() {
    let text = fixture("vehicle.utran");
    let refused = (0..text.len()).filter(|&end| {
        load(&String::from_utf8_lossy(&text.as_bytes()[..end])).is_err_and(|error| !error.to_string().is_empty())
    });
    assert!(refused.count() > text.len() * 9 / 10);
}
