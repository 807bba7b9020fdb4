//! An index of what each name in a spec stands for, for an editor.
//!
//! The lowering cannot tell: it stops at errors, and never looks at what does not run. The index reads whatever has
//! been parsed, and resolves names by the same rules, which are in the module `scope`.

mod machines;
mod routines;

use std::collections::HashMap;

use indexmap::IndexMap;
use utran_graph::keywords::{Attribute, ValueKind};
use utran_source::{Diagnostics, SourceId, Sources, Span};

use crate::ast::{Expr, ExprKind, File, Name, Setting};
use crate::lex::{self, Token};
use crate::parse;
use crate::scope::{Bindings, BuiltIn, Context, Scope};

/// The text that stands in for the word that is being typed.
const PLACEHOLDER: &str = "_being_typed_";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    Constant,
    /// A parameter, a pick, or the variable of a loop.
    Variable,
    Data,
    Column,
    Mode,
    Device,
    Partition,
    Chain,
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
    /// The class or the enumeration of the values that the name has.
    sort: Option<Id>,
}

/// A position among the definitions.
type Id = usize;

/// The texts of a project, one of which is being edited.
#[derive(Debug)]
pub struct Texts {
    pub sources: Sources,
    /// The file that includes the others.
    pub spec: SourceId,
    pub edited: SourceId,
}

/// The definitions in a spec, and where each is mentioned.
#[derive(Debug, Default)]
pub struct Names {
    pub definitions: Vec<Definition>,
    /// Each place where a name stands, with its definition, in the order of the text. Definitions count as mentions.
    pub mentions: Vec<(Span, Id)>,
    edited: SourceId,
}

/// The completions at one place in a spec.
#[derive(Debug, Default)]
pub struct Offer {
    pub keywords: Vec<String>,
    pub names: Vec<Definition>,
}

/// Identifies a table of declared names: those of one kind in the whole spec, or in one other definition.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Table {
    Top(Kind),
    In(Kind, Id),
}

#[derive(Default)]
struct Indexer<'a> {
    names: Names,
    tokens: Vec<Token<'a>>,
    tables: HashMap<Table, IndexMap<String, Id>>,
    /// The names in [`Scope::Local`].
    locals: Bindings<'a, Id>,
    /// The names in [`Scope::Variable`].
    variables: Bindings<'a, Id>,
    /// The class whose machine is being read.
    class: Option<Id>,
    /// The definitions that the placeholder could stand for.
    candidates: Option<Vec<Id>>,
    /// The kind of value that the placeholder is, if it follows an attribute's keyword.
    expected_value: Option<ValueKind>,
}

/// Where the names of one scope are kept.
enum Source<'i, 'a> {
    Bindings(&'i Bindings<'a, Id>),
    Table(Table),
    BuiltIn,
}

/// The names of a spec, and what the placeholder in it could be.
struct Index {
    names: Names,
    tables: HashMap<Table, IndexMap<String, Id>>,
    candidates: Option<Vec<Id>>,
    expected_value: Option<ValueKind>,
}

impl Texts {
    /// Returns a text with no other files.
    pub fn lone(text: &str) -> Self {
        let mut sources = Sources::default();
        let spec = sources.add("", text);
        Self { sources, spec, edited: spec }
    }
}

impl Names {
    pub fn of(text: &str) -> Self {
        Self::in_project(&Texts::lone(text))
    }

    pub fn in_project(texts: &Texts) -> Self {
        Index::of(texts).names
    }

    /// Returns the mention that contains this byte offset of the edited text or ends at it, with its definition.
    pub fn at(&self, offset: usize) -> Option<(Span, Id)> {
        let here = self.mentions.iter().filter(|(span, _)| span.source() == self.edited);
        here.copied().rfind(|(span, _)| span.bytes().start <= offset && offset <= span.bytes().end)
    }

    pub fn mentions_of(&self, definition: Id) -> impl Iterator<Item = Span> {
        self.mentions.iter().filter(move |(_, it)| *it == definition).map(|(span, _)| *span)
    }
}

impl Offer {
    /// Returns the completions for a word between these two parts of a spec.
    pub fn between(before: &str, after: &str, protocols: &[&str]) -> Self {
        Self::in_project(before, after, protocols, Texts::lone)
    }

