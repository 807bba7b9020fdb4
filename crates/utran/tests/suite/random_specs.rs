//! Seeded property tests of the patterns, against the engines and the export.

use std::num::NonZero;
use std::sync::atomic::AtomicBool;

use proptest::prelude::*;
use utran::{Check, Spec, Target};
use utran_automata::{Model, Network};
use utran_patterns::{Instantiated, Purpose};
use utran_sim::State;
use utran_sim::statistics::interval;
use utran_sim::{Experiment, Horizon, Simulator};
use utran_uppaal::{Engine, expand_stages};

use crate::common::random::{HORIZON, LOCKING, any_spec, config, instantiate, specs};

fn counts(parts: &Instantiated, network: &Network, runs: u64) -> Vec<u64> {
    let model = Model::resolve(network).unwrap();
    let horizon = Horizon::at(parts.horizon.on_clocks);
    let experiment = Experiment { runs, seed: 1, threads: NonZero::<usize>::MIN };
    let simulator = Simulator::of_queries(&model, parts.properties.len(), horizon).unwrap();
    simulator.count(experiment, &AtomicBool::new(false), |_| {}).unwrap().counts
}

fn exported(parts: &Instantiated) -> Network {
    expand_stages(parts.network.clone(), Engine::Statistical { horizon: parts.horizon.on_clocks as i32 }).unwrap()
}

proptest! {
    #![proptest_config(config(60))]

    #[test]
    fn write_locks_keep_writers_apart(text in specs(LOCKING.to_vec())) {
        let report = Spec::parse(&text).unwrap().check(Check::new().runs(200).threads(1)).unwrap();
        prop_assert_eq!(report.outcome("isolation/Clash").unwrap().count(), 0);
    }

    #[test]
    fn no_run_gets_stuck_and_threads_change_nothing(text in any_spec()) {
        let spec = Spec::parse(&text).unwrap();
        let [one, two] = [1, 2].map(|threads| spec.check(Check::new().runs(150).threads(threads)).unwrap());
        prop_assert_eq!(one, two);
        for target in [Target::Smc, Target::Symbolic] {
            prop_assert!(spec.compile(target).unwrap().to_uppaal_xml().is_ok());
        }
    }

    #[test]
    fn runs_replay_on_the_reference(text in any_spec()) {
        let Instantiated { network, properties, horizon, .. } = instantiate(&text, "", Purpose::Measurement);
        let model = Model::resolve(&network).unwrap();
        let end = horizon.on_clocks;
        let trace = Simulator::stepwise(&model, &Simulator::goals(&model, properties.len()).unwrap(), Horizon::at(end)).unwrap().trace(3, 0).unwrap();
        prop_assert_eq!(State::new(&model, end, 3, 0).replay(&trace, end), Ok(()));
    }

    #[test]
    #[ignore = "it is in `cargo xtask slow`"]
    fn measurements_and_traces_change_no_run(text in any_spec()) {
        let [plain, measured, narrated] = [Purpose::Simulation, Purpose::Measurement, Purpose::Trace].map(|purpose| {
            let parts = instantiate(&text, "", purpose);
            counts(&parts, &parts.network, 100)
        });
        prop_assert_eq!([&plain, &plain], [&measured, &narrated]);
    }

    #[test]
    #[ignore = "it is in `cargo xtask slow`"]
    fn the_exported_draws_and_guards_mean_what_the_delays_and_stages_do(text in any_spec()) {
        // The engine cannot stop a clock that the guards of others read.
        let [parts, for_uppaal] = [Purpose::Simulation, Purpose::StatisticalExport]
            .map(|purpose| instantiate(&text.replace("preemption full", ""), "", purpose));
        let exported = counts(&for_uppaal, &exported(&for_uppaal), 300);
        for (a, b) in counts(&parts, &parts.network, 300).into_iter().zip(exported) {
            let first = interval(a, 300, 0.9999);
            let second = interval(b, 300, 0.9999);
            prop_assert!(first.low <= second.high && second.low <= first.high, "{a} against {b}");
        }
    }
}

#[test]
fn without_stages_a_deadline_that_is_just_met_would_be_missed() {
    let text = format!("transaction T {{ deadline 2 begin compute takes 2 commit }} check {{ horizon {HORIZON} }}");
    let parts = instantiate(&text, "", Purpose::Simulation);
    let mut unstaged = parts.network.clone();
    let locations = unstaged.automata.iter_mut().flat_map(|automaton| &mut automaton.locations);
    locations.for_each(|location| location.stage = Default::default());
    assert_eq!([exported(&parts), unstaged].map(|network| counts(&parts, &network, 100)[0] > 0), [false, true]);
}
