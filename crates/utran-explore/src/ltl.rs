//! Linear temporal logic. A [`Product`] runs a formula's [`Tableau`] beside a system, and its runs are those of the
//! system that may yet satisfy the formula. A run that cannot go on stays in its last state for ever.
//!
//! If [`Tableau::needs_cycles`], then [`find_lasso`] finds such a run. Otherwise a plain search for
//! [`SATISFIED`] does.

mod components;
mod lasso;
mod product;
mod tableau;

use utran_automata::TemporalFormula;

pub use self::lasso::{Fairness, Lasso, Outcome, find_lasso};
pub use self::product::{Product, SATISFIED};
pub use self::tableau::{Tableau, TooLarge};

/// A formula whose atoms are the positions of bits in a letter, which is the set of propositions that hold in a state.
pub type Ltl = TemporalFormula<u32>;
