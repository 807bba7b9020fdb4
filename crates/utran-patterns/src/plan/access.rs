//! The steps that work on data: their locks, their records in the read and write sets, and their effects.

use utran_automata::{Expr, Operator};
use utran_graph::{
    AccessKind, Action, Branch, Condition, Item, LockRule, Operation, Part, ReadLocks, Step, Transaction,
};
use utran_source::Diagnostic;

use super::Plan;
use super::forbid::Observable;
use super::work_unit::{Unit, condition};
use crate::instance::{Argument, Instance, chain};
use crate::summary::{Validation, Versions};

/// How far the text of a transaction has got.
#[derive(Clone, Copy, Default)]
pub struct Progress {
    pub operations: usize,
    /// The number of records that those operations have.
    records: usize,
}

/// One entry of a read or write set, which is about one part of a row.
struct Record {
    part: usize,
    is_write: bool,
    /// Whether the isolation observers see it. The others serve validation or ages.
    is_observed: bool,
}

/// A record with the expressions for its number and its item, for the row that a step is at.
pub struct Cell {
    record: Record,
    pub number: Expr,
    pub item: Expr,
}

impl Plan<'_> {
    /// Lists the records that an operation has for each of its rows. With private writes, the first is about the item
    /// of the whole row.
    fn records(&self, &Operation { kind, ref access, .. }: &Operation) -> Vec<Record> {
        let data = &self.graph.data[access.data];
        let record = |is_write, is_observed| move |part| Record { part, is_write, is_observed };
        let is_validated = self.protocol.has_private_writes() && data.parts.len() > 1;
        // Where writes take no locks, it is validation that `for_update` asks for.
        let counts_as_write = kind.writes() || kind.is_exclusive() && !self.protocol.writes_lock;
        let of_row = |is_needed: bool| (is_validated && is_needed).then_some(0);
        let read = Vec::from_iter(data.parts_read(kind, access.columns));
        let dated =
            data.values(access.columns).filter(|part| kind.reads() && self.rows.has_ages && !read.contains(part));
        let unobserved = of_row(kind.reads()).into_iter().chain(dated).map(record(false, false));
        let reads = unobserved.chain(read.iter().copied().map(record(false, true)));
        let writes = data.parts_written(kind, access.columns).map(record(true, true));
        reads.chain(of_row(counts_as_write).map(record(true, false))).chain(writes).collect()
    }

    /// Returns the number of records that an attempt of the transaction can have.
    pub(super) fn record_count(&self, transaction: &Transaction) -> usize {
        transaction.operations().map(|it| self.records(it).len() * it.access.most_rows() as usize).sum()
    }

    /// Returns the cells of the next operation in the text, and goes past it.
    fn cells(&self, operation: &Operation, progress: &mut Progress) -> Vec<Cell> {
        let records = self.records(operation);
        let (before, each) = (progress.records, records.len());
        progress.operations += 1;
        progress.records += each * operation.access.most_rows() as usize;
        let cell = |(nth, record): (usize, Record)| {
            let mut number = Expr::from(before + nth + 1);
            if operation.kind == AccessKind::Scan {
                number =
                    number.binary(Operator::Add, Expr::name("rows_scanned").binary(Operator::Multiply, each.into()));
            }
            Cell { number, item: self.part_item(self.accessed(&operation.access), record.part), record }
        };
        records.into_iter().enumerate().map(cell).collect()
    }

    fn recorded(&self, pattern: &'static str, operation: &Operation, Cell { record, number, item }: &Cell) -> Instance {
        Instance::new(pattern)
            .with("N", number.clone())
            .with("ITEM", item.clone())
            .with("IS_WRITE", record.is_write)
            .with("IS_UNOBSERVED", !record.is_observed)
            .with("IS_TO_RANGE", self.graph.data[operation.access.data].parts[record.part] == Part::Presence)
    }

    /// Returns the steps that draw every row and announce every access when an attempt begins. Its snapshot then has to
    /// keep only the versions that it can ask for. No draw depends on what happens in between, so this changes no odds.
    pub(super) fn announcements(&self, transaction: &Transaction) -> Vec<Instance> {
        self.announced_with_picks(&transaction.steps, &mut Progress::default())
    }

    fn announced_with_picks(&self, steps: &[Step], progress: &mut Progress) -> Vec<Instance> {
        [self.picks_outside_rounds(steps), self.announced(steps, progress)].concat()
    }

    /// Returns the picks among the steps, but for those in rounds that may be left out. Their ranges may be empty then.
    fn picks_outside_rounds(&self, steps: &[Step]) -> Vec<Instance> {
        let of_step = |Step { value: action, span }: &Step| match action {
            Action::Choose(branches) => {
                let by_chance = branches.iter().filter(|branch| by_picks(branch).is_none());
                by_chance.flat_map(|branch| self.picks_outside_rounds(&branch.steps)).collect()
            }
            other => Vec::from_iter(other.pick().map(|pick| self.picked(pick).at(*span))),
        };
        steps.iter().flat_map(of_step).collect()
    }

    fn announced(&self, steps: &[Step], progress: &mut Progress) -> Vec<Instance> {
        let mut instances = Vec::new();
        for Step { value: action, span } in steps {
            if let Some(operation) = action.operation() {
                let found =
                    self.look_up(&operation.access, operation.kind.writes()).into_iter().map(|step| step.at(*span));
                let cells = self.cells(operation, progress);
                let announced = cells.iter().map(|cell| self.recorded("announce", operation, cell));
                instances.extend(self.for_each_row(operation, found.chain(announced).collect()));
            }
            let Action::Choose(branches) = action else { continue };
            // The indices of a round that is left out may be no rows.
            let mut guarded = Vec::new();
            for branch in branches {
                match by_picks(branch) {
                    Some(comparison) => {
                        let announced = self.announced_with_picks(&branch.steps, progress);
                        guarded.push(condition(comparison).with("STEPS", chain(announced)));
                    }
                    None => instances.extend(self.announced(&branch.steps, progress)),
                }
            }
            if !guarded.is_empty() {
                instances.push(Instance::new("decide_by_picks").with("BRANCHES", Argument::Alternatives(guarded)));
            }
        }
        instances
    }

    /// Returns the steps that come before an operation, and the operation's own pattern with what it needs of its data.
    /// `stamping` is what it does for the chains that it is a part of.
    pub(super) fn operation(
        &mut self,
        unit: &Unit,
        operation @ &Operation { kind, ref access, .. }: &Operation,
        stamping: Vec<Instance>,
        progress: &mut Progress,
    ) -> Result<(Vec<Instance>, Instance), Diagnostic> {
        let cells = self.cells(operation, progress);
        let first = cells[0].number.clone();
        let found = match self.protocol.has_snapshots() && self.is_looked_up(access) {
            true => vec![Instance::new("recall_row").with("N", first.clone())],
            false => self.look_up(&operation.access, operation.kind.writes()),
        };
        let is_scan = kind == AccessKind::Scan;
        let (before, for_row) = if is_scan { (Vec::new(), found) } else { (found, Vec::new()) };
        let mode = match self.protocol.treatment(unit.transaction).read_locks {
            _ if self.protocol.locks_database => None,
            _ if kind.is_exclusive() => self.protocol.writes_lock.then_some("EXCLUSIVE"),
            ReadLocks::Long => Some("SHARED"),
            ReadLocks::Short => Some("SHORT"),
            ReadLocks::None => None,
        };
        let locking = mode.map(|mode| {
            let spins = self.lock_rule(unit, operation).spins();
            let locking = Instance::new(if spins { "spin_locking" } else { "locking" })
                .with("ITEM", self.accessed(access))
                .with("MODE", Expr::name(mode));
            [for_row.clone(), vec![locking.with("ON_CPU", true).with("IS_IN_SCAN", is_scan)]].concat()
        });
        let mut effect = for_row;
        if kind.reads() {
            let read = self.read_row(unit, operation, &cells, progress.operations)?;
            effect.push(self.with_hooks(read, unit, operation, &first));
        }
        if kind.writes() {
            let write = self.write_row(unit, operation, &cells)?;
            effect.push(self.with_hooks(write, unit, operation, &first));
        }
        let step = Instance::new(if kind.writes() { "write" } else { "read" })
            .with(
                "ROW_NUMBER",
                if is_scan {
                    self.item(Item { data: access.data, row: *access.rows.start() })
                } else {
                    self.row_number(access)
                },
            )
            .with("ROW_LOCKS", chain(self.for_each_row(operation, locking.unwrap_or_default())))
            .with("EFFECT", chain([self.for_each_row(operation, effect), stamping].concat()))
            .with("SHORT_LOCK", mode == Some("SHORT"))
            .with("RESERVES_UNDO", unit.aborts_early() && !self.protocol.has_private_writes());
        Ok((before, self.with_hooks(step, unit, operation, &first)))
    }

    /// Adds what the hooks of a protocol may ask to be given about an operation, whose first record has this number.
    fn with_hooks(
        &self,
        step: Instance,
        unit: &Unit,
        operation @ Operation { kind, access, .. }: &Operation,
        first: &Expr,
    ) -> Instance {
        let rule = self.lock_rule(unit, operation);
        self.with_level(step, unit.transaction)
            .with("ITEM", self.accessed(access))
            .with("N", first.clone())
            .with("TABLE_NUMBER", access.data.index())
            .with("IS_EXCLUSIVE", kind.is_exclusive())
            .with("IS_INSERT", *kind == AccessKind::Insert)
            .with("IS_SCAN", *kind == AccessKind::Scan)
            .with("LOCK_RISES", rule.ceiling().is_some())
            .with("LOCK_CEILING", rule.ceiling().unwrap_or_default())
            .with("LOCK_SPINS", rule.spins())
    }

    fn lock_rule(&self, unit: &Unit, operation: &Operation) -> LockRule {
        self.lock_rules.as_ref().map_or(LockRule::Inherits, |rules| rules.of(unit.transaction, &operation.access))
    }

    pub(super) fn with_level(&self, step: Instance, transaction: &Transaction) -> Instance {
        let level = self.protocol.level_of(transaction).or(transaction.level.map(|level| level.value));
        step.with("LEVEL", level.unwrap_or_default() as usize)
    }

    /// Returns the step that reads one row. `nth` counts the operation among those of its transaction, from 1.
    fn read_row(
        &mut self,
        unit: &Unit,
        operation: &Operation,
        cells: &[Cell],
        nth: usize,
    ) -> Result<Instance, Diagnostic> {
        let data = &self.graph.data[operation.access.data];
        // A read that is `for_update` may have a write among its records.
        let own = Vec::from_iter(cells.iter().filter(|cell| !(cell.record.is_write && operation.kind.writes())));
        let treatment = self.protocol.treatment(unit.transaction);
        let is_latest = treatment.versions != Versions::Snapshot || operation.kind.is_exclusive();
        let may_see_own_row = treatment.validation == Validation::None && data.parts.len() > 1;
        let latest = (self.protocol.levels.is_some() && (is_latest || may_see_own_row)).then(|| {
            Instance::new("read_latest")
                .with("ITEM", self.accessed(&operation.access))
                .with("FIRST_RECORD", own[0].number.clone())
                .with("LAST_RECORD", own[own.len() - 1].number.clone())
                .with("ALWAYS_LATEST", is_latest)
        });
        let noted = own
            .iter()
            .filter(|_| self.tracks_accesses())
            .map(|cell| self.recorded(if cell.record.is_write { "note_write" } else { "note_read" }, operation, cell));
        let noted = chain(noted);
        let dated = own.iter().filter(|cell| matches!(data.parts[cell.record.part], Part::Value(_)));
        let judged = Vec::from_iter(dated.flat_map(|cell| self.judge_read(unit, operation, cell, nth)));
        let observed = [judged, self.notify(unit, Observable::Read(&operation.access))?].concat();
        Ok(Instance::new("read_row")
            .with("LATEST", chain(latest))
            .with("NOTED", noted)
            .with("OBSERVED", chain(observed)))
    }

    fn write_row(&mut self, unit: &Unit, operation: &Operation, cells: &[Cell]) -> Result<Instance, Diagnostic> {
        let data = &self.graph.data[operation.access.data];
        let written = cells.iter().filter(|cell| cell.record.is_write);
        let noted = written.enumerate().map(|(nth, cell)| {
            let is_dated = matches!(data.parts[cell.record.part], Part::Value(_));
            let version = self.new_version(unit, &operation.access, cell).filter(|_| is_dated);
            self.recorded("write_part", operation, cell)
                .with("IS_FIRST_PART", nth == 0)
                .with("NEW_VERSION", chain(version))
        });
        Ok(Instance::new("write_row")
            .with("NOTED", chain(noted))
            .with("OBSERVED", chain(self.notify(unit, Observable::Write(&operation.access))?)))
    }
}

/// Returns the condition of a branch, if the picks decide that.
fn by_picks(branch: &Branch) -> Option<&Condition> {
    branch.condition.as_ref().filter(|condition| match condition {
        Condition::Below { .. } => true,
        Condition::FoundStale(_) => false,
    })
}