    /// Returns the completions for a word between these two parts of a file. `project` finds the texts around that.
    pub fn in_project(before: &str, after: &str, protocols: &[&str], project: impl FnOnce(&str) -> Texts) -> Self {
        let text = [before, PLACEHOLDER, after].concat();
        let Index { names, tables, candidates, expected_value } = Index::of(&project(&text));
        let (mut keywords, takes_name) = parse::words_at(&text, before.len());
        keywords.extend(
            expected_value.and_then(|kind| kind.words(protocols)).into_iter().flatten().map(|it| it.to_string()),
        );
        // A statement that is still incomplete has not been parsed, so any name may fit.
        let is_new = names.definitions.iter().any(|definition| definition.name == PLACEHOLDER);
        let at_top = tables.iter().filter(|(table, _)| matches!(table, Table::Top(_)) && takes_name && !is_new);
        let mut candidates = candidates.unwrap_or_else(|| at_top.flat_map(|(_, it)| it.values().copied()).collect());
        candidates.sort_unstable();
        candidates.dedup();
        Self { keywords, names: candidates.into_iter().map(|id| names.definitions[id].clone()).collect() }
    }
}

impl Index {
    fn of(Texts { sources, spec, edited }: &Texts) -> Self {
        let file = parse::file(sources, *spec, &mut Diagnostics::default());
        let all = [*spec].into_iter().chain(sources.parts().map(|(part, _)| part));
        let tokens = all.flat_map(|source| lex::tokens(source, sources.text(source))).collect();
        let mut indexer = Indexer { tokens, ..Indexer::default() };
        indexer.file(&file);
        let Indexer { mut names, tables, candidates, expected_value, .. } = indexer;
        names.edited = *edited;
        names.mentions.sort_unstable();
        names.mentions.dedup_by_key(|(span, _)| *span);
        Self { names, tables, candidates, expected_value }
    }
}

impl<'a> Indexer<'a> {
    fn file(&mut self, file: &'a File) {
        self.declare_database(file);
        self.declare_controllers(&file.controllers);
        self.database(file);
        self.controllers(&file.controllers);
    }

    fn define(&mut self, name: &Name, kind: Kind, tables: &[Table], sort: Option<Id>) -> Id {
        let id = self.names.definitions.len();
        self.names.definitions.push(Definition { name: name.value.clone(), kind, span: name.span, sort });
        self.names.mentions.push((name.span, id));
        for table in tables {
            self.tables.entry(*table).or_default().entry(name.value.clone()).or_insert(id);
        }
        id
    }

