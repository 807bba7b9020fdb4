//! Queries that go on in the next line of a `.q` file without a backslash.
//!
//! UPPAAL takes each line for a query. Here a line of plain words is passed over as a heading, so the second half of a
//! query must be told from one, or the first half alone would be answered.

use std::ops::Range;

use utran_automata::Parser;

use super::written::{is_heading, one_line};

/// These tokens stand between two operands.
#[rustfmt::skip]
const INFIXES: [&str; 31] = [
    "and", "or", "xor", "imply", "under", "&&", "||", "-->", "==", "!=", "<", "<=", ">", ">=", "+", "-", "*", "**", "/",
    "%", "&", "|", "^", "<<", ">>", "<?", ">?", "?", ":", ",", ".",
];
const QUERY_STARTS: [&str; 7] = ["A[", "A<", "E[", "E<", "Pr[", "Pr(", "simulate"];

/// Returns whether the line is more of the query above it. Both are given by their bytes in the file.
pub fn continues(file: &str, above: &Range<usize>, line: &Range<usize>) -> bool {
    let query = one_line(&file[above.clone()]);
    let text = one_line(&file[line.clone()]);
    if is_rule(&query) || is_rule(&text) {
        return false;
    }
    let is_right_below = file[above.end..line.start].matches('\n').count() <= 1;
    let hangs = is_right_below && indent(file, line) > indent(file, above) && is_heading(&text);
    let is_new_query = QUERY_STARTS.iter().any(|start| text.replace(' ', "").starts_with(start));
    starts_midway(&text) || !is_heading(&query) && !is_new_query && (ends_midway(&query) || hangs)
}

fn starts_midway(text: &str) -> bool {
    match Parser::tokens(text).next().map_or("", |token| &text[token]) {
        // `-x > 0 --> p` and `U.done --> p` are whole queries.
        "-" | "+" | "U" | "W" | "R" => !text.contains("-->"),
        ")" | "]" | "}" => true,
        first => INFIXES.contains(&first),
    }
}

fn ends_midway(text: &str) -> bool {
    let last = Parser::tokens(text).last().map_or("", |token| &text[token]);
    let has_open_bracket = text.matches(['(', '[', '{']).count() > text.matches([')', ']', '}']).count();
    let is_quantifier = ["A[]", "A<>", "E[]", "E<>"].contains(&&*text.replace(' ', ""));
    INFIXES.contains(&last) || matches!(last, "not" | "!") || has_open_bracket || is_quantifier
}

/// Returns whether the text is drawn like `== Safety ==`, `--- Safety` or `## Safety`, which no part of a query is.
fn is_rule(text: &str) -> bool {
    let Some(mark) = text.chars().next().filter(|first| "=-*#_~+/".contains(*first)) else { return false };
    let length = text.len() - text.trim_start_matches(mark).len();
    let is_operator = text.starts_with("-->") || length == 1 || length == 2 && matches!(mark, '=' | '*');
    text.ends_with(mark) && length > 1 || !is_operator
}

fn indent(file: &str, line: &Range<usize>) -> usize {
    line.start - file[..line.start].trim_end_matches([' ', '\t']).len()
}
