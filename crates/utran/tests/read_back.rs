//! The exported XML, read back as anyone's model, gives the known answers. `cargo xtask read-back` tries them all.

#![cfg(test)]
#![cfg(feature = "check")]

mod common;

use utran::{Check, Loader, Target};
use utran_smc::{Model, Queries};

#[test]
fn a_stored_query_gives_the_probability_of_its_property() {
    const RUNS: u64 = 2_000;
    let files = ["cases/periodic.utran", "cases/lost-update.utran", "cases/freshness.utran", "cases/edf.utran"];
    let rows = Vec::from_iter(common::answers().into_iter().filter(|[file, ..]| files.contains(&file.as_str())));
    assert!(rows.len() > files.len());
    for [file, constants, id, probability, ..] in rows {
        let constants = constants.split_whitespace().filter_map(|pair| pair.split_once('='));
        let loader = constants.fold(Loader::new(&file), |loader, (name, value)| loader.set(name, value));
        let xml = loader.load(common::fixture(&file)).unwrap().compile(Target::Smc).unwrap().to_uppaal_xml().unwrap();
        let answers = Model::from_xml(&file, xml).unwrap().query(&Queries::new().text(&id), Check::new().runs(RUNS));
        let count = answers.unwrap().answer(&id).unwrap().count().unwrap();
        assert!(common::agrees(count, RUNS, probability.parse().unwrap()), "{file}, {id}: {count}");
    }
}
