//! Searches, as a script asks for them.

use crate::common::{status_and_json, utran};
use serde_json::{Value, json};

const DIALS: &str = include_str!("../../../../fixtures/dials.xml");
const FISCHER: &str = include_str!("../../../../fixtures/fischer.xml");
const NEEDLE: &str = include_str!("../../../../fixtures/cases/needle.utran");

fn json(command: &str, input: &str, arguments: &[&str]) -> (i32, Value) {
    status_and_json(&utran(&[&[command, "-", "--json"], arguments].concat(), input))
}

#[test]
fn the_exit_status_of_a_symbolic_query_is_its_verdict() {
    let status = |arguments: &[&str]| json("query", FISCHER, arguments).0;
    let asked = [&["exclusion"][..], &["no-starvation"], &["A[] P(9).Idle"], &["exclusion", "--lossy"]];
    assert_eq!(asked.map(status), [0, 1, 2, 3]);
    let result = &json("query", FISCHER, &["sup{P(1).Asking}: P(1).x"]).1["results"][0];
    assert_eq!(
        [&result["value"], &result["method"], &result["form"]],
        [&json!(10.0), &json!("exhaustive"), &json!("extreme")]
    );
}

#[test]
fn the_command_in_an_explanation_replays_its_counterexample() {
    let (status, report) = json("check", NEEDLE, &["--method", "exhaustive"]);
    assert_eq!((status, &report["proof"]["worst_responses"][0]["time"]), (1, &json!(4000.0)));
    let words = shlex::split(report["accounts"][0]["replay"].as_str().unwrap()).unwrap();
    let replay = Vec::from_iter(words[1..].iter().map(String::as_str).chain(["--json"]));
    let timeline = &status_and_json(&utran(&replay, NEEDLE)).1["timeline"];
    let violation = timeline["events"].as_array().unwrap().iter().find(|event| event["kind"] == "violation").unwrap();
    assert_eq!(violation["time"], 3955.0);
    assert_eq!(json("simulate", NEEDLE, &["--counterexample", "deadline/T", "--set", "DEADLINE=4000"]).0, 2);
}

#[test]
fn a_sweep_of_searches_shows_verdicts_and_no_shares() {
    let table = utran(&["sweep", "-", "--vary", "DEADLINE=3999,4000", "--method", "exhaustive"], NEEDLE).stdout;
    let table = String::from_utf8(table).unwrap();
    assert!(table.matches("violated").count() == 2 && !table.contains('%'), "{table}");
}

#[test]
fn a_sweep_gives_the_proved_bounds() {
    let sweep = |format: &[&str]| {
        let arguments = [&["sweep", "-", "--vary", "DEADLINE=3999,4000", "--method", "analytic"], format].concat();
        String::from_utf8(utran(&arguments, NEEDLE).stdout).unwrap()
    };
    let [table, csv] = [sweep(&[]), sweep(&["--csv"])];
    assert!(table.contains("at most") && table.matches("proof").count() == 1 && table.contains("101%"), "{table}");
    assert!(csv.contains(",error,bound\n3999,deadline/T,undecided,") && csv.matches(",4000\n").count() == 2, "{csv}");
}

#[test]
fn priorities_that_fail_leave_the_answer_undecided() {
    let tune = |deadline| json("tune", NEEDLE, &["--priorities", "--set", deadline]);
    let [(holds, found), (fails, best)] = ["DEADLINE=4000", "DEADLINE=3000"].map(tune);
    assert_eq!((holds, &found["priorities"]["proved"]), (0, &json!(true)));
    assert_eq!((fails, &best["priorities"]["proved"]), (3, &json!(false)));
    assert_eq!(tune("scheduling=edf").0, 2);
}

/// `cargo xtask searches` kills and resumes a much larger search.
#[test]
fn a_search_on_disk_goes_on_where_it_was_stopped_also_in_another_folder() {
    let dials = DIALS.replace("DIALS = 3", "DIALS = 5");
    let folders = tempfile::tempdir().unwrap();
    let [here, there] = ["here", "there"].map(|name| folders.path().join(name).to_str().unwrap().to_owned());
    let explore = |folder: &str, limit| json("explore", &dials, &["--disk", folder, "--time-limit", limit]);
    let stopped = explore(&here, "100ms").1;
    std::fs::rename(&here, &there).unwrap();
    assert!(explore(&there, "0s").1["states"].as_u64() >= stopped["states"].as_u64());
    let (status, ended) = explore(&there, "1h");
    assert_eq!((status, &ended["states"], &ended["arcs"]), (0, &json!(100_000), &json!(500_000)));
    assert_eq!(ended, json("explore", &dials, &[]).1);
}

#[test]
fn a_search_that_cannot_even_be_set_up_within_its_memory_is_undecided() {
    let spec = "database { isolation serializable }  data x[1..100]
        transaction T { copies 20  begin  pick r in 1..100  read x[r] takes 1  write x[r] takes 1  commit }";
    let (status, report) = json("check", spec, &["--method", "exhaustive", "--memory-limit", "50MB"]);
    assert_eq!((status, &report["proof"]["states"]), (3, &json!(0)));
    assert!(report["results"][0]["advice"].as_str().unwrap().contains("--memory-limit"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_search_that_the_system_gives_less_memory_than_its_limit_is_undecided() {
    let folder = tempfile::tempdir().unwrap();
    let model = folder.path().join("dials.xml");
    std::fs::write(&model, DIALS.replace("DIALS = 3", "DIALS = 9")).unwrap();
    let script = r#"ulimit -d 150000 && exec "$0" explore "$1" --threads 1 --json"#;
    let output = std::process::Command::new("sh").args(["-c", script, env!("CARGO_BIN_EXE_utran")]).arg(model).output();
    let (status, found) = status_and_json(&output.unwrap());
    assert!(status == 3 && found["remark"].as_str().unwrap().contains("ran out of memory"), "{found}");
}

#[test]
fn an_undecided_property_is_an_error_in_junit_with_what_is_known_and_what_to_do() {
    let spec = "transaction T { copies any  deadline 3  begin  compute takes 1  commit }";
    let output = utran(&["check", "-", "--junit", "/dev/stdout"], spec);
    let text = String::from_utf8(output.stdout).unwrap();
    let error = text.lines().find(|line| line.contains("<error")).unwrap();
    assert!(
        error.contains("not seen in 5,296 runs, so under 0.1%") && error.contains("in place of `copies any`"),
        "{error}"
    );
    assert_eq!(output.status.code(), Some(3));
}
