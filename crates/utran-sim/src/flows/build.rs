//! Constructors of terms, which fold constants.

use utran_automata::model::{Place, Term};
use utran_automata::{Math, Operator};
use utran_exec::Grid;

pub fn real(word: i64) -> f64 {
    f64::from_bits(word as u64)
}

pub fn word(real: f64) -> i64 {
    real.to_bits() as i64
}

pub fn load(place: &Place) -> Term {
    Term::Load(place.clone())
}

pub fn store(place: &Place, value: Term) -> Term {
    Term::Store(place.clone(), value.into())
}

pub fn math(function: Math, a: Term, b: Term) -> Term {
    use Math::{Add, Divide, Multiply, Subtract};
    match (a, function, b) {
        (Term::Real(a), _, Term::Real(b)) if let Ok(value) = function.apply([a, b, 0.0], || 0.0) => Term::Real(value),
        (Term::Real(0.0), Add, kept) | (kept, Add | Subtract, Term::Real(0.0)) => kept,
        (Term::Real(1.0), Multiply, kept) | (kept, Multiply | Divide, Term::Real(1.0)) => kept,
        (Term::Real(0.0), Multiply | Divide, _) | (_, Multiply, Term::Real(0.0)) => Term::Real(0.0),
        (a, _, b) => Term::Math(function, vec![a, b]),
    }
}

pub fn plus(a: Term, b: Term) -> Term {
    math(Math::Add, a, b)
}

pub fn minus(a: Term, b: Term) -> Term {
    math(Math::Subtract, a, b)
}

pub fn times(a: Term, b: Term) -> Term {
    math(Math::Multiply, a, b)
}

pub fn size(a: Term) -> Term {
    if let Term::Real(a) = a { Term::Real(a.abs()) } else { Term::Math(Math::Absolute, vec![a]) }
}

/// Returns the time rounded to an instant, just as the engine rounds it.
pub fn snapped(time: Term, grid: Grid) -> Term {
    let span = Term::Real(grid.span());
    minus(plus(time, span.clone()), span)
}

pub fn compare(a: Term, op: Operator, b: Term) -> Term {
    match (a, b) {
        (Term::Real(a), Term::Real(b)) => Term::Int(op.compare(a, b).into()),
        (a, b) => Term::CompareReals(op, [a, b].into()),
    }
}

pub fn choose(condition: Term, then: Term, otherwise: Term) -> Term {
    Term::Conditional([condition, then, otherwise].into())
}

/// Evaluates `steps` only if `condition` holds.
pub fn when(condition: Term, steps: impl IntoIterator<Item = Term>) -> Term {
    choose(condition, Term::Sequence(steps.into_iter().chain([Term::Int(0)]).collect()), Term::Int(0))
}

pub fn not(condition: Term) -> Term {
    if let Term::Int(value) = condition { Term::Int((value == 0).into()) } else { Term::Not(condition.into()) }
}

pub fn all(conditions: impl IntoIterator<Item = Term>) -> Term {
    connect(conditions.into_iter().collect(), 1, Term::And)
}

pub fn any(conditions: impl IntoIterator<Item = Term>) -> Term {
    connect(conditions.into_iter().collect(), 0, Term::Or)
}

/// Joins the conditions in a balanced tree.
fn connect(mut conditions: Vec<Term>, neutral: i64, pair: fn(Box<[Term; 2]>) -> Term) -> Term {
    conditions.retain(|condition| *condition != Term::Int(neutral));
    if conditions.len() <= 1 || conditions[0] == Term::Int(1 - neutral) {
        return conditions.into_iter().next().unwrap_or(Term::Int(neutral));
    }
    let second_half = conditions.split_off(conditions.len() / 2);
    pair([conditions, second_half].map(|half| connect(half, neutral, pair)).into())
}
