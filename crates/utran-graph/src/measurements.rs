//! A column of measured times, of which a duration draws one.

use std::hash::{Hash, Hasher};

/// An empirical distribution of times. The values are counted in a step, which the duration that uses them knows.
///
/// Every time of a design is a whole number of one tick, so a fine step would shorten the longest horizon. The step is
/// therefore coarse, and the values keep their further digits as whole numbers of its [parts](Self::parts).
#[derive(Debug, PartialEq, Eq)]
pub struct Measurements {
    /// The heading of the column.
    pub name: String,
    cumulative: Vec<(i64, usize)>,
    parts: i64,
    sum: i128,
}

impl Measurements {
    /// Takes values that count in parts, of which a step has `parts`. Returns `None` if there are no values.
    pub fn new(name: String, mut values: Vec<i64>, parts: i64) -> Option<Self> {
        values.sort_unstable();
        let cumulative = values.chunk_by(PartialEq::eq).scan(0, |so_far, equal| {
            *so_far += equal.len();
            Some((equal[0], *so_far))
        });
        let sum = values.iter().copied().map(i128::from).sum();
        (!values.is_empty()).then(|| Self { name, cumulative: cumulative.collect(), parts, sum })
    }

    /// Returns each distinct value from the least, with how many of the measurements do not exceed it. A value stands
    /// for `value / parts` steps.
    pub fn cumulative_in_parts(&self) -> &[(i64, usize)] {
        &self.cumulative
    }

    /// Returns how many parts a step has. It is 1 if every value is a whole number of steps.
    pub fn parts(&self) -> i128 {
        self.parts.into()
    }

    pub fn count(&self) -> usize {
        self.cumulative[self.cumulative.len() - 1].1
    }

    /// Returns the least value in steps, rounded down.
    pub fn least(&self) -> i128 {
        i128::from(self.cumulative[0].0) / self.parts()
    }

    /// Returns the greatest value in steps, rounded up.
    pub fn greatest(&self) -> i128 {
        (i128::from(self.cumulative[self.cumulative.len() - 1].0) + self.parts() - 1) / self.parts()
    }

    /// Returns the mean in steps.
    pub fn mean(&self) -> f64 {
        self.sum as f64 / self.count() as f64 / self.parts as f64
    }
}

/// The hash does not go through the values, of which there may be a million.
impl Hash for Measurements {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.name, self.sum).hash(state);
    }
}
