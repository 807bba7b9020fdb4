//! A store with subsumption that keeps every state in memory.

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::fast::FixedState;
use hashbrown::HashTable;

use super::{Id, Origin, Store, StoreError};
use crate::system::subsumes;
use crate::{State, States};

/// An allocator spends about this many bytes on each block.
const OVERHEAD: usize = 16;
const WORK_OF_COMPARISON: u64 = 15;

#[derive(Default)]
pub struct InMemory {
    keys: Interner,
    /// For each key, this is the latest state that has not been dropped. It heads a list of all such states.
    latest: Vec<Option<Id>>,
    records: Vec<Record>,
    dropped: u64,
    bytes_of_bounds: usize,
    comparisons: u64,
}

struct Record {
    origin: Origin,
    key: Id,
    /// The state before this one in the list of its key.
    earlier: Option<Id>,
    /// The bounds are freed once the state is subsumed.
    bounds: Option<Box<[i32]>>,
}

/// Gives equal states the same number.
#[derive(Default)]
pub struct Interner {
    pub states: States,
    table: HashTable<Id>,
}

impl Interner {
    /// Returns the number of the state, and whether it is new.
    pub fn number(&mut self, state: State) -> (Id, bool) {
        let states = &mut self.states;
        let hash = |state: State| FixedState::default().hash_one(state);
        let next = states.len() as Id;
        let entry =
            self.table.entry(hash(state), |id| states.get(*id as usize) == state, |id| hash(states.get(*id as usize)));
        let id = *entry.or_insert(next).get();
        if id == next {
            states.push(state);
        }
        (id, id == next)
    }

    pub fn bytes(&self) -> usize {
        self.states.bytes() + self.table.allocation_size()
    }
}

impl InMemory {
    fn insert(&mut self, State { key, bounds }: State, origin: Origin) {
        let (key, is_new) = self.keys.number(State { key, bounds: &[] });
        self.latest.extend(is_new.then_some(None));
        let mut later = None;
        let mut next = self.latest[key as usize];
        // No kept state subsumes another, so none has been dropped by the time that one turns out to subsume the new
        // one.
        while let Some(id) = next {
            let record = &mut self.records[id as usize];
            let known = record.bounds.as_deref().unwrap_or_default();
            next = record.earlier;
            self.comparisons += 1;
            if subsumes(known, bounds) {
                return;
            } else if !subsumes(bounds, known) {
                later = Some(id);
                continue;
            }
            record.bounds = None;
            self.dropped += 1;
            self.bytes_of_bounds -= size_of_val(bounds) + OVERHEAD;
            *later.map_or(&mut self.latest[key as usize], |later| &mut self.records[later as usize].earlier) = next;
        }
        let earlier = self.latest[key as usize].replace(self.records.len() as Id);
        self.records.push(Record { origin, key, earlier, bounds: Some(bounds.into()) });
        self.bytes_of_bounds += size_of_val(bounds) + OVERHEAD;
    }
}

impl Store for InMemory {
    fn add(&mut self, states: &States, origins: &[Origin]) -> Result<(), StoreError> {
        states.iter().zip(origins).for_each(|(state, origin)| self.insert(state, *origin));
        Ok(())
    }

    fn load(&mut self, wanted: Range<Id>, states: &mut States, ids: &mut Vec<Id>) -> Result<Id, StoreError> {
        for id in wanted.clone() {
            if let Record { key, bounds: Some(bounds), .. } = &self.records[id as usize] {
                states.push(State { key: self.keys.states.get(*key as usize).key, bounds });
                ids.push(id);
            }
        }
        Ok(wanted.end)
    }

    fn origin(&self, state: Id) -> Result<Origin, StoreError> {
        Ok(self.records[state as usize].origin)
    }

    fn take_work(&mut self) -> u64 {
        WORK_OF_COMPARISON * std::mem::take(&mut self.comparisons)
    }

    fn end(&self) -> Id {
        self.records.len() as Id
    }

    fn states(&self) -> u64 {
        self.records.len() as u64 - self.dropped
    }

    fn bytes(&self) -> usize {
        self.keys.bytes() + size_of_val(&*self.latest) + size_of_val(&*self.records) + self.bytes_of_bounds
    }
}
