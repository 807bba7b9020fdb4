//! One transaction of one job: its steps and its recoveries.

use utran_automata::{Expr, Operator};
use utran_graph::{
    Access, Action, Arithmetic, Branch, Cause, Event, Handler, Index, Item, PhenomenonId, Pick, ReadLocks, Recovery,
    Retry, Step, Transaction, Wait, as_f64,
};
use utran_source::Diagnostic;

use super::actor::{Job, watch_step};
use super::classify::{aborts_early, is_firm, is_requested, undoes};
use super::forbid::Observable;
use super::{Plan, part_of_spec};
use crate::instance::{Argument, Instance, chain};
use crate::legend::UnitLegend;
use crate::steering::SpentOn;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Ordinary,
    DeferredCompensation,
    ImmediateCompensation,
}

/// The work unit that is being planned.
pub struct Unit<'a> {
    pub job: &'a Job<'a>,
    pub transaction: &'a Transaction,
    kind: Kind,
    /// The number of the watch that times its recoveries, if their time is limited.
    watch: Option<Expr>,
    /// The positions of the `forbid`s that have a role for it.
    pub observers: Vec<PhenomenonId>,
}

impl Unit<'_> {
    /// Returns whether its deadline must leave time for a rollback.
    fn aborts_early(&self) -> bool {
        let is_rolled_back = self.transaction.handlers.iter().any(|handler| undoes(&handler.recovery));
        aborts_early(self.job.actor) && self.kind == Kind::Ordinary && is_rolled_back
    }
}

type Planned<T> = Result<T, Diagnostic>;

