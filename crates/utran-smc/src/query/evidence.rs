//! What the runs have shown about one query so far.

use serde::{Deserialize, Serialize};
use utran_sim::statistics::Moments;
use utran_sim::watch::Observation;

/// All the trajectories of one query may have this many points together.
pub const MAX_POINTS: usize = 10_000_000;

/// The statistics of one query. Checkpoints hold them, so the order and the types of the fields are a stored format.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Evidence {
    pub runs: u64,
    pub steps: u64,
    /// These count the runs in which the first event happened, the second, and both. A trajectory that passes its
    /// filter is a first event.
    pub counts: [u64; 3],
    pub moments: Moments,
    /// Each trajectory comes with its run, which counts from 1, and its expression.
    pub trajectories: Vec<(u64, String, Vec<[f64; 2]>)>,
    pub points: usize,
    pub is_complete: bool,
    /// This is the run that had an error. Here runs count from 0.
    pub failed_run: Option<u64>,
}

/// What a batch of consecutive runs has shown about one query.
#[derive(Default)]
pub struct Tally {
    pub steps: u64,
    counts: [u64; 3],
    /// The values are kept one by one, since a sum of doubles depends on how they are grouped.
    values: Vec<f64>,
    /// These are the trajectories that pass the filter, each with the number of its run.
    passing: Vec<(u64, Vec<Vec<[f64; 2]>>)>,
}

impl Tally {
    #[inline]
    pub fn add(&mut self, run: u64, first: Observation, second: Option<Observation>) {
        let second = match second {
            Some(Observation::Truth(truth)) => truth,
            Some(Observation::Value(_) | Observation::Trajectory(_)) | None => false,
        };
        match first {
            Observation::Truth(first) => add_counts(&mut self.counts, [first, second, first && second].map(u64::from)),
            Observation::Value(value) => self.values.push(value),
            Observation::Trajectory(trajectory) => {
                self.passing.extend(trajectory.passes.then_some((run, trajectory.series)));
            }
        }
    }
}

impl Evidence {
    pub fn is_open(&self) -> bool {
        !self.is_complete && self.failed_run.is_none()
    }

    /// Adds a batch of later runs. It keeps the trajectories of these expressions in the first `most` runs that pass.
    pub fn add(&mut self, runs: u64, later: Tally, expressions: &[String], most: u64) {
        self.runs += runs;
        self.steps += later.steps;
        add_counts(&mut self.counts, later.counts);
        later.values.into_iter().for_each(|value| self.moments.add(value));
        for (run, series) in later.passing.into_iter().take(most.saturating_sub(self.counts[0]) as usize) {
            self.counts[0] += 1;
            for (expression, points) in expressions.iter().cloned().zip(series) {
                self.points += points.len();
                self.trajectories.push((run + 1, expression, points));
            }
        }
    }
}

#[inline]
fn add_counts(counts: &mut [u64; 3], more: [u64; 3]) {
    counts.iter_mut().zip(more).for_each(|(count, more)| *count += more);
}
