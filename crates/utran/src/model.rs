//! A design as a network of automata.

use std::fmt;
use std::sync::Arc;

use utran_automata::TypeError;
use utran_patterns::{Instantiated, Purpose};
use utran_source::{Code, Diagnostic, Diagnostics, Sources};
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
    pub(crate) parts: Instantiated,
    target: Target,
    sources: Arc<Sources>,
}

impl Spec {
    /// Instantiates the patterns. A setting that this version cannot model is an error that names it.
    pub fn compile(&self, target: Target) -> Result<Model, Error> {
        let purpose = match target {
            Target::Smc => Purpose::Simulation,
            Target::Symbolic => Purpose::Proof,
        };
        let mut diagnostics = Diagnostics::default();
        let parts = utran_patterns::instantiate(&self.graph, purpose, &mut diagnostics);
        let mut parts = parts.ok_or_else(|| Error::new(diagnostics.in_source_order(), &self.sources))?;
        if target == Target::Smc {
            parts.network =
                utran_patterns::to_broadcast(parts.network).map_err(|error| ill_formed(&error, &self.sources))?;
        }
        Ok(Model { parts, target, sources: self.sources.clone() })
    }
}

impl Model {
    /// The model as a file for UPPAAL 4.1 or 5.
    ///
    /// It stores a query about the bad event of each property, with the property's id as its comment, and then the
    /// queries of the UPPCART-SMC paper.
    pub fn to_uppaal_xml(&self) -> Result<String, Error> {
        let engine = match self.target {
            Target::Smc => Engine::Statistical { horizon: self.parts.horizon.on_clocks.ceil() as i32 },
            Target::Symbolic => Engine::Symbolic,
        };
        utran_uppaal::export(self.parts.network.clone(), engine).map_err(|error| ill_formed(&error, &self.sources))
    }
}

impl fmt::Display for Model {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.parts.network.fmt(f)
    }
}

pub(crate) fn ill_formed(error: &TypeError, sources: &Arc<Sources>) -> Error {
    let hint = "unless the design is very large, this is a fault in utran: please report it with the spec";
    Error::new(
        vec![Diagnostic::error(Code::Model, error.origin, format!("the model cannot be built: {error}"), hint)],
        sources,
    )
}
