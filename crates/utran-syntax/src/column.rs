//! One column of times from a CSV file, as instruments and spreadsheets save it.

mod summary;

use utran_graph::{Unit, as_f64, limits, numeral};
use utran_source::{Code, decode, is_garbled};

pub use self::summary::SUM_WORDS;
use self::summary::{RowShape, Summary};
use crate::sheet::{
    ColumnError, Headings, SAVE_AS_UTF_8, column_error, decimal_mark, headings, is_same, rows, unit, width,
};

struct Cell {
    /// The offset in the text at which the cell's row starts.
    byte: usize,
    text: String,
    form: RowShape,
    /// The unit that a column of units gives in the cell's row.
    unit: Option<Unit>,
}

impl AsRef<str> for Cell {
    fn as_ref(&self) -> &str {
        &self.text
    }
}

/// Returns the times under a heading, passing over empty cells. There is at least one, and each is finite and not
/// negative.
///
/// If the file states their unit, it must be the given one. An error that comes
/// with the times is a warning.
pub fn read(bytes: &[u8], heading: &str, unit: Option<Unit>) -> Result<(Vec<f64>, Option<ColumnError>), ColumnError> {
    let text = &*decode(bytes);
    let headings = headings(text, heading, "times")?;
    let (units, cells): (Vec<_>, Vec<_>) =
        cells(text, &headings, heading)?.into_iter().partition(|cell| unit::in_cell(&cell.text).is_some());
    let differs = |stated: &Unit| unit.is_some_and(|given| *stated != given);
    let in_heading = unit::in_heading(heading);
    let above = in_heading.first().copied().filter(|_| in_heading.iter().all(differs));
    let below = units.iter().filter_map(|cell| unit::in_cell(&cell.text));
    let beside = cells.iter().filter_map(|cell| cell.unit).filter(|_| in_heading.is_empty());
    if let Some(other) = above.into_iter().chain(below).chain(beside).find(differs) {
        let problem = format!("says that the times are in `{}` under `{heading}`", other.name());
        return Err(ColumnError { code: Code::Unit, ..column_error(problem, "give that unit, or correct the file") });
    }
    if cells.is_empty() {
        return Err(column_error(format!("has no times under `{heading}`"), "put one in each row"));
    }
    let at_fault = |cell: &Cell, what: &str, hint: &str| {
        let shown = String::from_iter(cell.text.chars().take(40));
        column_error(format!("has `{}` in line {}, which {what}", shown.escape_debug(), line(text, cell.byte)), hint)
    };
    let mark = decimal_mark(&cells, headings.delimiter != b',').map_err(|cell| {
        at_fault(
            cell,
            "can be read in two ways",
            "save the numbers without thousands separators, and with decimal points",
        )
    })?;
    let time = |cell: &Cell| match number(&cell.text.replace(mark, ".")) {
        Some(time) if time < 0.0 => Err(at_fault(cell, "is negative", "a time is 0 or more")),
        Some(time) if time.is_finite() => Ok(time.abs()),
        _ if is_garbled(&cell.text) => Err(at_fault(cell, "is not UTF-8 text", SAVE_AS_UTF_8)),
        _ => Err(at_fault(cell, "is no number", "leave the cell empty, or write a plain number with no unit")),
    };
    let rows = cells.iter().map(|cell| Ok((time(cell)?, &cell.form))).collect::<Result<Vec<_>, _>>()?;
    let hint = "delete it or, if it is a measurement, number all rows in a first column";
    let doubt = match summary::find(&rows) {
        Some(Summary::Evident(nth)) => {
            return Err(column_error(
                format!("has what looks like a summary in line {}", line(text, cells[nth].byte)),
                hint,
            ));
        }
        Some(Summary::Possible(nth)) => {
            Some(at_fault(&cells[nth], "is the sum of those above, and may be a total", hint))
        }
        None => None,
    };
    Ok((rows.into_iter().map(|(time, _)| time).collect(), doubt))
}

fn number(text: &str) -> Option<f64> {
    text.parse().ok().or_else(|| numeral::value(text).map(as_f64))
}

fn cells(text: &str, headings: &Headings, heading: &str) -> Result<Vec<Cell>, ColumnError> {
    let named = headings.cells.iter().enumerate().filter(|(_, cell)| is_same(cell, heading));
    let [column] = Vec::from_iter(named.map(|(column, _)| column))[..] else {
        return Err(column_error(format!("has two columns `{heading}`"), "rename one of them"));
    };
    let units = headings.cells.iter().position(|other| unit::is_column_for(other, heading));
    let mut cells = Vec::new();
    for row in rows(text, headings.delimiter).skip(headings.row + 1).filter(|row| *row != headings.cells) {
        let byte = row.position().map_or(0, |position| position.byte() as usize);
        let in_line = |what: &str, hint| Err(column_error(format!("has {what} in line {}", line(text, byte)), hint));
        if width(&row) > headings.cells.len() {
            return in_line("more cells than headings", "put quotes around a cell that has the separator in it");
        } else if row
            .iter()
            .any(|cell| cell.contains('\n') && cell.matches(char::from(headings.delimiter)).count() > row.len())
        {
            return in_line("a quote that takes in the rows after it", "close the quote");
        } else if cells.len() == limits::MEASUREMENTS {
            return Err(column_error(
                format!("has over {} times", limits::MEASUREMENTS),
                "keep a sample, with the largest",
            ));
        }
        let Some(cell) = row.get(column).filter(|cell| !cell.is_empty()) else { continue };
        let unit = units.and_then(|units| unit::in_cell(row.get(units)?));
        cells.push(Cell { byte, text: cell.into(), form: RowShape::of(&row, column), unit });
    }
    Ok(cells)
}

/// Returns the number of the line in which a row starts. The reader puts that start before any empty lines above it.
fn line(text: &str, byte: usize) -> usize {
    let rest = text.get(byte..).unwrap_or_default().trim_start_matches(['\r', '\n']);
    text[..text.len() - rest.len()].matches('\n').count() + 1
}
