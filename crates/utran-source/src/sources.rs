//! The texts that a model was made from, and places in them.

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use crate::{Diagnostic, Severity, SourceId, Span};

/// A place in a file. Lines and columns count from 1, and columns count characters.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Position {
    pub file: String,
    pub line: usize,
    pub column: Option<usize>,
    pub element: Option<Box<Element>>,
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
}

#[derive(Debug, Clone)]
struct Source {
    name: String,
    text: String,
    /// A text that was generated from XML has, for each line, the element that the line stands for.
    elements: Vec<Element>,
}

impl Sources {
    /// Adds a text without its byte-order mark. Diagnostics call it by `name`.
    pub fn add(&mut self, name: &str, text: &str) -> SourceId {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        self.files.push(Source { name: name.into(), text: text.into(), elements: Vec::new() });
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

    pub fn text(&self, source: SourceId) -> &str {
        &self.files[source.0 as usize].text
    }

    /// Returns the element that a generated line stands for. Lines count from 1.
    pub fn element(&self, source: SourceId, line: usize) -> Option<&Element> {
        self.files[source.0 as usize].elements.get(line.checked_sub(1)?)
    }

    pub fn position(&self, span: Span) -> Position {
        let Source { name, text, elements } = &self.files[span.source().0 as usize];
        let before = &text[..span.bytes().start];
        let line_start = before.rfind('\n').map_or(0, |newline| newline + 1);
        let line = before.matches('\n').count() + 1;
        let column = before[line_start..].chars().count() + 1;
        match elements.get(line - 1).or(elements.last()) {
            Some(element) => Position {
                file: element.file.clone(),
                line: element.line,
                column: None,
                element: Some(element.clone().into()),
            },
            None => Position { file: name.clone(), line, column: Some(column), element: None },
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
            let Source { name, text, .. } = &self.files[span.source().0 as usize];
            report = match self.position(span).element.map(|element| *element) {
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
