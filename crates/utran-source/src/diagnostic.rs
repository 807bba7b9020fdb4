//! What is wrong, where, and what to do about it.

use std::fmt::Display;

use crate::Span;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Severity {
    Error,
    Warning,
}

/// The kind of a diagnostic. Tools match on the names, so a name never changes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Code {
    Encoding,
    Syntax,
    UnknownName,
    Duplicate,
    Misplaced,
    WrongKind,
    Unit,
    BadValue,
    Cycle,
    Flow,
    EndlessRetry,
    Unused,
    Horizon,
    Overload,
    Refresh,
    Vacuous,
    Approximate,
    Copies,
    Measurements,
    Limit,
    Unsupported,
    Pattern,
    Profile,
    Reference,
    Model,
    Run,
    Cancelled,
    Checkpoint,
    Cluster,
    Usage,
    File,
}

impl Code {
    pub fn name(self) -> &'static str {
        match self {
            Self::Encoding => "encoding",
            Self::Syntax => "syntax",
            Self::UnknownName => "unknown-name",
            Self::Duplicate => "duplicate",
            Self::Misplaced => "misplaced",
            Self::WrongKind => "wrong-kind",
            Self::Unit => "unit",
            Self::BadValue => "bad-value",
            Self::Cycle => "cycle",
            Self::Flow => "flow",
            Self::EndlessRetry => "endless-retry",
            Self::Unused => "unused",
            Self::Horizon => "horizon",
            Self::Overload => "overload",
            Self::Refresh => "refresh",
            Self::Vacuous => "vacuous",
            Self::Approximate => "approximate",
            Self::Copies => "copies",
            Self::Measurements => "measurements",
            Self::Limit => "limit",
            Self::Unsupported => "unsupported",
            Self::Pattern => "pattern",
            Self::Profile => "profile",
            Self::Reference => "reference",
            Self::Model => "model",
            Self::Run => "run",
            Self::Cancelled => "cancelled",
            Self::Checkpoint => "checkpoint",
            Self::Cluster => "cluster",
            Self::Usage => "usage",
            Self::File => "file",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Diagnostic {
    pub severity: Severity,
    pub code: Code,
    pub span: Option<Span>,
    pub message: String,
    pub hint: String,
}

impl Diagnostic {
    pub fn error(code: Code, span: impl Into<Option<Span>>, message: impl Display, hint: impl Display) -> Self {
        let message = message.to_string();
        let hint = hint.to_string();
        Self { severity: Severity::Error, code, span: span.into(), message, hint }
    }

    pub fn warning(code: Code, span: impl Into<Option<Span>>, message: impl Display, hint: impl Display) -> Self {
        Self { severity: Severity::Warning, ..Self::error(code, span, message, hint) }
    }

    /// Returns the error that `name` is no known `what`. The hint offers the nearest of `known`, or else says
    /// `otherwise`.
    pub fn unknown<'a>(
        what: &str,
        name: &str,
        span: impl Into<Option<Span>>,
        known: impl IntoIterator<Item = &'a str>,
        otherwise: impl Display,
    ) -> Self {
        let hint = nearest(name, known).map_or_else(|| otherwise.to_string(), |near| format!("did you mean `{near}`?"));
        Self::error(Code::UnknownName, span, format!("unknown {what} `{name}`"), hint)
    }
}

/// Collects diagnostics, one for each place and kind: a mistake in a loop's body is one mistake.
#[derive(Debug, Clone, Default)]
pub struct Diagnostics {
    list: Vec<Diagnostic>,
    errors: usize,
}

impl Diagnostics {
    /// A collection keeps at most this many errors, and as many warnings.
    pub const LIMIT: usize = 20;

    pub fn push(&mut self, new: Diagnostic) {
        let is_error = new.severity == Severity::Error;
        let count = if is_error { self.errors } else { self.list.len() - self.errors };
        let repeats = |old: &Diagnostic| {
            (old.severity, old.code, old.span) == (new.severity, new.code, new.span)
                && (new.span.is_some() || old.message == new.message)
        };
        if count < Self::LIMIT && !self.list.iter().any(repeats) {
            self.errors += usize::from(is_error);
            self.list.push(new);
        }
    }

    /// Keeps the error, if there is one, so that the caller can go on and find more.
    pub fn keep<T>(&mut self, result: Result<T, Diagnostic>) -> Option<T> {
        result.map_err(|error| self.push(error)).ok()
    }

    /// Returns whether an error with this code and span would be kept, so that a costly hint can be skipped if not.
    pub fn would_keep(&self, code: Code, span: Span) -> bool {
        !self.is_full() && !self.list.iter().any(|old| (old.code, old.span) == (code, Some(span)))
    }

    pub fn has_errors(&self) -> bool {
        self.errors > 0
    }

    /// Returns whether no further error would be kept, so that looking for more is wasted work.
    pub fn is_full(&self) -> bool {
        self.errors == Self::LIMIT
    }

    pub fn in_source_order(mut self) -> Vec<Diagnostic> {
        self.list.sort_by_key(|diagnostic| diagnostic.span);
        self.list
    }
}

/// Returns the known name of which `name` is most likely a misspelling.
///
/// That is the nearest by optimal string alignment distance, ignoring case, if the distance is at most a third of the
/// name's length.
pub fn nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let allowed = name.chars().count() / 3;
    let name = name.to_lowercase();
    let similar_length = known.into_iter().filter(|known| known.len().abs_diff(name.len()) <= allowed);
    let distances = similar_length.map(|known| (strsim::osa_distance(&name, &known.to_lowercase()), known));
    distances.filter(|(distance, _)| *distance <= allowed).min().map(|(_, known)| known)
}

/// Returns the words as alternatives, like "`a`, `b` or `c`".
pub fn one_of<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    let mut words: Vec<_> = words.into_iter().map(|word| format!("`{word}`")).collect();
    let last = words.pop().unwrap_or_default();
    if words.is_empty() { last } else { format!("{} or {last}", words.join(", ")) }
}
