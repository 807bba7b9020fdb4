//! What a platform adds to a design. Each case in `fixtures/platforms` has its worst case, worked out by hand, as `LIMIT`.

use std::time::Duration;

use utran::bounds::BoundKind;
use utran::build::{Chain, Steps, System, Transaction};
use utran::{Check, Loader, Method, Report, Spec, Target, Verdict};

use utran_smc::{Model, Queries};

use crate::common::random::{config, for_each_seed};
use crate::common::{fixture, fixture_bytes, graph_of, spec, without_positions};
use crate::uml_twins::assert_survives;

/// Each case has its property, and whether the analysis finds just the worst case.
const CASES: [(&str, &str, bool); 21] = [
    ("activate", "deadline/Steering", true),
    ("budget", "budget/Filter", true),
    ("chain", "age/Control", true),
    ("chain", "reaction/Control", true),
    ("confirm", "freshness/Control/level", true),
    ("context-switch", "deadline/Slow", false),
    ("cooperative", "deadline/Medium", false),
    ("deadline-monotonic", "deadline/Often", true),
    ("lock-cost", "deadline/Copy", true),
    ("logical-execution-time", "age/Control", true),
    ("logical-execution-time", "reaction/Control", true),
    ("mixed-locks", "deadline/Control", true),
    ("non-preemptive", "deadline/Control", false),
    ("on-demand", "deadline/Control", true),
    ("on-wakeup", "deadline/Control", true),
    ("overrun-aborted", "deadline/Control", true),
    ("overrun-continued", "deadline/Control", true),
    ("partitions", "deadline/Navigate", true),
    ("rate-monotonic", "deadline/Seldom", true),
    ("spin", "deadline/Control", false),
    ("sporadic", "deadline/Control", true),
];

fn text_of(case: &str) -> String {
    fixture(&format!("platforms/{case}.utran"))
}

/// Returns the case with a limit that is a little too tight.
fn twin_of(case: &str) -> String {
    text_of(case).replace("const LIMIT = ", "const LIMIT = -0.25 + ")
}

