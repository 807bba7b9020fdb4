//! The templates of an export: how many there are, and how little of them a change to the spec touches.

use std::collections::{BTreeMap, BTreeSet};

use roxmltree::{Document, ParsingOptions};
use similar::{ChangeTag, TextDiff};
use utran::{Check, Spec, Target};
use utran_smc::{Model, Queries};

use crate::common;

const TARGETS: [Target; 2] = [Target::Smc, Target::Symbolic];

/// Its workers, picks and snapshots each bring numbers that run through the whole design.
const BANK: &str = "database { cpus 8  scheduling fifo  concurrency snapshot  isolation serializable }
data saving[1..100] { valid_for 1s }
data checking[1..100]
transaction Balance { interarrival exponential(50ms)  workers 4  on_abort rollback then retry after 1ms..5ms
  begin  pick c in 1..100  read saving[c] takes 100us..300us  read checking[c] takes 100us..300us  commit }
transaction Deposit { period 20ms  deadline 20ms
  begin  pick c in 1..100  read checking[c]  write saving[c] takes 100us..300us  commit takes 500us..1ms }
transaction Audit { interarrival exponential(50ms)  workers 4
  begin  read saving[any] takes histogram(3 => 1ms..2ms, 1 => 2ms..5ms)  commit }
";

fn xml(text: &str, target: Target) -> String {
    Spec::parse(text).unwrap().compile(target).unwrap().to_uppaal_xml().unwrap()
}

/// Returns the text of each template, by its name.
fn templates(xml: &str) -> BTreeMap<String, String> {
    let document = Document::parse_with_options(xml, ParsingOptions { allow_dtd: true, ..Default::default() }).unwrap();
    let templates = document.descendants().filter(|node| node.has_tag_name("template"));
    templates.map(|it| (it.first_element_child().unwrap().text().unwrap().into(), xml[it.range()].into())).collect()
}

/// Counts the lines that are taken away and those that are added.
fn changed_lines(before: &str, after: &str) -> usize {
    TextDiff::from_lines(before, after).iter_all_changes().filter(|change| change.tag() != ChangeTag::Equal).count()
}

fn without_coordinates(xml: &str) -> String {
    let mut parts = xml.split(" x=\"");
    let first = parts.next().unwrap().to_owned();
    parts.fold(first, |text, part| text + part.splitn(4, '"').last().unwrap())
}

#[test]
fn autoquarry_has_a_template_for_each_kind_of_automaton() {
    for target in TARGETS {
        let exported = xml(&common::fixture("autoquarry.utran"), target);
        let names = Vec::from_iter(templates(&exported).into_keys()).join(" ");
        // The excavators have no limit on their recoveries, and so start no watch.
        let expected = "ATManager CCManager ChargeExcavator ChargeLoader Deadline E1 E2 E3 Forbid L1 L2 L3 L4 L5 L6 \
                        Occupy Occupy_2 Recharge RecoveryWatch Release Scheduler";
        assert_eq!(names, expected);
        assert!(exported.len() < 400_000);
        assert!(exported.contains("L1_Occupy_11 = Occupy(timer_of_L1_Occupy_11, job_L1, unit_L1_Occupy_11, "));
    }
}

#[test]
fn a_change_to_the_spec_touches_only_the_templates_of_what_it_changes() {
    let added =
        "transaction New { period 7ms  deadline 5ms  begin  write saving[3] takes 1ms  commit }\ntransaction Dep";
    for target in TARGETS {
        let before = xml(BANK, target);
        for (old, new, touched) in [
            ("read saving[c] takes", "\nread checking[c] takes 1ms\nread saving[c] takes", "Balance saving_age"),
            ("read checking[c]  write", "write saving[7] takes 1ms  read checking[c]  write", "Deposit"),
            ("500us..1ms", "500us..1001us", "Deposit"),
            ("period 20ms", "period 25ms", ""),
            ("transaction Dep", added, ""),
        ] {
            let after = templates(&xml(&BANK.replacen(old, new, 1), target));
            let changed = templates(&before).into_iter().filter(|(name, text)| after.get(name) != Some(text));
            let changed = BTreeSet::from_iter(changed.map(|(name, _)| name));
            let allowed = BTreeSet::from_iter(touched.split_whitespace().map(String::from));
            assert!(changed.is_subset(&allowed) && changed.is_empty() == allowed.is_empty(), "{new}: {changed:?}");
        }
    }
}

