//! What a design claims of its machines. Conditions are judged between steps, never in the middle of one.

use utran_automata::TemporalFormula;
use utran_source::Span;

use super::Term;

/// An `invariant`, a `reachable` or a `property`.
#[derive(Debug, Clone)]
pub struct Claim {
    pub name: String,
    pub span: Span,
    pub assertion: Assertion,
    /// The condition under which the claim asks anything. If it is never true, the claim holds vacuously.
    pub premise: Option<Term>,
}

/// What a claim says: that a condition always holds, that it can hold, or that every run satisfies a formula.
#[derive(Debug, Clone)]
pub enum Assertion {
    Invariant(Term),
    Reachable(Term),
    EveryRun(TemporalFormula<Term>, Fairness),
}

/// The fairness assumption of a claim, which leaves out runs in which a machine that could step never does.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Fairness {
    #[default]
    None,
    Weak,
    Strong,
}
