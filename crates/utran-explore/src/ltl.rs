//! Linear temporal logic. A [`Product`] runs a formula's [`Tableau`] beside a system, and its runs are those of the
//! system that may yet satisfy the formula. A run that cannot go on stays in its last state for ever.
//!
//! If [`Tableau::needs_cycles`], then [`find_lasso`] finds such a run. Otherwise a plain search for
//! [`SATISFIED`] does.

mod components;
mod lasso;
mod product;
mod tableau;

pub use self::lasso::{Fairness, Lasso, Outcome, find_lasso};
pub use self::product::{Product, SATISFIED};
pub use self::tableau::{Tableau, TooLarge};

/// With its negations pushed down to the propositions, which are the bits of a letter.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Ltl {
    Constant(bool),
    Is(u32, bool),
    And(Box<[Ltl; 2]>),
    Or(Box<[Ltl; 2]>),
    Next(Box<Ltl>),
    Until(Box<[Ltl; 2]>),
    Release(Box<[Ltl; 2]>),
}

impl Ltl {
    pub fn eventually(self) -> Self {
        Self::Until([Self::Constant(true), self].into())
    }

    pub fn always(self) -> Self {
        Self::Release([Self::Constant(false), self].into())
    }

    pub fn and(self, other: Self) -> Self {
        Self::And([self, other].into())
    }

    pub fn or(self, other: Self) -> Self {
        Self::Or([self, other].into())
    }

    pub fn negated(self) -> Self {
        let both = |pair: Box<[Self; 2]>| Box::new(pair.map(Self::negated));
        match self {
            Self::Constant(value) => Self::Constant(!value),
            Self::Is(proposition, value) => Self::Is(proposition, !value),
            Self::And(pair) => Self::Or(both(pair)),
            Self::Or(pair) => Self::And(both(pair)),
            Self::Next(operand) => Self::Next(operand.negated().into()),
            Self::Until(pair) => Self::Release(both(pair)),
            Self::Release(pair) => Self::Until(both(pair)),
        }
    }
}
