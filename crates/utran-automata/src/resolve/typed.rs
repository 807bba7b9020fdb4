//! Terms with their types. Constants are folded, and an interval analysis leaves out the range checks that cannot fail.

use super::Resolved;
use super::shape::Shape;
use crate::model::{Subject, Term};
use crate::syntax::join;
use crate::{Interval, Math, Operator};

#[derive(Clone)]
pub struct Typed {
    pub term: Term,
    pub kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Integer(Interval),
    Real,
    Nothing,
}

impl Typed {
    pub fn int(value: i64) -> Self {
        Self::integer(Term::Int(value), value.into())
    }

    /// Returns the constant that a word of this shape stands for.
    pub fn of_word(word: i64, shape: &Shape) -> Self {
        if *shape == Shape::Real { Self::real(Term::Real(f64::from_bits(word as u64))) } else { Self::int(word) }
    }

    pub fn integer(term: Term, range: Interval) -> Self {
        Self { term, kind: Kind::Integer(range) }
    }

    pub fn truth(term: Term) -> Self {
        Self::integer(term, Interval::TRUTH)
    }

    pub fn real(term: Term) -> Self {
        Self { term, kind: Kind::Real }
    }

    pub fn nothing(term: Term) -> Self {
        Self { term, kind: Kind::Nothing }
    }

    /// Returns the term with a range check around it, unless its value cannot leave `range`.
    pub fn checked(self, range: Interval, subject: impl FnOnce() -> Subject) -> Term {
        match self.kind {
            Kind::Integer(known) if range.covers(known) => self.term,
            Kind::Integer(_) | Kind::Real | Kind::Nothing => {
                Term::Within { value: self.term.into(), low: range.low, high: range.high, subject: subject() }
            }
        }
    }

    /// Converts the value so that a variable of this shape can hold it.
    pub fn convert(self, shape: &Shape, subject: impl FnOnce() -> Subject) -> Resolved<Self> {
        match shape {
            Shape::Bool => self.into_truth(),
            Shape::Int(range) => self.range().map(|_| Self::integer(self.checked(*range, subject), *range)),
            Shape::Real | Shape::Clock { .. } => self.into_real().map(Self::real),
            _ => Err(format!("{} cannot hold this value", subject()).into()),
        }
    }

    pub fn binary(self, op: Operator, right: Self) -> Resolved<Self> {
        match op {
            Operator::Imply => self.into_truth()?.negated().binary(Operator::Or, right),
            Operator::And | Operator::Or => Ok(connect(op, self.into_truth()?.term, right.into_truth()?.term)),
            _ if self.kind == Kind::Real || right.kind == Kind::Real => {
                on_reals(op, self.into_real()?, right.into_real()?)
            }
            _ => {
                let range = result_range(op, self.range()?, right.range()?);
                Ok(match (self.term, right.term) {
                    // A fault is left for the run, which may never get here.
                    (Term::Int(a), Term::Int(b)) if let Ok(value) = op.on_integers(a, b) => Self::int(value),
                    (a, b) => Self::integer(Term::Integer(op, [a, b].into()), range),
                })
            }
        }
    }

    /// Joins the operands by `op`, which is `&&`, `||` or `+`.
    pub fn join(op: Operator, operands: Vec<Self>) -> Resolved<Self> {
        let neutral = Self::int((op == Operator::And).into());
        let operands = [neutral.clone()].into_iter().chain(operands).map(Ok).collect();
        join(operands, &|left: Resolved<Self>, right| left?.binary(op, right?)).unwrap_or(Ok(neutral))
    }

    pub fn power(self, exponent: Self) -> Resolved<Self> {
        let is_whole = self.kind != Kind::Real && exponent.kind != Kind::Real;
        let power = math(Math::Power, vec![self.into_real()?, exponent.into_real()?]);
        Ok(if is_whole { Self::truncated(power.term) } else { power })
    }

    pub fn truncated(real: Term) -> Self {
        match real {
            Term::Real(value) if let Ok(value) = Math::truncate(value) => Self::int(value),
            real => Self::integer(Term::Truncate(real.into()), Interval::WIDEST),
        }
    }

