//! What each bound suggests of the run that comes nearest to it.

use std::collections::HashMap;

use utran_analysis::timing::{Bound, Cause, Quantity, Timing};
use utran_graph::{ActorId, DataId};

#[derive(Debug, Clone, Default)]
pub struct Leads {
    pub of_bounds: HashMap<Quantity, Lead>,
    pub scenarios: Vec<Scenario>,
}

/// The times with which a job seems to miss its deadline.
#[derive(Debug, Clone)]
pub struct Scenario {
    /// The deadline has passed by this time.
    pub until: f64,
    /// These are by the actor, and by their number among the times of its jobs that are not fixed.
    pub times: HashMap<(ActorId, usize), f64>,
}

/// What a bound has assumed of the worst case. A search may start there.
#[derive(Debug, Clone, Default)]
pub struct Lead {
    /// The bound, if there is one.
    pub bound: Option<f64>,
    /// These actors are in the way, the longest first. Each holds a lock on the data, or else is in an operation.
    pub blockers: Vec<(ActorId, Option<DataId>)>,
    /// The others have been busy for this long when the job comes.
    pub elapsed: f64,
    /// The data is as old as it is since these actors have not written again.
    pub writers: Vec<ActorId>,
}

pub(super) fn list(timing: &Timing) -> Leads {
    let time = |ticks| timing.scale.time(ticks).unwrap_or_default();
    let of_bounds = timing.measures.iter().map(|(quantity, it)| (quantity.clone(), lead(timing, &it.bound)));
    let scenarios = timing.scenarios.iter().map(|scenario| Scenario {
        until: time(scenario.until),
        times: scenario.times.iter().map(|&(actor, nth, ticks)| ((actor, nth), time(ticks))).collect(),
    });
    Leads { of_bounds: of_bounds.collect(), scenarios: scenarios.collect() }
}

fn lead(timing: &Timing, bound: &Bound) -> Lead {
    let mut lead = Lead { bound: timing.scale.time(bound.time), ..Lead::default() };
    let is_a_lead = |cause| !matches!(cause, Cause::Preempted(_));
    let mut shares = Vec::from_iter(bound.shares.iter().filter(|share| is_a_lead(share.cause)));
    shares.sort_by_key(|share| std::cmp::Reverse(share.time));
    for share in shares {
        match share.cause {
            Cause::Operation(actor) => lead.blockers.push((actor, None)),
            Cause::Blocked(actor, data) => lead.blockers.push((actor, Some(data))),
            Cause::Elapsed => lead.elapsed = timing.scale.time(share.time).map_or(0.0, f64::abs),
            Cause::Refresh(actor) => lead.writers.push(actor),
            // No verdict rests on a lead.
            _ => {}
        }
    }
    lead
}
