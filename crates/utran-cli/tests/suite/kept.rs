//! Keeping runs and replaying them, as a project's tests would.

use std::fs;

use crate::common::{status_and_json, utran};

const SPEC: &str = "const D = 9.99ms  transaction T { deadline D  begin  compute takes 1ms..10ms  commit }";

fn status(arguments: &[&str], spec: &str) -> i32 {
    utran(arguments, spec).status.code().unwrap()
}

#[test]
fn a_kept_run_fails_until_the_design_is_mended() {
    let folder = tempfile::tempdir().unwrap();
    let runs = folder.path().to_str().unwrap();
    let (_, report) = status_and_json(&utran(&["check", "-", "--keep", runs, "--json"], SPEC));
    assert_eq!(report["kept"]["deadline/T"], format!("{runs}/deadline-T.run"));

    let edits = [("", ""), ("9.99ms", "10ms"), ("..10ms", "..9ms"), ("deadline D", "")];
    let statuses = edits.map(|(before, after)| status(&["replay", "-", runs], &SPEC.replace(before, after)));
    assert_eq!(statuses, [1, 0, 0, 3]);
}

#[test]
fn no_kept_run_is_replaced() {
    let folder = tempfile::tempdir().unwrap();
    let (runs, file) = (folder.path().to_str().unwrap(), folder.path().join("deadline-T.run"));
    for deadline in ["D=9.99ms", "D=9.99ms", "D=9.98ms"] {
        assert_eq!(status(&["check", "-", "--set", deadline, "--keep", runs], SPEC), 1);
    }
    assert_eq!(folder.path().read_dir().unwrap().count(), 2, "the same run is kept once");

    let before = fs::read(&file).unwrap();
    let keep = |id: &str| status(&["simulate", "-", "--worst-case", id, "--keep", file.to_str().unwrap()], SPEC);
    assert_eq!([keep("deadline/T"), keep("response/T")], [0, 2]);
    assert_eq!(fs::read(&file).unwrap(), before);
}

#[test]
fn a_timeline_says_where_it_departs_from_its_kept_run() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, "utran run 1\nshows deadline/T\nuntil 20ms\nT: compute = 11ms").unwrap();
    let shown = utran(&["simulate", "-", "--replay", file.path().to_str().unwrap()], SPEC).stdout;
    assert!(String::from_utf8(shown).unwrap().contains("note: `T: compute` cannot be 11ms, and is 10ms instead"));
}
