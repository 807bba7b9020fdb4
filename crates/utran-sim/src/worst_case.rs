//! The worst-case search: among the scripts of a [`Course`], it looks for those whose runs score highest.
//!
//! It is a local search with restarts, for many targets at once. An `episode` starts from an `opening` or from a script
//! that is known, and climbs by the `moves` for one target. Each of its runs is scored for all targets, as in
//! Arcuri's MIO ("Test suite generation with the Many Independent Objective algorithm", Inf. Softw. Technol. 104, 2018).
//!
//! Episodes come in rounds of a fixed size. Each depends on the seed, its number and the rounds before it, and their
//! results are taken in order. So the outcome is the same on any number of threads.

mod episode;
mod moves;
mod opening;
mod score;
mod shrink;
mod trains;

use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::thread;

use self::episode::{Episode, Harvest, Start};
pub use self::opening::Opening;
use self::score::Scoring;
pub use self::score::{Found, Peak, Series, Target};
pub use self::shrink::{Essence, shrink};
use crate::CancelToken;
use crate::steering::{Course, Dice, Runner, Script};

const EPISODES_IN_ROUND: usize = 8;
/// A target keeps this many scripts to climb on from, besides its best.
const RIVALS: usize = 4;
/// A time that is within this many instants of its ceiling has reached it.
const NEAR: f64 = 16.0;
/// A target with a goal gets this many times the work of one without.
const WEIGHT_OF_GOAL: u64 = 4;

/// A search under way. It can be pursued several times, and keeps what it has found.
pub struct Search {
    scoring: Scoring,
    pursuits: Vec<Pursuit>,
    /// The episodes that are to come first, each with its target if it is for only one.
    planned: Vec<(Option<usize>, Start)>,
    seed: u64,
    episodes: u64,
}

/// How hard a search tries.
pub struct Effort<'a> {
    /// The search ends after about this many steps of the model.
    pub work: u64,
    /// A target is given up after this many runs without progress, and one with a goal after several times as many.
    pub patience: u64,
    pub threads: NonZero<usize>,
    pub cancel: &'a CancelToken,
}

/// What the search knows of one target.
#[derive(Default)]
struct Pursuit {
    best: Option<Found>,
    /// The ends of other climbs, the highest first.
    rivals: Vec<Found>,
    /// How many of the target's own openings have been tried.
    opened: usize,
    work: u64,
    runs_in_vain: u64,
}

impl Search {
    /// Prepares a search whose first run has all trains come at once.
    pub fn new(course: &Course, targets: Vec<Target>, seed: u64) -> Self {
        let length = targets.iter().map(|target| target.length).fold(0.0, f64::max) + course.cycle;
        let planned = vec![(None, Start::Opening(Opening::default(), length))];
        let pursuits = targets.iter().map(|_| Pursuit::default()).collect();
        Self { scoring: Scoring::new(targets), pursuits, planned, seed, episodes: 0 }
    }

    /// Lets the next round make the run of this script up to this time.
    pub fn begin_with(&mut self, script: Arc<Script>, until: f64) {
        self.planned.push((None, Start::Script(script, until)));
    }

    /// Returns the best run so far for the target at this position.
    pub fn best(&self, target: usize) -> Option<&Found> {
        self.pursuits[target].best.as_ref()
    }

    /// Goes on until each target that `is_wanted` is met or given up, or the work is done. `report` is called between
    /// the rounds.
    pub fn pursue(
        &mut self,
        course: &Course,
        is_wanted: &dyn Fn(usize) -> bool,
        effort: &Effort,
        report: &mut dyn FnMut(),
    ) {
        let threads = effort.threads.get().min(EPISODES_IN_ROUND);
        let mut runners = Vec::from_iter((0..threads).map(|_| Runner::new(course)));
        let mut work = 0;
        while work < effort.work && !effort.cancel.is_cancelled() {
            let open = (0..self.pursuits.len()).filter(|it| is_wanted(*it) && self.is_open(*it, course, effort));
            let round = self.plan(open.collect());
            if round.is_empty() {
                break;
            }
            let share = (effort.work - work).max(effort.work / 4) / round.len().max(2) as u64;
            let harvests = self.play(course, &round, share, &mut runners, effort.cancel);
            for ((target, _), harvest) in round.into_iter().zip(harvests) {
                work += harvest.work;
                self.gather(target, harvest);
            }
            report();
        }
    }

