//! The rules for a chain: each of its links must be there, and be the only way into its item.

use utran_source::{Code, Diagnostic};

use crate::{Actor, Chain, Graph, Latency, Stage, Transaction};

impl Graph {
    pub(super) fn check_chain(&self, chain: &Chain) -> Result<(), Diagnostic> {
        let previous = [None].into_iter().chain(chain.stages.iter().map(Some));
        chain.stages.iter().zip(previous).try_for_each(|(stage, previous)| self.check_stage(stage, previous))?;
        let refuse = |message: String, hint| Err(Diagnostic::error(Code::BadValue, chain.span, message, hint));
        let (first, last) = (&chain.stages[0], chain.last_stage());
        if self.lineage(&self.actors[first.actor]).last().and_then(Actor::gap).is_none() {
            return refuse(format!("`{}` is not released again and again", first.name), "give it a `period`");
        }
        let has_items = chain.stages.iter().any(|stage| stage.input.or(stage.output).is_some());
        if has_items && chain.limit(Latency::Completion).is_some() {
            let message = "a `deadline` is for a chain of actors that release each other".into();
            return refuse(message, "limit a chain through items by `max_age` or `max_reaction`");
        }
        let actor = &self.actors[last.actor];
        let is_last = |unit: &&Transaction| last.last_transaction(actor).is_some_and(|it| std::ptr::eq(it, *unit));
        if last.output.is_none() && actor.runs().filter(is_last).count() > 1 {
            let message = format!("`{}` ends with a transaction that it runs more than once", last.name);
            return refuse(message, "end the chain with an item that it writes");
        }
        Ok(())
    }

    fn check_stage(&self, stage @ Stage { name, .. }: &Stage, previous: Option<&Stage>) -> Result<(), Diagnostic> {
        let refuse = |message: String, hint: &str| Err(Diagnostic::error(Code::Flow, stage.span, message, hint));
        let actor = &self.actors[stage.actor];
        let steps = || actor.work_units().filter(|unit| stage.covers(actor, unit)).flat_map(Transaction::all_steps);
        if actor.copies * actor.workers > 1 {
            return refuse(
                format!("a chain cannot tell the jobs of `{name}` apart"),
                "give it one copy and one worker",
            );
        }
        match (stage.input, previous) {
            (Some(item), _) if !steps().any(|step| stage.is_fed_by(&step.value)) => {
                let hint = "a chain goes through steps that name its items, with no `any` or pick";
                return refuse(format!("`{name}` does not read {}", self.item_name(item)), hint);
            }
            (None, Some(previous)) if actor.leader() != Some(previous.actor) => {
                let hint = "put the item that passes between them into the chain, or use `activate` or `after`";
                return refuse(format!("`{}` does not release `{name}`", previous.name), hint);
            }
            (Some(_) | None, _) => {}
        }
        let Some(item) = stage.output else { return Ok(()) };
        if !steps().any(|step| stage.is_served_by(&step.value)) {
            let hint = "a chain goes through steps that name its items, with no `any` or pick";
            return refuse(format!("`{name}` does not write {}", self.item_name(item)), hint);
        }
        let overwrites = |writer: &Actor, unit: &Transaction| {
            unit.all_steps().any(|step| {
                let is_own =
                    std::ptr::eq(writer, actor) && stage.covers(actor, unit) && stage.is_served_by(&step.value);
                !is_own && step.value.data_flow().is_some_and(|it| it.kind.writes() && it.access.may_touch(item))
            })
        };
        match self.actors.iter().find_map(|writer| writer.work_units().find(|unit| overwrites(writer, unit))) {
            Some(other) => refuse(
                format!("`{}` can overwrite the {} that `{name}` passes on", other.name, self.item_name(item)),
                "each item of a chain needs one writer, which names it",
            ),
            None => Ok(()),
        }
    }
}
