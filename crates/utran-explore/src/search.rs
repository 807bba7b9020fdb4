//! Breadth-first search. Threads expand a batch of states, and its successors are then stored in their order, so
//! that nothing depends on who was faster.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use serde::{Deserialize, Serialize};

use crate::store::{Id, Origin, Store, StoreError};
use crate::{A_SECOND, Cutoff, Expansion, Limits, Size, States, System};

const MAX_BATCH: u64 = 4096;
/// Bounds how long the limits go unchecked, unless the states of a batch are far wider than those before.
const WORK_OF_BATCH: u64 = A_SECOND / 25;
/// Less than this does not pay for starting a thread.
const WORK_OF_THREAD: u64 = A_SECOND / 5000;
/// A thread that has met cheap states takes over shares from the others. Their number does not depend on the threads,
/// since the limits are checked where a share overflows.
const SHARES: usize = 64;
/// The successors that wait to be stored may take this part of the memory, and at most so many bytes.
const PART_FOR_SUCCESSORS: usize = 4;
const MAX_FOR_SUCCESSORS: usize = 256 << 20;
/// Of looking a successor up.
const WORK_OF_ARC: u64 = 100;

pub struct Search<S> {
    workers: Vec<(S, Expansion)>,
    harvests: Vec<Harvest>,
    store: Box<dyn Store>,
    progress: Progress,
    batch: States,
    ids: Vec<Id>,
}

/// The greatest value of a watch, and the first state that had it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reading {
    pub value: i64,
    state: Id,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Halt {
    Exhausted,
    /// An awaited watch has a reading. The search can go on.
    Sighted(usize),
    Cut(Cutoff),
}

/// With the states, this is all that a search needs to go on.
#[derive(Default, Serialize, Deserialize)]
struct Progress {
    /// The first state that has not been expanded.
    next: Id,
    arcs: u64,
    work: u64,
    /// In the last batch.
    work_of_state: u64,
    readings: BTreeMap<usize, Reading>,
    /// For each watch, how many of its readings have been forgotten.
    forgotten: BTreeMap<usize, u32>,
}

/// Of one share of a batch.
#[derive(Default)]
struct Harvest {
    /// The positions in the batch that it has yet to expand.
    left: Range<usize>,
    found: States,
    origins: Vec<Origin>,
    readings: Vec<(usize, Reading)>,
    work: u64,
}

impl<S: System> Search<S> {
    /// With a thread for each of the systems, of which there is at least one. It goes on from what the store holds.
    pub fn new(systems: Vec<S>, store: Box<dyn Store>) -> Result<Self, StoreError> {
        let workers = systems.into_iter().map(|system| (system, Expansion::default())).collect();
        let (harvests, progress, batch, ids) = Default::default();
        let mut search = Self { workers, harvests, store, progress, batch, ids };
        match search.store.saved()? {
            Some(saved) => search.progress = postcard::from_bytes(&saved).map_err(|_| StoreError::Damaged)?,
            None => {
                let (system, expansion) = &mut search.workers[0];
                system.start(expansion);
                let origins = expansion.steps.iter().map(|step| Origin { parent: None, step: step.number });
                search.store.add(&expansion.successors, &Vec::from_iter(origins))?;
                search.progress.work_of_state = WORK_OF_BATCH;
            }
        }
        Ok(search)
    }

    pub fn run(&mut self, limits: Limits, is_awaited: impl Fn(usize) -> bool) -> Result<Halt, StoreError> {
        let halt = loop {
            if let Some(watch) = self.progress.readings.keys().copied().find(|watch| is_awaited(*watch)) {
                break Halt::Sighted(watch);
            } else if self.progress.next == self.store.end() {
                break if self.store.is_lossy() { Halt::Cut(Cutoff::Lossy) } else { Halt::Exhausted };
            } else if let Some(cutoff) = limits.cutoff(self.size(), self.store.bytes()) {
                break Halt::Cut(cutoff);
            }
            if let Some(cutoff) = self.advance(limits)? {
                break Halt::Cut(cutoff);
            }
            if self.store.is_due_for_saving() {
                self.save()?;
            }
        };
        self.save().map(|()| halt)
    }

    pub fn into_store(self) -> Box<dyn Store> {
        self.store
    }

    pub fn size(&self) -> Size {
        let Progress { next, arcs, work, .. } = self.progress;
        Size { states: self.store.states(), arcs, waiting: (self.store.end() - next).into(), work }
    }

    pub fn reading(&self, watch: usize) -> Option<Reading> {
        self.progress.readings.get(&watch).copied()
    }

    pub fn readings(&self) -> impl Iterator<Item = (usize, Reading)> {
        self.progress.readings.iter().map(|(watch, reading)| (*watch, *reading))
    }

    /// So that the next state with a reading is reported.
    pub fn forget(&mut self, watch: usize) {
        self.progress.readings.remove(&watch);
        *self.progress.forgotten.entry(watch).or_default() += 1;
    }

    /// Also before the search was resumed.
    pub fn times_forgotten(&self, watch: usize) -> u32 {
        self.progress.forgotten.get(&watch).copied().unwrap_or(0)
    }

    /// The numbers of the steps that lead there, after that of the initial state.
    pub fn path_to(&self, reading: Reading) -> Result<Vec<u32>, StoreError> {
        self.store.path_to(reading.state)
    }

