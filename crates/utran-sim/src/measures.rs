//! Sums of the times that runs have recorded. They are kept as integers, so the order of adding does not matter.

use std::collections::BTreeMap;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use utran_exec::{Grid, Sample};

/// A distribution is a log-linear histogram, with 2 to this power buckets for each power of two.
const BUCKET_BITS: u32 = 8;
/// Series and indices below this are found without hashing.
const DENSE: u32 = 2048;

/// The count, the sum and the largest of the times under each series and index. Its size grows with the indices that
/// are recorded, and not with the number of runs.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Measures {
    /// The unit of the sums.
    step: f64,
    /// The series whose distribution is kept.
    distribution: Option<u32>,
    /// The cells by series and index.
    dense: Vec<Vec<Cell>>,
    /// The cells by series, index and bucket.
    sparse: HashMap<[u32; 3], Cell>,
    /// The lengths of the runs.
    length: Cell,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
struct Cell {
    count: u64,
    steps: u128,
    largest: f64,
}

/// A summary of the times that were recorded under one series and index.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Summary {
    pub count: u64,
    pub total: f64,
    pub largest: f64,
    /// For each bucket from the smallest up, how many times fell into it and the largest of those.
    buckets: Vec<(u64, f64)>,
}

impl Measures {
    pub(crate) fn new(grid: Grid, distribution: Option<u32>) -> Self {
        Self { step: grid.step(), distribution, ..Self::default() }
    }

    pub(crate) fn add_samples(&mut self, samples: &[Sample]) {
        let per_step = self.step.recip();
        for &Sample { series, index, time, .. } in samples {
            let known = self.dense.get_mut(series as usize).and_then(|cells| cells.get_mut(index as usize));
            match known {
                Some(cell) => cell.add(Cell::of(time, per_step)),
                None => self.other_cell(series, index, time).add(Cell::of(time, per_step)),
            }
        }
    }

    #[inline(never)]
    fn other_cell(&mut self, series: u32, index: u32, time: f64) -> &mut Cell {
        if Some(series) == self.distribution {
            let bucket = time.max(0.0).to_bits() >> (f64::MANTISSA_DIGITS - 1 - BUCKET_BITS);
            self.sparse.entry([series, index, bucket as u32]).or_default()
        } else if series < DENSE && index < DENSE {
            grown(grown(&mut self.dense, series as usize), index as usize)
        } else {
            self.sparse.entry([series, index, 0]).or_default()
        }
    }

    pub(crate) fn add_run(&mut self, length: f64) {
        self.length.add(Cell::of(length, self.step.recip()));
    }

    pub(crate) fn add(&mut self, other: &Self) {
        for (series, cells) in other.dense.iter().enumerate() {
            let own = grown(&mut self.dense, series);
            cells.iter().enumerate().for_each(|(index, more)| grown(own, index).add(*more));
        }
        other.sparse.iter().for_each(|(key, more)| self.sparse.entry(*key).or_default().add(*more));
        self.length.add(other.length);
    }

    /// Returns how long the runs lasted in all.
    pub fn time(&self) -> f64 {
        self.length.steps as f64 * self.step
    }

    /// Returns a summary for each series and index.
    pub fn summaries(&self) -> BTreeMap<(u32, u32), Summary> {
        let dense = (0..)
            .zip(&self.dense)
            .flat_map(|(series, cells)| (0..).zip(cells).map(move |(index, cell)| ([series, index, 0], cell)));
        let sparse = self.sparse.iter().map(|(key, cell)| (*key, cell));
        let cells: BTreeMap<_, _> = dense.filter(|(_, cell)| cell.count > 0).chain(sparse).collect();
        let mut summaries = BTreeMap::<_, Summary>::new();
        for ([series, index, _], &Cell { count, steps, largest }) in cells {
            let summary = summaries.entry((series, index)).or_default();
            summary.count += count;
            summary.largest = largest;
            summary.total += steps as f64 * self.step;
            summary.buckets.push((count, largest));
        }
        summaries
    }
}

#[inline]
fn grown<T: Default>(list: &mut Vec<T>, position: usize) -> &mut T {
    if position >= list.len() {
        list.resize_with(position + 1, T::default);
    }
    &mut list[position]
}

impl Cell {
    fn of(time: f64, per_step: f64) -> Self {
        // Many are counts or empty waits, and converting costs more than the test.
        Self { count: 1, steps: if time == 0.0 { 0 } else { ((time * per_step) as i64).max(0) as u128 }, largest: time }
    }

    fn add(&mut self, other: Self) {
        self.count += other.count;
        self.steps += other.steps;
        if other.largest > self.largest {
            self.largest = other.largest;
        }
    }
}

impl Summary {
    /// Returns the complementary distribution: recorded times from the smallest up, each with the share of all times
    /// that are about as large or larger.
    pub fn tail(&self) -> impl Iterator<Item = (f64, f64)> {
        self.buckets.iter().scan(self.count, |rest, (count, largest)| {
            Some((*largest, std::mem::replace(rest, *rest - count) as f64 / self.count as f64))
        })
    }

    /// Returns a recorded time that at least this many thousandths of all times do not exceed. If the distribution is
    /// kept, it is within 0.4% of the least such time.
    pub fn quantile(&self, thousandths: u64) -> f64 {
        let rank = (u128::from(self.count) * u128::from(thousandths)).div_ceil(1000);
        let mut so_far = 0;
        let reached = self.buckets.iter().find(|(count, _)| {
            so_far += u128::from(*count);
            so_far >= rank
        });
        reached.map_or(0.0, |(_, largest)| *largest)
    }
}