    pub fn choose(self, then: Self, otherwise: Self) -> Resolved<Self> {
        let (kind, then, otherwise) = match (then.kind, otherwise.kind) {
            (Kind::Integer(a), Kind::Integer(b)) => (Kind::Integer(a.hull(b)), then.term, otherwise.term),
            (Kind::Nothing, _) | (_, Kind::Nothing) => {
                let [then, otherwise] = [then, otherwise].map(|side| Term::Sequence(vec![side.term, Term::Int(0)]));
                (Kind::Nothing, then, otherwise)
            }
            _ => (Kind::Real, then.into_real()?, otherwise.into_real()?),
        };
        let term = match self.term {
            Term::Int(0) => otherwise,
            Term::Int(_) => then,
            condition => Term::Conditional([condition, then, otherwise].into()),
        };
        Ok(if let Term::Int(value) = term { Self::int(value) } else { Self { term, kind } })
    }

    pub fn negated(self) -> Self {
        match self.term {
            Term::Int(value) => Self::int((value == 0).into()),
            term => Self::truth(Term::Not(term.into())),
        }
    }

    pub fn range(&self) -> Resolved<Interval> {
        match self.kind {
            Kind::Integer(range) => Ok(range),
            Kind::Real => Err("a double or a clock stands where an integer is needed".into()),
            Kind::Nothing => Err("this has no value".into()),
        }
    }

    pub fn into_truth(self) -> Resolved<Self> {
        if Interval::TRUTH.covers(self.range()?) { Ok(self) } else { self.binary(Operator::NotEqual, Self::int(0)) }
    }

    pub fn into_real(self) -> Resolved<Term> {
        match (self.kind, self.term) {
            (Kind::Nothing, _) => Err("this has no value".into()),
            (Kind::Real, term) => Ok(term),
            (Kind::Integer(_), Term::Int(value)) => Ok(Term::Real(value as f64)),
            (Kind::Integer(_), term) => Ok(Term::ToReal(term.into())),
        }
    }
}

fn connect(op: Operator, left: Term, right: Term) -> Typed {
    let neutral = i64::from(op == Operator::And);
    match (left, right) {
        (Term::Int(left), Term::Int(right)) => Typed::int(if left == neutral { right } else { left }),
        (Term::Int(left), _) if left != neutral => Typed::int(left),
        (Term::Int(value), kept) | (kept, Term::Int(value)) if value == neutral => Typed::truth(kept),
        (left, right) if op == Operator::And => Typed::truth(Term::And([left, right].into())),
        (left, right) => Typed::truth(Term::Or([left, right].into())),
    }
}

fn on_reals(op: Operator, left: Term, right: Term) -> Resolved<Typed> {
    Ok(match (left, right) {
        (Term::Clock(clock), limit) if op.is_comparison() => {
            Typed::truth(Term::Bound { clock, op, limit: limit.into() })
        }
        (limit, Term::Clock(clock)) if op.is_comparison() => {
            Typed::truth(Term::Bound { clock, op: op.mirrored(), limit: limit.into() })
        }
        (a, b) if op.is_comparison() => Typed::truth(Term::CompareReals(op, [a, b].into())),
        (a, b) => math(op.on_reals().ok_or_else(|| format!("`{}` needs integers", op.symbol()))?, vec![a, b]),
    })
}

pub fn math(function: Math, arguments: Vec<Term>) -> Typed {
    let known = [0, 1, 2].map(|n| match arguments.get(n) {
        Some(Term::Real(value)) => Some(*value),
        Some(_) => None,
        None => Some(0.0),
    });
    Typed::real(match known {
        [Some(a), Some(b), Some(c)]
            if !function.is_random()
                && let Ok(value) = function.apply([a, b, c], || 0.0) =>
        {
            Term::Real(value)
        }
        _ => Term::Math(function, arguments),
    })
}

fn result_range(op: Operator, a: Interval, b: Interval) -> Interval {
    match op {
        _ if op.gives_truth() => Interval::TRUTH,
        Operator::Add => Interval { low: a.low.saturating_add(b.low), high: a.high.saturating_add(b.high) },
        Operator::Subtract => Interval { low: a.low.saturating_sub(b.high), high: a.high.saturating_sub(b.low) },
        Operator::Minimum | Operator::Maximum => a.hull(b),
        Operator::Multiply | Operator::ShiftLeft => Interval::WIDEST,
        Operator::Remainder if a.low >= 0 && b.low > 0 => Interval { low: 0, high: b.high - 1 },
        _ => Interval::UNKNOWN,
    }
}
