//! Where a job's time went, and who is to blame for each wait.

use std::cmp::Ordering;
use std::ops::Range;

use utran_graph::{OnDeadlock, Scheduling};
use utran_source::Span;

use super::rivals::{Times, overlap, total};
use super::{Teller, listed};
use crate::history::{Doing, Spell};

/// Holders that wait for holders are followed this far.
const MAX_DEPTH: usize = 3;
/// A smaller share of the whole is not mentioned, if there are many.
const NEGLIGIBLE: f64 = 0.02;

/// All the time that a job spent in one way.
pub struct Share {
    pub doing: Doing,
    /// It is work of an attempt that was then aborted.
    pub is_wasted: bool,
    pub times: Times,
    /// That of its longest spell, with the length.
    pub origin: (f64, Option<Span>),
}

/// What lies at the end of a chain of waiting, if it has a name.
pub enum Root {
    Inversion,
    Deadlock,
}

impl Teller<'_> {
    /// Says how the job spent this time, in at most `most` ways, and what lies behind those. The remedy is for the
    /// largest, which it returns.
    pub(super) fn budget(&mut self, job: usize, time: Range<f64>, most: usize) -> Option<Doing> {
        let whole = time.end - time.start;
        let mut shares = self.shares(job, &[time]);
        let is_crowded = shares.len() > 3;
        shares.retain(|share| !is_crowded || total(&share.times) >= NEGLIGIBLE * whole);
        for (rank, share) in shares.iter().take(most).enumerate() {
            let is_scattered = share.times.windows(2).any(|pair| pair[0].end < pair[1].start);
            let amount = self.time(total(&share.times));
            let in_all = if is_scattered { " in all" } else { "" };
            self.say(
                share.times[0].start,
                format!("it spends {amount}{in_all} {}", self.spent(job, share, job)),
                share.origin.1,
            );
            let root = self.look_behind(job, share, &mut vec![job]);
            if rank == 0 {
                self.suggest_for(job, share, root);
            }
        }
        self.put_in_order();
        shares.first().map(|share| share.doing)
    }

    /// The largest first.
    fn shares(&self, job: usize, times: &[Range<f64>]) -> Vec<Share> {
        let mut shares = Vec::<Share>::new();
        let end = times.last().map(|last| last.end);
        for &Spell { from, to, doing, origin, attempt } in &self.past.jobs[job].spells {
            let is_aborted = |attempt: usize| {
                let attempt = &self.past.attempts[attempt];
                attempt.abort.is_some() && attempt.ended < end
            };
            let is_wasted = doing == Doing::Running && attempt.is_some_and(is_aborted);
            // A start that is worked out from a limit can be off by a rounding.
            for time in overlap(times, from, to).filter(|time| time.end - time.start > 4.0 * f64::EPSILON * time.start)
            {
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

    /// What follows an amount of time. `victim` is the job that the account is about.
    fn spent(&self, job: usize, share: &Share, victim: usize) -> String {
        let Share { doing, is_wasted, times, origin: (longest, origin) } = share;
        let plain = self.past.doing(*doing);
        let step = self.design.excerpt(*origin);
        let blockers = self.blockers(job, share);
        let names = listed(blockers.iter().map(|(blocker, _)| self.past.job_name(*blocker)));
        let unit_at = |time: &Range<f64>| self.attempt_at(job, time.start).map(|attempt| attempt.unit);
        let whose = match unit_at(&times[0]).filter(|unit| unit.is_compensation) {
            Some(unit) if times.iter().filter_map(unit_at).all(|later| later.call == unit.call) => {
                format!("its compensation {}", unit.call)
            }
            _ => "its own work".into(),
        };
        let mostly = if *longest < total(times) * 0.999 { "the longest part in" } else { "in" };
        match (*doing, blockers.first()) {
            (Doing::Running, _) if *is_wasted => format!("on work that ended in an abort, {mostly} `{step}`"),
            (Doing::Running, _) => format!("on {whose}, {mostly} `{step}`"),
            (Doing::Delayed, _) if self.is_a_pause(share) => format!("off the CPU, {mostly} the pause of `{step}`"),
            (Doing::Delayed, _) => format!("off the CPU, {mostly} `{step}`"),
            (Doing::UsingDevice(_), _) => format!("{plain}, {mostly} `{step}`"),
            (Doing::Undoing, _) => format!("{plain}, each for the database's `undo takes`"),
            (Doing::Blocked(item), Some(_)) if self.protocol() == "priority_ceiling" => {
                format!("kept from its lock by the ceiling of {}, which is held by {names}", self.past.item_name(item))
            }
            (Doing::Blocked(item), Some((first, when))) if self.holds(*first, item, when[0].start) => {
                format!("{plain}, locked by {names}")
            }
            (Doing::Ready | Doing::Preempted, Some((first, when))) => {
                let pinned = self.design.graph.actors[self.past.jobs[job].actor].cpu;
                let wait = match (doing, pinned) {
                    (Doing::Ready, Some(cpu)) => format!("waiting for CPU {cpu}, to which it is pinned, taken"),
                    (Doing::Ready, None) => format!("{plain}, taken"),
                    _ => plain,
                };
                let why = (job == victim)
                    .then(|| format!(" ({} {})", self.past.job_name(*first), self.right_of_way(*first, job, when)));
                format!("{wait} by {names}{}", why.unwrap_or_default())
            }
            (_, Some(_)) => format!("{plain}, behind {names}"),
            (_, None) => plain,
        }
    }

    /// Whether the longest part of the share is the pause before a retry.
    pub(super) fn is_a_pause(&self, share: &Share) -> bool {
        share.doing == Doing::Delayed && self.design.excerpt(share.origin.1).starts_with("on_abort")
    }

    /// Why `other` had the CPU at these times, and not `job`.
    fn right_of_way(&self, other: usize, job: usize, times: &[Range<f64>]) -> String {
        let time = times[times.len() / 2].start;
        let held = Vec::from_iter(self.held_by(other, time).map(|item| self.past.item_name(item)));
        // A recovery under way inherits too, where a more urgent job may not abort it.
        let may_be_raised = !held.is_empty() && (self.inherits() || self.protocol() == "two_phase_locking_hp");
        let why = match (self.compare(other, job, time), self.design.graph.database.scheduling) {
            (Ordering::Greater, Scheduling::Edf) => "has the earlier deadline",
            (Ordering::Greater, _) => "is more urgent",
            (Ordering::Equal, Scheduling::Fifo) => "was ready no later, and under `fifo` that is all that counts",
            (Ordering::Equal, Scheduling::RoundRobin) => "has its turn after each operation, under `round_robin`",
            (Ordering::Equal, _) if may_be_raised => "is at least as urgent",
            (Ordering::Equal, _) => "is as urgent, and came first or won the tie",
            (Ordering::Less, _) if self.is_mostly_unpreemptable(other, job, times) => {
                "is less urgent, but its operation cannot be preempted"
            }
            (Ordering::Less, _) if may_be_raised => {
                let items = listed(held.into_iter());
                return format!("is less urgent, but `{}` raises it while it holds {items}", self.protocol());
            }
            (Ordering::Less, _) => "is less urgent",
        };
        why.into()
    }

    /// Says what those did whom a job waited for. `chain` leads from the victim to that job.
    fn look_behind(&mut self, job: usize, share: &Share, chain: &mut Vec<usize>) -> Option<Root> {
        let is_for_a_cpu = matches!(share.doing, Doing::Ready | Doing::Preempted);
        let (blocker, times) = self.blockers(job, share).into_iter().next().filter(|_| !is_for_a_cpu)?;
        if chain.contains(&blocker) {
            if self.design.graph.database.on_deadlock != OnDeadlock::Wait || self.past.deadlock.is_empty() {
                return None;
            }
            self.say(
                None,
                format!(
                    "that is a deadlock: {} and {} wait for each other",
                    self.past.job_name(job),
                    self.past.job_name(blocker)
                ),
                None,
            );
            return Some(Root::Deadlock);
        }
        chain.push(blocker);
        let victim = chain[0];
        let shares = self.shares(blocker, &times);
        let inverted = shares.iter().find_map(|share| Some((share, self.third_job(blocker, share, chain)?)));
        let inverted = inverted.filter(|_| matches!(share.doing, Doing::Blocked(_)));
        let main = inverted.map(|(share, _)| share).or(shares.first())?;
        let [name, amount] = [self.past.job_name(blocker), self.time(total(&main.times))];
        self.say(
            None,
            format!("meanwhile {name} spends {amount} {}", self.spent(blocker, main, victim)),
            main.origin.1,
        );
        let Some((_, third)) = inverted else {
            return (chain.len() <= MAX_DEPTH).then(|| self.look_behind(blocker, main, chain)).flatten();
        };
        let [victim, third_name] = [victim, third].map(|job| self.past.job_name(job));
        let text = format!(
            "that is a priority inversion: {third_name} is less urgent than {victim}, yet holds it up through {name}"
        );
        self.say(None, text, self.actor_span(third));
        Some(Root::Inversion)
    }

    /// Whether the protocol makes a holder as urgent as those that it keeps waiting.
    fn inherits(&self) -> bool {
        ["priority_inheritance", "priority_ceiling", "immediate_ceiling"].contains(&self.protocol())
    }

    /// One that kept a holder off the CPU by its priority, and is less urgent than the victim.
    fn third_job(&self, holder: usize, share: &Share, chain: &[usize]) -> Option<usize> {
        let is_between = |(other, times): &(usize, Times)| {
            let time = times[0].start;
            !chain.contains(other)
                && self.compare(*other, chain[0], time).is_lt()
                && self.compare(*other, holder, time).is_ge()
        };
        let is_for_a_cpu = !self.inherits() && matches!(share.doing, Doing::Ready | Doing::Preempted);
        is_for_a_cpu.then(|| self.blockers(holder, share))?.into_iter().find(is_between).map(|(other, _)| other)
    }
}
