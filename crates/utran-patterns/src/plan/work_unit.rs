//! One transaction of one job: its steps and its recoveries.

use utran_automata::{Expr, Operator};
use utran_graph::{
    Access, AccessKind, Action, ActorId, Branch, Cause, Condition, Event, Handler, IndexRange, Item, PhenomenonId,
    Pick, Recovery, Releases, Retry, Step, Transaction, Wait, as_f64,
};
use utran_source::Diagnostic;

use super::access::Progress;
use super::actor::{Job, watch_step};
use super::classify::{aborts_early, is_requested, undoes};
use super::forbid::Observable;
use super::rows::value;
use super::{Plan, Trigger, part_of_spec};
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
    pub fn aborts_early(&self) -> bool {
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
            self.stamp_commit(job, transaction),
        ]
        .concat();
        let is_a_follower = |actor: ActorId| matches!(self.graph.actors[actor].releases, Releases::After(_));
        let followers =
            [self.stamp_trigger(job, is_a_follower), self.trigger(&Trigger::CommitOf(job.actor_id))].concat();
        let is_counted = is_requested(job.actor) && unit.kind == Kind::Ordinary;
        let followers = followers.into_iter().chain(is_counted.then(|| Instance::new("count_commit")));
        let on_abort = [
            on_mode("forget_mode"),
            self.notify(unit, Observable::Abort)?,
            self.unpin(unit),
            self.stamp_abort(job, transaction),
            Vec::from_iter(watch_step("start_recovery_watch", unit.watch.as_ref())),
        ]
        .concat();
        let instance = skeleton
            .with("JOB", job.number.clone())
            .with("UNIT", number.clone())
            .with("WRITES", self.graph.parts_written_by(transaction))
            .with(
                "DRAWS_ROWS",
                transaction.accesses().chain(transaction.renewals()).any(|access| self.is_looked_up(access)),
            )
            .with("DRAWS_INDICES", transaction.accesses().any(|access| self.draws_indices(access)))
            .with("SCANS_ROWS", transaction.operations().any(|operation| operation.kind == AccessKind::Scan))
            .with(
                "PICKS_TOGETHER",
                transaction.all_steps().filter_map(|step| step.value.pick()).any(|it| it.rivals > 0),
            )
            .with("PROBES_AGES", transaction.operations().any(|operation| operation.is_a_probe))
            .with("PICKS", transaction.all_steps().filter(|step| step.value.pick().is_some()).count())
            .with("COUNTS_RETRIES", transaction.retries().any(|retry| retry.limit.is_some()))
            .with("IMMEDIATE", unit.kind == Kind::ImmediateCompensation)
            .with("ABORTS", self.property(&Event::Aborts(job.actor_id)))
            .with("STEPS", self.steps(unit, &transaction.steps, &mut Progress::default())?)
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
                .with("FIRM", unit.job.actor.aborts_at_any_step() && unit.kind == Kind::Ordinary),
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

    /// Returns the chain of patterns for some steps.
    fn steps(&mut self, unit: &Unit, steps: &[Step], progress: &mut Progress) -> Planned<Argument> {
        let mut instances = Vec::new();
        for step in steps {
            instances
                .extend(self.step(unit, &step.value, progress)?.into_iter().map(|instance| instance.at(step.span)));
        }
        Ok(chain(instances))
    }

    fn step(&mut self, unit: &Unit, action: &Action, progress: &mut Progress) -> Planned<Vec<Instance>> {
        let transaction = unit.transaction;
        let time = action.duration();
        let timed = |this: &Self, step: Instance, spent_on| {
            step.with("TAKES_TIME", time.is_some())
                .with("TIME", this.optional_delay(time, spent_on))
                .with("WAITS", chain(action.wait().map(|wait| this.wait(wait))))
        };
        Ok(match action {
            Action::Begin(_) => {
                let foreseen = if self.protocol.has_snapshots() { self.announcements(transaction) } else { Vec::new() };
                let begin = timed(self, self.with_level(Instance::new("begin"), transaction), SpentOn::Begin)
                    .with("PRIORITY", self.priority(transaction))
                    .with("FORESEEN", chain([foreseen, self.stamp_begin(unit.job, transaction)].concat()))
                    .with("IMMEDIATE", unit.kind == Kind::ImmediateCompensation)
                    .with("IS_READ_ONLY", transaction.is_read_only)
                    .with("MAY_WRITE", transaction.may_write())
                    .with("BEGINS_IMMEDIATELY", transaction.begins_immediately);
                vec![begin]
            }
            Action::Compute(_) => vec![timed(self, Instance::new("compute"), SpentOn::Compute)],
            Action::Buffered(_) => {
                let step = timed(self, Instance::new("compute"), SpentOn::Compute);
                [vec![step], self.stamp_step(unit.job, transaction, action)].concat()
            }
            Action::Confirm(access) => [self.confirm(access), self.stamp_step(unit.job, transaction, action)].concat(),
            Action::Activate(follower) => {
                [self.stamp_trigger(unit.job, |it| it == *follower), self.trigger(&Trigger::ActivationOf(*follower))]
                    .concat()
            }
            Action::Delay(_) => vec![timed(self, Instance::new("delay"), SpentOn::Delay)],
            Action::Enter(mode) => vec![Instance::new("enter").with("MODE", self.modes[*mode].clone())],
            Action::Commit { takes: _, waits: _ } => {
                vec![Instance::new("before_commit"), timed(self, Instance::new("commit"), SpentOn::Commit)]
            }
            Action::Abort(_) => vec![timed(self, Instance::new("abort"), SpentOn::Abort)],
            Action::Access(operation) => {
                let (mut steps, step) =
                    self.operation(unit, operation, self.stamp_step(unit.job, transaction, action), progress)?;
                steps.push(timed(self, step, SpentOn::Access(operation.kind, operation.access.data)));
                steps
            }
            Action::Pick(pick) => vec![self.picked(pick)],
            Action::Choose(branches) => {
                let mut possible = Vec::new();
                for Branch { weight, condition: comparison, steps } in branches {
                    let branch =
                        comparison.as_ref().map_or_else(|| Instance::new("branch").with("WEIGHT", *weight), condition);
                    let branch = branch.with("STEPS", self.steps(unit, steps, progress)?);
                    // A proof ignores weights, so a branch that has none must not be there.
                    possible.extend((*weight > 0).then_some(branch));
                }
                let pattern = if branches[0].condition.is_some() { "decide_by_picks" } else { "choose" };
                vec![Instance::new(pattern).with("BRANCHES", Argument::Alternatives(possible))]
            }
        })
    }

    /// Returns the step that releases the followers of a trigger, if it has any.
    fn trigger(&self, trigger: &Trigger) -> Vec<Instance> {
        Vec::from_iter(self.triggers.get_index_of(trigger).map(|n| Instance::new("tell_followers").with("LEADER", n)))
    }

    /// Whoever steers a run may pick any row, however unlikely it is.
    pub(super) fn picked(&self, Pick { number, range, rivals, skew }: &Pick) -> Instance {
        Instance::new("pick")
            .with("N", *number)
            .with("LOW", value(&range.first.index))
            .with("HIGH", value(&range.last.index))
            .with("RIVALS", *rivals)
            .with("IS_BOUND_PICKED", *range != IndexRange::fixed(&range.values()))
            .with("MOST_VALUES", *range.lengths.end())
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
        self.row_number(access)
            .binary(Operator::Equal, self.item(Item { data: listed.data, row: *listed.rows.start() }))
    }
}

/// Returns a branch that is taken if the condition holds. It still needs its steps.
pub fn condition(condition: &Condition) -> Instance {
    let holds = match condition {
        Condition::Below { smaller, larger } => value(smaller).binary(Operator::Less, value(larger)),
        Condition::FoundStale(is_stale) => Expr::name("found_stale").binary(Operator::Equal, (*is_stale).into()),
    };
    Instance::new("branch_if").with("CONDITION", holds)
}
