//! The pattern files: utran's, and the user's own.

use std::fmt::Display;
use std::ops::Range;

use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;
use utran_automata::{Name, Names, Parser, Visitor};
use utran_graph::Time;
use utran_pattern_files::{PATTERNS, PROTOCOLS};
use utran_source::{Code, Diagnostic, Diagnostics, SourceId, Sources, Span, Spanned};

use crate::notation::{self, File, Pattern};
use crate::summary::Counting;

/// A file that has this pattern is a protocol.
const PROTOCOL_PATTERN: &str = "concurrency_control";
/// What it defines is there to be replaced.
const HOOKS_FILE: &str = "protocol";
const DEFAULT_PROTOCOL: &str = "two_phase_locking";

#[derive(Debug, Default)]
pub struct Library {
    /// A later one replaces the patterns and options of an earlier one.
    common: Vec<(SourceId, File)>,
    protocols: IndexMap<String, (SourceId, File)>,
    own: HashSet<SourceId>,
}

/// What one network is made from: the common files, and one protocol.
pub struct Selection<'a> {
    library: &'a Library,
    sources: &'a Sources,
    files: Vec<SourceId>,
    patterns: HashMap<&'a str, &'a Pattern>,
    pub options: HashMap<&'a str, bool>,
    pub times: Vec<&'a (Spanned<Name>, Time, bool)>,
}

impl Library {
    /// Each of the user's `own` files comes with the name that it has as a protocol.
    pub fn load(sources: &mut Sources, own: &[(&str, SourceId)], diagnostics: &mut Diagnostics) -> Self {
        let mut library = Self { own: own.iter().map(|(_, source)| *source).collect(), ..Self::default() };
        for (name, text) in PATTERNS.iter().chain(PROTOCOLS) {
            let source = sources.add(&format!("{name}.pattern"), text);
            library.add(name, source, sources, diagnostics);
        }
        let named = PATTERNS.iter().map(|(file, _)| *file).zip(&library.common);
        let built_in = named.flat_map(|(home, (_, file))| definitions(file).map(move |(name, _)| (name.clone(), home)));
        let built_in = built_in.chain([(PROTOCOL_PATTERN.into(), HOOKS_FILE)]).collect();
        own.iter().for_each(|(name, source)| library.add(name, *source, sources, diagnostics));
        if !diagnostics.has_errors() {
            library.check_own_files(own, &built_in, sources, diagnostics);
        }
        library
    }

    /// One file, and none of utran's.
    pub(crate) fn of(source: SourceId, sources: &Sources) -> Result<Self, Diagnostic> {
        let common = vec![(source, notation::parse(source, sources.text(source))?)];
        Ok(Self { common, own: HashSet::from_iter([source]), ..Self::default() })
    }

    pub fn protocols(&self) -> Vec<&str> {
        self.protocols.keys().map(String::as_str).collect()
    }

    pub fn has_own_files(&self) -> bool {
        !self.own.is_empty()
    }

    /// Or why its jobs cannot be counted.
    pub fn counting(&self, protocol: Option<&str>, sources: &Sources) -> Result<Counting, String> {
        let name = protocol.unwrap_or(DEFAULT_PROTOCOL);
        let summarised = self.protocols.get(name).and_then(|(source, file)| Some((source, file, file.summary?.value)));
        let (source, file, summary) =
            summarised.ok_or_else(|| format!("the protocol `{name}` has no counting summary"))?;
        let mut others =
            self.common.iter().filter(|(source, _)| self.own.contains(source)).flat_map(|(_, it)| definitions(it));
        let is_built_in = |name: &Name| {
            self.common
                .iter()
                .filter(|it| !self.own.contains(&it.0))
                .any(|it| definitions(&it.1).any(|it| it.0 == name))
        };
        if file.patterns.iter().any(|pattern| pattern.replaces) || others.any(|(name, _)| is_built_in(name)) {
            return Err("a pattern of utran's is replaced, and counting relies on them as they are".into());
        }
        let patterns = self.select(protocol, sources);
        let [reads_lock, writes_lock, has_private_writes] =
            ["READS_LOCK", "WRITES_LOCK", "PRIVATE_WRITES"].map(|it| patterns.is_on(it));
        Ok(Counting { summary, reads_lock, writes_lock, has_private_writes, is_own: self.own.contains(source) })
    }

    pub(crate) fn select<'a>(&'a self, protocol: Option<&str>, sources: &'a Sources) -> Selection<'a> {
        let files = || self.common.iter().chain(self.protocols.get(protocol.unwrap_or(DEFAULT_PROTOCOL)));
        Selection {
            library: self,
            sources,
            files: files().map(|(source, _)| *source).collect(),
            patterns: files().flat_map(|(_, file)| &file.patterns).map(|pattern| (&*pattern.name, pattern)).collect(),
            times: files().flat_map(|(_, file)| &file.times).collect(),
            options: files().flat_map(|(_, file)| &file.options).map(|(name, value)| (&*name.value, *value)).collect(),
        }
    }

