//! A run that its caller takes one step at a time, and looks into between the steps.
//!
//! Its simulator comes from [`crate::Simulator::stepwise`]. Begin it with [`Run::attempt`], which is faster, wherever
//! what follows the run can start again.

use super::{Outcome, Run, STEPS_BETWEEN_CHECKS};
use crate::agenda::STUCK;
use crate::{Problem, RunError};

impl Run<'_> {
    /// On bytecode alone.
    pub fn begin(&mut self, seed: u64, number: u64) -> Result<(), RunError> {
        self.machine.cool_down();
        self.needs_bytecode = true;
        self.start(seed, number);
        Ok(())
    }

    /// Whether some process is in the middle of a step.
    pub fn is_committed(&self) -> bool {
        self.machine.committed() > 0
    }

    /// What has been recorded since the caller last cleared this.
    pub fn samples(&mut self) -> &mut Vec<utran_exec::Sample> {
        self.machine.samples()
    }

    /// When the next step is due. That is now while a process is committed, and infinite if there will be none.
    pub fn next_step(&mut self) -> Result<f64, RunError> {
        if self.machine.committed() > 0 {
            return Ok(self.now());
        }
        self.explained(Self::draw_delays)?;
        Ok(match self.agenda.present() {
            Some((STUCK, _)) if self.now() >= self.simulator.horizon.time => f64::INFINITY,
            Some(_) => self.now(),
            None => self.agenda.next_time(),
        })
    }

    /// To the instant nearest to `time`, which is not after [`Self::next_step`].
    pub fn pass_time(&mut self, time: f64) {
        let time = self.simulator.horizon.grid.snap(time);
        if time > self.now() {
            self.machine.set_now(time);
            self.agenda.advance(time);
        }
    }

    /// Lets time pass until the next step, and takes it. Says whether there was one, and its process could act.
    pub fn step(&mut self) -> Result<bool, RunError> {
        let before = self.steps();
        self.explained(|run| run.take_turn(f64::INFINITY, 0))?;
        if (self.steps() + self.idle_wins).is_multiple_of(STEPS_BETWEEN_CHECKS) {
            self.explained(Self::ensure_time_passes)?;
            self.warm_up(&|| false);
        }
        Ok(self.steps() > before)
    }

    /// The word that a probe gives if the time is `at`. If it writes variables, whoever depends on them looks again.
    pub fn probe(&mut self, probe: usize, at: f64) -> Result<i64, RunError> {
        let now = self.now();
        self.machine.set_now(at);
        let word = self.explained(|run| Ok(run.machine.probe(probe)?));
        self.machine.set_now(now);
        word
    }

    /// Whether anything that a probe reads has been written since this was last asked. At first it has.
    pub fn take_stale(&mut self, probe: usize) -> bool {
        while let Some(probes) = self.machine.next_stale_probes() {
            probes.iter().for_each(|&probe| self.stale[probe as usize] = true);
        }
        std::mem::take(&mut self.stale[probe])
    }

    /// For a problem that the caller has found, and no process is to blame for.
    pub(crate) fn error(&self, problem: Problem) -> RunError {
        RunError { run: self.number, time: self.now(), place: None, edge: None, problem }
    }

    #[inline]
    fn explained<T>(&mut self, act: impl FnOnce(&mut Self) -> Outcome<T>) -> Result<T, RunError> {
        act(self).map_err(|stop| self.explain(*stop))
    }
}
