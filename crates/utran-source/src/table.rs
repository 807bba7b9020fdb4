//! The rows and cells of a spreadsheet that a generated text stands for.

/// A table from which a text was generated. Diagnostics about the text point at its cells.
#[derive(Debug, Clone, Default)]
pub struct Table {
    pub headings: Vec<String>,
    /// The rows as a report shows them, from row 1 on.
    pub rows: Vec<String>,
    /// The cells are in the order of the text.
    pub cells: Vec<Cell>,
    /// Whether a heading gives a unit of time, which the text need not show.
    pub has_units: bool,
}

/// The origin of a generated text, from an offset up to that of the next cell.
#[derive(Debug, Clone, Copy)]
pub struct Cell {
    pub offset: usize,
    /// Rows count from 1, as in a spreadsheet.
    pub row: usize,
    /// The position among the headings, unless the text stands for the row as a whole.
    pub column: Option<usize>,
}

impl Table {
    pub(crate) fn cell_at(&self, offset: usize) -> Option<Cell> {
        self.cells[..self.cells.partition_point(|cell| cell.offset <= offset)].last().copied()
    }

    /// Names the cell at an offset of the text, like "row 7, column `wcet`".
    pub(crate) fn describe(&self, offset: usize) -> Option<String> {
        let Cell { row, column, .. } = self.cell_at(offset)?;
        let column = column.map(|column| format!(", column `{}`", self.headings[column]));
        Some(format!("row {row}{}", column.unwrap_or_default()))
    }
}
