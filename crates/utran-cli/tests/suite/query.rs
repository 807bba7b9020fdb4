//! `utran query`, as a script calls it.

use std::fs;

use crate::common::{status_and_json, utran};
use serde_json::{Value, json};

const PUMP: &str = include_str!("../../../../fixtures/pump.xml");
const COUNTER: &str = include_str!("../../../../fixtures/counter.xml");

fn query(model: &str, arguments: &[&str]) -> (i32, Value) {
    status_and_json(&utran(&[&["query", "-", "--json"], arguments].concat(), model))
}

fn column(report: &Value, list: &str, field: &str) -> Value {
    report[list].as_array().unwrap().iter().map(|entry| entry[field].clone()).collect()
}

#[test]
fn the_exit_status_of_a_query_is_its_verdict() {
    let test = |threshold: &str| format!("Pr[<=24](<> broken > 0) >= {threshold}");
    assert_eq!(["0.4", "0.6", "0.5132", "2.0"].map(|threshold| query(PUMP, &[&test(threshold)]).0), [0, 1, 3, 2]);
    assert_eq!(query(PUMP, &[&test("0.5132"), "--indifference", "2%"]).1["results"][0]["indifference"], 0.02);
    assert_eq!(query(PUMP, &[&test("0.4"), "--runs", "1000000000000", "--time-limit", "50ms"]).0, 3);
    assert_eq!(query(PUMP, &["--set", "N=1"]).1["diagnostics"][0]["code"], "usage");
}

#[test]
fn the_analytic_method_is_refused_by_name() {
    let spec = "transaction T { deadline 3  begin  compute takes 1  commit }";
    for (model, asked) in [(PUMP, "Pr[<=24](<> broken > 0)"), (spec, "deadline/T"), (spec, "A[] not deadlock")] {
        let (status, report) = query(model, &[asked, "--method", "analytic"]);
        let message = report["diagnostics"][0]["message"].as_str().unwrap();
        assert!(status == 2 && message.starts_with("the analytic method"), "{report}");
    }
}

#[test]
fn the_json_of_a_query_has_the_documented_fields() {
    let (status, report) = query(PUMP, &["Pr[<=0](<> broken == 0)", "--runs", "1", "--confidence", "50%"]);
    let low = &report["results"][0]["low"];
    let result = json!({
        "id": "Pr[<=0](<> broken == 0)", "query": "Pr[<=0](<> broken == 0)", "form": "estimate", "verdict": null,
        "method": "statistical", "runs": 1, "steps": 0, "complete": true, "sequential": false, "count": 1,
        "value": 1.0, "low": low, "high": 1.0, "confidence": 0.5,
    });
    assert!((low.as_f64().unwrap() - 0.25).abs() < 1e-12);
    let expected = json!({ "format": 1, "seed": 1, "complete": true, "results": [result], "diagnostics": [] });
    assert_eq!((status, &report), (0, &expected));
}

#[test]
fn a_file_of_queries_has_its_mistakes_placed_and_its_headings_passed_over() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("pump.q");
    fs::write(&file, "== Safety ==\ncontrol: A[] broken < 3\nPr[<=1](<> brokn)\n/* most */\nE[<=1; 9](max: 7)\n")
        .unwrap();
    let (status, report) = query(PUMP, &["--queries", file.to_str().unwrap()]);
    assert_eq!((status, column(&report, "results", "id")), (2, json!(["Pr[<=1](<> brokn)", "most"])));
    assert_eq!(column(&report, "results", "value"), json!([null, 7.0]));
    assert_eq!(column(&report, "diagnostics", "severity"), json!(["warning", "warning", "error"]));
    assert_eq!(column(&report, "diagnostics", "line"), json!([1, 2, 3]));
}

#[test]
fn the_command_in_an_error_replays_it() {
    let (status, report) = query(COUNTER, &["--seed", "5"]);
    let result = &report["results"][0];
    let error = &report["diagnostics"][0];
    assert_eq!((status, &result["value"], &error["line"]), (2, &Value::Null, &13.into()));
    let words = shlex::split(result["replay"].as_str().unwrap()).unwrap();
    let replay = Vec::from_iter(words[1..].iter().map(String::as_str).chain(["--json"]));
    let (status, replayed) = status_and_json(&utran(&replay, COUNTER));
    assert_eq!((status, &replayed["diagnostics"][0]), (2, error));
    assert_eq!(column(&replayed["trace"], "moves", "step"), json!([1, 2, 3, 4]));
    assert_eq!(query(&COUNTER.replace("[0,3]", "[0,99]"), &["--trace", "1"]).0, 0);
}

#[test]
fn a_spec_stands_for_its_network() {
    let spec = "const D = 1  transaction T { deadline D  begin compute takes 0..4 commit }";
    let (status, report) = query(spec, &["deadline/T", "--set", "D=3"]);
    let [low, high] = ["low", "high"].map(|end| report["results"][0][end].as_f64().unwrap());
    assert!(status == 0 && 0.2 < low && low < 0.25 && 0.25 < high && high < 0.3, "{report}");
}

#[test]
fn texts_stay_text_in_csv_and_html() {
    let model = PUMP.replace("Three histories.", "=&lt;/script&gt;&lt;b&gt;").replace("{ broken }", "{ -broken }");
    let folder = tempfile::tempdir().unwrap();
    let page = folder.path().join("pump.html");
    let csv = utran(&["query", "-", "--csv", "--runs", "2", "--report", page.to_str().unwrap()], model).stdout;
    assert!(csv.starts_with(b"query,run,expression,time,value\n'=</script><b>,1,'-broken,0,"));
    let page = fs::read_to_string(page).unwrap();
    assert!(page.contains(r"=\u003c/script>") && !page.contains("</script><b>"));
}
