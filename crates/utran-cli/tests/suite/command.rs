//! The command as a script or a modelling tool calls it.

use std::fs;
use std::process::{Command, Output};

use crate::common::{start, status_and_json, utran};
use serde_json::{Value, json};

const SPEC: &str = "const LIMIT = 10  transaction T { deadline LIMIT  begin compute takes 0..10 commit }";

#[test]
fn the_exit_status_of_a_check_is_its_verdict() {
    let status =
        |more: &str, flags: &[&str]| utran(&[&["check", "-"], flags].concat(), format!("{SPEC} {more}")).status.code();
    assert_eq!(status("", &[]), Some(0));
    assert_eq!(status("", &["--set", "LIMIT=9"]), Some(1));
    assert_eq!(status("", &["--set", "LIMIT=9", "--horizon", "8", "--method", "statistical"]), Some(0));
    assert_eq!(status("}", &[]), Some(2));
    assert_eq!(status("check { require 99.9% }", &["--runs", "10"]), Some(3));
}

#[test]
fn the_json_of_a_check_has_the_documented_fields() {
    let (_, report) =
        status_and_json(&utran(&["check", "-", "--json", "--runs", "1", "--seed", "7", "--confidence", "50%"], SPEC));
    let result = |id, verdict: Value, exercised, event| {
        json!({ "id": id, "verdict": verdict, "method": "statistical", "runs": 1, "count": 0, "low": 0.0, "high": report["results"][0]["high"],
                "exercised": exercised, "confidence": 0.5, "event": event })
    };
    let results = [
        result("deadline/T", "holds".into(), 1, "T misses its deadline"),
        result("completion/T", "holds".into(), 0, "T gives up after a conflict"),
        result("aborts/T", Value::Null, 1, "T is aborted"),
    ];
    let time = &report["margins"]["actors"][0]["response"]["max"];
    let no_wait = json!({ "mean": 0.0, "max": 0.0 });
    let actor = json!({ "name": "T", "deadline": 10.0, "jobs": 1, "dropped": 0, "expired": 0, "unfinished": 0, "missed": 0, "miss_share": 0.0,
                        "response": { "mean": time, "p50": time, "p99": time, "p99_9": time, "max": time },
                        "lock_wait": no_wait, "cpu_wait": no_wait, "io_wait": no_wait, "commits": 1,
                        "aborts": { "user": 0, "conflict": 0, "deadline": 0 }, "retries": 0, "oldest_reads": [] });
    let margins = json!({ "actors": [actor], "busy_cpus": 1.0, "cpu_use": 1.0, "pinned_cpu_use": {}, "device_use": {}, "contended": [] });
    let expected = json!({ "format": 1, "system": "System", "seed": 7, "horizon": null, "time_unit": null, "complete": true,
                           "sequential": false,
                           "results": results, "not_modelled": [], "margins": margins, "accounts": [], "diagnostics": [] });
    assert_eq!(report, expected);
    assert!((report["results"][0]["high"].as_f64().unwrap() - 0.75).abs() < 1e-12);
}

#[test]
fn with_json_a_failure_is_printed_as_json() {
    let cases: [(&[&str], &[u8], &str); 6] = [
        (&["check", "-"], b"\n  transaktion", "syntax"),
        (&["check", "-"], b"\x89PNG\r\n", "encoding"),
        (&["check", "no such file"], b"", "file"),
        (&["check", "-", "--runs", "many"], b"", "usage"),
        (&["check", "-", "--method", "exhaustive", "--runs", "9"], SPEC.as_bytes(), "usage"),
        (&["compile", "-", "-o", "no such directory/out.xml"], SPEC.as_bytes(), "file"),
    ];
    for (arguments, input, code) in cases {
        let (status, report) = status_and_json(&utran(&[arguments, &["--json"]].concat(), input));
        let diagnostic = &report["diagnostics"][0];
        assert_eq!((status, &diagnostic["severity"], &diagnostic["code"]), (2, &"error".into(), &code.into()));
        assert_eq!([&diagnostic["line"], &diagnostic["column"]] == [2, 3], code == "syntax");
    }
}

