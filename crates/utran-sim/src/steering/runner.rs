//! Makes the run of a script, and keeps a log of its draws.

use std::any::Any;
use std::sync::Arc;

use utran_exec::{Driver, Occasion, Sample};

use super::{Course, Script, Sites};
use crate::{Replay, Run, RunError, Sighting, Trace};

/// What no script decides, such as the order of committed steps, is drawn as in the first run with this seed.
const SEED: u64 = 1;
/// The end of a time is looked for among this many of the last draws of its site.
const MAX_OPEN: usize = 8;

/// One draw of a run.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Draw {
    pub site: usize,
    /// The number of earlier draws at the site.
    pub nth: usize,
    pub value: f64,
    /// The number of alternatives of a choice, and otherwise 0.
    pub count: usize,
    /// When the draw is made. A time begins to run then.
    pub at: f64,
    /// When a time has run out, if it has. It may have stood still in between.
    pub end: Option<f64>,
}

/// Where a run ends, unless nothing more happens before that.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Limit {
    pub time: f64,
    pub work: u64,
}

/// Makes the runs of a course on one thread, one after the other.
pub struct Runner<'a> {
    run: Run<'a>,
    /// The series in which the model records that a drawn time has run out.
    series_of_ends: u32,
    ends: Vec<Sample>,
}

/// The driver that reads a script.
struct Reader {
    sites: Arc<Sites>,
    script: Arc<Script>,
    /// The number of draws so far at each site.
    made: Vec<usize>,
    draws: Vec<Draw>,
}

impl Driver for Reader {
    fn reset(&mut self) {
        self.made.fill(0);
        self.draws.clear();
    }

    fn draw(&mut self, occasion: Occasion, count: usize, now: f64) -> f64 {
        if count == 1 {
            return 0.0;
        }
        let number = self.sites.of(occasion);
        let site = &self.sites.list[number];
        let nth = self.made[number];
        self.made[number] += 1;
        let value = match site.is_fixed() {
            true => site.usual,
            false => site.legal(self.script.wish((number, nth), site, count, now), count),
        };
        self.draws.push(Draw { site: number, nth, value, count, at: now, end: None });
        value
    }
}

impl<'a> Runner<'a> {
    pub fn new(course: &'a Course) -> Self {
        let made = vec![0; course.sites().len()];
        let reader = Reader { sites: course.sites.clone(), script: Arc::default(), made, draws: Vec::new() };
        let run = Run::new(&course.simulator).driven_by(Box::new(reader));
        Self { run, series_of_ends: course.series_of_ends, ends: Vec::new() }
    }

    /// Makes the run of a script, and returns its draws. `measure` is given each sample that it records. If `stop` says
    /// so, the run ends early.
    pub fn run(
        &mut self,
        script: &Arc<Script>,
        limit: Limit,
        stop: &dyn Fn() -> bool,
        mut measure: impl FnMut(&Sample),
    ) -> Result<Vec<Draw>, RunError> {
        self.reader().script = script.clone();
        self.ends.clear();
        self.run.end_at(limit.time, limit.work);
        self.run.simulate(SEED, 0, stop, &mut |samples| {
            self.ends.extend(samples.iter().filter(|sample| sample.series == self.series_of_ends));
            samples.iter().for_each(&mut measure);
        })?;
        let mut draws = self.reader().draws.clone();
        self.note_ends(&mut draws);
        Ok(draws)
    }

    /// Returns when each goal first came true in the last run.
    pub fn sightings(&self) -> &[Option<Sighting>] {
        &self.run.seen
    }

    /// Returns the time at which the last run has ended.
    pub fn now(&self) -> f64 {
        self.run.now()
    }

    /// Returns what the last run has cost.
    pub fn work(&self) -> u64 {
        self.run.work()
    }

    /// Makes the run of a script, and keeps all that it records.
    pub fn replay(&mut self, script: &Arc<Script>, limit: Limit) -> Result<(Replay, Vec<Draw>), RunError> {
        let mut samples = Vec::new();
        let draws = self.run(script, limit, &|| false, |sample| samples.push(*sample))?;
        let sightings = self.sightings().to_vec();
        let is_complete = self.work() < limit.work;
        Ok((Replay { samples, sightings, end: self.now(), is_complete }, draws))
    }

    /// Makes the run of a script up to a time, and returns all its moves.
    pub fn trace(&mut self, script: &Arc<Script>, until: f64) -> Result<(Trace, Vec<Draw>), RunError> {
        self.run.machine.keep_moves(Vec::new());
        let replayed = self.replay(script, Limit { time: until, work: u64::MAX });
        let moves = self.run.machine.take_moves().unwrap_or_default();
        let (Replay { samples, sightings, .. }, draws) = replayed?;
        let seen = sightings.iter().map(Option::is_some).collect();
        Ok((Trace { moves, samples, seen, memory: self.run.machine.memory().to_vec() }, draws))
    }

    fn reader(&mut self) -> &mut Reader {
        let driver = self.run.machine.driver().map(|driver| driver as &mut dyn Any);
        driver.and_then(<dyn Any>::downcast_mut).expect("the run has been given a reader")
    }

    /// Gives each end that was recorded to the latest draw of its site that fits it.
    fn note_ends(&mut self, draws: &mut [Draw]) {
        let mut last = vec![None; self.reader().made.len()];
        let mut previous = Vec::with_capacity(draws.len());
        for end in &self.ends {
            while let Some(draw) = draws.get(previous.len()).filter(|draw| draw.at <= end.at) {
                let position = previous.len();
                previous.push(last[draw.site].replace(position));
            }
            let fits =
                |draw: &Draw| draw.end.is_none() && draw.value == end.time && (draw.at < end.at || draw.value == 0.0);
            let earlier = std::iter::successors(last[end.index as usize], |position| previous[*position]);
            if let Some(position) = earlier.take(MAX_OPEN).find(|position| fits(&draws[*position])) {
                draws[position].end = Some(end.at);
            }
        }
    }
}
