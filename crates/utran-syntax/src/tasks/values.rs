//! Writes what a cell holds as the language writes it.

use utran_graph::keywords::{Attribute, RoutineAttribute, ValueKind};
use utran_graph::{Unit, limits};
use utran_source::{Code, is_garbled, normalized};

use super::columns::{Column, Columns, Role};
use super::rows::{Row, on_one_line};
use super::{Checked, Problem};
use crate::parse::{Content, check_cell};
use crate::sheet::{SAVE_AS_UTF_8, decimal_mark, unit};
use crate::{is_word_character, written_name};

/// A name of data may have these marks. Others are more likely a note, such as a footnote's star, and would make it
/// other data.
const NAME_PUNCTUATION: &str = ".-:/";

/// Reads the cells of one table.
pub struct Values {
    decimal_mark: char,
}

/// One of the items in a cell of `reads` or `writes`.
pub struct Item {
    pub written: String,
    /// Whether it has an index, so that only a file can declare it.
    pub is_row: bool,
}

/// The digits of a number in a cell.
struct Digits<'a> {
    text: &'a str,
    row: usize,
    column: usize,
}

impl AsRef<str> for Digits<'_> {
    fn as_ref(&self) -> &str {
        self.text
    }
}

impl Values {
    /// Finds the decimal mark, which is the same in all the numbers of a table.
    pub fn of(columns: &Columns, rows: &[&Row], delimiter: u8) -> Checked<Self> {
        let is_whole = |role| matches!(role, Role::Attribute(it) if it.value() == ValueKind::Integer);
        let mut all = Vec::new();
        for row in rows {
            for Column { position, .. } in columns.all().filter(|it| it.role.is_time() || is_whole(it.role)) {
                let ends = row.get(position).and_then(numbers).into_iter().flatten();
                all.extend(ends.map(|(text, _)| Digits { text, row: row.number, column: position }));
            }
        }
        let decimal_mark = decimal_mark(&all, delimiter != b',').map_err(|&Digits { text, row, column }| {
            let hint = "save all numbers without thousands separators, and with decimal points";
            Problem::new(Code::BadValue, row, column, format!("`{text}` can be read in two ways"), hint)
        })?;
        Ok(Self { decimal_mark })
    }

    /// Returns the time in a cell of `wcet` or `bcet`, unless the cell is blank.
    pub fn cpu_time(&self, row: &Row, column: Column) -> Checked<Option<String>> {
        let Some(cell) = value(row, column)? else { return Ok(None) };
        checked(self.quantity(&cell, row, column)?, Content::Expression, row, column).map(Some)
    }

    /// Returns what follows the attribute's keyword, unless the cell leaves the attribute out.
    pub fn attribute(&self, row: &Row, column: Column, attribute: RoutineAttribute) -> Checked<Option<String>> {
        let Some(cell) = value(row, column)? else { return Ok(None) };
        let written = match attribute.value() {
            ValueKind::Flag => return flag(&cell, row, column).map(|is_set| is_set.then(String::new)),
            ValueKind::Integer | ValueKind::Time | ValueKind::Duration => self.quantity(&cell, row, column)?,
            ValueKind::CpuTime => format!("takes {}", self.quantity(&cell, row, column)?),
            ValueKind::Word(words) => {
                Some(cell.to_lowercase().replace(' ', "_")).filter(|word| words.contains(&&**word)).unwrap_or(cell)
            }
            ValueKind::Modes | ValueKind::Columns => Vec::from_iter(listed(&cell).map(written_name)).join(", "),
            ValueKind::Device | ValueKind::Partition => written_name(&cell),
            ValueKind::Commits => format!("{} commits", written_name(cell.strip_suffix(" commits").unwrap_or(&cell))),
            // Any other value is written as in a spec, and the parser judges it.
            _ => cell,
        };
        checked(written, Content::ValueOf(attribute), row, column).map(Some)
    }

