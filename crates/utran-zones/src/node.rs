//! All that a discrete state can do and show, in terms of constraints. It serves for each of the state's zones.

mod sights;
mod transitions;

use crate::constraint::{Case, Cases, Clock, Constraint, at_most};
use crate::machine::{Machine, Move};
use crate::space::Space;
use crate::zone::{Ceiling, before_delay, subtract};
use crate::{Failure, Problem};

/// Of evaluating one term, in the explorer's units.
const WORK_OF_TERM: u64 = 6;

#[derive(Default)]
pub struct Node {
    pub invariant: Case,
    pub is_instant: bool,
    pub transitions: Vec<Transition>,
    pub sights: Vec<Sight>,
    pub letter: u64,
    /// Of making it.
    pub work: u64,
}

/// A step, with those that must follow it at once.
#[derive(Clone, Default)]
pub struct Transition {
    /// Enough for the invariant of the target to hold.
    pub guard: Case,
    pub resets: Vec<(Clock, i32)>,
    pub taken: u64,
    pub target: Target,
    /// Only if the maker keeps them.
    pub steps: Vec<Vec<Move>>,
}

#[derive(Clone, Default)]
pub struct Target {
    pub key: Box<[u8]>,
    pub invariant: Case,
    pub lets_time_pass: bool,
    pub stopped: Vec<Clock>,
    /// Of the clocks that matter there, in order.
    pub ceilings: Vec<Ceiling>,
}

/// A watch has a reading where the case holds.
pub struct Sight {
    pub watch: usize,
    pub case: Case,
    pub amount: Amount,
}

#[derive(Clone)]
pub enum Amount {
    Fixed(i64),
    Most(Clock),
    Least(Clock),
    Failure(Box<Failure>),
}

pub struct Maker<'a> {
    space: &'a Space,
    keeps_steps: bool,
    source: Machine<'a>,
    next: Machine<'a>,
    trial: Machine<'a>,
    /// For each clock, and for each mortal variable.
    ceilings: Vec<Ceiling>,
    is_live: Vec<bool>,
}

impl<'a> Maker<'a> {
    pub fn new(space: &'a Space, keeps_steps: bool) -> Self {
        let [source, next, trial] = [(); 3].map(|()| Machine::new(&space.network, space.places()));
        Self { space, keeps_steps, source, next, trial, ceilings: Vec::new(), is_live: Vec::new() }
    }

    /// Into the initial state, from one in which all clocks read 0.
    pub fn start(&mut self) -> Result<Transition, Failure> {
        self.next = Machine::new(&self.space.network, self.space.places());
        let resets = Vec::from_iter((1..=self.space.network.spare_clock()).map(|clock| (clock, 0)));
        let invariant = self.next.invariant()?.filter(|case| case.iter().all(|it| it.bound >= at_most(0)));
        let invariant = invariant.ok_or(Failure { problem: Problem::BrokenInvariant, site: Default::default() })?;
        Ok(Transition { resets, target: self.target(invariant)?, ..Transition::default() })
    }

    pub fn node(&mut self, key: &[u8]) -> Node {
        self.space.layout.unpack(key, &mut self.source.places, &mut self.source.memory);
        let mut node = Node::default();
        if let Err(failure) = self.fill(&mut node) {
            node.transitions.clear();
            node.sights.push(Sight::failure(Case::new(), failure));
        }
        let terms: u64 = [&mut self.source, &mut self.next, &mut self.trial].into_iter().map(Machine::take_work).sum();
        node.work = WORK_OF_TERM * terms + (self.space.layout.words() * (1 + node.transitions.len())) as u64;
        node
    }

