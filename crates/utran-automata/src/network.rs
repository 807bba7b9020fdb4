//! Automata, the network that they form, and its queries.

use utran_source::Span;

use crate::{Binder, Declaration, Expr, Name};

/// `record(series, index, time)` hands a measurement to the engine, and has no effect on the run. It is not UPPAAL's.
pub const RECORD: &str = "record";

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Network {
    /// Lines that introduce it to a reader.
    pub comment: Vec<String>,
    pub declarations: Vec<Declaration>,
    /// Each is one process. Receivers of a broadcast move in this order.
    pub automata: Vec<Automaton>,
    pub queries: Vec<Query>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Automaton {
    pub name: Name,
    /// What it stands for, in the user's words.
    pub role: String,
    pub origin: Option<Span>,
    pub declarations: Vec<Declaration>,
    /// It starts in the first.
    pub locations: Vec<Location>,
    pub edges: Vec<Edge>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Location {
    pub name: Name,
    pub kind: LocationKind,
    pub stage: Stage,
    pub invariant: Option<Expr>,
    /// Of the exponential delay, where no invariant bounds the stay.
    pub rate: Option<Expr>,
    /// A clock that stands still here.
    pub stopped: Option<Expr>,
    /// Calls of `record` that are made if a run ends here.
    pub at_horizon: Vec<Expr>,
    /// Where a user has written it, if one has.
    pub written: Option<Span>,
    /// Where its labels are, if they are written apart.
    pub labels: Vec<(Label, Span)>,
}

/// A text on a location or an edge.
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

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum LocationKind {
    #[default]
    Normal,
    /// Time stands still.
    Urgent,
    /// Time stands still, and each step involves a process that is in such a location.
    Committed,
    /// Left in the step that enters it, by an edge that is drawn by weight.
    Branchpoint,
}

/// When, within one instant, a process may leave a location of its own accord: not before all that is due at an
/// earlier stage has happened. Unlike a priority, a stage never cuts a delay short.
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
    /// Only on an edge that leaves a branchpoint, where it defaults to 1.
    pub weight: Option<Expr>,
    /// The part of the spec that it stands for.
    pub origin: Option<Span>,
    /// Where a user has written it, if one has.
    pub written: Option<Span>,
    /// Where its labels are, if they are written apart.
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
    /// Adds a condition, which is evaluated only if the guard so far holds.
    pub fn require(&mut self, condition: Expr) {
        let guard = Expr::all(self.guard.take().into_iter().chain([condition]));
        self.guard = (guard != Expr::Bool(true)).then_some(guard);
    }

    pub fn receives(&self) -> bool {
        self.sync.as_ref().is_some_and(|sync| sync.direction == Direction::Receive)
    }
}
