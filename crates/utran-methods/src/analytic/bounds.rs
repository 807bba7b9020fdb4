//! The bounds of the analysis, as users get them.

use serde::Serialize;
use utran_analysis::timing::{self, Cause, MANY, Quantity, Share, Ticks, Timing};
use utran_design::Design;
use utran_graph::{ActorId, DataId, Graph, Latency, Properties, Scheduling};

use super::wording;

/// A bound names at most this many rivals, and adds up the rest.
const MAX_RIVALS: usize = 12;

/// An upper bound on one time of a design, which holds in every run.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Bound {
    /// What is bounded.
    pub kind: BoundKind,
    /// The actor's name, as the spec gives it.
    pub actor: String,
    /// The transaction, the data, the chain or the two items that the bound is about, if its kind needs one.
    pub subject: Option<String>,
    /// The id of the property that sets a limit to this time, if there is one.
    pub property: Option<String>,
    /// The time is never longer than this. It is `None` if the analysis has no bound.
    pub time: Option<f64>,
    /// The longest time with which the property holds.
    pub limit: Option<f64>,
    /// Why there is no bound. The wording may change.
    pub obstacle: Option<String>,
    /// What the time is made of. The terms add up to it.
    pub terms: Vec<Term>,
}

/// What a [`Bound`] is about.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum BoundKind {
    /// The time from a job's nominal release to its end.
    Response,
    /// The time that a job would take if it were not aborted for its firm deadline.
    UncutResponse,
    /// The time from the first start of a transaction in a sequence to its end.
    Transaction,
    /// The time from the start of a read or a write until it has its lock.
    LockWait,
    /// The time from an abort to the end of its recovery.
    Recovery,
    /// The age of the version that a read ends on.
    Age,
    /// How far apart in time the versions of two items are that one attempt reads.
    Skew,
    /// The CPU time of one job, were it not aborted for its budget.
    CpuTime,
    /// The time from a sample to an output of a chain that rests on it. The actor is the last of the chain.
    ChainAge,
    /// The time from a sample to the first output of a chain that rests on a later one.
    ChainReaction,
    /// The time from a release of a chain's first actor until the jobs that it leads to have ended.
    ChainResponse,
}

/// One part of a [`Bound`].
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Term {
    /// What the time is spent on.
    pub kind: TermKind,
    /// The actor that takes the time, if the kind names one.
    pub actor: Option<String>,
    /// The data whose lock is waited for.
    pub item: Option<String>,
    /// How often it can happen, if that is counted.
    pub count: Option<u64>,
    /// The time of all those together.
    pub time: f64,
    /// The term in words, such as "preempted by Sample". The wording may change.
    pub text: String,
}

/// What a [`Term`] is spent on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum TermKind {
    /// The release comes late.
    Jitter,
    /// The actor's own time on a CPU.
    Work,
    /// The actor's delays, and its waits for devices.
    Suspension,
    /// What aborts cost: lost work, rollbacks, waits before retries, and compensations.
    Restarts,
    /// Earlier jobs of the actor are served first.
    Backlog,
    /// An actor that is at least as urgent has the CPU.
    Preemption,
    /// An actor that is less urgent, or on another CPU, runs while a lock is waited for.
    Inversion,
    /// A less urgent actor is in an operation that cannot be preempted.
    Operation,
    /// An actor holds a lock.
    Blocking,
    /// Further actors that have the CPU or hold locks, each for less time than those that are named.
    Others,
    /// The other terms cover a busy period, of which this much is over at the release. The time is negative.
    Elapsed,
    /// The job goes on until its firm deadline.
    Deadline,
    /// The time has no better bound than what follows from the response time of its job.
    Response,
    /// An actor has not yet written the next version.
    Refresh,
    /// The initial version is still there.
    Start,
    /// A version ages between two steps of an actor.
    Carried,
    /// The actor's partition is closed.
    Closed,
    /// The CPU is switched to a job.
    Switch,
    /// The actors before it in a chain have not yet released it.
    Leaders,
    /// A version is not yet so old that a reader has it refreshed.
    Validity,
    /// No schedule has a longer time, of all that the timetable of the actor's CPU allows.
    Schedules,
}

