//! The emptiness check for generalised Büchi acceptance with fairness: it looks for a reachable cycle that is fair and
//! has a step of every acceptance set.
//!
//! The strongly connected components (SCCs) are tested one after another, as Tarjan's algorithm finds them. Fairness is
//! handled as by Latvala and Heljanko, "Coping with strong fairness" (Fundamenta Informaticae, 2000): an SCC is tested
//! as a whole, and split again only where a strongly fair class is enabled and never moves.
//!
//! States are compared for equality here, since subsumption would not preserve cycles.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::ops::{ControlFlow, Range};

use foldhash::{HashMap, HashSet};

use super::scc::Tarjan;
use crate::store::{Id, Interner};
use crate::{Cutoff, Expansion, Limits, Size, Step, System};

const WORK_OF_ARC: u64 = 200;
const WORK_BETWEEN_CHECKS: u64 = 5_000_000;

/// Three sets of fairness classes, as bits. Each says when a class must take infinitely many steps.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Fairness {
    /// Such a class must do so if it is enabled all the time from some point on.
    pub weak: u64,
    /// Such a class must do so if it is enabled infinitely often.
    pub strong: u64,
    /// Such a class must always do so.
    pub unconditional: u64,
}

/// An infinite run, as a stem and a cycle of the numbers of steps. The stem begins with the number of an initial state.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Lasso {
    pub stem: Vec<u32>,
    pub cycle: Vec<u32>,
}

/// The result of a search for a run.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Outcome {
    Found(Lasso),
    /// A monitor observes this value at the end of this path.
    Observed {
        monitor: usize,
        value: i64,
        path: Vec<u32>,
    },
    /// There is no such run.
    Exhausted,
    Cutoff(Cutoff),
}

impl Lasso {
    /// Returns whether the run comes to a state that has no successor.
    pub fn ends(&self) -> bool {
        self.cycle.contains(&Step::STAY)
    }
}

struct Graph<S> {
    system: S,
    interner: Interner,
    /// The first vertex is no state, and leads to the initial ones.
    vertices: Vec<Vertex>,
    edges: Vec<(Step, Id)>,
    expansion: Expansion,
    size: Size,
}

#[derive(Clone, Default)]
struct Vertex {
    edges: Range<usize>,
    enabled: u64,
}

const ROOT: Id = 0;

/// Looks for a fair, accepting run of the system. It ends early at the first state in which a monitor observes
/// anything.
pub fn find_lasso(system: impl System, fairness: Fairness, limits: Limits) -> (Outcome, Size) {
    let mut graph = Graph {
        system,
        interner: Interner::default(),
        vertices: vec![Vertex::default()],
        edges: Vec::new(),
        expansion: Expansion::default(),
        size: Size::default(),
    };
    let (ControlFlow::Break(outcome) | ControlFlow::Continue(outcome)) = graph.search(fairness, limits);
    (outcome, graph.size)
}

impl<S: System> Graph<S> {
    fn search(&mut self, fairness: Fairness, limits: Limits) -> ControlFlow<Outcome, Outcome> {
        let mut tarjan = Tarjan::default();
        tarjan.start_from(ROOT);
        while let Some(component) = tarjan.next(|vertex, nth| {
            if nth == 0 {
                self.unfold(vertex, limits)?;
            }
            ControlFlow::Continue(self.edges_of(vertex).get(nth).map(|(_, end)| *end))
        })? {
            if let Some(fair) = self.fair_accepting_part(component, fairness) {
                return ControlFlow::Break(Outcome::Found(self.lasso(&fair, fairness)));
            }
        }
        ControlFlow::Continue(Outcome::Exhausted)
    }

    fn unfold(&mut self, vertex: Id, limits: Limits) -> ControlFlow<Outcome> {
        self.expansion.clear();
        match vertex {
            ROOT => self.system.start(&mut self.expansion),
            _ => self.system.expand(self.interner.states.get(vertex as usize - 1), &mut self.expansion),
        }
        if limits.is_interrupted() {
            return ControlFlow::Break(Outcome::Cutoff(Cutoff::Stopped));
        } else if let Some(&(monitor, value)) = self.expansion.observations.first() {
            let path = numbers(&self.route(ROOT, |_| true, |_, end| end == vertex));
            return ControlFlow::Break(Outcome::Observed { monitor, value, path });
        }
        let first = self.edges.len();
        self.edges.extend(self.expansion.iter().map(|(step, state)| (step, self.interner.number(state).0 + 1)));
        self.vertices.resize(self.interner.states.len() + 1, Vertex::default());
        self.vertices[vertex as usize] = Vertex { edges: first..self.edges.len(), enabled: self.expansion.enabled };

        let before = self.size;
        let work = before.work + self.expansion.work + WORK_OF_ARC * self.expansion.steps.len() as u64;
        let states = self.interner.states.len() as u64;
        let waiting = before.waiting + (states - before.states) - u64::from(vertex != ROOT);
        self.size = Size { states, arcs: self.edges.len() as u64, waiting, work };
        // Tarjan's stacks take about as much as the vertices.
        let bytes = self.interner.bytes() + 2 * size_of_val(&*self.vertices) + size_of_val(&*self.edges);
        let is_time_to_check = before.work / WORK_BETWEEN_CHECKS < work / WORK_BETWEEN_CHECKS;
        let cutoff = is_time_to_check.then(|| limits.cutoff(self.size, bytes)).flatten();
        cutoff.map_or(ControlFlow::Continue(()), |cutoff| ControlFlow::Break(Outcome::Cutoff(cutoff)))
    }

