//! LTL model checking by the automata-theoretic method of Vardi and Wolper (LICS 1986).
//!
//! A [`Tableau`] is a formula as a generalised Büchi automaton. A [`Product`] runs it beside a system, and its runs are
//! those of the system that may yet satisfy the formula. A run that cannot go on stutters in its last state for ever.
//!
//! If [`Tableau::needs_cycles`], then [`find_lasso`] looks for a fair run that meets the Büchi acceptance condition.
//! Otherwise the formula is co-safe, and a plain search for [`SATISFIED`] finds a prefix that satisfies it.

mod lasso;
mod product;
mod scc;
mod tableau;

use utran_automata::TemporalFormula;

pub use self::lasso::{Fairness, Lasso, Outcome, find_lasso};
pub use self::product::{Product, SATISFIED};
pub use self::tableau::{Tableau, TooLarge};

/// A formula whose atoms are the positions of bits in a letter, which is the set of propositions that hold in a state.
pub type Ltl = TemporalFormula<u32>;
