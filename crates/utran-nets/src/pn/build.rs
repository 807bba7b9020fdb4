//! Gives a text its meaning: looks names up, checks types, and expands functions and quantifiers.

mod bags;
mod claim;
mod compound;
mod fusion;
mod names;
mod operator;
mod term;
mod transition;
mod types;

use foldhash::HashMap;
use indexmap::IndexSet;
use utran_source::{Code, Diagnostic, Span};

pub use self::claim::claim;
use self::fusion::Definitions;
use self::term::{Context, Places, Term};
use self::transition::Draft;
use super::Parsed;
use super::ast::{self, Component, Expression, Name};
use super::scope::{Macro, Meaning, Scope};
use crate::bag::{Bag, MAX_COUNT};
use crate::expr::{Expr, Kind, Var};
use crate::fault::Problem;
use crate::net::{Assertion, ClassKind, Place, Structure};
use crate::value::Value;

/// A net, and likewise a formula, may expand to at most this many terms.
const MAX_TERMS: usize = 5_000_000;
/// One net or subnet has at most this many types and functions, since looking a name up goes through them all.
const MAX_DEFINITIONS: usize = 10_000;

/// The names that a formula can refer to.
#[derive(Debug, Default)]
pub struct Names {
    scope: Scope,
    /// This maps a name to the places that have it, each as its subnet and its number.
    places: HashMap<String, Vec<(usize, usize)>>,
    transitions: HashMap<String, Vec<usize>>,
    propositions: HashMap<String, Expr>,
}

/// Expands the expressions of one definition.
struct Expander<'a> {
    net: &'a Structure,
    names: &'a Names,
    terms_left: &'a mut usize,
    depth: usize,
    /// The draft collects the parts of the transition that the expressions are in.
    draft: Draft,
    /// These are the atomic propositions of a temporal formula: the parts that are about one marking.
    propositions: IndexSet<Expr>,
    /// This counts the equivalences between temporal formulas. Each may double the size of the whole.
    equivalences: usize,
    warnings: Vec<Diagnostic>,
}

#[derive(Default)]
struct Builder<'a> {
    net: Structure,
    names: Names,
    terms_left: usize,
    subnet_names: Vec<String>,
    settings: &'a [(String, Expression)],
    unused_settings: Vec<&'a str>,
    constants: Vec<&'a str>,
    definitions: Definitions<'a>,
    classes: Vec<(ClassKind, &'a Expression, Context)>,
    /// These definitions may speak of transitions, and so are expanded last.
    about_markings: Vec<(AboutMarking<'a>, &'a Expression, Context)>,
}

/// The kind of a definition whose body is a condition on a marking.
enum AboutMarking<'a> {
    Proposition(&'a Name),
    Reject,
    Deadlock,
}

/// Builds a net from its syntax tree. `settings` replace the values of constants.
pub fn build(components: &[Component], settings: &[(String, Expression)]) -> Parsed<(Structure, Names)> {
    let unused_settings = settings.iter().map(|(name, _)| &**name).collect();
    let mut builder = Builder { terms_left: MAX_TERMS, settings, unused_settings, ..Builder::default() };
    builder.names.scope = builder.subnet(components, None, None, Scope::built_in())?;
    if let Some(name) = builder.unused_settings.first() {
        return Err(Diagnostic::unknown("constant", name, None, builder.constants, "define it like `unsigned n = 3;`"));
    }
    builder.qualify_places();
    builder.transitions()?;
    for (kind, body, context) in std::mem::take(&mut builder.about_markings) {
        builder.about_marking(kind, body, &context)?;
    }
    Ok((builder.net, builder.names))
}

impl<'a> Expander<'a> {
    fn new(net: &'a Structure, names: &'a Names, terms_left: &'a mut usize) -> Self {
        Self {
            net,
            names,
            terms_left,
            depth: 0,
            draft: Draft::default(),
            propositions: IndexSet::new(),
            equivalences: 0,
            warnings: Vec::new(),
        }
    }

    fn spend(&mut self, terms: usize, span: Span) -> Parsed<()> {
        *self.terms_left = self.terms_left.checked_sub(terms).ok_or_else(|| too_large(span))?;
        Ok(())
    }
}

