//! The demand of the jobs that a stretch waits for at its locks. There are several bounds on it, and none is always the
//! best.

use std::collections::{BTreeMap, BTreeSet};

use utran_graph::{ActorId, DataId, Scheduling};

use super::Term;
use super::analysis::Analysis;
use super::demand::{Cause, Demand, Frequency};
use super::locks::{Chains, End, Holder};
use super::releases::{Viewpoint, Visit};
use super::stretch::Stretch;
use super::tasks::{PoolId, StepId, UnitId};
use super::ticks::{Count, Interval, MANY, NEVER, ONCE, Ticks};
use super::work::Work;

/// How the time of a holder is charged to the job that waits.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Accounting {
    /// The job is charged the longest time for which the lock can be held, whatever delays the holder.
    HoldTimes,
    /// The job is charged the work of whoever ends its chain of waiting, and all that can keep those from a CPU. So
    /// what delays several of them is charged only once, and inherited urgency counts.
    Sections,
    /// This is the same with no [`Bystander`], whose longest operation may well lie within its section.
    WholeJobs,
}

/// What the waits of a stretch come to.
#[derive(Default)]
pub struct Blocking {
    pub charges: Vec<Demand>,
    /// The CPUs on which holders run for the stretch. Their time there is not among the charges.
    pub pools: BTreeMap<PoolId, Guests>,
}

/// The holders that run for a stretch on one pool.
#[derive(Clone, Copy)]
pub struct Guests {
    /// None is less urgent than this.
    pub level: i64,
    /// How often, for each job, one of them comes to want a CPU.
    pub entries: Count,
    pub bystander: Option<Bystander>,
}

/// A holder's task that is not ahead of the other holders on its CPU. The charges have all the time of its sections.
#[derive(Clone, Copy)]
pub struct Bystander {
    pub task: ActorId,
    /// Whether it can be ready while another of them is, and so can block that one as any less urgent task can.
    pub may_block: bool,
}

