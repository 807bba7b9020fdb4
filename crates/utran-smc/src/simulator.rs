//! A model that is ready to be run.

use std::cell::Cell;

use utran_automata::{Formula, Model};
use utran_exec::{Grid, Program, Sample, stopwatches};

use crate::run::{Move, Run, Sighting};
use crate::{RunError, Unsupported};

/// The time at which a run ends. Its last instant is included.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Horizon {
    pub time: f64,
    /// It is an error if anything is still to happen after it.
    pub must_be_quiet: bool,
}

#[derive(Debug)]
pub struct Simulator {
    pub(crate) program: Program,
    pub(crate) horizon: Horizon,
    pub(crate) distribution: Option<u32>,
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
#[derive(Debug, Clone)]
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
        Self { time, must_be_quiet: false }
    }
}

impl Simulator {
    /// It watches for the model's first `goals` queries.
    pub fn new(model: &Model, goals: usize, horizon: Horizon) -> Result<Self, Unsupported> {
        if let Some(channel) = model.channels.iter().find(|channel| !channel.broadcast) {
            return Err(Unsupported::Handshake(channel.name.to_string()));
        }
        if let Some(process) = stopwatches::first_exposed(model) {
            return Err(Unsupported::Stopwatch(process.name.to_string()));
        }
        if !(0.0..Grid::MAX_HORIZON).contains(&horizon.time) {
            return Err(Unsupported::Horizon);
        }
        let goals = (0..goals).map(|goal| match model.queries.get(goal) {
            Some(Formula::Eventually(goal)) if !model.reads_clocks(goal) => Ok(goal),
            _ => Err(Unsupported::Query),
        });
        Ok(Self {
            program: Program::compile(model, &goals.collect::<Result<Vec<_>, _>>()?),
            horizon,
            distribution: None,
        })
    }

    /// Keeps the quantiles of what is recorded in this series, and not only its sum and its largest.
    pub fn with_distribution_of(self, series: u32) -> Self {
        Self { distribution: Some(series), ..self }
    }

    /// One run up to the time `until` at least, unless it records more than `most` samples before that.
    pub fn replay(&self, seed: u64, index: u64, until: f64, most: usize) -> Result<Replay, RunError> {
        let (mut run, mut samples, is_enough) = (Run::new(self), Vec::new(), Cell::new(false));
        let has_ended = run.simulate(seed, index, &|| is_enough.get(), &mut |more| {
            samples.extend_from_slice(more);
            is_enough.set(samples.len() > most || more.last().is_some_and(|last| last.at > until));
        })?;
        let is_complete = has_ended || run.machine.now > until;
        Ok(Replay { samples, sightings: run.seen, end: run.machine.now, is_complete })
    }

    pub fn trace(&self, seed: u64, index: u64) -> Result<Trace, RunError> {
        let mut run = Run::new(self);
        run.moves = Some(Vec::new());
        let mut samples = Vec::new();
        run.simulate(seed, index, &|| false, &mut |more| samples.extend_from_slice(more))?;
        Ok(Trace {
            moves: run.moves.unwrap_or_default(),
            samples,
            seen: run.seen.iter().map(Option::is_some).collect(),
            memory: run.machine.memory().to_vec(),
        })
    }
}
