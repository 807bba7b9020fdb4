//! What each name in a spec stands for, for an editor.
//!
//! Lowering cannot tell: it stops at errors, and never looks at what does not run. This reads whatever has been parsed,
//! by the same rules of scope.

mod machines;
mod routines;

use std::collections::HashMap;

use indexmap::IndexMap;
use utran_source::{Diagnostics, Sources, Span};

use crate::ast::{Expr, ExprKind, Name, Setting};
use crate::lex::{self, Token};
use crate::{parse, words_of};

/// Stands in for the word that is being typed.
const PLACEHOLDER: &str = "_being_typed_";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    Constant,
    /// A parameter, a pick, or that of a loop.
    Variable,
    Data,
    Mode,
    Device,
    Routine,
    Forbid,
    Claim,
    Enumeration,
    Literal,
    Class,
    Attribute,
    Signal,
    Object,
    Machine,
    State,
}

#[derive(Debug, Clone)]
pub struct Definition {
    pub name: String,
    pub kind: Kind,
    pub span: Span,
    /// The class or the enumeration of its values.
    sort: Option<Id>,
}

/// A position among the definitions.
type Id = usize;

#[derive(Debug, Default)]
pub struct Names {
    pub definitions: Vec<Definition>,
    /// In the order of the text, and with the definitions themselves.
    pub mentions: Vec<(Span, Id)>,
}

/// What can be written at one place.
#[derive(Debug, Default)]
pub struct Offer {
    pub keywords: Vec<String>,
    pub names: Vec<Definition>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Scope {
    Local,
    Top(Kind),
    In(Kind, Id),
}

#[derive(Default)]
struct Walker<'a> {
    names: Names,
    tokens: Vec<Token<'a>>,
    tables: HashMap<Scope, IndexMap<String, Id>>,
    /// The innermost last.
    locals: Vec<Id>,
    /// That whose machine is being read.
    class: Option<Id>,
    /// What the placeholder could be, and the setting whose value it is.
    candidates: Option<Vec<Id>>,
    setting: Option<&'static str>,
}

impl Names {
    pub fn of(text: &str) -> Self {
        let mut sources = Sources::default();
        Walker::walk(&mut sources, text).names
    }

    /// With the mention, which may end just at that byte.
    pub fn at(&self, offset: usize) -> Option<(Span, Id)> {
        self.mentions.iter().rfind(|(span, _)| span.bytes().start <= offset && offset <= span.bytes().end).copied()
    }

    pub fn mentions_of(&self, definition: Id) -> impl Iterator<Item = Span> {
        self.mentions.iter().filter(move |(_, it)| *it == definition).map(|(span, _)| *span)
    }
}

impl Offer {
    /// For a word between these two parts of a spec.
    pub fn between(before: &str, after: &str, protocols: &[&str]) -> Self {
        let mut sources = Sources::default();
        let text = [before, PLACEHOLDER, after].concat();
        let Walker { names, candidates, setting, tables, .. } = Walker::walk(&mut sources, &text);
        let (mut keywords, takes_name) = parse::words_at(&text, before.len());
        keywords
            .extend(setting.and_then(|key| words_of(key, protocols)).into_iter().flatten().map(|it| it.to_string()));
        // A statement that is still incomplete has not been parsed, so any name may fit.
        let is_new = names.definitions.iter().any(|definition| definition.name == PLACEHOLDER);
        let at_top = tables.iter().filter(|(scope, _)| matches!(scope, Scope::Top(_)) && takes_name && !is_new);
        let mut candidates = candidates.unwrap_or_else(|| at_top.flat_map(|(_, it)| it.values().copied()).collect());
        candidates.sort_unstable();
        candidates.dedup();
        Self { keywords, names: candidates.into_iter().map(|id| names.definitions[id].clone()).collect() }
    }
}

impl<'a> Walker<'a> {
    fn walk(sources: &'a mut Sources, text: &str) -> Self {
        let source = sources.add("", text);
        let file = parse::file(sources, source, &mut Diagnostics::default());
        let mut this = Self { tokens: lex::tokens(source, sources.text(source)), ..Self::default() };
        this.declare_database(&file);
        this.declare_controllers(&file.controllers);
        this.database(&file);
        this.controllers(&file.controllers);
        this.names.mentions.sort_unstable();
        this.names.mentions.dedup_by_key(|(span, _)| *span);
        this
    }

