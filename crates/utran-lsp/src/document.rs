//! What an editor can ask about one open spec.

use std::path::{Path, PathBuf};

use gen_lsp_types::{self as lsp, CompletionItemKind as Icon, Position};
use utran::{Diagnostic, Loader, Severity};
use utran_graph::keywords;
use utran_source::Span;
use utran_syntax::names::{Kind, Names, Offer, Texts};
use utran_syntax::written_name;

use crate::project::{Buffers, Project};
use crate::text::Text;

pub struct Document {
    text: Text,
    project: Project,
    texts: Texts,
}

/// A range in the document, or in the other file at a path.
pub type Location = (Option<PathBuf>, lsp::Range);

impl Document {
    pub fn new(path: &Path, text: String, open: &Buffers, loader: &dyn Fn(&Path) -> Loader) -> Self {
        let project = Project::around(path, &text, open, loader);
        Self { texts: project.texts(&text), text: Text::new(text), project }
    }

    /// Returns whether the document includes another file, or is included.
    pub fn is_in_a_project(&self) -> bool {
        self.texts.sources.parts().next().is_some()
    }

    /// Returns whether the file at this path is included in the document's project.
    pub fn has_part(&self, path: &Path) -> bool {
        self.project.part_at(&self.texts.sources, path).is_some()
    }

    pub fn diagnostics(&self) -> Vec<lsp::Diagnostic> {
        let is_here = |found: &Diagnostic| found.file() == Some(self.texts.sources.name(self.texts.edited));
        let shown = |found: &Diagnostic| {
            // One about another file stands at the top, and names its place.
            let start = found.line().zip(found.column());
            let is_here = is_here(found);
            let ends = start.zip(found.end()).filter(|_| is_here);
            let elsewhere = found.file().zip(found.line()).filter(|_| !is_here);
            let place = elsewhere.map(|(file, line)| format!("{file}:{line}: ")).unwrap_or_default();
            let is_error = found.severity() == Severity::Error;
            lsp::Diagnostic {
                range: self
                    .text
                    .range(ends.map_or(0..0, |(from, to)| self.text.offset_of(from)..self.text.offset_of(to))),
                severity: Some(if is_error {
                    lsp::DiagnosticSeverity::Error
                } else {
                    lsp::DiagnosticSeverity::Warning
                }),
                code: Some(lsp::Code::String(found.code().into())),
                source: Some("utran".into()),
                message: lsp::Message::String(format!("{place}{}\nhint: {}", found.message(), found.hint())),
                ..Default::default()
            }
        };
        let found = self.findings(&self.text);
        // An error elsewhere can hide those of an included file, so the first is shown there too.
        let blocking = found.iter().position(|it| it.severity() == Severity::Error && !is_here(it));
        let is_spec = self.texts.edited == self.texts.spec;
        let relevant = found.iter().enumerate().filter(|(nth, it)| is_spec || is_here(it) || blocking == Some(*nth));
        relevant.map(|(_, it)| shown(it)).collect()
    }

    fn findings(&self, text: &str) -> Vec<Diagnostic> {
        self.project.load(text).map_or_else(|error| error.diagnostics().into(), |spec| spec.warnings().into())
    }

    pub fn completions(&self, at: Position, protocols: &[&str]) -> Vec<lsp::CompletionItem> {
        let word = self.text.word_at(self.text.offset(at));
        let (before, after) = (&self.text[..word.start], &self.text[word.end..]);
        let Offer { keywords, names } = Offer::in_project(before, after, protocols, |text| self.project.texts(text));
        let item = |label, icon, detail| lsp::CompletionItem { label, kind: Some(icon), detail, ..Default::default() };
        let names =
            names.iter().map(|it| item(written_name(&it.name), describe(it.kind).1, Some(describe(it.kind).0.into())));
        names.chain(keywords.iter().map(|word| item(word.clone(), Icon::Keyword, keywords::help(word)))).collect()
    }

    /// Returns the help for a keyword or, for a name, the line that declares it and the comment above that.
    pub fn hover(&self, at: Position) -> Option<lsp::Hover> {
        let offset = self.text.offset(at);
        let names = Names::in_project(&self.texts);
        let (bytes, value) = match names.at(offset).map(|(span, id)| (span.bytes(), &names.definitions[id])) {
            Some((bytes, definition)) => {
                let text = self.texts.sources.text(definition.span.source());
                let start = text[..definition.span.bytes().start].rfind('\n').map_or(0, |end| end + 1);
                let above = text[..start].lines().rev().map_while(|line| line.trim().strip_prefix("//"));
                let comment = Vec::from_iter(above).into_iter().rev().map(|line| format!("\n{}", line.trim()));
                let line = text[start..].lines().next()?.trim();
                (bytes, format!("{}: {line}{}", describe(definition.kind).0, String::from_iter(comment)))
            }
            None => {
                let word = self.text.word_at(offset);
                (word.clone(), keywords::help(&self.text[word])?)
            }
        };
        let contents = lsp::Contents::MarkupContent(lsp::MarkupContent { kind: lsp::MarkupKind::PlainText, value });
        Some(lsp::Hover { contents, range: Some(self.text.range(bytes)) })
    }

