//! Gives variables their slots and initial values, and resolves functions.

use super::expression::Typed;
use super::place::Located;
use super::shape::{Interval, MAX_WORDS, Shape};
use super::{Resolved, Resolver, Signature, Symbol, ensure};
use crate::model::{self, Channel, Counter, Place, Slot, Storage, Term, Variable};
use crate::{Binder, Declaration, Declared, Expr, Function, Name, Operator, Statement};

type Body = Vec<model::Statement>;

impl Resolver {
    /// Inside a function, returns the statements that initialise what is declared.
    pub(super) fn declare(&mut self, declaration: &Declaration) -> Resolved<Body> {
        let (symbol, initialise) = match &declaration.declared {
            Declared::Type(binder) => (Symbol::Type(self.shape(&binder.ty)?), Body::new()),
            Declared::Variable { binder, constant, initial } => self.variable(binder, *constant, initial.as_ref())?,
            Declared::Function(function) => {
                ensure(self.storage != Storage::Scratch, "functions cannot be nested")?;
                (self.scoped(|this| this.function(function))?, Body::new())
            }
        };
        self.define(declaration.name(), symbol).map(|()| initialise)
    }

    /// Declares the variable of a select, a quantifier or a ranged loop.
    pub(super) fn counter(&mut self, Binder { name, ty }: &Binder) -> Resolved<Counter> {
        let Shape::Int(range) = self.shape(ty)? else { return Err(format!("`{name}` needs a range of integers")) };
        let variable = self.allocate(name, &Shape::Int(range), Storage::Scratch)?;
        let slot = variable.place.base as Slot;
        self.define(name, Symbol::Variable(Located { writable: false, ..variable }))?;
        Ok(Counter { slot, low: range.low, high: range.high })
    }

    pub(super) fn allocate(&mut self, name: &Name, shape: &Shape, storage: Storage) -> Resolved<Located> {
        let start = self.model.memory.len() as i64;
        let end = start + shape.words();
        ensure(end <= MAX_WORDS, &format!("the model needs more than {MAX_WORDS} variables"))?;
        let is_data = !shape.has(&|part| matches!(part, Shape::Void | Shape::Channel { .. }));
        ensure(is_data, "a variable cannot have this type")?;
        self.model.memory.resize(end as usize, 0);
        let place = Place { variable: Some(self.model.variables.len()), base: start, index: None };
        self.model.variables.push(Variable { name: name.clone(), slots: start as Slot..end as Slot, storage });
        Ok(Located { name: name.clone(), place, shape: shape.clone(), writable: true })
    }

    fn variable(&mut self, binder: &Binder, constant: bool, initial: Option<&Expr>) -> Resolved<(Symbol, Body)> {
        let (name, shape) = (&binder.name, self.shape(&binder.ty)?);
        if shape.has(&|part| matches!(part, Shape::Channel { .. })) {
            return Ok((self.channels(name, shape)?, Body::new()));
        }
        let excludes_zero = shape.has(&|part| matches!(part, Shape::Int(range) if !range.covers(0.into())));
        ensure(initial.is_some() || !(constant || excludes_zero), &format!("`{name}` needs an initial value"))?;
        if let Some(initial) = initial.filter(|_| constant && !shape.is_compound()) {
            let value = self.value(initial)?.convert(&shape, || format!("`{name}`"))?;
            match value.term {
                Term::Int(value) => return Ok((Symbol::Value(Typed::int(value)), Body::new())),
                Term::Real(_) => return Ok((Symbol::Value(value), Body::new())),
                _ => {}
            }
        }
        let in_function = self.storage == Storage::Scratch;
        ensure(!in_function || !shape.has(&|part| *part == Shape::Clock), "a function cannot declare a clock")?;
        let variable =
            self.allocate(name, &shape, if constant && !in_function { Storage::Constant } else { self.storage })?;
        let start = variable.place.base as Slot;
        let mut initialise = Body::new();
        match initial.map(|initial| self.assign(variable.clone(), initial)).transpose()? {
            // UPPAAL allows no side effect in an initial value.
            Some(assignment) if in_function => initialise.push(model::Statement::Evaluate(self.pure(assignment.term)?)),
            None if in_function => {
                initialise.push(model::Statement::Clear { first: start, words: shape.words() as u32 })
            }
            Some(assignment) => self.preset(&assignment.term)?,
            None => {}
        }
        Ok((Symbol::Variable(Located { writable: !constant, ..variable }), initialise))
    }

