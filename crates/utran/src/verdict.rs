//! From evidence to a verdict. Each method gives evidence, and only [`verdict`] says what that amounts to.

use std::sync::Arc;

use utran_graph::{Event, Graph, Property, as_f64};
use utran_sim::statistics::Interval;
use utran_zones::Run;

use crate::{Method, Verdict};

/// What a property claims about its event.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Standard {
    /// It claims nothing, and the event is only counted.
    Measure,
    /// The event never happens. Only a proof can show that.
    Never,
    /// No run shows the event. That is enough where the user has asked about probability, or there is no worst case.
    Unseen,
    /// A `require` tolerates the event up to this probability, which is above 0.
    AtMost(f64),
    /// The event is a good one, and some run has it.
    Sometimes,
}

/// What one method has found out about one property's event.
#[derive(Debug, Clone)]
pub(crate) enum Evidence {
    /// The event cannot happen.
    Proof(Method),
    /// A search has found a run with the event, and that run has been replayed.
    Example(Example),
    /// So many random runs had the event.
    Runs(Runs),
    /// The method has found out nothing, for this reason.
    Doubt(Doubt),
}

/// What a method gives: evidence, each with the position of its property.
pub(crate) type Findings = Vec<(usize, Evidence)>;

#[derive(Debug, Clone)]
pub(crate) struct Example {
    pub method: Method,
    pub run: Arc<Run>,
    /// For each actor with `copies any`, how many there are in the run.
    pub copies: Vec<(String, usize)>,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Runs {
    pub count: u64,
    pub exercised: u64,
    pub interval: Interval,
    /// The probability is at least this, with the confidence of a verdict.
    pub least_probability: f64,
    /// Whether all the runs that a `holds` takes were made, and were runs of the very design that is asked about.
    pub are_enough: bool,
    /// When the event came soonest, and the number of that run, from 1.
    pub soonest: Option<(f64, u64)>,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Doubt {
    pub obstacle: Obstacle,
    /// A clause for the user.
    pub reason: String,
}

/// The kind of thing that has kept a method from deciding. It says what the user can do next.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Obstacle {
    /// The check was cancelled, or met its time limit.
    Stopped,
    /// A search used up the work that a default check gives it.
    Budget,
    /// A search reached its limit on memory.
    Memory,
    /// A search kept only a few bits of each state.
    Lossy,
    /// No search can tell, however long it goes on.
    Precision,
    /// The design has `copies any`, and was checked for one number.
    Copies,
    /// The method that was asked for cannot decide such a property.
    Method,
}

/// The verdict on a property, unless it is a measure.
pub(crate) fn verdict(standard: Standard, evidence: &[Evidence]) -> Option<Verdict> {
    let is_impossible = evidence.iter().any(Evidence::rules_out);
    let is_shown = evidence.iter().any(Evidence::shows);
    let runs = evidence.iter().find_map(Evidence::runs);
    let enough_runs = runs.filter(|runs| runs.are_enough);
    let (holds, is_violated) = match standard {
        Standard::Measure => return None,
        Standard::Never => (is_impossible, is_shown),
        Standard::Unseen => (is_impossible || enough_runs.is_some(), is_shown),
        Standard::AtMost(tolerated) => (
            is_impossible || enough_runs.is_some_and(|runs| runs.interval.high <= tolerated),
            runs.is_some_and(|runs| runs.least_probability > tolerated),
        ),
        Standard::Sometimes => (is_shown, is_impossible),
    };
    Some(match (holds, is_violated) {
        (_, true) => Verdict::Violated,
        (true, false) => Verdict::Holds,
        (false, false) => Verdict::Undecided,
    })
}

impl Standard {
    /// `is_about_probability` says that clean runs are to count, though the spec does not ask for that.
    pub fn of(graph: &Graph, event: &Event, property: &Property, is_about_probability: bool) -> Self {
        match (event, property.tolerance.map(as_f64)) {
            _ if property.is_measure => Self::Measure,
            (Event::Reached(_), _) => Self::Sometimes,
            (Event::BadRun(_), _) | (_, Some(0.0)) => Self::Never,
            (_, Some(tolerated)) => Self::AtMost(tolerated),
            (Event::Deadline(actor), None) if graph.actors[*actor].judges_a_share() => Self::Unseen,
            (_, None) if is_about_probability => Self::Unseen,
            (_, None) => Self::Never,
        }
    }
}

impl Evidence {
    pub fn doubt(obstacle: Obstacle, reason: impl Into<String>) -> Self {
        Self::Doubt(Doubt { obstacle, reason: reason.into() })
    }

    /// Whether it proves that the event cannot happen.
    pub fn rules_out(&self) -> bool {
        matches!(self, Self::Proof(_))
    }

    /// Whether it has a run with the event.
    pub fn shows(&self) -> bool {
        match self {
            Self::Example(_) => true,
            Self::Runs(runs) => runs.count > 0,
            Self::Proof(_) | Self::Doubt(_) => false,
        }
    }

    pub fn runs(&self) -> Option<&Runs> {
        if let Self::Runs(runs) = self { Some(runs) } else { None }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn runs(count: u64, [low, high]: [f64; 2], are_enough: bool) -> Evidence {
        let interval = Interval { low, high };
        Evidence::Runs(Runs { count, exercised: 1, interval, least_probability: low, are_enough, soonest: None })
    }

    #[test]
    fn each_standard_takes_the_evidence_that_the_manual_says() {
        use Verdict::{Holds, Undecided, Violated};
        let example = Example { method: Method::Exhaustive, run: Arc::default(), copies: Vec::new() };
        let clean = runs(0, [0.0, 0.001], true);
        let standards = [Standard::Never, Standard::Unseen, Standard::AtMost(0.01), Standard::Sometimes];
        let table = [
            (vec![], [Undecided; 4]),
            (vec![Evidence::doubt(Obstacle::Budget, "")], [Undecided; 4]),
            (vec![Evidence::Proof(Method::Exhaustive)], [Holds, Holds, Holds, Violated]),
            (vec![clean.clone()], [Undecided, Holds, Holds, Undecided]),
            (vec![runs(0, [0.0, 0.001], false)], [Undecided; 4]),
            (vec![clean, Evidence::Example(example)], [Violated, Violated, Holds, Holds]),
            (vec![runs(9, [0.005, 0.02], true)], [Violated, Violated, Undecided, Holds]),
            (vec![runs(99, [0.02, 0.03], false)], [Violated, Violated, Violated, Holds]),
        ];
        for (evidence, expected) in table {
            assert_eq!(standards.map(|standard| verdict(standard, &evidence)), expected.map(Some), "{evidence:?}");
            assert_eq!(verdict(Standard::Measure, &evidence), None);
        }
    }
}
