//! The statistical export, run with clocks that are plain doubles, as UPPAAL's are.
//!
//! `cargo xtask plain-clocks` tries every known probability.

use std::collections::BTreeMap;

use utran::{Spec, Target};
use utran_automata::Formula;
use utran_automata::question::{Bound, Observable, Query};
use utran_patterns::Purpose;
use utran_sim::State;
use utran_source::Sources;
use utran_uppaal::{Document, Engine, export};

use crate::common::random::{config, for_each_seed, instantiate};
use crate::common::{self, agrees};

/// Counts the runs that have the event of each of these stored queries.
fn counts(xml: &str, ids: &[&str], runs: u64) -> Vec<u64> {
    let mut document = Document::read(&mut Sources::default(), "export", xml.as_bytes()).unwrap();
    let mut horizon = 0.0;
    let goals = Vec::from_iter(ids.iter().map(|id| {
        let stored = document.queries.iter().find(|query| query.comment == *id).unwrap().clone();
        let Some(Query::Statistical(question)) = document.resolve(&stored).unwrap() else { panic!("{id}") };
        let Observable::Eventually(Bound::Time(time), goal) = &question.observables[0] else { panic!("{id}") };
        horizon = *time;
        Formula::Eventually(goal.clone())
    }));
    let mut model = document.model().clone();
    model.queries = goals;
    let run = |number| State::new(&model, horizon, 1, number).with_plain_clocks().simulate(ids.len(), horizon).unwrap();
    let seen = Vec::from_iter((0..runs).map(run));
    Vec::from_iter((0..ids.len()).map(|goal| seen.iter().filter(|seen| seen[goal]).count() as u64))
}

fn xml(spec: &Spec) -> String {
    spec.compile(Target::Smc).unwrap().to_uppaal_xml().unwrap()
}

/// Each job is released at an odd time and ends exactly at its deadline, if that is 7.
fn just_in_time(deadline: &str) -> String {
    format!(
        "database {{ cpus 1  preemption full }}
         transaction Noise {{ interarrival 1..3  priority 1  begin  delay 0..1  commit }}
         transaction T {{ interarrival 10..20  deadline {deadline}
           begin  compute takes 3  delay 2  compute takes 2  commit }}
         check {{ horizon 100 }}"
    )
}

#[test]
fn a_deadline_that_is_just_met_is_never_missed() {
    let misses = |deadline| counts(&xml(&Spec::parse(&just_in_time(deadline)).unwrap()), &["deadline/T"], 30)[0];
    assert_eq!([misses("7"), misses("6.999")], [0, 30]);
}

#[test]
fn it_would_be_missed_if_times_were_left_to_the_engine() {
    let network = instantiate(&just_in_time("7"), "", Purpose::Simulation).network;
    let xml = export(network, Engine::Statistical { horizon: 100 }).unwrap().into_xml(|_| None);
    assert!(counts(&xml, &["deadline/T"], 30)[0] > 5);
}

/// Holds the exact probabilities of the cases that are wanted against this many runs.
fn try_cases(is_wanted: impl Fn(&str) -> bool, runs: u64) -> usize {
    let mut designs = BTreeMap::<_, Vec<_>>::new();
    for [file, constants, id, probability, estimated_from, _] in common::answers() {
        if file.starts_with("cases/") && is_wanted(&file) && estimated_from.is_empty() {
            designs.entry([file, constants]).or_default().push((id, probability.parse::<f64>().unwrap()));
        }
    }
    let designs = Vec::from_iter(designs);
    for_each_seed(&proptest::test_runner::Config { cases: designs.len() as u32, ..config(0) }, |seed| {
        let ([file, constants], rows) = &designs[seed as u32 as usize];
        let ids = Vec::from_iter(rows.iter().map(|(id, _)| id.as_str()));
        for ((id, probability), count) in rows.iter().zip(counts(&xml(&common::spec(file, constants)), &ids, runs)) {
            assert!(agrees(count, runs, *probability), "{file} {constants}, {id}: {count} of {runs}");
        }
    });
    designs.iter().map(|(_, rows)| rows.len()).sum()
}

#[test]
fn the_cases_about_ties_give_their_known_probabilities() {
    let names = ["exact-deadline", "released-together", "two-steps"];
    assert!(try_cases(|file| names.iter().any(|name| file == format!("cases/{name}.utran")), 200) > names.len());
}

#[test]
#[ignore = "it takes minutes, in `cargo xtask plain-clocks`"]
#[expect(clippy::print_stdout, reason = "the figure of the manual comes from here")]
fn every_case_gives_its_known_probabilities() {
    let tried = try_cases(|_| true, config(2_000).cases.into());
    println!("{tried} probabilities agree");
    assert!(tried > 150);
}
