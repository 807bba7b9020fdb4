//! A network prepared for one brief: all that the threads of a search share.

use std::collections::BTreeMap;

use utran_automata::model::Term;
use utran_automata::{LocationKind, Model};
use utran_explore::{Limits, Size};

use crate::analysis::{Access, Accesses, Bearing, Layout, Liveness, Ranges, bearings, differences, each_comparison};
use crate::brief::{Brief, Quantity};
use crate::cells::Cells;
use crate::condition::{Condition, Reader};
use crate::constraint::{Clock, Constraint, MAX_CLOCKS, MAX_CONSTANT, value_of};
use crate::machine::Move;
use crate::network::Network;
use crate::node::{Maker, Transition};
use crate::zone::Ceiling;
use crate::{Finding, Inconclusive, Problem};

/// For each word of the model's memory there is a field of the layout, and a copy in the network, in the machines of
/// one thread, and in those that follow a path again.
const BYTES_FOR_WORD: usize = 128;

pub struct Space {
    pub network: Network,
    pub brief: Brief,
    /// For each gauge, when it is read.
    pub premises: Vec<Condition>,
    pub propositions: Vec<Condition>,
    pub cells: Cells,
    pub liveness: Liveness,
    pub layout: Layout,
    /// A zone is split by these, since extrapolation would blur them.
    pub differences: Vec<Constraint>,
    /// For each clock, whether it is set only at times that are fixed from the start. Those keep fixed distances.
    pub rhythmic: Vec<bool>,
    /// By process and edge.
    pub bearings: Vec<Vec<Bearing>>,
    /// The processes that have an edge which is an aside.
    pub with_asides: Vec<usize>,
    /// For each clock that is read, up to where it is exact.
    pub caps: BTreeMap<Clock, i32>,
    /// The least time between two ticks.
    pub tick: i32,
    pub asks_for_deadlock: bool,
    /// Whether a step matters only to the zones that allow it.
    pub is_lazy: bool,
    /// The transition into the initial state.
    pub start: Transition,
    /// Roughly the memory that a search of it takes before it has any state.
    pub bytes: usize,
}

impl Space {
    /// If the model cannot be searched within the limits, or at all, this gives what is found of every question.
    pub fn new(model: &Model, brief: Brief, limits: Limits, room_for_steps: usize) -> Result<Self, Finding> {
        let fixed_bytes = BYTES_FOR_WORD * model.memory.len();
        let ensure_within_limits = |more: usize| limits.cutoff(Size::default(), fixed_bytes + more).map_or(Ok(()), Err);
        ensure_within_limits(0)?;
        let network = Network::new(model, brief.measured, room_for_steps)?;
        let model = &network.model;
        let reader = Reader::new(model);
        let ranges = Ranges::new(model);
        let accesses = Accesses::new(model);
        let premises: Vec<_> = brief.gauges.iter().map(|gauge| reader.premise(gauge)).collect::<Result<_, _>>()?;
        let propositions = brief.runs.iter().flat_map(|runs| &runs.propositions);
        let propositions: Vec<_> = propositions.map(|term| reader.condition(term)).collect::<Result<_, _>>()?;
        let cells = Cells::new(&propositions, &network, &ranges)?;
        let asked = Vec::from_iter(premises.iter().chain(&propositions));
        let asks_for_deadlock = asked.iter().any(|condition| condition.tests_deadlock());

        if model.clocks.len() > MAX_CLOCKS && network.conditions().any(|it| has_too_many_clocks(it, model, &ranges)) {
            return Err(Finding::Open(Inconclusive::Error(Problem::TooManyClocks)));
        }

        let mut seen = accesses.of(brief.gauges.iter().filter_map(|gauge| gauge.term()));
        let mut liveness = Liveness::new(&network, &ranges, &accesses, &asked, &seen, ensure_within_limits)?;
        keep_phases(&network, &mut liveness);
        let caps = caps(&network, &accesses, &brief, &mut liveness);
        let (differences, highest_reset) =
            differences(network.conditions().chain(asked.iter().copied()), &network, &ranges)?;
        pin(&differences, highest_reset, &mut liveness);
        let tick = liveness.highest().into_values().fold(1, i32::max);
        if brief.runs.as_ref().is_some_and(|runs| runs.has_ticks) {
            liveness.always.clocks.push(Ceiling {
                clock: network.spare_clock(),
                lower: tick,
                upper: Ceiling::NONE,
                is_pinned: false,
            });
        }
        if !brief.reductions.slicing {
            liveness.keep_variables();
        }
        if !brief.reductions.local_ceilings {
            liveness.keep_clocks();
        }
        // A point that can do less than a real one would seem stuck, or free of a guard, where the real one is not.
        if asks_for_deadlock || brief.runs.is_some() || network.negates_guards() || !brief.reductions.local_ceilings {
            for ceiling in
                liveness.all_mut().flat_map(|live| &mut live.clocks).filter(|it| it.clock != network.spare_clock())
            {
                ceiling.level();
            }
        }

        ensure_within_limits(liveness.bytes())?;
        asked.iter().for_each(|condition| accesses.add_condition(condition, &mut seen));
        let locations = model.processes.iter().map(|process| process.locations.len());
        let places = locations.chain([1 + usize::from(brief.runs.is_some())]).chain(cells.counts());
        let layout = Layout::new(model, &ranges, places, brief.reductions.slicing.then_some(&seen));
        let is_lazy = !asks_for_deadlock && brief.runs.is_none() && !model.has_priorities();
        let rhythmic = rhythmic(&network, &accesses, tick);
        let bearings = bearings(&network, &accesses, &Vec::from_iter(brief.terms()));
        // An aside that is put off keeps a state from being stuck.
        let takes_asides_first = brief.reductions.fusion && !asks_for_deadlock;
        let has_aside = |process: &usize| takes_asides_first && bearings[*process].iter().any(|it| it.is_aside);
        let mut space = Self {
            start: Transition::default(),
            bytes: fixed_bytes + liveness.bytes(),
            with_asides: (0..bearings.len()).filter(has_aside).collect(),
            bearings,
            network,
            brief,
            premises,
            propositions,
            cells,
            liveness,
            layout,
            differences,
            rhythmic,
            caps,
            tick,
            asks_for_deadlock,
            is_lazy,
        };
        let start = Maker::new(&space, false, limits.interrupted).start();
        // An interruption makes faults that the model does not have.
        ensure_within_limits(0)?;
        space.start = start.map_err(|failure| match failure.problem.is_of_the_model() {
            true => Finding::Failed(failure, Box::default()),
            false => Finding::Open(Inconclusive::Error(failure.problem)),
        })?;
        Ok(space)
    }

