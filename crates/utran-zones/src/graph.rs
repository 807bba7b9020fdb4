//! The zone graph, as the explorer sees it.
//!
//! A key is the packed discrete state, a bit for each clock that the zone lists, and the differences of the metronomes.

use foldhash::{HashMap, HashSet};
use utran_explore::{Expansion, State, Step, System};

use crate::brief::{ABOVE_CAP, ALL_ABOVE_CAP, FAILURE, FAULTY};
use crate::constraint::{Clock, ZERO, at_most, sum};
use crate::node::{Amount, Maker, Node, Sight, Transition};
use crate::space::Space;
use crate::zone::Zone;

/// The states that are looked at to see whether time can go on from one.
const MAX_PROBED: usize = 2000;
/// Most nodes are found among those that are remembered, but which are must not show in the work.
const SHARE_OF_MAKING: u64 = 2;

pub struct Graph<'a> {
    space: &'a Space,
    maker: Maker<'a>,
    nodes: HashMap<Box<[u8]>, Node>,
    bytes_of_nodes: usize,
    room_for_nodes: usize,
    source: Zone,
    mover: Mover,
}

/// Applies transitions to zones.
#[derive(Default)]
pub struct Mover {
    guarded: Zone,
    target: Zone,
    rows: Vec<(usize, i32)>,
    key: Vec<u8>,
}

impl<'a> Graph<'a> {
    /// It remembers nodes in up to `room` bytes.
    pub fn new(space: &'a Space, room: usize) -> Self {
        let (nodes, source, mover) = Default::default();
        Self { space, maker: Maker::new(space, false), nodes, bytes_of_nodes: 0, room_for_nodes: room, source, mover }
    }

    /// Returns whether time can pass here or in a successor.
    fn successors(&mut self, state: State, expansion: &mut Expansion) -> bool {
        let Self { space, maker, nodes, source, mover, .. } = self;
        let (key, listed) = state.key.split_at(space.layout.bytes);
        if !nodes.contains_key(key) {
            if self.bytes_of_nodes > self.room_for_nodes {
                (*nodes, self.bytes_of_nodes) = Default::default();
            }
            let node = maker.node(key);
            self.bytes_of_nodes += node.bytes() + key.len();
            nodes.insert(key.into(), node);
        }
        let node = &nodes[key];
        expansion.letter = node.letter;
        expansion.work += node.work / SHARE_OF_MAKING;
        let clocks =
            (1..=space.network.spare_clock()).filter(|clock| listed[*clock as usize / 8] >> (clock % 8) & 1 == 1);
        source.load(clocks, state.bounds);
        if !source.keep(&node.invariant) {
            return true;
        }
        let readings = node.sights.iter().filter_map(|sight| Some((sight.watch, mover.reading(space, source, sight)?)));
        expansion.readings.extend(readings);
        let mut lets_time_pass = !node.is_instant;
        for (number, transition) in node.transitions.iter().enumerate() {
            if transition.taken != 0 && !transition.guard.iter().any(|it| source.allows(it.negated())) {
                expansion.enabled |= transition.taken;
            }
            mover.apply(space, source, number, transition, |number, _, state| {
                expansion.work += work_of(state);
                expansion.push(Step { number, taken: transition.taken, owed: 0 }, state);
                lets_time_pass |= !transition.target.is_instant();
            });
        }
        lets_time_pass
    }

    /// Whether no time passes on any path from these states, though each path goes on.
    fn is_trap(&mut self, expansion: &mut Expansion) -> bool {
        let owned = |state: State| (state.key.to_vec(), state.bounds.to_vec());
        let mut waiting = Vec::from_iter(expansion.successors.iter().map(owned));
        let (mut seen, mut probe) = (HashSet::from_iter(waiting.iter().cloned()), Expansion::default());
        while let Some((key, bounds)) = waiting.pop() {
            probe.clear();
            let lets_time_pass = self.successors(State { key: &key, bounds: &bounds }, &mut probe);
            expansion.work += probe.work;
            if lets_time_pass || probe.steps.is_empty() || seen.len() > MAX_PROBED {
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
            self.mover.apply(self.space, &Zone::unbounded(std::iter::empty()), 0, &start, push);
        }
    }

    fn expand(&mut self, state: State, expansion: &mut Expansion) {
        if !self.successors(state, expansion) && self.space.brief.needs_progress && self.is_trap(expansion) {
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
        number: usize,
        Transition { guard, resets, target, .. }: &Transition,
        mut emit: impl FnMut(u32, &Zone, State),
    ) {
        if !guard.iter().all(|constraint| source.allows(*constraint)) {
            return;
        }
        self.guarded.copy_from(source);
        if !self.guarded.keep(guard) {
            return;
        }
        self.target.follow(&self.guarded, resets, &target.ceilings, &mut self.rows);
        if target.lets_time_pass {
            self.target.let_time_pass(&target.stopped);
        }
        if !self.target.keep(&target.invariant) {
            return;
        }
        if space.differences.is_empty() {
            self.target.extrapolate(&target.ceilings);
            return emit(number as u32, &self.target, state(space, &target.key, &self.target, &mut self.key));
        }
        for (piece, (mut zone, sides)) in self.target.split(&space.differences).into_iter().enumerate() {
            zone.extrapolate(&target.ceilings);
            if zone.keep(&sides) {
                emit(
                    (piece << Self::BITS_OF_TRANSITION | number) as u32,
                    &zone,
                    state(space, &target.key, &zone, &mut self.key),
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

fn state<'a>(space: &Space, discrete: &[u8], zone: &'a Zone, key: &'a mut Vec<u8>) -> State<'a> {
    key.clear();
    key.extend(discrete);
    key.resize(discrete.len() + space.network.spare_clock() as usize / 8 + 1, 0);
    zone.clocks().iter().for_each(|clock| key[discrete.len() + *clock as usize / 8] |= 1 << (clock % 8));
    for pair in space.metronomes.windows(2) {
        let bounds = zone.bound(pair[0], pair[1]).zip(zone.bound(pair[1], pair[0]));
        key.extend(bounds.filter(|(a, b)| sum(*a, *b) == at_most(0)).map_or(0, |(fixed, _)| fixed).to_le_bytes());
    }
    State { key, bounds: zone.bounds() }
}

/// Closing a matrix takes the cube of its side.
fn work_of(State { key, bounds }: State) -> u64 {
    (100 + key.len() + bounds.len() * (4 + bounds.len().isqrt() / 3)) as u64
}
