//! One transaction of one job: its steps and its recoveries.

use utran_automata::{Expr, Operator};
use utran_graph::{
    Access, Action, Arithmetic, Branch, Cause, Duration, Event, Handler, Index, Item, OnDeadline, Pick, ReadLocks,
    Recovery, Releases, Retry, Step, Transaction, Wait, as_f64,
};
use utran_source::Diagnostic;

use super::Plan;
use super::actor::{Job, signal};
use super::forbid::Deed;
use crate::UnitLegend;
use crate::instance::{Argument, Instance, chain};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Ordinary,
    DeferredCompensation,
    ImmediateCompensation,
}

pub struct Unit<'a> {
    pub job: &'a Job<'a>,
    pub transaction: &'a Transaction,
    kind: Kind,
    /// The one that times its recoveries.
    watch: Option<Expr>,
    /// The observers that have a role for it.
    pub observers: Vec<usize>,
}

impl Unit<'_> {
    /// Whether its deadline must leave time for a rollback.
    fn aborts_early(&self) -> bool {
        let is_rolled_back =
            self.transaction.handlers.iter().any(|handler| matches!(handler.recovery, Recovery::Rollback(_)));
        self.job.actor.on_deadline == OnDeadline::AbortEarly && self.kind == Kind::Ordinary && is_rolled_back
    }
}

type Planned<T> = Result<T, Diagnostic>;

