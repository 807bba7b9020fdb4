//! The lexical grammar of Maria's language, by which a text is split into tokens and a name is written back.

use std::fmt::Write;

use logos::Logos;

#[rustfmt::skip]
pub const KEYWORDS: [&str; 38] = [
    "atom", "cardinality", "const", "deadlock", "empty", "enabled", "enum", "equals", "false", "fatal", "gate", "hide",
    "id", "in", "intersect", "is", "map", "max", "min", "minus", "out", "place", "prop", "queue", "reject", "release",
    "stack", "strongly_fair", "struct", "subnet", "subset", "trans", "true", "typedef", "undefined", "union", "until",
    "weakly_fair",
];

#[rustfmt::skip]
pub const SYMBOLS: [&str; 38] = [
    "<=>", "=>", "<=", ">=", "==", "!=", "<<", ">>", "&&", "||", "^^", "<>", "[]", "()", "..", "+", "-", "*", "/", "%",
    "&", "|", "^", "~", "!", "<", ">", "=", "?", ":", ";", ",", ".", "#", "(", ")", "[", "]",
];

#[derive(Logos, Clone, Copy, PartialEq, Eq)]
#[logos(skip r"\s+")]
#[logos(skip(r"//[^\r\n]*", allow_greedy = true))]
pub enum Raw {
    #[regex(r"[\p{XID_Start}_]\p{XID_Continue}*")]
    Word,
    #[regex(r#""([^"\\\r\n]|\\\r\n|\\(?s:.))*""#)]
    Quoted,
    #[regex(r"'([^'\\\r\n]|\\[^\r\n])*'")]
    Character,
    #[regex(r"[0-9][0-9a-zA-Z_]*")]
    Number,
    #[regex(r"<=>|=>|[<>=!]=|<<|>>|&&|\|\||\^\^|<>|\[\]|\(\)|\.\.|[-+*/%&|^~!<>=?:;,.#()\[\]{}]")]
    Symbol,
    #[token("/*")]
    Comment,
}

/// Returns a name in quotes and with escapes, in which form any name can be written.
pub fn quoted(name: &str) -> String {
    let mut text = String::from('"');
    for next in name.chars() {
        match next {
            '"' | '\\' => text.extend(['\\', next]),
            _ if next.is_control() => drop(write!(text, "\\x{:02x}", u32::from(next))),
            _ => text.push(next),
        }
    }
    text + "\""
}

/// Returns a name as it would be written: in quotes only if it has to be.
pub fn spelt(name: &str) -> String {
    let mut lexer = Raw::lexer(name);
    let is_word = lexer.next() == Some(Ok(Raw::Word)) && lexer.slice() == name && !is_keyword(name);
    if is_word { name.into() } else { quoted(name) }
}

pub fn is_keyword(word: &str) -> bool {
    KEYWORDS.contains(&word)
}
