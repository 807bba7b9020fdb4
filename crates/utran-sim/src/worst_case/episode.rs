//! One piece of a search, which a thread does on its own: a start, and a climb from there.

use std::ops::RangeInclusive;
use std::sync::Arc;

use super::moves::{Aim, Mover};
use super::score::Scoring;
use super::{Found, Opening, Target};
use crate::CancelToken;
use crate::steering::{Course, Dice, Draw, Limit, Runner, Script};

/// A climb ends after this many runs, or after this many that have got it no higher.
const MAX_RUNS: u64 = 200;
const MAX_RUNS_IN_VAIN: u64 = 40;
/// It also ends after this much work, so that a round takes a moment.
const MAX_WORK: u64 = 400_000;
/// A climb that starts anew takes the best of this many openings.
const OPENINGS: usize = 4;
/// A move takes at most this many runs to make two things coincide.
const TRIES: usize = 3;
/// Making and scoring a run costs about as much as this many of its steps.
const OVERHEAD: u64 = 50;

/// What an episode begins with.
#[derive(Debug, Clone)]
pub enum Start {
    /// The run of this script is made up to this time, and that is all.
    Script(Arc<Script>, f64),
    /// The run of this opening is made for this long after its instant, and that is all.
    Opening(Opening, f64),
    /// It climbs on from here.
    Climb(Found),
    /// It climbs from a random opening.
    Anew,
}

/// What an episode has found.
pub struct Harvest {
    /// The best run for each target, which may be the one that was known before.
    pub bests: Vec<Option<Found>>,
    /// Where the climb has ended.
    pub summit: Option<Found>,
    pub work: u64,
    pub runs: u64,
}

/// A run that has been made.
#[derive(Clone)]
pub struct Trial {
    pub script: Arc<Script>,
    pub until: f64,
    pub draws: Arc<[Draw]>,
    /// What it scores for the target of the episode.
    found: Option<Found>,
}

pub struct Episode<'a, 'r> {
    pub course: &'a Course,
    pub dice: Dice,
    scoring: &'a Scoring,
    runner: &'a mut Runner<'r>,
    cancel: &'a CancelToken,
    target: Option<usize>,
    most_work: u64,
    harvest: Harvest,
}

impl<'a, 'r> Episode<'a, 'r> {
    pub fn new(
        course: &'a Course,
        scoring: &'a Scoring,
        runner: &'a mut Runner<'r>,
        bests: Vec<Option<Found>>,
        dice: Dice,
        most_work: u64,
        cancel: &'a CancelToken,
    ) -> Self {
        let harvest = Harvest { bests, summit: None, work: 0, runs: 0 };
        Self { course, dice, scoring, runner, cancel, target: None, most_work, harvest }
    }

    pub fn play(mut self, target: Option<usize>, start: &Start) -> Harvest {
        self.target = target;
        let scoring = self.scoring;
        let target = target.map(|target| &scoring.targets[target]);
        let summit = match (start, target) {
            (Start::Script(script, until), _) => self.try_out(Script::clone(script), *until),
            (Start::Opening(opening, length), _) => self.open(opening, *length),
            (Start::Climb(found), Some(target)) => {
                let foot = self.try_out(Script::clone(&found.script), end_of_next_run(target, found));
                foot.map(|foot| self.climb(target, foot))
            }
            (Start::Anew, Some(target)) => {
                let openings = Vec::from_iter((0..OPENINGS).filter_map(|_| self.open_anyhow(target)));
                let foot = openings.into_iter().reduce(|best, next| if best.is_below(&next) { next } else { best });
                foot.map(|foot| self.climb(target, foot))
            }
            (Start::Climb(_) | Start::Anew, None) => None,
        };
        // An episode counts for something even if it has made no run, so that a search comes to an end.
        let Harvest { bests, work, runs, .. } = self.harvest;
        Harvest { bests, summit: summit.and_then(|it| it.found), work: work + OVERHEAD, runs: runs.max(1) }
    }

    /// Makes a run and scores it for every target. There is none if it fails, or if the work is done.
    pub fn try_out(&mut self, script: Script, until: f64) -> Option<Trial> {
        let work = self.most_work.checked_sub(self.harvest.work).filter(|_| !self.cancel.is_cancelled())?;
        let script = Arc::new(script);
        let mut peaks = self.scoring.no_peaks();
        let stop = || self.cancel.is_cancelled();
        let limit = Limit { time: until, work };
        let draws = self.runner.run(&script, limit, &stop, |sample| self.scoring.note(&mut peaks, sample));
        self.harvest.work += self.runner.work() + OVERHEAD;
        self.harvest.runs += 1;
        let draws = draws.ok()?.into();
        let until = until.min(self.runner.now());
        // The instant in which the work has run out may be one that never ends.
        let is_whole = |found: &Found| self.runner.work() < work || found.at() < self.runner.now();
        let score = |target| self.scoring.score(target, (&script, until), &peaks, self.runner.sightings());
        for (target, best) in self.harvest.bests.iter_mut().enumerate() {
            let found = score(target);
            if found.beats(best.as_ref()) && is_whole(&found) {
                *best = Some(found);
            }
        }
        Some(Trial { found: self.target.map(score), script, until, draws })
    }

