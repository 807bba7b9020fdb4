//! When jobs can come, and so how often another task can do something in a window.

use utran_graph::ActorId;

use super::analysis::Analysis;
use super::demand::{Cause, Demand, Frequency, Releases};
use super::tasks::{Part, Source, StepId};
use super::ticks::{Count, Interval, NEVER, ONCE, Ticks, count};

/// The nominal releases of one copy of a task. They go back to the timer at the head of its chain of `after`.
#[derive(Clone, Copy, Default)]
pub struct Arrivals {
    pub head: ActorId,
    /// The most releases for one of the head.
    pub each: Count,
    /// The time between two releases of the head. It has no bound if there is only one.
    pub gap: Interval,
    /// The first release of the head.
    pub offset: Interval,
    /// The time from a release of the head to one that it leads to.
    pub lag: Interval,
}

/// Something that each job of a task can do.
#[derive(Clone, Copy)]
pub struct Visit {
    pub task: ActorId,
    pub cause: Cause,
    /// It takes at most this long in all.
    pub amount: Ticks,
    /// It happens within this interval after the job's nominal release.
    pub during: Interval,
}

/// The task for which visits are counted, and where its window lies.
#[derive(Clone, Copy)]
pub struct Viewpoint {
    pub task: ActorId,
    /// The start of the window after the release at the head of the task's chain, if that is known.
    pub start: Option<Ticks>,
}

/// The instants at which the head of one task can be released, counted from a release of the head of another.
#[derive(Clone, Copy)]
pub struct Phases {
    first: Ticks,
    /// They repeat with this step in both directions, unless it is 0.
    pub step: Ticks,
}

impl Phases {
    /// Returns the first that is not before this instant.
    pub fn first_from(self, instant: Ticks) -> Option<Ticks> {
        match (self.first - instant).0.checked_rem_euclid(self.step.0) {
            Some(wait) => Some(instant + Ticks(wait)),
            None => (self.first >= instant).then_some(self.first),
        }
    }
}

