//! One transaction or compensation, for given arguments.

use utran_graph::keywords::{Attribute, Clause, Keyword, Place, RoutineAttribute, StepKeyword};
use utran_graph::{
    AccessKind, Action, Branch, Cause, Duration, Handler, LockChoice, Locking, Operation, Recovery, Retry, Step, Time,
    Transaction, Wait, limits,
};
use utran_source::{Code, Span, Spanned};

use super::settings::Settings;
use super::value::Value;
use super::{Lowering, at};
use crate::ast::{self, Call, Name, Routine, RoutineKind, Setting, StepKind, Values};
use crate::scope::Bindings;

/// What a transaction takes over from whatever runs it, unless it states its own.
#[derive(Clone, Copy, Default)]
pub struct Inherited {
    priority: i64,
    recover_within: Option<Time>,
    lock: Option<Spanned<LockChoice>>,
}

/// What the clauses of an operation say.
#[derive(Default)]
struct Clauses {
    takes: Option<Duration>,
    waits: Option<Wait>,
    valid_for: Option<Time>,
    is_for_update: bool,
}

impl<'a> Lowering<'a> {
    pub(super) fn transaction(
        &mut self,
        routine: &'a Routine,
        settings: &Settings<'a, RoutineAttribute>,
        outer: Inherited,
    ) -> Option<Transaction> {
        let Inherited { priority, recover_within, lock } = self.inherited(settings, outer);
        let read_locks =
            settings.get(RoutineAttribute::ReadLocks).and_then(|word| self.word(word, RoutineAttribute::ReadLocks));
        let level = settings.get(RoutineAttribute::Level);
        let level = level.and_then(|word| Some(at(word, self.word(word, RoutineAttribute::Level)?)));
        let handlers = self.handlers(routine, Inherited { priority, recover_within: None, lock });
        let own_pairs = self.pairs(&routine.consistent);
        self.picks.clear();
        let steps = self.steps(&routine.steps)?;
        let mut transaction = Transaction {
            name: routine.name.value.clone(),
            arguments: self.locals.values().filter_map(Value::as_integer).collect(),
            span: routine.name.span,
            priority,
            read_locks: read_locks.unwrap_or(self.read_locks),
            level: level.or(self.level),
            lock,
            is_read_only: settings.get(RoutineAttribute::ReadOnly).is_some(),
            begins_immediately: std::mem::take(&mut self.begins_immediately),
            deadline: None,
            recover_within,
            consistency: Vec::new(),
            handlers: handlers?,
            steps,
        };
        let reads: Vec<_> = transaction.reads().collect();
        self.count_work((self.consistency.len() + own_pairs.len()) * (1 + reads.len()) / 64, routine.name.span)?;
        let is_read = |item| reads.iter().any(|read| read.may_touch(item));
        let pairs = self.consistency.iter().chain(&own_pairs).filter(|pair| pair.items.into_iter().all(is_read));
        transaction.consistency = pairs.copied().collect();
        self.count_steps(transaction.consistency.len(), routine.name.span).map(|()| transaction)
    }

    pub(super) fn inherited(&mut self, settings: &Settings<'a, RoutineAttribute>, outer: Inherited) -> Inherited {
        let priority = settings
            .get(RoutineAttribute::Priority)
            .and_then(|expr| self.integer(expr, "a priority", -limits::INTEGER..=limits::INTEGER));
        let recover_within = settings.get(RoutineAttribute::RecoverWithin).and_then(|limit| self.time(limit));
        let lock = self.lock_choice(settings, [RoutineAttribute::Locking, RoutineAttribute::Ceiling]);
        if let Some(choice) = lock.filter(|choice| choice.value.locking == Locking::Spin) {
            let hint = "write `locking spin` in the declaration of the data";
            self.report(Code::Misplaced, choice.span, "a lock spins for all its users, or for none", hint);
        }
        Inherited {
            lock: lock.or(outer.lock),
            priority: priority.unwrap_or(outer.priority),
            recover_within: recover_within.or(outer.recover_within),
        }
    }

    /// Returns the routine that a call names, and the values of its arguments.
    pub(super) fn callee(&mut self, call: &'a Call, kind: RoutineKind) -> Option<(&'a Routine, Vec<Value>)> {
        let routine = self.routine(&call.name)?;
        let Name { value: name, span } = &call.name;
        self.used.insert(name);
        if routine.kind != kind {
            let hint = "`run` takes a `transaction`, and `compensate` takes a `compensation`";
            return self.fail(
                Code::WrongKind,
                *span,
                format!("`{name}` is a {}, not a {}", routine.kind.word(), kind.word()),
                hint,
            );
        }
        if routine.parameters.len() != call.arguments.len() {
            let parameters: Vec<_> = routine.parameters.iter().map(|parameter| parameter.value.as_str()).collect();
            let message = format!("`{name}` takes {} argument(s), not {}", parameters.len(), call.arguments.len());
            return self.fail(
                Code::WrongKind,
                *span,
                message,
                format!("it is declared as `{name}({})`", parameters.join(", ")),
            );
        }
        let arguments: Vec<_> = call.arguments.iter().map(|argument| self.evaluate(argument)).collect();
        Some((routine, arguments.into_iter().collect::<Option<_>>()?))
    }

