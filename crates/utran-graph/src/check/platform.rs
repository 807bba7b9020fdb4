//! The rules for interrupts, thresholds, partitions, spin locks and logical execution time.

use std::collections::{HashMap, HashSet};

use utran_source::{Code, Diagnostic, Diagnostics, Span};

use crate::{Access, Action, Actor, DataId, Graph, Isolation, Locking, Preemptability, Scheduling, Step, Transaction};

type Checked = Result<(), Diagnostic>;

fn refusal(span: Span, message: impl std::fmt::Display, hint: impl std::fmt::Display) -> Checked {
    Err(Diagnostic::error(Code::BadValue, span, message, hint))
}

impl Graph {
    pub(super) fn check_platform(&self, diagnostics: &mut Diagnostics) {
        for actor in self.actors.iter().filter(|_| self.has_a_platform()) {
            diagnostics.keep(self.check_priorities(actor));
            diagnostics.keep(self.check_partition(actor));
            diagnostics.keep(self.check_logical_time(actor));
            actor.work_units().for_each(|unit| _ = diagnostics.keep(self.check_spinning(actor, unit)));
        }
        diagnostics.keep(self.check_rescheduling());
        diagnostics.keep(self.check_buffered_data());
        diagnostics.keep(self.check_confirmations());
        let confirms = |unit: &&Transaction| unit.all_steps().any(|step| step.value.confirmed().is_some());
        for unit in self.actors.iter().flat_map(Actor::work_units).filter(confirms) {
            diagnostics.keep(check_order_of_confirmations(&unit.steps, &mut HashSet::new()));
        }
    }

    fn check_priorities(&self, actor @ Actor { name, span, placement, .. }: &Actor) -> Checked {
        let needs_priorities = placement.is_interrupt || placement.preemptability != Preemptability::Full;
        if needs_priorities && self.database.scheduling != Scheduling::FixedPriority {
            let hint = "use fixed priorities; or else give the database `preemption full`, and no actor an `interrupt` or a \
                        `preemption` of its own";
            return refusal(
                *span,
                format!("`{name}` is an interrupt or is not fully preemptive, which needs fixed priorities"),
                hint,
            );
        }
        let Some(lowest) = actor.work_units().map(|unit| unit.priority).min().filter(|_| placement.is_interrupt) else {
            return Ok(());
        };
        let mut tasks = self.actors.iter().filter(|task| task.cpu == actor.cpu && !task.placement.is_interrupt);
        match tasks.find(|task| task.work_units().any(|unit| unit.priority >= lowest)) {
            Some(task) => refusal(
                *span,
                format!("the interrupt `{name}` is not more urgent than the task `{}`", task.name),
                "raise its `priority`, or leave that out",
            ),
            None => Ok(()),
        }
    }

    fn check_rescheduling(&self) -> Checked {
        let Some(setting) = self.database.rescheduling.filter(|_| self.database.reschedules_lazily()) else {
            return Ok(());
        };
        let is_plain = |actor: &Actor| {
            let mut priorities = actor.work_units().map(|unit| unit.priority);
            let first = priorities.next();
            actor.placement.preemptability == Preemptability::Full
                && actor.placement.partition.is_none()
                && priorities.all(|priority| Some(priority) == first)
        };
        if self.database.cpus != Some(1) || self.database.scheduling != Scheduling::FixedPriority {
            return refusal(
                setting.span,
                "`on_wakeup` is for one CPU with fixed priorities",
                "use `rescheduling always`",
            );
        }
        match self.actors.iter().find(|actor| !is_plain(actor)) {
            Some(Actor { name, span, .. }) => refusal(
                *span,
                format!("`rescheduling on_wakeup` does not go with how `{name}` is scheduled"),
                "give the database `preemption full`, and the actor one priority, no `partition` and no `preemption`",
            ),
            None => Ok(()),
        }
    }

    fn check_partition(&self, actor @ Actor { name, span, placement, .. }: &Actor) -> Checked {
        let beside = self.actors.iter().filter(|other| other.cpu == actor.cpu);
        let mut others = beside.filter_map(|other| other.placement.partition).map(|it| (it, &self.partitions[it]));
        let Some(own) = placement.partition else {
            return match others.next().filter(|_| !placement.is_interrupt) {
                Some((_, other)) => refusal(
                    *span,
                    format!("`{name}` has no partition, and shares a CPU with `{}`", other.name),
                    "give it a `partition`, or make it an `interrupt`",
                ),
                None => Ok(()),
            };
        };
        let partition = &self.partitions[own];
        let overlaps = |other: &crate::Partition| {
            let mut pairs = partition.windows.iter().flat_map(|one| other.windows.iter().map(move |it| (one, it)));
            pairs.any(|(one, other)| one.start < other.end && other.start < one.end)
        };
        match others.find(|(position, other)| *position < own && overlaps(other)) {
            Some((_, other)) => refusal(
                partition.span,
                format!("the windows of `{}` and `{}` overlap, and the two share a CPU", partition.name, other.name),
                "move a window, or pin their actors to different CPUs",
            ),
            None => Ok(()),
        }
    }

