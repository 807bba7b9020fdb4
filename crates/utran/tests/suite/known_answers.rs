//! The fixtures, whose probabilities were worked out by hand or estimated by a special-purpose simulator.

use utran::Check;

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
