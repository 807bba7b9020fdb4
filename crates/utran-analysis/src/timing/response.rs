//! The bounds of one task, from those of its steps up to its response time.

use utran_graph::ActorId;

use super::analysis::Analysis;
use super::demand::{Bound, Cause};
use super::estimate::OfStep;
use super::locks::Facts;
use super::restarts::{Aborts, Recoveries};
use super::tasks::{Part, Role, StepId, UnitId};
use super::ticks::{NEVER, ONCE, Ticks};
use super::work::Work;

/// What one round has found for a task.
pub struct TaskBounds {
    pub response: Bound,
    /// The response time as other bounds must take it. A firm deadline strikes last in its instant, so what waits for
    /// that can be too late for a limit at the same instant. Such a job counts as one tick longer.
    pub end: Ticks,
    /// The response time, were it not for a firm deadline.
    pub uncut_response: Bound,
    /// There is one for each unit of the task.
    pub units: Vec<UnitBounds>,
}

pub struct UnitBounds {
    pub span: Bound,
    pub recovery: Bound,
    pub end: Ticks,
    /// There is one for each step of the unit.
    pub steps: Vec<StepBounds>,
}

pub struct StepBounds {
    /// The time until the step has its lock, if it may have to wait for that.
    pub wait: Option<Bound>,
    span: Bound,
    pub times: OfStep,
}

