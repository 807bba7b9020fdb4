//! Types expressions, folds their constants, and tracks integer ranges so that needless checks are left out.

use super::place::Located;
use super::shape::{Interval, Shape};
use super::{Resolved, Resolver, Signature, Symbol, ensure};
use crate::model::Term;
use crate::{Binder, Expr, Math, Name, Operator, Quantifier, RECORD};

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

impl Resolver {
    pub(super) fn effect(&mut self, expr: &Expr) -> Resolved<Term> {
        match expr {
            Expr::Postfix(op, target) => self.effect(&Expr::Assign(Some(*op), target.clone(), Expr::Int(1).into())),
            _ => Ok(self.value(expr)?.term),
        }
    }

    pub(super) fn integer(&mut self, expr: &Expr) -> Resolved<Typed> {
        let value = self.value(expr)?;
        value.range().map(|_| value).map_err(|_| format!("`{expr}` is not an integer or a truth value"))
    }

    pub(super) fn real(&mut self, expr: &Expr) -> Resolved<Term> {
        self.value(expr)?.into_real()
    }

    pub(super) fn value(&mut self, expr: &Expr) -> Resolved<Typed> {
        match expr {
            Expr::Int(value) => Ok(Typed::int(*value)),
            Expr::Bool(value) => Ok(Typed::int((*value).into())),
            Expr::Real(value) => Ok(Typed::real(Term::Real(*value))),
            Expr::Name(_) | Expr::Index(..) | Expr::Field(..) => match self.symbol(expr)? {
                Some((_, Symbol::Value(value))) => Ok(value.clone()),
                Some((Some(process), &Symbol::Location(location))) => Ok(Typed::truth(Term::At { process, location })),
                _ => self.locate(expr).and_then(|located| self.load(located)),
            },
            Expr::Call(name, arguments) => self.call(name, arguments),
            Expr::Not(operand) => Ok(self.integer(operand)?.negated()),
            Expr::Negate(operand) => Typed::int(0).binary(Operator::Subtract, self.value(operand)?),
            Expr::Binary(op, left, right) => self.value(left)?.binary(*op, self.value(right)?),
            Expr::Conditional(parts) => self.integer(&parts[0])?.choose(self.value(&parts[1])?, self.value(&parts[2])?),
            Expr::Assign(op, target, value) => {
                let target = self.writable(target)?;
                match op {
                    Some(op) => self.update(target, *op, value),
                    None => self.assign(target, value),
                }
            }
            Expr::Postfix(op, target) => {
                let target = self.writable(target)?;
                let undo = if *op == Operator::Add { Operator::Subtract } else { Operator::Add };
                self.update(target, *op, &Expr::Int(1))?.binary(undo, Typed::int(1))
            }
            Expr::Quantified(quantifier, binder, body) => {
                self.scoped(|this| this.quantified(*quantifier, binder, body))
            }
            Expr::List(_) => Err("a list can only initialise an array or a struct".into()),
        }
    }

    fn writable(&mut self, expr: &Expr) -> Resolved<Located> {
        Some(self.locate(expr)?).filter(|target| target.writable).ok_or_else(|| format!("`{expr}` is constant"))
    }

    fn quantified(&mut self, quantifier: Quantifier, binder: &Binder, body: &Expr) -> Resolved<Typed> {
        let term = Term::Quantified(quantifier, self.counter(binder)?, self.integer(body)?.term.into());
        Ok(match quantifier {
            Quantifier::Forall | Quantifier::Exists => Typed::truth(term),
            Quantifier::Sum => {
                let sum = Typed::integer(term, Interval::UNKNOWN).within(Interval::WIDEST, || "a sum".into());
                Typed::integer(sum, Interval::WIDEST)
            }
        })
    }

