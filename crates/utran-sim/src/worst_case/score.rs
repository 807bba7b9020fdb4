//! What a search aims at, and how high a run scores for that.

use std::sync::Arc;

use super::Opening;
use crate::steering::Script;
use crate::{Sample, Sighting};

/// A time is well above another if it is longer by this share.
const PROGRESS: f64 = 1e-3;

/// The samples that a model records under one series and one index.
pub type Series = (u32, u32);

/// Something to bring about, or to make as long as possible.
#[derive(Debug, Clone, Default)]
pub struct Target {
    /// The goal that is to come true. Without one, the `time` is to be as long as possible.
    pub goal: Option<usize>,
    /// The larger a sample of this series is, the nearer is the goal.
    pub level: Option<Series>,
    /// Each sample of this series is a time that ends when it is recorded. It decides between runs of equal level.
    pub time: Option<Series>,
    /// No such time is longer than this, which may be infinite.
    pub ceiling: f64,
    /// A run is watched for this long after its opening.
    pub length: f64,
    /// The train whose work is to suffer.
    pub victim: Option<usize>,
    /// These openings are tried before any other.
    pub openings: Vec<Opening>,
}

/// The first of the largest samples of a series in a run.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Peak {
    pub value: f64,
    pub at: f64,
}

/// A run, with what it scores for one target.
#[derive(Debug, Clone, PartialEq)]
pub struct Found {
    pub script: Arc<Script>,
    /// The run was taken up to this time.
    pub until: f64,
    /// When the goal came true, if it did.
    pub seen: Option<f64>,
    pub level: Option<Peak>,
    pub time: Option<Peak>,
}

/// The targets of a search, with a table that finds the place of a sample's series.
pub struct Scoring {
    pub targets: Vec<Target>,
    /// For each series and index that some target goes by, its place among the peaks of a run.
    places: Vec<Vec<Option<usize>>>,
    peaks: usize,
}

impl Found {
    /// Returns the score, which compares by the goal, then by the level and then by the time.
    pub(super) fn height(&self) -> (bool, Option<f64>, Option<f64>) {
        (self.seen.is_some(), self.level.map(|peak| peak.value), self.time.map(|peak| peak.value))
    }

    /// Returns when the run has got to its score.
    pub fn at(&self) -> f64 {
        self.seen.or(self.time.or(self.level).map(|peak| peak.at)).unwrap_or(self.until)
    }

    /// Says whether this run is the better to keep. Of two that reach the goal or score alike, that is the shorter.
    pub(super) fn beats(&self, other: Option<&Self>) -> bool {
        other.is_none_or(|other| match self.seen.and(other.seen).is_some() || self.height() == other.height() {
            true => self.at() < other.at(),
            false => self.height() > other.height(),
        })
    }

    pub(super) fn is_well_above(&self, other: &Self) -> bool {
        let (seen, level, time) = other.height();
        self.height() > (seen, level, time.map(|time| time * (1.0 + PROGRESS)))
    }
}

impl Scoring {
    pub fn new(targets: Vec<Target>) -> Self {
        let mut places = Vec::<Vec<_>>::new();
        let mut peaks = 0;
        for (series, index) in targets.iter().flat_map(|target| target.level.into_iter().chain(target.time)) {
            let [series, index] = [series, index].map(|number| number as usize);
            places.resize_with(places.len().max(series + 1), Vec::new);
            let length = places[series].len().max(index + 1);
            places[series].resize(length, None);
            places[series][index] = Some(peaks);
            peaks += 1;
        }
        Self { targets, places, peaks }
    }

    /// Returns the peaks of a run that has recorded nothing yet.
    pub fn no_peaks(&self) -> Vec<Option<Peak>> {
        vec![None; self.peaks]
    }

    #[inline]
    pub fn note(&self, peaks: &mut [Option<Peak>], sample: &Sample) {
        if let Some(place) = self.place((sample.series, sample.index))
            && peaks[place].is_none_or(|peak| sample.time > peak.value)
        {
            peaks[place] = Some(Peak { value: sample.time, at: sample.at });
        }
    }

    /// Scores a run for the target at this position.
    pub fn score(
        &self,
        target: usize,
        (script, until): (&Arc<Script>, f64),
        peaks: &[Option<Peak>],
        sightings: &[Option<Sighting>],
    ) -> Found {
        let Target { goal, level, time, .. } = self.targets[target];
        let peak = |series: Option<Series>| peaks[self.place(series?)?];
        let seen = goal.and_then(|goal| sightings[goal]).map(|seen| seen.time);
        Found { script: script.clone(), until, seen, level: peak(level), time: peak(time) }
    }

    #[inline]
    fn place(&self, (series, index): Series) -> Option<usize> {
        *self.places.get(series as usize)?.get(index as usize)?
    }
}
