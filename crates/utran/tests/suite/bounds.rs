//! The analysis on designs whose worst cases are known: from the literature, from the search, or by hand.

use utran::bounds::{Bound, BoundKind, TermKind};
use utran::{Check, Loader, Method, Report, Spec, Verdict};

use crate::common::{fixture, fixture_bytes};

const PREEMPTIVE: &str = "database { preemption full }";

fn parse(text: &str) -> Spec {
    Spec::parse(text).unwrap_or_else(|error| panic!("{error}"))
}

fn analyse(text: &str) -> Report {
    parse(text).check(Check::new().method(Method::Analytic)).unwrap()
}

fn bound<'a>(report: &'a Report, kind: BoundKind, actor: &str) -> &'a Bound {
    report.bounds().iter().find(|bound| bound.kind == kind && bound.actor == actor).unwrap()
}

fn responses(text: &str) -> Vec<f64> {
    let report = analyse(text);
    let responses = report.bounds().iter().filter(|bound| bound.kind == BoundKind::Response);
    responses.map(|bound| bound.time.unwrap_or(f64::INFINITY)).collect()
}

/// Returns the actor's worst response by the search, and its bound by the analysis.
fn searched_and_bounded(text: &str, actor: &str) -> (f64, f64) {
    let searched = parse(text).check(Check::new().method(Method::Exhaustive)).unwrap();
    let worst = searched.proof().unwrap().worst_responses.iter().find(|worst| worst.actor == actor).unwrap().time;
    (worst, bound(&analyse(text), BoundKind::Response, actor).time.unwrap())
}

/// Asserts that analysis proves the property with the first text in place of `$`, and that with the second it does not
/// and a default check finds it violated.
#[track_caller]
fn is_proved_until(spec: &str, id: &str, [safe, unsafe_]: [&str; 2]) {
    let verdict = |report: Report| report.outcome(id).unwrap().verdict().unwrap();
    assert_eq!(verdict(analyse(&spec.replace('$', safe))), Verdict::Holds, "with `{safe}`");
    assert_eq!(verdict(analyse(&spec.replace('$', unsafe_))), Verdict::Undecided, "with `{unsafe_}`");
    let checked = parse(&spec.replace('$', unsafe_)).check(Check::new().max_runs(200)).unwrap();
    assert_eq!(verdict(checked), Verdict::Violated, "with `{unsafe_}`");
}

/// Writes tasks, given by cost and period and the most urgent first. `$` in `more` stands for a task's period.
fn tasks(set: &[(u32, u32)], more: &str) -> String {
    let task = |(n, (cost, period)): (usize, &(u32, u32))| {
        let (more, priority) = (more.replace('$', &period.to_string()), set.len() - n);
        format!("transaction T{n} {{ period {period} {more} priority {priority} begin compute takes {cost} commit }}\n")
    };
    set.iter().enumerate().map(task).collect()
}

/// The tasks and their responses without blocking are those of Audsley et al. (1993), as SchedCAT's tests have them.
#[test]
fn the_avionics_set_gets_its_published_responses() {
    let costs =
        [51, 3000, 2000, 5000, 1000, 3000, 5000, 8000, 9000, 2000, 5000, 1000, 3000, 1000, 1000, 3000, 1000, 1000];
    let periods =
        [1, 2000, 25, 25, 40, 50, 50, 59, 80, 80, 100, 200, 200, 200, 200, 1000, 1000, 1000].map(|it| it * 1000);
    let set = tasks(&Vec::from_iter(costs.into_iter().zip(periods)), "offset 0..$");
    let expected = [
        51, 3204, 5306, 10561, 11612, 14765, 20071, 35836, 46397, 48499, 97998, 100100, 140191, 141242, 142293, 145446,
        146497, 147548,
    ];
    let set = set.replace("T11 {", "T11 { jitter 0..1000");
    assert_eq!(responses(&format!("{PREEMPTIVE} {set}")), expected.map(f64::from));
}