    fn call(&mut self, name: &Name, arguments: &[Expr]) -> Resolved<Typed> {
        let takes = |count: usize| ensure(arguments.len() == count, &format!("`{name}` takes {count} argument(s)"));
        if let Some((function, count)) = Math::named(name) {
            takes(count)?;
            return Ok(math(function, arguments.iter().map(|argument| self.real(argument)).collect::<Resolved<_>>()?));
        }
        if name == "fint" {
            takes(1)?;
            return Ok(Typed::integer(Term::Truncate(self.real(&arguments[0])?.into()), Interval::WIDEST));
        }
        if name == RECORD && self.find(name).is_none() {
            takes(3)?;
            let mut number = |n: usize| {
                self.integer(&arguments[n])
                    .map(|value| value.within(Interval::NATURAL, || format!("`{}`", arguments[n])))
            };
            return Ok(Typed::nothing(Term::Record([number(0)?, number(1)?, self.real(&arguments[2])?].into())));
        }
        let Symbol::Function(function, Signature { returns, parameters }) = self.lookup(name)?.clone() else {
            return Err(format!("`{name}` is not a function"));
        };
        takes(parameters.len())?;
        let pass = |((slot, parameter, by_address), argument): ((_, Located, bool), &Expr)| {
            let subject = || format!("`{}` of `{name}`", parameter.name);
            if !by_address {
                return Ok((slot, self.value(argument)?.convert(&parameter.shape, subject)?.term));
            }
            let located = if parameter.writable { self.writable(argument) } else { self.locate(argument) }?;
            ensure(located.shape == parameter.shape, &format!("{} has another type", subject()))?;
            Ok((slot, Term::Address(located.place)))
        };
        let term = Term::Call(function, parameters.into_iter().zip(arguments).map(pass).collect::<Resolved<_>>()?);
        Ok(match returns {
            Shape::Bool => Typed::truth(term),
            Shape::Int(range) => Typed::integer(term, range),
            Shape::Real => Typed::real(term),
            _ => Typed::nothing(term),
        })
    }
}

impl Typed {
    pub fn int(value: i64) -> Self {
        Self::integer(Term::Int(value), value.into())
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

    /// Checked during the run, unless it cannot leave `range`.
    pub fn within(self, range: Interval, subject: impl FnOnce() -> String) -> Term {
        match self.kind {
            Kind::Integer(known) if range.covers(known) => self.term,
            _ => Term::Within { value: self.term.into(), low: range.low, high: range.high, subject: subject().into() },
        }
    }

    /// As a value for a variable of this shape.
    pub fn convert(self, shape: &Shape, subject: impl FnOnce() -> String) -> Resolved<Self> {
        match shape {
            Shape::Bool => self.into_truth(),
            Shape::Int(range) => self.range().map(|_| Self::integer(self.within(*range, subject), *range)),
            Shape::Real | Shape::Clock => self.into_real().map(Self::real),
            _ => Err(format!("{} cannot hold this value", subject())),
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

    fn choose(self, then: Self, otherwise: Self) -> Resolved<Self> {
        let (kind, then, otherwise) = match (then.kind, otherwise.kind) {
            (Kind::Integer(a), Kind::Integer(b)) => (Kind::Integer(a.hull(b)), then.term, otherwise.term),
            _ => (Kind::Real, then.into_real()?, otherwise.into_real()?),
        };
        let term = match self.term {
            Term::Int(0) => otherwise,
            Term::Int(_) => then,
            condition => Term::Conditional([condition, then, otherwise].into()),
        };
        Ok(if let Term::Int(value) = term { Self::int(value) } else { Self { term, kind } })
    }

    fn negated(self) -> Self {
        match self.term {
            Term::Int(value) => Self::int((value == 0).into()),
            term => Self::truth(Term::Not(term.into())),
        }
    }

    fn range(&self) -> Resolved<Interval> {
        match self.kind {
            Kind::Integer(range) => Ok(range),
            Kind::Real => Err("a double or a clock stands where an integer is needed".into()),
            Kind::Nothing => Err("this has no value".into()),
        }
    }

    fn into_truth(self) -> Resolved<Self> {
        if Interval::TRUTH.covers(self.range()?) { Ok(self) } else { self.binary(Operator::NotEqual, Self::int(0)) }
    }

    fn into_real(self) -> Resolved<Term> {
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
    // Two clocks differ by the difference of their origins, which stays the same while time passes.
    let origins = |a, b| vec![Term::Load(b), Term::Load(a)];
    Ok(match (left, right) {
        (Term::Clock(a), Term::Clock(b)) if op == Operator::Subtract => math(Math::Subtract, origins(a, b)),
        (Term::Clock(a), Term::Clock(b)) if op.is_comparison() => {
            Typed::truth(Term::CompareReals(op, [Term::Load(b), Term::Load(a)].into()))
        }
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

fn math(function: Math, arguments: Vec<Term>) -> Typed {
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
