//! How often the situation that a property is about arose. If it never did, the property holds for no good reason.

use utran_graph::{Actor, Event, Graph, Phenomenon, Properties, Property};
use utran_patterns::Measure;
use utran_source::{Code, Diagnostic, Span};

use crate::records::Records;
use crate::{Outcome, Report, Verdict};

const ENDS: [Measure; 4] =
    [Measure::Committed, Measure::AbortedByUser, Measure::AbortedByConflict, Measure::AbortedByDeadline];

/// For the property at this position, over all runs.
pub fn count(graph: &Graph, records: &Records, position: usize, event: &Event) -> u64 {
    let sum = |measures: &[Measure], account| measures.iter().map(|measure| records.count(*measure, account)).sum();
    match *event {
        Event::Deadline(actor) if graph.actors[actor].tolerance.is_none() => {
            sum(&[Measure::Met, Measure::Missed], actor)
        }
        Event::Deadline(_) | Event::MemberDeadline(..) | Event::Atomicity(_) | Event::Consistency(..) => {
            records.count(Measure::Exercised, position)
        }
        Event::Completion(actor) => records.count(Measure::AbortedByConflict, actor),
        Event::Overflow(actor) => records.count(Measure::Released, actor),
        Event::Aborts(actor) => sum(&ENDS, actor),
        Event::Freshness { .. } => records.count(Measure::AgeRead, position),
        Event::Anomaly(_) => records.count_all(Measure::Committed),
        Event::Deadlock => records.count_all(Measure::Contended),
        Event::FullMailbox { .. } | Event::Broken(_) | Event::Reached(_) | Event::BadRun(_) | Event::Premise(_) => 0,
        Event::Isolation { phenomenon } => match &graph.phenomena[phenomenon] {
            // That its one event never happens is just what is asked.
            Phenomenon { roles, occurrences, .. } if occurrences.len() == 1 => {
                let players = graph.actors.iter().enumerate().filter(|(_, actor)| roles[0].fits(actor));
                players.flat_map(|(actor, _)| records.accounts(actor)).map(|account| sum(&ENDS, account)).sum()
            }
            _ => rarest_event(graph, records, phenomenon).0,
        },
    }
}

/// About the properties that the user has asked for.
pub fn warnings(graph: &Graph, records: &Records, properties: &Properties, outcomes: &[Outcome]) -> Vec<Diagnostic> {
    let idle = properties
        .iter()
        .zip(outcomes)
        .filter(|(_, outcome)| outcome.verdict() == Some(Verdict::Holds) && outcome.exercised() == 0);
    let warning = |(event, Property { id, .. }): (&Event, &Property)| {
        let (span, situation) = missing_situation(graph, records, event)?;
        let subject = if matches!(event, Event::Anomaly(_)) { "the isolation level".into() } else { format!("`{id}`") };
        let hint = "look at the horizon, the warm-up and the modes, or add what brings the situation about";
        Some(Diagnostic::warning(Code::Vacuous, span, format!("{subject} holds only because {situation}"), hint))
    };
    idle.filter_map(|(property, _)| warning(property)).collect()
}

/// Those that hold, and whose premise neither a run nor a search has met.
pub fn vacuous_claims(graph: &Graph, report: &Report) -> Vec<Diagnostic> {
    let properties = graph.properties();
    let outcome = |event| report.outcomes.get(properties.get_index_of(&event)?);
    let claims = graph.controllers.claims.iter().enumerate().filter_map(|(position, claim)| {
        let premise = outcome(Event::Premise(position)).filter(|it| it.count == 0 && it.is_possible != Some(true))?;
        let claimed = outcome(claim.event(position)).filter(|it| it.verdict == Some(Verdict::Holds))?;
        let message = match premise.is_possible {
            Some(_) => format!("`{}` holds only because its premise can never be true", claimed.id),
            None => format!("`{}` holds only because its premise was never seen to be true", claimed.id),
        };
        Some(Diagnostic::warning(
            Code::Vacuous,
            claim.span,
            message,
            "add the objects or the messages that bring it about",
        ))
    });
    claims.collect()
}

fn missing_situation(graph: &Graph, records: &Records, event: &Event) -> Option<(Option<Span>, String)> {
    let of_actor = |position: usize, what: &str| {
        let Actor { name, span, .. } = &graph.actors[position];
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
        Event::Isolation { phenomenon } => {
            let (_, span) = rarest_event(graph, records, *phenomenon);
            let is_alone = graph.phenomena[*phenomenon].occurrences.len() == 1;
            (span, if is_alone { "no transaction of its actor ever ended" } else { "this event never happened" }.into())
        }
        Event::Anomaly(anomaly) if graph.database.isolation.forbids().first() == Some(anomaly) => {
            (None, "no transaction ever committed".into())
        }
        Event::Deadlock => (None, "no transaction ever had to wait for a lock".into()),
        _ => return None,
    })
}

/// How often it happened, and where it is listed.
fn rarest_event(graph: &Graph, records: &Records, phenomenon: usize) -> (u64, Option<Span>) {
    let events = (graph.events_before(phenomenon)..).zip(&graph.phenomena[phenomenon].occurrences);
    events.map(|(n, event)| (records.count(Measure::ListedEvent, n), Some(event.span))).min().unwrap_or_default()
}
