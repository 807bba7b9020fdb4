//! The priority ceilings of the items, for the protocols that ask for them.

use std::collections::BTreeMap;

use utran_graph::{Actor, DataId, Index, Item, ReadLocks, TiVec};

use super::Plan;
use crate::instance::{Instance, list};

impl Plan<'_> {
    pub(super) fn with_ceilings(&self, system: Instance) -> Instance {
        // An index that is left to chance counts for every row.
        let mut of_arrays = TiVec::<DataId, _>::from(vec![None; self.graph.data.len()]);
        let mut of_rows = BTreeMap::new();
        for unit in self.graph.actors.iter().flat_map(Actor::work_units) {
            let reads = unit.reads().filter(|_| self.protocol.reads_lock && unit.read_locks != ReadLocks::None);
            for access in reads.chain(unit.writes()) {
                let ceiling = match access.index {
                    Some(Index::Fixed(row)) => of_rows.entry(Item { data: access.data, row }).or_default(),
                    Some(Index::Picked(_) | Index::Computed(..)) | None => &mut of_arrays[access.data],
                };
                *ceiling = Some(self.priority(unit)).max(*ceiling);
            }
        }
        let mut runs = BTreeMap::new();
        for (data, declared) in self.graph.data.iter_enumerated() {
            runs.insert(Item { data, row: *declared.rows.start() }, of_arrays[data]);
        }
        for (item @ Item { data, row }, ceiling) in of_rows {
            runs.insert(item, ceiling.max(of_arrays[data]));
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
