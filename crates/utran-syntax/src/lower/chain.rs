//! A cause-effect chain: which of its names are actors and which are items, and its limits.

use utran_graph::keywords::ChainAttribute;
use utran_graph::{Actor, ActorId, Chain, Item, Latency, Stage, TiSlice, limits};
use utran_source::Code;

use super::Lowering;
use crate::ast::{self, Name};

impl<'a> Lowering<'a> {
    pub(super) fn chain(&mut self, declared: &'a ast::Chain, actors: &TiSlice<ActorId, Actor>) -> Option<Chain> {
        if let Some(extra) = declared.path.get(limits::CHAIN) {
            let message = format!("a chain has at most {} names", limits::CHAIN);
            return self.fail(Code::Limit, extra.span, message, "split it in two");
        }
        self.count_steps(declared.path.len(), declared.span)?;
        let mut stages = Vec::<Stage>::new();
        let mut input = None;
        for written in &declared.path {
            if !self.is_item(written)? {
                let Name { value: name, span } = written.name.clone();
                stages.push(Stage { span, actor: self.runner_of(&written.name, actors)?, name, input, output: None });
                input = None;
            } else if input.is_some() {
                let hint = "put the actor between them that reads the one and writes the other";
                return self.fail(Code::Flow, written.span, "this item follows another", hint);
            } else {
                input = Some(self.chained_item(written)?);
                stages.last_mut().into_iter().for_each(|writer| writer.output = input);
            }
        }
        let limits = Vec::from_iter(self.settings(&declared.settings).iter().map(|(key, limit)| {
            let latency = match key {
                ChainAttribute::MaxAge => Latency::Age,
                ChainAttribute::MaxReaction => Latency::Reaction,
                ChainAttribute::Deadline => Latency::Completion,
            };
            Some((latency, self.positive_time(limit)?))
        }));
        let Name { value: name, span } = declared.name.clone();
        if stages.is_empty() || limits.is_empty() {
            let hint = "write it like `chain Brake { Sense -> speed -> Control  max_age 20ms }`";
            return self.fail(Code::Flow, span, "a chain needs an actor and a limit", hint);
        }
        Some(Chain { name, span, stages, limits: limits.into_iter().collect::<Option<_>>()? })
    }

    fn is_item(&mut self, ast::Item { name, key, columns, span }: &ast::Item) -> Option<bool> {
        let is_routine = self.routines.contains_key(name.value.as_str()) && key.is_empty() && columns.is_empty();
        match (self.data.contains_key(name.value.as_str()), is_routine) {
            (true, true) => {
                let message = format!("`{}` is both data and a transaction", name.value);
                self.fail(Code::Duplicate, *span, message, "rename one of them")
            }
            (false, false) => {
                let known = |this: &Self| this.routines.keys().chain(this.data.keys()).copied().collect();
                self.unknown("actor or item", name, known, "declare it with `transaction` or `data`")
            }
            (is_data, _) => Some(is_data),
        }
    }

    fn chained_item(&mut self, written: &'a ast::Item) -> Option<Item> {
        let access = self.one_item(written, "chain")?;
        Some(Item { data: access.data, row: *access.rows.start() })
    }

    /// Returns the actor that has this name, or else the one that runs the transaction with this name.
    fn runner_of(&mut self, name: &Name, actors: &TiSlice<ActorId, Actor>) -> Option<ActorId> {
        let runs_it = |actor: &Actor| actor.name == name.value || actor.runs().any(|unit| unit.name == name.value);
        match Vec::from_iter(actors.keys().filter(|id| runs_it(&actors[*id])))[..] {
            [only] => Some(only),
            _ => {
                let message = format!("`{}` is not run by exactly one actor", name.value);
                self.fail(Code::WrongKind, name.span, message, "name the actor that is meant")
            }
        }
    }
}
