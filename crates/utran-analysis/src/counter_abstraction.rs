//! Proofs of isolation for every timing and any number of copies, by counter abstraction.
//!
//! Time is forgotten, and a state says only how many jobs are at each point of each transaction (German and Sistla,
//! "Reasoning about systems with many processes", JACM 1992). What is left is a broadcast protocol, for which
//! `utran-cover` decides coverability.
//!
//! `pattern` turns a property into patterns of events, one of which must match for it to be violated. `program` keeps
//! of each transaction what a pattern can depend on, and `counters` makes the broadcast protocol.
//! `docs/guide/any-number.md` says why this is sound.

mod counters;
mod pattern;
mod program;

use utran_cover::{Algorithm, Inconclusive, Verdict};
use utran_explore::Limits;
use utran_graph::{ActorId, Event, Graph, TiVec};
use utran_patterns::Counting;

use self::counters::Counters;
use self::pattern::Pattern;
use self::program::Locks;

/// What the abstraction shows about an event.
pub enum Conclusion {
    /// The event cannot happen, with any timing and any number of jobs.
    Impossible,
    /// The event happens in the abstraction, with this many jobs of each actor at once. The design may still lack it.
    Conceivable(TiVec<ActorId, usize>),
    /// The analysis cannot tell, for this reason.
    Open(String),
}

/// Says whether the event is of a kind that the analysis can rule out.
pub fn applies_to(event: &Event) -> bool {
    pattern::Subject::of(event).is_some()
}

/// Decides whether the event can happen in the abstraction of the graph, under a protocol with this summary.
pub fn decide(graph: &Graph, counting: &Counting, event: &Event, limits: Limits) -> Conclusion {
    let patterns = match pattern::needed_for(event, graph, counting) {
        Ok(patterns) => patterns,
        Err(why) => return Conclusion::Open(why.into()),
    };
    for pattern in &patterns {
        let limits = Limits { work: limits.work / patterns.len() as u64, ..limits };
        let with = |locks| can_match(graph, counting, pattern, locks, limits);
        // The locks on the items that it names mostly settle it, and then the others only make more states.
        if let Conclusion::Conceivable(_) | Conclusion::Open(_) = with(Locks::Named)
            && let open @ (Conclusion::Conceivable(_) | Conclusion::Open(_)) = with(Locks::AlsoGuards)
        {
            return open;
        }
    }
    Conclusion::Impossible
}

fn can_match(graph: &Graph, counting: &Counting, pattern: &Pattern, locks: Locks, limits: Limits) -> Conclusion {
    let counters = match Counters::new(graph, counting, pattern, locks) {
        Ok(counters) => counters,
        Err(why) => return Conclusion::Open(why),
    };
    match Algorithm::BACKWARD.decide(&counters.system, &counters.goal, limits) {
        Verdict::Holds(_) => Conclusion::Impossible,
        Verdict::Violated(run) => Conclusion::Conceivable(counters.jobs_in(&run)),
        Verdict::Undecided(Inconclusive::Spurious) => Conclusion::Conceivable(vec![1; graph.actors.len()].into()),
        Verdict::Undecided(reason) => Conclusion::Open(reason.to_string()),
    }
}
