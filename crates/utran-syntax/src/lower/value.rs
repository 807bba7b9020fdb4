//! What an expression can stand for, and reading it as what its place needs.

use std::ops::RangeInclusive;
use std::rc::Rc;

use num_integer::Integer;
use num_traits::{Signed, Zero};
use utran_graph::{Duration, Index, Number, Time, as_f64, limits};
use utran_source::{Code, Span};

use super::Lowering;
use crate::ast::{Expr, ExprKind};

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Value {
    Number(Number),
    /// A time in a file with units. Elsewhere a number serves.
    Time(Time),
    /// A range of bare numbers, which are rows or, in a file without units, a duration.
    Range(Number, Number),
    Duration(Rc<Duration>),
    Word(Rc<str>),
    /// An index that is known only during a run, with the values that it may take.
    Picked(Rc<Index>, RangeInclusive<i64>),
}

impl Value {
    pub fn describe(&self) -> String {
        match self {
            Self::Number(number) => format!("the number {}", as_f64(*number)),
            Self::Time(_) => "a time".into(),
            Self::Range(..) => "a range of numbers".into(),
            Self::Duration(_) => "a duration that varies".into(),
            Self::Word(word) => format!("`{word}`"),
            Self::Picked(..) => "a picked index".into(),
        }
    }

    pub fn as_integer(&self) -> Option<i64> {
        if let Self::Number(number) = self { whole(*number) } else { None }
    }
}

/// Returns the number, if a further operation on it cannot overflow.
pub fn exact(number: Number) -> Option<Number> {
    [number.numer(), number.denom()].into_iter().all(|part| i64::try_from(*part).is_ok()).then_some(number)
}

pub fn whole(number: Number) -> Option<i64> {
    (number.is_integer() && number.numer().abs() <= limits::INTEGER.into()).then_some(*number.numer() as i64)
}

impl<'a> Lowering<'a> {
    pub(super) fn wrong_kind<T>(&mut self, span: Span, wanted: &str, found: &Value, example: &str) -> Option<T> {
        let hint = match found {
            Value::Picked(..) => {
                "a picked index can only select rows, as in `row[r]`, or bound a `for` or a `pick`".into()
            }
            _ => format!("write something like `{example}`"),
        };
        self.fail(Code::WrongKind, span, format!("expected {wanted}, found {}", found.describe()), hint)
    }

    pub(super) fn number(&mut self, expr: &'a Expr) -> Option<Number> {
        match self.evaluate(expr)? {
            Value::Number(number) => Some(number),
            other => self.wrong_kind(expr.span, "a number", &other, "2"),
        }
    }

    pub(super) fn integer(&mut self, expr: &'a Expr, what: &str, allowed: RangeInclusive<i64>) -> Option<i64> {
        let number = self.number(expr)?;
        whole(number).filter(|integer| allowed.contains(integer)).or_else(|| {
            let hint = format!("it is a whole number from {} to {}", allowed.start(), allowed.end());
            self.fail(Code::BadValue, expr.span, format!("{what} cannot be {}", as_f64(number)), hint)
        })
    }

    pub(super) fn range(&mut self, expr: &'a Expr) -> Option<RangeInclusive<i64>> {
        let value = match &expr.value {
            ExprKind::Range(ends) => self.range_or_shift(ends, false, expr.span),
            _ => self.evaluate(expr),
        };
        match value? {
            Value::Range(low, high) => whole(low).zip(whole(high)).map(|(low, high)| low..=high).or_else(|| {
                let hint = format!("both ends are whole numbers, no larger than {}", limits::INTEGER);
                self.fail(Code::BadValue, expr.span, "this range cannot be counted through", hint)
            }),
            other => self.wrong_kind(expr.span, "a range of whole numbers", &other, "1..10"),
        }
    }

    /// Evaluates a percentage, as a share of 1.
    pub(super) fn share(&mut self, percent: &'a Expr) -> Option<Number> {
        let share = self.number(percent)? / 100;
        if share.is_positive() && share <= 1.into() {
            return Some(share);
        }
        self.fail(Code::BadValue, percent.span, "this is not above 0% and at most 100%", "write something like `99.9%`")
    }

