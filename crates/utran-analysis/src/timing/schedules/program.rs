//! The tasks of one CPU as a timetable and programs, if that is all there is to them.

use std::collections::{HashMap, HashSet};

use utran_graph::{AccessKind, Action, ActorId, DataId, Item, Scheduling};
use utran_patterns::{Ceilings, Mode};

use crate::timing::analysis::Analysis;
use crate::timing::tasks::{Part, PoolId, Source, StepId, TaskSet, UnitId};
use crate::timing::ticks::{Interval, NEVER, ONCE, Ticks, hyperperiod};

/// A hyperperiod has at most this many jobs.
const MAX_JOBS: i64 = 1_000_000;
/// No time is longer than this, so that the sums in a zone are far from an overflow.
const MAX_TIME: Ticks = Ticks(1 << 52);

pub struct Timetable {
    pub tasks: Vec<Program>,
    pub is_preemptive: bool,
    pub reschedules_lazily: bool,
    /// From this time on, the releases repeat with each hyperperiod.
    pub settled: Ticks,
    pub hyperperiod: Ticks,
}

pub struct Program {
    pub id: ActorId,
    pub offset: Ticks,
    pub period: Option<Ticks>,
    pub deadline: Option<Ticks>,
    /// Whether another task has one of its priorities or ceilings.
    pub has_equals: bool,
    /// A job ends when it has gone past the last of these.
    pub code: Vec<Instruction>,
}

pub enum Instruction {
    /// The job needs the CPU, asks for any lock, and then works for this time.
    Work { time: Interval, priority: i64, lock: Option<Request> },
    /// The job leaves the CPU for this time.
    Sleep(Interval),
    /// The job releases all its locks.
    Unlock,
    /// The job goes on at any one of these later positions.
    Fork(Vec<usize>),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Request {
    /// This is the item, unless no job ever waits for it.
    pub item: Option<Item>,
    /// The holder runs at this priority. Without one, a job that waits lends its own.
    pub ceiling: Option<i64>,
}

impl Timetable {
    /// Returns nothing if the tasks of the pool can do anything that is not followed here.
    pub fn new(analysis: &Analysis, pool: PoolId) -> Option<Self> {
        let set = analysis.set;
        let is_plain = set.pools[pool] == ONCE
            && set.scheduling == Scheduling::FixedPriority
            && set.switch == Ticks::ZERO
            && set.graph.actors.iter().all(|actor| actor.placement.partition.is_none());
        let waiting = set.steps.iter().zip(&analysis.locks.facts).filter(|(step, it)| it.may_wait || step.spins());
        let contended = HashSet::from_iter(waiting.filter_map(|(step, _)| Some(step.lock?.access.data)));
        let data_on = |is_own: bool| {
            let steps = set.steps.iter().filter(|step| (set.tasks[set.units[step.unit].task].pool == pool) == is_own);
            HashSet::<_>::from_iter(steps.filter_map(|step| Some(step.lock?.access.data)))
        };
        if !is_plain || data_on(true).intersection(&data_on(false)).any(|data| contended.contains(data)) {
            return None;
        }
        let own = set.tasks.keys().filter(|task| set.tasks[*task].pool == pool);
        let mut tasks = own.map(|task| Program::new(analysis, task, &contended)).collect::<Option<Vec<_>>>()?;
        let mut users = HashMap::<_, usize>::new();
        tasks.iter().flat_map(Program::urgencies).for_each(|urgency| *users.entry(urgency).or_default() += 1);
        tasks.iter_mut().for_each(|task| task.has_equals = task.urgencies().iter().any(|it| users[it] > 1));
        let periods = || tasks.iter().filter_map(|task| task.period).map(|period| period.0);
        let hyperperiod = hyperperiod(periods())?;
        let settled = tasks.iter().map(|task| task.offset + Ticks::ONE).max()?;
        let jobs = periods().map(|period| hyperperiod.saturating_add(settled.0) / period).fold(0, i64::saturating_add);
        (jobs <= MAX_JOBS && Ticks(hyperperiod).max(settled) <= MAX_TIME).then_some(Self {
            tasks,
            is_preemptive: set.is_preemptive,
            reschedules_lazily: set.graph.database.reschedules_lazily(),
            settled,
            hyperperiod: Ticks(hyperperiod),
        })
    }

    /// Returns the first release at or after this time, if there is one.
    pub fn next_release(&self, from: Ticks) -> Option<Ticks> {
        self.tasks.iter().filter_map(|task| task.next_release(from)).min()
    }

