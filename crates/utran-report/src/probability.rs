//! Says in words what the runs have shown of the probability of a property's event.

use utran::{Outcome, Report};
use utran_graph::PropertyKind;

use crate::number::{counted, percent};

pub fn bound(outcome: &Outcome) -> String {
    let high = percent(outcome.high(), f64::ceil);
    if outcome.is_possible() == Some(false) {
        "0".into()
    } else if outcome.count() == 0 {
        format!("at most {high}")
    } else {
        format!("{} to {high}", percent(outcome.low(), f64::floor))
    }
}

/// Says what the runs have shown of an event that none of them had.
pub fn not_seen(outcome: &Outcome, report: &Report) -> Option<String> {
    let is_bounded = outcome.count() == 0 && outcome.high() < 1.0 && !is_beyond_runs(outcome);
    let high = percent(outcome.high(), f64::ceil);
    is_bounded.then(|| format!("not seen in {}, so under {high}", counted(report.runs(), "run")))
}

/// Says whether the property is one about which a count of runs says nothing.
pub fn is_beyond_runs(outcome: &Outcome) -> bool {
    matches!(outcome.kind(), PropertyKind::Reachable | PropertyKind::Property)
}