    pub(super) fn time(&mut self, expr: &'a Expr) -> Option<Time> {
        let value = self.evaluate(expr)?;
        let time = self.as_time(&value, expr.span)?;
        self.not_negative(time, expr.span).map(|()| time)
    }

    pub(super) fn positive_time(&mut self, expr: &'a Expr) -> Option<Time> {
        let time = self.time(expr)?;
        if time.is_zero() { self.zero_time(expr.span) } else { Some(time) }
    }

    pub(super) fn zero_time<T>(&mut self, span: Span) -> Option<T> {
        self.fail(
            Code::BadValue,
            span,
            "this time cannot be zero",
            "a period, an interarrival time, a mean or a horizon is more than 0",
        )
    }

    pub(super) fn duration(&mut self, expr: &'a Expr) -> Option<Duration> {
        let value = self.evaluate(expr)?;
        let duration = self.as_duration(&value, expr.span)?;
        if let Duration::Histogram(bins) = &duration {
            self.count_steps(bins.len() / 8, expr.span)?;
        }
        self.not_negative(duration.shortest(), expr.span).map(|()| duration)
    }

    pub(super) fn as_time(&mut self, value: &Value, span: Span) -> Option<Time> {
        match value {
            Value::Time(time) => Some(*time),
            Value::Number(number) if number.is_zero() || !self.file.has_units => Some(*number),
            Value::Number(number) => {
                let hint = format!("this file gives times with units, so write something like `{}ms`", as_f64(*number));
                self.fail(Code::Unit, span, "this time has no unit", hint)
            }
            other => self.wrong_kind(span, "a fixed time", other, if self.file.has_units { "5ms" } else { "5" }),
        }
    }

    pub(super) fn as_duration(&mut self, value: &Value, span: Span) -> Option<Duration> {
        match value {
            Value::Duration(duration) => Some(Duration::clone(duration)),
            Value::Range(low, high) => {
                let high = self.as_time(&Value::Number(*high), span)?;
                Some(Duration::Uniform { low: self.as_time(&Value::Number(*low), span)?, high })
            }
            Value::Number(_) | Value::Time(_) => self.as_time(value, span).map(Duration::fixed),
            Value::Word(_) | Value::Picked(..) => self.wrong_kind(span, "a duration", value, "1ms..5ms"),
        }
    }

    /// Evaluates weights, and returns the smallest whole numbers that are in the same proportion.
    pub(super) fn weights(&mut self, exprs: impl Iterator<Item = &'a Expr>, span: Span) -> Option<Vec<i64>> {
        let mut weight = |expr: &'a Expr| match self.number(expr)? {
            weight if weight.is_negative() => {
                self.fail(Code::BadValue, expr.span, "this weight is negative", "use 0 or more")
            }
            weight => Some(weight),
        };
        let weights = exprs.map(&mut weight).collect::<Option<Vec<_>>>()?;
        if weights.iter().all(Zero::is_zero) {
            return self.fail(Code::BadValue, span, "there is nothing to choose", "give at least one weight above 0");
        }
        proportions(&weights).or_else(|| {
            let hint = format!("as whole numbers they may add up to {}", limits::INTEGER);
            self.fail(Code::Limit, span, "these weights are too far apart", hint)
        })
    }

    fn not_negative(&mut self, time: Time, span: Span) -> Option<()> {
        if time.is_negative() {
            self.fail(Code::BadValue, span, "this time is negative", "a time is 0 or more")
        } else {
            Some(())
        }
    }
}

fn proportions(weights: &[Number]) -> Option<Vec<i64>> {
    let denominator =
        weights.iter().try_fold(Number::from(1), |common, weight| exact(common.numer().lcm(weight.denom()).into()))?;
    let scaled: Vec<_> = weights.iter().map(|weight| (weight * denominator).to_integer()).collect();
    let divisor = scaled.iter().fold(0, |common, weight| weight.gcd(&common));
    let reduced = scaled.iter().map(|weight| whole((weight / divisor).into())).collect::<Option<Vec<_>>>()?;
    (reduced.iter().sum::<i64>() <= limits::INTEGER).then_some(reduced)
}
