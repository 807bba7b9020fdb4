//! Ranges of integers.

/// The integers from `low` to `high`, both included.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Interval {
    pub low: i64,
    pub high: i64,
}

impl Interval {
    pub const TRUTH: Self = Self { low: 0, high: 1 };
    /// The range of UPPAAL's plain `int`.
    pub const DEFAULT: Self = Self { low: i16::MIN as i64, high: i16::MAX as i64 };
    pub const NATURAL: Self = Self { low: 0, high: i32::MAX as i64 };
    /// The widest range that a variable can be declared with.
    pub const WIDEST: Self = Self { low: i32::MIN as i64, high: i32::MAX as i64 };
    pub const UNKNOWN: Self = Self { low: i64::MIN, high: i64::MAX };

    pub fn count(self) -> i64 {
        self.high - self.low + 1
    }

    pub fn covers(self, other: Self) -> bool {
        self.low <= other.low && other.high <= self.high
    }

    /// Returns the smallest interval that covers both.
    pub fn hull(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }
}

impl From<i64> for Interval {
    fn from(value: i64) -> Self {
        Self { low: value, high: value }
    }
}
