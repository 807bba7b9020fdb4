//! What the controllers do in a run, and the state that this leaves them in.

use std::collections::HashMap;

use utran_graph::Graph;
use utran_graph::machines::{Controllers, Runner, StateKind, Trigger};
use utran_patterns::{Legend, TraceEvent};
use utran_source::Span;

/// An object, by its class and its position in that.
pub type ObjectId = (usize, usize);

pub struct Scene<'a> {
    graph: &'a Graph,
    legend: &'a Legend,
    pub runners: Vec<Runner>,
    objects: Vec<ObjectId>,
    pub doings: Vec<Doing>,
    /// For each runner, the doings that sent what is in its mailbox.
    pub mailboxes: Vec<Vec<usize>>,
    /// For each runner and state, whether it is active, and the doing that last entered or left it.
    pub states: Vec<Vec<(bool, Option<usize>)>>,
    /// By object, attribute and row: the value, and the doing that gave it.
    assigned: HashMap<(ObjectId, usize, i64), (i64, usize)>,
    acting: Party,
    carried: Vec<i64>,
    last_sent: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Party {
    Environment,
    Runner(usize),
    Actor(usize),
}

#[derive(Debug, Clone)]
pub struct Doing {
    pub time: f64,
    /// How much had happened to jobs by then.
    pub entries_before: usize,
    pub party: Party,
    pub what: What,
    pub origin: Option<Span>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum What {
    Sends {
        receiver: ObjectId,
        signal: usize,
        arguments: Vec<i64>,
    },
    /// This and the next two have the doing that sent the message.
    Takes(usize),
    Discards(usize),
    HasNoRoomFor(usize),
    TimesOut,
    Lapses,
    Enters(usize),
    Leaves(usize),
    Sets {
        object: ObjectId,
        attribute: usize,
        row: i64,
        value: i64,
    },
    Notes(usize),
    Runs(usize),
}

impl<'a> Scene<'a> {
    pub fn new(graph: &'a Graph, legend: &'a Legend) -> Self {
        let controllers = &graph.controllers;
        let runners = Vec::from_iter(controllers.runners());
        let classes = controllers.classes.iter().enumerate();
        Self {
            graph,
            legend,
            objects: classes.flat_map(|(nth, class)| (0..class.objects.len()).map(move |it| (nth, it))).collect(),
            doings: Vec::new(),
            mailboxes: vec![Vec::new(); runners.len()],
            states: runners.iter().map(|it| vec![(false, None); controllers.machine(*it).states.len()]).collect(),
            runners,
            assigned: HashMap::new(),
            acting: Party::Environment,
            carried: Vec::new(),
            last_sent: 0,
        }
    }

    pub fn controllers(&self) -> &'a Controllers {
        &self.graph.controllers
    }

    /// It passes over what makes no sense, since a user's own patterns may tell anything.
    pub fn hear(
        &mut self,
        (happening, origin): (TraceEvent, Option<Span>),
        (who, detail): (usize, i64),
        time: f64,
        entries_before: usize,
    ) -> Option<()> {
        let number = detail as usize;
        let next = self.doings.len();
        let (party, what) = match happening {
            TraceEvent::Acts => return self.runners.get(who).map(|_| self.acting = Party::Runner(who)),
            TraceEvent::Stimulates => return Some(Party::Environment).map(|party| self.acting = party),
            TraceEvent::Answers => return self.actor(who).map(|actor| self.acting = Party::Actor(actor)),
            TraceEvent::Carries => return Some(detail).map(|value| self.carried.push(value)),
            TraceEvent::Posts => return self.mailboxes.get_mut(who).map(|mailbox| mailbox.push(self.last_sent)),
            TraceEvent::Sends => {
                let receiver = *self.objects.get(who)?;
                let arguments = std::mem::take(&mut self.carried);
                self.last_sent = next;
                (self.acting, What::Sends { receiver, signal: number.checked_sub(1)?, arguments })
            }
            TraceEvent::FindsNoRoom => (Party::Runner(who), What::HasNoRoomFor(self.last_sent)),
            TraceEvent::Takes | TraceEvent::Discards => {
                let sent = self.mailboxes.get_mut(who).filter(|mailbox| number < mailbox.len())?.remove(number);
                (
                    Party::Runner(who),
                    if happening == TraceEvent::Takes { What::Takes(sent) } else { What::Discards(sent) },
                )
            }
            TraceEvent::Fires => {
                let transition = self.controllers().machine(*self.runners.get(who)?).transitions.get(number)?;
                matches!(transition.trigger, Trigger::After(_)).then_some((Party::Runner(who), What::TimesOut))?
            }
            TraceEvent::Arrives | TraceEvent::Departs => {
                let arrives = happening == TraceEvent::Arrives;
                if self.controllers().machine(*self.runners.get(who)?).states.get(number)?.kind == StateKind::Choice {
                    return None;
                }
                self.states[who][number] = (arrives, Some(next));
                (Party::Runner(who), if arrives { What::Enters(number) } else { What::Leaves(number) })
            }
            TraceEvent::Lapses => (Party::Runner(who), What::Lapses),
            TraceEvent::Assigns => {
                let object = *self.objects.get(who)?;
                let [row, value] = std::mem::take(&mut self.carried).try_into().ok()?;
                self.assigned.insert((object, number, row), (value, next));
                (self.acting, What::Sets { object, attribute: number, row, value })
            }
            TraceEvent::Notes => (self.acting, What::Notes(number)),
            TraceEvent::Requests => (self.acting, What::Runs(self.actor(who)?)),
            _ => return None,
        };
        self.doings.push(Doing { time, entries_before, party, what, origin });
        Some(())
    }

