//! The texts that a model was made from, and places in them.

use std::collections::BTreeMap;
use std::fmt;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use crate::{Diagnostic, Severity, SourceId, Span, Table};

/// A place in a file. Lines and columns count from 1, and columns count characters.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Position {
    pub file: String,
    pub line: usize,
    pub column: Option<usize>,
    pub element: Option<Box<Element>>,
}

/// A line of a spec or of a file that it includes, or a row of one of its tables. Both count from 1.
///
/// It displays as `line 7` or as `parts/pump.utran:7`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Place<'a> {
    /// The path from the spec's folder, unless the place is in the spec itself.
    pub file: Option<&'a str>,
    pub line: usize,
}

impl fmt::Display for Place<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.file {
            Some(file) => write!(f, "{file}:{}", self.line),
            None => write!(f, "line {}", self.line),
        }
    }
}

/// An element of an XML file, such as a UML model or a net in PNML.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Element {
    pub file: String,
    pub line: usize,
    /// The name is qualified by the names of the element's owners.
    pub name: Option<String>,
    pub id: Option<String>,
}

/// The texts that spans point into.
#[derive(Debug, Clone, Default)]
pub struct Sources {
    files: Vec<Source>,
    /// The part that each path in a text leads to.
    links: BTreeMap<Span, SourceId>,
}

#[derive(Debug, Clone, Default)]
struct Source {
    name: String,
    text: String,
    /// A text that was generated from XML has, for each line, the element that the line stands for.
    elements: Vec<Element>,
    /// The offset of each line break.
    breaks: Vec<usize>,
    /// A part of a project has its path from the spec's folder.
    path: Option<String>,
    table: Option<Table>,
}

impl Sources {
    /// Adds a text without its byte-order mark. Diagnostics call it by `name`.
    pub fn add(&mut self, name: &str, text: &str) -> SourceId {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        let breaks = text.match_indices('\n').map(|(offset, _)| offset).collect();
        self.files.push(Source { name: name.into(), text: text.into(), breaks, ..Source::default() });
        SourceId(self.files.len() as u32 - 1)
    }

    /// Adds a text that was generated from XML, with an element for each line. Diagnostics about the text point at
    /// those elements.
    pub fn add_drawn(&mut self, text: &str, elements: Vec<Element>) -> SourceId {
        let source = self.add("", text);
        self.files[source.0 as usize].elements = elements;
        source
    }

    /// Returns a span that stands for an element from which no text was generated.
    pub fn point_at(&mut self, element: Element) -> Span {
        Span::new(self.add_drawn("", vec![element]), 0..0)
    }

    /// Adds a part of a project: a file that the spec includes, or the text that was generated from a table. `path`
    /// leads to it from the spec's folder.
    pub fn add_part(&mut self, name: &str, path: &str, text: &str, table: Option<Table>) -> SourceId {
        let source = self.add(name, text);
        let file = &mut self.files[source.0 as usize];
        (file.path, file.table) = (Some(path.into()), table);
        source
    }

    /// Returns a span that stands for the first cell of a table from which no text was generated.
    pub fn point_into(&mut self, name: &str, table: Table) -> Span {
        self.files.push(Source { name: name.into(), table: Some(table), ..Source::default() });
        Span::new(SourceId(self.files.len() as u32 - 1), 0..0)
    }

    /// Notes that the path at this span leads to a part.
    pub fn link(&mut self, path: Span, part: SourceId) {
        self.links.insert(path, part);
    }

    /// Returns the part that the path at this span leads to, if it has been read.
    pub fn linked(&self, path: Span) -> Option<SourceId> {
        self.links.get(&path).copied()
    }

    /// Lists the parts of the project with their paths, in the order in which they were added.
    pub fn parts(&self) -> impl Iterator<Item = (SourceId, &str)> {
        (0..).zip(&self.files).filter_map(|(source, file)| Some((SourceId(source), file.path.as_deref()?)))
    }

    /// Returns the name by which diagnostics call a source.
    pub fn name(&self, source: SourceId) -> &str {
        &self.files[source.0 as usize].name
    }

    /// Returns the path from the spec's folder to a source, if that is a part of a project.
    pub fn path(&self, source: SourceId) -> Option<&str> {
        self.files[source.0 as usize].path.as_deref()
    }

    /// Returns the table that a text was generated from, if it was.
    pub fn table(&self, source: SourceId) -> Option<&Table> {
        self.files[source.0 as usize].table.as_ref()
    }

    /// Returns the line of its text at which a span starts or, if the text stands for a table, the row.
    pub fn place(&self, span: Span) -> Place<'_> {
        let Source { breaks, path, table, .. } = &self.files[span.source().0 as usize];
        let start = span.bytes().start;
        let line = match table {
            Some(table) => table.cell_at(start).map_or(1, |cell| cell.row),
            None => breaks.partition_point(|offset| *offset < start) + 1,
        };
        Place { file: path.as_deref(), line }
    }

    pub fn text(&self, source: SourceId) -> &str {
        &self.files[source.0 as usize].text
    }

    /// Returns the element that a generated line stands for. Lines count from 1.
    pub fn element(&self, source: SourceId, line: usize) -> Option<&Element> {
        self.files[source.0 as usize].elements.get(line.checked_sub(1)?)
    }

    pub fn position(&self, span: Span) -> Position {
        let Source { name, text, elements, table, .. } = &self.files[span.source().0 as usize];
        let before = &text[..span.bytes().start];
        let line_start = before.rfind('\n').map_or(0, |newline| newline + 1);
        let line = self.place(span).line;
        let column = before[line_start..].chars().count() + 1;
        match elements.get(line - 1).or(elements.last()) {
            Some(element) => Position {
                file: element.file.clone(),
                line: element.line,
                column: None,
                element: Some(element.clone().into()),
            },
            None => Position { file: name.clone(), line, column: table.is_none().then_some(column), element: None },
        }
    }

    /// Returns a diagnostic as text: its message, its line with a caret, and its hint. `styled` adds ANSI colours.
    pub fn render(&self, diagnostic: &Diagnostic, styled: bool) -> String {
        let level = match diagnostic.severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
        };
        let mut report = Group::with_title(level.primary_title(&diagnostic.message).id(diagnostic.code.name()));
        if let Some(span) = diagnostic.span {
            let Source { name, text, table, .. } = &self.files[span.source().0 as usize];
            let cell = table.as_ref().and_then(|table| table.describe(span.bytes().start));
            report = match self.position(span).element.map(|element| *element) {
                None if let Some(cell) = cell => report.element(Origin::path(format!("{name}, {cell}"))),
                None => report
                    .element(Snippet::source(text).path(name).annotation(AnnotationKind::Primary.span(span.bytes()))),
                Some(Element { file, line, name, id }) => {
                    let about = name
                        .map(|name| format!("`{name}`{}", id.map(|id| format!(", xmi:id {id}")).unwrap_or_default()));
                    let wording = text
                        .lines()
                        .nth(text[..span.bytes().start].matches('\n').count())
                        .map(|line| format!("`{}`", line.trim()));
                    let notes = [("element", about), ("read as", wording)].into_iter();
                    report
                        .element(Origin::path(file).line(line))
                        .elements(notes.filter_map(|(label, note)| Some(Level::NOTE.with_name(label).message(note?))))
                }
            };
        }
        let report = report.element(Level::HELP.with_name("hint").message(&diagnostic.hint));
        if styled { Renderer::styled() } else { Renderer::plain() }.render(&[report])
    }
}