impl<'a> Builder<'a> {
    fn expander(&mut self) -> Expander<'_> {
        Expander::new(&self.net, &self.names, &mut self.terms_left)
    }

    /// Builds a net or a subnet, and returns the scope at its end.
    fn subnet(
        &mut self,
        components: &'a [Component],
        name: Option<&Name>,
        parent: Option<usize>,
        mut scope: Scope,
    ) -> Parsed<Scope> {
        let subnet = self.net.parents.len();
        self.net.parents.push(parent);
        self.subnet_names.push(name.map_or_else(|| subnet.to_string(), |name| name.text.clone()));
        let mut names = components.iter().filter_map(|component| match component {
            Component::Type(name, _) => Some(name),
            Component::Function(function) => Some(&function.name),
            Component::Place(_)
            | Component::Transition { .. }
            | Component::Reject(_)
            | Component::Deadlock(_)
            | Component::Classes(..)
            | Component::Proposition(..)
            | Component::Subnet(..) => None,
        });
        if let Some(name) = names.nth(MAX_DEFINITIONS) {
            let message = format!("there are too many types and functions: more than {MAX_DEFINITIONS}");
            return Err(Diagnostic::error(Code::Limit, name.span, message, "use functions with parameters"));
        }
        for component in components {
            let context = Context::new(&scope, subnet);
            match component {
                Component::Type(name, definition) => {
                    scope = scope.with(&name.text, Meaning::Type(self.expander().define_type(definition, &context)?));
                }
                Component::Function(function) => {
                    scope = scope.with(&function.name.text, self.function(function, &context)?)
                }
                Component::Place(place) => self.place(place, &context)?,
                Component::Transition { name, is_callee, clauses } => {
                    self.definitions.add(name, *is_callee, clauses, &context)
                }
                Component::Classes(kind, sets) => {
                    self.classes.extend(sets.iter().map(|set| (*kind, set, context.clone())))
                }
                Component::Subnet(name, inner) => {
                    drop(self.subnet(inner, name.as_ref(), Some(subnet), scope.clone())?)
                }
                Component::Proposition(name, body) => self.defer(AboutMarking::Proposition(name), body, context),
                Component::Reject(body) => self.defer(AboutMarking::Reject, body, context),
                Component::Deadlock(body) => self.defer(AboutMarking::Deadlock, body, context),
            }
        }
        Ok(scope)
    }

    /// Defines a function. It is expanded once here, so that its mistakes show even if it is never called.
    fn function(&mut self, function: &'a std::sync::Arc<ast::Function>, context: &Context) -> Parsed<Meaning> {
        let definition = Macro { function: function.clone(), scope: context.scope.clone(), local: None };
        let context = Context { places: Places::Current, ..context.clone() };
        let name = &function.name.text;
        if function.parameters.is_empty() {
            self.constants.push(name);
            if let Some((_, value)) = self.settings.iter().rfind(|(set, _)| set == name) {
                self.unused_settings.retain(|unused| unused != name);
                let ty = context.ty(&function.ty)?;
                return Ok(Meaning::Constant(Value::new(&ty, self.expander().constant(value, &ty, &context)?)));
            }
        }
        let anything = |(ty, _): &(Name, Name)| {
            context.ty(ty).map(|ty| Value::new(&ty, Expr::variable(Var::fresh(), 0, ty.count() - 1)))
        };
        let arguments = function.parameters.iter().map(anything).collect::<Parsed<Vec<_>>>()?;
        Ok(match self.expander().expand(&definition, arguments, &context) {
            Ok(Term::Value(value)) if function.parameters.is_empty() && value.ordinal.known().is_some() => {
                Meaning::Constant(value)
            }
            // What it may speak of depends on where it is called.
            Ok(_) | Err(Diagnostic { code: Code::Misplaced, .. }) => Meaning::Function(definition),
            Err(error) => return Err(error),
        })
    }

    fn place(&mut self, place: &ast::Place, context: &Context) -> Parsed<()> {
        let Name { text: name, span } = place.name.clone();
        let number = self.net.places.len();
        if self.names.places.get(&name).is_some_and(|known| known.iter().any(|(subnet, _)| *subnet == context.subnet)) {
            return Err(duplicate("place", &place.name));
        }
        let mut expander = self.expander();
        let ty = expander.define_type(&place.ty, context)?;
        let capacity = expander.capacity(&place.capacity, context)?;
        let mut initial = Vec::new();
        let mut definition = None;
        if let Some(marking) = &place.marking {
            let bag = expander.bag(marking, &ty, &Context { places: Places::Initial, ..context.clone() })?;
            for part in bag.parts() {
                let count = part.count.within(0, MAX_COUNT, Problem::Overflow.at(marking.span));
                initial.push((known(&part.token, marking.span)?, known(&count, marking.span)?));
            }
            if expander.draft.has_read_places {
                definition =
                    Some(expander.bag(marking, &ty, &Context { places: Places::Current, ..context.clone() })?);
            }
        }
        let total = initial.iter().map(|(_, count)| count).sum();
        if let Some(capacity) = capacity.as_ref().filter(|capacity| !capacity.contains(total)) {
            let message = Problem::Capacity(name, capacity.clone()).describe(total);
            return Err(Diagnostic::error(Code::BadValue, span, message, "change its capacity, or its first tokens"));
        }
        let invariant = definition.map(|definition| Bag::place(number, ty.count()).equals(&definition));
        self.names.places.entry(name.clone()).or_default().push((context.subnet, number));
        self.net.places.push(Place { name, span, ty, capacity, initial, is_constant: place.is_constant, invariant });
        Ok(())
    }

    /// Puts the name of its subnet before each place that shares its name with another.
    fn qualify_places(&mut self) {
        let namesakes = Vec::from_iter(self.names.places.values().filter(|all| all.len() > 1).flatten().copied());
        for (subnet, place) in namesakes.into_iter().filter(|(subnet, _)| *subnet > 0) {
            let name = &mut self.net.places[place].name;
            *name = format!("{}.{name}", self.subnet_names[subnet]);
            self.names.places.entry(name.clone()).or_default().push((subnet, place));
        }
    }

    fn transitions(&mut self) -> Parsed<()> {
        self.classes.iter().try_for_each(|(_, set, _)| self.definitions.ensure_are_known(set))?;
        let mut classes = transition::Classes::default();
        for fused in self.definitions.fused(&self.net.parents, &self.subnet_names)? {
            let mut expander = Expander::new(&self.net, &self.names, &mut self.terms_left);
            let transition = expander.transition(&fused, &self.classes, &mut classes)?;
            let warnings = expander.warnings;
            self.net.warnings.extend(warnings);
            for name in IndexSet::<&str>::from_iter(fused.names().chain([&*transition.name])) {
                self.names.transitions.entry(name.into()).or_default().push(self.net.transitions.len());
            }
            self.net.transitions.push(transition);
        }
        self.net.classes = classes.into_values().collect();
        Ok(())
    }

    fn defer(&mut self, kind: AboutMarking<'a>, body: &'a Expression, context: Context) {
        self.about_markings.push((kind, body, Context { places: Places::Current, ..context }));
    }

    fn about_marking(&mut self, kind: AboutMarking, body: &Expression, context: &Context) -> Parsed<()> {
        let truth = self.expander().truth(body, context)?;
        let mut assert =
            |keyword, is_broken| self.net.assertions.push(Assertion { keyword, span: body.span, is_broken });
        match kind {
            AboutMarking::Proposition(name) => {
                if self.names.propositions.insert(name.text.clone(), truth).is_some() {
                    return Err(duplicate("proposition", name));
                }
            }
            AboutMarking::Reject => assert("reject", truth),
            AboutMarking::Deadlock => assert("deadlock", Expr::stuck().and(truth)),
        }
        Ok(())
    }
}

/// Returns the value of an expression that must be a constant.
fn known(expr: &Expr, span: Span) -> Parsed<i64> {
    expr.known().ok_or_else(|| match &expr.kind {
        Kind::Fail(fault, value) => {
            Diagnostic::error(Code::BadValue, fault.span, fault.problem.describe(*value), "this is evaluated at once")
        }
        _ => Diagnostic::error(Code::WrongKind, span, "this is no constant", "use only numbers and constants here"),
    })
}

fn duplicate(what: &str, name: &Name) -> Diagnostic {
    Diagnostic::error(Code::Duplicate, name.span, format!("there already is a {what} `{}`", name.text), "rename one")
}

fn wrong(span: Span, message: impl std::fmt::Display, hint: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error(Code::WrongKind, span, message, hint)
}

fn misplaced(span: Span, message: impl std::fmt::Display, hint: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error(Code::Misplaced, span, message, hint)
}

fn too_large(span: Span) -> Diagnostic {
    let message = "this is too large once its quantifiers and functions are expanded";
    Diagnostic::error(Code::Limit, span, message, "quantify over smaller types, and nest fewer functions")
}
