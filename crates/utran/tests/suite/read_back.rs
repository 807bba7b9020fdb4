//! The exported XML, read back as anyone's model, gives the known answers. `cargo xtask read-back` tries them all.

use utran::{Check, Spec, Target, Verdict};
use utran_smc::{Model, Queries};

use crate::common;

#[test]
fn a_stored_query_gives_the_probability_of_its_property() {
    const RUNS: u64 = 2_000;
    let files = ["cases/periodic.utran", "cases/lost-update.utran", "cases/freshness.utran", "cases/edf.utran"];
    let rows = Vec::from_iter(common::answers().into_iter().filter(|[file, ..]| files.contains(&file.as_str())));
    assert!(rows.len() > files.len());
    for [file, constants, id, probability, ..] in rows {
        let xml = common::spec(&file, &constants).compile(Target::Smc).unwrap().to_uppaal_xml().unwrap();
        let answers = Model::from_xml(&file, xml).unwrap().query(&Queries::new().text(&id), Check::new().runs(RUNS));
        let count = answers.unwrap().answer(&id).unwrap().count().unwrap();
        assert!(common::agrees(count, RUNS, probability.parse().unwrap()), "{file}, {id}: {count}");
    }
}

#[test]
#[ignore = "it is in `cargo xtask slow`"]
fn a_query_on_a_spec_gets_the_answers_that_its_export_gets() {
    let names = common::fixture_names().into_iter().filter(|name| name.starts_with("cases/"));
    for name in names.chain(["engine.utran".into()]) {
        let spec = common::spec(&name, "");
        let exported = Model::from_xml(&name, spec.compile(Target::Smc).unwrap().to_uppaal_xml().unwrap()).unwrap();
        let check = || Check::new().runs(20).threads(1);
        let [direct, read_back] =
            [spec.query(&Queries::new(), check()), exported.query(&Queries::new(), check())].map(|answers| {
                Vec::from_iter(answers.unwrap().answers().iter().map(|it| (it.id().to_owned(), it.count())))
            });
        assert_eq!(direct, read_back, "{name}");
        assert!(direct.iter().all(|(_, count)| count.is_some()), "{name}");
    }
}

#[test]
fn a_name_is_not_taken_for_an_operator_of_ltl() {
    for name in ["R", "U", "Räumen", "Xälter", "Zum Räumen", "Sensor R"] {
        let spec = Spec::parse(&format!("transaction {name:?} {{ deadline 1  begin  compute takes 2  commit }}"));
        let xml = spec.unwrap().compile(Target::Smc).unwrap().to_uppaal_xml().unwrap();
        let id = format!("deadline/{name}");
        let answers = Model::from_xml(name, xml).unwrap().query(&Queries::new().text(&id), Check::new().runs(5));
        assert_eq!(answers.unwrap().answer(&id).unwrap().count(), Some(5), "{id}");
    }
}

#[test]
fn a_stored_symbolic_query_finds_the_event_of_each_violated_property_and_of_no_other() {
    let files = ["needle", "released-together", "lost-update", "old-and-new", "priority-inversion"];
    let is_wanted = |[file, ..]: &[String; 4]| files.iter().any(|name| *file == format!("cases/{name}.utran"));
    let rows = Vec::from_iter(common::proofs().into_iter().filter(is_wanted));
    assert!(rows.len() > files.len());
    for [file, constants, id, verdict] in rows {
        let xml = common::spec(&file, &constants).compile(Target::Symbolic).unwrap().to_uppaal_xml().unwrap();
        let answers = Model::from_xml(&file, xml).unwrap().query(&Queries::new().text(&id), Check::new()).unwrap();
        let is_reachable = if verdict == "violated" { Verdict::Holds } else { Verdict::Violated };
        assert_eq!(answers.verdict(), Some(is_reachable), "{file} {constants}, {id}");
    }
}

#[test]
fn an_early_abort_that_is_called_off_in_its_own_instant_does_not_happen() {
    for (deadline, misses) in [("4ms", 0), ("3.9ms", 40)] {
        let text = format!(
            "data x  database {{ undo takes 2ms }}
             transaction T {{ deadline {deadline}  on_deadline abort_early  begin  write x takes 2ms  commit }}"
        );
        let answers = Spec::parse(&text).unwrap().query(&Queries::new().text("deadline/T"), Check::new().runs(40));
        assert_eq!(answers.unwrap().answer("deadline/T").unwrap().count(), Some(misses), "{deadline}");
    }
}

#[test]
fn a_time_in_a_query_is_never_rounded_to_the_time_step() {
    let spec = Spec::parse("transaction T { deadline 9ms  begin  delay 3ms  commit }").unwrap();
    let count = |limit: &str| {
        let query = format!("Pr[<=9](<> T.delay && T_job_age[0] > {limit})");
        spec.query(&Queries::new().text(query), Check::new().runs(5)).unwrap().answers()[0].count()
    };
    assert_eq!(["us(2000)", "ms(4)", "us(3500)"].map(count), [Some(5), Some(0), None]);
}
