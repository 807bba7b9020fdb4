//! The holistic iteration (Tindell and Clark, 1994): each task is bounded from what is assumed of the others, until no
//! assumption has to be raised.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;

use utran_graph::{ActorId, Scheduling, TiVec};

use super::demand::{Bound, Cause};
use super::estimate::{Estimate, Growth, OfStep, OfTask, OfUnit, Pace};
use super::locks::Locks;
use super::meter::Meter;
use super::recurrence::{Ending, Recurrence};
use super::response::TaskBounds;
use super::restarts::{Threat, threats};
use super::shape;
use super::tasks::{Part, Role, Source, Step, StepId, TaskSet, Unit, UnitId};
use super::ticks::{Count, Interval, ONCE, Ticks};
use super::work::Work;
use super::{Refusal, Term};

/// Each step gets bounds of its own if the number of steps, times that of tasks, units and requests, is at most this.
const MAX_SIZE_IN_DETAIL: usize = 1_000_000;

/// All that is known and assumed of a task set. Each module of the analysis adds the methods for its part.
pub struct Analysis<'a> {
    pub set: &'a TaskSet<'a>,
    pub locks: Locks<'a>,
    pub meter: &'a Meter<'a>,
    pub estimate: Estimate,
    /// Whether steps and units get bounds of their own, and known offsets are used.
    pub is_detailed: bool,
    pub has_failed_a_check: Cell<bool>,
    /// The last recurrence of each task that took long to solve, with its bound.
    pub costly: TiVec<ActorId, RefCell<Option<(Recurrence, Bound)>>>,
    pub tasks_of_pools: Vec<Vec<ActorId>>,
    /// While the task waits for a lock, its CPU is busy with work that is at least this urgent.
    keeps_cpu_at: TiVec<ActorId, Option<i64>>,
    /// Whether the task's releases have a known phase to those of some other.
    pub has_timetable: TiVec<ActorId, bool>,
    /// This and the following have an entry for each unit.
    pub threats: Vec<BTreeSet<Threat>>,
    pub soonest_starts: Vec<Ticks>,
    pub endings: Vec<Ending>,
    pub longest_operations: Vec<Ticks>,
    omitted: Option<Term>,
}

impl<'a> Analysis<'a> {
    pub fn new(set: &'a TaskSet<'a>, meter: &'a Meter<'a>, omitted: Option<Term>) -> Result<Self, Refusal> {
        let locks = Locks::new(set, meter).ok_or(Refusal::TooLarge)?;
        let threats = threats(set, &locks);
        let tasks_of_pool = |pool| {
            let cpu = set.tasks.iter().find(|task| task.pool == pool).and_then(|task| task.actor.cpu);
            Vec::from_iter(set.tasks.keys().filter(|task| set.competes_for(*task, pool, cpu)))
        };
        let tasks_of_pools = Vec::from_iter((0..set.pools.len()).map(tasks_of_pool));
        if let Some(task) = locks.across_partitions() {
            return Err(Refusal::LockAcrossPartitions(task));
        }
        let mut keeps_cpu_at = TiVec::from(vec![Some(i64::MAX); set.tasks.len()]);
        for (step, facts) in locks.facts.iter().enumerate().filter(|(_, facts)| facts.may_wait) {
            let least = &mut keeps_cpu_at[set.unit_of(step).task];
            *least = facts.keeps_cpu_at.min(*least);
        }
        let requests = set.steps.iter().filter(|step| step.lock.is_some()).count();
        let longest_operation = |unit: &Unit| set.steps[unit.steps.clone()].iter().map(|it| it.work.cpu).max();
        let mut analysis = Self {
            set,
            meter,
            estimate: Estimate {
                tasks: vec![OfTask::default(); set.tasks.len()].into(),
                units: vec![OfUnit::default(); set.units.len()],
                steps: vec![OfStep::default(); set.steps.len()],
            },
            is_detailed: set.steps.len() * (set.tasks.len() + set.units.len() + requests) <= MAX_SIZE_IN_DETAIL,
            has_failed_a_check: Cell::new(false),
            costly: set.tasks.iter().map(|_| RefCell::default()).collect(),
            tasks_of_pools,
            keeps_cpu_at,
            has_timetable: TiVec::new(),
            soonest_starts: shape::soonest_starts(set, |unit| !threats[unit].is_empty()),
            endings: (0..set.units.len()).map(|unit| shape::ending(set, unit)).collect(),
            longest_operations: set.units.iter().map(|unit| longest_operation(unit).unwrap_or_default()).collect(),
            threats,
            locks,
            omitted,
        };
        for task in set.tasks.keys() {
            analysis.estimate.tasks[task].arrivals = analysis.arrivals_of(task);
            analysis.add_up_work(task);
        }
        let has_timetable = |task| {
            set.tasks.keys().any(|other| other != task && analysis.phases(task, other).is_some())
                || analysis.phases_in_frame(task).is_some()
        };
        analysis.has_timetable = set.tasks.keys().map(|task| analysis.is_detailed && has_timetable(task)).collect();
        analysis.is_detailed &=
            !set.tasks.keys().all(|task| analysis.is_classical(task)) || !set.graph.chains.is_empty();
        Ok(analysis)
    }

