//! The paths that the files of a project name, as they lead from the folder of its spec.

use std::path::Path;

use utran_source::Sources;

use crate::lex::{Token, unquote};

/// Returns the path from the spec's folder for one in quotes, which leads from the folder of its own file.
pub fn from_spec(sources: &Sources, quoted: Token) -> String {
    let written = unquote(quoted.text);
    sources.path(quoted.span.source()).map(|file| simplified(&beside(file, &written))).unwrap_or(written)
}

/// Returns the path that leads through the folder of `file` to `path`.
pub fn beside(file: &str, path: &str) -> String {
    let folder = file.rfind(std::path::is_separator).filter(|_| !Path::new(path).has_root());
    [folder.map_or("", |end| &file[..=end]), path].concat()
}

/// Returns a path without `.`, and with `..` only at its start, so that two ways to a file compare equal.
pub fn simplified(path: &str) -> String {
    let relative = path.trim_start_matches(std::path::is_separator);
    let mut parts = Vec::new();
    for part in relative.split(std::path::is_separator).filter(|part| !matches!(*part, "" | ".")) {
        if part != ".." || parts.pop_if(|last| *last != "..").is_none() {
            parts.push(part);
        }
    }
    path[..path.len() - relative.len()].to_owned() + &parts.join("/")
}
