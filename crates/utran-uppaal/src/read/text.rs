//! Text that knows where in its file each part stands.

use std::ops::Range;

use encoding_rs::{Encoding, UTF_8};
use quick_xml::Reader;
use quick_xml::encoding::detect_encoding;
use quick_xml::events::Event;
use utran_automata::Parser;
use utran_source::{Code, Diagnostic, SourceId, Sources, Span, decode, is_garbled};

use super::Parsed;

/// A model or a file of queries may have at most this many bytes.
pub const MAX_BYTES: usize = 256 << 20;

/// What an element holds, with its entities replaced.
#[derive(Debug, Clone)]
pub struct Text {
    string: String,
    /// For each piece, this has where it starts in `string` and where it stands in the file. The first piece is empty.
    pieces: Vec<(usize, Span)>,
}

/// Decodes a model and adds it to the sources. Only comments can hold more than ASCII, so bytes that are not in the
/// declared encoding do no harm.
pub fn add(sources: &mut Sources, name: &str, bytes: &[u8]) -> Parsed<SourceId> {
    ensure_fits(name, bytes)?;
    let detected = detect_encoding(bytes).map(|detected| detected.encoding());
    let encoding = declared_encoding(bytes).or(detected).unwrap_or(UTF_8);
    Ok(sources.add(name, &encoding.decode(bytes).0))
}

/// Adds a file of queries, which is plain text.
pub fn add_plain(sources: &mut Sources, name: &str, bytes: &[u8]) -> Parsed<SourceId> {
    ensure_fits(name, bytes).map(|()| sources.add(name, &decode(bytes)))
}

fn ensure_fits(name: &str, bytes: &[u8]) -> Parsed<()> {
    if bytes.len() > MAX_BYTES {
        let message = format!("`{name}` is larger than {} MB", MAX_BYTES >> 20);
        return Err(Diagnostic::error(Code::Limit, None, message, "remove the results that are saved in it"));
    }
    Ok(())
}

fn declared_encoding(bytes: &[u8]) -> Option<&'static Encoding> {
    let start = String::from_utf8_lossy(&bytes[..bytes.len().min(200)]);
    let Ok(Event::Decl(declaration)) = Reader::from_str(&start).read_event() else { return None };
    declaration.encoder().filter(|encoding| encoding.is_ascii_compatible())
}

impl Text {
    pub fn empty(at: Span) -> Self {
        Self { string: String::new(), pieces: vec![(0, at)] }
    }

    /// Returns some bytes of a source, as they stand there.
    pub fn verbatim(sources: &Sources, span: Span) -> Self {
        let mut text = Self::empty(span);
        text.push(&sources.text(span.source())[span.bytes()], span);
        text
    }

    pub fn push(&mut self, piece: &str, written: Span) {
        self.pieces.push((self.string.len(), written));
        self.string.push_str(piece);
    }

    pub fn as_str(&self) -> &str {
        &self.string
    }

    /// Returns whether the text has nothing but spaces and comments.
    pub fn is_blank(&self) -> bool {
        Parser::tokens(&self.string).next().is_none()
    }

    /// Returns the bytes from the first token to the last.
    pub fn extent(&self) -> Range<usize> {
        Parser::tokens(&self.string).reduce(|all, next| all.start..next.end).unwrap_or_default()
    }

    pub fn span(&self) -> Span {
        self.locate(self.extent())
    }

    /// Returns the part of the text that was read from `span`.
    pub fn part(&self, span: Span) -> &str {
        let is_inside = |bytes: &Range<usize>| span.bytes().contains(&self.locate(bytes.clone()).bytes().start);
        let inside = Parser::tokens(&self.string).filter(is_inside).reduce(|all, next| all.start..next.end);
        &self.string[inside.unwrap_or_default()]
    }

    /// Runs a parser on the text, and fails unless that reads all of it.
    pub fn parse<T>(&self, parse: impl FnOnce(&mut Parser) -> Parsed<T>) -> Parsed<T> {
        if let Some(garbled) = Parser::tokens(&self.string).find(|token| is_garbled(&self.string[token.clone()])) {
            return Err(Diagnostic::garbled(self.locate(garbled)));
        }
        let mut parser = Parser::embedded(&self.string, |bytes| self.locate(bytes));
        let parsed = parse(&mut parser)?;
        if parser.at_end() {
            return Ok(parsed);
        }
        let message = format!("expected the end, found `{}`", parser.peek());
        Err(Diagnostic::error(Code::Syntax, parser.span(), message, "remove it, or add what is missing before it"))
    }

    fn locate(&self, bytes: Range<usize>) -> Span {
        let [start, end] = [bytes.start, bytes.end].map(|offset| {
            let (first, written) = self.pieces[self.pieces.partition_point(|(first, _)| *first <= offset) - 1];
            // The end of an entity's text is the end of the entity.
            if offset == self.string.len() { written.bytes().end } else { written.bytes().start + offset - first }
        });
        Span::new(self.pieces[0].1.source(), start..end)
    }
}