/// The set is from SchedCAT's tests, and the bounds are pyRTA's.
#[test]
fn edf_gets_the_bounds_of_a_peer() {
    let set = [
        (6000, 31000, 18000),
        (2000, 9800, 9000),
        (1000, 17000, 12000),
        (90, 4200, 3000),
        (8, 96, 78),
        (2, 12, 16),
        (10, 280, 120),
        (26, 660, 160),
        (10, 100, 15),
    ];
    let text = |count: usize| {
        let task = |(n, (cost, period, deadline))| {
            format!(
                "transaction T{n} {{ period {period} offset 0..{period} deadline {deadline} queue 9 begin compute takes {cost} commit }}"
            )
        };
        format!(
            "database {{ scheduling edf preemption full }} {}",
            String::from_iter(set[..count].iter().copied().enumerate().map(task))
        )
    };
    assert_eq!(responses(&text(8)), [16066.0, 7066.0, 10066.0, 1066.0, 10.0, 2.0, 22.0, 54.0]);
    assert_eq!(analyse(&text(8)).verdict(), Verdict::Holds);
    assert_eq!(analyse(&text(9)).verdict(), Verdict::Undecided);
}

/// Lehoczky's example (1990), in which the fifth job of the busy period is the worst.
#[test]
fn a_deadline_beyond_the_period_covers_every_job_of_the_busy_period() {
    assert_eq!(responses(&format!("{PREEMPTIVE} {}", tasks(&[(26, 70), (62, 100)], "offset 0..$"))), [26.0, 118.0]);
}

#[test]
fn a_lock_that_is_handed_over_blocks_again() {
    let spec = "database { concurrency $  preemption full }  data x
        transaction L { priority 1  begin write x takes 10 commit }
        transaction M { offset 1  priority 2  begin write x takes 10 commit }
        transaction Touch { begin write x takes 1 commit }
        sequence H { offset 2  priority 3  run Touch  run Touch }";
    for (protocol, exact) in [("priority_inheritance", 20.0), ("two_phase_locking", 20.0), ("immediate_ceiling", 10.0)]
    {
        let (worst, bound) = searched_and_bounded(&spec.replace('$', protocol), "H");
        assert!(worst == exact && (exact..=exact + 2.0).contains(&bound), "{protocol}: {worst} and {bound}");
    }
}

#[test]
fn an_operation_within_a_section_is_not_charged_twice() {
    let spec = "database { concurrency $ }  data x
        transaction H { offset 0..20  priority 2  begin write x takes 2 commit }
        transaction L { offset 1  priority 1  begin read x takes 2 compute takes 9 commit }";
    for protocol in ["two_phase_locking", "priority_inheritance", "immediate_ceiling"] {
        assert_eq!(searched_and_bounded(&spec.replace('$', protocol), "H"), (13.0, 13.0), "{protocol}");
    }
}

#[test]
fn a_suspension_is_worse_than_as_much_jitter() {
    let spec = format!(
        "{PREEMPTIVE}
        transaction A {{ period 2  priority 3  begin compute takes 1 commit }}
        transaction B {{ period 20  priority 2  begin choose {{
          1 => {{ compute takes 5 }}
          1 => {{ for n in 1..5 {{ compute takes 0.1  delay 1 }}  compute takes 4.5 }} }}  commit }}
        transaction C {{ offset 10  priority 1  begin compute takes 1 commit }}"
    );
    assert_eq!(searched_and_bounded(&spec, "C"), (21.5, 22.0));
}

#[test]
fn without_preemption_the_first_job_is_not_the_worst() {
    let spec = tasks(&[(4, 10), (4, 14), (4, 14)], "");
    assert_eq!(searched_and_bounded(&spec, "T2"), (14.0, 14.0));
    assert_eq!(responses(&tasks(&[(4, 10), (4, 14), (4, 14)], "offset 0..$")), [8.0, 12.0, 14.0]);
}

#[test]
fn an_empty_last_operation_waits_for_the_cpu_again() {
    let spec = tasks(&[(4, 10), (4, 14), (4, 14)], "").replace("commit", "commit takes 0");
    assert_eq!(searched_and_bounded(&spec, "T2"), (24.0, 24.0));
}

