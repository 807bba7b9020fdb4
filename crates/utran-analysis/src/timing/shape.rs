//! What follows from the paths through a job alone.

use utran_graph::ActorId;

use super::recurrence::Ending;
use super::tasks::{Part, TaskSet, UnitId};
use super::ticks::Ticks;
use super::work::Work;

/// Returns the soonest start of each unit after the nominal release of its job. A unit that others can abort may take
/// no time at all.
pub fn soonest_starts(set: &TaskSet, is_threatened: impl Fn(UnitId) -> bool) -> Vec<Ticks> {
    let mut starts = vec![Ticks::ZERO; set.units.len()];
    for task in &set.tasks {
        let mut now = task.jitter.least;
        for part in &task.parts {
            now = now
                + match *part {
                    Part::Pause(time) => time.least,
                    Part::Run(id) => {
                        let unit = &set.units[id];
                        unit.compensations.iter().flatten().chain([&id]).for_each(|it| starts[*it] = now);
                        let ends = set.steps[unit.steps.clone()].iter().filter(|step| step.next.is_empty());
                        let shortest = ends.map(|step| step.soonest + step.shortest).min();
                        shortest.filter(|_| !is_threatened(id)).unwrap_or_default()
                    }
                };
        }
    }
    starts
}

/// Returns the least favourable way in which an attempt of the unit ends.
pub fn ending(set: &TaskSet, unit: UnitId) -> Ending {
    let steps = set.units[unit].steps.clone();
    let mut before: Vec<Option<Ending>> = vec![None; steps.len()];
    let mut last: Option<Ending> = None;
    for (nth, step) in set.steps[steps.clone()].iter().enumerate() {
        let here = match before[nth] {
            Some(before) if step.work == Work::default() => before,
            Some(_) | None => Ending::of_step(step.work, set.is_preemptive),
        };
        let merge = |known: &mut Option<Ending>| *known = Some(known.map_or(here, |known| known.or(here)));
        step.next.iter().for_each(|next| merge(&mut before[next - steps.start]));
        if step.next.is_empty() {
            merge(&mut last);
        }
    }
    last.unwrap_or(Ending::CLOSED)
}

/// Returns the most CPU time that a job needs between two suspensions, if nothing is aborted.
pub fn longest_burst(set: &TaskSet, task: ActorId) -> Ticks {
    let mut longest = Ticks::ZERO;
    let mut through = |unit: UnitId, at_start: Ticks| {
        let steps = set.units[unit].steps.clone();
        let mut before = vec![Ticks::ZERO; steps.len()];
        before[0] = at_start;
        let mut at_end = Ticks::ZERO;
        for (nth, step) in set.steps[steps.clone()].iter().enumerate() {
            let served = before[nth] + step.work.cpu;
            longest = longest.max(served);
            let after = if step.work.suspends() { Ticks::ZERO } else { served };
            step.next.iter().for_each(|next| before[next - steps.start] = before[next - steps.start].max(after));
            at_end = if step.next.is_empty() { at_end.max(after) } else { at_end };
        }
        at_end
    };
    set.tasks[task].parts.iter().fold(Ticks::ZERO, |served, part| match *part {
        Part::Pause(_) => Ticks::ZERO,
        Part::Run(unit) => {
            for compensation in set.units[unit].compensations.iter().flatten() {
                through(*compensation, Ticks::ZERO);
            }
            through(unit, served)
        }
    });
    longest
}
