//! Cells lined up in columns.

use anstyle::Style;
use unicode_width::UnicodeWidthStr;

pub const BOLD: Style = Style::new().bold();

pub type Cell = (String, Style);

#[derive(Clone, Copy)]
pub enum Align {
    Left,
    Right,
}

/// Rows of cells under their titles, for a terminal or a page.
pub struct Table {
    pub columns: Vec<(&'static str, Align)>,
    pub rows: Vec<Vec<Cell>>,
}

impl Table {
    /// Lines the table up, or returns nothing if it has no rows.
    pub fn text(self) -> String {
        if self.rows.is_empty() { String::new() } else { lined_up(self.columns, self.rows.into_iter()) }
    }
}

pub fn plain(text: impl Into<String>) -> Cell {
    (text.into(), Style::new())
}

/// Lines the cells up under their titles. A column in which every cell is empty is left out, with its title.
pub fn lined_up<'a>(
    columns: impl AsRef<[(&'a str, Align)]>,
    rows: impl Iterator<Item = impl Into<Vec<Cell>>>,
) -> String {
    let columns = columns.as_ref();
    let titles = columns.iter().map(|(title, _)| ((*title).to_owned(), BOLD)).collect();
    let rows: Vec<Vec<_>> = [titles].into_iter().chain(rows.map(Into::into)).collect();
    let used = (0..columns.len()).filter(|&column| rows[1..].iter().any(|row| !row[column].0.is_empty()));
    let widths: Vec<_> =
        used.map(|column| (column, rows.iter().map(|row| row[column].0.width()).max().unwrap_or(0))).collect();
    let line = |row: &Vec<Cell>| {
        let cells = widths.iter().map(|&(column, width)| {
            let (text, style) = &row[column];
            match (" ".repeat(width - text.width()), columns[column].1) {
                (padding, _) if text.is_empty() => padding,
                (padding, Align::Right) => format!("{padding}{style}{text}{style:#}"),
                (padding, Align::Left) => format!("{style}{text}{style:#}{padding}"),
            }
        });
        format!("{}\n", cells.collect::<Vec<_>>().join("  ").trim_end())
    };
    rows.iter().map(line).collect()
}