impl Plan<'_> {
    /// Adds the automata of a transaction and of its compensations, and returns the number of its work unit.
    pub(super) fn work_unit(
        &mut self,
        job: &Job,
        transaction: &Transaction,
        watch: Option<Expr>,
        automata: &mut Vec<Instance>,
    ) -> Planned<Expr> {
        let observers = self.observers_of(job.actor, transaction);
        self.unit(&Unit { job, transaction, kind: Kind::Ordinary, watch, observers }, automata)
    }

    fn unit(&mut self, unit: &Unit, automata: &mut Vec<Instance>) -> Planned<Expr> {
        let Unit { job, transaction, .. } = *unit;
        let arguments: Vec<_> = transaction.arguments.iter().map(i64::to_string).collect();
        let call = if arguments.is_empty() {
            transaction.name.clone()
        } else {
            format!("{}({})", transaction.name, arguments.join(", "))
        };
        let is_lone = unit.kind == Kind::Ordinary && !job.actor.is_sequence;
        let (name, role) = if is_lone {
            (job.name.clone(), job.name.clone())
        } else {
            (format!("{} {call}", job.name), format!("{call} in {}", job.name))
        };
        let automaton = self.names.fresh(&name);
        let skeleton = Instance::automaton("work_unit", automaton.clone(), role, transaction.span);
        let skeleton = skeleton.akin_to(part_of_spec(
            if unit.kind == Kind::Ordinary { "transaction" } else { "compensation" },
            &transaction.name,
        ));
        let number = self.units.next(self.names.fresh(&format!("unit_{name}")));
        self.unit_legends.push(UnitLegend {
            name: transaction.name.clone(),
            call,
            priority: self.priority(transaction),
            is_compensation: unit.kind != Kind::Ordinary,
            actor: job.actor_id,
            automaton,
        });

        let mut compensations = Vec::new();
        let mut recoveries = Vec::new();
        for (n, handler) in transaction.handlers.iter().enumerate() {
            let recovery = self.recovery(unit, n, handler, &mut compensations)?;
            let on_abort = Instance::new("on_abort")
                .at(handler.span)
                .with("UNIT", number.clone())
                .with("RECOVERY", chain([recovery]));
            let causes = [("BY_USER", Cause::User), ("BY_CONFLICT", Cause::Conflict), ("BY_DEADLINE", Cause::Deadline)];
            recoveries.push(
                causes
                    .into_iter()
                    .fold(on_abort, |on_abort, (by, cause)| on_abort.with(by, handler.causes.contains(&cause))),
            );
        }
        let enters = transaction.all_steps().any(|step| step.value.entered_mode().is_some());
        let on_mode = |pattern| Vec::from_iter(enters.then(|| Instance::new(pattern)));
        let on_commit = [
            on_mode("commit_mode"),
            self.notify(unit, Observable::Commit)?,
            self.unpin(unit),
            self.on_log("keep_versions", unit),
        ]
        .concat();
        let followers =
            self.leaders.get_index_of(&job.actor_id).map(|n| Instance::new("tell_followers").with("LEADER", n));
        let is_counted = is_requested(job.actor) && unit.kind == Kind::Ordinary;
        let followers = followers.into_iter().chain(is_counted.then(|| Instance::new("count_commit")));
        let on_abort = [
            on_mode("forget_mode"),
            self.notify(unit, Observable::Abort)?,
            self.unpin(unit),
            Vec::from_iter(watch_step("start_recovery_watch", unit.watch.as_ref())),
        ]
        .concat();
        let instance = skeleton
            .with("JOB", job.number.clone())
            .with("UNIT", number.clone())
            .with("WRITES", transaction.writes().count())
            .with("DRAWS_ROWS", transaction.accesses().any(|access| access.index.is_none()))
            .with("PICKS", transaction.all_steps().filter(|step| step.value.pick().is_some()).count())
            .with("COUNTS_RETRIES", transaction.retries().any(|retry| retry.limit.is_some()))
            .with("IMMEDIATE", unit.kind == Kind::ImmediateCompensation)
            .with("ABORTS", self.property(&Event::Aborts(job.actor_id)))
            .with("STEPS", self.steps(unit, &transaction.steps, &mut 0)?)
            .with("ON_COMMIT", chain(on_commit))
            .with("FOLLOWERS", chain(followers))
            .with("ON_ABORT", chain(on_abort))
            .with("RECOVERIES", Argument::Alternatives(recoveries));
        automata.push(instance);
        automata.extend(compensations);
        Ok(number)
    }

    fn recovery(
        &mut self,
        unit: &Unit,
        n: usize,
        handler: &Handler,
        automata: &mut Vec<Instance>,
    ) -> Planned<Instance> {
        let recovery = match &handler.recovery {
            Recovery::Nothing => Instance::new("nothing"),
            Recovery::Rollback(None) => Instance::new("rollback"),
            Recovery::Rollback(Some(Retry { limit, after })) => Instance::new("retry")
                .with("N", n)
                .with("LIMITED", limit.is_some())
                .with("LIMIT", limit.unwrap_or(0))
                .with("PAUSES", after.is_some())
                .with("PAUSE", self.optional_delay(after.as_ref(), SpentOn::Retry))
                .with("FIRM", is_firm(unit.job.actor) && unit.kind == Kind::Ordinary),
            Recovery::Compensate { compensation, deferred } => {
                let kind = if *deferred { Kind::DeferredCompensation } else { Kind::ImmediateCompensation };
                let observers = self.observers_of(unit.job.actor, compensation);
                let number = self
                    .unit(&Unit { job: unit.job, transaction: compensation, kind, watch: None, observers }, automata)?;
                Instance::new("compensate").with("COMPENSATION", number).with("DEFERRED", *deferred)
            }
        };
        Ok(recovery
            .with("UNDO_TIME", self.timescale.delay(&self.graph.database.undo, SpentOn::Undo))
            .with("RESTORE", chain(self.on_log("restore_version", unit)))
            .with("KEEP", chain(self.on_log("keep_versions", unit)))
            .with("STOP_WATCH", chain(watch_step("stop_watch", unit.watch.as_ref())))
            .with("COMPLETION", self.property(&Event::Completion(unit.job.actor_id))))
    }

    /// Returns the chain of patterns for some steps. `accesses` counts the reads and writes that come earlier in the
    /// text.
    fn steps(&mut self, unit: &Unit, steps: &[Step], accesses: &mut usize) -> Planned<Argument> {
        let mut instances = Vec::new();
        for step in steps {
            *accesses += usize::from(step.value.access().is_some());
            let recalled = || Instance::new("recall_row").with("N", *accesses);
            let drawn = self.draw(step).filter(|_| step.value.access().is_some());
            instances.extend(drawn.map(|drawn| if self.protocol.snapshot_reads { recalled() } else { drawn }));
            instances.push(self.step(unit, step, accesses)?.at(step.span));
        }
        Ok(chain(instances))
    }

    /// Returns the step that draws the row which `step` leaves to chance, if it leaves one.
    fn draw(&self, step: &Step) -> Option<Instance> {
        let draw = match (step.value.pick(), step.value.access()) {
            (Some(pick), _) => self.picked(pick),
            (None, Some(Access { data, rows, index: None })) => {
                let [first, last] = [rows.start(), rows.end()].map(|&row| self.item(Item { data: *data, row }));
                Instance::new("any_row").with("FIRST_ITEM", first).with("LAST_ITEM", last)
            }
            (None, Some(Access { index: Some(_), .. }) | None) => return None,
        };
        Some(draw.at(step.span))
    }

    /// Returns the steps that draw every row and announce every access when an attempt begins. Its snapshot then has to
    /// keep only the versions that it can ask for. No draw depends on what happens in between, so this changes no odds.
    fn announcements(&self, transaction: &Transaction) -> Vec<Instance> {
        let (accesses, others): (Vec<_>, Vec<_>) =
            transaction.all_steps().partition(|step| step.value.access().is_some());
        let announced = (1_usize..).zip(accesses).flat_map(|(n, step)| {
            let announce = step.value.access().map(|access| {
                let is_write = step.value.write().is_some();
                Instance::new("announce").with("N", n).with("ITEM", self.accessed(access)).with("IS_WRITE", is_write)
            });
            self.draw(step).into_iter().chain(announce)
        });
        others.into_iter().filter_map(|step| self.draw(step)).chain(announced).collect()
    }

    fn step(&mut self, unit: &Unit, Step { value: action, .. }: &Step, accesses: &mut usize) -> Planned<Instance> {
        let n = *accesses;
        let time = action.duration();
        let timed = |this: &Self, pattern, spent_on| {
            Instance::new(pattern)
                .with("TAKES_TIME", time.is_some())
                .with("TIME", this.optional_delay(time, spent_on))
                .with("WAITS", chain(action.wait().map(|wait| this.wait(wait))))
        };
        Ok(match action {
            Action::Begin(_) => timed(self, "begin", SpentOn::Begin)
                .with("PRIORITY", self.priority(unit.transaction))
                .with(
                    "FORESEEN",
                    chain(if self.protocol.snapshot_reads { self.announcements(unit.transaction) } else { Vec::new() }),
                )
                .with("IMMEDIATE", unit.kind == Kind::ImmediateCompensation),
            Action::Compute(_) => timed(self, "compute", SpentOn::Compute),
            Action::Delay(_) => timed(self, "delay", SpentOn::Delay),
            Action::Enter(mode) => Instance::new("enter").with("MODE", self.modes[*mode].clone()),
            Action::Commit { takes: _, waits: _ } => timed(self, "commit", SpentOn::Commit),
            Action::Abort(_) => timed(self, "abort", SpentOn::Abort),
            Action::Read { access, valid_for, takes: _, waits: _ } => {
                let lock = match unit.transaction.read_locks {
                    ReadLocks::Long => Some(true),
                    ReadLocks::Short => Some(false),
                    ReadLocks::None => None,
                };
                let is_long = lock.filter(|_| self.protocol.reads_lock);
                let observed =
                    [self.judge_read(unit, n, access, *valid_for), self.notify(unit, Observable::Read(access))?]
                        .concat();
                timed(self, "read", SpentOn::Read(access.data))
                    .with("ITEM", self.accessed(access))
                    .with("N", n)
                    .with("LONG_LOCK", is_long == Some(true))
                    .with("SHORT_LOCK", is_long == Some(false))
                    .with("OBSERVED", chain(observed))
            }
            Action::Write { access, takes: _, waits: _ } => {
                let observed =
                    self.new_version(unit, n, access).into_iter().chain(self.notify(unit, Observable::Write(access))?);
                timed(self, "write", SpentOn::Write(access.data))
                    .with("ITEM", self.accessed(access))
                    .with("N", n)
                    .with("RESERVES_UNDO", unit.aborts_early() && !self.protocol.private_writes)
                    .with("OBSERVED", chain(observed))
            }
            Action::Pick(pick) => self.picked(pick),
            Action::Choose(branches) => {
                let mut possible = Vec::new();
                for Branch { weight, steps } in branches {
                    let branch = Instance::new("branch")
                        .with("WEIGHT", *weight)
                        .with("STEPS", self.steps(unit, steps, accesses)?);
                    // A proof ignores weights, so a branch that has none must not be there.
                    possible.extend((*weight > 0).then_some(branch));
                }
                Instance::new("choose").with("BRANCHES", Argument::Alternatives(possible))
            }
        })
    }

    /// Whoever steers a run may pick any row, however unlikely it is.
    fn picked(&self, Pick { number, rows, skew }: &Pick) -> Instance {
        Instance::new("pick")
            .with("N", *number)
            .with("LOW", *rows.start())
            .with("HIGH", *rows.end())
            .with("SKEWED", *skew != 0.into() && !self.timescale.is_steered())
            .with("SKEW", Expr::Real(as_f64(*skew)))
    }

    fn wait(&self, Wait { time, device }: &Wait) -> Instance {
        let step = match device {
            Some(device) => Instance::new("use_device").with("DEVICE", self.devices[*device].clone()),
            None => Instance::new("wait_off_cpu"),
        };
        step.with("TIME", self.timescale.delay(time, SpentOn::Device))
    }

    /// Returns the condition that an access is to what is `listed`, which is a whole array or one row that it may
    /// touch.
    pub(super) fn is_among(&self, access: &Access, listed: &Access) -> Expr {
        if listed.index.is_none() || access.rows == listed.rows {
            return true.into();
        }
        self.accessed(access).binary(Operator::Equal, self.item(Item { data: listed.data, row: *listed.rows.start() }))
    }

    /// Returns the number of the item that a step works on.
    pub(super) fn accessed(&self, Access { data, index, .. }: &Access) -> Expr {
        match index {
            None => Expr::name("any_item"),
            Some(Index::Fixed(row)) => self.item(Item { data: *data, row: *row }),
            Some(index @ (Index::Picked(_) | Index::Computed(..))) => {
                self.row_zero[*data].clone().binary(Operator::Add, row(index))
            }
        }
    }
}

fn row(index: &Index) -> Expr {
    match index {
        Index::Fixed(row) => Expr::Int(*row),
        Index::Picked(number) => Expr::name("picked").at((*number).into()),
        Index::Computed(op, operands) => {
            let op = match op {
                Arithmetic::Add => Operator::Add,
                Arithmetic::Subtract => Operator::Subtract,
                Arithmetic::Multiply => Operator::Multiply,
                Arithmetic::Divide => Operator::Divide,
                Arithmetic::Remainder => Operator::Remainder,
            };
            row(&operands[0]).binary(op, row(&operands[1]))
        }
    }
}
