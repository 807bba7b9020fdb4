//! Exact arithmetic on constants, parameters and durations.

use num_traits::{Signed, Zero};
use utran_graph::keywords::{DatabaseAttribute, Keyword, gives_way, is_routine_keyword};
use utran_graph::{Arithmetic, Bin, Duration, Number, limits};
use utran_source::{Code, Diagnostic, Span};

use super::Lowering;
use super::value::{Value, exact};
use crate::ast::{Expr, ExprKind, Name};
use crate::scope::{Context, Scope};

/// The most expressions that are evaluated. It bounds the work that loops around large expressions can cause.
const MAX_EVALUATIONS: usize = 2_000_000;

#[derive(Clone)]
pub enum Constant<'a> {
    Written(&'a Expr),
    BeingEvaluated,
    Evaluated(Option<Value>),
}

impl<'a> Lowering<'a> {
    pub(super) fn define_constants(&mut self) {
        let file = self.file;
        self.constants = self.by_name(file.constants.iter().map(|(name, value)| (name, Constant::Written(value))));
        for (name, value) in &file.overrides {
            if let Some(constant) = self.constants.get_mut(name.as_str()) {
                *constant = Constant::Written(value);
            } else if DatabaseAttribute::named(name).is_none() {
                let hint = format!("only a setting of the database, or a `const {name} = …` of the spec, can be set");
                let known = self.constants.keys().copied().chain(DatabaseAttribute::ALL.iter().map(|key| key.word()));
                self.diagnostics.push(Diagnostic::unknown("constant", name, None, known, hint));
            }
        }
        for (name, _) in &file.constants {
            self.name(&name.value, name.span);
        }
    }

