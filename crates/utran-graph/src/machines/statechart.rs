//! One state machine. States and regions are numbered as they are written, so what is inside one comes right after it.

use std::ops::Range;

use utran_source::Span;

use super::{Effect, MachineAction, Term};
use crate::{Duration, Word};

/// A UML state machine with run-to-completion steps and a bounded mailbox.
#[derive(Debug, Clone)]
pub struct Machine {
    pub name: String,
    pub span: Span,
    /// The number of messages that the machine's mailbox has room for.
    pub mailbox: i64,
    pub deferral: Deferral,
    /// Whether every message is deferred while no active state lists the signals that it defers.
    pub defers_all: bool,
    pub regions: Vec<Region>,
    pub states: Vec<State>,
    pub transitions: Vec<Transition>,
}

/// Which state decides about the messages that came after the one that is taken.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Deferral {
    /// The state that the machine is in when their turn comes decides.
    #[default]
    Lazy,
    /// The source of the transition that is taken decides.
    Eager,
}

impl Word for Deferral {
    const VALUES: &[Self] = &[Self::Lazy, Self::Eager];
    const WORDS: &[&str] = &["lazy", "eager"];
}

/// A set of states of which one is active at a time. The regions of one state are orthogonal.
#[derive(Debug, Clone)]
pub struct Region {
    /// The state that the region is a part of, or `None` for a region of the machine itself.
    pub owner: Option<usize>,
    /// The positions of the region's states, at any depth.
    pub states: Range<usize>,
    /// The state that the region starts in, which may lie deeper, and the effect of the initial transition.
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
    /// The signals that the state defers, or `None` if it says nothing about deferral.
    pub defers: Option<Vec<usize>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum StateKind {
    Plain,
    Final,
    Choice,
    /// A history pseudostate. While there is nothing to remember it leads to `default`, or else to the start of its
    /// region.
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
    /// The state that the transition leads to, or `None` for an internal one. Some region contains both ends.
    pub target: Option<usize>,
    pub effect: Effect,
}

/// What a transition waits for.
#[derive(Debug, Clone)]
pub enum Trigger {
    Signal(usize),
    After(Duration),
    /// The source's activity has ended and its regions are in final states.
    Completion,
}

impl Machine {
    /// Returns the state, and then each state that contains it, from the inside out.
    pub fn ancestry(&self, state: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(state), |&inner| self.regions[self.states[inner].region].owner)
    }

    /// Returns the positions of the states inside a state, at any depth.
    pub fn substates(&self, state: usize) -> Range<usize> {
        state + 1..self.states[state].regions.last().map_or(state + 1, |&last| self.regions[last].states.end)
    }

    /// Returns the states that lie directly in a region.
    pub fn states_of(&self, region: usize) -> impl Iterator<Item = usize> {
        self.regions[region].states.clone().filter(move |&state| self.states[state].region == region)
    }

    pub fn top_regions(&self) -> impl DoubleEndedIterator<Item = usize> {
        (0..self.regions.len()).filter(|&region| self.regions[region].owner.is_none())
    }

    /// Returns the innermost region that contains both states, which is their least common ancestor. A transition
    /// between them leaves it, and enters it again.
    pub fn common_region(&self, source: usize, target: usize) -> Option<usize> {
        let mut around = self.ancestry(source).map(|state| self.states[state].region);
        around.find(|&region| self.regions[region].states.contains(&target))
    }

    /// Returns whether a history can ask which state the region was last in.
    pub fn remembers(&self, region: usize) -> bool {
        let has = |region, needs_depth: bool| {
            let mut kinds = self.states_of(region).map(|state| self.states[state].kind);
            kinds.any(|kind| matches!(kind, StateKind::History { is_deep, .. } if is_deep || !needs_depth))
        };
        let mut owners = self.regions[region].owner.into_iter().flat_map(|owner| self.ancestry(owner));
        has(region, false) || owners.any(|owner| has(self.states[owner].region, true))
    }

    /// Returns whether the machine takes or defers this signal anywhere.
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
            MachineAction::Wait(duration) => durations.push((duration.clone(), action.span)),
            MachineAction::If(_, then, otherwise) => {
                collect_waits(then, durations);
                collect_waits(otherwise, durations);
            }
            MachineAction::Assign(..) | MachineAction::Send(_) | MachineAction::Run(_) | MachineAction::Note(_) => {}
        }
    }
}
