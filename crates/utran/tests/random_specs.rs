//! Seeded property tests of the patterns, on crowded little designs that are full of ties.

#![cfg(test)]
#![cfg(feature = "check")]

use std::num::NonZero;
use std::sync::atomic::AtomicBool;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use utran::{Check, Spec, Target};
use utran_automata::{Model, Network};
use utran_patterns::Purpose;
use utran_smc::reference::State;
use utran_smc::statistics::interval;
use utran_smc::{Experiment, Horizon, Simulator};
use utran_source::{Diagnostics, Sources};
use utran_uppaal::Engine;

const HORIZON: f64 = 30.0;

const STEPS: &[&str] = &[
    "read r[1]",
    "read r[2] takes 1",
    "read r[any] takes 0..2",
    "write r[1] takes 1",
    "write r[2]",
    "write r[any] takes 1",
    "pick i in zipf(1..3, 1) read r[i] write r[i]",
    "compute takes 0..3",
    "delay 1",
    "delay exponential(1)",
];
const ENDS: &[&str] = &["commit", "commit takes 1", "choose { 2 => { commit } 1 => { abort takes 1 } }"];
const RECOVERIES: &[&str] = &[
    "rollback",
    "nothing",
    "rollback then retry 2",
    "rollback then retry after 1",
    "compensate C",
    "compensate C deferred",
];
const RELEASES: &[&str] =
    &["period 8", "period 5 offset 0..3 queue 0", "interarrival 2 + exponential(6)", "copies 2 period 12"];
const DEADLINES: &[&str] = &["deadline 6", "deadline 4 on_deadline abort", "deadline 9 on_deadline abort"];

fn actor() -> impl Strategy<Value = String> {
    let steps = prop::collection::vec(select(STEPS), 1..4);
    let transaction = (select(RECOVERIES), select(&["long", "short", "none"][..]), steps, select(ENDS));
    (transaction, select(RELEASES), select(DEADLINES), 0..3, select(&["", "run T@", "delay 1 run T@"][..])).prop_map(
        |((recovery, locks, steps, end), release, deadline, priority, more)| {
            format!(
                "transaction T@ {{ on_abort {recovery} read_locks {locks} deadline 5 begin {} {end} }}
                 sequence S@ {{ {release} {deadline} priority {priority} recover_within 2 run T@ {more} }}\n",
                steps.join(" ")
            )
        },
    )
}

fn specs(protocols: &'static [&str]) -> impl Strategy<Value = String> {
    let database =
        (select(protocols), select(&["1", "2", "unlimited"][..]), select(&["abort", "abort", "wait"][..]), 0..2);
    (database, prop::array::uniform3(actor())).prop_map(|((protocol, cpus, on_deadlock, undo), actors)| {
        format!(
            "database {{ concurrency {protocol} cpus {cpus} on_deadlock {on_deadlock} undo takes {undo} }}
             data r[1..3] {{ valid_for 9 }}  consistent r[1], r[2] within 4
             compensation C {{ begin write r[any] takes 1 read r[2] commit }}
             forbid Clash {{ S0 writes r[1] and S1 writes r[1] }}
             check {{ horizon {HORIZON} }}\n{}",
            String::from_iter(actors.iter().enumerate().map(|(n, actor)| actor.replace('@', &n.to_string())))
        )
    })
}

const LOCKING: &[&str] = &["two_phase_locking", "two_phase_locking_hp"];
const PROTOCOLS: &[&str] = &["two_phase_locking", "two_phase_locking_hp", "none"];

/// In broadcast form, with the number of its properties.
fn network(text: &str) -> (Network, usize) {
    let (mut sources, mut diagnostics) = (Sources::default(), Diagnostics::default());
    let source = sources.add("spec", text);
    let graph = utran_syntax::load(&sources, source, &Default::default(), &mut diagnostics).unwrap();
    let parts = utran_patterns::instantiate(&graph, Purpose::Simulation, &mut diagnostics).unwrap();
    (utran_patterns::to_broadcast(parts.network).unwrap(), parts.properties.len())
}

fn counts(network: &Network, goals: usize, runs: u64) -> Vec<u64> {
    let simulator = Simulator::new(&Model::resolve(network).unwrap(), goals, Horizon::at(HORIZON)).unwrap();
    simulator
        .count(Experiment { runs, seed: 1, threads: NonZero::<usize>::MIN }, &AtomicBool::new(false), |_| {})
        .unwrap()
        .counts
}

fn config(cases: u32) -> ProptestConfig {
    let given = ProptestConfig::default();
    let cases = if std::env::var_os("PROPTEST_CASES").is_some() { given.cases } else { cases };
    let rng_seed = if given.rng_seed == RngSeed::Random { RngSeed::Fixed(1) } else { given.rng_seed };
    ProptestConfig { cases, rng_seed, failure_persistence: None, max_shrink_iters: 50, ..given }
}

proptest! {
    #![proptest_config(config(40))]

    #[test]
    fn write_locks_keep_writers_apart_and_no_run_gets_stuck(text in specs(LOCKING)) {
        let spec = Spec::parse(&text).unwrap();
        prop_assert_eq!(spec.check(Check::new().runs(300).threads(1)).unwrap().outcome("isolation/Clash").unwrap().count(), 0);
        for target in [Target::Smc, Target::Symbolic] {
            prop_assert!(spec.compile(target).unwrap().to_uppaal_xml().is_ok());
        }
    }

    #[test]
    fn runs_replay_on_the_reference(text in specs(PROTOCOLS)) {
        let (network, goals) = network(&text);
        let model = Model::resolve(&network).unwrap();
        let trace = Simulator::new(&model, goals, Horizon::at(HORIZON)).unwrap().trace(3, 0).unwrap();
        prop_assert_eq!(State::new(&model, HORIZON, 3, 0).replay(&trace, HORIZON), Ok(()));
    }

    #[test]
    fn the_exported_guards_mean_what_the_stages_do(text in specs(PROTOCOLS)) {
        let (staged, goals) = network(&text);
        let exported = utran_uppaal::expand_stages(staged.clone(), Engine::Statistical { horizon: HORIZON as i32 }).unwrap();
        for (a, b) in counts(&staged, goals, 400).into_iter().zip(counts(&exported, goals, 400)) {
            let (first, second) = (interval(a, 400, 0.999), interval(b, 400, 0.999));
            prop_assert!(first.low <= second.high && second.low <= first.high, "{a} against {b}");
        }
    }
}

#[test]
fn without_stages_a_deadline_that_is_just_met_would_be_missed() {
    let (staged, goals) = network("transaction T { deadline 2 begin compute takes 2 commit } check { horizon 30 }");
    let mut unstaged = staged.clone();
    unstaged
        .automata
        .iter_mut()
        .flat_map(|automaton| &mut automaton.locations)
        .for_each(|location| location.stage = Default::default());
    let exported = utran_uppaal::expand_stages(staged, Engine::Statistical { horizon: HORIZON as i32 }).unwrap();
    assert_eq!([exported, unstaged].map(|network| counts(&network, goals, 100)[0] > 0), [false, true]);
}
