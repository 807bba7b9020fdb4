//! The changes that a climb tries on a script. They are made near the part of its run that has earned the score.
//!
//! A worst case is mostly a matter of extremes and of coincidences. So most moves either put a draw at an end of its
//! range, or make one thing happen in the same instant as another, just before it or just after it.

use std::ops::RangeInclusive;

use super::trains::{Approach, Release};
use crate::steering::{Base, Course, Dice, Draw, Kind, Script, TOGETHER};

/// A point in the life of a drawn time.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Point {
    Start,
    End,
    /// The deadline of the event that the time leads up to.
    Deadline,
}

/// What is changed first to move a point.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Lever {
    /// The times of the work that comes before it.
    Work,
    /// The event that has set the work off.
    Event,
}

/// The wish that a point of one draw should be at a certain time.
#[derive(Debug, Clone, Copy)]
pub struct Aim {
    pub site: usize,
    pub nth: usize,
    pub point: Point,
    pub time: f64,
    pub lever: Lever,
}

/// Changes the script of one run.
pub struct Mover<'a> {
    course: &'a Course,
    draws: &'a [Draw],
    dice: &'a mut Dice,
    /// The time that has earned the score.
    window: RangeInclusive<f64>,
    /// The time in which changes are made, which is that and some before it.
    zone: RangeInclusive<f64>,
    /// The draws that reach into the zone.
    near: Vec<&'a Draw>,
}

impl<'a> Mover<'a> {
    pub fn new(course: &'a Course, draws: &'a [Draw], window: RangeInclusive<f64>, dice: &'a mut Dice) -> Self {
        let (start, end) = window.clone().into_inner();
        let length = end - start + course.tick;
        let zone = start - length * dice.one_of([0.01, 0.01, 0.3, 1.0, 1.0, 4.0])..=end;
        let reaches_in = |draw: &&Draw| {
            let last = draw.end.unwrap_or(draw.at + if course.sites()[draw.site].is_time() { draw.value } else { 0.0 });
            draw.at <= end && last >= *zone.start()
        };
        let near = draws.iter().filter(reaches_in).collect();
        Self { course, draws, dice, window, zone, near }
    }

    /// Makes one move. A move that makes two things coincide is only begun, and its aim is returned.
    pub fn make(&mut self, script: &mut Script) -> Option<Aim> {
        match self.dice.below(20) {
            0..=6 => return self.coincidence(),
            7..=10 => self.redraw(script, |kind| kind != Kind::Precedence),
            11 | 12 => self.redraw(script, |kind| matches!(kind, Kind::Precedence | Kind::Choice)),
            13 => self.change_rule(script),
            14 => self.scatter(script),
            15 | 16 => self.gather(script),
            17 => self.move_together(script),
            _ => return self.nudge(),
        };
        None
    }

    /// Gives one draw another value. The next time of a train may make up for the change.
    fn redraw(&mut self, script: &mut Script, is_wanted: impl Fn(Kind) -> bool) -> Option<()> {
        let draw = self.any_free(is_wanted)?;
        let site = &self.course.sites()[draw.site];
        let mut tries = std::iter::repeat_with(|| site.legal(site.any(self.dice, draw.count), draw.count)).take(4);
        let value = tries.find(|value| *value != draw.value)?;
        script.values.insert((draw.site, draw.nth), value);
        let is_next = |next: &&Draw| {
            next.at >= draw.at + draw.value && next.site != draw.site && self.train_of(next) == site.train
        };
        let next = self.draws.iter().find(is_next).filter(|it| self.course.sites()[it.site].kind == site.kind)?;
        (site.is_time() && self.dice.chance(0.25)).then(|| self.course.stretch(script, next, draw.value - value));
        Some(())
    }

    /// Gives all draws of a site, or all the work of a train, the same kind of value.
    fn change_rule(&mut self, script: &mut Script) -> Option<()> {
        let draw = self.any_free(|kind| kind != Kind::Offset)?;
        let site = &self.course.sites()[draw.site];
        let Some(train) = site.train.filter(|_| site.kind == Kind::Work && self.dice.chance(0.5)) else {
            script.set_rule(draw.site, site.any(self.dice, draw.count));
            return Some(());
        };
        let is_harsh = self.dice.chance(0.6);
        for &step in &self.course.trains[train].work {
            let site = &self.course.sites()[step];
            script.set_rule(step, if is_harsh { site.harsh } else { site.mild });
        }
        Some(())
    }