    fn check_spinning(&self, actor: &Actor, unit: &Transaction) -> Checked {
        let spins = |step: &Step| {
            let choice = step.value.access().and_then(|access| self.data[access.data].lock);
            choice.is_some_and(|choice| choice.value.locking == Locking::Spin)
        };
        let Some(first) = unit.all_steps().find(|step| spins(step)) else { return Ok(()) };
        if actor.placement.partition.is_some() {
            let hint = "give this data another `locking`";
            return refusal(first.span, "a partition's window could close while this spin lock is held", hint);
        }
        let suspends = |step: &&Step| step.value.wait().is_some() || matches!(step.value, Action::Delay(_));
        match unit.all_steps().skip_while(|step| !spins(step)).find(suspends) {
            Some(step) => refusal(step.span, "this leaves the CPU while a spin lock may be held", "commit before it"),
            None => Ok(()),
        }
    }

    fn check_logical_time(&self, actor @ Actor { name, span, placement, .. }: &Actor) -> Checked {
        let Some(time) = placement.logical_time else { return Ok(()) };
        let Some([_, period]) = actor.offset_and_period() else {
            let hint = "give it a `period`, and a fixed `offset` if any";
            return refusal(*span, format!("`{name}` has a logical execution time, and no timetable"), hint);
        };
        if time > period || actor.deadline.is_some_and(|deadline| deadline > time) {
            let message = format!("the logical execution time of `{name}` is above its period or below its deadline");
            return refusal(*span, message, "a job must end within it, and it within the period");
        }
        if self.database.isolation != Isolation::None || !self.phenomena.is_empty() {
            let message = format!("isolation is not checked for the buffers of `{name}`");
            return refusal(*span, message, "leave out `isolation` and `forbid`, or its `logical_execution_time`");
        }
        Ok(())
    }

    /// Checks that no age is judged that passes through the buffers of an actor with a logical execution time.
    fn check_buffered_data(&self) -> Checked {
        let units = || self.actors.iter().flat_map(Actor::work_units);
        let steps = || units().flat_map(Transaction::all_steps);
        let mut is_dated = vec![false; self.data.len()];
        let limited = steps().filter_map(|step| step.value.limited_read()).map(|(access, _)| access.data);
        let compared = units().flat_map(|unit| &unit.consistency).flat_map(|pair| pair.items).map(|item| item.data);
        let inputs = self.data.iter().flat_map(|data| &data.inputs).map(|input| input.data);
        limited.chain(compared).chain(inputs).for_each(|data| is_dated[data.index()] = true);
        let is_judged = |step: &&Step| match &step.value {
            Action::Buffered(it) => it.valid_for.is_some() || it.kind.writes() && is_dated[it.access.data.index()],
            _ => false,
        };
        let compares = |unit: &&Transaction| {
            !unit.consistency.is_empty() && unit.all_steps().any(|step| matches!(step.value, Action::Buffered(_)))
        };
        match steps().find(is_judged).map(|step| step.span).or(units().find(compares).map(|unit| unit.span)) {
            Some(span) => refusal(
                span,
                "`valid_for`, `consistent` and `from` do not follow data through a logical execution time",
                "limit its age with a `chain`",
            ),
            None => Ok(()),
        }
    }

    /// Checks that whoever confirms an item is its only writer, so that no rollback can take a confirmation back.
    fn check_confirmations(&self) -> Checked {
        let mut confirmed = HashMap::<DataId, _>::new();
        for (id, actor) in self.actors.iter_enumerated() {
            for step in actor.work_units().flat_map(Transaction::all_steps) {
                confirmed.extend(step.value.confirmed().map(|access| (access.data, (id, step.span))));
            }
        }
        let is_shared = |(data, (id, _)): &(DataId, _)| {
            let Actor { copies, workers, placement, .. } = &self.actors[*id];
            copies * workers > 1 || placement.logical_time.is_some() || self.writers_of(*data).any(|it| it != *id)
        };
        match confirmed.into_iter().filter(is_shared).map(|(_, (_, span))| span).min() {
            Some(span) => refusal(
                span,
                "only the one writer of an item can confirm it",
                "let one actor write it, with no `copies`, `workers` or `logical_execution_time`",
            ),
            None => Ok(()),
        }
    }
}

/// Checks that no step confirms data that its transaction may have `written`, and so has yet to commit.
fn check_order_of_confirmations(steps: &[Step], written: &mut HashSet<(DataId, i64, i64)>) -> Checked {
    for Step { value: action, span } in steps {
        if let Some(Access { data, rows, .. }) = action.confirmed()
            && written.iter().any(|(other, first, last)| other == data && first <= rows.end() && rows.start() <= last)
        {
            return refusal(*span, "this confirms what its transaction may just have written", "do one or the other");
        }
        written.extend(action.write().map(|it| (it.data, *it.rows.start(), *it.rows.end())));
        if let Action::Choose(branches) = action {
            let before = written.clone();
            for branch in branches {
                let mut in_branch = before.clone();
                check_order_of_confirmations(&branch.steps, &mut in_branch)?;
                written.extend(in_branch);
            }
        }
    }
    Ok(())
}
