//! A stretch is the part of one job whose length is to be bounded: a step, a unit, a recovery or the whole job.

use utran_graph::{ActorId, Scheduling};

use super::analysis::Analysis;
use super::demand::{Cause, Demand, Frequency};
use super::locks::LEAST_URGENT;
use super::recurrence::Ending;
use super::tasks::{Part, StepId, UnitId};
use super::ticks::{Count, NEVER, ONCE, Ticks};
use super::work::Work;

pub struct Stretch {
    pub task: ActorId,
    /// The least urgency that the job has in it. Under EDF, 0 stands for the urgency of the job's own deadline.
    pub level: i64,
    /// Its work if nothing is aborted.
    pub plain: Work,
    /// Its work with all restarts.
    pub total: Work,
    pub aborts: Count,
    /// Each request that may have to wait, with how often it is made.
    pub requests: Vec<(StepId, Count)>,
    pub ending: Ending,
}

impl Stretch {
    /// Returns the charges for the stretch's own time.
    pub fn own_demand(&self) -> Vec<Demand> {
        let Work { cpu, length, off_cpu, .. } = self.plain;
        let amounts = [
            (Cause::Work, cpu),
            (Cause::OffCpu, if cpu.is_bounded() { length - cpu } else { off_cpu }),
            (Cause::Restarts(self.aborts), (self.total.length - length).max(Ticks::ZERO)),
        ];
        amounts.map(|(cause, amount)| Demand::charge(cause, amount, Frequency::EACH_JOB)).into()
    }

    fn then(mut self, next: Self) -> Self {
        self.requests.extend(next.requests);
        Self {
            level: self.level.min(next.level),
            plain: self.plain + next.plain,
            total: self.total + next.total,
            aborts: self.aborts + next.aborts,
            ending: next.ending,
            ..self
        }
    }
}

impl Analysis<'_> {
    pub fn whole_job(&self, task: ActorId) -> Stretch {
        let parts = self.set.tasks[task].parts.iter().map(|part| match *part {
            Part::Run(unit) => self.whole_unit(unit),
            Part::Pause(time) => self.just(task, i64::MAX, Work::suspension(time.most)),
        });
        parts.fold(self.just(task, self.level(task, self.set.tasks[task].highest), Work::default()), Stretch::then)
    }

    /// Returns the stretch from the unit's first start to its end, which comes after any recovery.
    pub fn whole_unit(&self, id: UnitId) -> Stretch {
        let unit = &self.set.units[id];
        let recoveries = self.recoveries(id);
        let waiting = unit.steps.clone().filter(|step| self.locks.facts[*step].may_wait);
        let attempts = Stretch {
            aborts: recoveries.aborts,
            requests: waiting.map(|request| (request, recoveries.retries + ONCE)).collect(),
            ..self.just(unit.task, unit.priority, self.set.attempt(id))
        };
        let all = recoveries.compensations.iter().map(|it| self.whole_unit(*it)).fold(attempts, Stretch::then);
        Stretch {
            plain: self.set.attempt(id),
            total: self.work_with_compensation(id),
            ending: if recoveries.aborts == NEVER { self.endings[id] } else { Ending::CLOSED },
            ..all
        }
    }

    /// Returns the stretch from an abort to the end of its rollback.
    pub fn rollback(&self, id: UnitId) -> Stretch {
        let unit = &self.set.units[id];
        self.just(unit.task, unit.priority, unit.undo)
    }

    pub fn whole_step(&self, step: StepId) -> Stretch {
        self.wait_for_lock(step).then(self.service(step))
    }

    /// Returns the stretch from the start of a step until it has its lock.
    pub fn wait_for_lock(&self, step: StepId) -> Stretch {
        let unit = self.set.unit_of(step);
        let requests = Vec::from_iter(self.locks.facts[step].may_wait.then_some((step, ONCE)));
        let asking = if requests.is_empty() { Work::default() } else { Work::on_cpu(Ticks::ZERO) };
        Stretch { requests, ..self.just(unit.task, self.set.steps[step].urgency_at_start, asking) }
    }

    /// Returns the stretch from when a step has its lock until it ends.
    pub fn service(&self, step: StepId) -> Stretch {
        let unit = self.set.unit_of(step);
        let work = self.set.steps[step].work;
        Stretch {
            ending: Ending::of_step(work, self.set.is_preemptive),
            ..self.just(unit.task, self.set.steps[step].urgency_with_lock, work)
        }
    }

    fn just(&self, task: ActorId, priority: i64, work: Work) -> Stretch {
        let ending = if work.length > Ticks::ZERO { Ending::OPEN } else { Ending::CLOSED };
        let level = self.level(task, priority);
        Stretch { task, level, plain: work, total: work, aborts: NEVER, requests: Vec::new(), ending }
    }

    fn level(&self, task: ActorId, priority: i64) -> i64 {
        let is_last = self.set.scheduling == Scheduling::Edf && self.set.tasks[task].deadline.is_none();
        if is_last { LEAST_URGENT } else { priority }
    }
}
