use std::io::Write;
use std::process::{Child, Command, Output, Stdio};

use serde_json::Value;

pub fn start(arguments: &[&str], input: &[u8]) -> Child {
    let mut command = Command::new(env!("CARGO_BIN_EXE_utran"));
    let mut child =
        command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    // A command that refuses its arguments reads nothing.
    let _ = child.stdin.take().unwrap().write_all(input);
    child
}

pub fn utran(arguments: &[&str], input: impl AsRef<[u8]>) -> Output {
    start(arguments, input.as_ref()).wait_with_output().unwrap()
}

pub fn status_and_json(output: &Output) -> (i32, Value) {
    (output.status.code().unwrap(), serde_json::from_slice(&output.stdout).unwrap())
}

/// Returns the exit status of a check of the spec, and what it prints, with one space between the cells of a table.
pub fn summary(spec: &str, flags: &[&str]) -> (i32, String) {
    let output = utran(&[&["check", "-"], flags].concat(), spec);
    let text = String::from_utf8(output.stdout).unwrap();
    let lines = text.lines().map(|line| Vec::from_iter(line.split_whitespace()).join(" ") + "\n");
    (output.status.code().unwrap(), lines.collect())
}
