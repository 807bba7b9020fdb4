//! Networks from text, and runs of them on each back end.

use std::num::NonZero;
use std::sync::atomic::AtomicBool;

use utran_automata::{Model, Network};
use utran_exec::HAS_MACHINE_CODE;
use utran_sim::{BackEnd, Experiment, Horizon, Problem, RunError, Simulator, State, Tally};

/// The network whose `system` pattern has these items.
pub fn network(items: &str) -> Network {
    utran_patterns::network_from_text(&format!("pattern system() {{ {items} }}")).unwrap()
}

pub fn model(items: &str) -> Model {
    Model::resolve(&network(items)).unwrap()
}

pub fn simulator(model: &Model, horizon: f64) -> Simulator {
    Simulator::of_queries(model, model.queries.len(), Horizon::at(horizon)).unwrap()
}

/// With nothing sliced away.
pub fn whole(model: &Model, horizon: f64) -> Simulator {
    Simulator::stepwise(model, &Simulator::goals(model, model.queries.len()).unwrap(), Horizon::at(horizon)).unwrap()
}

/// Both back ends must give the same.
pub fn fast(model: &Model, horizon: f64, runs: u64, threads: usize) -> Result<Tally, RunError> {
    let experiment = Experiment { runs, seed: 1, threads: NonZero::new(threads).unwrap() };
    let [bytecode, machine_code] = [BackEnd::Bytecode, BackEnd::MachineCode].map(|back_end| {
        let simulator = simulator(model, horizon).with_back_end(back_end);
        let tally = simulator.count(experiment, &AtomicBool::new(false), |_| {});
        assert_eq!(simulator.has_machine_code(), back_end == BackEnd::MachineCode && HAS_MACHINE_CODE && runs > 0);
        tally
    });
    assert_eq!(bytecode, machine_code);
    bytecode
}

/// The counts that the reference interpreter gets, from other random numbers.
pub fn plain(model: &Model, horizon: f64, runs: u64) -> Result<Vec<u64>, Problem> {
    (0..runs).try_fold(vec![0; model.queries.len()], |counts, run| {
        let seen = State::new(model, horizon, 2, run).simulate(counts.len(), horizon)?;
        Ok(counts.iter().zip(seen).map(|(count, seen)| count + u64::from(seen)).collect())
    })
}
