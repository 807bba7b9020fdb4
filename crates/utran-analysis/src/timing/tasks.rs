//! The design as a task set: each job unrolled into its work units and their steps, with all times in ticks.

mod platform;
mod unroll;

use std::collections::BTreeSet;
use std::ops::Range;

use utran_graph::{
    Access, Action, Actor, ActorId, Graph, LockRule, LockRules, PriorityCeilings, Scheduling, TiVec, Transaction,
};
use utran_patterns::{Mode, Summary};

use super::ticks::{Count, Interval, ONCE, Scale, Ticks, one_less};
use super::work::Work;

/// A position in [`TaskSet::units`].
pub type UnitId = usize;
/// A position in [`TaskSet::steps`].
pub type StepId = usize;
/// A position in [`TaskSet::pools`].
pub type PoolId = usize;

pub struct TaskSet<'a> {
    pub graph: &'a Graph,
    pub summary: Summary,
    pub ceilings: PriorityCeilings,
    /// The rule of each request, if the protocol heeds those.
    lock_rules: Option<LockRules<'a>>,
    pub scale: Scale,
    pub scheduling: Scheduling,
    /// Whether an operation can lose its CPU before it ends.
    pub is_preemptive: bool,
    pub has_thresholds: bool,
    /// The longest time to undo one write.
    pub undo: Ticks,
    /// The time of a context switch.
    pub switch: Ticks,
    /// The number of CPUs in each set that tasks share, which has no bound if they are unlimited. Each partition on a
    /// set has a pool of its own.
    pub pools: Vec<Count>,
    /// For each pool, this says when it is closed, if it is that of a partition.
    pub major_frames: Vec<Option<MajorFrame>>,
    pub tasks: TiVec<ActorId, Task<'a>>,
    pub units: Vec<Unit<'a>>,
    pub steps: Vec<Step<'a>>,
}

/// When a partition is closed.
pub struct MajorFrame {
    pub frame: Ticks,
    pub blackouts: Vec<Interval>,
}

/// An actor, as scheduling theory sees it.
pub struct Task<'a> {
    pub actor: &'a Actor,
    pub pool: PoolId,
    /// It has no bound for `copies any`, so that what is proved holds for every number.
    pub copies: Count,
    pub workers: Count,
    pub queue: Count,
    pub source: Source,
    pub jitter: Interval,
    pub deadline: Option<Ticks>,
    /// The response time beyond which a job may be aborted for its deadline, if that is firm.
    pub expiry: Option<Ticks>,
    pub budget: Option<Ticks>,
    /// A rival must be above this priority to preempt an operation of the task, or its whole job if that keeps its CPU.
    pub threshold: Option<i64>,
    pub keeps_its_cpu: bool,
    pub parts: Vec<Part>,
    pub units: Range<UnitId>,
    /// The least and the greatest priority of its units.
    pub lowest: i64,
    pub highest: i64,
}

/// What releases the jobs of a task.
#[derive(Clone, Copy)]
pub enum Source {
    /// A timer does. Without a `gap` it fires once.
    Timer { offset: Interval, gap: Option<Interval> },
    /// Each commit of this task does.
    Commits(ActorId),
    /// Each `activate` of this task that names it does.
    Steps(ActorId),
    /// A state machine does, at any time.
    Requests,
}

/// One thing that a job does.
#[derive(Clone, Copy)]
pub enum Part {
    Run(UnitId),
    Pause(Interval),
}

/// One place at which a job runs a transaction or a compensation.
pub struct Unit<'a> {
    pub task: ActorId,
    pub transaction: &'a Transaction,
    /// It is 0 unless priorities are fixed.
    pub priority: i64,
    pub role: Role,
    /// The first step is the `begin`, and every path goes up in this range.
    pub steps: Range<StepId>,
    /// The unit of the compensation of each of the transaction's handlers, for those that compensate.
    pub compensations: Vec<Option<UnitId>>,
    /// The work of undoing all that an attempt can have written.
    pub undo: Work,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Transaction,
    /// The unit compensates another, whose locks it holds.
    Immediate(UnitId),
    /// The unit compensates another, after that has released its locks.
    Deferred(UnitId),
}

