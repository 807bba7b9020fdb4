//! From a [`Network`] to a [`Model`]: scopes, automata and queries.

mod declaration;
mod expression;
mod place;
mod shape;

use foldhash::{HashMap, HashMapExt};
use utran_source::{Span, nearest};

use self::expression::Typed;
use self::place::Located;
use self::shape::Shape;
use crate::model::{self, Slot, Storage, Term};
use crate::{Automaton, Direction, Edge, Expr, Location, LocationKind, Model, Name, Network, Operator, Quantifier};

/// The most ways in which one edge's selects can be bound.
const MAX_CHOICES: i64 = 1 << 24;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{context}: {problem}")]
pub struct TypeError {
    pub context: String,
    pub problem: String,
    /// In the spec.
    pub origin: Option<Span>,
    /// In a pattern of the user's.
    pub written: Option<Span>,
}

impl TypeError {
    pub fn new(context: impl Into<String>, problem: impl Into<String>, origin: Option<Span>) -> Self {
        Self { context: context.into(), problem: problem.into(), origin, written: None }
    }
}

type Resolved<T> = Result<T, String>;
type Scope = HashMap<Name, Symbol>;

#[derive(Clone)]
enum Symbol {
    Type(Shape),
    Value(Typed),
    Variable(Located),
    Channel(usize, Shape),
    Function(usize, Signature),
    Location(usize),
}

#[derive(Clone)]
struct Signature {
    returns: Shape,
    /// With whether each is a reference, and whether it may be written.
    parameters: Vec<(Slot, Located, bool)>,
}

struct Resolver {
    model: Model,
    /// From the global one inwards.
    scopes: Vec<Scope>,
    /// Of variables that are declared now.
    storage: Storage,
    /// Each finished process, for queries to look into.
    processes: HashMap<Name, (usize, Scope)>,
    in_query: bool,
}

impl Model {
    pub fn resolve(network: &Network) -> Result<Self, TypeError> {
        let mut resolver = Resolver {
            model: Self::default(),
            scopes: vec![Scope::new()],
            storage: Storage::Global,
            processes: HashMap::new(),
            in_query: false,
        };
        for declaration in &network.declarations {
            resolver
                .declare(declaration)
                .map_err(blame(None, declaration.written, || format!("`{}`", declaration.name())))?;
        }
        for automaton in &network.automata {
            resolver.automaton(automaton)?;
        }
        resolver.in_query = true;
        for query in &network.queries {
            let formula = query.formula.try_map(|claim| resolver.condition(claim));
            resolver
                .model
                .queries
                .push(formula.map_err(blame(None, None, || format!("the query `{}`", query.comment)))?);
        }
        Ok(resolver.model)
    }
}

fn blame(
    origin: Option<Span>,
    written: Option<Span>,
    context: impl FnOnce() -> String,
) -> impl FnOnce(String) -> TypeError {
    move |problem| TypeError { context: context(), problem, origin, written }
}

fn ensure(condition: bool, problem: &str) -> Resolved<()> {
    if condition { Ok(()) } else { Err(problem.into()) }
}

impl Resolver {
    fn define(&mut self, name: &Name, symbol: Symbol) -> Resolved<()> {
        match self.scopes.last_mut().and_then(|scope| scope.insert(name.clone(), symbol)) {
            Some(_) => Err(format!("`{name}` is declared twice")),
            None => Ok(()),
        }
    }

    fn lookup(&self, name: &Name) -> Resolved<&Symbol> {
        self.find(name).ok_or_else(|| match nearest(name, self.scopes.iter().flat_map(Scope::keys).map(Name::as_str)) {
            Some(near) => format!("`{name}` is not declared before this, but `{near}` is"),
            None => format!("`{name}` is not declared before this"),
        })
    }

    fn find(&self, name: &Name) -> Option<&Symbol> {
        self.scopes.iter().rev().find_map(|scope| scope.get(name))
    }

    /// Resolves in a scope of its own, whose variables are no part of the state.
    fn scoped<T>(&mut self, resolve: impl FnOnce(&mut Self) -> Resolved<T>) -> Resolved<T> {
        let storage = std::mem::replace(&mut self.storage, Storage::Scratch);
        self.scopes.push(Scope::new());
        let resolved = resolve(self);
        self.scopes.pop();
        self.storage = storage;
        resolved
    }

    fn automaton(&mut self, automaton: &Automaton) -> Result<(), TypeError> {
        let Automaton { name, role, origin, .. } = automaton;
        let blame_part = |part: &Name, written| {
            let part = part.clone();
            blame(*origin, written, move || format!("`{name}.{part}`"))
        };
        let index = self.model.processes.len();
        let (first_slot, first_function) = (self.model.memory.len() as Slot, self.model.functions.len());
        self.storage = Storage::Local(index);
        self.scopes.push(Scope::new());
        for declaration in &automaton.declarations {
            self.declare(declaration).map_err(blame_part(declaration.name(), declaration.written))?;
        }
        for (n, location) in automaton.locations.iter().enumerate() {
            self.define(&location.name, Symbol::Location(n)).map_err(blame_part(&location.name, location.written))?;
        }
        let locations =
            automaton.locations.iter().map(|at| self.location(at).map_err(blame_part(&at.name, at.written)));
        let mut locations = locations.collect::<Result<Vec<_>, _>>()?;
        let mut edges = Vec::new();
        for edge in &automaton.edges {
            let [source, target] = [edge.source, edge.target].map(|end| &automaton.locations[end]);
            let context = || format!("`{name}`, from `{}` to `{}`", source.name, target.name);
            locations[edge.source].edges.push(edges.len());
            edges.push(self.scoped(|this| this.edge(edge, source, target)).map_err(blame(
                edge.origin,
                edge.written,
                context,
            ))?);
        }
        let scope = self.scopes.pop().unwrap_or_default();
        let can_start = locations.first().is_some_and(|first| first.kind != LocationKind::Branchpoint);
        let is_new =
            !self.scopes[0].contains_key(name) && self.processes.insert(name.clone(), (index, scope)).is_none();
        ensure(can_start, "it has no location to start in")
            .and(ensure(is_new, "its name is declared twice"))
            .map_err(blame(*origin, None, || format!("`{name}`")))?;
        let (name, role) = (name.clone(), role.clone());
        let (slots, functions) =
            (first_slot..self.model.memory.len() as Slot, first_function..self.model.functions.len());
        self.model.processes.push(model::Process { name, role, origin: *origin, slots, functions, locations, edges });
        Ok(())
    }

