//! Conversions between the bytes of a text and an editor's positions, which count UTF-16.

use std::ops::{Deref, Range};

use gen_lsp_types as lsp;
use line_index::{LineIndex, TextSize, WideEncoding, WideLineCol};
use utran_syntax::is_word_character;

const MARK: &str = "\u{feff}";

/// A document's text. It dereferences to what the parser reads, which has no byte-order mark.
pub struct Text {
    /// The text with its byte-order mark, if the editor has sent one.
    whole: String,
    skipped: usize,
    lines: LineIndex,
}

impl Text {
    pub fn new(whole: String) -> Self {
        Self { skipped: if whole.starts_with(MARK) { MARK.len() } else { 0 }, lines: LineIndex::new(&whole), whole }
    }

    /// Returns the byte offset of a position. One beyond its line stands for the end of that line.
    pub fn offset(&self, lsp::Position { line, character }: lsp::Position) -> usize {
        let Some(bytes) = self.lines.line(line) else { return self.len() };
        let content = self.whole[bytes].trim_end_matches(['\r', '\n']);
        let wide = WideLineCol { line, col: character.min(WideEncoding::Utf16.measure(content) as u32) };
        let column = self.lines.to_utf8(WideEncoding::Utf16, wide).map_or(0, |it| it.col as usize);
        (usize::from(bytes.start()) + content.floor_char_boundary(column)).saturating_sub(self.skipped)
    }

    /// Returns the byte offset of a line and a column. Both count from 1, and the column counts characters.
    pub fn offset_of(&self, (line, column): (usize, usize)) -> usize {
        let start = self.offset(lsp::Position { line: line as u32 - 1, character: 0 });
        self[start..].char_indices().nth(column - 1).map_or(self.len(), |(offset, _)| start + offset)
    }

    pub fn range(&self, bytes: Range<usize>) -> lsp::Range {
        let [start, end] = [bytes.start, bytes.end].map(|offset| {
            let place = self.lines.line_col(TextSize::new((offset + self.skipped) as u32));
            let character = self.lines.to_wide(WideEncoding::Utf16, place).map_or(place.col, |wide| wide.col);
            lsp::Position { line: place.line, character }
        });
        lsp::Range { start, end }
    }

    /// Returns the bytes of the word at an offset. The range is empty if there is none.
    pub fn word_at(&self, offset: usize) -> Range<usize> {
        let start = self[..offset].trim_end_matches(is_word_character).len();
        start..self.len() - self[offset..].trim_start_matches(is_word_character).len()
    }
}

impl Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        &self.whole[self.skipped..]
    }
}