    /// Changes many draws at once: all that the script leaves to chance, or some of those in the zone.
    fn scatter(&mut self, script: &mut Script) -> Option<()> {
        if let Base::Harsh { seed, disorder, .. } = &mut script.base
            && *disorder > 0.0
            && self.dice.chance(0.3)
        {
            *seed = self.dice.below(usize::MAX) as u64;
            return Some(());
        }
        let (share, is_harsh) = (self.dice.one_of([0.2, 0.5, 1.0]), self.dice.chance(0.4));
        let from = self.dice.among(&self.near)?.at;
        for draw in self.near.iter().filter(|draw| is_harsh || draw.at >= from) {
            let site = &self.course.sites()[draw.site];
            if !site.is_fixed() && (site.kind == Kind::Work || !is_harsh) && self.dice.chance(share) {
                let value = if is_harsh { site.harsh } else { site.any(self.dice, draw.count) };
                script.values.insert((draw.site, draw.nth), value);
            }
        }
        Some(())
    }

    /// Lets some of the trains come together, at a time at which something happens.
    fn gather(&mut self, script: &mut Script) -> Option<()> {
        let time = self.any_time()?;
        let count = self.course.trains.len();
        let (share, one) = (self.dice.one_of([0.0, 0.0, 0.3, 0.7]), self.dice.below(count));
        let approach = self.dice.one_of([Approach::Quiet, Approach::Busy]);
        for train in 0..count {
            if train == one || self.dice.chance(share) {
                self.course.place_work(script, train, time, approach);
            }
        }
        Some(())
    }

    /// Moves events that coincide, and maybe those after them, so that they go on doing so.
    fn move_together(&mut self, script: &mut Script) -> Option<()> {
        let releases = self.near.iter().filter_map(|draw| self.course.release_after(draw));
        let mut releases = Vec::from_iter(releases.filter(|release| self.zone.contains(&release.at)));
        let leader = self.dice.among(&releases)?;
        let delta = self.any_time()? - leader.at;
        let near = TOGETHER * self.course.instant;
        let last = if self.dice.chance(0.5) { leader.at + near } else { f64::INFINITY };
        releases.retain(|release| (leader.at - near..=last).contains(&release.at));
        releases.sort_by_key(|release| (release.train, release.nth));
        releases.dedup_by_key(|release| release.train);
        for release in releases {
            self.course.shift(script, self.draws, release, delta);
        }
        Some(())
    }

    /// Aims a point at the time of another.
    fn coincidence(&mut self) -> Option<Aim> {
        let aim = self.any_point()?;
        let time = match aim.point {
            Point::Start | Point::End => self.any_time()?,
            Point::Deadline if self.dice.chance(0.3) => self.any_time()?,
            Point::Deadline => {
                let deadlines = self.near.iter().filter_map(|draw| self.course.time_of(draw, Point::Deadline));
                self.dice.among(&Vec::from_iter(deadlines))? + self.any_hair()
            }
        };
        Some(Aim { time, ..aim })
    }

    /// Aims a point a little to one side of where it is.
    fn nudge(&mut self) -> Option<Aim> {
        let aim = self.any_point()?;
        let length = self.window.end() - self.window.start();
        let far = self.course.on_ticks(length * libm::exp2(-8.0 * self.dice.share())).max(self.course.tick);
        let distance = self.dice.one_of([self.course.instant, far, far, far]);
        Some(Aim { time: aim.time + distance * self.dice.one_of([-1.0, 1.0]), ..aim })
    }

    /// Returns a point in the zone, aimed at where it is. The events of trains are the likeliest.
    fn any_point(&mut self) -> Option<Aim> {
        let course = self.course;
        let wants_event = self.dice.chance(0.5) && !course.trains.is_empty();
        let draw = self.any_near(|draw| match wants_event {
            true => course.release_after(draw).is_some(),
            false => course.sites()[draw.site].is_time(),
        })?;
        let point = match course.release_after(draw) {
            Some(release) if course.trains[release.train].deadline.is_some() && self.dice.chance(0.2) => {
                Point::Deadline
            }
            Some(_) => Point::End,
            None => self.dice.one_of([Point::Start, Point::End]),
        };
        let lever = self.dice.one_of([Lever::Work, Lever::Event]);
        Some(Aim { site: draw.site, nth: draw.nth, point, time: course.time_of(draw, point)?, lever })
    }

