//! Finds the writes and the processes that nothing can see, so that they need not be run.
//!
//! An error in a run is seen too. So whatever might fail, hold time up or take part in a tie stays, and leaving out the
//! rest changes no run.

use foldhash::{HashMap, HashSet};
use utran_automata::model::{Access, Place, Process, Statement, Term};
use utran_automata::{LocationKind, Model, Operator};

/// How much of a model a program runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    /// Every process runs, and every write is made.
    Whole,
    /// Only the slice runs that can affect a probe or a `record`, or that can fail. Probes and measurements see the
    /// same as they do in the whole model.
    Visible,
}

pub struct Slice {
    /// For each process.
    pub runs: Vec<bool>,
    /// For each variable.
    pub reads: Vec<bool>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Node {
    Observer,
    Process(usize),
    Function(usize),
    Variable(usize),
}

/// What each thing needs, if it is needed itself.
#[derive(Default)]
struct Needs(HashMap<Node, Vec<Node>>);

impl Slice {
    pub fn new(model: &Model, probes: &[Term], scope: Scope) -> Self {
        if scope == Scope::Whole {
            return Self { runs: vec![true; model.processes.len()], reads: vec![true; model.variables.len()] };
        }
        let mut needs = Needs::default();
        probes.iter().for_each(|probe| needs.value(Node::Observer, probe));
        for (number, function) in model.functions.iter().enumerate() {
            needs.statements(model, Node::Function(number), &function.body);
        }
        model.processes.iter().enumerate().for_each(|(number, process)| needs.process(model, number, process));
        let needed = needs.closure();
        let is_read = |n: usize| needed.contains(&Node::Variable(n)) || !model.variables[n].storage.is_state();
        Self {
            runs: (0..model.processes.len()).map(|process| needed.contains(&Node::Process(process))).collect(),
            reads: (0..model.variables.len()).map(is_read).collect(),
        }
    }
}

impl Needs {
    fn add(&mut self, needer: Node, needed: Node) {
        self.0.entry(needer).or_default().push(needed);
    }

    fn process(&mut self, model: &Model, number: usize, process: &Process) {
        let node = Node::Process(number);
        if !is_harmless(model, process) {
            self.add(Node::Observer, node);
        }
        for location in &process.locations {
            let terms = location.invariant.iter().chain(&location.rate).chain(&location.at_horizon);
            terms.for_each(|term| self.value(node, term));
            location.stopped.iter().for_each(|clock| self.value(node, &Term::Clock(clock.clone())));
        }
        for edge in &process.edges {
            let channel = edge.sync.as_ref().map(|sync| &sync.channel);
            edge.guard.iter().chain(&edge.weight).chain(channel).for_each(|term| self.value(node, term));
            edge.updates.iter().for_each(|update| self.effect(model, node, update));
        }
    }

    fn statements(&mut self, model: &Model, owner: Node, statements: &[Statement]) {
        for statement in statements {
            match statement {
                Statement::Evaluate(term) => self.effect(model, owner, term),
                Statement::Return(Some(term)) => self.value(owner, term),
                Statement::If(condition, then, otherwise) => {
                    self.value(owner, condition);
                    [then, otherwise].into_iter().for_each(|branch| self.statements(model, owner, branch));
                }
                Statement::Loop { condition, body, .. } => {
                    self.value(owner, condition);
                    self.statements(model, owner, body);
                }
                Statement::Clear { .. } | Statement::Return(None) | Statement::NoReturn => {}
            }
        }
    }

    /// What a mere write reads is needed only if its target is.
    fn effect(&mut self, model: &Model, owner: Node, term: &Term) {
        match mere_write(term).and_then(|place| place.variable) {
            Some(target) if model.variables[target].storage.is_state() => {
                self.value(Node::Variable(target), term);
                if matches!(owner, Node::Process(_)) {
                    self.add(Node::Variable(target), owner);
                }
            }
            _ => self.value(owner, term),
        }
    }

    fn value(&mut self, owner: Node, term: &Term) {
        term.for_each_access(|access| match access {
            Access::Read(place) | Access::ReadClock(place) | Access::ReadBlock(place, _) | Access::Address(place) => {
                place.variable.iter().for_each(|&variable| self.add(owner, Node::Variable(variable)));
            }
            Access::TestLocation { process, location: _ } => self.add(owner, Node::Process(process)),
            Access::Call(function, _) => self.add(owner, Node::Function(function)),
            Access::Write(_) | Access::WriteClock(_) | Access::WriteBlock(..) | Access::Draw | Access::Record(_) => {}
        });
    }

    fn closure(mut self) -> HashSet<Node> {
        let mut needed = HashSet::default();
        let mut new = vec![Node::Observer];
        while let Some(node) = new.pop() {
            needed.insert(node);
            new.extend(self.0.remove(&node).into_iter().flatten());
        }
        needed
    }
}

/// It only listens, or acts alone after exponential delays, and cannot fail.
fn is_harmless(model: &Model, process: &Process) -> bool {
    let waits_freely = process.locations.iter().all(|location| {
        let only_listens = location.edges.iter().all(|&edge| process.edges[edge].receives());
        let has_rate = matches!(location.rate, Some(Term::Real(rate)) if (0.0..1e6).contains(&rate));
        let is_plain = location.invariant.is_none() && location.at_horizon.is_empty();
        location.kind == LocationKind::Normal && is_plain && (only_listens || has_rate)
    });
    let is_inert_or_write = |update: &Term| mere_write(update).is_some() || is_inert(update);
    waits_freely
        && process.edges.iter().all(|edge| {
            let is_calm = edge.sync.as_ref().is_none_or(|sync| edge.receives() && is_inert(&sync.channel));
            let is_steady = |guard: &Term| is_inert(guard) && !model.reads_clocks(guard);
            is_calm && edge.guard.iter().all(is_steady) && edge.updates.iter().all(is_inert_or_write)
        })
}

/// The place that `term` writes, if it does nothing else and cannot fail.
pub fn mere_write(term: &Term) -> Option<&Place> {
    let (place, value) = match term {
        Term::Store(place, value) => (place, value),
        Term::SetClock(place, value) if matches!(**value, Term::Real(0.0..)) => (place, value),
        _ => return None,
    };
    (is_inert(value) && place.index.as_deref().is_none_or(is_inert)).then_some(place)
}

/// Evaluating it changes nothing, and cannot fail.
pub fn is_inert(term: &Term) -> bool {
    !term.contains(&mut |term| match term {
        Term::Integer(Operator::Divide | Operator::Remainder, pair) => !matches!(pair[1], Term::Int(1..)),
        Term::Integer(op, _) => op.can_fail(),
        Term::Within { .. } | Term::Math(..) | Term::Truncate(_) | Term::Call(..) => true,
        Term::Store(..) | Term::SetClock(..) | Term::Copy { .. } | Term::Record(_) => true,
        Term::Int(_) | Term::Real(_) | Term::Load(_) | Term::Address(_) | Term::Clock(_) | Term::At { .. } => false,
        Term::ToReal(_) | Term::CompareReals(..) | Term::Bound { .. } | Term::Not(_) | Term::And(_) => false,
        Term::Or(_) | Term::Conditional(_) | Term::Quantified(..) | Term::Sequence(_) => false,
    })
}
