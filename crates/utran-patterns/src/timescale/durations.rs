//! Every duration of a design, with its place.

use utran_graph::{Action, Activity, Actor, Duration, Graph, Transaction};
use utran_source::Span;

/// Every time in the design but the horizon, with a place that is responsible for it.
pub fn durations(graph: &Graph) -> Vec<(Duration, Span)> {
    let of_actor = |actor: &Actor| {
        let undo = (graph.database.undo.clone(), actor.span);
        [durations_of(actor), actor.work_units().flat_map(durations_in).collect(), vec![undo]].concat()
    };
    let warmup = graph.checks.warmup.map(|warmup| (Duration::fixed(warmup.value), warmup.span));
    graph.actors.iter().flat_map(of_actor).chain(warmup).chain(graph.controllers.durations()).collect()
}

pub fn durations_of(actor: &Actor) -> Vec<(Duration, Span)> {
    let own =
        [actor.offset().cloned(), actor.gap().cloned(), actor.jitter.clone(), actor.deadline.map(Duration::fixed)];
    let delays = actor.activities.iter().filter_map(|activity| match &activity.value {
        Activity::Delay(duration) => Some((duration.clone(), activity.span)),
        Activity::Run(_) => None,
    });
    own.into_iter().flatten().map(|duration| (duration, actor.span)).chain(delays).collect()
}

pub fn durations_in(transaction: &Transaction) -> Vec<(Duration, Span)> {
    let limits = transaction
        .consistency
        .iter()
        .map(|pair| pair.within)
        .chain(transaction.deadline)
        .chain(transaction.recover_within);
    let mut durations: Vec<_> = limits.map(|limit| (Duration::fixed(limit), transaction.span)).collect();
    durations.extend(transaction.retries().filter_map(|retry| Some((retry.after.clone()?, transaction.span))));
    for step in transaction.all_steps() {
        durations.extend(step.value.durations().map(|duration| (duration.clone(), step.span)));
        if let Action::Read { valid_for: Some(limit), .. } = step.value {
            durations.push((Duration::fixed(limit), step.span));
        }
    }
    durations
}
