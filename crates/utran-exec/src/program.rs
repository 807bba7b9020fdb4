//! A compiled model. Locations and edges are numbered across all processes.

use std::collections::HashMap;
use std::num::NonZero;
use std::ops::Range;

use utran_automata::model::Slot;
use utran_automata::{LocationKind, Name, Stage};

use crate::bytecode::{Op, Pc, Registers};
use crate::dependencies::Dependencies;

#[derive(Debug, Default)]
pub struct Program {
    pub locations: Vec<Location>,
    pub edges: Vec<Edge>,
    /// For each process, the location that it starts in.
    pub first_locations: Vec<u32>,
    /// For each edge, its position among those of its process in the model.
    pub edge_positions: Vec<usize>,
    /// The conditions that are watched for. Each leaves its truth as the result.
    pub goals: Vec<Pc>,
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
    /// A goal asks whether its process is here.
    pub is_watched: bool,
    pub timing: Timing,
    pub choice: Choice,
    /// The edges that receive.
    pub receives: Range<u32>,
}

/// When a process leaves a location of its own accord.
#[derive(Debug, Clone, Copy)]
pub enum Timing {
    Never,
    AtOnce,
    /// While a clock is between the values in two slots. This is the usual case, and needs no code.
    Between {
        clock: Slot,
        low: Slot,
        high: Slot,
    },
    /// As the code says. The rate, if there is one, is left as the result of the other.
    Computed {
        window: Pc,
        rate: Option<NonZero<Pc>>,
    },
}

/// By which edge a process leaves a location of its own accord.
#[derive(Debug, Clone, Copy)]
pub enum Choice {
    None,
    /// One that is enabled whenever the timing is right.
    Only(u32),
    /// One of those that the code offers.
    Offered(Pc),
}

#[derive(Debug, Clone, Copy)]
pub struct Edge {
    pub target: u32,
    /// [`Edge::NO_CHANNEL`] if it has none, or only its offer tells.
    pub channel: u32,
    /// Of a receiving edge that needs more than the right location.
    pub offer: Option<NonZero<Pc>>,
    pub update: Option<NonZero<Pc>>,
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

    /// The goals that ask whether a process is in this location.
    pub fn goals_at(&self, location: u32) -> &[u32] {
        self.dependencies.goals_at(location)
    }
}
