//! Exhaustive checks of designs, and the choice between proof and simulation.

use utran::proof::Accuracy;
use utran::{CancelToken, Check, Method, Report, Spec, Verdict};

use crate::common;

const NEEDLE: &str = "cases/needle.utran";

fn exhaustive() -> Check<'static> {
    Check::new().method(Method::Exhaustive)
}

fn searched(text: &str) -> Report {
    Spec::parse(text).unwrap().check(exhaustive()).unwrap()
}

fn judgement(report: &Report, id: &str) -> (Verdict, Method) {
    let outcome = report.outcome(id).unwrap();
    (outcome.verdict().unwrap(), outcome.method())
}

fn worst_responses(report: &Report) -> Vec<(f64, Accuracy)> {
    report.proof().unwrap().worst_responses.iter().map(|worst| (worst.time, worst.accuracy)).collect()
}

#[test]
fn every_fixture_gets_its_known_verdicts() {
    let mut wrong = Vec::new();
    for rows in common::proofs().chunk_by(|a, b| a[..2] == b[..2]) {
        let report = common::spec(&rows[0][0], &rows[0][1]).check(exhaustive()).unwrap();
        for row @ [.., id, verdict] in rows {
            let outcome = report.outcome(id).unwrap();
            if format!("{:?}", outcome.verdict().unwrap()).to_lowercase() != *verdict {
                wrong.push(format!("{row:?}: {:?}, {:?}", outcome.verdict(), outcome.remark()));
            }
        }
    }
    assert_eq!(wrong, Vec::<String>::new());
}

#[test]
fn worst_responses_are_those_of_response_time_analysis() {
    let report = common::spec("cases/response-times.utran", "").check(exhaustive()).unwrap();
    assert_eq!(worst_responses(&report), [3.0, 6.0, 20.0].map(|time| (time, Accuracy::Exact)));
    assert_eq!(worst_responses(&common::spec(NEEDLE, "").check(exhaustive()).unwrap()), [(4000.0, Accuracy::Exact)]);
}

#[test]
fn by_default_what_no_run_shows_is_searched_for() {
    let judged = |constants, check| judgement(&common::spec(NEEDLE, constants).check(check).unwrap(), "deadline/T");
    assert_eq!(judged("", Check::new()), (Verdict::Violated, Method::WorstCase));
    assert_eq!(judged("DEADLINE=4000", Check::new()), (Verdict::Holds, Method::Analytic));
    assert_eq!(judged("DEADLINE=2000", Check::new()), (Verdict::Violated, Method::Statistical));
    assert_eq!(judged("", Check::new().runs(100)), (Verdict::Holds, Method::Statistical));
    assert_eq!(judged("", Check::new().runs(100).method(Method::Auto)), (Verdict::Violated, Method::WorstCase));
}

#[test]
fn a_free_lock_is_granted_after_inheritance_has_reordered_a_queue() {
    // B waits for y with the urgency of those that wait for its x. That changes while the queues are being served.
    let report = searched(
        "database { cpus unlimited  concurrency priority_inheritance }  data x  data y  data z
         transaction A { priority 1  begin write y delay 20 commit }
         transaction B { offset 1  priority 2  begin read x write y commit }
         transaction C { offset 2  priority 3  begin write x commit }
         transaction D { offset 3  priority 5  begin read x delay 5 commit }
         transaction E { offset 4  priority 4  deadline 2  begin write z commit }",
    );
    assert_eq!(judgement(&report, "deadline/E"), (Verdict::Holds, Method::Exhaustive));
}

#[test]
fn a_possible_event_that_is_tolerated_violates_nothing() {
    let spec = Spec::parse(&format!("{} check {{ require 99% }}", common::fixture(NEEDLE))).unwrap();
    let report = spec.check(Check::new()).unwrap();
    assert_eq!(judgement(&report, "deadline/T"), (Verdict::Holds, Method::Statistical));
    assert_eq!(report.outcome("deadline/T").unwrap().is_possible(), Some(true));
    let strict = searched(&format!("{} check {{ require 100% }}", common::fixture(NEEDLE)));
    assert_eq!(judgement(&strict, "deadline/T").0, Verdict::Violated);
}

