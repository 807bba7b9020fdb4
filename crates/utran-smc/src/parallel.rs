//! Many runs on several threads, folded in the order of their numbers.

use std::collections::BTreeMap;
use std::num::NonZero;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError, SyncSender};
use std::thread;
use std::time::Duration;

use utran_exec::Grid;

use crate::run::Run;
use crate::{Measures, RunError, Simulator};

/// Enough that handing out a batch costs next to nothing, and few enough that the threads end together.
const STEPS_A_BATCH: u64 = 200_000;
const LONGEST_SILENCE: Duration = Duration::from_millis(100);

#[derive(Debug, Clone, Copy)]
pub struct Experiment {
    pub runs: u64,
    pub seed: u64,
    pub threads: NonZero<usize>,
}

/// What some consecutive runs showed.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Tally {
    pub runs: u64,
    pub steps: u64,
    /// For each goal, the runs in which it came true.
    pub counts: Vec<u64>,
    /// For each goal, the time and the number of the first run in which it came true soonest.
    pub soonest: Vec<Option<(f64, u64)>>,
    pub measures: Measures,
}

/// By the number of its first run.
type Batch = (u64, Result<Tally, RunError>);

impl Simulator {
    /// Counts runs 0 to `runs`, or after a cancellation the first few of them. An error is that of the first run
    /// that has one. `progress` is called on this thread, at least ten times a second.
    pub fn count(
        &self,
        experiment: Experiment,
        cancelled: &AtomicBool,
        mut progress: impl FnMut(&Tally),
    ) -> Result<Tally, RunError> {
        let (next_run, failed) = (AtomicU64::new(0), AtomicBool::new(false));
        let stop = || cancelled.load(Relaxed) || failed.load(Relaxed);
        let threads = experiment.threads.get().min(usize::try_from(experiment.runs).unwrap_or(usize::MAX));
        thread::scope(|scope| {
            let (sender, batches) = mpsc::sync_channel(4 * threads);
            progress(&self.empty_tally());
            for sender in std::iter::repeat_n(sender, threads) {
                let (next_run, stop) = (&next_run, &stop);
                // If the system refuses a thread, the others do its share. With none, the count is of no runs.
                let _ =
                    thread::Builder::new().spawn_scoped(scope, move || self.work(experiment, next_run, stop, &sender));
            }
            let (mut total, mut early) = (self.empty_tally(), BTreeMap::new());
            loop {
                match batches.recv_timeout(LONGEST_SILENCE) {
                    Ok((first, batch)) => drop(early.insert(first, batch)),
                    Err(RecvTimeoutError::Timeout) => {}
                    Err(RecvTimeoutError::Disconnected) => return Ok(total),
                }
                while let Some(batch) = early.remove(&total.runs) {
                    total.add(&batch.inspect_err(|_| failed.store(true, Relaxed))?);
                }
                progress(&total);
            }
        })
    }

    fn work(&self, experiment: Experiment, next_run: &AtomicU64, stop: &dyn Fn() -> bool, batches: &SyncSender<Batch>) {
        let (mut run, mut size) = (Run::new(self), 1);
        while !stop() {
            let first = next_run.fetch_add(size, Relaxed);
            if first >= experiment.runs {
                return;
            }
            let batch = self.batch(&mut run, experiment.seed, first..experiment.runs.min(first + size), stop);
            let was_quick = batch.as_ref().map(|batch| batch.steps + batch.runs < STEPS_A_BATCH / 2).ok();
            if batches.send((first, batch)).is_err() || was_quick.is_none() {
                return;
            }
            size *= if was_quick == Some(true) { 2 } else { 1 };
        }
    }

    fn batch(
        &self,
        run: &mut Run,
        seed: u64,
        numbers: std::ops::Range<u64>,
        stop: &dyn Fn() -> bool,
    ) -> Result<Tally, RunError> {
        let mut tally = self.empty_tally();
        for number in numbers {
            if !run.simulate(seed, number, stop, &mut |samples| tally.measures.add_samples(samples))? {
                // Its measures hold a part of a run.
                return Ok(self.empty_tally());
            }
            tally.measures.add_run(run.machine.now);
            tally.runs += 1;
            tally.steps += run.steps;
            for (goal, seen) in run.seen.iter().enumerate().filter_map(|(goal, seen)| Some((goal, (*seen)?))) {
                tally.counts[goal] += 1;
                keep_sooner(&mut tally.soonest[goal], Some((seen.time, number)));
            }
        }
        Ok(tally)
    }

    fn empty_tally(&self) -> Tally {
        let measures = Measures::new(Grid::new(self.horizon.time), self.distribution);
        let goals = self.program.goals.len();
        Tally { counts: vec![0; goals], soonest: vec![None; goals], measures, ..Tally::default() }
    }
}

impl Tally {
    fn add(&mut self, later: &Self) {
        self.runs += later.runs;
        self.steps += later.steps;
        self.measures.add(&later.measures);
        self.counts.iter_mut().zip(&later.counts).for_each(|(count, more)| *count += more);
        self.soonest.iter_mut().zip(&later.soonest).for_each(|(soonest, rival)| keep_sooner(soonest, *rival));
    }
}

fn keep_sooner(soonest: &mut Option<(f64, u64)>, rival: Option<(f64, u64)>) {
    if soonest.is_none() || rival.is_some() && rival < *soonest {
        *soonest = rival;
    }
}
