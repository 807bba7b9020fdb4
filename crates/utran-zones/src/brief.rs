//! What one search looks at, and what it reports.

use utran_automata::model::Term;
use utran_explore::A_SECOND;

/// The watch that has a reading where the model fails. Gauges are the first watches, and recorded indices follow.
pub const FAILURE: usize = usize::MAX - 1;

// A reading is a bound, or one of these.
/// The gauge itself has a fault.
pub const FAULTY: i64 = i64::MAX;
/// The clock can grow for ever.
pub const ENDLESS: i64 = i64::MAX - 1;
/// The clock can be too large to be known exactly.
pub const ABOVE_CAP: i64 = i64::MAX - 2;
/// Even its least value is.
pub const ALL_ABOVE_CAP: i64 = i64::MIN;

/// The reading of [`FAILURE`] where the successors of a state take too much memory. With any other, the state itself shows
/// what has gone wrong.
pub const NO_ROOM: i64 = 1;

/// The class of fairness that a step is in if much time has passed since the last such step.
pub const TICK: u64 = 1 << 63;

#[derive(Debug, Clone, Default)]
pub struct Brief {
    pub gauges: Vec<Goal>,
    /// The series of `record` whose clocks are read.
    pub measured: Option<i64>,
    /// A clock that is read is exact up to this, and up to what the model compares it with.
    pub cap: i32,
    /// Whether it is a failure if time cannot go on.
    pub needs_progress: bool,
    pub runs: Option<Runs>,
    pub reductions: Reductions,
}

/// For a search of whole runs, and not of single states.
#[derive(Debug, Clone, Default)]
pub struct Runs {
    pub propositions: Vec<Term>,
    /// The process of each class of fairness.
    pub classes: Vec<usize>,
    /// Those that are weakly fair, as bits. To be held up by another's committed location does not count against them.
    pub weak: u64,
    pub has_ticks: bool,
    /// Whether a class counts as ready in a zone if it is so anywhere in it, and not only if it is so throughout. Then
    /// each run that seems fair is so. Otherwise each that is fair seems so.
    pub is_exacting: bool,
}

#[derive(Debug, Clone)]
pub struct Goal {
    pub when: Term,
    pub reads: Quantity,
}

/// Of an integer or a clock.
#[derive(Debug, Clone, PartialEq)]
pub enum Quantity {
    /// It only matters whether there is such a state.
    Nothing,
    Most(Term),
    Least(Term),
}

/// None changes a verdict. They can be left out to test that.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Reductions {
    /// Processes that share nothing are searched apart.
    pub parts: bool,
    /// Variables that nothing can see are left out, and others are reset where they no longer matter.
    pub slicing: bool,
    /// Clocks are only as exact as the comparisons ahead of them need, from below and from above.
    pub local_ceilings: bool,
    /// A committed state with one way out is passed through, unless something is to be seen there. A committed step
    /// that concerns nobody else is taken first.
    pub fusion: bool,
    /// After this much work a search is put aside for one with a single zone for each discrete state, which may settle
    /// it.
    pub hulls_after: Option<u64>,
}

impl Default for Reductions {
    fn default() -> Self {
        Self { parts: true, slicing: true, local_ceilings: true, fusion: true, hulls_after: Some(5 * A_SECOND) }
    }
}

impl Brief {
    pub fn is_exacting(&self) -> bool {
        self.runs.as_ref().is_some_and(|runs| runs.is_exacting)
    }

    pub fn terms(&self) -> impl Iterator<Item = &Term> {
        let of_gauges = self.gauges.iter().flat_map(|gauge| gauge.term().into_iter().chain([&gauge.when]));
        of_gauges.chain(self.runs.iter().flat_map(|runs| &runs.propositions))
    }
}

impl Goal {
    pub fn state(when: Term) -> Self {
        Self { when, reads: Quantity::Nothing }
    }

    pub(crate) fn term(&self) -> Option<&Term> {
        match &self.reads {
            Quantity::Nothing => None,
            Quantity::Most(term) | Quantity::Least(term) => Some(term),
        }
    }
}
