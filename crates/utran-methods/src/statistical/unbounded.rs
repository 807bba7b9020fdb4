//! Which properties have no worst case to ask about.
//!
//! If a work time has no bound, or releases have no least gap, a search would break some properties with an absurd
//! draw, and say nothing of use. Which those are depends on priorities, CPUs, locks and the protocol, so runs decide
//! it: the design is simulated with such draws made common, and an event that then comes readily needs nothing else.
//!
//! Such a property holds if the ordinary runs never show its event. So the trials only exaggerate what has no bound,
//! and keep the horizon. An event that they miss is left to the search.

use std::collections::HashSet;

use utran_design::{Design, quantity};
use utran_graph::machines::Stimulus;
use utran_graph::{ActorId, Bin, Duration, Event, Graph, Releases, Time, as_f64};
use utran_patterns::Purpose;
use utran_sim::stopping::{Demand, Looks};
use utran_sim::{CancelToken, Check, Origin, Plan};
use utran_source::Spanned;

use super::simulation::{SimulatedModel, failed_run};
use crate::room::lack_of_means;

/// One actor's long draw may keep another from ever making its own, so up to this many are also tried alone.
const MAX_TRIED_ALONE: usize = 8;
/// The runs of one trial stop once they have cost this much work.
const WORK_OF_TRIAL: u64 = 2_000_000;
/// In a burst, an environment waits for this fraction of its usual time.
const HASTE_OF_ENVIRONMENTS: i128 = 100;

/// The stopping rule for the runs of an exaggerated design.
struct Trial {
    looks: Looks,
    /// An event counts if it comes in this many runs, or in all if there are fewer. Chance alone does not do that.
    enough: u64,
}

/// Returns those of the `wanted` events that need only a long enough draw of a work time that has no bound, or only a
/// burst of releases.
pub fn events_without_worst_case<'e>(
    design: &Design,
    wanted: impl IntoIterator<Item = &'e Event>,
    check: &Check,
) -> HashSet<Event> {
    let graph = &*design.graph;
    let mut open = HashSet::<_>::from_iter(wanted.into_iter().filter(|event| is_about_time(event)));
    let mut events = HashSet::new();
    let mut attempt = |exaggerated: Option<Graph>, trial: Trial| {
        let exaggerated = exaggerated.filter(|_| !open.is_empty() && lack_of_means(design, check).is_none());
        let common = exaggerated.and_then(|graph| events_in(design, graph, &trial, &check.settings.cancel));
        events.extend(common.into_iter().flatten().filter(|event| open.remove(event)));
    };
    let has_long_draws = |actor: &ActorId| with_long_work(graph, |it| it == *actor).is_some();
    let long_draws = || Trial { looks: Looks::between(1, 128), enough: 3 };
    attempt(with_bursts(graph), Trial { looks: Looks::between(1, 8), enough: 8 });
    attempt(with_long_work(graph, |_| true), long_draws());
    attempt(with_long_jitter(graph), long_draws());
    if graph.actors.iter().filter(|actor| actor.has_unbounded_work()).count() > 1 {
        for actor in graph.actors.keys().filter(has_long_draws).take(MAX_TRIED_ALONE) {
            attempt(with_long_work(graph, |it| it == actor), long_draws());
        }
    }
    events
}

/// Returns the events that are common in the exaggerated design. A trial that fails shows nothing.
///
/// The horizon stays as it is, since an event beyond it could have any cause.
fn events_in(design: &Design, mut exaggerated: Graph, trial: &Trial, cancel: &CancelToken) -> Option<Vec<Event>> {
    let span = design.graph.actors.first()?.span;
    let horizon = design.graph.horizon(as_f64).map(|time| Spanned { value: quantity::rounded_down(time), span });
    exaggerated.checks.horizon = design.graph.checks.horizon.or(horizon);
    exaggerated.ask_for_no_isolation();
    let design = design.with_graph(exaggerated);
    let parts = design.instantiate(Purpose::Simulation).ok()?;
    let SimulatedModel { model, simulator } = SimulatedModel::new(&design, &parts).ok()?;
    let origin = Origin { inputs: &(), lineage: Default::default(), demand: Demand::at(0.99), job: &|| None };
    let explain = |error| failed_run(&design, &error, (&model, &parts.legend), Some(1), parts.horizon.time);
    let (tally, _) =
        simulator.count_until(trial, origin, &mut Check::new().threads(1).cancel_with(cancel), explain).ok()?;
    let is_common = |count: u64| count >= trial.enough.min(tally.runs).max(1);
    let counted = parts.properties.into_keys().zip(tally.counts.iter().copied());
    Some(counted.filter(|(_, count)| is_common(*count)).map(|(event, _)| event).collect())
}

impl Plan for Trial {
    fn looks(&self) -> &Looks {
        &self.looks
    }

    fn is_settled(&self, _: &[u64], _: u64, work: u64) -> bool {
        work >= WORK_OF_TRIAL
    }

    fn most_work_in_a_run(&self) -> u64 {
        WORK_OF_TRIAL / 2
    }
}

