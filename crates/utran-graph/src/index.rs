//! Indices, which may be computed from picks while a transaction runs.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use num_traits::Num;

/// An index that is fixed, or is computed from picks, which are identified by their numbers.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Index {
    Fixed(i64),
    Picked(usize),
    Computed(Arithmetic, Box<[Index; 2]>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

/// An index, with the least and the greatest value that it may have whenever its step is reached.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct BoundedIndex {
    pub index: Index,
    pub values: RangeInclusive<i64>,
}

/// A range of indices whose ends may be picked. It is empty whenever its first is above its last.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct IndexRange {
    pub first: BoundedIndex,
    pub last: BoundedIndex,
    /// The values that the last less the first, plus 1, may have.
    pub lengths: RangeInclusive<i64>,
}

impl Arithmetic {
    /// Returns the symbol of the operator in a spec.
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Add => "+",
            Self::Subtract => "-",
            Self::Multiply => "*",
            Self::Divide => "/",
            Self::Remainder => "%",
        }
    }

    /// Applies the operator, or returns `None` for a division by zero. The caller must rule out an overflow.
    pub fn apply<T: Num>(self, left: T, right: T) -> Option<T> {
        match self {
            Self::Add => Some(left + right),
            Self::Subtract => Some(left - right),
            Self::Multiply => Some(left * right),
            Self::Divide => (!right.is_zero()).then(|| left / right),
            Self::Remainder => (!right.is_zero()).then(|| left % right),
        }
    }
}

impl Index {
    pub fn operations(&self) -> usize {
        match self {
            Self::Computed(_, operands) => 1 + operands.iter().map(Self::operations).sum::<usize>(),
            Self::Fixed(_) | Self::Picked(_) => 0,
        }
    }

    /// Returns the index that results from an operation, with what is fixed worked out.
    pub fn with(self, op: Arithmetic, right: Self) -> Self {
        match (self, op, right) {
            (Self::Fixed(left), _, Self::Fixed(right)) if let Some(value) = op.apply(left, right) => Self::Fixed(value),
            (same, Arithmetic::Add | Arithmetic::Subtract, Self::Fixed(0))
            | (Self::Fixed(0), Arithmetic::Add, same)
            | (same, Arithmetic::Multiply, Self::Fixed(1)) => same,
            (left, _, right) => Self::Computed(op, [left, right].into()),
        }
    }

    /// Returns the value of the index, given that of each pick.
    pub fn value(&self, picked: &impl Fn(usize) -> i64) -> Option<i64> {
        match self {
            Self::Fixed(value) => Some(*value),
            Self::Picked(number) => Some(picked(*number)),
            Self::Computed(op, operands) => op.apply(operands[0].value(picked)?, operands[1].value(picked)?),
        }
    }

    /// Lists the picks that the index is computed from.
    pub fn picks(&self) -> Vec<usize> {
        match self {
            Self::Fixed(_) => Vec::new(),
            Self::Picked(number) => vec![*number],
            Self::Computed(_, operands) => operands.iter().flat_map(Self::picks).collect(),
        }
    }

    /// Adds the index, times a factor, to a sum of terms. The key `None` has the sum's constant.
    fn add_to<'a>(&'a self, factor: i64, sum: &mut BTreeMap<Option<&'a Self>, i64>) {
        match self {
            Self::Fixed(value) => *sum.entry(None).or_default() += factor * value,
            Self::Computed(op @ (Arithmetic::Add | Arithmetic::Subtract), operands) => {
                operands[0].add_to(factor, sum);
                operands[1].add_to(if *op == Arithmetic::Add { factor } else { -factor }, sum);
            }
            Self::Picked(_) | Self::Computed(..) => *sum.entry(Some(self)).or_default() += factor,
        }
    }
}

impl BoundedIndex {
    pub fn fixed(value: i64) -> Self {
        Self { index: Index::Fixed(value), values: value..=value }
    }
}

impl IndexRange {
    /// Makes a range. Terms that both ends have cancel out, so that `o..o + 19` is known to have 20 indices. `picks`
    /// has the values of each pick.
    pub fn new(first: BoundedIndex, last: BoundedIndex, picks: &[RangeInclusive<i64>]) -> Self {
        let mut sum = BTreeMap::from([(None, 1)]);
        last.index.add_to(1, &mut sum);
        first.index.add_to(-1, &mut sum);
        let by_terms =
            sum.into_iter().filter(|(_, factor)| *factor != 0).try_fold([0, 0], |[low, high], (term, factor)| {
                let [one, other] = match term {
                    None => [1, 1],
                    Some(Index::Picked(number)) => [*picks[*number].start(), *picks[*number].end()],
                    Some(Index::Fixed(_) | Index::Computed(..)) => return None,
                }
                .map(|end| end * factor);
                Some([low + one.min(other), high + one.max(other)])
            });
        let by_ends = [last.values.start() - first.values.end() + 1, last.values.end() - first.values.start() + 1];
        let [shortest, longest] = by_terms.unwrap_or(by_ends);
        Self { first, last, lengths: shortest.max(by_ends[0])..=longest.min(by_ends[1]) }
    }

    pub fn fixed(values: &RangeInclusive<i64>) -> Self {
        Self::new(BoundedIndex::fixed(*values.start()), BoundedIndex::fixed(*values.end()), &[])
    }

    /// Returns the least and the greatest index that the range may have.
    pub fn values(&self) -> RangeInclusive<i64> {
        *self.first.values.start()..=*self.last.values.end()
    }

    /// Returns the last less the first, plus 1.
    pub fn length(&self) -> Index {
        match (self.lengths.start(), self.lengths.end()) {
            (shortest, longest) if shortest == longest => Index::Fixed(*longest),
            _ => {
                let before = self.first.index.clone().with(Arithmetic::Subtract, Index::Fixed(1));
                self.last.index.clone().with(Arithmetic::Subtract, before)
            }
        }
    }
}
