//! The worst-case search on designs whose worst cases are worked out by hand, and which random runs do not reach.

use utran::worst_case::Bracket;
use utran::{Check, Method, Report, Spec, Verdict};
use utran_methods::analytic::analyse;
use utran_methods::worst_case::{Stage, SteeredModel, WorstCase};

use crate::common::{design_of, spec};

fn parse(text: &str) -> Spec {
    Spec::parse(text).unwrap_or_else(|error| panic!("{error}"))
}

fn few_runs() -> Check<'static> {
    Check::new().max_runs(20)
}

fn bracket<'a>(report: &'a Report, id: &str) -> &'a Bracket {
    report.brackets().iter().find(|bracket| bracket.id == id).unwrap()
}

/// Asserts that with the second text in place of `$` only the search violates the property, by a run that can be kept,
/// and that with the first text neither a check nor that run does.
#[track_caller]
fn is_found_just_when_possible(text: &str, id: &str, variants: [&str; 2]) {
    let [safe, faulty] = variants.map(|variant| parse(&text.replace('$', variant)));
    let report = faulty.check(few_runs()).unwrap();
    let outcome = report.outcome(id).unwrap();
    let found = (outcome.verdict(), outcome.method(), outcome.count());
    assert_eq!(found, (Some(Verdict::Violated), Method::WorstCase, 0), "{id}");

    let runs = faulty.keep(&report, &[id], Check::new()).unwrap();
    let violates = |spec: &Spec| spec.replay(&runs).unwrap()[0].violations.iter().any(|it| it.property == id);
    assert_eq!([violates(&safe), violates(&faulty)], [false, true], "{}", runs[0]);
    assert_eq!(safe.check(few_runs()).unwrap().outcome(id).unwrap().verdict(), Some(Verdict::Holds), "{id}");
}

#[test]
fn each_kind_of_time_is_pushed_over_its_limit() {
    // It can take 3 out of any stretch of the others.
    let busy = "database { preemption full }
        transaction Busy { period 1000  offset 0..1000  priority 9  begin compute takes 1..3 commit }";
    let cases = [
        ("transaction T { period 1000  deadline $  begin compute takes 1..2 commit }", "deadline/T", ["5", "4.99"]),
        (
            "transaction T { interarrival $..500  queue 0  begin compute takes 1..2 commit }",
            "overflow/T",
            ["5.1", "4.9"],
        ),
        (
            "transaction M { deadline $  begin compute takes 1..2 commit }  sequence S { period 1000  delay 5  run M }",
            "deadline/S/M",
            ["5", "4.99"],
        ),
        (
            "data x  database { undo takes 1..2 }
             transaction T { period 1000  recover_within $  begin write x takes 1 abort }",
            "atomicity/T",
            ["5", "4.99"],
        ),
        (
            "data x { valid_for $ }  transaction W { period 500  begin write x takes 1 commit }
             transaction R { period 1000  offset 0..1000  read_locks none  priority 10  begin read x commit }",
            "freshness/R/x",
            ["503", "502.9"],
        ),
        (
            "data x  data y  consistent x, y within $  database { concurrency none }
             transaction X { period 500  priority 11  begin write x commit }
             transaction Y { period 500  offset 0.01  priority 11  begin write y commit }
             transaction R { period 1000  offset 0..1000  priority 10  begin read x read y commit }",
            "consistency/R/x,y",
            ["500", "499"],
        ),
    ];
    for (text, id, variants) in cases {
        is_found_just_when_possible(&format!("{busy} {text}"), id, variants);
    }
}

#[test]
fn each_kind_of_conflict_is_brought_about() {
    let pair = |database: &str, first: &str, second: &str| {
        format!(
            "database {{ preemption full  {database} }}  data x  data y
             transaction A {{ offset 0..100000  priority 2  begin {first} commit }}
             transaction B {{ offset 0..100000  {second} commit }}"
        )
    };
    let (x_then_y, y_then_x) = ("write x takes 1 write y takes 1", "write y takes 1 write x takes 1");
    is_found_just_when_possible(&pair("on_deadlock wait", x_then_y, "begin $"), "deadlock", [x_then_y, y_then_x]);
    let aborted = pair("concurrency two_phase_locking_hp", x_then_y, "on_abort rollback $  begin write x takes 1");
    is_found_just_when_possible(&aborted, "completion/B", ["then retry 1", ""]);
    let dirty = pair("concurrency $  isolation read_committed", x_then_y, &format!("begin {x_then_y}"));
    is_found_just_when_possible(&dirty, "isolation/G0", ["two_phase_locking", "none"]);
    let between = pair("read_locks $", "write x takes 1", "begin read x takes 1 compute takes 1")
        + "forbid Overwritten { B reads x then A writes x }";
    is_found_just_when_possible(&between, "isolation/Overwritten", ["long", "short"]);
}

