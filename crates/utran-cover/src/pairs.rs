//! The pairs of states that no two processes are ever in together, as far as looking at pairs alone shows.
//!
//! Whatever leads to one of them has one of them already, or exceeds an invariant. So they can join a basis as they are.

use crate::invariants::Invariants;
use crate::system::{Fate, Rule, System};
use crate::vector::{State, Vector};

/// Of one round over all rules.
const MAX_WORK: usize = 200_000_000;
const MAX_STATES: usize = 1000;

struct Possible {
    alone: Vec<bool>,
    together: Vec<Vec<bool>>,
    has_grown: bool,
}

/// With the states that are never reached at all. There are none if the system is too large for this.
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

    fn follow(&mut self, system: &System, Rule { needs, gives, broadcast, .. }: &Rule, invariants: &Invariants) {
        let is_possible = |vector: &Vector| self.allows(vector) && !invariants.exclude(vector);
        if !is_possible(needs) {
            return;
        }
        let ends = |state| match broadcast.and_then(|broadcast| system.broadcasts[broadcast].fate(state)) {
            None => Vector::of([state]),
            Some(Fate::Blocks) => Vector::default(),
            Some(Fate::Becomes(ends)) => Vector::of(ends.iter().copied()),
        };
        let bystanders = (0..self.alone.len() as State).filter(|it| is_possible(&needs.plus(&Vector::of([*it]))));
        let bystanders = Vec::from_iter(bystanders.map(|state| (state as usize, ends(state))));
        self.add_all(gives);
        for (one, ends) in &bystanders {
            self.add_all(&ends.plus(gives));
            for (other, theirs) in bystanders.iter().filter(|_| broadcast.is_some()) {
                if self.together[*one][*other] {
                    ends.states().for_each(|a| theirs.states().for_each(|b| self.add(a, b)));
                }
            }
        }
    }
}
