//! MITL, with UPPAAL's point-wise meaning: a formula speaks only of the states that a run enters, each at the time that
//! it is entered.
//!
//! The states are kept, and each operator is worked out for all of them in one pass from the last to the first.

use utran_automata::model::Term;
use utran_automata::question::Mitl;

use crate::flows::Resolution;

/// The most states that are kept of one run.
pub const MAX_STATES: usize = 20_000_000;

/// An operator, whose operands are the last values on a stack.
#[derive(Debug, Clone, Copy)]
pub enum Operation {
    /// The next of the formula's conditions.
    Holds,
    And,
    Or,
    Next(bool),
    /// `U` if true, and otherwise `R`, which is the same with true and false exchanged.
    Until(bool, [f64; 2]),
}

#[derive(Default)]
pub struct History {
    times: Vec<f64>,
    /// For each state, the value of each condition.
    conditions: Vec<bool>,
    /// The first few are in use. Each has a value for each state.
    stack: Vec<Vec<bool>>,
}

/// The last time that can matter.
pub fn reach(formula: &Mitl) -> f64 {
    let further = |pair: &[Mitl; 2]| reach(&pair[0]).max(reach(&pair[1]));
    match formula {
        Mitl::Holds(_) => 0.0,
        Mitl::And(pair) | Mitl::Or(pair) => further(pair),
        Mitl::Next(..) => f64::INFINITY,
        Mitl::Until([_, to], pair) | Mitl::Release([_, to], pair) => to + further(pair),
    }
}

/// From left to right.
pub fn conditions(formula: &Mitl) -> Vec<&Term> {
    match formula {
        Mitl::Holds(condition) => vec![condition],
        Mitl::Next(operand, _) => conditions(operand),
        Mitl::And(pair) | Mitl::Or(pair) | Mitl::Until(_, pair) | Mitl::Release(_, pair) => {
            pair.iter().flat_map(conditions).collect()
        }
    }
}

/// Each after its operands.
pub fn operations(formula: &Mitl, resolution: Resolution) -> Vec<Operation> {
    let (operands, last): (&[Mitl], _) = match formula {
        Mitl::Holds(_) => (&[], Operation::Holds),
        Mitl::And(pair) => (&**pair, Operation::And),
        Mitl::Or(pair) => (&**pair, Operation::Or),
        Mitl::Next(operand, at_end) => (std::slice::from_ref(operand), Operation::Next(*at_end)),
        Mitl::Until(window, pair) => (&**pair, Operation::Until(true, window.map(|end| resolution.instant(end)))),
        Mitl::Release(window, pair) => (&**pair, Operation::Until(false, window.map(|end| resolution.instant(end)))),
    };
    operands.iter().flat_map(|operand| operations(operand, resolution)).chain([last]).collect()
}

impl History {
    pub fn clear(&mut self) {
        self.times.clear();
        self.conditions.clear();
    }

    pub fn states(&self) -> usize {
        self.times.len()
    }

    pub fn push(&mut self, time: f64, conditions: &[i64]) {
        self.times.push(time);
        self.conditions.extend(conditions.iter().map(|&word| word != 0));
    }

    /// Whether these values differ from those of the last state.
    pub fn is_news(&self, conditions: &[i64]) -> bool {
        self.conditions.iter().rev().zip(conditions.iter().rev()).any(|(&old, &new)| old != (new != 0))
    }

    /// The formula's value, if that is the same whatever states follow from the time `now` on.
    pub fn verdict_so_far(&mut self, formula: &[Operation], now: f64) -> Option<bool> {
        // Nothing but conditions is negated, so the worst and the best future bound all others.
        [false, true].into_iter().find(|&future| self.evaluate(formula, Some((now, future))) != future).map(|it| !it)
    }

    /// The formula's value, if no state follows that can matter.
    pub fn verdict(&mut self, formula: &[Operation]) -> bool {
        self.evaluate(formula, None)
    }

    /// `future` is a time from which states may follow, and the value to assume of what depends on them.
    fn evaluate(&mut self, formula: &[Operation], future: Option<(f64, bool)>) -> bool {
        let width = self.conditions.len() / self.times.len().max(1);
        let mut depth = 0;
        let mut condition = 0;
        for &operation in formula {
            if let Operation::Holds = operation {
                self.stack.resize(self.stack.len().max(depth + 1), Vec::new());
                self.stack[depth].clear();
                self.stack[depth].extend(self.conditions.iter().skip(condition).step_by(width.max(1)));
                depth = depth + 1;
                condition = condition + 1;
                continue;
            }
            match (operation, &mut self.stack[..depth]) {
                (Operation::Next(at_end), [.., values]) => {
                    values.push(future.map_or(at_end, |(_, value)| value));
                    values.remove(0);
                    continue;
                }
                (Operation::And, [.., left, right]) => left.iter_mut().zip(right).for_each(|(a, b)| *a &= *b),
                (Operation::Or, [.., left, right]) => left.iter_mut().zip(right).for_each(|(a, b)| *a |= *b),
                (Operation::Until(truth, window), [.., left, right]) => {
                    let open_from = future.filter(|(_, value)| *value == truth).map(|(time, _)| time);
                    until(&self.times, left, right, truth, window, open_from);
                }
                _ => {}
            }
            depth -= 1;
        }
        self.stack.first().and_then(|values| values.first()) == Some(&true)
    }
}

/// Replaces `left` by `left U[from, to] right`, with `truth` standing for true. `right` is assumed to hold in some
/// state that comes at `open_from` or later, if there is such a time.
fn until(times: &[f64], left: &mut [bool], right: &[bool], truth: bool, [from, to]: [f64; 2], open_from: Option<f64>) {
    // From the current state on: the first in which `left` fails, the first in the window, and the first goal there.
    let mut failure = times.len();
    let mut opening = times.len();
    let mut goal = None;
    for state in (0..times.len()).rev() {
        if left[state] != truth {
            failure = state;
        }
        while opening > state && times[opening - 1] >= times[state] + from {
            opening -= 1;
            goal = if right[opening] == truth { Some(opening) } else { goal };
        }
        let (goal, time) = goal.map_or((times.len(), open_from), |goal| (goal, Some(times[goal])));
        left[state] = (goal <= failure && time.is_some_and(|time| time <= times[state] + to)) == truth;
    }
}
