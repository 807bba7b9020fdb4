//! A column of measured times, of which a duration draws one.

use std::hash::{Hash, Hasher};

/// The values are whole numbers of a step, which the duration that uses them knows.
#[derive(Debug, PartialEq, Eq)]
pub struct Measurements {
    /// Of the column.
    pub name: String,
    /// Each distinct value from the least, with how many of the measurements do not exceed it. There is at least one.
    cumulative: Vec<(i64, usize)>,
    sum: i128,
}

impl Measurements {
    pub fn new(name: String, mut values: Vec<i64>) -> Option<Self> {
        values.sort_unstable();
        let cumulative = values.chunk_by(PartialEq::eq).scan(0, |so_far, equal| {
            *so_far += equal.len();
            Some((equal[0], *so_far))
        });
        let sum = values.iter().copied().map(i128::from).sum();
        (!values.is_empty()).then(|| Self { name, cumulative: cumulative.collect(), sum })
    }

    pub fn cumulative(&self) -> &[(i64, usize)] {
        &self.cumulative
    }

    pub fn count(&self) -> usize {
        self.cumulative[self.cumulative.len() - 1].1
    }

    pub fn least(&self) -> i128 {
        self.cumulative[0].0.into()
    }

    pub fn greatest(&self) -> i128 {
        self.cumulative[self.cumulative.len() - 1].0.into()
    }

    pub fn mean(&self) -> f64 {
        self.sum as f64 / self.count() as f64
    }
}

/// It does not go through the values, of which there may be a million.
impl Hash for Measurements {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.name, self.sum).hash(state);
    }
}
