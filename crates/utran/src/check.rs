//! Checking a design by simulation.

use utran_automata::Fault;
use utran_graph::{OnDeadlock, as_f64};
use utran_patterns::{Instantiated, Measure, Purpose};
use utran_smc::internal::stopping::Demand;
use utran_smc::internal::{Horizon, Problem, RunError, Simulator};
use utran_source::{Code, Diagnostic};

use crate::plan::{Aim, Plan};
use crate::records::Records;
use crate::report::{Outcome, Report};
use crate::{Check, Error, Margins, Spec, Verdict, exercise};

/// How the name of a pattern's counter ends, what it means if that leaves its range, and what to do.
const LACKS_OF_ROOM: [(&str, &str, &str); 3] = [
    (
        "_in_history`",
        "has more dependencies between transactions than the isolation observers have room for",
        "a transaction stays open while very many rows are written: shorten it, or use fewer rows",
    ),
    (
        "timers_in_use`",
        "has more releases held back by `jitter` than there is room for",
        "they come in large bursts: put the jitter into the job, as a `delay`",
    ),
    (
        "misses_kept`",
        "drops more jobs within one deadline than a tolerant deadline has room for",
        "shorten the deadline, or lengthen the `queue`",
    ),
];

impl Spec {
    /// Simulates the design, and gives a verdict on each property.
    ///
    /// Unless the check fixes their number, there are enough runs to show that an event which none of them has is less
    /// likely than 0.1%, and then more for as long as a `require` is open or an interval is too wide.
    ///
    /// A run that cannot go on, such as one whose retries never let time pass, is an error and gives no verdict.
    pub fn check(&self, mut check: Check) -> Result<Report, Error> {
        self.check_for(Aim::Report, &mut check)
    }

    pub(crate) fn demand(&self, check: &Check) -> Result<Demand, Error> {
        check.demand(self.graph.checks.confidence.map(as_f64))
    }

    pub(crate) fn check_for(&self, aim: Aim, check: &mut Check) -> Result<Report, Error> {
        let (demand, seed) = (self.demand(check)?, check.settings.seed);
        let parts = self.instantiate(Purpose::Measurement)?;
        let plan = Plan::new(&parts.properties, demand, aim)?;
        let (model, simulator) = self.simulator(&parts)?;
        let Instantiated { network, properties, horizon, .. } = parts;
        drop(network);
        let simulator = simulator.with_distribution_of(Measure::Response as u32);

        let explain = |error| self.failed_run(&error, &model, seed, horizon.time);
        let (tally, planned_runs) = simulator.count_until(&plan, &model, check, explain)?;
        let records = Records::new(&tally.measures, horizon.clock_rate, self.graph.actors.len());
        if horizon.is_last_resort {
            self.ensure_all_ended(&records)?;
        }
        let outcomes = properties.iter().zip(tally.counts).enumerate().map(|(position, ((event, property), count))| {
            let exercised = exercise::count(&self.graph, &records, position, event);
            let verdict = match plan.verdict(position, count, tally.runs) {
                // Less was shown than was asked for, and that must not pass for success.
                Some(Verdict::Holds) if tally.runs < planned_runs => Some(Verdict::Undecided),
                verdict => verdict,
            };
            Outcome::new(property, verdict, count, exercised, plan.interval(position, count, tally.runs))
        });
        let outcomes: Vec<_> = outcomes.collect();
        let warnings = exercise::warnings(&self.graph, &records, &properties, &outcomes);
        Ok(Report {
            name: self.graph.name.clone(),
            seed,
            runs: tally.runs,
            planned_runs,
            is_sequential: plan.is_sequential(),
            confidence: demand.confidence,
            horizon: (!horizon.is_last_resort).then_some(horizon.time),
            has_units: self.graph.has_units,
            leaves_out_phantoms: self.graph.database.isolation.forbids_phantoms(),
            margins: Margins::new(&self.graph, &properties, &records),
            warnings: [self.warnings(), &crate::Diagnostic::all(warnings, &self.sources)].concat(),
            outcomes,
            soonest: tally
                .soonest
                .iter()
                .map(|soonest| soonest.map(|(time, run)| (time / horizon.clock_rate, run + 1)))
                .collect(),
        })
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

    pub(crate) fn failed_run(&self, error: &RunError, model: &utran_automata::Model, seed: u64, horizon: f64) -> Error {
        let mut process = error.place.map(|(process, _)| &model.processes[process]);
        let (problem, hint) = match &error.problem {
            Problem::Zeno { busiest } => {
                // The managers are busy too, but they are no part of the spec.
                process = busiest.iter().map(|&busy| &model.processes[busy]).find(|busy| busy.origin.is_some());
                let who = process.map_or("a transaction", |process| &process.role);
                let hint = "pause between attempts with `retry after …`, or with `begin takes …`";
                (format!("starts {who} again and again while no time passes"), hint)
            }
            Problem::Unfinished => {
                let unit = if self.graph.has_units { "s" } else { "" };
                (
                    format!("has not ended by time {horizon}{unit}, where it is given up"),
                    "say how long to watch with `check { horizon … }`",
                )
            }
            Problem::Fault(Fault::OutOfRange { subject, .. })
                if let Some((_, problem, hint)) =
                    LACKS_OF_ROOM.iter().find(|(counter, ..)| subject.ends_with(counter)) =>
            {
                ((*problem).into(), *hint)
            }
            other => (
                format!("fails in {}: {other}", process.map_or("the model", |process| &process.name)),
                self.whose_fault(),
            ),
        };
        let message = format!("run {} with the seed {seed} {problem}", error.run + 1);
        Error::new(
            vec![Diagnostic::error(Code::Run, process.and_then(|process| process.origin), message, hint)],
            &self.sources,
        )
    }
}

/// For the calls that make many checks.
pub(crate) fn ensure_no_checkpoints(check: &Check) -> Result<(), Error> {
    match check.uses_checkpoints() {
        true => Err(Error::plain(Code::Usage, "only a single check has checkpoints", "leave them out")),
        false => Ok(()),
    }
}