#[test]
fn one_more_step_or_another_time_changes_few_lines() {
    let listing = |text: &str, target| Spec::parse(text).unwrap().compile(target).unwrap().to_string();
    for target in TARGETS {
        for (old, new) in [("read saving[c] t", "\nread checking[c] takes 1ms\nread saving[c] t"), ("5ms", "6ms")] {
            let texts = [BANK, &BANK.replacen(old, new, 1)];
            let [before, after] = texts.map(|text| without_coordinates(&xml(text, target)));
            assert!((1..=150).contains(&changed_lines(&before, &after)), "{new}: {}", changed_lines(&before, &after));
            let [before, after] = texts.map(|text| listing(text, target));
            assert!((1..=40).contains(&changed_lines(&before, &after)), "{new}: {}", changed_lines(&before, &after));
        }
    }
}

#[test]
fn the_instances_of_a_template_keep_their_own_times_and_items() {
    let text = "data cell[1..3]
        transaction Hold(c, time) { deadline 4  begin  write cell[c] takes 0  delay time  commit }
        sequence Long { run Hold(1, 5) }
        sequence Short { offset 1  run Hold(2, 3) }
        sequence Blocked { offset 1  run Hold(1, 1) }";
    let exported = xml(text, Target::Smc);
    assert_eq!(templates(&exported).keys().filter(|name| name.contains("Hold")).count(), 1);
    let asked = ["Long", "Short", "Blocked"].map(|name| format!("Pr[<=9](<> {name}_Hold_deadline.miss_deadline)"));
    let queries = asked.iter().fold(Queries::new(), Queries::text);
    let answers = Model::from_xml("export", exported).unwrap().query(&queries, Check::new().runs(4)).unwrap();
    assert_eq!(Vec::from_iter(answers.answers().iter().map(|answer| answer.count().unwrap())), [4, 0, 4]);
}

#[test]
fn a_template_names_its_pattern_and_an_instance_its_line() {
    let exported = xml(BANK, Target::Smc);
    assert!(templates(&exported)["Audit"].contains("// The transaction Audit.\n// Pattern `work_unit`. "));
    assert!(templates(&exported)["Audit"].contains("Fig. 2 of the UPPCART-SMC paper"));
    assert!(exported.contains("// Line 8 of the spec.\nAudit_release = Release("));
    assert!(templates(&exported).values().all(|text| text.contains("// Pattern `")));
}

#[test]
fn no_limit_of_a_clock_has_a_wider_range_than_the_design_needs() {
    let text = "database { scheduling edf }  transaction T { period 70000  deadline 9  begin compute takes 2 commit }";
    let exported = xml(text, Target::Symbolic);
    assert!(exported.contains("int[0, 70000] runs_out_at["));
    assert!(exported.contains("int[0, LONG_AGO] relative_deadline[") && exported.contains("LONG_AGO = 70001;"));
}

#[test]
fn a_pattern_of_ones_own_decides_its_conditions_in_an_export_as_in_a_check() {
    let protocol = "time PAUSE = 5ms  pattern concurrency_control() { use patient_manager() }
        pattern after_begin() joins trans_aborted { if PAUSE > 0 && -CPUS < -1 { use delay(PAUSE) } }";
    for (cpus, misses) in [(1, 0), (2, 5)] {
        let text = format!(
            "database {{ concurrency mine  cpus {cpus} }}  transaction T {{ copies 2  deadline 4ms  begin  commit }}"
        );
        let spec = utran::Loader::new("spec").pattern_file("mine.pattern", protocol).load(text).unwrap();
        assert_eq!(spec.check(Check::new().runs(5)).unwrap().outcome("deadline/T").unwrap().count(), misses);
        let answers = spec.query(&Queries::new().text("deadline/T"), Check::new().runs(5)).unwrap();
        assert_eq!(answers.answer("deadline/T").unwrap().count(), Some(misses));
    }
}
