//! Loading a design.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::{fmt, io};

use utran_design::{Design, Recipe};
use utran_graph::limits;
use utran_patterns::Library;
use utran_source::{Code, Diagnostics, SourceId, Sources, Span, decode, is_garbled, normalized};
use utran_syntax::{Overrides, Surroundings};
use utran_xmi::Uml;

use crate::{Diagnostic, Error, Spec};

const BYTE_ORDER_MARK: &str = "\u{feff}";

/// Loads a [`Spec`] from a file's bytes, with other values for its constants or its horizon, or with pattern files.
///
/// ```
/// let text = "const WORK = 1ms  transaction T { begin  compute takes WORK  commit }";
/// let spec = utran::Loader::new("t.utran").set("WORK", "2ms..3ms").horizon("1s").load(text)?;
/// # Ok::<(), utran::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Loader {
    name: String,
    files: FileHook,
    constants: Vec<(String, String)>,
    horizon: Option<String>,
    patterns: Vec<(String, Vec<u8>)>,
}

#[derive(Clone)]
struct FileHook(Arc<ReadFile>);

type ReadFile = dyn Fn(&str) -> io::Result<Vec<u8>> + Send + Sync;

/// The bytes of files, by their paths from the spec's folder.
type Files = BTreeMap<String, Vec<u8>>;

impl Spec {
    /// Reads `.utran` text.
    pub fn parse(text: &str) -> Result<Self, Error> {
        Loader::new("spec").load(text)
    }

    /// Loads the spec again with these values set too. The files that it refers to are taken as they were.
    #[cfg(feature = "check")]
    pub(crate) fn with_settings(&self, settings: &BTreeMap<String, String>) -> Result<Self, Error> {
        let recipe = self.design.recipe.clone();
        let gathered = recipe.as_ref().map(|recipe| recipe.files.clone()).unwrap_or_default();
        let known = move |path: &str| recipe.as_ref()?.files.get(path).cloned();
        let mut loader =
            Loader::clone(&self.loader).files(move |path| known(path).ok_or(io::ErrorKind::NotFound.into()));
        loader.constants.retain(|(name, _)| !settings.contains_key(name));
        loader.constants.extend(settings.clone());
        loader.lower(self.design.source, Sources::clone(&self.design.sources), gathered, Diagnostics::default())
    }
}

impl Loader {
    /// No input is read that has more bytes than this. The limit is that of a UML model, and text has a lower one.
    pub const MAX_BYTES: usize = utran_xmi::MAX_BYTES;

