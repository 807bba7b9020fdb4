//! A register machine whose registers are the model's memory.
//!
//! Variables, temporaries and constants are all slots, so most statements are one instruction, and none needs a stack.

use utran_automata::model::Slot;
use utran_automata::{Math, Operator};

/// A position in the code.
pub type Pc = u32;

/// Where `base` and `index` stand together they mean the slot `base + memory[index]`, with wrapping.
#[derive(Debug, Clone, Copy)]
pub enum Op {
    Set {
        to: Slot,
        value: i32,
    },
    Move {
        to: Slot,
        from: Slot,
    },
    Load {
        to: Slot,
        base: Slot,
        index: Slot,
    },
    Store {
        base: Slot,
        index: Slot,
        from: Slot,
    },
    /// `to` and `from` hold addresses.
    Copy {
        to: Slot,
        from: Slot,
        words: u32,
    },
    Clear {
        first: Slot,
        words: u32,
    },
    /// Notes a write that something depends on.
    Touch {
        base: Slot,
        index: Slot,
        words: u32,
    },

    Add {
        to: Slot,
        a: Slot,
        b: Slot,
    },
    Subtract {
        to: Slot,
        a: Slot,
        b: Slot,
    },
    Integer {
        op: Operator,
        to: Slot,
        a: Slot,
        b: Slot,
    },
    Check {
        slot: Slot,
        low: i32,
        high: i32,
    },
    /// Adds in place, and then checks.
    Bump {
        by: i16,
        slot: Slot,
        low: i32,
        high: i32,
    },

    ToReal {
        to: Slot,
        from: Slot,
    },
    Truncate {
        to: Slot,
        from: Slot,
    },
    /// A third argument is in [`Registers::third`].
    Math {
        function: Math,
        to: Slot,
        a: Slot,
        b: Slot,
    },

    /// The value of a clock, from its origin.
    Elapsed {
        to: Slot,
        origin: Slot,
    },
    /// The origin of a clock, from its value.
    Origin {
        to: Slot,
        value: Slot,
    },
    Restart {
        clock: Slot,
    },

    Jump {
        target: Pc,
    },
    JumpIfEqual {
        a: Slot,
        b: Slot,
        target: Pc,
    },
    JumpIfNotEqual {
        a: Slot,
        b: Slot,
        target: Pc,
    },
    JumpIfLess {
        a: Slot,
        b: Slot,
        target: Pc,
    },
    JumpIfAtMost {
        a: Slot,
        b: Slot,
        target: Pc,
    },
    JumpIfReals {
        op: Operator,
        a: Slot,
        b: Slot,
        target: Pc,
    },
    JumpIfClock {
        op: Operator,
        origin: Slot,
        limit: Slot,
        target: Pc,
    },
    /// `link` keeps the place to return to.
    Call {
        target: Pc,
        link: Slot,
    },
    Return {
        link: Slot,
    },
    NoReturn,
    Halt,

    /// Reports an enabled edge.
    Offer {
        edge: u32,
        channel: Slot,
        value: Slot,
    },
    /// Starts on a constraint, with the window from now on.
    OpenWindow,
    Narrow {
        op: Operator,
        origin: Slot,
        limit: Slot,
    },
    /// The window is that of the invariant.
    CloseInvariant,
    /// The window is that of a guard.
    CloseGuard,
}

/// The slots that have a fixed job.
#[derive(Debug, Clone, Copy, Default)]
pub struct Registers {
    /// Which of the ways to bind an edge's selects is meant.
    pub choice: Slot,
    pub result: Slot,
    pub third: Slot,
    /// For each process: its location, and the positions of its two streams.
    pub processes: Slot,
}

impl Registers {
    pub const WORDS_A_PROCESS: Slot = 3;

    #[inline]
    pub fn location(self, process: u32) -> usize {
        (self.processes + Self::WORDS_A_PROCESS * process) as usize
    }

    #[inline]
    pub fn moves(self, process: u32) -> usize {
        self.location(process) + 1
    }

    #[inline]
    pub fn updates(self, process: u32) -> usize {
        self.location(process) + 2
    }
}

impl Op {
    pub fn jump_target(&mut self) -> Option<&mut Pc> {
        match self {
            Self::Jump { target }
            | Self::JumpIfEqual { target, .. }
            | Self::JumpIfNotEqual { target, .. }
            | Self::JumpIfLess { target, .. }
            | Self::JumpIfAtMost { target, .. }
            | Self::JumpIfReals { target, .. }
            | Self::JumpIfClock { target, .. } => Some(target),
            _ => None,
        }
    }
}