impl Analysis<'_> {
    /// Returns what the stretch's waits come to. The sections of `in_full` are charged with their time on a CPU too.
    pub fn blocking(
        &self,
        stretch: &Stretch,
        viewpoint: Viewpoint,
        accounting: Accounting,
        in_full: Option<ActorId>,
    ) -> Blocking {
        let requests = Vec::from_iter(self.suspending_requests(stretch));
        if requests.is_empty() || self.omits(Term::Blocking) {
            return Blocking::default();
        }
        let chains = match accounting {
            Accounting::HoldTimes => {
                Chains { may_hang: requests.iter().any(|(it, _)| self.locks.may_hang(*it)), ..Chains::default() }
            }
            Accounting::Sections | Accounting::WholeJobs => {
                self.locks.chains(requests.iter().map(|(request, _)| (*request, stretch.level)))
            }
        };
        let mut blocking = Blocking::default();
        if chains.may_hang {
            blocking.charges.push(Demand::charge(Cause::Deadlock, Ticks::UNBOUNDED, Frequency::ONCE));
            return blocking;
        }
        let pool_of = |holder: Holder| self.set.tasks[self.set.unit_of(holder.section).task].pool;
        let bystanders =
            if accounting == Accounting::Sections { self.bystanders(stretch, &chains) } else { BTreeMap::new() };
        // On one CPU, the time that a holder runs is among all that can have that CPU.
        let is_with_cpu = |holder: Holder| {
            let task = self.set.unit_of(holder.section).task;
            self.set.pools[pool_of(holder)] == ONCE
                && bystanders.get(&pool_of(holder)).is_none_or(|it| it.task != task)
                && in_full != Some(task)
        };
        let time_of = |holder: Holder| match accounting {
            Accounting::HoldTimes => self.hold_time(holder),
            Accounting::Sections | Accounting::WholeJobs if is_with_cpu(holder) => self.section(holder).off_cpu,
            Accounting::Sections | Accounting::WholeJobs => self.section(holder).length,
        };
        let can_run = |holder: &Holder| self.can_run(self.set.steps[holder.section].unit);
        let in_the_way = |request| Vec::from_iter(self.locks.holders(request).into_iter().filter(can_run));
        let direct = Vec::from_iter(requests.iter().map(|(request, times)| (*request, *times, in_the_way(*request))));

        // Those that can get ahead again and again are counted only by how often their tasks come.
        let indirect = chains.ends.iter().filter(|(holder, end)| end.is_indirect && can_run(holder));
        let mut unqueued = BTreeSet::from_iter(indirect.map(|(holder, _)| *holder));
        let entries = if unqueued.is_empty() { NEVER } else { MANY };
        for (holder, end) in chains.ends.iter().filter(|(holder, _)| can_run(holder)) {
            let first = Guests { level: end.urgency, entries, bystander: bystanders.get(&pool_of(*holder)).copied() };
            let guests = blocking.pools.entry(pool_of(*holder)).or_insert(first);
            guests.level = guests.level.min(end.urgency);
        }
        for (request, _, holders) in &direct {
            let priority = self.set.unit_of(*request).priority;
            // A rival that is alone lets go before it can ask again, and the lock is then handed on.
            let rivals = BTreeSet::from_iter(holders.iter().map(|holder| self.set.unit_of(holder.section).task));
            let workers: Count = rivals.into_iter().map(|rival| self.set.rival_workers(stretch.task, rival)).sum();
            if workers > ONCE || self.set.summary.waiters_ask_again {
                unqueued.extend(holders.iter().filter(|holder| self.locks.may_overtake(holder.section, priority)));
            }
        }
        for holder in &unqueued {
            blocking.pools.entry(pool_of(*holder)).and_modify(|guests| guests.entries = MANY);
        }
        blocking.charges.extend(self.sections_in_window(viewpoint, unqueued.iter().copied(), time_of));

        // Each worker of the others is ahead at most once for each request.
        let mut queued = BTreeMap::<ActorId, (Vec<Demand>, BTreeSet<Holder>)>::new();
        for (_, times, mut holders) in direct {
            holders.retain(|holder| !unqueued.contains(holder));
            let task_of = |holder: &Holder| self.set.unit_of(holder.section).task;
            for of_rival in holders.chunk_by(|one, other| task_of(one) == task_of(other)) {
                let (rival, pool) = (task_of(&of_rival[0]), pool_of(of_rival[0]));
                let each = times * self.set.rival_workers(stretch.task, rival);
                let work = of_rival.iter().map(|holder| self.section(*holder)).fold(Work::default(), Work::or);
                let entries = each * (ONCE + self.reentries(work, pool));
                blocking.pools.entry(pool).and_modify(|guests| guests.entries += entries);
                let longest = of_rival.iter().map(|holder| time_of(*holder)).max().unwrap_or_default();
                let (per_request, all) = queued.entry(rival).or_default();
                let cause = self.blocked_by(of_rival[0].section);
                per_request.push(Demand::charge(cause, longest, Frequency::Jobs { once: NEVER, each }));
                all.extend(of_rival);
            }
        }
        for (per_request, all) in queued.into_values() {
            let per_job = self.sections_in_window(viewpoint, all.into_iter(), time_of);
            blocking.charges.push(Demand::Least(vec![Demand::Sum(per_request), Demand::Sum(per_job)]));
        }
        blocking
    }

    /// Finds, for each single CPU, a holder's task that cannot be ahead of the other holders there, or of the stretch.
    fn bystanders(&self, stretch: &Stretch, chains: &Chains) -> BTreeMap<PoolId, Bystander> {
        let set = self.set;
        let mut ends = BTreeMap::<PoolId, Vec<(ActorId, &End)>>::new();
        for (holder, end) in chains.ends.iter().filter(|_| set.scheduling != Scheduling::Edf) {
            let task = set.unit_of(holder.section).task;
            ends.entry(set.tasks[task].pool).or_default().push((task, end));
        }
        let bystander = |pool: PoolId, ends: Vec<(ActorId, &End)>| {
            let (weakest, end) = *ends.iter().min_by_key(|(_, end)| end.urgency)?;
            let id = end.behind.filter(|it| set.tasks[*it].pool == pool).unwrap_or(weakest);
            let task = &set.tasks[id];
            // While the task is not the holder and does not wait itself, these are the urgencies that it runs against.
            let others = ends.iter().filter(|(holder, end)| *holder != id && end.behind != Some(id));
            let own = (pool == set.tasks[stretch.task].pool).then_some(stretch.level);
            let least = others.map(|(_, end)| end.urgency).chain(own).min();
            let is_one_job = set.pools[pool] == ONCE && task.copies * task.workers == ONCE;
            (is_one_job && least.is_none_or(|least| least > task.highest))
                .then_some((pool, Bystander { task: id, may_block: least.is_some() }))
        };
        ends.into_iter().filter_map(|(pool, ends)| bystander(pool, ends)).collect()
    }

    /// Lists the requests of the stretch whose waits can leave its CPU to work below its level. The other waits are
    /// absorbed: their time is among all that can have the CPU ahead of the stretch.
    pub fn suspending_requests(&self, stretch: &Stretch) -> impl Iterator<Item = (StepId, Count)> {
        stretch
            .requests
            .iter()
            .copied()
            .filter(|(request, _)| self.locks.facts[*request].keeps_cpu_at < Some(stretch.level))
    }

    /// Returns the time that the sections can take in a window. They come in the order of their steps.
    pub fn sections_in_window(
        &self,
        viewpoint: Viewpoint,
        holders: impl Iterator<Item = Holder>,
        time_of: impl Fn(Holder) -> Ticks,
    ) -> Vec<Demand> {
        let holders = Vec::from_iter(holders);
        self.meter.spend(16 * holders.len());
        let unit_of = |holder: &Holder| self.set.steps[holder.section].unit;
        let of_unit = |holders: &[Holder]| {
            let is_long = |holder: &&Holder| self.set.steps[holder.section].has_long_lock();
            // The long sections of an attempt all end together.
            let long = holders.iter().filter(is_long).map(|holder| time_of(*holder)).max().unwrap_or_default();
            let short: Ticks = holders.iter().filter(|holder| !is_long(holder)).map(|holder| time_of(*holder)).sum();
            let during =
                |it: &Holder| Interval { least: self.soonest(it.section), most: self.latest_release(it.section) };
            let unit = unit_of(&holders[0]);
            let visit = Visit {
                task: self.set.units[unit].task,
                cause: self.blocked_by(holders[0].section),
                amount: (long + short) * (self.recoveries(unit).retries + ONCE),
                during: holders.iter().map(during).reduce(Interval::hull).unwrap_or_default(),
            };
            (visit.amount > Ticks::ZERO).then(|| self.visits(viewpoint, visit, Ticks::UNBOUNDED))
        };
        holders.chunk_by(|one, other| unit_of(one) == unit_of(other)).filter_map(of_unit).collect()
    }

    /// Returns the most work that a holder does before it lets go.
    pub fn section(&self, Holder { section, is_victim }: Holder) -> Work {
        let step = &self.set.steps[section];
        match (step.has_long_lock(), is_victim) {
            (false, false) => step.work,
            (false, true) => Work::default(),
            (true, false) => step.rest + self.work_before_release(step.unit),
            (true, true) => self.set.commit(step.unit).or(self.work_before_release(step.unit)),
        }
    }

    pub fn blocked_by(&self, section: StepId) -> Cause {
        let data = self.set.steps[section].lock.map_or(DataId::default(), |lock| lock.access.data);
        Cause::Blocked(self.set.unit_of(section).task, data)
    }

    /// Returns the longest time from when a request finds the holder in its way until that lets go.
    fn hold_time(&self, Holder { section, is_victim }: Holder) -> Ticks {
        let hold = self.estimate.steps[section].hold;
        if !is_victim {
            return hold;
        }
        let unit = self.set.steps[section].unit;
        let commits = self.set.units[unit].steps.clone().filter(|step| self.set.steps[*step].action.commits());
        let committing = commits.map(|step| self.estimate.steps[step].span).max().unwrap_or_default();
        hold.min(committing.max(self.time_before_release(unit, self.estimate.units[unit].recovery)))
    }

    /// Returns for how long after an abort the unit can keep its locks, if it recovers within this time.
    pub fn time_before_release(&self, unit: UnitId, recovery: Ticks) -> Ticks {
        if self.work_before_release(unit) == Work::default() { Ticks::ZERO } else { recovery }
    }
}
