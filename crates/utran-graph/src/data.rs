//! Items and tables: how their rows are numbered, and into which parts a row falls.
//!
//! Locks, waits and validation go by row. Versions, and so anomalies and ages, go by the parts of a row.

use std::ops::RangeInclusive;

use utran_source::{Span, Spanned};

use crate::{Access, AccessKind, Actor, Columns, DataId, Graph, Item, LockChoice, Operation, TiVec, Time, Transaction};

/// One item, or a table of them.
#[derive(Debug, Clone)]
pub struct Data {
    pub name: String,
    pub span: Span,
    /// The values of each index. A single item has no index.
    pub dimensions: Vec<RangeInclusive<i64>>,
    /// The numbers of the rows, which follow the order of their keys. With one index, a row's number is that index. A
    /// single item has the row 0.
    pub rows: RangeInclusive<i64>,
    pub columns: Vec<String>,
    /// The parts of each row. The first stands for the whole row. [`Graph::split_rows`] works them out.
    pub parts: Vec<Part>,
    pub valid_for: Option<Time>,
    /// The data that this is derived from, as fixed rows or whole arrays.
    pub inputs: Vec<Access>,
    pub lock: Option<Spanned<LockChoice>>,
}

/// A part of a row.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Part {
    /// The row as a whole, where it has other parts. This has no versions.
    Row,
    /// The value of some columns that every step uses all or none of. An insert or a delete overwrites it.
    Value(Columns),
    /// The same value as a scan depends on it. An insert or a delete changes [`Self::Presence`] in its place, so that
    /// a scan which misses one has an anti-dependency only on its range.
    ScannedValue(Columns),
    /// Whether the row is there, as a scan sees it.
    Presence,
}

impl Data {
    /// Makes data that has neither columns nor attributes yet. The caller must rule out that its rows overflow.
    pub fn new(name: String, span: Span, dimensions: Vec<RangeInclusive<i64>>) -> Self {
        let (columns, parts, inputs) = Default::default();
        let data = Self { name, span, dimensions, rows: 0..=0, columns, parts, valid_for: None, inputs, lock: None };
        let first = data.row_at(data.dimensions.iter().map(|values| *values.start()));
        let last = data.row_at(data.dimensions.iter().map(|values| *values.end()));
        Self { rows: first..=last, ..data }
    }

    pub fn is_array(&self) -> bool {
        !self.dimensions.is_empty()
    }

    pub fn item_count(&self) -> i64 {
        self.rows.end() - self.rows.start() + 1
    }

    /// Returns for each index by how much the number of a row grows when that index grows by 1.
    pub fn strides(&self) -> impl Iterator<Item = i64> {
        let length = |values: &RangeInclusive<i64>| values.end() - values.start() + 1;
        (1..=self.dimensions.len()).map(move |next| self.dimensions[next..].iter().map(length).product())
    }

    /// Returns the number of the row with this key.
    pub fn row_at(&self, key: impl Iterator<Item = i64>) -> i64 {
        key.zip(self.strides()).map(|(index, stride)| index * stride).sum()
    }

    /// Returns the key of the row with this number.
    pub fn key_of(&self, row: i64) -> impl Iterator<Item = i64> {
        let position = row - self.rows.start();
        let index = move |(values, stride): (&RangeInclusive<i64>, i64)| {
            values.start() + position / stride % (values.end() - values.start() + 1)
        };
        self.dimensions.iter().zip(self.strides()).map(index)
    }

    pub fn all_columns(&self) -> Columns {
        Columns(u64::MAX >> (u64::BITS as usize - self.columns.len().max(1)))
    }

    /// Returns what follows the name of a row to name these columns, such as `.balance`. That is nothing for all.
    pub fn suffix(&self, columns: Columns) -> String {
        let names =
            Vec::from_iter(columns.positions().filter_map(|position| Some(self.columns.get(position)?.as_str())));
        if columns == self.all_columns() { String::new() } else { format!(".{}", names.join(", ")) }
    }

    /// Lists the positions of the parts on whose versions such an access depends.
    pub fn parts_read(&self, kind: AccessKind, columns: Columns) -> impl Iterator<Item = usize> {
        let is_apart = kind == AccessKind::Scan && self.parts.contains(&Part::Presence);
        self.positions(move |part| match part {
            _ if !kind.reads() => false,
            Part::Row => false,
            Part::Value(own) => !is_apart && own.meets(columns),
            Part::ScannedValue(own) => is_apart && own.meets(columns),
            Part::Presence => is_apart,
        })
    }