    fn is_open(&self, position: usize, course: &Course, effort: &Effort) -> bool {
        let (target, pursuit) = (&self.scoring.targets[position], &self.pursuits[position]);
        let is_met = |best: &Found| match target.goal {
            Some(_) => best.seen.is_some(),
            None => best.time.is_some_and(|time| time.value >= target.ceiling - NEAR * course.instant),
        };
        !pursuit.best.as_ref().is_some_and(is_met) && pursuit.runs_in_vain < effort.patience * target.weight()
    }

    /// Returns the episodes of the next round. The targets that have had the least work get them.
    fn plan(&mut self, mut open: Vec<usize>) -> Vec<(Option<usize>, Start)> {
        if !self.planned.is_empty() {
            return std::mem::take(&mut self.planned);
        }
        open.sort_by_key(|it| self.pursuits[*it].work / self.scoring.targets[*it].weight());
        let mut round = Vec::new();
        for position in open.into_iter().cycle().take(EPISODES_IN_ROUND) {
            let (target, pursuit) = (&self.scoring.targets[position], &mut self.pursuits[position]);
            let mut dice = Dice::new(!self.seed, self.episodes + round.len() as u64);
            let rival = dice.below(pursuit.rivals.len());
            let known = [pursuit.best.as_ref(), pursuit.best.as_ref(), pursuit.rivals.get(rival), None, None];
            let start = match (target.openings.get(pursuit.opened), dice.one_of(known)) {
                // It may meet the target, and then the other episodes of the round would be wasted.
                (_, _) if pursuit.work == 0 && round.iter().any(|(it, _)| *it == Some(position)) => continue,
                (Some(opening), _) => Start::Opening(opening.clone(), target.length),
                (None, Some(known)) => Start::Climb(known.clone()),
                (None, None) => Start::Anew,
            };
            pursuit.opened += 1;
            round.push((Some(position), start));
        }
        round
    }

    /// Plays the episodes of a round, each with about `work` at most.
    fn play(
        &self,
        course: &Course,
        round: &[(Option<usize>, Start)],
        work: u64,
        runners: &mut [Runner],
        cancel: &CancelToken,
    ) -> Vec<Harvest> {
        let bests = Vec::from_iter(self.pursuits.iter().map(|pursuit| pursuit.best.clone()));
        let harvests = Vec::from_iter(round.iter().map(|_| OnceLock::new()));
        let next = AtomicUsize::new(0);
        let play_some = |runner: &mut Runner| {
            let numbers = std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
            for (number, (target, start)) in numbers.map_while(|number| Some((number, round.get(number)?))) {
                let dice = Dice::new(self.seed, self.episodes + number as u64);
                let episode = Episode::new(course, &self.scoring, runner, bests.clone(), dice, work, cancel);
                harvests[number].get_or_init(|| episode.play(*target, start));
            }
        };
        thread::scope(|scope| {
            let mut runners = runners.iter_mut().take(round.len());
            let own = runners.next();
            // If the system refuses a thread, the others do its share.
            runners.for_each(|runner| drop(thread::Builder::new().spawn_scoped(scope, || play_some(runner))));
            own.into_iter().for_each(play_some);
        });
        harvests.into_iter().filter_map(OnceLock::into_inner).collect()
    }

    fn gather(&mut self, target: Option<usize>, Harvest { bests, summit, work, runs }: Harvest) {
        self.episodes += 1;
        if let Some(pursuit) = target.map(|target| &mut self.pursuits[target]) {
            pursuit.work += work;
            pursuit.runs_in_vain += runs;
            if let Some(summit) = summit {
                pursuit.rivals.retain(|rival| rival.height() != summit.height());
                pursuit.rivals.insert(pursuit.rivals.partition_point(|it| it.height() > summit.height()), summit);
                pursuit.rivals.truncate(RIVALS);
            }
        }
        for (pursuit, found) in self.pursuits.iter_mut().zip(bests) {
            let Some(found) = found.filter(|found| found.beats(pursuit.best.as_ref())) else { continue };
            if pursuit.best.as_ref().is_none_or(|best| found.is_well_above(best)) {
                pursuit.runs_in_vain = 0;
            }
            pursuit.best = Some(found);
        }
    }
}

impl Target {
    fn weight(&self) -> u64 {
        if self.goal.is_some() { WEIGHT_OF_GOAL } else { 1 }
    }
}
