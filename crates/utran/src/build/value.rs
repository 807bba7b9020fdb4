//! Times, items and events.

use std::ops::RangeInclusive;
use std::time::Duration;

use utran_graph::Unit;
use utran_syntax::quote;

/// How long something takes. A [`Duration`] converts to a fixed time, and a range of them to a uniform one.
#[derive(Debug, Clone)]
pub struct Time(pub(super) String);

/// What a step works on. A name converts to a single item, and a name with a number to a row of an array.
#[derive(Debug, Clone)]
pub struct Item(pub(super) String);

/// What stands in one pair of brackets after a table's name. A number converts to one index, and a range of them to
/// what a scan covers.
#[derive(Debug, Clone)]
pub struct Index(pub(super) String);

/// Something that an actor or a transaction does, as a part of what is forbidden.
#[derive(Debug, Clone)]
pub struct Event(pub(super) String);

/// Writes a time in the largest unit in which it is whole.
pub(super) fn time(duration: Duration) -> String {
    Unit::write_whole(Unit::Nanosecond.seconds() * duration.as_nanos() as i128)
}

/// Anything but a plain word is quoted, so that it cannot be taken for more of the spec.
pub(super) fn word(word: &str) -> String {
    if word.chars().all(|char| char.is_ascii_alphanumeric() || char == '_') { word.into() } else { quote(word) }
}

/// Writes names with commas between.
pub(super) fn names<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    Vec::from_iter(names.into_iter().map(quote)).join(", ")
}

impl Time {
    /// Makes a time that is exponentially distributed.
    pub fn exponential(mean: Duration) -> Self {
        Self(format!("exponential({})", time(mean)))
    }

    /// Makes a time that is most likely near `mode`, and never below `low` or above `high`.
    pub fn triangular(low: Duration, mode: Duration, high: Duration) -> Self {
        Self(format!("triangular({}, {}, {})", time(low), time(mode), time(high)))
    }

    /// Makes a time that is uniform within one of the ranges, which is drawn by its weight.
    pub fn histogram(bins: impl IntoIterator<Item = (u32, RangeInclusive<Duration>)>) -> Self {
        let bins: Vec<_> =
            bins.into_iter().map(|(weight, range)| format!("{weight} => {}", Self::from(range).0)).collect();
        Self(format!("histogram({})", bins.join(", ")))
    }

    /// Makes a time that is one of the values under this heading in a CSV file, each of which counts this `unit`.
    pub fn measured(path: &str, heading: &str, unit: Duration) -> Self {
        let unit = time(unit);
        let (count, name) = unit.split_at(unit.trim_end_matches(char::is_alphabetic).len());
        Self(format!("measured({}, {}, {name}) * {count}", quote(path), quote(heading)))
    }

    /// Lengthens the time by a fixed amount.
    #[must_use]
    pub fn plus(self, shift: Duration) -> Self {
        Self(format!("{} + ({})", time(shift), self.0))
    }
}

impl From<Duration> for Time {
    fn from(fixed: Duration) -> Self {
        Self(time(fixed))
    }
}

impl From<RangeInclusive<Duration>> for Time {
    fn from(range: RangeInclusive<Duration>) -> Self {
        Self(format!("{}..{}", time(*range.start()), time(*range.end())))
    }
}

impl Index {
    /// Makes an index that is drawn anew at each use.
    pub fn any() -> Self {
        Self("any".into())
    }

    /// Makes the index that an earlier pick has given this name, plus an offset.
    pub fn picked(pick: &str, offset: i64) -> Self {
        Self(if offset == 0 { quote(pick) } else { format!("({} + {offset})", quote(pick)) })
    }

    /// Makes the range from this index to another.
    #[must_use]
    pub fn to(self, last: impl Into<Self>) -> Self {
        Self(format!("{}..{}", self.0, last.into().0))
    }
}

impl From<i64> for Index {
    fn from(index: i64) -> Self {
        Self(index.to_string())
    }
}

impl From<RangeInclusive<i64>> for Index {
    fn from(range: RangeInclusive<i64>) -> Self {
        Self::from(*range.start()).to(*range.end())
    }
}

impl Item {
    /// Adds an index to the name of a table.
    #[must_use]
    pub fn at(self, index: impl Into<Index>) -> Self {
        Self(format!("{}[{}]", self.0, index.into().0))
    }

    /// Narrows the item to these columns.
    #[must_use]
    pub fn columns<'a>(self, columns: impl IntoIterator<Item = &'a str>) -> Self {
        Self(format!("{}.{}", self.0, names(columns)))
    }

    /// Names a row that is drawn anew at each use.
    pub fn any(array: &str) -> Self {
        Self(format!("{}[any]", quote(array)))
    }

    /// Names the row that an earlier [`Steps::pick`](super::Steps::pick) has given this name.
    pub fn picked(array: &str, pick: &str) -> Self {
        Self(format!("{}[{}]", quote(array), quote(pick)))
    }
}

impl From<&str> for Item {
    fn from(name: &str) -> Self {
        Self(quote(name))
    }
}

impl From<(&str, i64)> for Item {
    fn from((array, row): (&str, i64)) -> Self {
        Self(format!("{}[{row}]", quote(array)))
    }
}

impl Event {
    /// Names the event that a read of the item ends.
    pub fn reads(who: &str, item: impl Into<Item>) -> Self {
        Self(format!("{} reads {}", quote(who), item.into().0))
    }

    /// Names the event that a write of the item takes effect.
    pub fn writes(who: &str, item: impl Into<Item>) -> Self {
        Self(format!("{} writes {}", quote(who), item.into().0))
    }

    /// Names the event that a transaction commits.
    pub fn commits(who: &str) -> Self {
        Self(format!("{} commits", quote(who)))
    }

    /// Names the event that a transaction is aborted.
    pub fn aborts(who: &str) -> Self {
        Self(format!("{} aborts", quote(who)))
    }

    /// Lets the event be done by another copy than the one in the other events.
    #[must_use]
    pub fn by_another(self) -> Self {
        Self(format!("another {}", self.0))
    }
}
