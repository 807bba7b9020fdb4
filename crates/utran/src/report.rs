//! Verdicts, with what they rest on.

use crate::{Diagnostic, Margins, Outcome, Proof, Spec, Verdict};

/// The result of [`Spec::check`](crate::Spec::check).
///
/// ```
/// use utran::{Check, Method, Spec, Verdict};
///
/// let spec = Spec::parse("transaction T { copies 2  deadline 3  begin  compute takes 1..2  commit }")?;
/// let report = spec.check(Check::new().method(Method::Exhaustive))?;
/// assert_eq!(report.verdict(), Verdict::Violated);
/// assert_eq!(spec.explain(&report)?[0].property, "deadline/T");
/// # Ok::<(), utran::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Report {
    pub(crate) name: String,
    pub(crate) seed: u64,
    pub(crate) runs: u64,
    pub(crate) planned_runs: u64,
    pub(crate) is_sequential: bool,
    pub(crate) was_stopped: bool,
    /// Whether a search has used up its budget, with something left open.
    pub(crate) is_over_budget: bool,
    pub(crate) confidence: f64,
    pub(crate) horizon: Option<f64>,
    pub(crate) has_units: bool,
    pub(crate) is_timed: bool,
    pub(crate) leaves_out_phantoms: bool,
    pub(crate) outcomes: Vec<Outcome>,
    pub(crate) proof: Option<Proof>,
    pub(crate) margins: Margins,
    pub(crate) warnings: Vec<Diagnostic>,
}

impl Report {
    pub(crate) fn new(spec: &Spec, seed: u64, confidence: f64, outcomes: Vec<Outcome>) -> Self {
        Self {
            name: spec.graph.name.clone(),
            seed,
            runs: 0,
            planned_runs: 0,
            is_sequential: false,
            was_stopped: false,
            is_over_budget: false,
            confidence,
            horizon: None,
            has_units: spec.graph.has_units,
            is_timed: !spec.graph.is_timeless(),
            leaves_out_phantoms: spec.graph.database.isolation.forbids_phantoms(),
            outcomes,
            proof: None,
            margins: Margins::default(),
            warnings: spec.warnings().into(),
        }
    }

    /// Of the system.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// `Violated` if any property is, else `Undecided` if any is, and else `Holds`.
    pub fn verdict(&self) -> Verdict {
        let is_given = |verdict: &Verdict| self.outcomes.iter().any(|outcome| outcome.verdict == Some(*verdict));
        [Verdict::Violated, Verdict::Undecided].into_iter().find(is_given).unwrap_or(Verdict::Holds)
    }

    /// One for each property, in the order of the spec. [`Method::Exhaustive`](crate::Method::Exhaustive) adds `recovery/A` for each actor.
    pub fn outcomes(&self) -> &[Outcome] {
        &self.outcomes
    }

    /// That of the property with this id, such as `deadline/Control`.
    pub fn outcome(&self, id: &str) -> Option<&Outcome> {
        let id = utran_source::normalized(id);
        self.outcomes.iter().find(|outcome| outcome.id == id)
    }

    /// How much room the design had, and what it paid, in the runs that were counted.
    pub fn margins(&self) -> &Margins {
        &self.margins
    }

    /// What the search has shown besides verdicts, if there was one.
    pub fn proof(&self) -> Option<&Proof> {
        self.proof.as_ref()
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

    /// The runs that were counted. [`Method::Exhaustive`](crate::Method::Exhaustive) makes none.
    pub fn runs(&self) -> u64 {
        self.runs
    }

    /// More than [`Self::runs`] if the check was cancelled.
    pub fn planned_runs(&self) -> u64 {
        self.planned_runs
    }

    /// False if it was cancelled before it had made all its runs and searches.
    pub fn is_complete(&self) -> bool {
        self.runs == self.planned_runs && !self.was_stopped
    }

    /// Whether the number of runs depended on what they showed. The intervals allow for that.
    pub fn is_sequential(&self) -> bool {
        self.is_sequential
    }

    /// The confidence of each interval on its own, between 0 and 1.
    pub fn confidence(&self) -> f64 {
        self.confidence
    }

    /// How long each run lasted, or `None` if it lasted until every job had ended, or there were none.
    pub fn horizon(&self) -> Option<f64> {
        self.horizon
    }

    /// False if nothing in the design is about time. Then the horizon is about how many steps each machine gets.
    pub fn is_timed(&self) -> bool {
        self.is_timed
    }

    /// Whether times are in seconds. If not, the spec gives its times as bare numbers, and so does the report.
    pub fn is_in_seconds(&self) -> bool {
        self.has_units
    }
}
