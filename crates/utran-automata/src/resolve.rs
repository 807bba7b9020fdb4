//! From syntax to a [`Model`]: scopes, and what goes wrong.

mod automaton;
mod call;
mod compound;
mod constant;
mod declaration;
mod effects;
mod expression;
mod flow;
mod function;
mod place;
mod query;
mod shape;
mod system;
mod typed;

use foldhash::HashMap;
use utran_source::{Code, Diagnostic, Span, nearest};

use self::effects::Effects;
use self::place::Located;
use self::query::Family;
use self::shape::Shape;
use self::typed::Typed;
use crate::model::{Slot, Storage, Term};
use crate::{Declaration, Model, Name, Network};

/// The most terms that a model of [`Dialect::Full`] may have, with its templates and quantifiers written out.
const MAX_TERMS: i64 = 5_000_000;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{context}: {problem}")]
pub struct TypeError {
    pub context: String,
    pub problem: String,
    /// In the spec.
    pub origin: Option<Span>,
    /// In a pattern or a model of the user's.
    pub written: Option<Span>,
    pub code: Code,
    pub hint: Option<&'static str>,
}

impl TypeError {
    pub fn new(context: impl Into<String>, problem: impl Into<String>, origin: Option<Span>) -> Self {
        Self { context: context.into(), problem: problem.into(), origin, written: None, code: Code::Model, hint: None }
    }
}

impl From<TypeError> for Diagnostic {
    fn from(TypeError { context, problem, origin, written, code, hint }: TypeError) -> Self {
        let hint = hint.map_or_else(|| format!("correct {context}"), |hint| format!("{hint}; this is {context}"));
        Self::error(code, written.or(origin), problem, hint)
    }
}

/// What is wrong, before it is known where.
#[derive(Debug, Clone)]
struct Mistake {
    code: Code,
    problem: String,
    hint: Option<&'static str>,
}

impl Mistake {
    fn limit(problem: impl Into<String>) -> Self {
        Self { code: Code::Limit, problem: problem.into(), hint: Some("make the model smaller") }
    }

    fn unsupported(problem: &str, hint: &'static str) -> Self {
        Self { code: Code::Unsupported, problem: problem.into(), hint: Some(hint) }
    }
}

impl<T: Into<String>> From<T> for Mistake {
    fn from(problem: T) -> Self {
        Self { code: Code::Model, problem: problem.into(), hint: None }
    }
}

type Resolved<T> = Result<T, Mistake>;
type Scope = HashMap<Name, Symbol>;

#[derive(Clone)]
enum Symbol {
    Type(Shape),
    Value(Typed),
    Variable(Located),
    /// Its declaration, and its number as a place.
    Channel(usize, Located),
    Function(usize, Signature),
    Location(usize),
}

#[derive(Clone)]
struct Signature {
    returns: Returns,
    /// With whether each is passed by its address.
    parameters: Vec<(Slot, Located, bool)>,
}

