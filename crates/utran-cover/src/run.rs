//! Counterexamples, which count only once they have been replayed on the rules as they are written.

use crate::system::{Goal, System};
use crate::vector::Vector;

#[derive(Debug, Clone)]
pub struct Run {
    pub start: Vector,
    /// Each step is the position of a rule, and the vector after it.
    pub steps: Vec<(usize, Vector)>,
}

impl Run {
    /// Fires the rules from the least initial vector that covers `needed`. Returns the run if all of them can fire and
    /// it ends in a target.
    pub fn replay(
        system: &System,
        goal: &Goal,
        needed: &Vector,
        rules: impl IntoIterator<Item = usize>,
    ) -> Option<Self> {
        let start = Some(needed.join(&system.least_start())).filter(|start| system.can_start_with(start))?;
        let mut run = Self { start, steps: Vec::new() };
        for rule in rules {
            let after = system.fire(&system.rules[rule], run.end())?;
            // A count stops at the largest number, and is then no longer exact.
            run.steps.push((rule, after.iter().all(|(_, count)| *count < u32::MAX).then_some(after)?));
        }
        goal.targets.iter().any(|target| target.is_met_by(run.end())).then_some(run)
    }

    pub fn end(&self) -> &Vector {
        self.steps.last().map_or(&self.start, |(_, after)| after)
    }

    /// Returns how many processes the run starts with, in the states whose initial count is not fixed.
    pub fn processes(&self, system: &System) -> u64 {
        let is_open = |state: u32| system.states[state as usize].most != Some(system.states[state as usize].least);
        self.start.iter().filter(|(state, _)| is_open(*state)).map(|(_, count)| u64::from(*count)).sum()
    }
}
