//! A design that has been loaded.

use std::sync::Arc;

use utran_design::Design;

use crate::{Diagnostic, Loader};

/// A design that has been read and checked. Cloning it is cheap.
#[derive(Debug, Clone)]
pub struct Spec {
    pub(crate) design: Design,
    pub(crate) warnings: Vec<Diagnostic>,
    /// This has loaded the design, and loads it again to try a remedy or to read its UML model back.
    pub(crate) loader: Arc<Loader>,
}

impl Spec {
    /// Returns the name that the spec gives after `system`.
    pub fn name(&self) -> &str {
        &self.design.graph.name
    }

    /// Says whether times in results are in seconds. If not, the spec and its results give times as bare numbers.
    pub fn is_in_seconds(&self) -> bool {
        self.design.graph.has_units
    }

    /// Lists the names of the actors, in the order of the spec.
    #[doc(hidden)]
    pub fn actor_names(&self) -> impl Iterator<Item = &str> {
        self.design.graph.actors.iter().map(|actor| actor.name.as_str())
    }

    /// Returns the warnings about the spec that need no check, such as an overloaded CPU.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    /// Returns the spec as `.utran` text: as it was written or, for a UML model, in the usual layout.
    ///
    /// Like [`Self::to_uml`], it has the spec's own values, and not those that its [`Loader`](crate::Loader) has set.
    /// The text of the files after `include` and `tasks` is not in it.
    pub fn to_text(&self) -> &str {
        self.design.text()
    }

    /// Lists the included files with their lines and the tables of tasks with their rows, each by its path.
    #[doc(hidden)]
    pub fn parts(&self) -> impl Iterator<Item = (&str, Vec<&str>)> {
        let sources = &self.design.sources;
        sources.parts().map(|(part, path)| match sources.table(part) {
            Some(table) => (path, table.rows.iter().map(String::as_str).collect()),
            None => (path, sources.text(part).lines().collect()),
        })
    }

    /// Lists the chains, each with the names along it. The name of a stage comes with that of its actor.
    #[doc(hidden)]
    pub fn chains(&self) -> impl Iterator<Item = (&str, Vec<(String, Option<&str>)>)> {
        let graph = &*self.design.graph;
        graph.chains.iter().map(|chain| (chain.name.as_str(), graph.path_of(chain)))
    }

    /// Returns the `xmi:id` of the UML element that a line of [`Self::to_text`] stands for.
    ///
    /// The steps of an explanation and the events of a timeline have such lines, which count from 1.
    pub fn xmi_id_at(&self, line: usize) -> Option<&str> {
        self.design.xmi_id_at(line)
    }
}
