//! Automata, the network that they form, and its queries.

use utran_source::Span;

use crate::{Binder, Declaration, Expr, Name};

/// The name of the built-in function `record(series, index, time)`, which hands a measurement to the engine and has no
/// effect on the run. UPPAAL has no such function.
pub const RECORD: &str = "record";

/// The name of the built-in function `steered_draw(site, count)`, which asks whoever steers the run for a value. That
/// is a whole number below `count` or, if `count` is 0, a time. UPPAAL has no such function.
pub const STEERED_DRAW: &str = "steered_draw";

/// A network of timed automata as syntax, which passes rewrite and exporters print.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Network {
    /// The lines of a comment that introduces the network to a reader.
    pub comment: Vec<String>,
    pub declarations: Vec<Declaration>,
    /// Each automaton is one process. The receivers of a broadcast move in this order.
    pub automata: Vec<Automaton>,
    pub queries: Vec<Query>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Automaton {
    pub name: Name,
    /// What the automaton stands for, in the user's words.
    pub role: String,
    pub origin: Option<Span>,
    pub family: Family,
    pub declarations: Vec<Declaration>,
    /// The automaton starts in the first of these locations.
    pub locations: Vec<Location>,
    pub edges: Vec<Edge>,
}

/// The automata that were made alike. Those that differ only in their arguments can be written as one template.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Family {
    /// The name for their template.
    pub name: Name,
    /// The lines of a comment that introduces the template.
    pub comment: Vec<String>,
    /// Whether the template serves any part of a design. It then has a parameter even for what all its instances agree
    /// on, so that it stays the same when one of them changes.
    pub is_generic: bool,
    /// The arguments of this member of the family.
    pub arguments: Vec<Argument>,
}

/// Something that an automaton was given when it was made, and that may become a parameter of its template.
#[derive(Debug, Clone, PartialEq)]
pub enum Argument {
    /// A local constant, which keeps its name even where it is no parameter.
    Constant(Name),
    /// A local constant whose value takes its place where it is no parameter.
    Number(Name),
    /// A global variable, with the name that a reference to it is to have.
    Variable { parameter: Name, variable: Name },
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Location {
    pub name: Name,
    pub kind: LocationKind,
    pub stage: Stage,
    pub invariant: Option<Expr>,
    /// The rate of the exponential delay, which applies where no invariant bounds the stay.
    pub rate: Option<Expr>,
    /// A clock that stands still here, which makes it a stopwatch.
    pub stopped: Option<Expr>,
    /// The calls of `record` that are made if a run ends here.
    pub at_horizon: Vec<Expr>,
    /// Where the location is written, if a user has written it.
    pub written: Option<Span>,
    /// Where each of its labels is written, if they stand apart from it.
    pub labels: Vec<(Label, Span)>,
}

/// A kind of label that a location or an edge can have.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Label {
    Invariant,
    Rate,
    Select,
    Guard,
    Sync,
    Update,
    Weight,
}

/// Whether time can pass in a location, and who may move while a process is there.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum LocationKind {
    #[default]
    Normal,
    /// Time cannot pass while a process is here.
    Urgent,
    /// Time cannot pass while a process is here, and each step must involve a process in a committed location.
    Committed,
    /// A process leaves in the step by which it enters, along an edge that is drawn by weight.
    Branchpoint,
}

/// The order within one instant in which processes leave their locations of their own accord. None leaves before all
/// that is due at an earlier stage has happened. Unlike a priority, a stage never cuts a delay short.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    #[default]
    First,
    Later,
    Last,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Edge {
    pub source: usize,
    pub target: usize,
    pub selects: Vec<Binder>,
    pub guard: Option<Expr>,
    pub sync: Option<Sync>,
    pub updates: Vec<Expr>,
    /// The probabilistic weight. Only an edge that leaves a branchpoint has one, and there it defaults to 1.
    pub weight: Option<Expr>,
    /// The part of the spec that the edge stands for.
    pub origin: Option<Span>,
    /// Where the edge is written, if a user has written it.
    pub written: Option<Span>,
    /// Where each of its labels is written, if they stand apart from it.
    pub labels: Vec<(Label, Span)>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Sync {
    pub channel: Expr,
    pub direction: Direction,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Send,
    Receive,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Query {
    pub formula: Formula<Expr>,
    pub comment: String,
}

/// A statement about a run. Simulation asks how likely it is, and a proof whether some run (for `Eventually`) or
/// every run satisfies it.
#[derive(Debug, Clone, PartialEq)]
pub enum Formula<T> {
    Eventually(T),
    Always(T),
    LeadsTo(T, T),
}

impl<T> Formula<T> {
    pub fn try_map<U, E>(&self, mut map: impl FnMut(&T) -> Result<U, E>) -> Result<Formula<U>, E> {
        Ok(match self {
            Self::Eventually(goal) => Formula::Eventually(map(goal)?),
            Self::Always(claim) => Formula::Always(map(claim)?),
            Self::LeadsTo(cause, effect) => Formula::LeadsTo(map(cause)?, map(effect)?),
        })
    }
}

impl Edge {
    /// Adds a conjunct to the guard. It is evaluated only if the guard so far holds.
    pub fn require(&mut self, condition: Expr) {
        let guard = Expr::all(self.guard.take().into_iter().chain([condition]));
        self.guard = (guard != Expr::Bool(true)).then_some(guard);
    }

    pub fn receives(&self) -> bool {
        self.sync.as_ref().is_some_and(|sync| sync.direction == Direction::Receive)
    }
}