#[test]
fn a_race_between_a_timer_and_a_job_breaks_a_claim() {
    let text = "transaction Job { begin compute takes 1..2 compute takes 1..2 compute takes 1..2 commit }
        class Guard { machine {
          state Waiting { entry { run Job }  on Job commits -> Done  after $ -> GivenUp }
          state Done  state GivenUp
        } }
        object guard: Guard
        invariant patient { not guard in GivenUp }";
    // A default check would go on to an exhaustive search, for a shorter diagram.
    let verdict = |time: &str| {
        let report = parse(&text.replace('$', time)).check(Check::new().method(Method::WorstCase)).unwrap();
        report.outcome("invariant/patient").unwrap().verdict().unwrap()
    };
    assert_eq!(["6.01", "5.99"].map(verdict), [Verdict::Undecided, Verdict::Violated]);
}

#[test]
fn a_worst_case_may_need_a_time_to_be_short() {
    // If First ends before 2, Long starts just before Urgent comes, and cannot be preempted.
    let text = "transaction First { priority 2  begin compute takes $..10 commit }
        transaction Long { priority 1  begin compute takes 20 commit }
        transaction Urgent { offset 2  deadline 10  priority 3  begin compute takes 1 commit }";
    is_found_just_when_possible(text, "deadline/Urgent", ["2.01", "1.99"]);
}

#[test]
fn the_search_goes_beyond_the_horizon() {
    // The two first come together at 70.
    let text = "database { preemption full }  check { horizon 20 }
        transaction High { period 10  priority 2  begin compute takes 1 commit }
        transaction Low { period 11  offset 4  deadline $  begin compute takes 1 commit }";
    is_found_just_when_possible(text, "deadline/Low", ["2", "1.5"]);
}

#[test]
fn a_bracket_has_a_run_below_the_worst_case_and_a_bound_above() {
    let report = spec("gains.utran", "").check(few_runs()).unwrap();
    // Retune's 4.5 ms less an instant, one Sample of 3.2 ms, and its own 2.4 ms.
    let control = bracket(&report, "response/Control");
    assert!((0.01009..=0.0101).contains(&control.reached) && !control.is_exact(), "{control:?}");
    assert!(control.bound >= Some(0.0101) && control.property.as_deref() == Some("deadline/Control"));
    // Its own 3.2 ms, and one Control.
    let sample = bracket(&report, "response/Sample");
    assert!(sample.is_exact() && (sample.reached - 0.0056).abs() < 1e-12, "{sample:?}");
    assert_eq!(bracket(&report, "age/Control/level").property.as_deref(), Some("freshness/Control/level"));
}

#[test]
fn a_time_that_may_be_as_long_as_one_likes_has_no_bracket() {
    let brackets = |time: &str| {
        let report = parse(&format!("transaction T {{ begin compute takes {time} commit }}")).check(few_runs());
        report.unwrap().brackets().len()
    };
    assert_eq!([brackets("1..2"), brackets("exponential(1)")], [1, 0]);
}

#[test]
fn the_outcome_is_the_same_on_any_number_of_threads() {
    let spec = spec("gains.utran", "");
    let [one, three] = [1, 3].map(|threads| {
        let report = spec.check(few_runs().threads(threads)).unwrap();
        (report.brackets().to_vec(), spec.keep(&report, &["deadline/Control"], Check::new()).unwrap())
    });
    assert_eq!(one, three);
}

