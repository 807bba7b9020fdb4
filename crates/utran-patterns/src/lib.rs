//! From a transaction graph to a network of automata.
//!
//! `plan` chooses patterns and their arguments for each part of the graph, `expand` carries out what the pattern
//! files say, and [`to_broadcast`] turns the handshakes into broadcasts.
//!
//! This crate is internal to utran and has no stable API.

mod broadcast;
mod expand;
mod instance;
mod library;
mod notation;
mod plan;
mod timescale;

use utran_automata::Network;
use utran_graph::{Graph, Properties};
use utran_source::{Diagnostic, Diagnostics};

pub use broadcast::to_broadcast;
pub use timescale::Horizon;

use crate::instance::Instance;
use crate::library::Library;
use crate::timescale::Timescale;

/// What a network will be used for, which decides how it leaves things to chance.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Simulation,
    Proof,
}

#[derive(Debug, Clone)]
pub struct Instantiated {
    /// In handshake form. Its first queries are the bad events of `properties`, in their order.
    pub network: Network,
    pub properties: Properties,
    pub horizon: Horizon,
}

pub fn instantiate(graph: &Graph, purpose: Purpose, diagnostics: &mut Diagnostics) -> Option<Instantiated> {
    let library = Library::for_database(&graph.database, diagnostics)?;
    let timescale = diagnostics.keep(Timescale::new(graph, purpose))?;
    let properties = graph.properties();
    let system = diagnostics.keep(plan::system(graph, &properties, &timescale, library.names()))?;
    let ids: Vec<_> = properties.values().map(|property| property.id.as_str()).collect();
    let mut network = diagnostics.keep(expand::network(&library, &system, &ids, purpose))?;
    network.comment = vec![format!("The design `{}`, as compiled by utran.", graph.name), timescale.explanation()];
    Some(Instantiated { network, properties, horizon: timescale.horizon() })
}

/// The network that the pattern `system()` in `text` describes, without the library.
pub fn network_from_text(text: &str) -> Result<Network, Diagnostic> {
    expand::network(&Library::new([("text", text)])?, &Instance::new("system"), &[], Purpose::Simulation)
}
