//! The statistical method: random runs of a design, as evidence about its properties.

use utran_graph::{Event, Graph, OnDeadlock};
use utran_patterns::{Instantiated, Legend, Measure, Purpose};
use utran_sim::statistics::Interval;
use utran_sim::{Horizon, Origin, Problem, RunError, Simulator};
use utran_source::{Code, Diagnostic};

use crate::failure::{PAUSE, WAIT, lack_of_room, slip};
use crate::parameterized::open_numbers;
use crate::plan::{Aim, Plan};
use crate::records::Records;
use crate::verdict::{Evidence, Findings, Runs, Standard};
use crate::{Check, Error, Margins, Report, Spec, exercise, quantity};

/// What the runs of a check have shown besides evidence.
pub(crate) struct Simulated {
    pub margins: Margins,
    runs: u64,
    planned_runs: u64,
    is_sequential: bool,
    horizon: Option<f64>,
    /// How long a run lasted on average, if the budget has ended one before its horizon.
    cut_length: Option<f64>,
    records: Records,
}

impl Simulated {
    /// Fills in the report's figures, and gives the warnings about the runs.
    pub fn complete(self, graph: &Graph, report: &mut Report) -> Vec<Diagnostic> {
        let cut_short = self.cut_length.map(|length| {
            let length = quantity::approximately(length, graph.has_units);
            let message = format!("a whole run takes more than the budget of work, and runs got to about {length}");
            let hint = "shorten the horizon, or ask for whole runs with `--runs` and `--method auto`";
            Diagnostic::warning(Code::Horizon, None, message, hint)
        });
        report.runs = self.runs;
        report.planned_runs = self.planned_runs;
        report.is_sequential = self.is_sequential;
        report.horizon = self.horizon;
        report.margins = self.margins;
        let idle = exercise::warnings(graph, &self.records, &graph.properties(), &report.outcomes);
        cut_short.into_iter().chain(idle).collect()
    }
}

impl Spec {
    /// Makes as many runs as the standards of the properties need. `is_about_probability` lifts the budget of work.
    pub(crate) fn make_runs(
        &self,
        standards: &[Standard],
        aim: Aim,
        is_about_probability: bool,
        check: &mut Check,
    ) -> Result<(Findings, Simulated), Error> {
        let demand = self.demand(check)?;
        let seed = check.settings.seed;
        let parts = self.instantiate(Purpose::Measurement)?;
        let mut plan = Plan::new(standards, demand, aim)?;
        if !is_about_probability {
            plan = plan.within_budget(parts.horizon.is_last_resort);
        }
        let (model, simulator) = self.measuring_simulator(&parts)?;
        let Instantiated { network, properties, horizon, legend } = parts;
        drop(network);

        let explain = |error| self.failed_run(&error, (&model, &legend), seed, horizon.time);
        let origin =
            Origin { inputs: &self.recipe.as_deref(), lineage: self.lineage(), demand, job: &|| self.job(&model) };
        let (tally, planned_runs) = simulator.count_until(&plan, origin, check, explain)?;
        let records = Records::new(&tally.measures, horizon.clock_rate, self.graph.actors.len());
        if horizon.is_last_resort {
            self.ensure_all_ended(&records)?;
        }
        let mean_length = records.length / tally.runs as f64;
        let is_cut = plan.may_cut_runs() && mean_length < horizon.on_clocks * (1.0 - 1e-9);
        let has_its_copies = is_about_probability || open_numbers(&self.graph).is_empty();

        // No moment of a run shows that a `property` is broken.
        let watched = properties.keys().enumerate().filter(|(_, event)| !matches!(event, Event::BadRun(_)));
        let evidence = watched.map(|(position, event)| {
            let count = tally.counts[position];
            let exercised = match event {
                Event::Broken(claim) => {
                    properties.get_index_of(&Event::Premise(*claim)).map_or(tally.runs, |it| tally.counts[it])
                }
                Event::Reached(_) => count,
                _ if event.is_of_controllers() => tally.runs,
                _ => exercise::count(&self.graph, &records, position, event),
            };
            let interval = plan.interval(position, count, tally.runs);
            let runs = Runs {
                count,
                exercised,
                interval: if is_cut { Interval { high: 1.0, ..interval } } else { interval },
                least_probability: plan.least_probability(position, count, tally.runs),
                are_enough: tally.runs == planned_runs && plan.are_enough(position, tally.runs) && has_its_copies,
                soonest: tally.soonest[position].map(|(time, run)| (time / horizon.clock_rate, run + 1)),
            };
            (position, Evidence::Runs(runs))
        });
        let evidence = evidence.collect();
        let simulated = Simulated {
            margins: Margins::new(&self.graph, &properties, &records),
            runs: tally.runs,
            planned_runs,
            is_sequential: plan.is_sequential(planned_runs),
            horizon: (!horizon.is_last_resort).then_some(horizon.time),
            cut_length: is_cut.then_some(mean_length / horizon.clock_rate),
            records,
        };
        Ok((evidence, simulated))
    }