    /// Makes a loader whose diagnostics call the input by this name.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            files: FileHook::default(),
            constants: Vec::new(),
            horizon: None,
            patterns: Vec::new(),
        }
    }

    /// Replaces the value of a `const` or, if there is none of that name, a setting of the database. It is written as
    /// in a spec: `3`, `2ms..5ms` or `none`.
    #[must_use]
    pub fn set(mut self, constant: impl Into<String>, value: impl Into<String>) -> Self {
        self.constants.push((normalized(&constant.into()), value.into()));
        self
    }

    /// Replaces the horizon. It is written as in a spec: `10s`.
    #[must_use]
    pub fn horizon(mut self, time: impl Into<String>) -> Self {
        self.horizon = Some(time.into());
        self
    }

    /// Adds a pattern file, which is decoded as a spec is. Its patterns replace utran's of the same names.
    ///
    /// A file with the pattern `concurrency_control` is a protocol, and is in force only if the spec chooses it: for
    /// the file `protocols/wait_50.pattern`, by `concurrency wait_50`. Nothing is read from that path.
    #[must_use]
    pub fn pattern_file(mut self, path: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Self {
        self.patterns.push((path.into(), bytes.into()));
        self
    }

    /// Supplies the other files that the input refers to: those after `include` and `tasks`, the parts of a UML
    /// model, and the CSV files of `measured` times. By default there are none.
    ///
    /// A path leads from the input's folder, with `/` between its parts. It comes from the input and may start with
    /// `..`, so a host that does not trust its input should confine it.
    #[must_use]
    pub fn files(self, read: impl Fn(&str) -> io::Result<Vec<u8>> + Send + Sync + 'static) -> Self {
        Self { files: FileHook(Arc::new(read)), ..self }
    }

    /// Lists the words that `concurrency` takes, including the protocols from [`Self::pattern_file`].
    pub fn protocols(&self) -> Result<Vec<String>, Error> {
        let library = self.library(&mut Sources::default(), &mut Diagnostics::default())?;
        Ok(library.protocols().into_iter().map(String::from).collect())
    }

    /// Reads `.utran` text, or a UML model as its tool has saved it.
    ///
    /// Text is UTF-8, or UTF-16 with a byte-order mark. Its comments may have any bytes.
    pub fn load(&self, bytes: impl AsRef<[u8]>) -> Result<Spec, Error> {
        let bytes = bytes.as_ref();
        if utran_xmi::is_xml(bytes) {
            return self.load_uml(self.read_uml(bytes)?);
        }
        let mut sources = Sources::default();
        let spec = add_text(&mut sources, &self.name, bytes)?;
        ensure_is_decoded(&sources, spec, utran_syntax::token_ranges(sources.text(spec)))?;
        self.load_project(spec, sources, Diagnostics::default())
    }

    /// Lays `.utran` text out in the usual way, and keeps its comments and line breaks. It need only be well-formed.
    ///
    /// Bytes that cannot be decoded are an error even in a comment, since the result would lack them.
    pub fn format(&self, bytes: impl AsRef<[u8]>) -> Result<String, Error> {
        let bytes = bytes.as_ref();
        let mut sources = Sources::default();
        let spec = add_text(&mut sources, &self.name, bytes)?;
        let text = sources.text(spec);
        if str::from_utf8(bytes).is_err() {
            let replaced = text.match_indices(char::REPLACEMENT_CHARACTER).map(|(at, found)| at..at + found.len());
            ensure_is_decoded(&sources, spec, replaced)?;
        }
        ensure_is_decoded(&sources, spec, utran_syntax::token_ranges(text))?;
        let mut diagnostics = Diagnostics::default();
        let formatted = utran_syntax::format(&sources, spec, &mut diagnostics);
        let mark = if bytes.starts_with(BYTE_ORDER_MARK.as_bytes()) { BYTE_ORDER_MARK } else { "" };
        formatted
            .map(|formatted| mark.to_owned() + &formatted)
            .ok_or_else(|| Error::new(diagnostics.in_source_order(), &sources.into()))
    }

    pub(crate) fn read_uml(&self, bytes: &[u8]) -> Result<Uml, Error> {
        let mut sources = Sources::default();
        let mut diagnostics = Diagnostics::default();
        let uml = Uml::read(&self.name, bytes, &*self.files.0, &mut sources, &mut diagnostics);
        uml.ok_or_else(|| Error::new(diagnostics.in_source_order(), &sources.into()))
    }

    pub(crate) fn load_uml(&self, uml: Uml) -> Result<Spec, Error> {
        let mut sources = Sources::default();
        let mut diagnostics = Diagnostics::default();
        match uml.into_design(&mut sources, &mut diagnostics) {
            Some(spec) => self.load_project(spec, sources, diagnostics),
            None => Err(Error::new(diagnostics.in_source_order(), &sources.into())),
        }
    }

    fn library(&self, sources: &mut Sources, diagnostics: &mut Diagnostics) -> Result<Library, Error> {
        let mut own = Vec::new();
        for (path, bytes) in &self.patterns {
            let source = add_text(sources, path, bytes)?;
            ensure_is_decoded(sources, source, utran_automata::Parser::tokens(sources.text(source)))?;
            own.push((stem(path), source));
        }
        Ok(Library::load(sources, &own, diagnostics))
    }

    /// Reads a file through the hook, and keeps its bytes for the recipe.
    fn read(&self, path: &str, kept: &RefCell<Files>) -> io::Result<Vec<u8>> {
        self.files.0(path).inspect(|bytes| _ = kept.borrow_mut().insert(path.into(), bytes.clone()))
    }

    fn load_project(&self, spec: SourceId, mut sources: Sources, mut diagnostics: Diagnostics) -> Result<Spec, Error> {
        let files = RefCell::default();
        utran_syntax::gather(&mut sources, spec, &|path| self.read(path, &files), &mut diagnostics);
        self.lower(spec, sources, files.take(), diagnostics)
    }

    /// Lowers a spec whose parts are among the sources. They have been made from the `gathered` files.
    fn lower(
        &self,
        spec: SourceId,
        mut sources: Sources,
        gathered: Files,
        mut diagnostics: Diagnostics,
    ) -> Result<Spec, Error> {
        let constants = self
            .constants
            .iter()
            .map(|(name, value)| (name.clone(), sources.add(&format!("the value set for {name}"), value)));
        let constants = constants.collect();
        let overrides =
            Overrides { constants, horizon: self.horizon.as_ref().map(|time| sources.add("the horizon", time)) };
        let library = self.library(&mut sources, &mut diagnostics)?;
        let sources = Arc::new(sources);
        let files = RefCell::new(gathered);
        let read = |path: &str| self.read(path, &files);
        let surroundings = Surroundings { protocols: &library.protocols(), files: &read };
        let Some(mut graph) = utran_syntax::load(&sources, spec, &overrides, surroundings, &mut diagnostics) else {
            return Err(Error::new(diagnostics.in_source_order(), &sources));
        };
        if let Err(error) = library.protocol(&graph).clone().adopt(&mut graph, &mut diagnostics) {
            return Err(Error::new(vec![error], &sources));
        }
        let recipe = Recipe {
            text: utran_syntax::bare_words(sources.text(spec)),
            constants: self.constants.iter().cloned().collect(),
            horizon: self.horizon.clone(),
            patterns: self.patterns.iter().map(|(path, bytes)| (stem(path).into(), bytes.clone())).collect(),
            files: files.take(),
        };
        let warnings = Diagnostic::all(diagnostics.in_source_order(), &sources);
        let design =
            Design { graph: graph.into(), library: library.into(), sources, source: spec, recipe: Some(recipe.into()) };
        Ok(Spec { design, warnings, loader: self.clone().into() })
    }
}

