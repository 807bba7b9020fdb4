//! The priority ceilings of the items, for the protocols that ask for them.

use std::collections::BTreeMap;

use utran_graph::{Item, PriorityCeilings};

use super::Plan;
use crate::instance::{Instance, list};

impl Plan<'_> {
    pub(super) fn with_ceilings(&self, system: Instance) -> Instance {
        let PriorityCeilings { of_arrays, of_rows } = self.graph.priority_ceilings(self.protocol.reads_lock);
        let mut runs = BTreeMap::new();
        for (data, declared) in self.graph.data.iter_enumerated() {
            runs.insert(Item { data, row: *declared.rows.start() }, of_arrays[data]);
        }
        for (item @ Item { data, row }, ceiling) in of_rows {
            runs.insert(item, ceiling);
            if row < *self.graph.data[data].rows.end() {
                runs.insert(Item { data, row: row + 1 }, of_arrays[data]);
            }
        }
        // The first run holds only the number 0, which is no item.
        let firsts = [0_i64.into()].into_iter().chain(runs.keys().map(|item| self.item(*item)));
        system
            .with("CEILING_RUNS", runs.len() + 1)
            .with("FIRST_ITEM_OF_RUN", list(firsts))
            .with("CEILING_OF_RUN", list([None].into_iter().chain(runs.into_values()).map(Option::unwrap_or_default)))
    }
}
