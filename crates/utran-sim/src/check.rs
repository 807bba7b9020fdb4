//! What a caller asks of the runs, and how it follows them.

use std::cell::RefCell;
use std::fmt;
use std::num::NonZero;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Duration;

use serde::Serialize;
use utran_explore::store::{Storage, StoreError};
use utran_explore::{Effort, Limits, Size};
use utran_source::{Code, Diagnostic};

use crate::cluster::Cluster;
use crate::stopping::{Demand, MAX_RUNS};
use crate::{Checkpoint, Error};

const DEFAULT_CONFIDENCE: f64 = 0.99;
const MAX_THREADS: usize = 1024;
const DEFAULT_MEMORY: u64 = 4_000_000_000;
const MIN_MEMORY: u64 = 50_000_000;
/// Of the memory, for the program, the model and the states in hand. A fifth of the rest is left for the allocator.
const RESERVED_MEMORY: u64 = 30_000_000;

/// How a verdict is reached.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Method {
    /// A spec is simulated and searched, each within a budget of work. Clean runs alone do not show that an event never
    /// happens. A query's form decides.
    Auto,
    /// By simulation, up to a horizon. A property that no run breaks holds, with a bound on the probability.
    Statistical,
    /// By a search of all that can happen, for all time.
    Exhaustive,
    /// By counting a spec's jobs, for every timing and, where it says `copies any`, every number of them. It decides
    /// only isolation.
    Parameterized,
}

/// How a check goes about it. The threads, the callbacks and being resumed never affect the result.
#[must_use]
pub struct Check<'a> {
    #[doc(hidden)]
    pub settings: Settings,
    pub(crate) resumed: Option<Checkpoint>,
    pub(crate) cluster: Option<&'a dyn Cluster>,
    pub(crate) progress: Box<dyn FnMut(Progress) + 'a>,
    pub(crate) save: Option<Box<dyn FnMut(Checkpoint) + 'a>>,
    /// What the user is to be told of the check itself.
    warnings: Vec<Diagnostic>,
}

/// As they were given, and not yet known to make sense.
#[derive(Debug, Clone, Default)]
#[allow(missing_docs)]
pub struct Settings {
    pub seed: u64,
    pub confidence: Option<f64>,
    pub cancel: CancelToken,
    pub method: Option<Method>,
    memory: Option<u64>,
    storage: Storage,
    runs: Option<u64>,
    max_runs: Option<u64>,
    width: Option<f64>,
    indifference: Option<f64>,
    threads: Option<usize>,
}

/// Stops a call from another thread, or from its progress callback. Clones are the same token.
#[derive(Debug, Clone, Default)]
pub struct CancelToken(Arc<AtomicBool>);

/// The result of [`CancelToken::cancel_after`].
#[derive(Debug)]
#[must_use]
pub struct Alarm {
    _hangs_up: Sender<()>,
}

/// How far a call has got.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Progress {
    pub(crate) done: u64,
    pub(crate) total: u64,
    pub(crate) states: Option<u64>,
}

impl<'a> Check<'a> {
    /// As many runs as it takes, the seed 1, and a thread for each core.
    pub fn new() -> Self {
        let settings = Settings { seed: 1, ..Settings::default() };
        Self { settings, resumed: None, cluster: None, progress: Box::new(|_| {}), save: None, warnings: Vec::new() }
    }

    /// By default it is [`Method::Auto`]. For a spec, though, a number of runs and checkpoints both mean
    /// [`Method::Statistical`].
    pub fn method(mut self, method: Method) -> Self {
        self.settings.method = Some(method);
        self
    }

    /// The bytes that a search or an account may use, which are 4 GB by default. What it has not decided by then is undecided.
    pub fn memory_limit(mut self, bytes: u64) -> Self {
        self.settings.memory = Some(bytes);
        self
    }

    /// Keeps the states of each search in a file in this folder, and goes on from those that are there.
    pub fn states_on_disk(mut self, folder: impl Into<PathBuf>) -> Self {
        self.settings.storage = Storage::Disk(folder.into());
        self
    }

    /// Keeps only a few bits of each state. Such a search reaches further, and never shows that something cannot
    /// happen.
    pub fn lossy(mut self) -> Self {
        self.settings.storage = Storage::Lossy;
        self
    }

    /// Exactly this many runs. By default they go on until all that is asked is decided, or is given up.
    pub fn runs(mut self, runs: u64) -> Self {
        self.settings.runs = Some(runs);
        self
    }

