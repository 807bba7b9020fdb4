//! What an operating system adds to plain scheduling: interrupts, preemption thresholds, partitions, budgets, and the
//! rule of each lock.

use std::ops::Range;

use utran_source::{Span, Spanned};

use crate::{
    Access, Action, Actor, Graph, Locking, Number, OnOverrun, Operation, Preemptability, PriorityCeilings, Time,
    Transaction,
};

/// How the operating system treats one actor.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Placement {
    /// Whether it is an interrupt handler, which preempts every task and needs no partition.
    pub is_interrupt: bool,
    /// If any actor is not preemptive in this way, the database has `preemption full`.
    pub preemptability: Preemptability,
    /// The position of the partition in whose windows it runs.
    pub partition: Option<usize>,
    pub budget: Option<Budget>,
    /// The time after its release at which a job's writes are published, if it reads and writes buffers.
    pub logical_time: Option<Time>,
}

/// The CPU time that one job may use.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Budget {
    pub time: Time,
    pub on_overrun: OnOverrun,
}

/// A set of actors that have the CPUs only at certain times.
#[derive(Debug, Clone)]
pub struct Partition {
    pub name: String,
    pub span: Span,
    /// The windows within the major frame, in order. No two touch.
    pub windows: Vec<Range<Time>>,
}

/// What data or a transaction says about its locks.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct LockChoice {
    pub locking: Locking,
    /// The ceiling, unless that follows from the priorities of those that take the lock.
    pub ceiling: Option<i64>,
}

/// How one request for a lock is treated, under a protocol that lets each have its own rule.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LockRule {
    /// While the job waits, the holders inherit its urgency.
    Inherits,
    /// The job runs at this priority while it has the lock, and lends nothing while it waits.
    Rises(i64),
    /// The job keeps its CPU while it waits, and has this priority from then until it lets go. Nothing is more urgent.
    Spins(i64),
}

/// Tells the rule of each request in a design.
pub struct LockRules<'a> {
    graph: &'a Graph,
    ceilings: PriorityCeilings,
    top: i64,
}

impl Placement {
    pub fn aborts_on_overrun(&self) -> bool {
        self.budget.is_some_and(|budget| match budget.on_overrun {
            OnOverrun::Abort => true,
            OnOverrun::Continue => false,
        })
    }
}

impl Partition {
    /// Lists the stretches in which the partition is closed. The last may reach into the next frame.
    pub fn blackouts(&self, frame: Time) -> Vec<Range<Time>> {
        let next_starts = self.windows.iter().skip(1).map(|next| next.start).chain([self.windows[0].start + frame]);
        let gaps = self.windows.iter().zip(next_starts).map(|(window, next)| window.end..next);
        gaps.filter(|gap| !gap.is_empty()).collect()
    }

    /// Returns the share of the time for which the partition is open.
    pub fn share(&self, frame: Time) -> Number {
        self.windows.iter().map(|window| window.end - window.start).sum::<Time>() / frame
    }
}

impl LockRule {
    /// Returns the priority that the lock gives its holder.
    pub fn ceiling(self) -> Option<i64> {
        match self {
            Self::Inherits => None,
            Self::Rises(priority) | Self::Spins(priority) => Some(priority),
        }
    }

    pub fn spins(self) -> bool {
        match self {
            Self::Spins(_) => true,
            Self::Inherits | Self::Rises(_) => false,
        }
    }
}

impl LockRules<'_> {
    /// A transaction's choice goes before that of the data, unless the data has a spin lock.
    pub fn of(&self, unit: &Transaction, access: &Access) -> LockRule {
        let of_data = self.graph.data[access.data].lock.map(|choice| choice.value);
        let of_unit = unit.lock.map(|choice| choice.value);
        let Some(choice) = of_data.filter(|it| it.locking == Locking::Spin).or(of_unit).or(of_data) else {
            return LockRule::Inherits;
        };
        let ceiling = choice.ceiling.or(of_data.and_then(|it| it.ceiling)).or(self.ceilings.greatest(access));
        match choice.locking {
            Locking::Inheritance => LockRule::Inherits,
            Locking::Ceiling => LockRule::Rises(ceiling.unwrap_or(unit.priority)),
            Locking::Spin => LockRule::Spins(self.top),
        }
    }
}