    fn fill(&mut self, node: &mut Node) -> Result<(), Failure> {
        let (space, source) = (self.space, &mut self.source);
        node.letter = sights::letter(space, source)?;
        if source.places[space.end_place()] == 1 {
            return Ok(());
        }
        let invariant = source.invariant()?.unwrap_or_default();
        node.invariant = invariant.iter().copied().chain(space.cells.invariant(cells(space, source))).collect();
        let lets_time_pass = source.lets_time_pass()?;
        node.is_instant = is_instant(lets_time_pass, &node.invariant);
        self.gather_ceilings(|maker| &maker.source);
        let stopped = self.source.stopped(|clock| self.ceilings[clock as usize].highest() >= 0)?;
        let can_idle = lets_time_pass && !node.invariant.iter().any(|it| it.is_upper() && !stopped.contains(&it.plus));

        let mut guards = self.add_steps(node)?;
        if lets_time_pass {
            guards.extend(self.add_crossings(&invariant, node)?);
        }
        let needs_prospects =
            space.asks_for_deadlock || space.brief.runs.is_some() || space.brief.needs_progress && !can_idle;
        let can_move = Cases::from_iter(guards.iter().filter(|_| needs_prospects).filter_map(|guard| {
            let case = subtract(&[&guard[..], &node.invariant].concat(), &[]).pop()?;
            Some(if lets_time_pass { before_delay(&case, &stopped) } else { case })
        }));
        let stuck = if needs_prospects { subtract(&node.invariant, &can_move) } else { Cases::new() };
        if space.brief.needs_progress && !can_idle {
            let failure = Failure { problem: Problem::TimeLock, site: self.source.pressed() };
            node.sights.extend(stuck.iter().map(|case| Sight::failure(case.clone(), failure.clone())));
        }
        sights::add(
            space,
            &mut self.source,
            [&stuck, &can_move],
            |clock| can_idle && !stopped.contains(&clock),
            &mut node.sights,
        );
        if space.brief.runs.is_some() {
            self.add_ends(node, stuck, can_idle, &stopped);
            self.add_ticks(node);
        }
        Ok(())
    }

    /// The state that `next` is in. Its dead variables are reset.
    fn target(&mut self, mut invariant: Case) -> Result<Target, Failure> {
        let space = self.space;
        let lets_time_pass = self.next.lets_time_pass()?;
        self.gather_ceilings(|maker| &maker.next);
        let Self { next, ceilings, is_live, .. } = self;
        let stopped = next.stopped(|clock| ceilings[clock as usize].highest() >= 0)?;
        is_live.clear();
        is_live.resize(space.liveness.mortal.len(), false);
        space.liveness.of(&next.places).flat_map(|live| &live.variables).for_each(|variable| is_live[*variable] = true);
        for (slot, _) in space.liveness.mortal.iter().zip(is_live).filter(|(_, is_live)| !**is_live) {
            next.memory[*slot as usize] = space.network.model.memory[*slot as usize];
        }
        invariant.extend(space.cells.invariant(cells(space, next)));
        let ceilings = ceilings.iter().copied().filter(|ceiling| ceiling.highest() >= 0).collect();
        Ok(Target { key: space.layout.pack(&next.places, &next.memory), invariant, lets_time_pass, stopped, ceilings })
    }

    fn gather_ceilings(&mut self, machine: impl Fn(&Self) -> &Machine<'a>) {
        let mut ceilings = std::mem::take(&mut self.ceilings);
        ceilings.clear();
        ceilings.extend((0..=self.space.network.spare_clock()).map(Ceiling::none));
        for ceiling in self.space.liveness.of(&machine(self).places).flat_map(|live| &live.clocks) {
            ceilings[ceiling.clock as usize].raise(*ceiling);
        }
        self.ceilings = ceilings;
    }
}

impl Node {
    /// Roughly.
    pub fn bytes(&self) -> usize {
        let of_transition = |Transition { guard, target, .. }: &Transition| {
            let lists = size_of_val(&**guard) + size_of_val(&*target.invariant) + size_of_val(&*target.ceilings);
            2 * (size_of::<Transition>() + lists) + target.key.len()
        };
        size_of::<Self>() + self.transitions.iter().map(of_transition).sum::<usize>() + 2 * size_of_val(&*self.sights)
    }
}

impl Target {
    pub fn is_instant(&self) -> bool {
        is_instant(self.lets_time_pass, &self.invariant)
    }
}

fn is_instant(lets_time_pass: bool, invariant: &[Constraint]) -> bool {
    !lets_time_pass || invariant.iter().any(|it| it.is_upper() && it.bound == at_most(0))
}

fn cells<'a>(space: &Space, machine: &'a Machine) -> &'a [u32] {
    &machine.places[space.end_place() + 1..]
}
