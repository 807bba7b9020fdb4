//! Controllers: types, signals, classes and objects. Each stage needs those before it to be free of errors.

mod action;
mod claim;
mod resolve;
mod statechart;
mod term;

use std::ops::{Deref, DerefMut, RangeInclusive};

use indexmap::IndexMap;
use utran_graph::limits;
use utran_graph::machines::{Attribute, Class, Controllers, Enumeration, Object, Signal, Sort, Term};
use utran_source::{Code, Span};

use self::resolve::Resolved;
use super::Lowering;
use super::value::Value;
use crate::ast::machines::{self as written, TermKind};
use crate::ast::{Expr, ExprKind, Name};
use crate::scope::{Bindings, Context};

/// The range that the type `int` stands for.
const INT: RangeInclusive<i64> = -32_768..=32_767;

/// An object, or an array of them.
#[derive(Clone)]
struct Declared {
    class: usize,
    /// The value that stands for the first of the objects.
    first: i64,
    indices: Option<RangeInclusive<i64>>,
}

struct ControllerLowering<'l, 'a> {
    lowering: &'l mut Lowering<'a>,
    built: Controllers,
    enumerations: IndexMap<&'a str, IndexMap<&'a str, ()>>,
    signals: IndexMap<&'a str, &'a [(Name, Expr)]>,
    classes: IndexMap<&'a str, &'a written::Class>,
    objects: IndexMap<&'a str, Declared>,
    /// The states by name, for each machine of each class.
    states: Vec<Vec<IndexMap<&'a str, &'a written::State>>>,
    /// The class whose machine is being lowered.
    this: Option<usize>,
    /// The parameters of a message and the variables of loops and quantifiers that are in scope.
    variables: Bindings<'a, (Term, Sort)>,
    cells: i64,
}

impl<'a> Deref for ControllerLowering<'_, 'a> {
    type Target = Lowering<'a>;

    fn deref(&self) -> &Self::Target {
        self.lowering
    }
}

impl DerefMut for ControllerLowering<'_, '_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        self.lowering
    }
}

impl Lowering<'_> {
    pub(super) fn controllers(&mut self) -> Controllers {
        let mut lowering = ControllerLowering {
            lowering: self,
            built: Controllers::default(),
            enumerations: IndexMap::new(),
            signals: IndexMap::new(),
            classes: IndexMap::new(),
            objects: IndexMap::new(),
            states: Vec::new(),
            this: None,
            variables: Bindings::default(),
            cells: 0,
        };
        lowering.lower_all().map(|()| lowering.built).unwrap_or_default()
    }
}

/// Collects the results if all are there. It goes on after a `None`, so that every error is reported.
fn all<T>(results: impl Iterator<Item = Option<T>>) -> Option<Vec<T>> {
    results.collect::<Vec<_>>().into_iter().collect()
}

