//! One transaction with its arguments filled in: its steps, and what happens when it is aborted.

use utran_source::{Span, Spanned};

use crate::{
    Access, AccessKind, ActorId, Duration, Index, IndexRange, Item, Level, LockChoice, Number, ReadLocks, Subscript,
    Time,
};

/// A transaction or a compensation, with its arguments filled in and its loops unrolled.
#[derive(Debug, Clone)]
pub struct Transaction {
    pub name: String,
    /// The arguments that are whole numbers, which tell this instance from others with its name.
    pub arguments: Vec<i64>,
    pub span: Span,
    pub priority: i64,
    pub read_locks: ReadLocks,
    /// What it asks of the protocol, unless that is the protocol's default.
    pub level: Option<Spanned<Level>>,
    /// How its requests for locks are treated, unless the data says that.
    pub lock: Option<Spanned<LockChoice>>,
    /// Whether it is declared to the database as one that does not write.
    pub is_read_only: bool,
    /// Whether its `begin` asks to be the database's one writer.
    pub begins_immediately: bool,
    /// The transaction's own deadline, if it is a member of a sequence.
    pub deadline: Option<Time>,
    pub recover_within: Option<Time>,
    /// The relative consistency constraints of which the transaction may read both items.
    pub consistency: Vec<Consistency>,
    /// The recoveries from an abort. Each cause has exactly one.
    pub handlers: Vec<Handler>,
    pub steps: Vec<Step>,
}

/// A relative consistency constraint: the versions that are read of two items date from within this time.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Consistency {
    pub items: [Item; 2],
    pub within: Time,
}

/// The recovery from aborts that have one of these causes.
#[derive(Debug, Clone)]
pub struct Handler {
    pub span: Span,
    pub causes: Vec<Cause>,
    pub recovery: Recovery,
}

/// Why a transaction is aborted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    User,
    Conflict,
    Deadline,
}

/// What is done after an abort.
#[derive(Debug, Clone)]
pub enum Recovery {
    Rollback(Option<Retry>),
    Nothing,
    Compensate { compensation: Box<Transaction>, deferred: bool },
}

/// How often a transaction is tried again, if not without limit, and how long it waits before each retry.
#[derive(Debug, Clone, Default)]
pub struct Retry {
    pub limit: Option<i64>,
    pub after: Option<Duration>,
}

/// What a job does in an event of a phenomenon.
#[derive(Debug, Clone, PartialEq)]
pub enum Act {
    Reads(Access),
    Writes(Access),
    Commits,
    Aborts,
}

pub type Step = Spanned<Action>;

/// What one step of a transaction does.
#[derive(Debug, Clone)]
pub enum Action {
    /// Starts the transaction. Like `Commit` and `Abort`, it needs a CPU only if it has a duration.
    Begin(Option<Duration>),
    Access(Operation),
    /// Works on a buffer of an actor with a logical execution time. To the database, this is only a `compute`.
    Buffered(Operation),
    Compute(Duration),
    Delay(Duration),
    /// Makes the current version of an item as fresh as a new one. It takes no time and no lock.
    Confirm(Access),
    /// Releases a job of this actor.
    Activate(ActorId),
    Pick(Pick),
    Choose(Vec<Branch>),
    /// Makes the commit change to the mode at this position.
    Enter(usize),
    Commit {
        takes: Option<Duration>,
        waits: Option<Wait>,
    },
    Abort(Option<Duration>),
}

/// An operation on data.
#[derive(Debug, Clone)]
pub struct Operation {
    pub kind: AccessKind,
    pub access: Access,
    pub takes: Duration,
    /// The part of `takes` that goes to the operating system, for the lock.
    pub lock_cost: Time,
    pub waits: Option<Wait>,
    /// The age up to which what it reads is fresh.
    pub valid_for: Option<Time>,
    /// Whether a version that is not fresh is no fault, and is refreshed by the next step.
    pub is_a_probe: bool,
}

/// What an operation waits for after its CPU time.
#[derive(Debug, Clone)]
pub struct Wait {
    pub time: Duration,
    /// The position of the device that the operation queues for, if any.
    pub device: Option<usize>,
}

/// A random choice of an index, for the rest of its block.
#[derive(Debug, Clone)]
pub struct Pick {
    /// The number of the pick within its transaction, counting from 0.
    pub number: usize,
    pub range: IndexRange,
    /// It differs from this many picks, which come just before it and have the same range.
    pub rivals: usize,
    /// The exponent of the Zipf distribution: the k-th row has the weight 1/k^skew.
    pub skew: Number,
}

