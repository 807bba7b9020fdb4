//! One column of times from a CSV file, as instruments and spreadsheets save it.

mod summary;
mod unit;

use csv::{ReaderBuilder, StringRecord, Trim};
use utran_graph::{Unit, as_f64, limits, numeral};
use utran_source::{Code, decode, is_garbled, nearest, normalized};

use self::summary::{RowShape, Summary};

/// The delimiters that are tried. Where the heading stands alone the last one wins, since it leaves a decimal comma in
/// its cell.
const DELIMITERS: [u8; 4] = *b",|\t;";
/// The number of rows in which the headings are looked for. Titles and notes may stand above them.
const ROWS_SEARCHED: usize = 100;
const SAVE_AS_UTF_8: &str = "save it as CSV in UTF-8";

/// What is wrong with a file. `problem` continues a sentence that starts with the file's name.
pub struct ColumnError {
    pub code: Code,
    pub problem: String,
    pub hint: String,
}

struct Headings {
    delimiter: u8,
    row: usize,
    cells: StringRecord,
}

struct Cell {
    /// The offset in the text at which the cell's row starts.
    byte: usize,
    text: String,
    form: RowShape,
    /// The unit that a column of units gives in the cell's row.
    unit: Option<Unit>,
}

fn column_error(problem: String, hint: &str) -> ColumnError {
    ColumnError { code: Code::Measurements, problem, hint: hint.into() }
}

/// Returns the times under a heading, passing over empty cells. There is at least one, and each is finite and not
/// negative.
///
/// If the file states their unit, it must be the given one. An error that comes
/// with the times is a warning.
pub fn read(bytes: &[u8], heading: &str, unit: Option<Unit>) -> Result<(Vec<f64>, Option<ColumnError>), ColumnError> {
    let text = &*decode(bytes);
    let headings = headings(text, heading)?;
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

fn rows(text: &str, delimiter: u8) -> impl Iterator<Item = StringRecord> {
    let mut reader = ReaderBuilder::new();
    reader.delimiter(delimiter).has_headers(false).flexible(true).trim(Trim::All);
    // Text in memory, in rows of any length, has no errors.
    reader.from_reader(text.as_bytes()).into_records().map_while(Result::ok)
}

fn is_same(cell: &str, heading: &str) -> bool {
    normalized(cell).to_lowercase() == heading.trim().to_lowercase()
}

/// Finds the delimiter and the row of headings: of the rows that have `heading`, the one with the most cells.
fn headings(text: &str, heading: &str) -> Result<Headings, ColumnError> {
    let candidates = || {
        DELIMITERS.into_iter().flat_map(|delimiter| {
            let searched = rows(text, delimiter).take(ROWS_SEARCHED).enumerate();
            searched.map(move |(row, cells)| Headings { delimiter, row, cells })
        })
    };
    let found = candidates().filter(|candidate| candidate.cells.iter().any(|cell| is_same(cell, heading)));
    found.max_by_key(|found| (width(&found.cells), std::cmp::Reverse(found.row))).ok_or_else(|| {
        let seen: Vec<_> = candidates().collect();
        let cells = || seen.iter().flat_map(|candidate| &candidate.cells);
        if cells().any(|cell| is_garbled(cell) && may_stand_for(cell, heading)) {
            return column_error(
                format!("has no column `{heading}`, and has headings that are not UTF-8 text"),
                SAVE_AS_UTF_8,
            );
        }
        let near = nearest(heading, cells());
        let hint = near
            .map_or("a row above the times must have that heading".into(), |near| format!("did you mean `{near}`?"));
        column_error(format!("has no column `{heading}`"), &hint)
    })
}

/// Returns whether a cell and a heading agree in their ASCII characters, which no encoding changes.
fn may_stand_for(cell: &str, heading: &str) -> bool {
    let ascii = |text: &str| text.replace(|it: char| !it.is_ascii_graphic(), "").to_ascii_lowercase();
    ascii(cell) == ascii(heading)
}

/// Returns the number of cells up to the last one that is not empty.
fn width(row: &StringRecord) -> usize {
    row.len() - row.iter().rev().take_while(|cell| cell.is_empty()).count()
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

/// Returns the decimal mark of a column, or else a cell whose point or comma may just as well separate thousands.
fn decimal_mark(cells: &[Cell], has_other_delimiter: bool) -> Result<char, &Cell> {
    let with =
        |mark| cells.iter().filter(move |cell| cell.text.contains(mark) && cell.text.starts_with(char::is_numeric));
    let is_grouping = |mark| with(mark).all(|cell| looks_grouped(&cell.text, mark));
    match (with('.').next(), with(',').next()) {
        (Some(_), Some(comma)) => Err(comma),
        (None, Some(comma)) if is_grouping(',') => Err(comma),
        (None, Some(_)) => Ok(','),
        // Where commas are decimal, they do not separate cells. Whole numbers beside `1.250` suggest that this is 1250.
        (Some(point), None) if has_other_delimiter && is_grouping('.') && with('.').count() < cells.len() => Err(point),
        _ => Ok('.'),
    }
}

fn looks_grouped(number: &str, mark: char) -> bool {
    let mut groups = number.split(mark);
    groups.next().is_some_and(|first| first.len() <= 3 && !first.starts_with('0'))
        && groups.all(|group| group.len() == 3)
}

/// Returns the number of the line in which a row starts. The reader puts that start before any empty lines above it.
fn line(text: &str, byte: usize) -> usize {
    let rest = text.get(byte..).unwrap_or_default().trim_start_matches(['\r', '\n']);
    text[..text.len() - rest.len()].matches('\n').count() + 1
}
