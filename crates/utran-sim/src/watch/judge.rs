//! Follows one observable through a run: its states, and the delays between them.

use utran_automata::Operator;
use utran_automata::model::Term;
use utran_automata::question::{Bound, Mitl, Observable};

use super::mitl::{self, History, MAX_STATES, Operation};
use super::signal::Signal;
use super::{Observation, Trajectory, trajectory};
use crate::flows::build::{compare, real};
use crate::flows::{Lowered, Resolution};
use crate::run::Run;
use crate::{Problem, RunError};

/// The most times that a curved signal is sampled during one delay, and during one that has no end.
const MAX_SAMPLES: f64 = 1e4;
const MAX_ENDLESS_SAMPLES: usize = 10_000_000;

/// What a [`Judge`] is to look for.
#[derive(Debug)]
pub struct Task {
    pub kind: Kind,
    /// There is one for each of the observable's terms, in their order. If a cost bounds it, a last signal says whether
    /// the cost is within that bound.
    signals: Vec<Signal>,
    has_cost: bool,
    is_timed: bool,
    /// The last instant that is looked at.
    pub end: f64,
    pub max_steps: Option<u64>,
    resolution: Resolution,
    discretisation: f64,
}

#[derive(Debug)]
pub enum Kind {
    Eventually,
    Always,
    Until,
    Mitl(Vec<Operation>),
    /// The sign is 1 for a maximum, and -1 for a minimum.
    Extreme(f64),
    Trajectory {
        has_filter: bool,
    },
}

/// Decides the value of one observable in one run after another, and reuses its buffers between them.
pub struct Judge<'a> {
    pub task: &'a Task,
    /// The value that each signal had when it was last sampled.
    words: Vec<i64>,
    has_begun: bool,
    extreme: f64,
    history: History,
    series: Vec<Vec<[f64; 2]>>,
}

/// The observation, once it is decided.
pub type Finding = Result<Option<Observation>, RunError>;

/// Returns the observable's bound, or else its formula of MITL, which has its bounds inside it.
pub fn bound(observable: &Observable) -> Result<&Bound, &Mitl> {
    match observable {
        Observable::Mitl(formula) => Err(formula),
        Observable::Eventually(bound, _) | Observable::Always(bound, _) | Observable::Until(bound, ..) => Ok(bound),
        Observable::Minimum(bound, _) | Observable::Maximum(bound, _) | Observable::Trajectory { bound, .. } => {
            Ok(bound)
        }
    }
}

/// Returns the terms that the observable evaluates, with the cost of its bound last if it has one.
pub fn terms(observable: &Observable) -> Vec<&Term> {
    let mut terms = match observable {
        Observable::Eventually(_, term) | Observable::Always(_, term) => vec![term],
        Observable::Minimum(_, term) | Observable::Maximum(_, term) => vec![term],
        Observable::Until(_, meanwhile, goal) => vec![meanwhile, goal],
        Observable::Mitl(formula) => formula.atoms(),
        Observable::Trajectory { series, filter, .. } => series.iter().map(|(_, term)| term).chain(filter).collect(),
    };
    if let Ok(Bound::Cost(cost, _)) = bound(observable) {
        terms.push(cost);
    }
    terms
}

impl Task {
    pub fn new(observable: &Observable, horizon: f64, lowered: &mut Lowered) -> Self {
        let mut terms = terms(observable);
        let resolution = lowered.resolution;
        let (within, max_steps) = match bound(observable) {
            Ok(Bound::Cost(_, limit)) => {
                // A clock that keeps time has given the horizon already.
                let cost = terms.pop().filter(|_| horizon.is_infinite());
                (cost.map(|cost| compare(cost.clone(), Operator::AtMost, Term::Real(*limit))), None)
            }
            Ok(Bound::Steps(steps)) => (None, Some(*steps)),
            Ok(Bound::Time(_)) | Err(_) => (None, None),
        };
        let signals: Vec<_> = terms.into_iter().chain(&within).map(|term| Signal::new(term, lowered)).collect();
        let kind = match observable {
            Observable::Eventually(..) => Kind::Eventually,
            Observable::Always(..) => Kind::Always,
            Observable::Until(..) => Kind::Until,
            Observable::Mitl(formula) => Kind::Mitl(mitl::operations(formula, resolution)),
            Observable::Minimum(..) => Kind::Extreme(-1.0),
            Observable::Maximum(..) => Kind::Extreme(1.0),
            Observable::Trajectory { filter, .. } => Kind::Trajectory { has_filter: filter.is_some() },
        };
        let has_cost = within.is_some();
        let is_timed = signals.iter().any(|signal| signal.is_timed);
        let end = resolution.instant(horizon);
        let discretisation = lowered.dynamics.longest_step;
        Self { kind, signals, has_cost, is_timed, end, max_steps, resolution, discretisation }
    }

