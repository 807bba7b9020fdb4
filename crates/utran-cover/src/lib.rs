//! Decides whether a broadcast protocol can get to a bad state, with any number of processes.
//!
//! There are two searches, `backward` over vectors and `symbolic` over decision diagrams. Neither is trusted: a
//! counterexample is replayed, and a proof is checked by `certify`.
//!
//! This crate is internal to utran and has no stable API.

mod backward;
mod certify;
mod invariants;
mod pairs;
mod read;
mod run;
mod symbolic;
mod system;
mod trie;
mod vector;

use std::fmt;

pub use utran_explore::{Cutoff, Limits, Size};

pub use self::certify::{Invariant, is_inductive};
use self::invariants::Invariants;
pub use self::read::{Notation, Protocol};
pub use self::run::Run;
pub use self::system::{Broadcast, Counter, Fate, Goal, Rule, System, Target};
pub use self::vector::{State, Vector};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Algorithm {
    Backward {
        uses_invariants: bool,
    },
    /// A test can replace the number of quiet sizes after which it stops.
    Symbolic {
        quiet_sizes: Option<usize>,
    },
}

#[derive(Debug, Clone)]
pub enum Verdict {
    Holds(Proof),
    Violated(Run),
    Undecided(Doubt),
}

#[derive(Debug, Clone)]
pub struct Proof {
    /// The least vectors that can reach a target and keep to the invariants. `None` if they are too many to write out
    /// and check.
    pub basis: Option<Vec<Vector>>,
    pub invariants: Vec<Invariant>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Doubt {
    Cut(Cutoff, Size),
    Spurious,
    Copying,
    TooManyProcesses(usize),
    Uncertified,
}

impl Algorithm {
    pub const BACKWARD: Self = Self::Backward { uses_invariants: true };
    pub const SYMBOLIC: Self = Self::Symbolic { quiet_sizes: None };

    /// Diagrams pay where states are made of variables, and vectors where each state is one of its own.
    pub fn for_shape_of(system: &System) -> Self {
        if system.coding.is_some() { Self::SYMBOLIC } else { Self::BACKWARD }
    }

    pub fn decide(self, system: &System, goal: &Goal, limits: Limits) -> Verdict {
        let verdict = match self {
            Self::Backward { uses_invariants: true } => backward::search(system, goal, Invariants::new(system), limits),
            Self::Backward { uses_invariants: false } => {
                backward::search(system, goal, Invariants::none(system), limits)
            }
            Self::Symbolic { quiet_sizes } => symbolic::search(system, goal, limits, quiet_sizes),
        };
        let Verdict::Holds(Proof { basis: Some(basis), invariants }) = &verdict else { return verdict };
        let size = Size { states: basis.len() as u64, ..Size::default() };
        match is_inductive(system, goal, (basis, invariants), &|| (limits.stop)(size)) {
            Some(true) => verdict,
            Some(false) => Verdict::Undecided(Doubt::Uncertified),
            None => Verdict::Undecided(Doubt::Cut(Cutoff::Stopped, size)),
        }
    }
}

impl fmt::Display for Doubt {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Cut(Cutoff::Memory, _) => f.write_str("the search reached its memory limit"),
            Self::Cut(Cutoff::Work, _) => f.write_str("the search used up its budget"),
            Self::Cut(..) => f.write_str("the search was stopped"),
            Self::Spurious => f.write_str(
                "it can happen if processes that are in the way may vanish, and no run was found without that",
            ),
            Self::Copying => f.write_str("a rule copies a counter, which only the backward search can follow"),
            Self::TooManyProcesses(most) => write!(f, "the diagrams would need more than {most} processes"),
            Self::Uncertified => f.write_str("a proof was found that fails its check, which is a fault of utran"),
        }
    }
}
