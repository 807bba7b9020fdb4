//! A compiled model. Processes that share their code share their locations and edges too.

use std::collections::HashMap;
use std::ops::Range;

use utran_automata::{LocationKind, Name, Stage};

use crate::bytecode::{Op, Pc, Record, Registers, Routine};
use crate::dependencies::Dependencies;

#[derive(Debug, Default)]
pub struct Program {
    pub locations: Vec<Location>,
    pub edges: Vec<Edge>,
    /// For each process, the location that it starts in.
    pub first_locations: Vec<u32>,
    /// For each edge, its position among those of its process in the model.
    pub edge_positions: Vec<usize>,
    /// For each location, the code to run if a run ends with a process there.
    pub at_horizon: Vec<Routine>,
    /// The conditions that are watched for. Each leaves its truth as the result.
    pub goals: Vec<Routine>,
    /// The processes that may send, without being committed, to one that is.
    pub guests: Vec<u32>,
    pub(crate) code: Vec<Op>,
    pub(crate) memory: Vec<i64>,
    pub(crate) registers: Registers,
    /// What each range check is about.
    pub(crate) subjects: HashMap<Pc, Name>,
    pub(crate) dependencies: Dependencies,
    /// Those of channel `c` are from `first_listener[c]` to `first_listener[c + 1]`.
    pub(crate) listeners: Vec<u32>,
    pub(crate) first_listener: Vec<u32>,
}

#[derive(Debug, Clone)]
pub struct Location {
    pub kind: LocationKind,
    pub stage: Stage,
    /// A goal asks whether some process is here.
    pub is_watched: bool,
    pub timing: Timing,
    pub choice: Choice,
    /// No receiving edge has an offer, and no two can have the same channel.
    pub receives_plainly: bool,
    /// The edges that receive.
    pub receives: Range<u32>,
}

/// When a process leaves a location of its own accord.
#[derive(Debug, Clone, Copy)]
pub enum Timing {
    Never,
    AtOnce,
    /// While a clock is between two limits. This is the usual case, and needs no code.
    Between {
        clock: Offset,
        low: Limit,
        high: Limit,
    },
    /// As the code says. The rate, if there is one, is left as the result of the other.
    Computed {
        window: Routine,
        rate: Routine,
    },
}

/// A slot or a channel: `base`, plus one word of the process's record.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Offset {
    pub(crate) base: u32,
    pub(crate) word: u8,
}

/// Where a double is found.
#[derive(Debug, Clone, Copy)]
pub enum Limit {
    At(Offset),
    InRecord(u8),
}

/// By which edge a process leaves a location of its own accord.
#[derive(Debug, Clone, Copy)]
pub enum Choice {
    None,
    /// One that is enabled whenever the timing is right.
    Only(u32),
    /// One that is enabled while a flag is set, as is usual for what was a handshake.
    OnlyIf(u32, Offset),
    /// One of those that the code offers.
    Offered(Routine),
}

#[derive(Debug, Clone, Copy)]
pub struct Edge {
    pub target: u32,
    /// [`Edge::NO_CHANNEL`] if it has none, or only its offer tells.
    pub channel: Offset,
    /// Empty, except for a receiving edge that needs more than the right location and channel.
    pub offer: Routine,
    pub update: Routine,
}

impl Offset {
    pub(crate) fn fixed(base: u32) -> Self {
        Self { base, word: Record::ZERO as u8 }
    }
}

impl Edge {
    pub const NO_CHANNEL: u32 = u32::MAX;
}

impl Program {
    /// The processes that have an edge which may receive on `channel`, in their order.
    #[inline]
    pub fn listeners(&self, channel: u32) -> &[u32] {
        let channel = channel as usize;
        &self.listeners[self.first_listener[channel] as usize..self.first_listener[channel + 1] as usize]
    }

    /// The goals that ask whether the process is in this location.
    pub fn goals_at(&self, process: u32, location: u32) -> &[u32] {
        self.dependencies.goals_at(process, self.position(process, location))
    }

    /// Of a location, among those of its process in the model.
    pub fn position(&self, process: u32, location: u32) -> u32 {
        location - self.first_locations[process as usize]
    }
}
