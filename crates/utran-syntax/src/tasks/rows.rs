//! The rows of a table, numbered as a spreadsheet numbers them.

use csv::StringRecord;
use utran_graph::limits;
use utran_source::Code;

use super::{Checked, Problem};
use crate::sheet::{self, Headings};

/// People write these for a cell that has no value.
const BLANKS: [&str; 4] = ["-", "\u{2013}", "\u{2014}", "n/a"];

pub struct Rows {
    /// The number of the row of headings.
    pub headings: usize,
    /// The rows under the headings that are not empty.
    pub body: Vec<Row>,
    /// Every row as a report shows it, from row 1 on.
    pub shown: Vec<String>,
}

pub struct Row {
    pub number: usize,
    cells: StringRecord,
}

impl Row {
    /// Returns the text in a column, unless it is blank.
    pub fn get(&self, column: usize) -> Option<&str> {
        let is_blank = |cell: &str| cell.is_empty() || BLANKS.iter().any(|blank| cell.eq_ignore_ascii_case(blank));
        self.cells.get(column).map(str::trim).filter(|cell| !is_blank(cell))
    }

    /// Lists the columns that are not blank, with their texts.
    pub fn filled(&self) -> impl Iterator<Item = (usize, &str)> {
        (0..self.cells.len()).filter_map(|column| Some((column, self.get(column)?)))
    }
}

pub fn read(csv: &str, headings: &Headings) -> Checked<Rows> {
    let start = |cells: &StringRecord| cells.position().map_or(0, |position| position.byte() as usize);
    let mut rows = Rows { headings: 1, body: Vec::new(), shown: Vec::new() };
    let mut records = sheet::rows(csv, headings.delimiter).enumerate().peekable();
    let mut number = 0;
    while let Some((nth, cells)) = records.next() {
        let (before, rest) = csv.split_at(start(&cells));
        let written = &rest[..records.peek().map_or(csv.len(), |(_, next)| start(next)) - before.len()];
        number += 1 + empty_lines(written, before.ends_with('\r'));
        let fail = |code, message: &str, hint| Err(Problem::new(code, number, None, message, hint));
        let width = sheet::width(&cells);
        if written.trim().contains(['\r', '\n']) && !closes_its_quotes(written, headings.delimiter.into()) {
            return fail(Code::Syntax, "a quote in this row takes in the rows after it", "close the quote");
        } else if width == 0 {
            continue;
        } else if number > limits::STEPS {
            return fail(
                Code::Limit,
                &format!("the table has more than {} rows", limits::STEPS),
                "join some runnables",
            );
        }
        rows.shown.resize(number - 1, String::new());
        rows.shown.push(Vec::from_iter(cells.iter().take(width).map(on_one_line)).join(" | "));
        if nth == headings.row {
            rows.headings = number;
        } else if nth > headings.row && width > headings.cells.len() {
            let hint = "put quotes around a cell that has the separator in it";
            return fail(Code::Syntax, "this row has more cells than there are headings", hint);
        } else if nth > headings.row && cells != headings.cells {
            rows.body.push(Row { number, cells });
        }
    }
    Ok(rows)
}

/// Returns the words of a cell with single spaces between them.
pub fn on_one_line(cell: &str) -> String {
    Vec::from_iter(cell.split_whitespace()).join(" ")
}

/// Counts the empty lines that a row's text starts with. The row before may have ended between a `\r` and its `\n`.
fn empty_lines(written: &str, follows_a_return: bool) -> usize {
    let written = written.strip_prefix('\n').filter(|_| follows_a_return).unwrap_or(written);
    let breaks = &written[..written.len() - written.trim_start_matches(['\r', '\n']).len()];
    breaks.len() - breaks.matches("\r\n").count()
}

/// Returns whether each quote of a row is closed at the end of a cell.
fn closes_its_quotes(written: &str, delimiter: char) -> bool {
    let mut after_closing = written.split('"').step_by(2).skip(1).map(|after| after.trim_start_matches(' '));
    written.matches('"').count().is_multiple_of(2)
        && after_closing.all(|after| after.is_empty() || after.starts_with([delimiter, '\r', '\n']))
}
