//! Sequential stopping rules, which say when to stop making runs and what may be claimed then.
//!
//! A rule sees only counts, and only at its [`Looks`], so where it stops depends on the runs and on nothing else.

mod comparison;
mod looks;

pub use comparison::Comparison;
pub use looks::Looks;

use crate::statistics::{self, Clean, ConfidenceSequence, Interval};

/// The most runs that a job can make.
pub const MAX_RUNS: u64 = 1_000_000_000_000;
/// A test that is still open is given up after this many runs, at the earliest.
const PATIENCE: u64 = 100_000;
/// A test that is still open is not given up before this many events would be expected at its threshold.
const PATIENCE_IN_EVENTS: f64 = 100.0;

/// What a check has shown about a property or a query.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Verdict {
    /// The property is proved. Where the question is about a probability, its confidence interval lies on the side of
    /// the threshold that is claimed.
    Holds,
    /// A run shows the bad event. Where some probability of it is tolerated, the confidence interval lies on the wrong
    /// side of the threshold.
    Violated,
    /// The property has been neither shown to hold nor shown to be violated.
    Undecided,
}

/// The precision that is asked of the runs, and the limits on their number.
#[derive(Debug, Clone, Copy)]
pub struct Demand {
    pub confidence: f64,
    /// The number of runs, if it is fixed beforehand.
    pub runs: Option<u64>,
    /// The most runs, in place of a rule's own limit.
    pub max_runs: Option<u64>,
    /// The widest that an interval may be, from end to end.
    pub width: Option<f64>,
    /// Half the width of the indifference region. Within this distance of a threshold, either verdict will do.
    pub indifference: Option<f64>,
}

/// The hypothesis of a test, which compares a probability with a threshold.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Claim {
    AtMost(f64),
    AtLeast(f64),
}

/// The stopping rule for estimating or testing one probability.
#[derive(Debug, Clone)]
pub struct Rule {
    demand: Demand,
    claim: Option<Claim>,
    sequence: ConfidenceSequence,
    limit: u64,
}

impl Demand {
    /// Returns a demand for this confidence and nothing else.
    pub fn at(confidence: f64) -> Self {
        Self { confidence, runs: None, max_runs: None, width: None, indifference: None }
    }

    /// Returns the width of interval at which a rule can stop. A test is decided once either end is within the
    /// indifference of the estimate.
    fn narrowest(self) -> Option<f64> {
        self.width.into_iter().chain(self.indifference.map(|distance| 2.0 * distance)).reduce(f64::min)
    }

    /// Returns the interval for `count` events in `out_of` trials. Clopper–Pearson intervals are narrower than those of
    /// a confidence sequence, but are valid only after just the number of runs that was fixed.
    fn interval(self, sequence: &ConfidenceSequence, count: u64, out_of: u64, runs: u64) -> Interval {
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

    /// Decides the claim if the interval keeps out of the far side of the indifference region, and the estimate is on
    /// the near side of the threshold.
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
    /// Returns a rule that goes on until the interval is as narrow as is demanded.
    pub fn estimate(demand: Demand, clean: Clean) -> Self {
        Self::new(Demand { indifference: None, ..demand }, None, ConfidenceSequence::new(demand.confidence, clean))
    }

    /// Returns a rule that goes on until the claim is decided and the interval is as narrow as is demanded.
    ///
    /// It returns `None` if the indifference region reaches past 0 or 1. One verdict could then never be wrong, and
    /// would be given without evidence.
    pub fn test(demand: Demand, claim: Claim) -> Option<Self> {
        let threshold = claim.threshold();
        let clean = if threshold <= 0.5 { Clean::Never } else { Clean::Always };
        let is_inside = |slack: f64| threshold - slack >= 0.0 && threshold + slack <= 1.0;
        is_inside(demand.indifference.unwrap_or(0.0))
            .then(|| Self::new(demand, Some(claim), ConfidenceSequence::new(demand.confidence, clean).near(threshold)))
    }

    fn new(demand: Demand, claim: Option<Claim>, sequence: ConfidenceSequence) -> Self {
        let sequence = demand.narrowest().into_iter().fold(sequence, ConfidenceSequence::aiming_at);
        let patience = claim.filter(|_| demand.indifference.is_none()).map(|claim| match rarity(claim) {
            Some(rarity) => PATIENCE.max((PATIENCE_IN_EVENTS / rarity).round() as u64),
            None => PATIENCE,
        });
        let own = patience.max(sequence.runs_to_width()).unwrap_or(1).min(MAX_RUNS);
        Self { limit: demand.runs.or(demand.max_runs).unwrap_or(own), demand, claim, sequence }
    }

    /// Returns the number of runs after which the rule stops, whatever they show.
    pub fn limit(&self) -> u64 {
        self.limit
    }

    /// Returns the number of runs that decide the claim at the latest, if they all agree with it.
    pub fn clean_runs(&self) -> Option<u64> {
        Some(statistics::clean_runs_needed(rarity(self.claim?)?, self.demand.confidence))
    }

    pub fn looks(&self) -> Looks {
        match self.demand.runs {
            Some(runs) => Looks::only(runs),
            None => Looks::between(1, self.limit).also(self.clean_runs()),
        }
    }

    /// Returns whether the rule stops after `count` events in this many runs.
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

    /// Returns the verdict after `count` events in this many runs, or `None` if the rule only estimates.
    pub fn verdict(&self, count: u64, runs: u64) -> Option<Verdict> {
        let claim = self.claim?;
        Some(match self.demand.is_cut_short(runs) {
            // The interval at the end may use all the risk, so none is left for a verdict before it.
            true => Verdict::Undecided,
            false => claim.verdict(self.interval(count, runs), count as f64 / runs as f64, self.demand.indifference),
        })
    }
}

/// Returns how far the claim's threshold is from 0 or 1, unless it is one of them.
fn rarity(claim: Claim) -> Option<f64> {
    Some(claim.threshold().min(1.0 - claim.threshold())).filter(|rarity| *rarity > 0.0)
}

impl std::fmt::Display for Verdict {
    /// Writes the verdict in lower case, as it stands in the JSON output.
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.pad(match self {
            Self::Holds => "holds",
            Self::Violated => "violated",
            Self::Undecided => "undecided",
        })
    }
}
