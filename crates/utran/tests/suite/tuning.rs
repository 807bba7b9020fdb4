//! Sweeps, searches, slack and priorities, against thresholds that are known.

use utran::bounds::BoundKind;
use utran::tune::{Priorities, Search};
use utran::{CancelToken, Check, Loader, Method, Spec, Sweep, Verdict};

use crate::common;

fn find(text: &str, name: &str, range: &str, runs: u64) -> Search {
    Loader::new("spec").find(text, name, range, Check::new().runs(runs)).unwrap_or_else(|error| panic!("{error}"))
}

fn analytic() -> Check<'static> {
    Check::new().method(Method::Analytic)
}

/// Returns a design that is too large for whole checks. Its least urgent task takes 12 if all are released together.
fn twelve_tasks(offset: &str) -> String {
    let task = |nth| {
        let attributes = format!("period 100  offset {offset}  deadline D  priority {nth}");
        format!("transaction T{nth} {{ {attributes}  begin  compute takes 1  commit }}\n")
    };
    format!("const D = 13  database {{ preemption full }}\n{}", String::from_iter((1..=12).map(task)))
}

/// `T` takes at most 4 with its lock, and is not isolated without one.
const COUNTER: &str = "const D = 5  database { isolation serializable }  data x
    transaction T { copies 2  deadline D  begin  write x takes 1  read x takes 1  commit }";

fn assigned(text: &str) -> Priorities {
    Loader::new("spec").assign_priorities(text, Check::new().max_runs(20)).unwrap_or_else(|error| panic!("{error}"))
}

fn order(found: &Priorities) -> Vec<&str> {
    found.actors.iter().map(|it| it.actor.as_str()).collect()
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
    let search = Loader::new("spec").find(text, "D", "0..2:1", Check::new().method(Method::Statistical)).unwrap();
    let last = search.probes.last().unwrap();
    assert!(search.confidence == 0.99 && last.runs > 7_000 && last.bound < Some(0.001), "{search:?}");
    assert!(!last.is_proved && !search.holding[0].is_proved);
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
    let values = Vec::from_iter(points.iter().step_by(12).map(|point| point.settings[0].1.as_str()));
    assert_eq!((points.len(), values), (36, vec!["1ms", "3ms", "1s"]));
    let reports = Vec::from_iter(points.iter().filter_map(|point| point.report.as_ref().ok()));
    assert_eq!(reports.len(), 27, "ceilings need fixed priorities");
    assert!(reports.iter().all(|report| report.margins().actors[0].jobs == reports[0].margins().actors[0].jobs));
    assert_eq!([reports[0], reports[26]].map(|report| report.verdict()), [Verdict::Violated, Verdict::Holds]);
    for wrong in [Sweep::new().vary("E", "1,2"), Sweep::new().vary_all("D"), Sweep::new().vary("D", "3ms..1ms:1ms")] {
        assert!(Loader::new("spec").sweep(text, &wrong, Check::new().runs(1)).is_err());
    }
}

#[test]
fn a_threshold_is_proved_without_runs_and_the_value_beyond_it_is_violated() {
    for (text, name, threshold) in
        [(common::fixture("cases/response-times.utran"), "C_DEADLINE", "20"), (twelve_tasks("0"), "D", "12")]
    {
        let search = Loader::new("spec").find(text, name, "1..100:1", Check::new()).unwrap();
        assert_eq!((ends(&search), search.holding[0].is_proved), (vec![[threshold, "100"]], true));
        assert_eq!(search.holding[0].violated_below.as_ref().unwrap().number, search.holding[0].from.number - 1.0);
        assert!(search.probes.iter().all(|probe| probe.is_proved == (probe.runs == 0)), "{search:?}");
    }
}

#[test]
fn a_search_goes_beyond_a_bound_that_is_too_weak() {
    // Analysis takes no notice of modes, and Hog is never released.
    let text = "const D = 9  modes calm, busy
        transaction Hog { in busy  period 20  priority 1  begin  compute takes 3  commit }
        transaction T { period 20  deadline D  begin  compute takes 2  commit }";
    let search = |check| Loader::new("spec").find(text, "D", "1..9:1", check).unwrap();
    let [whole, by_analysis] = [Check::new(), analytic()].map(search);
    assert_eq!((ends(&whole), whole.holding[0].is_proved), (vec![["2", "9"]], true));
    assert_eq!((ends(&by_analysis), &by_analysis.holding[0].violated_below), (vec![["5", "9"]], &None));
    let slack = |check| Spec::parse(text).unwrap().slack(check).unwrap().actors.remove(1);
    let [whole, by_analysis] = [Check::new(), analytic()].map(slack);
    assert_eq!((whole.factor, whole.is_proved_throughout, whole.is_undecided()), (Some(4.5), true, false));
    assert_eq!((by_analysis.factor, by_analysis.is_undecided()), (Some(3.0), true));
}

