//! Bounds on one stretch: its recurrence is put together, solved and checked.

use utran_graph::{ActorId, Scheduling};

use super::Term;
use super::analysis::Analysis;
use super::blocking::{Accounting, Blocking, Bystander, Guests};
use super::certificate;
use super::demand::{Bound, Cause, Demand, Frequency, Releases, Window};
use super::interference::{Claim, Opening, Times};
use super::locks::LEAST_URGENT;
use super::recurrence::{Ending, Recurrence};
use super::releases::Viewpoint;
use super::stretch::Stretch;
use super::tasks::{PoolId, Source, StepId};
use super::ticks::{MANY, NEVER, ONCE, Ticks};

/// A recurrence that was solved for more offsets than this is kept, in case the next round has it again.
const FEW_OFFSETS: usize = 3;

/// The choices that a recurrence is made with.
#[derive(Clone, Copy)]
struct Frame {
    /// The start of the window after the release at the head of the task's chain, if that is known.
    start: Option<Ticks>,
    window: Opening,
    accounting: Accounting,
}

/// What the waits of a stretch cost apart from the time on its own pool.
struct Elsewhere {
    demand: Demand,
    /// The holders that run on the stretch's own pool.
    guests: Option<Guests>,
    /// Whether any runs on another pool.
    is_remote: bool,
}

