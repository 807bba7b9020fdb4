//! The observers of an isolation level, and the room that they and private writes need.

use utran_automata::Expr;
use utran_graph::{Anomaly, Event, Isolation, Part, Transaction};

use super::Plan;
use crate::instance::Instance;

/// The most versions on dependency paths that the observers keep, beyond those that running transactions hold. In
/// theory every running access can reach every item, but to make room for that would take gigabytes that no run uses.
const MAX_VERSIONS: usize = 50_000;
/// The most dependency paths that the observers keep, beyond four for each node that a path can start at.
const MAX_PATHS: usize = 250_000;

impl Plan<'_> {
    pub(super) fn isolation_observers(&mut self) -> Vec<Instance> {
        let observers = self.graph.forbidden_anomalies().into_iter().map(|anomaly| {
            let name = self.names.fresh(&format!("Observer_{}", anomaly.name()));
            Instance { role: format!("the observer of {}", anomaly.name()), ..Instance::new("isolation_observer") }
                .with("NAME", Expr::Name(name))
                .with("ANOMALY", anomaly as usize)
                .with("PHENOMENON", self.property(&Event::Anomaly(anomaly)))
        });
        observers.collect()
    }

    pub(super) fn tracks_accesses(&self) -> bool {
        self.graph.database.isolation != Isolation::None || self.protocol.has_private_writes()
    }

    pub(super) fn with_accesses(&self, system: Instance) -> Instance {
        let own = |transaction: &Transaction| self.record_count(transaction);
        let (accesses, before_each) =
            self.allocate_records(|run| run.compensations().map(own).fold(own(run), usize::max));
        let items = self.rows.items_for(self.graph.row_count()) * self.graph.most_parts();
        let versions = items.min(MAX_VERSIONS) + 2 * accesses + 1;
        let sources = 2 * versions + 1;
        let observes = self.graph.database.isolation != Isolation::None;
        let forbidden = self.graph.forbidden_anomalies();
        let has_ranges = self.graph.data.iter().any(|data| data.parts.contains(&Part::Presence));
        let overlooks_ranges = has_ranges && !self.graph.database.isolation.counts_ranges_in(Anomaly::GSingle);
        system
            .with("OBSERVES_ISOLATION", observes)
            .with("OBSERVES_ANTI", forbidden.contains(&Anomaly::GSingle))
            .with("OBSERVES_NONADJACENT", forbidden.contains(&Anomaly::GNonadjacent))
            .with("OBSERVES_RANGES", forbidden.contains(&Anomaly::G2))
            .with("OVERLOOKS_RANGES", overlooks_ranges)
            .with("TRACKS_ACCESSES", self.tracks_accesses())
            .with("ACCESSES", accesses)
            .with("ACCESSES_BEFORE_JOB", before_each)
            .with("HISTORY_VERSIONS", versions)
            .with("HISTORY_PATHS", (sources * (sources + items)).min(MAX_PATHS + 4 * sources))
    }
}
