//! Sequences, and transactions that run on their own.

use std::collections::HashSet;

use indexmap::IndexMap;
use utran_graph::keywords::{Keyword, Place, RoutineAttribute};
use utran_graph::{Activity, Actor, ActorId, OnDeadline, TiVec, Tolerance, Transaction, limits};
use utran_source::{Code, Diagnostic, Spanned};

use super::Lowering;
use super::settings::Settings;
use super::transaction::Inherited;
use super::value::Value;
use crate::ast::{Expr, ExprKind, Routine, RoutineKind, Step, StepKind};

/// The transactions and activities of an actor that have been lowered so far.
#[derive(Default)]
struct ActorBody<'a> {
    inherited: Inherited,
    transactions: IndexMap<(&'a str, Vec<Value>), Transaction>,
    activities: Vec<Spanned<Activity>>,
}

impl<'a> Lowering<'a> {
    pub(super) fn actors(&mut self) -> TiVec<ActorId, Actor> {
        let routines: Vec<_> = self.routines.values().copied().collect();
        let calls = routines.iter().flat_map(|routine| routine.calls());
        let members: HashSet<_> =
            calls.map(|call| &call.name).chain(self.refreshers.values().copied()).map(|it| it.value.as_str()).collect();
        let is_actor = |routine: &&&Routine| match routine.kind {
            RoutineKind::Transaction => routine.parameters.is_empty() && !members.contains(routine.name.value.as_str()),
            RoutineKind::Compensation => false,
            RoutineKind::Sequence => true,
        };
        let mut actors = TiVec::new();
        let mut count = 0;
        self.actors = routines.iter().filter(is_actor).map(|routine| (routine.name.value.as_str(), *routine)).collect();
        for routine in routines.iter().filter(is_actor) {
            actors.extend(self.actor(routine));
            count += std::mem::replace(&mut self.copies, 1) as i64;
            if count > limits::ACTORS {
                let message = format!("there are more than {} actors, copies and workers included", limits::ACTORS);
                self.report(
                    Code::Limit,
                    routine.name.span,
                    message,
                    "let one actor with a shorter period stand for several",
                );
                break;
            }
        }
        if !self.diagnostics.has_errors() {
            self.link_activations(&mut actors);
            self.report_release_cycles(&actors);
        }
        let controllers = &self.file.controllers;
        let has_machines =
            |name: &str| controllers.classes.iter().any(|it| it.name.value == name && !it.machines.is_empty());
        if count == 0 && controllers.classes.iter().any(|class| !class.machines.is_empty()) {
            if !controllers.objects.iter().any(|object| has_machines(&object.class.value)) {
                self.report(
                    Code::Flow,
                    self.file.end,
                    "no object has a machine, so nothing runs",
                    "add one, like `object door: Door`",
                );
            }
        } else if count == 0 {
            let hint = "add one, like `transaction T { period 10ms  begin  compute takes 1ms  commit }`";
            self.report(Code::Flow, self.file.end, "there is no transaction or sequence that runs", hint);
        }
        for routine in routines {
            let name = routine.name.value.as_str();
            if !self.diagnostics.has_errors() && !self.used.contains(name) {
                let verb = if routine.kind == RoutineKind::Compensation { "on_abort compensate" } else { "run" };
                let message = format!("`{name}` never runs, so it is not checked");
                let hint = format!("use it with `{verb} {name}`");
                self.diagnostics.push(Diagnostic::warning(Code::Unused, routine.name.span, message, hint));
            }
        }
        actors
    }

