use std::num::NonZero;
use std::sync::atomic::AtomicBool;

use utran_automata::{Model, Network};
use utran_smc::reference::State;
use utran_smc::{Experiment, Horizon, Problem, RunError, Simulator, Tally};

/// The network whose `system` pattern has these items.
pub fn network(items: &str) -> Network {
    utran_patterns::network_from_text(&format!("pattern system() {{ {items} }}")).unwrap()
}

pub fn model(items: &str) -> Model {
    Model::resolve(&network(items)).unwrap()
}

pub fn simulator(model: &Model, horizon: f64) -> Simulator {
    Simulator::new(model, model.queries.len(), Horizon::at(horizon)).unwrap()
}

pub fn fast(model: &Model, horizon: f64, runs: u64, threads: usize) -> Result<Tally, RunError> {
    let experiment = Experiment { runs, seed: 1, threads: NonZero::new(threads).unwrap() };
    simulator(model, horizon).count(experiment, &AtomicBool::new(false), |_| {})
}

/// The counts that the reference interpreter gets, from other random numbers.
pub fn plain(model: &Model, horizon: f64, runs: u64) -> Result<Vec<u64>, Problem> {
    (0..runs).try_fold(vec![0; model.queries.len()], |counts, run| {
        let seen = State::new(model, horizon, 2, run).simulate(counts.len(), horizon)?;
        Ok(counts.iter().zip(seen).map(|(count, seen)| count + u64::from(seen)).collect())
    })
}