/// One way to go on. Either all branches of a choice have conditions, of which exactly one holds, or none has.
#[derive(Debug, Clone)]
pub struct Branch {
    /// With a condition, the weight only estimates how often that holds.
    pub weight: i64,
    pub condition: Option<Condition>,
    pub steps: Vec<Step>,
}

/// What decides whether a branch is taken.
#[derive(Debug, Clone)]
pub enum Condition {
    /// One index is below another. A loop whose bound is picked has this for each round that it may skip.
    Below { smaller: Index, larger: Index },
    /// The probe just before has found a stale version, or has not.
    FoundStale(bool),
}

/// Where a job spends one of its times.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Spent {
    OnCpu,
    OffCpu,
}

/// What an action holds, whatever its kind. The queries on [`Action`] read this, so that one match serves them all.
#[derive(Default)]
struct Parts<'a> {
    operation: Option<&'a Operation>,
    valid_for: Option<Time>,
    cpu_time: Option<&'a Duration>,
    delay: Option<&'a Duration>,
    wait: Option<&'a Wait>,
    branches: &'a [Branch],
    pick: Option<&'a Pick>,
    entered_mode: Option<usize>,
    buffered: Option<&'a Operation>,
    confirmed: Option<&'a Access>,
    activated: Option<ActorId>,
    commits: bool,
    aborts: bool,
}

impl Cause {
    pub const ALL: [Self; 3] = [Self::User, Self::Conflict, Self::Deadline];

    pub fn word(self) -> &'static str {
        match self {
            Self::User => "user",
            Self::Conflict => "conflict",
            Self::Deadline => "deadline",
        }
    }
}

impl Operation {
    /// Returns whether the two do the same to the same columns, and can be on the same rows.
    pub fn is_like(&self, Self { kind, access, .. }: &Self) -> bool {
        let has_same_rows = self.access.key.iter().map(Subscript::values).eq(access.key.iter().map(Subscript::values));
        (self.kind, self.access.data, self.access.columns) == (*kind, access.data, access.columns) && has_same_rows
    }
}

