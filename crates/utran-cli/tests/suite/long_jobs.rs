//! Jobs that are announced, stopped, killed and resumed.

use std::io::{BufRead, BufReader};
use std::time::Duration;
use std::{fs, thread};

use crate::common::{start, status_and_json, utran};

const SPEC: &str = "transaction T { period 200  deadline 99  begin compute takes 0..100 commit }
    check { horizon 1000  require 90% }";

/// Kills the job again and again, each time at some moment after it has saved, until it gets to its end.
fn assert_survives_being_killed(arguments: &[&str], input: &str) {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("job.checkpoint");
    let mut kills = 0;
    let mut dice = 1_u64;
    let output = loop {
        let before = fs::read(&file).ok();
        let threads = (1 + kills % 3).to_string();
        let flags = ["--checkpoint", file.to_str().unwrap(), "--threads", &threads];
        let mut child = start(&[arguments, &flags].concat(), input.as_bytes());
        while kills < 8 && fs::read(&file).ok() == before && child.try_wait().unwrap().is_none() {
            thread::sleep(Duration::from_millis(1));
        }
        dice = dice * 48_271 % 2_147_483_647;
        thread::sleep(Duration::from_micros(dice % 60_000));
        if kills < 8 {
            child.kill().unwrap();
        }
        match child.wait_with_output().unwrap() {
            output if kills == 8 || output.stdout.ends_with(b"\n}\n") => break output,
            _ => kills += 1,
        }
    };
    assert!(kills > 0 && !output.stdout.is_empty());
    assert_eq!(String::from_utf8(output.stdout), String::from_utf8(utran(arguments, input).stdout));
}

#[test]
fn a_check_that_is_killed_and_resumed_prints_the_same() {
    assert_survives_being_killed(&["check", "-", "--json", "--width", "0.4%", "--method", "statistical"], SPEC);
}

#[test]
fn queries_that_are_killed_and_resumed_print_the_same() {
    let pump = include_str!("../../../../fixtures/pump.xml").replace("; 5000]", "; 1000000]");
    assert_survives_being_killed(&["query", "-", "--json", "--width", "0.3%"], &pump);
}

#[test]
fn a_time_limit_leaves_a_checkpoint_which_only_the_same_job_may_touch() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("job.checkpoint");
    let check = |more: &[&str]| {
        let endless = ["check", "-", "--json", "--runs", "1000000000000", "--checkpoint", file.to_str().unwrap()];
        status_and_json(&utran(&[&endless, more].concat(), SPEC))
    };
    let (status, first) = check(&["--time-limit", "300ms"]);
    assert_eq!((status, &first["results"]), (3, &check(&["--time-limit", "0s"]).1["results"]));

    let saved = fs::read(&file).unwrap();
    for (bytes, seed) in [(&saved[..], "2"), (&saved[..saved.len() - 1], "1"), (b"my notes", "1"), (b"", "1")] {
        fs::write(&file, bytes).unwrap();
        let (status, report) = check(&["--seed", seed]);
        assert_eq!((status, &report["diagnostics"][0]["code"]), (2, &"checkpoint".into()));
        assert_eq!(fs::read(&file).unwrap(), bytes);
    }
}

#[test]
fn a_long_job_says_how_many_runs_it_plans() {
    let spec = "transaction T { deadline 2  begin compute takes 0..1 commit }  check { require 99.9999999% }";
    let mut child = start(&["check", "-", "--json", "--threads", "1", "--method", "statistical"], spec.as_bytes());
    let line = BufReader::new(child.stderr.take().unwrap()).lines().next();
    child.kill().unwrap();
    child.wait().unwrap();
    let line = line.unwrap().unwrap();
    assert!(line.starts_with("5,2") && line.contains(" runs are planned. They should take about "), "{line}");
}
