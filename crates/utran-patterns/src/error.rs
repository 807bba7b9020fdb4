//! The errors that pattern files declare, and that a run raises by leaving the range of a variable.
//!
//! UPPAAL has no statement that raises an error, but a value outside a variable's range ends a run in every engine.

use utran_automata::{Name, Parser};
use utran_source::{Diagnostic, Span, Spanned};

/// The declaration `error NAME KIND "message" hint "advice"`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PatternError {
    /// The variable that raises the error when it leaves its range.
    pub variable: Name,
    pub kind: ErrorKind,
    /// What goes wrong, as a sentence without its subject. [`ErrorKind`] says what the subject is.
    pub message: String,
    pub hint: String,
    /// Where the declaration names the variable.
    pub span: Span,
    /// Whether the declaration is in a user's file, and so worth pointing at.
    pub is_own: bool,
}

/// Whose fault an error is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ErrorKind {
    /// The design is wrong. The message follows the role of the process: "door 1 *follows a link that is `none`*".
    Mistake,
    /// The model has run out of room, which says nothing about the design. The message follows the run: "run 3 *has
    /// more releases held back than there is room for*".
    NoRoom,
}

impl PatternError {
    /// Reads what follows `error`.
    pub(crate) fn parse(parser: &mut Parser) -> Result<Self, Diagnostic> {
        let Spanned { value: variable, span } = parser.spanned(Parser::name)?;
        let kind = if parser.eat("mistake") {
            ErrorKind::Mistake
        } else if parser.eat("no_room") {
            ErrorKind::NoRoom
        } else {
            return Err(parser.expected("`mistake` or `no_room`"));
        };
        let message = parser.quoted()?.into();
        parser.expect("hint")?;
        Ok(Self { variable, kind, message, hint: parser.quoted()?.into(), span, is_own: false })
    }
}