impl Action {
    fn parts(&self) -> Parts<'_> {
        let none = Parts::default();
        match self {
            Self::Begin(takes) => Parts { cpu_time: takes.as_ref(), ..none },
            Self::Access(
                operation @ Operation { kind: _, access: _, takes, lock_cost: _, waits, valid_for, is_a_probe: _ },
            ) => {
                let (operation, valid_for) = (Some(operation), *valid_for);
                Parts { operation, valid_for, cpu_time: Some(takes), wait: waits.as_ref(), ..none }
            }
            Self::Buffered(operation) => Parts { buffered: Some(operation), cpu_time: Some(&operation.takes), ..none },
            Self::Confirm(access) => Parts { confirmed: Some(access), ..none },
            Self::Activate(actor) => Parts { activated: Some(*actor), ..none },
            Self::Compute(takes) => Parts { cpu_time: Some(takes), ..none },
            Self::Delay(time) => Parts { delay: Some(time), ..none },
            Self::Choose(branches) => Parts { branches, ..none },
            Self::Commit { takes, waits } => {
                Parts { cpu_time: takes.as_ref(), wait: waits.as_ref(), commits: true, ..none }
            }
            Self::Abort(takes) => Parts { cpu_time: takes.as_ref(), aborts: true, ..none },
            Self::Enter(mode) => Parts { entered_mode: Some(*mode), ..none },
            Self::Pick(pick @ Pick { number: _, range: _, rivals: _, skew: _ }) => Parts { pick: Some(pick), ..none },
        }
    }

    /// Returns the step's time on a CPU or, for a delay, its length. The wait for a device is not included.
    pub fn duration(&self) -> Option<&Duration> {
        let parts = self.parts();
        parts.cpu_time.or(parts.delay)
    }

    /// Returns the time that the step needs on a CPU, if it needs a CPU.
    pub fn cpu_time(&self) -> Option<&Duration> {
        self.parts().cpu_time
    }

    /// Returns what the step waits for after its CPU time, if anything.
    pub fn wait(&self) -> Option<&Wait> {
        self.parts().wait
    }

    /// Returns the times that the step spends, on a CPU and off it. Those in its branches are not included.
    pub fn durations(&self) -> impl Iterator<Item = &Duration> {
        let Parts {
            operation: _,
            valid_for: _,
            cpu_time,
            delay,
            wait,
            branches: _,
            pick: _,
            entered_mode: _,
            buffered: _,
            confirmed: _,
            activated: _,
            commits: _,
            aborts: _,
        } = self.parts();
        cpu_time.into_iter().chain(delay).chain(wait.map(|Wait { time, device: _ }| time))
    }

    /// Returns the step's operation on data, if it is one.
    pub fn operation(&self) -> Option<&Operation> {
        self.parts().operation
    }

    /// Returns the step's operation on data or on a buffer, if it is one.
    pub fn data_flow(&self) -> Option<&Operation> {
        let Parts { operation, buffered, .. } = self.parts();
        operation.or(buffered)
    }

    /// Returns the item that the step confirms, if any.
    pub fn confirmed(&self) -> Option<&Access> {
        self.parts().confirmed
    }

    /// Returns what the step makes fresh, by a write or a confirmation.
    pub fn renewed(&self) -> Option<&Access> {
        self.write().or(self.confirmed())
    }

    /// Returns the actor that the step releases a job of, if any.
    pub fn activated(&self) -> Option<ActorId> {
        self.parts().activated
    }

    fn access_if(&self, is_meant: fn(AccessKind) -> bool) -> Option<&Access> {
        self.operation().filter(|operation| is_meant(operation.kind)).map(|operation| &operation.access)
    }

    /// Returns what the step reads or writes, if anything.
    pub fn access(&self) -> Option<&Access> {
        self.access_if(|_| true)
    }

    /// Returns what the step reads, if anything.
    pub fn read(&self) -> Option<&Access> {
        self.access_if(AccessKind::reads)
    }

    /// Returns what the step writes, if anything.
    pub fn write(&self) -> Option<&Access> {
        self.access_if(AccessKind::writes)
    }

    /// Returns what the step takes the write's lock on, if anything.
    pub fn exclusive_access(&self) -> Option<&Access> {
        self.access_if(AccessKind::is_exclusive)
    }

    /// Returns what the step reads and the age up to which that is fresh, if it is a read with such a limit.
    pub fn limited_read(&self) -> Option<(&Access, Time)> {
        self.read().zip(self.parts().valid_for)
    }

    /// Returns the index that the step draws, if it is a `pick`.
    pub fn pick(&self) -> Option<&Pick> {
        self.parts().pick
    }

    /// Returns the position of the mode that the step makes the commit change to, if any.
    pub fn entered_mode(&self) -> Option<usize> {
        self.parts().entered_mode
    }

    /// Returns whether the step ends its transaction with a commit.
    pub fn commits(&self) -> bool {
        self.parts().commits
    }

    /// Returns whether the step ends its transaction with an abort.
    pub fn aborts(&self) -> bool {
        self.parts().aborts
    }

    fn visit_work_times(&mut self, visit: &mut dyn FnMut(Spent, &mut Duration)) {
        let (takes, waits) = match self {
            Self::Begin(takes) | Self::Abort(takes) => (takes.as_mut(), None),
            Self::Commit { takes, waits } => (takes.as_mut(), waits.as_mut()),
            Self::Access(Operation { kind: _, access: _, takes, lock_cost: _, waits, valid_for: _, is_a_probe: _ })
            | Self::Buffered(Operation { takes, waits, .. }) => (Some(takes), waits.as_mut()),
            Self::Compute(takes) => (Some(takes), None),
            Self::Delay(time) => return visit(Spent::OffCpu, time),
            Self::Choose(branches) => {
                let steps = branches.iter_mut().flat_map(|Branch { weight: _, condition: _, steps }| steps);
                return steps.for_each(|step| step.value.visit_work_times(visit));
            }
            Self::Pick(_) | Self::Enter(_) | Self::Confirm(_) | Self::Activate(_) => return,
        };
        takes.into_iter().for_each(|time| visit(Spent::OnCpu, time));
        waits.into_iter().for_each(|wait| visit(Spent::OffCpu, &mut wait.time));
    }
}

impl Transaction {
    /// Returns the transaction's steps, with those in every branch, in the order of the text.
    pub fn all_steps(&self) -> impl Iterator<Item = &Step> {
        let mut pending: Vec<_> = self.steps.iter().rev().collect();
        std::iter::from_fn(move || {
            let step = pending.pop()?;
            pending.extend(step.value.parts().branches.iter().flat_map(|branch| &branch.steps).rev());
            Some(step)
        })
    }