    /// Returns whether each time is fixed, so that no zone has more than one point.
    pub fn is_certain(&self) -> bool {
        self.tasks.iter().flat_map(|task| &task.code).all(|instruction| instruction.range().is_none())
    }
}

impl Program {
    fn new(analysis: &Analysis, id: ActorId, contended: &HashSet<DataId>) -> Option<Self> {
        let (set, task) = (analysis.set, &analysis.set.tasks[id]);
        let Source::Timer { offset, gap } = task.source else { return None };
        let period = match gap {
            Some(gap) => Some(gap.fixed().filter(|period| *period > Ticks::ZERO)?),
            None => None,
        };
        let is_plain = task.copies == ONCE
            && task.actor.modes.is_empty()
            && set.graph.threshold(task.actor).is_none()
            && !analysis.may_expire(id)
            && task.units.clone().all(|unit| analysis.recoveries(unit).aborts == NEVER);
        let mut code = Vec::from_iter(task.actor.jitter.as_ref().map(|_| Instruction::Sleep(task.jitter)));
        for part in is_plain.then_some(&task.parts)? {
            match *part {
                Part::Run(unit) => compile(set, unit, contended, &mut code)?,
                Part::Pause(time) => code.push(Instruction::Sleep(time)),
            }
        }
        let total = code.iter().filter_map(Instruction::time).map(|time| time.most).sum::<Ticks>();
        (total <= MAX_TIME).then_some(Self {
            id,
            offset: offset.fixed()?,
            period,
            deadline: task.deadline,
            has_equals: false,
            code,
        })
    }

    fn urgencies(&self) -> HashSet<i64> {
        let of = |instruction: &Instruction| match *instruction {
            Instruction::Work { priority, lock, .. } => [Some(priority), lock.and_then(|lock| lock.ceiling)],
            Instruction::Sleep(_) | Instruction::Unlock | Instruction::Fork(_) => [None; 2],
        };
        self.code.iter().flat_map(of).flatten().collect()
    }

    pub fn next_release(&self, from: Ticks) -> Option<Ticks> {
        match self.period {
            _ if from <= self.offset => Some(self.offset),
            Some(period) => Some(from + Ticks((self.offset - from).0.rem_euclid(period.0))),
            None => None,
        }
    }

    /// Returns the number, from 0, and the release of the last job that has been released by this time.
    pub fn job_at(&self, time: Ticks) -> (usize, Ticks) {
        let Some(period) = self.period else { return (0, self.offset) };
        let number = (time - self.offset).0 / period.0;
        (number as usize, self.offset + Ticks(number * period.0))
    }
}

impl Instruction {
    fn time(&self) -> Option<Interval> {
        match *self {
            Self::Work { time, .. } | Self::Sleep(time) => Some(time),
            Self::Unlock | Self::Fork(_) => None,
        }
    }

    /// Returns the time of the instruction, if that is not fixed.
    pub fn range(&self) -> Option<Interval> {
        self.time().filter(|time| time.least < time.most)
    }
}

/// Adds the instructions of one transaction.
fn compile(set: &TaskSet, unit: UnitId, contended: &HashSet<DataId>, code: &mut Vec<Instruction>) -> Option<()> {
    let (steps, priority) = (set.units[unit].steps.clone(), set.units[unit].priority);
    let mut starts = Vec::new();
    let mut forks = Vec::new();
    for id in steps.clone() {
        let step = &set.steps[id];
        starts.push(code.len());
        let is_one_operation = step.action.operation().is_none_or(|it| it.kind != AccessKind::Scan);
        if !is_one_operation || step.action.aborts() || step.action.wait().is_some_and(|it| it.device.is_some()) {
            return None;
        }
        let lock = request(set, id, contended)?;
        let delay =
            if let Action::Delay(time) = step.action { Some(time) } else { step.action.wait().map(|it| &it.time) };
        code.extend(step.action.cpu_time().map(|time| Instruction::Work {
            time: set.scale.interval(time),
            priority,
            lock,
        }));
        code.extend(delay.map(|time| Instruction::Sleep(set.scale.interval(time))));
        code.extend(step.action.commits().then_some(Instruction::Unlock));
        let next = if step.action.commits() { &[steps.end][..] } else { &step.next };
        if next != [id + 1] {
            forks.push((code.len(), next.to_vec()));
            code.push(Instruction::Fork(Vec::new()));
        }
    }
    starts.push(code.len());
    for (position, next) in forks {
        code[position] = Instruction::Fork(next.iter().map(|step| starts[step - steps.start]).collect());
    }
    Some(())
}

/// Returns what matters of the step's lock, if anything does. The outer option is empty if that cannot be followed.
fn request(set: &TaskSet, step: StepId, contended: &HashSet<DataId>) -> Option<Option<Request>> {
    let Some(lock) = set.steps[step].lock else { return Some(None) };
    let (is_contended, ceiling) = (contended.contains(&lock.access.data), set.steps[step].own_ceiling());
    match set.summary.ceilings {
        Ceilings::None | Ceilings::ByRequest if !is_contended && ceiling.is_none() => Some(None),
        Ceilings::ByRequest if !lock.is_long || set.steps[step].spins() => None,
        Ceilings::ByRequest if !is_contended => Some(Some(Request { item: None, ceiling })),
        Ceilings::ByRequest if lock.mode == Mode::Exclusive && lock.access.row_count() == 1 => {
            Some(Some(Request { item: Some(Item { data: lock.access.data, row: *lock.access.rows.start() }), ceiling }))
        }
        Ceilings::None | Ceilings::ByRequest | Ceilings::Unknown | Ceilings::BlockRequests | Ceilings::RaiseHolders => {
            None
        }
    }
}
