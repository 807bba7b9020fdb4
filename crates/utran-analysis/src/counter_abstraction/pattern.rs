//! The patterns of events that a property is about. A `forbid` is one, and each of Adya's anomalies needs some.

use std::collections::BTreeSet;

use utran_graph::{Access, Act, Actor, Anomaly, Event, Graph, Item, Phenomenon, PhenomenonId, Recovery, Transaction};
use utran_patterns::Counting;

use super::program::may_abort;

/// A pattern lists events and who does them. It matches a run as a `forbid` does.
pub struct Pattern<'a> {
    pub in_order: bool,
    pub roles: Vec<Role<'a>>,
    /// Each event comes with the position of the role that does it.
    pub events: Vec<(usize, Act)>,
}

/// A role is played by one job of a match.
pub struct Role<'a> {
    /// There is a bit for each role that the same job cannot play as well.
    pub rivals: u32,
    /// Says whether a transaction of an actor can play the role.
    pub covers: Box<Filter<'a>>,
}

type Filter<'a> = dyn Fn(&Actor, &Transaction) -> bool + 'a;

/// The kinds of event that are about isolation.
pub enum Subject {
    /// What a `forbid` describes.
    Phenomenon(PhenomenonId),
    /// One of Adya's anomalies.
    Anomaly(Anomaly),
}

impl Subject {
    pub fn of(event: &Event) -> Option<Self> {
        match event {
            Event::Isolation { phenomenon } => Some(Self::Phenomenon(*phenomenon)),
            Event::Anomaly(anomaly) => Some(Self::Anomaly(*anomaly)),
            Event::Deadline(_)
            | Event::MemberDeadline(..)
            | Event::Completion(_)
            | Event::Overflow(_)
            | Event::Atomicity(_)
            | Event::Aborts(_)
            | Event::Freshness { .. }
            | Event::Consistency(..)
            | Event::Overrun(_)
            | Event::Chain(..)
            | Event::Deadlock
            | Event::FullMailbox { .. }
            | Event::Broken(_)
            | Event::Reached(_)
            | Event::BadRun(_)
            | Event::Premise(_) => None,
        }
    }
}

/// Returns patterns such that the event cannot happen if none of them can match, or says why there are no such.
pub fn needed_for<'a>(
    event: &Event,
    graph: &'a Graph,
    counting: &'a Counting,
) -> Result<Vec<Pattern<'a>>, &'static str> {
    match Subject::of(event).ok_or("counting decides only isolation")? {
        Subject::Phenomenon(phenomenon) => Ok(vec![of_forbid(&graph.phenomena[phenomenon])]),
        Subject::Anomaly(anomaly) if counting.has_private_writes => match anomaly {
            Anomaly::GSingle | Anomaly::GNonadjacent | Anomaly::G2Item | Anomaly::G2 => {
                Err("with private writes it rests on validation, which counting does not follow")
            }
            // Nobody sees a version before its commit, and versions are in the order of the commits.
            Anomaly::G0 | Anomaly::G1a | Anomaly::G1b | Anomaly::G1c => Ok(Vec::new()),
        },
        // The rows of such a table fall into no ranges.
        Subject::Anomaly(_) if graph.data.iter().any(|data| data.dimensions.len() > 1) => {
            Err("counting does not follow tables with several indices")
        }
        Subject::Anomaly(anomaly) => {
            Ok(kinds_of_items(graph).flat_map(|item| precursors(anomaly, item, graph, counting)).collect())
        }
    }
}

fn of_forbid(Phenomenon { in_order, roles, occurrences, .. }: &Phenomenon) -> Pattern<'_> {
    let role = |role: &'_ utran_graph::Role| {
        let rivals =
            roles.iter().rfold(0, |bits, other| bits << 1 | u32::from(other.name == role.name && other != role));
        let role = role.clone();
        Role { rivals, covers: Box::new(move |actor, transaction| role.covers(actor, transaction)) }
    };
    Pattern {
        in_order: *in_order,
        roles: roles.iter().map(role).collect(),
        events: occurrences.iter().map(|it| (it.role, it.act.clone())).collect(),
    }
}

/// Lists one item for each range of rows that no access tells apart.
fn kinds_of_items(graph: &Graph) -> impl Iterator<Item = Item> {
    let accesses = graph.actors.iter().flat_map(Actor::work_units).flat_map(Transaction::accesses);
    let edges = accesses.flat_map(|it| [*it.rows.start(), it.rows.end() + 1].map(|row| Item { data: it.data, row }));
    BTreeSet::from_iter(edges.filter(|item| graph.data[item.data].rows.contains(&item.row))).into_iter()
}

/// Returns the patterns of which the anomaly needs one. In each, one job uses the item before another that has used it
/// has ended, its undo included.
fn precursors<'a>(anomaly: Anomaly, item: Item, graph: &Graph, counting: &'a Counting) -> Vec<Pattern<'a>> {
    let access = Access::to(item, &graph.data[item.data]);
    let reads = Act::Reads(access.clone());
    let writes = Act::Writes(access);
    let anyone = |_: &Actor, _: &Transaction| true;
    let overlap = |covers: Box<Filter<'a>>, first: &Act, second: &Act| Pattern {
        in_order: true,
        roles: vec![Role { rivals: 0b10, covers }, Role { rivals: 0b01, covers: Box::new(anyone) }],
        events: vec![(0, first.clone()), (1, second.clone())],
    };
    // An undo can bring back what has been overwritten, so a dirty write is as bad as a dirty read.
    let dirty = |covers: &dyn Fn() -> Box<Filter<'a>>| {
        vec![overlap(covers(), &writes, &reads), overlap(covers(), &writes, &writes)]
    };
    let is_read = graph.actors.iter().flat_map(Actor::work_units).any(|transaction| transaction.may_do(&reads));
    match anomaly {
        Anomaly::G0 => vec![overlap(Box::new(anyone), &writes, &writes)],
        Anomaly::G1a | Anomaly::G1b if !is_read => Vec::new(),
        Anomaly::G1a => {
            let leaves_its_writes = |actor: &Actor, transaction: &Transaction| {
                may_abort(actor, transaction, counting)
                    && transaction.handlers.iter().any(|it| match it.recovery {
                        Recovery::Nothing => true,
                        // A rollback undoes the writes, and those of a compensated transaction count as committed.
                        Recovery::Rollback(_) | Recovery::Compensate { .. } => false,
                    })
            };
            let roles = vec![
                Role { rivals: 0, covers: Box::new(leaves_its_writes) },
                Role { rivals: 0, covers: Box::new(anyone) },
            ];
            let events = vec![(0, writes.clone()), (0, Act::Aborts), (1, reads.clone())];
            let mut all = dirty(&|| Box::new(|actor, transaction| may_abort(actor, transaction, counting)));
            all.push(Pattern { in_order: true, roles, events });
            all
        }
        Anomaly::G1b => {
            dirty(&|| Box::new(move |_, transaction| transaction.writes().filter(|it| it.may_touch(item)).count() > 1))
        }
        Anomaly::G1c => dirty(&|| Box::new(anyone)),
        Anomaly::GSingle | Anomaly::GNonadjacent | Anomaly::G2Item | Anomaly::G2 => {
            dirty(&|| Box::new(anyone)).into_iter().chain([overlap(Box::new(anyone), &reads, &writes)]).collect()
        }
    }
}
