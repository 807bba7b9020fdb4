//! The zone graph, as the explorer sees it.

mod key;
mod nodes;
mod zeno;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use utran_explore::{Expansion, State, Step, System};

pub use self::nodes::Nodes;
pub use self::zeno::{Probe, Standstill};
use crate::Problem;
use crate::brief::{ABOVE_CAP, ALL_ABOVE_CAP, FAILURE, FAULTY, NO_ROOM};
use crate::constraint::{Case, Clock, ZERO, at_most};
use crate::node::{Amount, Maker, Node, Sight, Target, Transition};
use crate::space::Space;
use crate::zone::{Fate, Seat, Zone};

/// Most nodes are found among those that are remembered, but which are must not show in the work.
const SHARE_OF_MAKING: u64 = 2;
/// Closing this many bounds of a zone is one unit of work.
const BOUNDS_IN_WORK: u64 = 4;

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
    /// By extrapolation, since this was last set to 0.
    bounds_closed: usize,
}

impl<'a> Graph<'a> {
    pub fn new(space: &'a Space, nodes: &'a Nodes, interrupted: &'a AtomicBool) -> Self {
        let maker = Maker::new(space, false, interrupted);
        Self { space, maker, nodes, source: Zone::default(), mover: Mover::default() }
    }
}

impl System for Graph<'_> {
    fn start(&mut self, expansion: &mut Expansion) {
        let push = |number, _: &Zone, state: State| expansion.push(Step { number, ..Step::default() }, state);
        // The zone is one point, and so is not split.
        _ = self.mover.apply(self.space, &Zone::unbounded(std::iter::empty()), &self.space.start, push);
    }

    fn expand(&mut self, state: State, expansion: &mut Expansion) {
        let Self { space, maker, nodes, source, mover } = self;
        let key = key::load(space, state, source);
        let node = node_of(key, |guard| guard.iter().all(|constraint| source.allows(*constraint)), maker, nodes);
        expansion.letter = node.letter;
        expansion.enabled = node.excused;
        expansion.work += node.work / SHARE_OF_MAKING;
        if !source.keep(&node.invariant) {
            return;
        }
        let readings = node.sights.iter().filter_map(|sight| Some((sight.watch, mover.reading(space, source, sight)?)));
        expansion.readings.extend(readings);
        mover.bounds_closed = 0;
        let mut room = space.network.room_for_steps;
        for transition in &node.transitions {
            if transition.taken != 0 && !transition.guard.iter().any(|it| source.allows(it.negated())) {
                expansion.enabled |= transition.taken;
            }
            let applied = mover.apply(space, source, transition, |number, _, state| {
                room = room.saturating_sub(state.key.len() + size_of_val(state.bounds));
                expansion.work += work_of(state) + transition.work / SHARE_OF_MAKING;
                expansion.push(Step { number, taken: transition.taken, owed: 0 }, state);
                expansion.enabled |= if space.brief.is_exacting() { transition.taken } else { 0 };
            });
            if applied.is_err() || room == 0 {
                return expansion.readings.push((FAILURE, if room == 0 { NO_ROOM } else { 0 }));
            }
        }
        expansion.work += mover.bounds_closed as u64 / BOUNDS_IN_WORK;
        if node.is_instant && space.brief.needs_progress {
            let mut probe = Probe::new(key, &node, source);
            let standstill = probe.run(|key, is_wanted| node_of(key, is_wanted, maker, nodes));
            expansion.work += probe.work / SHARE_OF_MAKING;
            expansion.readings.extend(standstill.map(|_| (FAILURE, 0)));
        }
    }
}

/// A node that has every step whose guard is wanted.
fn node_of(key: &[u8], is_wanted: impl Fn(&Case) -> bool, maker: &mut Maker, nodes: &Nodes) -> Arc<Node> {
    let remake = |old: Option<&Node>| {
        maker.node(key, |guard| is_wanted(guard) || old.is_some_and(|old| !old.passed_over.contains(guard)))
    };
    nodes.get(key, |node| !node.passed_over.iter().any(&is_wanted), remake)
}

impl Mover {
    /// A step's number is that of its transition, and above it that of the piece if the target is split.
    pub const BITS_OF_TRANSITION: u32 = 20;
    /// With more, their numbers would not fit.
    const MAX_PIECES: usize = (1 << (u32::BITS - Self::BITS_OF_TRANSITION)) - 1;

    pub fn apply(
        &mut self,
        space: &Space,
        source: &Zone,
        Transition { number, guard, resets, target: Target { key, timing }, .. }: &Transition,
        mut emit: impl FnMut(u32, &Zone, State),
    ) -> Result<(), Problem> {
        if !guard.iter().all(|constraint| source.allows(*constraint)) {
            return Ok(());
        }
        self.guarded.copy_from(source);
        if !self.guarded.keep(guard) {
            return Ok(());
        }
        let may_share = |clock| space.rhythmic[clock as usize] && !timing.stopped.contains(&clock);
        self.target.follow(&self.guarded, resets, &timing.ceilings, may_share, &mut self.origins);
        if timing.lets_time_pass {
            self.target.let_time_pass(&timing.stopped);
        }
        if !self.target.keep(&timing.invariant) {
            return Ok(());
        }
        if space.differences.is_empty() {
            self.bounds_closed += self.target.extrapolate(&timing.ceilings, &mut self.fates);
            emit(*number as u32, &self.target, key::state(space, key, &self.target, &mut self.key));
            return Ok(());
        }
        for (piece, (mut zone, sides)) in
            self.target.split(&space.differences, Self::MAX_PIECES)?.into_iter().enumerate()
        {
            self.bounds_closed += zone.extrapolate(&timing.ceilings, &mut self.fates);
            if zone.keep(&sides) {
                emit(
                    (piece << Self::BITS_OF_TRANSITION | number) as u32,
                    &zone,
                    key::state(space, key, &zone, &mut self.key),
                );
            }
        }
        Ok(())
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
