//! A design as the simulator gets it, and the errors of its runs.

use utran_automata::Model;
use utran_design::Design;
use utran_design::failure::{Failure, Place};
use utran_patterns::{FaultSite, Instantiated, Legend, Measure, Purpose};
use utran_sim::{Horizon, Problem, RunError, Simulator};
use utran_source::public::Error;
use utran_source::{Code, Diagnostic};

/// One of a design's networks, resolved and compiled for runs that watch all its properties.
pub struct SimulatedModel {
    pub model: Model,
    pub simulator: Simulator,
}

impl SimulatedModel {
    /// Compiles a network that the design has been instantiated to.
    pub fn new(design: &Design, parts: &Instantiated) -> Result<Self, Error> {
        let model = design.resolve(&parts.network)?;
        let horizon = Horizon::at(parts.horizon.on_clocks).must_be_quiet(parts.horizon.is_last_resort);
        let simulator = Simulator::of_queries(&model, parts.properties.len(), horizon);
        let simulator = simulator.map_err(|refusal| Error::plain(Code::Model, refusal, design.whose_fault()))?;
        Ok(Self { model, simulator })
    }

    /// Compiles the network of a check, whose runs also measure the margins and the distribution of response times.
    pub fn for_check(design: &Design) -> Result<(Instantiated, Self), Error> {
        let parts = design.instantiate(Purpose::Measurement)?;
        let Self { model, simulator } = Self::new(design, &parts)?;
        Ok((parts, Self { model, simulator: simulator.with_distribution_of(Measure::Response as u32) }))
    }
}

/// Words the error of a run that cannot go on, in the terms of the spec.
pub fn failed_run(
    design: &Design,
    error: &RunError,
    (model, legend): (&Model, &Legend),
    seed: Option<u64>,
    horizon: f64,
) -> Error {
    let site = error.place.map(|(process, location)| match error.edge {
        Some(edge) => FaultSite::Edge { process, edge },
        None => FaultSite::Location { process, location },
    });
    let place = Place { design, model, legend, site };
    let at = |origin, problem: String, hint: &str| {
        let message = match seed {
            Some(seed) => format!("run {} with the seed {seed} {problem}", error.run + 1),
            None => format!("a steered run {problem}"),
        };
        design.error(Diagnostic::error(Code::Run, origin, message, hint))
    };
    let failure = match &error.problem {
        Problem::Unfinished => {
            let unit = if design.graph.has_units { "s" } else { "" };
            let problem = format!("has not ended by time {horizon}{unit}, where it is given up");
            return at(place.origin(), problem, "say how long to watch with `check { horizon … }`");
        }
        Problem::Zeno { busiest } => {
            // The managers are busy too, but they are no part of the spec.
            place.zeno_run(busiest.iter().map(|busy| &model.processes[*busy]).find(|busy| busy.origin.is_some()))
        }
        Problem::Fault(fault) => place.fault(fault),
        other => place.unexpected(other),
    };
    let Failure { origin, hint, .. } = &failure;
    at(*origin, failure.of_a_random_run(), hint)
}
