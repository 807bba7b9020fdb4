//! The explanation of one violation, as users get it.

use std::collections::BTreeMap;

use serde::Serialize;
use utran_sim::Method;

use crate::timeline::Timeline;

/// An `Account` explains one violation: it lists the events that have caused it, and may suggest a remedy.
///
/// `Spec::explain` makes one for each violated property. The wording may change from release to release.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Account {
    /// This is the id of the violated property, such as `deadline/T`.
    pub property: String,
    /// The violation happens at this time, in seconds or in the spec's own unit. Of the simulated runs of the check,
    /// none has it sooner.
    pub time: f64,
    /// The summary says in one sentence what goes wrong.
    pub summary: String,
    /// The steps say how the run comes to the violation.
    pub steps: Vec<Step>,
    /// These are the edges of the cycle: in the direct serialization graph for an isolation anomaly, and in the
    /// wait-for graph for a deadlock. There are none for other violations.
    pub cycle: Vec<Edge>,
    /// If the worst-case search has found the run, these clauses say what must come together in it.
    pub coincidences: Vec<String>,
    /// The remedy is a change that is proved to mend the violation, or else one that the cause suggests.
    pub remedy: Option<Remedy>,
    /// For an isolation anomaly, these are further changes that are proved to mend it.
    pub alternatives: Vec<Remedy>,
    /// Under the protocol of a database that speaks SQL, this script has the same conflicts on the real one. A violation
    /// that rests on times has none.
    pub sql: Option<String>,
    /// This is the change that the cause suggests, whatever a check of it has shown.
    #[doc(hidden)]
    #[serde(skip)]
    pub suggestion: Option<Remedy>,
    /// For each actor with `copies any`, this says how many copies the run has.
    #[serde(skip)]
    pub copies: Vec<(String, usize)>,
    /// If the worst-case search has found the run, this is the seed of its check and the method that was asked for.
    #[doc(hidden)]
    #[serde(skip)]
    pub search: Option<(u64, Method)>,
    /// With these two times as its `from` and `to`, a [`Simulation`](crate::simulation::Simulation) shows the causes
    /// and the violation. They are written as in a spec.
    pub window: [String; 2],
    /// The timeline has everything that happens around the violation, and says which run that is.
    pub timeline: Timeline,
}

/// A step is one line of an explanation.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Step {
    /// The step happens or starts at this time. A step that only continues the one before it has no time.
    pub time: Option<f64>,
    /// The text says in one sentence what happens.
    pub text: String,
    /// The step is about this line of `Spec::to_text`, or of [`Self::file`]. Lines count from 1.
    pub line: Option<usize>,
    /// If the line is in an included file or is a row of a table, this is that file's path from the spec's folder.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
}

/// An edge of a cycle says that one transaction has to come after another in any serial order, or waits for it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Edge {
    /// This names the transaction that has to come first, or the one that waits.
    pub from: String,
    /// This names the transaction that has to come second, or the one that is waited for.
    pub to: String,
    /// The kind is `write-write`, `write-read` or `read-write` for a dependency, and `waits` in a deadlock.
    pub kind: &'static str,
    /// This names the data item that the two transactions conflict over.
    pub item: String,
}

/// A remedy is a change to the design that is worth trying. Unless it has a proof, it may not be enough.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Remedy {
    /// The advice describes the change in words.
    pub advice: String,
    /// `Loader::set` takes these names and values to try the remedy. There are none if the spec has to be edited.
    pub settings: BTreeMap<String, String>,
    /// This is true if the property is proved for the design with this change. Only then has the change been checked.
    #[serde(rename = "proved")]
    pub is_proved: bool,
    /// The change violates the properties with these ids, which the design as it stands is not known to.
    pub breaks: Vec<String>,
    /// A brief check has not decided the properties with these ids, which are not known to be violated without the change.
    pub unsettles: Vec<String>,
    /// For a change of locks or levels, this says what it costs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<Cost>,
}

/// What a remedy costs, as random runs show it. Each pair has the mean over all jobs without the change, and with it.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Cost {
    /// A job waits this long for locks, in seconds or in the spec's own unit.
    pub lock_wait: [f64; 2],
    /// A job is aborted by a conflict this many times.
    pub aborts: [f64; 2],
}

// No mean is NaN.
impl Eq for Cost {}

impl Cost {
    #[doc(hidden)]
    pub fn new(lock_wait: [f64; 2], aborts: [f64; 2]) -> Self {
        Self { lock_wait, aborts }
    }
}

impl Remedy {
    /// Makes a remedy that has not been checked.
    #[doc(hidden)]
    pub fn new(advice: String, settings: BTreeMap<String, String>) -> Self {
        Self { advice, settings, is_proved: false, breaks: Vec::new(), unsettles: Vec::new(), cost: None }
    }
}
