//! Reaches the terms inside a term, a statement, a process or a model, to look at them or to rewrite them.

use super::{Model, Place, Process, Statement, Term};

impl Term {
    /// Visits each term that `contains` would test.
    pub fn walk(&self, visit: impl FnMut(&Term)) {
        self.contains(&mut never_done(visit));
    }

    /// Whether `test` holds for this term or one inside it. Bodies of functions are not inside it.
    pub fn contains(&self, test: &mut impl FnMut(&Self) -> bool) -> bool {
        if test(self) {
            return true;
        }
        let mut any = |terms: &[Self]| terms.iter().any(|term| term.contains(test));
        let one = std::slice::from_ref;
        match self {
            Self::Int(_) | Self::Real(_) | Self::At { .. } => false,
            Self::Load(place) | Self::Address(place) | Self::Clock(place) => any(place.terms()),
            Self::Within { value: a, .. } | Self::ToReal(a) | Self::Truncate(a) | Self::Not(a) => any(one(a)),
            Self::Quantified(_, _, body) => any(one(body)),
            Self::Integer(_, pair) | Self::CompareReals(_, pair) | Self::And(pair) | Self::Or(pair) => any(&**pair),
            Self::Conditional(parts) | Self::Record(parts) => any(&**parts),
            Self::Math(_, terms) | Self::Sequence(terms) => any(terms),
            Self::Bound { clock: place, limit: a, .. } | Self::Store(place, a) | Self::SetClock(place, a) => {
                any(place.terms()) || any(one(a))
            }
            Self::Copy { to, from, .. } => any(to.terms()) || any(from.terms()),
            Self::Call(_, arguments) => arguments.iter().any(|(_, argument)| any(one(argument))),
        }
    }

    /// The terms directly inside it, with the indices of its places, in the order in which they are evaluated.
    pub fn parts(&self) -> Vec<&Self> {
        match self {
            Self::Int(_) | Self::Real(_) | Self::At { .. } => Vec::new(),
            Self::Load(place) | Self::Address(place) | Self::Clock(place) => place.terms().iter().collect(),
            Self::Within { value: a, .. } | Self::ToReal(a) | Self::Truncate(a) | Self::Not(a) => vec![a],
            Self::Quantified(_, _, body) => vec![body],
            Self::Integer(_, pair) | Self::CompareReals(_, pair) | Self::And(pair) | Self::Or(pair) => {
                pair.iter().collect()
            }
            Self::Conditional(parts) | Self::Record(parts) => parts.iter().collect(),
            Self::Math(_, terms) | Self::Sequence(terms) => terms.iter().collect(),
            Self::Bound { clock: place, limit: a, .. } | Self::Store(place, a) | Self::SetClock(place, a) => {
                place.terms().iter().chain([&**a]).collect()
            }
            Self::Copy { to, from, .. } => to.terms().iter().chain(from.terms()).collect(),
            Self::Call(_, arguments) => arguments.iter().map(|(_, argument)| argument).collect(),
        }
    }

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

impl Place {
    fn terms(&self) -> &[Term] {
        self.index.as_deref().map_or(&[], std::slice::from_ref)
    }
}

impl Statement {
    /// Visits each term that `contains` would test.
    pub fn walk(&self, visit: impl FnMut(&Term)) {
        self.contains(&mut never_done(visit));
    }

    /// Whether `test` holds for a term inside it.
    pub fn contains(&self, test: &mut impl FnMut(&Term) -> bool) -> bool {
        match self {
            Self::Clear { .. } | Self::Return(None) | Self::NoReturn => false,
            Self::Evaluate(term) | Self::Return(Some(term)) => term.contains(test),
            Self::If(condition, then, otherwise) => {
                condition.contains(test) || then.iter().chain(otherwise).any(|inner| inner.contains(test))
            }
            Self::Loop { condition, body, .. } => {
                condition.contains(test) || body.iter().any(|inner| inner.contains(test))
            }
        }
    }

    /// Its outermost terms, and those of the statements inside it.
    pub fn terms(&self) -> Vec<&Term> {
        match self {
            Self::Clear { .. } | Self::Return(None) | Self::NoReturn => Vec::new(),
            Self::Evaluate(term) | Self::Return(Some(term)) => vec![term],
            Self::If(condition, then, otherwise) => {
                then.iter().chain(otherwise).flat_map(Self::terms).chain([condition]).collect()
            }
            Self::Loop { condition, body, .. } => body.iter().flat_map(Self::terms).chain([condition]).collect(),
        }
    }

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

impl Model {
    /// Visits every term but those of the queries, and all that is inside them.
    pub fn walk(&self, mut visit: impl FnMut(&Term)) {
        self.functions.iter().flat_map(|function| &function.body).for_each(|statement| statement.walk(&mut visit));
        for Process { locations, edges, .. } in &self.processes {
            let of_locations = locations.iter().flat_map(|at| {
                let flows = at.flows.iter().flat_map(|flow| [&flow.condition, &flow.rate]);
                at.invariant.iter().chain(&at.rate).chain(&at.at_horizon).chain(flows)
            });
            let of_edges = edges.iter().flat_map(|edge| {
                let channel = edge.sync.as_ref().map(|sync| &sync.channel);
                edge.guard.iter().chain(&edge.weight).chain(&edge.updates).chain(channel)
            });
            of_locations.chain(of_edges).for_each(|term| term.walk(&mut visit));
        }
    }

    /// The outermost of those that [`Self::walk`] visits.
    pub fn terms_mut(&mut self) -> impl Iterator<Item = &mut Term> {
        let of_processes = self.processes.iter_mut().flat_map(|Process { locations, edges, .. }| {
            let of_locations = locations.iter_mut().flat_map(|at| {
                let flows = at.flows.iter_mut().flat_map(|flow| [&mut flow.condition, &mut flow.rate]);
                at.invariant.iter_mut().chain(&mut at.rate).chain(&mut at.at_horizon).chain(flows)
            });
            of_locations.chain(edges.iter_mut().flat_map(|edge| {
                let channel = edge.sync.as_mut().map(|sync| &mut sync.channel);
                edge.guard.iter_mut().chain(&mut edge.weight).chain(&mut edge.updates).chain(channel)
            }))
        });
        let statements = self.functions.iter_mut().flat_map(|function| &mut function.body);
        statements.flat_map(Statement::terms_mut).chain(of_processes)
    }
}

fn never_done(mut visit: impl FnMut(&Term)) -> impl FnMut(&Term) -> bool {
    move |term| {
        visit(term);
        false
    }
}
