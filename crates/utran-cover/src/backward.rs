//! The backward coverability algorithm for well-structured transition systems (Abdulla, Čerāns, Jonsson and Tsay,
//! "General Decidability Theorems for Infinite-State Systems", LICS 1996).
//!
//! It grows the upward-closed set of the vectors that can cover a target, by adding the minimal predecessors of its
//! basis until all are subsumed. It alternates between the vectors with the fewest processes, which subsume the most
//! others, and those that are nearest to the start, which lead soonest to a counterexample.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use utran_explore::{Limits, Size};

use crate::invariants::Invariants;
use crate::run::Run;
use crate::system::{Broadcast, Goal, Rule, System};
use crate::trie::Trie;
use crate::vector::{State, Vector};
use crate::{Inconclusive, Proof, Verdict, pairs};

/// The search gives up after this many counterexamples that do not replay.
const MAX_SPURIOUS: usize = 1000;
/// The unreachable pairs are worked out after this many vectors, since most searches end sooner than that would take.
const VECTORS_BEFORE_PAIRS: usize = 300;
const WORK_OF_VECTOR: u64 = 25;
const WORK_BETWEEN_CHECKS: u64 = 1_000_000;

struct Search<'a> {
    system: &'a System,
    goal: &'a Goal,
    limits: Limits<'a>,
    invariants: Invariants<'a>,
    known: Trie,
    /// Each vector comes with the rule that leads from it to an earlier vector, and the number of that one.
    vectors: Vec<(Vector, Option<(usize, usize)>)>,
    /// One queue is ordered by weight, and the other by distance. Each vector is in both, until it has been taken from
    /// one.
    waiting: [BinaryHeap<Reverse<(u64, usize)>>; 2],
    is_taken: Vec<bool>,
    /// This holds, for each state, how many steps a process needs at least to get there.
    distances: Vec<u64>,
    spurious: usize,
    bytes: usize,
    work: u64,
    next_check: u64,
}

/// The result of a part of the search. An `Err` ends the search early, with that verdict.
type Flow = Result<(), Verdict>;

pub fn search(system: &System, goal: &Goal, invariants: Invariants, limits: Limits) -> Verdict {
    let mut search = Search {
        system,
        goal,
        limits,
        invariants,
        known: Trie::new(),
        vectors: Vec::new(),
        waiting: Default::default(),
        is_taken: Vec::new(),
        distances: system.distances().into_iter().map(|it| it.unwrap_or(0)).collect(),
        spurious: 0,
        bytes: 0,
        work: 0,
        next_check: 0,
    };
    match search.run() {
        Err(verdict) => verdict,
        Ok(()) if search.spurious > 0 => Verdict::Undecided(Inconclusive::Spurious),
        Ok(()) => {
            let Search { known, vectors, invariants, .. } = search;
            let is_least = |vector: &Vector| !known.strictly_subsumes(vector, &mut 0) && !invariants.exclude(vector);
            let basis = Some(vectors.into_iter().map(|(vector, _)| vector).filter(is_least).collect());
            Verdict::Holds(Proof { basis, invariants: invariants.found })
        }
    }
}

