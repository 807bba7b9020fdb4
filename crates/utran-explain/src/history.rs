//! One run as jobs, attempts, versions and locks, from which timelines and explanations are made.
//!
//! Times are in the spec's unit. The numbers are positions in the lists of a [`History`], or in the graph.

mod builder;
mod chains;
mod controllers;
mod events;
mod wording;

use utran_graph::{AccessKind, ActorId, Cause, Columns, Graph, Item, Part, Transaction};
use utran_patterns::{Legend, TraceEvent, UnitLegend};
use utran_source::Span;

pub use self::chains::{ChainHistory, Relay};
pub use self::controllers::{ActionKind, ControllerHistory, Participant};
pub(crate) use self::events::controller_events;

/// An interval that has not ended has this as its end.
pub const OPEN: f64 = f64::INFINITY;

pub struct History<'a> {
    pub graph: &'a Graph,
    pub legend: &'a Legend,
    pub jobs: Vec<Job>,
    pub attempts: Vec<Attempt<'a>>,
    /// The versions are in the order of their writes. An item's initial version is not among them.
    pub versions: Vec<Version>,
    /// This lists the versions in the order in which they became visible.
    pub published: Vec<usize>,
    pub locks: Vec<Lock>,
    pub entries: Vec<Entry>,
    /// This is the latest cycle that formed in the wait-for graph.
    pub deadlock: Vec<WaitEdge>,
    pub controllers: ControllerHistory<'a>,
    pub chains: ChainHistory,
    /// The run is known up to this time.
    pub end: f64,
    /// The history was built from this many samples of the trace.
    pub samples: usize,
}

/// A job is one release of an actor. A release that was skipped is a job too.
#[derive(Default)]
pub struct Job {
    pub actor: ActorId,
    /// The copies of an actor count from 1.
    pub copy: usize,
    /// The jobs of a copy count from 1.
    pub number: u64,
    /// This is the time of the release without its jitter.
    pub nominal: f64,
    pub released: Option<f64>,
    /// This says when the job started, and on which worker.
    pub started: Option<(f64, usize)>,
    /// This says when the job ended or was lost, and by which event.
    pub ended: Option<(f64, TraceEvent)>,
    pub missed: Option<f64>,
    pub intervals: Vec<Interval>,
    pub attempts: Vec<usize>,
}

/// A job stays in one state throughout an interval.
#[derive(Clone, Copy)]
pub struct Interval {
    pub from: f64,
    pub to: f64,
    pub state: JobState,
    pub origin: Option<Span>,
    pub attempt: Option<usize>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum JobState {
    Jitter,
    /// The job is in its actor's queue, and waits for a worker.
    Held,
    Ready,
    Preempted,
    /// The job would be ready or preempted, but its partition is closed.
    Closed,
    /// The job has a CPU, which is being switched to it.
    Switching,
    Running,
    Undoing,
    Blocked(Item),
    /// The job keeps its CPU while it waits for a lock.
    Spinning(Item),
    Delayed,
    AwaitingDevice(usize),
    UsingDevice(Option<usize>),
    /// The job is in a step that a protocol has added.
    Waiting,
}

/// An attempt is one execution of a transaction or a compensation, from its beginning to its commit or abort.
pub struct Attempt<'a> {
    pub job: usize,
    pub unit: &'a UnitLegend,
    pub began: f64,
    /// This many versions had been published when the attempt took its snapshot, or else when it began.
    pub snapshot: usize,
    pub ended: Option<f64>,
    /// This is the position of its commit or abort among the entries.
    pub last_entry: Option<usize>,
    pub abort: Option<(Cause, Option<Conflict>)>,
    /// The attempt has committed, or has been aborted into a compensation with its writes in place.
    pub writes_stand: bool,
    pub reads: Vec<Read>,
    pub writes: Vec<usize>,
}

impl Attempt<'_> {
    /// Says whether the attempt ended before this entry. Times cannot decide that, since much can happen in one
    /// instant.
    pub fn has_ended_before(&self, entry: usize) -> bool {
        self.last_entry.is_some_and(|last| last < entry)
    }
}

