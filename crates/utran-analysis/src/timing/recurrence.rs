//! The response-time recurrence: the least window that has room for all its demand.
//!
//! With several jobs in a busy period, each offset of a job in it has its own solution. That is the abstract analysis
//! of Bozhko and Brandenburg (ECRTS 2020). Offsets are swept downwards, and skipped in the manner of Zhang and Burns's
//! quick processor-demand analysis (2009).

use super::demand::{Bound, Cause, Demand, Releases, Share, Window};
use super::meter::Meter;
use super::ticks::{ONCE, Ticks};
use super::work::Work;

/// After this many rounds, a recurrence is tested for overload.
const ROUNDS_BEFORE_TEST: usize = 24;
/// After this many rounds or offsets, it is given up or left at its busy period.
const MAX_ROUNDS: usize = 20_000;
/// The load is measured in a window of this length, in which all that happens only once is negligible.
const LONG: Ticks = Ticks(1 << 60);

#[derive(PartialEq)]
pub struct Recurrence {
    pub demand: Demand,
    pub ending: Ending,
    /// The jobs of the task, if the window is a busy period. Otherwise it starts with the one job that is in it.
    pub jobs: Option<Releases>,
}

/// How the work under analysis ends.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Ending {
    /// Nothing can delay the work once only this much of it is left.
    pub sealed: Ticks,
    /// From this offset on, what comes at the very end of the window is still ahead of the job.
    pub is_closed_from: Ticks,
}

/// The times at which a recurrence is satisfied, from which its bound follows.
#[derive(Debug, Clone)]
pub struct Certificate {
    /// The busy period is no longer than this.
    pub busy_period: Ticks,
    /// Each pair says that a job with an offset up to the first has ended by the second. The offsets go down.
    pub ends: Vec<(Ticks, Ticks)>,
    /// The longest time from a job's latest arrival to its end.
    pub bound: Ticks,
}

impl Ending {
    /// The work ends with a time that can be above 0, and can be delayed until then.
    pub const OPEN: Self = Self { sealed: Ticks::ZERO, is_closed_from: Ticks::UNBOUNDED };
    /// The work may still need a CPU or a lock when all its time has been served.
    pub const CLOSED: Self = Self { sealed: Ticks::ZERO, is_closed_from: Ticks::ZERO };

    /// Returns how work ends whose last step is this.
    pub fn of_step(work: Work, is_preemptive: bool) -> Self {
        match (work.suspends(), work.off_cpu > Ticks::ZERO, work.cpu > Ticks::ZERO) {
            (true, true, _) => Self::OPEN,
            (true, false, _) | (false, _, false) => Self::CLOSED,
            (false, _, true) if is_preemptive || !work.cpu.is_bounded() => Self::OPEN,
            (false, _, true) => Self { sealed: work.cpu, ..Self::CLOSED },
        }
    }

    /// Returns the ending that covers either of the two. A sealed one is at least as good as an open one.
    pub fn or(self, other: Self) -> Self {
        match self.sealed.min(other.sealed) {
            _ if self.may_linger() || other.may_linger() => Self::CLOSED,
            Ticks::ZERO => Self::OPEN,
            sealed => Self { sealed, ..Self::CLOSED },
        }
    }

    /// Returns whether a busy period goes on if new work comes at its very end.
    pub fn may_linger(self) -> bool {
        self.sealed == Ticks::ZERO && self.is_closed_from.is_bounded()
    }
}

impl Recurrence {
    /// Returns the bound and, unless it is [`Ticks::UNBOUNDED`], its certificate.
    pub fn solve(&self, meter: &Meter) -> (Bound, Option<Certificate>) {
        match self.sweep(&self.metered(meter)) {
            Ok((certificate, worst, elapsed)) => {
                let mut shares = vec![Share { cause: Cause::Elapsed, count: ONCE, time: Ticks::ZERO - elapsed }];
                self.demand.itemize(worst, &mut shares);
                (Bound::from_shares(shares), Some(certificate))
            }
            Err(window) => {
                let mut shares = Vec::new();
                self.demand.itemize(window, &mut shares);
                let culprit = shares.into_iter().find(|share| !share.time.is_bounded());
                (culprit.map_or(Bound::unbounded(Cause::Overload), |it| Bound::from_shares(vec![it])), None)
            }
        }
    }

