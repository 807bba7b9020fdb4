//! An actor: when its jobs are released, who works on them, and what each does.

use utran_source::{Span, Spanned};

use crate::transaction::Spent;
use crate::{ActorId, Cause, Duration, Number, OnDeadline, Placement, Recovery, Time, Transaction};

/// A sequence, or a transaction that runs on its own, which is a sequence of one.
#[derive(Debug, Clone)]
pub struct Actor {
    pub name: String,
    pub span: Span,
    pub is_sequence: bool,
    pub copies: usize,
    /// Whether the spec says `copies any`. Methods that need a number then use [`Self::ANY_COPIES`].
    pub has_any_number: bool,
    /// The number of jobs that each copy can run at once.
    pub workers: usize,
    /// The number of releases that can wait for a worker.
    pub queue: i64,
    /// The CPU that the actor is pinned to, if any. CPUs count from 1.
    pub cpu: Option<i64>,
    pub placement: Placement,
    pub releases: Releases,
    pub jitter: Option<Duration>,
    /// The modes in which the actor is released, as positions in the graph. If there are none, it is released in all.
    pub modes: Vec<usize>,
    pub deadline: Option<Time>,
    pub tolerance: Option<Tolerance>,
    pub on_deadline: OnDeadline,
    /// The transactions that the actor runs, once for each distinct list of arguments.
    pub transactions: Vec<Transaction>,
    pub activities: Vec<Spanned<Activity>>,
}

/// What releases the jobs of an actor.
#[derive(Debug, Clone)]
#[expect(clippy::large_enum_variant, reason = "there is one for each actor")]
pub enum Releases {
    /// The first release comes at `offset`, and each later one a `gap` after the last. Without a `gap` there is one.
    Timed { offset: Duration, gap: Option<Duration> },
    /// A job is released at each commit of this actor. These links have no cycle.
    After(ActorId),
    /// A job is released at each `activate` step that names it, all of which belong to this actor.
    Activated(ActorId),
    /// A job is released whenever a state machine runs the actor.
    Requested,
}

/// How many jobs must meet the deadline, if not all.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tolerance {
    Window { met: i64, jobs: i64 },
    Share(Number),
}

/// One thing that a job does: it runs a transaction, or pauses between two.
#[derive(Debug, Clone)]
pub enum Activity {
    /// Runs the transaction at this position in [`Actor::transactions`].
    Run(usize),
    Delay(Duration),
}

impl Actor {
    /// The number of copies that stands for `copies any`, except in a proof for any number.
    pub const ANY_COPIES: usize = 3;

    /// Returns the time from one release to the next, which is the period or the interarrival time.
    pub fn gap(&self) -> Option<&Duration> {
        match &self.releases {
            Releases::Timed { gap, .. } => gap.as_ref(),
            Releases::After(_) | Releases::Activated(_) | Releases::Requested => None,
        }
    }

    /// Returns the time of the first release, if the actor is released by time.
    pub fn offset(&self) -> Option<&Duration> {
        match &self.releases {
            Releases::Timed { offset, .. } => Some(offset),
            Releases::After(_) | Releases::Activated(_) | Releases::Requested => None,
        }
    }

    /// Returns the offset and the period, if both are fixed.
    pub fn offset_and_period(&self) -> Option<[Time; 2]> {
        Some([self.offset()?.fixed_time()?, self.gap()?.fixed_time()?])
    }

    /// Returns the actor whose commits or steps release this one, if any.
    pub fn leader(&self) -> Option<ActorId> {
        match self.releases {
            Releases::After(leader) | Releases::Activated(leader) => Some(leader),
            Releases::Timed { .. } | Releases::Requested => None,
        }
    }

    /// Returns whether the actor can be released more than once.
    pub fn repeats(&self) -> bool {
        match &self.releases {
            Releases::Timed { gap, .. } => gap.is_some(),
            Releases::After(_) | Releases::Activated(_) | Releases::Requested => true,
        }
    }

    pub fn is_released_in(&self, mode: usize) -> bool {
        self.modes.is_empty() || self.modes.contains(&mode)
    }

    /// Returns whether the actor's deadline is for a share of all its jobs, so that no single miss violates it.
    pub fn judges_a_share(&self) -> bool {
        match self.tolerance {
            Some(Tolerance::Share(_)) => true,
            Some(Tolerance::Window { .. }) | None => false,
        }
    }

    /// Returns whether any of the actor's steps needs time on a CPU.
    pub fn uses_a_cpu(&self) -> bool {
        let mut steps = self.work_units().flat_map(Transaction::all_steps);
        steps.any(|step| step.value.cpu_time().is_some_and(|time| !time.is_zero()))
    }

    /// Lists the times that each job spends outside its transactions, while it keeps its worker.
    pub fn pauses(&self) -> impl Iterator<Item = &Duration> {
        self.activities.iter().filter_map(|activity| match &activity.value {
            Activity::Delay(time) => Some(time),
            Activity::Run(_) => None,
        })
    }