/// Says why the concurrency control has chosen a victim.
#[derive(Clone)]
pub enum Conflict {
    Deadlock(Vec<WaitEdge>),
    /// The protocol does not let the victim wait for the holder.
    MayNotWait(WaitEdge, Option<Rank>),
    /// Another job wanted a lock that the victim held.
    Evicted(WaitEdge, Option<Rank>),
    /// An older job wanted the item that the victim was queueing for.
    Overtaken(WaitEdge),
    /// The victim failed validation on this item, because of the commit of this attempt.
    Invalid(Item, usize),
    /// The victim could not lock the whole database, since this job had it, or else since its snapshot was outdated.
    Busy(Option<usize>),
}

/// Says what puts the other job above the victim of a conflict. It is known only if the protocol has recorded it.
#[derive(Clone, Copy)]
pub enum Rank {
    Older,
    MoreUrgent,
}

/// This is an edge of the wait-for graph. The waiter and the holder are jobs.
#[derive(Clone, Copy)]
pub struct WaitEdge {
    pub waiter: usize,
    pub item: Item,
    pub holder: usize,
}

#[derive(Clone, Copy)]
pub struct Read {
    pub item: Item,
    /// This is the position of the part of the row that is read.
    pub part: usize,
    /// The read makes no dependency, since the scan that it belongs to reads this part only for its age.
    pub is_only_dated: bool,
    pub entry: usize,
    pub time: f64,
    pub version: Option<usize>,
    /// This is the entry of the last confirmation that has made the version fresh again.
    pub confirmation: Option<usize>,
    pub origin: Option<Span>,
}

pub struct Version {
    pub item: Item,
    pub part: usize,
    pub writer: usize,
    pub written: f64,
    /// This is the position of its write among the entries.
    pub entry: usize,
    pub origin: Option<Span>,
    /// If the item is derived, this is the read of its oldest input.
    pub input: Option<Read>,
    /// The age of the version counts from this time.
    pub dates_from: f64,
    /// This has the version's position among those published, and the version that it replaced.
    pub published: Option<(usize, Option<usize>)>,
    pub undone: Option<f64>,
}

pub struct Lock {
    pub item: Item,
    pub job: usize,
    pub is_exclusive: bool,
    pub from: f64,
    pub to: f64,
}

/// An entry records one event of a job.
#[derive(Clone, Copy)]
pub struct Entry {
    pub time: f64,
    pub event: TraceEvent,
    pub job: usize,
    pub attempt: Option<usize>,
    pub item: Option<Item>,
    /// If the event belongs to a step that works on data, this says how, and on which columns.
    pub operation: Option<(AccessKind, Columns)>,
    /// The detail is as the pattern recorded it, except that a time limit is in the spec's unit.
    pub detail: f64,
    pub origin: Option<Span>,
}

impl JobState {
    /// Returns the item whose lock the job waits for, if it does.
    pub fn wanted(self) -> Option<Item> {
        if let Self::Blocked(item) | Self::Spinning(item) = self { Some(item) } else { None }
    }

    pub fn has_a_cpu(self) -> bool {
        matches!(self, Self::Switching | Self::Running | Self::Undoing | Self::Spinning(_))
    }
}

impl Read {
    /// Returns the row and the part of it, which together have one line of versions.
    pub fn cell(&self) -> (Item, usize) {
        (self.item, self.part)
    }
}

impl Version {
    /// Returns the row and the part of it, which together have one line of versions.
    pub fn cell(&self) -> (Item, usize) {
        (self.item, self.part)
    }
}

impl<'a> History<'a> {
    /// Returns the transaction that an attempt is of.
    pub fn transaction_of(&self, attempt: &Attempt) -> Option<&'a Transaction> {
        self.graph.actors[self.jobs[attempt.job].actor].work_units().find(|declared| declared.name == attempt.unit.name)
    }

    pub fn part(&self, (item, part): (Item, usize)) -> Part {
        self.graph.data[item.data].parts[part]
    }

    /// Says whether the read is of a part that has an age.
    pub fn is_dated(&self, read: &Read) -> bool {
        matches!(self.part(read.cell()), Part::Value(_))
    }

    /// Returns the time from which the age of what was read counts.
    pub fn dates_from(&self, read: &Read) -> f64 {
        let written = read.version.map_or(0.0, |version| self.versions[version].dates_from);
        read.confirmation.map_or(written, |entry| self.entries[entry].time)
    }

    /// Returns the latest entry with this event.
    pub fn last(&self, event: TraceEvent) -> Option<Entry> {
        self.entries.iter().rfind(|entry| entry.event == event).copied()
    }
}
