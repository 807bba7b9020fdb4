//! A model that is ready to be run.

use std::cell::Cell;

use utran_automata::model::Term;
use utran_automata::{Formula, Model};
use utran_exec::{BackEnd, Grid, Move, Program, Sample, Scope, stopwatches};

use crate::run::{Run, Sighting};
use crate::{RunError, Unsupported};

/// The time at which a run ends. Its last instant is included.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Horizon {
    pub(crate) time: f64,
    pub(crate) grid: Grid,
    pub(crate) must_be_quiet: bool,
}

#[derive(Debug)]
pub struct Simulator {
    pub(crate) program: Program,
    pub(crate) horizon: Horizon,
    pub(crate) edges: u64,
    pub(crate) distribution: Option<u32>,
    pub(crate) ends_when_all_seen: bool,
}

/// Everything that happened in one run.
#[derive(Debug, Clone, PartialEq)]
pub struct Trace {
    pub moves: Vec<Move>,
    pub samples: Vec<Sample>,
    /// For each goal, whether it came true.
    pub seen: Vec<bool>,
    /// At its end. The model's own slots come first.
    pub memory: Vec<i64>,
}

/// What a run recorded, as far as it was taken.
#[derive(Debug, Clone, PartialEq)]
pub struct Replay {
    pub samples: Vec<Sample>,
    /// For each goal.
    pub sightings: Vec<Option<Sighting>>,
    pub end: f64,
    /// Whether it got as far as was asked.
    pub is_complete: bool,
}

impl Horizon {
    pub fn at(time: f64) -> Self {
        Self::on(Grid::new(time), time)
    }

    /// None at all. Times are exact up to this one, at least.
    pub fn open(exact_until: f64) -> Self {
        Self { time: f64::INFINITY, grid: Grid::open(exact_until), must_be_quiet: false }
    }

    /// It is rounded as the model's own times are, so that a step which is due just then is taken.
    pub(crate) fn on(grid: Grid, time: f64) -> Self {
        Self { time: grid.snap(time), grid, must_be_quiet: false }
    }

    /// If so, it is an error if anything is still to happen after it.
    pub fn must_be_quiet(self, must_be_quiet: bool) -> Self {
        Self { must_be_quiet, ..self }
    }
}

impl Simulator {
    /// It watches for the goals to come true, and leaves out what cannot affect them.
    pub fn new(model: &Model, goals: &[Term], horizon: Horizon) -> Result<Self, Unsupported> {
        if goals.iter().any(|goal| model.reads_clocks(goal)) {
            return Err(Unsupported::Query);
        }
        if horizon.time.is_infinite() {
            return Err(Unsupported::Horizon);
        }
        Self::compile(model, goals, horizon, Scope::Visible)
    }

    /// It runs the whole model, and its runs can be taken a step at a time. The horizon may be infinite.
    pub fn stepwise(model: &Model, probes: &[Term], horizon: Horizon) -> Result<Self, Unsupported> {
        Self::compile(model, probes, horizon, Scope::Whole)
    }

    /// What the model's first `count` queries watch for.
    pub fn goals(model: &Model, count: usize) -> Result<Vec<Term>, Unsupported> {
        let goal = |position: usize| match model.queries.get(position) {
            Some(Formula::Eventually(goal)) => Ok(goal.clone()),
            _ => Err(Unsupported::Query),
        };
        (0..count).map(goal).collect()
    }

    /// It watches for the model's first `count` queries.
    pub fn of_queries(model: &Model, count: usize, horizon: Horizon) -> Result<Self, Unsupported> {
        Self::new(model, &Self::goals(model, count)?, horizon)
    }

    fn compile(model: &Model, probes: &[Term], horizon: Horizon, scope: Scope) -> Result<Self, Unsupported> {
        if model.has_priorities() {
            return Err(Unsupported::Priorities);
        }
        if model.has_flows() {
            return Err(Unsupported::Flows);
        }
        if let Some(channel) = model.channels.iter().find(|channel| !channel.broadcast) {
            return Err(Unsupported::Handshake(channel.name.to_string()));
        }
        if let Some(process) = stopwatches::first_exposed(model) {
            return Err(Unsupported::Stopwatch(process.name.to_string()));
        }
        if !(0.0..Grid::MAX_HORIZON).contains(&horizon.time) && !horizon.grid.is_open() {
            return Err(Unsupported::Horizon);
        }
        let edges = model.processes.iter().map(|process| process.edges.len() as u64).sum();
        let program = Program::compile(model, probes, horizon.grid, scope);
        Ok(Self { program, horizon, edges, distribution: None, ends_when_all_seen: false })
    }

    /// A run ends as soon as every goal has come true.
    pub fn until_all_seen(self) -> Self {
        Self { ends_when_all_seen: true, ..self }
    }

    pub fn with_back_end(mut self, back_end: BackEnd) -> Self {
        self.program.back_end = back_end;
        self
    }

    /// Whether its runs have come to use machine code.
    pub fn has_machine_code(&self) -> bool {
        self.program.has_machine_code()
    }

    /// Keeps the quantiles of what is recorded in this series, and not only its sum and its largest.
    pub fn with_distribution_of(self, series: u32) -> Self {
        Self { distribution: Some(series), ..self }
    }

    /// One run up to the time `until` at least, unless it records more than `most` samples before that.
    pub fn replay(&self, seed: u64, index: u64, until: f64, most: usize) -> Result<Replay, RunError> {
        let mut run = Run::new(self);
        let mut samples = Vec::new();
        let is_enough = Cell::new(false);
        let has_ended = run.simulate(seed, index, &|| is_enough.get(), &mut |more| {
            samples.extend_from_slice(more);
            is_enough.set(samples.len() > most || more.last().is_some_and(|last| last.at > until));
        })?;
        let is_complete = has_ended || run.now() > until;
        Ok(Replay { samples, end: run.now(), sightings: run.seen, is_complete })
    }

    /// If the run fails, the trace goes up to the move that does.
    pub fn trace(&self, seed: u64, index: u64) -> Result<Trace, Box<(RunError, Trace)>> {
        let mut run = Run::new(self);
        let mut samples = Vec::new();
        run.machine.keep_moves(Vec::new());
        let outcome = run.simulate(seed, index, &|| false, &mut |more| samples.extend_from_slice(more));
        let trace = Trace {
            moves: run.machine.take_moves().unwrap_or_default(),
            samples,
            seen: run.seen.iter().map(Option::is_some).collect(),
            memory: run.machine.memory().to_vec(),
        };
        match outcome {
            Ok(_) => Ok(trace),
            Err(error) => Err((error, trace).into()),
        }
    }
}
