//! Numerical integration with an adaptive step, and all else that a stepwise run must do between its steps so that its
//! clocks have their rates.

use utran_exec::Grid;

use super::build::real;
use crate::run::Run;
use crate::{Problem, RunError};

/// How far a clock may stray from its curve within a step, as a share of its value.
const TOLERANCE: f64 = 1e-4;
/// The smallest value that the tolerance is relative to. A smaller one may deviate as far as this one may.
pub const SMALL: f64 = 1e-2;
/// The shortest step, as a share of the longest. A rate that jumps would otherwise make the steps shrink for ever.
const SHORTEST_STEP: f64 = 1.0 / 4096.0;

/// The first and the longest step, as shares of the discretisation step. They are no round shares, since steps that
/// keep pace with an oscillation do not see it.
const FIRST_STEP: f64 = 0.0143;
const LONGEST_STEP: f64 = 64.0 * FIRST_STEP;

/// The probes that keep the rates of a model's clocks up to date.
#[derive(Debug)]
pub struct Dynamics {
    grid: Grid,
    pub longest_step: f64,
    /// The probes that each set the rate of one clock, where that does not change while time passes. Each comes with
    /// the clock's name.
    pub(super) setters: Vec<(usize, String)>,
    /// The names of the clocks that follow differential equations.
    pub(super) odes: Vec<String>,
    pub(super) stages: Option<Stages>,
    /// The probe that tests whether a differential equation or a sampled guard applies now.
    pub(super) must_tick: Option<usize>,
    /// The probe that has the sampled guards evaluated again.
    pub(super) wake_guards: Option<usize>,
}

/// The probes for the stages of the classic fourth-order Runge–Kutta method (RK4).
#[derive(Debug, Clone, Copy)]
pub(super) struct Stages {
    pub start: usize,
    pub middle: usize,
    /// The last stage gives the most that a rate has changed over the step, relative to its clock's value.
    pub end: usize,
}

/// The state of the integration in one run.
pub struct Integration<'a> {
    dynamics: &'a Dynamics,
    /// When the rates or the sampled guards must be looked at again, even if no step has been taken.
    pub next_tick: f64,
    /// The length of step to try first.
    step: f64,
    is_ticking: bool,
    last_resample: f64,
}

impl Dynamics {
    pub(super) fn new(grid: Grid, longest_step: f64) -> Self {
        Self {
            grid,
            longest_step,
            setters: Vec::new(),
            odes: Vec::new(),
            stages: None,
            must_tick: None,
            wake_guards: None,
        }
    }

    /// Returns whether the model runs as it should without an [`Integration`].
    pub fn is_idle(&self) -> bool {
        self.setters.is_empty() && self.must_tick.is_none()
    }
}

impl<'a> Integration<'a> {
    pub fn new(dynamics: &'a Dynamics) -> Self {
        let step = FIRST_STEP * dynamics.longest_step;
        Self { dynamics, next_tick: f64::INFINITY, step, is_ticking: false, last_resample: -1.0 }
    }

    /// Brings the rates up to date. Call it at the start, after each step, and at each tick, before any delay is drawn.
    #[inline]
    pub fn settle(&mut self, run: &mut Run) -> Result<(), RunError> {
        let now = run.now();
        for (setter, clock) in &self.dynamics.setters {
            if run.take_stale(*setter) {
                run.probe(*setter, now).map_err(|error| in_rate(error, clock.clone()))?;
            }
        }
        let Some(must_tick) = self.dynamics.must_tick else { return Ok(()) };
        self.tick(run, must_tick).map_err(|error| in_rate(error, self.dynamics.odes.join(" or ")))
    }

    /// Has the sampled guards evaluated again, at most once an instant, and returns whether it did. One of them may
    /// have come true since the last tick, and be a way out of a time-lock.
    pub fn resample_guards(&mut self, run: &mut Run) -> Result<bool, RunError> {
        let now = run.now();
        let Some(wake_guards) = self.dynamics.wake_guards.filter(|_| self.last_resample < now) else {
            return Ok(false);
        };
        self.last_resample = now;
        run.probe(wake_guards, now).map(|_| true)
    }

    fn tick(&mut self, run: &mut Run, must_tick: usize) -> Result<(), RunError> {
        let now = run.now();
        let was_ticking = self.is_ticking;
        if run.take_stale(must_tick) {
            self.is_ticking = run.probe(must_tick, now)? != 0;
        }
        let is_due = now >= self.next_tick;
        let stages = self.dynamics.stages;
        let is_stale = stages.is_some_and(|stages| run.take_stale(stages.start));
        if !is_due && !is_stale && self.is_ticking == was_ticking {
            return Ok(());
        }
        self.next_tick = match stages {
            Some(stages) if self.is_ticking => self.integrate(run, stages)?,
            Some(stages) => run.probe(stages.start, now).map(|_| f64::INFINITY)?,
            None if self.is_ticking => self.after(now, self.dynamics.longest_step),
            None => f64::INFINITY,
        };
        // What the stages have written themselves does not make them stale.
        stages.map(|stages| run.take_stale(stages.start));
        self.dynamics.wake_guards.map_or(Ok(()), |wake_guards| run.probe(wake_guards, now).map(drop))
    }

    /// Gives each clock with a differential equation its mean rate over a step that is short enough, and returns when
    /// that step ends.
    fn integrate(&mut self, run: &mut Run, stages: Stages) -> Result<f64, RunError> {
        let now = run.now();
        let longest = LONGEST_STEP * self.dynamics.longest_step;
        loop {
            let end = self.after(now, self.step);
            let is_last_try = self.step <= longest * SHORTEST_STEP;
            run.probe(stages.start, now)?;
            let curvature =
                [stages.middle; 2].into_iter().try_for_each(|stage| run.probe(stage, now.midpoint(end)).map(drop));
            // A chord strays from its arc by an eighth of the change in slope, times its length.
            match curvature
                .and_then(|()| run.probe(stages.end, end))
                .map(|curvature| real(curvature) * (end - now) / 8.0)
            {
                Ok(deviation) if is_last_try || deviation <= TOLERANCE => {
                    // Twice the step strays four times as far.
                    self.step = if 4.0 * deviation <= TOLERANCE { longest.min(2.0 * self.step) } else { self.step };
                    return Ok(end);
                }
                // A stage of too long a step can leave the domain of a root or a logarithm.
                Err(error) if is_last_try || !matches!(error.problem, Problem::Fault(_)) => return Err(error),
                Ok(_) | Err(_) => self.step /= 2.0,
            }
        }
    }

    fn after(&self, now: f64, step: f64) -> f64 {
        let grid = self.dynamics.grid;
        grid.snap(now + step).max(now + grid.step()).max(now.next_up())
    }
}

#[cold]
fn in_rate(mut error: RunError, clocks: String) -> RunError {
    if let Problem::Fault(fault) = error.problem {
        error.problem = Problem::InRate { clocks, fault: fault.into() };
    }
    error
}