#[derive(Clone)]
enum Returns {
    Single(Shape),
    /// A struct or an array, which is left in this variable.
    In(Located),
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Dialect {
    /// What every version and engine of UPPAAL takes, since a [`Network`] is there to be exported.
    #[default]
    Portable,
    /// What any of them takes.
    Full { has_flows: bool },
}

/// A model with the names in it, so that queries can be resolved later.
#[derive(Clone, Default)]
pub struct Resolver {
    model: Model,
    dialect: Dialect,
    /// From the global one inwards.
    scopes: Vec<Scope>,
    /// Of variables that are declared now.
    storage: Storage,
    /// For each function.
    effects: Vec<Effects>,
    /// Each finished process, for queries to look into.
    processes: HashMap<Name, (usize, Scope)>,
    families: HashMap<Name, Family>,
    /// The variables that are `meta` or `hybrid`, and the names of such types.
    auxiliary: Vec<usize>,
    auxiliary_types: Vec<Name>,
    in_query: bool,
    /// Inside a quantifier that is being written out: the faults of naming processes that do not exist.
    strays: Option<Vec<Term>>,
    terms: i64,
    /// How many terms have been evaluated for constants.
    work: u64,
}

impl Model {
    pub fn resolve(network: &Network) -> Result<Self, TypeError> {
        let mut resolver = Resolver { scopes: vec![Scope::default()], ..Resolver::default() };
        for declaration in &network.declarations {
            resolver.declare_globally(declaration)?;
        }
        for automaton in &network.automata {
            resolver.process(&automaton.name, automaton, |_| Ok(()))?;
        }
        resolver.in_query = true;
        for query in &network.queries {
            let formula = query.formula.try_map(|claim| resolver.condition(claim));
            let formula = formula.map_err(blame(None, None, || format!("the query `{}`", query.comment)))?;
            resolver.model.queries.push(formula);
        }
        Ok(resolver.model)
    }
}

fn blame(
    origin: Option<Span>,
    written: Option<Span>,
    context: impl FnOnce() -> String,
) -> impl FnOnce(Mistake) -> TypeError {
    move |Mistake { code, problem, hint }| TypeError { context: context(), problem, origin, written, code, hint }
}

fn ensure(condition: bool, problem: &str) -> Resolved<()> {
    if condition { Ok(()) } else { Err(problem.into()) }
}

impl Resolver {
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// The positions of the model's variables that are `meta` or `hybrid`.
    pub fn auxiliary(&self) -> &[usize] {
        &self.auxiliary
    }

    fn is_portable(&self) -> bool {
        self.dialect == Dialect::Portable
    }

    fn has_flows(&self) -> bool {
        self.dialect == Dialect::Full { has_flows: true }
    }

    fn declare_globally(&mut self, declaration: &Declaration) -> Result<(), TypeError> {
        let context = || format!("`{}`", declaration.name());
        self.declare(declaration).map(drop).map_err(blame(None, declaration.written, context))
    }

    /// Counts terms that are about to be made.
    fn spend(&mut self, terms: i64) -> Resolved<()> {
        self.terms += terms;
        if self.terms > MAX_TERMS && !self.is_portable() {
            return Err(Mistake::limit(format!("written out in full, this has more than {MAX_TERMS} terms")));
        }
        Ok(())
    }

    fn define(&mut self, name: &Name, symbol: Symbol) -> Resolved<()> {
        match self.scopes.last_mut().and_then(|scope| scope.insert(name.clone(), symbol)) {
            Some(_) => Err(Mistake { code: Code::Duplicate, ..format!("`{name}` is declared twice").into() }),
            None => Ok(()),
        }
    }

    fn lookup(&self, name: &Name) -> Resolved<&Symbol> {
        let known = self.scopes.iter().flat_map(Scope::keys);
        self.find(name).ok_or_else(|| unknown(format!("`{name}` is not declared before this"), name, known))
    }

    fn find(&self, name: &Name) -> Option<&Symbol> {
        self.scopes.iter().rev().find_map(|scope| scope.get(name))
    }

    /// Resolves in a scope of its own, whose variables are no part of the state.
    fn scoped<T, E>(&mut self, resolve: impl FnOnce(&mut Self) -> Result<T, E>) -> Result<T, E> {
        let storage = std::mem::replace(&mut self.storage, Storage::Scratch);
        self.scopes.push(Scope::default());
        let resolved = resolve(self);
        self.scopes.pop();
        self.storage = storage;
        resolved
    }
}

/// `problem` says that `name` is not declared.
fn unknown<'a>(problem: String, name: &str, known: impl Iterator<Item = &'a Name>) -> Mistake {
    let near = nearest(name, known.map(Name::as_str)).map(|near| format!(", but `{near}` is"));
    Mistake { code: Code::UnknownName, problem: problem + &near.unwrap_or_default(), hint: None }
}
