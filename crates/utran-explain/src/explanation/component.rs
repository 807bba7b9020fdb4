//! Defines the components of a response time, and the sets of intervals that they consist of.

use std::ops::Range;

use utran_graph::{Actor, Graph, Transaction};
use utran_source::Span;

use crate::history::JobState;

/// A component of a response time is all the time that the job spent in one state.
pub struct Component {
    pub state: JobState,
    /// The time went to an attempt that was then aborted.
    pub is_wasted: bool,
    pub times: Times,
    /// This is the length of the longest interval.
    pub longest: f64,
    /// This is the step of the spec in which the job spent the longest interval.
    pub origin: Option<Span>,
}

impl Component {
    /// Says whether the longest interval is the pause before a retry, which has the span of its `on_abort` handler.
    pub fn is_retry_pause(&self, graph: &Graph) -> bool {
        // The implicit handler has the span of its transaction, and never pauses.
        let has_handler_there = |unit: &Transaction| {
            unit.handlers.iter().any(|handler| Some(handler.span) == self.origin && handler.span != unit.span)
        };
        self.state == JobState::Delayed && graph.actors.iter().flat_map(Actor::work_units).any(has_handler_there)
    }
}

/// The intervals are in order, and do not overlap.
pub type Times = Vec<Range<f64>>;

pub fn total(times: &[Range<f64>]) -> f64 {
    times.iter().map(|time| time.end - time.start).sum()
}

/// Returns the parts of the intervals that lie between `from` and `to`.
pub fn overlap(times: &[Range<f64>], from: f64, to: f64) -> impl Iterator<Item = Range<f64>> {
    let later = &times[times.partition_point(|time| time.end <= from)..];
    later
        .iter()
        .take_while(move |time| time.start < to)
        .map(move |time| time.start.max(from)..time.end.min(to))
        .filter(|time| !time.is_empty())
}