/// Lists the bounds in the order of the actors.
pub(super) fn list(design: &Design, properties: &Properties, timing: &Timing) -> Vec<Bound> {
    let graph = &design.graph;
    let limited = properties.iter().filter_map(|(event, property)| Some((Quantity::of(event)?, property.id.as_str())));
    let ids = std::collections::HashMap::<_, _>::from_iter(limited);
    let bounds = timing.measures.iter().map(|(quantity, measure)| {
        let (actor, (kind, subject)) = (&quantity.actor(), kind_and_subject(graph, quantity));
        let time = timing.scale.time(measure.bound.time);
        Bound {
            kind,
            actor: graph.actors[*actor].name.clone(),
            subject,
            property: ids.get(quantity).map(|id| (*id).into()),
            time,
            limit: measure.limit.and_then(|limit| timing.scale.time(limit)),
            obstacle: time.is_none().then(|| wording::obstacle(design, timing, *actor, &measure.bound)),
            terms: if time.is_some() { terms(design, timing, quantity, &measure.bound) } else { Vec::new() },
        }
    });
    bounds.collect()
}

/// Returns what users know a quantity by, besides its actor.
pub(crate) fn kind_and_subject(graph: &Graph, quantity: &Quantity) -> (BoundKind, Option<String>) {
    let data = |data: &DataId| Some(graph.data[*data].name.clone());
    match quantity {
        Quantity::Response(_) => (BoundKind::Response, None),
        Quantity::UncutResponse(_) => (BoundKind::UncutResponse, None),
        Quantity::Transaction(_, name) => (BoundKind::Transaction, Some(name.clone())),
        Quantity::LockWait(_, item) => (BoundKind::LockWait, data(item)),
        Quantity::Recovery(_) => (BoundKind::Recovery, None),
        Quantity::Age(_, item) => (BoundKind::Age, data(item)),
        Quantity::CpuTime(_) => (BoundKind::CpuTime, None),
        Quantity::Chain(_, chain, latency) => {
            let kind = match latency {
                Latency::Age => BoundKind::ChainAge,
                Latency::Reaction => BoundKind::ChainReaction,
                Latency::Completion => BoundKind::ChainResponse,
            };
            (kind, Some(graph.chains[*chain].name.clone()))
        }
        Quantity::Skew(_, items) => (BoundKind::Skew, Some(items.map(|it| graph.item_name(it)).join(","))),
    }
}

fn terms(design: &Design, timing: &Timing, quantity: &Quantity, bound: &timing::Bound) -> Vec<Term> {
    let is_of_rival =
        |share: &Share| matches!(share.cause, Cause::Preempted(_) | Cause::Operation(_) | Cause::Blocked(..));
    let mut of_rivals = Vec::from_iter(bound.shares.iter().enumerate().filter(|(_, share)| is_of_rival(share)));
    of_rivals.sort_unstable_by_key(|(position, share)| (std::cmp::Reverse(share.time), *position));
    let (named, others) =
        of_rivals.split_at(if of_rivals.len() > MAX_RIVALS + 1 { MAX_RIVALS } else { of_rivals.len() });
    let (elapsed, own): (Vec<&Share>, _) =
        bound.shares.iter().filter(|share| !is_of_rival(share)).partition(|share| share.cause == Cause::Elapsed);
    let time = |ticks: Ticks| timing.scale.time(ticks).unwrap_or(f64::INFINITY);
    let term = |share: &Share| term(design, quantity, share, time(share.time));
    let rest = (!others.is_empty()).then(|| Term {
        kind: TermKind::Others,
        actor: None,
        item: None,
        count: None,
        time: time(others.iter().map(|(_, share)| share.time).sum()),
        text: format!("preempted or blocked by {} others", others.len()),
    });
    let listed = own.into_iter().chain(named.iter().map(|(_, share)| *share));
    listed.filter_map(term).chain(rest).chain(elapsed.into_iter().filter_map(term)).collect()
}

