//! The demand of the jobs that can have a CPU while a stretch, or a holder that it waits for, wants one.

use utran_graph::{ActorId, Scheduling};
use utran_patterns::{Ceilings, Inheritance};

use super::Term;
use super::analysis::Analysis;
use super::blocking::Bystander;
use super::demand::{Cause, Demand, Frequency};
use super::locks::{Holder, LEAST_URGENT, Urgency};
use super::releases::{Viewpoint, Visit};
use super::tasks::{PoolId, Role, StepId, UnitId};
use super::ticks::{Count, Interval, MANY, NEVER, ONCE, Ticks};
use super::work::Work;

/// The need of a stretch for the CPUs of one pool.
pub struct Claim {
    pub viewpoint: Viewpoint,
    pub pool: PoolId,
    /// Work of at least this urgency can be ahead.
    pub level: i64,
    /// How often the pool is wanted anew. Before each entry, less urgent jobs can have started something that must then
    /// be waited for.
    pub entries: Times,
    /// How often a job gets in line for the pool, behind its equals.
    pub turns: Times,
    /// A task that counts as less urgent, whatever its priority.
    pub bystander: Option<Bystander>,
    /// Whether the job's waits for locks are all charged elsewhere, with what it then makes others inherit.
    pub lends_nothing: bool,
    pub window: Opening,
}

/// How often something happens in a window: so many times in all, and so many more for each job of the task.
#[derive(Clone, Copy)]
pub struct Times {
    pub once: Count,
    pub each_job: Count,
}

/// Where a window starts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Opening {
    /// It starts with the stretch.
    AtStretch,
    /// It starts with the busy period, when no job of the task, and none of a punctual rival on its CPU, is unfinished.
    AtBusyPeriod,
}

/// The demand on a pool, and what is known of the operations that block in it.
pub struct Interference {
    pub demand: Demand,
    /// For a job with a lesser offset, the demand has an operation that must have started before the window did.
    pub is_blocked_below: Ticks,
}

/// What one rival can do to a claim.
#[derive(Default)]
struct Rival {
    /// Its work that is as urgent as the claim.
    urgent: Vec<Demand>,
    /// Its less urgent work that runs at the urgency of a lock.
    raised: Option<Blocker>,
    /// Its less urgent operations, if they cannot be preempted.
    operation: Option<Blocker>,
    /// What an operation adds at each entry, if its longest raised section has been charged.
    operation_beyond: Option<Demand>,
}

/// Two bounds on less urgent work that is waited for.
struct Blocker {
    /// It is waited for once each time that the pool is wanted anew.
    per_entry: Demand,
    /// It is waited for no more often than it is done.
    per_job: Option<Demand>,
}

impl Times {
    pub fn is_once(self) -> bool {
        self.once == ONCE && self.each_job == NEVER
    }

    fn for_each_of(self, workers: Count) -> Frequency {
        Frequency::Jobs { once: self.once * workers, each: self.each_job * workers }
    }
}

impl Blocker {
    fn demand(self) -> Demand {
        match self.per_job {
            Some(per_job) => Demand::Least(vec![self.per_entry, per_job]),
            None => self.per_entry,
        }
    }

    /// Returns the demand of blockers of which only one can be in the way at each entry.
    fn one_at_a_time(blockers: Vec<Self>, claim: &Claim) -> Demand {
        if claim.entries.is_once() {
            return Demand::Most(blockers.into_iter().map(Self::demand).collect());
        }
        let longest = Demand::Most(blockers.iter().map(|blocker| blocker.per_entry.clone()).collect());
        Demand::Least(vec![longest, Demand::Sum(blockers.into_iter().map(Self::demand).collect())])
    }
}

