//! The pattern files, utran's and the user's own, and the rules by which one replaces another.

mod blame;
mod summarize;

use std::cell::RefCell;
use std::fmt::Display;
use std::ops::Range;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;
use utran_automata::{Name, Names, Parser, Visitor};
use utran_graph::{Graph, Time};
use utran_pattern_files::{PATTERNS, PROTOCOLS};
use utran_source::{Code, Diagnostic, Diagnostics, SourceId, Sources, Span, Spanned};

pub use self::blame::FaultSite;
use crate::error::PatternError;
use crate::notation::{self, File, Pattern};
use crate::protocol::Protocol;
use crate::summary::{Mechanism, Stated};

/// A file that has this pattern is a protocol.
const PROTOCOL_PATTERN: &str = "concurrency_control";
/// The patterns and options of this file are the hooks, which any file may replace.
const HOOKS_FILE: &str = "protocol";
/// The language gives this protocol to a spec without `concurrency`.
const DEFAULT_PROTOCOL: &str = "two_phase_locking";
/// A name of the spec that is also a word of the pattern files gets a number, and a process's random stream depends on
/// its name. So each new word in those files changes the seeded runs of the specs that use it. These words name nothing
/// in a network, and so are left free.
const FREE_WORDS: [&str; 16] = [
    "block",
    "commit_work_unit",
    "conclude_work_unit",
    "end_work_unit",
    "error",
    "given",
    "holders",
    "mistake",
    "never",
    "no_room",
    "pivots",
    "raise",
    "recover_work_unit",
    "start_work_unit",
    "validates",
    "younger",
];

/// The parsed pattern files, from which the network of any design can be made.
#[derive(Debug, Clone, Default)]
pub struct Library {
    /// The files that are no protocols. A later one replaces the patterns and options of an earlier one.
    common: Vec<(SourceId, Arc<File>)>,
    protocol_files: IndexMap<String, (SourceId, Arc<File>)>,
    /// One protocol for each of `protocol_files`, in the same order.
    protocols: Vec<Protocol>,
    /// The sources that are the user's.
    own: HashSet<SourceId>,
    /// For each pattern, option, time and error that utran's common files define, the name of its file.
    homes: HashMap<Name, &'static str>,
}

/// What one network is made from: the common files, and one protocol.
pub struct Selection<'a> {
    library: &'a Library,
    sources: &'a Sources,
    files: Vec<SourceId>,
    patterns: HashMap<&'a str, &'a Pattern>,
    pub options: HashMap<&'a str, bool>,
    times: Vec<&'a (Spanned<Name>, Time, bool)>,
    /// Whether the protocol is that of a database with SQL.
    has_dialect: bool,
    /// The declared errors, by the names of their variables.
    pub errors: HashMap<&'a str, &'a PatternError>,
}

/// Returns the word after the design's `concurrency`, if it has one.
pub fn chosen(graph: &Graph) -> Option<&str> {
    graph.database.concurrency.as_ref().map(|protocol| protocol.value.as_str())
}

impl Library {
    /// Parses utran's files, which it adds to `sources`, and the user's `own`. Each of those comes with the name of its
    /// file, without folder or extension.
    pub fn load(sources: &mut Sources, own: &[(&str, SourceId)], diagnostics: &mut Diagnostics) -> Self {
        let mut library = Self::built_in(sources, diagnostics);
        if own.is_empty() {
            return library;
        }
        library.own = own.iter().map(|(_, source)| *source).collect();
        own.iter().for_each(|(name, source)| library.add(name, *source, sources, diagnostics));
        if !diagnostics.has_errors() {
            library.check_own_files(own, sources, diagnostics);
        }
        library.protocols = library.summarize_protocols(sources, diagnostics);
        library
    }