    /// An error in what was written at `span`, with its caret under the first name that the problem quotes.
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
        let Some(file) = diagnostics.keep(notation::parse(source, sources.text(source))) else { return };
        let Some(control) =
            file.patterns.iter().find(|pattern| pattern.name == PROTOCOL_PATTERN).map(|found| found.span)
        else {
            return self.common.push((source, file));
        };
        if self.protocols.insert(name.into(), (source, file)).is_some_and(|(other, _)| self.own.contains(&other)) {
            let message = format!("two files are the protocol `{name}`");
            diagnostics.push(Diagnostic::error(Code::Duplicate, control, message, "rename one of them"));
        }
    }

    fn files(&self) -> impl Iterator<Item = &(SourceId, File)> {
        self.common.iter().chain(self.protocols.values())
    }

    /// A misspelt replacement would leave the default in force, and a helper that happens to have a built-in name would
    /// change it. Either way the verdicts would be about another design. `built_in` gives the file of each name.
    fn check_own_files(
        &self,
        own: &[(&str, SourceId)],
        built_in: &HashMap<Name, &str>,
        sources: &Sources,
        diagnostics: &mut Diagnostics,
    ) {
        let is_own = |(source, _): &&(SourceId, File)| self.own.contains(source);
        let own_patterns = || self.files().filter(is_own).flat_map(|(_, file)| &file.patterns);
        let mut mentions = HashMap::<_, usize>::default();
        for text in own.iter().map(|(_, source)| sources.text(*source)) {
            Parser::words(text).for_each(|word| *mentions.entry(&text[word]).or_default() += 1);
        }
        let replacing: HashSet<_> =
            own_patterns().filter(|pattern| pattern.replaces).map(|pattern| pattern.span).collect();
        let common: Vec<_> = self.common.iter().filter(is_own).flat_map(|(_, file)| definitions(file)).collect();
        let protocols = self.protocols.values().filter(is_own).map(|(_, file)| definitions(file).collect());
        for definitions in protocols.chain([common]) {
            let mut seen = HashSet::default();
            for (name, span) in definitions {
                let may_replace = |home: &str| {
                    home == HOOKS_FILE || replacing.contains(&span) || own.contains(&(home, span.source()))
                };
                let duplicate = |message: String, hint| Diagnostic::error(Code::Duplicate, span, message, hint);
                diagnostics.push(match built_in.get(name) {
                    _ if !seen.insert(name) => duplicate(format!("`{name}` is defined twice"), "keep one"),
                    Some(home) if may_replace(home) => continue,
                    Some(_) => duplicate(
                        format!("utran has a `{name}` too"),
                        "give yours another name, or write `replace pattern` if it is to take that one's place",
                    ),
                    None if mentions.get(name.as_str()) > Some(&1) && !replacing.contains(&span) => continue,
                    None => {
                        let hint = "use it, or call it after the pattern or option that it is to replace";
                        let unknown = Diagnostic::unknown("name", name, span, built_in.keys().map(Name::as_str), hint);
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

    /// The options must fit together, and with the patterns.
    pub fn check(&self) -> Result<(), Diagnostic> {
        let (Some(control), Some(validation)) = (self.pattern(PROTOCOL_PATTERN), self.pattern("validation")) else {
            return Ok(());
        };
        let mut used = HashSet::default();
        let mut pending = vec![validation];
        while let Some(pattern) = pending.pop() {
            pending.extend(
                pattern
                    .uses()
                    .into_iter()
                    .filter(|name| used.insert(name.as_str()))
                    .filter_map(|name| self.pattern(name)),
            );
        }
        let private = "set `option PRIVATE_WRITES = true`";
        match self.is_on("PRIVATE_WRITES") {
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

    /// Every word in the patterns, so that no name that comes from the spec can clash with one.
    pub fn names(&self) -> Names {
        let mut names = Names::default();
        for text in self.files.iter().map(|source| self.sources.text(*source)) {
            Parser::words(text).for_each(|word| names.name(&mut text[word].into()));
        }
        names
    }
}

fn definitions(file: &File) -> impl Iterator<Item = (&Name, Span)> {
    let options = file.options.iter().map(|(name, _)| (&name.value, name.span));
    options
        .chain(file.times.iter().map(|(name, ..)| (&name.value, name.span)))
        .chain(file.patterns.iter().map(|pattern| (&pattern.name, pattern.span)))
}