impl Analysis<'_> {
    pub fn interference(&self, claim: &Claim) -> Interference {
        let (task, cpus) = (claim.viewpoint.task, self.set.pools[claim.pool]);
        let tasks = self.tasks_of_pools[claim.pool].iter().copied();
        let tasks = tasks.filter(|rival| cpus != MANY && self.set.rival_workers(task, *rival) > NEVER);
        self.meter.spend(8 * self.tasks_of_pools[claim.pool].len());
        if cpus != ONCE {
            let with_workers = |id| {
                let Rival { mut urgent, raised, operation, operation_beyond: _ } = self.rival(claim, id);
                urgent.extend(raised.into_iter().chain(operation).map(Blocker::demand));
                (self.set.rival_workers(task, id), Demand::Sum(urgent))
            };
            let rivals = Vec::from_iter(tasks.map(with_workers));
            let demand = if rivals.is_empty() { Demand::NONE } else { Demand::Shared { cpus, rivals } };
            return Interference { demand: self.with_platform(demand, claim), is_blocked_below: Ticks::ZERO };
        }
        let (mut all, mut raised, mut operations, mut beyond) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        let mut is_blocked_below = Ticks::ZERO;
        for id in tasks {
            let rival = self.rival(claim, id);
            if rival.operation.is_some() {
                is_blocked_below = is_blocked_below.max(self.blocks_below(claim, id));
            }
            all.extend(rival.urgent);
            raised.extend(rival.raised);
            operations.extend(rival.operation);
            beyond.extend(rival.operation_beyond);
        }
        // A job that is in an operation at an entry is either in its raised section, or will not get to that.
        let has_both =
            !self.set.has_thresholds && !raised.is_empty() && !operations.is_empty() && !self.has_ceilings(claim.pool);
        let together =
            has_both.then(|| raised.iter().map(|it| it.per_entry.clone()).chain([Demand::Most(beyond)]).collect());
        let mut apart = Vec::new();
        match self.set.summary.ceilings {
            Ceilings::BlockRequests if self.has_ceilings(claim.pool) => {
                apart.push(Blocker::one_at_a_time(raised, claim))
            }
            Ceilings::RaiseHolders if self.has_ceilings(claim.pool) => operations.extend(raised),
            // A lock can be handed from one less urgent job to the next, so each can block.
            Ceilings::None
            | Ceilings::Unknown
            | Ceilings::BlockRequests
            | Ceilings::RaiseHolders
            | Ceilings::ByRequest => {
                apart.extend(raised.into_iter().map(Blocker::demand));
            }
        }
        // A lock can raise one job past the threshold of another, and then both are in the way.
        if self.set.has_thresholds && self.set.summary.raises_some_holder() != Some(false) && self.locks.has_requests()
        {
            apart.extend(operations.drain(..).map(Blocker::demand));
        }
        apart.push(Blocker::one_at_a_time(operations, claim));
        all.push(Demand::Least([apart].into_iter().chain(together).map(Demand::Sum).collect()));
        Interference { demand: self.with_platform(Demand::Sum(all), claim), is_blocked_below }
    }

    /// Adds the time for which the pool is closed, and a context switch that is still owed when the window starts.
    fn with_platform(&self, demand: Demand, claim: &Claim) -> Demand {
        if self.set.switch == Ticks::ZERO && self.set.major_frames[claim.pool].is_none() {
            return demand;
        }
        let owed = Demand::charge(Cause::Switch, self.set.switch, Frequency::ONCE);
        Demand::Sum(vec![demand, owed, self.blackouts(claim.pool, claim.viewpoint)])
    }

    /// Returns whether ceilings let only one less urgent job on the pool be in a raised section at a time.
    fn has_ceilings(&self, pool: PoolId) -> bool {
        self.locks.is_calm[pool] && self.set.summary.ceilings != Ceilings::None
    }

    /// Returns how often work on this pool has to get in line again, besides at its start and after waits for locks.
    pub fn reentries(&self, work: Work, pool: PoolId) -> Count {
        let has_one_cpu = self.set.pools[pool] == ONCE;
        let can_rise = self.set.summary.raises_some_holder() != Some(false);
        match self.set.scheduling {
            // On another CPU, a less urgent job can take a lock at any time, and then rise above this work.
            _ if !has_one_cpu && self.set.is_preemptive && (can_rise || self.set.has_thresholds) => MANY,
            Scheduling::FixedPriority | Scheduling::Edf | Scheduling::Fifo if has_one_cpu => work.suspensions,
            Scheduling::FixedPriority | Scheduling::Edf | Scheduling::Fifo | Scheduling::RoundRobin => {
                work.suspensions + work.operations
            }
        }
    }

    /// Returns whether the window starts when no job of the rival is unfinished, so that none is carried into it.
    pub fn is_punctual(&self, claim: &Claim, rival: ActorId) -> bool {
        let level = claim.bystander.map_or(claim.level, |it| claim.level.max(self.set.tasks[it.task].highest + 1));
        claim.window == Opening::AtBusyPeriod
            && claim.pool == self.set.tasks[claim.viewpoint.task].pool
            && self.keeps_cpu_busy(rival, level)
            && !(self.set.scheduling == Scheduling::Edf && self.may_reorder(rival))
    }

    fn rival(&self, claim: &Claim, id: ActorId) -> Rival {
        let task = &self.set.tasks[id];
        let is_by_deadline = self.is_by_deadline(claim);
        let mut rival = Rival::default();
        let stands_by = match claim.bystander.filter(|it| it.task == id) {
            Some(Bystander { may_block: false, .. }) => return rival,
            bystander => bystander.is_some(),
        };
        if task.highest >= claim.level && !stands_by && !(is_by_deadline && task.deadline.is_none()) {
            rival.urgent = self.urgent_work(claim, id);
        }
        let blocks_below = self.blocks_below(claim, id);
        if (task.lowest >= claim.level && !is_by_deadline && !stands_by)
            || blocks_below <= Ticks::ZERO
            || self.omits(Term::Blocking)
        {
            return rival;
        }
        let less_urgent = || {
            self.units_of(id).filter(|unit| is_by_deadline || stands_by || self.set.units[*unit].priority < claim.level)
        };
        let per_entry = |cause, amount, workers| match blocks_below.is_bounded() {
            true => Demand::charge(cause, amount, Frequency::Before { times: workers, offset: blocks_below }),
            false => Demand::charge(cause, amount, claim.entries.for_each_of(workers)),
        };
        // One entry into a busy period costs the same however seldom the rival comes.
        let needs_rate = claim.window == Opening::AtStretch || !claim.entries.is_once();
        let workers = self.set.rival_workers(claim.viewpoint.task, id);
        let has_one_cpu = self.set.pools[claim.pool] == ONCE;

        let sections = Vec::from_iter(less_urgent().flat_map(|unit| self.raised_sections(unit, claim)));
        let cpu_of = |holder| self.raised_time(holder);
        let mut whole_section = Ticks::ZERO;
        if let Some(longest) = sections.iter().copied().max_by_key(|holder| cpu_of(*holder)) {
            let rises_later = self.set.summary.inheritance == Inheritance::InRecovery;
            whole_section = if rises_later { Ticks::ZERO } else { cpu_of(longest) };
            let workers = if self.has_ceilings(claim.pool) { ONCE } else { workers };
            let per_job = || Demand::Sum(self.sections_in_window(claim.viewpoint, sections.into_iter(), cpu_of));
            let per_entry = per_entry(self.blocked_by(longest.section), cpu_of(longest), workers);
            rival.raised = Some(Blocker { per_entry, per_job: needs_rate.then(per_job) });
        }
        let can_block = !self.set.is_preemptive || task.threshold.is_some_and(|threshold| threshold >= claim.level);
        let longest = less_urgent().filter(|_| can_block).map(|unit| self.longest_blocking(unit)).max();
        if let Some(longest) = longest.filter(|longest| *longest > Ticks::ZERO) {
            let cause = Cause::Operation(id);
            let per_job = || self.visits(claim.viewpoint, self.cpu_visit(id, cause, less_urgent()), Ticks::UNBOUNDED);
            rival.operation_beyond = Some(per_entry(cause, (longest - whole_section).max(Ticks::ZERO), ONCE));
            let per_entry = per_entry(cause, longest, if has_one_cpu { ONCE } else { workers });
            rival.operation = Some(Blocker { per_entry, per_job: needs_rate.then(per_job) });
        }
        rival
    }

    fn urgent_work(&self, claim: &Claim, id: ActorId) -> Vec<Demand> {
        let (viewpoint, rival, assumed) = (claim.viewpoint, &self.set.tasks[id], &self.estimate.tasks[id]);
        let cause = Cause::Preempted(id);
        let due = self.due(claim, id);
        let during = Interval { least: rival.jitter.least, most: assumed.response };
        let whole = Visit { task: id, cause, amount: assumed.work.cpu, during };
        let or_by_events = |visit: Visit, of_jobs: &dyn Fn(Visit) -> Demand| match self.work_by_events(id) {
            Some((amount, restarts)) => {
                Demand::Least(vec![of_jobs(visit), Demand::Sum(vec![of_jobs(Visit { amount, ..visit }), restarts])])
            }
            None => of_jobs(visit),
        };
        if self.is_punctual(claim, id) {
            // A job that stays in line is ahead of all equals that come after it.
            let is_behind_later = rival.highest == claim.level
                && matches!(self.set.scheduling, Scheduling::FixedPriority | Scheduling::Fifo)
                && claim.turns.is_once()
                && !self.has_backlog(viewpoint.task);
            let lead =
                if is_behind_later { self.spread(id) } else { due + rival.jitter.most + assumed.arrivals.lag.width() };
            let amount = if rival.expiry.is_some() { whole.amount.min(during.width()) } else { whole.amount };
            return vec![or_by_events(Visit { amount, ..whole }, &|visit| {
                self.fresh_visits(viewpoint.task, visit, lead)
            })];
        }
        let with = |is_wanted: fn(i64, i64) -> bool| {
            let mut units =
                self.units_of(id).filter(move |unit| is_wanted(self.set.units[*unit].priority, claim.level));
            match rival.lowest == rival.highest {
                true => units.next().map(|_| whole),
                false => units.clone().next().map(|_| self.cpu_visit(id, cause, units)),
            }
        };
        let per_job = |visit| match rival.lowest == rival.highest {
            true => or_by_events(visit, &|visit| self.visits(viewpoint, visit, due)),
            false => self.visits(viewpoint, visit, due),
        };
        let above = with(|priority, level| priority > level).map(per_job);
        let equal = with(|priority, level| priority == level).map(|visit| {
            let per_job = per_job(visit);
            if claim.window == Opening::AtBusyPeriod || self.set.scheduling == Scheduling::Edf {
                return per_job;
            }
            // Each worker of an equal is ahead once, until it has to get in line again. It can also rise by a lock.
            let sections = self.units_of(id).flat_map(|unit| self.raised_sections(unit, claim));
            let raised = sections.map(|holder| self.raised_time(holder)).max().unwrap_or_default();
            let each_turn = claim.turns.for_each_of(self.set.rival_workers(viewpoint.task, id));
            Demand::Least(vec![per_job, Demand::charge(cause, assumed.burst + raised, each_turn)])
        });
        above.into_iter().chain(equal).collect()
    }

    fn is_by_deadline(&self, claim: &Claim) -> bool {
        self.set.scheduling == Scheduling::Edf && claim.level != LEAST_URGENT
    }

    /// Returns how long after the start of the window, plus its offset, a job of the rival can have its nominal release
    /// and still be as urgent as the claim.
    fn due(&self, claim: &Claim, rival: ActorId) -> Ticks {
        let task = &self.set.tasks[claim.viewpoint.task];
        let jitter = match claim.window {
            Opening::AtStretch => Ticks::ZERO,
            Opening::AtBusyPeriod => task.jitter.most,
        };
        match task.deadline.zip(self.set.tasks[rival].deadline).filter(|_| self.is_by_deadline(claim)) {
            Some((own, other)) => own - other - jitter,
            None => Ticks::UNBOUNDED,
        }
    }

    /// Returns the offset below which a less urgent job of the rival can block.
    ///
    /// Under EDF such a job was released before the busy period, and yet has a later deadline. A blocker may only drop
    /// out at the very offset from which its whole job counts, or the demand could fall as the offset grows.
    fn blocks_below(&self, claim: &Claim, rival: ActorId) -> Ticks {
        let due = self.due(claim, rival);
        if !due.is_bounded() || claim.window == Opening::AtStretch || !claim.entries.is_once() {
            return Ticks::UNBOUNDED;
        }
        let task = &self.set.tasks[rival];
        let is_simple = self.is_punctual(claim, rival)
            && task.workers == ONCE
            && task.jitter.most + self.spread(rival) == Ticks::ZERO;
        if due >= Ticks::ZERO || is_simple { Ticks::ZERO - due } else { Ticks::UNBOUNDED }
    }

    /// Lists the sections of the unit in which it can be as urgent as the claim.
    fn raised_sections(&self, unit: UnitId, claim: &Claim) -> impl Iterator<Item = Holder> {
        let is_victim = self.set.summary.inheritance == Inheritance::InRecovery;
        let steps = self.set.units[unit].steps.clone();
        let can_rise = self.set.summary.raises_some_holder() != Some(false);
        let ceiling = |it: Urgency| if claim.lends_nothing { it.without(claim.viewpoint.task) } else { it.greatest };
        let is_raised = move |step: &StepId| {
            self.set.steps[*step].lock.is_some() && ceiling(self.locks.facts[*step].ceiling) >= claim.level
        };
        // Only an immediate compensation inherits for all of its sections.
        let is_victim = is_victim && !matches!(self.set.units[unit].role, Role::Immediate(_));
        can_rise
            .then_some(steps)
            .into_iter()
            .flatten()
            .filter(is_raised)
            .map(move |section| Holder { section, is_victim })
    }

    fn raised_time(&self, holder: Holder) -> Ticks {
        let (unit, task) = (self.set.steps[holder.section].unit, self.set.unit_of(holder.section).task);
        let section = if holder.is_victim { self.work_before_release(unit).cpu } else { self.section(holder).cpu };
        // A job that keeps its CPU goes on after its section.
        section
            + self.set.switch
            + if self.set.tasks[task].keeps_its_cpu { self.estimate.tasks[task].burst } else { Ticks::ZERO }
    }

    /// Returns the longest time for which the unit can keep a CPU from more urgent work, once it has got that.
    fn longest_blocking(&self, unit: UnitId) -> Ticks {
        let task = self.set.units[unit].task;
        let keeps_its_cpu = self.set.tasks[task].keeps_its_cpu;
        self.set.switch + if keeps_its_cpu { self.estimate.tasks[task].burst } else { self.longest_operation(unit) }
    }

    fn longest_operation(&self, unit: UnitId) -> Ticks {
        let undoes = self.set.units[unit].undo.operations > NEVER && self.recoveries(unit).rolls_back;
        self.longest_operations[unit].max(if undoes { self.set.undo } else { Ticks::ZERO })
    }

    fn units_of(&self, task: ActorId) -> impl Iterator<Item = UnitId> + Clone {
        self.set.tasks[task].units.clone().filter(|unit| self.can_run(*unit))
    }

    /// Returns the time on a CPU of some of the units of a task.
    fn cpu_visit(&self, task: ActorId, cause: Cause, units: impl Iterator<Item = UnitId>) -> Visit {
        let of_unit = |unit: UnitId| {
            let assumed = &self.estimate.units[unit];
            (assumed.work.cpu, Interval { least: self.soonest_starts[unit], most: assumed.end })
        };
        let all = units.map(of_unit).reduce(|(sum, all), (amount, during)| (sum + amount, all.hull(during)));
        let (amount, during) = all.unwrap_or_default();
        Visit { task, cause, amount, during }
    }
}
