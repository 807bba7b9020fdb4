//! One run, event by event, as users get it.

use serde::Serialize;

/// A part of one run.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Timeline {
    /// That of the check, or simulation, that has this run.
    pub seed: u64,
    /// Counts from 1.
    pub run: u64,
    /// The id of the property, if a search has found this run for it. The seed and the run are 0 then.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub counterexample: Option<String>,
    /// False if nothing in the design is about time. Then the times say no more than the order does.
    #[serde(rename = "timed")]
    pub is_timed: bool,
    /// Where the part starts.
    pub from: f64,
    /// Where it ends.
    pub to: f64,
    /// In their order.
    pub events: Vec<Event>,
    /// What each job did in between, and then the locks that were held. They are cut to the part.
    pub stretches: Vec<Stretch>,
}

/// Something that happens at one instant.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Event {
    /// From the start of the run.
    pub time: f64,
    /// Such as `release`, `read` or `violation`. The manual lists them, and later versions may add some.
    pub kind: &'static str,
    /// As in the spec. It can be an object, or `environment`.
    pub actor: Option<String>,
    /// `T[2]#3` is the third job of the second copy of `T`.
    pub job: Option<String>,
    /// Such as `cell[33]`.
    pub item: Option<String>,
    /// For a `violation`, the id of the property whose event this run shows here for the first time.
    pub property: Option<String>,
    /// What follows the job's name in a sentence. Its wording may change.
    pub text: String,
    /// In `Spec::to_text`, from 1.
    pub line: Option<usize>,
    /// For what an object or the environment does: the message, state, assignment or note that it is about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subject: Option<String>,
    /// The object that a message is sent to, or the actor that is run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub to: Option<String>,
}

/// A time in which a job does one thing, or holds a lock.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Stretch {
    /// Its start.
    pub from: f64,
    /// Its end.
    pub to: f64,
    /// Such as `running`, `blocked` or `shared_lock`. The manual lists them, and later versions may add some.
    pub kind: &'static str,
    /// As in the spec.
    pub actor: String,
    /// As in an [`Event`].
    pub job: String,
    /// When the job's deadline is.
    pub deadline: Option<f64>,
    /// The CPU that its actor is pinned to.
    pub cpu: Option<i64>,
    /// What is locked, or waited for.
    pub item: Option<String>,
    /// Its wording may change.
    pub text: String,
    /// In `Spec::to_text`, from 1.
    pub line: Option<usize>,
}

impl Event {
    pub(crate) fn new(time: f64, kind: &'static str, text: String) -> Self {
        let (actor, job, item, property, line, subject, to) = Default::default();
        Self { time, kind, actor, job, item, property, text, line, subject, to }
    }
}
