//! What the things in a history are called.

use utran_graph::{Cause, Item};

use super::{Conflict, Doing, History, Job, Waits};
use crate::quantity;

impl History<'_> {
    /// `T`, or `T[2]` for a copy.
    pub fn copy_name(&self, job: usize) -> String {
        let Job { actor, copy, .. } = self.jobs[job];
        let actor = &self.graph.actors[actor];
        if actor.copies > 1 { format!("{}[{copy}]", actor.name) } else { actor.name.clone() }
    }

    /// `T#3` is the third job of an actor that has several.
    pub fn job_name(&self, job: usize) -> String {
        let Job { actor, number, .. } = self.jobs[job];
        self.copy_name(job) + &if self.graph.actors[actor].repeats() { format!("#{number}") } else { String::new() }
    }

    /// With its transaction, unless that is the actor itself.
    pub fn attempt_name(&self, attempt: usize) -> String {
        let (unit, job) = (self.attempts[attempt].unit, self.attempts[attempt].job);
        let is_lone = !unit.is_compensation && !self.graph.actors[self.jobs[job].actor].is_sequence;
        if is_lone { self.job_name(job) } else { format!("{}'s {}", self.job_name(job), unit.call) }
    }

    pub fn item_name(&self, item: Item) -> String {
        self.graph.item_name(item)
    }

    pub fn time(&self, time: f64) -> String {
        quantity::approximately(time, self.graph.has_units)
    }

    /// As in "3ms waiting for x".
    pub fn doing(&self, doing: Doing) -> String {
        let device = |position: usize| &self.graph.devices[position].value;
        match doing {
            Doing::Jitter => "held back by jitter".into(),
            Doing::Held => "in the queue".into(),
            Doing::Ready => "waiting for a CPU".into(),
            Doing::Preempted => "preempted".into(),
            Doing::Running => "running".into(),
            Doing::Undoing => "undoing writes".into(),
            Doing::Blocked(item) => format!("waiting for {}", self.item_name(item)),
            Doing::Delayed => "in a delay".into(),
            Doing::AwaitingDevice(position) => format!("queueing for {}", device(position)),
            Doing::UsingDevice(Some(position)) => format!("being served by {}", device(position)),
            Doing::UsingDevice(None) => "in `waits`".into(),
            Doing::Waiting => "held up by the protocol".into(),
        }
    }

    /// What follows "is aborted".
    pub fn why_aborted(&self, attempt: usize) -> String {
        let names =
            |Waits { waiter, item, holder }| (self.job_name(waiter), self.item_name(item), self.job_name(holder));
        match &self.attempts[attempt].abort {
            None => String::new(),
            Some((Cause::User, _)) => "by its own `abort`".into(),
            Some((Cause::Deadline, _)) => "by its firm deadline".into(),
            Some((Cause::Conflict, None)) => "by a conflict".into(),
            Some((Cause::Conflict, Some(Conflict::Deadlock(cycle)))) => {
                let waits = cycle.iter().take(3).map(|waits| {
                    let (waiter, item, holder) = names(*waits);
                    format!("{waiter} waits for {item} behind {holder}")
                });
                format!("to break a deadlock: {}", Vec::from_iter(waits).join(", "))
            }
            Some((Cause::Conflict, Some(Conflict::MayNotWait(waits)))) => {
                let (_, item, holder) = names(*waits);
                format!("since the protocol does not let it wait for {item} behind {holder}")
            }
            Some((Cause::Conflict, Some(Conflict::Evicted(waits)))) => {
                let (waiter, item, _) = names(*waits);
                format!("since it holds {item}, and the protocol prefers {waiter}, which wants that")
            }
            Some((Cause::Conflict, Some(Conflict::Invalid(item, rival)))) => {
                let verb = if self.attempts[attempt].reads.iter().any(|read| read.item == *item) {
                    "read"
                } else {
                    "written too"
                };
                let (rival, item) = (self.attempt_name(*rival), self.item_name(*item));
                format!("by validation: it has {verb} {item}, and {rival} has committed a write of that since it began")
            }
        }
    }
}
