//! How often the situation that a property is about arose. If it never did, the property holds for no good reason.

use utran_graph::{Actor, ActorId, Chain, Event, Graph, Phenomenon, PhenomenonId, Properties, Property};
use utran_patterns::Measure;
use utran_sim::Tally;
use utran_source::{Code, Diagnostic, Span};

use super::records::Records;

const ENDS: [Measure; 4] =
    [Measure::Committed, Measure::AbortedByUser, Measure::AbortedByConflict, Measure::AbortedByDeadline];

/// Returns how often the situation of the property at this position arose, in all runs together.
pub fn count(graph: &Graph, properties: &Properties, position: usize, tally: &Tally, records: &Records) -> u64 {
    let sum = |measures: &[Measure], index| measures.iter().map(|measure| records.count(*measure, index)).sum();
    match properties.keys()[position] {
        Event::Deadline(actor) if graph.actors[actor].tolerance.is_none() => {
            sum(&[Measure::Met, Measure::Missed], actor.index())
        }
        Event::Deadline(_)
        | Event::MemberDeadline(..)
        | Event::Atomicity(_)
        | Event::Consistency(..)
        | Event::Overrun(_) => records.count(Measure::Exercised, position),
        Event::Completion(actor) => records.count(Measure::AbortedByConflict, actor.index()),
        Event::Overflow(actor) => records.count(Measure::Released, actor.index()),
        Event::Aborts(actor) => sum(&ENDS, actor.index()),
        Event::Freshness { .. } | Event::Chain(..) => records.count(Measure::AgeRead, position),
        Event::Anomaly(_) => records.count_all(Measure::Committed),
        Event::Deadlock => records.count_all(Measure::Contended),
        Event::Broken(claim) => {
            properties.get_index_of(&Event::Premise(claim)).map_or(tally.runs, |it| tally.counts[it])
        }
        Event::Reached(_) => tally.counts[position],
        Event::FullMailbox { .. } | Event::BadRun(_) | Event::Premise(_) => tally.runs,
        Event::Isolation { phenomenon } => match &graph.phenomena[phenomenon] {
            // That its one event never happens is just what is asked.
            Phenomenon { roles, occurrences, .. } if occurrences.len() == 1 => {
                let players = graph.actors.iter_enumerated().filter(|(_, actor)| roles[0].fits(actor));
                players.flat_map(|(actor, _)| records.indices_of(actor)).map(|index| sum(&ENDS, index)).sum()
            }
            _ => rarest_event(graph, records, phenomenon).0,
        },
    }
}

/// Returns a warning for each property at these positions that the user has asked for, and has not just got by default.
pub fn warnings(graph: &Graph, records: &Records, unexercised: &[usize]) -> Vec<Diagnostic> {
    let properties = graph.properties();
    let warning = |position: &usize| {
        let (event, Property { id, .. }) = properties.get_index(*position)?;
        let (span, situation) = missing_situation(graph, records, event)?;
        let subject = if matches!(event, Event::Anomaly(_)) { "the isolation level".into() } else { format!("`{id}`") };
        let hint = "look at the horizon, the warm-up and the modes, or add what brings the situation about";
        Some(Diagnostic::warning(Code::Vacuous, span, format!("{subject} holds only because {situation}"), hint))
    };
    unexercised.iter().filter_map(warning).collect()
}

fn missing_situation(graph: &Graph, records: &Records, event: &Event) -> Option<(Option<Span>, String)> {
    let of_actor = |actor: ActorId, what: &str| {
        let Actor { name, span, .. } = &graph.actors[actor];
        (Some(*span), format!("in no run did `{name}` {what}"))
    };
    Some(match event {
        Event::Deadline(actor) => of_actor(*actor, "have a job to judge"),
        Event::MemberDeadline(actor, member) => {
            of_actor(*actor, &format!("get far enough with `{member}` to judge it"))
        }
        Event::Atomicity(actor) => of_actor(*actor, "have an abort to recover from"),
        Event::Freshness { actor, data } => of_actor(*actor, &format!("read `{}`", graph.data[*data].name)),
        Event::Consistency(actor, _) => of_actor(*actor, "read both in one attempt"),
        Event::Overrun(actor) => of_actor(*actor, "end a job"),
        Event::Chain(_, chain, _) => {
            let Chain { name, span, .. } = &graph.chains[*chain];
            (Some(*span), format!("in no run did `{name}` get to its end"))
        }
        Event::Isolation { phenomenon } => {
            let (_, span) = rarest_event(graph, records, *phenomenon);
            let is_alone = graph.phenomena[*phenomenon].occurrences.len() == 1;
            (span, if is_alone { "no transaction of its actor ever ended" } else { "this event never happened" }.into())
        }
        Event::Anomaly(anomaly) if graph.forbidden_anomalies().first() == Some(anomaly) => {
            (None, "no transaction ever committed".into())
        }
        Event::Deadlock => (None, "no transaction ever had to wait for a lock".into()),
        Event::Anomaly(_)
        | Event::Completion(_)
        | Event::Overflow(_)
        | Event::Aborts(_)
        | Event::FullMailbox { .. }
        | Event::Broken(_)
        | Event::Reached(_)
        | Event::BadRun(_)
        | Event::Premise(_) => return None,
    })
}

/// Returns how often the rarest event of a `forbid` happened, and where that event is listed.
fn rarest_event(graph: &Graph, records: &Records, phenomenon: PhenomenonId) -> (u64, Option<Span>) {
    let events = (graph.events_before(phenomenon)..).zip(&graph.phenomena[phenomenon].occurrences);
    events.map(|(n, event)| (records.count(Measure::ListedEvent, n), Some(event.span))).min().unwrap_or_default()
}
