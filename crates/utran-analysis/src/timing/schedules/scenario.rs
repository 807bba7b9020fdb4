//! Narrows the times before a late job down to one value each, so that the job stays late.
//!
//! A zone may have more than is possible, so this can fail. What it finds is only a hint, for a run to bear out.

use std::cmp::Reverse;

use utran_graph::ActorId;

use super::program::{Instruction, Timetable};
use super::state::Pins;
use super::sweep::{Corridor, Suspect, Sweep};
use crate::timing::meter::Meter;
use crate::timing::ticks::{Interval, Ticks};

/// A state keeps this many zones apart.
const WIDTH: usize = 4;
/// The times of one suspect are narrowed in at most this many orders.
const ORDERS: usize = 4;
/// At most this many times are narrowed.
const MAX_TIMES: usize = 5_000;
/// A range is halved at most this often.
const MAX_HALVINGS: usize = 8;

/// The times with which a job seems to miss its deadline.
#[derive(Debug, Clone)]
pub struct Scenario {
    /// The deadline has passed by this time.
    pub until: Ticks,
    /// Each time has its actor, and its number among the times of all that actor's jobs that are not fixed.
    pub times: Vec<(ActorId, usize, Ticks)>,
}

type Place = (usize, usize, usize);

struct Narrowing<'a> {
    timetable: &'a Timetable,
    meter: &'a Meter<'a>,
    suspect: Suspect,
    pins: Pins,
    corridor: Corridor,
}

/// Returns a scenario for the first suspect that has one.
pub fn find(timetable: &Timetable, suspects: &[Suspect], meter: &Meter) -> Option<Scenario> {
    let has_branches = |it: &Instruction| matches!(it, Instruction::Fork(branches) if branches.len() > 1);
    if timetable.tasks.iter().any(|task| task.code.iter().any(has_branches)) {
        return None;
    }
    suspects.iter().take_while(|_| !meter.is_spent()).find_map(|&suspect| {
        let until = suspect.release + timetable.tasks[suspect.task].deadline? + Ticks::ONE;
        let all_ways = Sweep::new(timetable, 1, meter).ways_to(suspect, &Pins::new(), None)?;
        let mut narrowing = Narrowing { timetable, meter, suspect, pins: Pins::new(), corridor: Corridor::new() };
        let mut places = narrowing.places(until)?;
        // An early pin can take away what a later one needs, unseen. Then another order may do.
        (0..ORDERS).find_map(|_| {
            (narrowing.pins, narrowing.corridor) = (Pins::new(), all_ways.clone());
            let is_pinned = narrowing.pin(&places);
            places.sort_by_key(|(place, _)| narrowing.pins.contains_key(place));
            is_pinned.then(|| narrowing.scenario(until))
        })
    })
}

impl Narrowing<'_> {
    /// Lists the times that are not fixed, of the jobs from the calm until this time.
    fn places(&self, until: Ticks) -> Option<Vec<(Place, Interval)>> {
        let mut places = Vec::new();
        for (task, program) in self.timetable.tasks.iter().enumerate() {
            let first = program.next_release(self.suspect.calm);
            let releases = std::iter::successors(first, |last| program.next_release(*last + Ticks::ONE));
            for release in releases.take_while(|release| *release < until).take(MAX_TIMES) {
                let ranges = program.code.iter().enumerate().filter_map(|(position, it)| Some((position, it.range()?)));
                places.extend(ranges.map(|(position, range)| ((task, program.job_at(release).0, position), range)));
            }
        }
        // The widest ranges go first, since their pins rule out the most ways.
        places.sort_by_key(|(_, range)| Reverse(range.most - range.least));
        self.meter.spend(places.len());
        (places.len() <= MAX_TIMES).then_some(places)
    }

    /// Returns whether the suspect may be late with the pins. If so, only the ways to that are followed from now on.
    fn is_late(&mut self) -> bool {
        let sweep = Sweep::new(self.timetable, WIDTH, self.meter);
        sweep.ways_to(self.suspect, &self.pins, Some(&self.corridor)).map(|ways| self.corridor = ways).is_some()
    }

    /// Gives each of these times one value, and returns whether the suspect is then still late.
    fn pin(&mut self, places: &[(Place, Interval)]) -> bool {
        let ends: [fn(&Interval) -> Ticks; 2] = [|range| range.most, |range| range.least];
        for end in ends {
            self.pins
                .extend(places.iter().map(|(place, range)| (*place, Interval { least: end(range), most: end(range) })));
            if self.is_late() {
                return true;
            }
        }
        places.iter().for_each(|(place, _)| _ = self.pins.remove(place));
        match places {
            [] => false,
            [(place, range)] => self.halve(*place, *range, MAX_HALVINGS),
            _ => {
                let (first, second) = places.split_at(places.len() / 2);
                self.pin(first) && self.pin(second)
            }
        }
    }

    /// Looks within the range for a value of one time, with which the suspect is late.
    fn halve(&mut self, place: Place, Interval { least, most }: Interval, halvings: usize) -> bool {
        let middle = Ticks(least.0.midpoint(most.0));
        let mut is_late_with = |range| {
            self.pins.insert(place, range);
            self.is_late()
        };
        if is_late_with(Interval { least: middle, most: middle }) {
            return true;
        }
        let halves = [Interval { least: middle, most }, Interval { least, most: middle }];
        let half = halves.into_iter().filter(|_| halvings > 0 && middle > least).find(|half| is_late_with(*half));
        half.is_some_and(|half| self.halve(place, half, halvings - 1))
    }

    fn scenario(&self, until: Ticks) -> Scenario {
        let time = |(&(task, job, position), range): (&Place, &Interval)| {
            let program = &self.timetable.tasks[task];
            let ranges = |code: &[Instruction]| code.iter().filter_map(Instruction::range).count();
            (program.id, job * ranges(&program.code) + ranges(&program.code[..position]), range.most)
        };
        Scenario { until, times: self.pins.iter().map(time).collect() }
    }
}
