//! A sequential test of whether one probability is at least another.
//!
//! As with Wald (Sequential Analysis, 1947, chapter 6), only the runs in which just one of the two events happens tell
//! which is likelier. The difference of the probabilities is the share of such runs, times the first event's lead in
//! them. Each factor gets half of the risk. The events may depend on each other in any way.

use super::{Claim, Demand, Looks, MAX_RUNS, PATIENCE, Verdict};
use crate::statistics::{Clean, ConfidenceSequence, Interval};

/// The stopping rule for comparing two probabilities.
#[derive(Debug, Clone)]
pub struct Comparison {
    /// The demand on each of the two factors.
    demand: Demand,
    differing: ConfidenceSequence,
    leading: ConfidenceSequence,
    limit: u64,
}

/// In these methods, `alone` counts the runs that had only the first event, and those that had only the second.
impl Comparison {
    pub fn new(demand: Demand) -> Self {
        let confidence = demand.confidence.midpoint(1.0);
        let own = if demand.indifference.is_some() { MAX_RUNS } else { PATIENCE };
        // A width is reached within about this many runs, even by events that exclude each other.
        let own = demand.width.map_or(own, |width| own.max((1000.0 / (width * width)) as u64)).min(MAX_RUNS);
        Self {
            demand: Demand { confidence, ..demand },
            differing: ConfidenceSequence::new(confidence, Clean::Never),
            leading: ConfidenceSequence::new(confidence, Clean::Either).near(0.5),
            limit: demand.runs.or(demand.max_runs).unwrap_or(own),
        }
    }

    pub fn looks(&self) -> Looks {
        self.demand.runs.map_or_else(|| Looks::between(1, self.limit), Looks::only)
    }

    pub fn is_met(&self, alone: [u64; 2], runs: u64) -> bool {
        let is_enough = || {
            self.verdict(alone, runs) != Verdict::Undecided
                && self.demand.width.is_none_or(|width| self.interval(alone, runs).width() <= width)
        };
        runs >= self.limit || self.demand.runs.is_none() && is_enough()
    }

    /// Returns the interval for the first probability minus the second.
    pub fn interval(&self, [first, second]: [u64; 2], runs: u64) -> Interval {
        let differing = self.demand.interval(&self.differing, first + second, runs, runs);
        let Interval { low, high } = self.demand.interval(&self.leading, first, first + second, runs);
        let [low, high] = [low, high].map(|share| 2.0 * share - 1.0);
        Interval {
            low: low * if low < 0.0 { differing.high } else { differing.low },
            high: high * if high > 0.0 { differing.high } else { differing.low },
        }
    }

    pub fn verdict(&self, alone @ [first, second]: [u64; 2], runs: u64) -> Verdict {
        if self.demand.is_cut_short(runs) {
            return Verdict::Undecided;
        }
        let estimate = (first as f64 - second as f64) / runs as f64;
        Claim::AtLeast(0.0).verdict(self.interval(alone, runs), estimate, self.demand.indifference)
    }
}
