//! Expands the operators on numbers, truth values and runs. Those on multisets are passed on from here.

use utran_automata::Operator;
use utran_explore::ltl::Ltl;
use utran_source::Span;

use super::term::{Context, Term, convert, number};
use super::{Expander, too_large, wrong};
use crate::domain::Domain;
use crate::expr::Expr;
use crate::fault::Problem;
use crate::pn::Parsed;
use crate::pn::ast::{Arithmetic, Connective, Expression, Form, Infix, Prefix};
use crate::types::{Shape, Type};
use crate::value::{Buffer, Conversion, Value};

const MAX_EQUIVALENCES: usize = 10;

impl Expander<'_> {
    pub(super) fn prefix(
        &mut self,
        op: Prefix,
        operand: &Expression,
        span: Span,
        expected: Option<&Type>,
        context: &Context,
    ) -> Parsed<Term> {
        let expected = match op {
            Prefix::Successor | Prefix::Predecessor => expected.filter(|_| self.needs_type(operand, context)),
            Prefix::Minus | Prefix::Complement => expected,
            Prefix::Not | Prefix::Eventually | Prefix::Always | Prefix::Next => Some(&Type::truth()),
            Prefix::Peek | Prefix::Length | Prefix::Room | Prefix::Measure(_) => None,
        };
        let term = self.term(operand, expected, context)?;
        let typed = |term: Term| match (term.value(operand.span)?, &*operand.form, expected) {
            (number, Form::Number(_), Some(ty)) => convert(&number, ty, Conversion::Implicit, span),
            (value, ..) => Ok(value),
        };
        let needed_buffer = |symbol: &str, term: &Term| {
            let message = || format!("`{symbol}` before a value is for a queue or a stack");
            buffer(term, span).ok_or_else(|| wrong(span, message(), "this is neither"))
        };
        let value = match op {
            Prefix::Eventually => return Ok(Term::Temporal(self.temporal(term, operand.span)?.eventually())),
            Prefix::Always => return Ok(Term::Temporal(self.temporal(term, operand.span)?.always())),
            Prefix::Next => return Ok(Term::Temporal(self.temporal(term, operand.span)?.next())),
            Prefix::Not => return negation(term, operand.span),
            Prefix::Measure(op) => self.measure(op, &term.bag(operand.span)?.1, span)?,
            Prefix::Successor => typed(term)?.successor(),
            Prefix::Predecessor => typed(term)?.predecessor(),
            Prefix::Peek => {
                let (buffer, position) = needed_buffer("*", &term)?;
                buffer.peek(&position.unwrap_or_else(|| 0.into()))
            }
            Prefix::Length => {
                let (buffer, _) = needed_buffer("/", &term)?;
                Value::integer(false, buffer.length(), span)
            }
            Prefix::Room => {
                let (buffer, _) = needed_buffer("%", &term)?;
                Value::integer(false, Expr::from(buffer.capacity) - buffer.length(), span)
            }
            Prefix::Minus => match buffer(&term, span) {
                Some((buffer, position)) => buffer.without(&position.unwrap_or_else(|| 0.into()), &1.into()),
                None => Value::integer(true, Expr::from(0) - number(&term.value(span)?, operand.span)?, span),
            },
            Prefix::Complement if buffer(&term, span).is_some() => {
                return Err(wrong(span, "`~` is for numbers", "a buffer has `*`, `-`, `/` and `%`"));
            }
            Prefix::Complement => {
                let value = term.value(span)?;
                let ones = if is_signed(&value) { -1 } else { u32::MAX.into() };
                Value::integer(is_signed(&value), Expr::from(ones) - number(&value, operand.span)?, span)
            }
        };
        Ok(Term::Value(value))
    }

    pub(super) fn infix(
        &mut self,
        op: Infix,
        [a, b]: [&Expression; 2],
        span: Span,
        expected: Option<&Type>,
        context: &Context,
    ) -> Parsed<Term> {
        let op = match op {
            Infix::Multiple => return self.multiple(a, b, expected, context),
            Infix::Bags(op) => return self.combine(op, [a, b], span, expected, context),
            Infix::Logic(op) => {
                let [left, right] = self.pair([a, b], Some(&Type::truth()), context)?;
                return self.connect(op, (left, a.span), (right, b.span));
            }
            Infix::Comparison(op) => {
                let [left, right] = self.pair([a, b], None, context)?;
                return comparison(op, &left.value(a.span)?, &right.value(b.span)?, span).map(Term::Value);
            }
            Infix::Arithmetic(op) => op,
        };
        let left = self.term(a, expected, context)?;
        Ok(Term::Value(match (op, buffer(&left, span)) {
            (Arithmetic::Add, Some((buffer, position))) => {
                buffer.with(position.as_ref(), &self.value_of(b, &buffer.item, context)?)
            }
            (Arithmetic::Subtract, Some((buffer, position))) => {
                buffer.without(&position.unwrap_or_else(|| 0.into()), &self.number(b, context)?)
            }
            _ => {
                let left = left.value(a.span)?;
                let is_shift = matches!(op, Arithmetic::ShiftLeft | Arithmetic::ShiftRight);
                if is_shift && let Shape::Array { item, index } = &left.ty.shape {
                    let amount = self.number(b, context)? * if op == Arithmetic::ShiftLeft { 1 } else { -1 };
                    left.rotated(item, index.count(), amount, span)
                } else {
                    let right = self.value(b, Some(&left.ty), context)?;
                    let is_signed = is_signed(&left) || is_signed(&right) && !is_shift;
                    arithmetic(op, number(&left, a.span)?, number(&right, b.span)?, is_signed, span)
                }
            }
        }))
    }

    pub(super) fn connect(&mut self, op: Connective, (a, at_a): (Term, Span), (b, at_b): (Term, Span)) -> Parsed<Term> {
        let on_truths: Option<fn(Expr, Expr) -> Expr> = match op {
            Connective::And => Some(|a, b| a.and(b)),
            Connective::Or => Some(|a, b| a.or(b)),
            Connective::Implies => Some(|a, b| a.choose(b, 1)),
            Connective::Equivalent => Some(|a, b| a.equals(b)),
            Connective::Xor => Some(|a, b| !a.equals(b)),
            Connective::Until | Connective::Release => None,
        };
        if let Some(on_truths) = on_truths
            && [&a, &b].iter().all(|it| !matches!(it, Term::Temporal(_)))
        {
            return Ok(Term::Value(Value::truth(on_truths(a.truth(at_a)?, b.truth(at_b)?))));
        }
        let a = self.temporal(a, at_a)?;
        let b = self.temporal(b, at_b)?;
        Ok(Term::Temporal(match op {
            Connective::And => a.and(b),
            Connective::Or => a.or(b),
            Connective::Implies => a.implies(b),
            Connective::Until => a.until(b),
            Connective::Release => a.releases(b),
            Connective::Equivalent => self.equivalence(a, b, at_a)?,
            Connective::Xor => self.equivalence(a, b, at_a)?.negated(),
        }))
    }

    fn equivalence(&mut self, a: Ltl, b: Ltl, span: Span) -> Parsed<Ltl> {
        self.equivalences += 1;
        if self.equivalences > MAX_EQUIVALENCES {
            return Err(too_large(span));
        }
        Ok(a.clone().and(b.clone()).or(a.negated().and(b.negated())))
    }

    /// Expands `selector ? a : b : …`, whose first branch is for the greatest value of the selector.
    pub(super) fn select(
        &mut self,
        selector: &Expression,
        branches: &[Expression],
        span: Span,
        expected: Option<&Type>,
        context: &Context,
    ) -> Parsed<Term> {
        let Value { ty, ordinal } = self.value(selector, None, context)?;
        if ty.count() != branches.len() as i64 {
            let message =
                format!("this has {} branches, and chooses by a type of {} values", branches.len(), ty.count());
            return Err(wrong(span, message, "give one for each value, and put a `?:` inside another in brackets"));
        }
        let (ty, terms) = self.alike(branches, expected, context)?;
        if terms.iter().any(|term| matches!(term, Term::Bag(..))) {
            let mut all = crate::bag::Bag::default();
            for (term, value) in terms.into_iter().rev().zip(0..) {
                all.add(&term.bag_of(expected.unwrap_or(&ty), span)?.only_if(&ordinal.equals(value)));
            }
            return Ok(Term::Bag(expected.unwrap_or(&ty).clone(), all));
        }
        let ordinals =
            terms.into_iter().rev().map(|term| Ok(term.convert(&ty, Conversion::Implicit, span)?.value(span)?.ordinal));
        Ok(Term::Value(Value::new(&ty, chosen(&ordinal, 0, &ordinals.collect::<Parsed<Vec<_>>>()?))))
    }

    /// Expands some expressions, of which there is at least one, and returns them with a type that has room for them
    /// all.
    pub(super) fn alike(
        &mut self,
        all: &[Expression],
        expected: Option<&Type>,
        context: &Context,
    ) -> Parsed<(Type, Vec<Term>)> {
        let leader =
            all.iter().position(|it| !self.needs_type(it, context)).filter(|_| expected.is_none()).unwrap_or(0);
        let leading = self.term(&all[leader], expected, context)?;
        let others = all.iter().enumerate().filter(|(nth, _)| *nth != leader);
        let mut terms =
            others.map(|(_, it)| self.term(it, expected.or(leading.ty()), context)).collect::<Parsed<Vec<_>>>()?;
        terms.insert(leader, leading);
        Ok((common_type(&terms), terms))
    }
}

