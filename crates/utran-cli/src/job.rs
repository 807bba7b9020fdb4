//! The real time of one command: its progress bar, its forecast, its checkpoints, and Ctrl-C or its time limit.

use std::io::{self, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use indicatif::{HumanDuration, ProgressBar, ProgressFinish, ProgressStyle};
use utran::{CancelToken, Check, Checkpoint, Error, Progress};
use utran_report::grouped;
use utran_sim::Cluster;

use crate::arguments::{Effort, Means, Precision};
use crate::outputs::Output;
use crate::{Status, files, outputs};

/// Work that is over sooner shows no progress bar.
const NOTICEABLE: Duration = Duration::from_millis(400);
/// Work that is over sooner is not announced.
const LONG: Duration = Duration::from_secs(30);
/// The runs before there is machine code are far slower, so the pace is that of the best of a few such intervals.
const INTERVAL: Duration = Duration::from_secs(1);
const INTERVALS: u32 = 4;

pub struct Job<'a> {
    effort: &'a Effort,
    width: Option<f64>,
    cluster: Option<&'a dyn Cluster>,
    start: Instant,
    cancel: CancelToken,
}

/// Says once how long a check should take, as soon as that turns out to be long.
#[derive(Default)]
struct Forecast {
    /// When the present interval began, and the runs that had been made by then.
    interval: Option<(Instant, u64)>,
    intervals: u32,
    /// The best pace so far is in runs a second.
    best_pace: f64,
    is_given: bool,
}

impl<'a> Job<'a> {
    pub fn start(effort: &'a Effort, precision: &Precision) -> Self {
        Self { effort, width: precision.width, cluster: None, start: Instant::now(), cancel: CancelToken::new() }
    }

    pub fn on(self, cluster: Option<&'a dyn Cluster>) -> Self {
        Self { cluster, ..self }
    }

    pub fn check(&self) -> Check<'a> {
        let effort = self.effort;
        let mut check = with_means(&effort.means, self.start, &self.cancel).seed(effort.seed);
        check = effort.method.into_iter().map(Into::into).fold(check, Check::method);
        check = effort.runs.into_iter().fold(check, Check::runs);
        check = effort.max_runs.into_iter().fold(check, Check::max_runs);
        check = self.cluster.into_iter().fold(check, Check::on_cluster);
        check = self.width.into_iter().fold(check, Check::width);
        effort.confidence.into_iter().fold(check, Check::confidence)
    }

    pub fn was_stopped(&self) -> bool {
        self.cancel.is_cancelled()
    }

    /// Goes on from the file if it is there, and keeps it up to date.
    pub fn with_checkpoint<T>(
        &self,
        file: Option<Output>,
        work: impl FnOnce(Check) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let Some(file) = file else { return work(self.check()) };
        let mut hopeless = None;
        let mut was_saved = None;
        let mut earlier = files::checkpoint(file.path())?;
        let check = earlier.iter().cloned().fold(self.check(), Check::resume);
        let result = work(check.on_checkpoint(|checkpoint| {
            let replaced = earlier.as_ref().filter(|_| checkpoint.replaces_earlier_runs());
            let kept = replaced.map_or(Ok(()), |replaced| keep(replaced, file.path()));
            earlier.take_if(|_| kept.is_ok());
            let saved = kept.and_then(|()| file.save(checkpoint.to_bytes()));
            match (was_saved.replace(saved.is_ok()), saved) {
                (None, Err(error)) => {
                    hopeless = Some(error);
                    self.cancel.cancel();
                }
                // A disk that is full for a while is no reason to throw away hours of work.
                (Some(true), Err(error)) => crate::report(&error, false),
                _ => {}
            }
        }));
        hopeless.map_or(result, Err)
    }
}

/// Writes the checkpoint beside the file that had it, unless it is there already.
fn keep(checkpoint: &Checkpoint, path: &Path) -> Result<(), Error> {
    let beside = path.with_added_extension("earlier");
    match files::checkpoint(&beside) {
        Ok(Some(kept)) if kept == *checkpoint => Ok(()),
        _ => outputs::create(&beside, checkpoint.to_bytes()),
    }
}

/// Makes a check that shows its progress, and stops at Ctrl-C or at the time limit.
pub fn with_means<'a>(means: &'a Means, start: Instant, cancel: &CancelToken) -> Check<'a> {
    let mut on_interrupt = Some(cancel.clone());
    let mut forecast = Forecast::default();
    let mut was_searching = None;
    let bar = ProgressBar::no_length().with_finish(ProgressFinish::AndClear);
    let alarm = means.time_limit.map(|limit| cancel.cancel_after(limit.saturating_sub(start.elapsed())));
    let mut check = Check::new().cancel_with(cancel).on_progress(move |progress| {
        // The alarm is to last as long as the check does.
        let _ = &alarm;
        // Until the work starts there is nothing to show, so Ctrl-C just ends the command, as it does if this fails.
        if let Some(cancel) = on_interrupt.take() {
            let _ = ctrlc::set_handler(move || interrupt(&cancel));
        }
        if let Some(time) = forecast.time_left(progress) {
            let runs = grouped(progress.total());
            let time = HumanDuration(time);
            bar.suspend(|| drop(writeln!(io::stderr(), "{runs} runs are planned. They should take about {time}.")));
        }
        if start.elapsed() > NOTICEABLE {
            let is_searching = progress.states().is_some();
            if was_searching.replace(is_searching) != Some(is_searching) {
                let template = if is_searching {
                    "searching: {human_pos} states"
                } else {
                    "{wide_bar} {human_pos} of {human_len} runs, {eta} left"
                };
                bar.set_style(ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar()));
            }
            bar.set_length(progress.total());
            bar.set_position(progress.states().unwrap_or(progress.done()));
        }
    });
    check = means.memory_limit.iter().map(|size| size.as_u64()).fold(check, Check::memory_limit);
    check = means.disk.iter().fold(check, Check::states_on_disk);
    means.threads.into_iter().fold(if means.lossy { check.lossy() } else { check }, Check::threads)
}

/// Ctrl-C stops the work and lets its results be shown. Once the work has been stopped, it ends the command at once.
#[expect(clippy::exit, reason = "the user will not wait for the results")]
fn interrupt(cancel: &CancelToken) {
    if cancel.is_cancelled() {
        std::process::exit(Status::Undecided as i32);
    }
    cancel.cancel();
}

impl Forecast {
    fn time_left(&mut self, progress: Progress) -> Option<Duration> {
        let now = Instant::now();
        let done = progress.done();
        let (since, before) = *self.interval.get_or_insert((now, done));
        if done < before {
            // A sweep or a search has gone on to its next check.
            *self = Self { is_given: self.is_given, ..Self::default() };
        }
        if self.is_given || done <= before || now - since < INTERVAL {
            return None;
        }
        self.interval = Some((now, done));
        self.intervals += 1;
        self.best_pace = self.best_pace.max((done - before) as f64 / (now - since).as_secs_f64());
        let time = Duration::try_from_secs_f64(progress.total().saturating_sub(done) as f64 / self.best_pace).ok()?;
        self.is_given = self.intervals >= INTERVALS && time >= LONG;
        self.is_given.then_some(time)
    }
}
