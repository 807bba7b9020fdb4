//! What the runs have shown about one query so far.

use serde::{Deserialize, Serialize};

use utran_sim::statistics::Moments;
use utran_sim::watch::Observation;

/// Of all the trajectories of one query.
pub const MAX_POINTS: usize = 10_000_000;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Evidence {
    pub runs: u64,
    pub steps: u64,
    /// The runs in which its first event happened, its second, and both. A trajectory that passes is a first event.
    pub counts: [u64; 3],
    pub moments: Moments,
    /// Each with its run, from 1, and its expression.
    pub trajectories: Vec<(u64, String, Vec<[f64; 2]>)>,
    pub points: usize,
    pub is_complete: bool,
    /// Counts from 0.
    pub failed_run: Option<u64>,
}

/// From some consecutive runs.
#[derive(Default)]
pub struct Findings {
    pub steps: u64,
    counts: [u64; 3],
    /// One by one, since a sum of doubles depends on how they are grouped.
    values: Vec<f64>,
    /// Each with the number of its run.
    passing: Vec<(u64, Vec<Vec<[f64; 2]>>)>,
}

impl Findings {
    #[inline]
    pub fn add(&mut self, run: u64, first: Observation, second: Option<Observation>) {
        let second = matches!(second, Some(Observation::Truth(true)));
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

    /// Keeps the trajectories of these expressions in the first `most` runs that pass.
    pub fn add(&mut self, runs: u64, later: Findings, expressions: &[String], most: u64) {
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
