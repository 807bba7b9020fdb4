//! Interval arithmetic: what an operator gives for two values, and for two ranges of them.

use utran_automata::Operator;

type Range = (i64, i64);

const ANY: Range = (i64::MIN, i64::MAX);

pub fn apply(op: Operator, a: i64, b: i64) -> i64 {
    match op {
        Operator::Add => a.wrapping_add(b),
        Operator::Subtract => a.wrapping_sub(b),
        Operator::Multiply => a.wrapping_mul(b),
        _ => op.on_integers(a, b).unwrap_or_default(),
    }
}

/// Returns a range that holds every result for operands in these ranges. It may be wider than need be.
pub fn of(op: Operator, a: Range, b: Range) -> Range {
    let is_natural = a.0 >= 0 && b.0 >= 0;
    let either_sign = |(low, high): Range| low.checked_abs().map(|low| low.max(high)).map_or(ANY, |most| (-most, most));
    match op {
        Operator::Add => corners(a, b, i64::checked_add),
        Operator::Subtract => corners(a, b, i64::checked_sub),
        Operator::Multiply => corners(a, b, i64::checked_mul),
        Operator::Divide if b.0 > 0 => corners(a, b, i64::checked_div),
        Operator::Remainder if a.0 >= 0 && b.0 > 0 => (0, a.1.min(b.1 - 1)),
        Operator::Divide | Operator::Remainder => either_sign(a),
        Operator::ShiftRight => (a.0.min(0), a.1.max(0)),
        Operator::Minimum => (a.0.min(b.0), a.1.min(b.1)),
        Operator::Maximum => (a.0.max(b.0), a.1.max(b.1)),
        Operator::BitAnd if is_natural => (0, a.1.min(b.1)),
        Operator::BitOr | Operator::BitXor if is_natural => (0, a.1.saturating_add(b.1)),
        Operator::Equal | Operator::NotEqual if a.0 <= b.1 && b.0 <= a.1 => (0, 1),
        _ if op.is_comparison() => corners(a, b, |a, b| Some(op.compare(a, b).into())),
        _ => ANY,
    }
}

fn corners(a: Range, b: Range, op: impl Fn(i64, i64) -> Option<i64>) -> Range {
    let widen = |(low, high): Range, (a, b)| op(a, b).map(|value| (low.min(value), high.max(value)));
    [(a.0, b.0), (a.0, b.1), (a.1, b.0), (a.1, b.1)].into_iter().try_fold((i64::MAX, i64::MIN), widen).unwrap_or(ANY)
}