#[test]
fn a_tolerance_takes_the_answer_beyond_what_is_proved() {
    let text = "const D = 1  transaction T { deadline D  begin compute takes 0..10 commit }  check { require 75% }";
    let search = Loader::new("spec").find(text, "D", "1..12:1", Check::new()).unwrap();
    assert_eq!((ends(&search), search.holding[0].is_proved), (vec![["8", "12"]], false));
    assert!(search.probes.iter().all(|probe| probe.is_proved == (probe.value.number >= 10.0)), "{search:?}");
}

#[test]
fn the_far_side_of_a_large_design_is_undecided_unless_a_violation_is_found() {
    let text = twelve_tasks("0..100");
    let search = Loader::new("spec").find(&text, "D", "1..17:1", Check::new()).unwrap();
    assert_eq!((ends(&search), search.holding[0].is_proved), (vec![["12", "17"]], true));
    assert_eq!(search.probes[0].verdict, Verdict::Violated);
    assert!(
        search.probes.iter().all(|probe| probe.runs <= 4 && probe.because.is_empty() == probe.is_proved),
        "{search:?}"
    );
    let slacks = Spec::parse(&text).unwrap().slack(Check::new()).unwrap();
    assert!(slacks.actors.iter().all(|slack| slack.factor == Some(2.0) && slack.is_proved_throughout), "{slacks:?}");
    // No random run has all twelve come at once, and the worst-case search does.
    assert_eq!(slacks.actors[0].violated_at, Some(2.01));
    assert_eq!(slacks, Spec::parse(&text).unwrap().slack(Check::new().threads(3)).unwrap());
}

#[test]
fn a_large_design_that_never_holds_is_still_violated() {
    let text = twelve_tasks("0");
    assert_eq!(Loader::new("spec").find(&text, "D", "1..9", Check::new()).unwrap().verdict(), Verdict::Violated);
    let slacks = Loader::new("spec").set("D", "5").load(&text).unwrap().slack(Check::new()).unwrap();
    assert!(slacks.actors.iter().all(|slack| slack.factor.is_none()) && !slacks.is_undecided(), "{slacks:?}");
}

#[test]
fn analysis_tunes_a_design_with_isolation_only_if_counting_proves_that() {
    for (protocol, holds) in [("two_phase_locking", true), ("none", false)] {
        let loader = Loader::new("spec").set("concurrency", protocol);
        let search = loader.find(COUNTER, "D", "1..30:1", analytic()).unwrap();
        let last = search.probes.last().unwrap();
        assert_eq!((search.verdict() == Verdict::Holds, last.is_proved, last.is_timely), (holds, holds, true));
        assert!(!search.probes[0].is_timely && last.because.iter().all(|id| id.starts_with("isolation/")));

        let slack = loader.clone().set("D", "30").load(COUNTER).unwrap().slack(analytic()).unwrap().actors.remove(0);
        let factors = [slack.factor, slack.partial_factor].map(|factor| factor.map(|factor| factor > 1.0));
        assert_eq!(factors, if holds { [Some(true), None] } else { [None, Some(true)] });

        let points = loader.sweep(COUNTER, &Sweep::new().vary("D", "1,30"), analytic()).unwrap();
        let verdicts = Vec::from_iter(points.iter().map(|point| point.report.as_ref().unwrap().verdict()));
        assert_eq!(verdicts, [Verdict::Undecided, if holds { Verdict::Holds } else { Verdict::Undecided }]);
    }
    assert!(Loader::new("spec").find(COUNTER, "D", "1..30", analytic().runs(5)).is_err());
}

#[test]
fn a_property_that_is_never_proved_leaves_only_the_slack_of_the_rest() {
    let text = "data x { valid_for 1 }  transaction T { period 20  deadline 6  begin  read x takes 2  commit }";
    let slacks = Spec::parse(text).unwrap().slack(analytic()).unwrap();
    assert_eq!((slacks.actors[0].factor, slacks.actors[0].partial_factor), (None, Some(3.0)));
    assert!(slacks.is_undecided() && slacks.unproved == ["freshness/T/x"]);
}

