//! The cone of influence of a property: a smaller design that has every behaviour of the actors that the property is
//! about.
//!
//! An actor is left out if it shares nothing with those that stay, or only a CPU on which it is less urgent. If its
//! operations cannot be preempted, one actor stands in for all such: it may block for the longest of them, at any time.
//! So what cannot happen in the smaller design cannot happen in the whole, and what can happen there shows nothing.

use std::collections::{BTreeMap, BTreeSet};

use utran_graph::{
    Access, Action, Activity, Actor, ActorId, Cause, Checks, DataId, Database, Duration, Event, Graph, Handler,
    Isolation, OnDeadline, Preemption, ReadLocks, Recovery, Releases, Scheduling, TiVec, Time, Transaction,
};
use utran_patterns::{Ceilings, Protocol, Summary, Validation};
use utran_source::Spanned;

/// The actors that can bear on an event.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Cone {
    actors: BTreeSet<ActorId>,
}

/// Which actors of a design bear on which.
pub struct Influence<'a> {
    graph: &'a Graph,
    summary: Summary,
    uses: TiVec<ActorId, Uses<'a>>,
}

/// What one actor has that another could feel.
struct Uses<'a> {
    lowest: i64,
    highest: i64,
    /// The accesses that lock or are validated.
    controlled: Vec<&'a Access>,
    /// The data whose age decides what it does.
    probed: Vec<DataId>,
    devices: BTreeSet<usize>,
    enters_a_mode: bool,
}

impl<'a> Influence<'a> {
    /// Returns nothing if the protocol is a user's, which may tie actors together in any way, if it locks the whole
    /// database, or if the design has a platform or an `activate`.
    pub fn new(graph: &'a Graph, protocol: &Protocol) -> Option<Self> {
        let summary = protocol.summary;
        let is_controlled = summary.locks() || summary.validation != Validation::None;
        let uses = graph.actors.iter().map(|actor| {
            let steps = || actor.work_units().flat_map(Transaction::all_steps).map(|step| &step.value);
            let priorities = || actor.work_units().map(|unit| unit.priority);
            Uses {
                lowest: priorities().min().unwrap_or_default(),
                highest: priorities().max().unwrap_or_default(),
                controlled: steps().filter_map(Action::access).filter(|_| is_controlled).collect(),
                probed: steps()
                    .filter_map(Action::operation)
                    .filter(|it| it.is_a_probe)
                    .map(|it| it.access.data)
                    .collect(),
                devices: steps().filter_map(|step| step.wait()?.device).collect(),
                enters_a_mode: steps().any(|step| step.entered_mode().is_some()),
            }
        });
        let has_activations = graph.actors.iter().any(|actor| matches!(actor.releases, Releases::Activated(_)));
        (protocol.is_tested() && !summary.locks_database && !graph.has_a_platform() && !has_activations).then(|| Self {
            graph,
            summary,
            uses: uses.collect(),
        })
    }

    /// Returns the cone of an event, if that leaves out enough to be worth a search of its own.
    pub fn cone(&self, event: &Event) -> Option<Cone> {
        let mut pending = match *event {
            Event::Deadline(actor)
            | Event::MemberDeadline(actor, _)
            | Event::Completion(actor)
            | Event::Overflow(actor)
            | Event::Atomicity(actor) => vec![actor],
            Event::Freshness { actor, data } => self.writers(&[data]).chain([actor]).collect(),
            Event::Consistency(actor, items) => self.writers(&items.map(|item| item.data)).chain([actor]).collect(),
            Event::Aborts(_)
            | Event::Overrun(_)
            | Event::Chain(..)
            | Event::Isolation { .. }
            | Event::Anomaly(_)
            | Event::Deadlock
            | Event::FullMailbox { .. }
            | Event::Broken(_)
            | Event::Reached(_)
            | Event::BadRun(_)
            | Event::Premise(_) => return None,
        };
        let mut actors = BTreeSet::new();
        while let Some(actor) = pending.pop() {
            if actors.insert(actor) {
                pending.extend(self.graph.actors.keys().filter(|it| !actors.contains(it) && self.bears_on(*it, actor)));
            }
            if actors.len() > Cone::MAX_ACTORS || matches!(self.graph.actors[actor].releases, Releases::Requested) {
                return None;
            }
        }
        let cone = Cone { actors };
        (cone.actors.len() + self.blockers(&cone).len() < self.graph.actors.len()).then_some(cone)
    }

    /// Returns the smaller design. Its properties have the ids that they have in the whole.
    pub fn design(&self, cone: &Cone) -> Graph {
        let Graph {
            name,
            has_units,
            database,
            data,
            modes,
            devices,
            checks,
            actors: _,
            phenomena: _,
            controllers: _,
            partitions: _,
            chains: _,
        } = self.graph;
        let kept = cone.actors.iter().map(|id| {
            let mut actor = self.graph.actors[*id].clone();
            if let Releases::After(leader) = &mut actor.releases {
                *leader = cone.actors.range(..*leader).count().into();
            }
            actor
        });
        let stand_ins = self.blockers(cone).into_values().map(|(longest, actor)| stand_in(actor, longest));
        Graph {
            name: name.clone(),
            has_units: *has_units,
            database: Database { isolation: Isolation::None, ..database.clone() },
            data: data.clone(),
            modes: modes.clone(),
            devices: devices.clone(),
            actors: kept.chain(stand_ins).collect(),
            checks: Checks { requirements: Vec::new(), ..checks.clone() },
            ..Graph::default()
        }
    }