    fn define_all<'n>(&mut self, kind: Kind, names: impl IntoIterator<Item = &'n Name>) {
        names.into_iter().for_each(|name| _ = self.define(name, kind, &[Table::Top(kind)], None));
    }

    fn bind_local(&mut self, name: &'a Name) {
        let id = self.define(name, Kind::Variable, &[], None);
        self.locals.bind(&name.value, id);
    }

    fn bind_variable(&mut self, name: &'a Name, sort: Option<Id>) -> Id {
        let id = self.define(name, Kind::Variable, &[], sort);
        self.variables.bind(&name.value, id);
        id
    }

    /// Reads a block, and then drops the names that were bound in it.
    fn block(&mut self, read: impl FnOnce(&mut Self)) {
        let locals = self.locals.depth();
        let variables = self.variables.depth();
        read(self);
        self.locals.leave(locals);
        self.variables.leave(variables);
    }

    fn find(&self, name: &str, table: Table) -> Option<Id> {
        self.tables.get(&table)?.get(name).copied()
    }

    fn members(&self, table: Table) -> Vec<Id> {
        self.tables.get(&table).into_iter().flat_map(IndexMap::values).copied().collect()
    }

    /// Records a mention of a name that can only be in this table.
    fn refer_at(&mut self, name: &str, span: Span, table: Table) -> Option<Id> {
        if name == PLACEHOLDER {
            self.candidates = Some(self.members(table));
        }
        self.find(name, table).inspect(|id| self.names.mentions.push((span, *id)))
    }

    fn refer(&mut self, name: &Name, kind: Kind) -> Option<Id> {
        self.refer_at(&name.value, name.span, Table::Top(kind))
    }

    /// Records a mention of a name that is looked up by the rules of scope, and returns the class or the enumeration
    /// that the name is, or that its value has.
    fn refer_in(&mut self, context: Context, name: &str, span: Span, expected: Option<Id>) -> Option<Id> {
        if name == PLACEHOLDER {
            self.candidates =
                Some(context.scopes().iter().flat_map(|scope| self.visible_in(*scope, expected)).collect());
        }
        let expected_class = expected.filter(|sort| self.names.definitions[*sort].kind == Kind::Class);
        let declared = |id: Id| {
            let Definition { kind, sort, .. } = self.names.definitions[id];
            (Some(id), if matches!(kind, Kind::Class | Kind::Enumeration) { Some(id) } else { sort })
        };
        let (definition, sort) = context.resolve(|scope| match self.source_of(scope, expected)? {
            Source::Bindings(bindings) => bindings.find(name).copied().map(declared),
            Source::Table(table) => self.find(name, table).map(declared),
            Source::BuiltIn => Some(match BuiltIn::named(name, self.class, expected_class)? {
                BuiltIn::Truth(_) => (None, None),
                BuiltIn::This(class) | BuiltIn::NoObject(class) => (None, Some(class)),
            }),
        })?;
        self.names.mentions.extend(definition.map(|id| (span, id)));
        sort
    }

    fn visible_in(&self, scope: Scope, expected: Option<Id>) -> Vec<Id> {
        match self.source_of(scope, expected) {
            Some(Source::Bindings(bindings)) => bindings.values().copied().collect(),
            Some(Source::Table(table)) => self.members(table),
            Some(Source::BuiltIn) | None => Vec::new(),
        }
    }

    /// Returns where the names of a scope are kept, if the scope exists at this place.
    fn source_of(&self, scope: Scope, expected: Option<Id>) -> Option<Source<'_, 'a>> {
        Some(match scope {
            Scope::Variable => Source::Bindings(&self.variables),
            Scope::Local => Source::Bindings(&self.locals),
            Scope::Attribute => Source::Table(Table::In(Kind::Attribute, self.class?)),
            Scope::ExpectedLiteral => Source::Table(Table::In(Kind::Literal, expected?)),
            Scope::Object => Source::Table(Table::Top(Kind::Object)),
            Scope::Constant => Source::Table(Table::Top(Kind::Constant)),
            Scope::Literal => Source::Table(Table::Top(Kind::Literal)),
            Scope::Class => Source::Table(Table::Top(Kind::Class)),
            Scope::Enumeration => Source::Table(Table::Top(Kind::Enumeration)),
            Scope::BuiltIn => Source::BuiltIn,
        })
    }

    fn settings<A: Attribute>(&mut self, settings: &[Setting<A>]) {
        settings.iter().for_each(|Setting { key, value }| self.attribute_value(key.value.value(), value));
    }

    fn attribute_value(&mut self, kind: ValueKind, value: &Expr) {
        let named = match kind {
            ValueKind::Modes => Kind::Mode,
            ValueKind::Device => Kind::Device,
            ValueKind::Partition => Kind::Partition,
            ValueKind::Commits | ValueKind::Transaction => Kind::Routine,
            // Columns are defined with their data.
            ValueKind::Flag | ValueKind::Columns => return,
            ValueKind::Integer
            | ValueKind::Time
            | ValueKind::Duration
            | ValueKind::CpuTime
            | ValueKind::Word(_)
            | ValueKind::Protocol
            | ValueKind::Percent
            | ValueKind::Tolerance
            | ValueKind::Items
            | ValueKind::Recovery
            | ValueKind::Consistency
            | ValueKind::Requirement => {
                if matches!(&value.value, ExprKind::Name(name) if name == PLACEHOLDER) {
                    self.expected_value = Some(kind);
                }
                return self.expressions([value]);
            }
        };
        value.value.names().iter().for_each(|name| _ = self.refer(name, named));
    }

    fn expressions<'e>(&mut self, expressions: impl IntoIterator<Item = &'e Expr>) {
        let mut waiting = Vec::from_iter(expressions);
        while let Some(Expr { value, span }) = waiting.pop() {
            match value {
                ExprKind::Name(name) => _ = self.refer_in(Context::Expression, name, *span, None),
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
