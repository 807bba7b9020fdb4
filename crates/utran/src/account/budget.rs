//! Where a job's time went, and who is to blame for each wait.

use std::cmp::Ordering;
use std::ops::Range;

use utran_graph::{Item, Preemption, Scheduling};
use utran_source::Span;

use super::rivals::{Times, overlap, total};
use super::{Teller, listed};
use crate::history::{Doing, Spell};

/// Holders that wait for holders are followed this far.
const MAX_DEPTH: usize = 3;
/// A smaller share of the whole is not mentioned, if there are many.
const NEGLIGIBLE: f64 = 0.02;

/// All the time that a job spent in one way.
struct Share {
    doing: Doing,
    /// It is work of an attempt that was then aborted.
    is_wasted: bool,
    times: Times,
    /// That of its longest spell, with the length.
    origin: (f64, Option<Span>),
}

impl Teller<'_> {
    /// Says how the job spent this time, in at most `most` ways and what lies behind those.
    pub(super) fn budget(&mut self, job: usize, time: Range<f64>, most: usize) {
        let whole = time.end - time.start;
        let mut shares = self.shares(job, &[time]);
        let is_crowded = shares.len() > 3;
        shares.retain(|share| !is_crowded || total(&share.times) >= NEGLIGIBLE * whole);
        shares.truncate(most);
        // The largest goes first, so that its suggestion stands.
        for share in &shares {
            let text = format!("it spends {} {}", self.time(total(&share.times)), self.spent(job, share, job));
            self.say(share.times[0].start, text, share.origin.1);
            self.look_behind(job, share, &mut vec![job]);
        }
        self.put_in_order();
    }

    /// The largest first.
    fn shares(&self, job: usize, times: &[Range<f64>]) -> Vec<Share> {
        let mut shares = Vec::<Share>::new();
        for &Spell { from, to, doing, origin, attempt } in &self.past.jobs[job].spells {
            let is_aborted = |attempt: usize| {
                let attempt = &self.past.attempts[attempt];
                attempt.abort.is_some() && attempt.ended < Some(self.now)
            };
            let is_wasted = doing == Doing::Running && attempt.is_some_and(is_aborted);
            for time in overlap(times, from, to) {
                let known = shares.iter().position(|share| (share.doing, share.is_wasted) == (doing, is_wasted));
                shares.extend(known.is_none().then(|| Share {
                    doing,
                    is_wasted,
                    times: Vec::new(),
                    origin: (0.0, None),
                }));
                let position = known.unwrap_or(shares.len() - 1);
                let share = &mut shares[position];
                if time.end - time.start > share.origin.0 {
                    share.origin = (time.end - time.start, origin);
                }
                share.times.push(time);
            }
        }
        shares.sort_by(|a, b| total(&b.times).total_cmp(&total(&a.times)));
        shares
    }

    fn named(&self, jobs: &[(usize, Times)]) -> String {
        listed(jobs.iter().map(|(job, _)| self.past.job_name(*job)))
    }

    /// What follows an amount of time. `victim` is the job that the account is about.
    fn spent(&self, job: usize, share: &Share, victim: usize) -> String {
        let Share { doing, is_wasted, times, origin: (longest, origin) } = share;
        let (plain, step) = (self.past.doing(*doing), self.spec.excerpt(*origin));
        let compensation =
            self.attempt_at(job, times[0].start).map(|attempt| attempt.unit).filter(|unit| unit.is_compensation);
        let whose = compensation.map_or("its own work".into(), |unit| format!("its compensation {}", unit.call));
        let mostly = if *longest < total(times) * 0.999 { "the longest in " } else { "in " };
        let behind = |jobs: Vec<_>| {
            if jobs.is_empty() { plain.clone() } else { format!("{plain}, behind {}", self.named(&jobs)) }
        };
        match *doing {
            Doing::Running if *is_wasted => format!("on work that an abort threw away, {mostly}`{step}`"),
            Doing::Running => format!("on {whose}, {mostly}`{step}`"),
            Doing::Delayed if step.starts_with("delay") => {
                format!("{mostly}`{step}`").replace("the longest", "in delays, the longest")
            }
            Doing::Delayed => format!("pausing before a retry, by `{step}`"),
            Doing::UsingDevice(_) => format!("{plain}, {mostly}`{step}`"),
            Doing::Held => behind(self.predecessors(job, times)),
            Doing::AwaitingDevice(device) => behind(self.users(job, device, times)),
            Doing::Blocked(item) => match &self.holders(job, item, times)[..] {
                [] => plain,
                holders => format!("{plain}, locked by {}", self.named(holders)),
            },
            Doing::Ready | Doing::Preempted => match &self.runners(job, times)[..] {
                [] => plain,
                runners @ [(first, when), ..] => {
                    let verb = if *doing == Doing::Ready { ", taken by" } else { " by" };
                    let why = if job == victim { self.right_of_way(*first, job, when[0].start) } else { String::new() };
                    format!("{plain}{verb} {}{why}", self.named(runners))
                }
            },
            Doing::Jitter | Doing::Undoing | Doing::Waiting => plain,
        }
    }

    /// Why `other` had the CPU at that time, and not `job`.
    fn right_of_way(&self, other: usize, job: usize, time: f64) -> String {
        let database = &self.spec.graph.database;
        let why = match (self.compare(other, job, time), database.scheduling) {
            (Ordering::Greater, Scheduling::Edf) => "has the earlier deadline",
            (Ordering::Greater, _) => "is more urgent",
            (Ordering::Equal, Scheduling::Fifo) => "was ready first, and under `fifo` that is all that counts",
            (Ordering::Equal, Scheduling::RoundRobin) => "has its turn after each operation, under `round_robin`",
            (Ordering::Equal, _) => "is as urgent, and came first or won the tie",
            (Ordering::Less, _) if self.is_in_one_operation(other, job, time) => {
                "is less urgent, but its operation cannot be preempted"
            }
            (Ordering::Less, _) => "is less urgent, but the protocol has raised it for a lock that it holds",
        };
        format!(" ({} {why})", self.past.job_name(other))
    }

    /// Whether `other` was in the middle of an operation that began before `job` was ready.
    fn is_in_one_operation(&self, other: usize, job: usize, time: f64) -> bool {
        let since =
            |job: usize| self.past.jobs[job].spells.iter().rfind(|spell| spell.from <= time).map(|spell| spell.from);
        self.spec.graph.database.preemption != Preemption::Full && since(other) <= since(job)
    }

    /// Says what those did whom a job waited for. `chain` leads from the victim to that job.
    fn look_behind(&mut self, job: usize, Share { doing, times, .. }: &Share, chain: &mut Vec<usize>) {
        let victim = chain[0];
        let blockers = match *doing {
            Doing::Blocked(item) => self.holders(job, item, times),
            Doing::Held => self.predecessors(job, times),
            Doing::AwaitingDevice(device) => self.users(job, device, times),
            Doing::Jitter => return self.suggest("lessen its jitter, or lengthen its deadline", &[]),
            Doing::Ready | Doing::Preempted if job == victim => return self.suggest_for_cpu(job, times),
            _ => return,
        };
        let Some((blocker, times)) = blockers.into_iter().next().filter(|(blocker, _)| !chain.contains(blocker)) else {
            return;
        };
        chain.push(blocker);
        let shares = self.shares(blocker, &times);
        let inverted = shares.iter().find_map(|share| Some((share, self.third_job(blocker, share, chain)?)));
        let inverted = inverted.filter(|_| matches!(doing, Doing::Blocked(_)));
        let Some(main) = inverted.map(|(share, _)| share).or(shares.first()) else { return };
        let [name, amount] = [self.past.job_name(blocker), self.time(total(&main.times))];
        self.say(
            None,
            format!("meanwhile {name} spends {amount} {}", self.spent(blocker, main, victim)),
            main.origin.1,
        );
        if let Some((_, third)) = inverted {
            let [victim, third_name] = [victim, third].map(|job| self.past.job_name(job));
            let text = format!(
                "that is a priority inversion: {third_name} is less urgent than {victim}, yet holds it up through {name}"
            );
            self.say(None, text, self.actor_span(third));
            self.suggest(
                "let a holder inherit the urgency of those that wait for it",
                &[("concurrency", "priority_inheritance")],
            );
        } else if chain.len() <= MAX_DEPTH {
            self.look_behind(blocker, main, chain);
        }
        match *doing {
            Doing::Blocked(item) => self.suggest_for_lock(job, blocker, item, times[0].start),
            Doing::AwaitingDevice(_) => {
                self.suggest("give it a device of its own, or shorten the waits of the others", &[])
            }
            _ => self.suggest("let more of its jobs run at once with `workers`, or release it less often", &[]),
        }
    }

    /// One that kept a holder off the CPU by its priority, and is less urgent than the victim.
    fn third_job(&self, holder: usize, Share { doing, times, .. }: &Share, chain: &[usize]) -> Option<usize> {
        let runners =
            if matches!(doing, Doing::Ready | Doing::Preempted) { self.runners(holder, times) } else { Vec::new() };
        let is_between = |(other, times): &&(usize, Times)| {
            let time = times[0].start;
            !chain.contains(other)
                && self.compare(*other, chain[0], time).is_lt()
                && self.compare(*other, holder, time).is_ge()
        };
        let inherits = ["priority_inheritance", "priority_ceiling", "immediate_ceiling"].contains(&self.protocol());
        runners.iter().find(is_between).map(|(other, _)| *other).filter(|_| !inherits)
    }

    fn suggest_for_cpu(&mut self, job: usize, times: &[Range<f64>]) {
        let (graph, Some((other, when))) = (&self.spec.graph, self.runners(job, times).into_iter().next()) else {
            return;
        };
        let stated = |job: usize| graph.actors[self.past.jobs[job].actor].transactions[0].priority;
        let time = when[0].start;
        if self.compare(other, job, time).is_lt() && self.is_in_one_operation(other, job, time) {
            self.suggest("let an urgent job take the CPU in the middle of an operation", &[("preemption", "full")]);
        } else if matches!(graph.database.scheduling, Scheduling::Fifo | Scheduling::RoundRobin)
            && stated(job) > stated(other)
        {
            self.suggest("let the priorities count", &[("scheduling", "fixed_priority")]);
        } else if graph.actors[0].cpu.is_some() {
            self.suggest("pin one of the two to another `cpu`", &[]);
        } else if let Some(cpus) = graph.database.cpus {
            self.suggest("add a CPU", &[("cpus", &(cpus + 1).to_string())]);
        }
    }

    fn suggest_for_lock(&mut self, job: usize, holder: usize, item: Item, time: f64) {
        let is_reader = self
            .past
            .locks
            .iter()
            .filter(|lock| (lock.job, lock.item) == (holder, item))
            .all(|lock| !lock.is_exclusive);
        if is_reader {
            self.suggest(
                "let reads go without locks, if the isolation level allows",
                &[("concurrency", "multiversion")],
            );
        } else if self.compare(holder, job, time).is_lt() && self.protocol() != "two_phase_locking_hp" {
            self.suggest("let an urgent job abort a holder in its way", &[("concurrency", "two_phase_locking_hp")]);
        } else {
            self.suggest(
                format!("hold {} for less time: use it later in the transaction", self.past.item_name(item)),
                &[],
            );
        }
    }
}