#[test]
fn a_share_of_jobs_is_proved_only_if_no_job_can_miss() {
    let verdict = |deadline| {
        let text = common::fixture("cases/share-of-jobs.utran").replace("deadline 8", deadline);
        judgement(&searched(&text), "deadline/T").0
    };
    assert_eq!(["deadline 10", "deadline 9"].map(verdict), [Verdict::Holds, Verdict::Undecided]);
}

#[test]
fn timing_is_left_to_simulation_where_a_duration_has_no_bound() {
    let spec = Spec::parse("transaction T { deadline 100  begin  compute takes exponential(1)  commit }").unwrap();
    let report = spec.check(Check::new()).unwrap();
    assert_eq!(judgement(&report, "deadline/T"), (Verdict::Holds, Method::Statistical));
    assert!(report.outcome("deadline/T").unwrap().remark().is_some());
    assert_eq!(judgement(&report, "completion/T"), (Verdict::Holds, Method::Analytic));
    assert_eq!(judgement(&spec.check(exhaustive()).unwrap(), "deadline/T").0, Verdict::Violated);
}

#[test]
fn the_budget_runs_out_at_the_same_state_on_any_number_of_threads() {
    let spec = common::spec("flight.utran", "");
    let [one, two] =
        [1, 2].map(|threads| spec.check(Check::new().method(Method::Auto).runs(1).threads(threads)).unwrap());
    assert!(one == two && !one.proof().unwrap().is_complete);
    assert_eq!(judgement(&one, "overflow/Navigate"), (Verdict::Holds, Method::Statistical));
}

#[test]
fn an_abort_is_recovered_from_in_the_end_unless_its_compensation_can_starve() {
    let verdict = |load: &str| {
        let text = format!(
            "transaction T {{ on_abort compensate C deferred  begin  abort }}
             compensation C {{ begin  compute takes 1  commit }}
             transaction Hog {{ period 2  priority 1  begin  compute takes {load}  commit }}"
        );
        judgement(&searched(&text), "recovery/T").0
    };
    assert_eq!(["1", "1..2"].map(verdict), [Verdict::Holds, Verdict::Violated]);
}

#[test]
fn a_recovery_whose_time_has_no_bound_still_ends_while_others_go_on() {
    let text =
        "data x  database { undo takes exponential(1) }  transaction T { period 10  begin  write x takes 2  abort }";
    assert_eq!(judgement(&searched(text), "recovery/T").0, Verdict::Holds);
}

#[test]
fn a_search_that_falls_short_proves_nothing_and_says_why() {
    let spec = common::spec("autoquarry.utran", "");
    let cancelled = CancelToken::new();
    cancelled.cancel();
    let reports = [
        (spec.check(exhaustive().memory_limit(50_000_000)), "memory"),
        (spec.check(exhaustive().cancel_with(&cancelled)), "stopped"),
        (common::spec(NEEDLE, "DEADLINE=4000").check(exhaustive().lossy()), "lossy"),
    ];
    for (report, reason) in reports {
        for outcome in report.unwrap().outcomes().iter().filter(|outcome| outcome.verdict().is_some()) {
            assert_eq!(outcome.verdict(), Some(Verdict::Undecided), "{outcome:?}");
            assert!(outcome.remark().unwrap().contains(reason), "{outcome:?}");
        }
    }
    assert_eq!(common::spec(NEEDLE, "").check(exhaustive().lossy()).unwrap().verdict(), Verdict::Violated);
}

#[test]
fn exploring_finds_a_deadlock_only_where_there_is_one() {
    let deadlock = |constants| common::spec("cases/deadlock.utran", constants).explore(Check::new()).unwrap().deadlock;
    assert_eq!(["", "CC=wait_die"].map(deadlock), [Some(true), Some(false)]);
}
