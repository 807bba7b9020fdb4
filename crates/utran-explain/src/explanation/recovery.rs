//! Explains aborts that are given up or recovered from too late, and deadlocks, which are cycles of the wait-for graph.

use utran_graph::{ActorId, OnDeadline, Recovery};
use utran_patterns::TraceEvent;

use super::{ExplanationBuilder, listed};
use crate::account::Edge;
use crate::history::{Attempt, Conflict, Entry, WaitEdge};

impl ExplanationBuilder<'_> {
    pub(super) fn given_up(&mut self) -> Option<String> {
        let entry = self.history.last(TraceEvent::GivesUp)?;
        let attempt = entry.attempt?;
        let job = &self.history.jobs[entry.job];
        let Attempt { unit, began, ended, last_entry, abort, .. } = &self.history.attempts[attempt];
        let name = self.history.attempt_name(attempt);
        let is_retried = |earlier: &&usize| {
            std::ptr::eq(self.history.attempts[**earlier].unit, *unit)
                && self.history.attempts[**earlier].abort.is_some()
        };
        let earlier = Vec::from_iter(job.attempts.iter().rev().skip(1).take_while(is_retried));
        if let Some(&&first) = earlier.last() {
            let text = format!("{name} is aborted for the first time, {}", self.history.why_aborted(first));
            self.add_step(self.history.attempts[first].ended, text, self.abort_origin(first));
        }
        let nth = if earlier.is_empty() { String::new() } else { format!(" attempt {}", earlier.len() + 1) };
        self.add_step(*began, format!("{name} begins{nth}"), None);
        self.cast_around([attempt].into_iter());
        let end = *last_entry.as_ref()?;
        match abort.as_ref()?.1.as_ref() {
            Some(Conflict::Deadlock(cycle)) => cycle.iter().for_each(|waits| self.lock_of(waits, end)),
            Some(Conflict::MayNotWait(waits, _) | Conflict::Evicted(waits, _)) => self.lock_of(waits, end),
            Some(Conflict::Invalid(item, rival)) => {
                let text = format!(
                    "{} commits a write of {}",
                    self.history.attempt_name(*rival),
                    self.history.item_name(*item)
                );
                self.add_step(self.history.attempts[*rival].ended, text, None);
                if let Some(read) = self.history.attempts[attempt].reads.iter().find(|read| read.item == *item) {
                    self.add_step(read.time, format!("{name} reads {}", self.history.item_name(*item)), read.origin);
                }
            }
            Some(Conflict::Overtaken(_) | Conflict::Busy(_)) | None => {}
        }
        self.add_step(
            *ended,
            format!("{name} is aborted {}", self.history.why_aborted(attempt)),
            self.abort_origin(attempt),
        );
        self.sort_steps();
        let is_firm = self.actor_of(entry.job).on_deadline != OnDeadline::Continue;
        let (why, advice) = match self.recovery_of(attempt)? {
            Recovery::Rollback(Some(_)) if is_firm && job.missed.is_some() => {
                ("its firm deadline has passed", "lengthen its deadline")
            }
            Recovery::Rollback(Some(_)) => {
                ("it has used up its retries", "allow more retries, or put a pause `after` each")
            }
            _ => ("its recovery has no retry", "write `on_abort rollback then retry`"),
        };
        self.add_step(self.now, format!("it is not started again: {why}"), entry.origin);
        self.suggest(advice, &[]);
        Some(format!("{name} is aborted by a conflict, and its work is never done"))
    }

    pub(super) fn late_recovery(&mut self) -> Option<String> {
        let history = self.history;
        let entry = self.history.last(TraceEvent::IsUnrecovered)?;
        let attempts = history.jobs[entry.job].attempts.iter().copied();
        let aborted = attempts.rev().find(|attempt| !history.attempts[*attempt].unit.is_compensation)?;
        let name = history.attempt_name(aborted);
        let start = history.attempts[aborted].ended?;
        self.add_step(start, format!("{name} is aborted {}", history.why_aborted(aborted)), self.abort_origin(aborted));
        let unit = history.attempts[entry.attempt?].unit;
        let writes = history.attempts[aborted].writes.len();
        let recovery = if unit.is_compensation {
            format!("the compensation {}", unit.call)
        } else {
            format!("undoing {writes} write(s)")
        };
        self.add_step(None, format!("it recovers by {recovery}, and has until {}", self.instant(self.now)), None);
        self.break_down_with_aborts(entry.job, start..self.now, 3);
        let later = &self.extended.entries[history.entries.len()..];
        let is_over = |later: &&Entry| {
            let is_compensation =
                later.attempt.is_some_and(|attempt| self.extended.attempts[attempt].unit.is_compensation);
            later.job == entry.job
                && later.event == if is_compensation { TraceEvent::Commits } else { TraceEvent::Recovers }
        };
        if let Some(over) = later.iter().find(is_over) {
            self.add_step(over.time, format!("it has recovered, {} late", self.time(over.time - self.now)), None);
        }
        self.suggest("shorten the recovery, or lengthen `recover_within`", &[]);
        Some(format!("{name} has not recovered {} after its abort", self.time(entry.detail)))
    }

    /// Explains a recovery that never ends. The history reaches the point from which the run repeats for ever.
    pub(super) fn endless_recovery(&mut self, actor: ActorId) -> Option<String> {
        let history = self.history;
        let unended = history.jobs.iter().filter(|job| job.actor == actor && job.ended.is_none());
        let aborted = unended
            .filter_map(|job| job.attempts.iter().rfind(|it| history.attempts[**it].abort.is_some()))
            .copied()
            .next()?;
        let name = history.attempt_name(aborted);
        let Attempt { job, ended, .. } = &history.attempts[aborted];
        self.add_step(
            *ended,
            format!("{name} is aborted {}", history.why_aborted(aborted)),
            self.abort_origin(aborted),
        );
        self.break_down_with_aborts(*job, (*ended)?..self.now, 3);
        self.add_step(self.now, "it can go on like this for ever, without recovering", None);
        self.suggest("see to it that the recovery gets its locks and a CPU", &[]);
        Some(format!("{name} may never recover from its abort"))
    }

    pub(super) fn deadlock(&mut self) -> Option<String> {
        let history = self.history;
        for waits in &history.deadlock {
            self.lock_of(waits, history.entries.len());
            let asked =
                history.entries.iter().rfind(|entry| entry.job == waits.waiter && entry.event == TraceEvent::Queues)?;
            let origin = history.jobs[waits.waiter].intervals.last().and_then(|interval| interval.origin);
            let from = history.job_name(waits.waiter);
            let to = history.job_name(waits.holder);
            let item = history.item_name(waits.item);
            self.add_step(asked.time, format!("{from} asks for {item}, and waits for {to}"), origin);
            self.cycle.push(Edge { from, to, kind: "waits", item });
        }
        self.sort_steps();
        self.suggest_for_deadlock();
        let names = listed(self.cycle.iter().map(|edge| edge.from.clone()));
        Some(format!("{names} wait for each other, and `on_deadlock wait` leaves them so"))
    }

    /// Adds a step for when the holder took the lock that it had before this entry. A job that is only ahead in the
    /// queue has no lock, and gets no step.
    fn lock_of(&mut self, &WaitEdge { item, holder, .. }: &WaitEdge, before: usize) {
        let is_it = |entry: &&Entry| {
            (entry.job, entry.item) == (holder, Some(item))
                && matches!(entry.event, TraceEvent::Shares | TraceEvent::Locks | TraceEvent::Unlocks)
        };
        let latest = self.history.entries[..before].iter().rfind(is_it);
        let Some(locked) = latest.filter(|entry| entry.event != TraceEvent::Unlocks) else { return };
        let name = self.history.item_name(item);
        let purpose = if locked.event == TraceEvent::Shares { "read" } else { "write" };
        self.add_step(
            locked.time,
            format!("{} locks {name}, to {purpose} it", self.history.job_name(holder)),
            locked.origin,
        );
    }
}
