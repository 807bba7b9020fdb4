//! How time can pass in a node, and from where that leads to a step.

use crate::constraint::{Case, Cases, Clock, Constraint, is_strict, sum};
use crate::zone::subtract;

pub struct Passage<'a> {
    pub invariant: &'a [Constraint],
    pub lets_time_pass: bool,
    pub stopped: &'a [Clock],
}

impl Passage<'_> {
    pub fn is_endless(&self) -> bool {
        self.lets_time_pass && !self.invariant.iter().any(|it| self.expires(it))
    }

    /// Where none of the guards will ever hold, and where one will.
    pub fn prospects(&self, mut guards: Cases) -> [Cases; 2] {
        // Short ones cut the rest into the fewest pieces.
        guards.sort_by_key(Case::len);
        if self.always_leads_on(&guards) {
            return [Cases::new(), vec![Case::new()]];
        }
        let possible = guards.iter().filter_map(|guard| subtract(&[guard, self.invariant].concat(), &[]).pop());
        let can_move =
            Cases::from_iter(possible.map(|case| if self.lets_time_pass { self.before_delay(&case) } else { case }));
        [subtract(self.invariant, &can_move), can_move]
    }

    /// Whether time runs out, and some guard holds wherever it does. That is usual, and much quicker to tell.
    fn always_leads_on(&self, guards: &[Case]) -> bool {
        let ends = || self.invariant.iter().filter(|it| self.expires(it));
        let is_covered_at = |end: &Constraint| {
            !is_strict(end.bound) && subtract(&[self.invariant, &[end.strict().negated()]].concat(), guards).is_empty()
        };
        match self.lets_time_pass {
            true => !self.is_endless() && ends().all(is_covered_at),
            false => subtract(self.invariant, guards).is_empty(),
        }
    }

    /// Where some delay leads into the case. No difference in it may be of a running and a stopped clock.
    fn before_delay(&self, case: &[Constraint]) -> Case {
        let waits = |it: &&Constraint| it.is_lower() && !self.stopped.contains(&it.minus);
        let in_time = case.iter().filter(waits).flat_map(|wait| {
            let ends = case.iter().filter(|it| self.expires(it));
            ends.map(|end| Constraint { plus: end.plus, minus: wait.minus, bound: sum(end.bound, wait.bound) })
        });
        case.iter().filter(|it| !waits(it)).copied().chain(in_time).collect()
    }

    fn expires(&self, constraint: &Constraint) -> bool {
        constraint.is_upper() && !self.stopped.contains(&constraint.plus)
    }
}
