//! How a bound explains itself: in the terminal, in the HTML report and in JUnit.

use std::fs;

use crate::common::{status_and_json, summary, utran};

/// Slow takes 6, and Fast comes twice in that time.
const SPEC: &str = "const LIMIT = 9  database { preemption full }
    transaction Fast { period 5  priority 2  begin  compute takes 1  commit }
    transaction Slow { period 50  deadline LIMIT  priority 1  begin  compute takes 6  commit }";

fn written(spec: &str, flag: &str, more: &[&str]) -> String {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("out");
    summary(spec, &[&["--method", "analytic", flag, file.to_str().unwrap()], more].concat());
    fs::read_to_string(file).unwrap()
}

#[test]
fn why_takes_the_bounds_of_each_named_actor_apart() {
    let of_slow =
        "Slow: its response time is at most 8, against a deadline of 9\n6 its own work\n2 preempted by Fast, twice\n";
    let of_fast = "Fast: its response time is at most 1\n1 its own work\n";
    let told = |flags: &[&str]| [of_slow, of_fast].map(|part| summary(SPEC, flags).1.contains(part));
    assert_eq!(told(&["--method", "analytic"]), [false, false]);
    assert_eq!(told(&["--why", "Slow", "--method", "analytic"]), [true, false]);
    assert!(summary(SPEC, &["--why", "Slow"]).1.contains("Slow: its response time is at worst exactly 8, against a"));
    assert_eq!(told(&["--why", "Slow", "--why", "Fast", "--method", "analytic"]), [true, true]);
}

#[test]
fn why_says_what_keeps_an_actor_from_having_a_bound() {
    let why = |spec: &str| summary(spec, &["--method", "analytic", "--why", "Slow"]).1;
    let endless = why(&SPEC.replace("takes 6", "takes exponential(1)"));
    assert!(endless.contains("Slow: analysis has no bound on its response time, since "), "{endless}");
    let patterns = concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/patterns");
    let flags = ["--method", "analytic", "--why", "Slow", "--patterns", patterns, "--set", "concurrency=wait_50"];
    let refused = summary(SPEC, &flags).1;
    assert!(refused.contains("Slow has no bounds to explain") && refused.contains("own protocols"), "{refused}");
}

#[test]
fn why_refuses_a_wrong_name_and_a_method_without_bounds() {
    let refusal = |flags: &[&str]| {
        let (status, report) = status_and_json(&utran(&[&["check", "-", "--json", "--why"], flags].concat(), SPEC));
        assert_eq!(status, 2);
        ["code", "message", "hint"].map(|field| report["diagnostics"][0][field].as_str().unwrap().to_owned())
    };
    assert_eq!(refusal(&["Slwo"]), ["unknown-name", "there is no actor `Slwo`", "did you mean `Slow`?"]);
    for (flags, method) in
        [(["Slow", "--runs", "5"], "statistical"), (["Slow", "--method", "exhaustive"], "exhaustive")]
    {
        let [code, message, _] = refusal(&flags);
        assert!(code == "usage" && message.contains(method), "{message}");
    }
}

#[test]
fn the_report_has_the_margins_and_the_terms_with_names_as_text() {
    let page = written(&SPEC.replace("Fast", r#""<img src=x>""#), "--report", &[]);
    assert!(page.contains(r##"<a href="#bounds-2">Slow</a>"##) && page.contains(r#"<div id="bounds-2">"#), "{page}");
    assert!(page.contains("preempted by &#60;img src=x&#62;, twice") && !page.contains("<img"), "{page}");
}

#[test]
fn junit_passes_what_analysis_proves_and_has_an_error_for_a_bound_that_is_too_high() {
    let case = |limit| {
        let text = written(SPEC, "--junit", &["--set", limit]);
        let document = roxmltree::Document::parse(&text).unwrap();
        let case = document.descendants().find(|node| node.attribute("name") == Some("deadline/Slow")).unwrap();
        let inner = case.first_element_child().unwrap();
        format!("{} {} {}", inner.tag_name().name(), inner.attribute("message").unwrap_or(""), inner.text().unwrap())
    };
    let [proved, open] = ["LIMIT=8", "LIMIT=7"].map(case);
    assert!(
        proved.starts_with("system-out") && proved.contains("by analysis: its response time is at most 8"),
        "{proved}"
    );
    assert!(
        open.starts_with("error undecided: analysis gives 8") && open.contains("preempted by Fast, twice"),
        "{open}"
    );
}
