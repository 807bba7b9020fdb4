//! The demand in a window of time: an upper bound on all that can keep a job from its end, as a sum of charges.

use utran_graph::{ActorId, DataId};

use super::ticks::{Count, NEVER, ONCE, Ticks};

/// A function of a [`Window`] that never falls as the window gets longer.
#[derive(Debug, Clone, PartialEq)]
pub enum Demand {
    Charge(Charge),
    Sum(Vec<Demand>),
    /// Each of these is a bound on the same thing.
    Least(Vec<Demand>),
    /// Only one of these can happen.
    Most(Vec<Demand>),
    /// The job waits only while this many CPUs are busy. Each rival has so many workers, and so much to do.
    Shared {
        cpus: Count,
        rivals: Vec<(Count, Demand)>,
    },
}

/// One thing that takes an amount of time, each time that it happens.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Charge {
    pub cause: Cause,
    pub amount: Ticks,
    pub frequency: Frequency,
}

/// How often something happens in a window.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Frequency {
    /// It happens `once` times, and `each` more times for each job of the task in the window.
    Jobs {
        once: Count,
        each: Count,
    },
    Releases(Releases),
    /// It happens this often, but only if the job's offset is below `offset`.
    Before {
        times: Count,
        offset: Ticks,
    },
}

/// Events that come `each` at a time, at least `gap` apart.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Releases {
    pub each: Count,
    pub gap: Ticks,
    /// The first that counts can come this long before the window. It is negative if none can come that early.
    pub jitter: Ticks,
    /// Only those count that come at most this long, plus the job's offset, after the first.
    pub lead: Ticks,
}

/// A stretch of time that ends with the job under analysis.
#[derive(Debug, Clone, Copy)]
pub struct Window {
    pub length: Ticks,
    /// The time from the start of the window to the latest arrival of that job.
    pub offset: Ticks,
    /// How many jobs of its task are in the window, up to that one.
    pub jobs: Count,
}

/// What a part of a bound is spent on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    Jitter,
    Work,
    OffCpu,
    /// The work that is lost, undone, waited or compensated after up to this many aborts.
    Restarts(Count),
    /// Earlier jobs of the same task.
    Backlog,
    /// A rival that is at least as urgent has the CPU.
    Preempted(ActorId),
    /// A less urgent rival is in an operation that cannot be preempted.
    Operation(ActorId),
    /// A rival holds a lock on this data.
    Blocked(ActorId, DataId),
    /// The task's partition is closed.
    Closed,
    /// The job switches back in, after a rival that is over when the window starts.
    Switch,
    /// The time until the tasks before it in a chain have released it.
    Leaders,
    /// The part of the busy period that is over when the job is released. Its time is negative.
    Elapsed,
    /// The job goes on until its firm deadline, and is then aborted.
    FirmDeadline,
    /// The time is a part of the job's response, and has no better bound than that.
    Response,
    /// No schedule of the task's CPU has a longer time.
    Schedules,
    /// The time from one write of a task to its next.
    Refresh(ActorId),
    /// A version of this data that is older than this is refreshed on demand.
    Probe(DataId),
    /// The time from the start of a run to the first write, or to the read.
    Start,
    /// The time for which a version is carried by a job of this task.
    Carried(ActorId),
    /// The work in the window grows faster than the window.
    Overload,
    /// The analysis has not worked this out, since it would take too long.
    Effort,
    /// A deadlock that is not broken.
    Deadlock,
    /// No job is sure to write this data again and again.
    NoWriter(DataId),
    /// This task is not sure to pass the data of a chain on in each of its jobs.
    Unsure(ActorId),
    /// A rollback can bring back an old version of this data, or it is derived from itself.
    OldVersion(DataId),
}

/// An upper bound on a time, with what it is made of.
#[derive(Debug, Clone, Default)]
pub struct Bound {
    pub time: Ticks,
    /// The shares add up to the time. A bound that is [`Ticks::UNBOUNDED`] has one that is so too.
    pub shares: Vec<Share>,
}

#[derive(Debug, Clone, Copy)]
pub struct Share {
    pub cause: Cause,
    pub count: Count,
    pub time: Ticks,
}

impl Demand {
    pub const NONE: Self = Self::Sum(Vec::new());

