//! How far a search may go, and how far it has gone.

use serde::{Deserialize, Serialize};

/// Roughly the work that two cores do in that time.
pub const A_SECOND: u64 = 250_000_000;

#[derive(Clone, Copy)]
pub struct Limits<'a> {
    pub work: u64,
    /// For the states that are kept in memory.
    pub bytes: usize,
    /// Asked many times a second, on the calling thread.
    pub stop: &'a dyn Fn(Size) -> bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Size {
    /// Those that no other stands for.
    pub states: u64,
    /// From the states that have been expanded.
    pub arcs: u64,
    /// The states that are yet to be expanded, at most.
    pub waiting: u64,
    pub work: u64,
}

/// Why a search has not seen every state.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cutoff {
    Work,
    Memory,
    Stopped,
    /// It ended, but its store may have taken a new state for an old one.
    Lossy,
}

impl Cutoff {
    /// For users. The size is that of the search.
    pub fn describe(self, Size { states, waiting, .. }: Size) -> String {
        let so_far = format!("after {states} states, with up to {waiting} still to visit");
        match self {
            Self::Work => format!("the search used up its budget {so_far}"),
            Self::Memory => format!("the search reached its memory limit {so_far}"),
            Self::Stopped => format!("the search was stopped {so_far}"),
            Self::Lossy => format!("a lossy search saw {states} states, and may have missed others"),
        }
    }
}

impl Limits<'_> {
    pub const NONE: Limits<'static> = Limits { work: u64::MAX, bytes: usize::MAX, stop: &|_| false };

    pub fn cutoff(&self, size: Size, bytes: usize) -> Option<Cutoff> {
        // States are numbered in 32 bits.
        let is_full = bytes > self.bytes || size.states > u64::from(u32::MAX / 2);
        let reasons =
            [(size.work > self.work, Cutoff::Work), (is_full, Cutoff::Memory), ((self.stop)(size), Cutoff::Stopped)];
        reasons.into_iter().find_map(|(applies, reason)| applies.then_some(reason))
    }
}

impl std::ops::AddAssign for Size {
    fn add_assign(&mut self, other: Self) {
        self.states += other.states;
        self.arcs += other.arcs;
        self.waiting += other.waiting;
        self.work += other.work;
    }
}