    /// Adds utran's files to `sources`, and returns them parsed. A sweep or an editor loads a design again and again,
    /// and parsing these would take most of that time, so the last result is kept. Its spans fit if the sources are the
    /// same.
    fn built_in(sources: &mut Sources, diagnostics: &mut Diagnostics) -> Self {
        thread_local!(static LAST: RefCell<(Vec<SourceId>, Library)> = RefCell::default());
        let files = || PATTERNS.iter().chain(PROTOCOLS);
        let added = Vec::from_iter(files().map(|file| sources.add(file.path, file.text)));
        if let Some(known) = LAST.with_borrow(|(known, library)| (*known == added).then(|| library.clone())) {
            return known;
        }
        let mut library = Self::default();
        files().zip(&added).for_each(|(file, source)| library.add(file.name, *source, sources, diagnostics));
        let named = PATTERNS.iter().map(|file| file.name).zip(&library.common);
        let homes = named.flat_map(|(home, (_, file))| definitions(file).map(move |(name, _)| (name.clone(), home)));
        library.homes = homes.chain([(PROTOCOL_PATTERN.into(), HOOKS_FILE)]).collect();
        library.protocols = library.summarize_protocols(sources, diagnostics);
        if !diagnostics.has_errors() {
            LAST.set((added, library.clone()));
        }
        library
    }

    /// Returns a library of one file, without any of utran's.
    pub(crate) fn of(source: SourceId, sources: &Sources) -> Result<Self, Diagnostic> {
        let common = vec![(source, notation::parse(source, sources.text(source))?.into())];
        Ok(Self { common, own: HashSet::from_iter([source]), ..Self::default() })
    }

    /// Returns the words that `concurrency` takes, utran's first.
    pub fn protocols(&self) -> Vec<&str> {
        self.protocol_files.keys().map(String::as_str).collect()
    }

    /// Returns the protocol that the design chooses. A graph that was loaded with [`Self::protocols`] chooses one of
    /// those.
    pub fn protocol(&self, graph: &Graph) -> &Protocol {
        let position = |name| self.protocol_files.get_index_of(name);
        &self.protocols[chosen(graph).and_then(position).or_else(|| position(DEFAULT_PROTOCOL)).unwrap_or_default()]
    }

    /// Returns the protocol that `concurrency` chooses with this word.
    pub fn protocol_named(&self, name: &str) -> Option<&Protocol> {
        self.protocols.get(self.protocol_files.get_index_of(name)?)
    }

    /// Returns a protocol that works in this way, for a remedy to suggest. It is utran's, unless the user has replaced
    /// that.
    pub fn protocol_with(&self, mechanism: Mechanism) -> Option<&Protocol> {
        self.protocols.iter().find(|protocol| protocol.summary.has(mechanism))
    }

    /// Returns whether the user has added any pattern file.
    pub fn has_own_files(&self) -> bool {
        !self.own.is_empty()
    }

    pub(crate) fn select<'a>(&'a self, protocol: Option<&str>, sources: &'a Sources) -> Selection<'a> {
        let selected = || self.common.iter().chain(self.protocol_files.get(protocol.unwrap_or(DEFAULT_PROTOCOL)));
        let files = || selected().map(|(_, file)| file);
        Selection {
            library: self,
            sources,
            files: selected().map(|(source, _)| *source).collect(),
            patterns: files().flat_map(|file| &file.patterns).map(|pattern| (&*pattern.name, pattern)).collect(),
            times: files().flat_map(|file| &file.times).collect(),
            has_dialect: files().any(|file| file.stated.dialect.is_some()),
            options: files().flat_map(|file| &file.options).map(|(name, value)| (&*name.value, *value)).collect(),
            errors: files().flat_map(|file| &file.errors).map(|error| (&*error.variable, error)).collect(),
        }
    }

    fn summarize_protocols(&self, sources: &Sources, diagnostics: &mut Diagnostics) -> Vec<Protocol> {
        let own_common = self.common.iter().filter(|(source, _)| self.own.contains(source));
        let is_altered =
            own_common.flat_map(|(_, file)| definitions(file)).any(|(name, _)| self.homes.contains_key(name));
        let protocols = self.protocol_files.iter().map(|(name, (source, file))| {
            let (summary, used_patterns) = self.select(Some(name), sources).summarize(&file.stated, diagnostics);
            let alters_library = is_altered || file.patterns.iter().any(|pattern| pattern.replaces);
            Protocol { name: name.clone(), summary, is_own: self.own.contains(source), alters_library, used_patterns }
        });
        protocols.collect()
    }

    /// Returns whether the span is in one of utran's files that are no protocols.
    fn is_common_built_in(&self, span: Span) -> bool {
        !self.own.contains(&span.source()) && self.common.iter().any(|(source, _)| *source == span.source())
    }

