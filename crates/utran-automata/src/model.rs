//! A network with its names resolved, its types checked and its variables laid out in one flat memory.
//!
//! Every value is one 64-bit word: an integer, or the bits of a double. A clock is stored as its *origin*, the time
//! at which it read zero, so time passes without touching memory. No function recurses, so parameters and locals have
//! fixed slots too. Every check that a run must make is explicit, as [`Term::Within`].

mod access;
mod auxiliary;
mod evaluate;
mod footprint;
mod subject;
mod traverse;

use std::ops::Range;

use utran_source::Span;

pub use self::access::Access;
pub use self::evaluate::Evaluate;
pub use self::footprint::{Extent, Footprint, Footprints};
pub use self::subject::Subject;
pub use self::traverse::Evaluation;
use crate::{Direction, Formula, Interval, LocationKind, Math, Name, Operator, Quantifier, Stage};

pub type Slot = u32;

/// In a model with a [`Flow`], each clock has this many words. The first is its origin, and the others are spare, so
/// that an engine can keep a rate wherever a reference to the clock goes.
pub const FLOWING_CLOCK_WORDS: i64 = 4;

#[derive(Debug, Clone, Default)]
pub struct Model {
    /// As it is at time 0.
    pub memory: Vec<i64>,
    /// In the order of their slots.
    pub variables: Vec<Variable>,
    /// The slot of each clock, in order.
    pub clocks: Vec<Slot>,
    /// A function calls only those before it.
    pub functions: Vec<Function>,
    pub channels: Vec<Channel>,
    /// The levels that `chan priority` gives, from the lowest up. `None` stands for all other channels.
    pub channel_priorities: Vec<Vec<Option<Range<u32>>>>,
    /// The first place that gives a priority, to a channel or a process.
    pub priorities_written: Option<Span>,
    pub processes: Vec<Process>,
    pub queries: Vec<Formula<Term>>,
    /// The variable that stands for `deadlock`, once a query has asked for that.
    pub deadlock: Option<usize>,
}