    /// Gives up what is still open after this many runs. By default a test is given up after 100,000, or when 100
    /// events would be expected at its threshold if that is later.
    pub fn max_runs(mut self, runs: u64) -> Self {
        self.settings.max_runs = Some(runs);
        self
    }

    /// Goes on until the two ends of each probability's interval are at most this far apart.
    pub fn width(mut self, width: f64) -> Self {
        self.settings.width = Some(width);
        self
    }

    /// Lets a query's test give either verdict if the probability is within this distance of its threshold. A spec's
    /// `require` has no such region.
    pub fn indifference(mut self, distance: f64) -> Self {
        self.settings.indifference = Some(distance);
        self
    }

    /// The same seed gives the same runs.
    pub fn seed(mut self, seed: u64) -> Self {
        self.settings.seed = seed;
        self
    }

    /// At least 0.5, and below 1. By default it is a spec's own, or else 0.99.
    pub fn confidence(mut self, confidence: f64) -> Self {
        self.settings.confidence = Some(confidence);
        self
    }

    /// The call starts this many threads, and ends them before it returns.
    pub fn threads(mut self, threads: usize) -> Self {
        self.settings.threads = Some(threads);
        self
    }

    /// A cancelled check keeps the proofs and violations that it has, and leaves the rest undecided.
    pub fn cancel_with(mut self, token: &CancelToken) -> Self {
        self.settings.cancel = token.clone();
        self
    }

    /// Called on the calling thread, at least ten times a second while runs are made or states are searched.
    pub fn on_progress(self, callback: impl FnMut(Progress) + 'a) -> Self {
        Self { progress: Box::new(callback), ..self }
    }

    /// Called on the calling thread: before the first run, then at least every ten seconds, and when the check ends or
    /// is cancelled.
    pub fn on_checkpoint(self, callback: impl FnMut(Checkpoint) + 'a) -> Self {
        Self { save: Some(Box::new(callback)), ..self }
    }

    /// Goes on from there, to the result that the check would have had. It is an error if the checkpoint is of another
    /// model, other queries, another seed or another rule for stopping.
    pub fn resume(self, checkpoint: Checkpoint) -> Self {
        Self { resumed: Some(checkpoint), ..self }
    }

    /// A spec's runs are then made there.
    #[doc(hidden)]
    pub fn on_cluster(self, cluster: &'a dyn Cluster) -> Self {
        Self { cluster: Some(cluster), ..self }
    }

    #[doc(hidden)]
    pub fn uses_checkpoints(&self) -> bool {
        self.resumed.is_some() || self.save.is_some()
    }

    /// `confidence` is the model's own.
    #[doc(hidden)]
    pub fn demand(&self, confidence: Option<f64>) -> Result<Demand, Error> {
        let Settings { runs, max_runs, width, indifference, .. } = self.settings;
        let confidence = self.settings.confidence.or(confidence).unwrap_or(DEFAULT_CONFIDENCE);
        let senseless = |distance: Option<f64>| distance.filter(|distance| !(*distance > 0.0 && *distance < 1.0));
        let (message, hint) = if !(0.5..1.0).contains(&confidence) {
            (format!("the confidence cannot be {}%", confidence * 100.0), "it is at least 50% and below 100%".into())
        } else if let Some(runs) = runs.into_iter().chain(max_runs).find(|runs| !(1..=MAX_RUNS).contains(runs)) {
            (format!("{runs} runs cannot be made"), format!("ask for 1 to {MAX_RUNS}"))
        } else if let Some(width) = senseless(width) {
            (format!("the width cannot be {width}"), "it is above 0 and below 1".into())
        } else if let Some(distance) = senseless(indifference) {
            (format!("the indifference cannot be {distance}"), "it is above 0 and below 1".into())
        } else if runs.is_some() && (width.is_some() || max_runs.is_some()) {
            ("a fixed number of runs leaves no room for a width or a limit".into(), "give one or the other".into())
        } else {
            return Ok(Demand { confidence, runs, max_runs, width, indifference });
        };
        Err(Error::plain(Code::Usage, message, hint))
    }

