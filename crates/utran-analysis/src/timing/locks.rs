//! Who can wait for whom, which follows from the text and the protocol's summary whatever the times are.
//!
//! A step that asks for a lock is a *request*, and what its job does while it has that lock is the step's *section*. A
//! job that waits does so for a holder, who may wait for another. The chain ends at a job that does not wait.

mod facts;

use std::collections::BTreeMap;

use utran_graph::{ActorId, DataId, OnDeadlock, Scheduling, TiVec};
use utran_patterns::{Ceilings, Inheritance, Mode, Waiting};

use super::meter::Meter;
use super::tasks::{Lock, Role, StepId, TaskSet, UnitId};
use super::ticks::NEVER;

/// A design with more pairs of requests to compare than this is refused.
const MAX_PAIRS: usize = 20_000_000;

/// To follow a chain of waiting to one more request costs this much.
const WORK_OF_LINK: usize = 40;

/// The urgency of a job that every other may be ahead of.
pub const LEAST_URGENT: i64 = i64::MIN;

pub struct Locks<'a> {
    set: &'a TaskSet<'a>,
    pub meter: &'a Meter<'a>,
    requests: Vec<StepId>,
    requests_on: TiVec<DataId, Vec<StepId>>,
    /// There is one for each step, and it means something for the requests.
    pub facts: Vec<Facts>,
    /// For each pool, this says that it is one CPU that always runs a job for which another waits, or more urgent work.
    pub is_calm: Vec<bool>,
}

#[derive(Clone, Default)]
pub struct Facts {
    /// Whether the request can find another job in its way.
    pub may_wait: bool,
    /// For as long as the request waits, the job's own CPU is busy with work that is at least this urgent. It is `None`
    /// if a holder can be elsewhere.
    pub keeps_cpu_at: Option<i64>,
    /// Whether the request can be on a cycle of waiting while its job holds a lock.
    pub is_on_cycle: bool,
    /// The greatest urgency that the job can have while it asks.
    urgency: Urgency,
    /// The greatest urgency that this lock can give its holder.
    pub ceiling: Urgency,
    /// Whether some job can read the item under a long lock, and then write it.
    has_upgrades: bool,
}

/// A bound on an urgency that can be inherited.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Urgency {
    pub greatest: i64,
    /// The task whose priority that is.
    source: ActorId,
    /// The bound while no job of that task waits.
    without_source: i64,
}

impl Urgency {
    /// Returns the bound while no job of this task waits for a lock.
    pub fn without(self, task: ActorId) -> i64 {
        if task == self.source { self.without_source } else { self.greatest }
    }

    fn or(self, other: Self) -> Self {
        let (top, next) = if other.greatest > self.greatest { (other, self) } else { (self, other) };
        Self { without_source: top.without_source.max(next.without(top.source)), ..top }
    }
}

/// What can be in the way of a request.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Holder {
    pub section: StepId,
    /// Whether the holder is aborted, so that only its commit or its recovery is waited for.
    pub is_victim: bool,
}

impl<'a> Locks<'a> {
    /// Returns nothing if there are too many pairs of requests to compare.
    pub fn new(set: &'a TaskSet<'a>, meter: &'a Meter) -> Option<Self> {
        let requests = Vec::from_iter((0..set.steps.len()).filter(|step| set.steps[*step].lock.is_some()));
        let mut requests_on = TiVec::from(vec![Vec::new(); set.graph.data.len()]);
        for (step, lock) in requests.iter().filter_map(|step| Some((*step, set.steps[*step].lock?))) {
            requests_on[lock.access.data].push(step);
        }
        let facts = vec![Facts::default(); set.steps.len()];
        let mut locks = Self { set, meter, requests, requests_on, facts, is_calm: Vec::new() };
        let pairs = |request: &StepId| locks.candidates(*request).len() + set.unit_of(*request).steps.len();
        if locks.requests.iter().map(pairs).sum::<usize>() > MAX_PAIRS {
            return None;
        }
        locks.find_ceilings();
        locks.find_waits();
        locks.find_inherited_urgencies();
        locks.find_cycles();
        locks.find_absorbed_waits();
        Some(locks)
    }

