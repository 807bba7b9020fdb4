//! The worst-case search against the exhaustive one, and the share of verdicts that a default check reaches.
//!
//! `cargo xtask worst-cases` runs these on 2,000 and on 500 designs, and prints the figures of the manual.

use std::collections::BTreeMap;
use std::sync::Mutex;

use utran::bounds::BoundKind;
use utran::proof::Accuracy;
use utran::{Check, Method, Spec, Verdict};
use utran_methods::analytic::analyse;
use utran_methods::worst_case::{Stage, SteeredModel, SteeredRun, WorstCase};
use utran_sim::steering::Runner;
use utran_sim::worst_case::Essence;
use utran_sim::{BackEnd, State};

use crate::common::plants::plant;
use crate::common::random::{config, for_each_seed};
use crate::common::task_sets::TaskSet;
use crate::common::{design_of, search_briefly};

const MAX_STATES: u64 = 4_000;

#[derive(Default)]
struct Reach {
    designs: u32,
    /// The designs in which every actor's run takes 99% of its exact worst case.
    reached: u32,
    runs: usize,
    short: Vec<String>,
}

#[test]
#[expect(clippy::print_stdout, reason = "the figures of the manual come from here")]
#[ignore = "it is in `cargo xtask slow`"]
fn the_search_reaches_the_exact_worst_case_by_runs_that_the_reference_allows() {
    let (config, reach) = (config(40), Mutex::<Reach>::default());
    for_each_seed(&config, |seed| {
        let designs = (0..).map(|attempt| TaskSet::new(seed << 8 | attempt)).filter(|design| design.is_small);
        let (text, exact) =
            designs.map(|it| it.text()).find_map(|it| Some((it.clone(), exact_responses(&it)?))).unwrap();
        let design = design_of(&text);
        let check = &mut Check::new().threads(1);
        let leads = analyse(&design, utran_methods::analytic::Effort::Usual, check).unwrap().1.leads;
        let mut search = WorstCase::new(SteeredModel::new(&design).unwrap(), &leads, 1);
        // No default check gives it less than this.
        search.pursue(&[], true, Stage::BRACKETS, check).unwrap();

        let brackets = search.brackets();
        let of_events = (0..design.graph.properties().len()).filter_map(|position| search.run_for(position));
        let runs = Vec::from_iter(brackets.iter().map(|bracket| bracket.run.clone()).chain(of_events));
        let traced = SteeredModel::traced(&design).unwrap();
        runs.iter().for_each(|run| replay_on_the_reference(&traced, run, &text));
        let short = Vec::from_iter(exact.iter().filter_map(|(actor, exact)| {
            let bracket = brackets.iter().find(|it| it.kind == BoundKind::Response && it.actor == *actor);
            let found = bracket.map_or(0.0, |bracket| bracket.reached);
            assert!(found <= exact + 1e-9, "{actor} takes {found}, and at most {exact}:\n{text}");
            (found < 0.99 * exact).then(|| format!("{actor} {found} of {exact}"))
        }));
        let reach = &mut *reach.lock().unwrap();
        reach.designs += 1;
        reach.reached += u32::from(short.is_empty());
        reach.runs += runs.len();
        reach.short.extend((!short.is_empty()).then(|| format!("seed {}: {}", seed & 0xffff, short.join(", "))));
    });
    let Reach { designs, reached, runs, short } = reach.into_inner().unwrap();
    println!("{}\n{reached} of {designs} designs reach 99% for each actor. {runs} runs replay.", short.join("\n"));
    assert!(reached * 100 >= designs * 95, "the search falls short too often");
}

#[test]
fn a_search_finds_the_same_runs_on_bytecode_and_on_machine_code() {
    for_each_seed(&config(12), |seed| {
        let mut texts = (0..).map(|attempt| TaskSet::new(seed << 8 | attempt).text());
        let text = texts.find(|text| !text.contains("exponential") && !text.contains("in odd")).unwrap();
        let design = design_of(&text);
        let [on_bytecode, on_machine_code] = [BackEnd::Bytecode, BackEnd::MachineCode].map(|back_end| {
            let model = SteeredModel::new(&design).unwrap();
            let model = SteeredModel { course: model.course.with_back_end(back_end), ..model };
            let mut search = WorstCase::new(model, &Default::default(), seed);
            search.pursue(&[], true, Stage::BRACKETS.scaled(0.1), &mut Check::new().threads(1)).unwrap();
            Vec::from_iter(search.brackets().into_iter().map(|bracket| bracket.run))
        });
        assert!(!on_bytecode.is_empty() && on_bytecode == on_machine_code, "{text}");
    });
}

