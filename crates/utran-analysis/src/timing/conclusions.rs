//! From the bounds to the properties.

use indexmap::IndexMap;
use utran_graph::{ActorId, ChainId, DataId, Event, Item, Latency, TiSlice, TiVec, Time};

use super::age::Ages;
use super::analysis::Analysis;
use super::chains::Chains;
use super::demand::{Bound, Cause};
use super::load::Overload;
use super::response::TaskBounds;
use super::schedules::Scenario;
use super::tasks::Role;
use super::ticks::{MANY, NEVER, Scale, Ticks};

/// All that the analysis has found.
pub struct Timing {
    pub scale: Scale,
    /// Where a quantity stands for several steps or transactions, this has the one with the least margin.
    pub measures: IndexMap<Quantity, Measure>,
    pub overloads: Vec<Overload>,
    /// Each of these seems to lead to a missed deadline.
    pub scenarios: Vec<Scenario>,
    actors: TiVec<ActorId, Risks>,
    may_deadlock: bool,
}

/// A time that the analysis bounds.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Quantity {
    Response(ActorId),
    /// The response time, were the job not aborted at its firm deadline. It is measured only where that can happen.
    UncutResponse(ActorId),
    /// The time that the transaction of this name takes within its sequence.
    Transaction(ActorId, String),
    /// The time from the start of an access until it has its lock.
    LockWait(ActorId, DataId),
    Recovery(ActorId),
    Age(ActorId, DataId),
    /// How far apart the versions of two items are that one attempt reads.
    Skew(ActorId, [Item; 2]),
    /// The CPU time of one job, were it not aborted for its budget.
    CpuTime(ActorId),
    /// A time of the chain, which ends in this actor.
    Chain(ActorId, ChainId, Latency),
}

pub struct Measure {
    pub bound: Bound,
    /// The greatest value with which its property holds, if there is a property.
    pub limit: Option<Ticks>,
}

/// What the analysis says of an event.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Conclusion {
    Impossible,
    /// The bound on this quantity is above its limit, or there is none.
    TooWeak(Quantity),
    /// The bound on the actor's response time leaves room for a release to be dropped.
    MayOverflow(ActorId),
    /// The actor's jobs may be aborted for their firm deadline.
    MayExpire(ActorId),
    MayAbort,
    MayDeadlock,
    /// The event is not about time.
    OutOfScope,
}

/// What the analysis has not ruled out for one actor.
#[derive(Default)]
struct Risks {
    overflow: bool,
    expiry: bool,
    cut_off: bool,
    abort: bool,
    giving_up: bool,
    endless_retries: bool,
    endless_recovery: bool,
}

impl Measure {
    fn margin(&self) -> Ticks {
        self.limit.unwrap_or_default() - self.bound.time
    }
}

impl Timing {
    pub(super) fn new(analysis: &Analysis, found: &TiSlice<ActorId, TaskBounds>) -> Self {
        let set = analysis.set;
        let ages = Ages::new(analysis);
        let mut measures = IndexMap::<Quantity, Measure>::new();
        let mut add = |quantity, bound: &Bound, limit: Option<Time>| {
            let new = Measure { bound: bound.clone(), limit: limit.map(|limit| set.scale.ticks(limit)) };
            let rank = |measure: &Measure| (measure.limit.is_none(), measure.bound.time.is_bounded(), measure.margin());
            if measures.get(&quantity).is_none_or(|old| rank(&new) < rank(old)) {
                measures.insert(quantity, new);
            }
        };
        let mut actors = TiVec::new();
        for ((actor, task), found) in set.tasks.iter_enumerated().zip(found) {
            add(Quantity::Response(actor), &found.response, task.actor.deadline);
            let expiry = task.expiry.is_some_and(|expiry| found.uncut_response.time > expiry);
            if expiry {
                add(Quantity::UncutResponse(actor), &found.uncut_response, None);
            }
            if let Some(budget) = task.actor.placement.budget {
                add(Quantity::CpuTime(actor), &analysis.cpu_time(actor), Some(budget.time));
            }
            let overflow = analysis.may_overflow(actor);
            let mut risks = Risks { overflow, expiry, cut_off: analysis.may_be_cut_off(actor), ..Risks::default() };
            for (id, bounds) in task.units.clone().zip(&found.units).filter(|(unit, _)| analysis.can_run(*unit)) {
                let (unit, recoveries) = (&set.units[id], analysis.recoveries(id));
                let transaction = unit.transaction;
                let within_job = |bound: &Bound| bound.clone().min(Bound::of(Cause::Response, found.end));
                risks.abort |= recoveries.aborts > NEVER;
                risks.endless_retries |= recoveries.retries == MANY;
                risks.giving_up |= recoveries.may_give_up;
                if unit.role == Role::Transaction && transaction.deadline.is_some() {
                    let quantity = Quantity::Transaction(actor, transaction.name.clone());
                    add(quantity, &within_job(&bounds.span), transaction.deadline);
                }
                if unit.role == Role::Transaction && recoveries.aborts > NEVER {
                    let recovery = within_job(&bounds.recovery);
                    risks.endless_recovery |= !recovery.time.is_bounded();
                    add(Quantity::Recovery(actor), &recovery, transaction.recover_within);
                }
                for (step, bounds) in unit.steps.clone().zip(&bounds.steps) {
                    if let Some((lock, wait)) = set.steps[step].lock.zip(bounds.wait.as_ref()) {
                        let by_job = match bounds.times.wait.is_bounded() {
                            true => Bound::of(Cause::Response, bounds.times.wait),
                            false => found.response.clone(),
                        };
                        let wait = if wait.time.is_bounded() { wait.clone().min(by_job) } else { by_job };
                        add(Quantity::LockWait(actor, lock.access.data), &wait, None);
                    }
                    if let Some(lock) = set.steps[step].lock.filter(|_| set.steps[step].spins()) {
                        let spin = Bound::of(Cause::Work, set.steps[step].work.cpu);
                        add(Quantity::LockWait(actor, lock.access.data), &spin, None);
                    }
                    if let Some((access, limit)) = set.steps[step].action.limited_read() {
                        add(Quantity::Age(actor, access.data), &ages.at_read(step, access), Some(limit));
                    }
                }
                for pair in &transaction.consistency {
                    let mut items = pair.items;
                    items.sort();
                    add(Quantity::Skew(actor, items), &ages.apart(id, pair), Some(pair.within));
                }
            }
            actors.push(risks);
        }
        let chains = Chains::new(analysis, &ages);
        for (id, chain) in set.graph.chains.iter_enumerated() {
            for &(latency, limit) in &chain.limits {
                add(Quantity::Chain(chain.last_stage().actor, id, latency), &chains.bound(chain, latency), Some(limit));
            }
        }
        let may_deadlock = analysis.locks.facts.iter().any(|it| it.is_on_cycle);
        Self {
            scale: set.scale,
            measures,
            overloads: analysis.overloads(),
            scenarios: Vec::new(),
            actors,
            may_deadlock,
        }
    }

