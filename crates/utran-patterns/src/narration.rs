//! What patterns `tell` of a run, so that it can be retold in the user's terms.

use indexmap::IndexSet;
use utran_automata::{Expr, Name};
use utran_source::Span;

/// `tell(what, who, detail)` is a `record` under a series from this one on, which also says where in the spec it is.
const FIRST_SERIES: usize = 1 << 10;

macro_rules! happenings {
    ($($(#[$doc:meta])* $happening:ident = $word:ident,)+) => {
        /// It happens to a worker, and has no detail, unless it says otherwise. Workers, copies, items, devices, modes
        /// and work units count from 1.
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum TraceEvent {
            $($(#[$doc])* $happening),+
        }

        const HAPPENINGS: &[(&str, TraceEvent)] = &[$((stringify!($word), TraceEvent::$happening)),+];
    };
}

happenings! {
    /// This and the next six happen to a copy, and the detail is a slot. It is the nominal release.
    IsDue = is_due,
    IsReleased = is_released,
    IsSkipped = is_skipped,
    IsHeld = is_held,
    IsDropped = is_dropped,
    Expires = expires,
    Misses = misses,
    /// The job in a slot.
    Starts = starts,
    Ends = ends,
    /// A work unit.
    Begins = begins,
    Commits = commits,
    /// It is chosen as a victim. This and the next have the cause: 1 for the user, 2 a conflict, 3 a deadline.
    IsCondemned = is_condemned,
    Aborts = aborts,
    Compensates = compensates,
    Undoes = undoes,
    Recovers = recovers,
    GivesUp = gives_up,
    /// A mode.
    Enters = enters,
    /// This and the next six have an item.
    Reads = reads,
    Writes = has_written,
    Queues = queues,
    Shares = shares,
    Locks = locks,
    Unlocks = unlocks,
    IsBlocked = is_blocked,
    IsDeadlocked = is_deadlocked,
    /// It is about to be condemned, since it would wait for an older transaction. This and the next two have the
    /// other's worker.
    DiesFor = dies_for,
    /// It is about to be condemned, since an older transaction would wait for it.
    IsWoundedBy = is_wounded_by,
    /// It is about to be condemned, since a more urgent transaction would wait for it.
    IsOutrankedBy = is_outranked_by,
    IsReady = is_ready,
    Runs = runs,
    IsPreempted = is_preempted,
    Delays = delays,
    /// This and the next have a device, or 0.
    AwaitsDevice = awaits_device,
    UsesDevice = uses_device,
    /// A step has had its time, if it takes any.
    IsServed = is_served,
    /// This and the next three have the limit that is exceeded.
    IsStale = is_stale,
    IsInconsistent = is_inconsistent,
    IsUnrecovered = is_unrecovered,
    Overruns = overruns,
    /// This and all that follow are about controllers, whose runners and objects count from 0. A runner starts a step.
    Acts = acts,
    /// An environment does.
    Stimulates = stimulates,
    /// A copy does, with whether its job has committed.
    Answers = answers,
    /// A value for what is told next.
    Carries = carries,
    /// To an object, a signal from 1.
    Sends = sends,
    /// This and the next happen to a runner, with the message that was sent last.
    Posts = posts,
    FindsNoRoom = finds_no_room,
    /// This and the next happen to a runner, with a position in its mailbox.
    Takes = takes,
    Discards = discards,
    /// A runner, with a transition.
    Fires = fires,
    /// A timer of a runner has run out while its guard is false.
    Lapses = lapses,
    /// This and the next happen to a runner, with a state.
    Arrives = arrives,
    Departs = departs,
    /// To an object, with an attribute. A row and the value come before it.
    Assigns = assigns,
    /// The position of a text.
    Notes = notes,
    /// A job of a copy.
    Requests = requests,
}

impl TraceEvent {
    pub fn is_of_controllers(self) -> bool {
        self as usize >= Self::Acts as usize
    }
}

/// What the numbers in the records of a network stand for.
#[derive(Debug, Clone, Default)]
pub struct Legend {
    pub units: Vec<UnitLegend>,
    pub has_private_writes: bool,
    pub has_snapshots: bool,
    pub machines: MachinesLegend,
    pub(crate) origins: Vec<Option<Span>>,
}

#[derive(Debug, Clone, Default)]
pub struct MachinesLegend {
    /// The automaton of each.
    pub runners: Vec<Name>,
    /// Those of environments, timers, activities and claims.
    pub bystanders: Vec<Name>,
    /// The bystander that sends the inputs of a design without an environment. No run has to be fair to it.
    pub inputs: Option<Name>,
    /// Each with what the spec calls it.
    pub variables: Vec<(Name, String)>,
    pub notes: IndexSet<String>,
    /// For each claim, what stands for the conditions of its formula.
    pub conditions: Vec<Vec<Expr>>,
    /// Whether those have been worked out yet.
    pub has_begun: Option<Expr>,
}

#[derive(Debug, Clone)]
pub struct UnitLegend {
    pub name: String,
    /// With its arguments.
    pub call: String,
    pub priority: i64,
    pub is_compensation: bool,
    /// The position of its actor in the graph.
    pub actor: usize,
    pub automaton: Name,
}

impl MachinesLegend {
    /// Whether the automaton is one of the controllers'.
    pub fn has(&self, automaton: &Name) -> bool {
        self.runners.contains(automaton) || self.bystanders.contains(automaton)
    }
}

impl Legend {
    /// What a series tells of, and where, unless it is that of a measure.
    pub fn happening(&self, series: u32) -> Option<(TraceEvent, Option<Span>)> {
        let code = (series as usize).checked_sub(FIRST_SERIES)?;
        Some((HAPPENINGS[code % HAPPENINGS.len()].1, *self.origins.get(code / HAPPENINGS.len())?))
    }
}

/// `origin` is a position among those of the legend.
pub fn series(word: &str, origin: usize) -> Option<usize> {
    Some(FIRST_SERIES + origin * HAPPENINGS.len() + HAPPENINGS.iter().position(|(known, _)| *known == word)?)
}