pub fn common_type<'a>(terms: impl IntoIterator<Item = &'a Term>) -> Type {
    let has_type = |term: &&Term| !matches!(term, Term::Value(value) if value.ordinal.always_fails() && value.ty.shape == Shape::Truth);
    let widen = |a: Type, b: Type| match (&a.shape, &b.shape) {
        _ if a == b => a,
        (Shape::Unsigned, Shape::Signed | Shape::Enum(_)) | (Shape::Signed, Shape::Enum(_)) => Type::whole(&b.shape),
        (shape, other) if shape == other => {
            Type::constrained(shape.clone(), Domain::of(a.domain.ranges().iter().chain(b.domain.ranges()).copied()))
        }
        (shape, _) => Type::whole(shape),
    };
    terms.into_iter().filter(has_type).filter_map(Term::ty).cloned().reduce(widen).unwrap_or_else(Type::truth)
}

/// Returns the option that the selector picks. The options are for `first` and the values after it.
fn chosen(selector: &Expr, first: i64, options: &[Expr]) -> Expr {
    let (lower, upper) = options.split_at(options.len() / 2);
    let middle = first + lower.len() as i64;
    match lower {
        [] => upper[0].clone(),
        _ => (selector - (middle - 1))
            .is_positive()
            .choose(chosen(selector, middle, upper), chosen(selector, first, lower)),
    }
}