    /// Takes note that each job of the actor ends within this time, and before the next is released.
    pub(super) fn limit_response(&mut self, actor: ActorId, time: Ticks) {
        self.actors[actor].overflow = false;
        for (quantity, Measure { bound, .. }) in self.measures.iter_mut().filter(|(it, _)| it.actor() == actor) {
            let cause = match quantity {
                Quantity::Response(_) => Cause::Schedules,
                Quantity::Transaction(..) | Quantity::LockWait(..) => Cause::Response,
                Quantity::UncutResponse(_)
                | Quantity::Recovery(_)
                | Quantity::Age(..)
                | Quantity::Skew(..)
                | Quantity::CpuTime(_)
                | Quantity::Chain(..) => continue,
            };
            *bound = bound.clone().min(Bound::of(cause, time));
        }
    }

    pub fn conclusion(&self, event: &Event) -> Conclusion {
        let unless = |risk: bool, conclusion| if risk { conclusion } else { Conclusion::Impossible };
        let measured = Quantity::of(event).map(|quantity| {
            let is_too_weak = |it: &Measure| it.limit.is_some_and(|limit| it.bound.time > limit);
            unless(self.measures.get(&quantity).is_some_and(is_too_weak), Conclusion::TooWeak(quantity))
        });
        match (event, measured) {
            // A job that is dropped or aborted misses its deadline too.
            (Event::Deadline(actor), _) if self.actors[*actor].expiry => Conclusion::MayExpire(*actor),
            (Event::Deadline(actor), _) if self.actors[*actor].cut_off => {
                Conclusion::TooWeak(Quantity::CpuTime(*actor))
            }
            (Event::Deadline(actor), Some(Conclusion::Impossible)) | (Event::Overflow(actor), _) => {
                unless(self.actors[*actor].overflow, Conclusion::MayOverflow(*actor))
            }
            (Event::Completion(actor), _) => unless(self.actors[*actor].giving_up, Conclusion::MayAbort),
            (Event::Aborts(actor), _) => unless(self.actors[*actor].abort, Conclusion::MayAbort),
            (Event::Deadlock, _) => unless(self.may_deadlock, Conclusion::MayDeadlock),
            (_, measured) => measured.unwrap_or(Conclusion::OutOfScope),
        }
    }

    /// Returns whether nothing limits how often a transaction of the actor is retried.
    pub fn is_retried_without_limit(&self, actor: ActorId) -> bool {
        self.actors[actor].endless_retries
    }

    /// Says whether the actor recovers from every abort in the end.
    pub fn recovery(&self, actor: ActorId) -> Conclusion {
        match self.actors[actor].endless_recovery {
            true => Conclusion::TooWeak(Quantity::Recovery(actor)),
            false => Conclusion::Impossible,
        }
    }
}

impl Quantity {
    pub fn actor(&self) -> ActorId {
        match *self {
            Self::Response(actor)
            | Self::UncutResponse(actor)
            | Self::Transaction(actor, _)
            | Self::LockWait(actor, _)
            | Self::Recovery(actor)
            | Self::Age(actor, _)
            | Self::CpuTime(actor)
            | Self::Chain(actor, ..)
            | Self::Skew(actor, _) => actor,
        }
    }

    /// Returns the quantity whose limit the event is about, if there is one.
    pub fn of(event: &Event) -> Option<Self> {
        match event {
            Event::Deadline(actor) => Some(Self::Response(*actor)),
            Event::MemberDeadline(actor, name) => Some(Self::Transaction(*actor, name.clone())),
            Event::Atomicity(actor) => Some(Self::Recovery(*actor)),
            Event::Freshness { actor, data } => Some(Self::Age(*actor, *data)),
            Event::Consistency(actor, items) => Some(Self::Skew(*actor, *items)),
            Event::Overrun(actor) => Some(Self::CpuTime(*actor)),
            Event::Chain(actor, chain, latency) => Some(Self::Chain(*actor, *chain, *latency)),
            Event::Completion(_)
            | Event::Overflow(_)
            | Event::Aborts(_)
            | Event::Isolation { .. }
            | Event::Anomaly(_)
            | Event::Deadlock
            | Event::FullMailbox { .. }
            | Event::Broken(_)
            | Event::Reached(_)
            | Event::BadRun(_)
            | Event::Premise(_) => None,
        }
    }
}