    fn actor(&mut self, routine: &'a Routine) -> Option<Actor> {
        use RoutineAttribute as Key;
        let name = &routine.name.value;
        self.used.insert(name);
        let settings = self.settings(&routine.settings);
        let any = settings.get(Key::Copies).filter(|count| self.is_any(count));
        let copies = if any.is_some() { Actor::ANY_COPIES } else { self.multiplicity(&settings, Key::Copies) };
        let workers = self.multiplicity(&settings, Key::Workers);
        if let Some(any) = any {
            let message = format!("`{name}` has {copies} copies, except in a proof for any number");
            let hint = "`utran check --method parameterized` proves isolation for every number";
            self.diagnostics.push(Diagnostic::warning(Code::Copies, any.span, message, hint));
        }
        self.copies = copies * workers;
        let releases = self.releases(name, &settings);
        let is_irregular =
            [Key::Interarrival, Key::MinInterarrival, Key::After].iter().any(|key| settings.get(*key).is_some())
                || self.is_requested(name);

        let placement = self.placement(&settings);

        let mut jitter = None;
        let mut modes = Vec::new();
        let mut deadline = placement.logical_time;
        let mut tolerance = None;
        let mut on_deadline = OnDeadline::default();
        let mut queue = None;
        let mut cpu = None;
        for (key, value) in settings.iter() {
            match key {
                Key::Jitter => jitter = self.duration(value).filter(|jitter| !jitter.is_zero()),
                Key::In => modes = value.value.names().iter().filter_map(|mode| self.mode(mode)).collect(),
                Key::Deadline => deadline = self.time(value),
                Key::Tolerance => tolerance = self.tolerance(value),
                Key::OnDeadline => on_deadline = self.word(value, key).unwrap_or_default(),
                Key::Queue => queue = self.integer(value, "`queue`", 0..=limits::QUEUE),
                Key::Cpu => cpu = self.integer(value, "`cpu`", 1..=limits::INTEGER),
                // These have been lowered above.
                Key::Copies | Key::Workers | Key::Period | Key::Interarrival | Key::Offset | Key::After => {}
                Key::MinInterarrival | Key::Interrupt | Key::Preemption | Key::Partition => {}
                Key::Budget | Key::OnOverrun | Key::LogicalExecutionTime => {}
                // These are lowered with the actor's transactions.
                Key::Priority | Key::OnAbort | Key::RecoverWithin | Key::Consistent => {}
                Key::ReadLocks | Key::Level | Key::ReadOnly | Key::Locking | Key::Ceiling => {}
            }
        }
        if let (Some(firm), None) =
            (settings.get(Key::OnDeadline), settings.get(Key::Deadline).or(settings.get(Key::LogicalExecutionTime)))
            && on_deadline != OnDeadline::Continue
        {
            self.report(Code::Misplaced, firm.span, "there is no deadline to abort at", "add one, like `deadline 5ms`");
        }
        let is_sequence = routine.kind == RoutineKind::Sequence;
        let ActorBody { transactions, activities, inherited: _ } =
            if is_sequence { self.sequence(routine, &settings) } else { self.lone_transaction(routine, &settings) }?;
        let mut actor = Actor {
            name: name.clone(),
            span: routine.name.span,
            is_sequence,
            copies,
            has_any_number: any.is_some(),
            workers,
            queue: queue.unwrap_or(if is_irregular { 16 } else { 1 }),
            cpu,
            placement,
            releases: releases?,
            jitter,
            modes,
            deadline,
            tolerance,
            on_deadline,
            transactions: transactions.into_values().collect(),
            activities,
        };
        if actor.placement.logical_time.is_some() {
            actor.change_work_units(&mut |unit| self.buffer(unit));
        }
        Some(actor)
    }

    /// Lowers the number of `copies` or of `workers`, which is 1 by default.
    fn multiplicity(&mut self, settings: &Settings<'a, RoutineAttribute>, key: RoutineAttribute) -> usize {
        let count =
            settings.get(key).and_then(|count| self.integer(count, &format!("`{}`", key.word()), 1..=limits::ACTORS));
        count.unwrap_or(1) as usize
    }

    fn tolerance(&mut self, expr: &'a Expr) -> Option<Tolerance> {
        let ExprKind::Tolerance(met, jobs) = &expr.value else { return None };
        let Some(jobs) = jobs else { return self.share(met).map(Tolerance::Share) };
        let jobs = self.integer(jobs, "the number of jobs", 1..=limits::WINDOW)?;
        Some(Tolerance::Window { met: self.integer(met, "the number of jobs that must be in time", 1..=jobs)?, jobs })
    }

