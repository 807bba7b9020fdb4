//! The changes that may mend a violation, from the smallest to the largest.

use std::collections::{BTreeMap, HashSet};

use indexmap::IndexMap;
use utran_graph::{Actor, ActorId, Event, Graph, Latency, Number, Preemption, ReadLocks, Releases, Scheduling, Time};

use utran_methods::robustness::Rewrite;

use crate::{Account, Error, Report, Spec, Verdict};

/// A time is tried at these percentages of itself.
const PERCENTAGES: [i128; 4] = [90, 75, 50, 25];
/// Of those that were in the victim's way, this many are tried.
const RIVALS: usize = 2;

/// One change to a design.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Change {
    /// These settings of the database get these values.
    Settings(BTreeMap<String, String>),
    /// The two actors swap their priorities.
    Swap(ActorId, ActorId),
    /// The actor's CPU times become this percentage of what they are.
    Shorten(ActorId, i128),
    /// So does the time between the actor's releases.
    Hasten(ActorId, i128),
    /// Some reads take locks, or some transactions get other levels.
    Rewrite(Rewrite),
}

/// Lists the changes that are worth a trial, each with the advice to make it.
pub fn candidates(spec: &Spec, report: &Report, account: &Account) -> IndexMap<Change, String> {
    let graph = &*spec.design.graph;
    let event = graph.properties().into_iter().find(|(_, it)| it.id == account.property).map(|(event, _)| event);
    let mut candidates = IndexMap::new();
    let mut add = |change, advice| _ = candidates.entry(change).or_insert(advice);
    if let Some(remedy) = account.suggestion.as_ref().filter(|remedy| !remedy.settings.is_empty()) {
        add(Change::Settings(remedy.settings.clone()), remedy.advice.clone());
    }
    let Some(event) = event.filter(|event| !event.is_of_controllers()) else { return candidates };
    let name = |actor: ActorId| &graph.actors[actor].name;
    let rivals = event.actor().map(|victim| rivals(graph, account, victim)).unwrap_or_default();

    // Neither a logical execution time nor a priority may follow from the gap.
    let can_be_hastened = |id: &ActorId| {
        let actor = &graph.actors[*id];
        actor.gap().is_some() && actor.placement.logical_time.is_none() && graph.database.ranking.is_none()
    };
    if let Event::Chain(_, chain, Latency::Age | Latency::Reaction) = event {
        let stages = graph.chains[chain].stages.iter().map(|stage| stage.actor).filter(can_be_hastened);
        let slowest = stages.max_by_key(|actor| graph.actors[*actor].gap().map(|gap| gap.typical()));
        for (actor, percent) in slowest.into_iter().flat_map(|actor| PERCENTAGES.map(|percent| (actor, percent))) {
            add(
                Change::Hasten(actor, percent),
                format!("cut the time between releases of {} to {percent}%", name(actor)),
            );
        }
    }
    if let Event::Freshness { data, .. } = event {
        for writer in graph.writers_of(data).filter(can_be_hastened).take(RIVALS) {
            for percent in PERCENTAGES {
                let data = &graph.data[data].name;
                let advice =
                    format!("refresh {data} sooner: cut the time between releases of {} to {percent}%", name(writer));
                add(Change::Hasten(writer, percent), advice);
            }
        }
    }
    let has_own_priorities = graph.database.scheduling == Scheduling::FixedPriority && graph.database.ranking.is_none();
    if let Some(victim) = event.actor().filter(|_| has_own_priorities) {
        let own = priority(&graph.actors[victim]);
        // To make a late actor later still would break nothing, and be no remedy.
        let violated = report.outcomes.iter().filter(|outcome| outcome.verdict == Some(Verdict::Violated));
        let late = HashSet::<_>::from_iter(violated.filter_map(|outcome| outcome.actor_with_deadline.as_ref()));
        let is_alike =
            |it: ActorId| graph.actors[it].placement.is_interrupt == graph.actors[victim].placement.is_interrupt;
        let above = |it: &ActorId| {
            own.is_some() && priority(&graph.actors[*it]) > own && is_alike(*it) && !late.contains(name(*it))
        };
        let next = graph.actors.keys().filter(above).min_by_key(|actor| priority(&graph.actors[*actor]));
        for rival in next.into_iter().chain(rivals.iter().copied().filter(above)) {
            add(Change::Swap(victim, rival), format!("swap the priorities of {} and {}", name(victim), name(rival)));
        }
    }
    for (setting, value, advice) in settings(spec, account, &event) {
        add(Change::Settings([(setting.into(), value.into())].into()), advice);
    }
    for percent in PERCENTAGES {
        for actor in rivals.iter().copied().chain(event.actor()).filter(|actor| graph.actors[*actor].uses_a_cpu()) {
            add(Change::Shorten(actor, percent), format!("shorten the work of {} to {percent}%", name(actor)));
        }
    }
    candidates
}

