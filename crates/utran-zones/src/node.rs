//! All that a discrete state can do and show, in terms of constraints. It serves for each of the state's zones.

mod passage;
mod sights;
mod transitions;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use foldhash::HashSet;

use self::passage::Passage;
use crate::constraint::{Case, Cases, Clock, Constraint, MAX_CLOCKS, at_most};
use crate::machine::{Machine, Move};
use crate::space::Space;
use crate::zone::Ceiling;
use crate::{Failure, Problem};

/// Of evaluating one term, in the explorer's units.
const WORK_OF_TERM: u64 = 6;
/// That are remembered, to be shared.
const MAX_TIMINGS: usize = 1 << 14;

#[derive(Default)]
pub struct Node {
    pub invariant: Case,
    pub is_instant: bool,
    pub transitions: Vec<Transition>,
    /// The guards of the steps that have not been worked out, since no zone has allowed them yet.
    pub passed_over: Cases,
    pub sights: Vec<Sight>,
    pub letter: u64,
    /// The classes of fairness that count as ready whatever the transitions are.
    pub excused: u64,
    /// Of making it, without its transitions.
    pub work: u64,
}

/// A step, with those that must follow it at once.
#[derive(Clone, Default)]
pub struct Transition {
    /// It does not depend on what is passed over.
    pub number: usize,
    /// Of making it.
    pub work: u64,
    /// Enough for the invariant of the target to hold.
    pub guard: Case,
    pub resets: Vec<(Clock, i32)>,
    pub taken: u64,
    /// If its process may put it off, the bounds of that process's invariant. It is forced only where one is reached.
    /// This is known only in a state in which no time can pass, and only if that has to be able to go on.
    pub optional_below: Option<Case>,
    pub target: Target,
    /// Only if the maker keeps them.
    pub steps: Vec<Vec<Move>>,
}

#[derive(Clone, Default)]
pub struct Target {
    pub key: Box<[u8]>,
    /// Many have the same.
    pub timing: Arc<Timing>,
}

#[derive(Default, PartialEq, Eq, Hash)]
pub struct Timing {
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
    timings: HashSet<Arc<Timing>>,
}

impl<'a> Maker<'a> {
    /// Each has a copy of the model's memory.
    pub const MACHINES: usize = 3;

    pub fn new(space: &'a Space, keeps_steps: bool, interrupted: &'a AtomicBool) -> Self {
        let [source, next, trial] =
            [(); Self::MACHINES].map(|()| Machine::new(&space.network, space.places(), interrupted));
        Self {
            space,
            keeps_steps,
            source,
            next,
            trial,
            ceilings: Vec::new(),
            is_live: Vec::new(),
            timings: HashSet::default(),
        }
    }

    /// Into the initial state. It sets every clock.
    pub fn start(&mut self) -> Result<Transition, Failure> {
        self.next.restart();
        let resets = self.next.initial_clocks()?;
        self.space.cells.after_resets(&mut self.next.places[self.space.end_place() + 1..], &resets);
        let invariant =
            self.next.invariant()?.filter(|case| case.iter().all(|it| it.before(&resets).truth() == Some(true)));
        let invariant = invariant.ok_or(Failure { problem: Problem::BrokenInvariant, site: Default::default() })?;
        let target = self.target(invariant)?;
        Ok(Transition { resets, target, work: self.take_work(), ..Transition::default() })
    }

    /// It may pass over a step whose guard is not wanted.
    pub fn node(&mut self, key: &[u8], is_wanted: impl Fn(&Case) -> bool) -> Node {
        self.space.layout.unpack(key, &mut self.source.places, &mut self.source.memory);
        let mut node = Node::default();
        if let Err(failure) = self.fill(&mut node, is_wanted) {
            node.transitions.clear();
            node.sights.push(Sight::failure(Case::new(), failure));
        }
        if !self.space.is_lazy {
            node.transitions.iter_mut().enumerate().for_each(|(number, transition)| transition.number = number);
        }
        node.transitions.shrink_to_fit();
        node.work += self.take_work();
        node
    }

