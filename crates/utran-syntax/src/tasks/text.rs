//! Groups the rows of a table into tasks, and writes those as transactions and sequences.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;
use utran_graph::keywords::{Attribute, Keyword, Place, RoutineAttribute};
use utran_graph::limits;
use utran_source::{Cell, Code, Diagnostics};

use super::columns::{Column, Columns, Role};
use super::rows::Row;
use super::values::{self, Item, Values};
use super::{Checked, Problem};
use crate::column::SUM_WORDS;
use crate::{quantity, written_name};

/// The values of one row, as the language writes them.
struct Entry {
    row: usize,
    runnable: Option<String>,
    /// There is one for each column of an attribute, with what follows the keyword if the row gives it.
    attributes: Vec<(RoutineAttribute, Option<String>)>,
    reads: Vec<Item>,
    writes: Vec<Item>,
    bcet: Option<String>,
    wcet: String,
}

struct Writer<'a> {
    columns: &'a Columns,
    text: String,
    cells: Vec<Cell>,
    /// The first row of each runnable that has been written, with the text of its transaction.
    runnables: HashMap<&'a str, (usize, String)>,
}

/// Returns the text for these rows and the cells that it stands for, unless `problems` gains one.
pub fn write(
    columns: &Columns,
    values: &Values,
    rows: &[&Row],
    problems: &mut Vec<Problem>,
) -> Option<(String, Vec<Cell>)> {
    let before = problems.len();
    let tasks = group(columns, values, rows, problems);
    if problems.len() > before {
        return None;
    }
    let mut writer = Writer { columns, text: String::new(), cells: Vec::new(), runnables: HashMap::new() };
    let failures = tasks.iter().filter_map(|(name, entries)| writer.task(name, entries, &tasks).err());
    problems.extend(failures.take(Diagnostics::LIMIT));
    writer.data(tasks.values().flatten());
    (problems.len() == before).then_some((writer.text, writer.cells))
}

/// Returns the rows of each task. A row of runnables that names no task belongs to that of the row above.
fn group(
    columns: &Columns,
    values: &Values,
    rows: &[&Row],
    problems: &mut Vec<Problem>,
) -> IndexMap<String, Vec<Entry>> {
    let mut tasks = IndexMap::<_, Vec<_>>::new();
    let mut above = None;
    let mut steps = 0;
    for row in rows {
        let added = cell(columns, Role::Task, |column| values::name(row, column)).and_then(|named| {
            let task = named.or(above.take()).ok_or_else(|| missing(columns, row.number, Role::Task, "task"))?;
            above = columns.get(Role::Runnable).map(|_| task.clone());
            let entry = Entry::of(row, columns, values)?;
            entry.ensure_is_no_total(&task)?;
            steps += entry.reads.len() + entry.writes.len() + 3;
            tasks.entry(task).or_default().push(entry);
            Ok(())
        });
        problems.extend(added.err());
        if steps > limits::STEPS {
            let message = format!("the table has more than {} steps by this row", limits::STEPS);
            problems.push(Problem::new(
                Code::Limit,
                row.number,
                None,
                message,
                "leave out data that only one task uses",
            ));
        }
        if steps > limits::STEPS || problems.len() > Diagnostics::LIMIT {
            break;
        }
    }
    tasks
}

/// Reads the cell in a column, if the table has that.
fn cell<T: Default>(columns: &Columns, role: Role, read: impl FnOnce(Column) -> Checked<T>) -> Checked<T> {
    columns.get(role).map_or_else(|| Ok(T::default()), read)
}

fn position(columns: &Columns, role: Role) -> Option<usize> {
    columns.get(role).map(|column| column.position)
}

fn missing(columns: &Columns, row: usize, role: Role, heading: &str) -> Problem {
    let message = format!("this row has no `{heading}`");
    Problem::new(Code::BadValue, row, position(columns, role), message, "fill the cell in, or delete the row")
}

