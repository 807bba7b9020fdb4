//! Backward program slicing (Weiser, "Program Slicing", IEEE TSE, 1984), also known as cone-of-influence reduction. It
//! finds the writes and the processes that nothing can observe, so that they need not be run.
//!
//! An error in a run is observed too. So whatever might fail, hold time up or take part in a tie stays, and leaving out
//! the rest changes no run.

use foldhash::{HashMap, HashSet};
use utran_automata::model::{Access, Edge, Location, Place, Process, Statement, Term};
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
    /// Whether each process is run.
    pub runs: Vec<bool>,
    /// Whether each variable is read by something that is run.
    pub reads: Vec<bool>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Node {
    Observer,
    Process(usize),
    Function(usize),
    Variable(usize),
}

/// The edges from each node to the nodes that are needed if it is.
#[derive(Default)]
struct DependenceGraph(HashMap<Node, Vec<Node>>);

impl Slice {
    pub fn new(model: &Model, probes: &[Term], scope: Scope) -> Self {
        if scope == Scope::Whole {
            return Self { runs: vec![true; model.processes.len()], reads: vec![true; model.variables.len()] };
        }
        let mut graph = DependenceGraph::default();
        probes.iter().for_each(|probe| graph.value(Node::Observer, probe));
        for (number, function) in model.functions.iter().enumerate() {
            graph.statements(model, Node::Function(number), &function.body);
        }
        model.processes.iter().enumerate().for_each(|(number, process)| graph.process(model, number, process));
        let needed = graph.closure();
        let is_read = |n: usize| needed.contains(&Node::Variable(n)) || !model.variables[n].storage.is_state();
        Self {
            runs: (0..model.processes.len()).map(|process| needed.contains(&Node::Process(process))).collect(),
            reads: (0..model.variables.len()).map(is_read).collect(),
        }
    }
}

impl DependenceGraph {
    fn add(&mut self, needer: Node, needed: Node) {
        self.0.entry(needer).or_default().push(needed);
    }

    fn process(&mut self, model: &Model, number: usize, process: &Process) {
        let node = Node::Process(number);
        if !is_harmless(model, process) {
            self.add(Node::Observer, node);
        }
        for location in &process.locations {
            // A model with flows is lowered before it is compiled.
            let Location {
                invariant,
                rate,
                stopped,
                at_horizon,
                flows: _,
                name: _,
                kind: _,
                stage: _,
                is_midway: _,
                edges: _,
            } = location;
            invariant.iter().chain(rate).chain(at_horizon).for_each(|term| self.value(node, term));
            stopped.iter().for_each(|clock| self.value(node, &Term::Clock(clock.clone())));
        }
        for Edge { guard, sync, updates, weight, source: _, target: _, selects: _, origin: _ } in &process.edges {
            let channel = sync.as_ref().map(|sync| &sync.channel);
            guard.iter().chain(weight).chain(channel).for_each(|term| self.value(node, term));
            updates.iter().for_each(|update| self.effect(model, node, update));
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

    /// Adds a term that is evaluated for its side effects. What a plain write reads is needed only if its target is.
    fn effect(&mut self, model: &Model, owner: Node, term: &Term) {
        match plain_write(term).and_then(|place| place.variable) {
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

/// Returns whether a process cannot fail, and only listens or acts alone after exponential delays.
fn is_harmless(model: &Model, process: &Process) -> bool {
    let waits_freely = process.locations.iter().all(|location| {
        let only_listens = location.edges.iter().all(|&edge| process.edges[edge].receives());
        let has_rate = matches!(location.rate, Some(Term::Real(rate)) if (0.0..1e6).contains(&rate));
        let is_plain = location.invariant.is_none() && location.at_horizon.is_empty();
        location.kind == LocationKind::Normal && is_plain && (only_listens || has_rate)
    });
    let is_pure_or_plain_write = |update: &Term| plain_write(update).is_some() || is_pure_and_total(update);
    waits_freely
        && process.edges.iter().all(|edge| {
            let is_calm = edge.sync.as_ref().is_none_or(|sync| edge.receives() && is_pure_and_total(&sync.channel));
            let is_clock_free = |guard: &Term| is_pure_and_total(guard) && !model.reads_clocks(guard);
            is_calm && edge.guard.iter().all(is_clock_free) && edge.updates.iter().all(is_pure_or_plain_write)
        })
}

/// Returns the place that `term` writes, if it does nothing else and cannot fail.
pub fn plain_write(term: &Term) -> Option<&Place> {
    let (place, value) = match term {
        Term::Store(place, value) => (place, value),
        Term::SetClock(place, value) if matches!(**value, Term::Real(0.0..)) => (place, value),
        _ => return None,
    };
    (is_pure_and_total(value) && place.index.as_deref().is_none_or(is_pure_and_total)).then_some(place)
}

/// Returns whether evaluating the term changes nothing and cannot fail.
pub fn is_pure_and_total(term: &Term) -> bool {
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