    pub fn bearing(&self, Move { process, edge, .. }: Move) -> Bearing {
        self.bearings[process][edge]
    }

    /// Among a machine's places, that which says whether the run has ended. The cells follow it.
    pub fn end_place(&self) -> usize {
        self.network.model.processes.len()
    }

    pub fn places(&self) -> usize {
        self.end_place() + 1 + self.cells.counts().count()
    }
}

/// Whether one comparison may be about any of more clocks than a zone can have. They would all matter at once.
fn has_too_many_clocks(condition: &Condition, model: &Model, ranges: &Ranges) -> bool {
    let mut most = 0;
    each_comparison(condition, ranges, &mut Default::default(), &mut |comparison, known| {
        most = most.max(model.clocks_in(&ranges.slots(&comparison.plus, known)).len());
    });
    most > MAX_CLOCKS
}

/// Raises the ceilings of the clocks that are read.
fn caps(network: &Network, accesses: &Accesses, brief: &Brief, liveness: &mut Liveness) -> BTreeMap<Clock, i32> {
    let model = &network.model;
    let highest = liveness.highest();
    let clocks_in = |extents| {
        Vec::from_iter(Access::slots(&extents).flat_map(|it| model.clocks_in(&it)).map(|it| network.clock_at(*it)))
    };
    let updates = model.processes.iter().flat_map(|process| &process.edges).flat_map(|edge| &edge.updates);
    let recorded = clocks_in(accesses.of(updates.filter(|_| brief.measured.is_some())).measures);
    let gauged = |is_least: bool| {
        let gauges = brief.gauges.iter().filter(|gauge| matches!(gauge.reads, Quantity::Least(_)) == is_least);
        clocks_in(
            accesses.of(gauges.filter_map(|gauge| gauge.term()).filter(|term| matches!(term, Term::Clock(_)))).reads,
        )
    };
    let from_above = [recorded, gauged(false)].concat();
    let from_below = gauged(true);
    let cap = |clock: &Clock| (*clock, highest.get(clock).map_or(brief.cap, |it| brief.cap.max(*it)));
    let caps = BTreeMap::from_iter(from_above.iter().chain(&from_below).map(cap));
    for ceiling in liveness.all_mut().flat_map(|live| &mut live.clocks) {
        if let Some(&cap) = caps.get(&ceiling.clock) {
            ceiling.lower = cap;
            ceiling.upper = if from_below.contains(&ceiling.clock) { cap } else { ceiling.upper };
        }
    }
    caps
}

/// A difference is decided when one of its clocks is set, by what the other reads then.
fn pin(differences: &[Constraint], highest_reset: i32, liveness: &mut Liveness) {
    let mut pinned = BTreeMap::<Clock, i32>::new();
    for difference in differences {
        for clock in [difference.plus, difference.minus] {
            let most = pinned.entry(clock).or_default();
            *most = (value_of(difference.bound).abs() + highest_reset).clamp(*most, MAX_CONSTANT);
        }
    }
    liveness.always.clocks.extend(pinned.into_iter().map(|(clock, most)| Ceiling {
        clock,
        lower: most,
        upper: most,
        is_pinned: true,
    }));
}

/// Any guess is sound. A clock that a metronome sets is taken for one, since others set it only to put it out of use.
fn rhythmic(network: &Network, accesses: &Accesses, highest_ceiling: i32) -> Vec<bool> {
    let mut rhythmic = vec![false; network.spare_clock() as usize + 1];
    // The ceiling of a shared row can be the sum of two.
    for (_, process) in network.metronomes().filter(|_| highest_ceiling < MAX_CONSTANT / 4) {
        let written = accesses.of(process.edges.iter().flat_map(|edge| &edge.updates)).writes;
        for slot in Access::slots(&written).flat_map(|slots| network.model.clocks_in(&slots)) {
            rhythmic[network.clock_at(*slot) as usize] = true;
        }
    }
    rhythmic
}

/// A metronome's clock is kept from the end of one wait to the start of the next, since it tells the phases apart.
/// Otherwise a hull could join two of them there, and all that follows would blur.
fn keep_phases(network: &Network, liveness: &mut Liveness) {
    for (number, process) in network.metronomes() {
        let kinds = process.locations.iter().map(|location| location.kind);
        let (waits, between): (Vec<_>, Vec<_>) =
            kinds.zip(&mut liveness.at[number]).partition(|(kind, _)| *kind == LocationKind::Normal);
        for (_, live) in between {
            live.clocks.extend(waits.iter().flat_map(|(_, wait)| &wait.clocks));
        }
    }
}