    fn save(&mut self) -> Result<(), StoreError> {
        self.store.save(&postcard::to_allocvec(&self.progress).map_err(|_| StoreError::Damaged)?)
    }

    /// Expands one batch, or as much of it as the limits allow.
    fn advance(&mut self, limits: Limits) -> Result<Option<Cutoff>, StoreError> {
        let Progress { next, work: work_before, work_of_state, .. } = self.progress;
        let wanted = (WORK_OF_BATCH / work_of_state.max(1)).clamp(1, MAX_BATCH) as Id;
        self.batch.clear();
        self.ids.clear();
        let end = self.store.load(next..self.store.end().min(next + wanted), &mut self.batch, &mut self.ids)?;

        let room = (limits.bytes / PART_FOR_SUCCESSORS).min(MAX_FOR_SUCCESSORS);
        self.gather_in_parallel(room);
        for share in 0..self.harvests.len() {
            while !limits.is_interrupted() && self.store_harvest(share, room)? {
                let has_overflowed = self.harvests[share].left.start > self.ids.len() * share / SHARES;
                if has_overflowed && let Some(cutoff) = limits.cutoff(self.size(), self.store.bytes()) {
                    return Ok(Some(cutoff));
                }
                self.harvests[share].gather(&mut self.workers[0], &self.batch, &self.ids, room / SHARES);
            }
            if limits.is_interrupted() {
                return Ok(Some(Cutoff::Stopped));
            }
        }
        self.progress.next = end;
        // Batches grow by degrees, since the next states may be much wider than these.
        let mean = (self.progress.work - work_before) / self.ids.len().max(1) as u64;
        self.progress.work_of_state = mean.max(work_of_state / 2);
        Ok(None)
    }

    /// Begins each share of the batch, as long as the successors of all fit in this many bytes.
    fn gather_in_parallel(&mut self, room: usize) {
        let Self { workers, harvests, progress, batch, ids, .. } = self;
        harvests.resize_with(SHARES, Harvest::default);
        for (nth, harvest) in harvests.iter_mut().enumerate() {
            harvest.clear();
            harvest.left = ids.len() * nth / SHARES..ids.len() * (nth + 1) / SHARES;
        }
        let unclaimed = Mutex::new(harvests.iter_mut().filter(|harvest| !harvest.left.is_empty()));
        let claim = || unclaimed.lock().unwrap_or_else(PoisonError::into_inner).next();
        let gathered = AtomicUsize::new(0);
        let work = |worker: &mut (S, Expansion)| {
            while let Some(harvest) = claim().filter(|_| gathered.load(Relaxed) <= room) {
                harvest.gather(worker, batch, ids, room / SHARES);
                gathered.fetch_add(harvest.found.bytes(), Relaxed);
            }
        };
        let worthwhile = (ids.len() as u64).saturating_mul(progress.work_of_state) / WORK_OF_THREAD;
        let threads = workers.len().min(worthwhile as usize).max(1);
        let (own, others) = workers[..threads].split_at_mut(1);
        std::thread::scope(|scope| {
            // If the system refuses a thread, the others do its share.
            others.iter_mut().for_each(|worker| drop(std::thread::Builder::new().spawn_scoped(scope, || work(worker))));
            own.iter_mut().for_each(work);
        });
    }

    /// Stores what a share has gathered, and says whether it has states left to expand.
    fn store_harvest(&mut self, share: usize, room: usize) -> Result<bool, StoreError> {
        let Self { harvests, store, progress, ids, .. } = self;
        let harvest = &mut harvests[share];
        if !harvest.found.is_empty() {
            store.add(&harvest.found, &harvest.origins)?;
        }
        progress.arcs += harvest.found.len() as u64;
        progress.work += harvest.work + store.take_work() + WORK_OF_ARC * harvest.found.len() as u64;
        for &(watch, reading) in &harvest.readings {
            let best = progress.readings.entry(watch).or_insert(reading);
            *best = if reading.value > best.value { reading } else { *best };
        }
        // If it is cut short now, it goes on from the first state that has not been expanded.
        progress.next = ids[..harvest.left.start].last().map_or(progress.next, |expanded| expanded + 1);
        if harvest.found.bytes() > room / SHARES {
            harvest.found = States::default();
        }
        Ok(!harvest.left.is_empty())
    }
}

impl Harvest {
    fn clear(&mut self) {
        self.found.clear();
        self.origins.clear();
        self.readings.clear();
        self.work = 0;
    }

    /// Expands the states that it has left, until their successors take more than this many bytes.
    fn gather(&mut self, (system, expansion): &mut (impl System, Expansion), batch: &States, ids: &[Id], room: usize) {
        self.clear();
        while self.found.bytes() <= room
            && let Some(position) = self.left.next()
        {
            let state = ids[position];
            expansion.clear();
            system.expand(batch.get(position), expansion);
            self.found.append(&expansion.successors);
            self.origins.extend(expansion.steps.iter().map(|step| Origin { parent: Some(state), step: step.number }));
            self.readings.extend(expansion.readings.iter().map(|&(watch, value)| (watch, Reading { value, state })));
            self.work += expansion.work;
        }
    }
}