fn negation(term: Term, span: Span) -> Parsed<Term> {
    Ok(match term {
        Term::Temporal(formula) => Term::Temporal(formula.negated()),
        term => Term::Value(Value::truth(!term.truth(span)?)),
    })
}

fn buffer(term: &Term, span: Span) -> Option<(Buffer, Option<Expr>)> {
    match term {
        Term::Value(value) => Some((Buffer::of(value, span)?, None)),
        Term::Position(value, position) => Some((Buffer::of(value, span)?, Some(position.clone()))),
        _ => None,
    }
}

fn is_signed(value: &Value) -> bool {
    matches!(value.ty.shape, Shape::Signed | Shape::Enum(_))
}

fn comparison(op: Operator, a: &Value, b: &Value, span: Span) -> Parsed<Value> {
    let are_numbers =
        [a, b].iter().any(|it| it.ty.shape.is_integer()) && [a, b].iter().all(|it| number(it, span).is_ok());
    Ok(Value::truth(match &a.ty.shape {
        _ if a.ty == b.ty => a.ordinal.binary(op, &b.ordinal),
        shape if are_numbers || *shape == b.ty.shape => a.code().binary(op, b.code()),
        shape => a.code().binary(op, convert(b, &Type::whole(shape), Conversion::Implicit, span)?.code()),
    }))
}

fn arithmetic(op: Arithmetic, a: Expr, b: Expr, is_signed: bool, span: Span) -> Value {
    let divisor = || b.checked(&Domain::of([(i64::MIN, -1), (1, i64::MAX)]), Problem::DivisionByZero.at(span));
    let bits = || b.within(0, 31, Problem::Shift.at(span));
    let power = || bits().steps((0..32).map(|bits| (bits, 1 << bits)));
    let result = match op {
        Arithmetic::Add => a + b,
        Arithmetic::Subtract => a - b,
        Arithmetic::Multiply => a * b,
        Arithmetic::Divide => a / divisor(),
        Arithmetic::Remainder => a % divisor(),
        Arithmetic::BitAnd => a.binary(Operator::BitAnd, b),
        Arithmetic::BitOr => a.binary(Operator::BitOr, b),
        Arithmetic::BitXor => a.binary(Operator::BitXor, b),
        Arithmetic::ShiftRight => a.binary(Operator::ShiftRight, bits()),
        Arithmetic::ShiftLeft if is_signed => a * power(),
        Arithmetic::ShiftLeft => a * power() % (1 << 32),
    };
    Value::integer(is_signed, result, span)
}
