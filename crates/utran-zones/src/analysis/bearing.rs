//! What each edge has a bearing on, so that chains of committed steps take little work and few orders.

use std::collections::BTreeSet;

use utran_automata::LocationKind;
use utran_automata::model::{Edge, Process, Term};

use super::Accesses;
use crate::network::Network;

#[derive(Clone, Copy)]
pub struct Bearing {
    /// It may change what an invariant says, or set a clock that one reads.
    pub on_invariants: bool,
    /// It may change what a question sees.
    pub on_questions: bool,
    /// It ends a process's commitment and concerns nobody else, like an observer's return to rest. It stays enabled
    /// until it is taken, and taking it first leaves the others all that they could do. So that order stands for all.
    pub is_aside: bool,
}

/// By process and edge. `asked` is all that the questions read.
pub fn bearings(network: &Network, accesses: &Accesses, asked: &[&Term]) -> Vec<Vec<Bearing>> {
    let model = &network.model;
    let locations = model.processes.iter().flat_map(|process| &process.locations);
    let invariants = accesses.of(locations.flat_map(|at| &at.invariant));
    let questions = accesses.of(asked.iter().copied());
    let mut tested = BTreeSet::new();
    let mut watched = BTreeSet::new();
    model.walk(|term| tested.extend(tested_location(term)));
    asked.iter().for_each(|term| term.walk(|term| watched.extend(tested_location(term))));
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
        let bearing = |edge: &Edge| {
            let ends = [edge.source, edge.target];
            let updates = accesses.of(&edge.updates);
            let [source, target] = ends.map(|location| &process.locations[location]);
            let is_among = |locations: &BTreeSet<_>| ends.iter().any(|at| locations.contains(&(number, *at)));
            let on_invariants = source.invariant.is_some()
                || target.invariant.is_some()
                || updates.changes(&invariants)
                || is_among(&tested);
            let on_questions = updates.changes(&questions) || is_among(&watched) || is_among(&tested);
            let is_aside = (source.kind, target.kind) == (LocationKind::Committed, LocationKind::Normal)
                && !(on_invariants || on_questions || source.is_midway || model.has_priorities())
                && edge.updates.is_empty()
                && !leaving(edge.target).any(|(_, edge)| model.hears_broadcast(edge))
                && leaving(edge.source).all(decides_alone);
            Bearing { on_invariants, on_questions, is_aside }
        };
        Vec::from_iter(process.edges.iter().map(bearing))
    };
    model.processes.iter().enumerate().map(of_process).collect()
}

fn tested_location(term: &Term) -> Option<(usize, usize)> {
    if let Term::At { process, location } = term { Some((*process, *location)) } else { None }
}
