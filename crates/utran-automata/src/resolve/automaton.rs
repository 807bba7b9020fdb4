//! Resolves one process, with its locations and its edges.

use utran_source::Span;

use super::{Mistake, Resolved, Resolver, Scope, Symbol, TypeError, blame, ensure};
use crate::model::{self, Slot, Storage, Term};
use crate::{Automaton, Binder, Edge, Expr, Label, Location, LocationKind, Name, Operator};

/// The most ways in which one edge's selects can be bound.
const MAX_CHOICES: i64 = 1 << 24;

/// A result whose error names the label that it is in.
type Labelled<T> = Result<T, (Label, Mistake)>;

fn on<T>(label: Label, resolved: Resolved<T>) -> Labelled<T> {
    resolved.map_err(|mistake| (label, mistake))
}

/// Places an error at its label if the label's span is known, and otherwise at the location or edge that has the label.
fn blame_label(
    origin: Option<Span>,
    written: Option<Span>,
    labels: &[(Label, Span)],
    context: impl FnOnce() -> String,
) -> impl FnOnce((Label, Mistake)) -> TypeError {
    move |(label, mistake)| {
        let place = labels.iter().find(|(known, _)| *known == label).map(|(_, span)| *span);
        blame(origin, place.or(written), context)(mistake)
    }
}

impl Resolver {
    /// Adds a process to the model. `bind` declares its parameters.
    pub(super) fn process(
        &mut self,
        name: &Name,
        automaton: &Automaton,
        bind: impl FnOnce(&mut Self) -> Result<(), TypeError>,
    ) -> Result<(), TypeError> {
        let index = self.model.processes.len();
        let origin = automaton.origin;
        let first_slot = self.model.memory.len() as Slot;
        let first_function = self.model.functions.len();
        let whole = || blame(origin, None, || format!("`{name}`"));
        let can_start = automaton.locations.first().is_some_and(|first| first.kind != LocationKind::Branchpoint);
        let is_taken = self.processes.contains_key(name) || self.is_portable() && self.find(name).is_some();
        ensure(can_start, "it has no location to start in").map_err(whole())?;
        ensure(!is_taken, "its name is declared twice").map_err(whole())?;
        self.spend((automaton.locations.len() + automaton.edges.len()) as i64).map_err(whole())?;

        self.storage = Storage::Local(index);
        self.scopes.push(Scope::default());
        bind(self)?;
        for declaration in &automaton.declarations {
            let context = || format!("`{name}.{}`", declaration.name());
            self.declare(declaration).map_err(blame(origin, declaration.written, context))?;
        }
        let (locations, edges) = self.graph(name, automaton)?;
        self.processes.insert(name.clone(), (index, self.scopes.pop().unwrap_or_default()));
        self.storage = Storage::Global;
        self.model.processes.push(model::Process {
            name: name.clone(),
            role: automaton.role.clone(),
            origin,
            priority: 0,
            slots: first_slot..self.model.memory.len() as Slot,
            functions: first_function..self.model.functions.len(),
            locations,
            edges,
        });
        Ok(())
    }

    fn graph(
        &mut self,
        name: &Name,
        automaton: &Automaton,
    ) -> Result<(Vec<model::Location>, Vec<model::Edge>), TypeError> {
        let mut locations = Vec::new();
        let mut edges = Vec::new();
        for (number, at) in automaton.locations.iter().enumerate() {
            let context = || format!("`{name}.{}`", at.name);
            self.define(&at.name, Symbol::Location(number)).map_err(blame(automaton.origin, at.written, context))?;
            locations.push(self.location(at).map_err(blame_label(
                automaton.origin,
                at.written,
                &at.labels,
                context,
            ))?);
        }
        for edge in &automaton.edges {
            let [source, target] = [edge.source, edge.target].map(|end| &automaton.locations[end]);
            let context = || format!("`{name}`, from `{}` to `{}`", source.name, target.name);
            let blame = blame_label(edge.origin, edge.written, &edge.labels, context);
            if source.kind == LocationKind::Branchpoint {
                for branch in self.branches(edge, target).map_err(blame)? {
                    add_branch(branch, &mut locations, &mut edges);
                }
            } else {
                edges.push(self.scoped(|this| this.plain_edge(edge)).map_err(blame)?);
            }
        }
        edges.iter().enumerate().for_each(|(number, edge)| locations[edge.source].edges.push(number));
        Ok((locations, edges))
    }

    fn location(&mut self, location: &Location) -> Labelled<model::Location> {
        let Location { name, kind, stage, invariant, rate, stopped, at_horizon, .. } = location;
        let mut resolved = model::Location { name: name.clone(), kind: *kind, stage: *stage, ..Default::default() };
        if let Some(invariant) = invariant {
            resolved.invariant = on(Label::Invariant, self.invariant(invariant, &mut resolved.flows))?;
        }
        resolved.rate = on(Label::Rate, rate.as_ref().map(|rate| self.clock_free_real(rate)).transpose())?;
        resolved.stopped = on(Label::Invariant, stopped.as_ref().map(|clock| self.fixed_clock(clock)).transpose())?;
        resolved.at_horizon = on(Label::Update, at_horizon.iter().map(|call| self.effect(call)).collect())?;
        if self.is_portable() {
            on(Label::Invariant, check_portable(&resolved))?;
        } else if *kind != LocationKind::Normal {
            resolved.rate = None;
            resolved.flows = Vec::new();
        }
        Ok(resolved)
    }

