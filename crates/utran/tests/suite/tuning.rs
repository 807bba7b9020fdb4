//! Sweeps, searches and slack, against thresholds that are known.

use utran::tune::Search;
use utran::{CancelToken, Check, Loader, Spec, Sweep, Verdict};

use crate::common;

fn find(text: &str, name: &str, range: &str, runs: u64) -> Search {
    Loader::new("spec").find(text, name, range, Check::new().runs(runs)).unwrap_or_else(|error| panic!("{error}"))
}

fn ends(search: &Search) -> Vec<[&str; 2]> {
    search.holding.iter().map(|holding| [holding.from.text.as_str(), &holding.to.text]).collect()
}

#[test]
fn the_smallest_deadline_is_the_response_time_of_the_textbook() {
    let search = find(&common::fixture("cases/response-times.utran"), "C_DEADLINE", "1..100", 20);
    assert_eq!((ends(&search), search.is_monotonic), (vec![["20", "100"]], true));
    assert_eq!(search.holding[0].violated_below.as_ref().unwrap().number, 19.9);
}

#[test]
fn a_quantile_lies_between_the_last_value_that_fails_and_the_first_that_holds() {
    let text = "const D = 1ms  transaction T { deadline D  begin compute takes exponential(10ms) commit }
        check { require deadline/T 90% }";
    let holding = &find(text, "D", "1ms..100ms", 100_000).holding[0];
    let [below, above] = [holding.violated_below.as_ref().unwrap(), &holding.from].map(|time| time.number * 1e3);
    let exact = 10.0 * std::f64::consts::LN_10;
    assert!(below < exact && exact < above && above - below < 1.5, "{holding:?}");
}

#[test]
fn a_search_finds_a_largest_value_and_whole_numbers_and_says_if_there_is_none() {
    let text = "const N = 1  transaction T { copies N  deadline 7  begin compute takes 2 commit }";
    assert_eq!(ends(&find(text, "N", "1..20", 10)), [["1", "3"]]);
    assert_eq!(ends(&find(&text.replace("= 1", "= 12"), "cpus", "1..1024", 10)), [["4", "1024"]]);
    assert_eq!(ends(&find(&text.replace("= 1", "= 12"), "cpus", "1..4:2", 10)), [["4", "4"]]);
    assert!(find(text, "N", "4..20", 10).holding.is_empty());
}

#[test]
fn a_search_says_if_the_answer_is_not_monotonic() {
    let text = "const AT = 0  transaction Hog { offset 4  priority 1  begin compute takes 3 commit }
        transaction T { offset AT  deadline 1  begin compute takes 1 commit }";
    let search = find(text, "AT", "0..12", 10);
    assert_eq!((ends(&search), search.is_monotonic), (vec![["0", "3.9"], ["7", "12"]], false));
}

#[test]
fn each_probe_has_only_its_share_of_the_risk() {
    let text = "const D = 1  transaction T { deadline D  begin compute takes 1 commit }";
    let search = Loader::new("spec").find(text, "D", "0..2:1", Check::new()).unwrap();
    let last = search.probes.last().unwrap();
    assert!(search.confidence == 0.99 && last.runs > 7_000 && last.bound < Some(0.001), "{search:?}");
    let cancelled = CancelToken::new();
    cancelled.cancel();
    let error = Loader::new("spec").find(text, "D", "0..2", Check::new().cancel_with(&cancelled)).unwrap_err();
    assert_eq!(error.diagnostics()[0].code(), "cancelled");
}

#[test]
fn slack_is_what_the_tightest_deadline_leaves() {
    let slacks = |deadline| {
        let text = format!(
            "transaction A {{ priority 1  deadline 5  begin compute takes 2 commit }}  transaction Idle {{ begin commit }}
             transaction B {{ deadline {deadline}  begin compute takes 4 delay 1 commit }}"
        );
        let slacks = Spec::parse(&text).unwrap().slack(Check::new().runs(5)).unwrap().actors;
        Vec::from_iter(slacks.into_iter().map(|slack| (slack.factor, slack.limited_by.concat())))
    };
    assert_eq!(slacks(11), [(Some(2.5), "deadline/A".into()), (Some(2.0), "deadline/B".into())]);
    assert_eq!(slacks(5), [(None, "deadline/B".into()), (Some(0.5), "deadline/B".into())]);
}

#[test]
fn too_few_runs_leave_a_slack_undecided_and_not_used_up() {
    let spec = Spec::parse("transaction T { deadline 5 begin compute takes 1 commit }  check { require 90% }").unwrap();
    let slack = |runs| spec.slack(Check::new().runs(runs)).unwrap().actors.remove(0);
    assert_eq!(
        [slack(20), slack(200)].map(|slack| (slack.factor, slack.is_undecided())),
        [(None, true), (Some(5.0), false)]
    );
}

#[test]
fn more_workers_for_one_actor_leave_the_releases_of_the_next_alone() {
    let text = "const N = 1  transaction A { period 1  workers N  begin commit }
        transaction B { interarrival exponential(1)  begin commit }  check { horizon 500 }";
    let points = Loader::new("spec").sweep(text, &Sweep::new().vary("N", "1,3"), Check::new().runs(9)).unwrap();
    let [one, three] = [0, 1].map(|nth| points[nth].report.as_ref().unwrap().margins().actors[1].jobs);
    assert_eq!(one, three);
}

#[test]
fn a_sweep_has_each_combination_on_the_same_draws() {
    let text = "const D = 1ms  data x
        transaction T { interarrival exponential(9ms)  deadline D  begin write x takes 0..4ms commit }";
    let sweep =
        Sweep::new().vary("D", "1..3ms:2ms, 1s").vary("concurrency", "none,priority_ceiling").vary_all("scheduling");
    let points = Loader::new("spec").horizon("3s").sweep(text, &sweep, Check::new().runs(20)).unwrap();
    let values = Vec::from_iter(points.iter().step_by(8).map(|point| point.settings[0].1.as_str()));
    assert_eq!((points.len(), values), (24, vec!["1ms", "3ms", "1s"]));
    let reports = Vec::from_iter(points.iter().filter_map(|point| point.report.as_ref().ok()));
    assert_eq!(reports.len(), 15, "ceilings need fixed priorities");
    assert!(reports.iter().all(|report| report.margins().actors[0].jobs == reports[0].margins().actors[0].jobs));
    assert_eq!([reports[0], reports[14]].map(|report| report.verdict()), [Verdict::Violated, Verdict::Holds]);
    for wrong in [Sweep::new().vary("E", "1,2"), Sweep::new().vary_all("D"), Sweep::new().vary("D", "3ms..1ms:1ms")] {
        assert!(Loader::new("spec").sweep(text, &wrong, Check::new().runs(1)).is_err());
    }
}
