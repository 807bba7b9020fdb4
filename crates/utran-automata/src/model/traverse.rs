//! Traversals of the terms inside a term, a statement, a process or a model, to inspect them or to rewrite them.

use super::{Edge, Flow, Location, Model, Place, Process, Statement, Term};

/// How often a term evaluates its [parts](Term::parts), unless one of them fails.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Evaluation {
    /// Each part is evaluated exactly once.
    Strict,
    /// The first part is evaluated once, and its value decides whether each of the others is.
    ShortCircuit,
    /// The only part is evaluated at least once, with a counter set to another value each time.
    Repeated,
}

impl Term {
    /// Returns how often this term evaluates its parts.
    pub fn evaluation(&self) -> Evaluation {
        match self {
            Self::And(_) | Self::Or(_) | Self::Conditional(_) => Evaluation::ShortCircuit,
            Self::Quantified(..) => Evaluation::Repeated,
            Self::Int(_) | Self::Real(_) | Self::At { .. } | Self::Load(_) | Self::Address(_) => Evaluation::Strict,
            Self::Clock(_) | Self::Within { .. } | Self::ToReal(_) | Self::Truncate(_) => Evaluation::Strict,
            Self::Integer(..) | Self::CompareReals(..) | Self::Math(..) | Self::Bound { .. } => Evaluation::Strict,
            Self::Not(_) | Self::Store(..) | Self::SetClock(..) | Self::Copy { .. } => Evaluation::Strict,
            Self::Record(_) | Self::Sequence(_) | Self::Call(..) => Evaluation::Strict,
        }
    }

    /// Visits this term and each one inside it, in pre-order. It does not enter the bodies of functions.
    pub fn walk(&self, visit: impl FnMut(&Term)) {
        self.contains(&mut never_done(visit));
    }

    /// Returns whether `test` holds for this term or for one inside it. It does not enter the bodies of functions.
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

    /// Returns the terms directly inside this one, including the indices of its places, in the order of evaluation.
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

    /// Returns the same terms as [`Self::parts`], to be rewritten.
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
    /// Visits each term in this statement, at any depth.
    pub fn walk(&self, visit: impl FnMut(&Term)) {
        self.contains(&mut never_done(visit));
    }

    /// Returns whether `test` holds for a term in this statement, at any depth.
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

    /// Returns the outermost terms of this statement and of the statements nested in it.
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

    /// Returns the same terms as [`Self::terms`], to be rewritten.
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

// These patterns name every field, so that a new field with a term in it cannot be overlooked.
impl Location {
    fn terms(&self) -> impl Iterator<Item = &Term> {
        let Self { invariant, rate, flows, at_horizon, name: _, kind: _, stage: _, stopped: _, is_midway: _, edges: _ } =
            self;
        let flows = flows.iter().flat_map(|Flow { condition, rate, clock: _ }| [condition, rate]);
        invariant.iter().chain(rate).chain(at_horizon).chain(flows)
    }

    fn terms_mut(&mut self) -> impl Iterator<Item = &mut Term> {
        let Self { invariant, rate, flows, at_horizon, name: _, kind: _, stage: _, stopped: _, is_midway: _, edges: _ } =
            self;
        let flows = flows.iter_mut().flat_map(|Flow { condition, rate, clock: _ }| [condition, rate]);
        invariant.iter_mut().chain(rate).chain(at_horizon).chain(flows)
    }
}

impl Edge {
    fn terms(&self) -> impl Iterator<Item = &Term> {
        let Self { guard, sync, updates, weight, source: _, target: _, selects: _, origin: _ } = self;
        guard.iter().chain(weight).chain(updates).chain(sync.as_ref().map(|sync| &sync.channel))
    }

    fn terms_mut(&mut self) -> impl Iterator<Item = &mut Term> {
        let Self { guard, sync, updates, weight, source: _, target: _, selects: _, origin: _ } = self;
        guard.iter_mut().chain(weight).chain(updates).chain(sync.as_mut().map(|sync| &mut sync.channel))
    }
}

impl Process {
    /// Returns the updates and the weights, which a step evaluates and a delay does not.
    pub fn actions_mut(&mut self) -> impl Iterator<Item = &mut Term> {
        self.edges.iter_mut().flat_map(|edge| edge.updates.iter_mut().chain(&mut edge.weight))
    }
}

impl Model {
    /// Visits every term of the functions and the processes, at any depth. It leaves out the queries.
    pub fn walk(&self, mut visit: impl FnMut(&Term)) {
        self.functions.iter().flat_map(|function| &function.body).for_each(|statement| statement.walk(&mut visit));
        for Process { locations, edges, .. } in &self.processes {
            let terms = locations.iter().flat_map(Location::terms).chain(edges.iter().flat_map(Edge::terms));
            terms.for_each(|term| term.walk(&mut visit));
        }
    }

    /// Returns the outermost terms of the functions and the processes, to be rewritten.
    pub fn terms_mut(&mut self) -> impl Iterator<Item = &mut Term> {
        let of_processes = self.processes.iter_mut().flat_map(|Process { locations, edges, .. }| {
            locations.iter_mut().flat_map(Location::terms_mut).chain(edges.iter_mut().flat_map(Edge::terms_mut))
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
