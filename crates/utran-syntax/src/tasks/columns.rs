//! What each column of a table of tasks holds, by its heading.

use utran_graph::Unit;
use utran_graph::keywords::{Attribute, Keyword, RoutineAttribute, ValueKind};
use utran_source::{Code, Severity, is_garbled, nearest};

use super::rows::Row;
use super::{Checked, Problem};
use crate::sheet::{SAVE_AS_UTF_8, unit};

pub const TASK: &str = "task";
/// The warning about ignored columns names at most this many.
const MOST_LISTED: usize = 30;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Task,
    Runnable,
    Wcet,
    Bcet,
    Reads,
    Writes,
    Attribute(RoutineAttribute),
}

#[derive(Clone, Copy)]
pub struct Column {
    pub role: Role,
    pub position: usize,
    /// The unit that the heading gives.
    pub unit: Option<Unit>,
    /// The position of a column that gives the unit in each row.
    pub units: Option<usize>,
}

/// The columns that have a meaning. Those of the task and of the WCET are among them.
pub struct Columns(Vec<Column>);

impl Role {
    /// Lists the headings that have a meaning.
    fn all() -> impl Iterator<Item = (&'static str, Self)> + Clone {
        let own = [
            (TASK, Self::Task),
            ("runnable", Self::Runnable),
            ("wcet", Self::Wcet),
            ("bcet", Self::Bcet),
            ("reads", Self::Reads),
            ("writes", Self::Writes),
            ("core", Self::Attribute(RoutineAttribute::Cpu)),
        ];
        own.into_iter().chain(RoutineAttribute::ALL.iter().map(|it| (it.word(), Self::Attribute(*it))))
    }

    fn named(name: &str) -> Option<Self> {
        Self::all().find(|(known, _)| *known == name).map(|(_, role)| role)
    }

    pub fn is_time(self) -> bool {
        match self {
            Self::Wcet | Self::Bcet => true,
            Self::Attribute(it) => matches!(it.value(), ValueKind::Time | ValueKind::Duration | ValueKind::CpuTime),
            Self::Task | Self::Runnable | Self::Reads | Self::Writes => false,
        }
    }
}

impl Columns {
    /// Reads the headings, which stand in this row.
    pub fn of(headings: &[String], row: usize) -> Checked<Self> {
        let mut columns = Self(Vec::new());
        let roles = Vec::from_iter(headings.iter().filter_map(|heading| Role::named(&name_and_unit(heading).0)));
        for (position, heading) in headings.iter().enumerate() {
            let fail = |code, message: String, hint: String| Problem::new(code, row, position, message, hint);
            let (name, unit) = name_and_unit(heading);
            let Some(role) = Role::named(&name) else {
                // A heading like one that is there, as `ACET` is like `WCET`, is no slip of the pen.
                let is_there = |(_, role): &(_, Role)| roles.contains(role);
                let is_meant = nearest(&name, Role::all().filter(is_there).map(|(known, _)| known)).is_some();
                let near = nearest(&name, Role::all().map(|(known, _)| known)).filter(|_| !is_meant);
                let Some(near) = near else { continue };
                let hint = format!("did you mean `{near}`? If not, give it a heading that is less like that");
                return Err(fail(Code::UnknownName, format!("unknown column `{heading}`"), hint));
            };
            if is_garbled(heading) {
                return Err(fail(Code::Encoding, "this heading is not UTF-8 text".into(), SAVE_AS_UTF_8.into()));
            } else if !role.is_time() && (unit.is_some() || heading.contains(['(', '['])) {
                let message = format!("`{name}` is no time, so its heading can have no unit and no note");
                return Err(fail(Code::Unit, message, format!("write just `{name}`")));
            } else if unit.is_none() && heading.contains(['(', '[']) {
                let message = format!("`{heading}` gives no unit of time");
                return Err(fail(Code::Unit, message, format!("write it like `{name} (ms)`")));
            } else if let Some(earlier) = columns.get(role) {
                let message = format!("`{}` and `{heading}` are the same column", headings[earlier.position]);
                return Err(fail(Code::Duplicate, message, "keep one".into()));
            }
            let has_its_units =
                |other: &String| role.is_time() && unit.is_none() && unit::is_column_for(other, heading);
            columns.0.push(Column { role, position, unit, units: headings.iter().position(has_its_units) });
        }
        if columns.get(Role::Wcet).is_none() {
            let hint = "add one with the CPU time of each row, like `wcet (ms)`";
            return Err(Problem::new(Code::Syntax, row, None, "the table has no column `wcet`", hint));
        }
        Ok(columns)
    }

