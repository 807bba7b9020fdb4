//! A system and a tableau in step.

use foldhash::HashMap;

use super::tableau::{Duties, Tableau, Way};
use crate::{Expansion, State, Step, System};

/// The watch that has a reading where the run so far satisfies the formula, however it goes on.
pub const SATISFIED: usize = usize::MAX;

pub struct Product<'a, S> {
    system: S,
    tableau: &'a Tableau,
    ways: HashMap<(Duties, u64), Vec<Way>>,
    inner: Expansion,
    key: Vec<u8>,
}

impl<'a, S> Product<'a, S> {
    pub fn new(system: S, tableau: &'a Tableau) -> Self {
        Self { system, tableau, ways: HashMap::default(), inner: Expansion::default(), key: Vec::new() }
    }
}

impl<S: System> System for Product<'_, S> {
    fn start(&mut self, expansion: &mut Expansion) {
        self.inner.clear();
        self.system.start(&mut self.inner);
        let way = Way { duties: self.tableau.start(), owed: 0 };
        combine(&self.inner, &[way], self.tableau.bytes_of_duties(), &mut self.key, expansion);
    }

    fn expand(&mut self, state: State, expansion: &mut Expansion) {
        let Self { system, tableau, inner, .. } = self;
        let (written, key) = state.key.split_at(tableau.bytes_of_duties());
        let duties = written.iter().rfold(0, |duties, byte| duties << 8 | Duties::from(*byte));
        let state = State { key, ..state };
        inner.clear();
        system.expand(state, inner);
        if inner.steps.is_empty() {
            inner.push(Step { number: Step::STAY, taken: u64::MAX, owed: 0 }, state);
        }
        let ways = self.ways.entry((duties, inner.letter)).or_insert_with(|| tableau.ways(duties, inner.letter));
        combine(inner, ways, written.len(), &mut self.key, expansion);
        expansion.readings.extend(&inner.readings);
        expansion.readings.extend(ways.iter().any(|way| way.duties == 0).then_some((SATISFIED, 0)));
        expansion.work = inner.work;
        expansion.letter = inner.letter;
        expansion.enabled = inner.enabled;
    }
}

fn combine(inner: &Expansion, ways: &[Way], bytes: usize, key: &mut Vec<u8>, expansion: &mut Expansion) {
    for way in ways {
        for (step, successor) in inner.iter() {
            key.clear();
            key.extend(&way.duties.to_le_bytes()[..bytes]);
            key.extend(successor.key);
            expansion.push(Step { owed: way.owed, ..step }, State { key, ..successor });
        }
    }
}