    /// Carries out an initialisation before time 0.
    fn preset(&mut self, assignment: &Term) -> Resolved<()> {
        let (place, word) = match assignment {
            Term::Sequence(parts) => return parts.iter().try_for_each(|part| self.preset(part)),
            Term::Store(place, value) if let Term::Int(value) = **value => (place, value),
            Term::Store(place, value) if let Term::Real(value) = **value => (place, value.to_bits() as i64),
            _ => return Err("an initial value must be a constant within the variable's range".into()),
        };
        self.model.memory[place.base as usize] = word;
        Ok(())
    }

    fn channels(&mut self, name: &Name, shape: Shape) -> Resolved<Symbol> {
        ensure(self.storage == Storage::Global, "a channel must be global")?;
        let first = self.model.channels.last().map_or(0, |last| last.numbers.end);
        ensure(i64::from(first) + shape.words() <= MAX_WORDS, "there are too many channels")?;
        let broadcast = shape.has(&|part| *part == Shape::Channel { broadcast: true });
        self.model.channels.push(Channel {
            name: name.clone(),
            numbers: first..first + shape.words() as u32,
            broadcast,
            urgent: false,
        });
        Ok(Symbol::Channel(self.model.channels.len() - 1, shape))
    }

    fn function(&mut self, function: &Function) -> Resolved<Symbol> {
        let returns = self.shape(&function.returns)?;
        ensure(
            matches!(returns, Shape::Void | Shape::Bool | Shape::Int(_) | Shape::Real),
            "it cannot return this type",
        )?;
        let (mut parameters, mut body) = (Vec::new(), Body::new());
        for parameter in &function.parameters {
            let Binder { name, ty } = &parameter.binder;
            let shape = self.shape(ty)?;
            ensure(parameter.by_reference || !shape.has(&|part| *part == Shape::Clock), "a clock is passed with `&`")?;
            let by_address = parameter.by_reference || shape.is_compound();
            let word =
                self.allocate(name, if by_address { &Shape::Int(Interval::WIDEST) } else { &shape }, self.storage)?;
            let slot = word.place.base as Slot;
            let passed = Located { shape, writable: parameter.by_reference && !parameter.constant, ..word.clone() };
            let mut variable = if by_address { passed.behind(word.place) } else { passed.clone() };
            if by_address && !parameter.by_reference {
                let (copy, words) = (self.allocate(name, &passed.shape, self.storage)?, passed.shape.words() as u32);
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
            body.push(if returns == Shape::Void { model::Statement::Return(None) } else { model::Statement::NoReturn });
        }
        let changes_state = body.iter().any(|statement| statement.contains(&mut |term| self.model.changes_state(term)));
        let reads_clocks = body.iter().any(|statement| statement.contains(&mut |term| self.model.reads_clocks(term)));
        self.model.functions.push(model::Function { name: function.name.clone(), body, changes_state, reads_clocks });
        Ok(Symbol::Function(self.model.functions.len() - 1, Signature { returns, parameters }))
    }

    fn block(&mut self, statements: &[Statement], returns: &Shape) -> Resolved<Body> {
        self.scoped(|this| {
            let resolved = statements.iter().map(|statement| this.statement(statement, returns));
            Ok(resolved.collect::<Resolved<Vec<_>>>()?.concat())
        })
    }

    fn statement(&mut self, statement: &Statement, returns: &Shape) -> Resolved<Body> {
        use model::Statement::{If, Loop, Return};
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
                ensure(*returns == Shape::Void, "`return` needs a value").map(|()| vec![Return(None)])?
            }
            Statement::Return(Some(value)) => {
                vec![Return(Some(self.value(value)?.convert(returns, || "a function's result".into())?.term))]
            }
        })
    }

    fn each(&mut self, binder: &Binder, body: &[Statement], returns: &Shape) -> Resolved<Body> {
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
