//! The analysis and the cones of influence against the search and the simulator, on seeded random designs.
//!
//! `cargo xtask bounds` runs this on 10,000 designs, and prints how many times have a bound and how loose those are.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use utran::bounds::{Bound, BoundKind, TermKind};
use utran::proof::Accuracy;
use utran::{Check, Loader, Method, Outcome, Spec};
use utran_analysis::timing::{Quantity, Term, analyse_without};
use utran_design::Design;
use utran_graph::Event;
use utran_methods::analytic;
use utran_methods::exhaustive::{BUDGET, search_cones};
use utran_methods::worst_case::{Stage, SteeredModel, WorstCase};

use crate::common::random::{config, for_each_seed};
use crate::common::task_sets::{NO_LIMIT, TaskSet};
use crate::common::{design_of, search_briefly};

const RUNS: u64 = 60;
const MAX_STATES: u64 = 1_500;
const TERMS: [Term; 5] = [Term::Blocking, Term::Jitter, Term::Suspension, Term::Restarts, Term::LaterJobs];

#[derive(Default)]
struct Tally {
    designs: usize,
    /// The designs with a run that cannot go on, such as one whose retries take no time.
    faulty: usize,
    /// How many properties were proved by the search of a cone.
    in_cones: usize,
    actors: usize,
    bounded: usize,
    /// How many bounds come from following all schedules.
    by_schedules: usize,
    /// Each bound on a response, divided by the exact worst case.
    ratios: Vec<f64>,
    /// How many designs show that each of [`TERMS`] is needed.
    needs: [usize; TERMS.len()],
    failures: Vec<String>,
}

#[test]
#[expect(clippy::print_stdout, reason = "the figures of the manual come from here")]
#[ignore = "it is in `cargo xtask slow`"]
fn no_bound_lies_below_what_a_run_or_a_search_finds() {
    let config = config(300);
    let tally = Mutex::<Tally>::default();
    let seed = for_each_seed(&config, |seed| _ = try_design(&TaskSet::new(seed), seed, &tally));
    let mut tally = tally.into_inner().unwrap();
    println!("{}", tally.figures());
    assert!(tally.failures.is_empty(), "{} failures:\n{}", tally.failures.len(), tally.failures.join("\n\n"));
    assert!(tally.faulty * 20 < tally.designs && tally.bounded * 2 > tally.actors, "too little was tested");
    assert!(tally.ratios.len() * 10 > tally.designs, "too few searches have finished");
    assert!(tally.in_cones * 10 > tally.designs, "too few cones were searched");
    // One design in 200 needs the term for suspension, so a short run with another seed may have none.
    assert!(!tally.needs.contains(&0) || seed != 1 && tally.designs < 2_000, "the loss of a term would not be noticed");
}

#[test]
#[expect(clippy::print_stdout, reason = "the figures of the manual come from here")]
#[ignore = "it is in `cargo xtask slow`"]
fn on_a_platform_no_bound_lies_too_low_and_no_search_misses_a_run() {
    let (tally, shown) = (Mutex::<Tally>::default(), AtomicU32::new(0));
    for_each_seed(&config(80), |seed| {
        let design = TaskSet::on_a_platform(seed);
        let limits = try_design(&design, seed, &tally);
        let share = [0.6, 0.8, 0.95][seed as usize % 3];
        let lower = Vec::from_iter(limits.into_iter().map(|(name, limit)| (name, (4.0 * share * limit).ceil() / 4.0)));
        let Ok(runs) = load(&design.at_its_ends(), &lower).check(Check::new().runs(RUNS).seed(seed).threads(1)) else {
            return;
        };
        let text = design.text();
        let searched = search_briefly(&load(&text, &lower), MAX_STATES);
        let searched = searched.unwrap_or_else(|error| panic!("{error}, with {lower:?}\n{text}"));
        for seen in runs.outcomes().iter().filter(|outcome| outcome.count() > 0) {
            let is_possible = searched.outcome(seen.id()).and_then(Outcome::is_possible);
            assert_ne!(is_possible, Some(false), "{} happens, with {lower:?}\n{text}", seen.id());
            shown.fetch_add(u32::from(is_possible.is_some()), Relaxed);
        }
    });
    let mut tally = tally.into_inner().unwrap();
    println!("{}", tally.figures());
    assert!(tally.failures.is_empty(), "{} failures:\n{}", tally.failures.len(), tally.failures.join("\n\n"));
    assert!(tally.faulty * 20 < tally.designs && tally.bounded * 2 > tally.actors, "too little was tested");
    assert!(shown.into_inner() as usize * 4 > tally.designs, "too few searches have found what the runs did");
}

