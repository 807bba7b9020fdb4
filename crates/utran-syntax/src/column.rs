//! One column of times from a CSV file, as instruments and spreadsheets save it.

use csv::{ReaderBuilder, StringRecord, Trim};
use utran_graph::limits;
use utran_source::nearest;

/// Where the heading stands alone the last one wins, since it leaves a decimal comma in its cell.
const DELIMITERS: [u8; 4] = *b",|\t;";
/// Titles and notes may stand above the headings.
const ROWS_SEARCHED: usize = 100;
const TOTALS: [&str; 7] = ["total", "grand total", "totals", "sum", "average", "avg", "mean"];

/// `problem` goes on from the file's name.
pub struct Flaw {
    pub problem: String,
    pub hint: String,
}

struct Headings {
    delimiter: u8,
    row: usize,
    cells: StringRecord,
}

struct Cell {
    /// Where its row starts in the text.
    byte: usize,
    text: String,
}

fn flaw(problem: String, hint: &str) -> Flaw {
    Flaw { problem, hint: hint.into() }
}

/// There is at least one, and each is finite and not negative. Empty cells are passed over.
pub fn read(bytes: &[u8], heading: &str) -> Result<Vec<f64>, Flaw> {
    let text = str::from_utf8(bytes).map_err(|_| flaw("is not UTF-8 text".into(), "save it as CSV in UTF-8"))?;
    let headings = headings(text, heading)?;
    let cells = cells(text, &headings, heading)?;
    if cells.is_empty() {
        return Err(flaw(format!("has no times under `{heading}`"), "put one in each row"));
    }
    let at_fault = |cell: &Cell, what: &str, hint: &str| {
        let shown = String::from_iter(cell.text.chars().take(40));
        flaw(format!("has `{}` in line {}, which {what}", shown.escape_debug(), line(text, cell.byte)), hint)
    };
    let mark = decimal_mark(&cells, headings.delimiter != b',').map_err(|cell| {
        at_fault(
            cell,
            "can be read in two ways",
            "save the numbers without thousands separators, and with decimal points",
        )
    })?;
    let time = |cell: &Cell| match cell.text.replace(mark, ".").parse::<f64>() {
        Ok(time) if time < 0.0 => Err(at_fault(cell, "is negative", "a time is 0 or more")),
        Ok(time) if time.is_finite() => Ok(time.abs()),
        _ => Err(at_fault(cell, "is no number", "leave the cell empty, or write a plain number with no unit")),
    };
    cells.iter().map(time).collect()
}

fn rows(text: &str, delimiter: u8) -> impl Iterator<Item = StringRecord> {
    let mut reader = ReaderBuilder::new();
    reader.delimiter(delimiter).has_headers(false).flexible(true).trim(Trim::All);
    // Text in memory, in rows of any length, has no errors.
    reader.from_reader(text.as_bytes()).into_records().map_while(Result::ok)
}

fn is_same(cell: &str, heading: &str) -> bool {
    cell.to_lowercase() == heading.trim().to_lowercase()
}

/// Of the rows that have the heading, the one with the most cells.
fn headings(text: &str, heading: &str) -> Result<Headings, Flaw> {
    let candidates = || {
        DELIMITERS.into_iter().flat_map(|delimiter| {
            let searched = rows(text, delimiter).take(ROWS_SEARCHED).enumerate();
            searched.map(move |(row, cells)| Headings { delimiter, row, cells })
        })
    };
    let found = candidates().filter(|candidate| candidate.cells.iter().any(|cell| is_same(cell, heading)));
    found.max_by_key(|found| (width(&found.cells), std::cmp::Reverse(found.row))).ok_or_else(|| {
        let seen: Vec<_> = candidates().collect();
        let near = nearest(heading, seen.iter().flat_map(|candidate| &candidate.cells));
        let hint = near
            .map_or("a row above the times must have that heading".into(), |near| format!("did you mean `{near}`?"));
        Flaw { problem: format!("has no column `{heading}`"), hint }
    })
}

/// Up to the last cell that is not empty.
fn width(row: &StringRecord) -> usize {
    row.len() - row.iter().rev().take_while(|cell| cell.is_empty()).count()
}

fn cells(text: &str, headings: &Headings, heading: &str) -> Result<Vec<Cell>, Flaw> {
    let named = headings.cells.iter().enumerate().filter(|(_, cell)| is_same(cell, heading));
    let [column] = Vec::from_iter(named.map(|(column, _)| column))[..] else {
        return Err(flaw(format!("has two columns `{heading}`"), "rename one of them"));
    };
    let (mut cells, mut above) = (Vec::new(), None);
    for row in rows(text, headings.delimiter).skip(headings.row + 1).filter(|row| *row != headings.cells) {
        let byte = row.position().map_or(0, |position| position.byte() as usize);
        let in_line = |what: &str, hint| Err(flaw(format!("has {what} in line {}", line(text, byte)), hint));
        if width(&row) > headings.cells.len() {
            return in_line("more cells than headings", "put quotes around a cell that has the separator in it");
        } else if row
            .iter()
            .any(|cell| cell.contains('\n') && cell.matches(char::from(headings.delimiter)).count() > row.len())
        {
            return in_line("a quote that takes in the rows after it", "close the quote");
        } else if cells.len() == limits::MEASUREMENTS {
            return Err(flaw(format!("has over {} times", limits::MEASUREMENTS), "keep a sample, with the largest"));
        }
        let Some(cell) = row.get(column).filter(|cell| !cell.is_empty()) else { continue };
        if above.as_ref().is_some_and(|above| is_summary(&row, above, column)) {
            return in_line(
                "what looks like a summary",
                "delete it or, if it is a measurement, label it like the others",
            );
        }
        cells.push(Cell { byte, text: cell.into() });
        above = Some(row);
    }
    Ok(cells)
}

/// Whether the numbering in the first column ends here, or a label before the column is a word for a total.
fn is_summary(row: &StringRecord, above: &StringRecord, column: usize) -> bool {
    let is_number = |cell: &str| cell.starts_with(char::is_numeric);
    let is_total = |cell: &str| TOTALS.iter().any(|word| cell.trim_end_matches(':').eq_ignore_ascii_case(word));
    let is_first_changed =
        row.iter().zip(above).take(column.min(1)).any(|(cell, above)| is_number(above) && !is_number(cell));
    is_first_changed || row.iter().take(column).any(is_total)
}

/// Fails with a cell whose point or comma may just as well separate thousands.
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

/// The reader puts the start of a row before any empty lines above it.
fn line(text: &str, byte: usize) -> usize {
    let rest = text.get(byte..).unwrap_or_default().trim_start_matches(['\r', '\n']);
    text[..text.len() - rest.len()].matches('\n').count() + 1
}
