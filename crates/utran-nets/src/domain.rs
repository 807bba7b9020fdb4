//! Finite sets of integers, as unions of ranges.

use std::sync::Arc;

/// A set of integers. Its ranges include their ends, are in order, and do not touch.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Domain(Arc<[(i64, i64)]>);

impl Domain {
    pub fn range(low: i64, high: i64) -> Self {
        Self::of([(low, high)])
    }

    pub fn of(ranges: impl IntoIterator<Item = (i64, i64)>) -> Self {
        let mut ranges = Vec::from_iter(ranges.into_iter().filter(|(low, high)| low <= high));
        ranges.sort_unstable();
        ranges.dedup_by(|next, kept| {
            let touches = next.0 <= kept.1.saturating_add(1);
            if touches {
                kept.1 = kept.1.max(next.1);
            }
            touches
        });
        Self(ranges.into())
    }

    pub fn ranges(&self) -> &[(i64, i64)] {
        &self.0
    }

    pub fn intersect(&self, other: &Self) -> Self {
        Self::of(self.0.iter().flat_map(|a| other.0.iter().map(|b| (a.0.max(b.0), a.1.min(b.1)))))
    }

    pub fn low(&self) -> i64 {
        self.0.first().map_or(0, |range| range.0)
    }

    pub fn high(&self) -> i64 {
        self.0.last().map_or(-1, |range| range.1)
    }

    pub fn count(&self) -> i64 {
        self.0.iter().map(|(low, high)| high - low + 1).sum()
    }

    #[inline]
    pub fn contains(&self, value: i64) -> bool {
        self.covers(value, value)
    }

    #[inline]
    pub fn covers(&self, low: i64, high: i64) -> bool {
        self.0.iter().any(|range| range.0 <= low && high <= range.1)
    }

    /// Returns the first member of each range, with the number of members that come before it.
    pub fn starts(&self) -> impl Iterator<Item = (i64, i64)> {
        self.0.iter().scan(0, |before, (low, high)| Some((*low, std::mem::replace(before, *before + high - low + 1))))
    }

    pub fn nth(&self, ordinal: i64) -> i64 {
        self.starts()
            .take_while(|(_, before)| *before <= ordinal)
            .last()
            .map_or(0, |(low, before)| low + ordinal - before)
    }

    /// Returns the set as text, like `1..3, 7`.
    pub fn describe(&self, show: impl Fn(i64) -> String) -> String {
        let range = |&(low, high): &_| if low == high { show(low) } else { format!("{}..{}", show(low), show(high)) };
        Vec::from_iter(self.0.iter().map(range)).join(", ")
    }
}
