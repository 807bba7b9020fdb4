//! The lexer, and the preprocessor that picks lines and includes files.

use std::path::{Path, PathBuf};

use foldhash::HashSet;
use logos::Logos;
use utran_source::{Code, Diagnostic, SourceId, Sources, Span, decode, is_garbled};

use super::Parsed;
use crate::spelling::{KEYWORDS, Raw, SYMBOLS};

const MAX_INCLUDES: usize = 1000;
const MAX_INCLUDE_DEPTH: usize = 32;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Kind {
    /// A name has the spelling of the text, without its quotes and escapes. The parser normalises it.
    Name(String),
    /// A symbol is an operator, a punctuation mark or a keyword.
    Symbol(&'static str),
    Number(i64),
    Character(u8),
    End,
}

#[derive(Debug, Clone)]
pub struct Token {
    pub kind: Kind,
    pub span: Span,
}

pub struct Lexer<'a> {
    sources: &'a mut Sources,
    defined: HashSet<String>,
    /// A directive has asked about each of these names.
    pub tested: HashSet<String>,
    /// This has the path of each file that has been included, as often as it has been.
    pub included: Vec<PathBuf>,
    tokens: Vec<Token>,
}

struct Conditional {
    span: Span,
    is_taken: bool,
    has_else: bool,
}

impl<'a> Lexer<'a> {
    pub fn new(sources: &'a mut Sources, defined: &[String]) -> Self {
        Self {
            sources,
            defined: defined.iter().cloned().collect(),
            tested: HashSet::default(),
            included: Vec::new(),
            tokens: Vec::new(),
        }
    }

    /// Returns the tokens of a text, of which the last is `End`. Files are included from beside `path`, if there is
    /// one.
    pub fn tokens(&mut self, text: Span, path: Option<&Path>) -> Parsed<Vec<Token>> {
        self.read(text, path, 0)?;
        let last = self.tokens.last().map_or(text, |last| last.span);
        self.tokens.push(Token { kind: Kind::End, span: Span::new(last.source(), last.bytes().end..last.bytes().end) });
        Ok(std::mem::take(&mut self.tokens))
    }

    fn read(&mut self, whole: Span, path: Option<&Path>, depth: usize) -> Parsed<()> {
        let text = self.sources.text(whole.source())[whole.bytes()].to_owned();
        let at = |bytes: std::ops::Range<usize>| {
            Span::new(whole.source(), whole.bytes().start + bytes.start..whole.bytes().start + bytes.end)
        };
        let mut lexer = Raw::lexer(&text);
        let mut open = Vec::<Conditional>::new();
        while let Some(raw) = lexer.next() {
            let span = at(lexer.span());
            let starts_line = || text[..lexer.span().start].trim_end_matches([' ', '\t']).chars().next_back();
            if raw == Ok(Raw::Comment) {
                let length = lexer.remainder().find("*/");
                lexer.bump(2 + length.ok_or_else(|| syntax(span, "this comment does not end", "close it with `*/`"))?);
            } else if lexer.slice() == "#"
                && matches!(starts_line(), None | Some('\n' | '\r'))
                && let Some((directive, operand, length)) = directive(lexer.remainder())
            {
                lexer.bump(length);
                self.obey((directive, operand), at(lexer.span()), &mut open, (path, depth))?;
            } else if open.iter().all(|conditional| conditional.is_taken) {
                self.tokens.push(Token { kind: kind(raw.ok(), lexer.slice(), span)?, span });
            }
        }
        open.pop().map_or(Ok(()), |unclosed| Err(syntax(unclosed.span, "this has no `#endif`", "add one")))
    }

    fn obey(
        &mut self,
        (directive, operand): (&str, &str),
        span: Span,
        open: &mut Vec<Conditional>,
        (path, depth): (Option<&Path>, usize),
    ) -> Parsed<()> {
        let is_active = open.iter().all(|conditional| conditional.is_taken);
        let name = || match operand.split_whitespace().count() {
            1 => Ok(operand.trim_matches('"').to_owned()),
            _ => Err(syntax(span, format!("`#{directive}` takes one name"), "write a constant like `unsigned n = 3;`")),
        };
        let stray = || syntax(span, format!("this `#{directive}` belongs to no `#ifdef`"), "remove it");
        match directive {
            "ifdef" | "ifndef" => {
                let is_taken = self.defined.contains(&name()?) == (directive == "ifdef");
                open.push(Conditional { span, is_taken, has_else: false });
                self.tested.insert(name()?);
            }
            "else" => {
                let conditional = open.last_mut().filter(|conditional| !conditional.has_else).ok_or_else(stray)?;
                conditional.is_taken = !conditional.is_taken;
                conditional.has_else = true;
            }
            "endif" => _ = open.pop().ok_or_else(stray)?,
            "if" | "elif" => {
                return Err(syntax(span, format!("there is no `#{directive}`"), "use `#ifdef` or `#ifndef`"));
            }
            "define" if is_active => drop(self.defined.insert(name()?)),
            "undef" if is_active => drop(self.defined.remove(&name()?)),
            "include" if is_active => self.include(operand.trim_matches('"'), span, path, depth)?,
            _ => {}
        }
        Ok(())
    }