    fn edges_of(&self, vertex: Id) -> &[(Step, Id)] {
        &self.edges[self.vertices[vertex as usize].edges.clone()]
    }

    fn enabled(&self, vertex: Id) -> u64 {
        self.vertices[vertex as usize].enabled
    }

    /// Returns a strongly connected part of the SCC in which a cycle through every edge is fair and accepting, if there
    /// is one.
    fn fair_accepting_part(&self, component: Vec<Id>, fairness: Fairness) -> Option<HashSet<Id>> {
        if matches!(component[..], [only] if self.edges_of(only).iter().all(|(_, end)| *end != only)) {
            return None;
        }
        let members = HashSet::from_iter(component.iter().copied());
        let (taken, always_postponed) =
            self.steps_within(&members).fold((0, u64::MAX), |all, step| (all.0 | step.taken, all.1 & step.postponed));
        let ever_disabled = component.iter().fold(0, |classes, vertex| classes | !self.enabled(*vertex));
        // Generalised Büchi acceptance: for each `until`, some step of the cycle does not postpone it.
        let is_accepting = always_postponed == 0;
        let is_unconditionally_fair = fairness.unconditional & !taken == 0;
        let is_weakly_fair = fairness.weak & !(taken | ever_disabled) == 0;
        if !(is_accepting && is_unconditionally_fair && is_weakly_fair) {
            return None;
        }
        // Strong fairness: a cycle must keep out of the states that enable a class which it never takes.
        let rest = Vec::from_iter(
            component.into_iter().filter(|vertex| self.enabled(*vertex) & fairness.strong & !taken == 0),
        );
        if rest.len() == members.len() {
            return Some(members);
        }
        self.components_among(&rest).into_iter().find_map(|part| self.fair_accepting_part(part, fairness))
    }

    fn steps_within(&self, members: &HashSet<Id>) -> impl Iterator<Item = Step> {
        let edges = members.iter().flat_map(|vertex| self.edges_of(*vertex));
        edges.filter(|(_, end)| members.contains(end)).map(|(step, _)| *step)
    }

    fn components_among(&self, vertices: &[Id]) -> Vec<Vec<Id>> {
        let positions = HashMap::from_iter(vertices.iter().copied().zip(0..));
        // An edge that leaves them becomes a loop, which joins nothing.
        let successor = |position: Id, nth: usize| {
            let edge = self.edges_of(vertices[position as usize]).get(nth);
            ControlFlow::<Infallible, _>::Continue(edge.map(|(_, end)| *positions.get(end).unwrap_or(&position)))
        };
        let mut tarjan = Tarjan::default();
        let mut found = Vec::new();
        for root in 0..vertices.len() as Id {
            tarjan.start_from(root);
            while let ControlFlow::Continue(Some(part)) = tarjan.next(successor) {
                found.push(part.into_iter().map(|position| vertices[position as usize]).collect());
            }
        }
        found
    }

    /// Builds a lasso through the part. It goes to the nearest step that serves an open fairness class or acceptance
    /// set, until none is open.
    fn lasso(&self, part: &HashSet<Id>, fairness: Fairness) -> Lasso {
        let stem = self.route(ROOT, |_| true, |_, end| part.contains(&end));
        let entry = stem.last().map_or(ROOT, |(_, end)| *end);
        let (taken, ever_postponed) =
            self.steps_within(part).fold((0, 0), |all, step| (all.0 | step.taken, all.1 | step.postponed));
        let mut open = [ever_postponed, (fairness.unconditional | fairness.strong) & taken, fairness.weak];
        let after = |[postponed, to_take, weak]: [u64; 3], step: Step, end: Id| {
            [postponed & step.postponed, to_take & !step.taken, weak & !step.taken & self.enabled(end)]
        };
        let mut cycle = Vec::new();
        let mut at = entry;
        while open != [0; 3] || at != entry || cycle.is_empty() {
            let helps = |step, end| if open == [0; 3] { end == entry } else { after(open, step, end) != open };
            for (step, end) in self.route(at, |vertex| part.contains(&vertex), helps) {
                open = after(open, step, end);
                at = end;
                cycle.push(step.number);
            }
        }
        Lasso { stem: numbers(&stem), cycle }
    }

    /// Returns a shortest path through allowed vertices whose last edge passes `is_last`.
    fn route(&self, from: Id, is_allowed: impl Fn(Id) -> bool, is_last: impl Fn(Step, Id) -> bool) -> Vec<(Step, Id)> {
        let mut came_from = HashMap::<Id, (Step, Id)>::default();
        let mut queue = VecDeque::from([from]);
        while let Some(mut at) = queue.pop_front() {
            for &(step, end) in self.edges_of(at).iter().filter(|(_, end)| is_allowed(*end)) {
                if is_last(step, end) {
                    let mut route = vec![(step, end)];
                    while let Some(&(step, before)) = came_from.get(&at) {
                        route.push((step, std::mem::replace(&mut at, before)));
                    }
                    route.reverse();
                    return route;
                } else if end != from && !came_from.contains_key(&end) {
                    came_from.insert(end, (step, at));
                    queue.push_back(end);
                }
            }
        }
        Vec::new()
    }
}

fn numbers(route: &[(Step, Id)]) -> Vec<u32> {
    route.iter().map(|(step, _)| step.number).collect()
}
