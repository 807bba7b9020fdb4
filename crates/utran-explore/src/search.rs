//! Parallel breadth-first search with a deterministic result.
//!
//! Threads expand a batch of states in chunks, and the successors are then stored in the order of the batch, so that
//! nothing depends on which thread was faster. The store does the subsumption checks.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use serde::{Deserialize, Serialize};

use crate::store::{Id, Origin, Store, StoreError};
use crate::{Cutoff, Expansion, Limits, Size, States, System, WORK_PER_SECOND};

const MAX_BATCH: u64 = 4096;
/// The work of a batch bounds how long the limits go unchecked, unless its states have far more successors than those
/// before.
const WORK_OF_BATCH: u64 = WORK_PER_SECOND / 25;
/// Less work than this does not pay for starting a thread.
const WORK_OF_THREAD: u64 = WORK_PER_SECOND / 5000;
/// A batch is split into this many chunks, so a thread that has met cheap states takes more of them. The number does
/// not depend on the threads, since the limits are checked where a chunk overflows.
const CHUNKS: usize = 64;
/// The successors that wait to be stored may take one part in this many of the memory, up to `MAX_FOR_SUCCESSORS`
/// bytes.
const PART_FOR_SUCCESSORS: usize = 4;
const MAX_FOR_SUCCESSORS: usize = 256 << 20;
/// The work of looking up one successor in the store.
const WORK_OF_ARC: u64 = 100;

/// A breadth-first search that can be paused and resumed.
pub struct Search<S> {
    workers: Vec<(S, Expansion)>,
    chunks: Vec<Chunk>,
    store: Box<dyn Store>,
    progress: Progress,
    batch: States,
    ids: Vec<Id>,
}

/// The greatest value that a monitor has observed, and the first state that had it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Observation {
    pub value: i64,
    state: Id,
}

/// Why [`Search::run`] has returned.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Halt {
    /// Every state has been expanded.
    Exhausted,
    /// This monitor, which the caller awaits, has made an observation. The search can go on.
    Observed(usize),
    Cutoff(Cutoff),
}

/// With the stored states, this is all that a search needs to resume. The order of its fields is part of the format on
/// disk.
#[derive(Default, Serialize, Deserialize)]
struct Progress {
    /// The first state that has not been expanded.
    next: Id,
    arcs: u64,
    work: u64,
    /// The mean work of expanding a state in the last batch.
    work_of_state: u64,
    observations: BTreeMap<usize, Observation>,
    /// For each monitor, this counts the observations that have been forgotten.
    forgotten: BTreeMap<usize, u32>,
}

/// One thread's part of a batch, with what its states have yielded so far.
#[derive(Default)]
struct Chunk {
    /// The positions in the batch that it has yet to expand.
    left: Range<usize>,
    found: States,
    origins: Vec<Origin>,
    observations: Vec<(usize, Observation)>,
    work: u64,
}

