//! The priority ceiling of each item: the highest priority of a transaction that may lock it.

use std::collections::BTreeMap;

use crate::{Access, Actor, DataId, Graph, Index, Item, Operation, ReadLocks, TiVec};

/// The ceilings of a design. An item that nobody locks has none.
pub struct PriorityCeilings {
    /// The part of the ceiling that all rows have. An index that is left to chance counts for every row.
    pub of_arrays: TiVec<DataId, Option<i64>>,
    /// The ceilings of the rows that some step names.
    pub of_rows: BTreeMap<Item, Option<i64>>,
}

impl Graph {
    /// Works out the ceilings. `reads_lock` says whether the protocol has locks for reads.
    pub fn priority_ceilings(&self, reads_lock: bool) -> PriorityCeilings {
        let mut of_arrays = TiVec::<DataId, _>::from(vec![None; self.data.len()]);
        let mut of_rows = BTreeMap::new();
        for unit in self.actors.iter().flat_map(Actor::work_units) {
            let reads_lock = reads_lock && unit.read_locks != ReadLocks::None;
            for Operation { access, .. } in unit.operations().filter(|it| reads_lock || it.kind.is_exclusive()) {
                let ceiling = match access.index {
                    Some(Index::Fixed(row)) => of_rows.entry(Item { data: access.data, row }).or_default(),
                    Some(Index::Picked(_) | Index::Computed(..)) | None => &mut of_arrays[access.data],
                };
                *ceiling = Some(unit.priority).max(*ceiling);
            }
        }
        of_rows.iter_mut().for_each(|(item, ceiling)| *ceiling = of_arrays[item.data].max(*ceiling));
        PriorityCeilings { of_arrays, of_rows }
    }
}

impl PriorityCeilings {
    /// Returns a ceiling that every item of the access has at least.
    pub fn least(&self, access: &Access) -> Option<i64> {
        if access.row_count() == 1 { self.greatest(access) } else { self.of_arrays[access.data] }
    }

    /// Returns the highest ceiling of an item that the access may mean.
    pub fn greatest(&self, Access { data, rows, .. }: &Access) -> Option<i64> {
        let [first, last] = [rows.start(), rows.end()].map(|row| Item { data: *data, row: *row });
        self.of_rows.range(first..=last).map(|(_, ceiling)| *ceiling).fold(self.of_arrays[*data], Option::max)
    }
}