    fn fixed_clock(&mut self, expr: &Expr) -> Resolved<model::Place> {
        match self.real(expr)? {
            Term::Clock(place) if place.slot().is_some() => Ok(place),
            _ => Err(format!("`{expr}` is not one particular clock").into()),
        }
    }

    fn plain_edge(&mut self, edge: &Edge) -> Labelled<model::Edge> {
        on(Label::Weight, ensure(edge.weight.is_none(), "only an edge that leaves a branchpoint takes a weight"))?;
        let selects = on(Label::Select, edge.selects.iter().map(|select| self.counter(select)).collect())?;
        let resolved = model::Edge { selects, ..self.labels(edge)? };
        if resolved.choices() > MAX_CHOICES {
            return Err((Label::Select, Mistake::limit("its selects have too many values")));
        }
        Ok(resolved)
    }

    /// Returns one edge for each way to bind the selects of an edge that leaves a branchpoint.
    fn branches(&mut self, edge: &Edge, target: &Location) -> Labelled<Vec<model::Edge>> {
        let refuse = |label, problem| Err((label, Mistake::unsupported(problem, "put a committed location between")));
        if self.is_portable() && !(edge.selects.is_empty() && edge.guard.is_none() && edge.sync.is_none()) {
            refuse(Label::Guard, "an edge that leaves a branchpoint takes only a weight and an update")
        } else if edge.guard.as_ref().is_some_and(|guard| *guard != Expr::Bool(true)) {
            let hint = "make the weight 0 where the branch must not be taken";
            Err((Label::Guard, Mistake::unsupported("an edge that leaves a branchpoint cannot have a guard", hint)))
        } else if edge.receives() {
            refuse(Label::Sync, "an edge that leaves a branchpoint cannot receive")
        } else if target.kind == LocationKind::Branchpoint {
            refuse(Label::Weight, "one branchpoint cannot lead to another")
        } else {
            self.branches_over(&edge.selects, edge)
        }
    }

    fn branches_over(&mut self, selects: &[Binder], edge: &Edge) -> Labelled<Vec<model::Edge>> {
        let Some((select, others)) = selects.split_first() else {
            return Ok(vec![model::Edge { guard: None, ..self.scoped(|this| this.labels(edge))? }]);
        };
        let branches = on(Label::Select, self.for_each_value(select, |this| Ok(this.branches_over(others, edge))))?;
        Ok(branches.into_iter().collect::<Labelled<Vec<_>>>()?.concat())
    }

    /// Resolves all labels of an edge except its selects.
    fn labels(&mut self, edge: &Edge) -> Labelled<model::Edge> {
        let guard = on(Label::Guard, edge.guard.as_ref().map(|guard| self.guard(guard)).transpose())?;
        let sync = edge.sync.as_ref().map(|sync| {
            let (declaration, channel) = self.channel(&sync.channel)?;
            Ok(model::Sync { declaration, channel: self.clock_free(channel)?, direction: sync.direction })
        });
        let sync = on(Label::Sync, sync.transpose())?;
        let updates = on(Label::Update, edge.updates.iter().map(|update| self.effect(update)).collect())?;
        let weight = edge.weight.as_ref().map(|weight| self.real(weight).and_then(|weight| self.pure(weight)));
        let weight = on(Label::Weight, weight.transpose())?;
        let Edge { source, target, origin, .. } = *edge;
        Ok(model::Edge { source, target, selects: Vec::new(), guard, sync, updates, weight, origin })
    }

    fn guard(&mut self, expr: &Expr) -> Resolved<Term> {
        let term = self.condition(expr)?;
        self.constraint(term)
    }

    pub(super) fn constraint(&self, term: Term) -> Resolved<Term> {
        let is_allowed = !self.is_portable() || self.model.is_convex(&term);
        ensure(is_allowed, "clocks may only be compared with values, and the comparisons joined by `&&`")?;
        Ok(term)
    }

    fn clock_free_real(&mut self, expr: &Expr) -> Resolved<Term> {
        let term = self.real(expr)?;
        self.clock_free(term)
    }
}

fn check_portable(model::Location { kind, invariant, rate, .. }: &model::Location) -> Resolved<()> {
    let is_timed = invariant.is_some() || rate.is_some();
    ensure(*kind == LocationKind::Normal || !is_timed, "time cannot pass here, so it takes no invariant or rate")?;
    let mut bounds_below =
        |term: &Term| matches!(term, Term::Bound { op, .. } if !matches!(op, Operator::Less | Operator::AtMost));
    let bounds_below = invariant.as_ref().is_some_and(|invariant| invariant.contains(&mut bounds_below));
    ensure(!bounds_below, "an invariant may bound a clock only from above")
}

/// Adds an edge that leaves a branchpoint. Engines find the receivers before they draw a branch, so a branch that sends
/// does so from a midway location of its own.
fn add_branch(mut branch: model::Edge, locations: &mut Vec<model::Location>, edges: &mut Vec<model::Edge>) {
    if branch.sync.is_some() {
        let source = std::mem::replace(&mut branch.source, locations.len());
        let target = locations.len();
        edges.push(model::Edge {
            source,
            target,
            weight: branch.weight.take(),
            origin: branch.origin,
            ..Default::default()
        });
        let name = locations[source].name.clone();
        let kind = LocationKind::Committed;
        locations.push(model::Location { name, kind, is_midway: true, ..Default::default() });
    }
    edges.push(branch);
}
