//! Robustness: whether the programs alone rule an isolation anomaly out, for any timing and any number of rows and jobs.
//!
//! If a history has a cycle of dependencies, then one job on it reads a row, a second overwrites that and commits first,
//! and a chain of conflicts leads from there back to the first. Vandevoort, Ketsman, Koch and Neven (VLDB 2021) call
//! that a split schedule. `docs/internals/robustness.md` gives the argument as it is used here.
//!
//! | Module | What it knows |
//! |---|---|
//! | `program` | what is left of each transaction: its operations, with a term for each index |
//! | `split` | what the first job keeps the others from doing, and how a chain can come back to it |
//! | `unifier`, `search` | which rows must be the same along a chain, and which chains there are |
//! | `schedule` | the picks and branches that make a chain's rows meet |

mod program;
mod schedule;
mod search;
mod split;
mod unifier;

use utran_graph::{Actor, Anomaly, Graph, ReadLocks, Recovery, Transaction};
use utran_patterns::{Protocol, Summary, Validation};

use self::program::Programs;
pub use self::schedule::{Member, Schedule};
use self::search::Search;

/// What the programs show about an anomaly.
pub enum Conclusion<'a> {
    Impossible,
    /// The programs do not rule it out. These schedules have it, if the design's times allow one. The shortest are
    /// first.
    Conceivable(Vec<Schedule<'a>>),
    /// The analysis cannot tell, for this reason.
    Open(&'static str),
}

/// Decides whether the programs allow the anomaly, and gives up to `wanted` schedules if so. It gives up after this much
/// `work`, of which it does some ten million a second.
pub fn decide<'a>(graph: &'a Graph, protocol: &Protocol, anomaly: Anomaly, wanted: usize, work: u64) -> Conclusion<'a> {
    let summary = &protocol.summary;
    let units = || graph.actors.iter().flat_map(Actor::work_units);
    let reads_dirty = |unit: &Transaction| {
        summary.treatment(unit).read_locks == ReadLocks::None
            && unit.operations().any(|operation| !operation.kind.is_exclusive())
    };
    let is_in_place = !summary.has_private_writes();
    if !protocol.is_tested() {
        return Conclusion::Open("analysis knows only utran's own protocols and patterns");
    }
    if is_in_place && (!summary.writes_lock || anomaly != Anomaly::G0 && units().any(reads_dirty)) {
        return Conclusion::Open("analysis needs locks or private writes");
    }
    match anomaly {
        Anomaly::G1a if is_in_place && units().any(leaves_its_writes) => {
            Conclusion::Open("`on_abort nothing` may leave an aborted write standing")
        }
        // Nobody sees or overwrites a version before its writer has ended.
        Anomaly::G0 | Anomaly::G1a | Anomaly::G1b | Anomaly::G1c => Conclusion::Impossible,
        Anomaly::GSingle | Anomaly::GNonadjacent | Anomaly::G2Item | Anomaly::G2 if is_serializable(graph, summary) => {
            Conclusion::Impossible
        }
        Anomaly::GSingle | Anomaly::GNonadjacent | Anomaly::G2Item | Anomaly::G2 => {
            let programs = Programs::new(graph, summary);
            match Search::new(&programs, anomaly, work).chains(wanted) {
                None => Conclusion::Open("the design is too large for analysis"),
                Some(chains) if chains.is_empty() => Conclusion::Impossible,
                Some(chains) => Conclusion::Conceivable(chains.iter().map(|it| Schedule::of(&programs, it)).collect()),
            }
        }
    }
}

fn leaves_its_writes(unit: &Transaction) -> bool {
    let does_nothing = |recovery: &Recovery| match recovery {
        Recovery::Nothing => true,
        Recovery::Rollback(_) | Recovery::Compensate { .. } => false,
    };
    unit.writes().next().is_some() && unit.handlers.iter().any(|handler| does_nothing(&handler.recovery))
}

/// Returns whether the protocol lets no programs at all have a cycle, at the levels that these ask for.
fn is_serializable(graph: &Graph, summary: &Summary) -> bool {
    let validates_reads = |unit: &Transaction| match summary.treatment(unit).validation {
        Validation::AbortsReaders | Validation::Pivots => true,
        Validation::None | Validation::FirstCommitterWins | Validation::Unknown => false,
    };
    summary.has_one_writer || graph.actors.iter().flat_map(Actor::work_units).all(validates_reads)
}
