//! Accounts of aborts that are given up or recovered too late, and of deadlocks.

use utran_graph::{OnDeadline, Recovery};
use utran_patterns::TraceEvent;
use utran_source::Span;

use super::{Edge, Teller, listed};
use crate::history::{Attempt, Conflict, Entry, Waits};

impl Teller<'_> {
    pub(super) fn given_up(&mut self) -> Option<String> {
        let entry = self.past.last(TraceEvent::GivesUp)?;
        let attempt = entry.attempt?;
        let job = &self.past.jobs[entry.job];
        let Attempt { unit, began, ended, last_entry, abort, .. } = &self.past.attempts[attempt];
        let name = self.past.attempt_name(attempt);
        let is_retried = |earlier: &&usize| {
            std::ptr::eq(self.past.attempts[**earlier].unit, *unit) && self.past.attempts[**earlier].abort.is_some()
        };
        let earlier = Vec::from_iter(job.attempts.iter().rev().skip(1).take_while(is_retried));
        if let Some(&&first) = earlier.last() {
            let text = format!("{name} is aborted for the first time, {}", self.past.why_aborted(first));
            self.say(self.past.attempts[first].ended, text, self.abort_origin(first));
        }
        let nth = if earlier.is_empty() { String::new() } else { format!(" attempt {}", earlier.len() + 1) };
        self.say(*began, format!("{name} begins{nth}"), None);
        let end = *last_entry.as_ref()?;
        match abort.as_ref()?.1.as_ref() {
            Some(Conflict::Deadlock(cycle)) => cycle.iter().for_each(|waits| self.lock_of(waits, end)),
            Some(Conflict::MayNotWait(waits, _) | Conflict::Evicted(waits, _)) => self.lock_of(waits, end),
            Some(Conflict::Invalid(item, rival)) => {
                let text =
                    format!("{} commits a write of {}", self.past.attempt_name(*rival), self.past.item_name(*item));
                self.say(self.past.attempts[*rival].ended, text, None);
                if let Some(read) = self.past.attempts[attempt].reads.iter().find(|read| read.item == *item) {
                    self.say(read.time, format!("{name} reads {}", self.past.item_name(*item)), read.origin);
                }
            }
            Some(Conflict::Overtaken(_)) | None => {}
        }
        self.say(*ended, format!("{name} is aborted {}", self.past.why_aborted(attempt)), self.abort_origin(attempt));
        self.put_in_order();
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
        self.say(self.now, format!("it is not started again: {why}"), entry.origin);
        self.suggest(advice, &[]);
        Some(format!("{name} is aborted by a conflict, and its work is never done"))
    }

    pub(super) fn late_recovery(&mut self) -> Option<String> {
        let past = self.past;
        let entry = self.past.last(TraceEvent::IsUnrecovered)?;
        let attempts = past.jobs[entry.job].attempts.iter().copied();
        let aborted = attempts.rev().find(|attempt| !past.attempts[*attempt].unit.is_compensation)?;
        let name = past.attempt_name(aborted);
        let start = past.attempts[aborted].ended?;
        self.say(start, format!("{name} is aborted {}", past.why_aborted(aborted)), self.abort_origin(aborted));
        let unit = past.attempts[entry.attempt?].unit;
        let writes = past.attempts[aborted].writes.len();
        let recovery = if unit.is_compensation {
            format!("the compensation {}", unit.call)
        } else {
            format!("undoing {writes} write(s)")
        };
        self.say(None, format!("it recovers by {recovery}, and has until {}", self.instant(self.now)), None);
        self.account_for(entry.job, start..self.now, 3);
        let later = &self.future.entries[past.entries.len()..];
        let is_over = |later: &&Entry| {
            let is_compensation =
                later.attempt.is_some_and(|attempt| self.future.attempts[attempt].unit.is_compensation);
            later.job == entry.job
                && later.what == if is_compensation { TraceEvent::Commits } else { TraceEvent::Recovers }
        };
        if let Some(over) = later.iter().find(is_over) {
            self.say(over.time, format!("it has recovered, {} late", self.time(over.time - self.now)), None);
        }
        self.suggest("shorten the recovery, or lengthen `recover_within`", &[]);
        Some(format!("{name} has not recovered {} after its abort", self.time(entry.detail)))
    }

    /// The run has come to what it then does for ever.
    pub(super) fn endless_recovery(&mut self, actor: usize) -> Option<String> {
        let past = self.past;
        let unended = past.jobs.iter().filter(|job| job.actor == actor && job.ended.is_none());
        let aborted = unended
            .filter_map(|job| job.attempts.iter().rfind(|it| past.attempts[**it].abort.is_some()))
            .copied()
            .next()?;
        let name = past.attempt_name(aborted);
        let Attempt { job, ended, .. } = &past.attempts[aborted];
        self.say(*ended, format!("{name} is aborted {}", past.why_aborted(aborted)), self.abort_origin(aborted));
        self.account_for(*job, (*ended)?..self.now, 3);
        self.say(self.now, "it can go on like this for ever, without recovering", None);
        self.suggest("see to it that the recovery gets its locks and a CPU", &[]);
        Some(format!("{name} may never recover from its abort"))
    }

    pub(super) fn deadlock(&mut self) -> Option<String> {
        let past = self.past;
        for waits in &past.deadlock {
            self.lock_of(waits, past.entries.len());
            let asked =
                past.entries.iter().rfind(|entry| entry.job == waits.waiter && entry.what == TraceEvent::Queues)?;
            let origin = past.jobs[waits.waiter].spells.last().and_then(|spell| spell.origin);
            let from = past.job_name(waits.waiter);
            let to = past.job_name(waits.holder);
            let item = past.item_name(waits.item);
            self.say(asked.time, format!("{from} asks for {item}, and waits for {to}"), origin);
            self.cycle.push(Edge { from, to, kind: "waits", item });
        }
        self.put_in_order();
        self.suggest_for_deadlock();
        let names = listed(self.cycle.iter().map(|edge| edge.from.clone()));
        Some(format!("{names} wait for each other, and `on_deadlock wait` leaves them so"))
    }

    /// Says when the holder took the lock that it had before this entry. One that is only ahead in the queue has none.
    fn lock_of(&mut self, &Waits { item, holder, .. }: &Waits, before: usize) {
        let is_it = |entry: &&Entry| {
            (entry.job, entry.item) == (holder, Some(item))
                && matches!(entry.what, TraceEvent::Shares | TraceEvent::Locks | TraceEvent::Unlocks)
        };
        let latest = self.past.entries[..before].iter().rfind(is_it);
        let Some(locked) = latest.filter(|entry| entry.what != TraceEvent::Unlocks) else { return };
        let name = self.past.item_name(item);
        let purpose = if locked.what == TraceEvent::Shares { "read" } else { "write" };
        self.say(locked.time, format!("{} locks {name}, to {purpose} it", self.past.job_name(holder)), locked.origin);
    }

    /// The step that it had got to.
    pub(super) fn abort_origin(&self, attempt: usize) -> Option<Span> {
        let entries = self.past.entries.iter().filter(|entry| entry.attempt == Some(attempt));
        let before = entries.take_while(|entry| entry.what != TraceEvent::Aborts);
        let is_of_a_step = |entry: &&Entry| {
            !matches!(entry.what, TraceEvent::Misses | TraceEvent::IsDeadlocked | TraceEvent::Overruns)
        };
        before.filter(is_of_a_step).filter_map(|entry| entry.origin).last()
    }
}
