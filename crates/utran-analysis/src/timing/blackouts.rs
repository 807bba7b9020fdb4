//! The time for which a partition is closed, which is to its tasks what a most urgent rival would be.

use utran_graph::ActorId;

use super::analysis::Analysis;
use super::demand::{Cause, Demand, Frequency, Releases};
use super::releases::Viewpoint;
use super::tasks::{MajorFrame, PoolId};
use super::ticks::{ONCE, Ticks};

/// The phases of a task in the major frame are used if there are at most this many.
const MAX_PHASES: i64 = 100;

impl Analysis<'_> {
    /// Returns the time in a window for which the pool is closed.
    pub fn blackouts(&self, pool: PoolId, viewpoint: Viewpoint) -> Demand {
        let Some(major_frame) = &self.set.major_frames[pool] else { return Demand::NONE };
        let known = viewpoint.start.filter(|start| start.is_bounded()).zip(self.phases_in_frame(viewpoint.task));
        // At any other phase, the window has no more than if it began with a blackout.
        let phases = match known {
            Some((start, phases)) => Vec::from_iter(phases.into_iter().map(|phase| phase + start)),
            None => Vec::from_iter(major_frame.blackouts.iter().map(|blackout| blackout.least)),
        };
        self.meter.spend(phases.len() * major_frame.blackouts.len());
        Demand::Most(phases.into_iter().map(|phase| self.blackouts_from(major_frame, phase)).collect())
    }

    /// Lists the instants of the major frame at which the head of a task in a partition can be released, if they are few.
    pub fn phases_in_frame(&self, task: ActorId) -> Option<Vec<Ticks>> {
        let frame = self.set.major_frames[self.set.tasks[task].pool].as_ref()?.frame;
        let arrivals = self.estimate.tasks[task].arrivals;
        let (offset, period) = (arrivals.offset.fixed()?, arrivals.gap.fixed()?);
        let step = if period.is_bounded() { num_integer::gcd(period.0, frame.0) } else { frame.0 };
        (frame.0 / step <= MAX_PHASES).then(|| (0..frame.0 / step).map(|nth| offset + Ticks(nth * step)).collect())
    }

    /// Returns the blackouts in a window that starts at this instant. After each, a job needs a context switch.
    fn blackouts_from(&self, MajorFrame { frame, blackouts }: &MajorFrame, start: Ticks) -> Demand {
        let charges = blackouts.iter().flat_map(|blackout| {
            let ahead = Ticks((blackout.least - start).0.rem_euclid(frame.0));
            let whole = Releases { each: ONCE, gap: *frame, jitter: Ticks::ZERO - ahead, lead: Ticks::UNBOUNDED };
            let left = if ahead > Ticks::ZERO { (ahead + blackout.width() - *frame).max(Ticks::ZERO) } else { ahead };
            [
                Demand::charge(
                    Cause::Closed,
                    blackout.width() + self.set.switch + self.set.switch,
                    Frequency::Releases(whole),
                ),
                Demand::charge(Cause::Closed, left, Frequency::ONCE),
            ]
        });
        Demand::Sum(charges.collect())
    }
}
