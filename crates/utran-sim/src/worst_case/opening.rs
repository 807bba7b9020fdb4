//! The scripts that climbs start from. Each is a critical instant: all trains come at once, just after some have begun
//! work that will be in the way of the others.

use std::sync::Arc;

use super::Target;
use super::episode::{Episode, Trial};
use super::moves::{Aim, Lever, Point};
use super::trains::Approach;
use crate::steering::{Base, Course, Dice, Script, Site};

/// A blocker is brought to its place in at most this many runs.
const TRIES: usize = 10;

/// Says how a critical instant is to be set up.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Opening {
    /// Work begins at each of these sites in turn, and the last just before all other trains come.
    pub blockers: Vec<usize>,
    /// This train comes this much later than the others.
    pub straggler: Option<(usize, f64)>,
    /// These trains have their longest gaps.
    pub sluggish: Vec<usize>,
    /// Whether work takes its shortest time before the instant.
    pub is_calm_before: bool,
    /// Work begins at the first of these sites just before it next does at the second, after the instant. The sluggish
    /// trains have had an event before the instant.
    pub ambush: Option<[usize; 2]>,
}

/// An opening, with what is left to chance in it.
struct Layout<'a> {
    opening: &'a Opening,
    instant: f64,
    disorder: f64,
    /// The share of the trains that come at any time, and not at the instant.
    astray: f64,
    approach: Approach,
    /// Whether the blockers take their shortest times on the way to their sites.
    hurries: bool,
}

impl Episode<'_, '_> {
    /// Makes the run of an opening, for this long after its instant.
    pub fn open(&mut self, opening: &Opening, length: f64) -> Option<Trial> {
        let instant = self.course.earliest_instant(opening);
        let layout = Layout { opening, instant, disorder: 0.0, astray: 0.0, approach: Approach::Quiet, hurries: true };
        self.lay_out(&layout, length)
    }

    /// Makes the run of a random opening, which may borrow from one of the target's own.
    pub fn open_anyhow(&mut self, target: &Target) -> Option<Trial> {
        let (course, dice) = (self.course, &mut self.dice);
        let own = target.openings.get(dice.below(2 * target.openings.len()));
        let mut opening = own.cloned().unwrap_or_default();
        let rivals = (0..course.trains.len()).filter(|train| Some(*train) != target.victim);
        let rivals = Vec::from_iter(rivals);
        for _ in 0..dice.one_of([0, 1, 1, 2]) {
            let site = dice.among(&rivals).and_then(|train| dice.among(&course.trains[train].work));
            let site = site.filter(|site| opening.blockers.iter().all(|it| course.train(*it) != course.train(*site)));
            opening.blockers.splice(..0, site);
        }
        let straggler = if dice.chance(0.7) { target.victim } else { dice.among(&rivals) };
        let any_delay = course.on_ticks(dice.share() * target.length / 2.0);
        let delay = dice.one_of([0.0, 0.0, course.instant, any_delay]);
        opening.straggler = opening.straggler.filter(|_| dice.chance(0.5)).or(straggler.map(|train| (train, delay)));
        opening.is_calm_before = dice.chance(0.3);
        let layout = Layout {
            instant: course.any_instant(&opening, target, dice),
            opening: &opening,
            disorder: dice.one_of([0.0, 0.0, 0.0, 0.1, 0.3, 1.0]),
            astray: dice.one_of([0.0, 0.0, 0.2, 0.6]),
            approach: dice.one_of([Approach::Quiet, Approach::Quiet, Approach::Busy]),
            hurries: dice.chance(0.5),
        };
        let length = target.length * dice.one_of([1.0, 1.0, 1.0, 4.0]);
        self.lay_out(&layout, length)
    }

    fn lay_out(&mut self, layout: &Layout, length: f64) -> Option<Trial> {
        let &Layout { opening, instant, disorder, .. } = layout;
        let course = self.course;
        let from = if opening.is_calm_before { instant } else { 0.0 };
        let base = Base::Harsh { from, disorder, seed: self.dice.below(usize::MAX) as u64 };
        let mut script = Script { base, ..Script::default() };
        for train in 0..course.trains.len() {
            let is_sluggish = opening.sluggish.contains(&train);
            let (time, approach) = match opening.straggler {
                Some((straggler, delay)) if straggler == train && is_sluggish => (instant + delay, Approach::Quiet),
                Some((straggler, delay)) if straggler == train => (instant + delay, Approach::Busy),
                _ if is_sluggish => (instant, Approach::Quiet),
                _ if self.dice.chance(layout.astray) => {
                    (course.on_ticks(self.dice.share() * (instant + length / 2.0)), layout.approach)
                }
                _ => (instant, layout.approach),
            };
            course.place_work(&mut script, train, time, approach);
        }
        for gap in opening.sluggish.iter().filter_map(|train| course.trains[*train].gap) {
            script.rules.insert(gap, course.sites()[gap].mild);
        }
        let mut before = instant;
        for &site in opening.blockers.iter().rev() {
            (script, before) = self.put_in_the_way(script, site, before - course.instant, layout.hurries)?;
        }
        let trial = self.try_out(script, instant + length)?;
        let Some([site, awaited]) = opening.ambush else { return Some(trial) };
        let Some(draw) = trial.draws.iter().find(|draw| draw.site == awaited && draw.at >= instant) else {
            return Some(trial);
        };
        let (script, _) = self.put_in_the_way(Script::clone(&trial.script), site, draw.at - course.instant, false)?;
        self.try_out(script, instant + length)
    }

