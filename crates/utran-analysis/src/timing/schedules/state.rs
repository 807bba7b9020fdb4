//! What the jobs of a CPU are doing, and what can come of that at the next instant at which anything happens.

use std::collections::{BTreeSet, HashMap};

use super::program::{Instruction, Request, Timetable};
use super::zone::{Instant, Limit, Zone};
use crate::timing::ticks::{Interval, Ticks};

/// The ranges that replace those of some instructions, by the task, the number of the job, and the position.
pub type Pins = HashMap<(usize, usize, usize), Interval>;

/// A state leads only to greater ones, until the next release.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct State {
    /// This is the negative of the number of instructions that the jobs have left.
    progress: i64,
    /// The unfinished jobs, in the order of their tasks.
    jobs: Vec<Job>,
    /// The tasks whose jobs are in an operation. The last has the CPU, and each operation would end after the next.
    stack: Vec<usize>,
    locks: Vec<(usize, Request)>,
    /// Under lazy rescheduling, the job of this task has the CPU until another becomes ready.
    keeper: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Job {
    task: usize,
    position: usize,
    phase: Phase,
    /// Among equals, the job with the least rank has been ready longest. It is 0 wherever that is not followed.
    rank: usize,
}

/// The rank of a job that has become ready at this instant.
const NEWCOMER: usize = usize::MAX;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Phase {
    Ready,
    Blocked,
    /// The job is on the stack.
    Started,
    Sleeping,
}

#[derive(Clone, Copy)]
enum Event {
    /// Some tasks are released this long after the origin.
    Release(Ticks),
    /// The operation or the sleep of this task's job ends.
    End(usize),
}

/// What can come of a state.
pub enum Outcome {
    /// Time can pass in this state. If there has been a release, that is the origin of its zone.
    Rest { state: State, zone: Zone, is_after_release: bool },
    /// A job of the task ends, at most this long after its release.
    Ends { task: usize, release: Ticks, response: Ticks },
    /// A job of the task is not done by its next release, or is never done.
    Overruns { task: usize, release: Ticks },
}

/// The time from one release to the next.
pub struct Epoch<'a> {
    pub timetable: &'a Timetable,
    pub pins: &'a Pins,
    /// Whether equals get the CPU in the order in which they became ready. That takes two instants apart that only
    /// work of no time lies between, so it is not for bounds.
    pub ranks_equals: bool,
    pub start: Ticks,
    pub end: Option<Ticks>,
}

/// A state in the middle of an instant, which its zone knows as now.
#[derive(Clone)]
struct Moment {
    state: State,
    zone: Zone,
    /// Whether the operation on top of the stack has the CPU.
    is_running: bool,
    is_after_release: bool,
}

impl State {
    pub fn is_idle(&self) -> bool {
        self.jobs.is_empty()
    }

    pub fn has_job_of(&self, task: usize) -> bool {
        self.jobs.iter().any(|job| job.task == task)
    }

    fn job(&mut self, task: usize) -> &mut Job {
        let position = self.jobs.partition_point(|job| job.task < task);
        &mut self.jobs[position]
    }

    fn holder(&self, request: Request) -> Option<usize> {
        let mut locks = self.locks.iter().filter(|_| request.item.is_some());
        locks.find(|(_, lock)| lock.item == request.item).map(|(task, _)| *task)
    }
}

impl Job {
    fn is_in_line(&self) -> bool {
        matches!(self.phase, Phase::Ready | Phase::Started)
    }

    fn leave(&mut self, phase: Phase) {
        (self.phase, self.rank) = (phase, NEWCOMER);
    }
}

impl Event {
    /// Returns the instant from which the event counts, and how long after that it comes.
    fn time(self) -> (Instant, Ticks) {
        match self {
            Self::Release(after) => (Instant::Origin, after),
            Self::End(task) => (Instant::Of(task), Ticks::ZERO),
        }
    }
}

