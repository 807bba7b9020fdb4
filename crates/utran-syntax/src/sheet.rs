//! The rows, headings and numbers of a CSV file, as instruments and spreadsheets save it.

pub mod unit;

use csv::{ReaderBuilder, StringRecord, Trim};
use utran_source::{Code, is_garbled, nearest, normalized};

/// The delimiters that are tried. Where the heading stands alone the last one wins, since it leaves a decimal comma in
/// its cell.
const DELIMITERS: [u8; 4] = *b",|\t;";
/// The number of rows in which the headings are looked for. Titles and notes may stand above them.
const ROWS_SEARCHED: usize = 100;
pub const SAVE_AS_UTF_8: &str = "save it as CSV in UTF-8";

/// What is wrong with a file. `problem` continues a sentence that starts with the file's name.
pub struct ColumnError {
    pub code: Code,
    pub problem: String,
    pub hint: String,
}

pub struct Headings {
    pub delimiter: u8,
    pub row: usize,
    pub cells: StringRecord,
}

pub fn column_error(problem: String, hint: &str) -> ColumnError {
    ColumnError { code: Code::Measurements, problem, hint: hint.into() }
}

pub fn rows(text: &str, delimiter: u8) -> impl Iterator<Item = StringRecord> {
    let mut reader = ReaderBuilder::new();
    reader.delimiter(delimiter).has_headers(false).flexible(true).trim(Trim::All);
    // Text in memory, in rows of any length, has no errors.
    reader.from_reader(text.as_bytes()).into_records().map_while(Result::ok)
}

pub fn is_same(cell: &str, heading: &str) -> bool {
    normalized(cell).to_lowercase() == heading.trim().to_lowercase()
}

/// Finds the delimiter and the row of headings: of the rows that have `heading`, the one with the most cells.
/// `content` says what stands under the headings.
pub fn headings(text: &str, heading: &str, content: &str) -> Result<Headings, ColumnError> {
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
        let hint = near.map_or(format!("a row above the {content} must have that heading"), |near| {
            format!("did you mean `{near}`?")
        });
        column_error(format!("has no column `{heading}`"), &hint)
    })
}

/// Returns whether a cell and a heading agree in their ASCII characters, which no encoding changes.
fn may_stand_for(cell: &str, heading: &str) -> bool {
    let ascii = |text: &str| text.replace(|it: char| !it.is_ascii_graphic(), "").to_ascii_lowercase();
    ascii(cell) == ascii(heading)
}

/// Returns the number of cells up to the last one that is not empty.
pub fn width(row: &StringRecord) -> usize {
    row.len() - row.iter().rev().take_while(|cell| cell.is_empty()).count()
}

/// Returns the decimal mark of some numbers, or else one whose point or comma may just as well separate thousands.
pub fn decimal_mark<Cell: AsRef<str>>(cells: &[Cell], has_other_delimiter: bool) -> Result<char, &Cell> {
    let with = |mark| {
        cells.iter().filter(move |cell| cell.as_ref().contains(mark) && cell.as_ref().starts_with(char::is_numeric))
    };
    let is_grouping = |mark| with(mark).all(|cell| looks_grouped(cell.as_ref(), mark));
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