#[test]
#[expect(clippy::print_stdout, reason = "the figures of the manual come from here")]
fn on_a_timetable_no_bound_lies_too_low() {
    let tally = Mutex::<Tally>::default();
    for_each_seed(&config(60), |seed| _ = try_design(&TaskSet::on_a_timetable(seed), seed, &tally));
    let mut tally = tally.into_inner().unwrap();
    println!("{} {} bounds are by schedules.", tally.figures(), tally.by_schedules);
    assert!(tally.failures.is_empty(), "{} failures:\n{}", tally.failures.len(), tally.failures.join("\n\n"));
    assert!(tally.by_schedules * 2 > tally.designs, "too few schedules were followed");
}

#[test]
fn no_bound_lies_below_a_run_that_is_steered_into_aborts() {
    let (config, bounded) = (config(60), AtomicU32::new(0));
    for_each_seed(&config, |seed| {
        let text = TaskSet::with_aborts(seed).text();
        let (design, check) = (design_of(&text), &mut Check::new().threads(1));
        let (_, analysed) = analytic::analyse(&design, analytic::Effort::Usual, check).unwrap();
        if analysed.bounds.iter().all(|bound| bound.time.is_none()) {
            return;
        }
        bounded.fetch_add(1, Relaxed);
        // Without leads, the search does not stop at a bound.
        let mut search = WorstCase::new(SteeredModel::new(&design).unwrap(), &Default::default(), seed);
        search.pursue(&[], true, Stage::BRACKETS.scaled(0.2), check).unwrap();
        for run in search.brackets() {
            let is_its_own = |it: &&Bound| (it.kind, &it.actor, &it.subject) == (run.kind, &run.actor, &run.subject);
            let bound = analysed.bounds.iter().find(is_its_own).and_then(|bound| bound.time);
            assert!(bound.is_none_or(|it| run.reached <= it), "{} is {}, over {bound:?}\n{text}", run.id, run.reached);
        }
    });
    assert!(bounded.into_inner() * 2 > config.cases, "too little was tested");
}

/// Returns the limits at which the bounds lie.
fn try_design(design: &TaskSet, seed: u64, tally: &Mutex<Tally>) -> Vec<(String, f64)> {
    let text = design.text();
    let first = load(&text, &[]).check(Check::new().method(Method::Analytic));
    let first = first.unwrap_or_else(|error| panic!("{error}\n{text}"));
    let limits = limits(first.bounds());
    let spec = load(&text, &limits);
    let analysed = spec.check(Check::new().method(Method::Analytic)).unwrap();
    let simulated = load(&design.at_its_ends(), &limits).check(Check::new().runs(RUNS).seed(seed).threads(1));
    let searched = (design.is_small).then(|| search_briefly(&spec, MAX_STATES)).transpose();
    let whole = design_of(&text);
    let (unsound, in_cones) = (unsound_responses(&whole), proved_in_cones(&whole));
    let tally = &mut *tally.lock().unwrap();
    tally.designs += 1;
    tally.in_cones += in_cones.len();
    let terms = analysed.bounds().iter().flat_map(|bound| &bound.terms);
    tally.by_schedules += terms.filter(|term| term.kind == TermKind::Schedules).count();
    let mut fail = |what: String| tally.failures.push(format!("seed {seed}: {what}, with {limits:?}\n{text}"));
    let (simulated, searched) = match (simulated, searched) {
        (Ok(simulated), Ok(searched)) => (simulated, searched),
        (Err(error), _) | (_, Err(error)) => {
            if !analysed.bounds().is_empty() && !error.to_string().contains("room") {
                fail(format!("it has bounds, though {error}"));
            }
            tally.faulty += 1;
            return Vec::new();
        }
    };
    let by_analysis = analysed.outcomes().iter().filter(|outcome| outcome.is_possible() == Some(false));
    for proved in by_analysis.map(Outcome::id).chain(in_cones.iter().map(String::as_str)) {
        let outcomes = [&simulated].into_iter().chain(&searched).filter_map(|report| report.outcome(proved));
        if outcomes.into_iter().any(|seen| seen.count() > 0 || seen.is_possible() == Some(true)) {
            fail(format!("{proved} is proved, and happens"));
        }
    }
    let mut longest = Vec::new();
    for actor in &simulated.margins().actors {
        let bounds = || analysed.bounds().iter().filter(|bound| bound.actor == actor.name);
        let of_kind = |kind| bounds().filter(move |bound| bound.kind == kind);
        let time = |bound: &Bound| bound.time.unwrap_or(f64::INFINITY);
        let response = of_kind(BoundKind::Response).map(time).next().unwrap_or(f64::INFINITY);
        let worst = searched.iter().flat_map(|it| it.proof()).flat_map(|proof| &proof.worst_responses);
        let worst = worst.into_iter().find(|it| it.actor == actor.name && it.accuracy != Accuracy::AtMost);
        let seen = worst.map_or(0.0, |it| it.time).max(actor.response.map_or(0.0, |it| it.max));
        let mut pairs = vec![("response", seen, response)];
        pairs.push(("lock wait", actor.lock_wait.max, of_kind(BoundKind::LockWait).map(time).fold(0.0, f64::max)));
        for read in &actor.oldest_reads {
            let age = of_kind(BoundKind::Age).filter(|it| it.subject.as_ref() == Some(&read.data));
            pairs.push(("age", read.age, age.map(time).sum()));
        }
        for (what, seen, bound) in
            pairs.into_iter().filter(|(_, seen, bound)| *seen > bound + 1e-6 && !analysed.bounds().is_empty())
        {
            fail(format!("the {what} of {} is {seen}, and its bound {bound}", actor.name));
        }
        tally.actors += 1;
        tally.bounded += usize::from(response.is_finite());
        let exact = worst.filter(|it| it.accuracy == Accuracy::Exact && it.time > 0.0 && response.is_finite());
        tally.ratios.extend(exact.map(|exact| response / exact.time));
        longest.push(seen);
    }
    for (bounds, needs) in unsound.iter().zip(&mut tally.needs) {
        *needs += usize::from(bounds.iter().zip(&longest).any(|(bound, seen)| bound < seen));
    }
    limits
}