    pub fn charge(cause: Cause, amount: Ticks, frequency: Frequency) -> Self {
        Self::Charge(Charge { cause, amount, frequency })
    }

    pub fn within(&self, window: Window) -> Ticks {
        match self {
            Self::Charge(charge) => charge.within(window),
            // Most of the time of the analysis goes into this loop, so it keeps the usual case out of the recursion.
            Self::Sum(parts) => {
                let of_part =
                    |part: &Self| if let Self::Charge(it) = part { it.within(window) } else { part.within(window) };
                parts.iter().map(of_part).sum()
            }
            Self::Least(bounds) => bounds.iter().map(|bound| bound.within(window)).min().unwrap_or(Ticks::UNBOUNDED),
            Self::Most(cases) => cases.iter().map(|case| case.within(window)).max().unwrap_or_default(),
            Self::Shared { cpus, rivals } => shared_wait(*cpus, rivals, window).0,
        }
    }

    /// Returns the demand in which each tick of this one costs `amount`.
    pub fn priced_at(self, amount: Ticks) -> Self {
        let each = |parts: Vec<Self>| parts.into_iter().map(|part| part.priced_at(amount)).collect();
        match self {
            Self::Charge(charge) => Self::Charge(Charge { amount: amount * charge.amount.as_count(), ..charge }),
            Self::Sum(parts) => Self::Sum(each(parts)),
            Self::Least(bounds) => Self::Least(each(bounds)),
            Self::Most(cases) => Self::Most(each(cases)),
            // To share the work out would round it, so all of it counts.
            Self::Shared { cpus: _, rivals } => Self::Sum(each(rivals.into_iter().map(|(_, rival)| rival).collect())),
        }
    }

    /// Returns the number of charges.
    pub fn size(&self) -> usize {
        match self {
            Self::Charge(_) => 1,
            Self::Sum(parts) | Self::Least(parts) | Self::Most(parts) => parts.iter().map(Self::size).sum(),
            Self::Shared { rivals, .. } => rivals.iter().map(|(_, rival)| 4 + rival.size()).sum(),
        }
    }

    /// Adds the charges that make up [`Self::within`] to `shares`.
    pub fn itemize(&self, window: Window, shares: &mut Vec<Share>) {
        let size = |demand: &&Self| demand.within(window);
        match self {
            Self::Charge(Charge { cause, amount, frequency }) => {
                let count = frequency.within(window);
                shares.push(Share { cause: *cause, count, time: *amount * count });
            }
            Self::Sum(parts) => parts.iter().for_each(|part| part.itemize(window, shares)),
            Self::Least(bounds) => bounds.iter().min_by_key(size).into_iter().for_each(|it| it.itemize(window, shares)),
            Self::Most(cases) => cases.iter().max_by_key(size).into_iter().for_each(|it| it.itemize(window, shares)),
            Self::Shared { cpus, rivals } => {
                let (_, spread, cpus) = shared_wait(*cpus, rivals, window);
                let first = shares.len();
                spread.into_iter().for_each(|rival| rival.itemize(window, shares));
                // Each gets the difference of two rounded sums, so that the parts add up to the rounded whole.
                let mut sum = Ticks::ZERO;
                for share in shares[first..].iter_mut().filter(|share| share.time.is_bounded()) {
                    let before = sum.shared_by(cpus);
                    sum = sum + share.time;
                    share.time = sum.shared_by(cpus) - before;
                }
            }
        }
    }

    /// Returns the greatest offset, up to this one, at which some charge changes.
    pub fn last_change(&self, offset: Ticks) -> Ticks {
        let latest = |changes: &mut dyn Iterator<Item = &Self>| changes.map(|it| it.last_change(offset)).max();
        match self {
            Self::Charge(Charge { frequency, .. }) => match frequency {
                Frequency::Jobs { .. } => None,
                Frequency::Releases(releases) => Some(releases.last_change(offset)),
                Frequency::Before { offset: end, .. } => (*end <= offset).then_some(*end),
            },
            Self::Sum(parts) | Self::Least(parts) | Self::Most(parts) => latest(&mut parts.iter()),
            Self::Shared { rivals, .. } => latest(&mut rivals.iter().map(|(_, rival)| rival)),
        }
        .unwrap_or_default()
    }
}