#[test]
fn patterns_come_from_a_folder_and_its_protocols() {
    let directory = tempfile::tempdir().unwrap();
    let check = || {
        let arguments = ["check", "-", "--json", "--runs", "1", "--patterns", directory.path().to_str().unwrap()];
        let (status, report) = status_and_json(&utran(&arguments, format!("{SPEC} database {{ concurrency mine }}")));
        (status, report["diagnostics"][0]["code"].clone())
    };
    assert_eq!(check(), (2, "file".into()));
    fs::write(directory.path().join("hooks.pattern"), "pattern after_commit() {}").unwrap();
    assert_eq!(check(), (2, "unknown-name".into()));
    fs::create_dir(directory.path().join("protocols")).unwrap();
    fs::write(
        directory.path().join("protocols/mine.pattern"),
        "pattern concurrency_control() { use patient_manager() }",
    )
    .unwrap();
    fs::write(directory.path().join("protocols/._mine.pattern"), b"\0\x05\xff").unwrap();
    assert_eq!(check(), (0, Value::Null));
}

#[test]
fn a_spec_goes_to_uml_and_back_and_every_command_takes_the_model() {
    let directory = tempfile::tempdir().unwrap();
    let [model, back, profile] = ["m.uml", "back.utran", "utran.profile.uml"]
        .map(|name| directory.path().join(name).to_str().unwrap().to_owned());
    let spec =
        r#"const LIMIT = 10  data "a\"b"  transaction T { deadline LIMIT  begin write "a\"b" takes 0..10 commit }"#;
    let status = |arguments: &[&str]| utran(arguments, spec).status.code().unwrap();
    assert_eq!([status(&["convert", "-", "-o", &model]), status(&["convert", &model, "-o", &back])], [0, 0]);
    assert_eq!(status(&["convert", &model, "-o", &format!("{model}.txt")]), 2);
    for file in [&model, &back] {
        assert_eq!(
            [status(&["check", file]), status(&["check", file, "--set", "LIMIT=9"]), status(&["compile", file])],
            [0, 1, 0]
        );
        let dot = String::from_utf8(utran(&["inspect", file, "--dot"], "").stdout).unwrap();
        assert!(dot.contains(r#""actor T" -> "data a\"b""#), "{dot}");
    }
    let (status, report) = status_and_json(&utran(&["inspect", &profile, "--json"], ""));
    assert_eq!((status, &report["activities"], &report["system"]), (0, &0.into(), &Value::Null));
    let broken = fs::read_to_string(&model).unwrap().replace("relDeadline", "relDeadlin");
    let (status, report) = status_and_json(&utran(&["check", "-", "--json"], broken));
    assert!(status == 2 && report["diagnostics"][0]["xmi:id"].is_string(), "{report}");
}

#[test]
fn only_a_compile_that_succeeds_replaces_its_output() {
    let directory = tempfile::tempdir().unwrap();
    let [spec, output] = ["spec.utran", "out.xml"].map(|name| directory.path().join(name).to_str().unwrap().to_owned());
    fs::write(&output, "old").unwrap();
    fs::write(&spec, SPEC).unwrap();
    assert_eq!(
        utran(
            &["compile", "-", "-o", &output],
            format!("{SPEC} database {{ scheduling edf concurrency priority_ceiling }}")
        )
        .status
        .code(),
        Some(2)
    );
    assert_eq!(utran(&["compile", &spec, "-o", &spec], "").status.code(), Some(2));
    assert_eq!([&output, &spec].map(|path| fs::read_to_string(path).unwrap()), ["old", SPEC]);

    assert_eq!(utran(&["compile", &spec, "-o", &output], "").status.code(), Some(0));
    assert_eq!(fs::read(&output).unwrap(), utran(&["compile", "-"], SPEC).stdout);
    assert_eq!(directory.path().read_dir().unwrap().count(), 2);
}

const ENDLESS: &[&str] = &["check", "-", "--json", "--runs", "1000000000000"];

fn assert_cut_short(output: &Output) {
    let (status, report) = status_and_json(output);
    assert_eq!(
        (status, &report["complete"], &report["results"][0]["verdict"]),
        (3, &false.into(), &"undecided".into())
    );
}

#[test]
fn a_time_limit_leaves_the_rest_undecided() {
    assert_cut_short(&utran(&[ENDLESS, &["--time-limit", "50ms"]].concat(), SPEC));
}

#[test]
fn ctrl_c_prints_what_has_been_shown() {
    let child = start(&[ENDLESS, &["--threads", "2"]].concat(), SPEC.as_bytes());
    // The handler has a thread of its own, and is in place before the two that simulate start.
    while fs::read_dir(format!("/proc/{}/task", child.id())).unwrap().count() < 4 {
        std::thread::yield_now();
    }
    assert!(Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap().success());
    assert_cut_short(&child.wait_with_output().unwrap());
}

#[test]
fn the_command_in_an_account_replays_its_event() {
    let folder = tempfile::tempdir().unwrap();
    let spec = folder.path().join("my spec's.utran");
    fs::write(&spec, SPEC).unwrap();
    let check = ["check", spec.to_str().unwrap(), "--set", "LIMIT=9 + 0.5", "--seed", "5", "--horizon", "20"];
    let told = String::from_utf8(utran(&check, "").stdout).unwrap();
    assert!((3..=15).contains(&told.split("\n\n").find(|part| part.contains("replay:")).unwrap().lines().count()));
    let account = &status_and_json(&utran(&[&check[..], &["--json"]].concat(), "")).1["accounts"][0];
    let words = shlex::split(account["replay"].as_str().unwrap()).unwrap();
    let replay = Vec::from_iter(words[1..].iter().map(String::as_str).chain(["--json"]));
    let events = status_and_json(&utran(&replay, "")).1["timeline"]["events"].take();
    let violation = events.as_array().unwrap().iter().find(|event| event["kind"] == "violation").unwrap();
    assert_eq!((&violation["property"], &violation["time"]), (&account["property"], &json!(9.5)));
}

#[test]
fn names_stay_text_in_junit_and_csv() {
    const NAME: &str = r#"=1+<a href='x'>&"]]>"#;
    let spec = SPEC.replace("transaction T", &format!("system \"{0}\" transaction \"{0}\"", NAME.replace('"', "\\\"")));
    let folder = tempfile::tempdir().unwrap();
    let junit = folder.path().join("results.xml");
    for (limit, more, problem) in [
        ("LIMIT=9", "", Some("failure")),
        ("LIMIT=10", "check { require 99.9% }", Some("error")),
        ("LIMIT=10", "", None),
    ] {
        utran(
            &["check", "-", "--runs", "99", "--set", limit, "--junit", junit.to_str().unwrap()],
            format!("{spec} {more}"),
        );
        let text = fs::read_to_string(&junit).unwrap();
        let document = roxmltree::Document::parse(&text).unwrap();
        let case = document.descendants().find(|node| node.has_tag_name("testcase")).unwrap();
        assert_eq!(
            (case.attribute("classname"), case.attribute("name")),
            (Some(NAME), Some(&*format!("deadline/{NAME}")))
        );
        assert_eq!(case.first_element_child().unwrap().tag_name().name(), problem.unwrap_or("system-out"));
    }
    let events = String::from_utf8(utran(&["simulate", "-", "--csv"], &spec).stdout).unwrap();
    assert!(events.lines().nth(1).unwrap().starts_with(r#"0,release,"'=1+<a"#), "{events}");
    let points =
        String::from_utf8(utran(&["sweep", "-", "--vary", "LIMIT=-1,10", "--runs", "9", "--csv"], SPEC).stdout)
            .unwrap();
    assert!(points.contains("\n-1,,,,,,,,,,,this time is negative,\n10,deadline/T,holds,9,0,0,"), "{points}");
}

#[test]
fn new_writes_each_starter_as_a_project_for_papyrus() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name).display().to_string();
    let accesses = |file: &str| {
        let output = utran(&["inspect", file, "--dot"], "");
        assert!(output.status.success(), "{file}");
        output.stdout
    };
    let mut designs = Vec::new();
    for template in ["control", "server", "workflow"] {
        let [text, model, di, notation] =
            ["utran", "uml", "di", "notation"].map(|it| path(&format!("{template}.{it}")));
        assert!([&text, &model].iter().all(|file| utran(&["new", file, "--template", template], "").status.success()));
        assert_eq!(accesses(&model), accesses(&text));
        assert!(!designs.contains(&accesses(&model)));
        designs.push(accesses(&model));
        for (file, part) in [(model, "utran.profile.uml#_profile"), (di, "contextId"), (notation, "<xmi:XMI")] {
            assert!(fs::read_to_string(file).unwrap().contains(part));
        }
    }
    assert_eq!(fs::read_to_string(path("utran.profile.uml")).unwrap(), utran::UmlProfile::text());
    let status = |set| utran(&["check", &path("control.uml"), "--set", set], "").status.code();
    assert_eq!(["SAMPLING=20ms", "SAMPLING=90ms"].map(status), [Some(0), Some(1)]);
}

#[test]
fn new_overwrites_no_file_of_a_project_and_leaves_no_half_of_one() {
    for (there, name, status, files) in [
        ("m.uml", "m.uml", 2, 1),
        ("m.di", "m.uml", 2, 1),
        ("m.notation", "m.uml", 2, 1),
        ("other", "utran.profile.uml", 2, 1),
        ("utran.profile.uml", "m.uml", 0, 4),
    ] {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join(there), "mine").unwrap();
        assert_eq!(utran(&["new", folder.path().join(name).to_str().unwrap()], "").status.code(), Some(status));
        assert_eq!(fs::read_to_string(folder.path().join(there)).unwrap(), "mine");
        assert_eq!(folder.path().read_dir().unwrap().count(), files, "{there}");
    }
}

#[test]
fn new_overwrites_nothing_and_fmt_nothing_that_is_broken() {
    let folder = tempfile::tempdir().unwrap();
    let [good, bad] = ["good.utran", "bad.utran"].map(|name| folder.path().join(name).display().to_string());
    let status = |arguments: &[&str]| utran(arguments, "").status.code().unwrap();
    assert_eq!([status(&["new", &good]), status(&["new", &good]), status(&["fmt", "--check", &good])], [0, 2, 0]);
    fs::write(&good, "data  x").unwrap();
    fs::write(&bad, "data {").unwrap();
    assert_eq!([status(&["fmt", "--check", &good]), status(&["fmt", &good, &bad])], [1, 2]);
    assert_eq!(utran(&["check", "-", "--report", &good], SPEC).status.code(), Some(2));
    assert_eq!(fs::read_to_string(&good).unwrap(), "data  x");
    assert_eq!((status(&["fmt", &good]), fs::read_to_string(&good).unwrap()), (0, "data x\n".into()));
    assert!(String::from_utf8(utran(&["completions", "bash"], "").stdout).unwrap().contains("--vary"));
}

#[test]
fn a_remedy_replaces_the_setting_that_was_given_which_has_no_line() {
    let spec =
        "database { isolation serializable }  data x  transaction T { copies 2 begin read x delay 1 write x commit }";
    let told =
        String::from_utf8(utran(&["check", "-", "--set", "concurrency=none", "--runs", "9"], spec).stdout).unwrap();
    assert!(told.contains("`concurrency none` allows that\n"), "{told}");
    assert!(told.contains("utran check - --runs 9 --set concurrency=priority_ceiling\n"), "{told}");
}

#[test]
fn a_count_is_written_as_a_number_of_a_spec_is() {
    let runs = |count| {
        status_and_json(&utran(&["check", "-", "--json", "--runs", count], SPEC)).1["results"][0]["runs"].clone()
    };
    assert_eq!(["1e3", "1_000", "2.5"].map(runs), [json!(1000), json!(1000), Value::Null]);
}