impl<S: System> Search<S> {
    /// Makes a search with a thread for each of the systems, of which there must be at least one. If the store holds a
    /// saved search, it resumes that.
    pub fn new(systems: Vec<S>, store: Box<dyn Store>) -> Result<Self, StoreError> {
        let workers = systems.into_iter().map(|system| (system, Expansion::default())).collect();
        let mut search = Self {
            workers,
            chunks: Vec::new(),
            store,
            progress: Progress::default(),
            batch: States::default(),
            ids: Vec::new(),
        };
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

    /// Searches until all states are expanded, a limit is reached, or an awaited monitor has made an observation.
    pub fn run(&mut self, limits: Limits, is_awaited: impl Fn(usize) -> bool) -> Result<Halt, StoreError> {
        let halt = loop {
            if let Some(monitor) = self.progress.observations.keys().copied().find(|monitor| is_awaited(*monitor)) {
                break Halt::Observed(monitor);
            } else if self.progress.next == self.store.end() {
                break if self.store.is_lossy() { Halt::Cutoff(Cutoff::Lossy) } else { Halt::Exhausted };
            } else if let Some(cutoff) = limits.cutoff(self.size(), self.store.bytes()) {
                break Halt::Cutoff(cutoff);
            }
            if let Some(cutoff) = self.advance(limits)? {
                break Halt::Cutoff(cutoff);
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

    /// Returns the greatest observation of the monitor so far, if it has made any.
    pub fn observation(&self, monitor: usize) -> Option<Observation> {
        self.progress.observations.get(&monitor).copied()
    }

    /// Returns each monitor that has made an observation, with its greatest.
    pub fn observations(&self) -> impl Iterator<Item = (usize, Observation)> {
        self.progress.observations.iter().map(|(monitor, observation)| (*monitor, *observation))
    }

    /// Discards the monitor's observation, so that the next state in which it makes one is reported.
    pub fn forget(&mut self, monitor: usize) {
        self.progress.observations.remove(&monitor);
        *self.progress.forgotten.entry(monitor).or_default() += 1;
    }

    /// Returns how often [`Self::forget`] was called for the monitor, including before the search was resumed.
    pub fn times_forgotten(&self, monitor: usize) -> u32 {
        self.progress.forgotten.get(&monitor).copied().unwrap_or(0)
    }

    /// Returns the path to the state of an observation: the number of an initial state, and then those of the steps.
    pub fn path_to(&self, observation: Observation) -> Result<Vec<u32>, StoreError> {
        self.store.path_to(observation.state)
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
        for position in 0..self.chunks.len() {
            while !limits.is_interrupted() && self.store_chunk(position, room)? {
                let has_overflowed = self.chunks[position].left.start > self.ids.len() * position / CHUNKS;
                if has_overflowed && let Some(cutoff) = limits.cutoff(self.size(), self.store.bytes()) {
                    return Ok(Some(cutoff));
                }
                self.chunks[position].gather(&mut self.workers[0], &self.batch, &self.ids, room / CHUNKS);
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

    /// Begins to expand each chunk of the batch, as long as the successors of all fit in this many bytes.
    fn gather_in_parallel(&mut self, room: usize) {
        let Self { workers, chunks, progress, batch, ids, .. } = self;
        chunks.resize_with(CHUNKS, Chunk::default);
        for (nth, chunk) in chunks.iter_mut().enumerate() {
            chunk.clear();
            chunk.left = ids.len() * nth / CHUNKS..ids.len() * (nth + 1) / CHUNKS;
        }
        let unclaimed = Mutex::new(chunks.iter_mut().filter(|chunk| !chunk.left.is_empty()));
        let claim = || unclaimed.lock().unwrap_or_else(PoisonError::into_inner).next();
        let gathered = AtomicUsize::new(0);
        let work = |worker: &mut (S, Expansion)| {
            while let Some(chunk) = claim().filter(|_| gathered.load(Relaxed) <= room) {
                chunk.gather(worker, batch, ids, room / CHUNKS);
                gathered.fetch_add(chunk.found.bytes(), Relaxed);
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

    /// Stores what a chunk has gathered, and returns whether it has states left to expand.
    fn store_chunk(&mut self, position: usize, room: usize) -> Result<bool, StoreError> {
        let Self { chunks, store, progress, ids, .. } = self;
        let chunk = &mut chunks[position];
        if !chunk.found.is_empty() {
            store.add(&chunk.found, &chunk.origins)?;
        }
        progress.arcs += chunk.found.len() as u64;
        progress.work += chunk.work + store.take_work() + WORK_OF_ARC * chunk.found.len() as u64;
        for &(monitor, observation) in &chunk.observations {
            let best = progress.observations.entry(monitor).or_insert(observation);
            *best = if observation.value > best.value { observation } else { *best };
        }
        // If it is cut short now, it goes on from the first state that has not been expanded.
        progress.next = ids[..chunk.left.start].last().map_or(progress.next, |expanded| expanded + 1);
        if chunk.found.bytes() > room / CHUNKS {
            chunk.found = States::default();
        }
        Ok(!chunk.left.is_empty())
    }
}

impl Chunk {
    fn clear(&mut self) {
        self.found.clear();
        self.origins.clear();
        self.observations.clear();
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
            self.observations
                .extend(expansion.observations.iter().map(|&(monitor, value)| (monitor, Observation { value, state })));
            self.work += expansion.work;
        }
    }
}