/// Says whether the event is about time. Any other is a fault of logic, which no timing excuses.
fn is_about_time(event: &Event) -> bool {
    match event {
        Event::Deadline(_)
        | Event::MemberDeadline(..)
        | Event::Overflow(_)
        | Event::Atomicity(_)
        | Event::Freshness { .. }
        | Event::Consistency(..)
        | Event::Overrun(_)
        | Event::Chain(..) => true,
        Event::Completion(_)
        | Event::Aborts(_)
        | Event::Isolation { .. }
        | Event::Anomaly(_)
        | Event::Deadlock
        | Event::FullMailbox { .. }
        | Event::Broken(_)
        | Event::Reached(_)
        | Event::BadRun(_)
        | Event::Premise(_) => false,
    }
}

/// Returns the design in which the unbounded work times of the chosen actors, and that of an undo, are often very long.
fn with_long_work(graph: &Graph, is_chosen: impl Fn(ActorId) -> bool) -> Option<Graph> {
    let chosen =
        Vec::from_iter(graph.actors.keys().filter(|it| is_chosen(*it) && graph.actors[*it].has_unbounded_work()));
    if chosen.is_empty() && graph.database.undo.longest().is_some() {
        return None;
    }
    let long = very_long(graph);
    let mut graph = graph.clone();
    chosen.into_iter().for_each(|actor| graph.actors[actor].each_work_time(&mut |time| lengthen(time, long)));
    lengthen(&mut graph.database.undo, long);
    Some(graph)
}

fn with_long_jitter(graph: &Graph) -> Option<Graph> {
    graph.actors.iter().flat_map(|actor| &actor.jitter).find(|jitter| jitter.longest().is_none())?;
    let long = very_long(graph);
    let mut graph = graph.clone();
    graph.actors.iter_mut().flat_map(|actor| &mut actor.jitter).for_each(|jitter| lengthen(jitter, long));
    Some(graph)
}

/// Returns the horizon or, if there is none, far more than any time that the design names.
fn very_long(graph: &Graph) -> Time {
    let all_together = || graph.durations().iter().map(|(time, _)| as_f64(time.typical())).sum::<f64>();
    quantity::rounded_down(graph.horizon(as_f64).unwrap_or_else(|| 4.0 * all_together()))
}

/// Makes a time that has no bound often very long. Most draws stay ordinary,
/// so that a job also gets to its later steps.
fn lengthen(duration: &mut Duration, long: Time) {
    if duration.longest().is_none() {
        let least = duration.shortest();
        let ordinary = Bin { weight: 3, low: least, high: least + duration.typical() };
        *duration = Duration::Histogram(vec![ordinary, Bin { weight: 1, low: least + long / 2, high: least + long }]);
    }
}

fn can_burst(gap: &Duration) -> bool {
    gap.shortest() == Time::ZERO && !gap.is_zero()
}

/// Shortens the waits of each `repeat` whose round can take no time, and says whether there was any.
fn hasten(script: &mut [Spanned<Stimulus>], is_repeated: bool) -> bool {
    let takes_time =
        |step: &Spanned<Stimulus>| matches!(&step.value, Stimulus::Wait(time) if time.shortest() > Time::ZERO);
    let is_a_stream = is_repeated && !script.iter().any(takes_time);
    let mut has_hastened = false;
    for step in script {
        match &mut step.value {
            Stimulus::Wait(gap) if is_a_stream && can_burst(gap) => {
                *gap = Duration::Uniform { low: Time::ZERO, high: gap.typical() / HASTE_OF_ENVIRONMENTS };
                has_hastened = true;
            }
            Stimulus::Repeat(body) => has_hastened |= hasten(body, true),
            Stimulus::Wait(_) | Stimulus::Settle | Stimulus::OneOf(_) | Stimulus::AnyOrder(_) => {}
        }
    }
    has_hastened
}

/// Returns the design in which whatever has no least gap comes faster than it can be served.
fn with_bursts(graph: &Graph) -> Option<Graph> {
    let horizon = graph.horizon(as_f64)?;
    let mut bursting = graph.actors.iter().any(|actor| actor.gap().is_some_and(can_burst));
    let mut environments = graph.controllers.environments.clone();
    for environment in &mut environments {
        bursting |= hasten(&mut environment.value, false);
    }
    let mut graph = bursting.then(|| graph.clone())?;
    graph.controllers.environments = environments;
    for actor in &mut graph.actors {
        let work: f64 = actor
            .visits()
            .iter()
            .flat_map(|(step, times)| step.value.durations().map(move |it| it.mean(as_f64) * times))
            .sum();
        let to_keep_busy = work / actor.workers as f64 / 2.0;
        let to_fill_queue = horizon / (actor.queue as f64 + actor.workers as f64) / 2.0;
        if let Releases::Timed { offset, gap: Some(gap) } = &mut actor.releases
            && can_burst(gap)
        {
            let limits = [to_keep_busy, to_fill_queue, as_f64(gap.typical())].into_iter().filter(|limit| *limit > 0.0);
            let dense =
                Duration::Uniform { low: Time::ZERO, high: quantity::rounded_down(limits.fold(horizon, f64::min)) };
            // By default the first release comes after one gap.
            if offset == gap {
                offset.clone_from(&dense);
            }
            *gap = dense;
        }
    }
    Some(graph)
}
