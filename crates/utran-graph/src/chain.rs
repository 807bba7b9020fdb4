//! Cause-effect chains: the way of a sample through actors and items, and the limits on how long that takes.

use utran_source::Span;

use crate::{Action, Actor, ActorId, Graph, Item, Time, Transaction};

/// A named way through the design. It begins with a *sample*, and ends with an *output*.
#[derive(Debug, Clone)]
pub struct Chain {
    pub name: String,
    pub span: Span,
    pub stages: Vec<Stage>,
    pub limits: Vec<(Latency, Time)>,
}

/// One actor's part in a chain. The actor has one copy and one worker.
#[derive(Debug, Clone)]
pub struct Stage {
    pub span: Span,
    pub actor: ActorId,
    /// The name of the actor, or of the one of its transactions that is meant.
    pub name: String,
    /// The item that it reads. Without one, each job is given its input when it is released.
    pub input: Option<Item>,
    /// The item that it writes. Without one, it releases the next stage, or else its last commit is the output.
    pub output: Option<Item>,
}

/// A time that can be limited for a chain.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Latency {
    /// The time from a sample to an output that rests on it.
    Age,
    /// The time from a sample to the first output that rests on a later one. An event just after the sample takes that
    /// long to have an effect.
    Reaction,
    /// The time from a release of the first actor until the jobs that it leads to have ended.
    Completion,
}

impl Stage {
    /// Returns whether what this transaction of the stage's actor does is a part of the stage.
    pub fn covers(&self, actor: &Actor, unit: &Transaction) -> bool {
        self.name == actor.name || self.name == unit.name
    }

    /// Returns whether the step reads the stage's input.
    pub fn is_fed_by(&self, action: &Action) -> bool {
        action.data_flow().zip(self.input).is_some_and(|(it, item)| it.kind.reads() && it.access.is_just(item))
    }

    /// Returns whether the step writes or confirms the stage's output.
    pub fn is_served_by(&self, action: &Action) -> bool {
        let written = action.data_flow().filter(|it| it.kind.writes()).map(|it| &it.access);
        written.or(action.confirmed()).zip(self.output).is_some_and(|(access, item)| access.is_just(item))
    }

    /// Returns the transaction whose commit ends the stage.
    pub fn last_transaction<'a>(&self, actor: &'a Actor) -> Option<&'a Transaction> {
        actor.runs().filter(|unit| self.covers(actor, unit)).last()
    }
}

impl Chain {
    pub fn last_stage(&self) -> &Stage {
        &self.stages[self.stages.len() - 1]
    }

    pub fn limit(&self, latency: Latency) -> Option<Time> {
        self.limits.iter().find(|(limited, _)| *limited == latency).map(|(_, limit)| *limit)
    }
}

impl Graph {
    /// Returns the names along a chain, as its declaration has them. The name of a stage comes with that of its actor.
    pub fn path_of(&self, chain: &Chain) -> Vec<(String, Option<&str>)> {
        let item = |item: Option<Item>| item.map(|item| (self.item_name(item), None));
        let named = |stage: &Stage| (stage.name.clone(), Some(self.actors[stage.actor].name.as_str()));
        let onward = chain.stages.iter().flat_map(|stage| [Some(named(stage)), item(stage.output)]);
        [item(chain.stages[0].input)].into_iter().chain(onward).flatten().collect()
    }
}
