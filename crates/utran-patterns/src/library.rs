//! The patterns that are available for one database.

use std::fmt::Display;

use foldhash::HashMap;
use utran_automata::{Name, Names, Visitor};
use utran_graph::{Database, Word};
use utran_pattern_files::{PATTERNS, PROTOCOLS};
use utran_source::{Code, Diagnostic, Diagnostics, Position, Sources, Span, Spanned, one_of};

use crate::notation::{self, Pattern};

#[derive(Default)]
pub struct Library {
    sources: Sources,
    patterns: HashMap<Name, Pattern>,
    names: Names,
}

impl Library {
    /// Refuses the settings that no pattern carries out.
    pub fn for_database(database: &Database, diagnostics: &mut Diagnostics) -> Option<Self> {
        fn only_default<W: Word>(key: &str, setting: Spanned<W>) -> Result<(), Diagnostic> {
            if setting.value == W::default() { Ok(()) } else { Err(not_built(key, setting, [W::default().word()])) }
        }
        let protocol = PROTOCOLS.iter().find(|(name, _)| *name == database.concurrency.value.word());
        let built = PROTOCOLS.iter().map(|(name, _)| *name);
        let protocol = diagnostics.keep(protocol.ok_or_else(|| not_built("concurrency", database.concurrency, built)));
        diagnostics.keep(only_default("scheduling", database.scheduling));
        diagnostics.keep(only_default("preemption", database.preemption));
        diagnostics.keep(only_default("isolation", database.isolation));
        let protocol = protocol.filter(|_| !diagnostics.has_errors())?;
        diagnostics.keep(Self::new(PATTERNS.iter().chain([protocol]).copied()))
    }

    /// A pattern replaces one of the same name in an earlier file.
    pub fn new<'a>(files: impl IntoIterator<Item = (&'a str, &'a str)>) -> Result<Self, Diagnostic> {
        let mut library = Self::default();
        for (name, text) in files {
            let source = library.sources.add(&format!("{name}.pattern"), text);
            let text = library.sources.text(source);
            let patterns = notation::parse(source, text);
            let patterns = patterns.map_err(|error| library.error(error.span.unwrap_or_default(), error.message))?;
            library.patterns.extend(patterns.into_iter().map(|pattern| (pattern.name.clone(), pattern)));
            let code = text.lines().filter_map(|line| line.split("//").next());
            for word in code.flat_map(|line| line.split(|char: char| !char.is_ascii_alphanumeric() && char != '_')) {
                library.names.name(&mut word.into());
            }
        }
        Ok(library)
    }

    pub fn pattern(&self, name: &str, used_at: Span) -> Result<&Pattern, Diagnostic> {
        self.patterns.get(name).ok_or_else(|| self.error(used_at, format!("there is no pattern `{name}`")))
    }

    /// Every word in the patterns, so that no name that comes from the user can clash with one.
    pub fn names(&self) -> Names {
        self.names.clone()
    }

    pub fn error(&self, span: Span, problem: impl Display) -> Diagnostic {
        let Position { file, line, .. } = self.sources.position(span);
        Diagnostic::error(
            Code::Model,
            None,
            format!("{file}, line {line}: {problem}"),
            "the fault is in this pattern, not in the spec",
        )
    }
}

fn not_built<'a, W: Word>(key: &str, setting: Spanned<W>, built: impl IntoIterator<Item = &'a str>) -> Diagnostic {
    let message = format!("`{key} {}` is not supported in this version", setting.value.word());
    Diagnostic::error(Code::Unsupported, setting.span, message, format!("use {}", one_of(built)))
}