    /// The simulator of a check, which also keeps the distribution of response times.
    pub(crate) fn measuring_simulator(
        &self,
        parts: &Instantiated,
    ) -> Result<(utran_automata::Model, Simulator), Error> {
        self.simulator(parts)
            .map(|(model, simulator)| (model, simulator.with_distribution_of(Measure::Response as u32)))
    }

    pub(crate) fn simulator(&self, parts: &Instantiated) -> Result<(utran_automata::Model, Simulator), Error> {
        let model = utran_automata::Model::resolve(&parts.network).map_err(|error| self.ill_formed(&error))?;
        let horizon = Horizon::at(parts.horizon.on_clocks).must_be_quiet(parts.horizon.is_last_resort);
        let simulator = Simulator::of_queries(&model, parts.properties.len(), horizon);
        Ok((model, simulator.map_err(|refusal| Error::plain(Code::Model, refusal, self.whose_fault()))?))
    }

    /// A job that waits for ever misses no deadline that it does not have, so nothing else would tell of it.
    fn ensure_all_ended(&self, records: &Records) -> Result<(), Error> {
        let is_stuck = |actor| records.accounts(actor).into_iter().any(|account| records.unfinished(account) > 0);
        let stuck = self.graph.actors.iter().enumerate().find(|(position, _)| is_stuck(*position));
        let Some((_, actor)) = stuck.filter(|_| self.graph.database.on_deadlock != OnDeadlock::Wait) else {
            return Ok(());
        };
        let message = format!("a job of `{}` waits for ever, though there is no deadlock", actor.name);
        Err(Error::new(vec![Diagnostic::error(Code::Run, actor.span, message, self.whose_fault())], &self.sources))
    }

    pub(crate) fn failed_run(
        &self,
        error: &RunError,
        (model, legend): (&utran_automata::Model, &Legend),
        seed: u64,
        horizon: f64,
    ) -> Error {
        let mut process = error.place.map(|(process, _)| &model.processes[process]);
        let edge = process.zip(error.edge).and_then(|(process, edge)| process.edges.get(edge));
        let mut origin = None;
        let (problem, hint) = match &error.problem {
            Problem::Zeno { busiest } => {
                // The managers are busy too, but they are no part of the spec.
                process = busiest.iter().map(|&busy| &model.processes[busy]).find(|busy| busy.origin.is_some());
                let who = process.map_or("a transaction", |process| &process.role);
                match process.is_some_and(|process| legend.machines.has(&process.name)) {
                    true => (format!("lets {who} step again and again while no time passes"), WAIT),
                    false => (format!("starts {who} again and again while no time passes"), PAUSE),
                }
            }
            Problem::Unfinished => {
                let unit = if self.graph.has_units { "s" } else { "" };
                (
                    format!("has not ended by time {horizon}{unit}, where it is given up"),
                    "say how long to watch with `check { horizon … }`",
                )
            }
            Problem::Fault(fault) if let Some((problem, hint)) = lack_of_room(fault) => (problem.into(), hint),
            Problem::Fault(fault)
                if let Some(process) = process
                    && let Some((problem, hint)) = slip(fault, process, legend) =>
            {
                origin = edge.and_then(|edge| edge.origin);
                (format!("fails: {} {problem}", process.role), hint)
            }
            other => (
                format!("fails in {}: {other}", process.map_or("the model", |process| &process.name)),
                self.whose_fault(),
            ),
        };
        let message = format!("run {} with the seed {seed} {problem}", error.run + 1);
        Error::new(
            vec![Diagnostic::error(Code::Run, origin.or(process.and_then(|process| process.origin)), message, hint)],
            &self.sources,
        )
    }
}
