//! Finds the jobs that were in a job's way at some times, and says how urgent each was.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::ops::Range;

use utran_graph::{Item, Preemption, Scheduling, Transaction, as_f64};
use utran_patterns::Ceilings;
use utran_source::Span;

use super::ExplanationBuilder;
use super::component::{Component, Times, overlap, total};
use crate::history::{Attempt, Interval, Job, JobState, Lock};

impl ExplanationBuilder<'_> {
    /// Returns the other jobs whose state was in the way at these times, each with when, the longest first.
    fn jobs_in_the_way(
        &self,
        job: usize,
        times: &[Range<f64>],
        is_in_the_way: impl Fn(usize, JobState) -> bool,
    ) -> Vec<(usize, Times)> {
        let from = times[0].start;
        let to = times[times.len() - 1].end;
        let alive = self.history.jobs.iter().enumerate().filter(|(other, alive)| {
            *other != job && alive.nominal < to && alive.ended.is_none_or(|(ended, _)| ended > from)
        });
        let jobs_in_the_way = alive.map(|(other, alive)| {
            let intervals = alive.intervals.iter().filter(|interval| is_in_the_way(other, interval.state));
            (other, intervals.flat_map(|interval| overlap(times, interval.from, interval.to)).collect())
        });
        longest_first(jobs_in_the_way)
    }

    /// Returns the jobs that a job waited for in a component, each with when, the longest first.
    pub(super) fn blockers(
        &self,
        job: usize,
        Component { state, times, origin, .. }: &Component,
    ) -> Vec<(usize, Times)> {
        let actor = |job: usize| self.history.jobs[job].actor;
        let copy = |job: usize| self.history.jobs[job].copy;
        let cpu = |job: usize| self.design.graph.actors[actor(job)].cpu;
        match *state {
            JobState::Ready | JobState::Preempted => {
                self.jobs_in_the_way(job, times, |other, state| state.has_a_cpu() && cpu(other) == cpu(job))
            }
            JobState::Held => self.jobs_in_the_way(job, times, |other, state| {
                (actor(other), copy(other)) == (actor(job), copy(job))
                    && !matches!(state, JobState::Jitter | JobState::Held)
            }),
            JobState::AwaitingDevice(device) => {
                self.jobs_in_the_way(job, times, |_, state| state == JobState::UsingDevice(Some(device)))
            }
            JobState::Blocked(item) | JobState::Spinning(item) => {
                let can_share = self.summary().ceilings != Ceilings::BlockRequests && self.is_a_read(job, *origin);
                let mut holders = BTreeMap::<_, Times>::new();
                for lock in self
                    .history
                    .locks
                    .iter()
                    .filter(|lock| lock.item == item && lock.job != job && (lock.is_exclusive || !can_share))
                {
                    holders.entry(lock.job).or_default().extend(overlap(times, lock.from, lock.to));
                }
                let holders = longest_first(holders.into_iter());
                if holders.is_empty() { self.writers_ahead(job, item, times) } else { holders }
            }
            _ => Vec::new(),
        }
    }

    /// Returns the writers that are ahead of a reader in the queue of an item that only readers hold.
    fn writers_ahead(&self, job: usize, item: Item, times: &[Range<f64>]) -> Vec<(usize, Times)> {
        let mut waiters = self.jobs_in_the_way(job, times, |_, state| state.wanted() == Some(item));
        waiters.retain(|(other, times)| {
            let time = times[0].start;
            let (Some(own), Some(others)) = (self.interval_at(job, time), self.interval_at(*other, time)) else {
                return false;
            };
            let is_ahead = self.compare(*other, job, time).then(own.from.total_cmp(&others.from)).is_ge();
            !self.is_a_read(*other, others.origin) && (is_ahead || self.holds(*other, item, time))
        });
        waiters
    }

    fn is_a_read(&self, job: usize, origin: Option<Span>) -> bool {
        let mut steps = self.actor_of(job).work_units().flat_map(Transaction::all_steps);
        steps.any(|step| Some(step.span) == origin && step.value.read().is_some())
    }

    fn interval_at(&self, job: usize, time: f64) -> Option<&Interval> {
        self.history.jobs[job].intervals.iter().rfind(|interval| interval.from <= time)
    }

    pub(super) fn held_by(&self, job: usize, time: f64) -> impl Iterator<Item = Item> {
        let is_held = move |lock: &&Lock| lock.job == job && lock.from <= time && time < lock.to;
        self.history.locks.iter().filter(is_held).map(|lock| lock.item)
    }

    pub(super) fn holds(&self, job: usize, item: Item, time: f64) -> bool {
        self.held_by(job, time).any(|held| held == item)
    }

    /// Says whether most of these times went to operations that `other` had begun before `job` was ready.
    pub(super) fn is_mostly_unpreemptable(&self, other: usize, job: usize, times: &[Range<f64>]) -> bool {
        let since = |job: usize, time: f64| self.interval_at(job, time).map(|interval| interval.from);
        let begun_before: Times =
            times.iter().filter(|time| since(other, time.start) <= since(job, time.start)).cloned().collect();
        self.design.graph.database.preemption != Preemption::Full && 2.0 * total(&begun_before) >= total(times)
    }

    /// Says whether `other` had a CPU that it need not give up to `job`, as its own `preemption` says.
    pub(super) fn is_shielded(&self, other: usize, job: usize, time: f64) -> bool {
        let threshold = self.design.graph.threshold(self.actor_of(other));
        threshold.is_some_and(|threshold| threshold as f64 >= self.urgency(job, time))
    }

    /// Returns the job's base urgency, whatever a protocol has raised it to. A larger number is more urgent.
    fn urgency(&self, job: usize, time: f64) -> f64 {
        let graph = &self.design.graph;
        let Job { actor, nominal, .. } = &self.history.jobs[job];
        if graph.database.scheduling == Scheduling::Edf {
            return -graph.actors[*actor].deadline.map_or(f64::MAX, |limit| nominal + as_f64(limit));
        }
        self.attempt_at(job, time).map_or(0.0, |attempt| attempt.unit.priority as f64)
    }

    pub(super) fn attempt_at(&self, job: usize, time: f64) -> Option<&Attempt<'_>> {
        self.history.jobs[job]
            .attempts
            .iter()
            .map(|attempt| &self.history.attempts[*attempt])
            .rfind(|attempt| attempt.began <= time)
    }

    pub(super) fn transaction_at(&self, job: usize, time: f64) -> Option<&Transaction> {
        self.transaction_of(self.attempt_at(job, time)?)
    }

    /// Compares the base urgency of `other` with that of `job`.
    pub(super) fn compare(&self, other: usize, job: usize, time: f64) -> Ordering {
        self.urgency(other, time).total_cmp(&self.urgency(job, time))
    }
}

fn longest_first(jobs: impl Iterator<Item = (usize, Times)>) -> Vec<(usize, Times)> {
    let mut jobs: Vec<_> = jobs.filter(|(_, times)| !times.is_empty()).collect();
    jobs.sort_by(|a, b| total(&b.1).total_cmp(&total(&a.1)));
    jobs
}