    /// Lends out what a search needs, with a budget of work.
    #[doc(hidden)]
    pub fn searching<T>(
        &mut self,
        work: u64,
        search: impl FnOnce(Effort) -> Result<T, StoreError>,
    ) -> Result<T, Error> {
        let threads = self.threads_to_start()?.get();
        let memory = self.memory();
        if memory < MIN_MEMORY {
            return Err(Error::plain(
                Code::Usage,
                format!("no search fits in {memory} bytes"),
                "give it 50 MB or more",
            ));
        }
        let bytes = usize::try_from((memory - RESERVED_MEMORY) / 5 * 4).unwrap_or(usize::MAX);
        let Self { settings: Settings { cancel, storage, .. }, progress, .. } = self;
        let progress = RefCell::new(progress);
        let stop = |size: Size| {
            progress.borrow_mut()(Progress { done: 0, total: 0, states: Some(size.states) });
            cancel.is_cancelled()
        };
        let limits = Limits { work, bytes, stop: &stop, interrupted: cancel.flag() };
        let [earlier, before] = storage.searches();
        let found = search(Effort { threads, limits, storage: storage.clone() });
        if earlier > 0 && storage.searches()[1] > before {
            let message = "no search that an earlier release has left in the folder fits the model as it is now, so this \
                           one has begun anew";
            self.warn(Diagnostic::warning(Code::Checkpoint, None, message, "the earlier files are left as they are"));
        }
        found.map_err(|error| {
            Error::plain(Code::Usage, format!("the folder of states cannot be used: {error}"), "name another folder")
        })
    }

    /// Tells the caller how many of the planned runs are done.
    #[doc(hidden)]
    pub fn report_runs(&mut self, done: u64, total: u64) {
        (self.progress)(Progress { done, total, states: None });
    }

    /// Tells the caller that these runs are done, which lets it cancel, and says whether it has.
    #[doc(hidden)]
    pub fn is_stopped_after(&mut self, runs: u64) -> bool {
        (self.progress)(Progress { done: runs, total: runs, states: None });
        self.settings.cancel.is_cancelled()
    }

    /// The limit on memory, in bytes.
    #[doc(hidden)]
    pub fn memory(&self) -> u64 {
        self.settings.memory.unwrap_or(DEFAULT_MEMORY)
    }

    #[doc(hidden)]
    pub fn warn(&mut self, warning: Diagnostic) {
        self.warnings.extend((!self.warnings.contains(&warning)).then_some(warning));
    }

    #[doc(hidden)]
    pub fn take_warnings(&mut self) -> Vec<Diagnostic> {
        std::mem::take(&mut self.warnings)
    }

    #[doc(hidden)]
    pub fn fixes_runs(&self) -> bool {
        self.settings.runs.is_some()
    }

    #[doc(hidden)]
    pub fn threads_to_start(&self) -> Result<NonZero<usize>, Error> {
        let Some(threads) = self.settings.threads else {
            return Ok(std::thread::available_parallelism().unwrap_or(NonZero::<usize>::MIN));
        };
        NonZero::new(threads).filter(|threads| threads.get() <= MAX_THREADS).ok_or_else(|| {
            Error::plain(
                Code::Usage,
                format!("{threads} threads cannot be used"),
                format!("ask for 1 to {MAX_THREADS}"),
            )
        })
    }
}

impl Default for Check<'_> {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Check<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Check").field("settings", &self.settings).finish_non_exhaustive()
    }
}

impl CancelToken {
    /// One that has not been cancelled.
    pub fn new() -> Self {
        Self::default()
    }

    /// Asks every call that has this token to stop soon.
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// Cancels it once this much time has passed, unless the alarm that it returns has been dropped by then.
    #[doc(hidden)]
    pub fn cancel_after(&self, time: Duration) -> Alarm {
        let (alarm, dropped) = mpsc::channel();
        if time.is_zero() {
            self.cancel();
        }
        let token = self.clone();
        std::thread::spawn(move || {
            if dropped.recv_timeout(time) == Err(RecvTimeoutError::Timeout) {
                token.cancel();
            }
        });
        Alarm { _hangs_up: alarm }
    }

    /// Whether [`Self::cancel`] has been called.
    pub fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }

    #[doc(hidden)]
    pub fn flag(&self) -> &AtomicBool {
        &self.0
    }
}

impl Progress {
    /// The runs that have been counted, with those of a checkpoint.
    pub fn done(self) -> u64 {
        self.done
    }

    /// The runs that are planned. Unless they are fixed, it is a forecast from those so far, and may change.
    pub fn total(self) -> u64 {
        self.total
    }

    /// While it searches, the states that it has found. There are no runs then.
    pub fn states(self) -> Option<u64> {
        self.states
    }
}
