//! A sequence diagram for other programs to draw.

use unicode_width::UnicodeWidthStr;
use utran_templates::{PageDiagram, PageDiagramRow};

use super::{Diagram, Shape};

/// A character of the page's fixed-width font is this many pixels wide.
const CHARACTER: usize = 8;
const LINE: usize = 22;

/// Anything that either notation could take for markup becomes a numbered character, between `open` and `;`.
fn literal(text: &str, open: &str) -> String {
    let is_plain = |at: usize, char: char| match char {
        '_' | '[' | ']' | '-' | '/' => !text[at + 1..].starts_with(char),
        '=' => at > 0,
        _ => char.is_alphanumeric() || " ,.()".contains(char),
    };
    text.char_indices()
        .map(|(at, char)| if is_plain(at, char) { char.into() } else { format!("{open}{};", char as u32) })
        .collect()
}

impl Diagram {
    pub fn plantuml(&self) -> String {
        let words = |text: &str| literal(text, "&#");
        let lifelines =
            self.lifelines.iter().enumerate().map(|(nth, name)| format!("participant \"{}\" as p{nth}\n", words(name)));
        let rows = self.rows.iter().map(|row| {
            let time = row.time.as_ref().map(|time| format!("... {time} ...\n"));
            let text = words(&row.text);
            time.unwrap_or_default()
                + &match row.shape {
                    Shape::Arrow(from, to) => format!("p{from} ->> p{to} : {text}\n"),
                    Shape::Note(lifeline) => format!("note over p{lifeline} : {text}\n"),
                    Shape::Banner => format!("== {text} ==\n"),
                }
        });
        format!("@startuml\n{}@enduml\n", String::from_iter(lifelines.chain(rows)))
    }

    pub fn mermaid(&self) -> String {
        let words = |text: &str| literal(text, "#");
        let lifelines =
            self.lifelines.iter().enumerate().map(|(nth, name)| format!("  participant p{nth} as {}\n", words(name)));
        let banner = |text: &str| format!("  Note over p0,p{}: {text}\n", self.lifelines.len().saturating_sub(1));
        let rows = self.rows.iter().map(|row| {
            let text = words(&row.text);
            row.time.as_deref().map(banner).unwrap_or_default()
                + &match row.shape {
                    Shape::Arrow(from, to) => format!("  p{from}-)p{to}: {text}\n"),
                    Shape::Note(lifeline) => format!("  Note over p{lifeline}: {text}\n"),
                    Shape::Banner => banner(&text),
                }
        });
        format!("sequenceDiagram\n{}", String::from_iter(lifelines.chain(rows)))
    }

    pub(crate) fn for_page(&self) -> PageDiagram {
        let margin =
            self.rows.iter().filter_map(|row| row.time.as_ref()).map(|time| time.width()).max().unwrap_or(0) + 2;
        let columns = Vec::from_iter(self.columns().into_iter().map(|column| (margin + column) * CHARACTER));
        let rows = Vec::from_iter(self.rows.iter().enumerate().map(|(nth, row)| {
            let (class, x, arrow, text) = match row.shape {
                Shape::Arrow(from, to) if from == to => {
                    ("message", columns[from], None, format!("{}, to itself", row.text))
                }
                Shape::Arrow(from, to) => {
                    ("message", columns[from.min(to)], Some((columns[from], columns[to])), row.text.clone())
                }
                Shape::Note(lifeline) => ("doing", columns[lifeline], None, row.text.clone()),
                Shape::Banner => ("banner", margin * CHARACTER, None, row.text.clone()),
            };
            PageDiagramRow {
                y: (nth + 2) * LINE,
                time: row.time.clone().unwrap_or_default(),
                class,
                x: x + CHARACTER,
                arrow,
                text,
            }
        }));
        let lifelines = Vec::from_iter(columns.into_iter().zip(self.lifelines.iter().cloned()));
        let texts = rows.iter().map(|row| (row.x, &row.text)).chain(lifelines.iter().map(|(x, name)| (*x, name)));
        let width = texts.map(|(x, text)| x + (text.width() + 1) * CHARACTER).max().unwrap_or(0);
        PageDiagram { width, height: (rows.len() + 2) * LINE, lifelines, rows }
    }
}
