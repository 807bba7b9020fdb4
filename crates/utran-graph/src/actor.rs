//! An actor: when its jobs are released, who works on them, and what each does.

use utran_source::{Span, Spanned};

use crate::transaction::Spent;
use crate::{Duration, Number, OnDeadline, Time, Transaction};

/// A sequence, or a transaction that runs on its own, which is a sequence of one.
#[derive(Debug, Clone)]
pub struct Actor {
    pub name: String,
    pub span: Span,
    pub is_sequence: bool,
    pub copies: usize,
    /// Whether the spec says `copies any`. What needs a number then has [`Self::ANY_COPIES`].
    pub has_any_number: bool,
    /// Of each copy.
    pub workers: usize,
    pub queue: i64,
    /// Counts from 1.
    pub cpu: Option<i64>,
    pub releases: Releases,
    pub jitter: Option<Duration>,
    /// Positions among the graph's modes. Without any it is released in all.
    pub modes: Vec<usize>,
    pub deadline: Option<Time>,
    pub tolerance: Option<Tolerance>,
    pub on_deadline: OnDeadline,
    /// One for each distinct transaction and arguments that it runs.
    pub transactions: Vec<Transaction>,
    pub activities: Vec<Spanned<Activity>>,
}

#[derive(Debug, Clone)]
#[expect(clippy::large_enum_variant, reason = "there is one for each actor")]
pub enum Releases {
    /// The first comes at `offset`. Without a `gap` it is the only one.
    Timed { offset: Duration, gap: Option<Duration> },
    /// At each commit of the actor at this position. No actor follows itself, even by way of others.
    After(usize),
    /// Whenever a state machine runs it.
    Requested,
}

/// How many jobs must meet the deadline, if not all.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tolerance {
    Window { met: i64, jobs: i64 },
    Share(Number),
}

#[derive(Debug, Clone)]
pub enum Activity {
    /// An index into [`Actor::transactions`].
    Run(usize),
    Delay(Duration),
}

impl Actor {
    pub const ANY_COPIES: usize = 3;

    /// From one release to the next.
    pub fn gap(&self) -> Option<&Duration> {
        match &self.releases {
            Releases::Timed { gap, .. } => gap.as_ref(),
            Releases::After(_) | Releases::Requested => None,
        }
    }

    pub fn offset(&self) -> Option<&Duration> {
        match &self.releases {
            Releases::Timed { offset, .. } => Some(offset),
            Releases::After(_) | Releases::Requested => None,
        }
    }

    /// The actor whose commits release it.
    pub fn leader(&self) -> Option<usize> {
        match self.releases {
            Releases::After(leader) => Some(leader),
            Releases::Timed { .. } | Releases::Requested => None,
        }
    }

    /// Whether it can be released more than once.
    pub fn repeats(&self) -> bool {
        match &self.releases {
            Releases::Timed { gap, .. } => gap.is_some(),
            Releases::After(_) | Releases::Requested => true,
        }
    }

    pub fn is_released_in(&self, mode: usize) -> bool {
        self.modes.is_empty() || self.modes.contains(&mode)
    }

    /// Whether its deadline is for a share of all its jobs, so that no one miss breaks it.
    pub fn judges_a_share(&self) -> bool {
        match self.tolerance {
            Some(Tolerance::Share(_)) => true,
            Some(Tolerance::Window { .. }) | None => false,
        }
    }

    pub fn uses_a_cpu(&self) -> bool {
        let mut steps = self.work_units().flat_map(Transaction::all_steps);
        steps.any(|step| step.value.cpu_time().is_some_and(|time| !time.is_zero()))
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
            Releases::After(_) | Releases::Requested => Vec::new(),
        };
        attributes.extend([jitter.clone(), deadline.map(Duration::fixed)]);
        let delays = activities.iter().filter_map(|activity| match &activity.value {
            Activity::Delay(duration) => Some((duration.clone(), activity.span)),
            Activity::Run(_) => None,
        });
        attributes.into_iter().flatten().map(|duration| (duration, *span)).chain(delays).collect()
    }

    /// Replaces each time that the actor's steps spend on a CPU, where `change` gives another.
    pub fn change_cpu_times(&mut self, change: &impl Fn(&Duration) -> Option<Duration>) {
        self.visit_work_times(&mut |spent, time| {
            if spent == Spent::OnCpu
                && let Some(changed) = change(time)
            {
                *time = changed;
            }
        });
    }

    /// Visits each time that one of the actor's jobs spends, on a CPU or off it, once it has been released.
    pub fn each_work_time(&mut self, visit: &mut impl FnMut(&mut Duration)) {
        self.visit_work_times(&mut |_, time| visit(time));
    }

    fn visit_work_times(&mut self, visit: &mut dyn FnMut(Spent, &mut Duration)) {
        self.transactions.iter_mut().for_each(|transaction| transaction.visit_work_times(visit));
        for activity in &mut self.activities {
            match &mut activity.value {
                Activity::Delay(time) => visit(Spent::OffCpu, time),
                Activity::Run(_) => {}
            }
        }
    }

    /// What one job runs, in order.
    pub fn runs(&self) -> impl Iterator<Item = &Transaction> {
        self.activities.iter().filter_map(|activity| match activity.value {
            Activity::Run(position) => Some(&self.transactions[position]),
            Activity::Delay(_) => None,
        })
    }

    /// Its transactions, each followed by its compensations.
    pub fn work_units(&self) -> impl Iterator<Item = &Transaction> {
        self.transactions.iter().flat_map(|transaction| [transaction].into_iter().chain(transaction.compensations()))
    }
}
