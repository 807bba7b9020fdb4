//! The formatter. The author breaks the lines; it sets the indents and blanks, and aligns some columns.

use unicode_width::UnicodeWidthStr;
use utran_graph::AccessKind;
use utran_graph::keywords::{self, Clause, Declaration, Keyword, ValueKind};
use utran_source::{Diagnostics, SourceId, Sources};

use crate::lex::{Kind, Token};
use crate::parse::{self, Spacing};

const INDENT: &str = "  ";

#[derive(Default)]
struct Line<'a> {
    depth: usize,
    /// The text before the aligned column, which is the `takes` of a lone statement or the `{` of a `data`. A line
    /// without such a column has all its text here.
    head: String,
    tail: String,
    comment: &'a str,
}

/// Returns a spec in the usual layout, unless `diagnostics` gains an error. All lines end as the first one does.
pub fn format(sources: &Sources, source: SourceId, diagnostics: &mut Diagnostics) -> Option<String> {
    let text = sources.text(source);
    let mut found = Diagnostics::default();
    let mut lines = lines(text, &parse::spacings(sources, source, &mut found));
    if found.has_errors() {
        *diagnostics = found;
        return None;
    }
    line_up(&mut lines, |line| !line.tail.is_empty(), |line| std::mem::take(&mut line.tail));
    line_up(
        &mut lines,
        |line| !line.head.is_empty() && !line.comment.is_empty(),
        |line| std::mem::take(&mut line.comment).into(),
    );
    let end =
        if text.split_inclusive('\n').next().is_some_and(|first| first.ends_with("\r\n")) { "\r\n" } else { "\n" };
    let written = |Line { depth, head, comment, .. }: &Line| {
        format!("{}{head}{comment}", INDENT.repeat(*depth)).trim_end().to_owned() + end
    };
    Some(lines.iter().map(written).collect())
}

fn lines<'a>(text: &'a str, tokens: &[(Token, Spacing)]) -> Vec<Line<'a>> {
    let mut lines = Vec::<Line>::new();
    let mut rest = tokens;
    let mut depth = 0;
    let mut end = 0;
    for written in text.split_inclusive(['\n', '\r']) {
        let start = end;
        end += written.len();
        if written == "\n" && text[..start].ends_with('\r') {
            continue;
        }
        let own;
        (own, rest) =
            rest.split_at(rest.partition_point(|(token, _)| token.kind != Kind::End && token.span.bytes().start < end));
        let after = &text[own.last().map_or(start, |(last, _)| last.span.bytes().end)..end];
        let comment = after.find("//").map_or("", |at| after[at..].trim_end());
        let line = Line { comment, ..Line::of(own, &mut depth) };
        let is_blank = |line: &Line| line.head.is_empty() && line.comment.is_empty();
        if line.head.starts_with('}') {
            lines.pop_if(|last| is_blank(last));
        }
        if !is_blank(&line) || lines.last().is_some_and(|last| !is_blank(last) && !last.head.ends_with('{')) {
            lines.push(line);
        }
    }
    lines.pop_if(|last| last.head.is_empty() && last.comment.is_empty());
    lines
}

impl Line<'_> {
    /// Lays out the tokens of one line. `depth` counts the blocks that are open.
    fn of(tokens: &[(Token, Spacing)], depth: &mut usize) -> Self {
        let mut line = Self { depth: *depth, ..Self::default() };
        let Some((first, spacing)) = tokens.first() else { return line };
        line.depth = match first.text {
            "}" => depth.saturating_sub(1),
            "{" | ")" | "]" | "then" | "and" => *depth,
            _ => *depth + usize::from(!matches!(spacing, Spacing::Start | Spacing::Element)),
        };
        let is_one_statement = tokens[1..].iter().all(|(_, spacing)| *spacing != Spacing::Start);
        let has_clauses = is_one_statement && *spacing == Spacing::Start && !takes_is_its_value(first.text);
        let column = if first.text == Declaration::Data.word() {
            "{"
        } else if has_clauses {
            Clause::Takes.word()
        } else {
            ""
        };
        let mut before = "";
        for (nth, (token, spacing)) in tokens.iter().enumerate() {
            *depth = (*depth + usize::from(token.text == "{")).saturating_sub(usize::from(token.text == "}"));
            let blanks = match (before, token.text) {
                ("" | "(" | "[" | "..", _) | (_, "," | ")" | "]" | "..") | ("{", "}") => "",
                _ if *spacing == Spacing::Tight => "",
                _ if *spacing == Spacing::Start && before != "{" => "  ",
                _ => " ",
            };
            let is_operand = || nth == 1 && AccessKind::ALL.iter().any(|kind| kind.keyword().word() == before);
            let is_item = || matches!(before, "." | ",") || is_operand();
            if line.tail.is_empty() && nth > 0 && token.text == column && !is_item() {
                line.tail += token.text;
            } else {
                let part = if line.tail.is_empty() { &mut line.head } else { &mut line.tail };
                part.extend([blanks, token.text]);
            }
            before = token.text;
        }
        line
    }
}

/// Returns whether the `takes` after this keyword is a part of its value, as in `undo takes 1ms`, and not a clause.
fn takes_is_its_value(keyword: &str) -> bool {
    keywords::rows().any(|row| row.value == Some(ValueKind::CpuTime) && row.word == keyword)
}

/// Adds what `take` gives to each head, in one column for lines in a row that have it.
fn line_up<'a>(lines: &mut [Line<'a>], has_it: impl Fn(&Line) -> bool, take: impl Fn(&mut Line<'a>) -> String) {
    for run in lines.chunk_by_mut(|a, b| a.depth == b.depth && has_it(a) && has_it(b)).filter(|run| has_it(&run[0])) {
        let width = run.iter().map(|line| line.head.width()).max().unwrap_or(0);
        for line in run {
            let more = " ".repeat(width + 1 - line.head.width()) + &take(line);
            line.head += &more;
        }
    }
}
