//! Makes many runs on several threads, and folds them in the order of their numbers.
//!
//! Threads take batches of consecutive runs, which never reach across one of the job's looks. The calling thread adds
//! them up in order and asks at each look whether to stop, so neither the threads nor the sizes of the batches have any
//! bearing on the result. What was run beyond that point is dropped, with any error in it.

use std::num::NonZero;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use crate::stopping::Looks;

/// The time that a batch should take: long enough that handing it out costs next to nothing, and short enough that the
/// threads end together.
const BATCH_TIME: Duration = Duration::from_millis(20);
/// How far each thread may get ahead of a slow batch.
const BATCHES_AHEAD: usize = 256;
const BETWEEN_REPORTS: Duration = Duration::from_millis(50);

/// Numbered runs whose results are added up, until a rule says that there are enough.
pub trait Job: Sync {
    /// What a thread keeps from one run to the next.
    type Runner<'a>
    where
        Self: 'a;
    /// What some consecutive runs showed.
    type Batch: Send;
    /// What all runs so far showed, starting from run 0.
    type Total;
    type Error: Send;

    /// Returns the numbers of runs after which the job may stop.
    fn looks(&self) -> &Looks;

    fn runner(&self) -> Self::Runner<'_>;

    fn empty_batch(&self) -> Self::Batch;

    /// Adds one run to the batch, and returns whether the run reached its end before `stop` said so. If it did not, the
    /// batch is of no use.
    fn run(
        &self,
        runner: &mut Self::Runner<'_>,
        number: u64,
        stop: &dyn Fn() -> bool,
        batch: &mut Self::Batch,
    ) -> Result<bool, Self::Error>;

    /// Adds the next batch to the total. The total must not depend on where one batch ends and the next begins.
    fn add(&self, total: &mut Self::Total, batch: Self::Batch);

    fn runs(total: &Self::Total) -> u64;

    /// Returns whether the runs so far are enough. It is asked only at a look, and at the last look the job stops
    /// anyway.
    fn is_settled(&self, total: &Self::Total) -> bool;

    fn is_done(&self, total: &Self::Total) -> bool {
        let runs = Self::runs(total);
        runs >= self.looks().last() || self.looks().includes(runs) && self.is_settled(total)
    }
}

type Outcome<J> = Result<<J as Job>::Batch, <J as Job>::Error>;

/// Hands out the runs, and tells the calling thread in the same order where each batch will arrive.
struct Dispatcher<J: Job> {
    next: u64,
    arrivals: SyncSender<Receiver<Outcome<J>>>,
}

/// Adds runs to the total until the job is done, and returns whether it got there before it was cancelled.
///
/// An error is that of the first run that has one. `report` is called before any run, and then at least ten times a
/// second.
pub fn drive<J: Job>(
    job: &J,
    total: &mut J::Total,
    threads: NonZero<usize>,
    cancelled: &AtomicBool,
    mut report: impl FnMut(&J::Total),
) -> Result<bool, J::Error> {
    report(total);
    if job.is_done(total) {
        return Ok(true);
    }
    let next = J::runs(total);
    let has_ended = AtomicBool::new(false);
    let stop = || cancelled.load(Relaxed) || has_ended.load(Relaxed);
    let threads = threads.get().min(usize::try_from(job.looks().last() - next).unwrap_or(usize::MAX));
    let (sender, arrivals) = mpsc::sync_channel(BATCHES_AHEAD * threads);
    let dispatcher = Arc::new(Mutex::new(Dispatcher { next, arrivals: sender }));
    thread::scope(|scope| {
        for dispatcher in std::iter::repeat_n(dispatcher, threads) {
            // If the system refuses a thread, the others do its share. With none, no run is made.
            let _ = thread::Builder::new().spawn_scoped(scope, move || work(job, &dispatcher, &stop));
        }
        let is_done = fold(job, total, arrivals, &mut report);
        has_ended.store(true, Relaxed);
        is_done
    })
}

fn fold<J: Job>(
    job: &J,
    total: &mut J::Total,
    arrivals: Receiver<Receiver<Outcome<J>>>,
    report: &mut impl FnMut(&J::Total),
) -> Result<bool, J::Error> {
    let mut reported = Instant::now();
    for arrival in arrivals {
        let batch = loop {
            if reported.elapsed() >= BETWEEN_REPORTS {
                reported = Instant::now();
                report(total);
            }
            match arrival.recv_timeout(BETWEEN_REPORTS) {
                Ok(batch) => break batch?,
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return Ok(false),
            }
        };
        job.add(total, batch);
        if job.is_done(total) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Makes batches on this thread until there is nothing more to do, for whatever reason.
fn work<J: Job>(job: &J, dispatcher: &Mutex<Dispatcher<J>>, stop: &impl Fn() -> bool) -> Option<()> {
    let mut runner = job.runner();
    let mut size = 1;
    loop {
        let (numbers, arrival) = dispatcher.lock().ok()?.next_batch(job.looks(), size)?;
        let start = Instant::now();
        let made = numbers.end - numbers.start;
        let mut batch = job.empty_batch();
        for number in numbers {
            match if stop() { Ok(false) } else { job.run(&mut runner, number, stop, &mut batch) } {
                Ok(true) => {}
                Ok(false) => return None,
                Err(error) => return arrival.send(Err(error)).ok(),
            }
        }
        // A few quick runs say little about the next thousand.
        size = ((made as f64 * BATCH_TIME.div_duration_f64(start.elapsed())) as u64).clamp(1, 2 * made);
        arrival.send(Ok(batch)).ok()?;
    }
}

impl<J: Job> Dispatcher<J> {
    fn next_batch(&mut self, looks: &Looks, size: u64) -> Option<(Range<u64>, SyncSender<Outcome<J>>)> {
        let end = looks.after(self.next)?.min(self.next + size);
        let (sender, arrival) = mpsc::sync_channel(1);
        self.arrivals.send(arrival).ok()?;
        Some((std::mem::replace(&mut self.next, end)..end, sender))
    }
}
