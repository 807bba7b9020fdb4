//! Loading a design.

use std::ffi::OsStr;
use std::path::Path;
use std::sync::Arc;

use utran_graph::{Graph, limits};
use utran_patterns::Library;
use utran_source::{Code, Diagnostics, Sources};
use utran_syntax::Overrides;

use crate::{Diagnostic, Error};

/// A design that has been read and checked. Cloning it is cheap.
#[derive(Debug, Clone)]
pub struct Spec {
    pub(crate) graph: Arc<Graph>,
    pub(crate) library: Arc<Library>,
    pub(crate) sources: Arc<Sources>,
    warnings: Vec<Diagnostic>,
}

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
    constants: Vec<(String, String)>,
    horizon: Option<String>,
    patterns: Vec<(String, Vec<u8>)>,
}

impl Spec {
    /// Reads `.utran` text.
    pub fn parse(text: &str) -> Result<Self, Error> {
        Loader::new("spec").load(text)
    }

    /// The name after `system`.
    pub fn name(&self) -> &str {
        &self.graph.name
    }

    /// What is odd about it, though no error.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }
}

impl Loader {
    /// The largest input that is read.
    pub const MAX_BYTES: usize = limits::SOURCE_BYTES;

    /// Diagnostics call the input by this name.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), constants: Vec::new(), horizon: None, patterns: Vec::new() }
    }

    /// Replaces the value of a `const`. It is written as in a spec: `3`, `2ms..5ms` or `none`.
    #[must_use]
    pub fn set(mut self, constant: impl Into<String>, value: impl Into<String>) -> Self {
        self.constants.push((constant.into(), value.into()));
        self
    }

    /// Replaces the horizon. It is written as in a spec: `10s`.
    #[must_use]
    pub fn horizon(mut self, time: impl Into<String>) -> Self {
        self.horizon = Some(time.into());
        self
    }

    /// Adds a pattern file, in UTF-8. Its patterns replace utran's of the same names.
    ///
    /// A file with the pattern `concurrency_control` is a protocol, and is in force only if the spec chooses it: for the
    /// file `protocols/wait_50.pattern`, by `concurrency wait_50`. Nothing is read from that path.
    #[must_use]
    pub fn pattern_file(mut self, path: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Self {
        self.patterns.push((path.into(), bytes.into()));
        self
    }

    /// Reads `.utran` text in UTF-8.
    pub fn load(&self, bytes: impl AsRef<[u8]>) -> Result<Spec, Error> {
        let mut sources = Sources::default();
        let spec = sources.add(&self.name, text(&self.name, bytes.as_ref())?);
        let constants = self
            .constants
            .iter()
            .map(|(name, value)| (name.clone(), sources.add(&format!("the value set for {name}"), value)));
        let constants = constants.collect();
        let overrides =
            Overrides { constants, horizon: self.horizon.as_ref().map(|time| sources.add("the horizon", time)) };
        let own = self.patterns.iter().map(|(path, bytes)| {
            let name = Path::new(path).file_stem().and_then(OsStr::to_str).unwrap_or(path);
            Ok((name, sources.add(path, text(path, bytes)?)))
        });
        let (own, mut diagnostics) = (own.collect::<Result<Vec<_>, Error>>()?, Diagnostics::default());
        let (library, sources) = (Library::load(&mut sources, &own, &mut diagnostics), Arc::new(sources));
        match utran_syntax::load(&sources, spec, &overrides, &library.protocols(), &mut diagnostics) {
            Some(graph) => Ok(Spec {
                graph: graph.into(),
                library: library.into(),
                warnings: Diagnostic::all(diagnostics.in_source_order(), &sources),
                sources,
            }),
            None => Err(Error::new(diagnostics.in_source_order(), &sources)),
        }
    }
}

fn text<'a>(name: &str, bytes: &'a [u8]) -> Result<&'a str, Error> {
    if bytes.len() > Loader::MAX_BYTES {
        let message = format!("`{name}` is larger than {} MiB", Loader::MAX_BYTES >> 20);
        return Err(Error::plain(Code::Limit, message, "is it a spec? Parameters, `for` and `copies` keep one short"));
    }
    str::from_utf8(bytes).map_err(|error| {
        let line = bytes[..error.valid_up_to()].split(|byte| *byte == b'\n').count();
        let message = format!("`{name}` is not UTF-8 text: line {line} has other bytes");
        Error::plain(Code::Encoding, message, "if it is the right file, save it with the encoding UTF-8")
    })
}