    /// Changes the script so that work begins at the site at this time, as nearly as it can. Returns the script, and
    /// when the train of that work has its event.
    fn put_in_the_way(&mut self, mut script: Script, site: usize, time: f64, hurries: bool) -> Option<(Script, f64)> {
        let course = self.course;
        let Some(train) = course.train(site) else { return Some((script, time)) };
        let mut lead = 0.0;
        for &step in &course.trains[train].work {
            let Site { harsh, mild, .. } = course.sites()[step];
            let value = if step < site && hurries { mild } else { harsh };
            script.rules.insert(step, value);
            lead += if step < site { value } else { 0.0 };
        }
        // Other work may hold it up on its way.
        for start in [1.0, 2.0, 8.0].map(|times| time - times * lead - (times - 1.0) * course.tick) {
            course.place_work(&mut script, train, start, Approach::Quiet);
            let trial = self.try_out(script.clone(), time)?;
            let Some(draw) = trial.draws.iter().rfind(|draw| draw.site == site && draw.at >= start) else { continue };
            let aim = Aim { site, nth: draw.nth, point: Point::Start, time, lever: Lever::Work };
            let trial = self.home_in(trial, aim, TRIES, &mut |_| {});
            let events = trial.draws.iter().filter_map(|draw| course.release_after(draw));
            let event = events.rev().find(|event| event.train == train && event.at <= time);
            return Some((Arc::unwrap_or_clone(trial.script), event.map_or(time, |event| event.at)));
        }
        Some((script, time))
    }
}

impl Course {
    fn train(&self, site: usize) -> Option<usize> {
        self.sites()[site].train
    }

    /// Returns the first time at which all trains can have come, and the blockers can have got to their sites.
    fn earliest_instant(&self, Opening { blockers, sluggish, ambush, .. }: &Opening) -> f64 {
        let way_to = |site: &usize| {
            let steps = self.train(*site).into_iter().flat_map(|train| &self.trains[train].work);
            steps.filter(|step| *step < site).map(|step| self.sites()[*step].harsh).sum::<f64>() + self.tick
        };
        let start = self.trains.iter().map(|train| self.earliest_start(train, self.start)).fold(self.start, f64::max);
        let gaps = sluggish.iter().filter_map(|train| self.trains[*train].gap).map(|gap| self.sites()[gap].mild);
        start + gaps.filter(|_| ambush.is_some()).fold(0.0, f64::max) + 2.0 * blockers.iter().map(way_to).sum::<f64>()
    }

    /// Returns a time for a critical instant. It is often that of an event of some train, since that may have no choice.
    fn any_instant(&self, opening: &Opening, target: &Target, dice: &mut Dice) -> f64 {
        let earliest = self.earliest_instant(opening);
        let share = dice.share();
        let [sooner, later, far] = [self.start - earliest, target.length, self.cycle].map(|by| earliest + by * share);
        let time = self.on_ticks(dice.one_of([earliest, earliest, sooner, later, far, far]));
        let any = dice.below(self.trains.len());
        let Some(train) = self.trains.get(target.victim.filter(|_| dice.chance(0.6)).unwrap_or(any)) else {
            return 0.0;
        };
        let first = &self.sites()[train.offset];
        let gap = train.gap.map(|gap| &self.sites()[gap]).filter(|gap| gap.is_fixed());
        let rounds = gap.map_or(0.0, |gap| ((time - first.high()) / gap.usual).ceil().max(0.0) * gap.usual);
        let jitter = train.jitter.map_or(0.0, |jitter| self.sites()[jitter].mild);
        let is_free = train.gap.is_some() && gap.is_none();
        if is_free { time } else { rounds + first.nearest(time - rounds - jitter) + jitter }
    }
}