#[test]
fn the_search_alone_proves_nothing() {
    // Control takes at most 10.1 ms, and its bound is 13.3 ms.
    let verdict = |deadline: &str| {
        let report = spec("gains.utran", deadline).check(Check::new().method(Method::WorstCase)).unwrap();
        report.outcome("deadline/Control").unwrap().verdict().unwrap()
    };
    assert_eq!(["DEADLINE=10ms", "DEADLINE=11ms"].map(verdict), [Verdict::Violated, Verdict::Undecided]);
}

#[test]
fn a_run_of_a_smaller_design_counts_once_the_real_one_has_it() {
    // Late misses if it finds Long running. With six copies before it, Long starts too late for that, unless the
    // copies can come at other times.
    let is_found = |offset: &str| {
        let design = design_of(&format!(
            "transaction T {{ copies 6  offset {offset}  priority 2  begin compute takes 1 commit }}
             transaction Long {{ priority 1  begin compute takes 20 commit }}
             transaction Late {{ offset 3.5  deadline 5  priority 3  begin compute takes 1 commit }}"
        ));
        let check = &mut Check::new().threads(1);
        let wanted = [design.graph.properties().values().position(|it| it.id == "deadline/Late").unwrap()];
        let leads = analyse(&design, utran_methods::analytic::Effort::Usual, check).unwrap().1.leads;
        let mut search = WorstCase::new(SteeredModel::new(&design).unwrap(), &leads, 1);
        search.learn_from_a_smaller_design(&wanted, Stage::BRACKETS, check).unwrap();
        // This is work for one round, which has only the first opening and what has been learnt.
        search.pursue(&wanted, false, Stage { work: 5_000, ..Stage::BRACKETS }, check).unwrap();
        search.run_for(wanted[0]).is_some()
    };
    assert_eq!(["0..100", "0"].map(is_found), [true, false]);
}

#[test]
fn an_explanation_names_what_must_come_together() {
    let (_, accounts) = spec("gains.utran", "").check_and_explain(few_runs()).unwrap();
    let needs = accounts[0].coincidences.join("; ");
    assert!(needs.contains("Retune and Control are released together") && needs.contains("Sample is released at"));
    assert!(needs.contains("as long as they can"), "{needs}");

    // A random run needs nothing in particular.
    let (_, accounts) = spec("gains.utran", "DEADLINE=1ms").check_and_explain(few_runs()).unwrap();
    assert!(accounts[0].coincidences.is_empty());
}

#[test]
fn a_run_in_which_jobs_arrive_together_goes_on_after_its_violation() {
    let text = "const CC = multiversion
        const ROWS = 100000
        const GAP = 100ms
        database { cpus unlimited  concurrency CC  isolation serializable }
        data p[1..ROWS]
        data q[1..ROWS]
        data r[1..ROWS]
        data s[1..ROWS]
        data t[1..ROWS]
        transaction P1 {
          interarrival exponential(GAP)  workers 3  on_abort rollback then retry after 1ms..5ms
          begin  pick a in 1..ROWS
          write r[a] takes exponential(200us)
          commit
        }
        transaction P2 {
          interarrival exponential(GAP)  workers 3  on_abort rollback then retry after 1ms..5ms
          begin  pick a in 1..ROWS
          read q[a] takes exponential(200us)
          read p[a] takes exponential(200us)
          read t[a] takes exponential(200us)
          write q[a] takes exponential(200us)
          commit
        }
        transaction P3 {
          interarrival exponential(GAP)  workers 3  on_abort rollback then retry after 1ms..5ms
          begin  pick a in 1..ROWS
          read s[a] takes exponential(200us)
          write p[a] takes exponential(200us)
          write t[a] takes exponential(200us)
          write t[a] takes exponential(200us)
          commit
        }
        transaction P4 {
          interarrival exponential(GAP)  workers 3  on_abort rollback then retry after 1ms..5ms
          begin  pick a in 1..ROWS
          write t[a] takes exponential(200us)
          read p[a] takes exponential(200us)
          read r[a] takes exponential(200us)
          commit
        }";
    let (report, accounts) = Spec::parse(text).unwrap().check_and_explain(Check::new()).unwrap();
    let violated = report.outcomes().iter().filter(|it| it.verdict() == Some(Verdict::Violated));
    assert!(!accounts.is_empty() && accounts.len() == violated.count());
}
