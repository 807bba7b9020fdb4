//! A design as a network of automata.

use std::fmt;

use utran_design::Design;
use utran_patterns::{Instantiated, Purpose};
use utran_uppaal::{Engine, Export};

use crate::{Error, Spec};

/// Which of UPPAAL's engines a [`Model`] is made for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Target {
    /// The model is for statistical model checking. It has broadcast channels, distributions and `Pr` queries.
    #[default]
    Smc,
    /// The model is for exhaustive model checking. It has handshake channels, integers only, and queries in CTL.
    Symbolic,
}

/// The network of automata for a [`Spec`]. The same spec always gives the same model.
///
/// It displays as a listing that is made for snapshot tests. That has one automaton for each transaction as it is
/// written, names for its numbers and no coordinates, so a small change to the spec changes few lines.
#[derive(Debug, Clone)]
pub struct Model {
    parts: Instantiated,
    target: Target,
    design: Design,
}

impl Spec {
    /// Compiles the design to a network of automata for one of UPPAAL's engines.
    pub fn compile(&self, target: Target) -> Result<Model, Error> {
        let purpose = match target {
            Target::Smc => Purpose::StatisticalExport,
            Target::Symbolic => Purpose::SymbolicExport,
        };
        Ok(Model { parts: self.design.instantiate(purpose)?, target, design: self.design.clone() })
    }
}

impl Model {
    /// Writes the model as a file for UPPAAL 4.1 or 5.
    ///
    /// It stores a query about the bad event of each property, with the property's id as its comment, and then the
    /// queries of the UPPCART-SMC paper. A `property` has none, since UPPAAL has no LTL.
    pub fn to_uppaal_xml(&self) -> Result<String, Error> {
        Ok(self.export()?.into_xml(|span| self.design.place_of(span)))
    }

    pub(crate) fn export(&self) -> Result<Export, Error> {
        let engine = match self.target {
            Target::Smc => Engine::Statistical { horizon: self.parts.horizon.on_clocks.ceil() as i32 },
            Target::Symbolic => Engine::Symbolic,
        };
        let mut network = self.parts.network.clone();
        let mut events = self.parts.properties.keys();
        network.queries.retain(|_| !matches!(events.next(), Some(utran_graph::Event::BadRun(_))));
        utran_uppaal::export(network, engine).map_err(|error| self.design.ill_formed(&error))
    }
}

impl fmt::Display for Model {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        utran_uppaal::listing(self.parts.network.clone()).fmt(f)
    }
}
