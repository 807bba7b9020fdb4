//! The `.utran` language: from text to a checked transaction graph.
//!
//! This crate is internal to utran and has no stable API.

pub mod ast;
mod column;
mod format;
mod lex;
mod lower;
pub mod names;
mod parse;
mod path;
mod priorities;
mod project;
mod scope;
mod sheet;
mod tasks;

use utran_graph::{Graph, Number, Unit, keywords};
use utran_source::{Diagnostics, SourceId, Sources};

pub use format::format;
pub use lex::{bare_words, excerpt, is_word_character, quote, token_ranges, written_name};
pub use priorities::with_priorities;
pub use project::gather;

/// Values that replace those in the text. Each is a source of its own, so that its errors can point into it.
#[derive(Debug, Clone, Default)]
pub struct Overrides {
    pub constants: Vec<(String, SourceId)>,
    pub horizon: Option<SourceId>,
}

/// What a spec can refer to outside its text.
#[derive(Clone, Copy)]
pub struct Surroundings<'a> {
    /// The words that `concurrency` takes.
    pub protocols: &'a [&'a str],
    pub files: &'a dyn Fn(&str) -> std::io::Result<Vec<u8>>,
}

/// Parses, lowers and checks a spec. Returns its graph, unless `diagnostics` gains an error.
///
/// The files that it includes must have been added to the sources by [`gather`].
pub fn load(
    sources: &Sources,
    spec: SourceId,
    overrides: &Overrides,
    surroundings: Surroundings,
    diagnostics: &mut Diagnostics,
) -> Option<Graph> {
    let file = parse(sources, spec, overrides, diagnostics);
    // Each phase would only echo the errors of the one before.
    let graph = (!diagnostics.has_errors()).then(|| lower::graph(&file, surroundings, diagnostics))?;
    if !diagnostics.has_errors() {
        graph.check(diagnostics);
    }
    (!diagnostics.has_errors()).then_some(graph)
}

/// Returns the values that the setting with this keyword can have, if it takes only words.
pub fn words_of<'a>(setting: &str, protocols: &'a [&'a str]) -> Option<&'a [&'a str]> {
    keywords::rows().filter(|row| row.word == setting).find_map(|row| row.value?.words(protocols))
}

/// Reads a number or a time with no arithmetic, and says whether it has a unit. A time is in seconds.
pub fn quantity(text: &str) -> Option<(Number, bool)> {
    let (sign, text) = text.trim().strip_prefix('-').map_or((1, text), |rest| (-1, rest));
    let mut sources = Sources::default();
    let source = sources.add("", text);
    match parse::value(&sources, source, &mut Diagnostics::default())?.value {
        ast::ExprKind::Number(number, unit) => {
            Some((number * unit.map_or(1.into(), Unit::seconds) * sign, unit.is_some()))
        }
        _ => None,
    }
}

/// Returns the syntax tree of a spec and of the files that have been gathered for it. It has gaps if `diagnostics`
/// gains an error.
pub fn parse(sources: &Sources, spec: SourceId, overrides: &Overrides, diagnostics: &mut Diagnostics) -> ast::File {
    let mut file = parse::file(sources, spec, diagnostics);
    for (name, source) in &overrides.constants {
        if let Some(value) = parse::value(sources, *source, diagnostics) {
            file.overrides.push((name.clone(), value));
        }
    }
    file.horizon = overrides.horizon.and_then(|source| parse::value(sources, source, diagnostics));
    file
}