    fn location(&mut self, location: &Location) -> Resolved<model::Location> {
        let Location { name, kind, stage, invariant, rate, stopped, at_horizon, .. } = location;
        let is_timed = invariant.is_some() || rate.is_some();
        ensure(*kind == LocationKind::Normal || !is_timed, "time cannot pass here, so it takes no invariant or rate")?;
        let invariant = invariant.as_ref().map(|invariant| self.constraint(invariant)).transpose()?;
        let mut bounds_below =
            |term: &Term| matches!(term, Term::Bound { op, .. } if !matches!(op, Operator::Less | Operator::AtMost));
        let bounds_below = invariant.as_ref().is_some_and(|invariant| invariant.contains(&mut bounds_below));
        ensure(!bounds_below, "an invariant may bound a clock only from above")?;
        let rate = rate.as_ref().map(|rate| self.steady_real(rate)).transpose()?;
        let stopped = stopped.as_ref().map(|clock| self.fixed_clock(clock)).transpose()?;
        let at_horizon = at_horizon.iter().map(|call| self.effect(call)).collect::<Resolved<_>>()?;
        let (name, edges) = (name.clone(), Vec::new());
        Ok(model::Location { name, kind: *kind, stage: *stage, invariant, rate, stopped, at_horizon, edges })
    }

    fn fixed_clock(&mut self, expr: &Expr) -> Resolved<model::Place> {
        match self.real(expr)? {
            Term::Clock(place) if place.slot().is_some() => Ok(place),
            _ => Err(format!("`{expr}` is not one particular clock")),
        }
    }

    fn edge(&mut self, edge: &Edge, source: &Location, target: &Location) -> Resolved<model::Edge> {
        if source.kind == LocationKind::Branchpoint {
            let is_plain = edge.selects.is_empty() && edge.guard.is_none() && edge.sync.is_none();
            ensure(is_plain, "an edge that leaves a branchpoint takes only a weight and an update")?;
            ensure(target.kind != LocationKind::Branchpoint, "one branchpoint cannot lead to another")?;
        } else {
            ensure(edge.weight.is_none(), "only an edge that leaves a branchpoint takes a weight")?;
        }
        let resolved = model::Edge {
            source: edge.source,
            target: edge.target,
            selects: edge.selects.iter().map(|select| self.counter(select)).collect::<Resolved<_>>()?,
            guard: edge.guard.as_ref().map(|guard| self.constraint(guard)).transpose()?,
            sync: edge.sync.as_ref().map(|sync| self.sync(&sync.channel, sync.direction)).transpose()?,
            updates: edge.updates.iter().map(|update| self.effect(update)).collect::<Resolved<_>>()?,
            weight: edge.weight.as_ref().map(|weight| self.steady_real(weight)).transpose()?,
            origin: edge.origin,
        };
        ensure(resolved.choices() <= MAX_CHOICES, "its selects have too many values")?;
        Ok(resolved)
    }

    fn sync(&mut self, channel: &Expr, direction: Direction) -> Resolved<model::Sync> {
        let (declaration, channel) = self.channel(channel)?;
        Ok(model::Sync { declaration, channel: self.steady(channel)?, direction })
    }

    fn steady_real(&mut self, expr: &Expr) -> Resolved<Term> {
        let term = self.real(expr)?;
        self.steady(term)
    }

    fn steady(&self, term: Term) -> Resolved<Term> {
        ensure(!self.model.reads_clocks(&term), "this cannot depend on a clock")?;
        self.pure(term)
    }

    fn pure(&self, term: Term) -> Resolved<Term> {
        ensure(!self.model.changes_state(&term), "only an update may change a variable or draw a number")?;
        Ok(term)
    }

    fn condition(&mut self, expr: &Expr) -> Resolved<Term> {
        let term = self.integer(expr)?.term;
        self.pure(term)
    }

    /// A condition that holds during one interval of time, if ever.
    fn constraint(&mut self, expr: &Expr) -> Resolved<Term> {
        let term = self.condition(expr)?;
        ensure(self.is_convex(&term), "clocks may only be compared with values, and the comparisons joined by `&&`")?;
        Ok(term)
    }

    fn is_convex(&self, term: &Term) -> bool {
        let is_steady = |term: &Term| !self.model.reads_clocks(term);
        match term {
            Term::Bound { clock, op, limit } => {
                *op != Operator::NotEqual && is_steady(limit) && clock.index.as_deref().is_none_or(is_steady)
            }
            Term::And(both) => both.iter().all(|side| self.is_convex(side)),
            Term::Or(either) => either.iter().all(|side| self.is_convex(side)) && either.iter().any(is_steady),
            Term::Quantified(Quantifier::Forall, _, body) => self.is_convex(body),
            other => is_steady(other),
        }
    }
}
