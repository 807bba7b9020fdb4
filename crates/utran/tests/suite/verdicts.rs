//! What a default check may call `holds`: a proof, an answer about probability, or a property with no worst case.

use utran::Verdict::{Holds, Undecided, Violated};
use utran::proof::Accuracy;
use utran::{CancelToken, Check, Loader, Method, Report, Simulation, Spec, Sweep, Verdict};

/// `x` goes stale long after the horizon, and after more steps than a default check takes in any search.
const STALE_IN_THE_END: &str = "data x { valid_for 100h }
    transaction R { period 10ms  begin  read x takes 1ms..2ms  commit }
    transaction W { period 7ms   begin  compute takes 1ms..2ms  commit }
    check { horizon 100ms }";

/// One run in six million misses the deadline of 3955.
const NEEDLE: &str =
    "const D = 3955  transaction T { deadline D  begin  for i in 1..4 { compute takes 0..1000 }  commit }";

fn checked(text: &str, check: Check) -> Report {
    Spec::parse(text).and_then(|spec| spec.check(check)).unwrap_or_else(|error| panic!("{error}"))
}

/// Returns a default check whose search, if it cannot end, soon runs out of memory.
fn brief() -> Check<'static> {
    Check::new().memory_limit(50_000_000)
}

fn verdict(report: &Report, id: &str) -> Verdict {
    report.outcome(id).unwrap().verdict().unwrap()
}

/// Puts each text in place of `$` in the spec, and asserts the verdict and whether the property has no worst case.
#[track_caller]
fn assert_verdicts(spec: &str, id: &str, variants: &[(&str, Verdict, bool)]) {
    for (variant, verdict, has_no_worst_case) in variants {
        let report = checked(&spec.replace('$', variant), brief());
        let outcome = report.outcome(id).unwrap();
        let expected = (Some(*verdict), *has_no_worst_case);
        assert_eq!((outcome.verdict(), outcome.has_no_worst_case()), expected, "with `{variant}`: {outcome:?}");
    }
}

#[test]
fn clean_runs_leave_a_property_undecided_and_say_what_is_known_and_what_to_do() {
    let report = checked(STALE_IN_THE_END, Check::new());
    let stale = report.outcome("freshness/R/x").unwrap();
    assert_eq!((stale.verdict(), report.runs()), (Some(Undecided), 5_296));
    assert!(stale.high() < 0.001 && stale.remark().unwrap().contains("budget"), "{stale:?}");
    assert!(stale.advice().unwrap().contains("require 99.9%"), "{stale:?}");
    assert!(report.is_complete() && !report.proof().unwrap().is_complete);
    assert_eq!(verdict(&report, "overflow/R"), Holds);
}

#[test]
fn clean_runs_are_enough_where_the_user_has_asked_about_probability() {
    for check in [Check::new().method(Method::Statistical), Check::new().runs(50), Check::new().on_checkpoint(drop)] {
        assert_eq!(checked(NEEDLE, check).verdict(), Holds);
    }
    assert_eq!(checked(&format!("{NEEDLE} check {{ require 99.9% }}"), Check::new()).verdict(), Holds);
    assert_eq!(
        checked(
            &(NEEDLE.replace("deadline D", "deadline D for 90% of jobs") + " check { horizon 5000 }"),
            Check::new()
        )
        .verdict(),
        Holds
    );
    for check in [Check::new(), Check::new().max_runs(50), Check::new().width(0.1)] {
        assert_eq!(checked(NEEDLE, check).verdict(), Violated);
    }
}

#[test]
fn a_check_that_is_stopped_in_its_search_is_not_complete_and_leaves_the_rest_undecided() {
    let cancel = CancelToken::new();
    let stop_the_search =
        |progress: utran::Progress| _ = progress.states().is_some_and(|it| it > 100).then(|| cancel.cancel());
    let report = checked(STALE_IN_THE_END, Check::new().cancel_with(&cancel).on_progress(stop_the_search));
    assert_eq!((report.runs(), report.is_complete()), (report.planned_runs(), false));
    assert_eq!(verdict(&report, "freshness/R/x"), Undecided);
}

