//! Takes all states of a CPU from one release to the next.

use std::collections::{BTreeMap, BTreeSet};

use super::program::Timetable;
use super::state::{Epoch, Outcome, Pins, State};
use super::zone::Zone;
use crate::timing::meter::Meter;
use crate::timing::ticks::Ticks;

/// To follow a zone costs this much, and this much more for each of its bounds.
const WORK_OF_ZONE: usize = 300;
const WORK_OF_BOUND: usize = 4;
/// At most this many states are kept for one release.
const MAX_STATES: usize = 100_000;
/// A sweep notes at most this many late jobs.
const MAX_SUSPECTS: usize = 1_000;

type Frontier = BTreeMap<State, Vec<Zone>>;

/// A state, and the release that it comes after.
type Stop = (Ticks, State);

/// The states that may lie on a way to a late end of one job.
pub type Corridor = BTreeSet<Stop>;

/// A sweep that is only about one job.
struct Watch<'a> {
    suspect: Suspect,
    corridor: Option<&'a Corridor>,
    /// These have led to a late end of the job.
    late: Corridor,
    /// The moves from one state to another, in the order in which they were made.
    moves: Vec<[Stop; 2]>,
}

/// A job that may be late.
#[derive(Clone, Copy)]
pub struct Suspect {
    pub task: usize,
    pub release: Ticks,
    /// The CPU seems always to be idle just before the release at this time.
    pub calm: Ticks,
}

pub struct Sweep<'a> {
    timetable: &'a Timetable,
    /// A state keeps this many zones apart, and joins any others to those.
    width: usize,
    meter: &'a Meter<'a>,
    frontier: Frontier,
    /// The zones of the frontier have this origin.
    start: Ticks,
    calm: Ticks,
    /// Each task's longest response so far, which has no bound once a job may have overrun.
    responses: Vec<Ticks>,
    pub suspects: Vec<Suspect>,
}

impl<'a> Sweep<'a> {
    pub fn new(timetable: &'a Timetable, width: usize, meter: &'a Meter<'a>) -> Self {
        let frontier = Frontier::from([(State::default(), vec![Zone::origin()])]);
        let responses = vec![Ticks::ZERO; timetable.tasks.len()];
        Self { timetable, width, meter, frontier, start: Ticks(-1), calm: Ticks::ZERO, responses, suspects: Vec::new() }
    }

    /// Returns the longest response of each task, unless a job may overrun or the sweep is given up.
    pub fn until_it_repeats(&mut self, is_worth_it: impl Fn(&Self) -> bool) -> Option<Vec<Ticks>> {
        let first = self.timetable.next_release(self.timetable.settled);
        let mut seen = Frontier::new();
        while !self.frontier.is_empty() {
            is_worth_it(self).then(|| self.advance(&Pins::new(), None))??;
            let is_new_round =
                |first: Ticks| self.start >= first && (self.start - first).0 % self.timetable.hyperperiod.0 == 0;
            if first.is_some_and(is_new_round) {
                self.drop_repetitions(&mut seen)?;
            }
        }
        self.responses.iter().all(|response| response.is_bounded()).then(|| self.responses.clone())
    }

    /// Returns the share of the first hyperperiod that has been followed.
    pub fn share_done(&self) -> f64 {
        self.start.0 as f64 / (self.timetable.settled + self.timetable.hyperperiod).0 as f64
    }

    /// Drops what has been followed from the same place in an earlier hyperperiod. That fails if it has a job that is
    /// released only once, which would be older this time and may never end.
    fn drop_repetitions(&mut self, seen: &mut Frontier) -> Option<()> {
        for (state, zones) in &mut self.frontier {
            let (known, count) = (seen.entry(state.clone()).or_default(), zones.len());
            self.meter.spend(known.len() * zones.iter().map(Zone::size).sum::<usize>());
            zones.retain(|zone| !known.iter().any(|it| it.includes(zone)));
            known.extend(zones.iter().cloned());
            let mut tasks = self.timetable.tasks.iter().enumerate();
            if zones.len() < count && tasks.any(|(task, it)| it.period.is_none() && state.has_job_of(task)) {
                return None;
            }
        }
        self.frontier.retain(|_, zones| !zones.is_empty());
        Some(())
    }