#[test]
fn each_urgent_job_can_cost_a_whole_attempt() {
    let spec = "database { concurrency two_phase_locking_hp  preemption full }  data x
        transaction H { period 12  offset $  priority 2  begin write x takes 3 commit }
        transaction L { period 24  priority 1  on_abort rollback then retry  begin write x takes 4 commit }";
    assert_eq!(searched_and_bounded(&spec.replace('$', "3.5"), "L"), (10.5, 11.0));
    let report = analyse(&spec.replace('$', "0..12"));
    let terms = &bound(&report, BoundKind::Response, "L").terms;
    let terms = Vec::from_iter(terms.iter().map(|term| (term.kind, term.count, term.time)));
    assert_eq!(
        terms,
        [(TermKind::Work, None, 4.0), (TermKind::Restarts, Some(1), 4.0), (TermKind::Preemption, Some(1), 3.0)]
    );
}

#[test]
fn a_compensation_may_be_started_by_a_rival_that_cannot_abort_it() {
    // L gets the CPU while T is suspended, but never while C runs. So H's abort of C comes on top of L's of T.
    let spec = "database { preemption full  scheduling edf  concurrency optimistic }  data x
        compensation C { begin read x takes 1 compute takes 9 commit }
        transaction T { deadline 20  on_abort compensate C $  begin read x takes 1 delay 3 commit }
        transaction L { deadline 500  offset 2  begin write x takes 1 commit }
        transaction H { deadline 2  offset 11  begin write x takes 1 commit }";
    for when in ["deferred", ""] {
        let (worst, bound) = searched_and_bounded(&spec.replace('$', when), "T");
        assert!(worst == 22.0 && bound >= worst, "{worst} and {bound}");
    }
}

#[test]
fn a_seldom_rival_restarts_only_one_job_of_another() {
    // Rare can abort one job of Often, and Low meets three of those.
    let spec = "database { preemption full  concurrency optimistic }  data x
        transaction Rare { period 1000  offset 0..1000  priority 3  begin write x takes 1 commit }
        transaction Often { period 10  priority 2  on_abort rollback then retry  begin read x takes 1 compute takes 2 commit }
        transaction Low { period 100  deadline $  priority 1  begin compute takes 14 commit }";
    is_proved_until(spec, "deadline/Low", ["30", "26"]);
}

#[test]
fn an_overwritten_read_of_a_snapshot_aborts_only_beside_a_pivot() {
    let spec = "database { cpus 2  concurrency serializable_snapshot }  data x  data y
        transaction A { offset 0..9  begin read x takes 2 write y takes 2 commit }
        transaction B { offset 0..9  begin $ write x takes 2 commit }";
    is_proved_until(spec, "completion/A", ["", "read y takes 2"]);
}

#[test]
fn a_shorter_time_can_make_a_longer_response() {
    let spec = "database { scheduling edf }
        transaction A { period 10  deadline 10  begin compute takes 1..2 commit }
        transaction B { period 30  deadline 30  begin compute takes 7..8 commit }
        transaction C { period 60  deadline 60  begin compute takes 3..13 commit }";
    assert_eq!(searched_and_bounded(spec, "A"), (15.0, 15.0));
}

/// Davare's bound for this chain is 46, from its first release to its last end.
#[test]
fn ages_add_up_along_derived_data() {
    let spec = format!(
        "{PREEMPTIVE}  data a  data b {{ from a  valid_for $ }}
        transaction A {{ period 5  offset 0..5  priority 3  begin write a takes 1 commit }}
        transaction B {{ period 10  offset 0..10  priority 2  begin read a takes 1 write b takes 1 commit }}
        transaction C {{ period 20  offset 0..20  priority 1  begin read b takes 3 commit }}
        database {{ concurrency none }}"
    );
    is_proved_until(&spec, "freshness/C/b", ["19", "13"]);
}

#[test]
fn known_offsets_keep_jobs_apart() {
    let spec = "transaction A { period 10  priority 2  begin compute takes 4 commit }
        transaction B { period 20  offset $  deadline 3  priority 1  begin compute takes 3 commit }";
    is_proved_until(spec, "deadline/B", ["15", "13"]);
}

