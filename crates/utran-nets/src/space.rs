//! The state space of a net, as the searches of `utran-explore` see it.

use std::ops::Range;

use utran_explore::{Expansion, State, Step, System};

use crate::net::{ClassKind, MAX_CLASSES};
use crate::runner::{Fallible, Runner};

/// Something that a search looks out for in each marking.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Watch {
    Fault,
    Deadlock,
    /// The question with this number is true, or fails.
    Question(usize),
    /// A binding of the class with this number is enabled.
    Class(usize),
}

pub struct Space<'a> {
    runner: Runner<'a>,
    /// This thread has not yet seen these questions become true.
    open_questions: Vec<usize>,
    open_classes: u64,
    awaits_deadlock: bool,
    /// The answer to this question labels each marking, with a bit for each atomic proposition.
    letter: Option<usize>,
}

impl Watch {
    pub fn number(self) -> usize {
        match self {
            Self::Fault => 0,
            Self::Deadlock => 1,
            Self::Class(class) => 2 + class,
            Self::Question(question) => 2 + MAX_CLASSES + question,
        }
    }
}

impl<'a> Space<'a> {
    /// Returns the space for a search that looks for deadlocks, `enabled` sets and these questions.
    pub fn watching(runner: Runner<'a>, questions: Range<usize>) -> Self {
        let open_classes = runner.net.classes_of(ClassKind::Enabled);
        Self { runner, open_questions: questions.collect(), open_classes, awaits_deadlock: true, letter: None }
    }

    /// Returns the space for an LTL search, in which the question `letter` labels the markings. It watches only for
    /// faults.
    pub fn labelled(runner: Runner<'a>, letter: usize) -> Self {
        Self { runner, open_questions: Vec::new(), open_classes: 0, awaits_deadlock: false, letter: Some(letter) }
    }

    fn try_expand(&mut self, key: &[u8], expansion: &mut Expansion) -> Fallible<()> {
        let runner = &mut self.runner;
        expansion.work = runner.visit(key)?;
        for nth in 0..runner.firings() {
            let taken = runner.classes(nth);
            expansion.enabled |= taken;
            expansion.push(
                Step { number: nth as u32, taken, postponed: 0 },
                State { key: runner.successor(nth)?, bounds: &[] },
            );
        }
        if let Some(letter) = self.letter {
            expansion.letter = runner.ask(letter)? as u64;
        }

        let mut see = |watch: Watch| expansion.observations.push((watch.number(), 1));
        self.open_questions.retain(|question| {
            let is_open = matches!(runner.ask(*question), Ok(0));
            if !is_open {
                see(Watch::Question(*question));
            }
            is_open
        });
        if runner.firings() == 0 && std::mem::take(&mut self.awaits_deadlock) {
            see(Watch::Deadlock);
        }
        while let fresh @ 1.. = self.open_classes & expansion.enabled {
            see(Watch::Class(fresh.ilog2() as usize));
            self.open_classes ^= 1 << fresh.ilog2();
        }
        Ok(())
    }
}

impl System for Space<'_> {
    fn start(&mut self, expansion: &mut Expansion) {
        expansion.push(Step::default(), State { key: &self.runner.marking.initial(), bounds: &[] });
    }

    fn expand(&mut self, state: State, expansion: &mut Expansion) {
        if self.try_expand(state.key, expansion).is_err() {
            expansion.clear();
            expansion.observations.push((Watch::Fault.number(), 1));
        }
    }
}
