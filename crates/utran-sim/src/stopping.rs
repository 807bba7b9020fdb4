//! When to stop making runs, and what may be claimed then.
//!
//! A rule sees only counts, and only at its [`Looks`], so where it stops depends on the runs and on nothing else.

mod comparison;
mod looks;

pub use comparison::Comparison;
pub use looks::Looks;

use crate::statistics::{self, Clean, Interval, Sequence};

pub const MAX_RUNS: u64 = 1_000_000_000_000;
/// A test that is still open is given up after this many runs,
const PATIENCE: u64 = 100_000;
/// or when this many events would be expected at its threshold, if that is later.
const PATIENCE_IN_EVENTS: f64 = 100.0;

/// What has been shown about a property or a claim.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Verdict {
    /// It is proved or, where the question is about probability, the interval lies on the side that is claimed.
    Holds,
    /// A run shows the bad event or, where some probability is tolerated, the interval lies on the other side.
    Violated,
    /// Neither has been shown.
    Undecided,
}

/// What is asked of the runs.
#[derive(Debug, Clone, Copy)]
pub struct Demand {
    pub confidence: f64,
    /// If they are fixed beforehand.
    pub runs: Option<u64>,
    /// In place of a rule's own limit.
    pub max_runs: Option<u64>,
    pub width: Option<f64>,
    /// Within this distance of a threshold, either verdict will do.
    pub indifference: Option<f64>,
}

/// What is tested.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Claim {
    AtMost(f64),
    AtLeast(f64),
}

/// For one probability.
#[derive(Debug, Clone)]
pub struct Rule {
    demand: Demand,
    claim: Option<Claim>,
    sequence: Sequence,
    limit: u64,
}

impl Demand {
    /// Only the confidence.
    pub fn at(confidence: f64) -> Self {
        Self { confidence, runs: None, max_runs: None, width: None, indifference: None }
    }

    /// That which lets a rule stop. A test is decided once either end is within the indifference of the estimate.
    fn narrowest(self) -> Option<f64> {
        self.width.into_iter().chain(self.indifference.map(|distance| 2.0 * distance)).reduce(f64::min)
    }

    /// Clopper and Pearson's intervals are narrower, but only for those who make all the runs that they said.
    fn interval(self, sequence: &Sequence, count: u64, out_of: u64, runs: u64) -> Interval {
        match self.runs == Some(runs) {
            true => statistics::interval(count, out_of, self.confidence),
            false => sequence.interval(count, out_of),
        }
    }

    fn is_cut_short(self, runs: u64) -> bool {
        self.runs.is_some_and(|planned| runs < planned)
    }
}

impl Claim {
    pub fn threshold(self) -> f64 {
        let (Self::AtMost(threshold) | Self::AtLeast(threshold)) = self;
        threshold
    }

    /// The interval must keep out of the far side of the region of indifference, and the estimate be on the near side.
    fn verdict(self, Interval { low, high }: Interval, estimate: f64, indifference: Option<f64>) -> Verdict {
        let (low, estimate, high, threshold) = match self {
            Self::AtMost(threshold) => (low, estimate, high, threshold),
            Self::AtLeast(threshold) => (-high, -estimate, -low, -threshold),
        };
        let slack = indifference.unwrap_or(0.0);
        if high <= threshold + slack && estimate <= threshold {
            Verdict::Holds
        } else if low > threshold - slack && estimate > threshold {
            Verdict::Violated
        } else {
            Verdict::Undecided
        }
    }
}

impl Rule {
    /// Goes on until the interval is as narrow as is demanded.
    pub fn estimate(demand: Demand, clean: Clean) -> Self {
        Self::new(Demand { indifference: None, ..demand }, None, Sequence::new(demand.confidence, clean))
    }

    /// Goes on until the claim is decided too. There is none if the region of indifference reaches past 0 or 1: one
    /// verdict could then never be wrong, and would be given for nothing.
    pub fn test(demand: Demand, claim: Claim) -> Option<Self> {
        let threshold = claim.threshold();
        let clean = if threshold <= 0.5 { Clean::Never } else { Clean::Always };
        let is_inside = |slack: f64| threshold - slack >= 0.0 && threshold + slack <= 1.0;
        is_inside(demand.indifference.unwrap_or(0.0))
            .then(|| Self::new(demand, Some(claim), Sequence::new(demand.confidence, clean).near(threshold)))
    }

    fn new(demand: Demand, claim: Option<Claim>, sequence: Sequence) -> Self {
        let sequence = demand.narrowest().into_iter().fold(sequence, Sequence::aiming_at);
        let patience = claim.filter(|_| demand.indifference.is_none()).map(|claim| match rarity(claim) {
            Some(rarity) => PATIENCE.max((PATIENCE_IN_EVENTS / rarity).round() as u64),
            None => PATIENCE,
        });
        let own = patience.max(sequence.runs_to_width()).unwrap_or(1).min(MAX_RUNS);
        Self { limit: demand.runs.or(demand.max_runs).unwrap_or(own), demand, claim, sequence }
    }

    /// After this many runs it stops, whatever they show.
    pub fn limit(&self) -> u64 {
        self.limit
    }

    /// The runs that decide its claim at the latest if they all agree.
    pub fn clean_runs(&self) -> Option<u64> {
        Some(statistics::clean_runs_needed(rarity(self.claim?)?, self.demand.confidence))
    }

    pub fn looks(&self) -> Looks {
        match self.demand.runs {
            Some(runs) => Looks::only(runs),
            None => Looks::between(1, self.limit).also(self.clean_runs()),
        }
    }

    pub fn is_met(&self, count: u64, runs: u64) -> bool {
        let is_enough = || {
            self.verdict(count, runs) != Some(Verdict::Undecided)
                && self.demand.width.is_none_or(|width| self.interval(count, runs).width() <= width)
        };
        runs >= self.limit || self.demand.runs.is_none() && is_enough()
    }

    pub fn interval(&self, count: u64, runs: u64) -> Interval {
        self.demand.interval(&self.sequence, count, runs, runs)
    }

    /// An estimate has none.
    pub fn verdict(&self, count: u64, runs: u64) -> Option<Verdict> {
        let claim = self.claim?;
        Some(match self.demand.is_cut_short(runs) {
            // The interval at the end may use all the risk, so none is left for a verdict before it.
            true => Verdict::Undecided,
            false => claim.verdict(self.interval(count, runs), count as f64 / runs as f64, self.demand.indifference),
        })
    }
}

/// How far its threshold is from 0 or 1, unless it is one of them.
fn rarity(claim: Claim) -> Option<f64> {
    Some(claim.threshold().min(1.0 - claim.threshold())).filter(|rarity| *rarity > 0.0)
}

impl std::fmt::Display for Verdict {
    /// As in the JSON.
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.pad(match self {
            Self::Holds => "holds",
            Self::Violated => "violated",
            Self::Undecided => "undecided",
        })
    }
}
