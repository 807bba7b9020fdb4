//! How far a search may go, and how far it has gone.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

/// This is roughly the work that two cores do in a second. Budgets are counted in work so that results do not depend on
/// the machine.
pub const WORK_PER_SECOND: u64 = 250_000_000;

/// A search goes on only while the system would give it this much memory more, besides that for its tables to double.
const HEADROOM: usize = 64 << 20;

static NEVER: AtomicBool = AtomicBool::new(false);

/// The limits at which a search is cut off.
#[derive(Clone, Copy)]
pub struct Limits<'a> {
    /// The most work that it may do, in the units of [`WORK_PER_SECOND`].
    pub work: u64,
    /// The most memory that its states may take.
    pub bytes: usize,
    /// The search stops once this returns true. It is called many times a second, on the calling thread.
    pub stop: &'a dyn Fn(Size) -> bool,
    /// Any thread may set this flag to stop the search. A system may then give up in the middle of a state, and what it
    /// has made of that state is not used.
    pub interrupted: &'a AtomicBool,
}

/// How far a search has got.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Size {
    /// The number of stored states that no other subsumes.
    pub states: u64,
    /// The number of edges out of the states that have been expanded.
    pub arcs: u64,
    /// An upper bound on the number of states that are yet to be expanded.
    pub waiting: u64,
    pub work: u64,
}

/// Why a search has not seen every state.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cutoff {
    Work,
    Memory,
    /// The system has less memory to give than the limit allows.
    OutOfMemory,
    Stopped,
    /// The search ended, but bitstate hashing may have taken a new state for a known one.
    Lossy,
}

impl Cutoff {
    /// Returns a sentence for users, about a search of the given size.
    pub fn describe(self, Size { states, waiting, .. }: Size) -> String {
        let so_far = match states {
            0 => "before its first state".into(),
            _ => format!("after {states} states, with up to {waiting} still to visit"),
        };
        match self {
            Self::Work => format!("the search used up its budget {so_far}"),
            Self::Memory => format!("the search reached its memory limit {so_far}"),
            Self::OutOfMemory => format!("the search ran out of memory {so_far}"),
            Self::Stopped => format!("the search was stopped {so_far}"),
            Self::Lossy => format!("a lossy search saw {states} states, and may have missed others"),
        }
    }
}

impl Limits<'_> {
    pub const NONE: Limits<'static> =
        Limits { work: u64::MAX, bytes: usize::MAX, stop: &|_| false, interrupted: &NEVER };

    pub fn is_interrupted(&self) -> bool {
        self.interrupted.load(Ordering::Relaxed)
    }

    /// Returns why a search of this size, which keeps this many bytes, must not go on, if there is a reason.
    pub fn cutoff(&self, size: Size, bytes: usize) -> Option<Cutoff> {
        // States are numbered in 32 bits.
        let is_full = bytes > self.bytes || size.states > u64::from(u32::MAX / 2);
        let is_stopped = (self.stop)(size) || self.is_interrupted();
        let reasons = [
            (size.work > self.work, Cutoff::Work),
            (is_full, Cutoff::Memory),
            (is_stopped, Cutoff::Stopped),
            (!can_allocate(bytes), Cutoff::OutOfMemory),
        ];
        reasons.into_iter().find_map(|(applies, reason)| applies.then_some(reason))
    }
}

/// Returns whether the system would give this much more memory, with some to spare. An allocation that fails would end
/// the process, so a search asks first. The memory is never touched, but asking takes two system calls. So an answer
/// stands for a moment, in which a search cannot use up the headroom.
fn can_allocate(bytes: usize) -> bool {
    thread_local!(static LAST_GIVEN: Cell<Option<(Instant, usize)>> = const { Cell::new(None) });
    let still_stands = |(when, given): (Instant, usize)| {
        bytes <= given.saturating_add(HEADROOM / 16) && when.elapsed() < Duration::from_millis(2)
    };
    if LAST_GIVEN.get().is_some_and(still_stands) {
        return true;
    }
    let mut probe = Vec::<u8>::new();
    let is_given = probe.try_reserve_exact(bytes.saturating_add(HEADROOM)).is_ok();
    std::hint::black_box(&probe);
    LAST_GIVEN.set(is_given.then(|| (Instant::now(), bytes)));
    is_given
}

impl std::ops::AddAssign for Size {
    fn add_assign(&mut self, other: Self) {
        self.states += other.states;
        self.arcs += other.arcs;
        self.waiting += other.waiting;
        self.work += other.work;
    }
}

/// What the searches of one job may use.
#[derive(Clone)]
pub struct Effort<'a> {
    pub threads: usize,
    /// The work in these limits is for all searches together.
    pub limits: Limits<'a>,
    pub storage: crate::store::Storage,
}
