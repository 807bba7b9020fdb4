//! The UPPAAL XML and the listing.

use std::collections::HashSet;
use std::path::Path;

use proptest::prelude::*;
use roxmltree::{Document, Node, ParsingOptions};
use utran::{Check, Loader, Spec, Target};

use crate::common;
use crate::common::uppaal_grammar;

fn xml(text: &str, target: Target) -> String {
    Spec::parse(text).unwrap().compile(target).unwrap().to_uppaal_xml().unwrap()
}

fn parse(xml: &str) -> Document<'_> {
    Document::parse_with_options(xml, ParsingOptions { allow_dtd: true, ..Default::default() }).unwrap()
}

fn all<'a>(node: Node<'a, '_>, tag: &'static str) -> impl Iterator<Item = Node<'a, 'a>> {
    node.descendants().filter(move |node| node.has_tag_name(tag))
}

/// Returns the comment and the formula of each stored query.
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

#[track_caller]
fn assert_grammatical(spec: &Spec, name: &str) {
    for target in [Target::Smc, Target::Symbolic] {
        let exported = spec.compile(target).unwrap().to_uppaal_xml().unwrap();
        assert_eq!(uppaal_grammar::check(&exported), Ok(()), "{name}, for {target:?}");
    }
}

#[test]
fn both_targets_of_every_fixture_keep_to_the_grammar_of_uppaal() {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures");
    let mut designs = 0;
    let mut pending = vec![fixtures];
    while let Some(path) = pending.pop() {
        if path.ends_with("controller") {
            // It is one design in several files, and takes seconds to compile.
        } else if path.is_dir() {
            pending.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
        } else if ["utran", "uml", "xmi", "mdxml", "emx"].iter().any(|kind| path.extension().unwrap() == *kind) {
            let name = path.to_str().unwrap();
            let folder = path.parent().unwrap().to_owned();
            let loader = Loader::new(name).files(move |beside| std::fs::read(folder.join(beside)));
            let loader = loader.pattern_file("wait_50.pattern", common::fixture("patterns/wait_50.pattern"));
            assert_grammatical(&loader.load(std::fs::read(&path).unwrap()).unwrap(), name);
            designs += 1;
        }
    }
    assert!(designs > 90);
}

proptest! {
    #![proptest_config(common::random::config(12))]

    #[test]
    fn both_targets_of_a_random_design_keep_to_the_grammar_of_uppaal(text in common::random::any_spec()) {
        let text = text.replace("isolation serializable", "isolation snapshot");
        assert_grammatical(&Spec::parse(&text).unwrap(), &text);
    }
}

/// UPPAAL refuses the one text of each pair, and takes its twin. All of them are fine in a pattern.
const NOT_UPPAAL: [(&str, &str); 12] = [
    ("void f() { k = 1, k = 2; }", "void f() { k = 1; k = 2; }"),
    ("void f() { for (; k < 2; k++) {} }", "void f() { for (k = 0; k < 2; k++) {} }"),
    ("void f() { for (k = 0; k < 2;) k++; }", "void f() { for (k = 0; k < 2; k++, k++) k++; }"),
    ("void f() { k = 1; int late; }", "void f() { int early; k = 1; }"),
    ("void f() { for (assert(k == 0); k < 2; k++) {} }", "void f() { assert(k == 0); }"),
    ("void g(int state) { k = state; } void f() {}", "void g(int U) { k = U; } void f() {}"),
    ("void select() {} void f() { select(); }", "void choose() {} void f() { choose(); }"),
    ("void g(int abs) {} void f() { if (SIMULATED) k = abs(k); }", "void f() { k = abs(k); }"),
    ("struct { int guard; } s; void f() { s.guard = 1; }", "struct { int ward; } s; void f() { s.ward = 1; }"),
    ("typedef int[0, 1] E; E e[E]; void f() {}", "typedef int[0, 1] F; F e[F]; void f() {}"),
    ("typedef bool t; void g(t t) { k = t; } void f() {}", "typedef bool t; void g(t u) { k = u; } void f() {}"),
    ("typedef bool t; struct { t t; } s; void f() { k = s.t; }", "typedef bool t; struct { t u; } s; void f() {}"),
];

#[test]
fn the_grammar_refuses_what_uppaal_does() {
    let check =
        |text: &str| uppaal_grammar::check(&format!("<nta><declaration><![CDATA[int k; {text}]]></declaration></nta>"));
    for (refused, taken) in NOT_UPPAAL {
        assert!(check(refused).is_err(), "{refused}");
        assert_eq!(check(taken), Ok(()));
    }
}

#[test]
fn an_export_keeps_to_the_grammar_whatever_a_pattern_says() {
    for (declarations, _) in NOT_UPPAAL {
        let protocol = format!(
            "pattern concurrency_control() {{ use patient_manager()  shared {{ int k; {declarations} }} }}
             pattern after_begin() {{ local {{ int sync; }}  use update(f()), update(assert(sync == 0)) }}"
        );
        let design = "database { concurrency mine }  transaction T { deadline 1  begin compute takes 2 commit }";
        let spec = Loader::new("spec").pattern_file("mine.pattern", protocol).load(design).unwrap();
        assert_grammatical(&spec, declarations);
        let exported = spec.compile(Target::Smc).unwrap().to_uppaal_xml().unwrap();
        let queries = utran_smc::Queries::new().text("deadline/T");
        let answers = utran_smc::Model::from_xml("export", exported).unwrap().query(&queries, Check::new().runs(3));
        assert_eq!(answers.unwrap().answer("deadline/T").unwrap().count(), Some(3), "{declarations}");
    }
}

#[test]
fn a_symbolic_export_has_no_time_beyond_the_zones_of_uppaal() {
    let spec = |deadline: u32| {
        Spec::parse(&format!("transaction T {{ deadline {deadline}  begin compute takes 1 commit }}")).unwrap()
    };
    let longest = spec((1 << 29) - 2);
    let too_long = spec((1 << 29) - 1);
    assert_grammatical(&longest, "the longest");
    assert!(too_long.compile(Target::Symbolic).unwrap_err().to_string().contains("more than 536870910 times"));
    assert!(too_long.compile(Target::Smc).is_ok());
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
fn names_stay_text_in_an_export() {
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