    /// Returns whether the actor's attributes can have a job aborted at any of its steps. Proofs of isolation rest on
    /// this, so every attribute is named.
    pub fn aborts_at_any_step(&self) -> bool {
        let Self {
            on_deadline,
            placement,
            name: _,
            span: _,
            is_sequence: _,
            copies: _,
            has_any_number: _,
            workers: _,
            queue: _,
            cpu: _,
            releases: _,
            jitter: _,
            modes: _,
            deadline: _,
            tolerance: _,
            transactions: _,
            activities: _,
        } = self;
        match on_deadline {
            OnDeadline::Continue => placement.aborts_on_overrun(),
            OnDeadline::Abort | OnDeadline::AbortEarly => true,
        }
    }

    /// Returns the times in the actor's attributes and between its transactions, each with its place in the spec.
    pub fn own_durations(&self) -> Vec<(Duration, Span)> {
        let Self {
            name: _,
            span,
            is_sequence: _,
            copies: _,
            has_any_number: _,
            workers: _,
            queue: _,
            cpu: _,
            placement: Placement { budget, logical_time, is_interrupt: _, preemptability: _, partition: _ },
            releases,
            jitter,
            modes: _,
            deadline,
            tolerance: _,
            on_deadline: _,
            transactions: _,
            activities,
        } = self;
        let mut attributes = match releases {
            Releases::Timed { offset, gap } => vec![Some(offset.clone()), gap.clone()],
            Releases::After(_) | Releases::Activated(_) | Releases::Requested => Vec::new(),
        };
        attributes.push(jitter.clone());
        attributes.extend([*deadline, budget.map(|it| it.time), *logical_time].map(|it| it.map(Duration::fixed)));
        let delays = activities.iter().filter_map(|activity| match &activity.value {
            Activity::Delay(duration) => Some((duration.clone(), activity.span)),
            Activity::Run(_) => None,
        });
        attributes.into_iter().flatten().map(|duration| (duration, *span)).chain(delays).collect()
    }

    /// Replaces each time that the actor's steps spend on a CPU, where `change` gives another. The cost of a lock stays.
    pub fn change_cpu_times(&mut self, change: &impl Fn(&Duration) -> Option<Duration>) {
        self.add_lock_costs(-1);
        self.visit_work_times(&mut |spent, time| {
            if spent == Spent::OnCpu
                && let Some(changed) = change(time)
            {
                *time = changed;
            }
        });
        self.add_lock_costs(1);
    }

    /// Returns whether one of the times that the actor's jobs spend has no upper end.
    pub fn has_unbounded_work(&self) -> bool {
        let mut has_any = false;
        self.clone().each_work_time(&mut |time| has_any |= time.longest().is_none());
        has_any
    }

    /// Visits each time that one of the actor's jobs spends, on a CPU or off it, once it has been released.
    pub fn each_work_time(&mut self, visit: &mut impl FnMut(&mut Duration)) {
        self.visit_work_times(&mut |_, time| visit(time));
    }

    fn visit_work_times(&mut self, visit: &mut dyn FnMut(Spent, &mut Duration)) {
        // An attribute that a job spends time on belongs here, and in `pauses`.
        let Self {
            transactions,
            activities,
            name: _,
            span: _,
            is_sequence: _,
            copies: _,
            has_any_number: _,
            workers: _,
            queue: _,
            cpu: _,
            releases: _,
            jitter: _,
            modes: _,
            deadline: _,
            tolerance: _,
            on_deadline: _,
            placement: _,
        } = self;
        transactions.iter_mut().for_each(|transaction| transaction.visit_work_times(visit));
        for activity in activities {
            match &mut activity.value {
                Activity::Delay(time) => visit(Spent::OffCpu, time),
                Activity::Run(_) => {}
            }
        }
    }

    /// Returns the transactions that one job runs, in order.
    pub fn runs(&self) -> impl Iterator<Item = &Transaction> {
        self.activities.iter().filter_map(|activity| match activity.value {
            Activity::Run(position) => Some(&self.transactions[position]),
            Activity::Delay(_) => None,
        })
    }

    /// Returns the actor's transactions, each followed by its compensations.
    pub fn work_units(&self) -> impl Iterator<Item = &Transaction> {
        self.transactions.iter().flat_map(|transaction| [transaction].into_iter().chain(transaction.compensations()))
    }

    /// Returns whether every conflict of the actor is retried without limit, or compensated.
    pub fn never_gives_up(&self) -> bool {
        let is_mended = |unit: &Transaction| match unit.recovery_from(Cause::Conflict) {
            Some(Recovery::Rollback(Some(retry))) => retry.limit.is_none(),
            Some(Recovery::Compensate { .. }) => true,
            Some(Recovery::Rollback(None) | Recovery::Nothing) | None => false,
        };
        !self.aborts_at_any_step() && self.work_units().all(is_mended)
    }

    /// Changes each transaction of the actor, and each of their compensations.
    pub fn change_work_units(&mut self, change: &mut impl FnMut(&mut Transaction)) {
        for transaction in &mut self.transactions {
            change(transaction);
            for handler in &mut transaction.handlers {
                match &mut handler.recovery {
                    Recovery::Compensate { compensation, deferred: _ } => change(compensation),
                    Recovery::Rollback(_) | Recovery::Nothing => {}
                }
            }
        }
    }
}