    /// Returns a time in the zone at which something happens, or the instant before or after that.
    fn any_time(&mut self) -> Option<f64> {
        let time = match self.dice.below(8) {
            0 | 1 => *self.window.start(),
            2 => *self.window.end(),
            _ => {
                let times = self.near.iter().flat_map(|draw| draw.end.into_iter().chain([draw.at]));
                let mut times = Vec::from_iter(times.filter(|time| self.zone.contains(time)));
                times.sort_by(f64::total_cmp);
                times.dedup();
                self.dice.among(&times)?
            }
        };
        Some(time + self.any_hair())
    }

    fn any_hair(&mut self) -> f64 {
        self.dice.one_of([-1.0, 0.0, 1.0]) * self.course.instant
    }

    fn any_free(&mut self, is_wanted: impl Fn(Kind) -> bool) -> Option<&'a Draw> {
        let sites = self.course.sites();
        self.any_near(|draw| !sites[draw.site].is_fixed() && is_wanted(sites[draw.site].kind))
    }

    /// Returns one of the wanted draws in the zone. Half the time each site is as likely as the next, however many
    /// draws it has.
    fn any_near(&mut self, is_wanted: impl Fn(&Draw) -> bool) -> Option<&'a Draw> {
        let mut wanted = Vec::from_iter(self.near.iter().copied().filter(|draw| is_wanted(draw)));
        if self.dice.chance(0.5) {
            let mut sites = Vec::from_iter(wanted.iter().map(|draw| draw.site));
            sites.sort_unstable();
            sites.dedup();
            let site = self.dice.among(&sites)?;
            wanted.retain(|draw| draw.site == site);
        }
        self.dice.among(&wanted)
    }

    fn train_of(&self, draw: &Draw) -> Option<usize> {
        self.course.sites()[draw.site].train
    }
}

impl Aim {
    /// Returns the position of the draw in a run, and by how much its point would have to move.
    pub fn miss(&self, course: &Course, draws: &[Draw]) -> Option<(usize, f64)> {
        let position = draws.iter().rposition(|draw| (draw.site, draw.nth) == (self.site, self.nth))?;
        Some((position, self.time - course.time_of(&draws[position], self.point)?))
    }

    /// Changes the script so that the point of the draw at this position moves by `delta`, unless something gets in its
    /// way. Returns the aim with the number that the draw then has.
    pub fn pull(self, course: &Course, script: &mut Script, draws: &[Draw], position: usize, delta: f64) -> Self {
        let draw = &draws[position];
        if let Some(release) = course.release_after(draw) {
            course.shift(script, draws, release, delta);
            // Nothing gets in the way of an event, so there is no need to find it again.
            return Self { nth: usize::MAX, ..self };
        }
        let site = &course.sites()[draw.site];
        let is_earlier_work = |it: &&Draw| match site.train {
            Some(train) => course.sites()[it.site].train == Some(train),
            None => course.sites()[it.site].train.is_none() && course.sites()[it.site].is_time(),
        };
        let earlier = draws[..position + usize::from(self.point == Point::End)].iter().rev().filter(is_earlier_work);
        let mut rest = delta;
        for earlier in earlier {
            match course.release_after(earlier) {
                Some(release @ Release { at, .. }) if at <= draw.at => {
                    let change = course.shift(script, draws, release, rest);
                    return Self { nth: self.nth.saturating_add_signed(change), ..self };
                }
                None if self.lever == Lever::Work || site.train.is_none() => {
                    rest -= course.stretch(script, earlier, rest);
                }
                Some(_) | None => {}
            }
            if rest == 0.0 {
                break;
            }
        }
        self
    }
}

impl Course {
    /// Returns when a drawn time is at this point. One that has not run out is taken to do so undisturbed.
    fn time_of(&self, draw: &Draw, point: Point) -> Option<f64> {
        match point {
            Point::Start => Some(draw.at),
            Point::End => Some(draw.end.unwrap_or(draw.at + draw.value)),
            Point::Deadline => {
                let release = self.release_after(draw)?;
                Some(release.at + self.trains[release.train].deadline?)
            }
        }
    }
}
