//! What an operating system does with the actors: partitions, budgets, locks, and where priorities come from.

use std::collections::BTreeSet;
use std::ops::Range;

use utran_graph::keywords::{Attribute, RoutineAttribute};
use utran_graph::{
    Action, Actor, Budget, Duration, Graph, LockChoice, Locking, Partition, Placement, Preemptability, Preemption,
    Ranking, Time, Transaction, limits,
};
use utran_source::{Code, Spanned};

use super::settings::Settings;
use super::{Lowering, at};
use crate::ast::{self, Expr, Name};

/// A design that says how its locks work has this protocol, unless it names another.
const PROTOCOL_OF_LOCK_CHOICES: &str = "mixed_locking";

impl<'a> Lowering<'a> {
    pub(super) fn partitions(&mut self, frame: Option<Spanned<Time>>) -> Vec<Partition> {
        self.partitions = self.by_name(self.file.partitions.iter().map(|partition| (&partition.name, partition)));
        let declared = Vec::from_iter(self.partitions.values().copied());
        declared.into_iter().filter_map(|partition| self.partition(partition, frame)).collect()
    }

    fn partition(&mut self, declared: &'a ast::Partition, frame: Option<Spanned<Time>>) -> Option<Partition> {
        let Name { value: name, span } = declared.name.clone();
        let Some(frame) = frame else {
            let hint = "say when they repeat, as in `database { major_frame 100ms }`";
            return self.fail(Code::Misplaced, span, "there is no major frame for these windows", hint);
        };
        self.count_steps(declared.windows.len(), span)?;
        let mut windows = Vec::<Range<Time>>::new();
        for written in &declared.windows {
            let earliest = windows.last().map_or(Time::ZERO, |last| last.end);
            let window = match self.duration(written)? {
                Duration::Uniform { low, high } if earliest <= low && low < high && high <= frame.value => low..high,
                _ => {
                    let hint = "a window is a range like `20ms..50ms`, after the one before it and within the frame";
                    return self.fail(Code::BadValue, written.span, "this is no window of the major frame", hint);
                }
            };
            let start = windows.pop_if(|last| last.end == window.start).map_or(window.start, |last| last.start);
            windows.push(start..window.end);
        }
        Some(Partition { name, span, windows })
    }

    pub(super) fn placement(&mut self, settings: &Settings<'a, RoutineAttribute>) -> Placement {
        use RoutineAttribute as Key;
        let on_overrun = settings.get(Key::OnOverrun).and_then(|word| self.word(word, Key::OnOverrun));
        if let (Some(span), None) = (settings.span(Key::OnOverrun), settings.get(Key::Budget)) {
            self.report(Code::Misplaced, span, "there is no budget to overrun", "add one, like `budget 2ms`");
        }
        let budget = settings.get(Key::Budget).and_then(|time| self.positive_time(time));
        let partition = settings.get(Key::Partition).and_then(|named| named.value.names().first());
        Placement {
            is_interrupt: settings.get(Key::Interrupt).is_some(),
            preemptability: settings
                .get(Key::Preemption)
                .and_then(|it| self.word(it, Key::Preemption))
                .unwrap_or_default(),
            partition: partition.and_then(|name| {
                let known = |this: &Self| this.partitions.keys().copied().collect();
                let position = self.partitions.get_index_of(name.value.as_str());
                position.or_else(|| self.unknown("partition", name, known, "declare it with `partition`"))
            }),
            budget: budget.map(|time| Budget { time, on_overrun: on_overrun.unwrap_or_default() }),
            logical_time: settings.get(Key::LogicalExecutionTime).and_then(|time| self.positive_time(time)),
        }
    }

