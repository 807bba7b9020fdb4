//! The UPPAAL XML and the listing.

use std::collections::HashSet;

use roxmltree::{Document, Node, ParsingOptions};
use utran::{Check, Spec, Target};

use crate::common;

fn xml(text: &str, target: Target) -> String {
    Spec::parse(text).unwrap().compile(target).unwrap().to_uppaal_xml().unwrap()
}

fn parse(xml: &str) -> Document<'_> {
    Document::parse_with_options(xml, ParsingOptions { allow_dtd: true, ..Default::default() }).unwrap()
}

fn all<'a>(node: Node<'a, '_>, tag: &'static str) -> impl Iterator<Item = Node<'a, 'a>> {
    node.descendants().filter(move |node| node.has_tag_name(tag))
}

/// Comments with their formulas.
fn queries(xml: &str) -> Vec<[String; 2]> {
    let text = |query, tag| all(query, tag).next().unwrap().text().unwrap().to_owned();
    all(parse(xml).root(), "query").map(|query| [text(query, "comment"), text(query, "formula")]).collect()
}

#[test]
fn both_targets_store_a_query_for_every_property_and_are_always_the_same() {
    for name in common::fixture_names() {
        let text = common::fixture(&name);
        let report = Spec::parse(&text).unwrap().check(Check::new().runs(1)).unwrap();
        for (target, start) in [(Target::Smc, "Pr[<="), (Target::Symbolic, "E<> ")] {
            let exported = xml(&text, target);
            let queries = queries(&exported);
            for (outcome, [comment, formula]) in report.outcomes().iter().zip(&queries[..report.outcomes().len()]) {
                assert!(comment == outcome.id() && formula.starts_with(start), "{name}: {comment}: {formula}");
            }
            assert!(exported == xml(&text, target), "{name}");
        }
    }
}

#[test]
fn the_queries_of_the_paper_are_stored() {
    let text = "data x { valid_for 4 }  data y  consistent x, y within 3
        transaction T { period 10  deadline 9  recover_within 2  on_abort(user) nothing  begin read x read y commit }
        forbid F { T reads x }";
    let lines = [Target::Smc, Target::Symbolic].map(|target| queries(&xml(text, target))).concat();
    insta::assert_snapshot!(String::from_iter(
        lines.iter().map(|[comment, formula]| format!("{comment}\n    {formula}\n"))
    ));
}

#[test]
fn the_horizon_of_a_query_is_a_32_bit_integer() {
    let bound = |rest: &str| {
        let [_, formula] =
            &queries(&xml(&format!("transaction T {{ begin delay 1us..2us commit {rest}"), Target::Smc))[0];
        formula["Pr[<=".len()..formula.find(']').unwrap()].parse::<i32>().unwrap()
    };
    assert_eq!(bound("} check { horizon 10.5us }"), 105);
    assert_eq!(bound("interarrival triangular(1us, 2us, 4us) }"), 24);
    assert_eq!(i64::from(bound("} check { horizon 20h }")) * 64, 20 * 3_600_000_000);
}

#[test]
fn names_stay_text() {
    let name = "</comment> <b> & ]]> */ \\\\";
    let exported = xml(&format!("system \"{name}\"  transaction \"{name}\" {{ begin commit }}"), Target::Smc);
    assert_eq!(queries(&exported)[0][0], "completion/</comment> <b> & ]]> */ \\");
}

#[test]
fn an_array_adds_no_automata_or_channels_as_it_grows() {
    let shape = |rows: u32| {
        let text = format!(
            "data r[1..{rows}] {{ valid_for 5 }}  transaction T {{ begin pick i in zipf(1..{rows}, 1) read r[i] write r[any] commit }}"
        );
        xml(&text, Target::Smc).lines().count()
    };
    assert_eq!(shape(10), shape(100_000));
}

#[test]
fn no_label_covers_another() {
    let exported = xml(&common::fixture("vehicle.utran"), Target::Smc);
    for template in all(parse(&exported).root(), "template") {
        let mut covered = HashSet::new();
        for label in all(template, "label").chain(all(template, "name")).filter(|label| label.has_attribute("x")) {
            let [x, y] = ["x", "y"].map(|axis| label.attribute(axis).unwrap().parse::<i64>().unwrap());
            for (line, text) in (0..).zip(label.text().unwrap().lines()) {
                let mut cells =
                    (0..text.len() as i64).map(|column| (x.div_euclid(8) + column, y.div_euclid(17) + line));
                assert!(cells.all(|cell| covered.insert(cell)), "{text}");
            }
        }
    }
}

#[test]
fn a_small_change_to_the_spec_changes_few_lines_of_the_listing() {
    let listing = |text: &str| Spec::parse(text).unwrap().compile(Target::Smc).unwrap().to_string();
    let text = common::fixture("small-quarry.utran");
    let before = listing(&text);
    for (old, new) in [
        ("300s..400s", "300s..450s"),
        ("300s..400s", "300s..400.5s"),
        ("run Occupy(18,", "run Occupy(19, DRIVE) run Occupy(18,"),
    ] {
        let after = listing(&text.replacen(old, new, 1));
        let kept: HashSet<_> = after.lines().collect();
        let lost = before.lines().filter(|line| !kept.contains(line)).count();
        assert!(after != before && lost <= if new.contains("400.5") { 100 } else { 15 }, "{new}: {lost} lines");
    }
}
