//! A sequence diagram drawn with characters.

use unicode_width::UnicodeWidthStr;

use super::{Diagram, Row, Shape};

/// An arrow needs this many characters around its label: a blank and a dash on each side, and the head.
const ARROW: usize = 6;

impl Diagram {
    /// Returns the column of each lifeline, with room for the names and for the labels of the arrows.
    pub(super) fn columns(&self) -> Vec<usize> {
        let mut columns = vec![0; self.lifelines.len()];
        for right in 1..columns.len() {
            let labels = self.rows.iter().filter_map(|row| match row.shape {
                Shape::Arrow(from, to) if from != to && from.max(to) == right => {
                    Some(columns[from.min(to)] + row.text.width() + ARROW)
                }
                _ => None,
            });
            columns[right] = labels.fold(columns[right - 1] + self.lifelines[right - 1].width() + 2, usize::max);
        }
        columns
    }

    /// Draws the diagram for a terminal.
    pub fn text(&self) -> String {
        let columns = self.columns();
        let margin =
            self.rows.iter().filter_map(|row| row.time.as_ref()).map(|time| time.width() + 2).max().unwrap_or(0);
        let mut heading = " ".repeat(margin);
        for (name, column) in self.lifelines.iter().zip(&columns) {
            heading += &(" ".repeat(margin + column - heading.width()) + name);
        }
        let rows = self.rows.iter().map(|row| {
            let time = row.time.as_deref().unwrap_or_default();
            format!("{time}{}{}", " ".repeat(margin - time.width()), row.drawn(&columns))
        });
        [heading].into_iter().chain(rows).map(|line| line + "\n").collect()
    }
}

impl Row {
    fn drawn(&self, columns: &[usize]) -> String {
        let text = &self.text;
        let (start, figure) = match self.shape {
            Shape::Banner => return format!("== {text} =="),
            Shape::Note(lifeline) => (columns[lifeline], format!("| {text} ")),
            Shape::Arrow(from, to) if from == to => (columns[from], format!("|<- {text}, to itself ")),
            Shape::Arrow(from, to) => {
                let dashes = "-".repeat(columns[from].abs_diff(columns[to]) + 1 - ARROW - text.width());
                let arrow = if from < to { format!("|- {text} {dashes}>") } else { format!("|<{dashes} {text} -") };
                (columns[from.min(to)], arrow)
            }
        };
        let lifelines = |part: std::ops::Range<usize>| part.map(|at| if columns.contains(&at) { '|' } else { ' ' });
        let after = lifelines(start + figure.width()..columns.last().map_or(0, |last| last + 1));
        String::from_iter(lifelines(0..start).chain(figure.chars()).chain(after)).trim_end().into()
    }
}