    /// Returns an error about what is written at `span`, with its caret under the first name that the problem quotes.
    pub fn mistake(&self, sources: &Sources, span: Span, problem: impl Display, hint: impl Display) -> Diagnostic {
        let problem = problem.to_string();
        let text = &sources.text(span.source())[span.bytes()];
        let quoted = problem
            .split('`')
            .skip(1)
            .step_by(2)
            .find_map(|name| Parser::words(text).find(|word| text[word.clone()] == *name));
        let Range { start, end } = quoted.unwrap_or(0..text.lines().next().map_or(0, str::len));
        let offset = span.bytes().start;
        Diagnostic::error(Code::Pattern, Span::new(span.source(), offset + start..offset + end), problem, hint)
    }

    fn add(&mut self, name: &str, source: SourceId, sources: &Sources, diagnostics: &mut Diagnostics) {
        let Some(mut file) = diagnostics.keep(notation::parse(source, sources.text(source))) else { return };
        file.errors.iter_mut().for_each(|error| error.is_own = self.own.contains(&source));
        let Some(control) =
            file.patterns.iter().find(|pattern| pattern.name == PROTOCOL_PATTERN).map(|found| found.span)
        else {
            let Stated { waiting, ceilings, validation, one_writer, dialect, levels, guarantees: _ } = file.stated;
            let stated = [waiting.map(|it| it.span), ceilings.map(|it| it.span), validation.map(|it| it.span)];
            let of_engines = [one_writer.map(|it| it.span), dialect.map(|it| it.span)];
            for span in
                [stated, levels.map(|level| level.map(|it| it.span))].concat().into_iter().chain(of_engines).flatten()
            {
                let hint = format!("move the line into the file that has `{PROTOCOL_PATTERN}`");
                diagnostics.push(Diagnostic::error(Code::Pattern, span, "only a protocol has a summary", hint));
            }
            return self.common.push((source, file.into()));
        };
        if self
            .protocol_files
            .insert(name.into(), (source, file.into()))
            .is_some_and(|(other, _)| self.own.contains(&other))
        {
            let message = format!("two files are the protocol `{name}`");
            diagnostics.push(Diagnostic::error(Code::Duplicate, control, message, "rename one of them"));
        }
    }

    fn files(&self) -> impl Iterator<Item = &(SourceId, Arc<File>)> {
        self.common.iter().chain(self.protocol_files.values())
    }

    /// Reports each definition of the user's that replaces one of utran's by accident, or that is never used.
    ///
    /// A misspelt replacement would leave the default in force, and a helper that happens to have a built-in name would
    /// change it. Either way the verdicts would be about another design.
    fn check_own_files(&self, own: &[(&str, SourceId)], sources: &Sources, diagnostics: &mut Diagnostics) {
        let is_own = |(source, _): &&(SourceId, Arc<File>)| self.own.contains(source);
        let own_patterns = || self.files().filter(is_own).flat_map(|(_, file)| &file.patterns);
        let mut mentions = HashMap::<_, usize>::default();
        for text in own.iter().map(|(_, source)| sources.text(*source)) {
            Parser::words(text).for_each(|word| *mentions.entry(&text[word]).or_default() += 1);
        }
        let replacing: HashSet<_> =
            own_patterns().filter(|pattern| pattern.replaces).map(|pattern| pattern.span).collect();
        let common: Vec<_> = self.common.iter().filter(is_own).flat_map(|(_, file)| definitions(file)).collect();
        let protocols = self.protocol_files.values().filter(is_own).map(|(_, file)| definitions(file).collect());
        for definitions in protocols.chain([common]) {
            let mut seen = HashSet::default();
            for (name, span) in definitions {
                let may_replace = |home: &str| {
                    home == HOOKS_FILE || replacing.contains(&span) || own.contains(&(home, span.source()))
                };
                let duplicate = |message: String, hint| Diagnostic::error(Code::Duplicate, span, message, hint);
                diagnostics.push(match self.homes.get(name) {
                    _ if !seen.insert(name) => duplicate(format!("`{name}` is defined twice"), "keep one"),
                    Some(home) if may_replace(home) => continue,
                    Some(_) => duplicate(
                        format!("utran has a `{name}` too"),
                        "give yours another name, or write `replace pattern` if it is to take that one's place",
                    ),
                    None if mentions.get(name.as_str()) > Some(&1) && !replacing.contains(&span) => continue,
                    None => {
                        let hint = "use it, or call it after the pattern or option that it is to replace";
                        let unknown =
                            Diagnostic::unknown("name", name, span, self.homes.keys().map(Name::as_str), hint);
                        Diagnostic { message: format!("`{name}` is not used, and replaces nothing"), ..unknown }
                    }
                });
            }
        }
    }
}

