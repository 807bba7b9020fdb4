//! What the runs of a check have recorded, by series and index.

use std::collections::BTreeMap;

use utran_graph::ActorId;
use utran_patterns::Measure;
use utran_sim::{Measures, Summary};

/// The summaries of what the patterns have recorded in all runs, by measure and index.
pub struct Records {
    summaries: BTreeMap<(u32, u32), Summary>,
    /// A clock counts this much in the spec's unit of time.
    pub clock_rate: f64,
    /// All the runs together lasted this long, as the clocks count.
    pub length: f64,
    actors: usize,
}

impl Records {
    pub fn new(measures: &Measures, clock_rate: f64, actors: usize) -> Self {
        Self { summaries: measures.summaries(), clock_rate, length: measures.time(), actors }
    }

    /// Returns the two indices under which an actor's jobs are recorded: after the warm-up, and during it.
    pub fn indices_of(&self, actor: ActorId) -> [usize; 2] {
        [actor.index(), self.actors + actor.index()]
    }

    pub fn series(&self, measure: Measure) -> impl Iterator<Item = (usize, &Summary)> {
        let all = self.summaries.range((measure as u32, 0)..=(measure as u32, u32::MAX));
        all.map(|((_, index), summary)| (*index as usize, summary))
    }

    pub fn get(&self, measure: Measure, index: usize) -> Option<&Summary> {
        self.summaries.get(&(measure as u32, index as u32))
    }

    pub fn count(&self, measure: Measure, index: usize) -> u64 {
        self.get(measure, index).map_or(0, |summary| summary.count)
    }

    /// Returns how often the measure was recorded, under any index.
    pub fn count_all(&self, measure: Measure) -> u64 {
        self.series(measure).map(|(_, summary)| summary.count).sum()
    }

    /// Returns how many jobs were neither dropped nor expired.
    pub fn started(&self, index: usize) -> u64 {
        let lost = self.count(Measure::Overflowed, index) + self.count(Measure::Expired, index);
        self.count(Measure::Released, index).saturating_sub(lost)
    }

    pub fn unfinished(&self, index: usize) -> u64 {
        self.started(index).saturating_sub(self.count(Measure::Response, index))
    }
}
