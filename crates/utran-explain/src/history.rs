//! One run as jobs, attempts, versions and locks: what timelines and accounts are told from.
//!
//! Times are in the spec's unit. The numbers are positions in the lists of a [`History`], or in the graph.

mod names;
mod reasons;
mod retell;
mod scene;

use utran_graph::{Cause, Graph, Item};
use utran_patterns::{Legend, TraceEvent, UnitLegend};
use utran_source::Span;

pub use self::scene::{Party, Scene, What};

/// The end of what has not ended.
pub const OPEN: f64 = f64::INFINITY;

pub struct History<'a> {
    pub graph: &'a Graph,
    pub legend: &'a Legend,
    pub jobs: Vec<Job>,
    pub attempts: Vec<Attempt<'a>>,
    /// In the order of their writes. An item's initial version is not among them.
    pub versions: Vec<Version>,
    /// The versions in the order in which they became visible.
    pub published: Vec<usize>,
    pub locks: Vec<Lock>,
    pub entries: Vec<Entry>,
    /// The latest cycle of waiting that formed.
    pub deadlock: Vec<Waits>,
    pub scene: Scene<'a>,
    /// How far the run is known.
    pub end: f64,
    /// How many it was told from.
    pub samples: usize,
}

/// A release that was skipped has one too.
#[derive(Default)]
pub struct Job {
    pub actor: usize,
    /// This and the next count from 1.
    pub copy: usize,
    pub number: u64,
    pub nominal: f64,
    pub released: Option<f64>,
    /// With its worker.
    pub started: Option<(f64, usize)>,
    /// When, and by what, it ended or was lost.
    pub ended: Option<(f64, TraceEvent)>,
    pub missed: Option<f64>,
    pub spells: Vec<Spell>,
    pub attempts: Vec<usize>,
}

/// A stretch of a job's life in which it does one thing.
#[derive(Clone, Copy)]
pub struct Spell {
    pub from: f64,
    pub to: f64,
    pub doing: Doing,
    pub origin: Option<Span>,
    pub attempt: Option<usize>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Doing {
    Jitter,
    Held,
    Ready,
    Preempted,
    Running,
    Undoing,
    Blocked(Item),
    Delayed,
    AwaitingDevice(usize),
    UsingDevice(Option<usize>),
    /// In a step that a protocol has added.
    Waiting,
}

pub struct Attempt<'a> {
    pub job: usize,
    pub unit: &'a UnitLegend,
    pub began: f64,
    /// How many versions had been published by then.
    pub snapshot: usize,
    pub ended: Option<f64>,
    /// That of its commit or abort.
    pub last_entry: Option<usize>,
    pub abort: Option<(Cause, Option<Conflict>)>,
    /// It has committed, or been aborted into a compensation with its writes standing.
    pub stands: bool,
    pub reads: Vec<Read>,
    pub writes: Vec<usize>,
}

impl Attempt<'_> {
    /// Times cannot tell, since much can happen in one instant.
    pub fn has_ended_before(&self, entry: usize) -> bool {
        self.last_entry.is_some_and(|last| last < entry)
    }
}

/// Why the concurrency control chose a victim. The numbers are jobs.
#[derive(Clone)]
pub enum Conflict {
    Deadlock(Vec<Waits>),
    MayNotWait(Waits, Option<Rank>),
    /// Another wanted what it held.
    Evicted(Waits, Option<Rank>),
    /// An older one wanted what it was queueing for.
    Overtaken(Waits),
    /// The item, and the attempt whose commit it clashed with.
    Invalid(Item, usize),
}

/// What puts the other job above the victim of a conflict. It is known only if the protocol has told it.
#[derive(Clone, Copy)]
pub enum Rank {
    Older,
    MoreUrgent,
}

#[derive(Clone, Copy)]
pub struct Waits {
    pub waiter: usize,
    pub item: Item,
    pub holder: usize,
}

#[derive(Clone, Copy)]
pub struct Read {
    pub item: Item,
    pub entry: usize,
    pub time: f64,
    pub version: Option<usize>,
    pub origin: Option<Span>,
}

pub struct Version {
    pub item: Item,
    pub writer: usize,
    pub written: f64,
    /// The position of its write among the entries.
    pub entry: usize,
    pub origin: Option<Span>,
    /// The read of the oldest input, if it is derived.
    pub input: Option<Read>,
    pub dates_from: f64,
    /// Its position among those published, and the version that it replaced.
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

/// Something that happened to a job.
#[derive(Clone, Copy)]
pub struct Entry {
    pub time: f64,
    pub what: TraceEvent,
    pub job: usize,
    pub attempt: Option<usize>,
    pub item: Option<Item>,
    /// As the pattern told it, with a limit in the spec's unit.
    pub detail: f64,
    pub origin: Option<Span>,
}

impl History<'_> {
    pub fn dates_from(&self, version: Option<usize>) -> f64 {
        version.map_or(0.0, |version| self.versions[version].dates_from)
    }

    /// The latest entry of this kind.
    pub fn last(&self, what: TraceEvent) -> Option<Entry> {
        self.entries.iter().rfind(|entry| entry.what == what).copied()
    }
}
