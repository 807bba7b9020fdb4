//! Source texts and diagnostics, without any engine.

#![cfg(test)]

mod diagnostics;
mod positions;
mod rendering;
mod text;

use utran_source::{Element, SourceId, Sources, Span};

/// Returns the span of the first occurrence of `part` in the source.
fn span_of(sources: &Sources, source: SourceId, part: &str) -> Span {
    let start = sources.text(source).find(part).unwrap();
    Span::new(source, start..start + part.len())
}

fn element(line: usize, name: &str) -> Element {
    Element { file: "shop.uml".into(), line, name: Some(name.into()), id: Some(format!("id{line}")) }
}