    /// Changes each step, with those in every branch.
    pub fn change_steps(&mut self, mut change: impl FnMut(&mut Step)) {
        let mut pending = Vec::from_iter(&mut self.steps);
        while let Some(step) = pending.pop() {
            change(step);
            if let Action::Choose(branches) = &mut step.value {
                pending.extend(branches.iter_mut().flat_map(|branch| &mut branch.steps));
            }
        }
    }

    pub fn operations(&self) -> impl Iterator<Item = &Operation> {
        self.all_steps().filter_map(|step| step.value.operation())
    }

    /// Returns whether some step takes a write's lock.
    pub fn may_write(&self) -> bool {
        self.operations().any(|operation| operation.kind.is_exclusive())
    }

    pub fn reads(&self) -> impl Iterator<Item = &Access> {
        self.all_steps().filter_map(|step| step.value.read())
    }

    pub fn writes(&self) -> impl Iterator<Item = &Access> {
        self.all_steps().filter_map(|step| step.value.write())
    }

    /// Lists what the transaction writes or confirms.
    pub fn renewals(&self) -> impl Iterator<Item = &Access> {
        self.all_steps().filter_map(|step| step.value.renewed())
    }

    pub fn accesses(&self) -> impl Iterator<Item = &Access> {
        self.all_steps().filter_map(|step| step.value.access())
    }

    /// Returns whether some path through the transaction can do this.
    pub fn may_do(&self, act: &Act) -> bool {
        match act {
            Act::Reads(access) => self.reads().any(|read| read.shares_a_value_with(access)),
            Act::Writes(access) => self.writes().any(|write| write.shares_a_value_with(access)),
            Act::Commits => self.all_steps().any(|step| step.value.commits()),
            Act::Aborts => true,
        }
    }

    /// Returns every time in the transaction, each with its place in the spec. Those of compensations are not included.
    pub fn own_durations(&self) -> Vec<(Duration, Span)> {
        let Self {
            name: _,
            arguments: _,
            span,
            priority: _,
            read_locks: _,
            level: _,
            lock: _,
            is_read_only: _,
            begins_immediately: _,
            deadline,
            recover_within,
            consistency,
            handlers,
            steps: _,
        } = self;
        let intervals = consistency.iter().map(|Consistency { items: _, within }| within);
        let limits = intervals.chain(deadline).chain(recover_within).copied().map(Duration::fixed);
        let backoffs = handlers.iter().filter_map(|Handler { span: _, causes: _, recovery }| match recovery {
            Recovery::Rollback(Some(Retry { limit: _, after })) => after.clone(),
            Recovery::Rollback(None) | Recovery::Nothing | Recovery::Compensate { compensation: _, deferred: _ } => {
                None
            }
        });
        let mut durations = Vec::from_iter(limits.chain(backoffs).map(|duration| (duration, *span)));
        for step in self.all_steps() {
            let validity = step.value.parts().valid_for.map(Duration::fixed);
            durations.extend(step.value.durations().cloned().chain(validity).map(|duration| (duration, step.span)));
        }
        durations
    }

    /// Visits each time that the transaction spends in its steps, before its retries and in its compensations.
    pub(crate) fn visit_work_times(&mut self, visit: &mut dyn FnMut(Spent, &mut Duration)) {
        self.steps.iter_mut().for_each(|step| step.value.visit_work_times(visit));
        for handler in &mut self.handlers {
            match &mut handler.recovery {
                Recovery::Rollback(Some(Retry { limit: _, after: Some(time) })) => visit(Spent::OffCpu, time),
                Recovery::Compensate { compensation, deferred: _ } => compensation.visit_work_times(visit),
                Recovery::Rollback(_) | Recovery::Nothing => {}
            }
        }
    }

    pub fn recovery_from(&self, cause: Cause) -> Option<&Recovery> {
        self.handlers.iter().find(|handler| handler.causes.contains(&cause)).map(|handler| &handler.recovery)
    }

    pub fn retries(&self) -> impl Iterator<Item = &Retry> {
        self.handlers.iter().filter_map(|handler| match &handler.recovery {
            Recovery::Rollback(retry) => retry.as_ref(),
            Recovery::Nothing | Recovery::Compensate { .. } => None,
        })
    }

    pub fn compensations(&self) -> impl Iterator<Item = &Self> {
        self.handlers.iter().filter_map(|handler| match &handler.recovery {
            Recovery::Compensate { compensation, .. } => Some(&**compensation),
            Recovery::Rollback(_) | Recovery::Nothing => None,
        })
    }
}
