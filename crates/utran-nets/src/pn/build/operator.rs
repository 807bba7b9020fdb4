//! Expands the operators on numbers, truth values and runs. Those on multisets are passed on from here.

use utran_automata::Operator;
use utran_source::Span;

use super::term::{Context, Term, convert, number};
use super::{Expander, too_large, wrong};
use crate::domain::Domain;
use crate::expr::Expr;
use crate::fault::Problem;
use crate::pn::Parsed;
use crate::pn::ast::{Expression, Form};
use crate::types::{Shape, Type};
use crate::value::{Buffer, Conversion, Value};

const MAX_EQUIVALENCES: usize = 10;

const COMPARISONS: [(&str, Operator); 6] = [
    ("==", Operator::Equal),
    ("!=", Operator::NotEqual),
    ("<", Operator::Less),
    ("<=", Operator::AtMost),
    (">=", Operator::AtLeast),
    (">", Operator::Greater),
];

impl Expander<'_> {
    pub(super) fn prefix(
        &mut self,
        op: &str,
        operand: &Expression,
        span: Span,
        expected: Option<&Type>,
        context: &Context,
    ) -> Parsed<Term> {
        let expected = match op {
            "cardinality" | "min" | "max" => return self.measure(op, operand, span, context).map(Term::Value),
            "+" | "|" if self.needs_type(operand, context) => expected,
            "-" | "~" => expected,
            "!" | "<>" | "[]" | "()" => Some(&Type::truth()),
            _ => None,
        };
        let term = self.term(operand, expected, context)?;
        let value = match (op, term) {
            ("<>", term) => return Ok(Term::Temporal(self.temporal(term, operand.span)?.eventually())),
            ("[]", term) => return Ok(Term::Temporal(self.temporal(term, operand.span)?.always())),
            ("()", term) => return Ok(Term::Temporal(self.temporal(term, operand.span)?.next())),
            ("!", term) => return negation(term, operand.span),
            ("+" | "|", term) => {
                let value = match (term.value(operand.span)?, &*operand.form, expected) {
                    (number, Form::Number(_), Some(ty)) => convert(&number, ty, Conversion::Implicit, span)?,
                    (value, ..) => value,
                };
                if op == "+" { value.successor() } else { value.predecessor() }
            }
            (_, term) if let Some((buffer, position)) = buffer(&term, span) => {
                let position = position.unwrap_or_else(|| 0.into());
                match op {
                    "*" => buffer.peek(&position),
                    "-" => buffer.without(&position, &1.into()),
                    "/" => Value::integer(false, buffer.length(), span),
                    "%" => Value::integer(false, Expr::from(buffer.capacity) - buffer.length(), span),
                    _ => return Err(wrong(span, "`~` is for numbers", "a buffer has `*`, `-`, `/` and `%`")),
                }
            }
            ("-", term) => Value::integer(true, Expr::from(0) - number(&term.value(span)?, operand.span)?, span),
            ("~", term) => {
                let value = term.value(span)?;
                let ones = if is_signed(&value) { -1 } else { u32::MAX.into() };
                Value::integer(is_signed(&value), Expr::from(ones) - number(&value, operand.span)?, span)
            }
            _ => {
                return Err(wrong(span, format!("`{op}` before a value is for a queue or a stack"), "this is neither"));
            }
        };
        Ok(Term::Value(value))
    }

    pub(super) fn infix(
        &mut self,
        op: &str,
        [a, b]: [&Expression; 2],
        span: Span,
        expected: Option<&Type>,
        context: &Context,
    ) -> Parsed<Term> {
        match op {
            "#" => return self.multiple(a, b, expected, context),
            "union" | "minus" | "intersect" | "equals" | "subset" => {
                return self.combine(op, [a, b], span, expected, context);
            }
            "&&" | "||" | "^^" | "=>" | "<=>" | "until" | "release" => {
                let [left, right] = self.pair([a, b], Some(&Type::truth()), context)?;
                return self.connect(op, (left, a.span), (right, b.span));
            }
            _ if let Some((_, op)) = COMPARISONS.iter().find(|it| it.0 == op) => {
                let [left, right] = self.pair([a, b], None, context)?;
                return comparison(*op, &left.value(a.span)?, &right.value(b.span)?, span).map(Term::Value);
            }
            _ => {}
        }
        let left = self.term(a, expected, context)?;
        Ok(Term::Value(match (op, buffer(&left, span)) {
            ("+", Some((buffer, position))) => {
                buffer.with(position.as_ref(), &self.value_of(b, &buffer.item, context)?)
            }
            ("-", Some((buffer, position))) => {
                buffer.without(&position.unwrap_or_else(|| 0.into()), &self.number(b, context)?)
            }
            _ => {
                let left = left.value(a.span)?;
                if let ("<<" | ">>", Shape::Array { item, index }) = (op, &left.ty.shape) {
                    let amount = self.number(b, context)? * if op == "<<" { 1 } else { -1 };
                    left.rotated(item, index.count(), amount, span)
                } else {
                    let right = self.value(b, Some(&left.ty), context)?;
                    let is_signed = is_signed(&left) || is_signed(&right) && !matches!(op, "<<" | ">>");
                    arithmetic(op, number(&left, a.span)?, number(&right, b.span)?, is_signed, span)
                }
            }
        }))
    }

    pub(super) fn connect(&mut self, op: &str, (a, at_a): (Term, Span), (b, at_b): (Term, Span)) -> Parsed<Term> {
        if !matches!(op, "until" | "release") && [&a, &b].iter().all(|it| !matches!(it, Term::Temporal(_))) {
            let a = a.truth(at_a)?;
            let b = b.truth(at_b)?;
            return Ok(Term::Value(Value::truth(match op {
                "&&" => a.and(b),
                "||" => a.or(b),
                "=>" => a.choose(b, 1),
                "<=>" => a.equals(b),
                _ => !a.equals(b),
            })));
        }
        let a = self.temporal(a, at_a)?;
        let b = self.temporal(b, at_b)?;
        Ok(Term::Temporal(match op {
            "&&" => a.and(b),
            "||" => a.or(b),
            "=>" => a.implies(b),
            "until" => a.until(b),
            "release" => a.releases(b),
            _ => {
                self.equivalences += 1;
                if self.equivalences > MAX_EQUIVALENCES {
                    return Err(too_large(at_a));
                }
                let same = a.clone().and(b.clone()).or(a.negated().and(b.negated()));
                if op == "<=>" { same } else { same.negated() }
            }
        }))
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

fn arithmetic(op: &str, a: Expr, b: Expr, is_signed: bool, span: Span) -> Value {
    let divisor = || b.checked(&Domain::of([(i64::MIN, -1), (1, i64::MAX)]), Problem::DivisionByZero.at(span));
    let bits = || b.within(0, 31, Problem::Shift.at(span));
    let power = || bits().steps((0..32).map(|bits| (bits, 1 << bits)));
    let result = match op {
        "+" => a + b,
        "-" => a - b,
        "*" => a * b,
        "/" => a / divisor(),
        "%" => a % divisor(),
        "&" => a.binary(Operator::BitAnd, b),
        "|" => a.binary(Operator::BitOr, b),
        "^" => a.binary(Operator::BitXor, b),
        ">>" => a.binary(Operator::ShiftRight, bits()),
        _ if is_signed => a * power(),
        _ => a * power() % (1 << 32),
    };
    Value::integer(is_signed, result, span)
}