impl Tally {
    fn figures(&mut self) -> String {
        self.ratios.sort_by(f64::total_cmp);
        let Self { designs, faulty, actors, bounded, ratios, needs, .. } = &*self;
        let percent = |part: usize, all: usize| 100 * part / all;
        let exact = percent(ratios.iter().filter(|ratio| **ratio < 1.0 + 1e-9).count(), ratios.len());
        let [median, high] = [50, 90].map(|percentile| ratios[ratios.len() * percentile / 100]);
        format!(
            "{designs} designs, of which {faulty} cannot run. {}% of {actors} actors have a bound. Of {} whose worst case \
             is known, {exact}% have that for their bound, half at most {median:.2} times that, and 90% at most \
             {high:.2} times. Designs that need each of {TERMS:?}: {needs:?}",
            percent(*bounded, *actors),
            ratios.len(),
        )
    }
}

fn load(text: &str, limits: &[(String, f64)]) -> Spec {
    let loader = limits.iter().fold(Loader::new("random"), |loader, (name, limit)| loader.set(name, limit.to_string()));
    loader.load(text).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

/// Returns the values that put each observer's limit at its bound, so that to exceed the bound is an event.
fn limits(bounds: &[Bound]) -> Vec<(String, f64)> {
    let mut limits = std::collections::BTreeMap::<String, f64>::new();
    for bound in bounds {
        let number = &bound.actor[1..];
        let name = match bound.kind {
            BoundKind::Transaction => format!("MEMBER{number}"),
            BoundKind::Recovery => format!("RECOVERY{number}"),
            BoundKind::Age => format!("{}_AGE", bound.subject.as_ref().unwrap().to_uppercase()),
            BoundKind::Skew => "SKEW".into(),
            BoundKind::CpuTime => format!("BUDGET{number}"),
            BoundKind::ChainAge => "CHAIN_AGE".into(),
            BoundKind::ChainReaction => "CHAIN_REACTION".into(),
            BoundKind::ChainResponse => "CHAIN_DEADLINE".into(),
            _ => continue,
        };
        if let Some(time) = bound.time.filter(|time| *time < NO_LIMIT.into()) {
            let limit = limits.entry(name).or_insert(0.5);
            *limit = limit.max(time);
        }
    }
    limits.into_iter().collect()
}

/// Lists the deadlines, overflows and completions that brief searches of their cones prove.
fn proved_in_cones(design: &Design) -> Vec<String> {
    let properties = design.graph.properties();
    let has_no_constant = |it: &usize| {
        matches!(properties.get_index(*it), Some((Event::Deadline(_) | Event::Overflow(_) | Event::Completion(_), _)))
    };
    let positions = Vec::from_iter((0..properties.len()).filter(has_no_constant));
    let proofs = search_cones(design, &positions, &mut Check::new().threads(1), BUDGET / 20).unwrap();
    proofs.into_iter().map(|(position, _)| properties[position].id.clone()).collect()
}

/// Returns for each of [`TERMS`] the bounds on the responses that the analysis gives without it.
fn unsound_responses(Design { graph, library, .. }: &Design) -> [Vec<f64>; TERMS.len()] {
    TERMS.map(|term| {
        let Ok(timing) = analyse_without(Some(term), graph, library.protocol(graph), analytic::Effort::None, &|| false)
        else {
            return Vec::new();
        };
        let response = |actor| timing.scale.time(timing.measures[&Quantity::Response(actor)].bound.time);
        graph.actors.keys().map(|actor| response(actor).unwrap_or(f64::INFINITY)).collect()
    })
}