    /// Lists the requests of other jobs that may be for the same item, each with its lock.
    pub fn rivals(&self, request: StepId) -> impl Iterator<Item = (StepId, Lock<'a>)> {
        let task = self.set.unit_of(request).task;
        let is_of_rival = move |step: StepId| self.set.rival_workers(task, self.set.unit_of(step).task) > NEVER;
        self.on_same_item(request).filter(move |(step, _)| is_of_rival(*step))
    }

    pub fn has_requests(&self) -> bool {
        !self.requests.is_empty()
    }

    /// Returns a task that can wait for a holder in another partition, or outside its own, if there is one.
    pub fn across_partitions(&self) -> Option<ActorId> {
        let partition = |step: StepId| self.set.tasks[self.set.unit_of(step).task].actor.placement.partition;
        let pool = |step: StepId| self.set.tasks[self.set.unit_of(step).task].pool;
        let crosses = |request: &&StepId| {
            let is_apart =
                |other: StepId| pool(other) != pool(**request) && partition(other).or(partition(**request)).is_some();
            self.holders(**request).iter().any(|holder| is_apart(holder.section))
        };
        let mut requests = self.requests.iter().filter(|_| self.set.major_frames.iter().any(Option::is_some));
        requests.find(crosses).map(|request| self.set.unit_of(*request).task)
    }

    /// Lists the sections that the request may have to wait for. To spin is a part of a step's own work.
    pub fn holders(&self, request: StepId) -> Vec<Holder> {
        let set = self.set;
        let asker = set.unit_of(request);
        self.meter.spend(16 * self.candidates(request).len());
        let Some(lock) =
            set.steps[request].lock.filter(|_| set.summary.waiting != Waiting::Never && !set.steps[request].spins())
        else {
            return Vec::new();
        };
        if set.summary.ceilings == Ceilings::BlockRequests {
            let is_obstacle = |section: &StepId| {
                self.facts[*section].ceiling.greatest >= asker.priority
                    && set.rival_workers(asker.task, set.unit_of(*section).task) > NEVER
            };
            let obstacles = self.requests.iter().copied().filter(is_obstacle);
            return obstacles.map(|section| Holder { section, is_victim: false }).collect();
        }
        // A reader also waits for other readers, if a writer that waits for them is ahead of it.
        if !self.rivals(request).any(|(_, other)| lock.conflicts_with(&other)) {
            return Vec::new();
        }
        // Nobody is aborted while one of the holders is as urgent, so a less urgent reader can go on beside it.
        let is_urgent = |section: StepId| set.unit_of(section).priority >= asker.priority;
        let has_urgent_reader =
            self.rivals(request).any(|(section, other)| other.mode == Mode::Shared && is_urgent(section));
        let holder = |(section, other): (StepId, Lock)| {
            let is_shielded = matches!(set.unit_of(section).role, Role::Immediate(_));
            let is_spared = is_shielded || is_urgent(section) || other.mode == Mode::Shared && has_urgent_reader;
            Holder { section, is_victim: self.aborts_the_less_urgent(request) && !is_spared }
        };
        self.rivals(request).map(holder).collect()
    }

    /// Returns every holder that can end a chain of waiting from these requests, with the least urgency that it then
    /// has. Each request comes with the urgency of its job.
    pub fn chains(&self, requests: impl IntoIterator<Item = (StepId, i64)>) -> Chains {
        let mut chains = Chains::default();
        let mut asked = BTreeMap::new();
        let mut pending = Vec::from_iter(requests.into_iter().map(|(request, urgency)| (request, urgency, false)));
        while let Some((request, urgency, is_nested)) = pending.pop() {
            self.meter.spend(WORK_OF_LINK);
            if !self.facts[request].may_wait || asked.get(&(request, is_nested)).is_some_and(|was| *was <= urgency) {
                continue;
            }
            asked.insert((request, is_nested), urgency);
            chains.may_hang |= self.may_hang(request);
            let writers = self.writers_ahead(request);
            for holder in self.holders(request) {
                let writers = writers.filter(|_| !self.conflict(request, holder.section));
                let urgency =
                    self.urgency_of(holder, request, writers.map_or(urgency, |(least, _)| least.max(urgency)));
                let behind = writers.and_then(|(_, only)| only);
                let known = chains.ends.entry(holder).or_insert(End { urgency: i64::MAX, is_indirect: false, behind });
                known.behind = known.behind.filter(|it| Some(*it) == behind);
                known.is_indirect |= is_nested;
                if urgency < known.urgency {
                    known.urgency = urgency;
                    pending.extend(self.nested_requests(holder).map(|nested| (nested, urgency, true)));
                }
            }
        }
        chains
    }

