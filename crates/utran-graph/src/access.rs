//! What a step reads or writes, and in which way.

use std::ops::RangeInclusive;

use crate::keywords::StepKeyword;
use crate::{Arithmetic, BoundedIndex, Data, DataId, Index, IndexRange, Item};

/// The rows and columns that a step reads or writes.
#[derive(Debug, Clone, PartialEq)]
pub struct Access {
    pub data: DataId,
    /// There is one subscript for each index of the data.
    pub key: Vec<Subscript>,
    /// The row, if the key names one. It is `None` if the key has `any` or a range.
    pub index: Option<Index>,
    /// Each row that may be meant is among these.
    pub rows: RangeInclusive<i64>,
    pub columns: Columns,
}

/// What stands in one pair of brackets.
#[derive(Debug, Clone, PartialEq)]
pub enum Subscript {
    One(BoundedIndex),
    /// One of these indices is drawn anew at each use.
    Any(RangeInclusive<i64>),
    /// A scan covers all these indices.
    All(IndexRange),
}

/// A set of columns, with a bit for each by its position. Data without columns counts as having one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Columns(pub u64);

/// The ways in which a step can use data.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum AccessKind {
    Read,
    /// A read that takes the write's lock.
    ReadForUpdate,
    /// A read of the rows in a range, and of which rows there are.
    Scan,
    Write,
    /// A read and a write in one operation.
    Update,
    Insert,
    Delete,
}

impl Access {
    pub fn new(data: DataId, declared: &Data, key: Vec<Subscript>, columns: Columns) -> Self {
        let indices = key.iter().map(|subscript| match subscript {
            Subscript::One(one) => Some(one.index.clone()),
            Subscript::Any(_) | Subscript::All(_) => None,
        });
        let index = indices.collect::<Option<Vec<_>>>().map(|indices| {
            let terms = indices.into_iter().zip(declared.strides());
            let terms = terms.map(|(index, stride)| index.with(Arithmetic::Multiply, Index::Fixed(stride)));
            terms.fold(Index::Fixed(0), |sum, term| sum.with(Arithmetic::Add, term))
        });
        let first = declared.row_at(key.iter().map(|subscript| *subscript.values().start()));
        let last = declared.row_at(key.iter().map(|subscript| *subscript.values().end()));
        Self { data, key, index, rows: first..=last, columns }
    }

    /// Makes an access to all of one row.
    pub fn to(item: Item, declared: &Data) -> Self {
        let key = declared.key_of(item.row).map(|index| Subscript::One(BoundedIndex::fixed(index)));
        Self::new(item.data, declared, key.collect(), declared.all_columns())
    }

    pub fn may_touch(&self, item: Item) -> bool {
        self.data == item.data && self.rows.contains(&item.row)
    }

    /// Returns whether this is sure to be that item, and no other.
    pub fn is_just(&self, item: Item) -> bool {
        self.may_touch(item) && self.row_count() == 1
    }

    pub fn row_count(&self) -> i64 {
        self.rows.end() - self.rows.start() + 1
    }

    /// Returns the most rows that one use of the access covers.
    pub fn most_rows(&self) -> i64 {
        let lengths = self.key.iter().map(|subscript| match subscript {
            Subscript::One(_) | Subscript::Any(_) => 1,
            Subscript::All(range) => *range.lengths.end(),
        });
        lengths.product()
    }

    /// Returns whether the two accesses may mean the same row.
    pub fn overlaps(&self, other: &Self) -> bool {
        let meet = |(one, other): (&Subscript, &Subscript)| {
            let (one, other) = (one.values(), other.values());
            one.start() <= other.end() && other.start() <= one.end()
        };
        self.data == other.data && self.key.iter().zip(&other.key).all(meet)
    }

    /// Returns whether the two accesses may mean the same column of the same row.
    pub fn shares_a_value_with(&self, other: &Self) -> bool {
        self.columns.meets(other.columns) && self.overlaps(other)
    }

    /// Returns whether some index is drawn anew at each use.
    pub fn is_drawn(&self) -> bool {
        self.key.iter().any(|subscript| matches!(subscript, Subscript::Any(_)))
    }
}

impl Subscript {
    /// Returns the least and the greatest index that may be meant.
    pub fn values(&self) -> RangeInclusive<i64> {
        match self {
            Self::One(BoundedIndex { values, index: _ }) | Self::Any(values) => values.clone(),
            Self::All(range) => range.values(),
        }
    }

    /// Returns whether this is a range that has the other's one index, whatever is picked.
    pub fn surely_covers(&self, other: &Self) -> bool {
        let (Self::All(range), Self::One(_) | Self::Any(_)) = (self, other) else { return false };
        range.first.values.end() <= other.values().start() && other.values().end() <= range.last.values.start()
    }
}

impl Columns {
    pub fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub fn includes(self, other: Self) -> bool {
        other.0 & !self.0 == 0
    }

    /// Lists the positions of the columns.
    pub fn positions(self) -> impl Iterator<Item = usize> {
        (0..u64::BITS as usize).filter(move |position| self.0 >> position & 1 == 1)
    }
}

impl AccessKind {
    pub const ALL: [Self; 7] =
        [Self::Read, Self::ReadForUpdate, Self::Scan, Self::Write, Self::Update, Self::Insert, Self::Delete];

    pub fn reads(self) -> bool {
        match self {
            Self::Read | Self::ReadForUpdate | Self::Scan | Self::Update => true,
            Self::Write | Self::Insert | Self::Delete => false,
        }
    }

    pub fn writes(self) -> bool {
        match self {
            Self::Write | Self::Update | Self::Insert | Self::Delete => true,
            Self::Read | Self::ReadForUpdate | Self::Scan => false,
        }
    }

    /// Returns whether it takes the write's lock, and so waits or fails as a write does.
    pub fn is_exclusive(self) -> bool {
        self.writes() || self == Self::ReadForUpdate
    }

    /// Returns whether it changes which rows there are.
    pub fn changes_presence(self) -> bool {
        match self {
            Self::Insert | Self::Delete => true,
            Self::Read | Self::ReadForUpdate | Self::Scan | Self::Write | Self::Update => false,
        }
    }

    /// Returns the keyword that such a step starts with.
    pub fn keyword(self) -> StepKeyword {
        match self {
            Self::Read | Self::ReadForUpdate => StepKeyword::Read,
            Self::Scan => StepKeyword::Scan,
            Self::Write => StepKeyword::Write,
            Self::Update => StepKeyword::Update,
            Self::Insert => StepKeyword::Insert,
            Self::Delete => StepKeyword::Delete,
        }
    }
}