    /// Gives a number, or each end of a range, its decimal point and its unit. Any other expression stays as it is.
    fn quantity(&self, cell: &str, row: &Row, column: Column) -> Checked<String> {
        let Some(ends) = numbers(cell) else { return Ok(cell.into()) };
        let beside = column.units.and_then(|units| Some((units, row.get(units)?))).map(|(units, name)| {
            let message = format!("unknown unit `{}`", on_one_line(name));
            unit::in_cell(name)
                .ok_or_else(|| Problem::new(Code::Unit, row.number, units, message, "write one like `ms`"))
        });
        // In `1..5ms`, the first end has the unit of the second.
        let usual = ends.last().and_then(|(_, unit)| *unit).or(column.unit).or(beside.transpose()?);
        let written = |(digits, unit): &(&str, Option<Unit>)| {
            digits.replace(self.decimal_mark, ".") + unit.or(usual).map_or("", Unit::name)
        };
        Ok(Vec::from_iter(ends.iter().map(written)).join(".."))
    }
}

/// Returns the name of a task or a runnable, unless the cell is blank.
pub fn name(row: &Row, column: Column) -> Checked<Option<String>> {
    Ok(value(row, column)?.map(|name| normalized(&name)))
}

/// Returns the items in a cell of `reads` or `writes`.
pub fn items(row: &Row, column: Column) -> Checked<Vec<Item>> {
    let item = |name: &str| {
        let is_row = name.contains(['[', ']']);
        let is_plain = name.chars().all(|it| is_word_character(it) || NAME_PUNCTUATION.contains(it));
        if !is_row && (!is_plain || !name.contains(char::is_alphanumeric)) {
            let hint = "list just the names, with spaces, commas or semicolons between them";
            let message = format!("`{name:.40}` is no name of data");
            return Err(Problem::new(Code::Syntax, row.number, column.position, message, hint));
        }
        let written = if is_row { checked(name.into(), Content::Item, row, column)? } else { written_name(name) };
        Ok(Item { written, is_row })
    };
    listed(decoded(row, column)?.unwrap_or_default()).take(limits::STEPS).map(item).collect()
}

fn listed(cell: &str) -> impl Iterator<Item = &str> {
    cell.split(|it: char| it.is_whitespace() || it == ',' || it == ';').filter(|name| !name.is_empty())
}

fn decoded(row: &Row, Column { position, .. }: Column) -> Checked<Option<&str>> {
    match row.get(position) {
        Some(cell) if is_garbled(cell) => {
            Err(Problem::new(Code::Encoding, row.number, position, "this cell is not UTF-8 text", SAVE_AS_UTF_8))
        }
        cell => Ok(cell),
    }
}

/// Returns a cell that holds one value, on one line.
fn value(row: &Row, column: Column) -> Checked<Option<String>> {
    match decoded(row, column)? {
        Some(cell) if cell.len() > limits::VALUE_BYTES => {
            let message = format!("this cell is longer than {} bytes", limits::VALUE_BYTES);
            Err(Problem::new(Code::Limit, row.number, column.position, message, "make a `const` of it"))
        }
        cell => Ok(cell.map(on_one_line)),
    }
}

fn flag(cell: &str, row: &Row, column: Column) -> Checked<bool> {
    match &*cell.to_lowercase() {
        "yes" | "x" | "true" | "1" => Ok(true),
        "no" | "false" | "0" => Ok(false),
        _ => {
            let hint = "write `yes`, `x`, `true` or `1`, or else `no`, `false`, `0` or nothing";
            Err(Problem::new(
                Code::BadValue,
                row.number,
                column.position,
                format!("`{cell}` is neither yes nor no"),
                hint,
            ))
        }
    }
}

fn checked(written: String, content: Content, row: &Row, column: Column) -> Checked<String> {
    match check_cell(&written, content) {
        Ok(()) => Ok(written),
        Err(diagnostic) => Err(Problem { row: row.number, column: Some(column.position), diagnostic }),
    }
}

/// Returns the digits and the unit of a number like `1,5 ms`, or of each end of a range, if that is all of the cell.
fn numbers(cell: &str) -> Option<Vec<(&str, Option<Unit>)>> {
    cell.splitn(2, "..").map(|end| number(end.trim())).collect()
}

fn number(text: &str) -> Option<(&str, Option<Unit>)> {
    let digits = text.trim_end_matches(char::is_alphabetic);
    let unit = match &text[digits.len()..] {
        "" => None,
        name => Some(unit::in_cell(name)?),
    };
    let digits = digits.trim_end();
    let is_numeral = digits.trim_start_matches('-').starts_with(|it: char| it.is_ascii_digit())
        && digits.replace(['.', ',', '_'], "").parse::<f64>().is_ok();
    is_numeral.then_some((digits, unit))
}