    /// Returns whether the observation can miss what happens between two samples. The series of a trajectory do not
    /// count, since they show where they were sampled.
    pub fn is_sampled(&self) -> bool {
        let judged = match self.kind {
            Kind::Trajectory { has_filter } => usize::from(has_filter) + usize::from(self.has_cost),
            _ => self.signals.len(),
        };
        self.signals.iter().rev().take(judged).any(|signal| signal.is_curved)
    }
}

impl<'a> Judge<'a> {
    pub fn new(task: &'a Task) -> Self {
        let words = vec![0; task.signals.len()];
        Self { task, words, has_begun: false, extreme: 0.0, history: History::default(), series: Vec::new() }
    }

    pub fn begin(&mut self) {
        self.has_begun = false;
        self.history.clear();
        self.series.clear();
    }

    /// Looks at the state that the run is in after this many steps.
    #[inline]
    pub fn see_state(&mut self, run: &mut Run, steps: u64) -> Finding {
        let now = run.now();
        let mut is_news = self.task.is_timed || matches!(self.task.kind, Kind::Mitl(_));
        for signal in &self.task.signals {
            is_news |= run.take_stale(signal.probe);
        }
        let found = if is_news { self.sample(run, now, true)? } else { None };
        Ok(found.or_else(|| (Some(steps) == self.task.max_steps).then(|| self.conclude(now))))
    }

    /// Looks at all of the time from now to `until`, in which no step is taken and every clock is linear.
    #[inline]
    pub fn see_delay(&mut self, run: &mut Run, until: f64) -> Finding {
        let mut time = run.now();
        let end = until.min(self.task.end);
        if self.task.is_timed
            && let Some(found) = self.cross(run, &mut time, end)?
        {
            return Ok(Some(found));
        }
        let is_over = until > self.task.end || until.is_infinite();
        Ok(is_over.then(|| self.conclude(if end.is_finite() { end } else { time })))
    }

    /// Returns the observation of a run that fails now, if the run so far decides it.
    pub fn salvage(&mut self, error: &RunError) -> Option<Observation> {
        match &self.task.kind {
            // Time need not pass the bound.
            _ if error.problem == Problem::TimeLock && error.time >= self.task.end => Some(self.conclude(error.time)),
            Kind::Mitl(formula) => self.history.verdict_so_far(formula, error.time).map(Observation::Truth),
            _ => None,
        }
    }

    /// Takes `time` on to `end`, through each instant at which a signal can change its course.
    fn cross(&mut self, run: &mut Run, time: &mut f64, end: f64) -> Finding {
        let Task { signals, resolution: Resolution { grid, .. }, discretisation, .. } = self.task;
        let stride = match signals.iter().any(|signal| signal.is_curved) {
            false => f64::INFINITY,
            true if end.is_finite() => discretisation.max((end - *time) / MAX_SAMPLES),
            true => *discretisation,
        };
        for _ in 0..MAX_ENDLESS_SAMPLES {
            if *time >= end {
                return Ok(None);
            }
            let mut crossing = f64::MAX;
            for probe in signals.iter().filter_map(|signal| signal.crossing) {
                crossing = crossing.min(real(run.probe(probe, *time)?));
            }
            // A bound can differ just before its crossing, at it, and just after it.
            let before = (crossing - grid.step()).min(crossing.next_down());
            let after = time.next_up().max(*time + grid.step());
            let next = if crossing == f64::MAX { end } else { before.min(end) };
            let next = next.min(grid.snap(*time + stride)).max(after);
            if next.is_infinite() {
                return self.ensure_settled(run, *time).map(|()| None);
            }
            *time = next;
            if let Some(found) = self.sample(run, next, false)? {
                return Ok(Some(found));
            }
        }
        Err(run.error(Problem::Unbounded))
    }

