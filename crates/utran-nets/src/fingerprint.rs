//! The texts that identify a net and its queries. A graph on disk is named by a hash of them.
//!
//! These texts are a stored format: if one byte changes, a user's search begins anew. So every word in them is a
//! literal here, and nothing depends on the name of a type or on the standard library's tables of Unicode. Comments and
//! layout are no part of them.

mod escaped;

use std::fmt::Write;

use foldhash::HashSet;
use utran_source::normalized;

use crate::pn::{Kind, Token};

/// Returns the text that identifies a net, from its tokens after preprocessing and the constants that the caller sets.
///
/// A net in PNML has the tokens of its translation.
pub fn of_net(tokens: &[Token], settings: &[(String, String)]) -> String {
    let normalizes = has_two_spellings_of_a_name(tokens);
    let tokens = tokens.iter().map(|token| match &token.kind {
        Kind::Name(name) if normalizes => format!("Name({})", quoted(&normalized(name))),
        Kind::Name(name) => format!("Name({})", quoted(name)),
        Kind::Symbol(symbol) => format!("Symbol({})", quoted(symbol)),
        Kind::Number(number) => format!("Number({number})"),
        Kind::Character(byte) => format!("Character({byte})"),
        Kind::End => "End".into(),
    });
    let settings = settings.iter().map(|(name, value)| format!("({}, {})", quoted(name), quoted(value)));
    format!("[{}] [{}]", Vec::from_iter(tokens).join(", "), Vec::from_iter(settings).join(", "))
}

/// Returns the text that identifies one search for all these queries about single markings.
pub fn of_reachability_queries<'a>(queries: impl IntoIterator<Item = &'a str>) -> String {
    queries.into_iter().map(quoted).collect()
}

/// Returns the text that identifies the search for a query about runs.
pub fn of_temporal_query(query: &str) -> String {
    format!("runs {query}")
}

/// Returns whether Unicode normalisation makes one name of two that are spelt differently.
///
/// Release 0.1.0 takes those for two names, so a graph that it has stored under these spellings is that of another net.
fn has_two_spellings_of_a_name(tokens: &[Token]) -> bool {
    let names = tokens.iter().filter_map(|token| match &token.kind {
        Kind::Name(name) => Some(name.as_str()),
        Kind::Symbol(_) | Kind::Number(_) | Kind::Character(_) | Kind::End => None,
    });
    let spellings = HashSet::from_iter(names);
    HashSet::from_iter(spellings.iter().map(|name| normalized(name))).len() < spellings.len()
}

fn quoted(text: &str) -> String {
    let mut quoted = String::from('"');
    for character in text.chars() {
        match character {
            '\0' => quoted.push_str(r"\0"),
            '\t' => quoted.push_str(r"\t"),
            '\n' => quoted.push_str(r"\n"),
            '\r' => quoted.push_str(r"\r"),
            '"' | '\\' => quoted.extend(['\\', character]),
            _ if escaped::contains(character) => _ = write!(quoted, "\\u{{{:x}}}", u32::from(character)),
            _ => quoted.push(character),
        }
    }
    quoted + "\""
}
