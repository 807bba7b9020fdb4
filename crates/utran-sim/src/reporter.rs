//! Keeps the caller of a job informed, with progress and with checkpoints.

use std::time::{Duration, Instant};

use serde::Serialize;
use serde::de::DeserializeOwned;
use utran_source::{Code, Diagnostic};

use crate::checkpoint::{Lineage, Subject};
use crate::stopping::Demand;
use crate::{Check, Checkpoint, Error, Progress};

/// A job that is killed loses a tenth of its time so far, and at most this.
const LONGEST_UNSAVED: Duration = Duration::from_secs(10);

pub struct Reporter<'c, 'a> {
    check: &'c mut Check<'a>,
    /// Only if there are checkpoints.
    subject: Option<Subject>,
    replaces_earlier_runs: bool,
    start: Instant,
    next_save: Duration,
    /// The runs that are planned, and the number done at which to think again.
    forecast: (u64, u64),
}

impl<'c, 'a> Reporter<'c, 'a> {
    /// With the state to go on from, if there is one.
    pub fn open<T: DeserializeOwned>(
        check: &'c mut Check<'a>,
        inputs: &impl Serialize,
        lineage: Lineage,
        demand: Demand,
    ) -> Result<(Self, Option<T>), Error> {
        let subject = check.uses_checkpoints().then(|| Subject::new(inputs, check.settings.seed, demand));
        let resumed = check.resumed.as_ref().zip(subject.as_ref());
        let state = resumed.map(|(checkpoint, subject)| checkpoint.state(subject, lineage)).transpose()?;
        let replaces_earlier_runs = matches!(state, Some(None));
        if replaces_earlier_runs {
            let message = "the checkpoint has the runs of an earlier release, which gave this design another meaning, so \
                           they are made anew";
            let hint = "the command keeps the earlier checkpoint beside the new one, with `.earlier` after its name";
            check.warn(Diagnostic::warning(Code::Checkpoint, None, message, hint));
        }
        let start = Instant::now();
        let reporter =
            Self { check, subject, replaces_earlier_runs, start, next_save: Duration::ZERO, forecast: (0, 0) };
        Ok((reporter, state.flatten()))
    }

    pub fn report(&mut self, done: u64, forecast: impl FnOnce() -> u64, state: &impl Serialize) {
        // A forecast is work, and changes little until there are a good many more runs.
        if done >= self.forecast.1 {
            let total = forecast().max(done);
            self.forecast = (total, total.min(done + done / 8 + 1));
        }
        (self.check.progress)(Progress { done, total: self.forecast.0, states: None });
        if self.start.elapsed() >= self.next_save {
            self.save(state);
        }
    }

    pub fn close(mut self, done: u64, total: u64, state: &impl Serialize) {
        (self.check.progress)(Progress { done, total, states: None });
        self.save(state);
    }

    fn save(&mut self, state: &impl Serialize) {
        if let (Some(save), Some(subject)) = (&mut self.check.save, &self.subject) {
            save(Checkpoint::new(subject, state, self.replaces_earlier_runs));
        }
        let now = self.start.elapsed();
        self.next_save = now + LONGEST_UNSAVED.min(now / 10);
    }
}
