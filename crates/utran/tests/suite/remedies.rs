//! Remedies are tried out before they are suggested. Each test makes the change by hand, and searches the result.

use utran::account::Remedy;
use utran::{Check, Method, Spec, Verdict};

use crate::common::fixture;

fn remedy(text: &str, id: &str) -> Option<Remedy> {
    let (_, accounts) = Spec::parse(text).unwrap().check_and_explain(Check::new().max_runs(20)).unwrap();
    accounts.into_iter().find(|account| account.property == id).unwrap().remedy
}

fn violated(text: &str) -> Vec<String> {
    let report = Spec::parse(text).unwrap().check(Check::new().method(Method::Exhaustive)).unwrap();
    let not_holding = report.outcomes().iter().filter(|it| it.verdict().is_some_and(|it| it != Verdict::Holds));
    not_holding.map(|outcome| outcome.id().into()).collect()
}

/// Asserts that this advice is given as proved and free, and that the edit which follows it leaves nothing violated.
#[track_caller]
fn is_mended_by(text: &str, id: &str, advice: &str, [before, after]: [&str; 2]) {
    let remedy = remedy(text, id).unwrap();
    assert!(remedy.advice.contains(advice), "{remedy:?}");
    assert!(remedy.is_proved && remedy.breaks.is_empty() && remedy.unsettles.is_empty(), "{remedy:?}");
    assert_eq!(violated(&text.replace(before, after)), [""; 0]);
}

#[test]
fn priorities_are_swapped() {
    let text = "database { preemption full }
        transaction Slow { period 20  deadline 20  priority 2  begin compute takes 5 commit }
        transaction Quick { period 20  deadline 2  priority 1  begin compute takes 1 commit }";
    is_mended_by(text, "deadline/Quick", "swap the priorities", ["priority 1", "priority 3"]);
}

#[test]
fn work_is_shortened_by_no_more_than_it_takes() {
    let text = "transaction T { period 20  deadline 8  begin compute takes 10 commit }";
    is_mended_by(text, "deadline/T", "shorten the work of T to 75%", ["takes 10", "takes 7.5"]);
}

#[test]
fn a_refresh_is_hastened() {
    let text = "data x { valid_for 12 }
        transaction Sense { period 20  priority 2  begin write x commit }
        transaction Use { period 7  begin read x commit }";
    is_mended_by(text, "freshness/Use/x", "Sense to 50%", ["period 20", "period 10"]);
}

#[test]
fn a_protocol_that_would_break_another_deadline_is_passed_over() {
    let text = fixture("gains.utran");
    let remedy = remedy(&text, "deadline/Control").unwrap();
    // The cause is a priority inversion. But with inheritance, Sample can take 10.1 ms.
    assert_eq!((remedy.settings["concurrency"].as_str(), remedy.is_proved), ("multiversion", true));
    let with_inheritance = Spec::parse(&text.replace("two_phase_locking", "priority_inheritance")).unwrap();
    let report = with_inheritance.check(Check::new().max_runs(20)).unwrap();
    assert_eq!(report.outcome("deadline/Sample").unwrap().verdict(), Some(Verdict::Violated));
}

#[test]
fn a_remedy_says_what_it_breaks() {
    // Only the one that goes first is in time, and a delay cannot be shortened.
    let text = "database { preemption full }
        transaction A { period 20  deadline 5  priority 2  begin compute takes 1 delay 4 commit }
        transaction B { period 20  deadline 5.9  priority 1  begin compute takes 0.1 delay 5.8 commit }";
    let remedy = remedy(text, "deadline/B").unwrap();
    assert!(remedy.advice.contains("swap") && remedy.is_proved && remedy.breaks == ["deadline/A"], "{remedy:?}");
    assert_eq!(violated(&text.replace("priority 1", "priority 3")), ["deadline/A"]);
}

#[test]
fn what_is_undecided_is_not_taken_to_be_unbroken() {
    // With versions W would not wait for R, and so could write in the middle of it.
    let text = "database { preemption full }  data x  data y
        forbid Skew { R reads x then W writes x then W commits then R reads y }
        transaction W { period 100  offset 0..100  deadline 5  priority 2  begin write x takes 1 write y takes 1 commit }
        transaction R { period 100  priority 1  begin read x takes 1 compute takes 20 read y takes 1 commit }";
    let check = Check::new().method(Method::WorstCase);
    let (report, accounts) = Spec::parse(text).unwrap().check_and_explain(check).unwrap();
    assert_eq!(report.outcome("isolation/Skew").unwrap().verdict(), Some(Verdict::Undecided));
    let remedy = accounts[0].remedy.as_ref().unwrap();
    let is_free = remedy.breaks.is_empty() && remedy.unsettles.is_empty();
    assert!(!is_free || remedy.settings.get("concurrency").is_none_or(|it| it != "multiversion"), "{remedy:?}");
}

#[test]
fn a_change_that_only_a_search_proves_is_found() {
    // The bound on the age is 14 ms over the period, and the truth is 1 ms over it.
    let remedy = remedy(&fixture("tank.utran"), "freshness/Control/level").unwrap();
    assert!(remedy.is_proved && remedy.advice.contains("Sample to 75%"), "{remedy:?}");
}

#[test]
fn nothing_is_called_proved_where_no_change_mends_it() {
    let remedy = remedy("transaction T { deadline 5  begin delay 6 commit }", "deadline/T");
    assert!(remedy.is_none_or(|remedy| !remedy.is_proved));
}
