//! MITL, with UPPAAL's point-wise meaning: a formula speaks only of the states that a run enters, each at the time that
//! it is entered.
//!
//! The states are kept, and each operator is worked out for all of them in one pass from the last to the first.

use utran_automata::Window;
use utran_automata::question::Mitl;

use crate::flows::Resolution;

/// The most states that are kept of one run.
pub const MAX_STATES: usize = 20_000_000;

/// One step of a formula in postfix order. The operands of an operator are the last values on a stack.
#[derive(Debug, Clone, Copy)]
pub enum Operation {
    Constant(bool),
    /// The next of the formula's atoms has this truth value.
    Literal(bool),
    And,
    Or,
    /// The flag is the value in the last state of a run.
    Next(bool),
    /// It is `U` if the flag is true. Otherwise it is `R`, which is the same with true and false exchanged.
    Until(bool, Window),
}

/// The states of the run so far, as far as a formula can tell them apart.
#[derive(Default)]
pub struct History {
    times: Vec<f64>,
    /// For each state, this has the value of each atom.
    conditions: Vec<bool>,
    /// The stack on which the formula is evaluated. Each entry has a value for each state, and only the first few are
    /// in use.
    stack: Vec<Vec<bool>>,
}

/// Returns the last time that can matter to the value of the formula.
pub fn reach(formula: &Mitl) -> f64 {
    let further = formula.operands().iter().map(reach).fold(0.0, f64::max);
    match formula {
        Mitl::Constant(_) | Mitl::Literal(..) | Mitl::And(_) | Mitl::Or(_) => further,
        Mitl::Next(..) => f64::INFINITY,
        Mitl::Until([_, to], _) | Mitl::Release([_, to], _) => to + further,
    }
}

/// Returns the formula in postfix order, with its literals in the order of [`Mitl::atoms`].
pub fn operations(formula: &Mitl, resolution: Resolution) -> Vec<Operation> {
    let in_instants = |window: &Window| window.map(|end| resolution.instant(end));
    let chain = |join, operands: &[Mitl], if_empty| match operands.len() {
        0 => vec![Operation::Constant(if_empty)],
        count => vec![join; count - 1],
    };
    let last = match formula {
        Mitl::Constant(value) => vec![Operation::Constant(*value)],
        Mitl::Literal(_, value) => vec![Operation::Literal(*value)],
        Mitl::And(operands) => chain(Operation::And, operands, true),
        Mitl::Or(operands) => chain(Operation::Or, operands, false),
        Mitl::Next(_, at_end) => vec![Operation::Next(*at_end)],
        Mitl::Until(window, _) => vec![Operation::Until(true, in_instants(window))],
        Mitl::Release(window, _) => vec![Operation::Until(false, in_instants(window))],
    };
    formula.operands().iter().flat_map(|operand| operations(operand, resolution)).chain(last).collect()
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

    /// Returns whether these values of the atoms differ from those of the last state.
    pub fn is_news(&self, conditions: &[i64]) -> bool {
        self.conditions.iter().rev().zip(conditions.iter().rev()).any(|(&old, &new)| old != (new != 0))
    }

    /// Returns the formula's value, if that is the same whatever states follow from the time `now` on.
    pub fn verdict_so_far(&mut self, formula: &[Operation], now: f64) -> Option<bool> {
        // Nothing but conditions is negated, so the worst and the best future bound all others.
        [false, true].into_iter().find(|&future| self.evaluate(formula, Some((now, future))) != future).map(|it| !it)
    }

    /// Returns the formula's value, given that no state follows that can matter.
    pub fn verdict(&mut self, formula: &[Operation]) -> bool {
        self.evaluate(formula, None)
    }

    /// `future` is a time from which states may follow, and the value to assume of what depends on them.
    fn evaluate(&mut self, formula: &[Operation], future: Option<(f64, bool)>) -> bool {
        let width = self.conditions.len() / self.times.len().max(1);
        let mut depth = 0;
        let mut condition = 0;
        for &operation in formula {
            self.stack.resize(self.stack.len().max(depth + 1), Vec::new());
            let (used, free) = self.stack.split_at_mut(depth);
            match (operation, used) {
                (Operation::Constant(value), _) => {
                    free[0].clear();
                    free[0].resize(self.times.len(), value);
                    depth += 1;
                }
                (Operation::Literal(value), _) => {
                    let of_atom = self.conditions.iter().skip(condition).step_by(width.max(1));
                    free[0].clear();
                    free[0].extend(of_atom.map(|truth| *truth == value));
                    depth += 1;
                    condition += 1;
                }
                (Operation::Next(at_end), [.., values]) => {
                    values.push(future.map_or(at_end, |(_, value)| value));
                    values.remove(0);
                }
                (Operation::And, [.., left, right]) => {
                    left.iter_mut().zip(right).for_each(|(a, b)| *a &= *b);
                    depth -= 1;
                }
                (Operation::Or, [.., left, right]) => {
                    left.iter_mut().zip(right).for_each(|(a, b)| *a |= *b);
                    depth -= 1;
                }
                (Operation::Until(truth, window), [.., left, right]) => {
                    let open_from = future.filter(|(_, value)| *value == truth).map(|(time, _)| time);
                    until(&self.times, left, right, truth, window, open_from);
                    depth -= 1;
                }
                (Operation::Next(_) | Operation::And | Operation::Or | Operation::Until(..), _) => {
                    unreachable!("an operator comes after its operands")
                }
            }
        }
        self.stack.first().and_then(|values| values.first()) == Some(&true)
    }
}

/// Replaces `left` by `left U[from, to] right`, with `truth` standing for true. `right` is assumed to hold in some
/// state that comes at `open_from` or later, if there is such a time.
fn until(times: &[f64], left: &mut [bool], right: &[bool], truth: bool, [from, to]: Window, open_from: Option<f64>) {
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
