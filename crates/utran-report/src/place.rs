//! The line that a step comes from, with its file if that is not the spec itself.

/// Writes a place for a column of lines, like `7` or `parts/pump.utran:7`.
pub fn in_column(file: Option<&str>, line: Option<usize>) -> String {
    let file = file.map(|file| format!("{file}:")).unwrap_or_default();
    line.map(|line| format!("{file}{line}")).unwrap_or_default()
}

/// Writes a place for a sentence, like `line 7` or `parts/pump.utran:7`.
pub fn in_words(file: Option<&str>, line: usize) -> String {
    file.map_or_else(|| format!("line {line}"), |file| format!("{file}:{line}"))
}
