//! What machines compute and do, with every name resolved and every sort checked.

use std::ops::RangeInclusive;

use utran_source::Spanned;

use crate::{ActorId, Arithmetic, Duration};

/// An expression that a machine evaluates during a run. Its value is a whole number.
#[derive(Debug, Clone, PartialEq)]
pub enum Term {
    Value(i64),
    /// The object whose machine the term is in.
    This,
    /// The argument at this position of the message that is being taken.
    Argument(usize),
    Read(Box<Cell>),
    /// One of an array of objects, whose values count from `first`.
    Element {
        first: i64,
        indices: RangeInclusive<i64>,
        index: Box<Term>,
    },
    IsIn {
        class: usize,
        object: Box<Term>,
        machine: usize,
        state: usize,
    },
    /// Whether the object at this position has ever discarded such a message, or any.
    Discarded {
        class: usize,
        object: usize,
        signal: Option<usize>,
    },
    Not(Box<Term>),
    All(Vec<Term>),
    Any(Vec<Term>),
    Binary(Operation, Box<[Term; 2]>),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Operation {
    Arithmetic(Arithmetic),
    Comparison(Comparison),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Comparison {
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
}

/// An attribute of an object, or one row of it.
#[derive(Debug, Clone, PartialEq)]
pub struct Cell {
    pub class: usize,
    pub object: Term,
    pub attribute: usize,
    pub row: Option<Term>,
}

/// A signal with its arguments, and the object of `class` that it is sent to.
#[derive(Debug, Clone)]
pub struct Message {
    pub signal: usize,
    pub arguments: Vec<Term>,
    pub class: usize,
    pub receiver: Term,
}

/// The actions of a transition, an entry, an exit or an activity, in order.
pub type Effect = Vec<Spanned<MachineAction>>;

/// One action of a machine.
#[derive(Debug, Clone)]
pub enum MachineAction {
    Assign(Cell, Term),
    Send(Message),
    /// Releases a job of this actor.
    Run(ActorId),
    If(Term, Effect, Effect),
    /// Lets time pass. It stands only in an activity, and outside any `If`.
    Wait(Duration),
    /// A text that changes nothing, and shows in diagrams.
    Note(String),
}

impl Term {
    pub const FALSE: Self = Self::Value(0);
    pub const TRUE: Self = Self::Value(1);

    pub fn negated(self) -> Self {
        match self {
            Self::Value(value) => Self::Value((value == 0).into()),
            other => Self::Not(other.into()),
        }
    }
}

impl Comparison {
    pub fn holds(self, left: i64, right: i64) -> bool {
        match self {
            Self::Equal => left == right,
            Self::Unequal => left != right,
            Self::Less => left < right,
            Self::AtMost => left <= right,
            Self::Greater => left > right,
            Self::AtLeast => left >= right,
        }
    }
}