    /// Raises the estimate until it is true, and returns what the last round has found.
    pub fn settle(&mut self) -> Result<TiVec<ActorId, TaskBounds>, Refusal> {
        if self.is_one_pass_enough() {
            return self.settle_from_above();
        }
        let mut order = Vec::from_iter(self.set.tasks.keys());
        order.sort_by_key(|task| std::cmp::Reverse(self.set.tasks[*task].lowest));
        for round in 0.. {
            let mut growth = Growth { pace: Pace::of_round(round, self.meter.share_spent()), has_grown: false };
            let mut found = Vec::new();
            for &task in &order {
                self.raise_demand(task, &mut growth);
                let bounds = self.checked_bounds_of(task)?;
                self.raise_times(task, &bounds, &mut growth);
                found.push((task, bounds));
            }
            if !growth.has_grown {
                found.sort_by_key(|(task, _)| *task);
                return Ok(found.into_iter().map(|(_, bounds)| bounds).collect());
            }
        }
        Err(Refusal::TooLarge)
    }

    /// Returns whether the tasks are classical, and so have bounds that gain nothing from what is known of the others.
    fn is_one_pass_enough(&self) -> bool {
        let levels = BTreeSet::from_iter(self.set.tasks.iter().map(|task| (task.pool, task.highest)));
        let has_no_equals = levels.len() == self.set.tasks.len() && self.set.tasks.iter().all(|it| it.copies == ONCE);
        self.set.graph.chains.is_empty()
            && (has_no_equals || self.set.scheduling == Scheduling::Edf)
            && self.set.tasks.keys().all(|task| self.is_classical(task))
            && !self.locks.facts.iter().any(|facts| facts.may_wait)
    }

    /// Bounds each task while assuming nothing of any time. That estimate is true, so one round is enough.
    fn settle_from_above(&mut self) -> Result<TiVec<ActorId, TaskBounds>, Refusal> {
        let from_below = self.estimate.clone();
        self.estimate.forget_times();
        let found: TiVec<_, _> =
            self.set.tasks.keys().map(|task| self.checked_bounds_of(task)).collect::<Result<_, _>>()?;
        self.estimate = from_below;
        let mut growth = Growth { pace: Pace::Exact, has_grown: false };
        found.iter_enumerated().for_each(|(task, bounds)| self.raise_times(task, bounds, &mut growth));
        Ok(found)
    }

    fn checked_bounds_of(&self, task: ActorId) -> Result<TaskBounds, Refusal> {
        let bounds = self.bounds_of(task);
        match () {
            () if self.has_failed_a_check.get() => Err(Refusal::Fault),
            () if self.meter.is_spent() => Err(Refusal::TooLarge),
            () => Ok(bounds),
        }
    }

    pub fn omits(&self, term: Term) -> bool {
        self.omitted == Some(term)
    }

    /// Returns whether the task has one CPU, and that is busy with work of at least this urgency for as long as one of
    /// its jobs is unfinished.
    pub fn keeps_cpu_busy(&self, id: ActorId, urgency: i64) -> bool {
        let task = &self.set.tasks[id];
        let suspends = self.estimate.tasks[id].work.suspends() || self.keeps_cpu_at[id] < Some(urgency);
        self.set.pools[task.pool] == ONCE && task.lowest >= urgency && (!suspends || self.omits(Term::Suspension))
    }

    /// Returns the soonest start of the step after the nominal release of its job.
    pub fn soonest(&self, step: StepId) -> Ticks {
        self.soonest_starts[self.set.steps[step].unit] + self.set.steps[step].soonest
    }

    /// Returns the latest instant at which the lock of the step is released.
    pub fn latest_release(&self, id: StepId) -> Ticks {
        let step = &self.set.steps[id];
        match step.has_long_lock() {
            true => self.estimate.units[step.unit].end,
            false => self.estimate.steps[id].end,
        }
    }

    /// Returns when the unit can commit.
    pub fn commit_interval(&self, unit: UnitId) -> Interval {
        let commits = self.set.units[unit].steps.clone().filter(|step| self.set.steps[*step].action.commits());
        let soonest = commits.map(|step| self.soonest(step) + self.set.steps[step].shortest).min();
        let least = soonest.unwrap_or(self.soonest_starts[unit]);
        Interval { least, most: self.estimate.units[unit].end.max(least) }
    }

    /// Returns whether the task is one of classical scheduling theory. If all are, their busy periods tell all there
    /// is.
    fn is_classical(&self, id: ActorId) -> bool {
        let task = &self.set.tasks[id];
        let is_of_age = |step: &Step| step.action.limited_read().is_some();
        let is_plain = |unit: UnitId| {
            let Unit { steps, transaction, .. } = &self.set.units[unit];
            self.threats[unit].is_empty()
                && transaction.consistency.is_empty()
                && !self.set.steps[steps.clone()].iter().any(|step| step.action.aborts() || is_of_age(step))
        };
        let has_least_gap =
            matches!(task.source, Source::Timer { gap, .. } if gap.is_none_or(|gap| gap.least > Ticks::ZERO));
        self.keeps_cpu_busy(id, task.highest)
            && task.units.clone().all(is_plain)
            && (has_least_gap && task.workers == ONCE && !task.actor.aborts_at_any_step())
            && self.set.scheduling != Scheduling::RoundRobin
            && !self.has_timetable[id]
    }