    /// Lists the positions of the parts of which such an access makes new versions.
    pub fn parts_written(&self, kind: AccessKind, columns: Columns) -> impl Iterator<Item = usize> {
        self.positions(move |part| match part {
            _ if !kind.writes() => false,
            Part::Row => false,
            Part::Value(own) => own.meets(columns),
            Part::ScannedValue(own) => !kind.changes_presence() && own.meets(columns),
            Part::Presence => kind.changes_presence(),
        })
    }

    /// Lists the positions of the parts that have the ages of these columns.
    pub fn values(&self, columns: Columns) -> impl Iterator<Item = usize> {
        self.positions(move |part| matches!(part, Part::Value(own) if own.meets(columns)))
    }

    fn positions(&self, is_meant: impl Fn(Part) -> bool) -> impl Iterator<Item = usize> {
        (0..self.parts.len()).filter(move |position| is_meant(self.parts[*position]))
    }

    /// Splits the rows no further than these uses can tell apart.
    fn split(&mut self, uses: &[(AccessKind, Columns)]) {
        let mut groups = vec![self.all_columns()];
        for (_, used) in uses {
            let halves = groups.iter().flat_map(|group| [group.0 & used.0, group.0 & !used.0]);
            groups = halves.filter(|half| *half != 0).map(Columns).collect();
        }
        groups.sort_by_key(|group| group.0.trailing_zeros());
        let has = |is_meant: fn(AccessKind) -> bool| uses.iter().any(|(kind, _)| is_meant(*kind));
        self.parts = groups.iter().copied().map(Part::Value).collect();
        if has(|kind| kind == AccessKind::Scan) && has(AccessKind::changes_presence) {
            self.parts.extend(groups.into_iter().map(Part::ScannedValue).chain([Part::Presence]));
        }
        if self.parts.len() > 1 || has(|kind| kind == AccessKind::ReadForUpdate) {
            self.parts.insert(0, Part::Row);
        }
    }
}

impl Graph {
    /// Works out the parts of all rows. It must be called again once a step has been added or changed.
    pub fn split_rows(&mut self) {
        let mut uses = TiVec::<DataId, Vec<_>>::from(vec![Vec::new(); self.data.len()]);
        for operation in self.actors.iter().flat_map(Actor::work_units).flat_map(Transaction::operations) {
            uses[operation.access.data].push((operation.kind, operation.access.columns));
        }
        self.data.iter_mut().zip(uses).for_each(|(data, uses)| data.split(&uses));
    }

    /// Returns the most parts of rows that one attempt of the transaction writes.
    pub fn parts_written_by(&self, transaction: &Transaction) -> usize {
        let written = |it: &Operation| self.data[it.access.data].parts_written(it.kind, it.access.columns).count();
        transaction.operations().map(written).sum()
    }

    /// Returns the number of rows of all data together.
    pub fn row_count(&self) -> i64 {
        self.data.iter().map(Data::item_count).sum()
    }

    /// Returns the most parts that a row has.
    pub fn most_parts(&self) -> usize {
        self.data.iter().map(|data| data.parts.len()).max().unwrap_or(1)
    }

    pub fn item_numbers(&self) -> ItemNumbers {
        let mut count = 0;
        let end = |data: &Data| {
            count += data.item_count();
            (count, *data.rows.end())
        };
        ItemNumbers(self.data.iter().map(end).collect())
    }

    pub fn item_name(&self, Item { data, row }: Item) -> String {
        let Some(declared) = self.data.get(data) else { return "the database".into() };
        declared.key_of(row).fold(declared.name.clone(), |name, index| format!("{name}[{index}]"))
    }

    /// Names one part of a row, such as `account[3].balance`.
    pub fn part_name(&self, item: Item, part: usize) -> String {
        let declared = &self.data[item.data];
        match declared.parts[part] {
            Part::Value(columns) | Part::ScannedValue(columns) => self.item_name(item) + &declared.suffix(columns),
            Part::Row | Part::Presence => self.item_name(item),
        }
    }

    /// Returns whether any transaction has a step of this kind.
    pub fn has(&self, kind: AccessKind) -> bool {
        let mut operations = self.actors.iter().flat_map(Actor::work_units).flat_map(Transaction::operations);
        operations.any(|operation| operation.kind == kind)
    }
}

/// Numbers the items from 1, through the rows of each declaration in turn. After the last comes the database as a whole.
/// It has the number and the index of each declaration's last row.
pub struct ItemNumbers(TiVec<DataId, (i64, i64)>);

impl ItemNumbers {
    pub fn item(&self, number: usize) -> Option<Item> {
        let number = i64::try_from(number).ok().filter(|number| *number > 0)?;
        let data = self.0.partition_point(|(last, _)| *last < number);
        match self.0.get(data) {
            Some((last, row)) => Some(Item { data, row: row - (last - number) }),
            None => (number == self.0.last().map_or(0, |(last, _)| *last) + 1).then_some(Item::DATABASE),
        }
    }
}
