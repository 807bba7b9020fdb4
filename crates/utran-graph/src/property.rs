//! The properties that a design has, each about one bad event.

use indexmap::IndexMap;

use crate::machines::{Assertion, Class, Controllers};
use crate::{Action, Actor, Anomaly, Graph, Item, Number, OnDeadlock, Tolerance, as_f64};

/// In the order in which results are reported.
pub type Properties = IndexMap<Event, Property>;

/// The numbers are positions in the graph: of an actor, unless they say otherwise.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Event {
    Deadline(usize),
    MemberDeadline(usize, String),
    Completion(usize),
    Overflow(usize),
    Atomicity(usize),
    Aborts(usize),
    Freshness {
        actor: usize,
        data: usize,
    },
    Consistency(usize, [Item; 2]),
    Isolation {
        phenomenon: usize,
    },
    Anomaly(Anomaly),
    Deadlock,
    /// The mailbox of a machine of this class is full when a message comes.
    FullMailbox {
        class: usize,
    },
    /// This and the next three have the position of a claim. An invariant is false.
    Broken(usize),
    /// What is to be reachable is reached. Here alone the event is a good one.
    Reached(usize),
    /// A whole run breaks a `property`. No state shows that.
    BadRun(usize),
    /// The occasion that the claim is about arises.
    Premise(usize),
}

#[derive(Debug, Clone)]
pub struct Property {
    pub id: String,
    /// The event, in words.
    pub event: String,
    /// It is only counted, and gets no verdict.
    pub is_measure: bool,
    pub tolerance: Option<Number>,
}

impl Event {
    /// The same whichever way round the items are named.
    pub fn consistency(actor: usize, mut items: [Item; 2]) -> Self {
        items.sort();
        Self::Consistency(actor, items)
    }
}

impl Event {
    /// If so, a run in which it happens violates the property, and runs without it speak for that.
    pub fn is_bad_moment(&self) -> bool {
        !matches!(self, Self::Reached(_) | Self::BadRun(_))
    }

    pub fn is_of_controllers(&self) -> bool {
        matches!(
            self,
            Self::FullMailbox { .. } | Self::Broken(_) | Self::Reached(_) | Self::BadRun(_) | Self::Premise(_)
        )
    }
}

impl Graph {
    pub fn properties(&self) -> Properties {
        let requirements = self.checks.requirements.iter();
        let tolerances: IndexMap<_, _> =
            requirements.map(|required| (required.id.as_deref(), required.tolerance)).collect();
        let mut properties = Properties::new();
        let mut add = |key: Event, id: String, event: String| {
            let is_measure = matches!(key, Event::Aborts(_) | Event::Premise(_));
            let tolerance = tolerances
                .get(&Some(id.as_str()))
                .or(tolerances.get(&None))
                .copied()
                .filter(|_| !is_measure && key.is_bad_moment());
            properties.entry(key).or_insert(Property { id, event, is_measure, tolerance });
        };
        claims(&self.controllers, &mut add);
        for (number, actor) in self.actors.iter().enumerate() {
            timing(number, actor, &mut add);
            self.validity(number, actor, &mut add);
        }
        for &anomaly in self.database.isolation.forbids().iter().filter(|_| !self.actors.is_empty()) {
            add(Event::Anomaly(anomaly), format!("isolation/{}", anomaly.name()), anomaly.event().into());
        }
        for (phenomenon, forbidden) in self.phenomena.iter().enumerate() {
            let name = &forbidden.name;
            add(Event::Isolation { phenomenon }, format!("isolation/{name}"), format!("{name} happens"));
        }
        if self.database.on_deadlock == OnDeadlock::Wait && !self.actors.is_empty() {
            add(Event::Deadlock, "deadlock".into(), "transactions wait for each other in a cycle".into());
        }
        properties
    }

    fn validity(&self, number: usize, actor: &Actor, add: &mut impl FnMut(Event, String, String)) {
        let name = &actor.name;
        for step in actor.work_units().flat_map(|transaction| transaction.all_steps()) {
            if let Action::Read { access, valid_for: Some(_), .. } = &step.value {
                let key = Event::Freshness { actor: number, data: access.data };
                let item = &self.data[access.data].name;
                add(key, format!("freshness/{name}/{item}"), format!("{name} reads a stale {item}"));
            }
        }
        for pair in actor.work_units().flat_map(|transaction| &transaction.consistency) {
            let [x, y] = pair.items.map(|item| self.item_name(item));
            let event = format!("{name} reads versions of {x} and {y} that are too far apart");
            add(Event::consistency(number, pair.items), format!("consistency/{name}/{x},{y}"), event);
        }
    }
}

fn claims(controllers: &Controllers, add: &mut impl FnMut(Event, String, String)) {
    for (number, claim) in controllers.claims.iter().enumerate() {
        let name = &claim.name;
        let event = match claim.assertion {
            Assertion::Invariant(_) => format!("{name} is false"),
            Assertion::Reachable(_) => format!("{name} is never reached"),
            Assertion::EveryRun(..) => format!("a run breaks {name}"),
        };
        add(claim.event(number), claim.id(), event);
        if claim.premise.is_some() {
            add(Event::Premise(number), format!("premise/{name}"), format!("the premise of {name} is true"));
        }
    }
    for (class, Class { name, machines, objects, .. }) in controllers.classes.iter().enumerate() {
        if !machines.is_empty() && !objects.is_empty() {
            add(
                Event::FullMailbox { class },
                format!("mailbox/{name}"),
                format!("a message finds no room in a mailbox of {name}"),
            );
        }
    }
}

fn timing(number: usize, actor: &Actor, add: &mut impl FnMut(Event, String, String)) {
    let name = &actor.name;
    if actor.deadline.is_some() {
        let event = match actor.tolerance {
            None => format!("{name} misses its deadline"),
            Some(Tolerance::Window { met, jobs }) => format!("{name} meets under {met} of {jobs} deadlines in a row"),
            Some(Tolerance::Share(share)) => format!("{name} meets under {}% of its deadlines", as_f64(share * 100)),
        };
        add(Event::Deadline(number), format!("deadline/{name}"), event);
    }
    for member in actor.transactions.iter().filter(|member| member.deadline.is_some()).map(|member| &member.name) {
        let event = format!("{member} misses its deadline in {name}");
        add(Event::MemberDeadline(number, member.clone()), format!("deadline/{name}/{member}"), event);
    }
    add(Event::Completion(number), format!("completion/{name}"), format!("{name} gives up after a conflict"));
    if actor.repeats() {
        add(Event::Overflow(number), format!("overflow/{name}"), format!("a release of {name} is dropped"));
    }
    if actor.transactions.iter().any(|transaction| transaction.recover_within.is_some()) {
        add(Event::Atomicity(number), format!("atomicity/{name}"), format!("{name} recovers too late from an abort"));
    }
    add(Event::Aborts(number), format!("aborts/{name}"), format!("{name} is aborted"));
}