#[test]
fn each_kind_of_property_is_proved_just_while_it_holds() {
    let busy = "transaction Busy { period 10  offset 0..10  priority 9  begin compute takes 3 commit }";
    let cases = [
        ("transaction T { period 10  queue 0  begin compute takes $ commit }", "overflow/T", ["3", "7"]),
        (
            "transaction M { deadline $  begin compute takes 2 commit }  sequence S { period 30  delay 5  run M }",
            "deadline/S/M",
            ["5", "4"],
        ),
        (
            "data x  database { undo takes 2 }  transaction T { period 30  recover_within $  begin write x takes 1 abort }",
            "atomicity/T",
            ["5", "4"],
        ),
        (
            "data x { valid_for $ }  transaction W { period 20  begin write x takes 1 commit }
             transaction R { period 30  offset 0..30  read_locks none  priority 10  begin read x commit }",
            "freshness/R/x",
            ["23", "22"],
        ),
        (
            "data x  data y  consistent x, y within $  database { concurrency none }
             transaction X { period 20  priority 11  begin write x commit }
             transaction Y { period 20  offset 1  priority 11  begin write y commit }
             transaction R { period 30  offset 0..30  priority 10  begin read x read y commit }",
            "consistency/R/x,y",
            ["20", "18"],
        ),
        (
            "data x  database { concurrency two_phase_locking_hp }
             transaction H { period 50  offset 0..50  priority 2  begin write x takes 1 commit }
             transaction L { period 50  on_abort rollback $  begin write x takes 4 commit }",
            "completion/L",
            ["then retry 1", ""],
        ),
        (
            "data x  data y  database { on_deadlock wait }
             transaction A { period 50  offset 0..50  priority 2  begin write x takes 1 write y takes 1 commit }
             transaction B { period 50  begin $ commit }",
            "deadlock",
            ["write x takes 1 write y takes 1", "write y takes 1 write x takes 1"],
        ),
    ];
    for (spec, id, variants) in cases {
        is_proved_until(&format!("{PREEMPTIVE} {busy} {spec}"), id, variants);
    }
}

#[test]
fn devices_and_other_cpus_count() {
    let device = "database { cpus unlimited }  device disk
        transaction T { copies 3  period 50  deadline $  begin commit takes 1 waits 4 on disk }";
    is_proved_until(device, "deadline/T", ["13", "12"]);
    let remote = "database { cpus 2  preemption full }  data x
        transaction A { cpu 1  period 50  offset 0..50  deadline $  priority 9  begin write x takes 1 commit }
        transaction B { cpu 2  period 50  priority 1  begin write x takes 2 commit }
        transaction C { cpu 2  period 50  offset 0..50  priority 2  begin compute takes 5 commit }";
    is_proved_until(remote, "deadline/A", ["8", "7"]);
    let shared = "database { cpus 2 }  transaction T { copies $  period 50  deadline 4  begin compute takes 4 commit }";
    is_proved_until(shared, "deadline/T", ["2", "3"]);
}

#[test]
fn a_follower_has_no_fixed_place_in_the_timetable() {
    let spec = "database { cpus 2  preemption full }
        transaction Lead { cpu 2  period 100  begin compute takes $ commit }
        transaction H { cpu 1  period 100  offset 1  priority 2  begin compute takes 5 commit }
        transaction F { cpu 1  after Lead commits  deadline 3  priority 1  begin compute takes 1 commit }";
    is_proved_until(spec, "deadline/F", ["10", "1..10"]);
}

#[test]
fn a_job_at_a_ceiling_waits_for_a_holder_below_it() {
    let spec = "database { concurrency immediate_ceiling  preemption full }  data x  data y
        transaction H { offset 100  priority 3  begin write x takes 1 commit }
        transaction J { deadline $  priority 1  begin write x takes 1 delay 2 write y takes 1 commit }
        transaction E { offset 2  priority 1  begin write y takes 20 commit }";
    is_proved_until(spec, "deadline/J", ["25", "22"]);
}

#[test]
fn a_compensation_is_wounded_for_the_locks_that_it_takes_over() {
    let spec = "database { cpus unlimited  concurrency wound_wait }  data x
        compensation C { begin compute takes 10 commit }
        transaction O { begin compute takes 11 write x takes 1 commit }
        transaction V { offset 1  on_abort compensate C  recover_within $  begin write x takes 1 abort }";
    is_proved_until(spec, "atomicity/V", ["20", "12"]);
}

#[test]
fn a_reader_beside_an_urgent_one_is_not_aborted_and_can_deadlock() {
    let spec = "database { cpus unlimited  concurrency two_phase_locking_hp  on_deadlock wait }  data x  data y
        transaction H { priority 3  begin $ takes 10 commit }
        transaction A { priority 2  begin write y takes 2 write x takes 1 commit }
        transaction L { priority 1  begin read x takes 3 read y takes 1 commit }";
    is_proved_until(spec, "deadlock", ["write x", "read x"]);
}

