//! One run, event by event, as users get it.

use serde::Serialize;

/// A timeline shows a part of one run. Its times are in seconds, or in the spec's own unit.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Timeline {
    /// This is the seed of the check or simulation that has the run.
    pub seed: u64,
    /// This is the number of the run among those with its seed. Runs count from 1.
    pub run: u64,
    /// If a search has found the run, this is the id of what it was found for. The seed and the run are 0 then.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub counterexample: Option<String>,
    /// Each of these clauses names something that a kept run says and the design does not allow.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub misfits: Vec<String>,
    /// This is false if nothing in the design is about time. Then the times say no more than the order of the events.
    #[serde(rename = "timed")]
    pub is_timed: bool,
    /// The part of the run that is shown starts at this time.
    pub from: f64,
    /// The part of the run that is shown ends at this time.
    pub to: f64,
    /// The events are in the order in which they happen.
    pub events: Vec<Event>,
    /// The stretches say what each job did between its events, and then which locks were held. They are cut to the
    /// times from `from` to `to`.
    pub stretches: Vec<Stretch>,
}

/// An event is something that happens at one instant of a run.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Event {
    /// The time counts from the start of the run.
    pub time: f64,
    /// The kind is a word such as `release`, `read` or `violation`. The manual lists the kinds, and later versions may
    /// add some.
    pub kind: &'static str,
    /// This names the actor or the object that has the event, as the spec does, or is `environment`.
    pub actor: Option<String>,
    /// This names the job that has the event. `T[2]#3` is the third job of the second copy of `T`.
    pub job: Option<String>,
    /// This names the data item that the event is about, such as `cell[33]`.
    pub item: Option<String>,
    /// For a `violation`, this is the id of the property that the run violates here for the first time.
    pub property: Option<String>,
    /// The text describes the event, and follows the name of the job or object in a sentence. Its wording may change.
    pub text: String,
    /// The event comes from this line of `Spec::to_text`, or of [`Self::file`]. Lines count from 1.
    pub line: Option<usize>,
    /// If the line is in an included file or is a row of a table, this is that file's path from the spec's folder.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// If an object or the environment acts, this is the message, state, assignment or note that the event is about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subject: Option<String>,
    /// This names the object that a message is sent to, or the actor that is run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub to: Option<String>,
}

/// A stretch is an interval of time in which a job stays in one state, or holds a lock.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Stretch {
    /// The stretch starts at this time.
    pub from: f64,
    /// The stretch ends at this time.
    pub to: f64,
    /// The kind is a word such as `running`, `blocked` or `shared_lock`. The manual lists the kinds, and later versions
    /// may add some.
    pub kind: &'static str,
    /// This names the job's actor, as the spec does.
    pub actor: String,
    /// This names the job, as [`Event::job`] does.
    pub job: String,
    /// This is the absolute deadline of the job, if it has one.
    pub deadline: Option<f64>,
    /// This is the CPU that the job's actor is pinned to, if it is pinned.
    pub cpu: Option<i64>,
    /// This names the data item that the job has locked, or waits for.
    pub item: Option<String>,
    /// The text describes the stretch. Its wording may change.
    pub text: String,
    /// The job is at this line of `Spec::to_text`, or of [`Self::file`]. Lines count from 1.
    pub line: Option<usize>,
    /// If the line is in an included file or is a row of a table, this is that file's path from the spec's folder.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
}

impl Event {
    pub(crate) fn new(time: f64, kind: &'static str, text: String) -> Self {
        Self {
            time,
            kind,
            actor: None,
            job: None,
            item: None,
            property: None,
            text,
            line: None,
            file: None,
            subject: None,
            to: None,
        }
    }
}
