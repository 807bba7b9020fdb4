//! Queries as they are written: in a model, in a `.q` file, or on their own.

use std::collections::BTreeMap;
use std::ops::Range;

use utran_automata::Parser;
use utran_source::{Diagnostic, Sources, Span};

use super::text::{self, Text};
use super::wrapped;
use super::xml::Element;

/// A query that has not been parsed yet. [`Document::resolve`](super::Document::resolve) does that.
#[derive(Debug, Clone)]
pub struct WrittenQuery {
    formula: Text,
    /// Whether the query comes from a list of queries, where it may be a heading.
    is_listed: bool,
    pub comment: String,
    /// The options that were saved with the query, which override those of its model.
    pub options: Options,
}

/// Settings of UPPAAL's engine, such as `--alpha`.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Options(BTreeMap<String, String>);

impl Options {
    /// Returns the value of `--name`, if that is a positive number.
    pub fn number(&self, name: &str) -> Option<f64> {
        self.0.get(name)?.parse().ok().filter(|value: &f64| value.is_finite() && *value > 0.0)
    }

    /// Returns the longest step by which differential equations are integrated, if one was saved.
    pub fn discretisation(&self) -> Option<f64> {
        self.number("discretization")
    }

    pub(super) fn overridden_by(mut self, owner: &Element) -> Self {
        let saved = owner.children("option").filter_map(|option| option.get("key").zip(option.get("value")));
        self.0.extend(saved.map(|(key, value)| (key.trim_start_matches('-').into(), value.trim().into())));
        self
    }
}

impl WrittenQuery {
    /// Makes a query that stands alone, as on a command line. Its text is added to `sources` under `name`.
    pub fn given(sources: &mut Sources, name: &str, formula: &str) -> Self {
        let source = sources.add(name, formula);
        let formula = Text::verbatim(sources, Span::new(source, 0..sources.text(source).len()));
        Self { formula, is_listed: false, comment: String::new(), options: Options::default() }
    }

    /// Reads the queries of a `.q` file, and adds the file to `sources`. Each query starts a line, and comes with the
    /// last comment before it.
    pub fn read_file(sources: &mut Sources, name: &str, bytes: &[u8]) -> Result<Vec<Self>, Diagnostic> {
        let source = text::add_plain(sources, name, bytes)?;
        let file = sources.text(source);
        let mut lines = Vec::<(&str, Range<usize>)>::new();
        let mut end = 0;
        for token in Parser::tokens(file) {
            let gap = &file[std::mem::replace(&mut end, token.end)..token.start];
            match (lines.last_mut(), read_gap(gap, token.start == gap.len())) {
                (Some((_, line)), None) => line.end = token.end,
                (_, comment) => lines.push((comment.unwrap_or_default(), token)),
            }
        }
        lines.dedup_by(|(_, line), (_, above)| {
            let continues = wrapped::continues(file, above, line);
            above.end = if continues { line.end } else { above.end };
            continues
        });
        let query = |(comment, line): (&str, _)| Self {
            formula: Text::verbatim(sources, Span::new(source, line)),
            is_listed: true,
            comment: tidy(comment),
            options: Options::default(),
        };
        Ok(lines.into_iter().map(query).collect())
    }

    /// Makes a query of a compiled model's own list. Its text is added to `sources`.
    pub(super) fn listed(sources: &mut Sources, formula: &str, comment: &str) -> Self {
        Self {
            is_listed: true,
            comment: tidy(comment),
            ..Self::given(sources, &format!("the query for {comment}"), formula)
        }
    }

    pub(super) fn stored(query: &Element, options: &Options) -> Self {
        let formula = query.children("formula").next().map_or(Text::empty(query.span), |it| it.text.clone());
        let comment = query.children("comment").next().map(|it| tidy(it.text.as_str())).unwrap_or_default();
        Self { formula, is_listed: true, comment, options: options.clone().overridden_by(query) }
    }

    pub fn with_options(self, options: &Options) -> Self {
        Self { options: options.clone(), ..self }
    }

    /// Returns the formula on one line, without its comments.
    pub fn text(&self) -> String {
        one_line(self.formula.as_str())
    }

    pub fn span(&self) -> Span {
        self.formula.span()
    }

    /// Returns false if the query is empty, a comment or a heading.
    pub fn asks_something(&self) -> bool {
        !(self.formula.is_blank() || self.is_listed && is_heading(&self.text()))
    }

    /// Returns whether the query is about all that can happen, and not about probabilities.
    pub fn is_claim(&self) -> bool {
        let text = self.formula.as_str();
        super::claim::is_claim(&Vec::from_iter(Parser::tokens(text).map(|bytes| &text[bytes])))
    }

    pub(super) fn formula(&self) -> &Text {
        &self.formula
    }
}

pub fn one_line(text: &str) -> String {
    let mut line = String::new();
    let mut end = 0;
    for token in Parser::tokens(text) {
        line.extend((token.start > end && !line.is_empty()).then_some(' '));
        end = token.end;
        line.push_str(&text[token]);
    }
    line
}

fn tidy(comment: &str) -> String {
    comment.trim().lines().collect::<Vec<_>>().join("\n")
}

/// If a query ends within these spaces and comments, this returns the last comment after its end, which may be empty.
fn read_gap(mut gap: &str, is_at_start: bool) -> Option<&str> {
    let mut comment = is_at_start.then_some("");
    while let Some(next) = gap.chars().next() {
        let (text, rest) = if let Some(block) = gap.strip_prefix("/*") {
            block.split_once("*/").unwrap_or((block, ""))
        } else if let Some(line) = gap.strip_prefix("//") {
            line.split_at(line.find(['\r', '\n']).unwrap_or(line.len()))
        } else if let Some(continued) = gap.strip_prefix('\\') {
            let line_end = continued.trim_start_matches([' ', '\t']);
            gap = line_end.strip_prefix("\r\n").or(line_end.get(1..)).unwrap_or_default();
            continue;
        } else {
            comment = comment.or(matches!(next, '\r' | '\n').then_some(""));
            gap = &gap[next.len_utf8()..];
            continue;
        };
        comment = comment.map(|_| text);
        gap = rest;
    }
    comment
}

/// Returns whether the text is a heading. People divide a list of queries by a line like `== Safety ==`, or by plain
/// words.
pub fn is_heading(text: &str) -> bool {
    let is_ruled = text.len() >= 2 && text.bytes().take(2).all(|byte| b"=-*#_~+/".contains(&byte));
    let is_prose = !text.contains(['[', '{', '<', '>', '=', '&', '|']) && !has_member(text);
    let first_word = text.split(|char: char| !char.is_alphanumeric()).next().unwrap_or_default();
    let keywords =
        ["Pr", "simulate", "sup", "inf", "bounds", "sat", "Pmax", "saveStrategy", "loadStrategy", "deadlock"];
    is_ruled || is_prose && !keywords.contains(&first_word)
}

/// Returns whether a letter follows a dot, as in `P.done` and unlike at the end of a sentence.
fn has_member(text: &str) -> bool {
    text.split('.').skip(1).any(|after| after.starts_with(char::is_alphabetic))
}
