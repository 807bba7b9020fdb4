//! Why a model cannot be searched, or a run of it cannot go on.

use utran_automata::Fault;
use utran_source::Span;

use crate::constraint::{MAX_CLOCKS, MAX_CONSTANT};

/// Something in a model or a question that no proof can follow.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{what}")]
pub struct Unsupported {
    pub what: &'static str,
    /// Where the edge or the process is written.
    pub origin: Option<Span>,
}

/// What has gone wrong in a state, and where.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Failure {
    pub problem: Problem,
    pub site: Site,
}

/// Where a term is evaluated.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Site {
    /// The term is in a question, or the failure has no particular place.
    #[default]
    Elsewhere,
    Location {
        process: usize,
        location: usize,
    },
    Edge {
        process: usize,
        edge: usize,
    },
}

/// A fault of the model, or a limit of the search that one state runs into.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Problem {
    #[error(transparent)]
    Fault(#[from] Fault),
    #[error("time cannot pass, and no step can be taken")]
    TimeLock,
    #[error("steps go on for ever while no time passes")]
    Zeno,
    #[error("an invariant is false from the start")]
    BrokenInvariant,
    #[error("a proof takes only whole numbers up to {MAX_CONSTANT} for clocks")]
    Constant,
    #[error("a proof takes only the rates 0 and 1 for a clock that is tested")]
    Rate,
    #[error("a proof takes no invariant that gives clocks a choice")]
    Disjunction,
    #[error("one state has too many successors")]
    TooWide,
    #[error("the successors of one state do not fit in the memory limit")]
    NoRoom,
    #[error("so many steps can follow each other in no time that the search cannot tell whether time goes on")]
    EndlessInstant,
    #[error("a proof cannot follow more than {MAX_CLOCKS} clocks at once")]
    TooManyClocks,
}

impl Problem {
    /// Returns whether the model is at fault. If not, the model may be right, and it is the search that falls short.
    pub fn is_of_the_model(&self) -> bool {
        match self {
            Self::Fault(_) | Self::TimeLock | Self::Zeno | Self::BrokenInvariant => true,
            Self::Constant
            | Self::Rate
            | Self::Disjunction
            | Self::TooWide
            | Self::NoRoom
            | Self::EndlessInstant
            | Self::TooManyClocks => false,
        }
    }
}

impl From<&'static str> for Unsupported {
    fn from(what: &'static str) -> Self {
        Self { what, origin: None }
    }
}
