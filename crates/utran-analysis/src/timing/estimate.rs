//! What the analysis assumes of every task while it bounds one of them.
//!
//! The estimate starts at 0 and only grows. Once a whole round leaves it as it is, it is true: the first of its bounds
//! that a run broke would have been derived from others, which all held until then.

use utran_graph::{ActorId, TiVec};

use super::releases::Arrivals;
use super::restarts::Aborts;
use super::ticks::{Count, MANY, Ticks};
use super::work::Work;

#[derive(Clone)]
pub struct Estimate {
    pub tasks: TiVec<ActorId, OfTask>,
    pub units: Vec<OfUnit>,
    pub steps: Vec<OfStep>,
}

/// Here and below, an instant counts from the nominal release of its job.
#[derive(Clone, Copy, Default)]
pub struct OfTask {
    pub arrivals: Arrivals,
    /// The latest end of a job.
    pub response: Ticks,
    /// The latest end of a job, were it not for a firm deadline.
    pub uncut_response: Ticks,
    /// The most work of a job, with all its restarts.
    pub work: Work,
    /// The most CPU time of a job, were it not for its budget.
    pub uncut_cpu: Ticks,
    /// The most CPU time that a job needs before it next loses its place among equals.
    pub burst: Ticks,
}

#[derive(Clone, Copy, Default)]
pub struct OfUnit {
    pub aborts: Aborts,
    /// The most work of all attempts and rollbacks, without that of compensations.
    pub work: Work,
    pub end: Ticks,
    /// The longest time from its first start to its end, which comes after any recovery.
    pub span: Ticks,
    pub recovery: Ticks,
}

#[derive(Clone, Copy, Default)]
pub struct OfStep {
    /// The latest instant at which the step has its lock.
    pub grant: Ticks,
    pub end: Ticks,
    /// The longest time from its start to its end.
    pub span: Ticks,
    /// The longest time from its start until it has its lock, and from then until its end.
    pub wait: Ticks,
    pub service: Ticks,
    /// The longest time for which its lock is held.
    pub hold: Ticks,
}

/// Raises the values of an estimate in one round.
pub struct Growth {
    pub pace: Pace,
    pub has_grown: bool,
}

/// How far a value is raised beyond what has been found. The later ones make sure that the rounds end.
#[derive(Clone, Copy)]
pub enum Pace {
    Exact,
    Doubled,
    Unbounded,
}

impl Estimate {
    /// Takes every time to have no bound.
    pub fn forget_times(&mut self) {
        let any = Ticks::UNBOUNDED;
        self.tasks.iter_mut().for_each(|task| *task = OfTask { response: any, uncut_response: any, ..*task });
        self.units.iter_mut().for_each(|unit| *unit = OfUnit { end: any, span: any, recovery: any, ..*unit });
        self.steps.fill(OfStep::UNKNOWN);
    }
}

impl OfStep {
    pub const UNKNOWN: Self = {
        let any = Ticks::UNBOUNDED;
        Self { grant: any, end: any, span: any, wait: any, service: any, hold: any }
    };
}

impl Pace {
    /// Returns the pace of a round, once this share of the budget is spent. Rounds that cost much speed up sooner.
    pub fn of_round(round: usize, spent: f64) -> Self {
        match round {
            0..3 => Self::Exact,
            3..30 if spent < 0.2 => Self::Exact,
            3..5 => Self::Doubled,
            5..60 if spent < 0.4 => Self::Doubled,
            _ => Self::Unbounded,
        }
    }
}

impl Growth {
    pub fn raise(&mut self, assumed: &mut Ticks, found: Ticks) {
        if found > *assumed {
            self.has_grown = true;
            *assumed = match self.pace {
                Pace::Exact => found,
                Pace::Doubled => found + found,
                Pace::Unbounded => Ticks::UNBOUNDED,
            };
        }
    }

    pub fn raise_count(&mut self, assumed: &mut Count, found: Count) {
        if found > *assumed {
            self.has_grown = true;
            *assumed = match self.pace {
                Pace::Exact | Pace::Doubled => found,
                Pace::Unbounded => MANY,
            };
        }
    }
}