    pub fn definition(&self, at: Position) -> Option<Location> {
        let names = Names::in_project(&self.texts);
        names.at(self.text.offset(at)).map(|(_, id)| self.locate(names.definitions[id].span))
    }

    pub fn references(&self, at: Position, with_definition: bool) -> Vec<Location> {
        let names = Names::in_project(&self.texts);
        let Some((_, id)) = names.at(self.text.offset(at)) else { return Vec::new() };
        let spans = names.mentions_of(id).filter(|span| with_definition || *span != names.definitions[id].span);
        spans.map(|span| self.locate(span)).collect()
    }

    /// Returns where a span is. In a table, that is the start of the line with its row's number.
    fn locate(&self, span: Span) -> Location {
        let Texts { sources, edited, .. } = &self.texts;
        if span.source() == *edited {
            return (None, self.text.range(span.bytes()));
        }
        let line = sources.place(span).line as u32 - 1;
        let position = |offset: usize| {
            let before = sources.text(span.source())[..offset].rsplit('\n').next();
            let before = before.filter(|_| sources.table(span.source()).is_none()).unwrap_or_default();
            Position { line, character: before.encode_utf16().count() as u32 }
        };
        let range = lsp::Range { start: position(span.bytes().start), end: position(span.bytes().end) };
        (Some(self.project.path_of(sources, span.source())), range)
    }

    /// Returns the edits that rename what is at this position, or why that might change what the spec means.
    pub fn rename(&self, at: Position, name: &str) -> Result<Vec<lsp::TextEdit>, String> {
        let names = Names::in_project(&self.texts);
        let (_, id) = names.at(self.text.offset(at)).ok_or("there is no name of the spec's own here")?;
        if let Some(other) = names.mentions_of(id).find(|span| span.source() != self.texts.edited) {
            let file = self.texts.sources.name(other.source());
            return Err(format!("the name is in `{file}` too, and a rename changes only one file"));
        } else if self.project.loader().format(&*self.text).is_err() {
            return Err("correct the syntax first, or a use of the name may be missed".into());
        }
        let written = if name.starts_with('"') { name.into() } else { written_name(name) };
        let places = Vec::from_iter(names.mentions_of(id).map(|it| it.bytes()));
        let mut renamed = self.text.to_owned();
        places.iter().rev().for_each(|place| renamed.replace_range(place.clone(), &written));

        let errors =
            |text| Vec::from_iter(self.findings(text).into_iter().filter(|it| it.severity() == Severity::Error));
        let meanings = |names: Names| Vec::from_iter(names.mentions.into_iter().map(|(_, id)| id));
        let before = errors(&self.text);
        let after = errors(&renamed);
        let is_new = |error: &&Diagnostic| before.iter().all(|known| known.message() != error.message());
        if let Some(error) = after.iter().find(is_new).or(after.first()).filter(|_| after.len() > before.len()) {
            return Err(format!("that would not work: {}", error.message()));
        } else if meanings(Names::in_project(&self.project.texts(&renamed))) != meanings(names) {
            return Err(format!("`{name}` has another meaning here"));
        }
        let edit = |place| lsp::TextEdit { range: self.text.range(place), new_text: written.clone() };
        Ok(places.into_iter().map(edit).collect())
    }

    /// Returns the edit that formats the document. There is none unless it is well-formed.
    pub fn format(&self) -> Vec<lsp::TextEdit> {
        let tidy = self.project.loader().format(&*self.text).ok().filter(|tidy| *tidy != *self.text);
        Vec::from_iter(tidy.map(|new_text| lsp::TextEdit { range: self.text.range(0..self.text.len()), new_text }))
    }
}

fn describe(kind: Kind) -> (&'static str, Icon) {
    match kind {
        Kind::Constant => ("constant", Icon::Constant),
        Kind::Variable => ("variable", Icon::Variable),
        Kind::Data => ("data", Icon::Field),
        Kind::Column => ("column", Icon::Field),
        Kind::Mode => ("mode", Icon::EnumMember),
        Kind::Device => ("device", Icon::Module),
        Kind::Partition => ("partition", Icon::Module),
        Kind::Chain => ("chain", Icon::Property),
        Kind::Routine => ("transaction", Icon::Function),
        Kind::Forbid | Kind::Claim => ("property", Icon::Property),
        Kind::Enumeration => ("enumeration", Icon::Enum),
        Kind::Literal => ("literal", Icon::EnumMember),
        Kind::Class => ("class", Icon::Class),
        Kind::Attribute => ("attribute", Icon::Field),
        Kind::Signal => ("signal", Icon::Event),
        Kind::Object => ("object", Icon::Value),
        Kind::Machine => ("machine", Icon::Module),
        Kind::State => ("state", Icon::EnumMember),
    }
}

#[cfg(test)]
mod tests;