    fn raise_demand(&mut self, task: ActorId, growth: &mut Growth) {
        let (found, assumed) = (self.arrivals_of(task), &mut self.estimate.tasks[task].arrivals);
        growth.raise(&mut assumed.lag.most, found.lag.most);
        growth.raise_count(&mut assumed.each, found.each);
        let was_cut_off = self.may_be_cut_off(task);
        for unit in self.set.tasks[task].units.clone() {
            let (found, assumed) = (self.aborts_of(unit), &mut self.estimate.units[unit].aborts);
            growth.raise_count(&mut assumed.by_conflict, found.by_conflict);
            growth.raise_count(&mut assumed.by_user, found.by_user);
            growth.raise_count(&mut assumed.by_deadline, found.by_deadline);
        }
        self.add_up_work(task);
        growth.has_grown |= self.may_be_cut_off(task) != was_cut_off;
    }

    fn add_up_work(&mut self, id: ActorId) {
        let task = &self.set.tasks[id];
        for unit in task.units.clone() {
            self.estimate.units[unit].work = self.work_of(unit);
        }
        let of_part = |part: &Part| match *part {
            Part::Run(unit) => self.work_with_compensation(unit),
            Part::Pause(time) => Work::suspension(time.most),
        };
        let work = task.parts.iter().map(of_part).fold(Work::default(), |sum, work| sum + work);
        // An abort, and the end of the recovery from it, can each join two bursts.
        let aborts = |unit| self.recoveries(unit).aborts;
        let joins: Count = task.units.clone().map(|unit| aborts(unit) + aborts(unit)).sum();
        let undoing: Ticks = task.units.clone().map(|unit| self.set.units[unit].undo.cpu * aborts(unit)).sum();
        let burst = match self.set.scheduling {
            Scheduling::RoundRobin => task
                .units
                .clone()
                .map(|unit| self.longest_operations[unit])
                .fold(undoing.min(self.set.undo), Ticks::max),
            Scheduling::FixedPriority | Scheduling::Edf | Scheduling::Fifo => {
                shape::longest_burst(self.set, id) * (joins + ONCE) + undoing
            }
        };
        let cpu = work.cpu.min(self.cpu_within_budget(id));
        self.estimate.tasks[id].uncut_cpu = work.cpu;
        self.estimate.tasks[id].work = Work { cpu, ..work };
        self.estimate.tasks[id].burst = burst.min(cpu);
    }

    /// Returns the CPU time of one job, were it not aborted for its budget. It pays for a switch after each preemption,
    /// so where those cost anything, only its response time bounds it.
    pub fn cpu_time(&self, id: ActorId) -> Bound {
        let OfTask { uncut_cpu, uncut_response, .. } = self.estimate.tasks[id];
        match self.set.switch > Ticks::ZERO {
            true => Bound::of(Cause::Response, uncut_response),
            false => Bound::of(Cause::Work, uncut_cpu),
        }
    }

    /// Returns the most CPU time of a job that is aborted for its budget. Its commit may be under way then, and fail.
    fn cpu_within_budget(&self, id: ActorId) -> Ticks {
        let task = &self.set.tasks[id];
        let aftermath = |unit: UnitId| match self.set.units[unit].role {
            Role::Transaction => self.set.commit(unit).cpu + self.set.units[unit].undo.cpu,
            Role::Immediate(_) | Role::Deferred(_) => Ticks::UNBOUNDED,
        };
        match task.budget.filter(|_| task.actor.placement.aborts_on_overrun() && self.set.switch == Ticks::ZERO) {
            Some(budget) => budget + task.units.clone().map(aftermath).max().unwrap_or_default(),
            None => Ticks::UNBOUNDED,
        }
    }

    fn raise_times(&mut self, task: ActorId, found: &TaskBounds, growth: &mut Growth) {
        let Estimate { tasks, units, steps } = &mut self.estimate;
        growth.raise(&mut tasks[task].response, found.end);
        growth.raise(&mut tasks[task].uncut_response, found.uncut_response.time);
        for (unit, found) in self.set.tasks[task].units.clone().zip(&found.units) {
            growth.raise(&mut units[unit].end, found.end);
            growth.raise(&mut units[unit].span, found.span.time.min(found.end - self.soonest_starts[unit]));
            growth.raise(&mut units[unit].recovery, found.recovery.time);
            for (step, found) in self.set.units[unit].steps.clone().zip(&found.steps) {
                let OfStep { grant, end, span, wait, service, hold } = &mut steps[step];
                growth.raise(grant, found.times.grant);
                growth.raise(end, found.times.end);
                growth.raise(span, found.times.span);
                growth.raise(wait, found.times.wait);
                growth.raise(service, found.times.service);
                growth.raise(hold, found.times.hold);
            }
        }
    }
}
