//! Makes one run again from its seed and number, to see what happened in it.

use std::cell::Cell;

use utran_exec::{Move, Sample};

use crate::{Run, RunError, Sighting, Simulator};

/// Everything that happened in one run.
#[derive(Debug, Clone, PartialEq)]
pub struct Trace {
    /// Every move of the run, in order.
    pub moves: Vec<Move>,
    pub samples: Vec<Sample>,
    /// Whether each goal came true.
    pub seen: Vec<bool>,
    /// The memory at the end of the run, which starts with the model's own slots.
    pub memory: Vec<i64>,
}

/// What a run recorded, as far as it was taken.
#[derive(Debug, Clone, PartialEq)]
pub struct Replay {
    pub samples: Vec<Sample>,
    /// When each goal first came true, if it did.
    pub sightings: Vec<Option<Sighting>>,
    pub end: f64,
    /// Whether the run got as far as was asked.
    pub is_complete: bool,
}

impl Simulator {
    /// Makes one run up to the time `until` at least, unless it records more than `most` samples before that.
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

    /// Makes one run and returns all its moves. If the run fails, the trace goes up to the move that does.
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