    pub fn get(&self, role: Role) -> Option<Column> {
        self.all().find(|column| column.role == role)
    }

    pub fn all(&self) -> impl Iterator<Item = Column> {
        self.0.iter().copied()
    }

    pub fn has_units(&self) -> bool {
        self.all().any(|column| column.unit.is_some() || column.units.is_some())
    }

    pub fn has_any_in(&self, row: &Row) -> bool {
        self.all().any(|column| row.get(column.position).is_some())
    }

    /// Takes the units from a row that has them in place of times and names no task, and returns whether it is one.
    pub fn take_units_from(&mut self, row: &Row) -> Checked<bool> {
        let is_unit = |column: Column, cell| column.role.is_time() && unit::in_cell(cell).is_some();
        if !self.all().all(|column| row.get(column.position).is_none_or(|cell| is_unit(column, cell))) {
            return Ok(false);
        }
        for column in &mut self.0 {
            let Some(unit) = row.get(column.position).and_then(unit::in_cell) else { continue };
            if column.unit.replace(unit).is_some_and(|above| above != unit) {
                let message = "this is another unit than that of the heading";
                return Err(Problem::new(Code::Unit, row.number, column.position, message, "keep one"));
            }
        }
        Ok(true)
    }

    /// Returns the warning about the columns that have no meaning, if there are any.
    pub fn ignored(&self, headings: &[String], row: usize, body: &[Row]) -> Option<Problem> {
        let mut is_listed = Vec::from_iter(headings.iter().map(|heading| !heading.is_empty()));
        body.iter().flat_map(Row::filled).for_each(|(position, _)| is_listed[position] = true);
        self.all().flat_map(|it| [Some(it.position), it.units]).flatten().for_each(|used| is_listed[used] = false);
        let name = |position: usize| match &*headings[position] {
            "" => format!("column {}, which has no heading", position + 1),
            heading => format!("`{heading}`"),
        };
        let listed = Vec::from_iter((0..headings.len()).filter(|position| is_listed[*position]));
        let names = Vec::from_iter(listed.iter().copied().take(MOST_LISTED).map(name)).join(", ");
        let message = match listed.len() {
            0 => return None,
            1 => format!("this column is ignored: {names}"),
            count if count > MOST_LISTED => format!("these columns are ignored: {names}, …"),
            _ => format!("these columns are ignored: {names}"),
        };
        let hint =
            "a column is `task`, `runnable`, `wcet`, `bcet`, `reads`, `writes`, or an attribute such as `period`";
        let mut warning = Problem::new(Code::Unused, row, None, message, hint);
        warning.diagnostic.severity = Severity::Warning;
        Some(warning)
    }
}

/// Splits a heading like `Recover within (ms)`, `wcet_us` or `period in ms` into a keyword and a unit.
fn name_and_unit(heading: &str) -> (String, Option<Unit>) {
    let (before, bracketed) = heading.split_at(heading.find(['(', '[']).unwrap_or(heading.len()));
    let before = before.to_lowercase();
    let words = Vec::from_iter(before.split([' ', '_', '-', '/']).filter(|word| !word.is_empty()));
    match &words[..] {
        [name @ .., "in", last] | [name @ .., last]
            if bracketed.is_empty()
                && !name.is_empty()
                && let Some(unit) = Unit::spelled(last).filter(|unit| unit::in_heading(heading).contains(unit)) =>
        {
            (name.join("_"), Some(unit))
        }
        _ => (words.join("_"), unit::in_cell(bracketed)),
    }
}