/// Lists the other values of the settings that bear on the violation, each with its advice.
fn settings<'a>(spec: &'a Spec, account: &Account, event: &Event) -> Vec<(&'static str, &'a str, String)> {
    let (graph, library) = (&*spec.design.graph, &*spec.design.library);
    let has = |kind: &str| account.timeline.stretches.iter().any(|stretch| stretch.kind == kind);
    let has_conflict = has("blocked") || account.timeline.events.iter().any(|event| event.kind == "abort");
    let mut settings = Vec::new();
    if graph.database.preemption != Preemption::Full && event.actor().is_some() {
        settings.push(("preemption", "full", "let an urgent job take the CPU in the middle of an operation".into()));
    }
    if graph.database.reschedules_lazily() {
        settings.push(("rescheduling", "always", "let the scheduler decide whenever a priority falls".into()));
    }
    if graph.database.read_locks == ReadLocks::Long && has("shared_lock") && has_conflict {
        settings.push(("read_locks", "short", "release each read lock as soon as the read is over".into()));
    }
    if (has_conflict || event.actor().is_none()) && graph.lock_choices().next().is_none() {
        // To do without concurrency control would often pass, in a spec that has not said what isolation it needs.
        let others = library.protocols().into_iter().filter(|it| *it != library.protocol(graph).name && *it != "none");
        // Nor is it a remedy to take another database.
        let is_real = |name: &str| library.protocol_named(name).is_some_and(|it| it.summary.takes_snapshots_on_demand);
        let others = others.filter(|it| !is_real(it) && !is_real(&library.protocol(graph).name));
        settings.extend(others.map(|protocol| ("concurrency", protocol, format!("use the protocol {protocol}"))));
    }
    settings
}

/// Lists the actors that have held the victim up the most: first by locks, and then by their time on a CPU.
fn rivals(graph: &Graph, account: &Account, victim: ActorId) -> Vec<ActorId> {
    let stretches = &account.timeline.stretches;
    let victim = &graph.actors[victim].name;
    let awaited = Vec::from_iter(stretches.iter().filter(|it| it.actor == *victim && it.kind == "blocked"));
    let mut times = IndexMap::<&str, [f64; 2]>::new();
    for stretch in stretches.iter().filter(|stretch| stretch.actor != *victim) {
        let is_in_the_way = stretch.kind.ends_with("_lock") && awaited.iter().any(|wait| wait.item == stretch.item);
        if is_in_the_way || stretch.kind == "running" {
            times.entry(&stretch.actor).or_default()[usize::from(!is_in_the_way)] += stretch.to - stretch.from;
        }
    }
    times.sort_by(|_, a, _, b| b[0].total_cmp(&a[0]).then(b[1].total_cmp(&a[1])));
    times.keys().take(RIVALS).filter_map(|name| graph.actors.position(|actor| actor.name == *name)).collect()
}

/// Returns the priority of an actor all of whose transactions have the same.
fn priority(actor: &Actor) -> Option<i64> {
    let first = actor.transactions.first()?.priority;
    let has_no_compensations = actor.work_units().count() == actor.transactions.len();
    (has_no_compensations && actor.transactions.iter().all(|it| it.priority == first)).then_some(first)
}

impl Change {
    /// Returns the values to set, if the change needs no edit of the spec.
    pub fn settings(&self) -> BTreeMap<String, String> {
        match self {
            Self::Settings(settings) => settings.clone(),
            Self::Swap(..) | Self::Shorten(..) | Self::Hasten(..) | Self::Rewrite(_) => BTreeMap::new(),
        }
    }

    /// Returns the spec with this change.
    pub fn apply(&self, spec: &Spec) -> Result<Spec, Error> {
        let mut graph = Graph::clone(&spec.design.graph);
        let scaled =
            |time: &utran_graph::Duration, percent| time.transformed(Time::default(), Number::new(percent, 100), Some);
        match *self {
            Self::Settings(ref settings) => return spec.with_settings(settings),
            Self::Rewrite(ref rewrite) => graph = rewrite.apply(&graph).unwrap_or(graph),
            Self::Swap(one, other) => {
                let priorities = [other, one].map(|actor| priority(&graph.actors[actor]).unwrap_or_default());
                for (actor, priority) in [one, other].into_iter().zip(priorities) {
                    graph.actors[actor].transactions.iter_mut().for_each(|it| it.priority = priority);
                }
            }
            Self::Shorten(actor, percent) => graph.actors[actor].change_cpu_times(&|time| scaled(time, percent)),
            Self::Hasten(actor, percent) => {
                if let Releases::Timed { gap: Some(gap), .. } = &mut graph.actors[actor].releases
                    && let Some(shorter) = scaled(gap, percent)
                {
                    *gap = shorter;
                }
            }
        }
        Ok(Spec { design: spec.design.with_graph(graph), ..spec.clone() })
    }
}
