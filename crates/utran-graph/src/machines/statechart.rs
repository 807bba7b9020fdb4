//! One state machine. States and regions are numbered as they are written, so what is inside one comes right after it.

use std::ops::Range;

use utran_source::Span;

use super::{Deed, Effect, Term};
use crate::{Duration, Word};

#[derive(Debug, Clone)]
pub struct Machine {
    pub name: String,
    pub span: Span,
    /// The messages that its mailbox has room for.
    pub mailbox: i64,
    pub deferral: Deferral,
    /// Whether every message waits while no active state says which do.
    pub defers_all: bool,
    pub regions: Vec<Region>,
    pub states: Vec<State>,
    pub transitions: Vec<Transition>,
}

/// Which state decides about the messages that came after the one that is taken.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Deferral {
    /// The one that the machine is in when their turn comes.
    #[default]
    Lazy,
    /// The source.
    Eager,
}

impl Word for Deferral {
    const VALUES: &[Self] = &[Self::Lazy, Self::Eager];
    const WORDS: &[&str] = &["lazy", "eager"];
}

#[derive(Debug, Clone)]
pub struct Region {
    /// The state that it is a part of, if not of the machine itself.
    pub owner: Option<usize>,
    /// At any depth.
    pub states: Range<usize>,
    /// The state that it starts in, which may lie deeper, and what is done on the way there.
    pub initial: (usize, Effect),
}

#[derive(Debug, Clone)]
pub struct State {
    pub name: String,
    pub span: Span,
    pub kind: StateKind,
    pub region: usize,
    pub regions: Vec<usize>,
    pub entry: Effect,
    pub exit: Effect,
    pub activity: Effect,
    /// Signals, if it says anything of deferral.
    pub defers: Option<Vec<usize>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum StateKind {
    Plain,
    Final,
    Choice,
    /// With where it leads while there is nothing to remember, if not to the start of its region.
    History {
        is_deep: bool,
        default: Option<usize>,
    },
}

#[derive(Debug, Clone)]
pub struct Transition {
    pub span: Span,
    pub source: usize,
    pub trigger: Trigger,
    pub guard: Term,
    /// An internal transition has none. Otherwise some region contains both ends.
    pub target: Option<usize>,
    pub effect: Effect,
}

#[derive(Debug, Clone)]
pub enum Trigger {
    Signal(usize),
    After(Duration),
    /// The source's activity has ended and its regions are in final states.
    Completion,
}

impl Machine {
    /// The state, and then each that contains it.
    pub fn ancestry(&self, state: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(state), |&inner| self.regions[self.states[inner].region].owner)
    }

    /// At any depth.
    pub fn substates(&self, state: usize) -> Range<usize> {
        state + 1..self.states[state].regions.last().map_or(state + 1, |&last| self.regions[last].states.end)
    }

    /// Its own, and not those further inside.
    pub fn states_of(&self, region: usize) -> impl Iterator<Item = usize> {
        self.regions[region].states.clone().filter(move |&state| self.states[state].region == region)
    }

    pub fn top_regions(&self) -> impl DoubleEndedIterator<Item = usize> {
        (0..self.regions.len()).filter(|&region| self.regions[region].owner.is_none())
    }

    /// The innermost region that contains both. A transition between them leaves it, and enters it again.
    pub fn common_region(&self, source: usize, target: usize) -> Option<usize> {
        let mut around = self.ancestry(source).map(|state| self.states[state].region);
        around.find(|&region| self.regions[region].states.contains(&target))
    }

    /// Whether a history can ask which state the region was last in.
    pub fn remembers(&self, region: usize) -> bool {
        let has = |region, needs_depth: bool| {
            let mut kinds = self.states_of(region).map(|state| self.states[state].kind);
            kinds.any(|kind| matches!(kind, StateKind::History { is_deep, .. } if is_deep || !needs_depth))
        };
        let mut owners = self.regions[region].owner.into_iter().flat_map(|owner| self.ancestry(owner));
        has(region, false) || owners.any(|owner| has(self.states[owner].region, true))
    }

    pub fn names(&self, signal: usize) -> bool {
        let is_taken = |transition: &Transition| match transition.trigger {
            Trigger::Signal(own) => own == signal,
            Trigger::After(_) | Trigger::Completion => false,
        };
        self.transitions.iter().any(is_taken)
            || self.states.iter().flat_map(|state| state.defers.iter().flatten()).any(|own| *own == signal)
    }

    /// Adds the times of the machine's timers, and then those of its waits.
    pub(super) fn collect_durations(&self, durations: &mut Vec<(Duration, Span)>) {
        let Self { name: _, span: _, mailbox: _, deferral: _, defers_all: _, regions, states, transitions } = self;
        for Transition { span, source: _, trigger, guard: _, target: _, effect } in transitions {
            match trigger {
                Trigger::After(duration) => durations.push((duration.clone(), *span)),
                Trigger::Signal(_) | Trigger::Completion => {}
            }
            collect_waits(effect, durations);
        }
        for State { name: _, span: _, kind: _, region: _, regions: _, entry, exit, activity, defers: _ } in states {
            [entry, exit, activity].into_iter().for_each(|effect| collect_waits(effect, durations));
        }
        for Region { owner: _, states: _, initial: (_, effect) } in regions {
            collect_waits(effect, durations);
        }
    }
}

fn collect_waits(effect: &Effect, durations: &mut Vec<(Duration, Span)>) {
    for action in effect {
        match &action.value {
            Deed::Wait(duration) => durations.push((duration.clone(), action.span)),
            Deed::If(_, then, otherwise) => {
                collect_waits(then, durations);
                collect_waits(otherwise, durations);
            }
            Deed::Assign(..) | Deed::Send(_) | Deed::Run(_) | Deed::Note(_) => {}
        }
    }
}
