//! Checking a design by simulation.

use std::fmt;
use std::num::NonZero;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use utran_automata::Fault;
use utran_graph::{OnDeadlock, Properties, as_f64};
use utran_patterns::{Instantiated, Measure, Purpose};
use utran_smc::{Experiment, Horizon, Problem, RunError, Simulator, statistics};
use utran_source::{Code, Diagnostic};

use crate::records::Records;
use crate::report::{DEFAULT_BOUND, Outcome, Report};
use crate::{Error, Margins, Spec, exercise};

const DEFAULT_CONFIDENCE: f64 = 0.99;
const MAX_RUNS: u64 = 1_000_000_000_000;
const MAX_THREADS: usize = 1024;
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

/// How [`Spec::check`] goes about it. Only the number of runs, the seed and the confidence affect the result.
#[must_use]
pub struct Check<'a> {
    pub(crate) runs: Option<u64>,
    seed: u64,
    pub(crate) confidence: Option<f64>,
    threads: Option<usize>,
    pub(crate) cancel: CancelToken,
    progress: Box<dyn FnMut(Progress) + 'a>,
}

/// Stops a call from another thread, or from its progress callback. Clones are the same token.
#[derive(Debug, Clone, Default)]
pub struct CancelToken(Arc<AtomicBool>);

/// How far a call has got.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Progress {
    done: u64,
    total: u64,
}

impl<'a> Check<'a> {
    /// Enough runs, the seed 1, the spec's confidence, and a thread for each core.
    pub fn new() -> Self {
        Self {
            runs: None,
            seed: 1,
            confidence: None,
            threads: None,
            cancel: CancelToken::new(),
            progress: Box::new(|_| {}),
        }
    }

    /// Exactly this many runs. By default there are enough to show that an event which none of them has is less
    /// likely than 0.1%, and than any `require` tolerates.
    pub fn runs(self, runs: u64) -> Self {
        Self { runs: Some(runs), ..self }
    }

    /// The same seed gives the same runs.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// At least 0.5, and below 1. By default it is the spec's, or else 0.99.
    pub fn confidence(self, confidence: f64) -> Self {
        Self { confidence: Some(confidence), ..self }
    }

    /// The call starts this many threads, and ends them before it returns.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: Some(threads), ..self }
    }

    /// A cancelled check returns what its runs so far have shown.
    pub fn cancel_with(self, token: &CancelToken) -> Self {
        Self { cancel: token.clone(), ..self }
    }

    /// Called on the calling thread, at least ten times a second while runs are made.
    pub fn on_progress(self, callback: impl FnMut(Progress) + 'a) -> Self {
        Self { progress: Box::new(callback), ..self }
    }

    fn experiment(&self, properties: &Properties, confidence: f64) -> Result<Experiment, Error> {
        let misuse = |message: String, hint: &str| Error::plain(Code::Usage, message, hint);
        if !(0.5..1.0).contains(&confidence) {
            return Err(misuse(
                format!("the confidence cannot be {}%", confidence * 100.0),
                "it is at least 50% and below 100%",
            ));
        }
        let tolerances = properties.values().filter_map(|property| property.tolerance).map(as_f64);
        let strictest = tolerances.filter(|tolerance| *tolerance > 0.0).fold(DEFAULT_BOUND, f64::min);
        let runs = self.runs.unwrap_or_else(|| statistics::clean_runs_needed(strictest, confidence));
        if !(1..=MAX_RUNS).contains(&runs) {
            return Err(misuse(
                format!("{runs} runs cannot be made"),
                &format!("ask for 1 to {MAX_RUNS}, or require fewer nines"),
            ));
        }
        let threads = match self.threads {
            None => std::thread::available_parallelism().unwrap_or(NonZero::<usize>::MIN),
            Some(threads) => NonZero::new(threads).filter(|threads| threads.get() <= MAX_THREADS).ok_or_else(|| {
                misuse(format!("{threads} threads cannot be used"), &format!("ask for 1 to {MAX_THREADS}"))
            })?,
        };
        Ok(Experiment { runs, seed: self.seed, threads })
    }
}

impl Spec {
    /// Simulates the design, and gives a verdict on each property.
    ///
    /// A run that cannot go on, such as one whose retries never let time pass, is an error and gives no verdict.
    pub fn check(&self, mut check: Check) -> Result<Report, Error> {
        self.check_with(&mut check)
    }

    pub(crate) fn confidence(&self, check: &Check) -> f64 {
        check.confidence.or(self.graph.checks.confidence.map(as_f64)).unwrap_or(DEFAULT_CONFIDENCE)
    }

    pub(crate) fn check_with(&self, check: &mut Check) -> Result<Report, Error> {
        let parts = self.instantiate(Purpose::Measurement)?;
        let confidence = self.confidence(check);
        let experiment = check.experiment(&parts.properties, confidence)?;
        let (model, simulator) = self.simulator(&parts)?;
        let Instantiated { network, properties, horizon, .. } = parts;
        drop(network);
        let simulator = simulator.with_distribution_of(Measure::Response as u32);

        let total = experiment.runs;
        let tally = simulator
            .count(experiment, &check.cancel.0, |tally| (check.progress)(Progress { done: tally.runs, total }));
        let tally = tally.map_err(|error| self.failed_run(&error, &model, experiment.seed, horizon.time))?;
        let records = Records::new(&tally.measures, horizon.clock_rate, self.graph.actors.len());
        if horizon.is_last_resort {
            self.ensure_all_ended(&records)?;
        }
        let outcomes = properties.iter().zip(tally.counts).enumerate().map(|(position, ((event, property), count))| {
            let exercised = exercise::count(&self.graph, &records, position, event);
            Outcome::judge(property, count, exercised, tally.runs, total, confidence)
        });
        let outcomes: Vec<_> = outcomes.collect();
        let warnings = exercise::warnings(&self.graph, &records, &properties, &outcomes);
        Ok(Report {
            name: self.graph.name.clone(),
            seed: experiment.seed,
            runs: tally.runs,
            planned_runs: total,
            confidence,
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
        let horizon = Horizon { time: parts.horizon.on_clocks, must_be_quiet: parts.horizon.is_last_resort };
        let simulator = Simulator::new(&model, parts.properties.len(), horizon);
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

impl Default for Check<'_> {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Check<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut fields = f.debug_struct("Check");
        fields
            .field("runs", &self.runs)
            .field("seed", &self.seed)
            .field("confidence", &self.confidence)
            .finish_non_exhaustive()
    }
}

impl CancelToken {
    /// One that has not been cancelled.
    pub fn new() -> Self {
        Self::default()
    }

    /// Asks every call that has this token to stop soon.
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// Whether [`Self::cancel`] has been called.
    pub fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

impl Progress {
    /// The runs that have been counted.
    pub fn done(self) -> u64 {
        self.done
    }

    /// The runs that are planned.
    pub fn total(self) -> u64 {
        self.total
    }
}