impl Epoch<'_> {
    /// Adds all that can come of a state in which time passes.
    pub fn follow(&self, state: &State, zone: Zone, outcomes: &mut Vec<Outcome>) {
        let moment =
            Moment { state: state.clone(), zone, is_running: !state.stack.is_empty(), is_after_release: false };
        if self.events(&moment).is_empty() {
            let release = |job: &Job| self.timetable.tasks[job.task].job_at(self.start).1;
            outcomes.extend(state.jobs.iter().map(|job| Outcome::Overruns { task: job.task, release: release(job) }));
        }
        self.next_event(&moment, false, outcomes);
    }

    /// Lists what is bound to happen. Of the events of one instant, the first in this list is taken first.
    fn events(&self, Moment { state, is_running, is_after_release, .. }: &Moment) -> Vec<Event> {
        let release = match is_after_release {
            true => self.end.and_then(|end| Some(self.timetable.next_release(end + Ticks::ONE)? - end)),
            false => self.end.map(|end| end - self.start),
        };
        let sleepers = state.jobs.iter().filter(|job| job.phase == Phase::Sleeping).map(|job| job.task);
        let ends = state.stack.last().copied().filter(|_| *is_running).into_iter().chain(sleepers);
        release.map(Event::Release).into_iter().chain(ends.map(Event::End)).collect()
    }

    /// Takes each event that can be the next, either in the same instant or in a later one.
    fn next_event(&self, moment: &Moment, is_in_same_instant: bool, outcomes: &mut Vec<Outcome>) {
        let events = self.events(moment);
        for (rank, event) in events.iter().enumerate() {
            let (instant, after) = event.time();
            let rivals = events.iter().enumerate().filter(|(other, _)| *other != rank).map(|(other, rival)| {
                let (base, later) = rival.time();
                (base, if other < rank { Limit::below(later - after) } else { Limit::at_most(later - after) })
            });
            let now = is_in_same_instant.then_some((Instant::Now, Limit::at_most(Ticks::ZERO - after)));
            let mut limits = now.into_iter().chain(rivals);
            if !limits.clone().all(|(other, limit)| moment.zone.allows(instant, other, limit)) {
                continue;
            }
            let mut next = moment.clone();
            if limits.all(|(other, limit)| next.zone.constrain(instant, other, limit)) {
                match *event {
                    Event::Release(after) => self.release(next, after, outcomes),
                    Event::End(task) => self.end_step(next, task, outcomes),
                }
            }
        }
    }

    fn release(&self, mut moment: Moment, after: Ticks, outcomes: &mut Vec<Outcome>) {
        let time = self.start + after;
        moment.zone.postpone(|it| it == Instant::Origin, Interval { least: after, most: after }.into());
        moment.zone.assign(Instant::Now, Instant::Origin);
        moment.is_after_release = true;
        let tasks = self.timetable.tasks.iter().enumerate();
        let due = Vec::from_iter(tasks.filter(|(_, it)| it.next_release(time) == Some(time)).map(|(task, _)| task));
        if let Some(&task) = due.iter().find(|task| moment.state.has_job_of(**task)) {
            return outcomes.push(Outcome::Overruns { task, release: self.timetable.tasks[task].job_at(self.start).1 });
        }
        let mut moments = vec![moment];
        for task in due {
            for mut moment in std::mem::take(&mut moments) {
                let jobs = &mut moment.state.jobs;
                jobs.insert(
                    jobs.partition_point(|job| job.task < task),
                    Job { task, position: 0, phase: Phase::Sleeping, rank: NEWCOMER },
                );
                self.go_to(moment, task, 0, &mut moments, outcomes);
            }
        }
        moments.into_iter().for_each(|moment| self.finish_instant(moment, outcomes));
    }

    fn end_step(&self, mut moment: Moment, task: usize, outcomes: &mut Vec<Outcome>) {
        moment.zone.assign(Instant::Now, Instant::Of(task));
        moment.zone.forget(Instant::Of(task));
        moment.is_running &= moment.state.stack.pop_if(|top| *top == task).is_none();
        let (next, mut moments) = (moment.state.job(task).position + 1, Vec::new());
        self.go_to(moment, task, next, &mut moments, outcomes);
        moments.into_iter().for_each(|moment| self.finish_instant(moment, outcomes));
    }

    /// Lets a job go on from this position, for as long as that takes neither time nor the CPU.
    fn go_to(
        &self,
        mut moment: Moment,
        task: usize,
        position: usize,
        moments: &mut Vec<Moment>,
        outcomes: &mut Vec<Outcome>,
    ) {
        let (program, origin) = (&self.timetable.tasks[task], self.origin(&moment));
        let Moment { state, zone, .. } = &mut moment;
        state.job(task).position = position;
        match program.code.get(position) {
            Some(Instruction::Work { .. }) => {
                let was_asleep = std::mem::replace(&mut state.job(task).phase, Phase::Ready) == Phase::Sleeping;
                state.keeper.take_if(|_| was_asleep);
            }
            Some(Instruction::Sleep(time)) => {
                state.job(task).leave(Phase::Sleeping);
                state.keeper.take_if(|keeper| *keeper == task);
                zone.assign(Instant::Of(task), Instant::Now);
                zone.postpone(|it| it == Instant::Of(task), self.pinned(task, origin, position, *time).into());
            }
            Some(Instruction::Unlock) => {
                self.unlock(state, task);
                return self.go_to(moment, task, position + 1, moments, outcomes);
            }
            Some(Instruction::Fork(branches)) => {
                return branches.iter().for_each(|next| self.go_to(moment.clone(), task, *next, moments, outcomes));
            }
            None => {
                let release = program.job_at(origin).1;
                outcomes.push(Outcome::Ends { task, release, response: origin + zone.latest(Instant::Now) - release });
                state.jobs.retain(|job| job.task != task);
                state.keeper.take_if(|keeper| *keeper == task);
            }
        }
        if !moments.iter().any(|known| known.state == moment.state && known.zone == moment.zone) {
            moments.push(moment);
        }
    }

    /// Releases the job's locks. Those that have waited for them will ask again.
    fn unlock(&self, state: &mut State, task: usize) {
        for position in 0..state.jobs.len() {
            if self.awaited(state, state.jobs[position]).is_some_and(|(holder, _)| holder == task) {
                state.jobs[position].phase = Phase::Ready;
                state.keeper = None;
            }
        }
        state.locks.retain(|(holder, _)| *holder != task);
    }

    /// Takes the other events of this instant, and then gives the CPU out.
    fn finish_instant(&self, mut moment: Moment, outcomes: &mut Vec<Outcome>) {
        self.next_event(&moment, true, outcomes);
        let is_still_to_come = |event: Event| {
            let (instant, after) = event.time();
            let limit = if self.may_lag(&moment.state, event) { Limit::at_most(after) } else { Limit::below(after) };
            (instant, limit)
        };
        let limits = Vec::from_iter(self.events(&moment).into_iter().map(is_still_to_come));
        if limits.into_iter().all(|(instant, limit)| moment.zone.constrain(Instant::Now, instant, limit)) {
            self.dispatch(moment, outcomes);
        }
    }

    /// Returns whether the event can come in an instant in which the CPU has already been given out, and so in the middle
    /// of work that takes no time. The scheduler waits only for what must end then, which a sleep in a range need not.
    fn may_lag(&self, state: &State, event: Event) -> bool {
        let Event::End(task) = event else { return false };
        let sleeps_for_a_range =
            |job: &Job| job.phase == Phase::Sleeping && self.timetable.tasks[task].code[job.position].range().is_some();
        !self.ranks_equals && state.jobs.iter().any(|job| job.task == task && sleeps_for_a_range(job))
    }

    /// Gives the CPU to each job that may get it.
    fn dispatch(&self, moment: Moment, outcomes: &mut Vec<Outcome>) {
        let state = &moment.state;
        let ready = state.jobs.iter().filter(|job| job.is_in_line());
        let mut ready = Vec::from_iter(ready.map(|job| (job, self.urgency(state, *job, 0))));
        let greatest = ready.iter().map(|(_, urgency)| *urgency).max();
        ready.retain(|(_, urgency)| Some(*urgency) == greatest);
        let first = ready.iter().map(|(job, _)| job.rank).min();
        let running = state.stack.last().copied().filter(|_| moment.is_running);
        let stays = |task: &usize| !self.timetable.is_preemptive || ready.iter().any(|(job, _)| job.task == *task);
        let most_urgent = ready.iter().filter(|(job, _)| !self.ranks_equals || Some(job.rank) == first);
        let mut chosen = match state.keeper.or(running.filter(stays)) {
            // A wakeup that cannot preempt has its say when the operation ends.
            Some(_) if running.is_some() && !self.timetable.is_preemptive => return self.rest(moment, outcomes),
            Some(task) if Some(task) == running => return self.keep_running(moment, task, outcomes),
            Some(task) => vec![task],
            None => most_urgent.map(|(job, _)| job.task).collect(),
        };
        let Some(last) = chosen.pop() else { return self.rest(moment, outcomes) };
        chosen.into_iter().for_each(|task| self.run(moment.clone(), task, outcomes));
        self.run(moment, last, outcomes);
    }

    fn run(&self, mut moment: Moment, task: usize, outcomes: &mut Vec<Outcome>) {
        let origin = self.origin(&moment);
        let Moment { state, zone, is_running, .. } = &mut moment;
        let job = *state.job(task);
        *is_running = false;
        match (state.stack.iter().position(|it| *it == task), &self.timetable.tasks[task].code[job.position]) {
            (Some(level), _) => resume(&mut state.stack, zone, level),
            (None, &Instruction::Work { time, lock, .. }) => {
                if lock.and_then(|lock| state.holder(lock)).is_some_and(|holder| holder != task) {
                    state.job(task).leave(Phase::Blocked);
                    state.keeper = None;
                    return self.dispatch(moment, outcomes);
                }
                if let Some(lock) = lock
                    && let Err(place) = state.locks.binary_search(&(task, lock))
                {
                    state.locks.insert(place, (task, lock));
                }
                state.job(task).phase = Phase::Started;
                state.stack.push(task);
                zone.assign(Instant::Of(task), Instant::Now);
                zone.postpone(|it| is_among(&state.stack, it), self.pinned(task, origin, job.position, time).into());
            }
            (None, Instruction::Sleep(_) | Instruction::Unlock | Instruction::Fork(_)) => {
                unreachable!("a job is ready only for work")
            }
        }
        self.keep_running(moment, task, outcomes);
    }

    fn keep_running(&self, mut moment: Moment, task: usize, outcomes: &mut Vec<Outcome>) {
        moment.state.keeper = Some(task).filter(|_| self.timetable.reschedules_lazily);
        self.rest(moment, outcomes);
    }

    fn rest(&self, Moment { mut state, mut zone, is_after_release, .. }: Moment, outcomes: &mut Vec<Outcome>) {
        zone.forget(Instant::Now);
        let left = |job: &Job| (self.timetable.tasks[job.task].code.len() + 1 - job.position) as i64;
        state.progress = -state.jobs.iter().map(left).sum::<i64>();
        let is_ranked = |job: &Job| self.ranks_equals && self.timetable.tasks[job.task].has_equals;
        let ranks = state.jobs.iter().filter(|job| job.is_in_line() && is_ranked(job)).map(|job| job.rank);
        let ranks = BTreeSet::from_iter(ranks);
        for job in state.jobs.iter_mut().filter(|job| job.is_in_line()) {
            job.rank = if is_ranked(job) { ranks.range(..job.rank).count() } else { 0 };
        }
        outcomes.push(Outcome::Rest { state, zone, is_after_release });
    }

    /// Returns the priority of a job, or the greatest that a lock or a waiter gives it. It lends through `depth` others.
    fn urgency(&self, state: &State, job: Job, depth: usize) -> i64 {
        let own = self.work(job).map_or(i64::MIN, |(priority, _)| priority);
        let ceilings = state.locks.iter().filter(|(holder, _)| *holder == job.task).filter_map(|(_, it)| it.ceiling);
        let lends = |waiter: &&Job| {
            let awaited = self.awaited(state, **waiter);
            depth < state.jobs.len() && awaited.is_some_and(|(holder, it)| holder == job.task && it.ceiling.is_none())
        };
        let lent = state.jobs.iter().filter(lends).map(|waiter| self.urgency(state, *waiter, depth + 1));
        ceilings.chain(lent).fold(own, i64::max)
    }

    fn work(&self, job: Job) -> Option<(i64, Option<Request>)> {
        let Instruction::Work { priority, lock, .. } = self.timetable.tasks[job.task].code[job.position] else {
            return None;
        };
        Some((priority, lock))
    }

    /// Returns the holder that a job is blocked by, and what it has asked for.
    fn awaited(&self, state: &State, job: Job) -> Option<(usize, Request)> {
        let request = (job.phase == Phase::Blocked).then(|| self.work(job)?.1)??;
        Some((state.holder(request)?, request))
    }

    fn origin(&self, moment: &Moment) -> Ticks {
        self.end.filter(|_| moment.is_after_release).unwrap_or(self.start)
    }

    fn pinned(&self, task: usize, origin: Ticks, position: usize, time: Interval) -> Interval {
        let pin = || self.pins.get(&(task, self.timetable.tasks[task].job_at(origin).0, position));
        if self.pins.is_empty() { time } else { pin().copied().unwrap_or(time) }
    }
}

/// Puts the operation at this level on top of the stack. What is left of it then comes before all that were above it.
fn resume(stack: &mut Vec<usize>, zone: &mut Zone, level: usize) {
    let Some(&above) = stack.get(level + 1) else { return };
    let task = stack.remove(level);
    stack.push(task);
    let left = zone.difference(Instant::Of(task), Instant::Of(above));
    zone.assign(Instant::Spare, Instant::Of(task));
    zone.assign(Instant::Of(task), Instant::Now);
    zone.postpone(|it| is_among(&stack[level..], it), left);
    // The one that was just above it now ends when it would have. That holds of all true values, so some are left.
    for (one, other) in [(Instant::Of(above), Instant::Spare), (Instant::Spare, Instant::Of(above))] {
        _ = zone.constrain(one, other, Limit::at_most(Ticks::ZERO));
    }
    zone.forget(Instant::Spare);
}

fn is_among(tasks: &[usize], instant: Instant) -> bool {
    tasks.iter().any(|task| instant == Instant::Of(*task))
}
