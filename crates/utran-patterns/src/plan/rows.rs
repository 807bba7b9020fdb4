//! The numbers of rows, the items that stand for them, and the steps that find the item of an access.

use std::collections::HashSet;

use utran_automata::{Expr, Operator};
use utran_graph::{
    Access, AccessKind, Actor, Arithmetic, Index, IndexRange, Isolation, Item, Operation, Subscript, Transaction,
};

use super::{Plan, plus};
use crate::instance::{Instance, chain};

/// Up to this many items, each row has its own. Beyond that, rows get slots while they are in use.
pub const MAX_ITEMS: i64 = 1_000_000;
/// There are slots for this many rows on the paths of the isolation observers, and for this many that have been written
/// and whose ages matter.
const ROWS_ON_PATHS: i64 = 10_000;
const DATED_ROWS: i64 = 250_000;
/// Neighbouring rows get slots this far apart, so that the rows of a scan form no cluster.
const SLOT_SPREAD: i64 = 613;
/// A row first tries a few of this many slots, which are enough for most runs and stay in the processor's cache.
const NEAR_SLOTS: i64 = 1021;

/// How the rows of a design get their items.
#[derive(Default)]
pub struct Rows {
    /// The number of slots, if rows have none of their own.
    pub slots: Option<i64>,
    /// Whether no slot may go to another row, since a user's patterns may keep anything about its item.
    pub are_all_kept: bool,
    pub has_ages: bool,
}

impl Rows {
    /// Returns the most items that the rows of a table of this length can have for one of their parts.
    pub fn items_for(&self, rows: i64) -> usize {
        self.slots.map_or(rows, |slots| slots.min(rows)) as usize
    }
}

