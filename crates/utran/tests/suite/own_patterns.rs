//! The user's own pattern files.

use proptest::prelude::*;
use utran::{Check, Error, Loader, Report, Target};

use crate::common;

fn check(patterns: &[(&str, &str)], text: &str) -> Result<Report, Error> {
    let loader = patterns.iter().fold(Loader::new("spec"), |loader, (path, text)| loader.pattern_file(*path, *text));
    let spec = loader.load(text)?;
    [Target::Smc, Target::Symbolic]
        .into_iter()
        .try_for_each(|target| spec.compile(target)?.to_uppaal_xml().map(drop))?;
    spec.check(Check::new().runs(100).threads(1))
}

fn with_wait_50(text: &str) -> Report {
    check(&[("mine/wait_50.pattern", &common::fixture("patterns/wait_50.pattern"))], text).unwrap()
}

#[test]
fn wait_50_waits_while_half_of_the_readers_are_more_urgent() {
    let end_and_aborts = |protocol, idlers, offset| {
        let report = with_wait_50(&format!(
            "database {{ cpus unlimited  concurrency {protocol} }}  data x
             transaction Writer {{ priority 1  offset 1  begin write x commit }}
             transaction Urgent {{ priority 2  begin read x delay 5 commit }}
             transaction Idler {{ copies {idlers}  offset {offset}  begin read x delay 9 commit }}"
        ));
        (report.margins().actors[0].response.unwrap().max, report.outcome("aborts/Urgent").unwrap().count())
    };
    assert_eq!(end_and_aborts("optimistic", 1, 0), (0.0, 100));
    assert_eq!(end_and_aborts("wait_50", 1, 0), (4.0, 0));
    assert_eq!(end_and_aborts("wait_50", 2, 0), (0.0, 100));
    assert_eq!(end_and_aborts("wait_50", 2, 3), (2.0, 100));
}

proptest! {
    #![proptest_config(common::random::config(20))]

    #[test]
    fn wait_50_is_serializable(text in common::random::specs(vec!["wait_50"])) {
        let report = with_wait_50(&text);
        let anomalies = report.outcomes().iter().filter(|outcome| outcome.id().starts_with("isolation/G"));
        prop_assert_eq!(Vec::from_iter(anomalies.map(|outcome| outcome.count())), [0; 6]);
    }
}

#[test]
fn the_manual_shows_the_file_that_is_tested() {
    assert!(common::fixture("../docs/guide/own-protocol.md").contains(&common::fixture("patterns/wait_50.pattern")));
}

#[test]
fn a_pattern_replaces_its_namesake_and_a_protocol_is_in_force_only_if_chosen() {
    let text = "transaction T { deadline 3  begin compute takes 2 commit }";
    let misses =
        |pattern: &str| check(&[("own.pattern", pattern)], text).unwrap().outcome("deadline/T").unwrap().count();
    let twice = "replace pattern compute(TIME) { use take_cpu(true), use_cpu(TIME, true), take_cpu(true), use_cpu(TIME, true) }";
    assert_eq!(misses(twice), 100);
    let as_its_own_file = check(&[("mine/compute.pattern", twice.trim_start_matches("replace"))], text).unwrap();
    assert_eq!(as_its_own_file.outcome("deadline/T").unwrap().count(), 100);
    assert_eq!(misses(&format!("\u{feff}{twice}\r\n// as saved on Windows\r\n")), 100);
    assert_eq!(misses(&format!("{twice} pattern concurrency_control() {{ use patient_manager() }}")), 0);
}

#[test]
fn a_time_in_a_pattern_means_the_same_whatever_the_spec_counts_in() {
    let pause =
        "time PAUSE = 2.5ms  option PAUSES = true  pattern after_write(ITEM) { if PAUSES { use delay(PAUSE) } }";
    for (work, end) in [("1ms", 0.0035), ("1.001ms", 0.003501)] {
        let text = format!("data x  transaction T {{ begin write x takes {work} commit }}");
        let end_with = |pattern: &str| {
            check(&[("pause.pattern", pattern)], &text).unwrap().margins().actors[0].response.unwrap().max
        };
        assert_eq!(end_with(pause), end);
        assert!(end_with(&pause.replace("true", "false")) < 0.002);
    }
}

