//! Follows all schedules of one CPU whose tasks keep to a timetable, until they repeat.
//!
//! Recurrences let every delay meet every job. Where the releases are known, it is far tighter to follow the jobs
//! through a hyperperiod with times that are intervals, as Nasri and Brandenburg do in their schedule abstraction
//! (RTSS 2017). Here a `zone` bounds the differences between the times, so that jobs may be preempted, may be suspended
//! and may wait for locks. A zone only ever grows beyond what is possible, so the bounds are sound.

mod program;
mod scenario;
mod state;
mod sweep;
mod zone;

use utran_graph::Event;

use self::program::Timetable;
pub use self::scenario::Scenario;
use self::sweep::Sweep;
use super::analysis::Analysis;
use super::conclusions::{Conclusion, Timing};
use super::meter::Meter;

/// This much work takes about a second.
const SECOND: u64 = 300_000_000;
/// A state keeps this many zones apart, in one sweep after another.
const WIDTHS: [usize; 2] = [1, 8];

/// How long the schedules are followed, if that is on course to end with a proof.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Effort {
    None,
    /// About a second.
    Brief,
    /// About half a minute.
    Usual,
    /// About ten minutes.
    Thorough,
}

impl Effort {
    /// Returns the work that the bounds may take. A sweep shows what course it is on within a hundredth of that, and
    /// the scenarios may take a tenth.
    fn budget(self) -> u64 {
        match self {
            Self::None => 0,
            Self::Brief => SECOND,
            Self::Usual => 30 * SECOND,
            Self::Thorough => 600 * SECOND,
        }
    }
}

/// Follows the schedules of each CPU on which a deadline or a queue is still in doubt.
pub fn tighten(mut timing: Timing, analysis: &Analysis, effort: Effort) -> Timing {
    let set = analysis.set;
    let [for_bounds, for_scenarios] = [1, 10].map(|part| Meter::new(effort.budget() / part, analysis.meter.is_stopped));
    let is_worth_it = |sweep: &Sweep| {
        let is_hopeful = sweep.suspects.is_empty() || effort == Effort::Thorough;
        for_bounds.share_spent() < 0.01 || is_hopeful && for_bounds.share_spent() < sweep.share_done()
    };
    for pool in (0..set.pools.len()).filter(|_| effort != Effort::None) {
        let is_in_doubt = |timing: &Timing| {
            let tasks = set.tasks.keys().filter(|task| set.tasks[*task].pool == pool);
            let mut events = tasks.flat_map(|task| [Event::Deadline(task), Event::Overflow(task)]);
            events.any(|event| timing.conclusion(&event) != Conclusion::Impossible)
        };
        let Some(timetable) = is_in_doubt(&timing).then(|| Timetable::new(analysis, pool)).flatten() else { continue };
        for width in WIDTHS {
            let mut sweep = Sweep::new(&timetable, width, &for_bounds);
            if let Some(responses) = sweep.until_it_repeats(is_worth_it) {
                let tasks = timetable.tasks.iter().zip(responses);
                tasks.for_each(|(task, response)| timing.limit_response(task.id, response));
            }
            let scenario = scenario::find(&timetable, &sweep.suspects, &for_scenarios);
            if !is_in_doubt(&timing) || scenario.is_some() || timetable.is_certain() {
                timing.scenarios.extend(scenario);
                break;
            }
        }
    }
    timing
}