impl<'a> Selection<'a> {
    pub fn pattern(&self, name: &str) -> Option<&'a Pattern> {
        self.patterns.get(name).copied()
    }

    pub fn pattern_names(&self) -> impl Iterator<Item = &'a str> {
        self.patterns.keys().copied()
    }

    pub fn is_on(&self, option: &str) -> bool {
        self.options.get(option) == Some(&true)
    }

    /// Returns the times that the patterns declare, as they are for a design. Its `deadlock_timeout` replaces
    /// `DEADLOCK_TIMEOUT`. If it has no units, it is taken to count in milliseconds under a real database.
    pub fn times_for(&self, graph: &Graph) -> Result<Vec<(Spanned<Name>, Time)>, Diagnostic> {
        let for_design = |&(ref name, time, has_unit): &(Spanned<Name>, Time, bool)| {
            let time = match graph.database.deadlock_timeout.filter(|_| name.value == "DEADLOCK_TIMEOUT") {
                Some(set) => return Ok((Spanned { span: set.span, ..name.clone() }, set.value)),
                None if has_unit == graph.has_units => time,
                None if has_unit && self.has_dialect => time * 1000,
                None => {
                    let units = if graph.has_units { "units" } else { "no units" };
                    let message = format!("the spec's times have {units}, unlike this one");
                    return Err(Diagnostic::error(Code::Unit, name.span, message, "write both alike"));
                }
            };
            Ok((name.clone(), time))
        };
        self.times.iter().copied().map(for_design).collect()
    }

    /// Checks that the options fit each other and the patterns.
    pub fn check(&self) -> Result<(), Diagnostic> {
        let (Some(control), Some(validation)) = (self.pattern(PROTOCOL_PATTERN), self.pattern("validation")) else {
            return Ok(());
        };
        let mut used = HashSet::default();
        let mut pending = vec![validation];
        while let Some(pattern) = pending.pop() {
            let names =
                pattern.all_items().into_iter().flat_map(|(item, _)| item.uses()).map(|link| link.name.as_str());
            pending.extend(names.filter(|name| used.insert(*name)).filter_map(|name| self.pattern(name)));
        }
        let private = "set `option PRIVATE_WRITES = true`";
        match self.is_on("PRIVATE_WRITES") {
            _ if self.is_on("SNAPSHOT_ON_DEMAND") && !self.is_on("SNAPSHOT_READS") => {
                Err(self.mistake(control.span, "this protocol has no snapshots", "set `option SNAPSHOT_READS = true`"))
            }
            false if self.is_on("SNAPSHOT_READS") => {
                Err(self.mistake(control.span, "this protocol has snapshots without private writes", private))
            }
            false if self.is_own(validation.span) => {
                Err(self.mistake(validation.span, "only private writes are validated", private))
            }
            true if !used.contains("validate") => {
                Err(self.mistake(validation.span, "this never uses `validate`", "end it with `use validate(NO_ITEM)`"))
            }
            _ => Ok(()),
        }
    }

    pub fn is_own(&self, span: Span) -> bool {
        self.library.own.contains(&span.source())
    }

    pub fn mistake(&self, span: Span, problem: impl Display, hint: impl Display) -> Diagnostic {
        self.library.mistake(self.sources, span, problem, hint)
    }

    /// Reserves the words in the selected files, so that no name that comes from the spec can clash with one.
    pub fn names(&self) -> Names {
        let mut names = Names::default();
        for source in &self.files {
            let text = self.sources.text(*source);
            let is_own = self.library.own.contains(source);
            let words = Parser::words(text).map(|word| &text[word]);
            words.filter(|word| is_own || !FREE_WORDS.contains(word)).for_each(|word| names.name(&mut word.into()));
        }
        names
    }
}

fn definitions(file: &File) -> impl Iterator<Item = (&Name, Span)> {
    let options = file.options.iter().map(|(name, _)| (&name.value, name.span));
    options
        .chain(file.times.iter().map(|(name, ..)| (&name.value, name.span)))
        .chain(file.errors.iter().map(|error| (&error.variable, error.span)))
        .chain(file.patterns.iter().map(|pattern| (&pattern.name, pattern.span)))
}