    /// Lowers with the routine's parameters as the only local names.
    pub(super) fn with_arguments<T>(
        &mut self,
        routine: &'a Routine,
        arguments: Vec<Value>,
        lower: impl FnOnce(&mut Self, &Settings<'a, RoutineAttribute>) -> T,
    ) -> T {
        let parameters = self.by_name(routine.parameters.iter().zip(arguments));
        let outer = std::mem::replace(&mut self.locals, Bindings::from_iter(parameters));
        let settings = self.settings(&routine.settings);
        let lowered = lower(self, &settings);
        self.locals = outer;
        lowered
    }

    /// Lowers every step, even after an error, unless the design has grown too large.
    pub(super) fn each(
        &mut self,
        steps: &'a [ast::Step],
        mut lower: impl FnMut(&mut Self, &'a ast::Step) -> Option<()>,
    ) -> Option<()> {
        let mut outcome = Some(());
        for step in steps {
            self.count_steps(1, step.span)?;
            outcome = lower(self, step).and(outcome);
        }
        outcome
    }

    pub(super) fn unroll(
        &mut self,
        name: &'a Name,
        values: &'a Values,
        span: Span,
        mut body: impl FnMut(&mut Self) -> Option<()>,
    ) -> Option<()> {
        let values: Vec<_> = match values {
            Values::List(exprs) => exprs.iter().map(|expr| self.evaluate(expr)).collect::<Option<_>>()?,
            Values::Range(expr) => {
                let range = self.range(expr)?;
                if range.end() - range.start() >= limits::STEPS as i64 {
                    return self.count_steps(limits::STEPS + 1, expr.span);
                }
                range.map(|value| Value::Number(i128::from(value).into())).collect()
            }
        };
        self.count_work(values.len(), span)?;
        values.into_iter().try_for_each(|value| self.with_local(name, value, &mut body))
    }

    pub(super) fn with_local<T>(&mut self, name: &'a Name, value: Value, lower: impl FnOnce(&mut Self) -> T) -> T {
        let outside = self.locals.depth();
        self.locals.bind(&name.value, value);
        let lowered = lower(self);
        self.locals.leave(outside);
        lowered
    }

    fn handlers(&mut self, routine: &'a Routine, passed_on: Inherited) -> Option<Vec<Handler>> {
        let is_compensation = routine.kind == RoutineKind::Compensation;
        if let Some(handler) = routine.handlers.first().filter(|_| is_compensation) {
            let hint = "an aborted compensation is rolled back and retried until it commits";
            return self.fail(Code::Misplaced, handler.span, "a compensation cannot have `on_abort`", hint);
        }
        let is_named = |cause: &Cause| routine.handlers.iter().any(|handler| handler.cause == Some(*cause));
        let rest: Vec<_> = Cause::ALL.into_iter().filter(|cause| !is_named(cause)).collect();
        let mut handlers = Vec::new();
        for (n, &ast::Handler { span, cause, ref recovery }) in routine.handlers.iter().enumerate() {
            if routine.handlers[..n].iter().any(|earlier| earlier.cause == cause) {
                let hint = "tell them apart by cause, as in `on_abort(conflict) …`";
                return self.fail(Code::Duplicate, span, "this `on_abort` is given twice", hint);
            }
            let causes = cause.map_or_else(|| rest.clone(), |cause| vec![cause]);
            handlers.push(Handler { span, causes, recovery: self.recovery(recovery, passed_on)? });
        }
        if routine.handlers.iter().all(|handler| handler.cause.is_some()) {
            let recovery = Recovery::Rollback(is_compensation.then(Retry::default));
            handlers.push(Handler { span: routine.name.span, causes: rest, recovery });
        }
        handlers.retain(|handler| !handler.causes.is_empty());
        Some(handlers)
    }

    fn recovery(&mut self, recovery: &'a ast::Recovery, passed_on: Inherited) -> Option<Recovery> {
        Some(match recovery {
            ast::Recovery::Rollback => Recovery::Rollback(None),
            ast::Recovery::Nothing => Recovery::Nothing,
            ast::Recovery::Retry { limit, after } => Recovery::Rollback(Some(Retry {
                limit: limit
                    .as_ref()
                    .and_then(|limit| self.integer(limit, "the number of retries", 0..=limits::INTEGER)),
                after: after.as_ref().and_then(|after| self.duration(after)),
            })),
            ast::Recovery::Compensate { call, deferred } => {
                let (routine, arguments) = self.callee(call, RoutineKind::Compensation)?;
                let compensation = self.with_arguments(routine, arguments, |this, settings| {
                    let hint =
                        "it runs on its transaction's recovery time and, unless it is `deferred`, at its priority";
                    let place = if *deferred { Place::DeferredCompensation } else { Place::ImmediateCompensation };
                    this.check_place(settings, place, "this compensation", hint);
                    this.transaction(routine, settings, passed_on)
                })?;
                Recovery::Compensate { compensation: compensation.into(), deferred: *deferred }
            }
        })
    }

    /// Lowers a block of steps. A pick is in scope until the end of its block.
    pub(super) fn steps(&mut self, written: &'a [ast::Step]) -> Option<Vec<Step>> {
        let outside = self.locals.depth();
        let mut steps = Vec::new();
        let outcome = self.each(written, |this, step| this.step(step, &mut steps));
        self.locals.leave(outside);
        outcome.map(|()| steps)
    }

    fn step(&mut self, &ast::Step { ref value, span }: &'a ast::Step, steps: &mut Vec<Step>) -> Option<()> {
        let keyword = value.keyword();
        let value = match value {
            StepKind::Begin(clauses) => Action::Begin(self.clauses(clauses, keyword).takes),
            StepKind::Compute(clauses) => Action::Compute(self.clauses(clauses, keyword).takes.unwrap_or_default()),
            StepKind::Commit(clauses) => {
                let Clauses { takes, waits, .. } = self.clauses(clauses, keyword);
                Action::Commit { takes, waits }
            }
            StepKind::Abort(clauses) => Action::Abort(self.clauses(clauses, keyword).takes),
            StepKind::Access(kind, item, clauses) => {
                let Clauses { takes, waits, valid_for, is_for_update } = self.clauses(clauses, keyword);
                let kind = if is_for_update { AccessKind::ReadForUpdate } else { *kind };
                let access = self.operand(kind, item)?;
                let valid_for =
                    valid_for.or(self.data[access.data.index()].as_ref()?.valid_for).filter(|_| kind.reads());
                let takes = takes.unwrap_or_default();
                let operation =
                    Operation { kind, access, takes, lock_cost: 0.into(), waits, valid_for, is_a_probe: false };
                return self.add_operation(operation, span, steps);
            }
            StepKind::Confirm(item) => {
                let access = self.one_item(item, keyword.word())?;
                if !self.data[access.data.index()].as_ref()?.inputs.is_empty() {
                    let hint = "confirm its inputs, and derive it again";
                    return self.fail(Code::WrongKind, item.span, "derived data is as old as its inputs", hint);
                }
                Action::Confirm(access)
            }
            StepKind::Activate(actor) => Action::Activate(self.actor_named(actor)?),
            StepKind::Enter(mode) => Action::Enter(self.mode(mode)?),
            StepKind::Delay(duration) => Action::Delay(self.duration(duration)?),
            StepKind::Pick { names, rows, skew } => {
                let picks = self.pick(names, rows, skew.as_ref())?;
                steps.extend(picks.into_iter().map(|pick| Step { value: Action::Pick(pick), span }));
                return Some(());
            }
            StepKind::Choose(branches) => {
                let weights = self.weights(branches.iter().map(|(weight, _)| weight), span);
                self.count_steps(branches.len(), span)?;
                let bodies: Vec<_> = branches.iter().map(|(_, body)| self.steps(body)).collect();
                let branches = weights?
                    .into_iter()
                    .zip(bodies)
                    .map(|(weight, steps)| Some(Branch { weight, condition: None, steps: steps? }));
                Action::Choose(branches.collect::<Option<_>>()?)
            }
            StepKind::For { name, values: Values::Range(range), body } => {
                return self.rounds((name, range, body), span, steps);
            }
            StepKind::For { name, values, body } => {
                return self.unroll(name, values, span, |this| this.steps(body).map(|body| steps.extend(body)));
            }
            StepKind::Run(_) => {
                return self.fail(
                    Code::Misplaced,
                    span,
                    "a transaction cannot run another",
                    "run both from a `sequence`",
                );
            }
        };
        steps.push(Step { value, span });
        Some(())
    }

    fn clauses(&mut self, written: &'a [Setting<Clause>], step: StepKeyword) -> Clauses {
        let settings = self.settings(written);
        let place = Place::Step(step);
        let hint = "`valid_for` is for a step that reads, `waits` for one on data or a `commit`, `for_update` for a \
                    `read`, and `immediate` for `begin`";
        self.check_place(&settings, place, "this step", hint);
        let mut clauses = Clauses::default();
        let mut wait = None;
        let mut device = None;
        for (key, value) in settings.iter().filter(|(key, _)| key.places().contains(&place)) {
            match key {
                Clause::Takes => clauses.takes = self.duration(value),
                Clause::ValidFor => clauses.valid_for = self.time(value),
                Clause::Waits => wait = self.duration(value),
                Clause::ForUpdate => clauses.is_for_update = true,
                Clause::Immediate => self.begins_immediately = true,
                Clause::On => {
                    device = value.value.names().first().and_then(|name| self.device(name));
                    if let (Some(span), None) = (settings.span(key), settings.get(Clause::Waits)) {
                        let hint = "write it like `waits 2ms on flash`";
                        self.report(Code::Misplaced, span, "this does not say how long the device takes", hint);
                    }
                }
            }
        }
        Clauses { waits: wait.map(|time| Wait { time, device }), ..clauses }
    }
}
