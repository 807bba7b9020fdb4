//! Exact times, and the distributions of durations.

use std::sync::Arc;

use num_rational::Ratio;
use num_traits::{CheckedDiv, CheckedMul, Zero};

use crate::Measurements;

/// An exact rational number. Front ends keep both parts within 64 bits, so that one operation on two numbers cannot
/// overflow.
pub type Number = Ratio<i128>;

/// An exact time. It is in seconds or, in a design that uses no units, in whatever unit its author has in mind.
pub type Time = Number;

pub fn as_f64(number: Number) -> f64 {
    *number.numer() as f64 / *number.denom() as f64
}

/// The probability distribution of a length of time.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Duration {
    /// A uniform distribution. A fixed time has equal ends.
    Uniform {
        low: Time,
        high: Time,
    },
    Exponential {
        shift: Time,
        mean: Time,
    },
    Triangular {
        low: Time,
        mode: Time,
        high: Time,
    },
    Histogram(Vec<Bin>),
    /// An empirical distribution: `shift` plus `step` times one of the values.
    Measured {
        values: Arc<Measurements>,
        shift: Time,
        step: Time,
    },
}

/// One bin of a histogram, within which times are uniform.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Bin {
    pub weight: i64,
    pub low: Time,
    pub high: Time,
}

impl Duration {
    pub fn fixed(time: Time) -> Self {
        Self::Uniform { low: time, high: time }
    }

    /// Returns the least time that can be drawn.
    pub fn shortest(&self) -> Time {
        match self {
            Self::Uniform { low, .. } | Self::Exponential { shift: low, .. } | Self::Triangular { low, .. } => *low,
            Self::Histogram(bins) => bins.iter().map(|bin| bin.low).min().unwrap_or_default(),
            Self::Measured { values, shift, step } => shift + step * values.least(),
        }
    }

    /// Returns the greatest time that can be drawn, unless there is no bound.
    pub fn longest(&self) -> Option<Time> {
        match self {
            Self::Uniform { high, .. } | Self::Triangular { high, .. } => Some(*high),
            Self::Exponential { .. } => None,
            Self::Histogram(bins) => bins.iter().map(|bin| bin.high).max(),
            Self::Measured { values, shift, step } => Some(shift + step * values.greatest()),
        }
    }

    /// Returns an exact time of about the size of this duration.
    pub fn typical(&self) -> Time {
        match self {
            Self::Exponential { shift, mean } => *shift.max(mean),
            Self::Uniform { .. } | Self::Triangular { .. } | Self::Histogram(_) | Self::Measured { .. } => {
                self.longest().unwrap_or_default()
            }
        }
    }

    pub fn is_zero(&self) -> bool {
        self.longest().is_some_and(|longest| longest.is_zero())
    }

    /// Returns the mean, in the unit that `measure` converts a time to.
    pub fn mean(&self, measure: impl Fn(Time) -> f64) -> f64 {
        match self {
            Self::Uniform { low, high } => (measure(*low) + measure(*high)) / 2.0,
            Self::Exponential { shift, mean } => measure(*shift) + measure(*mean),
            Self::Triangular { low, mode, high } => (measure(*low) + measure(*mode) + measure(*high)) / 3.0,
            Self::Histogram(bins) => {
                let weighted = bins.iter().map(|bin| bin.weight as f64 * (measure(bin.low) + measure(bin.high)) / 2.0);
                weighted.sum::<f64>() / bins.iter().map(|bin| bin.weight as f64).sum::<f64>()
            }
            Self::Measured { values, shift, step } => measure(*shift) + measure(*step) * values.mean(),
        }
    }

    /// Returns every time that the distribution is defined by.
    pub fn times(&self) -> Vec<Time> {
        match self {
            Self::Uniform { low: a, high: b } | Self::Exponential { shift: a, mean: b } => vec![*a, *b],
            Self::Triangular { low, mode, high } => vec![*low, *mode, *high],
            Self::Histogram(bins) => bins.iter().flat_map(|bin| [bin.low, bin.high]).collect(),
            Self::Measured { values, shift, step } => vec![*shift, *step, shift + step * values.greatest()],
        }
    }

    /// Returns the time that this always takes, if there is just one.
    pub fn fixed_time(&self) -> Option<Time> {
        self.longest().filter(|longest| *longest == self.shortest())
    }

    /// Returns the duration `offset + factor * self`, for a positive factor. `exact` may refuse a result.
    pub fn transformed(&self, offset: Time, factor: Number, exact: impl Fn(Number) -> Option<Number>) -> Option<Self> {
        let point = |time: &Time| exact(exact(time * factor)? + offset);
        Some(match self {
            Self::Uniform { low, high } => Self::Uniform { low: point(low)?, high: point(high)? },
            Self::Exponential { shift, mean } => {
                Self::Exponential { shift: point(shift)?, mean: exact(mean * factor)? }
            }
            Self::Triangular { low, mode, high } => {
                Self::Triangular { low: point(low)?, mode: point(mode)?, high: point(high)? }
            }
            Self::Histogram(bins) => {
                let moved =
                    |bin: &Bin| Some(Bin { weight: bin.weight, low: point(&bin.low)?, high: point(&bin.high)? });
                Self::Histogram(bins.iter().map(moved).collect::<Option<_>>()?)
            }
            Self::Measured { values, shift, step } => {
                point(&exact(exact(step * values.greatest())? + shift)?)?;
                Self::Measured { values: values.clone(), shift: point(shift)?, step: exact(step * factor)? }
            }
        })
    }
}

impl Default for Duration {
    fn default() -> Self {
        Self::fixed(Time::zero())
    }
}

/// Returns the least time that is a whole multiple of each of these, unless that is too large or there is none.
pub fn hyperperiod(periods: impl IntoIterator<Item = Time>) -> Option<Time> {
    let mut periods = periods.into_iter().filter(|period| !period.is_zero());
    let first = periods.next()?;
    periods.try_fold(first, |common, period| common.checked_mul(&Time::from(*common.checked_div(&period)?.denom())))
}