#[test]
fn mistakes_point_into_the_file() {
    let text = "database { concurrency mine }  data x  transaction T { begin write x commit }";
    let control = "pattern concurrency_control() { use patient_manager() }\n";
    let mistakes = [
        "pattern after_write(ITEM) { edge entry => exit }",
        "pattern after_writ(ITEM) { edge entry -> exit }",
        "option PRIVATE_WRITE = true",
        "pattern after_write() { edge entry -> exit }",
        "pattern after_write(ITEM) { edge entry -> exot }",
        "pattern after_write(ITEM) { use take_cup(true) }",
        "pattern after_write(ITEM) {\n  edge entry -> exit  do urgncy[J] = 0\n}",
        "pattern after_write(ITEM) {\n  local {\n    void f() {\n      busy = idle_cpus;\n    }\n  }\n  edge entry -> exit\n}",
        "pattern after_write(ITEM) { use update(busy = -1) }",
        "pattern give_up(A, B) { edge entry -> exit }",
        "option SNAPSHOT_READS = true",
        "pattern validation() { use validate(NO_ITEM) }",
        "option PRIVATE_WRITES = true  pattern validation() { edge entry -> exit }",
        "pattern after_write(ITEM) { use grow(J) }  pattern grow(X) { use grow(X + X) }",
        "pattern after_write(ITEM) { edge entry -> lost  do delist(J)  location lost }",
        "time PAUSE = 1ms  pattern after_write(ITEM) { use delay(PAUSE) }",
    ];
    let files = mistakes.map(|mistake| format!("{control}{mistake}")).into_iter();
    let files = files.chain(["pattern concurrency_control() { use lock_table(), cc_manager() }".into()]);
    let errors = files.map(|file| check(&[("mine.pattern", &file)], text).unwrap_err().to_string());
    insta::assert_snapshot!(errors.collect::<Vec<_>>().join("\n\n"));
}

#[test]
fn ceilings_are_refused_without_fixed_priorities() {
    let error = check(&[], "database { scheduling edf\n concurrency priority_ceiling } transaction T { begin commit }");
    let error = error.unwrap_err();
    assert_eq!((error.diagnostics()[0].code(), error.diagnostics()[0].line()), ("bad-value", Some(2)));
}

#[test]
fn a_renamed_copy_of_a_protocol_is_explained_as_the_original() {
    for protocol in Loader::new("spec").protocols().unwrap() {
        let copy = common::fixture(&format!("../patterns/protocols/{protocol}.pattern"));
        for fixture in ["priority-inversion", "ceiling", "write-skew", "lock-wait", "snapshot-age", "urgent-undo"] {
            let text = common::fixture(&format!("cases/{fixture}.utran"));
            let explained = |name: &str| {
                let loader = Loader::new("spec").pattern_file("copied.pattern", copy.clone()).set("concurrency", name);
                let spec = loader.load(&text).unwrap();
                let accounts = spec.explain(&spec.check(Check::new().runs(20).threads(1)).unwrap()).unwrap();
                let words = accounts.iter().map(|it| format!("{} {:?} {:?}", it.summary, it.steps, it.remedy));
                String::from_iter(words).replace("copied", &protocol)
            };
            assert_eq!(explained("copied"), explained(&protocol), "{protocol} on {fixture}");
        }
    }
}

#[test]
fn a_pattern_raises_its_own_error_at_its_own_line() {
    let text = "data x  transaction T { begin write x commit }";
    let declared = "error blind mistake \"writes blindly\" hint \"read first\"\n";
    for hook in [
        "pattern after_write(ITEM) {\n edge entry -> exit  do raise(blind) }",
        "pattern after_write(ITEM) { local { void look() {\n raise(blind); } }  use update(look()) }",
    ] {
        let spec = Loader::new("spec").pattern_file("mine.pattern", format!("{declared}{hook}")).load(text).unwrap();
        for method in [utran::Method::Statistical, utran::Method::Exhaustive] {
            let error = spec.check(Check::new().method(method)).unwrap_err().to_string();
            assert!(
                ["T writes blindly", "read first", "mine.pattern:3:"].iter().all(|it| error.contains(it)),
                "{error}"
            );
        }
    }
}