    /// Returns what a name means in one of the scopes of expressions. A local is like a constant that is evaluated.
    pub(super) fn find_value(&self, scope: Scope, name: &str) -> Option<Constant<'a>> {
        match scope {
            Scope::Local => self.locals.find(name).map(|value| Constant::Evaluated(Some(value.clone()))),
            Scope::Constant => self.constants.get(name).cloned(),
            Scope::Variable
            | Scope::Attribute
            | Scope::ExpectedLiteral
            | Scope::Object
            | Scope::BuiltIn
            | Scope::Literal
            | Scope::Class
            | Scope::Enumeration => None,
        }
    }

    fn resolve_value(&self, name: &str) -> Option<Constant<'a>> {
        Context::Expression.resolve(|scope| self.find_value(scope, name))
    }

    pub(super) fn is_defined(&self, name: &str) -> bool {
        self.resolve_value(name).is_some()
    }

    /// Returns whether an expression is the word `any`, and nothing has that name.
    pub(super) fn is_any(&self, expr: &Expr) -> bool {
        matches!(&expr.value, ExprKind::Name(word) if word == "any" && !self.is_defined(word))
    }

    pub(super) fn evaluate(&mut self, expr: &'a Expr) -> Option<Value> {
        self.count_work(1, expr.span)?;
        if self.depth > 2 * limits::NESTING {
            let hint = "declare each constant before those that use it";
            return self.fail(Code::Limit, expr.span, "constants are nested too deeply here", hint);
        }
        self.depth += 1;
        let value = self.compute(expr);
        self.depth -= 1;
        value
    }

    pub(super) fn count_work(&mut self, amount: usize, span: Span) -> Option<()> {
        let was_within = self.evaluations <= MAX_EVALUATIONS;
        self.evaluations += amount;
        if was_within && self.evaluations > MAX_EVALUATIONS {
            self.report(
                Code::Limit,
                span,
                "the design's expressions take too long to work out",
                "make its loops shorter",
            );
        }
        (self.evaluations <= MAX_EVALUATIONS).then_some(())
    }

    fn compute(&mut self, expr: &'a Expr) -> Option<Value> {
        let span = expr.span;
        match &expr.value {
            ExprKind::Number(number, None) => Some(Value::Number(*number)),
            ExprKind::Number(number, Some(unit)) if self.file.has_units => {
                self.fitting(exact(number * unit.seconds()), span).map(Value::Time)
            }
            ExprKind::Number(..) => {
                self.fail(Code::Unit, span, "this has a unit, but the spec's times have none", "give a bare number")
            }
            ExprKind::Name(name) => self.name(name, span),
            ExprKind::Bracketed(inner) => self.evaluate(inner),
            ExprKind::Negate(operand) => {
                let operand = self.evaluate(operand)?;
                self.arithmetic(Arithmetic::Subtract, Value::Number(Number::zero()), operand, span)
            }
            ExprKind::Binary(op, operands) => {
                let [left, right] = operands.each_ref().map(|operand| self.evaluate(operand));
                self.arithmetic(*op, left?, right?, span)
            }
            ExprKind::Range(ends) => self.range_or_shift(ends, true, span),
            ExprKind::Exponential(mean) => {
                Some(varying(Duration::Exponential { shift: Number::zero(), mean: self.positive_time(mean)? }))
            }
            ExprKind::Triangular(points) => match points.each_ref().map(|point| self.time(point)) {
                [Some(low), Some(mode), Some(high)] if low <= mode && mode <= high => Some(varying(if low == high {
                    Duration::fixed(low)
                } else {
                    Duration::Triangular { low, mode, high }
                })),
                [Some(_), Some(_), Some(_)] => self.fail(
                    Code::BadValue,
                    span,
                    "these times are out of order",
                    "write `triangular(low, mode, high)`",
                ),
                _ => None,
            },
            ExprKind::Histogram(bins) => self.histogram(bins, span).map(varying),
            ExprKind::Measured(column) => self.measured(column, span).map(varying),
            ExprKind::Names(_) | ExprKind::Tolerance(..) => {
                self.fail(Code::WrongKind, span, "this is no value", "write a number, a time or a constant")
            }
        }
    }

    pub(super) fn name(&mut self, name: &'a str, span: Span) -> Option<Value> {
        self.count_work(self.locals.depth() / 16, span)?;
        match self.resolve_value(name) {
            Some(Constant::Evaluated(value)) => value,
            Some(Constant::Written(expr)) => {
                self.constants[name] = Constant::BeingEvaluated;
                let value = self.evaluate(expr);
                self.constants[name] = Constant::Evaluated(value.clone());
                value
            }
            _ if self.value_words.contains(&name) => Some(Value::Word(name.into())),
            Some(Constant::BeingEvaluated) => self.fail(
                Code::Cycle,
                span,
                format!("`{name}` is defined in terms of itself"),
                "give one of the constants in the cycle a plain value",
            ),
            None if self.failed_picks.contains(name) => None,
            None if is_routine_keyword(name) && !(gives_way(name) && self.data.contains_key(name)) => self.fail(
                Code::Syntax,
                span,
                format!("a value is missing before `{name}`"),
                "write a number, a time or a constant there",
            ),
            None if name == "any" => self.fail(
                Code::Misplaced,
                span,
                "`any` is no value",
                "it stands alone, as in `cell[any]` or `copies any`",
            ),
            None if self.data.contains_key(name) => {
                let hint =
                    "a value is a number, a time, a duration or a setting's word; to vary an item, index an array";
                self.fail(Code::WrongKind, span, format!("`{name}` is data, not a value"), hint)
            }
            None => {
                let known = |this: &Self| {
                    this.locals.names().chain(this.constants.keys().chain(&this.value_words).copied()).collect()
                };
                self.unknown(
                    "name",
                    &Name { value: name.into(), span },
                    known,
                    &format!("declare it with `const {name} = …`"),
                )
            }
        }
    }

    /// Evaluates a range. `a + b..c` is a range from `a + b`, or `b..c` shifted by `a`, and is accepted only if just
    /// one of the two makes sense.
    pub(super) fn range_or_shift(&mut self, [low, high]: &'a [Expr; 2], may_shift: bool, span: Span) -> Option<Value> {
        let upper = self.evaluate(high)?;
        let is_sum = |expr: &Expr| matches!(expr.value, ExprKind::Binary(Arithmetic::Add | Arithmetic::Subtract, _));
        let lower = match &low.value {
            ExprKind::Binary(Arithmetic::Add, terms) if may_shift && !is_sum(high) => {
                let shift = self.evaluate(&terms[0])?;
                let from = self.evaluate(&terms[1])?;
                let from = if matches!(shift, Value::Time(_)) { sharing_unit(from, high)? } else { from };
                let sum = self.arithmetic(Arithmetic::Add, shift.clone(), from.clone(), low.span)?;
                let shifted = self.between(from, upper.clone(), span)?;
                let plain = self.between(sum.clone(), upper.clone(), span)?;
                match (shifted, plain) {
                    (Some(shifted), None) => return self.arithmetic(Arithmetic::Add, shift, shifted, span),
                    (Some(shifted), Some(plain)) if shifted != plain => {
                        let hint = "write `(a + b)..c` for a range, or `a + (b..c)` to shift one";
                        return self.fail(Code::Syntax, span, "this can be read in two ways", hint);
                    }
                    _ => sum,
                }
            }
            _ => self.evaluate(low)?,
        };
        let lower = self.fitting(sharing_unit(lower, high), span)?;
        self.between(lower, upper, span)?
            .or_else(|| self.fail(Code::BadValue, span, "this range is reversed", "put the smaller end first"))
    }

    /// Returns the range from `low` to `high`, or `Some(None)` if it is reversed.
    fn between(&mut self, low: Value, high: Value, span: Span) -> Option<Option<Value>> {
        if let (Value::Number(low), Value::Number(high)) = (&low, &high) {
            return Some((low <= high).then_some(Value::Range(*low, *high)));
        }
        let low = self.as_time(&low, span)?;
        let high = self.as_time(&high, span)?;
        Some((low <= high).then(|| varying(Duration::Uniform { low, high })))
    }

    fn histogram(&mut self, written: &'a [[Expr; 2]], span: Span) -> Option<Duration> {
        if written.len() > limits::HISTOGRAM_BINS {
            return self.fail(
                Code::Limit,
                span,
                format!("a histogram has at most {} bins", limits::HISTOGRAM_BINS),
                "merge some",
            );
        }
        let weights = self.weights(written.iter().map(|[weight, _]| weight), span)?;
        let mut bins = Vec::new();
        for (weight, [_, range]) in weights.into_iter().zip(written) {
            let Duration::Uniform { low, high } = self.duration(range)? else {
                return self.fail(
                    Code::WrongKind,
                    range.span,
                    "a bin is a time or a range",
                    "write it like `10 => 2ms..9ms`",
                );
            };
            bins.extend((weight > 0).then_some(Bin { weight, low, high }));
        }
        Some(Duration::Histogram(bins))
    }

    fn arithmetic(&mut self, op: Arithmetic, left: Value, right: Value, span: Span) -> Option<Value> {
        use Arithmetic::{Add, Divide, Multiply, Remainder, Subtract};
        let zero = Number::zero();
        let one = Number::from(1);
        match (&left, op, &right) {
            (Value::Picked(..), ..) | (.., Value::Picked(..)) => self.index_arithmetic(op, &left, &right, span),
            (_, Divide | Remainder, Value::Number(b) | Value::Time(b)) if b.is_zero() => self.division_by_zero(span),
            (Value::Number(a), _, Value::Number(b)) | (Value::Time(a), Divide, Value::Time(b)) => {
                self.fitting(apply(op, a, b), span).map(Value::Number)
            }
            (Value::Time(a), Multiply | Divide, Value::Number(b)) | (Value::Number(a), Multiply, Value::Time(b)) => {
                self.fitting(apply(op, a, b), span).map(Value::Time)
            }
            (Value::Number(_) | Value::Time(_), Add | Subtract | Remainder, Value::Number(_) | Value::Time(_)) => {
                let a = self.as_time(&left, span)?;
                let b = self.as_time(&right, span)?;
                self.fitting(apply(op, &a, &b), span).map(Value::Time)
            }
            (
                spread @ (Value::Range(..) | Value::Duration(_)),
                Add | Subtract,
                shift @ (Value::Number(_) | Value::Time(_)),
            )
            | (shift @ (Value::Number(_) | Value::Time(_)), Add, spread @ (Value::Range(..) | Value::Duration(_))) => {
                let shift = self.as_time(shift, span)?;
                self.transform(spread, if op == Add { shift } else { -shift }, one, span)
            }
            (spread @ (Value::Range(..) | Value::Duration(_)), Multiply | Divide, Value::Number(factor))
            | (Value::Number(factor), Multiply, spread @ (Value::Range(..) | Value::Duration(_)))
                if factor.is_positive() =>
            {
                self.transform(spread, zero, if op == Multiply { *factor } else { factor.recip() }, span)
            }
            _ => {
                let message = format!("cannot calculate this from {} and {}", left.describe(), right.describe());
                self.fail(
                    Code::WrongKind,
                    span,
                    message,
                    "a time can shift a duration, and a positive number can scale either",
                )
            }
        }
    }

    pub(super) fn division_by_zero<T>(&mut self, span: Span) -> Option<T> {
        self.fail(Code::BadValue, span, "this divides by zero", "check the constants in it")
    }

    fn transform(&mut self, spread: &Value, offset: Number, factor: Number, span: Span) -> Option<Value> {
        let duration = self.as_duration(spread, span)?;
        self.count_work(duration.times().len(), span)?;
        self.fitting(duration.transformed(offset, factor, exact), span).map(varying)
    }

    fn fitting<T>(&mut self, value: Option<T>, span: Span) -> Option<T> {
        value.or_else(|| {
            self.fail(Code::Limit, span, "this is too large or too fine to keep exactly", "use rounder values")
        })
    }
}

fn varying(duration: Duration) -> Value {
    Value::Duration(duration.into())
}

/// Gives the lower end of a range the unit of its upper end, as in `1..10ms`.
fn sharing_unit(low: Value, high: &Expr) -> Option<Value> {
    match (&low, &high.value) {
        (Value::Number(number), ExprKind::Number(_, Some(unit))) => exact(number * unit.seconds()).map(Value::Time),
        _ => Some(low),
    }
}

fn apply(op: Arithmetic, a: &Number, b: &Number) -> Option<Number> {
    exact(op.apply(*a, *b)?)
}
