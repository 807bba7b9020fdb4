//! Coverability for broadcast protocols: decides whether a bad state can be reached with any number of processes.
//!
//! A configuration is a vector that counts the processes in each local state. More processes can do all that fewer can,
//! so a protocol is a well-structured transition system (Esparza, Finkel and Mayr, "On the Verification of Broadcast
//! Protocols", LICS 1999). The vectors that can reach a bad one are then an upward-closed set, which a finite antichain
//! of minimal vectors describes: its basis.
//!
//! Two searches compute that set, `backward` over its basis and `symbolic` over binary decision diagrams (BDDs).
//! Neither is trusted: a counterexample is replayed, and `certify` checks a basis as an inductive certificate.
//!
//! This crate is internal to utran and has no stable API.

mod backward;
mod certify;
mod invariants;
mod pairs;
#[cfg(feature = "protocol-files")]
mod read;
mod run;
#[cfg(feature = "protocol-files")]
mod symbolic;
mod system;
mod trie;
mod vector;

use std::fmt;

pub use utran_explore::{Cutoff, Limits, Size};

pub use self::certify::{Invariant, is_inductive};
use self::invariants::Invariants;
#[cfg(feature = "protocol-files")]
pub use self::read::{Notation, Protocol};
pub use self::run::Run;
pub use self::system::{Broadcast, Counter, Goal, Rule, System, Target, Transfer};
pub use self::vector::{State, Vector};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Algorithm {
    /// The backward search works on antichains of vectors, and may prune them by place invariants.
    Backward { uses_invariants: bool },
    /// The symbolic search works on BDDs. A test can replace the number of sizes without growth after which it stops.
    #[cfg(feature = "protocol-files")]
    Symbolic { stable_sizes: Option<usize> },
}

#[derive(Debug, Clone)]
pub enum Verdict {
    Holds(Proof),
    Violated(Run),
    Undecided(Inconclusive),
}

/// An inductive certificate that no target can be covered.
#[derive(Debug, Clone)]
pub struct Proof {
    /// The basis has the minimal vectors that can cover a target and that satisfy the invariants. It is `None` if they
    /// are too many to write out, and the proof has then not been checked.
    pub basis: Option<Vec<Vector>>,
    pub invariants: Vec<Invariant>,
}

/// The reason why a search has no verdict.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Inconclusive {
    /// The search reached a limit, or was stopped, at this size.
    Cutoff(Cutoff, Size),
    /// The monotonic abstraction has a counterexample, but none was found that replays.
    Spurious,
    /// A broadcast copies processes, which the symbolic search cannot encode.
    Copying,
    /// The symbolic search would need more than this many processes.
    TooManyProcesses(usize),
    /// A proof failed its check, which is a fault of the search.
    Uncertified,
}

impl Algorithm {
    pub const BACKWARD: Self = Self::Backward { uses_invariants: true };
    #[cfg(feature = "protocol-files")]
    pub const SYMBOLIC: Self = Self::Symbolic { stable_sizes: None };

    /// Returns the algorithm that suits a system. BDDs pay where states are made of variables, and vectors where they
    /// have no such structure.
    #[cfg(feature = "protocol-files")]
    pub fn for_shape_of(system: &System) -> Self {
        if system.coding.is_some() { Self::SYMBOLIC } else { Self::BACKWARD }
    }

    /// Decides whether a target of the goal can be reached, and checks the proof if none can.
    pub fn decide(self, system: &System, goal: &Goal, limits: Limits) -> Verdict {
        let verdict = match self {
            Self::Backward { uses_invariants: true } => backward::search(system, goal, Invariants::new(system), limits),
            Self::Backward { uses_invariants: false } => {
                backward::search(system, goal, Invariants::none(system), limits)
            }
            #[cfg(feature = "protocol-files")]
            Self::Symbolic { stable_sizes } => symbolic::search(system, goal, limits, stable_sizes),
        };
        let (basis, invariants) = match &verdict {
            Verdict::Holds(Proof { basis: Some(basis), invariants }) => (basis, invariants),
            Verdict::Holds(Proof { basis: None, invariants: _ }) | Verdict::Violated(_) | Verdict::Undecided(_) => {
                return verdict;
            }
        };
        let size = Size { states: basis.len() as u64, ..Size::default() };
        match is_inductive(system, goal, (basis, invariants), &|| (limits.stop)(size)) {
            Some(true) => verdict,
            Some(false) => Verdict::Undecided(Inconclusive::Uncertified),
            None => Verdict::Undecided(Inconclusive::Cutoff(Cutoff::Stopped, size)),
        }
    }
}

impl fmt::Display for Inconclusive {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Cutoff(Cutoff::Memory, _) => f.write_str("the search reached its memory limit"),
            Self::Cutoff(Cutoff::Work, _) => f.write_str("the search used up its budget"),
            Self::Cutoff(..) => f.write_str("the search was stopped"),
            Self::Spurious => f.write_str(
                "it can happen if processes that are in the way may vanish, and no run was found without that",
            ),
            Self::Copying => f.write_str("a rule copies a counter, which only the backward search can follow"),
            Self::TooManyProcesses(most) => write!(f, "the diagrams would need more than {most} processes"),
            Self::Uncertified => f.write_str("a proof was found that fails its check, which is a fault of utran"),
        }
    }
}
