//! A design that has been loaded.

use std::sync::Arc;

use utran_graph::Graph;
use utran_patterns::Library;
use utran_source::{Diagnostics, SourceId, Sources};
use utran_syntax::Overrides;

use crate::recipe::Recipe;
use crate::{Diagnostic, Error, Loader};

/// A design that has been read and checked. Cloning it is cheap.
#[derive(Debug, Clone)]
pub struct Spec {
    pub(crate) graph: Arc<Graph>,
    pub(crate) library: Arc<Library>,
    pub(crate) sources: Arc<Sources>,
    /// Its text, as written or as made from a UML model.
    pub(crate) source: SourceId,
    /// Unless its graph has been changed since.
    #[cfg_attr(not(feature = "check"), allow(dead_code))]
    pub(crate) recipe: Option<Arc<Recipe>>,
    pub(crate) warnings: Vec<Diagnostic>,
}

/// The UTRAN profile, with what the language adds to it, for Papyrus.
#[derive(Debug, Clone, Copy)]
pub struct UmlProfile;

impl UmlProfile {
    /// What the models from [`Spec::to_uml`] call it.
    pub const FILE_NAME: &str = utran_xmi::PROFILE_FILE;

    /// What that file holds.
    pub fn text() -> String {
        utran_xmi::write_profile()
    }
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

    /// Whether times in results are in seconds. If not, it gives its times as bare numbers, and so do they.
    pub fn is_in_seconds(&self) -> bool {
        self.graph.has_units
    }

    /// What is odd about it, though no error.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    /// As `.utran` text: as it was written or, for a UML model, in the usual layout. Like [`Self::to_uml`], it has the
    /// spec's own values, and not those that its [`Loader`] has set.
    pub fn to_text(&self) -> &str {
        self.sources.text(self.source)
    }

    /// For a UML model, the `xmi:id` of the element that a line of [`Self::to_text`] stands for. The steps of an account
    /// and the events of a timeline have such lines, which count from 1.
    pub fn xmi_id_at(&self, line: usize) -> Option<&str> {
        self.sources.element(self.source, line)?.id.as_deref()
    }

    #[cfg(feature = "check")]
    pub(crate) fn with_graph(&self, graph: Graph) -> Self {
        Self { graph: graph.into(), recipe: None, ..self.clone() }
    }

    /// Another design, with the same protocol and scheduler.
    #[cfg(feature = "check")]
    pub(crate) fn sibling(&self, text: &str) -> Result<Self, Error> {
        let mut sources = Sources::clone(&self.sources);
        let mut diagnostics = Diagnostics::default();
        let source = sources.add("a test of the protocol", text);
        let sources = Arc::new(sources);
        let files = |_: &str| Err(std::io::ErrorKind::NotFound.into());
        let surroundings = utran_syntax::Surroundings { protocols: &[], files: &files };
        let graph = utran_syntax::load(&sources, source, &Overrides::default(), surroundings, &mut diagnostics);
        let mut graph = graph.ok_or_else(|| Error::new(diagnostics.in_source_order(), &sources))?;
        graph.database.concurrency.clone_from(&self.graph.database.concurrency);
        graph.database.scheduling = self.graph.database.scheduling;
        Ok(Self { sources, source, warnings: Vec::new(), ..self.with_graph(graph) })
    }

    /// In [`Self::to_text`]. A value that the loader has set has none.
    #[cfg(feature = "check")]
    pub(crate) fn line_of(&self, span: utran_source::Span) -> Option<usize> {
        (span.source() == self.source).then(|| self.to_text()[..span.bytes().start].matches('\n').count() + 1)
    }

    #[cfg(feature = "check")]
    pub(crate) fn excerpt(&self, span: Option<utran_source::Span>) -> String {
        span.map(|span| utran_syntax::excerpt(&self.sources, span)).unwrap_or_default()
    }

    /// As a model for Papyrus, which expects the [`UmlProfile`] beside it. Comments are not carried over.
    pub fn to_uml(&self) -> Result<String, Error> {
        let file = utran_syntax::parse(&self.sources, self.source, &Overrides::default(), &mut Diagnostics::default());
        let model =
            utran_xmi::write_model(&file, &self.sources).map_err(|error| Error::new(vec![error], &self.sources))?;
        // A routine that never runs has not been checked, and may be nothing that UTRAN can say.
        let uml = Loader::new("the converted model").read_uml(model.as_bytes())?;
        let mut sources = Sources::default();
        let mut diagnostics = Diagnostics::default();
        match uml.into_design(&mut sources, &mut diagnostics) {
            Some(_) => Ok(model),
            None => Err(Error::new(diagnostics.in_source_order(), &sources.into())),
        }
    }
}
