//! Makes sure that a cell of a table is one value, and so can add no statement to the text that it is put into.

use utran_graph::keywords::RoutineAttribute;
use utran_source::{Code, Diagnostic, Diagnostics, Sources, Spanned};

use super::{Parsed, Parser};
use crate::lex::Kind;

/// What a cell must hold.
#[derive(Clone, Copy)]
pub enum Content {
    /// All that follows the attribute's keyword.
    ValueOf(RoutineAttribute),
    Expression,
    Item,
}

/// Fails unless the text is the content and nothing more. The span of the error points into no known source.
pub fn check_cell(text: &str, content: Content) -> Parsed<()> {
    let mut sources = Sources::default();
    let mut diagnostics = Diagnostics::default();
    let source = sources.add("", text);
    let mut parser = Parser::new(&sources, source, &mut diagnostics);
    let span = parser.peek().span;
    match content {
        Content::ValueOf(RoutineAttribute::OnAbort) => _ = parser.handler(span)?,
        Content::ValueOf(RoutineAttribute::Consistent) => _ = parser.consistent(span)?,
        Content::ValueOf(value) => _ = parser.setting(Spanned { value, span })?,
        Content::Expression => _ = parser.expression()?,
        Content::Item => _ = parser.item()?,
    }
    const HINT: &str = "a cell holds one value; put anything else into a column of its own";
    if parser.peek().kind != Kind::End {
        return Err(parser.expected("the end of the cell", HINT));
    } else if parser.peek().span.bytes().end < text.len() {
        return Err(Diagnostic::error(Code::Syntax, span, "this cell goes on after its value", HINT));
    }
    Ok(())
}
