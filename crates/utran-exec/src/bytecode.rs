//! A register machine whose registers are the model's memory.
//!
//! Variables, temporaries and constants are all slots, so most statements are one instruction, and none needs a stack.
//! All that a step does is said in these instructions, once, and both back ends only carry them out.

use utran_automata::model::Slot;
use utran_automata::{Fault, Math, Operator};

/// A position in a routine.
pub type Pc = u32;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct RoutineId(pub u32);

/// Code that runs on behalf of one process. No routine calls itself, not even through others.
#[derive(Debug, Default)]
pub struct Routine {
    pub ops: Vec<Op>,
    /// The slots that a caller sets, and the one that it reads afterwards. Only the model's functions have any.
    pub parameters: Vec<Slot>,
    pub result: Option<Slot>,
    /// How much of the process's frame it reads, if it is shared between processes.
    pub frame_words: usize,
}

/// Why code cannot go on.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Trouble {
    Fault(Fault),
    BrokenInvariant,
    NoRate,
    BadOdds,
    /// A rate is too high for the grid.
    TooFast,
}

/// Where `base` and `index` stand together they mean the slot `base + memory[index]`. A `process` is a slot that holds
/// the address of a record.
#[rustfmt::skip]
#[derive(Debug, Clone, Copy)]
pub enum Op {
    Move { to: Slot, from: Slot },
    Load { to: Slot, base: Slot, index: Slot },
    Store { base: Slot, index: Slot, from: Slot },

    Add { to: Slot, a: Slot, b: Slot },
    Subtract { to: Slot, a: Slot, b: Slot },
    /// Unlike that of `Integer`, it has all 64 bits, and wraps.
    Multiply { to: Slot, a: Slot, b: Slot },
    Integer { op: Operator, to: Slot, a: Slot, b: Slot },
    /// `subject` is a position in [`crate::Program::subjects`].
    Check { slot: Slot, low: i32, high: i32, subject: u32 },

    ToReal { to: Slot, from: Slot },
    Truncate { to: Slot, from: Slot },
    /// A third argument is in its register.
    Math { function: Math, to: Slot, a: Slot, b: Slot },
    /// Arithmetic on times, which may be infinite.
    Time { op: TimeOp, to: Slot, a: Slot, b: Slot },
    /// A double in `0..1`, from the stream of the process's moves.
    Uniform { to: Slot, process: Slot },
    /// An exponential double with the mean 1, likewise.
    Exponential { to: Slot, process: Slot },
    /// An integer in `0..count`, likewise. `count` is at least 2.
    Below { to: Slot, count: Slot, process: Slot },

    Record { series: Slot, index: Slot, time: Slot },
    /// Uses up fuel, so that no loop is endless.
    Burn { amount: u32 },
    /// Notes whose code comes next, in case it fails. `edge` may be [`NO_EDGE`].
    Site { process: Slot, edge: u32 },
    /// As `Site`, and the edge is taken.
    Take { process: Slot, edge: u32, choice: Slot },

    Jump { target: Pc },
    JumpIfEqual { a: Slot, b: Slot, target: Pc },
    JumpIfNotEqual { a: Slot, b: Slot, target: Pc },
    JumpIfLess { a: Slot, b: Slot, target: Pc },
    JumpIfAtMost { a: Slot, b: Slot, target: Pc },
    JumpIfReals { op: Operator, a: Slot, b: Slot, target: Pc },

    Call { routine: RoutineId, process: Slot, then: Then },
    /// Calls the routine at `base + memory[index]` in [`crate::Program::table`].
    Dispatch { base: u32, index: Slot, process: Slot, then: Then },
    Return,
    /// The trouble is at this position in [`crate::Program::troubles`].
    Fail { trouble: u32 },
}

pub const NO_EDGE: u32 = u32::MAX;

/// What follows a call.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Then {
    Continue,
    /// So the call takes no room on the stack, and a chain of steps can have any length.
    Return,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TimeOp {
    Add,
    Subtract,
    Multiply,
    Divide,
    Earlier,
    Later,
}

impl TimeOp {
    #[inline]
    pub fn apply(self, a: f64, b: f64) -> f64 {
        match self {
            Self::Add => a + b,
            Self::Subtract => a - b,
            Self::Multiply => a * b,
            Self::Divide => a / b,
            Self::Earlier if a < b => a,
            Self::Later if b < a => a,
            Self::Earlier | Self::Later => b,
        }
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
            | Self::JumpIfReals { target, .. } => Some(target),
            _ => None,
        }
    }

    /// Whether the instruction after it is not the next.
    pub fn ends_flow(self) -> bool {
        match self {
            Self::Call { then, .. } | Self::Dispatch { then, .. } => then == Then::Return,
            other => matches!(other, Self::Jump { .. } | Self::Return | Self::Fail { .. }),
        }
    }
}