    fn define(&mut self, name: &Name, kind: Kind, scopes: &[Scope], sort: Option<Id>) -> Id {
        let id = self.names.definitions.len();
        self.names.definitions.push(Definition { name: name.value.clone(), kind, span: name.span, sort });
        self.names.mentions.push((name.span, id));
        for scope in scopes {
            match scope {
                Scope::Local => self.locals.push(id),
                _ => _ = self.tables.entry(*scope).or_default().entry(name.value.clone()).or_insert(id),
            }
        }
        id
    }

    fn define_all<'n>(&mut self, kind: Kind, names: impl IntoIterator<Item = &'n Name>) {
        names.into_iter().for_each(|name| _ = self.define(name, kind, &[Scope::Top(kind)], None));
    }

    fn bind(&mut self, name: &Name, sort: Option<Id>) {
        self.define(name, Kind::Variable, &[Scope::Local], sort);
    }

    /// What is bound meanwhile ends with it.
    fn block(&mut self, read: impl FnOnce(&mut Self)) {
        let depth = self.locals.len();
        read(self);
        self.locals.truncate(depth);
    }

    /// In the first of the scopes that has it.
    fn find(&self, name: &str, scopes: &[Scope]) -> Option<Id> {
        scopes.iter().find_map(|scope| match scope {
            Scope::Local => self.locals.iter().rfind(|id| self.names.definitions[**id].name == name).copied(),
            _ => self.tables.get(scope)?.get(name).copied(),
        })
    }

    fn refer_at(&mut self, name: &str, span: Span, scopes: &[Scope]) -> Option<Id> {
        if name == PLACEHOLDER {
            self.candidates = Some(scopes.iter().flat_map(|scope| self.members(*scope)).collect());
        }
        self.find(name, scopes).inspect(|id| self.names.mentions.push((span, *id)))
    }

    fn refer(&mut self, name: &Name, kind: Kind) -> Option<Id> {
        self.refer_at(&name.value, name.span, &[Scope::Top(kind)])
    }

    fn members(&self, scope: Scope) -> Vec<Id> {
        match scope {
            Scope::Local => self.locals.clone(),
            _ => self.tables.get(&scope).into_iter().flat_map(IndexMap::values).copied().collect(),
        }
    }

    fn settings(&mut self, settings: &[Setting]) {
        for Setting { key, value } in settings {
            match (key.value, &value.value) {
                ("in", ExprKind::Names(names)) => names.iter().for_each(|name| _ = self.refer(name, Kind::Mode)),
                ("on", ExprKind::Names(names)) => names.iter().for_each(|name| _ = self.refer(name, Kind::Device)),
                (_, ExprKind::Names(names)) => names.iter().for_each(|name| _ = self.refer(name, Kind::Routine)),
                (key, ExprKind::Name(name)) if name == PLACEHOLDER => self.setting = Some(key),
                _ => {}
            }
            self.expressions([value]);
        }
    }

    fn expressions<'e>(&mut self, expressions: impl IntoIterator<Item = &'e Expr>) {
        let mut waiting = Vec::from_iter(expressions);
        while let Some(Expr { value, span }) = waiting.pop() {
            match value {
                ExprKind::Name(name) => _ = self.refer_at(name, *span, &[Scope::Local, Scope::Top(Kind::Constant)]),
                ExprKind::Bracketed(inner) | ExprKind::Negate(inner) | ExprKind::Exponential(inner) => {
                    waiting.push(inner)
                }
                ExprKind::Binary(_, parts) | ExprKind::Range(parts) => waiting.extend(&**parts),
                ExprKind::Triangular(parts) => waiting.extend(&**parts),
                ExprKind::Histogram(bins) => waiting.extend(bins.iter().flatten()),
                ExprKind::Tolerance(count, of) => waiting.extend([&**count].into_iter().chain(of.as_deref())),
                ExprKind::Number(..) | ExprKind::Measured(_) | ExprKind::Names(_) => {}
            }
        }
    }
}
