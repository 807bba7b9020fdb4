//! The units of time, for every notation that reads or writes one.

use crate::{Number, Time, as_f64};

/// A unit in which a time can be written.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Unit {
    Nanosecond,
    Microsecond,
    Millisecond,
    Second,
    Minute,
    Hour,
}

struct Definition {
    /// The symbols that a spec accepts. The first is the one that is written.
    symbols: &'static [&'static str],
    seconds: Number,
    /// The other spellings that measuring tools use, in lower case.
    words: &'static [&'static str],
}

impl Unit {
    /// Every unit, from the smallest to the largest.
    pub const ALL: [Self; 6] =
        [Self::Nanosecond, Self::Microsecond, Self::Millisecond, Self::Second, Self::Minute, Self::Hour];

    /// The second and its decimal fractions, from the largest to the smallest. Output uses only these.
    pub const DECIMAL: [Self; 4] = [Self::Second, Self::Millisecond, Self::Microsecond, Self::Nanosecond];

    fn definition(self) -> Definition {
        match self {
            Self::Nanosecond => Definition {
                symbols: &["ns"],
                seconds: Number::new_raw(1, 1_000_000_000),
                words: &["nsec", "nsecs", "nanos", "nanosec", "nanosecs", "nanosecond", "nanoseconds"],
            },
            // The micro sign and the Greek letter mu look alike, and keyboards have either.
            Self::Microsecond => Definition {
                symbols: &["us", "\u{b5}s", "\u{3bc}s"],
                seconds: Number::new_raw(1, 1_000_000),
                words: &[
                    "usec",
                    "usecs",
                    "\u{b5}sec",
                    "\u{3bc}sec",
                    "micros",
                    "microsec",
                    "microsecs",
                    "microsecond",
                    "microseconds",
                ],
            },
            Self::Millisecond => Definition {
                symbols: &["ms"],
                seconds: Number::new_raw(1, 1_000),
                words: &["msec", "msecs", "millis", "millisec", "millisecs", "millisecond", "milliseconds"],
            },
            Self::Second => {
                Definition { symbols: &["s"], seconds: 1.into(), words: &["sec", "secs", "second", "seconds"] }
            }
            Self::Minute => Definition { symbols: &["min"], seconds: 60.into(), words: &["mins", "minutes"] },
            Self::Hour => Definition { symbols: &["h"], seconds: 3_600.into(), words: &["hrs", "hours"] },
        }
    }

    /// Returns the symbol that is written for this unit, such as `ms`.
    pub fn name(self) -> &'static str {
        self.definition().symbols[0]
    }

    /// Returns the exact length of this unit in seconds.
    pub fn seconds(self) -> Number {
        self.definition().seconds
    }

    /// Returns how many of this unit make a second. It is a whole number for each of [`Self::DECIMAL`].
    pub fn per_second(self) -> Number {
        self.seconds().recip()
    }

    /// Returns the unit that a symbol stands for in a spec, such as `us` or `µs`.
    pub fn named(symbol: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|unit| unit.definition().symbols.contains(&symbol))
    }

    /// Returns the unit that a symbol or a lower-case word stands for in a measuring tool's output, such as `millis`.
    pub fn spelled(word: &str) -> Option<Self> {
        Self::named(word).or_else(|| Self::ALL.into_iter().find(|unit| unit.definition().words.contains(&word)))
    }

    /// Returns the largest of [`Self::DECIMAL`] that passes the test, or else the nanosecond.
    pub fn largest_where(test: impl Fn(Self) -> bool) -> Self {
        Self::DECIMAL.into_iter().find(|unit| test(*unit)).unwrap_or(Self::Nanosecond)
    }

    /// Returns the largest decimal unit of which a time has at least one, allowing for the rounding of a double.
    pub fn fitting(seconds: f64) -> Self {
        Self::largest_where(|unit| seconds.abs() * as_f64(unit.per_second()) >= 1.0 - 1e-9)
    }

    /// Writes a time in the largest decimal unit in which it is a whole number, as in `1500us`.
    pub fn write_whole(time: Time) -> String {
        let unit = Self::largest_where(|unit| (time * unit.per_second()).is_integer());
        format!("{}{}", time * unit.per_second(), unit.name())
    }
}
