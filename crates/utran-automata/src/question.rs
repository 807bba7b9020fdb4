//! Queries, with their expressions resolved against a model.

use crate::model::Term;

#[derive(Debug, Clone, PartialEq)]
pub enum Query {
    Statistical(Question),
    Exhaustive(Claim),
}

/// A statistical query.
#[derive(Debug, Clone, PartialEq)]
pub struct Question {
    /// What to take from each run: two things for [`Aim::Compare`], and otherwise one.
    pub observables: Vec<Observable>,
    pub aim: Aim,
    /// If the query says how many.
    pub runs: Option<u64>,
}

/// What to make of the observations.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Aim {
    /// `Pr…`: the probability of an event.
    Estimate,
    /// `Pr… >= x`, with `x` from 0 to 1.
    AtLeast(f64),
    /// `Pr… <= x`
    AtMost(f64),
    /// `Pr… >= Pr…`: whether the first event is at least as likely as the second.
    Compare,
    /// `E…`: the mean of a minimum or maximum.
    Mean,
    /// `simulate`: the trajectories that pass their filter, and no more than `most` of them.
    Show { most: Option<u64> },
}

/// Something that each run gives one value.
#[derive(Debug, Clone, PartialEq)]
pub enum Observable {
    /// `<> p`
    Eventually(Bound, Term),
    /// `[] p`
    Always(Bound, Term),
    /// `p U q`
    Until(Bound, Term, Term),
    Mitl(Mitl),
    /// Of a double.
    Minimum(Bound, Term),
    Maximum(Bound, Term),
    /// Doubles over time, each with its text. With a filter, it ends when that comes true, and passes only then.
    Trajectory {
        bound: Bound,
        series: Vec<(String, Term)>,
        filter: Option<Term>,
    },
}

/// How much of a run is looked at.
#[derive(Debug, Clone, PartialEq)]
pub enum Bound {
    /// Up to this time, and all that happens at it.
    Time(f64),
    /// Until this clock, or other double, first exceeds the limit.
    Cost(Term, f64),
    /// Up to the state after this many steps.
    Steps(u64),
}

/// A formula whose negations have been pushed into its conditions.
#[derive(Debug, Clone, PartialEq)]
pub enum Mitl {
    Holds(Term),
    And(Box<[Mitl; 2]>),
    Or(Box<[Mitl; 2]>),
    /// With its value if no state follows.
    Next(Box<Mitl>, bool),
    /// With the ends of its window.
    Until([f64; 2], Box<[Mitl; 2]>),
    Release([f64; 2], Box<[Mitl; 2]>),
}

/// A query about all that can happen.
#[derive(Debug, Clone, PartialEq)]
pub enum Claim {
    /// `E<> p`
    Reachable(Term),
    /// `A[] p`, with the negation of `p`.
    Unreachable(Term),
    /// `E[] p`. The windows in these formulas mean nothing.
    SomeRun(Mitl, RunSet),
    /// `A<> p`, `p --> q` and LTL, with the formula's negation.
    NoRun(Mitl, RunSet),
    /// `sup{p}: e` and `inf{p}: e`
    Extremes { premise: Term, values: Vec<Extremum> },
}

#[derive(Debug, Clone, PartialEq)]
pub struct Extremum {
    /// As a query of its own.
    pub text: String,
    /// An integer or a clock.
    pub term: Term,
    pub is_most: bool,
}

/// The runs that count.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct RunSet {
    /// Whether those are left out that take endless steps in a bounded time.
    pub lets_time_pass: bool,
    /// Processes.
    pub weakly_fair: Vec<usize>,
    pub strongly_fair: Vec<usize>,
}

impl Claim {
    /// All that it reads of a state.
    pub fn terms(&self) -> Vec<&Term> {
        match self {
            Self::Reachable(goal) | Self::Unreachable(goal) => vec![goal],
            Self::SomeRun(formula, _) | Self::NoRun(formula, _) => formula.conditions(),
            Self::Extremes { premise, values } => values.iter().map(|value| &value.term).chain([premise]).collect(),
        }
    }
}

impl Mitl {
    const FOR_EVER: [f64; 2] = [0.0, f64::INFINITY];

    /// The terms that it tests.
    pub fn conditions(&self) -> Vec<&Term> {
        match self {
            Self::Holds(term) => vec![term],
            Self::Next(operand, _) => operand.conditions(),
            Self::And(pair) | Self::Or(pair) | Self::Until(_, pair) | Self::Release(_, pair) => {
                pair.iter().flat_map(Self::conditions).collect()
            }
        }
    }

    pub fn eventually(self) -> Self {
        Self::Holds(Term::Int(1)).until(self)
    }

    pub fn always(self) -> Self {
        Self::Holds(Term::Int(0)).releases(self)
    }

    pub fn until(self, later: Self) -> Self {
        Self::Until(Self::FOR_EVER, [self, later].into())
    }

    pub fn releases(self, kept: Self) -> Self {
        Self::Release(Self::FOR_EVER, [self, kept].into())
    }

    /// The negation of `cause --> effect`.
    pub fn unanswered(cause: Term, effect: Term) -> Self {
        Self::And([Self::Holds(cause), Self::Holds(Term::Not(effect.into())).always()].into()).eventually()
    }
}