impl Analysis<'_> {
    /// Returns the task's arrivals, as they follow from what is assumed of the tasks that it comes after.
    pub fn arrivals_of(&self, task: ActorId) -> Arrivals {
        let no_bound = Interval { least: Ticks::UNBOUNDED, most: Ticks::UNBOUNDED };
        let any = Interval { least: Ticks::ZERO, most: Ticks::UNBOUNDED };
        let of_head = |offset, gap| Arrivals { head: task, each: ONCE, gap, offset, lag: Interval::default() };
        match self.set.tasks[task].source {
            Source::Timer { offset, gap } => of_head(offset, gap.unwrap_or(no_bound)),
            Source::Requests => of_head(any, any),
            Source::Commits(id) => {
                let (leader, followed) = (&self.set.tasks[id], self.arrivals_of(id));
                // A transaction or its compensation commits, and never both.
                let runs = leader.parts.iter().filter(|part| matches!(part, Part::Run(_))).count();
                let commits = leader.units.clone().map(|unit| self.commit_interval(unit)).reduce(Interval::hull);
                let each = followed.each * leader.copies * count(runs);
                Arrivals { each, lag: followed.lag + commits.unwrap_or_default(), ..followed }
            }
            Source::Steps(id) => {
                let (set, leader, followed) = (self.set, &self.set.tasks[id], self.arrivals_of(id));
                let steps = Vec::from_iter(set.activations(id, task));
                let times: Count = steps.iter().map(|step| self.recoveries(set.steps[*step].unit).retries + ONCE).sum();
                let during = |step: &StepId| {
                    let least = self.soonest(*step);
                    Interval { least, most: self.estimate.steps[*step].end.max(least) }
                };
                let lag = followed.lag + steps.iter().map(during).reduce(Interval::hull).unwrap_or_default();
                Arrivals { each: followed.each * leader.copies * times, lag, ..followed }
            }
        }
    }

    /// Returns by how much the time at which a job is handed to its workers can vary.
    pub fn spread(&self, task: ActorId) -> Ticks {
        self.estimate.tasks[task].arrivals.lag.width() + self.set.tasks[task].jitter.width()
    }

    /// Returns whether jitter can bring a job to the workers before one that has an earlier nominal release.
    pub fn may_reorder(&self, task: ActorId) -> bool {
        let Arrivals { each, gap, .. } = self.estimate.tasks[task].arrivals;
        let is_close = each > ONCE || self.spread(task) >= gap.least;
        self.set.tasks[task].jitter.width() > Ticks::ZERO && is_close
    }

    /// Returns whether a job may have to wait for a worker.
    pub fn has_backlog(&self, task: ActorId) -> bool {
        self.unfinished(task, Ticks::ZERO) > self.set.tasks[task].workers
    }

    /// Returns whether a release may be dropped. One that comes in the instant in which a job ends can come first.
    pub fn may_overflow(&self, task: ActorId) -> bool {
        let has_room = |it| it <= self.set.tasks[task].workers + self.set.tasks[task].queue;
        self.set.tasks[task].actor.repeats() && !has_room(self.unfinished(task, Ticks::ONE))
    }

    /// Returns whether a job may be ended by its firm deadline or by its budget.
    pub fn may_expire(&self, task: ActorId) -> bool {
        self.set.tasks[task].expiry.is_some_and(|expiry| self.estimate.tasks[task].uncut_response > expiry)
            || self.may_be_cut_off(task)
    }

    /// Returns whether a job may be aborted for its budget.
    pub fn may_be_cut_off(&self, id: ActorId) -> bool {
        let task = &self.set.tasks[id];
        task.actor.placement.aborts_on_overrun() && task.budget.is_some_and(|it| self.cpu_time(id).time > it)
    }

    /// Returns how many jobs of one copy can be with its workers or in its queue, if each stays `extra` longer.
    fn unfinished(&self, task: ActorId, extra: Ticks) -> Count {
        let assumed = &self.estimate.tasks[task];
        let stay = (assumed.response - self.set.tasks[task].jitter.least + extra).max(Ticks::ONE);
        assumed.arrivals.each * (stay + assumed.arrivals.lag.width()).fits(assumed.arrivals.gap.least)
    }

    /// Returns the phases of `rival` as `task` sees them, if both keep to a timetable or follow one timer. Phases that
    /// lie very close together are not worth using.
    pub fn phases(&self, task: ActorId, rival: ActorId) -> Option<Phases> {
        const MOST_IN_A_PERIOD: i64 = 100;
        let [own, other] = [task, rival].map(|it| &self.estimate.tasks[it].arrivals);
        let has_one_timer = own.head == other.head && self.set.tasks[own.head].copies == ONCE;
        let first = if has_one_timer { Ticks::ZERO } else { other.offset.fixed()? - own.offset.fixed()? };
        let period = |it: &Arrivals| it.gap.fixed().map(|gap| if gap.is_bounded() { gap.0 } else { 0 });
        // This is Euclid's algorithm, which stops as soon as the divisor is too small.
        let (mut step, mut rest) = (period(own)?, period(other)?);
        let finest = step.min(rest) / MOST_IN_A_PERIOD;
        while rest > finest {
            (step, rest) = (rest, step % rest);
        }
        (rest == 0).then_some(Phases { first, step: Ticks(step) })
    }

    /// Returns the time that a visit can take in a window, if no job of its task is unfinished when the window starts.
    /// Only the jobs count that arrive at most `lead` after the first, plus the window's offset.
    pub fn fresh_visits(&self, task: ActorId, visit: Visit, lead: Ticks) -> Demand {
        let releases = Releases { jitter: self.spread(visit.task), lead, ..self.releases(task, visit.task) };
        Demand::charge(visit.cause, visit.amount, Frequency::Releases(releases))
    }

    /// Returns the time that a visit can take in any window. Only the jobs count whose nominal release is at most `due`
    /// after the window's start, plus its offset.
    ///
    /// A job that is late is taken for one with more jitter. That is the safe way to treat suspension, by Chen et al.,
    /// "Many suspensions, many problems" (2019).
    pub fn visits(&self, viewpoint: Viewpoint, visit: Visit, due: Ticks) -> Demand {
        let visit = Visit { amount: visit.amount.min(visit.during.width()), ..visit };
        let task = &self.set.tasks[visit.task];
        // However late its jobs are, only so many can be unfinished when the window starts.
        let by_queue = || {
            let waiting = self.set.rival_copies(viewpoint.task, visit.task) * (task.workers + task.queue);
            let old = Demand::charge(visit.cause, visit.amount, Frequency::Jobs { once: waiting, each: NEVER });
            let new = self.fresh_visits(viewpoint.task, visit, Ticks::UNBOUNDED);
            if task.actor.repeats() { Demand::Sum(vec![new, old]) } else { new }
        };
        match (visit.during.most.is_bounded(), self.has_backlog(visit.task)) {
            (false, _) => by_queue(),
            (true, true) => Demand::Least(vec![self.timely_visits(viewpoint, visit, due), by_queue()]),
            (true, false) => self.timely_visits(viewpoint, visit, due),
        }
    }

    fn timely_visits(&self, viewpoint: Viewpoint, visit: Visit, due: Ticks) -> Demand {
        let Visit { task: rival, cause, during, amount } = visit;
        let releases = self.releases(viewpoint.task, rival);
        let charge = |amount, releases| Demand::charge(cause, amount, Frequency::Releases(releases));
        let lag = self.estimate.tasks[rival].arrivals.lag;
        let reach = lag + during;
        let jitter = if amount <= releases.gap { reach.width() - amount } else { reach.width() };
        let at_any_phase = charge(amount, Releases { jitter, lead: due + during.most + lag.width(), ..releases });

        let start = viewpoint.start.filter(|start| start.is_bounded() && reach.most.is_bounded());
        let Some((start, phases)) = start.and_then(|start| Some((start, self.phases(viewpoint.task, rival)?))) else {
            return at_any_phase;
        };
        let Some(first) = phases.first_from(start - reach.most + Ticks::ONE) else { return Demand::NONE };
        let from = |phase: Ticks| Releases { jitter: start - phase - reach.least, ..releases };
        // The first visit that is not over has only so much time left. At the next phase it may have all its time.
        let left = charge(amount.min(first + reach.most - start), Releases { gap: Ticks::UNBOUNDED, ..from(first) });
        let later = releases.gap.is_bounded().then(|| charge(amount, from(first + releases.gap)));
        let at_first = Demand::Sum([left].into_iter().chain(later).collect());
        let at_next = (phases.step > Ticks::ZERO).then(|| charge(amount, from(first + phases.step)));
        Demand::Least(vec![at_any_phase, Demand::Most([at_first].into_iter().chain(at_next).collect())])
    }

    fn releases(&self, task: ActorId, rival: ActorId) -> Releases {
        let Arrivals { each, gap, .. } = self.estimate.tasks[rival].arrivals;
        let each = each * self.set.rival_copies(task, rival);
        Releases { each, gap: gap.least, jitter: Ticks::ZERO, lead: Ticks::UNBOUNDED }
    }
}