    fn lone_transaction(
        &mut self,
        routine: &'a Routine,
        settings: &Settings<'a, RoutineAttribute>,
    ) -> Option<ActorBody<'a>> {
        self.check_place(settings, Place::LoneTransaction, "a transaction that runs on its own", "leave it out");
        let transaction = self.transaction(routine, settings, Inherited::default())?;
        Some(ActorBody {
            transactions: [((routine.name.value.as_str(), Vec::new()), transaction)].into(),
            activities: vec![Spanned { value: Activity::Run(0), span: routine.name.span }],
            ..ActorBody::default()
        })
    }

    fn sequence(&mut self, routine: &'a Routine, settings: &Settings<'a, RoutineAttribute>) -> Option<ActorBody<'a>> {
        const HINT: &str = "give it to the transactions that the sequence runs";
        self.check_place(settings, Place::Sequence, "a sequence", HINT);
        let handlers = routine.handlers.iter().map(|handler| (handler.span, "`on_abort`"));
        let pairs = routine.consistent.iter().map(|consistent| (consistent.span, "`consistent`"));
        for (span, what) in handlers.chain(pairs).chain(routine.parameters.iter().map(|name| (name.span, "parameters")))
        {
            self.report(Code::Misplaced, span, format!("a sequence cannot have {what}"), HINT);
        }
        let mut script =
            ActorBody { inherited: self.inherited(settings, Inherited::default()), ..ActorBody::default() };
        self.activities(&routine.steps, &mut script)?;
        if script.transactions.is_empty() {
            let message = format!("`{}` runs no transaction", routine.name.value);
            return self.fail(Code::Flow, routine.name.span, message, "add an item like `run T`");
        }
        Some(script)
    }

    fn activities(&mut self, steps: &'a [Step], script: &mut ActorBody<'a>) -> Option<()> {
        self.each(steps, |this, step| {
            let value = match &step.value {
                StepKind::For { name, values, body } => {
                    return this.unroll(name, values, step.span, |this| this.activities(body, script));
                }
                StepKind::Delay(duration) => Activity::Delay(this.duration(duration)?),
                StepKind::Run(call) => {
                    let (member, arguments) = this.callee(call, RoutineKind::Transaction)?;
                    let key = (member.name.value.as_str(), arguments.clone());
                    if !script.transactions.contains_key(&key) {
                        let transaction = this.member(member, arguments, script.inherited)?;
                        script.transactions.insert(key.clone(), transaction);
                    }
                    Activity::Run(script.transactions.get_index_of(&key)?)
                }
                StepKind::Begin(_)
                | StepKind::Access(..)
                | StepKind::Compute(_)
                | StepKind::Commit(_)
                | StepKind::Abort(_)
                | StepKind::Enter(_)
                | StepKind::Confirm(_)
                | StepKind::Activate(_)
                | StepKind::Pick { .. }
                | StepKind::Choose(_) => {
                    if let StepKind::Pick { names, .. } = &step.value {
                        this.fail_picks(names);
                    }
                    let hint = "a sequence has `run`, `delay` and `for`; put other steps into a transaction";
                    return this.fail(Code::Misplaced, step.span, "a sequence cannot have this step", hint);
                }
            };
            script.activities.push(Spanned { value, span: step.span });
            Some(())
        })
    }

    fn member(&mut self, routine: &'a Routine, arguments: Vec<Value>, inherited: Inherited) -> Option<Transaction> {
        self.with_arguments(routine, arguments, |this, settings| {
            this.check_place(settings, Place::Member, "a transaction that a sequence runs", "give it to the sequence");
            let deadline = settings.get(RoutineAttribute::Deadline).and_then(|deadline| this.time(deadline));
            Some(Transaction { deadline, ..this.transaction(routine, settings, inherited)? })
        })
    }
}
