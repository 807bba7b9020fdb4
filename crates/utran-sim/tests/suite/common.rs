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

/// Returns a simulator from which nothing is sliced away.
pub fn whole(model: &Model, horizon: f64) -> Simulator {
    Simulator::stepwise(model, &Simulator::goals(model, model.queries.len()).unwrap(), Horizon::at(horizon)).unwrap()
}

/// A model that is compiled for each back end, so that several counts can share its machine code.
pub struct BothBackEnds([Simulator; 2]);

impl BothBackEnds {
    pub fn new(model: &Model, horizon: f64) -> Self {
        Self(
            [BackEnd::Bytecode, BackEnd::MachineCode].map(|back_end| simulator(model, horizon).with_back_end(back_end)),
        )
    }

    /// Counts runs on each back end, and asserts that the two give the same.
    pub fn count(&self, runs: u64, threads: usize) -> Result<Tally, RunError> {
        let experiment = Experiment { runs, seed: 1, threads: NonZero::new(threads).unwrap() };
        let [bytecode, machine_code] =
            self.0.each_ref().map(|simulator| simulator.count(experiment, &AtomicBool::new(false), |_| {}));
        assert_eq!(self.0.each_ref().map(Simulator::has_machine_code), [false, HAS_MACHINE_CODE && runs > 0]);
        assert_eq!(bytecode, machine_code);
        bytecode
    }
}

/// Returns the tally of the fast engine, on which both its back ends must agree.
pub fn fast(model: &Model, horizon: f64, runs: u64, threads: usize) -> Result<Tally, RunError> {
    BothBackEnds::new(model, horizon).count(runs, threads)
}

/// Returns the counts that the reference interpreter gets, from other random numbers.
pub fn plain(model: &Model, horizon: f64, runs: u64) -> Result<Vec<u64>, Problem> {
    (0..runs).try_fold(vec![0; model.queries.len()], |counts, run| {
        let seen = State::new(model, horizon, 2, run).simulate(counts.len(), horizon)?;
        Ok(counts.iter().zip(seen).map(|(count, seen)| count + u64::from(seen)).collect())
    })
}
