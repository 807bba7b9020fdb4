//! Works out why the concurrency control has chosen a victim, from the wait-for graph and the versions.

use std::collections::{HashSet, VecDeque};

use utran_graph::Item;
use utran_patterns::TraceEvent;

use super::HistoryBuilder;
use crate::history::{Conflict, History, Rank, WaitEdge};

impl HistoryBuilder<'_> {
    fn holders(&self, item: Item) -> impl Iterator<Item = usize> {
        self.held.range((item, 0)..=(item, usize::MAX)).map(|((_, job), _)| *job)
    }

    fn waiters(&self, item: Item) -> impl Iterator<Item = usize> {
        self.wanted.iter().filter(move |(_, wanted)| **wanted == item).map(|(job, _)| *job)
    }

    /// Finds a shortest cycle of the wait-for graph through a job, by breadth-first search. With `through_queues`, a
    /// waiter also waits for the others in its queue.
    pub(super) fn wait_for_cycle(&self, start: usize, through_queues: bool) -> Option<Vec<WaitEdge>> {
        let mut paths = VecDeque::from([(start, Vec::<WaitEdge>::new())]);
        let mut reached = HashSet::new();
        while let Some((waiter, path)) = paths.pop_front() {
            let Some(&item) = self.wanted.get(&waiter) else { continue };
            // Two in one queue cannot each be ahead of the other.
            let is_new_queue = through_queues
                && path.last().is_none_or(|last| last.item != item || self.held.contains_key(&(item, waiter)));
            let ahead = self.waiters(item).filter(|_| is_new_queue);
            for holder in self.holders(item).chain(ahead).filter(|holder| *holder != waiter) {
                let longer = [&path[..], &[WaitEdge { waiter, item, holder }]].concat();
                if holder == start {
                    return Some(longer);
                }
                if reached.insert(holder) {
                    paths.push_back((holder, longer));
                }
            }
        }
        None
    }

    /// Returns the conflict that a protocol has decided against the victim, and has announced by this event.
    pub(super) fn announced_conflict(&self, event: TraceEvent, victim: usize, winner: usize) -> Option<Conflict> {
        let (waiter, holder) = if event == TraceEvent::DiesFor { (victim, winner) } else { (winner, victim) };
        let waits = WaitEdge { waiter, item: *self.wanted.get(&waiter)?, holder };
        Some(match event {
            TraceEvent::DiesFor => Conflict::MayNotWait(waits, Some(Rank::Older)),
            TraceEvent::IsOutrankedBy => Conflict::Evicted(waits, Some(Rank::MoreUrgent)),
            _ if self.held.contains_key(&(waits.item, victim)) => Conflict::Evicted(waits, Some(Rank::Older)),
            _ => Conflict::Overtaken(waits),
        })
    }

    /// Finds the commit of the item that has invalidated an attempt. The victim is aborted only once that is published.
    pub(super) fn invalidation(&self, victim: usize, item: Item) -> Option<Conflict> {
        let History { legend, attempts, versions, .. } = &self.history;
        if item == Item::DATABASE {
            return Some(Conflict::Busy(self.holders(item).find(|holder| *holder != attempts[victim].job)));
        }
        let parts = 0..self.history.graph.data.get(item.data)?.parts.len();
        let of_parts = parts.filter_map(|part| Some(&versions[*self.current.get(&(item, part))?]));
        let latest = of_parts.max_by_key(|version| version.published)?;
        let is_concurrent = latest.published?.0 >= attempts[victim].snapshot;
        (legend.protocol.summary.has_private_writes() && is_concurrent)
            .then_some(Conflict::Invalid(item, latest.writer))
    }

    /// Infers why a job is being chosen as a victim from who holds locks and who waits for them.
    pub(super) fn conflict_of_locks(&self, victim: usize, now: f64) -> Option<Conflict> {
        let History { entries, deadlock, locks, jobs, attempts, .. } = &self.history;
        let before = entries.iter().rev().find(|entry| entry.event != TraceEvent::Unlocks);
        if before.is_some_and(|entry| entry.event == TraceEvent::IsDeadlocked) {
            let first = deadlock.iter().position(|waits| waits.waiter == victim).unwrap_or(0);
            return Some(Conflict::Deadlock([&deadlock[first..], &deadlock[..first]].concat()));
        }
        // What a real database does not abort for a deadlock has failed its validation, or has found it busy.
        if self.history.legend.protocol.summary.takes_snapshots_on_demand {
            return None;
        }
        let waiting = self.wanted.get(&victim).and_then(|&item| {
            let holder = self.holders(item).chain(self.waiters(item)).find(|other| *other != victim)?;
            Some(Conflict::MayNotWait(WaitEdge { waiter: victim, item, holder }, None))
        });
        let began = attempts[*jobs[victim].attempts.last()?].began;
        let recent = locks.iter().rev().take_while(|lock| lock.from >= began);
        let evicted = recent.filter(|lock| lock.job == victim && lock.to >= now).find_map(|lock| {
            let waiter = self.waiters(lock.item).find(|waiter| *waiter != victim)?;
            Some(Conflict::Evicted(WaitEdge { waiter, item: lock.item, holder: victim }, None))
        });
        let has_just_asked = before.is_some_and(|entry| entry.event == TraceEvent::Queues && entry.job == victim);
        if has_just_asked { waiting.or(evicted) } else { evicted.or(waiting) }
    }
}
