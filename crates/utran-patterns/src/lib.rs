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
mod measure;
mod narration;
mod notation;
mod plan;
mod summary;
mod timescale;

use utran_automata::Network;
use utran_graph::{Graph, Properties};
use utran_source::{Diagnostic, Sources};

pub use broadcast::to_broadcast;
pub use library::Library;
pub use measure::Measure;
pub use narration::{Legend, MachinesLegend, TraceEvent, UnitLegend};
pub use summary::{Counting, Lock, Mode, Victims};
pub use timescale::{Horizon, durations, has_gaps};

use crate::instance::Instance;
use crate::timescale::Timescale;

/// What a network will be used for, which decides how it leaves things to chance.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Simulation,
    /// The same runs as a simulation has, in which each [`Measure`] is recorded. It cannot be exported.
    Measurement,
    /// The same again, in which each [`TraceEvent`] is recorded too.
    Narration,
    /// A narration that a user sends messages into.
    Interaction,
    Proof,
    /// The same choices as a proof has, with all that a narration records.
    Search,
    /// A search that keeps out of the gaps of histograms and of measured times. It may miss runs, and each that it finds
    /// is real.
    Counterexample,
}

impl Purpose {
    fn is_measured(self) -> bool {
        matches!(self, Self::Measurement | Self::Narration | Self::Interaction | Self::Search | Self::Counterexample)
    }

    fn is_narrated(self) -> bool {
        matches!(self, Self::Narration | Self::Interaction | Self::Search | Self::Counterexample)
    }

    /// If not, what is left to chance is a free choice.
    pub fn is_simulated(self) -> bool {
        !matches!(self, Self::Proof | Self::Search | Self::Counterexample)
    }
}

#[derive(Debug, Clone)]
pub struct Instantiated {
    /// In handshake form. Its first queries are the bad events of `properties`, in their order.
    pub network: Network,
    pub properties: Properties,
    pub horizon: Horizon,
    pub legend: Legend,
}

/// `sources` are those that the library was loaded into.
pub fn instantiate(
    graph: &Graph,
    library: &Library,
    sources: &Sources,
    purpose: Purpose,
) -> Result<Instantiated, Diagnostic> {
    let patterns = library.select(graph.database.concurrency.as_ref().map(|protocol| protocol.value.as_str()), sources);
    patterns.check()?;
    let mut names = patterns.names();
    let timescale = Timescale::new(graph, &patterns.times, purpose, &mut names)?;
    let properties = graph.properties();
    let (system, legend) = plan::system(graph, &properties, &timescale, &patterns, names)?;
    let ids: Vec<_> = properties.values().map(|property| property.id.as_str()).collect();
    let times = patterns.times.iter().map(|(name, time, _)| (name.value.as_str(), timescale.time(*time)));
    let (mut network, origins) = expand::network(&patterns, &system, times.collect(), &ids, purpose)?;
    network.comment = vec![format!("The design `{}`, as compiled by utran.", graph.name), timescale.explanation()];
    Ok(Instantiated { network, properties, horizon: timescale.horizon(), legend: Legend { origins, ..legend } })
}

/// The network that the pattern `system()` in `text` describes, without the library.
pub fn network_from_text(text: &str) -> Result<Network, Diagnostic> {
    let mut sources = Sources::default();
    let library = Library::of(sources.add("text", text), &sources)?;
    expand::network(&library.select(None, &sources), &Instance::new("system"), Vec::new(), &[], Purpose::Measurement)
        .map(|(network, _)| network)
}