#[test]
fn runs_that_can_decide_nothing_stop_at_a_budget_on_any_number_of_threads() {
    let text =
        "transaction Fast { period 1ms  deadline 1ms  begin  compute takes 10us..50us  commit }  check { horizon $ }";
    let [one, two] = [1, 2].map(|threads| checked(&text.replace('$', "10s"), Check::new().threads(threads)));
    assert!(one == two && (2..100).contains(&one.runs()) && one.is_complete(), "{}", one.runs());
    assert_eq!(one.verdict(), Holds);

    let endless = checked(&text.replace('$', "1000h"), Check::new());
    assert_eq!((endless.runs(), endless.verdict()), (1, Holds));
    assert!(endless.warnings().iter().any(|warning| warning.message().contains("budget")));
}

#[test]
#[ignore = "it is in `cargo xtask slow`"]
fn the_budget_counts_the_work_of_steps_that_wake_many_machines() {
    let text = "class C { machine { state A { after 1..2 -> B }  state B { after 1..2 -> A } } }
        object c[1..200]: C  check { horizon 1000 }";
    let [one, two] = [1, 2].map(|threads| checked(text, brief().threads(threads)));
    assert!(one == two && (1..10).contains(&one.runs()), "{}", one.runs());
}

#[test]
#[ignore = "it is in `cargo xtask slow`"]
fn explanations_that_would_pass_the_memory_limit_are_left_out_with_a_warning() {
    let actors = String::from_iter(
        (0..40).map(|nth| format!("transaction T{nth} {{ deadline 900  begin  delay 1000  commit }}\n")),
    );
    let spec = Spec::parse(
        &(actors + "transaction Busy { period 1  begin  compute takes 0.5  commit }  check { horizon 2000 }"),
    );
    let explained = |bytes| spec.as_ref().unwrap().check_and_explain(Check::new().runs(1).memory_limit(bytes)).unwrap();
    let (report, some) = explained(50_000_000);
    assert!((1..40).contains(&some.len()) && report.warnings().iter().any(|warning| warning.code() == "limit"));
    assert_eq!(explained(4_000_000_000).1.len(), 40);
}

#[test]
fn only_what_an_unbounded_time_can_break_goes_without_a_worst_case() {
    let beside = "database { preemption full $ }
        transaction Task  { period 20000  deadline 3955  priority 1  begin  for i in 1..4 { compute takes 0..1000 }  commit }
        transaction Other { period 20000  offset 1  priority PRIORITY  begin  compute takes exponential(1)  commit }";
    let [below, above] = ["0", "2"].map(|priority| beside.replace("PRIORITY", priority));
    assert_verdicts(&above, "deadline/Task", &[("", Holds, true), ("cpus 2", Violated, false)]);
    assert_verdicts(&below, "deadline/Task", &[("", Violated, false)]);
    assert_verdicts(&above, "completion/Task", &[("", Holds, false)]);

    let behind_a_lock = "data x  data y  database { cpus 2 }
        transaction Task  { period 1000  deadline 500  offset 1  begin  write x takes 1  commit }
        transaction Other { period 1000  begin  write $ takes 1  delay exponential(1)  commit }";
    assert_verdicts(behind_a_lock, "deadline/Task", &[("x", Holds, true), ("y", Holds, false)]);
}

#[test]
fn a_burst_has_no_worst_case_and_a_long_gap_has_one() {
    let interrupted = "database { preemption full }
        transaction Irq  { interarrival $  priority 2  begin  compute takes 1  commit }
        transaction Task { period 20000  deadline 3955  priority 1  begin  for i in 1..4 { compute takes 0..1000 }  commit }";
    let gaps = [("exponential(5000)", Holds, true), ("5000 + exponential(5000)", Violated, false)];
    assert_verdicts(interrupted, "deadline/Task", &gaps);
    assert_verdicts(interrupted, "overflow/Irq", &[("exponential(5000)", Holds, true)]);

    let refreshed = "data x { valid_for 1000 }  check { horizon 2000 }
        transaction W { interarrival 10 + exponential(5)  begin  write x takes 1  commit }
        transaction R { period 500  begin  read x takes 1  commit } $";
    assert_verdicts(refreshed, "freshness/R/x", &[("", Violated, false)]);
}

