//! Exact arithmetic on times and counts that may have no bound.

use std::iter::Sum;
use std::num::Saturating;
use std::ops::{Add, Mul, Sub};

use num_integer::Integer;
use utran_graph::{Duration, Graph, Time};

/// A time as a whole number of the design's finest step. A result that is too large becomes [`Ticks::UNBOUNDED`].
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ticks(pub i64);

/// How often something happens. A result that is too large becomes [`MANY`].
pub type Count = Saturating<u64>;

pub const NEVER: Count = Saturating(0);
pub const ONCE: Count = Saturating(1);
/// The count that has no bound.
pub const MANY: Count = Saturating(u64::MAX);

/// The least and the greatest value of a time.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Interval {
    pub least: Ticks,
    pub most: Ticks,
}

/// The number of ticks in a second, or in one unit of a design whose times have no units.
#[derive(Debug, Clone, Copy)]
pub struct Scale(i128);

/// No time of a design may have more ticks than this, which leaves room for sums of thousands of them.
const MAX_GIVEN: i128 = 1_000_000_000_000_000;

pub fn count(number: usize) -> Count {
    Saturating(number as u64)
}

/// Takes one from a count, unless it has no bound.
pub fn one_less(count: Count) -> Count {
    if count == MANY { MANY } else { count - ONCE }
}

impl Ticks {
    pub const ZERO: Self = Self(0);
    pub const ONE: Self = Self(1);
    pub const UNBOUNDED: Self = Self(1 << 61);

    pub fn is_bounded(self) -> bool {
        self < Self::UNBOUNDED
    }

    /// Returns how many ticks these are.
    pub fn as_count(self) -> Count {
        if self.is_bounded() { count(self.0 as usize) } else { MANY }
    }

    /// Returns how many events that are at least `gap` apart fit into a half-open window of this length.
    #[inline]
    pub fn fits(self, gap: Self) -> Count {
        match () {
            () if self <= Self::ZERO => NEVER,
            () if self <= gap => ONCE,
            () if gap == Self::ZERO || !self.is_bounded() => MANY,
            () => Saturating((self.0 as u64).div_ceil(gap.0 as u64)),
        }
    }

    /// Returns one of so many equal parts, rounded up.
    pub fn shared_by(self, parts: Count) -> Self {
        if self.is_bounded() { Self((self.0 as u64).div_ceil(parts.0) as i64) } else { self }
    }

    fn clamped(ticks: i64) -> Self {
        Self(ticks.clamp(-Self::UNBOUNDED.0, Self::UNBOUNDED.0))
    }
}

impl Add for Ticks {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        if self.is_bounded() && other.is_bounded() { Self::clamped(self.0 + other.0) } else { Self::UNBOUNDED }
    }
}

impl Sub for Ticks {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        if self.is_bounded() { Self::clamped(self.0 - other.0) } else { self }
    }
}

impl Mul<Count> for Ticks {
    type Output = Self;

    #[inline]
    fn mul(self, count: Count) -> Self {
        Self::clamped(self.0.saturating_mul(count.0.try_into().unwrap_or(i64::MAX)))
    }
}

impl Sum for Ticks {
    fn sum<I: Iterator<Item = Self>>(times: I) -> Self {
        let (sum, greatest) =
            times.fold((0, 0), |(sum, greatest), time| (sum + i128::from(time.0), time.0.max(greatest)));
        let limit = i128::from(Self::UNBOUNDED.0);
        if Self(greatest).is_bounded() { Self(sum.clamp(-limit, limit) as i64) } else { Self::UNBOUNDED }
    }
}

impl Interval {
    pub fn width(self) -> Ticks {
        (self.most - self.least).max(Ticks::ZERO)
    }

    /// Returns the one value, if there is only one.
    pub fn fixed(self) -> Option<Ticks> {
        (self.least == self.most).then_some(self.least)
    }

    /// Returns the smallest interval that contains both.
    pub fn hull(self, other: Self) -> Self {
        Self { least: self.least.min(other.least), most: self.most.max(other.most) }
    }
}

impl Add for Interval {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { least: self.least + other.least, most: self.most + other.most }
    }
}

impl Scale {
    /// Returns the coarsest scale on which every time of the design is whole, unless they then get too large.
    pub fn of(graph: &Graph) -> Option<Self> {
        let times = Vec::from_iter(graph.durations().iter().flat_map(|(duration, _)| duration.times()));
        let finer = |ticks: i128, time: &Time| Some(ticks.lcm(time.denom())).filter(|ticks| *ticks <= MAX_GIVEN);
        let ticks = times.iter().try_fold(1, finer)?;
        times.iter().all(|time| time.numer() * (ticks / time.denom()) <= MAX_GIVEN).then_some(Self(ticks))
    }

    pub fn ticks(self, time: Time) -> Ticks {
        Ticks((time.numer() * (self.0 / time.denom())) as i64)
    }

    pub fn interval(self, duration: &Duration) -> Interval {
        let most = duration.longest().map_or(Ticks::UNBOUNDED, |longest| self.ticks(longest));
        Interval { least: self.ticks(duration.shortest()), most }
    }

    /// Returns the time in the design's own unit, if it has a bound.
    pub fn time(self, ticks: Ticks) -> Option<f64> {
        ticks.is_bounded().then(|| ticks.0 as f64 / self.0 as f64)
    }
}

/// Returns the least common multiple of some periods in ticks, unless that overflows.
pub fn hyperperiod(periods: impl IntoIterator<Item = i64>) -> Option<i64> {
    periods.into_iter().try_fold(1, |common: i64, period| (common / common.gcd(&period)).checked_mul(period))
}
