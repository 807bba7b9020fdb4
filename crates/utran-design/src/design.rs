//! A loaded design, its variants, and the networks that it compiles to.

use std::sync::Arc;

use utran_automata::{Model, Network, TypeError};
use utran_graph::{Actor, ActorId, Graph, TiSlice, TiVec, as_f64};
use utran_patterns::{Instantiated, Library, Purpose};
use utran_source::public::Error;
use utran_source::{Code, Diagnostic, Diagnostics, Place, SourceId, Sources, Span};
use utran_syntax::{Overrides, Surroundings};

use crate::Recipe;
use crate::quantity::{self, Quantity};

/// A checked transaction graph, with the patterns to compile it by and the texts to point into. Cloning it is cheap.
#[derive(Debug, Clone)]
pub struct Design {
    pub graph: Arc<Graph>,
    pub library: Arc<Library>,
    pub sources: Arc<Sources>,
    /// The source that holds the spec's text, as it was written or as it was made from a UML model.
    pub source: SourceId,
    /// What the design was loaded from. A design whose graph has been changed since has no recipe.
    pub recipe: Option<Arc<Recipe>>,
}

impl Design {
    /// Compiles the design to the network that suits the purpose. A network that is to be simulated has broadcasts in
    /// place of handshakes.
    pub fn instantiate(&self, purpose: Purpose) -> Result<Instantiated, Error> {
        let parts = utran_patterns::instantiate(&self.graph, &self.library, &self.sources, purpose);
        let mut parts = parts.map_err(|error| self.error(error))?;
        if purpose.is_simulated() {
            parts.network = utran_patterns::to_broadcast(parts.network).map_err(|error| self.ill_formed(&error))?;
        }
        Ok(parts)
    }

    /// Resolves the names and checks the types of one of the design's networks.
    pub fn resolve(&self, network: &Network) -> Result<Model, Error> {
        Model::resolve(network).map_err(|error| self.ill_formed(&error))
    }

    /// Turns a type error in one of the design's networks into an error at the pattern or the line that caused it.
    pub fn ill_formed(&self, error: &TypeError) -> Error {
        self.error(match error.written {
            Some(span) => {
                self.library.mistake(&self.sources, span, &error.problem, format!("this is found in {}", error.context))
            }
            None => {
                let message = format!("the model cannot be built: {error}");
                Diagnostic::error(Code::Model, error.origin, message, self.whose_fault())
            }
        })
    }

    /// Returns the hint for a fault that no spec should be able to cause.
    pub fn whose_fault(&self) -> &'static str {
        if self.library.has_own_files() {
            "look for the cause in your own patterns first"
        } else {
            "unless the design is very large, this is a fault in utran: please report it with the spec"
        }
    }

    /// Makes an error of a diagnostic that points into the design's sources.
    pub fn error(&self, diagnostic: Diagnostic) -> Error {
        Error::new(vec![diagnostic], &self.sources)
    }

    /// Returns the design that has another graph, and the same patterns and sources.
    pub fn with_graph(&self, graph: Graph) -> Self {
        Self { graph: graph.into(), recipe: None, ..self.clone() }
    }

    /// Returns the design in which the actors have these numbers of copies.
    pub fn with_copies(&self, copies: &TiSlice<ActorId, usize>) -> Self {
        let mut graph = Graph::clone(&self.graph);
        graph.actors.iter_mut().zip(copies).for_each(|(actor, copies)| actor.copies = *copies);
        self.with_graph(graph)
    }

    /// Returns the design in which the named actors have these numbers of copies. Of two for one actor, the later wins.
    pub fn with_copies_of(&self, copies: &[(String, usize)]) -> Self {
        let count =
            |actor: &Actor| copies.iter().rfind(|(name, _)| *name == actor.name).map_or(actor.copies, |it| it.1);
        self.with_copies(&TiVec::from_iter(self.graph.actors.iter().map(count)))
    }

    /// Lists each actor that has `copies any`, with the number that stands in for that in runs and searches.
    pub fn assumed_copies(&self) -> Vec<(String, usize)> {
        let open = self.graph.actors.iter().filter(|actor| actor.has_any_number);
        open.map(|actor| (actor.name.clone(), actor.copies)).collect()
    }

    /// Loads another spec, and gives it the protocol and the scheduler of this design.
    pub fn with_same_database(&self, name: &str, text: &str) -> Result<Self, Error> {
        let mut sources = Sources::clone(&self.sources);
        let source = sources.add(name, text);
        let sources = Arc::new(sources);
        let mut diagnostics = Diagnostics::default();
        let files = |_: &str| Err(std::io::ErrorKind::NotFound.into());
        let surroundings = Surroundings { protocols: &[], files: &files };
        let graph = utran_syntax::load(&sources, source, &Overrides::default(), surroundings, &mut diagnostics);
        let mut graph = graph.ok_or_else(|| Error::new(diagnostics.in_source_order(), &sources))?;
        graph.database.concurrency.clone_from(&self.graph.database.concurrency);
        graph.database.scheduling = self.graph.database.scheduling;
        Ok(Self { sources, source, ..self.with_graph(graph) })
    }

    /// Returns the spec's text, as it was written or as it was made from a UML model.
    pub fn text(&self) -> &str {
        self.sources.text(self.source)
    }

    /// Returns the `xmi:id` of the UML element that a line of the text stands for.
    pub fn xmi_id_at(&self, line: usize) -> Option<&str> {
        self.sources.element(self.source, line)?.id.as_deref()
    }

    /// Returns the file and the line at which the span starts. A pattern, or a value that the loader has set, has none.
    pub fn place_of(&self, span: Span) -> Option<Place<'_>> {
        Some(self.sources.place(span)).filter(|place| place.file.is_some() || span.source() == self.source)
    }

    /// Returns what is written at the span, on one line, or nothing if there is no span.
    pub fn excerpt(&self, span: Option<Span>) -> String {
        span.map(|span| utran_syntax::excerpt(&self.sources, span)).unwrap_or_default()
    }

    /// Reads a time that a user has typed. It must have a unit just if the spec's times do.
    pub fn parse_time(&self, text: &str) -> Result<f64, Error> {
        let Quantity { value, has_unit } = Quantity::parse(text)?;
        if has_unit != self.graph.has_units && value != 0.into() {
            let message = format!("`{text}` has {} unit", if has_unit { "a" } else { "no" });
            let hint = if has_unit { "the spec's times have none" } else { "the spec's times have one, like `5ms`" };
            return Err(Error::plain(Code::Unit, message, hint));
        }
        Ok(as_f64(value))
    }

    /// Writes a time for people, with four significant digits and a fitting unit.
    pub fn show_time(&self, time: f64) -> String {
        quantity::approximately(time, self.graph.has_units)
    }

    /// Returns the time until which a run with a violation at `time` is carried on, to see how late a job was.
    pub fn end_of_aftermath(&self, time: f64) -> f64 {
        let longest = self.graph.actors.iter().filter_map(|actor| actor.deadline).max().map_or(0.0, as_f64);
        time + (4.0 * longest).max(time / 4.0)
    }
}

/// Writes numbers of copies as the end of a sentence, like " with 3 of Loader". It is empty if there are none.
pub fn copies_in_words(copies: &[(String, usize)]) -> String {
    match Vec::from_iter(copies.iter().map(|(actor, count)| format!("{count} of {actor}"))).join(", ") {
        counts if counts.is_empty() => counts,
        counts => format!(" with {counts}"),
    }
}
