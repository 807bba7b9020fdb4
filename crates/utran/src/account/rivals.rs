//! Who was in a job's way at some times, and how urgent each was.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::ops::Range;

use utran_graph::{Item, Scheduling, as_f64};

use super::Teller;
use crate::history::{Attempt, Doing, Job};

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
        let (from, to) = (times[0].start, times[times.len() - 1].end);
        let alive = self.past.jobs.iter().enumerate().filter(|(other, alive)| {
            *other != job && alive.nominal < to && alive.ended.is_none_or(|(ended, _)| ended > from)
        });
        let rivals = alive.map(|(other, alive)| {
            let spells = alive.spells.iter().filter(|spell| is_in_the_way(other, spell.doing));
            (other, spells.flat_map(|spell| overlap(times, spell.from, spell.to)).collect())
        });
        longest_first(rivals)
    }

    pub(super) fn runners(&self, job: usize, times: &[Range<f64>]) -> Vec<(usize, Times)> {
        let cpu = |job: usize| self.spec.graph.actors[self.past.jobs[job].actor].cpu;
        self.rivals(job, times, |other, doing| {
            matches!(doing, Doing::Running | Doing::Undoing) && cpu(other) == cpu(job)
        })
    }

    pub(super) fn holders(&self, job: usize, item: Item, times: &[Range<f64>]) -> Vec<(usize, Times)> {
        let mut holders = BTreeMap::<_, Times>::new();
        for lock in self.past.locks.iter().filter(|lock| lock.item == item && lock.job != job) {
            holders.entry(lock.job).or_default().extend(overlap(times, lock.from, lock.to));
        }
        longest_first(holders.into_iter())
    }

    pub(super) fn users(&self, job: usize, device: usize, times: &[Range<f64>]) -> Vec<(usize, Times)> {
        self.rivals(job, times, |_, doing| doing == Doing::UsingDevice(Some(device)))
    }

    /// The jobs of the same copy that had a worker.
    pub(super) fn predecessors(&self, job: usize, times: &[Range<f64>]) -> Vec<(usize, Times)> {
        let copy = |job: usize| (self.past.jobs[job].actor, self.past.jobs[job].copy);
        self.rivals(job, times, |other, doing| {
            copy(other) == copy(job) && !matches!(doing, Doing::Jitter | Doing::Held)
        })
    }

    /// Its own, whatever a protocol has raised it to. Larger is more urgent.
    fn urgency(&self, job: usize, time: f64) -> f64 {
        let (graph, Job { actor, nominal, .. }) = (&self.spec.graph, &self.past.jobs[job]);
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

    pub(super) fn compare(&self, other: usize, job: usize, time: f64) -> Ordering {
        self.urgency(other, time).total_cmp(&self.urgency(job, time))
    }
}

fn longest_first(jobs: impl Iterator<Item = (usize, Times)>) -> Vec<(usize, Times)> {
    let mut jobs: Vec<_> = jobs.filter(|(_, times)| !times.is_empty()).collect();
    jobs.sort_by(|a, b| total(&b.1).total_cmp(&total(&a.1)));
    jobs
}
