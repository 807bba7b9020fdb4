//! A design as a network of automata.

use std::fmt;

use utran_automata::TypeError;
use utran_patterns::{Instantiated, Purpose};
use utran_source::{Code, Diagnostic};
use utran_uppaal::Engine;

use crate::{Error, Spec};

/// Which of UPPAAL's engines a [`Model`] is made for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Target {
    /// Statistical model checking: broadcast channels, distributions and `Pr` queries. [`Spec::check`] runs this one.
    #[default]
    Smc,
    /// Exhaustive model checking: handshake channels, integers only, and queries in CTL.
    Symbolic,
}

/// The network of automata for a [`Spec`]. The same spec always gives the same model.
///
/// It displays as a listing that is made for snapshot tests: it has no coordinates and few numbers, so a small change
/// to the spec changes few lines.
#[derive(Debug, Clone)]
pub struct Model {
    parts: Instantiated,
    target: Target,
    spec: Spec,
}

impl Spec {
    /// Instantiates the patterns.
    pub fn compile(&self, target: Target) -> Result<Model, Error> {
        let purpose = match target {
            Target::Smc => Purpose::Simulation,
            Target::Symbolic => Purpose::Proof,
        };
        Ok(Model { parts: self.instantiate(purpose)?, target, spec: self.clone() })
    }

    pub(crate) fn instantiate(&self, purpose: Purpose) -> Result<Instantiated, Error> {
        let parts = utran_patterns::instantiate(&self.graph, &self.library, &self.sources, purpose);
        let mut parts = parts.map_err(|error| Error::new(vec![error], &self.sources))?;
        if purpose.is_simulated() {
            parts.network = utran_patterns::to_broadcast(parts.network).map_err(|error| self.ill_formed(&error))?;
        }
        Ok(parts)
    }

    pub(crate) fn ill_formed(&self, error: &TypeError) -> Error {
        let diagnostic = match error.written {
            Some(span) => {
                self.library.mistake(&self.sources, span, &error.problem, format!("this is found in {}", error.context))
            }
            None => Diagnostic::error(
                Code::Model,
                error.origin,
                format!("the model cannot be built: {error}"),
                self.whose_fault(),
            ),
        };
        Error::new(vec![diagnostic], &self.sources)
    }

    pub(crate) fn whose_fault(&self) -> &'static str {
        if self.library.has_own_files() {
            "look for the cause in your own patterns first"
        } else {
            "unless the design is very large, this is a fault in utran: please report it with the spec"
        }
    }
}

impl Model {
    /// The model as a file for UPPAAL 4.1 or 5.
    ///
    /// It stores a query about the bad event of each property, with the property's id as its comment, and then the
    /// queries of the UPPCART-SMC paper. A `property` has none, since UPPAAL has no LTL.
    pub fn to_uppaal_xml(&self) -> Result<String, Error> {
        let engine = match self.target {
            Target::Smc => Engine::Statistical { horizon: self.parts.horizon.on_clocks.ceil() as i32 },
            Target::Symbolic => Engine::Symbolic,
        };
        let mut network = self.parts.network.clone();
        let mut events = self.parts.properties.keys();
        network.queries.retain(|_| !matches!(events.next(), Some(utran_graph::Event::BadRun(_))));
        utran_uppaal::export(network, engine).map_err(|error| self.spec.ill_formed(&error))
    }
}

impl fmt::Display for Model {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.parts.network.fmt(f)
    }
}