impl Plan<'_> {
    /// Adds its automaton and those of its compensations, and returns its number.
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
        let number = self.units.next(self.names.fresh(&format!("unit_{name}")));
        self.unit_legends.push(UnitLegend {
            name: transaction.name.clone(),
            call,
            priority: self.priority(transaction),
            is_compensation: unit.kind != Kind::Ordinary,
            actor: job.position,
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
        let enters = transaction.all_steps().any(|step| matches!(step.value, Action::Enter(_)));
        let on_mode = |pattern| Vec::from_iter(enters.then(|| Instance::new(pattern)));
        let on_commit = [
            on_mode("commit_mode"),
            self.notify(unit, Deed::Commit)?,
            self.unpin(unit),
            self.on_log("keep_versions", unit),
        ]
        .concat();
        let followers =
            self.leaders.get_index_of(&job.position).map(|n| Instance::new("tell_followers").with("LEADER", n));
        let is_counted = matches!(job.actor.releases, Releases::Requested) && unit.kind == Kind::Ordinary;
        let followers = followers.into_iter().chain(is_counted.then(|| Instance::new("count_commit")));
        let on_abort = [
            on_mode("forget_mode"),
            self.notify(unit, Deed::Abort)?,
            self.unpin(unit),
            Vec::from_iter(signal("start_recovery_watch", unit.watch.as_ref())),
        ]
        .concat();
        let instance = skeleton
            .with("JOB", job.number.clone())
            .with("UNIT", number.clone())
            .with("WRITES", transaction.writes().count())
            .with("DRAWS_ROWS", transaction.accesses().any(|access| access.index.is_none()))
            .with("PICKS", transaction.all_steps().filter(|step| matches!(step.value, Action::Pick(_))).count())
            .with("COUNTS_RETRIES", transaction.retries().any(|retry| retry.limit.is_some()))
            .with("IMMEDIATE", unit.kind == Kind::ImmediateCompensation)
            .with("ABORTS", self.property(&Event::Aborts(job.position)))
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
                .with("PAUSE", self.optional_delay(after.as_ref()))
                .with("FIRM", unit.job.is_firm() && unit.kind == Kind::Ordinary),
            Recovery::Compensate { compensation, deferred } => {
                let kind = if *deferred { Kind::DeferredCompensation } else { Kind::ImmediateCompensation };
                let observers = self.observers_of(unit.job.actor, compensation);
                let number = self
                    .unit(&Unit { job: unit.job, transaction: compensation, kind, watch: None, observers }, automata)?;
                Instance::new("compensate").with("COMPENSATION", number).with("DEFERRED", *deferred)
            }
        };
        Ok(recovery
            .with("UNDO_TIME", self.timescale.delay(&self.graph.database.undo))
            .with("RESTORE", chain(self.on_log("restore_version", unit)))
            .with("KEEP", chain(self.on_log("keep_versions", unit)))
            .with("STOP_WATCH", chain(signal("stop_watch", unit.watch.as_ref())))
            .with("COMPLETION", self.property(&Event::Completion(unit.job.position))))
    }

    /// `accesses` counts those that come earlier in the text.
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

    /// The row that a step leaves to chance, if any.
    fn draw(&self, step: &Step) -> Option<Instance> {
        let draw = match (&step.value, step.value.access()) {
            (Action::Pick(pick), _) => picked(pick),
            (_, Some(Access { data, rows, index: None })) => {
                let [first, last] = [rows.start(), rows.end()].map(|&row| self.item(Item { data: *data, row }));
                Instance::new("any_row").with("FIRST_ITEM", first).with("LAST_ITEM", last)
            }
            _ => return None,
        };
        Some(draw.at(step.span))
    }

    /// A snapshot need keep only what its attempt can ask for, if every row is drawn at the beginning. No draw depends
    /// on what happens in between, so that changes no odds.
    fn foresee(&self, transaction: &Transaction) -> Vec<Instance> {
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
        let timed = |this: &Self, pattern, time: Option<&Duration>| {
            Instance::new(pattern)
                .with("TAKES_TIME", time.is_some())
                .with("TIME", this.optional_delay(time))
                .with("WAITS", chain(action.wait().map(|wait| this.wait(wait))))
        };
        Ok(match action {
            Action::Begin(_) => timed(self, "begin", time)
                .with("PRIORITY", self.priority(unit.transaction))
                .with(
                    "FORESEEN",
                    chain(if self.protocol.snapshot_reads { self.foresee(unit.transaction) } else { Vec::new() }),
                )
                .with("IMMEDIATE", unit.kind == Kind::ImmediateCompensation),
            Action::Compute(_) => timed(self, "compute", time),
            Action::Delay(_) => timed(self, "delay", time),
            Action::Enter(mode) => Instance::new("enter").with("MODE", self.modes[*mode].clone()),
            Action::Commit { .. } => timed(self, "commit", time),
            Action::Abort(_) => timed(self, "abort", time),
            Action::Read { access, valid_for, .. } => {
                let observed =
                    [self.judge_read(unit, n, access, *valid_for), self.notify(unit, Deed::Read(access))?].concat();
                timed(self, "read", time)
                    .with("ITEM", self.accessed(access))
                    .with("N", n)
                    .with("LONG_LOCK", self.protocol.reads_lock && unit.transaction.read_locks == ReadLocks::Long)
                    .with("SHORT_LOCK", self.protocol.reads_lock && unit.transaction.read_locks == ReadLocks::Short)
                    .with("OBSERVED", chain(observed))
            }
            Action::Write { access, .. } => {
                let observed =
                    self.new_version(unit, n, access).into_iter().chain(self.notify(unit, Deed::Write(access))?);
                timed(self, "write", time)
                    .with("ITEM", self.accessed(access))
                    .with("N", n)
                    .with("RESERVES_UNDO", unit.aborts_early() && !self.protocol.private_writes)
                    .with("OBSERVED", chain(observed))
            }
            Action::Pick(pick) => picked(pick),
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

    fn wait(&self, Wait { time, device }: &Wait) -> Instance {
        let step = match device {
            Some(device) => Instance::new("use_device").with("DEVICE", self.devices[*device].clone()),
            None => Instance::new("wait_off_cpu"),
        };
        step.with("TIME", self.timescale.delay(time))
    }

    /// Whether a step works on what is `listed`: one row that it may mean, or the whole array.
    pub(super) fn is_among(&self, access: &Access, listed: &Access) -> Expr {
        if listed.index.is_none() || access.rows == listed.rows {
            return true.into();
        }
        self.accessed(access).binary(Operator::Equal, self.item(Item { data: listed.data, row: *listed.rows.start() }))
    }

    /// The number of the item that a step works on.
    pub(super) fn accessed(&self, Access { data, index, .. }: &Access) -> Expr {
        match index {
            None => Expr::name("any_item"),
            Some(Index::Fixed(row)) => self.item(Item { data: *data, row: *row }),
            Some(index) => self.row_zero[*data].clone().binary(Operator::Add, row(index)),
        }
    }
}

fn picked(Pick { number, rows, skew }: &Pick) -> Instance {
    Instance::new("pick")
        .with("N", *number)
        .with("LOW", *rows.start())
        .with("HIGH", *rows.end())
        .with("SKEWED", *skew != 0.into())
        .with("SKEW", Expr::Real(as_f64(*skew)))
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