/// Returns the longest time for which the rivals can keep all the CPUs busy. A rival with much to do can keep no more
/// of them busy than it has workers (Bertogna and Cirinei, 2007). Also returns the other rivals, and the CPUs left to
/// them.
fn shared_wait(mut cpus: Count, rivals: &[(Count, Demand)], window: Window) -> (Ticks, Vec<&Demand>, Count) {
    let mut loads = Vec::from_iter(rivals.iter().map(|(workers, rival)| (*workers, rival.within(window), rival)));
    loop {
        let (unbounded, bounded): (Vec<_>, Vec<_>) = loads.iter().partition(|(_, load, _)| !load.is_bounded());
        let sum: Ticks = bounded.iter().map(|(_, load, _)| *load).sum();
        // Such a rival has more to do than its workers can get through while the job waits.
        let is_always_busy = |(workers, load, _): &(Count, Ticks, &Demand)| match unbounded.is_empty() {
            true => i128::from(load.0) * i128::from(cpus.0) > i128::from(sum.0) * i128::from(workers.0),
            false => !load.is_bounded(),
        };
        let (busy, others): (Vec<_>, Vec<_>) = loads.iter().copied().partition(is_always_busy);
        let taken = busy.iter().map(|(workers, ..)| *workers).sum::<Count>();
        if busy.is_empty() || taken >= cpus {
            let all: Ticks = loads.iter().map(|(_, load, _)| *load).sum();
            return (all.shared_by(cpus), loads.into_iter().map(|(.., rival)| rival).collect(), cpus);
        }
        cpus -= taken;
        loads = others;
    }
}

impl Charge {
    #[inline]
    fn within(&self, window: Window) -> Ticks {
        self.amount * self.frequency.within(window)
    }
}

impl Frequency {
    pub const ONCE: Self = Self::Jobs { once: ONCE, each: NEVER };
    pub const EACH_JOB: Self = Self::Jobs { once: NEVER, each: ONCE };

    #[inline]
    fn within(&self, window: Window) -> Count {
        match *self {
            Self::Jobs { once, each } => once + each * window.jobs,
            Self::Releases(releases) => releases.within(window.length, window.offset),
            Self::Before { times, offset } => {
                if window.offset < offset {
                    times
                } else {
                    NEVER
                }
            }
        }
    }
}

impl Releases {
    #[inline]
    pub fn within(&self, length: Ticks, offset: Ticks) -> Count {
        self.each * (length + self.jitter).min(offset + Ticks::ONE + self.lead).fits(self.gap)
    }

    pub fn last_change(&self, offset: Ticks) -> Ticks {
        let since_first = offset + self.lead;
        match since_first.is_bounded() && since_first >= Ticks::ZERO {
            true => offset - Ticks(since_first.0.checked_rem(self.gap.0).unwrap_or(since_first.0)),
            false => Ticks::ZERO,
        }
    }
}

impl Bound {
    pub fn of(cause: Cause, time: Ticks) -> Self {
        Self::from_shares(vec![Share { cause, count: ONCE, time }])
    }

    pub fn unbounded(cause: Cause) -> Self {
        Self::of(cause, Ticks::UNBOUNDED)
    }

    /// Makes the bound that is the sum of the shares. Those with one cause are merged.
    pub fn from_shares(mut shares: Vec<Share>) -> Self {
        shares.retain(|share| share.time != Ticks::ZERO);
        shares.sort_by_key(|share| share.cause);
        shares.dedup_by(|share, kept| {
            let is_same = share.cause == kept.cause;
            if is_same {
                *kept = Share { cause: kept.cause, count: kept.count + share.count, time: kept.time + share.time };
            }
            is_same
        });
        Self { time: shares.iter().map(|share| share.time).sum(), shares }
    }

    pub fn plus(&self, other: &Self) -> Self {
        Self::from_shares([&self.shares[..], &other.shares[..]].concat())
    }

    pub fn times(&self, times: Count) -> Self {
        let scaled = |share: &Share| Share { count: share.count * times, time: share.time * times, ..*share };
        Self::from_shares(self.shares.iter().map(scaled).collect())
    }

    /// Returns the lesser of the two, and this one if they are equal.
    pub fn min(self, other: Self) -> Self {
        if other.time < self.time { other } else { self }
    }

    /// Returns the greater of the two, and this one if they are equal.
    pub fn max(self, other: Self) -> Self {
        if other.time > self.time { other } else { self }
    }
}
