//! Errors and warnings as `utran` and `utran-smc` hand them out. Unlike the rest of this crate, these are stable.

use std::fmt;
use std::sync::Arc;

use crate::{Code, Position, Sources, Span};

/// Whether a [`Diagnostic`] is an error or a warning.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Severity {
    /// The problem keeps the call, or the part of it that is concerned, from having a result.
    Error,
    /// There is a result, but it may not mean what its reader thinks.
    Warning,
}

/// One error or warning, with the place that it is about and a hint on what to do.
///
/// It displays as its message, its line of the source with a caret, and its hint.
#[derive(Clone)]
pub struct Diagnostic {
    inner: crate::Diagnostic,
    position: Option<Box<Position>>,
    sources: Arc<Sources>,
}

/// The reason why a call has no result: one or more errors, and any warnings that were found with them.
///
/// It displays as all its [diagnostics](Self::diagnostics), with empty lines between them.
#[derive(Debug, Clone)]
pub struct Error {
    diagnostics: Vec<Diagnostic>,
}

impl Diagnostic {
    #[doc(hidden)]
    pub fn new(inner: crate::Diagnostic, sources: &Arc<Sources>) -> Self {
        Self { position: inner.span.map(|span| sources.position(span).into()), inner, sources: sources.clone() }
    }

    #[doc(hidden)]
    pub fn all(found: Vec<crate::Diagnostic>, sources: &Arc<Sources>) -> Vec<Self> {
        found.into_iter().map(|inner| Self::new(inner, sources)).collect()
    }

    /// Returns whether this is an error or a warning.
    pub fn severity(&self) -> Severity {
        match self.inner.severity {
            crate::Severity::Error => Severity::Error,
            crate::Severity::Warning => Severity::Warning,
        }
    }

    /// Returns the kind of the problem, such as `unknown-name`. A code keeps its meaning from release to release,
    /// whereas a message may change.
    pub fn code(&self) -> &str {
        self.inner.code.name()
    }

    /// Returns the message that says what is wrong.
    pub fn message(&self) -> &str {
        &self.inner.message
    }

    /// Returns the hint that says what to do about the problem.
    pub fn hint(&self) -> &str {
        &self.inner.hint
    }

    /// Returns the name of the file or text that the diagnostic points into, if it points at a place.
    pub fn file(&self) -> Option<&str> {
        self.position.as_ref().map(|position| position.file.as_str())
    }

    /// Returns the line that the diagnostic points at, if it points at a place. Lines count from 1. In a table of
    /// tasks, it is the row.
    pub fn line(&self) -> Option<usize> {
        self.position.as_ref().map(|position| position.line)
    }

    /// Returns the column that the diagnostic points at, counted in characters from 1. A place in a UML file or in a
    /// table has none.
    pub fn column(&self) -> Option<usize> {
        self.position.as_ref()?.column
    }

    /// Returns the line and the column just after the text that the diagnostic points at. A place in a UML file or
    /// in a table has none.
    pub fn end(&self) -> Option<(usize, usize)> {
        let span = self.inner.span?;
        let end = self.sources.position(Span::new(span.source(), span.bytes().end..span.bytes().end));
        Some((end.line, end.column?))
    }

    /// Returns the qualified name of the UML element that the diagnostic is about, if it is about one.
    pub fn element(&self) -> Option<&str> {
        self.position.as_ref()?.element.as_ref()?.name.as_deref()
    }

    /// Returns the `xmi:id` of the UML element that the diagnostic is about, if it is about one.
    pub fn xmi_id(&self) -> Option<&str> {
        self.position.as_ref()?.element.as_ref()?.id.as_deref()
    }

    /// Returns the diagnostic as it displays, with ANSI colours for a terminal.
    pub fn to_ansi(&self) -> String {
        self.sources.render(&self.inner, true)
    }

    /// Returns the code as data, for utran's own crates.
    #[doc(hidden)]
    pub fn kind(&self) -> Code {
        self.inner.code
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.sources.render(&self.inner, false))
    }
}

impl PartialEq for Diagnostic {
    fn eq(&self, other: &Self) -> bool {
        (&self.inner, &self.position) == (&other.inner, &other.position)
    }
}

impl fmt::Debug for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut fields = f.debug_struct("Diagnostic");
        fields.field("code", &self.code()).field("message", &self.message()).field("position", &self.position).finish()
    }
}

impl Error {
    #[doc(hidden)]
    pub fn new(found: Vec<crate::Diagnostic>, sources: &Arc<Sources>) -> Self {
        Self { diagnostics: Diagnostic::all(found, sources) }
    }

    /// Returns an error that points at no place.
    #[doc(hidden)]
    pub fn plain(code: Code, message: impl fmt::Display, hint: impl fmt::Display) -> Self {
        Self::new(vec![crate::Diagnostic::error(code, None, message, hint)], &Arc::default())
    }

    /// Returns the errors and warnings, in the order of the text.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    /// Says whether one of the diagnostics is of this kind.
    #[doc(hidden)]
    pub fn has(&self, kind: Code) -> bool {
        self.diagnostics.iter().any(|diagnostic| diagnostic.kind() == kind)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.diagnostics.iter().map(Diagnostic::to_string).collect::<Vec<_>>().join("\n\n"))
    }
}

impl std::error::Error for Error {}
