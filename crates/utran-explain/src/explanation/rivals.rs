//! Who was in a job's way at some times, and how urgent each was.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::ops::Range;

use utran_graph::{Item, Preemption, Scheduling, Transaction, as_f64};
use utran_source::Span;

use super::Teller;
use super::budget::Share;
use crate::history::{Attempt, Doing, Job, Lock, Spell};

/// In order, and apart.
pub type Times = Vec<Range<f64>>;

pub fn total(times: &[Range<f64>]) -> f64 {
    times.iter().map(|time| time.end - time.start).sum()
}

pub fn overlap(times: &[Range<f64>], from: f64, to: f64) -> impl Iterator<Item = Range<f64>> {
    let later = &times[times.partition_point(|time| time.end <= from)..];
    later
        .iter()
        .take_while(move |time| time.start < to)
        .map(move |time| time.start.max(from)..time.end.min(to))
        .filter(|time| !time.is_empty())
}

impl Teller<'_> {
    /// The other jobs that were doing something then, with when, the one that did it longest first.
    fn rivals(
        &self,
        job: usize,
        times: &[Range<f64>],
        is_in_the_way: impl Fn(usize, Doing) -> bool,
    ) -> Vec<(usize, Times)> {
        let from = times[0].start;
        let to = times[times.len() - 1].end;
        let alive = self.past.jobs.iter().enumerate().filter(|(other, alive)| {
            *other != job && alive.nominal < to && alive.ended.is_none_or(|(ended, _)| ended > from)
        });
        let rivals = alive.map(|(other, alive)| {
            let spells = alive.spells.iter().filter(|spell| is_in_the_way(other, spell.doing));
            (other, spells.flat_map(|spell| overlap(times, spell.from, spell.to)).collect())
        });
        longest_first(rivals)
    }

    /// Those that a job waited for, with when, the one that it waited longest for first.
    pub(super) fn blockers(
        &self,
        job: usize,
        Share { doing, times, origin: (_, origin), .. }: &Share,
    ) -> Vec<(usize, Times)> {
        let actor = |job: usize| self.past.jobs[job].actor;
        let copy = |job: usize| self.past.jobs[job].copy;
        let cpu = |job: usize| self.design.graph.actors[actor(job)].cpu;
        match *doing {
            Doing::Ready | Doing::Preempted => self.rivals(job, times, |other, doing| {
                matches!(doing, Doing::Running | Doing::Undoing) && cpu(other) == cpu(job)
            }),
            Doing::Held => self.rivals(job, times, |other, doing| {
                (actor(other), copy(other)) == (actor(job), copy(job)) && !matches!(doing, Doing::Jitter | Doing::Held)
            }),
            Doing::AwaitingDevice(device) => {
                self.rivals(job, times, |_, doing| doing == Doing::UsingDevice(Some(device)))
            }
            Doing::Blocked(item) => {
                let can_share = self.protocol() != "priority_ceiling" && self.is_a_read(job, *origin);
                let mut holders = BTreeMap::<_, Times>::new();
                for lock in self
                    .past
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

    /// A reader that finds only readers holding the item is behind these in its queue.
    fn writers_ahead(&self, job: usize, item: Item, times: &[Range<f64>]) -> Vec<(usize, Times)> {
        let mut waiters = self.rivals(job, times, |_, doing| doing == Doing::Blocked(item));
        waiters.retain(|(other, times)| {
            let time = times[0].start;
            let (Some(own), Some(others)) = (self.spell_at(job, time), self.spell_at(*other, time)) else {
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

    fn spell_at(&self, job: usize, time: f64) -> Option<&Spell> {
        self.past.jobs[job].spells.iter().rfind(|spell| spell.from <= time)
    }

    pub(super) fn held_by(&self, job: usize, time: f64) -> impl Iterator<Item = Item> {
        let is_held = move |lock: &&Lock| lock.job == job && lock.from <= time && time < lock.to;
        self.past.locks.iter().filter(is_held).map(|lock| lock.item)
    }

    pub(super) fn holds(&self, job: usize, item: Item, time: f64) -> bool {
        self.held_by(job, time).any(|held| held == item)
    }

    /// Whether most of these times went to operations that `other` had begun before `job` was ready.
    pub(super) fn is_mostly_unpreemptable(&self, other: usize, job: usize, times: &[Range<f64>]) -> bool {
        let since = |job: usize, time: f64| self.spell_at(job, time).map(|spell| spell.from);
        let begun_before: Times =
            times.iter().filter(|time| since(other, time.start) <= since(job, time.start)).cloned().collect();
        self.design.graph.database.preemption != Preemption::Full && 2.0 * total(&begun_before) >= total(times)
    }

    /// Its own, whatever a protocol has raised it to. Larger is more urgent.
    fn urgency(&self, job: usize, time: f64) -> f64 {
        let graph = &self.design.graph;
        let Job { actor, nominal, .. } = &self.past.jobs[job];
        if graph.database.scheduling == Scheduling::Edf {
            return -graph.actors[*actor].deadline.map_or(f64::MAX, |limit| nominal + as_f64(limit));
        }
        self.attempt_at(job, time).map_or(0.0, |attempt| attempt.unit.priority as f64)
    }

    pub(super) fn attempt_at(&self, job: usize, time: f64) -> Option<&Attempt<'_>> {
        self.past.jobs[job]
            .attempts
            .iter()
            .map(|attempt| &self.past.attempts[*attempt])
            .rfind(|attempt| attempt.began <= time)
    }

    pub(super) fn transaction_at(&self, job: usize, time: f64) -> Option<&Transaction> {
        self.transaction_of(self.attempt_at(job, time)?)
    }

    pub(super) fn compare(&self, other: usize, job: usize, time: f64) -> Ordering {
        self.urgency(other, time).total_cmp(&self.urgency(job, time))
    }
}

fn longest_first(jobs: impl Iterator<Item = (usize, Times)>) -> Vec<(usize, Times)> {
    let mut jobs: Vec<_> = jobs.filter(|(_, times)| !times.is_empty()).collect();
    jobs.sort_by(|a, b| total(&b.1).total_cmp(&total(&a.1)));
    jobs
}