#[test]
fn a_time_without_a_bound_spoils_only_what_depends_on_it_and_is_named() {
    let cases = [
        ("interarrival exponential(50)  begin compute takes 1", "the releases of `M` have no least gap"),
        ("period 50  begin compute takes exponential(1)", "a time of `M` has no upper end"),
        ("period 50  copies any  begin compute takes 1", "`M` has `copies any`"),
        (
            "period 9  on_abort rollback then retry  begin compute takes 1 choose { 1 => { abort } 1 => {} }",
            "`M` may be retried without limit",
        ),
        ("period 5  begin compute takes 1..5", "more work can come than can be done"),
    ];
    for (middle, reason) in cases {
        let report = analyse(&format!(
            "{PREEMPTIVE}
            transaction H {{ period 10  deadline 2  priority 3  begin compute takes 2 commit }}
            transaction M {{ priority 2  {middle}  commit }}
            transaction L {{ period 100  deadline 100  priority 1  begin compute takes 1 commit }}"
        ));
        let verdicts = ["deadline/H", "deadline/L"].map(|id| report.outcome(id).unwrap().verdict().unwrap());
        assert_eq!(verdicts, [Verdict::Holds, Verdict::Undecided], "{middle}");
        assert_eq!(bound(&report, BoundKind::Response, "L").obstacle.as_deref(), Some(reason));
        assert!(report.outcome("deadline/L").unwrap().remark().unwrap().contains(reason));
    }
}

#[test]
fn nothing_is_proved_of_a_design_in_which_time_can_stand_still() {
    let spec = "database { concurrency no_wait  preemption full }  data x
        transaction L { begin write x takes 1 commit }
        transaction H { offset 0..5000000  priority 1  on_abort rollback then retry $  begin write x takes 1 commit }";
    assert_eq!(parse(&spec.replace('$', "after 1")).check(Check::new()).unwrap().verdict(), Verdict::Holds);
    assert!(analyse(&spec.replace('$', "")).outcomes().iter().all(|outcome| outcome.verdict() != Some(Verdict::Holds)));
    assert!(parse(&spec.replace('$', "")).check(Check::new()).is_err());
}

#[test]
fn a_firm_deadline_bounds_the_response_and_is_still_missed() {
    let spec = "transaction A { period 10  deadline 5  on_deadline abort  begin compute takes $ commit }";
    is_proved_until(spec, "deadline/A", ["1..5", "1..8"]);
    let report = analyse(&spec.replace('$', "1..8"));
    let times = [BoundKind::Response, BoundKind::UncutResponse].map(|kind| bound(&report, kind, "A").time);
    assert_eq!(times, [Some(5.0), Some(8.0)]);
}

/// Two deadlines in one instant are judged in either order.
#[test]
fn a_job_that_waits_for_an_abort_at_its_own_deadline_can_be_late() {
    let spec = "transaction H { deadline 5  on_deadline abort  priority 2  begin compute takes 9 commit }
        transaction L { deadline $  priority 1  begin compute takes 0 commit }";
    is_proved_until(spec, "deadline/L", ["6", "5"]);
}

#[test]
fn an_overload_in_the_worst_case_alone_gets_a_warning() {
    let warnings = |cost: &str| {
        let report = analyse(&format!("transaction T {{ period 10  begin compute takes {cost} commit }}"));
        Vec::from_iter(report.warnings().iter().map(|warning| warning.message().to_owned()))
    };
    assert_eq!(warnings("1..11"), ["in the worst case the actors need 110% of the CPU; `T` needs the most"]);
    assert_eq!(warnings("1..10"), [""; 0]);
    assert_eq!(warnings("11").len(), 1);
}

#[test]
fn a_protocol_of_the_users_own_is_not_trusted() {
    let loader = Loader::new("own").pattern_file("wait_50.pattern", fixture("patterns/wait_50.pattern"));
    let spec =
        loader.load("database { concurrency wait_50 }  transaction T { deadline 5  begin compute takes 1 commit }");
    let report = spec.unwrap().check(Check::new().method(Method::Analytic)).unwrap();
    assert!(report.bounds().is_empty() && report.verdict() == Verdict::Undecided);
}

