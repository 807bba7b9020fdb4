//! One transaction with its arguments filled in: its steps, and what happens when it is aborted.

use std::ops::RangeInclusive;

use utran_source::{Span, Spanned};

use crate::{Act, Duration, Item, Number, ReadLocks, Time};

#[derive(Debug, Clone)]
pub struct Transaction {
    pub name: String,
    /// Those of its arguments that are whole numbers, to tell it from its namesakes.
    pub arguments: Vec<i64>,
    pub span: Span,
    pub priority: i64,
    pub read_locks: ReadLocks,
    /// Its own, as a member of a sequence.
    pub deadline: Option<Time>,
    pub recover_within: Option<Time>,
    /// The pairs of which it may read both items.
    pub consistency: Vec<Consistency>,
    /// Each cause has exactly one.
    pub handlers: Vec<Handler>,
    pub steps: Vec<Step>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Consistency {
    pub items: [Item; 2],
    pub within: Time,
}

#[derive(Debug, Clone)]
pub struct Handler {
    pub span: Span,
    pub causes: Vec<Cause>,
    pub recovery: Recovery,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    User,
    Conflict,
    Deadline,
}

#[derive(Debug, Clone)]
pub enum Recovery {
    Rollback(Option<Retry>),
    Nothing,
    Compensate { compensation: Box<Transaction>, deferred: bool },
}

#[derive(Debug, Clone, Default)]
pub struct Retry {
    pub limit: Option<i64>,
    pub after: Option<Duration>,
}

pub type Step = Spanned<Action>;

#[derive(Debug, Clone)]
pub enum Action {
    /// Like `Commit` and `Abort`, it needs a CPU only if it has a duration.
    Begin(Option<Duration>),
    Read {
        access: Access,
        takes: Duration,
        waits: Option<Wait>,
        valid_for: Option<Time>,
    },
    Write {
        access: Access,
        takes: Duration,
        waits: Option<Wait>,
    },
    Compute(Duration),
    Delay(Duration),
    Pick(Pick),
    Choose(Vec<Branch>),
    /// The position of the mode that a commit will bring.
    Enter(usize),
    Commit {
        takes: Option<Duration>,
        waits: Option<Wait>,
    },
    Abort(Option<Duration>),
}

/// What an operation waits for after its CPU time.
#[derive(Debug, Clone)]
pub struct Wait {
    pub time: Duration,
    /// The position of the device that it queues for.
    pub device: Option<usize>,
}

#[derive(Debug, Clone)]
pub struct Pick {
    /// Counts from 0 within the transaction.
    pub number: usize,
    pub rows: RangeInclusive<i64>,
    /// The k-th row has the weight 1/k^skew.
    pub skew: Number,
}

#[derive(Debug, Clone)]
pub struct Branch {
    pub weight: i64,
    pub steps: Vec<Step>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Access {
    pub data: usize,
    /// `None` draws a row anew at each use.
    pub index: Option<Index>,
    /// The rows that it may mean.
    pub rows: RangeInclusive<i64>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Index {
    Fixed(i64),
    Picked(usize),
    Computed(Arithmetic, Box<[Index; 2]>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

impl Cause {
    pub const ALL: [Self; 3] = [Self::User, Self::Conflict, Self::Deadline];

    pub fn word(self) -> &'static str {
        match self {
            Self::User => "user",
            Self::Conflict => "conflict",
            Self::Deadline => "deadline",
        }
    }
}

impl Index {
    pub fn operations(&self) -> usize {
        if let Self::Computed(_, operands) = self {
            1 + operands.iter().map(Self::operations).sum::<usize>()
        } else {
            0
        }
    }
}

impl Access {
    pub fn may_touch(&self, item: Item) -> bool {
        self.data == item.data && self.rows.contains(&item.row)
    }

    pub fn row_count(&self) -> i64 {
        self.rows.end() - self.rows.start() + 1
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.data == other.data && self.rows.start() <= other.rows.end() && other.rows.start() <= self.rows.end()
    }
}

impl Action {
    pub fn duration(&self) -> Option<&Duration> {
        match self {
            Self::Begin(takes) | Self::Commit { takes, .. } | Self::Abort(takes) => takes.as_ref(),
            Self::Read { takes, .. } | Self::Write { takes, .. } | Self::Compute(takes) | Self::Delay(takes) => {
                Some(takes)
            }
            Self::Pick(_) | Self::Choose(_) | Self::Enter(_) => None,
        }
    }

    pub fn cpu_time(&self) -> Option<&Duration> {
        self.duration().filter(|_| !matches!(self, Self::Delay(_)))
    }

    fn change_cpu_times(&mut self, change: &impl Fn(&Duration) -> Option<Duration>) {
        let time = match self {
            Self::Begin(takes) | Self::Commit { takes, .. } | Self::Abort(takes) => takes.as_mut(),
            Self::Read { takes, .. } | Self::Write { takes, .. } | Self::Compute(takes) => Some(takes),
            Self::Choose(branches) => {
                let steps = branches.iter_mut().flat_map(|branch| &mut branch.steps);
                return steps.for_each(|step| step.value.change_cpu_times(change));
            }
            Self::Delay(_) | Self::Pick(_) | Self::Enter(_) => None,
        };
        if let Some(time) = time
            && let Some(changed) = change(time)
        {
            *time = changed;
        }
    }

    fn each_work_time(&mut self, visit: &mut impl FnMut(&mut Duration)) {
        let (takes, waits) = match self {
            Self::Begin(takes) | Self::Abort(takes) => (takes.as_mut(), None),
            Self::Commit { takes, waits } => (takes.as_mut(), waits.as_mut()),
            Self::Read { takes, waits, .. } | Self::Write { takes, waits, .. } => (Some(takes), waits.as_mut()),
            Self::Compute(takes) | Self::Delay(takes) => (Some(takes), None),
            Self::Choose(branches) => {
                let steps = branches.iter_mut().flat_map(|branch| &mut branch.steps);
                return steps.for_each(|step| step.value.each_work_time(visit));
            }
            Self::Pick(_) | Self::Enter(_) => (None, None),
        };
        takes.into_iter().chain(waits.map(|wait| &mut wait.time)).for_each(visit);
    }

    pub fn wait(&self) -> Option<&Wait> {
        match self {
            Self::Read { waits, .. } | Self::Write { waits, .. } | Self::Commit { waits, .. } => waits.as_ref(),
            _ => None,
        }
    }

    /// On a CPU and off it.
    pub fn durations(&self) -> impl Iterator<Item = &Duration> {
        self.duration().into_iter().chain(self.wait().map(|wait| &wait.time))
    }

    pub fn access(&self) -> Option<&Access> {
        self.read().or(self.write())
    }

    pub fn read(&self) -> Option<&Access> {
        if let Self::Read { access, .. } = self { Some(access) } else { None }
    }

    pub fn write(&self) -> Option<&Access> {
        if let Self::Write { access, .. } = self { Some(access) } else { None }
    }
}

impl Transaction {
    /// Those in every branch, in the order of the text.
    pub fn all_steps(&self) -> impl Iterator<Item = &Step> {
        let mut pending: Vec<_> = self.steps.iter().rev().collect();
        std::iter::from_fn(move || {
            let step = pending.pop()?;
            if let Action::Choose(branches) = &step.value {
                pending.extend(branches.iter().flat_map(|branch| &branch.steps).rev());
            }
            Some(step)
        })
    }

    pub fn reads(&self) -> impl Iterator<Item = &Access> {
        self.all_steps().filter_map(|step| step.value.read())
    }

    pub fn writes(&self) -> impl Iterator<Item = &Access> {
        self.all_steps().filter_map(|step| step.value.write())
    }

    pub fn accesses(&self) -> impl Iterator<Item = &Access> {
        self.all_steps().filter_map(|step| step.value.access())
    }

    pub fn may_do(&self, act: &Act) -> bool {
        match act {
            Act::Reads(access) => self.reads().any(|read| read.overlaps(access)),
            Act::Writes(access) => self.writes().any(|write| write.overlaps(access)),
            Act::Commits => self.all_steps().any(|step| matches!(step.value, Action::Commit { .. })),
            Act::Aborts => true,
        }
    }

    pub(crate) fn change_cpu_times(&mut self, change: &impl Fn(&Duration) -> Option<Duration>) {
        self.steps.iter_mut().for_each(|step| step.value.change_cpu_times(change));
        for handler in &mut self.handlers {
            if let Recovery::Compensate { compensation, .. } = &mut handler.recovery {
                compensation.change_cpu_times(change);
            }
        }
    }

    pub(crate) fn each_work_time(&mut self, visit: &mut impl FnMut(&mut Duration)) {
        self.steps.iter_mut().for_each(|step| step.value.each_work_time(visit));
        for handler in &mut self.handlers {
            match &mut handler.recovery {
                Recovery::Rollback(retry) => retry.iter_mut().flat_map(|retry| &mut retry.after).for_each(&mut *visit),
                Recovery::Compensate { compensation, .. } => compensation.each_work_time(visit),
                Recovery::Nothing => {}
            }
        }
    }

    pub fn recovery_from(&self, cause: Cause) -> Option<&Recovery> {
        self.handlers.iter().find(|handler| handler.causes.contains(&cause)).map(|handler| &handler.recovery)
    }

    pub fn retries(&self) -> impl Iterator<Item = &Retry> {
        self.handlers
            .iter()
            .filter_map(|handler| if let Recovery::Rollback(retry) = &handler.recovery { retry.as_ref() } else { None })
    }

    pub fn compensations(&self) -> impl Iterator<Item = &Self> {
        self.handlers.iter().filter_map(|handler| match &handler.recovery {
            Recovery::Compensate { compensation, .. } => Some(&**compensation),
            Recovery::Rollback(_) | Recovery::Nothing => None,
        })
    }
}
