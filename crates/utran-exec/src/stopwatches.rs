//! Stopwatches, which are clocks that stand still in some locations.
//!
//! While a clock is stopped, its slot holds its value in place of its origin. Either is the time less the other, so
//! one instruction stops it and starts it, and time still passes for free.

use utran_automata::Model;
use utran_automata::model::{Place, Process, Storage, Term};

/// Returns the first process with a clock that might be read while it is stopped, which this encoding cannot allow.
pub fn first_exposed(model: &Model) -> Option<&Process> {
    let is_exposed = |number: usize, process: &Process| {
        process.locations.iter().any(|location| {
            let Some(clock) = &location.stopped else { return false };
            let is_own =
                clock.variable.is_some_and(|variable| model.variables[variable].storage == Storage::Local(number));
            let guards = location.edges.iter().filter_map(|&edge| process.edges[edge].guard.as_ref());
            !is_own || guards.chain(&location.invariant).any(|term| model.reads_clocks(term))
        })
    };
    model
        .processes
        .iter()
        .enumerate()
        .find(|(number, process)| is_exposed(*number, process))
        .map(|(_, process)| process)
}

/// Replaces the stopped clocks of a process by updates that stop and start them.
pub(crate) fn lower(Process { locations, edges, .. }: &mut Process) {
    let flip = |clock: &Place| Term::Store(clock.clone(), Term::Clock(clock.clone()).into());
    for edge in edges {
        edge.updates.splice(..0, locations[edge.source].stopped.as_ref().map(flip));
        edge.updates.extend(locations[edge.target].stopped.as_ref().map(flip));
    }
    for location in locations {
        // This lets the last state of a run hold origins alone.
        location.at_horizon.splice(..0, location.stopped.take().as_ref().map(flip));
    }
}