impl Search<'_> {
    fn run(&mut self) -> Flow {
        let system = self.system;
        let no_broadcast = Broadcast::default();
        let producers = Producers::new(system);
        self.goal.targets.iter().flat_map(|target| target.vectors()).try_for_each(|vector| self.offer(vector, None))?;
        for turn in 0.. {
            let Some(number) = self.take(turn) else { break };
            if turn == VECTORS_BEFORE_PAIRS && self.invariants.are_wanted {
                self.add_unreachable_pairs();
            }
            let vector = self.vectors[number].0.clone();
            if self.known.strictly_subsumes(&vector, &mut self.work)
                || self.invariants.exclude(&vector)
                || self.invariants.infer(&vector, &mut self.work)
            {
                continue;
            }
            for position in producers.of(&vector) {
                let Rule { needs, gives, broadcast, name: _ } = &system.rules[position];
                let broadcast = broadcast.map_or(&no_broadcast, |broadcast| &system.broadcasts[broadcast]);
                self.add_predecessors(broadcast, needs, &vector.minus(gives), (position, number))?;
            }
        }
        Ok(())
    }

    fn take(&mut self, turn: usize) -> Option<usize> {
        let queue = &mut self.waiting[usize::from(turn % 4 == 3)];
        let mut numbers = std::iter::from_fn(|| queue.pop()).map(|Reverse((_, number))| number);
        numbers.find(|number| !std::mem::replace(&mut self.is_taken[*number], true))
    }

    fn add_unreachable_pairs(&mut self) {
        for pair in pairs::impossible(self.system, &self.invariants) {
            if !self.known.subsumes(&pair, &mut self.work) && !self.invariants.exclude(&pair) {
                self.known.insert(&pair);
                self.vectors.push((pair, None));
                self.is_taken.push(true);
            }
        }
    }

    /// Offers each minimal vector that has what a rule needs, and receivers that cover `wanted` after the broadcast.
    fn add_predecessors(
        &mut self,
        broadcast: &Broadcast,
        needs: &Vector,
        wanted: &Vector,
        step: (usize, usize),
    ) -> Flow {
        // Each item has the receivers so far, the next entry of `wanted`, and its first source that may send more.
        let mut partial = vec![(Vector::default(), 0, 0)];
        while let Some((mut others, mut entry, mut first)) = partial.pop() {
            let open = loop {
                let Some((state, count)) = wanted.get(entry) else { break None };
                let sources = broadcast.sources(state);
                let missing =
                    sources.iter().fold(*count, |missing, source| missing.saturating_sub(others.count(*source)));
                match sources[first..] {
                    _ if missing == 0 => {}
                    [last] => {
                        others.add(last, missing.div_ceil(sources.iter().filter(|it| **it == last).count() as u32))
                    }
                    _ => break Some(sources),
                }
                entry += 1;
                first = 0;
            };
            let vector = others.plus(needs);
            match open {
                None => self.offer(vector, Some(step))?,
                Some(sources) if self.is_new(&vector)? => {
                    let more = |nth: usize| (others.plus(&Vector::of([sources[nth]])), entry, nth);
                    partial.extend((first..sources.len()).map(more));
                }
                Some(_) => {}
            }
        }
        Ok(())
    }

    fn is_new(&mut self, vector: &Vector) -> Result<bool, Verdict> {
        self.work += WORK_OF_VECTOR + self.invariants.found.len() as u64;
        if self.work >= self.next_check {
            self.next_check = self.work + WORK_BETWEEN_CHECKS;
            let size = Size { states: self.vectors.len() as u64, waiting: 0, work: self.work, arcs: 0 };
            if let Some(cutoff) = self.limits.cutoff(size, self.bytes + self.known.bytes()) {
                return Err(Verdict::Undecided(Inconclusive::Cutoff(cutoff, size)));
            }
        }
        Ok(!self.known.subsumes(vector, &mut self.work) && !self.invariants.exclude(vector))
    }

    fn offer(&mut self, vector: Vector, step: Option<(usize, usize)>) -> Flow {
        if !self.is_new(&vector)? {
            return Ok(());
        }
        if self.system.can_start_with(&vector) {
            let rules = std::iter::successors(step, |(_, later)| self.vectors[*later].1).map(|(rule, _)| rule);
            self.spurious += 1;
            // One that does not replay is not kept, since it would hide the greater ones that might.
            return match Run::replay(self.system, self.goal, &vector, rules) {
                Some(run) => Err(Verdict::Violated(run)),
                None if self.spurious == MAX_SPURIOUS => Err(Verdict::Undecided(Inconclusive::Spurious)),
                None => Ok(()),
            };
        }
        self.known.insert(&vector);
        self.bytes += 96 + size_of_val(&*vector);
        let distance = vector.iter().map(|&(state, count)| self.distances[state as usize] * u64::from(count)).sum();
        for (queue, key) in self.waiting.iter_mut().zip([vector.weight(), distance]) {
            queue.push(Reverse((key, self.vectors.len())));
        }
        self.is_taken.push(false);
        self.vectors.push((vector, step));
        Ok(())
    }
}

/// An index of the rules that can bring processes into a state. A predecessor by any other rule is subsumed.
struct Producers {
    by_output: Vec<Vec<usize>>,
    /// This holds, for each state, the broadcasts that bring receivers there.
    broadcasts: Vec<Vec<usize>>,
    by_broadcast: Vec<Vec<usize>>,
}

impl Producers {
    fn new(system: &System) -> Self {
        let mut by_output = vec![Vec::new(); system.states.len()];
        let mut broadcasts = vec![Vec::new(); system.states.len()];
        let mut by_broadcast = vec![Vec::new(); system.broadcasts.len()];
        for (position, rule) in system.rules.iter().enumerate() {
            rule.gives.minus(&rule.needs).states().for_each(|state| by_output[state as usize].push(position));
            rule.broadcast.into_iter().for_each(|broadcast| by_broadcast[broadcast].push(position));
        }
        for (number, broadcast) in system.broadcasts.iter().enumerate() {
            broadcast.gainers().for_each(|state: State| broadcasts[state as usize].push(number));
        }
        Self { by_output, broadcasts, by_broadcast }
    }

    fn of(&self, vector: &Vector) -> Vec<usize> {
        let senders = |state: State| self.broadcasts[state as usize].iter().flat_map(|it| &self.by_broadcast[*it]);
        let mut rules = Vec::from_iter(
            vector.states().flat_map(|state| self.by_output[state as usize].iter().chain(senders(state))).copied(),
        );
        rules.sort_unstable();
        rules.dedup();
        rules
    }
}
