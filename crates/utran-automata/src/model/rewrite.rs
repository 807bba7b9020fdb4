//! Reaches the terms inside a term, a statement or a process, for passes that rewrite them.

use super::{Place, Process, Statement, Term};

impl Term {
    /// The terms directly inside it, with the indices of its places.
    pub fn parts_mut(&mut self) -> Vec<&mut Self> {
        fn index(place: &mut Place) -> impl Iterator<Item = &mut Term> {
            place.index.as_deref_mut().into_iter()
        }
        match self {
            Self::Int(_) | Self::Real(_) | Self::At { .. } => Vec::new(),
            Self::Load(place) | Self::Address(place) | Self::Clock(place) => index(place).collect(),
            Self::Within { value: a, .. } | Self::ToReal(a) | Self::Truncate(a) | Self::Not(a) => vec![a],
            Self::Quantified(_, _, body) => vec![body],
            Self::Integer(_, pair) | Self::CompareReals(_, pair) | Self::And(pair) | Self::Or(pair) => {
                pair.iter_mut().collect()
            }
            Self::Conditional(parts) | Self::Record(parts) => parts.iter_mut().collect(),
            Self::Math(_, terms) | Self::Sequence(terms) => terms.iter_mut().collect(),
            Self::Bound { clock: place, limit: a, .. } | Self::Store(place, a) | Self::SetClock(place, a) => {
                index(place).chain([&mut **a]).collect()
            }
            Self::Copy { to, from, .. } => index(to).chain(index(from)).collect(),
            Self::Call(_, arguments) => arguments.iter_mut().map(|(_, argument)| argument).collect(),
        }
    }
}

impl Statement {
    /// Its outermost terms, and those of the statements inside it.
    pub fn terms_mut(&mut self) -> Vec<&mut Term> {
        match self {
            Self::Clear { .. } | Self::Return(None) | Self::NoReturn => Vec::new(),
            Self::Evaluate(term) | Self::Return(Some(term)) => vec![term],
            Self::If(condition, then, otherwise) => {
                then.iter_mut().chain(otherwise).flat_map(Self::terms_mut).chain([condition]).collect()
            }
            Self::Loop { condition, body, .. } => {
                body.iter_mut().flat_map(Self::terms_mut).chain([condition]).collect()
            }
        }
    }
}

impl Process {
    /// The terms that its steps evaluate, as opposed to those that its delays do.
    pub fn actions_mut(&mut self) -> impl Iterator<Item = &mut Term> {
        self.edges.iter_mut().flat_map(|edge| edge.updates.iter_mut().chain(&mut edge.weight))
    }
}
