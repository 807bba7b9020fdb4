//! Resolves functions and their statements.

use super::declaration::Body;
use super::place::Located;
use super::shape::Shape;
use super::{Resolved, Resolver, Returns, Signature, Symbol, ensure};
use crate::model::{self, Counter, Slot, Subject, Term};
use crate::{Binder, Expr, Function, Interval, Operator, Statement};

impl Resolver {
    pub(super) fn function(&mut self, function: &Function) -> Resolved<Symbol> {
        let returns = match self.shape(&function.returns)? {
            shape if shape.has_clock() || shape.has_channel() => return Err("it cannot return this type".into()),
            shape if shape.is_compound() => Returns::In(self.allocate(&function.name, &shape, self.storage)?),
            shape => Returns::Scalar(shape),
        };
        let mut parameters = Vec::new();
        let mut body = Body::new();
        for parameter in &function.parameters {
            let Binder { name, ty } = &parameter.binder;
            let shape = self.declared_shape(ty, parameter.constant)?;
            ensure(!shape.has_channel(), "a function cannot take a channel")?;
            ensure(parameter.by_reference || !shape.has_clock(), "a clock is passed with `&`")?;
            let by_address = parameter.by_reference || shape.is_compound();
            let word =
                self.allocate(name, if by_address { &Shape::Int(Interval::WIDEST) } else { &shape }, self.storage)?;
            let slot = word.place.base as Slot;
            let passed = Located { shape, writable: parameter.by_reference && !parameter.constant, ..word.clone() };
            let mut variable = if by_address { passed.behind(word.place) } else { passed.clone() };
            if by_address && !parameter.by_reference {
                let copy = self.allocate(name, &passed.shape, self.storage)?;
                let words = passed.shape.words() as u32;
                body.push(model::Statement::Evaluate(Term::Copy {
                    to: copy.place.clone(),
                    from: variable.place,
                    words,
                }));
                variable = copy;
            }
            self.define(name, Symbol::Variable(Located { writable: !parameter.constant, ..variable }))?;
            parameters.push((slot, passed, by_address));
        }
        body.extend(self.block(&function.body, &returns)?);
        if !matches!(body.last(), Some(model::Statement::Return(_))) {
            let is_void = matches!(returns, Returns::Scalar(Shape::Void));
            body.push(if is_void { model::Statement::Return(None) } else { model::Statement::NoReturn });
        }
        let changes_state = body.iter().any(|statement| statement.any_access(|access| self.model.is_change(access)));
        let reads_clocks = body.iter().any(|statement| statement.any_access(|access| self.model.is_clock_read(access)));
        self.effects.push(self.effects_of_body(&mut body)?);
        self.model.functions.push(model::Function { name: function.name.clone(), body, changes_state, reads_clocks });
        Ok(Symbol::Function(self.model.functions.len() - 1, Signature { returns, parameters }))
    }

    fn block(&mut self, statements: &[Statement], returns: &Returns) -> Resolved<Body> {
        self.scoped(|this| {
            let resolved = statements.iter().map(|statement| this.statement(statement, returns));
            Ok(resolved.collect::<Resolved<Vec<_>>>()?.concat())
        })
    }

    fn statement(&mut self, statement: &Statement, returns: &Returns) -> Resolved<Body> {
        use model::Statement::{Evaluate, If, Loop, Return};
        Ok(match statement {
            Statement::Declare(declaration) => self.declare(declaration)?,
            Statement::Evaluate(exprs) => self.effects(exprs)?,
            Statement::Block(body) => self.block(body, returns)?,
            Statement::If { condition, then, otherwise } => {
                match (self.integer(condition)?.term, self.block(then, returns)?, self.block(otherwise, returns)?) {
                    (Term::Int(0), _, taken) | (Term::Int(_), taken, _) => taken,
                    (condition, then, otherwise) => vec![If(condition, then, otherwise)],
                }
            }
            Statement::While { condition, body } | Statement::DoWhile { body, condition } => {
                let test_first = matches!(statement, Statement::While { .. });
                vec![Loop { test_first, condition: self.integer(condition)?.term, body: self.block(body, returns)? }]
            }
            Statement::For { start, condition, step, body } => {
                let body = [self.block(body, returns)?, self.effects(step)?].concat();
                let repeat = Loop { test_first: true, condition: self.integer(condition)?.term, body };
                [self.effects(start)?, vec![repeat]].concat()
            }
            Statement::Each { binder, body } => self.scoped(|this| this.each(binder, body, returns))?,
            Statement::Return(None) => {
                ensure(matches!(returns, Returns::Scalar(Shape::Void)), "`return` needs a value")
                    .map(|()| vec![Return(None)])?
            }
            Statement::Return(Some(value)) => match returns {
                Returns::In(result) => vec![Evaluate(self.assign(result.clone(), value)?.term), Return(None)],
                Returns::Scalar(shape) => {
                    vec![Return(Some(self.value(value)?.convert(shape, || Subject::Result)?.term))]
                }
            },
        })
    }

    fn each(&mut self, binder: &Binder, body: &[Statement], returns: &Returns) -> Resolved<Body> {
        let Counter { low, high, .. } = self.counter(binder)?;
        let place = self.locate(&Expr::name(binder.name.clone()))?.place;
        let with = |op, operand| Term::Integer(op, [Term::Load(place.clone()), Term::Int(operand)].into());
        let set = |value: Term| model::Statement::Evaluate(Term::Store(place.clone(), value.into()));
        let body = [self.block(body, returns)?, vec![set(with(Operator::Add, 1))]].concat();
        let repeat = model::Statement::Loop { test_first: false, condition: with(Operator::AtMost, high), body };
        Ok(vec![set(Term::Int(low)), repeat])
    }

    fn effects(&mut self, exprs: &[Expr]) -> Resolved<Body> {
        exprs.iter().map(|expr| self.effect(expr).map(model::Statement::Evaluate)).collect()
    }
}