    fn include(&mut self, file: &str, span: Span, beside: Option<&Path>, depth: usize) -> Parsed<()> {
        if depth == MAX_INCLUDE_DEPTH || self.included.len() == MAX_INCLUDES {
            return Err(Diagnostic::error(
                Code::Limit,
                span,
                "too many files are included",
                "does one include itself?",
            ));
        }
        let unread = |why: String| {
            Diagnostic::error(
                Code::Reference,
                span,
                format!("cannot read `{file}`: {why}"),
                "it is looked for beside this file",
            )
        };
        let path = beside.ok_or_else(|| unread("this text has no folder".into()))?.with_file_name("").join(file);
        let is_special = path.metadata().is_ok_and(|metadata| !metadata.is_file());
        let bytes =
            if is_special { Err("it is no file".into()) } else { std::fs::read(&path).map_err(|it| it.to_string()) };
        let source = self.sources.add(&path.to_string_lossy(), &decode(&bytes.map_err(unread)?));
        self.included.push(path.clone());
        self.read(Self::whole(self.sources, source), Some(&path), depth + 1)
    }

    pub fn whole(sources: &Sources, source: SourceId) -> Span {
        Span::new(source, 0..sources.text(source).len())
    }
}

/// Reads the directive after a `#`, if there is one. Returns its word, its operand, and its length up to a comment or
/// the end of the line.
fn directive(rest: &str) -> Option<(&str, &str, usize)> {
    const WORDS: [&str; 10] = ["ifdef", "ifndef", "else", "endif", "define", "undef", "include", "line", "if", "elif"];
    let line = rest.split(['\r', '\n']).next()?;
    if line.starts_with('!') {
        return Some(("!", "", line.len()));
    }
    let line = &line[..["//", "/*"].iter().filter_map(|comment| line.find(comment)).min().unwrap_or(line.len())];
    let text = line.trim();
    let (word, operand) = text.split_at(text.find(|it: char| !it.is_alphanumeric() && it != '_').unwrap_or(text.len()));
    WORDS.contains(&word).then_some((word, operand.trim(), line.len()))
}

fn kind(raw: Option<Raw>, text: &str, span: Span) -> Parsed<Kind> {
    let inner = || unescaped(&text[1..text.len() - 1]);
    let symbol = KEYWORDS.iter().chain(&SYMBOLS).chain(&["{", "}"]).find(|symbol| **symbol == text);
    Ok(match raw {
        _ if is_garbled(text) => return Err(Diagnostic::garbled(span)),
        _ if let Some(symbol) = symbol => Kind::Symbol(symbol),
        Some(Raw::Word) => Kind::Name(text.into()),
        Some(Raw::Quoted) => Kind::Name(inner()),
        Some(Raw::Character) => match Vec::from_iter(inner().chars().map(u8::try_from))[..] {
            [Ok(byte)] => Kind::Character(byte),
            _ => return Err(syntax(span, "this is not one character of Latin-1", "put a name in double quotes")),
        },
        Some(Raw::Number) => {
            let (digits, radix) = match text.strip_prefix("0x").or(text.strip_prefix("0X")) {
                Some(digits) => (digits, 16),
                None => (text, if text.starts_with('0') { 8 } else { 10 }),
            };
            let hint = "a number is below 2^32; one that starts with 0 is octal, and with 0x hexadecimal";
            let number =
                u32::from_str_radix(digits, radix).map_err(|_| syntax(span, format!("`{text}` is no number"), hint));
            Kind::Number(number?.into())
        }
        _ if text.starts_with(['"', '\'']) => {
            return Err(syntax(span, "this quote is not closed", "close it on its line"));
        }
        _ => return Err(syntax(span, format!("unexpected `{}`", text.escape_debug()), "remove it")),
    })
}

fn unescaped(text: &str) -> String {
    let mut plain = String::new();
    let mut rest = text.chars().peekable();
    while let Some(next) = rest.next() {
        let base = match rest.peek() {
            Some('x') if next == '\\' => rest.next().map(|_| (16, 2)),
            Some('0'..='7') if next == '\\' => Some((8, 3)),
            _ => None,
        };
        if let Some((radix, most)) = base {
            let digits = std::iter::from_fn(|| rest.next_if(|it| it.is_digit(radix))?.to_digit(radix)).take(most);
            plain.extend(char::from_u32(digits.fold(0, |code, digit| code * radix + digit)));
        } else if next != '\\' {
            plain.push(next);
        } else if let Some(escaped) = rest.next() {
            match "abtnvfr".find(escaped) {
                Some(nth) => plain.push(char::from(7 + nth as u8)),
                None if matches!(escaped, '\r' | '\n') => while rest.next_if(|it| it.is_whitespace()).is_some() {},
                None => plain.push(escaped),
            }
        }
    }
    plain
}

pub fn syntax(span: Span, message: impl std::fmt::Display, hint: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error(Code::Syntax, span, message, hint)
}