    fn bears_on(&self, id: ActorId, other: ActorId) -> bool {
        let Database { cpus, scheduling, preemption, .. } = self.graph.database;
        let ([actor, affected], [uses, needs]) =
            ([id, other].map(|it| &self.graph.actors[it]), [id, other].map(|it| &self.uses[it]));
        let is_one_cpu = actor.cpu.is_some() || cpus == Some(1);
        let can_rise = self.summary.raises_some_holder() != Some(false) && !uses.controlled.is_empty();
        let can_be_ahead = scheduling != Scheduling::FixedPriority
            || uses.highest >= needs.lowest
            || can_rise
            || preemption == Preemption::BetweenOperations && !is_one_cpu;
        let meet = |one: &Access, other: &Access| match self.summary.ceilings {
            Ceilings::None => one.overlaps(other),
            Ceilings::RaiseHolders => one.data == other.data,
            Ceilings::BlockRequests | Ceilings::ByRequest | Ceilings::Unknown => true,
        };
        self.share_cpus(actor, affected) && can_be_ahead
            || uses.controlled.iter().any(|one| needs.controlled.iter().any(|other| meet(one, other)))
            || !uses.devices.is_disjoint(&needs.devices)
            || uses.enters_a_mode && !affected.modes.is_empty()
            || affected.leader() == Some(id)
            || needs.probed.iter().any(|data| self.writers(&[*data]).any(|writer| writer == id))
    }

    fn share_cpus(&self, one: &Actor, other: &Actor) -> bool {
        one.cpu == other.cpu && (one.cpu.is_some() || self.graph.database.cpus.is_some())
    }

    /// Lists the actors that write the data, or anything that it is derived from.
    fn writers(&self, data: &[DataId]) -> impl Iterator<Item = ActorId> {
        let (mut pending, mut all) = (data.to_vec(), BTreeSet::new());
        while let Some(data) = pending.pop() {
            if all.insert(data) {
                pending.extend(self.graph.data[data].inputs.iter().map(|input| input.data));
            }
        }
        let writes_some =
            move |actor: &Actor| actor.work_units().flat_map(Transaction::renewals).any(|it| all.contains(&it.data));
        self.graph.actors.iter_enumerated().filter(move |(_, actor)| writes_some(actor)).map(|(id, _)| id)
    }

    /// Returns for each CPU of the cone the longest operation that is left out, with its actor.
    fn blockers(&self, cone: &Cone) -> BTreeMap<Option<i64>, (Option<Time>, &'a Actor)> {
        let graph = self.graph;
        let mut blockers = BTreeMap::new();
        let left_out =
            graph.actors.iter_enumerated().filter(|(id, _)| !cone.actors.contains(id)).map(|(_, actor)| actor);
        let is_felt = |actor: &&Actor| cone.actors.iter().any(|kept| self.share_cpus(actor, &graph.actors[*kept]));
        for actor in left_out.filter(|_| graph.database.preemption == Preemption::BetweenOperations).filter(is_felt) {
            let steps = actor.work_units().flat_map(Transaction::all_steps);
            for time in steps.filter_map(|step| step.value.cpu_time()).chain([&graph.database.undo]) {
                let (longest, _) = blockers.entry(actor.cpu).or_insert((Some(Time::ZERO), actor));
                *longest = longest.zip(time.longest()).map(|(one, other)| one.max(other));
            }
        }
        blockers
    }
}

impl Cone {
    /// A search of more actors than this does not end within any budget.
    const MAX_ACTORS: usize = 8;

    pub fn size(&self) -> usize {
        self.actors.len()
    }
}

/// Returns an actor that has the name, the CPU and the priority of this one, and that at any time can start an
/// operation of up to `longest`.
fn stand_in(actor: &Actor, longest: Option<Time>) -> Actor {
    let span = actor.span;
    let any_time =
        Duration::Exponential { shift: Time::ZERO, mean: longest.filter(|it| *it > Time::ZERO).unwrap_or(Time::ONE) };
    let takes = longest.map_or(any_time.clone(), |high| Duration::Uniform { low: Time::ZERO, high });
    let steps = [Action::Begin(None), Action::Compute(takes), Action::Commit { takes: None, waits: None }];
    let transaction = Transaction {
        name: actor.name.clone(),
        arguments: Vec::new(),
        span,
        priority: actor.work_units().map(|unit| unit.priority).min().unwrap_or_default(),
        read_locks: ReadLocks::None,
        level: None,
        lock: None,
        is_read_only: false,
        begins_immediately: false,
        deadline: None,
        recover_within: None,
        consistency: Vec::new(),
        handlers: vec![Handler { span, causes: Cause::ALL.into(), recovery: Recovery::Nothing }],
        steps: steps.map(|value| Spanned { value, span }).into(),
    };
    Actor {
        name: actor.name.clone(),
        span,
        is_sequence: false,
        copies: 1,
        has_any_number: false,
        workers: 1,
        queue: 0,
        cpu: actor.cpu,
        placement: actor.placement.clone(),
        releases: Releases::Timed { offset: any_time.clone(), gap: Some(any_time) },
        jitter: None,
        modes: Vec::new(),
        deadline: None,
        tolerance: None,
        on_deadline: OnDeadline::Continue,
        transactions: vec![transaction],
        activities: vec![Spanned { value: Activity::Run(0), span }],
    }
}