#[derive(Debug, Clone)]
pub struct Variable {
    pub name: Name,
    pub slots: Range<Slot>,
    pub storage: Storage,
    /// Of each of its integers. If it holds a double, that is [`Interval::UNKNOWN`].
    pub values: Interval,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Storage {
    #[default]
    Global,
    /// Private to this process.
    Local(usize),
    Constant,
    /// Set before each use, and so no part of the state.
    Scratch,
}

/// One declared channel, or array of them.
#[derive(Debug, Clone)]
pub struct Channel {
    pub name: Name,
    pub numbers: Range<u32>,
    pub broadcast: bool,
    /// No time passes while a step can send on it.
    pub urgent: bool,
    /// Where a user has declared it, if one has.
    pub written: Option<Span>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Function {
    pub name: Name,
    pub body: Vec<Statement>,
    pub changes_state: bool,
    pub reads_clocks: bool,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Process {
    pub name: Name,
    pub role: String,
    pub origin: Option<Span>,
    /// Higher goes first.
    pub priority: u32,
    /// All that it declares lies within these.
    pub slots: Range<Slot>,
    pub functions: Range<usize>,
    pub locations: Vec<Location>,
    pub edges: Vec<Edge>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Location {
    pub name: Name,
    pub kind: LocationKind,
    pub stage: Stage,
    pub invariant: Option<Term>,
    pub rate: Option<Term>,
    pub stopped: Option<Place>,
    pub flows: Vec<Flow>,
    pub at_horizon: Vec<Term>,
    /// It splits one edge of the user's in two, so it is left before any other, and no query may see a process here.
    pub is_midway: bool,
    /// The edges that leave it.
    pub edges: Vec<usize>,
}

/// `x' == rate` in an invariant. A clock that no flow applies to has the rate 1.
#[derive(Debug, Clone, PartialEq)]
pub struct Flow {
    /// It has no index.
    pub clock: Place,
    /// It applies only while this holds. That does not depend on clocks.
    pub condition: Term,
    /// A double.
    pub rate: Term,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Edge {
    pub source: usize,
    pub target: usize,
    pub selects: Vec<Counter>,
    pub guard: Option<Term>,
    pub sync: Option<Sync>,
    pub updates: Vec<Term>,
    /// A double.
    pub weight: Option<Term>,
    pub origin: Option<Span>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Sync {
    /// An index into [`Model::channels`].
    pub declaration: usize,
    /// One of that declaration's numbers.
    pub channel: Term,
    pub direction: Direction,
}

/// A slot that takes each value from `low` to `high` in turn.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Counter {
    pub slot: Slot,
    pub low: i64,
    pub high: i64,
}

/// The slot at `base + index`. The index is never negative.
#[derive(Debug, Clone, PartialEq)]
pub struct Place {
    /// The variable that it lies in. Behind a reference parameter that is not known, and `index` holds the address.
    pub variable: Option<usize>,
    pub base: i64,
    pub index: Option<Box<Term>>,
}

/// Operands are evaluated from left to right.
#[derive(Debug, Clone, PartialEq)]
pub enum Term {
    Int(i64),
    Real(f64),
    Load(Place),
    Address(Place),
    /// The value of a clock, as a double.
    Clock(Place),
    At {
        process: usize,
        location: usize,
    },
    Within {
        value: Box<Term>,
        low: i64,
        high: i64,
        subject: Subject,
    },
    ToReal(Box<Term>),
    Truncate(Box<Term>),
    /// Never `And`, `Or` or `Imply`.
    Integer(Operator, Box<[Term; 2]>),
    CompareReals(Operator, Box<[Term; 2]>),
    Math(Math, Vec<Term>),
    /// A clock compared with a double.
    Bound {
        clock: Place,
        op: Operator,
        limit: Box<Term>,
    },
    Not(Box<Term>),
    And(Box<[Term; 2]>),
    Or(Box<[Term; 2]>),
    Conditional(Box<[Term; 3]>),
    Quantified(Quantifier, Counter, Box<Term>),
    Store(Place, Box<Term>),
    SetClock(Place, Box<Term>),
    Copy {
        to: Place,
        from: Place,
        words: u32,
    },
    /// A series and an index, which are integers, and a time.
    Record(Box<[Term; 3]>),
    /// The value of the last.
    Sequence(Vec<Term>),
    /// All arguments are evaluated, and then stored in their slots.
    Call(usize, Vec<(Slot, Term)>),
}

#[derive(Debug, Clone, PartialEq)]
pub enum Statement {
    Evaluate(Term),
    Clear {
        first: Slot,
        words: u32,
    },
    If(Term, Vec<Statement>, Vec<Statement>),
    Loop {
        test_first: bool,
        condition: Term,
        body: Vec<Statement>,
    },
    Return(Option<Term>),
    /// The end of a function that should have returned a value.
    NoReturn,
}

impl Storage {
    /// Returns whether a variable with this storage is a part of the state, so that one step can see what another wrote.
    #[inline]
    pub fn is_state(self) -> bool {
        match self {
            Self::Global | Self::Local(_) => true,
            Self::Constant | Self::Scratch => false,
        }
    }
}

impl Counter {
    pub fn count(self) -> i64 {
        self.high - self.low + 1
    }
}

impl Edge {
    #[inline]
    pub fn receives(&self) -> bool {
        self.sync.as_ref().is_some_and(|sync| sync.direction == Direction::Receive)
    }

    /// The number of ways to bind its selects.
    #[inline]
    pub fn choices(&self) -> i64 {
        self.selects.iter().fold(1, |product, select| product.saturating_mul(select.count()))
    }

    /// Binds them in one of those ways, with the first as the lowest digit.
    #[inline]
    pub fn bind(&self, mut choice: i64, memory: &mut [i64]) {
        for select in &self.selects {
            memory[select.slot as usize] = select.low + choice % select.count();
            choice /= select.count();
        }
    }
}

impl Place {
    /// Its slot, if that is known before the run.
    pub fn slot(&self) -> Option<Slot> {
        self.index.is_none().then_some(self.base as Slot)
    }
}

impl Model {
    /// Whether the shape of `term` shows that it holds during one interval of time, if ever.
    pub fn is_convex(&self, term: &Term) -> bool {
        let is_steady = |term: &Term| !self.reads_clocks(term);
        match term {
            Term::Bound { clock, op, limit } => {
                *op != Operator::NotEqual && is_steady(limit) && clock.index.as_deref().is_none_or(is_steady)
            }
            Term::And(both) => both.iter().all(|side| self.is_convex(side)),
            Term::Or(either) => either.iter().all(|side| self.is_convex(side)) && either.iter().any(is_steady),
            Term::Quantified(Quantifier::Forall, _, body) => self.is_convex(body),
            other => is_steady(other),
        }
    }

    /// Whether some process is at a location that [`Location::is_midway`], unless there is no such location.
    pub fn is_midway(&self) -> Option<Term> {
        let mut places = Vec::from_iter(self.processes.iter().enumerate().flat_map(|(process, automaton)| {
            let midway = automaton.locations.iter().enumerate().filter(|(_, location)| location.is_midway);
            midway.map(move |(location, _)| Term::At { process, location })
        }));
        // As a balanced tree, since there may be very many.
        while places.len() > 1 {
            let either =
                |pair: &[Term]| <[_; 2]>::try_from(pair.to_vec()).map_or(pair[0].clone(), |it| Term::Or(it.into()));
            places = places.chunks(2).map(either).collect();
        }
        places.pop()
    }

    /// The term for UPPAAL's `deadlock`: no step is possible, now or after any delay. It is for searches alone.
    pub fn is_stuck(&mut self) -> Term {
        let variable = *self.deadlock.get_or_insert_with(|| {
            let slot = self.memory.len() as Slot;
            self.memory.push(0);
            let name = "deadlock".into();
            self.variables.push(Variable {
                name,
                slots: slot..slot + 1,
                storage: Storage::Scratch,
                values: Interval::TRUTH,
            });
            self.variables.len() - 1
        });
        Term::Load(Place { variable: Some(variable), base: self.variables[variable].slots.start.into(), index: None })
    }

    pub fn clocks_in(&self, slots: &Range<Slot>) -> &[Slot] {
        let [first, end] = [slots.start, slots.end].map(|end| self.clocks.partition_point(|clock| *clock < end));
        &self.clocks[first..end]
    }

    pub fn has_priorities(&self) -> bool {
        self.channel_priorities.len() > 1 || self.processes.iter().any(|process| process.priority > 0)
    }

    pub fn hears_broadcast(&self, edge: &Edge) -> bool {
        edge.receives() && edge.sync.iter().any(|sync| self.channels[sync.declaration].broadcast)
    }

    pub fn has_flows(&self) -> bool {
        self.processes.iter().flat_map(|process| &process.locations).any(|location| !location.flows.is_empty())
    }

    /// The channels that `sync` may mean.
    pub fn channels_of(&self, sync: &Sync) -> Range<u32> {
        match sync.channel {
            Term::Int(number) => number as u32..number as u32 + 1,
            _ => self.channels[sync.declaration].numbers.clone(),
        }
    }
}