/// Returns the exact worst response of each actor that has one, if a brief search ends and knows of any.
fn exact_responses(text: &str) -> Option<Vec<(String, f64)>> {
    // With no bound on a time or on a burst there are no brackets, unless the analysis has a bound.
    let has_worst_cases = !text.contains("takes exponential") && !text.contains("interarrival exponential");
    let report = has_worst_cases.then(|| search_briefly(&Spec::parse(text).unwrap(), MAX_STATES).ok())??;
    let exact = report.proof()?.worst_responses.iter().filter(|worst| worst.accuracy == Accuracy::Exact);
    Some(Vec::from_iter(exact.map(|worst| (worst.actor.clone(), worst.time)))).filter(|exact| !exact.is_empty())
}

/// Asserts that the reference interpreter allows each step of the run, and that the run shows what it was found for.
fn replay_on_the_reference(traced: &SteeredModel, run: &SteeredRun, text: &str) {
    let (trace, draws) = Runner::new(&traced.course).trace(&run.script, run.until).expect(text);
    let reference = State::new(&traced.model, traced.course.horizon(), 1, 0).with_draws(&draws);
    reference.replay(&trace, run.until).unwrap_or_else(|objection| panic!("{objection}\n{text}"));
    let has_essence = match run.essence {
        Essence::Goal(goal) => trace.seen[goal],
        Essence::Time(series, time) => {
            trace.samples.iter().any(|it| (it.series, it.index) == series && it.time == time)
        }
    };
    assert!(has_essence, "{:?} is lost\n{text}", run.essence);
}

#[test]
#[ignore = "it takes half an hour, in `cargo xtask worst-cases`"]
#[expect(clippy::print_stdout, reason = "the figures of the manual come from here")]
fn a_default_check_decides_most_deadlines_and_ages_of_designs_of_real_size() {
    // For each kind of database: how many properties hold, are violated by a random run, by the search, or are open.
    let tally = Mutex::<BTreeMap<String, [u32; 4]>>::default();
    for_each_seed(&config(500), |seed| {
        let text = plant(seed);
        let report = Spec::parse(&text).and_then(|spec| spec.check(Check::new().threads(1)));
        let report = report.unwrap_or_else(|error| panic!("{error}\n{text}"));
        let setting =
            |name: &str| format!("{name} {}", text.split(name).nth(1).unwrap().split_whitespace().next().unwrap());
        let groups = ["concurrency", "scheduling", "preemption", "cpus"].map(setting);
        let tally = &mut *tally.lock().unwrap();
        for outcome in report.outcomes() {
            let Some((kind @ ("deadline" | "freshness"), _)) = outcome.id().split_once('/') else { continue };
            let column = match (outcome.verdict(), outcome.method()) {
                (Some(Verdict::Holds), _) => 0,
                (Some(Verdict::Violated), Method::Statistical) => 1,
                (Some(Verdict::Violated), _) => 2,
                _ => 3,
            };
            for group in groups.iter().cloned().chain([format!("kind {kind}"), "all".into()]) {
                tally.entry(group).or_default()[column] += 1;
            }
        }
    });
    let tally = tally.into_inner().unwrap();
    let decided = |counts: &[u32; 4]| 100.0 - 100.0 * f64::from(counts[3]) / f64::from(counts.iter().sum::<u32>());
    println!("{:36} decided  [proved, by a random run, by a search, undecided]", "");
    tally.iter().for_each(|(group, counts)| println!("{group:36} {:6.1}%  {counts:?}", decided(counts)));
    assert!(decided(&tally["all"]) >= 60.0, "far less is decided than the manual says");
}
