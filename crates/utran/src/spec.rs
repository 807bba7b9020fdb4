//! Loading a design.

use std::sync::Arc;

use utran_graph::{Graph, limits};
use utran_source::{Code, Diagnostics, Sources};
use utran_syntax::Overrides;

use crate::{Diagnostic, Error};

/// A design that has been read and checked. Cloning it is cheap.
#[derive(Debug, Clone)]
pub struct Spec {
    pub(crate) graph: Arc<Graph>,
    pub(crate) sources: Arc<Sources>,
    warnings: Vec<Diagnostic>,
}

/// Loads a [`Spec`] from a file's bytes, with other values for its constants or its horizon.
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
        Self { name: name.into(), constants: Vec::new(), horizon: None }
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

    /// Reads `.utran` text in UTF-8.
    pub fn load(&self, bytes: impl AsRef<[u8]>) -> Result<Spec, Error> {
        let mut sources = Sources::default();
        let spec = sources.add(&self.name, self.text(bytes.as_ref())?);
        let constants = self
            .constants
            .iter()
            .map(|(name, value)| (name.clone(), sources.add(&format!("the value set for {name}"), value)));
        let constants = constants.collect();
        let overrides =
            Overrides { constants, horizon: self.horizon.as_ref().map(|time| sources.add("the horizon", time)) };
        let (sources, mut diagnostics) = (Arc::new(sources), Diagnostics::default());
        match utran_syntax::load(&sources, spec, &overrides, &mut diagnostics) {
            Some(graph) => Ok(Spec {
                graph: graph.into(),
                warnings: Diagnostic::all(diagnostics.in_source_order(), &sources),
                sources,
            }),
            None => Err(Error::new(diagnostics.in_source_order(), &sources)),
        }
    }

    fn text<'a>(&self, bytes: &'a [u8]) -> Result<&'a str, Error> {
        let name = &self.name;
        if bytes.len() > Self::MAX_BYTES {
            let message = format!("`{name}` is larger than {} MiB", Self::MAX_BYTES >> 20);
            return Err(Error::plain(
                Code::Limit,
                message,
                "is it a spec? Parameters, `for` and `copies` keep one short",
            ));
        }
        str::from_utf8(bytes).map_err(|error| {
            let line = bytes[..error.valid_up_to()].split(|byte| *byte == b'\n').count();
            let message = format!("`{name}` is not UTF-8 text: line {line} has other bytes");
            Error::plain(Code::Encoding, message, "if it is a spec, save it with the encoding UTF-8")
        })
    }
}
