//! What a cause suggests trying.

use utran_graph::{Anomaly, Cause, Isolation, Item, ReadLocks, Recovery, Scheduling};

use super::budget::{Root, Share};
use super::{Remedy, Teller};
use crate::history::{Attempt, Doing};

const LOCKING: &[(&str, &str)] = &[("concurrency", "two_phase_locking"), ("read_locks", "long")];

impl Teller<'_> {
    /// The first suggestion stands, so make the best one first. One that only asks for the protocol in use is none.
    pub(super) fn suggest(&mut self, advice: impl Into<String>, settings: &[(&str, &str)]) {
        if settings != [("concurrency", self.protocol())] {
            let settings = settings.iter().map(|&(name, value)| (name.into(), value.into())).collect();
            self.remedy.get_or_insert(Remedy { advice: advice.into(), settings });
        }
    }

    /// For the largest share of a job's time.
    pub(super) fn suggest_for(&mut self, job: usize, share: &Share, root: Option<Root>) {
        let blocker = self.blockers(job, share).into_iter().next();
        let is_conflict = |attempt: &usize| matches!(self.past.attempts[*attempt].abort, Some((Cause::Conflict, _)));
        let is_a_retry = share.is_wasted || self.spec.excerpt(share.origin.1).starts_with("on_abort");
        match (root, share.doing, blocker) {
            (Some(Root::Inversion), ..) => self.suggest(
                "let a holder inherit the urgency of those that wait for it",
                &[("concurrency", "priority_inheritance")],
            ),
            (Some(Root::Deadlock), ..) => self.suggest_for_deadlock(),
            (_, Doing::Ready | Doing::Preempted, Some((other, times))) => {
                let is_urgent = self.compare(other, job, times[times.len() / 2].start).is_lt();
                self.suggest_for_cpu(job, other, is_urgent.then(|| self.is_mostly_unpreemptable(other, job, &times)))
            }
            (_, Doing::Blocked(item), Some((holder, times))) => {
                self.suggest_for_lock(job, holder, item, times[0].start)
            }
            (_, Doing::Held, _) => {
                self.suggest("let more of its jobs run at once with `workers`, or release it less often", &[])
            }
            (_, Doing::Jitter, _) => self.suggest("lessen its jitter", &[]),
            (_, Doing::AwaitingDevice(_), _) => {
                self.suggest("give it a device of its own, or shorten the waits of the others", &[])
            }
            (_, Doing::Running | Doing::Delayed, _)
                if is_a_retry && self.past.jobs[job].attempts.iter().any(is_conflict) =>
            {
                self.suggest("compare the protocols, with `utran sweep --vary concurrency`", &[])
            }
            (_, Doing::Running | Doing::Delayed, _) if is_a_retry => {
                self.suggest("leave time for the retries, or make them fewer or sooner", &[])
            }
            (_, Doing::Running, _) => self.suggest("shorten that work; `utran tune` says by how much", &[]),
            _ => self.suggest("shorten the largest of these times, or allow more", &[]),
        }
    }

    pub(super) fn suggest_for_deadlock(&mut self) {
        self.suggest("take the locks in one order, or break each deadlock by an abort", &[("on_deadlock", "abort")]);
    }

    /// `is_unpreemptable` is there if `other` is less urgent.
    fn suggest_for_cpu(&mut self, job: usize, other: usize, is_unpreemptable: Option<bool>) {
        let graph = &self.spec.graph;
        let stated = |job: usize| graph.actors[self.past.jobs[job].actor].transactions[0].priority;
        let ignores_priorities = matches!(graph.database.scheduling, Scheduling::Fifo | Scheduling::RoundRobin);
        match (is_unpreemptable, graph.database.cpus) {
            (Some(true), _) => {
                self.suggest("let an urgent job take the CPU in the middle of an operation", &[("preemption", "full")])
            }
            (Some(false), _) => {
                self.suggest(format!("let {} hold its locks for less time", self.past.copy_name(other)), &[])
            }
            _ if ignores_priorities && stated(job) > stated(other) => {
                self.suggest("let the priorities count", &[("scheduling", "fixed_priority")])
            }
            (_, Some(cpus)) if graph.actors[0].cpu.is_none() => {
                self.suggest("add a CPU", &[("cpus", &(cpus + 1).to_string())])
            }
            _ => self.suggest("pin one of the two to another `cpu`", &[]),
        }
    }

    fn suggest_for_lock(&mut self, job: usize, holder: usize, item: Item, time: f64) {
        let mut locks = self.past.locks.iter().filter(|lock| (lock.job, lock.item) == (holder, item));
        if locks.all(|lock| !lock.is_exclusive) {
            let protocol = match self.spec.graph.database.isolation {
                Isolation::Snapshot => "snapshot",
                Isolation::RepeatableRead | Isolation::Serializable => "serializable_snapshot",
                _ => "multiversion",
            };
            self.suggest("let reads go without locks", &[("concurrency", protocol)]);
        } else if self.compare(holder, job, time).is_lt() {
            self.suggest("let an urgent job abort a holder in its way", &[("concurrency", "two_phase_locking_hp")]);
        }
        self.suggest(
            format!("shorten what {} does while it holds {}", self.past.copy_name(holder), self.past.item_name(item)),
            &[],
        );
    }

    pub(super) fn suggest_locking(&mut self) {
        if self.past.legend.has_private_writes || self.protocol() == "none" {
            self.suggest("lock what is read and written", LOCKING);
        }
    }

    /// Says which setting lets these attempts make the anomaly, and suggests another.
    pub(super) fn blame_a_setting(&mut self, anomaly: Anomaly, attempts: &[usize]) {
        let (past, protocol) = (self.past, self.protocol().to_owned());
        let declared = attempts.iter().filter_map(|attempt| {
            let Attempt { job, unit, abort, .. } = &past.attempts[*attempt];
            let transaction =
                past.graph.actors[past.jobs[*job].actor].work_units().find(|declared| declared.name == unit.name)?;
            Some((transaction, abort.as_ref().and_then(|(cause, _)| transaction.recovery_from(*cause))))
        });
        let left_standing = declared
            .clone()
            .find(|(_, recovery)| anomaly == Anomaly::G1a && matches!(recovery, Some(Recovery::Nothing)));
        let lax = declared.clone().find(|(transaction, _)| transaction.read_locks != ReadLocks::Long);
        match (left_standing, lax) {
            (Some((transaction, _)), _) => {
                self.say(
                    None,
                    format!("{} has `on_abort nothing`, so its write stands", transaction.name),
                    Some(transaction.span),
                );
                self.suggest("write `on_abort rollback`", &[]);
            }
            (_, Some((transaction, _))) if !past.legend.has_private_writes && protocol != "none" => {
                let locks = if transaction.read_locks == ReadLocks::Short { "short" } else { "none" };
                self.say(
                    None,
                    format!("{} reads under `read_locks {locks}`, which allows that", transaction.name),
                    Some(transaction.span),
                );
                let settings = if past.graph.database.read_locks == ReadLocks::Long { &[] } else { &LOCKING[1..] };
                self.suggest("let it hold read locks to its end", settings);
            }
            _ => {
                self.say(
                    None,
                    format!("`concurrency {protocol}` allows that"),
                    past.graph.database.concurrency.as_ref().map(|name| name.span),
                );
                if protocol == "snapshot" {
                    self.suggest("let the snapshots watch for this", &[("concurrency", "serializable_snapshot")]);
                }
                self.suggest_locking();
            }
        }
    }
}