#[test]
fn a_sweep_of_a_large_design_has_bounds_and_few_runs_unless_it_asks_for_more() {
    let sweep = |check| {
        let points = Loader::new("spec").sweep(twelve_tasks("0"), &Sweep::new().vary("D", "11,12"), check).unwrap();
        Vec::from_iter(points.into_iter().map(|point| point.report.unwrap()))
    };
    let brief = sweep(Check::new());
    assert_eq!(
        [0, 1].map(|nth| (brief[nth].verdict(), brief[nth].runs())),
        [(Verdict::Violated, 4), (Verdict::Holds, 4)]
    );
    assert_eq!(brief[1].bounds()[0].time, Some(12.0));
    assert_eq!(sweep(Check::new().max_runs(30))[1].runs(), 30);
}

#[test]
fn priorities_go_against_the_order_of_deadlines_where_that_fails() {
    let text = common::fixture("long-deadlines.utran");
    assert_eq!(Spec::parse(&text).unwrap().check(Check::new().runs(1)).unwrap().verdict(), Verdict::Violated);
    let found = assigned(&text);
    assert_eq!((order(&found), found.is_proved, found.are_kept), (vec!["B", "A"], true, false));
    let responses = found.report.bounds().iter().filter(|bound| bound.kind == BoundKind::Response);
    assert_eq!(Vec::from_iter(responses.map(|bound| bound.time)), [Some(108.0), Some(52.0)]);
    let again = Spec::parse(&found.text).unwrap().check(Check::new().method(Method::Exhaustive)).unwrap();
    assert_eq!(again.verdict(), Verdict::Holds);

    let none = assigned(&text.replace("deadline 110", "deadline 107"));
    assert_eq!((none.verdict(), none.is_proved, none.report.verdict()), (Verdict::Undecided, false, Verdict::Violated));
}

#[test]
fn each_pinned_cpu_gets_its_own_order_and_an_actor_without_a_deadline_a_place_in_it() {
    let found = assigned(
        "database { cpus 2  preemption full }
        transaction A { cpu 1  period 100  deadline 110  begin  compute takes 52  commit }
        transaction B { cpu 1  period 140  deadline 154  begin  compute takes 52  commit }
        transaction Slow { cpu 2  period 200  deadline 120  begin  compute takes 50  commit }
        transaction Poll { cpu 2  period 10  begin  compute takes 1  commit }
        transaction Idle { cpu 2  period 900  begin  compute takes 90  commit }",
    );
    let rank = |actor| order(&found).iter().position(|it| *it == actor);
    assert!(found.is_proved && rank("B") < rank("A") && rank("Poll") < rank("Slow") && rank("Slow") < rank("Idle"));
}

#[test]
fn the_writer_of_data_is_raised_to_keep_it_fresh() {
    let text = "database { preemption full  concurrency none }  data x { valid_for 105 }
        transaction Writer { period 100  begin  write x takes 1  commit }
        transaction Hog { period 70  offset 0..70  deadline 40  begin  compute takes 30  commit }
        transaction Reader { period 90  offset 0..90  deadline 90  begin  read x takes 1  commit }";
    let found = assigned(text);
    assert!(found.is_proved && order(&found)[0] == "Writer", "{:?}", found.actors);
    assert!(!assigned(&text.replace("105", "95")).is_proved);
}

#[test]
fn priorities_within_an_actor_are_removed_from_the_text_that_is_checked() {
    let found = assigned(
        "const HIGH = 9  database { preemption full }
        compensation Mend { priority HIGH  begin  compute takes 5  commit }
        transaction Part { priority (HIGH + 1)  on_abort compensate Mend deferred  begin  compute takes 5  abort }
        sequence Long { period 50  deadline 50  run Part }
        transaction \"Quick one\" { // It waits for nobody.
            period 10  deadline 1  priority -3  begin  compute takes 1  commit }",
    );
    assert_eq!((order(&found), &found.removed[..]), (vec!["Quick one", "Long"], &["Mend".into(), "Part".into()][..]));
    assert!(found.text.matches("priority").count() == 2 && found.text.contains("{ priority 1  period 50"));
    assert_eq!(found.report.outcome("deadline/Quick one").unwrap().verdict(), Some(Verdict::Holds));
}