    /// Returns the ways on which the suspect is late if some times are pinned, unless there is none. Only those within
    /// any corridor are followed.
    pub fn ways_to(mut self, suspect: Suspect, pins: &Pins, corridor: Option<&Corridor>) -> Option<Corridor> {
        let mut watch = Watch { suspect, corridor, late: Corridor::new(), moves: Vec::new() };
        self.start = suspect.calm - Ticks::ONE;
        let next_job = self.timetable.tasks[suspect.task].next_release(suspect.release + Ticks::ONE);
        while !self.frontier.is_empty() && next_job.is_none_or(|release| self.start < release) {
            self.advance(pins, Some(&mut watch))?;
            if self.start >= suspect.release {
                self.frontier.retain(|state, _| state.has_job_of(suspect.task));
            }
        }
        let Watch { mut late, moves, .. } = watch;
        for [from, to] in moves.into_iter().rev() {
            late.extend(late.contains(&to).then_some(from));
        }
        (!late.is_empty()).then_some(late)
    }

    /// Takes the frontier past the next release.
    fn advance(&mut self, pins: &Pins, mut watch: Option<&mut Watch>) -> Option<()> {
        let end = self.timetable.next_release(self.start + Ticks::ONE);
        let epoch = Epoch { timetable: self.timetable, pins, ranks_equals: watch.is_some(), start: self.start, end };
        let (mut next, mut outcomes, mut is_calm) = (Frontier::new(), Vec::new(), true);
        self.meter.spend(WORK_OF_BOUND * self.timetable.tasks.len());
        while let Some((state, zones)) = self.frontier.pop_first() {
            if self.meter.is_spent() || self.frontier.len() + next.len() > MAX_STATES {
                return None;
            }
            for zone in zones {
                let size = zone.size();
                epoch.follow(&state, zone, &mut outcomes);
                self.meter.spend(outcomes.len() * (WORK_OF_ZONE + WORK_OF_BOUND * size));
                for outcome in outcomes.drain(..) {
                    let (task, release, response) = match outcome {
                        Outcome::Rest { state: reached, zone, is_after_release } => {
                            is_calm &= !is_after_release || state.is_idle();
                            if let Some(Watch { corridor, moves, .. }) = &mut watch {
                                let stop = (end.filter(|_| is_after_release).unwrap_or(self.start), reached.clone());
                                if corridor.is_some_and(|corridor| !corridor.contains(&stop)) {
                                    continue;
                                }
                                moves.push([(self.start, state.clone()), stop]);
                            }
                            let frontier = if is_after_release { &mut next } else { &mut self.frontier };
                            add(frontier.entry(reached).or_default(), zone, self.width);
                            continue;
                        }
                        Outcome::Ends { task, release, response } => (task, release, response),
                        Outcome::Overruns { task, release } => (task, release, Ticks::UNBOUNDED),
                    };
                    let is_late = self.timetable.tasks[task].deadline.is_some_and(|deadline| response > deadline);
                    self.responses[task] = self.responses[task].max(response);
                    match &mut watch {
                        Some(Watch { suspect, late, .. }) if is_late && suspect.is(task, release) => {
                            late.insert((self.start, state.clone()));
                        }
                        None if is_late => self.suspect(task, release),
                        Some(_) | None => {}
                    }
                }
            }
        }
        (self.frontier, self.start) = (next, end.unwrap_or(self.start));
        self.calm = if is_calm { self.start } else { self.calm };
        Some(())
    }

    fn suspect(&mut self, task: usize, release: Ticks) {
        if self.suspects.len() < MAX_SUSPECTS && !self.suspects.iter().rev().any(|it| it.is(task, release)) {
            self.suspects.push(Suspect { task, release, calm: self.calm });
        }
    }
}

impl Suspect {
    fn is(&self, task: usize, release: Ticks) -> bool {
        (self.task, self.release) == (task, release)
    }
}

fn add(zones: &mut Vec<Zone>, zone: Zone, width: usize) {
    if zones.iter().any(|known| known.includes(&zone)) {
        return;
    }
    zones.retain(|known| !zone.includes(known));
    let is_full = zones.len() >= width;
    match zones.iter_mut().filter(|_| is_full).min_by_key(|known| known.distance(&zone)) {
        Some(nearest) => nearest.join(&zone),
        None => zones.push(zone),
    }
}
