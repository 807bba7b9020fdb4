//! Specs that include other files.

use std::cell::Cell;

use utran_source::public::Diagnostic;

use crate::common::{format, graph_of, load, load_project, load_with, without_positions};

const WORK: &str = "transaction T { begin  compute takes 1  commit }";

fn error(files: &[(&str, &str)]) -> Diagnostic {
    load_project(files).unwrap_err().diagnostics()[0].clone()
}

#[track_caller]
fn assert_is_the_same(files: &[(&str, &str)], whole: &str) {
    let graph = load_project(files).unwrap_or_else(|error| panic!("{error}")).graph;
    assert_eq!(without_positions(&graph), without_positions(&graph_of(whole)));
}

#[test]
fn declarations_count_where_their_file_is_first_included() {
    let a = "transaction A { begin  write x takes N  commit }";
    let files = [
        ("main", &*format!(r#"modes up  include "parts/a"  include "./parts/../shared"  {WORK}  const N = 2"#)),
        ("parts/a", &format!(r#"include "../shared"  {a}"#)),
        ("shared", "modes down  data x"),
    ];
    assert_is_the_same(&files, &format!("modes up, down  data x  const N = 2  {a}  {WORK}"));
    let twice = error(&[("main", r#"include "a"  include "b""#), ("a", WORK), ("b", WORK)]);
    assert_eq!((twice.code(), twice.file()), ("duplicate", Some("b")));
}

#[test]
fn a_path_leads_from_the_folder_of_its_own_file() {
    let pump = r#"transaction T { begin  compute takes measured("t.csv", t)  commit }"#;
    let files = |times| [("main", r#"include "parts/pump""#), ("parts/pump", pump), (times, "t\n1\n2\n")];
    assert!(load_project(&files("parts/t.csv")).is_ok());
    let missing = error(&files("t.csv"));
    assert!(missing.message().contains("`parts/t.csv`") && missing.file() == Some("parts/pump"), "{missing}");
}

#[test]
fn an_error_points_into_its_file_by_the_folder_of_the_spec() {
    let found =
        error(&[("plant/main", r#"include "parts/a""#), ("parts/a", "\n\ntransaction A { begin read y commit }")]);
    assert_eq!((found.file(), found.line(), found.column()), (Some("plant/parts/a"), Some(3), Some(28)));
    let unclosed = error(&[("main", r#"include "a" }"#), ("a", "transaction A { begin commit")]);
    assert_eq!(unclosed.file(), Some("main"));
    assert_eq!(error(&[("main", r#"include "gone""#)]).code(), "reference");
    assert_eq!(error(&[("main", r#"include "a.csv""#), ("a.csv", "task,wcet")]).code(), "wrong-kind");
    assert_eq!(error(&[("main", "include other")]).code(), "syntax");
    assert_eq!(error(&[("main", r#"transaction A { include "a" }"#), ("a", "begin commit")]).code(), "syntax");
}

#[test]
fn a_cycle_is_refused_with_its_files() {
    let files = |last| [("main", r#"include "a""#), ("a", r#"include "sub/b""#), ("sub/b", last)];
    assert!(load_project(&files(WORK)).is_ok());
    assert_eq!(error(&files(r#"include "../a""#)).message(), "`a` includes `sub/b`, which includes `a`");
    let message = "`main` includes `a`, which includes `sub/b`, which includes `main`";
    assert_eq!(error(&files(r#"include "../main""#)).message(), message);
    assert_eq!(error(&files(r#"include "b""#)).message(), "`sub/b` includes `sub/b`");
}

#[test]
fn units_and_keywords_that_give_way_are_matters_of_the_whole_project() {
    assert_is_the_same(&[("main", r#"include "a""#), ("a", WORK)], WORK);
    let mixed = error(&[("main", r#"include "a"  const N = 1ms"#), ("a", WORK)]);
    assert_eq!((mixed.code(), mixed.file()), ("unit", Some("a")));
    let retrying = "transaction T { on_abort rollback then retry level  begin  commit }";
    let files = [("main", &*format!(r#"{retrying}  include "a""#)), ("a", "const level = 2")];
    assert_is_the_same(&files, &format!("{retrying}  const level = 2"));
}

#[test]
fn an_included_file_is_decoded_as_a_spec_is() {
    let with = |bytes: &[u8]| load_project(&[("main", &br#"include "a""#[..]), ("a", bytes)]);
    assert!(with(&Vec::from_iter(format!("\u{feff}{WORK}").encode_utf16().flat_map(u16::to_le_bytes))).is_ok());
    assert!(with(&[b"// caf\xe9\r\n", WORK.as_bytes()].concat()).is_ok());
    assert_eq!(with(b"data \"caf\xe9\"").unwrap_err().diagnostics()[0].code(), "encoding");
}

#[test]
fn the_depth_the_number_and_the_size_of_files_are_bounded() {
    let chain = |length: usize| {
        let next = |path: &str| if path.len() < length { format!("include \"{path}a\"") } else { WORK.into() };
        load_with(r#"include "a""#, &|path| Ok(next(path).into()))
    };
    assert!(chain(16).is_ok());
    assert!(chain(17).unwrap_err().to_string().contains("more than 16 deep"));

    let reads = Cell::new(0);
    let many = |count, text: &str| {
        reads.set(0);
        let includes = String::from_iter((0..count).map(|nth| format!("include \"{nth}\"\n")));
        load_with(&(includes + WORK), &|_| Ok(text.into()).inspect(|_| reads.set(reads.get() + 1)))
    };
    assert!(many(255, "").is_ok());
    assert!(many(5_000, "").unwrap_err().to_string().contains("more than 256 files") && reads.get() == 255);
    let comment = |bytes: usize| "/".repeat(bytes);
    assert!(many(9, &comment(4 << 20)).unwrap_err().to_string().contains("than 16 MiB") && reads.get() == 4);
    assert!(many(9, &comment(5 << 20)).unwrap_err().to_string().contains("than 4 MiB") && reads.get() == 1);
}

#[test]
fn the_new_keywords_can_still_be_names() {
    let text = r#"const tasks = 2  const include = tasks  data include  data tasks[1..tasks]  modes tasks, "include"
        transaction tasks { copies tasks  begin  read include  write tasks[include] takes tasks  commit }
        class C { attribute tasks: 0..1  machine { initial -> include  state include { entry { tasks = 1 } } } }"#;
    assert!(load(text).is_ok());
    let misspelt = text.replace("begin  read", "begin  raed");
    assert_eq!(load(&misspelt).unwrap_err().diagnostics().len(), 1);
}

#[test]
fn the_formatter_reads_no_other_file() {
    assert_eq!(format("  include   \"gone\"\ntasks\"gone.csv\"").unwrap(), "include \"gone\"\ntasks \"gone.csv\"\n");
    assert!(format("include gone").is_err());
}