    fn actor(&self, copy: usize) -> Option<usize> {
        let actors = self.graph.actors.iter().enumerate();
        actors.flat_map(|(nth, actor)| std::iter::repeat_n(nth, actor.copies)).nth(copy.checked_sub(1)?)
    }

    /// With the doing that gave it, unless it is the first. `None` if there is no such object or row.
    pub fn value(&self, object @ (class, nth): ObjectId, attribute: usize, row: i64) -> Option<(i64, Option<usize>)> {
        let class = &self.controllers().classes[class];
        let first_row = class.attributes[attribute].rows.as_ref().map_or(0, |rows| *rows.start());
        let first = *class.objects.get(nth)?.values[attribute].get(usize::try_from(row - first_row).ok()?)?;
        Some(
            self.assigned.get(&(object, attribute, row)).map_or((first, None), |(value, doing)| (*value, Some(*doing))),
        )
    }

    pub fn object_of(&self, party: Party) -> Option<ObjectId> {
        let Party::Runner(runner) = party else { return None };
        self.runners.get(runner).map(|runner| (runner.class, runner.object))
    }

    pub fn object_name(&self, (class, object): ObjectId) -> &'a str {
        &self.controllers().classes[class].objects[object].name
    }

    /// That of its lifeline.
    pub fn party_name(&self, party: Party) -> &'a str {
        match party {
            Party::Actor(actor) => &self.graph.actors[actor].name,
            _ => self.object_of(party).map_or("environment", |object| self.object_name(object)),
        }
    }

    /// After its machine, if the object has several.
    pub fn state_name(&self, runner: usize, state: usize) -> String {
        let runner = self.runners[runner];
        let machine = self.controllers().machine(runner);
        let class = &self.controllers().classes[runner.class];
        let name = &machine.states[state].name;
        if class.machines.len() == 1 { name.clone() } else { format!("{}.{name}", machine.name) }
    }

    pub fn attribute_name(&self, (class, _): ObjectId, attribute: usize, row: i64) -> String {
        let attribute = &self.controllers().classes[class].attributes[attribute];
        if attribute.rows.is_some() { format!("{}[{row}]", attribute.name) } else { attribute.name.clone() }
    }

    pub fn spell(&self, (class, _): ObjectId, attribute: usize, value: i64) -> String {
        self.controllers().spell(&self.controllers().classes[class].attributes[attribute].sort, value)
    }

    /// That which this doing sent, with its arguments.
    pub fn message(&self, sent: usize) -> String {
        let Some(What::Sends { signal, arguments, .. }) = self.doings.get(sent).map(|doing| &doing.what) else {
            return "a message".into();
        };
        let signal = &self.controllers().signals[*signal];
        let spelled =
            signal.parameters.iter().zip(arguments).map(|((_, sort), it)| self.controllers().spell(sort, *it));
        match Vec::from_iter(spelled).join(", ") {
            arguments if arguments.is_empty() => signal.name.clone(),
            arguments => format!("{}({arguments})", signal.name),
        }
    }

    /// Its kind, the verb, what that is done with, and to whom it goes.
    pub fn describe(&self, doing: usize) -> (&'static str, &'static str, String, Option<&'a str>) {
        let Doing { party, what, .. } = &self.doings[doing];
        let state = |state: &usize| {
            if let Party::Runner(runner) = party { self.state_name(*runner, *state) } else { String::new() }
        };
        match what {
            What::Sends { receiver, .. } => ("send", "sends", self.message(doing), Some(self.object_name(*receiver))),
            What::Takes(sent) => ("take", "takes", self.message(*sent), None),
            What::Discards(sent) => ("discard", "discards", self.message(*sent), None),
            What::HasNoRoomFor(sent) => ("full_mailbox", "has no room for", self.message(*sent), None),
            What::TimesOut => ("timeout", "times", "out".into(), None),
            What::Lapses => ("timeout", "times", "out, but the guard is false".into(), None),
            What::Enters(entered) => ("enter_state", "enters", state(entered), None),
            What::Leaves(left) => ("leave_state", "leaves", state(left), None),
            &What::Sets { object, attribute, row, value } => {
                let owner = if self.object_of(*party) == Some(object) {
                    String::new()
                } else {
                    format!("{}.", self.object_name(object))
                };
                let name = self.attribute_name(object, attribute, row);
                let value = self.spell(object, attribute, value);
                ("set", "sets", format!("{owner}{name} = {value}"), None)
            }
            What::Notes(text) => {
                ("note", "notes", self.legend.machines.notes.get_index(*text).cloned().unwrap_or_default(), None)
            }
            What::Runs(actor) => ("request", "runs", String::new(), Some(self.party_name(Party::Actor(*actor)))),
        }
    }

    /// What follows the name of its party in a sentence.
    pub fn predicate(&self, doing: usize) -> String {
        match self.describe(doing) {
            (_, verb, what, None) => format!("{verb} {what}"),
            (_, verb, what, Some(whom)) if what.is_empty() => format!("{verb} {whom}"),
            (_, verb, what, Some(whom)) => format!("{verb} {what} to {whom}"),
        }
    }
}