    /// A reader waits for another only while a writer waits for it too. Under inheritance, this returns the least
    /// priority of such a writer, and its task if that can only be one.
    fn writers_ahead(&self, request: StepId) -> Option<(i64, Option<ActorId>)> {
        let summary = self.set.summary;
        let inherits = summary.inheritance == Inheritance::Always && summary.ceilings == Ceilings::None;
        let is_fixed = self.set.scheduling == Scheduling::FixedPriority;
        let writers = self.rivals(request).filter(|(other, _)| inherits && is_fixed && self.conflict(request, *other));
        let writers = writers.map(|(writer, _)| self.set.unit_of(writer)).map(|unit| (unit.priority, Some(unit.task)));
        writers.reduce(|(least, only), (priority, task)| (least.min(priority), only.filter(|it| Some(*it) == task)))
    }

    fn conflict(&self, one: StepId, other: StepId) -> bool {
        self.set.steps[one].lock.zip(self.set.steps[other].lock).is_some_and(|(one, other)| one.conflicts_with(&other))
    }

    /// Returns whether the request can wait for ever, in a deadlock that is not broken.
    pub fn may_hang(&self, request: StepId) -> bool {
        match self.set.graph.database.on_deadlock {
            OnDeadlock::Abort => false,
            OnDeadlock::Wait => self.facts[request].is_on_cycle,
        }
    }

    /// Returns whether the job that makes the request can be aborted to break a deadlock. The victim is the least
    /// urgent job on the cycle, and may just be queued ahead of one that holds a lock.
    pub fn may_be_victim(&self, request: StepId) -> bool {
        let set = self.set;
        let asker = set.unit_of(request);
        let is_near_cycle = || self.on_same_item(request).any(|(other, _)| self.facts[other].is_on_cycle);
        let is_as_strong = |other: &StepId| {
            let rival = set.unit_of(*other);
            self.facts[*other].is_on_cycle
                && set.rival_workers(asker.task, rival.task) > NEVER
                && (rival.priority >= asker.priority || matches!(rival.role, Role::Immediate(_)))
        };
        match set.graph.database.on_deadlock {
            OnDeadlock::Abort => {
                self.facts[request].may_wait && is_near_cycle() && self.requests.iter().any(is_as_strong)
            }
            OnDeadlock::Wait => false,
        }
    }

    /// Returns whether a request can get ahead of a job of this priority that has asked before it.
    pub fn may_overtake(&self, request: StepId, priority: i64) -> bool {
        self.set.scheduling == Scheduling::Edf
            || self.set.summary.waiters_ask_again
            || self.facts[request].urgency.greatest > priority
    }

    /// Returns the greatest urgency that a job can have when it starts this step.
    pub fn greatest_urgency(&self, step: StepId) -> i64 {
        let raised = self.held_at(step).map(|(held, _)| self.facts[held].ceiling.greatest);
        raised.fold(self.set.unit_of(step).priority, i64::max)
    }

    /// Lists the requests that a holder can make before it lets go.
    fn nested_requests(&self, Holder { section, is_victim }: Holder) -> impl Iterator<Item = StepId> {
        let set = self.set;
        let step = &set.steps[section];
        let is_long = step.has_long_lock();
        let own = (is_long && !is_victim).then(|| section + 1..set.units[step.unit].steps.end);
        let compensations = set.immediate_compensations(step.unit).filter(move |_| is_long);
        let steps = own.into_iter().chain(compensations.map(|unit| set.units[unit].steps.clone())).flatten();
        steps.filter(|step| set.steps[*step].lock.is_some())
    }

