//! Checking a design: which method is used, and simulation.

use utran_graph::{Event, OnDeadlock, as_f64};
use utran_patterns::{Instantiated, Legend, Measure, Purpose};
use utran_smc::internal::stopping::Demand;
use utran_smc::internal::{Horizon, Origin, Problem, RunError, Simulator};
use utran_source::{Code, Diagnostic};

use crate::failure::{PAUSE, WAIT, lack_of_room, slip};
use crate::parameterized::open_numbers;
use crate::plan::{Aim, Plan};
use crate::proof::BUDGET;
use crate::records::Records;
use crate::report::{Instance, Outcome, Report};
use crate::{Check, Error, Margins, Method, Spec, Verdict, exercise};

impl Spec {
    /// Gives a verdict on each property. By default it simulates the design, and then tries to prove what still holds.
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
        let (needs_runs, is_timeless) = (check.fixes_runs() || check.uses_checkpoints(), self.graph.is_timeless());
        let means_runs = needs_runs || aim != Aim::Report && !is_timeless;
        let mut report =
            match check.settings.method.unwrap_or(if means_runs { Method::Statistical } else { Method::Auto }) {
                Method::Exhaustive => self.prove(check, u64::MAX),
                Method::Parameterized if aim == Aim::Probe => {
                    Err(Error::plain(Code::Usage, "counting forgets time, so it cannot tune", "leave the method out"))
                }
                Method::Parameterized => self.prove_for_any_number(check),
                Method::Auto if is_timeless && !needs_runs => self.simulate_what_is_open(aim, check),
                Method::Auto => self
                    .simulate_all(aim, check)
                    .and_then(|report| self.prove_what_holds(report, check))
                    .and_then(|report| self.count_what_holds(report, check)),
                _ => self.simulate_all(aim, check),
            }?;
        let others = report.outcomes.iter_mut().filter(|outcome| outcome.method != Method::Parameterized);
        others.for_each(|outcome| outcome.copies = open_numbers(&self.graph));
        report.warnings.extend(crate::Diagnostic::all(exercise::vacuous_claims(&self.graph, &report), &self.sources));
        Ok(report)
    }

    /// Without time, runs have no margins to show, and a search is mostly the quicker.
    fn simulate_what_is_open(&self, aim: Aim, check: &mut Check) -> Result<Report, Error> {
        let searched = self.prove(check, BUDGET)?;
        if searched.outcomes.iter().all(|outcome| outcome.verdict != Some(Verdict::Undecided)) {
            return Ok(searched);
        }
        let mut report = Report { proof: searched.proof, ..self.simulate_all(aim, check)? };
        for (simulated, searched) in report.outcomes.iter_mut().zip(searched.outcomes) {
            match searched.verdict {
                Some(Verdict::Holds | Verdict::Violated) => *simulated = Outcome { count: simulated.count, ..searched },
                _ if simulated.is_possible.is_some() => {}
                _ => (simulated.is_possible, simulated.remark) = (searched.is_possible, searched.remark),
            }
        }
        Ok(report)
    }

    fn simulate_all(&self, aim: Aim, check: &mut Check) -> Result<Report, Error> {
        let (demand, seed) = (self.demand(check)?, check.settings.seed);
        let parts = self.instantiate(Purpose::Measurement)?;
        let plan = Plan::new(&parts.properties, demand, aim)?;
        let (model, simulator) = self.measuring_simulator(&parts)?;
        let Instantiated { network, properties, horizon, legend } = parts;
        drop(network);

        let explain = |error| self.failed_run(&error, (&model, &legend), seed, horizon.time);
        let origin = Origin { inputs: &self.recipe.as_deref(), demand, job: &|| self.job(&model) };
        let (tally, planned_runs) = simulator.count_until(&plan, origin, check, explain)?;
        let records = Records::new(&tally.measures, horizon.clock_rate, self.graph.actors.len());
        if horizon.is_last_resort {
            self.ensure_all_ended(&records)?;
        }
        let outcomes =
            properties.iter().zip(tally.counts.clone()).enumerate().map(|(position, ((event, property), count))| {
                let exercised = match event {
                    Event::Broken(claim) => {
                        properties.get_index_of(&Event::Premise(*claim)).map_or(tally.runs, |it| tally.counts[it])
                    }
                    _ if event.is_of_controllers() => tally.runs,
                    _ => exercise::count(&self.graph, &records, position, event),
                };
                let open = Outcome::open(property, Method::Statistical);
                match event {
                    Event::Reached(_) if count > 0 => return Outcome { exercised: count, ..open.ruled_out() },
                    Event::Reached(_) | Event::BadRun(_) => return open.remarked("only a search can decide it"),
                    _ => {}
                }
                let verdict = match plan.verdict(position, count, tally.runs) {
                    // Less was shown than was asked for, and that must not pass for success.
                    Some(Verdict::Holds) if tally.runs < planned_runs => Some(Verdict::Undecided),
                    verdict => verdict,
                };
                let soonest = tally.soonest[position]
                    .map(|(time, run)| Instance::Run { time: time / horizon.clock_rate, run: run + 1 });
                let interval = plan.interval(position, count, tally.runs);
                Outcome { verdict, count, exercised, interval, instance: soonest, ..open }
            });
        let outcomes: Vec<_> = outcomes.collect();
        let warnings = exercise::warnings(&self.graph, &records, &properties, &outcomes);
        Ok(Report {
            runs: tally.runs,
            planned_runs,
            is_sequential: plan.is_sequential(),
            horizon: (!horizon.is_last_resort).then_some(horizon.time),
            margins: Margins::new(&self.graph, &properties, &records),
            warnings: [self.warnings(), &crate::Diagnostic::all(warnings, &self.sources)].concat(),
            ..Report::without_runs(self, seed, demand.confidence, outcomes)
        })
    }

    /// That of a check.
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

/// For the calls that make many checks.
pub(crate) fn ensure_no_checkpoints(check: &Check) -> Result<(), Error> {
    match check.uses_checkpoints() {
        true => Err(Error::plain(Code::Usage, "only a single check has checkpoints", "leave them out")),
        false => Ok(()),
    }
}