impl<'a> ControllerLowering<'_, 'a> {
    fn lower_all(&mut self) -> Option<()> {
        let file = &self.file.controllers;
        self.declare_types(file)?;
        let objects = self.by_name(file.objects.iter().map(|object| (&object.name, object)));
        all(objects.values().map(|object| self.declare_object(object)))?;
        all(objects.values().map(|object| self.initialise_object(object)))?;
        all((0..self.classes.len()).map(|class| self.declare_machines(class)))?;
        let behaviour = all((0..self.classes.len()).map(|class| self.define_machines(class)));
        let environments = all(file.environments.iter().map(|script| self.environment(script)));
        let claims = self.by_name(file.claims.iter().map(|claim| (&claim.name, claim)));
        self.built.claims = all(claims.values().map(|claim| self.claim(claim)))?.into();
        self.built.environments = environments?;
        behaviour?;
        self.infer_inputs();
        self.report_idle_machines()
    }

    fn declare_types(&mut self, file: &'a written::Controllers) -> Option<()> {
        let names = file.enumerations.iter().map(|(name, _)| name).chain(file.classes.iter().map(|class| &class.name));
        self.by_name(names.map(|name| (name, ())));
        for (name, literals) in &file.enumerations {
            if literals.is_empty() {
                return self.fail(Code::BadValue, name.span, "this has no literal", "write `enum Status { on, off }`");
            }
            let literals = self.by_name(literals.iter().map(|literal| (literal, ())));
            self.enumerations.insert(&name.value, literals);
        }
        let enumerations = self.enumerations.iter().map(|(name, literals)| Enumeration {
            name: name.to_string(),
            literals: literals.keys().map(ToString::to_string).collect(),
        });
        self.built.enumerations = enumerations.collect();
        self.classes = file.classes.iter().map(|class| (class.name.value.as_str(), class)).collect();
        self.signals = self.by_name(file.signals.iter().map(|(name, parameters)| (name, parameters.as_slice())));
        let signals =
            all(self.signals.clone().into_iter().map(|(name, parameters)| self.signal_type(name, parameters)));
        self.built.classes = all(self.classes.clone().into_values().map(|class| self.class_type(class)))?;
        self.built.signals = signals?;
        Some(())
    }

    fn signal_type(&mut self, name: &str, parameters: &'a [(Name, Expr)]) -> Option<Signal> {
        if let Some((extra, _)) = parameters.get(limits::PARAMETERS) {
            let message = format!("a signal has at most {} parameters", limits::PARAMETERS);
            return self.fail(Code::Limit, extra.span, message, "send an object that holds the values");
        }
        let parameters = all(parameters.iter().map(|(name, sort)| Some((name.value.clone(), self.sort(sort)?))))?;
        Some(Signal { name: name.into(), parameters, answers: None })
    }

    fn class_type(&mut self, class: &'a written::Class) -> Option<Class> {
        self.by_name(class.attributes.iter().map(|attribute| (&attribute.name, ())));
        let attributes = all(class.attributes.iter().map(|attribute| {
            let rows = attribute.rows.as_ref().map_or(Some(None), |rows| self.range(rows).map(Some));
            Some(Attribute { name: attribute.name.value.clone(), sort: self.sort(&attribute.sort)?, rows: rows? })
        }))?;
        let Name { value: name, span } = class.name.clone();
        Some(Class { name, span, attributes, machines: Vec::new(), objects: Vec::new() })
    }

    fn sort(&mut self, expr: &'a Expr) -> Option<Sort> {
        let ExprKind::Name(name) = &expr.value else { return self.range(expr).map(Sort::Integer) };
        match (self.resolve(Context::Type, name, None), name.as_str()) {
            (Some(Resolved::Class(class)), _) => Some(Sort::Object(class)),
            (Some(Resolved::Enumeration(enumeration)), _) => Some(Sort::Literal(enumeration)),
            (Some(Resolved::Value), _) => self.range(expr).map(Sort::Integer),
            (None, "bool") => Some(Sort::Truth),
            (None, "int") => Some(Sort::Integer(INT)),
            _ => {
                let known =
                    self.classes.keys().chain(self.enumerations.keys()).chain(&["bool", "int"]).copied().collect();
                let hint = "a type is `bool`, `int`, a range like `0..5`, an `enum` or a `class`";
                self.unknown("type", &Name { value: name.clone(), span: expr.span }, |_| known, hint)
            }
        }
    }

    fn declare_object(&mut self, object: &'a written::Object) -> Option<()> {
        let Some(class) = self.classes.get_index_of(object.class.value.as_str()) else {
            let known = self.classes.keys().copied().collect();
            return self.unknown("class", &object.class, |_| known, "declare it with `class`");
        };
        let indices = object.indices.as_ref().map_or(Some(None), |(_, range)| self.range(range).map(Some))?;
        let name = &object.name.value;
        let count = indices.clone().map_or(1, Iterator::count) as i64;
        if self.built.objects_of(self.classes.len() - 1).end as i64 + count > limits::OBJECTS {
            let message = format!("there are more than {} objects", limits::OBJECTS);
            return self.fail(Code::Limit, object.name.span, message, "let a few stand for all");
        }
        let rows: usize = self.built.classes[class].attributes.iter().map(Attribute::row_count).sum();
        self.reserve(count.saturating_mul(rows as i64), object.name.span)?;
        let names = match indices.clone() {
            Some(indices) => indices.map(|index| format!("{name}[{index}]")).collect(),
            None => vec![name.clone()],
        };
        let objects = &mut self.built.classes[class].objects;
        self.objects.insert(name, Declared { class, first: objects.len() as i64 + 1, indices });
        objects.extend(names.into_iter().map(|name| Object { name, values: Vec::new() }));
        Some(())
    }

    fn reserve(&mut self, cells: i64, span: Span) -> Option<()> {
        self.cells = self.cells.saturating_add(cells);
        if self.cells <= limits::CELLS {
            return Some(());
        }
        let message = format!("attributes, states and mailboxes need room for more than {} values", limits::CELLS);
        self.fail(Code::Limit, span, message, "use fewer objects, shorter arrays or smaller mailboxes")
    }

    fn initialise_object(&mut self, object: &'a written::Object) -> Option<()> {
        let Declared { class, first, indices } = self.objects[object.name.value.as_str()].clone();
        let given = self.by_name(object.values.iter().map(|(name, value)| (name, value)));
        all(object.values.iter().map(|(name, _)| self.attribute(class, name)))?;
        let index_name = object.indices.as_ref().and_then(|(name, _)| name.as_ref());
        for (nth, index) in indices.unwrap_or(0..=0).enumerate() {
            let outside = self.locals.depth();
            if let Some(name) = index_name {
                self.locals.bind(&name.value, Value::Number(i128::from(index).into()));
            }
            let values = all(self.classes[class].attributes.iter().enumerate().map(|(position, declared)| {
                let value = given.get(declared.name.value.as_str()).copied().or(declared.initial.as_ref());
                self.initial_values(&self.built.classes[class].attributes[position].clone(), value)
            }));
            self.locals.leave(outside);
            self.built.classes[class].objects[first as usize - 1 + nth].values = values?;
        }
        Some(())
    }

    /// Returns the initial value of each row of an attribute. The default is 0, or the nearest to that in its range.
    fn initial_values(&mut self, attribute: &Attribute, value: Option<&'a written::Term>) -> Option<Vec<i64>> {
        let sort = &attribute.sort;
        let rows = attribute.row_count();
        let Some(value) = value else {
            let range = self.built.values(sort);
            return Some(vec![0.clamp(*range.start(), *range.end()); rows]);
        };
        let values = match &value.value {
            TermKind::List(items) if attribute.rows.is_some() => all(items.iter().map(|it| self.fixed(it, sort)))?,
            TermKind::Name(name)
                if let Some(Declared { class, first, indices: Some(indices) }) = self.objects.get(name.as_str())
                    && attribute.rows.is_some()
                    && *sort == Sort::Object(*class) =>
            {
                (*first..).take(indices.clone().count()).collect()
            }
            _ => vec![self.fixed(value, sort)?; rows],
        };
        if values.len() != rows {
            let message = format!("`{}` has {rows} rows, and this has {} values", attribute.name, values.len());
            return self.fail(Code::BadValue, value.span, message, "give one for each row, or one for all");
        }
        Some(values)
    }

    fn attribute(&mut self, class: usize, name: &Name) -> Option<usize> {
        let Class { name: owner, attributes, .. } = &self.built.classes[class];
        let hint = format!("declare it in `{owner}` with `attribute` or `link`");
        attributes.iter().position(|attribute| attribute.name == name.value).or_else(|| {
            let known = self.classes[class].attributes.iter().map(|it| it.name.value.as_str()).collect();
            self.unknown("attribute", name, |_| known, &hint)
        })
    }

    fn signal(&mut self, name: &Name) -> Option<usize> {
        self.signals.get_index_of(name.value.as_str()).or_else(|| {
            let hint = match self.actors.contains_key(name.value.as_str()) {
                true => format!("a machine can `run {0}`, and hears `{0} commits` or `{0} aborts`", name.value),
                false => format!("declare it with `signal {}`", name.value),
            };
            let known = self.signals.keys().copied().collect();
            self.unknown("signal", name, |_| known, &hint)
        })
    }

    /// Warns of machines that never run, and refuses claims if none does, since those would hold vacuously.
    fn report_idle_machines(&mut self) -> Option<()> {
        for class in self.built.classes.iter().filter(|it| it.objects.is_empty() && !it.machines.is_empty()) {
            let message = format!("`{}` has no object, so its machines never run", class.name);
            let hint = format!("add one, like `object it: {}`", class.name);
            self.lowering.diagnostics.push(utran_source::Diagnostic::warning(Code::Unused, class.span, message, hint));
        }
        let claim = self.built.claims.first().map(|claim| claim.span);
        match claim.filter(|_| self.built.runners().next().is_none()) {
            Some(span) if !self.diagnostics.has_errors() => self.fail(
                Code::Flow,
                span,
                "a claim needs an object that has a machine",
                "add one, or remove the claim",
            ),
            _ => Some(()),
        }
    }
}
