//! Breadth-first search. Threads expand a batch of states, and its successors are then stored in their order, so
//! that nothing depends on who was faster.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::store::{Id, Origin, Store, StoreError};
use crate::{Cutoff, Expansion, Limits, Size, States, System};

const MAX_BATCH: u64 = 4096;
/// Bounds what a batch may hold in memory, and how long a request to stop has to wait.
const WORK_OF_BATCH: u64 = 20_000_000;
/// Less than this does not pay for starting a thread.
const WORK_OF_THREAD: u64 = 200_000;
/// Of looking a successor up.
const WORK_OF_ARC: u64 = 100;

pub struct Search<S> {
    workers: Vec<Worker<S>>,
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
}

struct Worker<S> {
    system: S,
    expansion: Expansion,
    found: States,
    origins: Vec<Origin>,
    readings: Vec<(usize, Reading)>,
    work: u64,
}

impl<S: System> Search<S> {
    /// With a thread for each of the systems, of which there is at least one. It goes on from what the store holds.
    pub fn new(systems: Vec<S>, store: Box<dyn Store>) -> Result<Self, StoreError> {
        let workers = systems.into_iter().map(Worker::new).collect();
        let mut search =
            Self { workers, store, progress: Progress::default(), batch: States::default(), ids: Vec::new() };
        match search.store.saved()? {
            Some(saved) => search.progress = postcard::from_bytes(&saved).map_err(|_| StoreError::Damaged)?,
            None => {
                let first = &mut search.workers[0];
                first.system.start(&mut first.expansion);
                let origins = first.expansion.steps.iter().map(|step| Origin { parent: None, step: step.number });
                search.store.add(&first.expansion.successors, &Vec::from_iter(origins))?;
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
            self.advance()?;
            if self.store.is_due_for_saving() {
                self.save()?;
            }
        };
        self.save().map(|()| halt)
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
    }

    /// The numbers of the steps that lead there, after that of the initial state.
    pub fn path_to(&self, reading: Reading) -> Result<Vec<u32>, StoreError> {
        let (mut path, mut next) = (Vec::new(), Some(reading.state));
        while let Some(state) = next {
            let Origin { parent, step } = self.store.origin(state)?;
            path.push(step);
            next = parent;
        }
        path.reverse();
        Ok(path)
    }

    fn save(&mut self) -> Result<(), StoreError> {
        self.store.save(&postcard::to_allocvec(&self.progress).map_err(|_| StoreError::Damaged)?)
    }

    fn advance(&mut self) -> Result<(), StoreError> {
        let Self { workers, store, progress, batch, ids } = self;
        let wanted = (WORK_OF_BATCH / progress.work_of_state.max(1)).clamp(1, MAX_BATCH) as Id;
        let taken = progress.next..store.end().min(progress.next + wanted);
        batch.clear();
        ids.clear();
        store.load(taken.clone(), batch, ids)?;
        progress.next = taken.end;

        let worthwhile = (ids.len() as u64).saturating_mul(progress.work_of_state) / WORK_OF_THREAD;
        let threads = workers.len().min(worthwhile as usize).max(1);
        let share = |nth: usize| ids.len() * nth / threads..ids.len() * (nth + 1) / threads;
        let (batch, ids) = (&*batch, &**ids);
        std::thread::scope(|scope| {
            for (nth, worker) in workers[..threads].iter_mut().enumerate().rev() {
                let share = share(nth);
                match nth {
                    0 => worker.expand(batch, ids, share),
                    _ => drop(scope.spawn(move || worker.expand(batch, ids, share))),
                }
            }
        });

        let before = progress.work;
        for worker in &workers[..threads] {
            store.add(&worker.found, &worker.origins)?;
            progress.arcs += worker.found.len() as u64;
            progress.work += worker.work + WORK_OF_ARC * worker.found.len() as u64;
            for &(watch, reading) in &worker.readings {
                let best = progress.readings.entry(watch).or_insert(reading);
                *best = if reading.value > best.value { reading } else { *best };
            }
        }
        // Batches grow by degrees, since the next states may be much wider than these.
        let mean = (progress.work - before) / ids.len().max(1) as u64;
        progress.work_of_state = mean.max(progress.work_of_state / 2);
        Ok(())
    }
}

impl<S: System> Worker<S> {
    fn new(system: S) -> Self {
        let (expansion, found) = Default::default();
        Self { system, expansion, found, origins: Vec::new(), readings: Vec::new(), work: 0 }
    }

    fn expand(&mut self, batch: &States, ids: &[Id], share: Range<usize>) {
        self.found.clear();
        self.origins.clear();
        self.readings.clear();
        self.work = 0;
        for position in share {
            let state = ids[position];
            self.expansion.clear();
            self.system.expand(batch.get(position), &mut self.expansion);
            for (step, successor) in self.expansion.iter() {
                self.found.push(successor);
                self.origins.push(Origin { parent: Some(state), step: step.number });
            }
            self.readings
                .extend(self.expansion.readings.iter().map(|&(watch, value)| (watch, Reading { value, state })));
            self.work += self.expansion.work;
        }
    }
}
