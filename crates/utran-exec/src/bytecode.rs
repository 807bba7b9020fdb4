//! A register machine whose registers are the model's memory.
//!
//! Variables, temporaries and constants are all slots, so most statements are one instruction, and none needs a stack.

use utran_automata::model::Slot;
use utran_automata::{Math, Operator};

/// A position in the code.
pub type Pc = u32;

/// Code that runs until it reaches `end`. The functions that it calls lie before it.
#[derive(Debug, Clone, Copy, Default)]
pub struct Routine {
    pub(crate) start: Pc,
    pub(crate) end: Pc,
    /// It is shared between processes, and needs the frame of the one that it runs for.
    pub(crate) has_frame: bool,
}

impl Routine {
    #[inline]
    pub fn is_empty(self) -> bool {
        self.start == self.end
    }
}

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
    /// Stores a constant.
    Put {
        base: Slot,
        index: Slot,
        value: i32,
    },
    SetTwo {
        values: [i8; 2],
        to: [Slot; 2],
    },
    PutTwo {
        values: [i8; 2],
        bases: [Slot; 2],
        index: Slot,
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
    /// Notes a write to a large array, so that its page is put back. `flags` has a slot for each page.
    Soil {
        base: Slot,
        index: Slot,
        flags: Slot,
    },
    Record {
        series: Slot,
        index: Slot,
        time: Slot,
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
        base: Slot,
        index: Slot,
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
    /// If whether the slot is 0 is as `zero` says.
    JumpIfAt {
        zero: bool,
        base: Slot,
        index: Slot,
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
    /// The first of those that hold the frame of the process whose code is running.
    pub frame: Slot,
    /// The first of those that say, for each page of the model's slots, whether the run has written to it.
    pub soiled: Slot,
    records: Slot,
}

/// Large arrays are put back in pieces of this many words.
pub const PAGE: usize = 32;

pub const FRAME_WORDS: usize = 12;

/// The positions of the words that each process has.
pub struct Record;

impl Record {
    /// Stays 0, so that what is fixed can be read like what depends on the frame.
    pub const ZERO: usize = 0;
    pub const LOCATION: usize = 1;
    /// The positions of its two random streams.
    pub const MOVES: usize = 2;
    pub const UPDATES: usize = 3;
    pub const FRAME: usize = 4;
    pub const WORDS: usize = Self::FRAME + FRAME_WORDS;
}

impl Registers {
    pub fn after(model_words: usize) -> Self {
        let soiled = model_words.next_multiple_of(PAGE) as Slot;
        let choice = soiled + soiled / PAGE as Slot;
        Self {
            soiled,
            choice,
            result: choice + 1,
            third: choice + 2,
            frame: choice + 3,
            records: choice + 3 + FRAME_WORDS as Slot,
        }
    }

    #[inline]
    pub fn record(self, process: u32) -> usize {
        self.records as usize + Record::WORDS * process as usize
    }
}

impl Op {
    /// One instruction that does what this one and the next do. Edges set flags in runs, and dispatch is what costs.
    pub fn merged(self, next: Self) -> Option<Self> {
        let small = |a: i32, b: i32| Some([a.try_into().ok()?, b.try_into().ok()?]);
        match (self, next) {
            (Self::Set { to, value }, Self::Set { to: second, value: next }) => {
                Some(Self::SetTwo { values: small(value, next)?, to: [to, second] })
            }
            (Self::Put { base, index, value }, Self::Put { base: second, index: same, value: next })
                if index == same =>
            {
                Some(Self::PutTwo { values: small(value, next)?, bases: [base, second], index })
            }
            _ => None,
        }
    }

    pub fn jump_target(&mut self) -> Option<&mut Pc> {
        match self {
            Self::Jump { target }
            | Self::JumpIfEqual { target, .. }
            | Self::JumpIfNotEqual { target, .. }
            | Self::JumpIfLess { target, .. }
            | Self::JumpIfAtMost { target, .. }
            | Self::JumpIfAt { target, .. }
            | Self::JumpIfReals { target, .. }
            | Self::JumpIfClock { target, .. } => Some(target),
            _ => None,
        }
    }
}
