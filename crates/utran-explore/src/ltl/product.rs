//! The synchronous product of a system and a tableau.

use foldhash::HashMap;

use super::tableau::{Obligations, Tableau, Transition};
use crate::{Expansion, State, Step, System};

/// This monitor makes an observation where the run so far satisfies the formula, however it goes on.
pub const SATISFIED: usize = usize::MAX;

/// A system whose keys begin with the state of the tableau, and whose steps carry its Büchi acceptance sets.
pub struct Product<'a, S> {
    system: S,
    tableau: &'a Tableau,
    transitions: HashMap<(Obligations, u64), Vec<Transition>>,
    inner: Expansion,
    key: Vec<u8>,
}

impl<'a, S> Product<'a, S> {
    pub fn new(system: S, tableau: &'a Tableau) -> Self {
        Self { system, tableau, transitions: HashMap::default(), inner: Expansion::default(), key: Vec::new() }
    }
}

impl<S: System> System for Product<'_, S> {
    fn start(&mut self, expansion: &mut Expansion) {
        self.inner.clear();
        self.system.start(&mut self.inner);
        let transition = Transition { obligations: self.tableau.start(), postponed: 0 };
        combine(&self.inner, &[transition], self.tableau.bytes_of_obligations(), &mut self.key, expansion);
    }

    fn expand(&mut self, state: State, expansion: &mut Expansion) {
        let Self { system, tableau, inner, .. } = self;
        let (written, key) = state.key.split_at(tableau.bytes_of_obligations());
        let obligations = written.iter().rfold(0, |obligations, byte| obligations << 8 | Obligations::from(*byte));
        let state = State { key, ..state };
        inner.clear();
        system.expand(state, inner);
        if inner.steps.is_empty() {
            inner.push(Step { number: Step::STAY, taken: u64::MAX, postponed: 0 }, state);
        }
        let transitions = self
            .transitions
            .entry((obligations, inner.letter))
            .or_insert_with(|| tableau.transitions(obligations, inner.letter));
        combine(inner, transitions, written.len(), &mut self.key, expansion);
        expansion.observations.extend(&inner.observations);
        expansion
            .observations
            .extend(transitions.iter().any(|transition| transition.obligations == 0).then_some((SATISFIED, 0)));
        expansion.work = inner.work;
        expansion.letter = inner.letter;
        expansion.enabled = inner.enabled;
    }
}

fn combine(inner: &Expansion, transitions: &[Transition], bytes: usize, key: &mut Vec<u8>, expansion: &mut Expansion) {
    for transition in transitions {
        for (step, successor) in inner.iter() {
            key.clear();
            key.extend(&transition.obligations.to_le_bytes()[..bytes]);
            key.extend(successor.key);
            expansion.push(Step { postponed: transition.postponed, ..step }, State { key, ..successor });
        }
    }
}
