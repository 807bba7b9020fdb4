//! The zone graph, as the explorer sees it.

mod key;
mod nodes;

use std::hash::BuildHasher;

use foldhash::HashSet;
use foldhash::fast::FixedState;
use utran_explore::{Expansion, State, Step, System};

pub use self::nodes::Nodes;
use crate::brief::{ABOVE_CAP, ALL_ABOVE_CAP, FAILURE, FAULTY};
use crate::constraint::{Case, Clock, ZERO, at_most};
use crate::node::{Amount, Maker, Node, Sight, Target, Transition};
use crate::space::Space;
use crate::zone::{Fate, Seat, Zone};

/// The states that are looked at to see whether time can go on from one.
const MAX_PROBED: usize = 2000;
/// Most nodes are found among those that are remembered, but which are must not show in the work.
const SHARE_OF_MAKING: u64 = 2;

pub struct Graph<'a> {
    space: &'a Space,
    maker: Maker<'a>,
    nodes: &'a Nodes,
    source: Zone,
    mover: Mover,
}

/// Applies transitions to zones.
#[derive(Default)]
pub struct Mover {
    guarded: Zone,
    target: Zone,
    origins: Vec<Seat>,
    fates: Vec<Fate>,
    key: Vec<u8>,
}

impl<'a> Graph<'a> {
    pub fn new(space: &'a Space, nodes: &'a Nodes) -> Self {
        Self { space, maker: Maker::new(space, false), nodes, source: Zone::default(), mover: Mover::default() }
    }

    /// Returns whether time can pass here or in a successor.
    fn successors(&mut self, state: State, expansion: &mut Expansion) -> bool {
        let Self { space, maker, nodes, source, mover, .. } = self;
        let key = key::load(space, state, source);
        let may_allow = |guard: &Case| guard.iter().all(|constraint| source.allows(*constraint));
        let remake = |old: Option<&Node>| {
            maker.node(key, |guard| may_allow(guard) || old.is_some_and(|old| !old.passed_over.contains(guard)))
        };
        let node = nodes.get(key, |node| !node.passed_over.iter().any(may_allow), remake);
        (expansion.letter, expansion.enabled) = (node.letter, node.excused);
        expansion.work += node.work / SHARE_OF_MAKING;
        if !source.keep(&node.invariant) {
            return true;
        }
        let readings = node.sights.iter().filter_map(|sight| Some((sight.watch, mover.reading(space, source, sight)?)));
        expansion.readings.extend(readings);
        let mut lets_time_pass = !node.is_instant;
        for transition in &node.transitions {
            if transition.taken != 0 && !transition.guard.iter().any(|it| source.allows(it.negated())) {
                expansion.enabled |= transition.taken;
            }
            mover.apply(space, source, transition, |number, _, state| {
                expansion.work += work_of(state) + transition.work / SHARE_OF_MAKING;
                expansion.push(Step { number, taken: transition.taken, owed: 0 }, state);
                expansion.enabled |= if space.brief.is_exacting() { transition.taken } else { 0 };
                lets_time_pass |= !transition.target.timing.is_instant();
            });
        }
        lets_time_pass
    }

    /// Whether no time passes on any path from these successors, though each path goes on. It is enough that one state
    /// of a trap says so, and that is left to the one with the greatest hash.
    fn is_trap(&mut self, state: State, expansion: &mut Expansion) -> bool {
        let hash = |state: State| FixedState::default().hash_one(state.key);
        let own = hash(state);
        let leads_higher = |expansion: &Expansion| expansion.successors.iter().any(|next| hash(next) > own);
        if leads_higher(expansion) {
            return false;
        }
        let owned = |state: State| (state.key.to_vec(), state.bounds.to_vec());
        let mut waiting = Vec::from_iter(expansion.successors.iter().map(owned));
        let (mut seen, mut probe) = (HashSet::from_iter(waiting.iter().cloned()), Expansion::default());
        while let Some((key, bounds)) = waiting.pop() {
            probe.clear();
            let lets_time_pass = self.successors(State { key: &key, bounds: &bounds }, &mut probe);
            expansion.work += probe.work;
            if lets_time_pass || probe.steps.is_empty() || leads_higher(&probe) || seen.len() > MAX_PROBED {
                return false;
            }
            waiting.extend(probe.successors.iter().map(owned).filter(|state| seen.insert(state.clone())));
        }
        !seen.is_empty()
    }
}

impl System for Graph<'_> {
    fn start(&mut self, expansion: &mut Expansion) {
        if let Ok(start) = self.maker.start() {
            let push = |number, _: &Zone, state: State| expansion.push(Step { number, ..Step::default() }, state);
            self.mover.apply(self.space, &Zone::unbounded(std::iter::empty()), &start, push);
        }
    }

    fn expand(&mut self, state: State, expansion: &mut Expansion) {
        if !self.successors(state, expansion) && self.space.brief.needs_progress && self.is_trap(state, expansion) {
            expansion.readings.push((FAILURE, 0));
        }
    }
}

impl Mover {
    /// A step's number is that of its transition, and above it that of the piece if the target is split.
    pub const BITS_OF_TRANSITION: u32 = 20;

    pub fn apply(
        &mut self,
        space: &Space,
        source: &Zone,
        Transition { number, guard, resets, target: Target { key, timing }, .. }: &Transition,
        mut emit: impl FnMut(u32, &Zone, State),
    ) {
        if !guard.iter().all(|constraint| source.allows(*constraint)) {
            return;
        }
        self.guarded.copy_from(source);
        if !self.guarded.keep(guard) {
            return;
        }
        let may_share = |clock| space.rhythmic[clock as usize] && !timing.stopped.contains(&clock);
        self.target.follow(&self.guarded, resets, &timing.ceilings, may_share, &mut self.origins);
        if timing.lets_time_pass {
            self.target.let_time_pass(&timing.stopped);
        }
        if !self.target.keep(&timing.invariant) {
            return;
        }
        if space.differences.is_empty() {
            self.target.extrapolate(&timing.ceilings, &mut self.fates);
            return emit(*number as u32, &self.target, key::state(space, key, &self.target, &mut self.key));
        }
        for (piece, (mut zone, sides)) in self.target.split(&space.differences).into_iter().enumerate() {
            zone.extrapolate(&timing.ceilings, &mut self.fates);
            if zone.keep(&sides) {
                emit(
                    (piece << Self::BITS_OF_TRANSITION | number) as u32,
                    &zone,
                    key::state(space, key, &zone, &mut self.key),
                );
            }
        }
    }

    pub fn reading(&mut self, space: &Space, zone: &Zone, Sight { case, amount, .. }: &Sight) -> Option<i64> {
        if !case.iter().all(|constraint| zone.allows(*constraint)) {
            return None;
        }
        self.guarded.copy_from(zone);
        let cap = |clock: &Clock| space.caps.get(clock).copied().unwrap_or(0);
        self.guarded.keep(case).then(|| match amount {
            Amount::Fixed(value) => *value,
            Amount::Failure(_) => FAULTY,
            Amount::Most(clock) => {
                self.guarded.bound(*clock, ZERO).filter(|it| *it <= at_most(cap(clock))).map_or(ABOVE_CAP, i64::from)
            }
            Amount::Least(clock) => self
                .guarded
                .bound(ZERO, *clock)
                .filter(|it| *it >= at_most(-cap(clock)))
                .map_or(ALL_ABOVE_CAP, i64::from),
        })
    }
}

fn work_of(State { key, bounds }: State) -> u64 {
    (100 + key.len() + 5 * bounds.len()) as u64
}