fn term(design: &Design, quantity: &Quantity, share: &Share, time: f64) -> Option<Term> {
    let (waiter, is_of_a_chain) = (quantity.actor(), matches!(quantity, Quantity::Chain(..)));
    let name = |actor: ActorId| design.graph.actors[actor].name.as_str();
    let counted = Some(share.count);
    let (kind, actor, count, text) = match share.cause {
        Cause::Jitter => (TermKind::Jitter, None, None, "jitter".into()),
        Cause::Work => (TermKind::Work, None, None, "its own work".into()),
        Cause::OffCpu => (TermKind::Suspension, None, None, "its delays and devices".into()),
        Cause::Restarts(aborts) => (TermKind::Restarts, None, Some(aborts), "aborted".into()),
        Cause::Backlog => (TermKind::Backlog, None, None, "its earlier jobs".into()),
        Cause::Preempted(it) if !can_preempt(&design.graph, it, waiter) => {
            (TermKind::Inversion, Some(it), counted, format!("{} runs while it waits for a lock", name(it)))
        }
        Cause::Preempted(it) => (TermKind::Preemption, Some(it), counted, format!("preempted by {}", name(it))),
        Cause::Operation(it) => {
            (TermKind::Operation, Some(it), counted, format!("blocked by an operation of {}", name(it)))
        }
        Cause::Blocked(it, data) => (
            TermKind::Blocking,
            Some(it),
            counted,
            format!("blocked by {} on {}", name(it), design.graph.data[data].name),
        ),
        Cause::Elapsed => (TermKind::Elapsed, None, None, "of all that, done before its release".into()),
        Cause::FirmDeadline => (TermKind::Deadline, None, None, "until its firm deadline".into()),
        Cause::Response => (TermKind::Response, None, None, "by the bound on its whole job".into()),
        Cause::Refresh(it) if is_of_a_chain => {
            (TermKind::Refresh, Some(it), None, format!("between jobs of {}", name(it)))
        }
        Cause::Carried(it) if is_of_a_chain => {
            (TermKind::Carried, Some(it), None, format!("within a job of {}", name(it)))
        }
        Cause::Refresh(it) => (TermKind::Refresh, Some(it), None, format!("until {} has written again", name(it))),
        Cause::Start => (TermKind::Start, None, None, "from the start of the run".into()),
        Cause::Carried(it) => (TermKind::Carried, Some(it), None, format!("between two steps of {}", name(it))),
        Cause::Schedules => (TermKind::Schedules, None, None, "in the worst of all schedules of its CPU".into()),
        Cause::Closed => (TermKind::Closed, None, counted, "its partition is closed".into()),
        Cause::Switch => (TermKind::Switch, None, None, "a context switch".into()),
        Cause::Leaders => (TermKind::Leaders, None, None, "until the last is released".into()),
        Cause::Probe(data) => {
            (TermKind::Validity, None, None, format!("until {} is refreshed on demand", design.graph.data[data].name))
        }
        // These are never part of a time that has a bound.
        Cause::Overload
        | Cause::Effort
        | Cause::Deadlock
        | Cause::NoWriter(_)
        | Cause::OldVersion(_)
        | Cause::Unsure(_) => return None,
    };
    let item =
        if let Cause::Blocked(_, data) = share.cause { Some(design.graph.data[data].name.clone()) } else { None };
    let count = count.filter(|count| *count != MANY).map(|count| count.0);
    Some(Term { kind, actor: actor.map(|actor| name(actor).into()), item, count, time, text })
}

/// Returns whether one actor can have a CPU that the other is ready for.
fn can_preempt(graph: &Graph, rival: ActorId, actor: ActorId) -> bool {
    let priorities = |id: ActorId| graph.actors[id].work_units().map(|unit| unit.priority);
    let is_less_urgent =
        graph.database.scheduling == Scheduling::FixedPriority && priorities(rival).max() < priorities(actor).min();
    graph.actors[rival].cpu == graph.actors[actor].cpu && !is_less_urgent
}
