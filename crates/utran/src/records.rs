//! What the runs of a check have recorded, by series and index.

use std::collections::BTreeMap;

use utran_patterns::Measure;
use utran_sim::{Measures, Summary};

pub struct Records {
    summaries: BTreeMap<(u32, u32), Summary>,
    /// What a clock counts in the spec's unit of time.
    pub clock_rate: f64,
    /// Of all the runs, as the clocks count.
    pub length: f64,
    actors: usize,
}

impl Records {
    pub fn new(measures: &Measures, clock_rate: f64, actors: usize) -> Self {
        Self { summaries: measures.summaries(), clock_rate, length: measures.time(), actors }
    }

    /// Those of an actor's jobs: after the warm-up, and in it.
    pub fn accounts(&self, actor: usize) -> [usize; 2] {
        [actor, self.actors + actor]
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

    /// Under every index.
    pub fn count_all(&self, measure: Measure) -> u64 {
        self.series(measure).map(|(_, summary)| summary.count).sum()
    }

    /// The jobs that were neither dropped nor expired.
    pub fn started(&self, account: usize) -> u64 {
        let lost = self.count(Measure::Overflowed, account) + self.count(Measure::Expired, account);
        self.count(Measure::Released, account).saturating_sub(lost)
    }

    pub fn unfinished(&self, account: usize) -> u64 {
        self.started(account).saturating_sub(self.count(Measure::Response, account))
    }
}
