//! Puts the jobs, attempts, times and aborts of a history into words.

use utran_design::quantity;
use utran_graph::{AccessKind, Cause, Item, as_f64};
use utran_patterns::TraceEvent;

use super::{Attempt, Conflict, Entry, History, Job, JobState, Rank, WaitEdge};

impl History<'_> {
    /// Names the actor of a job: `T`, or `T[2]` for a copy.
    pub fn copy_name(&self, job: usize) -> String {
        let Job { actor, copy, .. } = self.jobs[job];
        let actor = &self.graph.actors[actor];
        if actor.copies > 1 { format!("{}[{copy}]", actor.name) } else { actor.name.clone() }
    }

    /// Names a job. `T#3` is the third job of an actor that has several.
    pub fn job_name(&self, job: usize) -> String {
        let Job { actor, number, .. } = self.jobs[job];
        self.copy_name(job) + &if self.graph.actors[actor].repeats() { format!("#{number}") } else { String::new() }
    }

    /// Names an attempt by its job, and by its transaction unless that is the actor itself.
    pub fn attempt_name(&self, attempt: usize) -> String {
        let unit = self.attempts[attempt].unit;
        let job = self.attempts[attempt].job;
        let is_lone = !unit.is_compensation && !self.graph.actors[self.jobs[job].actor].is_sequence;
        if is_lone { self.job_name(job) } else { format!("{}'s {}", self.job_name(job), unit.call) }
    }

    pub fn item_name(&self, item: Item) -> String {
        self.graph.item_name(item)
    }

    /// Names one part of a row, such as `account[3].balance`.
    pub fn cell_name(&self, (item, part): (Item, usize)) -> String {
        self.graph.part_name(item, part)
    }

    /// Says what a read or a write does, as in `inserts t[4]`.
    pub fn describe_access(&self, Entry { event, item, operation, .. }: &Entry) -> String {
        let verb = match operation {
            _ if *event == TraceEvent::Reads => "reads",
            Some((AccessKind::Insert, _)) => "inserts",
            Some((AccessKind::Delete, _)) => "deletes",
            Some(_) | None => "writes",
        };
        let columns = item.zip(*operation).and_then(|(item, (_, it))| Some(self.graph.data.get(item.data)?.suffix(it)));
        format!("{verb} {}{}", item.map(|item| self.item_name(item)).unwrap_or_default(), columns.unwrap_or_default())
    }

    pub fn time(&self, time: f64) -> String {
        quantity::approximately(time, self.graph.has_units)
    }

    /// Formats an instant. The later it is, compared with the shortest deadline, the more digits it has.
    pub fn instant(&self, time: f64) -> String {
        let shortest = self
            .graph
            .actors
            .iter()
            .filter_map(|actor| actor.deadline)
            .map(as_f64)
            .filter(|limit| *limit > 0.0)
            .fold(time, f64::min);
        let more = (1..6).take_while(|power| time >= shortest * 10_f64.powi(*power)).count();
        quantity::with_more_digits(time, self.graph.has_units, more as i32)
    }

    pub fn protocol(&self) -> &str {
        &self.legend.protocol.name
    }

    /// Returns the words that follow an amount of time, as in "3ms waiting for x".
    pub fn describe_state(&self, state: JobState) -> String {
        let device = |position: usize| &self.graph.devices[position].value;
        match state {
            JobState::Jitter => "held back by jitter".into(),
            JobState::Held => "in the queue".into(),
            JobState::Ready => "waiting for a CPU".into(),
            JobState::Preempted => "preempted".into(),
            JobState::Closed => "outside the windows of its partition".into(),
            JobState::Switching => "in a context switch".into(),
            JobState::Spinning(item) => format!("spinning for {}", self.item_name(item)),
            JobState::Running => "running".into(),
            JobState::Undoing => "undoing writes".into(),
            JobState::Blocked(item) => format!("waiting for {}", self.item_name(item)),
            JobState::Delayed => "in a delay".into(),
            JobState::AwaitingDevice(position) => format!("queueing for {}", device(position)),
            JobState::UsingDevice(Some(position)) => format!("being served by {}", device(position)),
            JobState::UsingDevice(None) => "in `waits`".into(),
            JobState::Waiting => "held up by the protocol".into(),
        }
    }

    /// Returns the words that follow "is aborted".
    pub fn why_aborted(&self, attempt: usize) -> String {
        let names =
            |WaitEdge { waiter, item, holder }| (self.job_name(waiter), self.item_name(item), self.job_name(holder));
        match &self.attempts[attempt].abort {
            None => String::new(),
            Some((Cause::User, _)) => "by its own `abort`".into(),
            Some((Cause::Deadline, _)) if self.overrun_of(self.attempts[attempt].job).is_some() => {
                "for its budget".into()
            }
            Some((Cause::Deadline, _)) => "by its firm deadline".into(),
            Some((Cause::Conflict, None)) => "by a conflict".into(),
            Some((Cause::Conflict, Some(Conflict::Deadlock(cycle)))) => {
                let waits = cycle.iter().take(3).map(|waits| {
                    let (waiter, item, holder) = names(*waits);
                    format!("{waiter} waits for {item} behind {holder}")
                });
                format!("to break a deadlock: {}", Vec::from_iter(waits).join(", "))
            }
            Some((Cause::Conflict, Some(Conflict::MayNotWait(waits, rank)))) => {
                let (_, item, holder) = names(*waits);
                let rule = rank.map(|rank| format!(", which is {}", comparative(rank))).unwrap_or_default();
                format!("since `{}` does not let it wait for {item} behind {holder}{rule}", self.protocol())
            }
            Some((Cause::Conflict, Some(Conflict::Evicted(waits, rank)))) => {
                let (waiter, item, _) = names(*waits);
                let rule = rank.map(|rank| format!(", which is {},", comparative(rank))).unwrap_or_default();
                format!("under `{}`, since {waiter}{rule} wants its lock on {item}", self.protocol())
            }
            Some((Cause::Conflict, Some(Conflict::Overtaken(waits)))) => {
                let (waiter, item, _) = names(*waits);
                format!("under `{}`, since {waiter}, which is older, queues for {item} behind it", self.protocol())
            }
            Some((Cause::Conflict, Some(Conflict::Busy(Some(holder))))) => {
                format!("since the database is busy with {}", self.job_name(*holder))
            }
            Some((Cause::Conflict, Some(Conflict::Busy(None)))) => {
                "since it has read, and cannot write after the commit of another".into()
            }
            Some((Cause::Conflict, Some(Conflict::Invalid(item, rival)))) => {
                format!("under `{}`, since {}", self.protocol(), self.why_invalid(attempt, *item, *rival))
            }
        }
    }

    /// Returns when a job that is aborted for an overrun of its budget had that.
    pub fn overrun_of(&self, job: usize) -> Option<f64> {
        let is_enforced = self.graph.actors[self.jobs[job].actor].placement.aborts_on_overrun();
        let mut entries = self.entries.iter().take_while(|_| is_enforced);
        entries.find(|entry| entry.job == job && entry.event == TraceEvent::OverrunsBudget).map(|entry| entry.time)
    }

    fn why_invalid(&self, attempt: usize, item: Item, rival: usize) -> String {
        let victim = &self.attempts[attempt];
        let name = self.attempt_name(rival);
        let shown = self.item_name(item);
        let written =
            |attempt: &Attempt| Vec::from_iter(attempt.writes.iter().map(|version| self.versions[*version].item));
        let has_read = victim.reads.iter().any(|read| read.item == item);
        if written(victim).contains(&item) && (self.legend.protocol.summary.has_snapshots() || !has_read) {
            return format!("it and {name} have both written {shown}, and {name} has committed first");
        }
        if !has_read {
            return format!("{name} has committed a write of {shown}");
        }
        let overwritten = format!("it has read {shown}, and {name} has committed a newer one");
        let overlaps = |(other, reader): &(usize, &Attempt)| {
            *other != attempt && reader.writes_stand && reader.ended >= Some(victim.began)
        };
        let mut readers = self.attempts.iter().enumerate().filter(overlaps);
        let missed = readers.find_map(|(other, reader)| {
            Some((other, reader.reads.iter().find(|read| written(victim).contains(&read.item))?))
        });
        match missed.filter(|_| self.legend.protocol.summary.has_snapshots()) {
            Some((reader, read)) => {
                format!(
                    "{overwritten}, and it has itself overwritten the {1} that {0} read",
                    self.attempt_name(reader),
                    self.item_name(read.item)
                )
            }
            None => overwritten,
        }
    }
}

fn comparative(rank: Rank) -> &'static str {
    match rank {
        Rank::Older => "older",
        Rank::MoreUrgent => "more urgent",
    }
}
