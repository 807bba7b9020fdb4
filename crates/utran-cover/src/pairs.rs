//! Finds pairs of states that no two processes are ever in together, by a forward fixpoint that tracks only pairs.
//!
//! Every predecessor of such a pair covers one already, or exceeds an invariant. So the pairs can join a basis without
//! being expanded.

use crate::invariants::Invariants;
use crate::system::{Rule, System, Transfer};
use crate::vector::{State, Vector};

/// One round over all rules may take this much work.
const MAX_WORK: usize = 200_000_000;
const MAX_STATES: usize = 1000;

struct Possible {
    alone: Vec<bool>,
    together: Vec<Vec<bool>>,
    has_grown: bool,
}

/// Returns the unreachable pairs, and the states that are never reached at all. It returns none if the system is too
/// large for this analysis.
pub fn impossible(system: &System, invariants: &Invariants) -> Vec<Vector> {
    let count = system.states.len();
    let work = system.rules.iter().map(|rule| if rule.broadcast.is_some() { count * count } else { 20 * count });
    if count > MAX_STATES || work.sum::<usize>() > MAX_WORK {
        return Vec::new();
    }
    let states = || 0..count as State;
    let starts = |states: &[State]| system.can_start_with(&Vector::of(states.iter().copied()));
    let together = states().map(|a| states().map(|b| starts(&[a, b])).collect()).collect();
    let mut possible = Possible { alone: states().map(|it| starts(&[it])).collect(), together, has_grown: true };
    while std::mem::take(&mut possible.has_grown) {
        system.rules.iter().for_each(|rule| possible.follow(system, rule, invariants));
    }
    let pairs = states().flat_map(|a| (a..count as State).map(move |b| Vector::of([a, b])));
    states().map(|it| Vector::of([it])).chain(pairs).filter(|vector| !possible.allows(vector)).collect()
}

impl Possible {
    fn allows(&self, vector: &Vector) -> bool {
        vector.iter().all(|&(a, count)| {
            let goes_with = |b: State| a == b && count == 1 || self.together[a as usize][b as usize];
            self.alone[a as usize] && vector.states().all(goes_with)
        })
    }

    fn add(&mut self, a: State, b: State) {
        self.has_grown |= !std::mem::replace(&mut self.together[a as usize][b as usize], true);
        self.together[b as usize][a as usize] = true;
    }

    fn add_all(&mut self, vector: &Vector) {
        for &(a, count) in vector.iter() {
            self.has_grown |= !std::mem::replace(&mut self.alone[a as usize], true);
            vector.states().filter(|b| a != *b || count > 1).for_each(|b| self.add(a, b));
        }
    }

    fn follow(&mut self, system: &System, Rule { needs, gives, broadcast, name: _ }: &Rule, invariants: &Invariants) {
        let is_possible = |vector: &Vector| self.allows(vector) && !invariants.exclude(vector);
        if !is_possible(needs) {
            return;
        }
        let ends = |state| match broadcast.and_then(|broadcast| system.broadcasts[broadcast].transfer(state)) {
            None => Vector::of([state]),
            Some(Transfer::Blocks) => Vector::default(),
            Some(Transfer::Becomes(ends)) => Vector::of(ends.iter().copied()),
        };
        let others = (0..self.alone.len() as State).filter(|it| is_possible(&needs.plus(&Vector::of([*it]))));
        let others = Vec::from_iter(others.map(|state| (state as usize, ends(state))));
        self.add_all(gives);
        for (one, ends) in &others {
            self.add_all(&ends.plus(gives));
            for (other, theirs) in others.iter().filter(|_| broadcast.is_some()) {
                if self.together[*one][*other] {
                    ends.states().for_each(|a| theirs.states().for_each(|b| self.add(a, b)));
                }
            }
        }
    }
}