impl Analysis<'_> {
    pub fn bounds_of(&self, id: ActorId) -> TaskBounds {
        let task = &self.set.tasks[id];
        let mut units = Vec::<UnitBounds>::new();
        // A compensation comes after its transaction, and is bounded before it.
        for unit in task.units.clone().rev() {
            units.push(self.lengths_in(unit, |compensation| &units[task.units.end - 1 - compensation].span));
        }
        units.reverse();

        let job = self.whole_job(id);
        let arrival = self.arrival(id);
        let mut uncut = arrival.plus(&self.time_in_busy_period(&job));
        let is_worth_more = self.is_detailed || !uncut.time.is_bounded();
        if is_worth_more && self.has_backlog(id) {
            let of_part = |part: &Part| match *part {
                Part::Run(unit) => units[unit - task.units.start].span.clone(),
                Part::Pause(time) => Bound::of(Cause::OffCpu, time.most),
            };
            let service =
                self.length_of(&job).min(task.parts.iter().map(of_part).fold(Bound::default(), |a, b| a.plus(&b)));
            // Each worker serves its share of a full queue, after the job that it has.
            let ahead = Bound::of(Cause::Backlog, service.time * ((task.queue + task.workers - ONCE) / task.workers));
            uncut = uncut.min(arrival.plus(&self.time_in_queue(id, &service).min(service.plus(&ahead))));
        } else if is_worth_more {
            let mut end = arrival.clone();
            for part in &task.parts {
                end = match *part {
                    Part::Run(unit) => self.walk(unit, &end, &mut units[unit - task.units.start]),
                    Part::Pause(time) => end.plus(&Bound::of(Cause::OffCpu, time.most)),
                };
            }
            uncut = uncut.min(self.end_of(&job, &arrival)).min(end);
        }

        let response = match task.deadline.filter(|_| task.expiry.is_some_and(|expiry| uncut.time > expiry)) {
            Some(deadline) => {
                let aftermath = task.units.clone().zip(&units).map(|(unit, bounds)| self.aftermath(unit, bounds));
                uncut
                    .clone()
                    .min(Bound::of(Cause::FirmDeadline, deadline).plus(&aftermath.fold(Bound::default(), Bound::max)))
            }
            None => uncut.clone(),
        };
        let end = uncut.time.min(response.time + Ticks::ONE);
        self.count_back(id, uncut.time, end, &mut units);
        TaskBounds { response, end, uncut_response: uncut, units }
    }

    /// Bounds how long the unit and its steps take, wherever they start.
    fn lengths_in<'b>(&self, id: UnitId, span_of: impl Fn(UnitId) -> &'b Bound) -> UnitBounds {
        let unit = &self.set.units[id];
        let Recoveries { aborts, retries, pause, rolls_back, compensations, .. } = self.recoveries(id);
        let rollback = (rolls_back && unit.undo.operations > NEVER).then(|| self.length_of(&self.rollback(id)));
        let recovery =
            compensations.iter().map(|it| span_of(*it).clone()).fold(rollback.unwrap_or_default(), Bound::max);
        let mut steps = Vec::from_iter(unit.steps.clone().map(|step| self.lengths_of_step(step)));
        let is_judged = unit.role != Role::Transaction || unit.transaction.deadline.is_some();
        let mut span = match self.is_detailed || is_judged {
            true => self.length_of(&self.whole_unit(id)),
            false => Bound::unbounded(Cause::Effort),
        };
        if self.is_detailed {
            // Each of these is the longest time from the start of a step to the end of its attempt.
            let mut onward = vec![Bound::default(); steps.len()];
            let before_release = self.time_before_release(id, recovery.time);
            for (nth, step) in self.set.steps[unit.steps.clone()].iter().enumerate().rev() {
                let after = step
                    .next
                    .iter()
                    .map(|next| onward[next - unit.steps.start].clone())
                    .fold(Bound::default(), Bound::max);
                if step.has_long_lock() {
                    steps[nth].times.hold = steps[nth].times.hold + after.time + before_release;
                }
                onward[nth] = steps[nth].span.plus(&after);
            }
            let again = (onward[0].time + pause.unwrap_or_default()) * retries + recovery.time * aborts;
            let never_ends = !self.estimate.units[id].work.length.is_bounded();
            let restarts = Bound::of(Cause::Restarts(aborts), if never_ends { Ticks::UNBOUNDED } else { again });
            span = span.min(onward[0].plus(&restarts));
        }
        UnitBounds { span, recovery, end: Ticks::UNBOUNDED, steps }
    }

    fn lengths_of_step(&self, id: StepId) -> StepBounds {
        let step = &self.set.steps[id];
        let Facts { may_wait, keeps_cpu_at, .. } = self.locks.facts[id];
        // The whole job's bound gains from this one only if a holder can be elsewhere.
        let wait = may_wait.then(|| match self.is_detailed || keeps_cpu_at.is_none() {
            true => self.length_of(&self.wait_for_lock(id)),
            false => Bound::unbounded(Cause::Effort),
        });
        let mut span = match () {
            () if step.work == Work::default() => Bound::default(),
            () if self.is_detailed => self.length_of(&self.whole_step(id)),
            () => Bound::unbounded(Cause::Effort),
        };
        let mut service = span.time;
        if self.is_detailed && (wait.is_some() || step.urgency_with_lock > step.urgency_at_start) {
            let alone = self.length_of(&self.service(id));
            service = service.min(alone.time);
            span = wait.iter().map(|wait| wait.plus(&alone)).fold(span, Bound::min);
        }
        let waiting = wait.as_ref().unwrap_or(&span).time;
        let times = OfStep { span: span.time, wait: waiting, service, hold: service, ..OfStep::UNKNOWN };
        StepBounds { wait, span, times }
    }

    /// Returns the latest end of a unit that has started by `start`, and notes the latest instants of its steps.
    fn walk(&self, id: UnitId, start: &Bound, bounds: &mut UnitBounds) -> Bound {
        let unit = &self.set.units[id];
        let has_timetable = self.has_timetable[unit.task];
        let mut end = start.plus(&bounds.span);
        if has_timetable {
            end = end.min(self.end_of(&self.whole_unit(id), start));
        }
        let recoveries = self.recoveries(id);
        if self.is_detailed && recoveries.retries == NEVER {
            let mut starts = vec![start.clone(); bounds.steps.len()];
            let mut last = start.clone();
            let Aborts { by_conflict, by_deadline, by_user: _ } = self.estimate.units[id].aborts;
            let recovery = Bound::of(Cause::Restarts(recoveries.aborts), bounds.recovery.time);
            for (nth, (step, found)) in unit.steps.clone().zip(&mut bounds.steps).enumerate() {
                let start = std::mem::take(&mut starts[nth]);
                let mut end = start.plus(&found.span);
                if has_timetable && found.span.time > self.set.steps[step].work.length {
                    end = end.min(self.end_of(&self.whole_step(step), &start));
                }
                found.times.grant = start.time + found.times.wait;
                found.times.end = end.time;
                for next in self.set.steps[step].next.iter().map(|next| next - unit.steps.start) {
                    starts[next] = std::mem::take(&mut starts[next]).max(end.clone());
                }
                let can_be_aborted = by_conflict + by_deadline > NEVER || self.set.steps[step].action.aborts();
                last = last.max(if can_be_aborted { end.plus(&recovery) } else { end });
            }
            end = end.min(last);
        }
        bounds.end = end.time;
        end
    }

    /// Returns how long a unit can go on after its firm deadline: its commit may be under way, and then fail.
    fn aftermath(&self, id: UnitId, bounds: &UnitBounds) -> Bound {
        let steps = self.set.steps[self.set.units[id].steps.clone()].iter().zip(&bounds.steps);
        let commits = steps.filter(|(step, _)| step.action.commits()).map(|(_, found)| found.span.clone());
        commits.fold(Bound::default(), Bound::max).plus(&bounds.recovery)
    }

    /// Bounds each instant of a job by the latest end of the whole, less the work that is still to come.
    ///
    /// That is sound because each bound is a sum with the job's own work in it: with less work, its recurrence is
    /// satisfied so much sooner. A firm deadline is no such bound, so it is applied last.
    fn count_back(&self, id: ActorId, uncut: Ticks, response: Ticks, units: &mut [UnitBounds]) {
        let task = &self.set.tasks[id];
        let mut latest = uncut;
        for part in task.parts.iter().rev() {
            latest = match *part {
                Part::Pause(time) => latest - time.most,
                Part::Run(unit) => {
                    let end = latest.min(units[unit - task.units.start].end);
                    for it in [unit].into_iter().chain(self.set.units[unit].compensations.iter().flatten().copied()) {
                        self.count_back_in_unit(it, end, response, &mut units[it - task.units.start]);
                    }
                    latest - self.set.attempt(unit).length
                }
            };
        }
    }

    fn count_back_in_unit(&self, id: UnitId, uncut_end: Ticks, response: Ticks, bounds: &mut UnitBounds) {
        let unit = &self.set.units[id];
        bounds.end = uncut_end.min(response);
        for (id, StepBounds { times, .. }) in unit.steps.clone().zip(&mut bounds.steps) {
            let step = &self.set.steps[id];
            let after = step.next.iter().map(|next| self.set.steps[*next].rest.length).max().unwrap_or_default();
            let uncut = times.end.min(if unit.role == Role::Transaction { uncut_end - after } else { uncut_end });
            let since_soonest = |instant: Ticks| (instant - self.soonest(id)).max(Ticks::ZERO);
            times.end = uncut.min(response);
            times.grant = times.grant.min(uncut - step.work.length).min(times.end);
            times.span = times.span.min(since_soonest(times.end));
            times.wait = times.wait.min(since_soonest(times.grant));
            times.service = times.service.min(times.span);
            let release = if step.has_long_lock() { bounds.end } else { times.end };
            times.hold = if step.lock.is_some() {
                times.hold.min(bounds.span.time).min(since_soonest(release))
            } else {
                Ticks::ZERO
            };
        }
    }
}