#[test]
fn a_rare_stream_has_no_worst_case_whatever_the_horizon_and_a_few_waits_have_one() {
    let rare = "transaction R { interarrival exponential(1s)  deadline 50ms  begin  compute takes 1ms  commit }  check { horizon $ }";
    assert_verdicts(rare, "deadline/R", &[("500ms", Holds, true), ("3s", Holds, true)]);
    assert_eq!(checked(&rare.replace('$', "3s"), brief().max_runs(10)).verdict(), Undecided);

    let once = "signal go  class M { machine { state A { on go -> B { run T } }  state B } }  object m: M
        transaction T { deadline 5  begin  compute takes 1  commit }
        transaction Boot { priority 2  begin  compute takes 10  commit }
        environment { wait $  wait 0..1000  wait 0..1000  send go to m }";
    assert_verdicts(once, "deadline/T", &[("0..1000", Violated, false), ("10..1000", Holds, false)]);
}

#[test]
fn an_overloaded_design_does_not_pass_for_having_no_worst_case() {
    let text = "transaction T { period 1000  deadline 2000  begin  compute takes $ + exponential(1)  commit }";
    assert_verdicts(text, "deadline/T", &[("1020", Violated, false), ("900", Holds, true)]);
}

#[test]
fn neither_a_failure_nor_a_deadlock_counts_if_it_needs_a_time_in_a_gap() {
    let outcome = |offsets: &str| {
        let text = format!(
            "data x  database {{ concurrency no_wait  cpus 2 }}
             transaction H {{ offset histogram({offsets})  begin  write x takes 2  commit }}
             transaction R {{ offset 10  on_abort rollback then retry  begin  write x takes 1  commit }}"
        );
        Spec::parse(&text).unwrap().check(Check::new().method(Method::Exhaustive)).ok().map(|report| report.verdict())
    };
    assert_eq!(["1 => 0, 1 => 20", "1 => 0, 1 => 9"].map(outcome), [Some(Undecided), None]);

    let deadlock = |offsets: &str| {
        let text = format!(
            "data x  data y  database {{ on_deadlock wait  cpus 2 }}
             transaction A {{ offset histogram({offsets})  begin  write x takes 2  write y  commit }}
             transaction B {{ offset 10  begin  write y takes 2  write x  commit }}"
        );
        Spec::parse(&text).unwrap().explore(Check::new()).unwrap().deadlock
    };
    assert_eq!(["1 => 0, 1 => 20", "1 => 0, 1 => 9"].map(deadlock), [None, Some(true)]);
}

#[test]
fn a_design_whose_model_is_over_the_memory_limit_is_not_compiled() {
    let text = "transaction T { copies 200  deadline 100  begin  for i in 1..100 { compute takes 1 }  commit }";
    let report = checked(text, Check::new().memory_limit(100_000_000));
    assert_eq!((report.verdict(), report.runs()), (Undecided, 0));
    assert!(report.outcomes()[0].advice().unwrap().contains("--memory-limit"));
}

#[test]
fn a_counterexample_counts_if_it_uses_no_time_in_a_gap() {
    let elsewhere = format!("{NEEDLE}  database {{ cpus 2 }}  transaction Other {{ begin  delay $  commit }}");
    assert_verdicts(&elsewhere, "deadline/T", &[("histogram(1 => 1, 1 => 3)", Violated, false)]);

    // B is late only if it is released while A runs, from 4 to 6.
    let in_the_gap = "transaction A { offset 4  priority 1  begin  compute takes 2  commit }
        transaction B { offset histogram(1000000 => 0..1, $)  deadline 1  begin  compute takes 1  commit }";
    assert_verdicts(in_the_gap, "deadline/B", &[("1 => 8..9", Undecided, false), ("1 => 5..9", Violated, false)]);

    let spec = Spec::parse(&in_the_gap.replace('$', "1 => 5..9")).unwrap();
    assert_eq!(spec.explain(&spec.check(Check::new()).unwrap()).unwrap()[0].time, 6.0);
    let replayed = spec.simulate(&Simulation::new().counterexample("deadline/B")).unwrap();
    assert!(replayed.events.iter().any(|event| event.kind == "violation" && event.time == 6.0));
}

