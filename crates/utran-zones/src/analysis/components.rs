//! Independent components: sets of processes that share no channel and no variable with the rest.
//!
//! The rest can only hold a component back, by stopping time or by going first. So what a component cannot do on its
//! own, it cannot do in the whole model.

use std::collections::BTreeSet;

use petgraph::unionfind::UnionFind;
use utran_automata::Model;
use utran_automata::model::{Location, Term};

use super::{Accesses, Footprint};

pub struct Components {
    /// Its elements are the processes, then the declarations of channels, and then the ranges of slots that are
    /// written.
    joined: UnionFind<usize>,
    written: Vec<(u32, u32)>,
    processes: usize,
    first_written: usize,
}

impl Components {
    /// Finds the components. All that one of the `questions` looks at is put into the same component.
    pub fn new<'a>(model: &Model, accesses: &Accesses, questions: impl Iterator<Item = &'a Footprint>) -> Self {
        let of_processes = Vec::from_iter(model.processes.iter().map(|process| {
            let mut access = Footprint::default();
            for location in &process.locations {
                for term in
                    location.invariant.iter().chain(location.flows.iter().flat_map(|it| [&it.condition, &it.rate]))
                {
                    accesses.add(term, &mut access);
                }
                let clocks = location.stopped.iter().chain(location.flows.iter().map(|flow| &flow.clock));
                clocks.for_each(|clock| accesses.add(&Term::Address(clock.clone()), &mut access));
            }
            for edge in &process.edges {
                let terms = edge.guard.iter().chain(edge.sync.iter().map(|sync| &sync.channel)).chain(&edge.updates);
                terms.for_each(|term| accesses.add(term, &mut access));
            }
            access
        }));
        let written = merged(of_processes.iter().flat_map(|access| &access.writes).copied().collect());
        let processes = model.processes.len();
        let first_written = model.processes.len() + model.channels.len();
        let mut components =
            Self { joined: UnionFind::new(first_written + written.len()), written, processes, first_written };
        for (number, (process, access)) in model.processes.iter().zip(&of_processes).enumerate() {
            let channels = process.edges.iter().filter_map(|edge| Some(processes + edge.sync.as_ref()?.declaration));
            components.join([number].into_iter().chain(channels).chain(components.touched(access)).collect());
        }
        questions.for_each(|access| components.join(components.touched(access).collect()));
        components
    }

    pub fn all(&self) -> BTreeSet<usize> {
        (0..self.processes).map(|process| self.joined.find(process)).collect()
    }

    /// Returns the component of a question that was given to [`Self::new`].
    pub fn of(&self, access: &Footprint) -> usize {
        self.joined.find(self.touched(access).next().unwrap_or(0))
    }

    /// Returns the model in which all processes outside the component do nothing.
    pub fn alone(&self, model: &Model, component: usize) -> Model {
        let mut model = model.clone();
        for (_, other) in
            model.processes.iter_mut().enumerate().filter(|(number, _)| self.joined.find(*number) != component)
        {
            other.locations = vec![Location::default()];
            other.edges = Vec::new();
        }
        model
    }

    fn touched(&self, access: &Footprint) -> impl Iterator<Item = usize> {
        let overlapping = access.reads.iter().chain(&access.writes).flat_map(|&(first, end)| {
            self.written.partition_point(|it| it.1 <= first)..self.written.partition_point(|it| it.0 < end)
        });
        access.looks_at.iter().copied().chain(overlapping.map(|position| self.first_written + position))
    }

    fn join(&mut self, members: Vec<usize>) {
        for pair in members.windows(2) {
            self.joined.union(pair[0], pair[1]);
        }
    }
}

/// Merges the ranges that overlap.
fn merged(extents: BTreeSet<(u32, u32)>) -> Vec<(u32, u32)> {
    let mut merged = Vec::<(u32, u32)>::new();
    for (first, end) in extents {
        match merged.last_mut() {
            Some(last) if first < last.1 => last.1 = last.1.max(end),
            _ => merged.push((first, end)),
        }
    }
    merged
}