impl Default for FileHook {
    fn default() -> Self {
        Self(Arc::new(|_| Err(io::Error::new(io::ErrorKind::NotFound, "no other files are supplied"))))
    }
}

impl fmt::Debug for FileHook {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("FileHook")
    }
}

fn stem(path: &str) -> &str {
    Path::new(path).file_stem().and_then(OsStr::to_str).unwrap_or(path)
}

/// Adds the text of a file to the sources.
fn add_text(sources: &mut Sources, name: &str, bytes: &[u8]) -> Result<SourceId, Error> {
    if bytes.len() > limits::SOURCE_BYTES {
        let message = format!("`{name}` is larger than {} MiB", limits::SOURCE_BYTES >> 20);
        return Err(Error::plain(Code::Limit, message, "is it a spec? Parameters, `for` and `copies` keep one short"));
    }
    Ok(sources.add(name, &decode(bytes)))
}

/// Fails at the first of these parts of a source whose bytes could not be decoded.
fn ensure_is_decoded(
    sources: &Sources,
    source: SourceId,
    parts: impl IntoIterator<Item = Range<usize>>,
) -> Result<(), Error> {
    let text = sources.text(source);
    match parts.into_iter().find(|part| is_garbled(&text[part.clone()])) {
        Some(part) => {
            Err(Error::new(vec![utran_source::Diagnostic::garbled(Span::new(source, part))], &sources.clone().into()))
        }
        None => Ok(()),
    }
}