impl Entry {
    fn of(row: &Row, columns: &Columns, values: &Values) -> Checked<Self> {
        let mut attributes = Vec::new();
        for column in columns.all() {
            if let Role::Attribute(attribute) = column.role {
                attributes.push((attribute, values.attribute(row, column, attribute)?));
            }
        }
        // A tolerance must stand right after its deadline, so those two come last.
        attributes.sort_by_key(|(it, _)| (*it == RoutineAttribute::Tolerance, *it == RoutineAttribute::Deadline));
        let time = |role| cell(columns, role, |column| values.cpu_time(row, column));
        let items = |role| cell(columns, role, |column| values::items(row, column));
        Ok(Self {
            row: row.number,
            runnable: cell(columns, Role::Runnable, |column| values::name(row, column))?,
            attributes,
            reads: items(Role::Reads)?,
            writes: items(Role::Writes)?,
            bcet: time(Role::Bcet)?,
            wcet: time(Role::Wcet)?.ok_or_else(|| missing(columns, row.number, Role::Wcet, "wcet"))?,
        })
    }

    fn given(&self) -> impl Iterator<Item = (RoutineAttribute, &str)> {
        self.attributes.iter().filter_map(|(attribute, value)| Some((*attribute, value.as_deref()?)))
    }

    /// Fails for a row that is labelled as a sum and uses no data. It may have attributes, which can be sums too.
    fn ensure_is_no_total(&self, task: &str) -> Checked<()> {
        let label = self.runnable.as_deref().unwrap_or(task);
        if self.reads.is_empty()
            && self.writes.is_empty()
            && SUM_WORDS.contains(&&*label.trim_end_matches(':').to_lowercase())
        {
            let message = format!("`{label}` looks like the sum of other rows");
            return Err(Problem::new(Code::BadValue, self.row, None, message, "delete the row, or rename it"));
        }
        Ok(())
    }
}

impl<'a> Writer<'a> {
    fn task(&mut self, name: &str, entries: &'a [Entry], tasks: &IndexMap<String, Vec<Entry>>) -> Checked<()> {
        let [first, later @ ..] = entries else { return Ok(()) };
        self.ensure_is_one_task(name, first, later)?;
        if later.is_empty() && first.runnable.as_deref().is_none_or(|runnable| runnable == name) {
            return self.transaction(name, Role::Task, first, first, |_| true);
        }
        let is_of_sequence = |attribute: RoutineAttribute| attribute.places().contains(&Place::Sequence);
        let mut runs = Vec::new();
        for entry in entries {
            let runnable = entry.runnable.as_deref();
            let runnable = runnable.ok_or_else(|| missing(self.columns, entry.row, Role::Runnable, "runnable"))?;
            if let Some(task) = tasks.get(runnable) {
                let message =
                    format!("`{runnable}` is a runnable in row {}, and a task in row {}", entry.row, task[0].row);
                return Err(self.problem(Code::Duplicate, entry, Role::Runnable, message, "rename one of them"));
            }
            let (start, cells) = (self.text.len(), self.cells.len());
            self.transaction(runnable, Role::Runnable, entry, first, |attribute| !is_of_sequence(attribute))?;
            let (row, text) = self.runnables.entry(runnable).or_insert_with(|| (entry.row, self.text[start..].into()));
            if *text != self.text[start..] {
                let message = format!("`{runnable}` is not the same in row {row} and in row {}", entry.row);
                return Err(self.problem(Code::Duplicate, entry, Role::Runnable, message, "rename one of them"));
            } else if *row != entry.row {
                self.text.truncate(start);
                self.cells.truncate(cells);
            }
            runs.push((entry.row, runnable));
        }
        self.put(first.row, Role::Task, &format!("sequence {} {{\n", written_name(name)));
        self.attributes(first, is_of_sequence);
        for (row, runnable) in runs {
            self.put(row, Role::Runnable, &format!("  run {}\n", written_name(runnable)));
        }
        self.text += "}\n";
        Ok(())
    }

