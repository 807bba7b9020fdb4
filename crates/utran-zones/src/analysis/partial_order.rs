//! What each edge can affect, for partial-order reduction and for fusing chains of committed steps.
//!
//! The reduction uses ample sets of one step, as in Peled, "All from one, one for all: on model checking using
//! representatives" (CAV 1993): an invisible step that is independent of all others is explored alone.

use std::collections::BTreeSet;

use utran_automata::LocationKind;
use utran_automata::model::{Edge, Process, Term};

use super::Accesses;
use crate::network::Network;

#[derive(Clone, Copy)]
pub struct EdgeEffects {
    /// The edge may change what an invariant says, or set a clock that one reads.
    pub affects_invariants: bool,
    /// The edge may change what a goal or a proposition sees.
    pub is_visible: bool,
    /// The edge is an ample set on its own. It leaves a committed location and concerns no other process, like an
    /// observer's return to rest. It stays enabled until it is taken, and taking it first leaves the others all that
    /// they could do, so no other order needs to be explored.
    pub is_ample: bool,
}

/// Returns the effects of each edge, by process and edge. `asked` has every term that the questions evaluate.
pub fn edge_effects(network: &Network, accesses: &Accesses, asked: &[&Term]) -> Vec<Vec<EdgeEffects>> {
    let model = &network.model;
    let locations = model.processes.iter().flat_map(|process| &process.locations);
    let invariants = accesses.of(locations.flat_map(|at| &at.invariant));
    let questions = accesses.of(asked.iter().copied());
    let mut tested = BTreeSet::new();
    let mut visible = BTreeSet::new();
    model.walk(|term| tested.extend(tested_location(term)));
    asked.iter().for_each(|term| term.walk(|term| visible.extend(tested_location(term))));
    let writers =
        Vec::from_iter(model.processes.iter().map(|it| accesses.of(it.edges.iter().flat_map(|edge| &edge.updates))));

    let of_process = |(number, process): (usize, &Process)| {
        let leaving = |location: usize| process.locations[location].edges.iter().map(|it| (*it, &process.edges[*it]));
        let decides_alone = |(position, edge): (usize, &Edge)| {
            let guard = accesses.of(&edge.guard);
            let mut others = writers.iter().enumerate().filter(|(other, _)| *other != number);
            edge.sync.is_none()
                && !network.guards[number][position].tests_clocks()
                && guard.looks_at.is_empty()
                && (guard.reads.is_empty() || !others.any(|(_, other)| other.changes(&guard)))
        };
        let of_edge = |edge: &Edge| {
            let ends = [edge.source, edge.target];
            let updates = accesses.of(&edge.updates);
            let [source, target] = ends.map(|location| &process.locations[location]);
            let is_among = |locations: &BTreeSet<_>| ends.iter().any(|at| locations.contains(&(number, *at)));
            let affects_invariants = source.invariant.is_some()
                || target.invariant.is_some()
                || updates.changes(&invariants)
                || is_among(&tested);
            let is_visible = updates.changes(&questions) || is_among(&visible) || is_among(&tested);
            let is_ample = (source.kind, target.kind) == (LocationKind::Committed, LocationKind::Normal)
                && !(affects_invariants || is_visible || source.is_midway || model.has_priorities())
                && edge.updates.is_empty()
                && !leaving(edge.target).any(|(_, edge)| model.hears_broadcast(edge))
                && leaving(edge.source).all(decides_alone);
            EdgeEffects { affects_invariants, is_visible, is_ample }
        };
        Vec::from_iter(process.edges.iter().map(of_edge))
    };
    model.processes.iter().enumerate().map(of_process).collect()
}

fn tested_location(term: &Term) -> Option<(usize, usize)> {
    if let Term::At { process, location } = term { Some((*process, *location)) } else { None }
}