fn check(text: &str, check: Check) -> Report {
    Spec::parse(text).and_then(|spec| spec.check(check.threads(1))).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

fn by<'a>(method: Method) -> Check<'a> {
    Check::new().method(method)
}

fn verdict(report: &Report, id: &str) -> Verdict {
    report.outcome(id).unwrap().verdict().unwrap()
}

fn bound(report: &Report, kind: BoundKind, actor: &str) -> f64 {
    report.bounds().iter().find(|it| it.kind == kind && it.actor == actor).unwrap().time.unwrap()
}

#[test]
fn each_case_holds_at_its_worst_case() {
    for (case, id, is_tight) in CASES {
        let text = text_of(case);
        assert_eq!(verdict(&check(&text, by(Method::Analytic)), id) == Verdict::Holds, is_tight, "{case}");
        assert_eq!(check(&text, Check::new().runs(100)).outcome(id).unwrap().count(), 0, "{case}");
        // A search is not exact where a job can be preempted at any time.
        let searched = verdict(&check(&text, by(Method::Exhaustive)), id);
        assert!(searched == Verdict::Holds || case == "sporadic" && searched == Verdict::Undecided, "{case}");
    }
}

#[test]
fn each_case_fails_just_below_its_worst_case() {
    for (case, id, _) in CASES {
        let text = twin_of(case);
        assert_eq!(verdict(&check(&text, by(Method::Analytic)), id), Verdict::Undecided, "{case}");
        assert!(check(&text, Check::new().runs(100)).outcome(id).unwrap().count() > 0, "{case}");
        for method in [Method::Exhaustive, Method::WorstCase] {
            assert_eq!(verdict(&check(&text, by(method)), id), Verdict::Violated, "{case} by {method:?}");
        }
    }
}

#[test]
fn both_exports_of_each_case_give_its_answers() {
    for (case, id, _) in CASES {
        for (text, can_fail) in [(text_of(case), false), (twin_of(case), true)] {
            let ask = |target, check| {
                let xml = Spec::parse(&text).unwrap().compile(target).unwrap().to_uppaal_xml().unwrap();
                Model::from_xml(case, &xml).unwrap().query(&Queries::new().text(id), check).unwrap()
            };
            let count = ask(Target::Smc, Check::new().runs(50).threads(1)).answer(id).unwrap().count();
            assert_eq!(count.unwrap() > 0, can_fail, "{case}");
            let is_reached = ask(Target::Symbolic, Check::new().threads(1)).verdict() == Some(Verdict::Holds);
            assert_eq!(is_reached, can_fail, "{case}");
        }
    }
}

#[test]
fn each_case_survives_the_way_to_uml_and_back() {
    CASES.iter().for_each(|(case, ..)| assert_survives(&text_of(case)));
}

#[test]
fn a_sporadic_task_has_no_phase_and_a_periodic_one_does() {
    let text = text_of("sporadic").replace("LIMIT = 5", "LIMIT = 3");
    assert_eq!(verdict(&check(&text, Check::new()), "deadline/Control"), Verdict::Violated);
    let periodic = text.replace("min_interarrival", "period");
    assert_eq!(verdict(&check(&periodic, Check::new()), "deadline/Control"), Verdict::Holds);
}

#[test]
fn a_refresh_on_demand_keeps_a_read_fresh_if_its_input_is() {
    let text = text_of("on-demand");
    assert_eq!(verdict(&check(&text, Check::new()), "freshness/Control/smooth"), Verdict::Holds);
    let late = text.replace("offset 10", "offset 13");
    assert_eq!(verdict(&check(&late, Check::new()), "freshness/Control/smooth"), Verdict::Violated);
}

#[test]
fn a_reader_gets_to_write_although_a_writer_waits_for_its_lock() {
    let text = "data x { locking inheritance }  database { preemption full }
        transaction Update { priority 1  begin  read x takes 2  write x takes 1  commit }
        transaction Reset { offset 1  priority 2  deadline $  begin  write x takes 1  commit }";
    crate::common::check(text, "deadline/Reset", &[("3", 0.0), ("2.9", 1.0)]);
}

#[test]
fn a_wakeup_that_cannot_preempt_has_its_say_after_the_operation() {
    let text = "database { rescheduling on_wakeup }
        transaction Slow { period 20  priority 1  deadline 4  begin  compute takes 2  compute takes 2  commit }
        transaction Fast { period 20  offset 1  priority 2  deadline 2  begin  compute takes 1  commit }";
    assert_eq!(bound(&check(text, by(Method::Analytic)), BoundKind::Response, "Slow"), 5.0);
}

/// Fast comes while Slow takes its lock, just after 2. Slow then goes first as an equal, and keeps the CPU to its end.
#[test]
fn a_wakeup_can_come_in_the_middle_of_work_that_takes_no_time() {
    let text = "database { rescheduling on_wakeup }  data x { ceiling 2 }
        transaction Lock { begin  write x takes 0  write x takes 3  commit }
        transaction Work { begin  compute takes 2  commit }
        sequence Slow { period 20  offset 2  priority 1  run Lock  run Work }
        transaction Fast { period 20  jitter 0..3  priority 2  deadline 7  begin  compute takes 1  commit }";
    assert_eq!(verdict(&check(text, by(Method::Exhaustive)), "deadline/Fast"), Verdict::Violated);
    assert_eq!(bound(&check(text, by(Method::Analytic)), BoundKind::Response, "Fast"), 8.0);
}

/// Asserts that no method lets the property hold.
#[track_caller]
fn assert_fails(text: &str, id: &str) {
    assert_eq!(verdict(&check(text, by(Method::Analytic)), id), Verdict::Undecided);
    assert_eq!(verdict(&check(text, by(Method::Exhaustive)), id), Verdict::Violated);
    assert_eq!(check(text, Check::new().runs(5)).outcome(id).unwrap().count(), 5);
}

#[test]
fn a_snapshot_does_not_see_its_own_confirmation() {
    let text = "database { concurrency snapshot }  data y
        transaction T { period 10  offset 5  begin  confirm y  read y valid_for 1  commit }";
    assert_fails(text, "freshness/T/y");
    assert_eq!(
        verdict(&check(&text.replace("snapshot", "none"), by(Method::Analytic)), "freshness/T/y"),
        Verdict::Holds
    );
}

#[test]
fn the_first_reaction_counts_from_the_first_read_of_the_first_job() {
    let text = "database { concurrency none }  data s  data x
        transaction A { period 20  begin  read s  compute takes 8  read s  write x  commit }
        transaction B { period 20  offset 49  begin  read x  compute takes 1  commit }
        chain K { s -> A -> x -> B  max_reaction 49 }";
    assert_fails(text, "reaction/K");
    assert_eq!(bound(&check(text, by(Method::Analytic)), BoundKind::ChainReaction, "B"), 50.0);
}

#[test]
fn a_reaction_that_is_rolled_back_has_not_happened() {
    let text = "data x  chain K { A -> x  max_reaction 12 }
        transaction A { period 10  begin  write x takes 1  compute takes 8.5  abort }";
    assert_fails(text, "reaction/K");
    assert_eq!(verdict(&check(&text.replace("abort", "commit"), Check::new()), "reaction/K"), Verdict::Holds);
}

#[test]
fn to_shorten_the_work_does_not_shorten_the_cost_of_its_locks() {
    let is_mended = |cost: &str| {
        let text = format!(
            "database {{ lock takes {cost} }}  data y  transaction A {{ period 10  deadline 2  begin  write y takes 2  commit }}"
        );
        let (_, accounts) = Spec::parse(&text).unwrap().check_and_explain(Check::new()).unwrap();
        accounts[0].remedy.as_ref().is_some_and(|it| it.is_proved && it.advice.contains("shorten"))
    };
    assert_eq!(["0.5", "2"].map(is_mended), [true, false]);
}

#[test]
fn a_controller_of_real_size_is_proved_unless_a_chain_is_too_slow() {
    let verdicts = ["30ms", "20ms"].map(|limit| {
        let loader = Loader::new("controller.utran").files(|path| Ok(fixture_bytes(&format!("controller/{path}"))));
        let spec = loader.set("TORQUE_REACTION", limit).load(fixture("controller/controller.utran")).unwrap();
        spec.check(by(Method::Analytic)).unwrap().verdict()
    });
    assert_eq!(verdicts, [Verdict::Holds, Verdict::Undecided]);
}

/// The formulas of Davare et al. (DAC 2007) and of Dürr et al. (2019) know no phases. The first knows no priorities
/// either, which is so where each task has its own CPU and takes as long as its response did.
#[test]
fn a_chain_gets_the_figures_of_davare_and_of_duerr() {
    let phased = |text: String, period| {
        text.replace(&format!("period {period}"), &format!("period {period} offset 0..{period}"))
    };
    let text = [5, 10, 20].into_iter().fold(text_of("chain"), phased);
    let latencies = |text: &str| {
        let report = check(text, by(Method::Analytic));
        [BoundKind::ChainAge, BoundKind::ChainReaction].map(|kind| bound(&report, kind, "Act"))
    };
    assert_eq!(latencies(&text), [22.0, 42.0]);
    let apart = text.replace("takes 3", "takes 7").replace("takes 2", "takes 3");
    assert_eq!(latencies(&apart.replace("preemption full", "cpus 3"))[1], 46.0);
}

#[test]
fn no_chain_has_a_looser_bound_than_those_formulas() {
    for_each_seed(&config(100), |seed| {
        let mut rng = fastrand::Rng::with_seed(seed);
        let periods = Vec::from_iter((0..rng.usize(2..6)).map(|_| f64::from(rng.u8(20..120))));
        let mut priorities = Vec::from_iter(0..periods.len());
        rng.shuffle(&mut priorities);
        let mut text = "database { concurrency none  preemption full }  data c[0..5]\n".to_owned();
        for (n, (period, priority)) in periods.iter().zip(&priorities).enumerate() {
            let steps = format!("read c[{n}]  compute takes 0..{}  write c[{}]", rng.u8(1..4), n + 1);
            text += &format!("transaction T{n} {{ period {period}  offset 0..{period}  priority {priority}");
            text += &format!("  begin  {steps}  commit }}\n");
        }
        let path = String::from_iter((0..periods.len()).map(|n| format!("c[{n}] -> T{n} -> ")));
        text += &format!("chain C {{ {path}c[{}]  max_age 9999  max_reaction 9999 }}", periods.len());
        let (report, last) = (check(&text, by(Method::Analytic)), periods.len() - 1);
        let response = |n: usize| bound(&report, BoundKind::Response, &format!("T{n}"));
        let unless_ahead = |n: usize| if priorities[n] > priorities[n + 1] { 0.0 } else { response(n) };
        let davare = (0..=last).map(|n| periods[n] + response(n)).sum::<f64>();
        let age = response(last) + (0..last).map(|n| periods[n] + unless_ahead(n)).sum::<f64>();
        let hops = (0..last).map(|n| response(n).max(periods[n + 1] + unless_ahead(n)));
        let reaction = periods[0] + response(last) + hops.sum::<f64>();
        let own = [BoundKind::ChainAge, BoundKind::ChainReaction].map(|kind| bound(&report, kind, &format!("T{last}")));
        assert!(own[0] <= age && own[1] <= reaction.min(davare), "{own:?}, not {age} and {reaction}\n{text}");
    });
}

#[test]
fn an_explanation_follows_a_sample_through_the_jobs_that_publish_it() {
    let spec = Spec::parse(&twin_of("logical-execution-time")).unwrap();
    let accounts = spec.explain(&spec.check(Check::new().runs(1)).unwrap()).unwrap();
    let jobs = Vec::from_iter(accounts[0].steps.iter().filter_map(|step| step.text.split(' ').next()));
    assert_eq!(jobs, ["Sense#2", "Sense#2", "Filter#2", "Filter#2", "Act#2", "Act#2", "that"]);
}

#[test]
fn the_bracket_of_a_logical_execution_time_closes() {
    let report = check(&text_of("logical-execution-time"), Check::new());
    for (kind, time) in [(BoundKind::ChainAge, 35.0), (BoundKind::ChainReaction, 55.0)] {
        let reached = report.brackets().iter().find(|it| it.kind == kind).unwrap().reached;
        assert_eq!([reached, bound(&report, kind, "Act")], [time; 2]);
    }
}

/// The figures are those of Table 4 in David, Larsen, Legay and Mikučionis (ISoLA 2012), in microseconds. In their model
/// `MainCycle` can get to its ceiling ahead of the two more urgent tasks that are released with it, which adds 400 to each.
#[test]
fn herschel_planck_has_its_published_responses() {
    let published = [
        13,
        83,
        70,
        103,
        113,
        173,
        243,
        313,
        383,
        533,
        933,
        1_103,
        5_553 - 400,
        6_273 - 400,
        5_380,
        11_615,
        6_473,
        9_473,
        4_953,
        9_813,
        11_896,
        65_177,
        15_046,
        2_503,
        17_863,
        14_796,
        94_346,
        6_273,
        54_115,
        53_994,
        110_666,
        154_556,
    ];
    let report = spec("herschel.utran", "").check(by(Method::Analytic)).unwrap();
    assert_eq!(report.verdict(), Verdict::Holds);
    let responses = Vec::from_iter(report.bounds().iter().filter(|it| it.kind == BoundKind::Response));
    assert_eq!(responses.len(), published.len());
    for (bound, published) in responses.into_iter().zip(published) {
        let share = bound.time.unwrap() * 1e6 / f64::from(published);
        assert!((0.9999..1.002).contains(&share), "{} is {share} of what is published", bound.actor);
    }
}

/// The ISoLA paper proves 90% and finds a miss at 71%. Kiviriga, Larsen and Nyman (FMICS 2021) find one at 80%.
#[test]
#[ignore = "it is in `cargo xtask slow`"]
fn herschel_planck_misses_a_deadline_only_if_its_tasks_can_be_quick() {
    for (best, expected) in [("0.71", Verdict::Violated), ("0.8", Verdict::Violated), ("0.9", Verdict::Holds)] {
        let report = spec("herschel.utran", &format!("BEST={best}")).check(Check::new()).unwrap();
        assert_eq!([report.verdict(), verdict(&report, "deadline/PrimaryF")], [expected; 2], "at {best}");
    }
}

#[test]
fn the_builder_says_what_the_text_does() {
    let ms = Duration::from_millis;
    let sense = Transaction::new("Sense", Steps::begin().confirm("mode").activate("Steer").commit());
    let sense = sense.min_interarrival(ms(20)).interrupt().budget(ms(3)).continue_on_overrun().locking("ceiling");
    let steer = Transaction::new("Steer", Steps::begin().read("smooth").commit());
    let log = Transaction::new("Log", Steps::begin().read("mode").commit());
    let system = System::new("Built")
        .major_frame(ms(10))
        .partition("Flight", [ms(0)..ms(4)])
        .context_switch_takes(ms(1))
        .lock_takes(ms(1))
        .locked_data("mode", "inheritance", None)
        .on_demand("smooth", ["mode"], ms(9), "Filter")
        .transaction(sense)
        .transaction(steer.partition("Flight").preemption("none").ceiling(0))
        .transaction(log.partition("Flight").period(ms(10)).logical_execution_time(ms(5)))
        .transaction(Transaction::new("Filter", Steps::begin().read("mode").write("smooth").commit()))
        .chain(Chain::new("Flow").through("Sense").through("Steer").deadline(ms(30)))
        .chain(Chain::new("Kept").through("Sense").item("mode").through("Log").max_age(ms(40)).max_reaction(ms(50)));
    let text = "system Built  database { major_frame 10ms  context_switch takes 1ms  lock takes 1ms }
        partition Flight { windows 0ms..4ms }
        data mode { locking inheritance }  data smooth { from mode  valid_for 9ms  on_demand Filter }
        transaction Sense { min_interarrival 20ms  interrupt  budget 3ms  on_overrun continue  locking ceiling
          begin  confirm mode  activate Steer  commit }
        transaction Steer { partition Flight  preemption none  ceiling 0  begin  read smooth  commit }
        transaction Log { partition Flight  period 10ms  logical_execution_time 5ms  begin  read mode  commit }
        transaction Filter { begin  read mode  write smooth  commit }
        chain Flow { Sense -> Steer  deadline 30ms }
        chain Kept { Sense -> mode -> Log  max_age 40ms  max_reaction 50ms }";
    assert_eq!(without_positions(&graph_of(&system.to_string())), without_positions(&graph_of(text)));
}

/// Returns the message of the first error in a case with one change.
fn refusal(case: &str, old: &str, new: &str) -> String {
    let text = text_of(case);
    assert!(text.contains(old), "{case} has no `{old}`");
    Loader::new(case).load(text.replacen(old, new, 1)).err().unwrap_or_else(|| panic!("`{new}` loads")).to_string()
}

#[test]
fn what_has_no_meaning_is_refused() {
    for (case, old, new, message) in [
        ("non-preemptive", "1  interrupt", "1  interrupt  priority 1", "is not more urgent than the task"),
        ("partitions", "4..10", "3..10", "overlap"),
        ("partitions", "partition Cabin  period", "period", "has no partition"),
        ("spin", "takes 4", "takes 4  delay 1", "leaves the CPU while a spin lock may be held"),
        ("on-wakeup", "preemption full", "cpus 2", "is for one CPU"),
        ("activate", "Steer { cpu 2", "Steer { period 5  cpu 2", "something else releases `Steer` too"),
        ("chain", "read y takes 0", "", "`Act` does not read y"),
        ("chain", "read y takes 0", "read y  write x", "`Act` can overwrite the x"),
        ("chain", "max_age", "deadline", "a chain of actors that release each other"),
        ("logical-execution-time", "time 5 ", "time 6 ", "above its period"),
        ("confirm", "read level", "write level", "only the one writer"),
        ("confirm", "commit", "confirm level  commit", "may just have written"),
        ("on-demand", "write smooth", "write raw", "cannot refresh on demand"),
    ] {
        let refusal = refusal(case, old, new);
        assert!(refusal.contains(message), "{refusal}");
    }
}