impl Analysis<'_> {
    /// Returns a bound on the length of the stretch, wherever it starts.
    pub fn length_of(&self, stretch: &Stretch) -> Bound {
        self.least_bound(stretch, None, Opening::AtStretch)
    }

    /// Returns a bound on the end of a stretch that has started by `start`, from where the others are in their
    /// timetables.
    ///
    /// The window begins at that latest start. A job that has started sooner has no more left to do then.
    pub fn end_of(&self, stretch: &Stretch, start: &Bound) -> Bound {
        // If the job's own release can vary, its place in the timetable says nothing of the time since that release.
        let in_timetable = self.estimate.tasks[stretch.task].arrivals.lag.fixed().map(|lag| lag + start.time);
        match start.time.is_bounded() {
            true => start.plus(&self.least_bound(stretch, in_timetable, Opening::AtStretch)),
            false => start.clone(),
        }
    }

    /// Returns a bound on the time from the latest arrival of a job to its end, over all jobs of a busy period.
    pub fn time_in_busy_period(&self, job: &Stretch) -> Bound {
        self.least_bound(job, None, Opening::AtBusyPeriod)
    }

    /// Returns the same for a task whose jobs each end within `service` of getting a worker.
    pub fn time_in_queue(&self, task: ActorId, service: &Bound) -> Bound {
        let charges = service.shares.iter().map(|share| Demand::charge(share.cause, share.time, Frequency::EACH_JOB));
        let ending = if service.time > Ticks::ZERO { Ending::OPEN } else { Ending::CLOSED };
        self.solve(task, Recurrence { demand: Demand::Sum(charges.collect()), ending, jobs: self.own_jobs(task) })
    }

    fn least_bound(&self, stretch: &Stretch, start: Option<Ticks>, window: Opening) -> Bound {
        let bound =
            |accounting| self.solve(stretch.task, self.recurrence(stretch, Frame { start, window, accounting }));
        let others: &[_] = match self.suspending_requests(stretch).next() {
            None => &[],
            Some(_) if self.set.is_preemptive => &[Accounting::HoldTimes],
            Some(_) => &[Accounting::HoldTimes, Accounting::WholeJobs],
        };
        others.iter().map(|accounting| bound(*accounting)).fold(bound(Accounting::Sections), Bound::min)
    }

    fn solve(&self, task: ActorId, recurrence: Recurrence) -> Bound {
        if let Some((_, bound)) = self.costly[task].borrow().as_ref().filter(|(solved, _)| *solved == recurrence) {
            return bound.clone();
        }
        let (bound, certificate) = recurrence.solve(self.meter);
        if let Some(certificate) = certificate {
            if certificate.bound != bound.time || !certificate::is_valid(&recurrence, &certificate) {
                self.has_failed_a_check.set(true);
            }
            if certificate.ends.len() > FEW_OFFSETS {
                self.costly[task].replace(Some((recurrence, bound.clone())));
            }
        }
        bound
    }

    fn recurrence(&self, stretch: &Stretch, frame: Frame) -> Recurrence {
        let mut parts = stretch.own_demand();
        let Elsewhere { demand, guests, is_remote } = self.elsewhere(stretch, frame, None);
        let is_more_than_a_wait = stretch.total.length > Ticks::ZERO;
        parts.push(match is_remote && is_more_than_a_wait {
            true => {
                Demand::Least(vec![demand, self.elsewhere_in_each_wait(stretch, guests.and_then(|it| it.bystander))])
            }
            false => demand,
        });

        let mut ending = stretch.ending;
        if stretch.total.operations > NEVER {
            let home = self.set.tasks[stretch.task].pool;
            let waits = self.suspending_requests(stretch).map(|(_, times)| times).sum();
            let waits = if self.set.summary.waiters_ask_again && waits > NEVER { MANY } else { waits };
            let mut all = guests.unwrap_or(Guests { level: stretch.level, entries: NEVER, bystander: None });
            all.level = all.level.min(stretch.level);
            let reentries = self.reentries(stretch.total, home);
            all.entries += waits + reentries;
            let mut claim = self.claim(stretch, frame, home, all);
            // If every holder runs here and keeps to the CPU, that passes from one to the next without a break.
            let is_seamless = |(request, _): &(StepId, _)| self.locks.facts[*request].keeps_cpu_at.is_some();
            if frame.accounting != Accounting::HoldTimes
                && !self.set.has_thresholds
                && stretch.requests.iter().all(is_seamless)
            {
                claim.entries.each_job = reentries;
            }
            let interference = self.interference(&claim);
            parts.push(interference.demand);
            if ending.sealed > Ticks::ZERO && self.starts_after_blockers(&claim) {
                ending.is_closed_from = interference.is_blocked_below;
            }
        }
        let jobs = match frame.window {
            Opening::AtStretch => None,
            Opening::AtBusyPeriod => self.own_jobs(stretch.task),
        };
        Recurrence { demand: Demand::Sum(parts), ending, jobs }
    }

    fn elsewhere(&self, stretch: &Stretch, frame: Frame, in_full: Option<ActorId>) -> Elsewhere {
        let viewpoint = Viewpoint { task: stretch.task, start: frame.start };
        let Blocking { mut charges, mut pools } = self.blocking(stretch, viewpoint, frame.accounting, in_full);
        let guests = pools.remove(&self.set.tasks[stretch.task].pool);
        let on_pool =
            |(pool, guests): (&PoolId, &Guests)| self.interference(&self.claim(stretch, frame, *pool, *guests));
        charges.extend(pools.iter().map(|remote| on_pool(remote).demand));
        Elsewhere { demand: Demand::Sum(charges), guests, is_remote: !pools.is_empty() }
    }

    /// Returns a second bound on [`Elsewhere::demand`]: other CPUs matter only while the stretch waits for a lock, and
    /// each of those waits is short.
    fn elsewhere_in_each_wait(&self, stretch: &Stretch, at_home: Option<Bystander>) -> Demand {
        let frame = Frame { start: None, window: Opening::AtStretch, accounting: Accounting::Sections };
        let mut charges = Vec::new();
        for (request, times) in self.suspending_requests(stretch) {
            let window =
                Window { length: self.estimate.steps[request].wait + Ticks::ONE, offset: Ticks::ZERO, jobs: ONCE };
            let mut shares = Vec::new();
            self.elsewhere(&self.wait_for_lock(request), frame, at_home.map(|it| it.task))
                .demand
                .itemize(window, &mut shares);
            let each_time = Frequency::Jobs { once: NEVER, each: times };
            charges.extend(shares.iter().map(|share| Demand::charge(share.cause, share.time, each_time)));
        }
        Demand::Sum(charges)
    }

    fn claim(&self, stretch: &Stretch, frame: Frame, pool: PoolId, guests: Guests) -> Claim {
        let task = &self.set.tasks[stretch.task];
        // The job that is served before this one can then have a later deadline.
        let is_out_of_order = self.set.scheduling == Scheduling::Edf
            && frame.window == Opening::AtBusyPeriod
            && self.may_reorder(stretch.task);
        let absorbs_nothing = stretch.requests.len() == self.suspending_requests(stretch).count();
        let entries = Times { once: if pool == task.pool { ONCE } else { NEVER }, each_job: guests.entries };
        Claim {
            viewpoint: Viewpoint { task: stretch.task, start: frame.start },
            pool,
            level: if is_out_of_order { LEAST_URGENT } else { guests.level },
            entries,
            turns: if absorbs_nothing { entries } else { Times { each_job: MANY, ..entries } },
            bystander: guests.bystander,
            lends_nothing: absorbs_nothing
                && frame.accounting == Accounting::HoldTimes
                && task.copies * task.workers == ONCE,
            window: frame.window,
        }
    }

    /// Returns whether an operation that blocks has started strictly before the window. A CPU is given out only after
    /// the timers that must fire at that instant have fired, but one that could also have fired later can come just
    /// after.
    fn starts_after_blockers(&self, claim: &Claim) -> bool {
        let is_clockwork = |task: ActorId| {
            let task = &self.set.tasks[task];
            let is_exact = match task.source {
                Source::Timer { offset, gap } => {
                    offset.fixed().is_some() && gap.is_none_or(|gap| gap.fixed().is_some())
                }
                Source::Commits(_) | Source::Steps(_) | Source::Requests => false,
            };
            is_exact && task.jitter.fixed().is_some()
        };
        let mut rivals = self.tasks_of_pools[claim.pool].iter().copied().filter(|it| self.is_punctual(claim, *it));
        claim.window == Opening::AtBusyPeriod
            && claim.entries.is_once()
            && is_clockwork(claim.viewpoint.task)
            && rivals.all(is_clockwork)
    }

    /// Returns the releases of the task's own jobs, of which those up to the offset are served before the last.
    fn own_jobs(&self, task: ActorId) -> Option<Releases> {
        let arrivals = self.estimate.tasks[task].arrivals;
        let lead = if self.may_reorder(task) { self.spread(task) } else { arrivals.lag.width() };
        let jobs = Releases { each: arrivals.each, gap: arrivals.gap.least, jitter: self.spread(task), lead };
        (!self.omits(Term::LaterJobs)).then_some(jobs)
    }

    /// Returns the time by which a job has been handed to its workers.
    pub fn arrival(&self, task: ActorId) -> Bound {
        Bound::of(Cause::Jitter, self.set.tasks[task].jitter.most)
    }
}