/// A holder must stay ahead of a job at its ceiling, even one that is released in the instant in which it took the
/// lock.
#[test]
fn the_immediate_ceiling_has_no_deadlock_on_one_cpu() {
    let spec = "database { concurrency $  preemption full }  data x  data y
        transaction H { offset 0..2  priority 1  begin write x takes 1 write y takes 1 commit }
        transaction L { offset 1  begin write y takes 1 write x takes 1 commit }";
    for (protocol, verdict) in [("immediate_ceiling", Verdict::Holds), ("priority_inheritance", Verdict::Violated)] {
        let report = parse(&spec.replace('$', protocol)).check(Check::new().method(Method::Exhaustive)).unwrap();
        assert_eq!(report.outcome("completion/L").unwrap().verdict(), Some(verdict), "{protocol}");
    }
}

/// The analysis does not know that B, being short, has ended before A comes. No search of the whole would end.
#[test]
fn what_analysis_leaves_open_is_searched_without_the_actors_that_cannot_matter() {
    let crowd = String::from_iter(
        (0..12)
            .map(|n| format!("transaction C{n} {{ interarrival {}..900  begin compute takes 0..1 commit }}", 700 + n)),
    );
    for (preemption, safe) in [("full", "5"), ("between_operations", "7")] {
        let spec = format!(
            "database {{ preemption {preemption} }}  modes one, two  {crowd}
            transaction Switch {{ offset 1  priority 4  begin enter two commit }}
            transaction A {{ period 20  offset 2  in one  priority 3  begin compute takes 6 commit }}
            transaction B {{ period 20  deadline {safe}  priority 2  begin compute takes 3 compute takes 2 commit }}"
        );
        assert_eq!(analyse(&spec).outcome("deadline/B").unwrap().verdict(), Some(Verdict::Undecided));
        let checked = |spec: &str| parse(spec).check(Check::new().max_runs(20).memory_limit(60_000_000)).unwrap();
        let report = checked(&spec);
        let outcome = report.outcome("deadline/B").unwrap();
        assert_eq!((outcome.verdict(), outcome.method()), (Some(Verdict::Holds), Method::Exhaustive), "{preemption}");
        assert!(report.proof().is_none());
    }
    // The stand-in for the crowd can block.
    let spec = format!("{crowd} transaction B {{ period 20  deadline 5.5  priority 2  begin compute takes 5 commit }}");
    let report = parse(&spec).check(Check::new().max_runs(1).memory_limit(60_000_000)).unwrap();
    assert_ne!(report.outcome("deadline/B").unwrap().verdict(), Some(Verdict::Holds));
}

#[test]
fn the_terms_of_every_bound_add_up() {
    for name in ["autoquarry.utran", "engine.utran", "flight.utran", "tank.utran"] {
        let spec = Loader::new(name).files(|path| Ok(fixture_bytes(path))).load(fixture(name)).unwrap();
        let report = spec.check(Check::new().method(Method::Analytic)).unwrap();
        assert!(report.bounds().len() > 2);
        for (bound, time) in report.bounds().iter().filter_map(|bound| Some((bound, bound.time?))) {
            assert!((bound.terms.iter().map(|term| term.time).sum::<f64>() - time).abs() <= 1e-9 * time, "{bound:?}");
        }
    }
}

#[test]
fn the_case_studies_are_proved() {
    let open = |name: &str, method| {
        let spec = Loader::new(name).files(|path| Ok(fixture_bytes(path))).load(fixture(name)).unwrap();
        let report = spec.check(Check::new().method(method)).unwrap();
        let is_open = |outcome: &&utran::Outcome| outcome.verdict().is_some_and(|verdict| verdict != Verdict::Holds);
        let open = report.outcomes().iter().filter(is_open).map(|outcome| outcome.id().to_owned());
        Vec::from_iter(open.filter(|id| method == Method::Auto || !id.starts_with("isolation")))
    };
    assert_eq!(open("autoquarry.utran", Method::Auto), [""; 0]);
    assert_eq!(open("engine.utran", Method::Analytic), ["deadline/Inject", "deadline/Trim"]);
    assert_eq!(
        open("flight.utran", Method::Analytic),
        ["deadline/Navigate", "overflow/Navigate", "freshness/Flare/height"]
    );
}