    /// Since it was last asked, with one packing.
    fn take_work(&mut self) -> u64 {
        let terms: u64 = [&mut self.source, &mut self.next, &mut self.trial].into_iter().map(Machine::take_work).sum();
        WORK_OF_TERM * terms + self.space.layout.fields() as u64
    }

    fn fill(&mut self, node: &mut Node, is_wanted: impl Fn(&Case) -> bool) -> Result<(), Failure> {
        let space = self.space;
        let source = &mut self.source;
        node.letter = sights::letter(space, source)?;
        if source.places[space.end_place()] == 1 {
            return Ok(());
        }
        node.excused = space.brief.runs.as_ref().filter(|_| source.is_committed()).map_or(0, |runs| runs.weak);
        let invariant = source.invariant()?.unwrap_or_default();
        node.invariant = invariant.iter().copied().chain(space.cells.invariant(cells(space, source))).collect();
        let lets_time_pass = source.lets_time_pass()?;
        node.is_instant = is_instant(lets_time_pass, &node.invariant);
        self.gather_ceilings(|maker| &maker.source);
        let stopped = self.source.stopped(|clock| self.ceilings[clock as usize].highest() >= 0)?;

        let mut guards = self.add_steps(node, is_wanted)?;
        if lets_time_pass {
            guards.extend(self.add_crossings(&invariant, node)?);
        }
        let passage = Passage { invariant: &node.invariant, lets_time_pass, stopped: &stopped };
        let can_idle = passage.is_endless();
        let needs_prospects =
            space.asks_for_deadlock || space.brief.runs.is_some() || space.brief.needs_progress && !can_idle;
        let prospects = if needs_prospects { passage.prospects(guards) } else { Ok(Default::default()) };
        let [stuck, can_move] = prospects.map_err(|problem| self.source.failure(problem))?;
        if space.brief.needs_progress && !can_idle {
            let failure = Failure { problem: Problem::TimeLock, site: self.source.pressed() };
            node.sights.extend(stuck.iter().map(|case| Sight::failure(case.clone(), failure.clone())));
        }
        let is_endless = |clock| can_idle && !stopped.contains(&clock);
        sights::add(space, &mut self.source, [&stuck, &can_move], is_endless, &mut node.sights);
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
        // A stopped clock must not seem to have passed the bound that it is to run up to.
        stopped.iter().for_each(|clock| ceilings[*clock as usize].level());
        let ceilings = Vec::from_iter(ceilings.iter().copied().filter(|ceiling| ceiling.highest() >= 0));
        if ceilings.len() > MAX_CLOCKS {
            return Err(next.failure(Problem::TooManyClocks));
        }
        let timing = Timing { invariant, lets_time_pass, stopped, ceilings };
        if self.timings.len() > MAX_TIMINGS {
            self.timings.clear();
        }
        let timing = self.timings.get(&timing).cloned().unwrap_or_else(|| Arc::new(timing));
        self.timings.extend((Arc::strong_count(&timing) == 1).then(|| timing.clone()));
        Ok(Target { key: space.layout.pack(&self.next.places, &self.next.memory), timing })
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
        let of_transition = |Transition { guard, target: Target { key, timing }, .. }: &Transition| {
            let is_first_use = Arc::strong_count(timing) <= 2;
            let of_timing =
                if is_first_use { size_of_val(&*timing.invariant) + size_of_val(&*timing.ceilings) } else { 0 };
            2 * (size_of::<Transition>() + size_of_val(&**guard) + of_timing) + key.len()
        };
        let of_guards: usize = self.passed_over.iter().map(|guard| 2 * size_of::<Case>() + size_of_val(&**guard)).sum();
        of_guards
            + size_of::<Self>()
            + self.transitions.iter().map(of_transition).sum::<usize>()
            + 2 * size_of_val(&*self.sights)
    }
}

impl Timing {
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