    /// Lowers the attributes `locking` and `ceiling`, which have these keys.
    pub(super) fn lock_choice<A: Attribute>(
        &mut self,
        settings: &Settings<'a, A>,
        [locking, ceiling]: [A; 2],
    ) -> Option<Spanned<LockChoice>> {
        let stated: &Expr = settings.get(ceiling).or(settings.get(locking))?;
        let choice = LockChoice {
            locking: settings.get(locking).map_or(Some(Locking::Ceiling), |word| self.word(word, locking))?,
            ceiling: settings
                .get(ceiling)
                .and_then(|it| self.integer(it, "a ceiling", -limits::INTEGER..=limits::INTEGER)),
        };
        if choice.ceiling.is_some() && choice.locking != Locking::Ceiling {
            return self.fail(
                Code::Misplaced,
                stated.span,
                "only `locking ceiling` has a ceiling",
                "keep one of the two",
            );
        }
        Some(at(stated, choice))
    }

    /// Works out what depends on all actors together: their priorities, who preempts whom, and the protocol.
    pub(super) fn settle_platform(&self, graph: &mut Graph) {
        let states =
            |actor: &Actor, key| self.routines[actor.name.as_str()].settings.iter().any(|it| it.key.value == key);
        let tasks = graph.actors.iter().filter(|actor| !actor.placement.is_interrupt);
        let above_tasks = tasks.map(priority).max().unwrap_or_default() + 1;
        for actor in graph.actors.iter_mut().filter(|actor| actor.placement.is_interrupt) {
            if !states(actor, RoutineAttribute::Priority) {
                actor.change_work_units(&mut |unit| unit.priority = above_tasks);
            }
        }
        if let Some(ranking) = graph.database.ranking {
            rank(graph, ranking);
        }
        let has_own_way = |actor: &Actor| actor.placement.is_interrupt || states(actor, RoutineAttribute::Preemption);
        let is_cut_off = |actor: &Actor| actor.placement.partition.is_some();
        if graph.actors.iter().any(|actor| has_own_way(actor) || is_cut_off(actor)) {
            let default = match std::mem::replace(&mut graph.database.preemption, Preemption::Full) {
                Preemption::BetweenOperations => Preemptability::Cooperative,
                Preemption::Full => Preemptability::Full,
            };
            let others = graph.actors.iter_mut().filter(|actor| !has_own_way(actor));
            others.for_each(|actor| actor.placement.preemptability = default);
        }
        let first_choice = graph.lock_choices().next();
        let protocol = first_choice.map(|it| Spanned { value: PROTOCOL_OF_LOCK_CHOICES.into(), span: it.span });
        graph.database.concurrency = graph.database.concurrency.take().or(protocol);
    }

    /// Makes each operation on data one on a buffer, as a logical execution time has it.
    pub(super) fn buffer(&mut self, unit: &mut Transaction) {
        unit.change_steps(|step| {
            if let Action::Access(operation) = &step.value {
                if operation.waits.is_some() {
                    let message = "under a logical execution time this works on a buffer, and waits for nothing";
                    self.report(Code::Misplaced, step.span, message, "put `waits` on the commit, or use `delay`");
                }
                step.value = Action::Buffered(operation.clone());
            }
        });
    }
}

fn priority(actor: &Actor) -> i64 {
    actor.work_units().map(|unit| unit.priority).max().unwrap_or_default()
}

/// Numbers the priorities from 1. Interrupts come above tasks, and the spec's priorities only break ties.
fn rank(graph: &mut Graph, ranking: Ranking) {
    let urgency = |actor: &Actor| {
        let gap = graph.lineage(actor).last().and_then(Actor::gap).map(Duration::shortest);
        let time = match ranking {
            Ranking::ByRate => gap,
            Ranking::ByDeadline => actor.deadline.or(gap),
        };
        (actor.placement.is_interrupt, time.map(|time| -time), priority(actor))
    };
    let urgencies = Vec::from_iter(graph.actors.iter().map(urgency));
    let levels = Vec::from_iter(BTreeSet::from_iter(&urgencies));
    for (actor, urgency) in graph.actors.iter_mut().zip(&urgencies) {
        let rank = levels.partition_point(|level| *level <= urgency) as i64;
        actor.change_work_units(&mut |unit| unit.priority = rank);
    }
}
