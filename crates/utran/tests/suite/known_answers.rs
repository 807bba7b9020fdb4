//! The fixtures, whose probabilities were worked out by hand or estimated by a special-purpose simulator.

use utran::Check;
use utran_graph::PropertyKind;

use crate::common;

#[test]
fn every_fixture_gives_its_known_answers() {
    let mut wrong = Vec::new();
    for rows in common::answers().chunk_by(|a, b| a[..2] == b[..2]) {
        let [file, constants, ..] = &rows[0];
        let spec = common::spec(file, constants);
        let runs = if file.starts_with("cases/") { 20_000 } else { 1_000 };
        let report = spec.check(Check::new().runs(runs)).unwrap();
        for row @ [_, _, id, probability, _, verdict] in rows {
            let outcome = report.outcome(id).unwrap();
            let has_verdict =
                verdict.is_empty() || format!("{:?}", outcome.verdict().unwrap()).to_lowercase() == *verdict;
            if !has_verdict || !common::agrees(outcome.count(), runs, probability.parse().unwrap()) {
                wrong.push(format!("{row:?}: {outcome:?}"));
            }
        }
    }
    assert_eq!(wrong, Vec::<String>::new());
}

/// An event that no pattern `shows` never happens, so a new kind of property would hold of every design.
#[test]
fn each_kind_of_property_has_a_fixture_in_which_its_event_happens() {
    let happens = common::answers().into_iter().filter(|[.., probability, _, _]| probability.parse() != Ok(0.0));
    let violated = common::proofs().into_iter().filter(|[.., verdict]| verdict == "violated");
    let ids = Vec::from_iter(happens.map(|[_, _, id, ..]| id).chain(violated.map(|[_, _, id, _]| id)));
    // The tables have no state machines and no endless recovery. `machine_claims.rs` and `proofs.rs` break those.
    let kinds = PropertyKind::ALL.into_iter().filter(|it| !it.is_of_controllers() && *it != PropertyKind::Recovery);
    let lacks_one = |kind: &PropertyKind| !ids.iter().any(|id| id.split('/').next() == Some(kind.name()));
    assert_eq!(Vec::from_iter(kinds.filter(lacks_one)), []);
}
