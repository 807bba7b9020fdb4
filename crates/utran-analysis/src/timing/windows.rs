//! Bounds on one stretch: its recurrence is put together, solved and checked.

use utran_graph::{ActorId, Scheduling};

use super::Term;
use super::analysis::Analysis;
use super::blocking::{Accounting, Guests};
use super::certificate;
use super::demand::{Bound, Cause, Demand, Frequency, Releases};
use super::interference::{Claim, Opening};
use super::locks::LEAST_URGENT;
use super::recurrence::{Ending, Recurrence};
use super::releases::Viewpoint;
use super::stretch::Stretch;
use super::tasks::Source;
use super::ticks::{MANY, NEVER, ONCE, Ticks};

impl Analysis<'_> {
    /// Returns a bound on the length of the stretch, wherever it starts.
    pub fn length_of(&self, stretch: &Stretch) -> Bound {
        self.least_bound(stretch, None, Opening::AtStretch)
    }

    /// Returns a bound on the end of a stretch that has started by `start`, from where the others are in their timetables.
    ///
    /// The window begins at that latest start. A job that has started sooner has no more left to do then.
    pub fn end_of(&self, stretch: &Stretch, start: &Bound) -> Bound {
        match start.time.is_bounded() {
            true => start.plus(&self.least_bound(stretch, Some(start.time), Opening::AtStretch)),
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
        self.solve(&Recurrence { demand: Demand::Sum(charges.collect()), ending, jobs: self.own_jobs(task) })
    }

    fn least_bound(&self, stretch: &Stretch, start: Option<Ticks>, window: Opening) -> Bound {
        let viewpoint = Viewpoint { task: stretch.task, start };
        let bound = |accounting| self.solve(&self.recurrence(stretch, viewpoint, window, accounting));
        match self.suspending_requests(stretch).next() {
            Some(_) => bound(Accounting::ByWork).min(bound(Accounting::ByHoldTime)),
            None => bound(Accounting::ByWork),
        }
    }

    fn solve(&self, recurrence: &Recurrence) -> Bound {
        let (bound, certificate) = recurrence.solve(self.meter);
        if certificate.is_some_and(|it| it.bound != bound.time || !certificate::is_valid(recurrence, &it)) {
            self.has_failed_a_check.set(true);
        }
        bound
    }

    fn recurrence(
        &self,
        stretch: &Stretch,
        viewpoint: Viewpoint,
        window: Opening,
        accounting: Accounting,
    ) -> Recurrence {
        let task = stretch.task;
        let home = self.set.tasks[task].pool;
        let mut blocking = self.blocking(stretch, viewpoint, accounting);
        let mut parts = stretch.own_demand();
        parts.append(&mut blocking.charges);

        let waits = self.suspending_requests(stretch).map(|(_, times)| times).sum();
        let waits = if self.set.summary.waiters_ask_again && waits > NEVER { MANY } else { waits };
        // The job that is served before this one can then have a later deadline.
        let is_out_of_order =
            self.set.scheduling == Scheduling::Edf && window == Opening::AtBusyPeriod && self.may_reorder(task);
        let level = if is_out_of_order { LEAST_URGENT } else { stretch.level };
        if stretch.total.operations > NEVER {
            let own = blocking.pools.entry(home).or_insert(Guests { level, entries: NEVER });
            own.level = own.level.min(level);
            own.entries += waits + self.reentries(stretch.total, home);
        }

        let mut ending = stretch.ending;
        for (pool, guests) in blocking.pools {
            let claim = Claim {
                viewpoint,
                pool,
                level: if is_out_of_order { LEAST_URGENT } else { guests.level },
                entries: (if pool == home { ONCE } else { NEVER }, guests.entries),
                keeps_its_place: stretch.requests.len() == self.suspending_requests(stretch).count(),
                window,
            };
            let interference = self.interference(&claim);
            parts.push(interference.demand);
            if ending.sealed > Ticks::ZERO && self.starts_after_blockers(&claim) {
                ending.is_closed_from = interference.is_blocked_below;
            }
        }
        let jobs = match window {
            Opening::AtStretch => None,
            Opening::AtBusyPeriod => self.own_jobs(task),
        };
        Recurrence { demand: Demand::Sum(parts), ending, jobs }
    }

    /// Returns whether an operation that blocks has started strictly before the window. A CPU is given out only after the
    /// timers that must fire at that instant have fired, but one that could also have fired later can come just after.
    fn starts_after_blockers(&self, claim: &Claim) -> bool {
        let is_clockwork = |task: ActorId| {
            let task = &self.set.tasks[task];
            let is_exact = match task.source {
                Source::Timer { offset, gap } => {
                    offset.fixed().is_some() && gap.is_none_or(|gap| gap.fixed().is_some())
                }
                Source::Commits(_) | Source::Requests => false,
            };
            is_exact && task.jitter.fixed().is_some()
        };
        let mut rivals = self.tasks_of_pools[claim.pool].iter().copied().filter(|it| self.is_punctual(claim, *it));
        claim.window == Opening::AtBusyPeriod
            && claim.entries == (ONCE, NEVER)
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
