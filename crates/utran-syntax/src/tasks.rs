//! Turns a table of tasks into `.utran` text, each piece of which knows its cell.

mod columns;
mod rows;
mod text;
mod values;

use std::fmt::Display;

use utran_source::{Cell, Code, Diagnostic, Diagnostics, Sources, Span, Table};

use self::columns::Columns;
use self::values::Values;
use crate::sheet::{self, ColumnError};

/// What is wrong in a row, or in one cell of it.
struct Problem {
    row: usize,
    column: Option<usize>,
    diagnostic: Diagnostic,
}

type Checked<T> = Result<T, Problem>;

impl Problem {
    fn new(
        code: Code,
        row: usize,
        column: impl Into<Option<usize>>,
        message: impl Display,
        hint: impl Display,
    ) -> Self {
        Self { row, column: column.into(), diagnostic: Diagnostic::error(code, None, message, hint) }
    }
}

/// Returns the text for a CSV file and the cells that it stands for, unless `diagnostics` gains an error. Diagnostics
/// call the file `name`, and those about all of it point at `path`.
pub fn translate(
    csv: &str,
    name: &str,
    path: Span,
    sources: &mut Sources,
    diagnostics: &mut Diagnostics,
) -> Option<(String, Table)> {
    let found = sheet::headings(csv, columns::TASK, "tasks").map_err(|ColumnError { problem, hint, .. }| {
        Diagnostic::error(Code::Syntax, path, format!("`{name}` {problem}"), hint)
    });
    let found = diagnostics.keep(found)?;
    let headings = Vec::from_iter(found.cells.iter().map(rows::on_one_line));
    let mut problems = Vec::new();
    let translated = rows::read(csv, &found).and_then(|rows| {
        let (heading_row, mut body) = (rows.headings, &rows.body[..]);
        let mut columns = Columns::of(&headings, heading_row)?;
        if let [first, rest @ ..] = body
            && columns.take_units_from(first)?
        {
            body = rest;
        }
        problems.extend(columns.ignored(&headings, heading_row, body));
        let body = Vec::from_iter(body.iter().filter(|row| columns.has_any_in(row)));
        if body.is_empty() {
            return Err(Problem::new(Code::Flow, heading_row, None, "the table has no tasks", "put one in each row"));
        }
        let values = Values::of(&columns, &body, found.delimiter)?;
        let written = text::write(&columns, &values, &body, &mut problems);
        let has_units = columns.has_units();
        Ok(written
            .map(|(text, cells)| (text, Table { headings: headings.clone(), rows: rows.shown, cells, has_units })))
    });
    let translated = translated.map_err(|problem| problems.push(problem));
    for Problem { row, column, diagnostic } in problems {
        let cells = vec![Cell { offset: 0, row, column: column.map(|_| 0) }];
        let headings = Vec::from_iter(column.map(|column| headings[column].clone()));
        let span = sources.point_into(name, Table { headings, cells, ..Table::default() });
        diagnostics.push(Diagnostic { span: Some(span), ..diagnostic });
    }
    translated.ok()?
}