#[test]
fn a_counterexample_takes_measured_times_as_they_were_measured() {
    let verdict = |deadline: &str| {
        let text = format!(
            "transaction T {{ deadline {deadline}  begin  for i in 1..3 {{ compute takes measured(\"t.csv\", \"t\") }}  commit }}"
        );
        let times = format!("t\n{}2.00001\n", "1\n".repeat(1000));
        let spec = Loader::new("spec").files(move |_| Ok(times.clone().into())).load(text).unwrap();
        spec.check(Check::new().method(Method::Exhaustive)).unwrap().verdict()
    };
    assert_eq!(["6", "6.0001", "6.01"].map(verdict), [Violated, Undecided, Holds]);
}

#[test]
#[ignore = "it is in `cargo xtask slow`"]
fn a_worst_case_is_more_than_some_time_only_if_a_run_takes_longer() {
    let accuracies = |text: &str| {
        let report = checked(text, Check::new().method(Method::Exhaustive));
        Vec::from_iter(report.proof().unwrap().worst_responses.iter().map(|worst| worst.accuracy))
    };
    // No job of T3 takes over 14.64, but with three clocks that stop the zones seem to allow any time.
    let unknown_phases = "database { preemption full }
        transaction T1 { period 5000   offset 0..5000   deadline 5000   priority 3  begin  compute takes 665..1330   commit }
        transaction T2 { period 10000  offset 0..10000  deadline 10000  priority 2  begin  compute takes 1330..2660  commit }
        transaction T3 { period 20000  offset 0..20000  deadline 20000  priority 1  begin  compute takes 2665..5330  commit }";
    assert!(!accuracies(unknown_phases).contains(&Accuracy::MoreThan));
    assert_eq!(accuracies("transaction T { begin  compute takes exponential(1)  commit }"), [Accuracy::MoreThan]);
}

#[test]
fn a_proof_for_three_copies_says_nothing_of_any_number() {
    let text = "transaction T { copies $  deadline 3  begin  compute takes 1  commit }";
    assert_verdicts(text, "deadline/T", &[("3", Holds, false), ("4", Violated, false), ("any", Undecided, false)]);
    let tolerant = format!("{text} check {{ require 99% }}");
    assert_verdicts(&tolerant, "deadline/T", &[("3", Holds, false), ("any", Undecided, false)]);
}

#[test]
fn sweeps_searches_and_slack_agree_with_a_check() {
    let points = Loader::new("spec").sweep(NEEDLE, &Sweep::new().vary("D", "3999,4000"), Check::new()).unwrap();
    assert_eq!(Vec::from_iter(points.iter().map(|point| point.report.as_ref().unwrap().verdict())), [Violated, Holds]);
    let found = Loader::new("spec").find(NEEDLE, "D", "3900..4100:20", Check::new()).unwrap();
    assert_eq!(found.holding[0].from.number, 4000.0);
    assert_eq!(Spec::parse(NEEDLE).unwrap().slack(Check::new()).unwrap().actors[0].factor, Some(0.98));
}

#[test]
fn slack_ends_where_some_shorter_growth_breaks_the_design() {
    // Hog follows Lead, and is in the way of Task only if Lead takes more than 2 and less than 3.
    let text = "database { cpus 2 }
        transaction Lead { cpu 1  begin  commit takes 1 }
        transaction Hog  { cpu 2  after Lead commits  begin  commit takes 1 }
        transaction Task { cpu 2  offset 3  deadline 1  priority 1  begin  commit takes 1 }";
    let factor = |check| Spec::parse(text).unwrap().slack(check).unwrap().actors[0].factor;
    assert_eq!(factor(Check::new()), Some(2.0));
}

#[test]
fn exploring_finds_machines_that_wait_for_ever_and_not_those_that_have_ended() {
    let deadlock = |first: &str| {
        let text = format!(
            "signal ping, pong
             class Left  {{ machine {{ state Waits {{ {first} on pong -> Done {{ send ping to right }} }}  final Done }} }}
             class Right {{ machine {{ state Waits {{ on ping -> Done {{ send pong to left }} }}  final Done }} }}
             object left: Left  object right: Right"
        );
        Spec::parse(&text).unwrap().explore(Check::new()).unwrap().deadlock
    };
    assert_eq!(["", "entry { send ping to right }"].map(deadlock), [Some(true), Some(false)]);
}
