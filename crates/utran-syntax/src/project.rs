//! Gathers the files of a project: those that a spec includes, and its tables of tasks.
//!
//! Each becomes a source that is linked to the path which names it. The parser then reads it in that place.

use std::collections::HashMap;
use std::fmt::Display;
use std::io;

use utran_graph::keywords::{Declaration, Keyword};
use utran_graph::limits;
use utran_source::{Code, Diagnostic, Diagnostics, SourceId, Sources, Span, decode, is_garbled};

use crate::lex::{self, Kind};
use crate::{path, tasks};

/// An `include` or a `tasks`.
struct Reference {
    is_table: bool,
    /// The path leads from the spec's folder.
    path: String,
    span: Span,
}

struct Gathering<'a> {
    sources: &'a mut Sources,
    spec: SourceId,
    files: &'a dyn Fn(&str) -> io::Result<Vec<u8>>,
    diagnostics: &'a mut Diagnostics,
    /// The files that have been asked for, by whether they are tables and by their paths. One with an error has `None`.
    known: HashMap<(bool, String), Option<SourceId>>,
    /// The files that are being read, each of which includes the next.
    open: Vec<SourceId>,
    bytes: usize,
    is_too_large: bool,
}

/// Adds all that a spec includes, and its tables of tasks, to the sources. `files` reads a path from the spec's folder.
pub fn gather(
    sources: &mut Sources,
    spec: SourceId,
    files: &dyn Fn(&str) -> io::Result<Vec<u8>>,
    diagnostics: &mut Diagnostics,
) {
    let bytes = sources.text(spec).len();
    let (known, open) = Default::default();
    Gathering { sources, spec, files, diagnostics, known, open, bytes, is_too_large: false }.follow_all(spec);
}

/// Finds the references of a text among its tokens. It cannot be parsed yet, since a constant in another file can
/// change how it is read.
fn references(sources: &Sources, source: SourceId) -> Vec<Reference> {
    let mut depth = 0_usize;
    let mut found = Vec::new();
    for pair in lex::tokens(source, sources.text(source)).windows(2) {
        depth = (depth + usize::from(pair[0].text == "{")).saturating_sub(usize::from(pair[0].text == "}"));
        if depth == 0
            && pair[1].kind == Kind::Quoted
            && let Some(keyword @ (Declaration::Include | Declaration::Tasks)) = Declaration::named(pair[0].text)
        {
            let path = path::simplified(&path::from_spec(sources, pair[1]));
            found.push(Reference { is_table: keyword == Declaration::Tasks, path, span: pair[1].span });
        }
    }
    found
}

impl Gathering<'_> {
    fn follow_all(&mut self, source: SourceId) {
        self.open.push(source);
        for reference in references(self.sources, source) {
            if self.is_too_large || self.diagnostics.is_full() {
                break;
            }
            if let Some(part) = self.follow(&reference) {
                self.sources.link(reference.span, part);
            }
        }
        self.open.pop();
    }

    fn follow(&mut self, reference: &Reference) -> Option<SourceId> {
        let key = (reference.is_table, reference.path.clone());
        if let Some(&known) = self.known.get(&key) {
            return known.and_then(|part| self.unless_open(part, reference.span));
        }
        let part = self.read(reference);
        self.known.insert(key, part);
        if let Some(part) = part.filter(|_| !reference.is_table) {
            self.follow_all(part);
        }
        part
    }

    /// Returns a part that has been reached again, unless that closes a cycle.
    fn unless_open(&mut self, part: SourceId, span: Span) -> Option<SourceId> {
        let Some(first) = self.open.iter().position(|open| *open == part) else { return Some(part) };
        let others = self.open[first + 1..].iter().chain([&part]).map(|file| format!("`{}`", self.sources.name(*file)));
        let message =
            format!("`{}` includes {}", self.sources.name(part), Vec::from_iter(others).join(", which includes "));
        let hint = "leave this `include` out: each file of a project sees the declarations of all the others";
        self.fail(Code::Cycle, span, message, hint)
    }

    fn read(&mut self, &Reference { is_table, ref path, span }: &Reference) -> Option<SourceId> {
        if path.is_empty() || path.contains(char::is_control) {
            let message = "this path names no file, or has a control character in it";
            return self.fail(Code::Reference, span, message, "write it like `\"parts/pump.utran\"`");
        } else if !is_table && self.open.len() > limits::INCLUDE_DEPTH {
            let message = format!("files include one another more than {} deep", limits::INCLUDE_DEPTH);
            return self.stop(span, message, "include this one from the first file");
        } else if self.known.len() + 1 == limits::PROJECT_FILES {
            return self.stop(span, format!("the project has more than {} files", limits::PROJECT_FILES), "join some");
        }
        let bytes = (self.files)(path).map_err(|cause| {
            let hint = "the path leads from the folder of this file, with `/` between its parts";
            Diagnostic::error(Code::Reference, span, format!("cannot read `{path}`: {cause}"), hint)
        });
        let bytes = self.diagnostics.keep(bytes)?;
        if bytes.len() > limits::SOURCE_BYTES {
            let message = format!("`{path}` is larger than {} MiB", limits::SOURCE_BYTES >> 20);
            return self.stop(span, message, "is it the right file?");
        }
        let text = decode(&bytes);
        // The spec has no path, so it is known by its folder and its text.
        if !is_table && !path.contains('/') && text == self.sources.text(self.spec) {
            return self.unless_open(self.spec, span);
        }
        self.count(bytes.len(), span)?;
        let name = path::beside(self.sources.name(self.spec), path);
        if !is_table {
            return self.add_text(&name, path, &text, span);
        }
        let (generated, table) = tasks::translate(&text, &name, span, self.sources, self.diagnostics)?;
        self.count(generated.len().saturating_sub(bytes.len()), span)?;
        Some(self.sources.add_part(&name, path, &generated, Some(table)))
    }

    fn add_text(&mut self, name: &str, path: &str, text: &str, span: Span) -> Option<SourceId> {
        if path.to_lowercase().ends_with(".csv") || text.trim_start().starts_with('<') {
            let hint = "`tasks` reads a table, and `utran convert` makes text of a UML model";
            return self.fail(Code::WrongKind, span, format!("`{path}` is no `.utran` text"), hint);
        }
        let part = self.sources.add_part(name, path, text, None);
        let text = self.sources.text(part);
        let garbled = lex::token_ranges(text).find(|token| is_garbled(&text[token.clone()]));
        self.diagnostics.keep(garbled.map_or(Ok(part), |token| Err(Diagnostic::garbled(Span::new(part, token)))))
    }

    fn count(&mut self, bytes: usize, span: Span) -> Option<()> {
        self.bytes += bytes;
        if self.bytes > limits::PROJECT_BYTES {
            let message = format!("the project's files together are larger than {} MiB", limits::PROJECT_BYTES >> 20);
            return self.stop(span, message, "parameters, `for` and `copies` keep a spec short");
        }
        Some(())
    }

    /// Reports a limit, after which nothing more is read.
    fn stop<T>(&mut self, span: Span, message: impl Display, hint: &str) -> Option<T> {
        self.is_too_large = true;
        self.fail(Code::Limit, span, message, hint)
    }

    fn fail<T>(&mut self, code: Code, span: Span, message: impl Display, hint: &str) -> Option<T> {
        self.diagnostics.keep(Err(Diagnostic::error(code, span, message, hint)))
    }
}
