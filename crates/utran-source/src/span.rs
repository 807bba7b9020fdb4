//! Ranges of bytes in source texts.

use std::ops::Range;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SourceId(pub(crate) u32);

/// A range of bytes in one source.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    source: SourceId,
    start: u32,
    end: u32,
}

impl Span {
    pub fn new(source: SourceId, bytes: Range<usize>) -> Self {
        Self { source, start: bytes.start as u32, end: bytes.end as u32 }
    }

    pub fn source(self) -> SourceId {
        self.source
    }

    pub fn bytes(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    /// Returns the span from the start of `self` to the end of `last`.
    pub fn to(self, last: Self) -> Self {
        Self { end: last.end.max(self.end), ..self }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Spanned<T> {
    pub value: T,
    pub span: Span,
}