impl Plan<'_> {
    pub(super) fn number_items(&mut self) {
        let mut last_row = 0;
        for data in &self.graph.data {
            let name = self.names.fresh(&format!("data_{}", data.name));
            self.row_zero.push(self.items.skip(name, last_row + 1 - data.rows.start()));
            last_row = *data.rows.end();
        }
    }

    pub(super) fn plan_rows(&mut self) {
        let graph = self.graph;
        let units = || graph.actors.iter().flat_map(Actor::work_units);
        let judges_ages =
            |unit: &Transaction| !unit.consistency.is_empty() || unit.operations().any(|it| it.valid_for.is_some());
        self.rows.has_ages = units().any(judges_ages);
        if graph.row_count() * graph.most_parts() as i64 <= MAX_ITEMS {
            return;
        }
        let ranges = HashSet::<_>::from_iter(
            units().flat_map(|it| it.accesses().chain(it.renewals())).map(|it| (it.data, &it.rows)),
        );
        let reachable: i64 = ranges.into_iter().map(|(_, rows)| rows.end() - rows.start() + 1).sum();
        let of_worker =
            |actor: &Actor| actor.work_units().flat_map(Transaction::accesses).map(Access::most_rows).sum::<i64>();
        let running: i64 = graph.actors.iter().map(|it| (it.copies * it.workers) as i64 * (of_worker(it) + 1)).sum();
        let on_paths = if graph.database.isolation == Isolation::None { 0 } else { ROWS_ON_PATHS };
        let kept = if self.rows.has_ages || self.rows.are_all_kept { DATED_ROWS } else { 0 };
        // Probes stay short in a table that is at most half full, and whose size is a prime.
        let least = 2 * reachable.min(running + on_paths + kept) + 2;
        let is_prime = |number: &i64| (2..=number.isqrt()).all(|divisor| number % divisor != 0);
        self.rows.slots = (least..).filter(is_prime).find(|prime| *prime != SLOT_SPREAD);
    }

    pub(super) fn with_rows(&self, system: Instance) -> Instance {
        let graph = self.graph;
        let parts = graph.most_parts() as i64;
        system
            .with("ITEMS", self.row_items().binary(Operator::Multiply, Expr::Int(parts)))
            .with("ROW_ITEMS", self.row_items())
            .with("HAS_PARTS", parts > 1)
            .with("HAS_SCANS", graph.has(AccessKind::Scan))
            .with("HAS_ROW_SLOTS", self.rows.slots.is_some())
            .with("ROW_SLOTS", self.rows.slots.unwrap_or_default())
            .with("NEAR_SLOTS", self.rows.slots.unwrap_or_default().min(NEAR_SLOTS))
            .with("SLOT_SPREAD", SLOT_SPREAD)
            .with("TABLE_COUNT", graph.data.len().max(1))
            .with("DATABASE_ITEM", self.row_items())
            .with("DATABASE_ROW", graph.row_count() + 1)
    }

    /// Returns how many items there are for whole rows. That of the database, if it has one, is the last.
    fn row_items(&self) -> Expr {
        let last_row = || self.graph.data.last().map_or(Expr::Int(0), |last| plus(self.items.last(), *last.rows.end()));
        plus(self.rows.slots.map_or_else(last_row, Expr::Int), self.protocol.locks_database.into())
    }

    /// Returns the number of a row, which is also that of its item unless rows have slots.
    pub(super) fn item(&self, Item { data, row }: Item) -> Expr {
        plus(self.row_zero[data].clone(), row)
    }

    /// Returns the item of one part of the row that has this item.
    pub(super) fn part_item(&self, row_item: Expr, part: usize) -> Expr {
        if part == 0 {
            return row_item;
        }
        row_item.binary(Operator::Add, Expr::from(part).binary(Operator::Multiply, self.row_items()))
    }

    /// Returns whether the item of an access is in `any_item`, where some steps must put it first.
    pub(super) fn is_looked_up(&self, access: &Access) -> bool {
        access.index.is_none() || self.rows.slots.is_some()
    }

    /// Returns the item of the row that a step works on.
    pub(super) fn accessed(&self, access: &Access) -> Expr {
        if self.is_looked_up(access) { Expr::name("any_item") } else { self.row_number(access) }
    }

    /// Returns the number of the row that a step works on.
    pub(super) fn row_number(&self, Access { data, index, .. }: &Access) -> Expr {
        match index {
            None if self.rows.slots.is_some() => Expr::name("row_in_slot").at(Expr::name("any_item")),
            None => Expr::name("any_item"),
            Some(Index::Fixed(row)) => self.item(Item { data: *data, row: *row }),
            Some(index @ (Index::Picked(_) | Index::Computed(..))) => {
                self.row_zero[*data].clone().binary(Operator::Add, value(index))
            }
        }
    }

    /// Returns whether the `any` of an access is drawn index by index, and not as an item.
    pub(super) fn draws_indices(&self, access: &Access) -> bool {
        access.is_drawn() && (access.key.len() > 1 || self.rows.slots.is_some())
    }

    /// Returns the steps that put the item of an access into `any_item`, if it needs that. `renews` says whether it
    /// makes a version.
    pub(super) fn look_up(&self, access: &Access, renews: bool) -> Vec<Instance> {
        if !self.is_looked_up(access) {
            return Vec::new();
        }
        if access.is_drawn() && !self.draws_indices(access) {
            let [first, last] = [access.rows.start(), access.rows.end()].map(|&row| Item { data: access.data, row });
            return vec![
                Instance::new("any_row").with("FIRST_ITEM", self.item(first)).with("LAST_ITEM", self.item(last)),
            ];
        }
        let mut steps = Vec::new();
        let mut row = self.row_zero[access.data].clone();
        let mut rest = Expr::name("rows_scanned");
        let strides = Vec::from_iter(self.graph.data[access.data].strides());
        for (subscript, stride) in access.key.iter().zip(strides).rev() {
            let index = match subscript {
                Subscript::One(one) => value(&one.index),
                Subscript::All(range) => {
                    let within = rest.clone().binary(Operator::Remainder, length(range));
                    rest = rest.binary(Operator::Divide, length(range));
                    value(&range.first.index).binary(Operator::Add, within)
                }
                Subscript::Any(values) => {
                    let draw = Instance::new("any_index").with("LOW", *values.start()).with("HIGH", *values.end());
                    steps.insert(0, draw.with("INDEX_STRIDE", stride));
                    continue;
                }
            };
            row = row.binary(Operator::Add, index.binary(Operator::Multiply, Expr::Int(stride)));
        }
        let numbered = steps.into_iter().enumerate();
        let mut steps = Vec::from_iter(numbered.map(|(nth, draw)| draw.with("IS_FIRST_DRAWN", nth == 0)));
        if !steps.is_empty() {
            row = row.binary(Operator::Add, Expr::name("drawn_row"));
        }
        let is_kept = self.rows.are_all_kept || renews && self.versions.has_ages_of(access.data);
        steps.push(Instance::new("find_row").with("ROW_NUMBER", row).with("IS_KEPT", is_kept));
        steps
    }

    /// Returns steps that are taken for each row of a scan, or just once for any other access.
    pub(super) fn for_each_row(
        &self,
        Operation { access, kind, .. }: &Operation,
        steps: Vec<Instance>,
    ) -> Vec<Instance> {
        if *kind != AccessKind::Scan || steps.is_empty() {
            return steps;
        }
        let lengths = access.key.iter().filter_map(|subscript| match subscript {
            Subscript::All(range) if *range.lengths.start() >= 0 => Some(length(range)),
            Subscript::All(range) => Some(length(range).binary(Operator::Maximum, Expr::Int(0))),
            Subscript::One(_) | Subscript::Any(_) => None,
        });
        let count = lengths.fold(Expr::Int(1), |count, length| count.binary(Operator::Multiply, length));
        vec![Instance::new("each_row").with("ROW_COUNT", count).with("STEPS", chain(steps))]
    }
}

fn length(range: &IndexRange) -> Expr {
    value(&range.length())
}

/// Returns the expression for an index.
pub fn value(index: &Index) -> Expr {
    match index {
        Index::Fixed(row) => Expr::Int(*row),
        Index::Picked(number) => Expr::name("picked").at((*number).into()),
        Index::Computed(op, operands) => {
            let op = match op {
                Arithmetic::Add => Operator::Add,
                Arithmetic::Subtract => Operator::Subtract,
                Arithmetic::Multiply => Operator::Multiply,
                Arithmetic::Divide => Operator::Divide,
                Arithmetic::Remainder => Operator::Remainder,
            };
            value(&operands[0]).binary(op, value(&operands[1]))
        }
    }
}
