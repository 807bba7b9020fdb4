//! Errors and warnings as `utran` and `utran-smc` hand them out. Unlike the rest of this crate, these are stable.

use std::fmt;
use std::sync::Arc;

use crate::{Code, Position, Sources, Span};

/// How much a [`Diagnostic`] weighs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Severity {
    /// There is no result.
    Error,
    /// There is a result, but it may not mean what its reader thinks.
    Warning,
}

/// One error or warning. It displays as its message, its line with a caret, and its hint.
#[derive(Clone)]
pub struct Diagnostic {
    inner: crate::Diagnostic,
    position: Option<Box<Position>>,
    sources: Arc<Sources>,
}

/// Why a call has no result: one or more errors, and any warnings that were found with them.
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

    /// Whether it is an error or a warning.
    pub fn severity(&self) -> Severity {
        match self.inner.severity {
            crate::Severity::Error => Severity::Error,
            crate::Severity::Warning => Severity::Warning,
        }
    }

    /// Its kind, such as `unknown-name`. A code keeps its meaning from release to release; a message may not.
    pub fn code(&self) -> &str {
        self.inner.code.name()
    }

    /// What is wrong.
    pub fn message(&self) -> &str {
        &self.inner.message
    }

    /// What to do about it.
    pub fn hint(&self) -> &str {
        &self.inner.hint
    }

    /// The name of the text that it points into.
    pub fn file(&self) -> Option<&str> {
        self.position.as_ref().map(|position| position.file.as_str())
    }

    /// Counts from 1.
    pub fn line(&self) -> Option<usize> {
        self.position.as_ref().map(|position| position.line)
    }

    /// Counts characters, from 1. A place in a UML file has none.
    pub fn column(&self) -> Option<usize> {
        self.position.as_ref()?.column
    }

    /// The line and the column just after what it points at. A place in a UML file has none.
    pub fn end(&self) -> Option<(usize, usize)> {
        let span = self.inner.span?;
        let end = self.sources.position(Span::new(span.source(), span.bytes().end..span.bytes().end));
        Some((end.line, end.column?))
    }

    /// The qualified name of the UML element that it is about.
    pub fn element(&self) -> Option<&str> {
        self.position.as_ref()?.element.as_ref()?.name.as_deref()
    }

    /// The `xmi:id` of that element.
    pub fn xmi_id(&self) -> Option<&str> {
        self.position.as_ref()?.element.as_ref()?.id.as_deref()
    }

    /// As it displays, with ANSI colours.
    pub fn to_ansi(&self) -> String {
        self.sources.render(&self.inner, true)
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

    /// An error that points at no place.
    #[doc(hidden)]
    pub fn plain(code: Code, message: impl fmt::Display, hint: impl fmt::Display) -> Self {
        Self::new(vec![crate::Diagnostic::error(code, None, message, hint)], &Arc::default())
    }

    /// In the order of the text.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.diagnostics.iter().map(Diagnostic::to_string).collect::<Vec<_>>().join("\n\n"))
    }
}

impl std::error::Error for Error {}