    /// Fails unless the signals keep their values for ever. Nothing happens after `time`, and no bound is crossed.
    fn ensure_settled(&mut self, run: &mut Run, time: f64) -> Result<(), RunError> {
        let Kind::Extreme(sign) = self.task.kind else { return Ok(()) };
        let probe = self.task.signals[0].probe;
        let growth = real(run.probe(probe, 2.0 * time + 1.0)?) - real(run.probe(probe, time)?);
        if sign * growth > 0.0 { Err(run.error(Problem::Unbounded)) } else { Ok(()) }
    }

    fn sample(&mut self, run: &mut Run, time: f64, is_state: bool) -> Finding {
        let Task { kind, signals, has_cost, .. } = self.task;
        let (signals, cost) = signals.split_at(signals.len() - usize::from(*has_cost));
        let is_first = !std::mem::replace(&mut self.has_begun, true);
        // The first state counts whatever it costs, so that there always is one.
        let is_spent = cost.first().map(|within| run.probe(within.probe, time)).transpose()? == Some(0);
        if is_spent && !is_first {
            return Ok(Some(self.conclude(time)));
        }
        for (word, signal) in self.words.iter_mut().zip(signals) {
            *word = run.probe(signal.probe, time)?;
        }
        let words = &self.words[..signals.len()];
        let truth = match kind {
            Kind::Eventually => (words[0] != 0).then_some(true),
            Kind::Always => (words[0] == 0).then_some(false),
            Kind::Until => (words[1] != 0 || words[0] == 0).then_some(words[1] != 0),
            Kind::Mitl(formula) if is_state || self.history.is_news(words) => {
                self.history.push(time, words);
                // Looking at each power of two costs no more than twice one look at the end.
                let is_due = self.history.states().is_power_of_two() || self.history.states() > MAX_STATES;
                match is_due.then(|| self.history.verdict_so_far(formula, time)).flatten() {
                    None if self.history.states() > MAX_STATES => return Err(run.error(Problem::TooLong)),
                    verdict => verdict,
                }
            }
            Kind::Mitl(_) => None,
            Kind::Extreme(sign) => {
                let value = real(words[0]);
                self.extreme = if is_first || sign * value > sign * self.extreme { value } else { self.extreme };
                None
            }
            Kind::Trajectory { has_filter } => {
                self.series.resize(words.len() - usize::from(*has_filter), Vec::new());
                for ((series, word), signal) in self.series.iter_mut().zip(words).zip(signals) {
                    trajectory::extend(series, time, real(*word), signal.is_timed);
                }
                if *has_filter && words.last() != Some(&0) {
                    return Ok(Some(self.trajectory(time, true)));
                }
                None
            }
        };
        Ok(truth.map(Observation::Truth).or_else(|| is_spent.then(|| self.conclude(time))))
    }

    /// Returns the observation of a run that is looked at up to `end`, and has not been decided before.
    fn conclude(&mut self, end: f64) -> Observation {
        match &self.task.kind {
            Kind::Eventually | Kind::Until => Observation::Truth(false),
            Kind::Always => Observation::Truth(true),
            Kind::Mitl(formula) => Observation::Truth(self.history.verdict(formula)),
            Kind::Extreme(_) => Observation::Value(self.extreme),
            Kind::Trajectory { has_filter } => self.trajectory(end, !has_filter),
        }
    }

    fn trajectory(&mut self, end: f64, passes: bool) -> Observation {
        for (series, word) in self.series.iter_mut().zip(&self.words) {
            trajectory::extend(series, end, real(*word), false);
            series.iter_mut().for_each(|[time, _]| *time /= self.task.resolution.stretch);
        }
        Observation::Trajectory(Trajectory { series: std::mem::take(&mut self.series), passes })
    }
}