pub struct Step<'a> {
    pub unit: UnitId,
    pub action: &'a Action,
    /// The lock that the step asks for. There is none if the attempt is sure to have it already.
    pub lock: Option<Lock<'a>>,
    /// The steps that can come next. There are none after a `commit` or an `abort`.
    pub next: Vec<StepId>,
    /// The least urgency of the job when the step starts, and once it has its lock.
    pub urgency_at_start: i64,
    pub urgency_with_lock: i64,
    /// Whether every attempt that is not aborted takes the step.
    pub is_certain: bool,
    /// The first step of the innermost branch that the step is in, or else of its unit.
    pub block: StepId,
    pub work: Work,
    /// The most work from the start of the step to the end of its attempt.
    pub rest: Work,
    /// The least time that the step takes.
    pub shortest: Ticks,
    /// The least time from the start of its attempt to the start of the step.
    pub soonest: Ticks,
}

#[derive(Clone, Copy)]
pub struct Lock<'a> {
    pub access: &'a Access,
    pub mode: Mode,
    /// A long lock is held until the unit ends, and a short one until its step does.
    pub is_long: bool,
    pub rule: Option<LockRule>,
}

impl<'a> TaskSet<'a> {
    /// Returns how many jobs of `rival` can run beside one job of `task`.
    pub fn rival_workers(&self, task: ActorId, rival: ActorId) -> Count {
        let all = self.tasks[rival].copies * self.tasks[rival].workers;
        if rival == task { one_less(all) } else { all }
    }

    /// Returns how many copies of `rival` can have a job running beside one job of `task`.
    pub fn rival_copies(&self, task: ActorId, rival: ActorId) -> Count {
        let Task { copies, workers, .. } = self.tasks[rival];
        if rival == task && workers == ONCE { one_less(copies) } else { copies }
    }

    /// Lists the modes that a run can be in. A design without modes has one.
    pub fn possible_modes(&self) -> BTreeSet<usize> {
        self.steps.iter().filter_map(|step| step.action.entered_mode()).chain([0]).collect()
    }

    /// Returns whether a job of `rival` can have a CPU of the pool, or keep one from it.
    pub fn competes_for(&self, rival: ActorId, pool: PoolId, cpu: Option<i64>) -> bool {
        let task = &self.tasks[rival];
        task.pool == pool
            || task.actor.cpu == cpu && (self.major_frames[pool].is_none() || self.major_frames[task.pool].is_none())
    }

    /// Lists the steps of the leader that activate the follower.
    pub fn activations(&self, leader: ActorId, follower: ActorId) -> impl Iterator<Item = StepId> {
        let steps = self.tasks[leader].units.clone().flat_map(|unit| self.units[unit].steps.clone());
        steps.filter(move |step| self.steps[*step].action.activated() == Some(follower))
    }

    pub fn unit_of(&self, step: StepId) -> &Unit<'a> {
        &self.units[self.steps[step].unit]
    }

    /// Returns the most work of one attempt.
    pub fn attempt(&self, unit: UnitId) -> Work {
        self.steps[self.units[unit].steps.start].rest
    }

    /// Lists the compensations that take over the unit's locks.
    pub fn immediate_compensations(&self, unit: UnitId) -> impl Iterator<Item = UnitId> {
        let compensations = self.units[unit].compensations.iter().flatten().copied();
        compensations.filter(move |it| self.units[*it].role == Role::Immediate(unit))
    }

    /// Returns the work of the unit's longest commit, which nothing but validation can abort.
    pub fn commit(&self, unit: UnitId) -> Work {
        let commits = self.steps[self.units[unit].steps.clone()].iter().filter(|step| step.action.commits());
        commits.map(|step| step.work).fold(Work::default(), Work::or)
    }
}

impl Step<'_> {
    /// Returns the priority that the step's lock gives its holder by its own rule, if any.
    pub fn own_ceiling(&self) -> Option<i64> {
        self.lock?.rule?.ceiling()
    }

    /// Returns whether the step asks for a lock that is held until its unit ends.
    pub fn has_long_lock(&self) -> bool {
        self.lock.is_some_and(|lock| lock.is_long)
    }
}

impl Lock<'_> {
    /// Returns whether two jobs can want these locks on one item, and cannot both have them.
    pub fn conflicts_with(&self, other: &Self) -> bool {
        (self.mode == Mode::Exclusive || other.mode == Mode::Exclusive) && self.access.overlaps(other.access)
    }

    fn covers(&self, other: &Self) -> bool {
        (self.mode == Mode::Exclusive || other.mode == Mode::Shared) && self.access == other.access
    }
}