    /// Fails unless the later rows of a task are runnables that agree with its first.
    fn ensure_is_one_task(&self, name: &str, first: &Entry, later: &[Entry]) -> Checked<()> {
        let has = |wanted| first.given().any(|(attribute, _)| attribute == wanted);
        if has(RoutineAttribute::Tolerance) && !has(RoutineAttribute::Deadline) {
            return Err(missing(self.columns, first.row, Role::Attribute(RoutineAttribute::Deadline), "deadline"));
        }
        for entry in later {
            if self.columns.get(Role::Runnable).is_none() {
                let message = format!("`{name}` is a task in row {} and in row {}", first.row, entry.row);
                let hint = "rename one of them, or add a column `runnable`";
                return Err(self.problem(Code::Duplicate, entry, Role::Task, message, hint));
            }
            for ((attribute, stated), (_, repeated)) in first.attributes.iter().zip(&entry.attributes) {
                let Some(repeated) = repeated else { continue };
                let is_same =
                    |it: &String| it == repeated || quantity(it).is_some_and(|it| quantity(repeated) == Some(it));
                if !stated.as_ref().is_some_and(is_same) {
                    let shown = |value: &str| format!("`{}`", [attribute.word(), value].join(" ").trim_end());
                    let stated = stated.as_deref().map_or_else(|| format!("no {}", shown("")), shown);
                    let message = format!(
                        "`{name}` has {stated} in row {}, and {} in row {}",
                        first.row,
                        shown(repeated),
                        entry.row
                    );
                    let hint = "give a task's attributes in its first row, and leave them empty in the others";
                    return Err(self.problem(Code::Duplicate, entry, Role::Attribute(*attribute), message, hint));
                }
            }
        }
        Ok(())
    }

    /// Writes the transaction of a row, with those attributes from its task's first row that it `takes`.
    fn transaction(
        &mut self,
        name: &str,
        named_by: Role,
        entry @ &Entry { row, .. }: &Entry,
        first: &Entry,
        takes: impl Fn(RoutineAttribute) -> bool,
    ) -> Checked<()> {
        self.put(row, named_by, &format!("transaction {} {{\n", written_name(name)));
        self.attributes(first, takes);
        self.put(row, None, "  begin\n");
        entry.reads.iter().for_each(|item| self.put(row, Role::Reads, &format!("  read {}\n", item.written)));
        self.put(row, None, "  compute takes ");
        if let Some(bcet) = &entry.bcet {
            if bcet.contains("..") || entry.wcet.contains("..") {
                let message = "`bcet` and `wcet` are the ends of a range, so neither can be one";
                return Err(self.problem(Code::WrongKind, entry, Role::Bcet, message, "give one time in each"));
            }
            self.put(row, Role::Bcet, &format!("{bcet}.."));
        }
        self.put(row, Role::Wcet, &format!("{}\n", entry.wcet));
        entry.writes.iter().for_each(|item| self.put(row, Role::Writes, &format!("  write {}\n", item.written)));
        self.put(row, None, "  commit\n}\n");
        Ok(())
    }

    fn attributes(&mut self, first: &Entry, takes: impl Fn(RoutineAttribute) -> bool) {
        for (attribute, value) in first.given().filter(|(attribute, _)| takes(*attribute)) {
            self.put(first.row, Role::Attribute(attribute), &format!("  {} {value}\n", attribute.word()));
        }
    }

    /// Declares all the data that is named. The parser drops what a file declares too.
    fn data(&mut self, entries: impl Iterator<Item = &'a Entry>) {
        let mut declared = HashSet::new();
        for Entry { row, reads, writes, .. } in entries {
            for (role, items) in [(Role::Reads, reads), (Role::Writes, writes)] {
                for item in items.iter().filter(|item| !item.is_row && declared.insert(&item.written)) {
                    self.put(*row, role, &format!("data {}\n", item.written));
                }
            }
        }
    }

    /// Adds text that stands for a cell or, without a role, for its row.
    fn put(&mut self, row: usize, role: impl Into<Option<Role>>, text: &str) {
        let column = role.into().and_then(|role| position(self.columns, role));
        self.cells.push(Cell { offset: self.text.len(), row, column });
        self.text += text;
    }

    fn problem(&self, code: Code, entry: &Entry, role: Role, message: impl std::fmt::Display, hint: &str) -> Problem {
        Problem::new(code, entry.row, position(self.columns, role), message, hint)
    }
}
