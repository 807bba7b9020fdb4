//! A set of values for some instants, as a bound on the difference of each two.

use crate::timing::ticks::{Interval, Ticks};

/// An instant that a zone knows of. A zone has them in this order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Instant {
    /// The last release of any task.
    Origin,
    /// The job of this task wakes up then, or else its operation ends then if no other comes between.
    Of(usize),
    Now,
    /// This holds a value while it is worked out.
    Spare,
}

/// An upper bound. It is twice its time, plus 1 if it includes that, so that a tighter bound is less.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Limit(i64);

/// The bounds on a time, and on its negative.
#[derive(Clone, Copy)]
pub struct Range([Limit; 2]);

/// Each bound of a zone is as tight as the others allow, and none is infinite.
#[derive(Clone, PartialEq, Eq)]
pub struct Zone {
    instants: Vec<Instant>,
    /// Row `i` and column `j` bound the i-th instant less the j-th.
    limits: Vec<Limit>,
}

impl Limit {
    pub fn at_most(time: Ticks) -> Self {
        Self(2 * time.0 + 1)
    }

    pub fn below(time: Ticks) -> Self {
        Self(2 * time.0)
    }

    fn plus(self, other: Self) -> Self {
        Self(self.0 + other.0 - ((self.0 | other.0) & 1))
    }
}

impl From<Interval> for Range {
    fn from(Interval { least, most }: Interval) -> Self {
        Self([Limit::at_most(most), Limit::at_most(Ticks(-least.0))])
    }
}

impl Zone {
    pub fn origin() -> Self {
        Self { instants: vec![Instant::Origin], limits: vec![Limit::at_most(Ticks::ZERO)] }
    }

    /// Returns the number of bounds.
    pub fn size(&self) -> usize {
        self.limits.len()
    }

    fn position(&self, instant: Instant) -> usize {
        self.instants.partition_point(|it| *it < instant)
    }

    fn limit(&self, later: Instant, earlier: Instant) -> Limit {
        self.limits[self.position(later) * self.instants.len() + self.position(earlier)]
    }

    pub fn difference(&self, later: Instant, earlier: Instant) -> Range {
        Range([self.limit(later, earlier), self.limit(earlier, later)])
    }

    /// Returns the longest time from the origin to the instant.
    pub fn latest(&self, instant: Instant) -> Ticks {
        Ticks(self.limit(instant, Instant::Origin).0 >> 1)
    }

    /// Returns whether `one - other` can be within the limit.
    pub fn allows(&self, one: Instant, other: Instant, limit: Limit) -> bool {
        limit.plus(self.limit(other, one)) >= Limit::at_most(Ticks::ZERO)
    }

    /// Keeps the values for which `one - other` is within the limit, and returns whether there are any.
    #[must_use]
    pub fn constrain(&mut self, one: Instant, other: Instant, limit: Limit) -> bool {
        let is_possible = self.allows(one, other, limit);
        if is_possible && limit < self.limit(one, other) {
            let (count, one, other) = (self.instants.len(), self.position(one), self.position(other));
            for row in 0..count {
                let through = self.limits[row * count + one].plus(limit);
                for column in 0..count {
                    let detour = through.plus(self.limits[other * count + column]);
                    self.limits[row * count + column] = self.limits[row * count + column].min(detour);
                }
            }
        }
        is_possible
    }

    /// Moves these instants by one and the same time, which is any in the range.
    pub fn postpone(&mut self, is_moved: impl Fn(Instant) -> bool, Range([most, least]): Range) {
        let count = self.instants.len();
        for moved in (0..count).filter(|it| is_moved(self.instants[*it])) {
            for other in (0..count).filter(|it| !is_moved(self.instants[*it])) {
                self.limits[moved * count + other] = self.limits[moved * count + other].plus(most);
                self.limits[other * count + moved] = self.limits[other * count + moved].plus(least);
            }
        }
    }

    /// Gives an instant the value of another, and forgets the value that it had.
    pub fn assign(&mut self, instant: Instant, value: Instant) {
        let kept = self.instants.iter().copied().zip(0..).filter(|(it, _)| *it != instant);
        let mut sources = Vec::from_iter(kept);
        sources.insert(self.position(instant), (instant, self.position(value)));
        self.rearrange(&sources);
    }

    pub fn forget(&mut self, instant: Instant) {
        self.rearrange(&Vec::from_iter(self.instants.iter().copied().zip(0..).filter(|(it, _)| *it != instant)));
    }

    /// Makes the zone that of these instants, each with the position of its value.
    fn rearrange(&mut self, sources: &[(Instant, usize)]) {
        let mut limits = Vec::with_capacity(sources.len() * sources.len());
        for (_, row) in sources {
            limits.extend(sources.iter().map(|(_, column)| self.limits[row * self.instants.len() + column]));
        }
        self.limits = limits;
        self.instants.clear();
        self.instants.extend(sources.iter().map(|(instant, _)| instant));
    }

    // The following methods take a zone of the same instants.

    pub fn includes(&self, other: &Self) -> bool {
        self.limits.iter().zip(&other.limits).all(|(own, others)| own >= others)
    }

    /// Makes this the least zone that includes the other too.
    pub fn join(&mut self, other: &Self) {
        self.limits.iter_mut().zip(&other.limits).for_each(|(own, others)| *own = (*own).max(*others));
    }

    pub fn distance(&self, other: &Self) -> u64 {
        self.limits.iter().zip(&other.limits).map(|(own, others)| own.0.abs_diff(others.0)).fold(0, u64::saturating_add)
    }
}
