//! Resolves calls of the user's functions and of the built-in ones.

use super::place::Located;
use super::shape::Shape;
use super::typed::{Kind, Typed, math};
use super::{Mistake, Resolved, Resolver, Returns, Signature, Symbol, ensure};
use crate::model::{Slot, Subject, Term};
use crate::{Expr, Interval, Math, Name, Operator, RECORD, STEERED_DRAW};

fn takes(name: &Name, arguments: &[Expr], count: usize) -> Resolved<()> {
    if arguments.len() == count { Ok(()) } else { Err(format!("`{name}` takes {count} argument(s)").into()) }
}

impl Resolver {
    pub(super) fn call(&mut self, expr: &Expr) -> Resolved<Typed> {
        // Old models define for themselves what later versions have built in.
        if let Expr::Call(name, arguments) = expr
            && !matches!(self.find(name), Some(Symbol::Function(..)))
            && let Some(value) = self.built_in(name, arguments)?
        {
            return Ok(value);
        }
        Ok(match self.user_call(expr)? {
            (term, Returns::Scalar(Shape::Bool)) => Typed::truth(term),
            (term, Returns::Scalar(Shape::Int(range))) => Typed::integer(term, range),
            (term, Returns::Scalar(Shape::Real)) => Typed::real(term),
            (term, _) => Typed::nothing(term),
        })
    }

    pub(super) fn user_call(&mut self, expr: &Expr) -> Resolved<(Term, Returns)> {
        let (name, symbol, arguments) = match expr {
            Expr::Call(name, arguments) => (name, Some(self.lookup(name)?.clone()), arguments),
            Expr::Method(owner, name, arguments) => (name, self.member(owner, name)?.map(|found| found.1), arguments),
            _ => return Err(format!("`{expr}` is not a call").into()),
        };
        let Some(Symbol::Function(function, Signature { returns, parameters })) = symbol else {
            return Err(format!("`{name}` is not a function").into());
        };
        takes(name, arguments, parameters.len())?;
        let pass = |((slot, parameter, by_address), argument): ((Slot, Located, bool), &Expr)| {
            let subject = || Subject::Parameter([parameter.name.clone(), name.clone()].into());
            if !by_address {
                return Ok((slot, self.value(argument)?.convert(&parameter.shape, subject)?.term));
            }
            let located = if parameter.writable {
                self.writable(argument)?
            } else {
                self.read_only_argument(argument, &parameter)?
            };
            let fits = parameter.shape.covers(&located.shape)
                && (!parameter.writable || located.shape.covers(&parameter.shape));
            ensure(fits, &format!("{} has another type", subject()))?;
            Ok((slot, Term::Address(located.place)))
        };
        Ok((Term::Call(function, parameters.into_iter().zip(arguments).map(pass).collect::<Resolved<_>>()?), returns))
    }

    fn built_in(&mut self, name: &Name, arguments: &[Expr]) -> Resolved<Option<Typed>> {
        if let Some((function, count)) = Math::named(name) {
            takes(name, arguments, count)?;
            let value = math(function, arguments.iter().map(|argument| self.real(argument)).collect::<Resolved<_>>()?);
            let is_whole = name.starts_with("is") || matches!(&**name, "ilogb" | "fpclassify" | "signbit");
            return Ok(Some(if is_whole { Typed::truncated(value.term) } else { value }));
        }
        let mut only = || takes(name, arguments, 1).and_then(|()| self.value(&arguments[0]));
        Ok(Some(match &**name {
            "fint" => Typed::truncated(only()?.into_real()?),
            "abs" => {
                let value = only()?;
                let is_real = value.kind == Kind::Real;
                let size = math(Math::Absolute, vec![value.into_real()?]);
                if is_real { size } else { Typed::truncated(size.term) }
            }
            "assert" => {
                let claim = only()?.binary(Operator::NotEqual, Typed::int(0))?;
                Typed::nothing(claim.checked(1.into(), || Subject::Assertion(arguments[0].to_string().into())))
            }
            "exit" => {
                return Err(Mistake::unsupported("`exit` is not supported", "let the process rest in a location"));
            }
            RECORD if self.is_portable() => {
                takes(name, arguments, 3)?;
                let mut number = |argument: &Expr| {
                    let subject = || Subject::Expression(argument.to_string().into());
                    self.integer(argument).map(|value| value.checked(Interval::NATURAL, subject))
                };
                let series = number(&arguments[0])?;
                let index = number(&arguments[1])?;
                Typed::nothing(Term::Record([series, index, self.real(&arguments[2])?].into()))
            }
            STEERED_DRAW if self.is_portable() => {
                takes(name, arguments, 2)?;
                math(Math::Steered, vec![self.real(&arguments[0])?, self.real(&arguments[1])?])
            }
            _ => return Ok(None),
        }))
    }
}
