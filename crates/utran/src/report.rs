//! Verdicts, with what they rest on.

use utran_graph::{Property, as_f64};
use utran_smc::internal::statistics::Interval;

use crate::{Diagnostic, Margins, Verdict};

/// The result of [`Spec::check`](crate::Spec::check).
#[derive(Debug, Clone, PartialEq)]
pub struct Report {
    pub(crate) name: String,
    pub(crate) seed: u64,
    pub(crate) runs: u64,
    pub(crate) planned_runs: u64,
    pub(crate) is_sequential: bool,
    pub(crate) confidence: f64,
    pub(crate) horizon: Option<f64>,
    pub(crate) has_units: bool,
    pub(crate) leaves_out_phantoms: bool,
    pub(crate) outcomes: Vec<Outcome>,
    /// For each property, the time and the run, from 1, at which its event came soonest.
    pub(crate) soonest: Vec<Option<(f64, u64)>>,
    pub(crate) margins: Margins,
    pub(crate) warnings: Vec<Diagnostic>,
}

/// What the runs showed about one property's bad event.
#[derive(Debug, Clone, PartialEq)]
pub struct Outcome {
    id: String,
    event: String,
    verdict: Option<Verdict>,
    count: u64,
    exercised: u64,
    interval: Interval,
    tolerance: Option<f64>,
}

impl Report {
    /// Of the system.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// `Violated` if any property is, else `Undecided` if any is, and else `Holds`.
    pub fn verdict(&self) -> Verdict {
        let is_given = |verdict: &Verdict| self.outcomes.iter().any(|outcome| outcome.verdict == Some(*verdict));
        [Verdict::Violated, Verdict::Undecided].into_iter().find(is_given).unwrap_or(Verdict::Holds)
    }

    /// One for each property, in the order of the spec.
    pub fn outcomes(&self) -> &[Outcome] {
        &self.outcomes
    }

    /// That of the property with this id, such as `deadline/Control`.
    pub fn outcome(&self, id: &str) -> Option<&Outcome> {
        self.outcomes.iter().find(|outcome| outcome.id == id)
    }

    /// How much room the design had, and what it paid, in the runs that were counted.
    pub fn margins(&self) -> &Margins {
        &self.margins
    }

    /// Those of the spec, and then those about properties that held only because their situation never arose.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    /// What the spec's isolation level forbids too, but no verdict covers. That is `phantoms`, for `snapshot` and
    /// `serializable`: they need predicates, and a spec has only items.
    pub fn not_modelled(&self) -> &[&str] {
        if self.leaves_out_phantoms { &["phantoms"] } else { &[] }
    }

    /// The seed that repeats these runs.
    pub fn seed(&self) -> u64 {
        self.seed
    }

    /// The runs that were counted.
    pub fn runs(&self) -> u64 {
        self.runs
    }

    /// More than [`Self::runs`] if the check was cancelled.
    pub fn planned_runs(&self) -> u64 {
        self.planned_runs
    }

    /// Whether it made all the runs that it meant to.
    pub fn is_complete(&self) -> bool {
        self.runs == self.planned_runs
    }

    /// Whether the number of runs depended on what they showed. The intervals allow for that.
    pub fn is_sequential(&self) -> bool {
        self.is_sequential
    }

    /// The confidence of each interval on its own, between 0 and 1.
    pub fn confidence(&self) -> f64 {
        self.confidence
    }

    /// How long each run lasted, or `None` if it lasted until every job had ended.
    pub fn horizon(&self) -> Option<f64> {
        self.horizon
    }

    /// Whether times are in seconds. If not, the spec gives its times as bare numbers, and so does the report.
    pub fn is_in_seconds(&self) -> bool {
        self.has_units
    }
}

impl Outcome {
    pub(crate) fn new(
        property: &Property,
        verdict: Option<Verdict>,
        count: u64,
        exercised: u64,
        interval: Interval,
    ) -> Self {
        let (id, event, tolerance) = (property.id.clone(), property.event.clone(), property.tolerance.map(as_f64));
        Self { id, event, verdict, count, exercised, interval, tolerance }
    }

    /// Such as `deadline/Control`.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The bad event in words, such as "Control misses its deadline".
    pub fn event(&self) -> &str {
        &self.event
    }

    /// `None` for a measure, such as `aborts/Control`.
    pub fn verdict(&self) -> Option<Verdict> {
        self.verdict
    }

    /// The runs in which the event happened.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// How often the situation that it is about arose, in all runs together: the jobs or reads that were judged, the
    /// aborts that had to be recovered from, and so on.
    pub fn exercised(&self) -> u64 {
        self.exercised
    }

    /// The lower end of the confidence interval for the probability that the event happens within the horizon.
    pub fn low(&self) -> f64 {
        self.interval.low
    }

    /// The upper end of that interval. This is the bound that a `Holds` comes with.
    pub fn high(&self) -> f64 {
        self.interval.high
    }

    /// The probability up to which a `require` tolerates the event.
    pub fn tolerance(&self) -> Option<f64> {
        self.tolerance
    }
}
