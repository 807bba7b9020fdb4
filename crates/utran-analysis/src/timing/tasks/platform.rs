//! What the operating system adds to the work of the tasks: context switches, spinning, and late preemptions.

use utran_graph::{LockRule, Scheduling};

use super::{Part, Step, StepId, TaskSet};
use crate::timing::ticks::{MANY, NEVER, ONCE, Ticks, count, one_less};
use crate::timing::work::Work;

impl TaskSet<'_> {
    /// Charges two switches wherever a job can come to want a CPU anew: its own, and that of the job which it preempts.
    /// A lock costs twice that, since its holder may be resumed for the sake of a waiter.
    pub(super) fn add_switches(&mut self) {
        let pair = self.switch + self.switch;
        let mut pairs = vec![NEVER; self.steps.len()];
        for task in &self.tasks {
            let mut keeps_the_cpu = None;
            for part in &task.parts {
                let Part::Run(id) = *part else {
                    keeps_the_cpu = None;
                    continue;
                };
                let unit = &self.units[id];
                let can_be_aborted = task.actor.aborts_at_any_step()
                    || self.summary.guarantees.is_none_or(|it| it.victims != utran_patterns::Victims::Nobody)
                    || self.steps[unit.steps.clone()].iter().any(|step| step.action.aborts());
                if keeps_the_cpu != Some(unit.priority) || can_be_aborted {
                    pairs[unit.steps.start] += ONCE;
                }
                keeps_the_cpu = Some(unit.priority).filter(|_| !can_be_aborted);
                unit.compensations.iter().flatten().for_each(|it| pairs[self.units[*it].steps.start] += ONCE);
            }
        }
        for (step, pairs) in self.steps.iter_mut().zip(pairs) {
            let turns = if self.scheduling == Scheduling::RoundRobin { step.work.operations } else { NEVER };
            let for_lock = if step.lock.is_some() { count(2) } else { NEVER };
            step.work = step.work + overhead(pair * (pairs + step.work.suspensions + turns + for_lock));
        }
        for unit in &mut self.units {
            unit.undo = unit.undo + overhead(pair * unit.undo.operations);
        }
    }

    /// Lengthens each request for a spin lock by one section on each other CPU, as Gai, Lipari and Di Natale do (RTSS
    /// 2001). The paths must have been measured, and must be measured again.
    pub(super) fn add_spinning(&mut self) {
        let spinning = Vec::from_iter((0..self.steps.len()).filter(|step| self.steps[*step].spins()));
        let mut on_data = vec![Vec::new(); self.graph.data.len()];
        for &id in &spinning {
            let (step, unit) = (&self.steps[id], self.unit_of(id));
            let section = if step.has_long_lock() { step.rest.cpu + unit.undo.cpu } else { step.work.cpu };
            on_data[step.lock.map_or(0, |lock| lock.access.data.index())].push((id, section));
        }
        for id in spinning {
            let (Some(lock), task) = (self.steps[id].lock, self.unit_of(id).task) else { continue };
            let mut longest = vec![Ticks::ZERO; self.pools.len()];
            let mut rivals = NEVER;
            for &(other, section) in &on_data[lock.access.data.index()] {
                let rival = self.unit_of(other).task;
                if self.steps[other].lock.is_some_and(|it| it.access.overlaps(lock.access)) {
                    rivals += self.rival_workers(task, rival);
                    longest[self.tasks[rival].pool] = longest[self.tasks[rival].pool].max(section);
                }
            }
            let other_cpus = |pool: usize| match self.pools[pool] {
                MANY => rivals,
                cpus if pool == self.tasks[task].pool => one_less(cpus).min(rivals),
                cpus => cpus,
            };
            let spin = longest.iter().enumerate().map(|(pool, section)| *section * other_cpus(pool)).sum();
            self.steps[id].work = self.steps[id].work + overhead(spin);
        }
    }

    /// Takes each task that a lock can raise for one that may keep its CPU at the greatest such priority.
    pub(super) fn add_lingering(&mut self) {
        let locking = Vec::from_iter(self.steps.iter().filter(|step| step.lock.is_some()));
        let greatest = locking.iter().map(|step| step.urgency_with_lock).max();
        for step in locking {
            let task = &mut self.tasks[self.units[step.unit].task];
            (task.threshold, task.keeps_its_cpu, self.has_thresholds) = (greatest, true, true);
        }
    }

    /// Returns a request that a job can make while it has a spin lock, if there is one.
    pub fn nested_in_a_spin_lock(&self) -> Option<StepId> {
        let is_nesting = |id: &StepId| {
            let (step, unit) = (&self.steps[*id], self.unit_of(*id));
            let asks_again = self.steps[id + 1..unit.steps.end].iter().any(|later| later.lock.is_some());
            let is_handed_on = self.immediate_compensations(step.unit).next().is_some();
            step.spins() && step.has_long_lock() && (asks_again || is_handed_on)
        };
        (0..self.steps.len()).find(is_nesting)
    }
}

impl Step<'_> {
    pub fn spins(&self) -> bool {
        self.lock.and_then(|lock| lock.rule).is_some_and(LockRule::spins)
    }
}

/// Returns time on a CPU that is no operation of its own.
fn overhead(time: Ticks) -> Work {
    Work { cpu: time, length: time, ..Work::default() }
}
