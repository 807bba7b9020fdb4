use std::fs;
use std::path::Path;

use gen_lsp_types::{self as lsp, Position};
use tempfile::TempDir;
use utran::Loader;

use super::Buffers;
use crate::document::Document;

const MAIN: &str =
    "const WORK = 1ms\ninclude \"parts/pump.utran\"\ntasks \"tasks.csv\"\ndata flow { valid_for LIMIT }\n";
const PUMP: &str = "const LIMIT = 9s\ntransaction Pump { begin  write flow takes WORK  read speed  commit }\n";

fn folder() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("parts")).unwrap();
    let tasks = "task,wcet,writes\nSense,WORK,speed\n";
    for (name, text) in [("main.utran", MAIN), ("parts/pump.utran", PUMP), ("tasks.csv", tasks)] {
        fs::write(folder.path().join(name), text).unwrap();
    }
    folder
}

fn open(folder: &TempDir, name: &str, text: &str, others: &Buffers) -> Document {
    let loader = |path: &Path| Loader::new(path.display().to_string());
    Document::new(&folder.path().join(name), text.into(), others, &loader)
}

/// Returns the line and the message of each error.
fn errors(document: &Document) -> Vec<(u32, String)> {
    let errors = document.diagnostics().into_iter().filter(|it| it.severity == Some(lsp::DiagnosticSeverity::Error));
    errors.map(|it| (it.range.start.line, format!("{:?}", it.message))).collect()
}

fn position(text: &str, word: &str) -> Position {
    let (line, character) = (0..).zip(text.lines()).find_map(|(nth, line)| Some((nth, line.find(word)?))).unwrap();
    Position { line, character: character as u32 }
}

#[test]
fn an_included_file_is_checked_as_a_part_of_the_spec_that_includes_it() {
    let (folder, none) = (folder(), Buffers::default());
    assert_eq!(errors(&open(&folder, "main.utran", MAIN, &none)), []);
    assert_eq!(errors(&open(&folder, "parts/pump.utran", PUMP, &none)), []);
    assert_eq!(errors(&open(&folder, "parts/stray.utran", PUMP, &none)).len(), 3);
    let found = errors(&open(&folder, "parts/pump.utran", &PUMP.replace("flow", "flaw"), &none));
    assert!(matches!(&found[..], [(1, message)] if message.contains("`flaw`")), "{found:?}");
}

#[test]
fn a_spec_sees_what_is_typed_in_an_included_file() {
    let (folder, mut others) = (folder(), Buffers::default());
    others.set(&folder.path().join("parts/pump.utran"), Some(PUMP.replace("flow", "flaw")));
    let found = errors(&open(&folder, "main.utran", MAIN, &others));
    assert!(matches!(&found[..], [(0, message)] if message.contains("pump.utran:2: ")), "{found:?}");
}

#[test]
fn a_definition_is_found_in_another_file() {
    let (folder, none) = (folder(), Buffers::default());
    for (name, text, word, file, line, character) in [
        ("main.utran", MAIN, "LIMIT", Some("parts/pump.utran"), 0, 6),
        ("parts/pump.utran", PUMP, "flow", Some("main.utran"), 3, 5),
        ("parts/pump.utran", PUMP, "speed", Some("tasks.csv"), 1, 0),
        ("parts/pump.utran", PUMP, "Pump", None, 1, 12),
    ] {
        let (path, range) = open(&folder, name, text, &none).definition(position(text, word)).unwrap();
        assert_eq!((path, range.start), (file.map(|file| folder.path().join(file)), Position { line, character }));
    }
}

#[test]
fn only_a_name_that_no_other_file_has_can_be_renamed() {
    let folder = folder();
    let document = open(&folder, "parts/pump.utran", PUMP, &Buffers::default());
    assert_eq!(document.rename(position(PUMP, "Pump"), "Valve").unwrap().len(), 1);
    assert!(document.rename(position(PUMP, "Pump"), "Sense").unwrap_err().contains("twice"));
    assert!(document.rename(position(PUMP, "LIMIT"), "AGE").unwrap_err().contains("main.utran"));
}
