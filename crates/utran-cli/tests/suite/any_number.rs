//! The command, on broadcast protocols and on `copies any`.

use crate::common::{status_and_json, utran};
use serde_json::{Value, json};

const QUARRY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/open-quarry.utran");

fn check(text: &str, flags: &[&str]) -> (i32, Value) {
    let file = tempfile::Builder::new().suffix(".spec").tempfile().unwrap();
    std::fs::write(&file, text).unwrap();
    status_and_json(&utran(&[&["check", "--json", file.path().to_str().unwrap()], flags].concat(), ""))
}

#[test]
fn each_verdict_has_its_evidence_and_its_status() {
    let text = "vars idle busy  rules idle >= 1, busy = 0 -> idle' = idle - 1, busy' = busy + 1;
                init idle >= 1, busy = 0  target busy >= 2";
    for algorithm in ["backward", "bdd"] {
        let flags = ["--algorithm", algorithm, "--no-invariants"];
        let (status, proof) = check(text, &flags);
        let result = &proof["results"][0];
        assert_eq!((status, &result["algorithm"], &result["basis"]), (0, &json!(algorithm), &json!([{"busy": 2}])));

        let (status, run) = check(&text.replace("busy = 0 ->", "busy >= 0 ->"), &flags);
        let result = &run["results"][0];
        assert_eq!((status, &result["processes"]), (1, &json!(2)));
        assert_eq!(result["trace"]["steps"][1], json!({"rule": "rule 1", "after": {"busy": 2}}));
    }
    assert_eq!(
        check("vars x y  rules true -> y' = x;  init x = 1, y = 0  target y >= 2", &["--algorithm", "bdd"]).0,
        3
    );
    assert_eq!(check(text, &["--runs", "5"]).1["diagnostics"][0]["code"], "usage");
    for (flags, name) in [(["--method", "analytic"], "--method analytic"), (["--why", "idle"], "--why")] {
        let (status, refusal) = check(text, &flags);
        assert_eq!(status, 2);
        assert_eq!(refusal["diagnostics"][0]["message"], format!("`{name}` is not for broadcast protocols"));
    }
}

#[test]
fn other_methods_and_the_export_say_that_they_use_three_copies() {
    let warnings = |arguments: &[&str]| {
        let (_, document) = status_and_json(&utran(&[arguments, &[QUARRY, "--json"]].concat(), ""));
        document["diagnostics"].as_array().unwrap().iter().filter(|it| it["code"] == "copies").count()
    };
    assert_eq!([warnings(&["compile"]), warnings(&["check", "--runs", "10"])], [1, 1]);
}