    /// Brings a point to its aim, by at most so many runs, and returns the run that comes nearest. `see` is shown each.
    ///
    /// Each step assumes that the point moves as far as it is pulled. If it is held up, the next pull is harder, and if
    /// it gets further off, gentler.
    pub fn home_in(&mut self, mut from: Trial, mut aim: Aim, tries: usize, see: &mut dyn FnMut(&Trial)) -> Trial {
        let mut force = 1.0;
        for _ in 0..tries {
            let Some((position, miss)) = aim.miss(self.course, &from.draws).filter(|(_, miss)| *miss != 0.0) else {
                break;
            };
            let mut script = Script::clone(&from.script);
            let delta = if force == 1.0 { miss } else { self.course.rounded(miss * force) };
            let moved = aim.pull(self.course, &mut script, &from.draws, position, delta);
            let Some(trial) = (script != *from.script).then(|| self.try_out(script, from.until)).flatten() else {
                break;
            };
            see(&trial);
            match moved.miss(self.course, &trial.draws) {
                _ if moved.nth == usize::MAX => return trial,
                Some((_, left)) if left == miss => (from, aim, force) = (trial, moved, force * 2.0),
                Some((_, left)) if left.abs() < miss.abs() => (from, aim, force) = (trial, moved, 1.0),
                Some(_) | None => force /= 2.0,
            }
        }
        from
    }

    /// Tries moves, and keeps each that gets no lower. So it also wanders across a plateau.
    fn climb(&mut self, target: &Target, mut current: Trial) -> Trial {
        let mut last_gain = self.harvest.runs;
        for _ in 0..4 * MAX_RUNS {
            let Harvest { runs, work, .. } = self.harvest;
            let is_spent = runs >= MAX_RUNS.min(last_gain + MAX_RUNS_IN_VAIN) || work >= MAX_WORK.min(self.most_work);
            let Some(found) = current.found.as_ref().filter(|found| found.seen.is_none() && !is_spent) else { break };
            let from = Trial { until: end_of_next_run(target, found), ..current.clone() };
            let window = self.window(target, found);
            let moves = self.dice.one_of([1, 1, 1, 1, 2, 3]);
            let mut script = Script::clone(&from.script);
            let mut mover = Mover::new(self.course, &from.draws, window, &mut self.dice);
            let aims = Vec::from_iter((0..moves).filter_map(|_| mover.make(&mut script)));

            let before = current.clone();
            let mut see = |trial: &Trial| {
                if !trial.is_below(&current) {
                    current = trial.clone();
                }
            };
            let changed = if script == *from.script { Some(from) } else { self.try_out(script, from.until) };
            let Some(changed) = changed else { continue };
            see(&changed);
            aims.into_iter().fold(changed, |from, aim| self.home_in(from, aim, TRIES, &mut see));
            if before.is_below(&current) {
                last_gain = self.harvest.runs;
            }
        }
        current
    }

    /// Returns the part of a run that has earned its score. If no time says which that is, it is any part.
    fn window(&mut self, target: &Target, found: &Found) -> RangeInclusive<f64> {
        let length = target.length * libm::exp2(-6.0 * self.dice.share());
        let end = found.until * self.dice.share();
        let of_time = found.time.map(|time| time.at - time.value..=time.at);
        let of_level = found.level.map(|level| level.at - length..=level.at + length / 2.0);
        let earned = if self.dice.chance(0.7) { of_time.or(of_level) } else { of_level.or(of_time) };
        let chance = if found.time.is_some() { 0.95 } else { 0.5 };
        earned.filter(|_| self.dice.chance(chance)).unwrap_or(end - length..=end)
    }
}

impl Trial {
    fn is_below(&self, other: &Self) -> bool {
        self.found.as_ref().map(Found::height) < other.found.as_ref().map(Found::height)
    }
}

/// Returns a time up to which a run like this one must be made, to see whether it scores higher.
fn end_of_next_run(target: &Target, found: &Found) -> f64 {
    let after_time = found.time.map(|time| {
        let to_ceiling = (target.ceiling - time.value).min(target.length / 2.0);
        time.at + time.value.max(to_ceiling)
    });
    let after_level = found.level.map(|level| level.at + target.length);
    after_time.into_iter().chain(after_level).reduce(f64::max).unwrap_or(found.until.max(target.length))
}