    /// Returns whether the holder can leave its CPU of its own accord before it lets go.
    fn suspends(&self, Holder { section, is_victim }: Holder) -> bool {
        let set = self.set;
        let step = &set.steps[section];
        let in_compensation = || set.immediate_compensations(step.unit).any(|unit| set.attempt(unit).suspends());
        match (step.has_long_lock(), is_victim) {
            (false, _) => step.work.suspends(),
            (true, false) => step.rest.suspends() || in_compensation(),
            (true, true) => set.commit(step.unit).suspends() || in_compensation(),
        }
    }

    /// Returns the least urgency of a holder while a request of this urgency waits for it.
    fn urgency_of(&self, holder: Holder, request: StepId, urgency: i64) -> i64 {
        let set = self.set;
        let is_edf = set.scheduling == Scheduling::Edf;
        let own = if is_edf { LEAST_URGENT } else { set.unit_of(holder.section).priority };
        // Under EDF a holder is either more urgent, or a victim. A victim inherits, unless it is committing.
        let is_urgent_or_recovers = set.summary.inheritance == Inheritance::InRecovery
            && (holder.is_victim || is_edf && self.aborts_the_less_urgent(request))
            && set.commit(set.steps[holder.section].unit).operations == NEVER;
        if set.summary.ceilings == Ceilings::ByRequest {
            let lent = set.steps[request].own_ceiling().is_none().then_some(urgency);
            lent.into_iter().chain(set.steps[holder.section].own_ceiling()).fold(own, i64::max)
        } else if set.summary.inheritance == Inheritance::Always || is_urgent_or_recovers {
            own.max(urgency)
        } else if set.summary.ceilings == Ceilings::RaiseHolders {
            own.max(set.unit_of(request).priority)
        } else {
            own
        }
    }

    /// Returns whether the request waits only for holders that are as urgent, or cannot be aborted. An upgrade spoils
    /// that: it goes to the front of the queue and waits for anyone.
    fn aborts_the_less_urgent(&self, request: StepId) -> bool {
        self.set.summary.waiting == Waiting::ForUrgent && !self.facts[request].has_upgrades
    }

    fn candidates(&self, request: StepId) -> &[StepId] {
        match self.set.steps[request].lock {
            Some(lock) if self.set.summary.ceilings != Ceilings::BlockRequests => &self.requests_on[lock.access.data],
            Some(_) | None => &self.requests,
        }
    }

    /// Lists the requests that may be for the same item, this one included, each with its lock.
    fn on_same_item(&self, request: StepId) -> impl Iterator<Item = (StepId, Lock<'a>)> {
        self.set.steps[request].lock.into_iter().flat_map(|own| {
            let on_data = self.requests_on[own.access.data].iter();
            let locks = on_data.filter_map(|step| Some((*step, self.set.steps[*step].lock?)));
            locks.filter(move |(_, other)| own.access.overlaps(other.access))
        })
    }

    /// Lists the long locks that the job can have when it makes the request.
    fn held_at(&self, request: StepId) -> impl Iterator<Item = (StepId, Lock<'a>)> {
        let set = self.set;
        let unit = set.unit_of(request);
        let taken_over: Option<UnitId> = if let Role::Immediate(owner) = unit.role { Some(owner) } else { None };
        let before = taken_over.into_iter().flat_map(|owner| set.units[owner].steps.clone());
        let steps = before.chain(unit.steps.start..request);
        steps.filter_map(|step| Some((step, set.steps[step].lock.filter(|lock| lock.is_long)?)))
    }
}

/// The chains of waiting that can start from some requests.
#[derive(Default)]
pub struct Chains {
    pub ends: BTreeMap<Holder, End>,
    /// Whether a chain can run into a deadlock that is not broken.
    pub may_hang: bool,
}

/// What is known of a holder while it ends a chain of waiting.
pub struct End {
    /// It has at least this urgency.
    pub urgency: i64,
    /// Whether it can be waited for through another holder.
    pub is_indirect: bool,
    /// A task of which a job is sure to wait for it too.
    pub behind: Option<ActorId>,
}
