//! The *looks* of a sequential test, which are the numbers of runs after which a job asks whether to stop.

use std::collections::BTreeSet;

/// Regular looks are the numbers with this many leading bits and then zeros: they are at most 1/32 apart.
const BITS: u32 = 6;

/// A set of looks. They are known before any run is made, so that batches can be cut to end on them.
#[derive(Debug, Clone, Default)]
pub struct Looks {
    /// The number of runs at which the regular looks start, if there are any.
    regular: Option<u64>,
    /// The looks that are given explicitly. The last of these is the last of all.
    chosen: BTreeSet<u64>,
}

impl Looks {
    /// Returns a single look, after this many runs.
    pub fn only(runs: u64) -> Self {
        Self { regular: None, chosen: [runs].into() }
    }

    /// Returns regular looks from `first` to `last`, both included.
    pub fn between(first: u64, last: u64) -> Self {
        Self { regular: Some(first), chosen: [first.min(last), last].into() }
    }

    /// Adds those of these looks that are not after the last.
    pub fn also(mut self, more: impl IntoIterator<Item = u64>) -> Self {
        let last = self.last();
        self.chosen.extend(more.into_iter().filter(|runs| *runs < last));
        self
    }

    /// Returns all looks of both sets, and perhaps more.
    pub fn union(mut self, other: Self) -> Self {
        self.chosen.extend(other.chosen);
        Self { regular: self.regular.into_iter().chain(other.regular).min(), ..self }
    }

    pub fn last(&self) -> u64 {
        self.chosen.last().copied().unwrap_or(0)
    }

    /// Returns the first look after this many runs.
    pub fn after(&self, runs: u64) -> Option<u64> {
        let next = runs.checked_add(1)?;
        let chosen = *self.chosen.range(next..).next()?;
        let regular = self.regular.and_then(|first| {
            let next = next.max(first);
            next.checked_next_multiple_of(1 << (next.ilog2() + 1).saturating_sub(BITS))
        });
        Some(regular.map_or(chosen, |regular| regular.min(chosen)))
    }

    pub fn includes(&self, runs: u64) -> bool {
        runs.checked_sub(1).and_then(|before| self.after(before)) == Some(runs)
    }

    /// Returns the look after `runs` at which a job would stop if it went on as it has begun. `would_stop` is given a
    /// look, and a function that extrapolates a count so far to that look.
    pub fn forecast(&self, runs: u64, would_stop: impl Fn(u64, &dyn Fn(u64) -> u64) -> bool) -> u64 {
        let ahead = Vec::from_iter(std::iter::successors(self.after(runs), |look| self.after(*look)));
        let grown = |count: u64, look: u64| (u128::from(count) * u128::from(look) / u128::from(runs.max(1))) as u64;
        let first = ahead.partition_point(|&look| !would_stop(look, &|count| grown(count, look)));
        ahead.get(first).copied().unwrap_or(self.last())
    }
}