    /// Returns the demand as a function, which has no bound once the meter has run out.
    fn metered(&self, meter: &Meter) -> impl Fn(Window) -> Ticks {
        let size = self.demand.size();
        move |window| {
            meter.spend(size);
            if meter.is_spent() { Ticks::UNBOUNDED } else { self.demand.within(window) }
        }
    }

    /// Returns the certificate, with the window and the offset of the worst job. The error is a window that has no
    /// room.
    fn sweep(&self, demand: &impl Fn(Window) -> Ticks) -> Result<(Certificate, Window, Ticks), Window> {
        let first = least_end(demand, Ticks::ZERO, |end| self.window(end, Ticks::ZERO))?;
        let mut worst = (self.window(first, Ticks::ZERO), Ticks::ZERO);
        let mut certificate = Certificate { busy_period: first, ends: Vec::new(), bound: first };
        if let Some(jobs) = self.jobs {
            let whole = |end: Ticks| {
                let length = if self.ending.may_linger() { end + Ticks::ONE } else { end };
                Window { length, offset: Ticks::UNBOUNDED, jobs: jobs.within(length, Ticks::UNBOUNDED) }
            };
            certificate.busy_period = least_end(demand, first, whole)?;
            let mut offset = certificate.busy_period - first - Ticks::ONE;
            while offset > Ticks::ZERO {
                let mut end = demand(self.window(offset + certificate.bound, offset));
                if end > offset + certificate.bound {
                    end = least_end(demand, first.max(offset), |end| self.window(end, offset))?;
                    let closes = Some(self.ending.is_closed_from).filter(|it| *it <= offset).unwrap_or_default();
                    let earliest = self.demand.last_change(offset).max(jobs.last_change(offset)).max(closes);
                    if end - earliest > certificate.bound {
                        certificate.bound = end - earliest;
                        worst = (self.window(end, offset), earliest);
                    }
                }
                certificate.ends.push((offset, end));
                offset = end - certificate.bound - Ticks::ONE;
                if certificate.ends.len() > MAX_ROUNDS {
                    let bound = certificate.busy_period;
                    return Ok((
                        Certificate { busy_period: bound, ends: Vec::new(), bound },
                        whole(bound),
                        Ticks::ZERO,
                    ));
                }
            }
        }
        certificate.ends.push((Ticks::ZERO, first));
        Ok((certificate, worst.0, worst.1))
    }

    /// Returns the window in which others can delay a job that has this offset, and ends at `end`.
    fn window(&self, end: Ticks, offset: Ticks) -> Window {
        let open = (end - self.ending.sealed).max(Ticks::ZERO);
        let length = if offset >= self.ending.is_closed_from { open + Ticks::ONE } else { open };
        Window { length, offset, jobs: self.jobs.map_or(ONCE, |jobs| jobs.within(Ticks::UNBOUNDED, offset)) }
    }
}

/// Returns the least end, from `from` on, whose window has no more demand than that.
fn least_end(
    demand: &impl Fn(Window) -> Ticks,
    from: Ticks,
    window: impl Fn(Ticks) -> Window,
) -> Result<Ticks, Window> {
    let mut end = from;
    for round in 0..MAX_ROUNDS {
        let needed = demand(window(end));
        if needed <= end {
            return Ok(end);
        }
        let is_overloaded = || demand(window(LONG)) > LONG + Ticks(LONG.0 >> 20);
        if !needed.is_bounded() || round == ROUNDS_BEFORE_TEST && is_overloaded() {
            break;
        }
        end = needed;
    }
    Err(window(end))
}