impl Graph {
    pub fn lock_rules(&self) -> LockRules<'_> {
        let priorities = self.actors.iter().flat_map(Actor::work_units).map(|unit| unit.priority);
        let ceilings = self.lock_choices().filter_map(|choice| choice.value.ceiling);
        let top = priorities.chain(ceilings).max().unwrap_or_default() + 1;
        LockRules { graph: self, ceilings: self.priority_ceilings(true), top }
    }

    /// Lists all that the data and the transactions say about their locks.
    pub fn lock_choices(&self) -> impl Iterator<Item = Spanned<LockChoice>> {
        let of_units = self.actors.iter().flat_map(Actor::work_units).map(|unit| unit.lock);
        self.data.iter().map(|data| data.lock).chain(of_units).flatten()
    }

    /// Returns whether the design has more than the plain scheduling of its database.
    pub fn has_a_platform(&self) -> bool {
        self.database.context_switch.is_some()
            || self.database.reschedules_lazily()
            || self.actors.iter().any(|actor| actor.placement != Placement::default())
            || self.lock_choices().next().is_some()
    }

    /// Returns whether any actor has a [`Self::threshold`].
    pub fn has_thresholds(&self) -> bool {
        self.actors.iter().any(|actor| actor.placement.preemptability != Preemptability::Full)
    }

    /// Returns the priority that another job must exceed in order to preempt a job of the actor, if that is not just its
    /// own. This is the preemption threshold of Wang and Saksena (RTCSA 1999), and OSEK's internal resource.
    pub fn threshold(&self, actor: &Actor) -> Option<i64> {
        let is_kept_out: fn(&Placement, &Placement) -> bool = match actor.placement.preemptability {
            Preemptability::Full => return None,
            Preemptability::Cooperative => {
                |own, other| other.preemptability == own.preemptability && other.is_interrupt == own.is_interrupt
            }
            Preemptability::None => |own, other| own.is_interrupt || !other.is_interrupt,
        };
        let is_beside = |other: &&Actor| other.cpu == actor.cpu && is_kept_out(&actor.placement, &other.placement);
        self.actors.iter().filter(is_beside).flat_map(Actor::work_units).map(|unit| unit.priority).max()
    }

    /// Adds the cost of a lock to the time of each operation that takes one, once for each of its rows.
    pub fn charge_for_locks(&mut self, takes_a_lock: impl Fn(&Transaction, &Operation) -> bool) {
        let Some(cost) = self.database.lock else { return };
        let mut charge = |unit: &mut Transaction| {
            let uncharged = unit.clone();
            unit.change_steps(|step| {
                if let Action::Access(operation) = &mut step.value
                    && takes_a_lock(&uncharged, operation)
                {
                    operation.lock_cost = cost.value * i128::from(operation.access.most_rows());
                }
            });
        };
        for actor in &mut self.actors {
            actor.change_work_units(&mut charge);
            actor.add_lock_costs(1);
        }
    }
}

impl Actor {
    /// Adds the cost of its lock to the time of each operation, or with a `sign` of -1 takes it off.
    pub(crate) fn add_lock_costs(&mut self, sign: i128) {
        self.change_work_units(&mut |unit| {
            unit.change_steps(|step| {
                if let Action::Access(operation) = &mut step.value
                    && operation.lock_cost > Time::ZERO
                    && let Some(takes) = operation.takes.transformed(operation.lock_cost * sign, Number::ONE, Some)
                {
                    operation.takes = takes;
                }
            });
        });
    }
}
