//! Decodes the bytes of a file to text, and normalises the spellings of a name to one.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;

use crate::{Code, Diagnostic, Span};

/// Decodes UTF-8, or UTF-16 after its byte-order mark. Any other bytes become U+FFFD, which does no harm in a comment.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// Returns whether the text shows that its file has another encoding. UTF-16 without its mark decodes to NUL
/// characters.
pub fn is_garbled(text: &str) -> bool {
    text.contains([char::REPLACEMENT_CHARACTER, '\0'])
}

/// Returns the name in Normalization Form C, in which an accent is the same however it was typed.
pub fn normalized(name: &str) -> String {
    name.nfc().collect()
}

impl Diagnostic {
    /// Returns the error for text that matters and [`is_garbled`].
    pub fn garbled(span: Span) -> Self {
        let hint = "if it is the right file, save it with the encoding UTF-8";
        Self::error(Code::Encoding, span, "the file has bytes here that are not UTF-8 text", hint)
    }
}
