//! Suggests a change to the design for the cause of a violation.

use std::ops::Range;

use utran_graph::{
    Actor, Anomaly, Cause, Isolation, Item, Preemption, ReadLocks, Recovery, Scheduling, Time, Word, as_f64,
};
use utran_patterns::Mechanism;

use super::ExplanationBuilder;
use super::component::{Component, overlap, total};
use crate::account::Remedy;
use crate::history::JobState;

const LONG_READ_LOCKS: (&str, &str) = ("read_locks", "long");
/// A sum of times may be off by this fraction.
const ROUNDING: f64 = 1e-6;

/// A chain of blocking may end in a priority inversion or in a deadlock.
pub enum RootCause {
    Inversion,
    Deadlock,
}

impl ExplanationBuilder<'_> {
    /// Suggests a remedy, with the settings that try it. The first suggestion stands, so make the best one first.
    pub(super) fn suggest(&mut self, advice: impl Into<String>, settings: &[(&str, &str)]) {
        let settings = settings.iter().map(|&(name, value)| (name.into(), value.into())).collect();
        self.remedy.get_or_insert(Remedy::new(advice.into(), settings));
    }

    /// Suggests a protocol that works in this way, unless the one in use does, or is that of a real database.
    pub(super) fn suggest_protocol(&mut self, advice: &str, mechanism: Mechanism) {
        let is_a_choice = !self.summary().has(mechanism) && !self.summary().takes_snapshots_on_demand;
        if let Some(other) = self.design.library.protocol_with(mechanism).filter(|_| is_a_choice) {
            self.suggest(advice, &[("concurrency", &other.name)]);
        }
    }

    /// Suggests a remedy for the largest component of a job's time.
    pub(super) fn suggest_for(&mut self, job: usize, component: &Component, root: Option<RootCause>) {
        let blocker = self.blockers(job, component).into_iter().next();
        let is_conflict = |attempt: &usize| matches!(self.history.attempts[*attempt].abort, Some((Cause::Conflict, _)));
        let is_retried = self.history.jobs[job].attempts.iter().any(|attempt| self.is_retried(*attempt));
        let is_a_retry = is_retried && (component.is_wasted || component.is_retry_pause(&self.design.graph));
        match (root, component.state, blocker) {
            (Some(RootCause::Inversion), ..) => self.suggest_protocol(
                "let a holder inherit the urgency of those that wait for it",
                Mechanism::PriorityInheritance,
            ),
            (Some(RootCause::Deadlock), ..) => self.suggest_for_deadlock(),
            (_, JobState::Ready | JobState::Preempted, Some((other, times))) => {
                self.suggest_for_cpu(job, other, &times)
            }
            (_, JobState::Closed, _) => {
                self.suggest("give its partition more or longer windows, or release it as one opens", &[])
            }
            (_, JobState::Switching, _) => self.suggest("let it be preempted or suspended less often", &[]),
            (_, JobState::Blocked(item) | JobState::Spinning(item), Some((holder, times))) => {
                self.suggest_for_lock(job, holder, item, times[0].start)
            }
            (_, JobState::Held, _) if self.is_overloaded(job) => {
                self.suggest("shorten its work, or release it less often", &[])
            }
            (_, JobState::Held, _) => {
                self.suggest("let more of its jobs run at once with `workers`, or release it less often", &[])
            }
            (_, JobState::Jitter, _) => self.suggest("lessen its jitter", &[]),
            (_, JobState::AwaitingDevice(_), _) => {
                self.suggest("give it a device of its own, or shorten the waits of the others", &[])
            }
            (_, JobState::Running | JobState::Delayed, _)
                if is_a_retry && self.history.jobs[job].attempts.iter().any(is_conflict) =>
            {
                self.suggest("compare the protocols, with `utran sweep --vary concurrency`", &[])
            }
            (_, JobState::Running | JobState::Delayed, _) if is_a_retry => {
                self.suggest("leave time for the retries, or make them fewer or sooner", &[])
            }
            (_, JobState::Running, _) => self.suggest("shorten that work; `utran tune` says by how much", &[]),
            _ => self.suggest("shorten the largest of these times, or allow more", &[]),
        }
    }

    pub(super) fn suggest_for_deadlock(&mut self) {
        let cycle = &self.history.deadlock;
        let advice = match cycle.iter().all(|waits| waits.item == cycle[0].item) {
            true => "write the item before reading it, or break each deadlock by an abort",
            false => "take the locks in one order, or break each deadlock by an abort",
        };
        self.suggest(advice, &[("on_deadlock", "abort")]);
    }

    /// Suggests a remedy for `job` having waited for a CPU at these times, while `other` had one.
    fn suggest_for_cpu(&mut self, job: usize, other: usize, times: &[Range<f64>]) {
        let database = &self.design.graph.database;
        let time = times[times.len() / 2].start;
        let [own, others] = [job, other].map(|job| self.actor_of(job));
        let stated = |job| self.transaction_at(job, time).map_or(0, |transaction| transaction.priority);
        let own_priority = stated(job);
        let others_priority = stated(other);
        let is_tighter = time_allowed(own).is_some_and(|own| time_allowed(others).is_none_or(|others| own < others));
        let is_more_urgent = self.compare(other, job, time).is_lt();
        let rival = self.history.copy_name(other);
        let is_stuck = self.is_behind_one_operation(job, other, times);
        match database.scheduling {
            _ if self.is_too_long(job) => {
                self.suggest(format!("shorten the work of {}, which alone exceeds its deadline", own.name), &[])
            }
            _ if is_more_urgent && self.is_mostly_unpreemptable(other, job, times) => {
                self.suggest("let an urgent job take the CPU in the middle of an operation", &[("preemption", "full")])
            }
            _ if is_more_urgent && self.is_shielded(other, job, time) => {
                self.suggest(format!("split the work of {rival}, or give it `preemption full`"), &[])
            }
            _ if is_more_urgent && self.held_by(other, time).next().is_some() => {
                self.suggest(format!("let {rival} hold its locks for less time"), &[])
            }
            Scheduling::Fifo | Scheduling::RoundRobin if own_priority > others_priority && !is_stuck => {
                self.suggest("let the priorities count", &[("scheduling", "fixed_priority")])
            }
            _ if self.is_overloaded(job) => match database.cpus.filter(|_| own.cpu.is_none()) {
                Some(cpus) => self.suggest("add a CPU", &[("cpus", &(cpus + 1).to_string())]),
                None => self.suggest("pin one of the two to another `cpu`", &[]),
            },
            // No priority can be chosen that changes their order.
            _ if database.ranking.is_some() || own.placement.is_interrupt != others.placement.is_interrupt => {
                self.suggest(format!("shorten the work of {rival}"), &[])
            }
            Scheduling::FixedPriority if is_tighter && !is_more_urgent && is_stuck => self.suggest(
                format!(
                    "split the operation of {rival}, or set `preemption full`, and let {} be the more urgent",
                    own.name
                ),
                &[],
            ),
            Scheduling::FixedPriority if is_tighter && !is_more_urgent => self.suggest(
                format!(
                    "give {} a higher priority than {}: it has less time, yet their priorities are {own_priority} \
                     and {others_priority}",
                    own.name, others.name
                ),
                &[],
            ),
            Scheduling::Fifo | Scheduling::RoundRobin if is_tighter && own.deadline.is_some() && !is_stuck => {
                self.suggest("let the earlier deadline go first", &[("scheduling", "edf")])
            }
            _ => self.suggest(format!("shorten the work of {rival}"), &[]),
        }
    }

    /// Says whether most of these times went to an operation that was under way when `job` became ready, and that no
    /// urgency would have cut short.
    fn is_behind_one_operation(&self, job: usize, other: usize, times: &[Range<f64>]) -> bool {
        let intervals = |job: usize| self.history.jobs[job].intervals.iter();
        let waits = intervals(job).filter(|wait| wait.state == JobState::Ready);
        let behind = waits.filter_map(|wait| {
            let operation = intervals(other).find(|interval| interval.from < wait.from && wait.from < interval.to)?;
            Some(overlap(times, wait.from, operation.to.min(wait.to)))
        });
        let behind = total(&Vec::from_iter(behind.flatten()));
        self.design.graph.database.preemption != Preemption::Full && 2.0 * behind > total(times)
    }

    /// Says whether the steps that the job always takes need more CPU time than its deadline allows.
    fn is_too_long(&self, job: usize) -> bool {
        let actor = self.actor_of(job);
        let steps = actor.runs().flat_map(|transaction| &transaction.steps);
        let least: f64 = steps.filter_map(|step| step.value.cpu_time()).map(|time| as_f64(time.shortest())).sum();
        actor.deadline.is_some_and(|deadline| least > as_f64(deadline) * (1.0 + ROUNDING))
    }

    fn is_overloaded(&self, job: usize) -> bool {
        self.design.graph.overloads_cpus_of(self.actor_of(job))
    }

    /// Returns the multiversion protocol that gives the isolation that the design requires. Its reads take no locks.
    pub(super) fn lock_free_reads(&self) -> Mechanism {
        match self.design.graph.database.isolation {
            Isolation::None | Isolation::ReadUncommitted | Isolation::ReadCommitted => Mechanism::CommittedReads,
            Isolation::Snapshot => Mechanism::Snapshots,
            Isolation::RepeatableRead | Isolation::Serializable => Mechanism::SerializableSnapshots,
        }
    }

    fn suggest_for_lock(&mut self, job: usize, holder: usize, item: Item, time: f64) {
        let mut locks = self.history.locks.iter().filter(|lock| (lock.job, lock.item) == (holder, item));
        if locks.all(|lock| !lock.is_exclusive) {
            self.suggest_protocol("let reads go without locks", self.lock_free_reads());
        } else if self.compare(holder, job, time).is_lt() {
            self.suggest_protocol("let an urgent job abort a holder in its way", Mechanism::HighPriority);
        }
        self.suggest(
            format!(
                "shorten what {} does while it holds {}",
                self.history.copy_name(holder),
                self.history.item_name(item)
            ),
            &[],
        );
    }

    pub(super) fn suggest_locking(&mut self) {
        if !self.summary().takes_snapshots_on_demand
            && (self.summary().has_private_writes() || !self.summary().locks())
            && let Some(locking) = self.design.library.protocol_with(Mechanism::PlainLocking)
        {
            self.suggest("lock what is read and written", &[("concurrency", &locking.name), LONG_READ_LOCKS]);
        }
    }

    /// Adds a step about the setting that lets the anomaly happen, and suggests another. `readers` are the attempts
    /// that have read too soon or released a read lock too soon. A write of `aborted_writer` was read after its abort.
    pub(super) fn blame_a_setting(&mut self, anomaly: Anomaly, readers: &[usize], aborted_writer: Option<usize>) {
        let history = self.history;
        let protocol = self.protocol().to_owned();
        let left_standing =
            aborted_writer.filter(|attempt| matches!(self.recovery_of(*attempt), Some(Recovery::Nothing)));
        let is_too_lax = |locks: ReadLocks| match anomaly {
            Anomaly::G0 => false,
            Anomaly::G1a | Anomaly::G1b | Anomaly::G1c => locks == ReadLocks::None,
            Anomaly::GSingle | Anomaly::GNonadjacent | Anomaly::G2Item | Anomaly::G2 => locks != ReadLocks::Long,
        };
        let mut declared = readers.iter().filter_map(|attempt| self.transaction_of(&history.attempts[*attempt]));
        let lax = declared.find(|transaction| is_too_lax(transaction.read_locks));
        match (left_standing.and_then(|attempt| self.transaction_of(&history.attempts[attempt])), lax) {
            (Some(transaction), _) => {
                self.add_step(
                    None,
                    format!("{} has `on_abort nothing`, so its write stands", transaction.name),
                    Some(transaction.span),
                );
                self.suggest("write `on_abort rollback`", &[]);
            }
            (_, Some(transaction)) if !self.summary().has_private_writes() && self.summary().reads_lock => {
                let locks = if transaction.read_locks == ReadLocks::Short { "short" } else { "none" };
                self.add_step(
                    None,
                    format!("{} reads under `read_locks {locks}`, which allows that", transaction.name),
                    Some(transaction.span),
                );
                let settings = if history.graph.database.read_locks == transaction.read_locks {
                    &[LONG_READ_LOCKS][..]
                } else {
                    &[]
                };
                self.suggest("let it hold read locks to its end", settings);
            }
            _ if self.summary().levels.is_some() => {
                let all = readers.iter().filter_map(|attempt| self.transaction_of(&history.attempts[*attempt]));
                let Some(lowest) = all.min_by_key(|transaction| self.summary().level_of(transaction)) else { return };
                let level = self.summary().level_of(lowest).unwrap_or_default().word();
                let text = format!("{} runs at `level {level}`, at which `{protocol}` allows that", lowest.name);
                self.add_step(None, text, Some(lowest.level.map_or(lowest.span, |level| level.span)));
                let is_for_all = history.graph.actors.iter().flat_map(Actor::work_units).all(|unit| {
                    unit.level.map(|level| level.span) == history.graph.database.level.map(|level| level.span)
                });
                let settings = if is_for_all { &[("level", "serializable")][..] } else { &[] };
                self.suggest("run every transaction at `level serializable`", settings);
            }
            _ => {
                self.add_step(
                    None,
                    format!("`concurrency {protocol}` allows that"),
                    history.graph.database.concurrency.as_ref().map(|name| name.span),
                );
                if self.summary().has(Mechanism::Snapshots) {
                    self.suggest_protocol("let the snapshots watch for this", Mechanism::SerializableSnapshots);
                }
                self.suggest_locking();
            }
        }
    }
}

/// Returns how long a job may take: its deadline, or else the least time until the next job.
fn time_allowed(actor: &Actor) -> Option<Time> {
    actor.deadline.or_else(|| actor.gap().map(|gap| gap.shortest()).filter(|gap| *gap > 0.into()))
}
