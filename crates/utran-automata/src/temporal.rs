//! The one tree for a formula of linear temporal logic, with or without the time windows of MITL.
//!
//! A [`TemporalFormula`] is generic in its atoms, so a reader can build it over expressions and each engine can map
//! those to what it evaluates. It is always in negation normal form: it has no node for "not", and
//! [`negated`](TemporalFormula::negated) pushes a negation down to the literals. So no engine has to handle one.

use std::convert::Infallible;

/// A temporal formula in negation normal form, over atoms of the type `A`.
#[derive(Debug, Clone, PartialEq)]
pub enum TemporalFormula<A> {
    Constant(bool),
    /// The atom has this truth value in the current state.
    Literal(A, bool),
    /// All operands hold. With none, it is true.
    And(Vec<Self>),
    /// Some operand holds. With none, it is false.
    Or(Vec<Self>),
    /// The operand holds in the next state. The flag is the value where a finite run has no next state, so it is false
    /// for the strong next operator and true for the weak one.
    Next(Box<Self>, bool),
    /// The second operand holds at some time in the window, and the first holds until then.
    Until(Window, Box<[Self; 2]>),
    /// The second operand holds throughout the window, or up to and including a state in which the first holds.
    Release(Window, Box<[Self; 2]>),
}

/// The earliest and the latest time that an operator of MITL looks at, counted from the current state. LTL ignores it.
pub type Window = [f64; 2];

const UNBOUNDED: Window = [0.0, f64::INFINITY];

impl<A> TemporalFormula<A> {
    /// Returns the formula which says that the atom is true in the current state.
    pub fn atom(atom: A) -> Self {
        Self::Literal(atom, true)
    }

    /// Returns the conjunction of the operands, which is a constant if there is none and the operand if there is one.
    pub fn all(operands: impl IntoIterator<Item = Self>) -> Self {
        match <[Self; 1]>::try_from(Vec::from_iter(operands)) {
            Ok([only]) => only,
            Err(operands) if operands.is_empty() => Self::Constant(true),
            Err(operands) => Self::And(operands),
        }
    }

    /// Returns the disjunction of the operands, which is a constant if there is none and the operand if there is one.
    pub fn any(operands: impl IntoIterator<Item = Self>) -> Self {
        Self::all(operands.into_iter().map(Self::negated)).negated()
    }

    /// Returns `self && other`.
    pub fn and(self, other: Self) -> Self {
        Self::And(vec![self, other])
    }

    /// Returns `self || other`.
    pub fn or(self, other: Self) -> Self {
        Self::Or(vec![self, other])
    }

    /// Returns `!self || other`.
    pub fn implies(self, other: Self) -> Self {
        self.negated().or(other)
    }

    /// Returns `X self`, which is false in the last state of a finite run.
    pub fn next(self) -> Self {
        Self::Next(self.into(), false)
    }

    /// Returns `self U goal`, without a time bound.
    pub fn until(self, goal: Self) -> Self {
        Self::Until(UNBOUNDED, [self, goal].into())
    }

    /// Returns `self R kept`, without a time bound.
    pub fn releases(self, kept: Self) -> Self {
        Self::Release(UNBOUNDED, [self, kept].into())
    }

    /// Returns `<> self`, as `true U self`.
    pub fn eventually(self) -> Self {
        Self::Constant(true).until(self)
    }

    /// Returns `[] self`, as `false R self`.
    pub fn always(self) -> Self {
        Self::Constant(false).releases(self)
    }

    /// Returns `self --> effect`, as `[] (!self || <> effect)`.
    pub fn leads_to(self, effect: Self) -> Self {
        self.implies(effect.eventually()).always()
    }

    /// Returns the negation, in negation normal form. The atoms keep their order.
    pub fn negated(self) -> Self {
        let each = |operands: Vec<Self>| operands.into_iter().map(Self::negated).collect();
        match self {
            Self::Constant(value) => Self::Constant(!value),
            Self::Literal(atom, value) => Self::Literal(atom, !value),
            Self::And(operands) => Self::Or(each(operands)),
            Self::Or(operands) => Self::And(each(operands)),
            Self::Next(operand, at_end) => Self::Next(operand.negated().into(), !at_end),
            Self::Until(window, pair) => Self::Release(window, pair.map(Self::negated).into()),
            Self::Release(window, pair) => Self::Until(window, pair.map(Self::negated).into()),
        }
    }

    /// Returns the direct subformulas, from left to right.
    pub fn operands(&self) -> &[Self] {
        match self {
            Self::Constant(_) | Self::Literal(..) => &[],
            Self::And(operands) | Self::Or(operands) => operands,
            Self::Next(operand, _) => std::slice::from_ref(operand),
            Self::Until(_, pair) | Self::Release(_, pair) => &**pair,
        }
    }

    /// Returns the atom of each literal, from left to right. An atom that occurs twice is listed twice.
    pub fn atoms(&self) -> Vec<&A> {
        match self {
            Self::Literal(atom, _) => vec![atom],
            other => other.operands().iter().flat_map(Self::atoms).collect(),
        }
    }

    /// Returns the same formula over other atoms. `convert` is called in the order of [`Self::atoms`].
    pub fn map<B>(&self, mut convert: impl FnMut(&A) -> B) -> TemporalFormula<B> {
        let Ok(formula) = self.substitute(&mut |atom| Ok::<_, Infallible>(TemporalFormula::atom(convert(atom))));
        formula
    }

    /// Replaces each atom by a formula, in the order of [`Self::atoms`], and stops at the first error.
    pub fn substitute<B, E>(
        &self,
        replace: &mut impl FnMut(&A) -> Result<TemporalFormula<B>, E>,
    ) -> Result<TemporalFormula<B>, E> {
        let mut inner = |operand: &Self| operand.substitute(replace);
        Ok(match self {
            Self::Constant(value) => TemporalFormula::Constant(*value),
            Self::Literal(atom, true) => replace(atom)?,
            Self::Literal(atom, false) => replace(atom)?.negated(),
            Self::And(operands) => TemporalFormula::And(operands.iter().map(inner).collect::<Result<_, _>>()?),
            Self::Or(operands) => TemporalFormula::Or(operands.iter().map(inner).collect::<Result<_, _>>()?),
            Self::Next(operand, at_end) => TemporalFormula::Next(inner(operand)?.into(), *at_end),
            Self::Until(window, pair) => TemporalFormula::Until(*window, [inner(&pair[0])?, inner(&pair[1])?].into()),
            Self::Release(window, pair) => {
                TemporalFormula::Release(*window, [inner(&pair[0])?, inner(&pair[1])?].into())
            }
        })
    }
}