#[test]
fn a_specs_own_priorities_stay_if_no_order_of_actors_is_proved() {
    let text = "database { preemption full }
        transaction Alarm { priority 3  deadline 1  begin  compute takes 1  commit }
        transaction Log { priority 1  begin  compute takes 10  commit }
        sequence S { period 50  run Alarm  run Log }
        transaction T { period 50  offset 0..50  deadline 5  priority 2  begin  compute takes 2  commit }";
    let found = assigned(text);
    assert!(found.are_kept && found.is_proved && found.text == text && found.removed.is_empty());
    let found = assigned(&text.replace("priority 3", "priority 1"));
    assert!(!found.are_kept && !found.is_proved);
}

#[test]
fn priorities_are_not_a_success_while_isolation_is_violated() {
    let verdict = |protocol| {
        let loader = Loader::new("spec").set("concurrency", protocol).set("cpus", "2").set("D", "30");
        loader.assign_priorities(COUNTER, Check::new().max_runs(20)).unwrap().verdict()
    };
    assert_eq!(["two_phase_locking", "none"].map(verdict), [Verdict::Holds, Verdict::Undecided]);
}

#[test]
fn priorities_are_refused_for_a_scheduler_without_them_and_when_stopped() {
    let text = common::fixture("long-deadlines.utran");
    for scheduling in ["edf", "fifo", "round_robin"] {
        let error =
            Loader::new("spec").set("scheduling", scheduling).assign_priorities(&text, Check::new()).unwrap_err();
        assert!(error.diagnostics()[0].message().contains(scheduling), "{error}");
    }
    let cancelled = CancelToken::new();
    cancelled.cancel();
    let error = Loader::new("spec").assign_priorities(&text, Check::new().cancel_with(&cancelled)).unwrap_err();
    assert_eq!(error.diagnostics()[0].code(), "cancelled");
}

fn first_slack(text: &str) -> utran::tune::Slack {
    utran::Spec::parse(text).unwrap().slack(Check::new()).unwrap().actors.remove(0)
}

/// The job ends early, in between or late. Only in between does the machine come to `Bad`, and never to `Early`.
#[test]
fn a_slack_claims_nothing_of_the_growths_below_it_that_is_not_shown() {
    let design = "transaction T { begin compute takes 2 commit }
        class K { machine { state S { entry { run T }  on T commits -> Early  after 3 -> M }
          state M { on T commits -> Bad  after 2 -> L }  state L { on T commits -> Early }
          state Bad {}  state Early {} } }
        object k: K  environment {}";
    assert!(!first_slack(&format!("{design} reachable Good {{ k in Early }}")).is_proved_throughout);
    for check in ["", "check { require 100% }"] {
        let slack = first_slack(&format!("{design} invariant Ok {{ not k in Bad }} {check}"));
        assert_eq!((slack.factor, slack.is_proved_throughout), (Some(1.49), true), "{check}");
    }
}

#[test]
fn a_slack_does_not_pass_an_overload_on_clean_runs() {
    let slack = first_slack(
        "transaction A { period 10  deadline 70  queue 6  begin compute takes 2 + exponential(0.3) commit }",
    );
    assert!(slack.factor.is_some_and(|factor| (2.0..1.0 / 0.23).contains(&factor)), "{slack:?}");
}

#[test]
fn a_slack_judges_a_require_by_the_odds_of_the_design() {
    let text =
        "transaction A { period 1000  deadline 10  begin compute takes histogram(9999 => 1..2, 1 => 20..30) commit }
        check { require deadline/A 90% }";
    assert!(first_slack(text).factor.is_some_and(|factor| factor >= 4.0));
    let proved = first_slack(&text.replace("20..30", "2..3"));
    assert!(proved.factor.is_some_and(|factor| factor >= 3.33), "{proved:?}");
}

#[test]
fn the_priorities_of_a_spec_are_kept_if_only_they_keep_it_isolated() {
    let text = "database { concurrency none  isolation serializable }  data x
        transaction A { offset 0.5  period 10  deadline 10  begin read x takes 1 write x takes 1 commit }
        transaction B { period 10  deadline 10  begin read x takes 1 write x takes 1 commit }";
    let found = Loader::new("t").assign_priorities(text, Check::new()).unwrap();
    assert!(found.are_kept && found.is_proved && found.text == text);
}
