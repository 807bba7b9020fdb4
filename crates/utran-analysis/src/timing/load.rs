//! The utilisation of the CPUs in the worst case: every time at its longest, and every gap at its shortest.

use utran_graph::ActorId;

use super::analysis::Analysis;
use super::tasks::Part;
use super::ticks::{MANY, Ticks};

/// CPUs that cannot keep up in the worst case, even if nothing is aborted.
pub struct Overload {
    /// The share of their time that the actors need, which is above 1.
    pub load: f64,
    /// The actor that needs the most.
    pub heaviest: ActorId,
}

impl Analysis<'_> {
    /// Lists the pools that are overloaded in some mode. A task whose need has no bound is left out.
    pub fn overloads(&self) -> Vec<Overload> {
        const ROUNDING: f64 = 1e-9;
        let set = self.set;
        let load_of = |id: ActorId| {
            let (task, arrivals) = (&set.tasks[id], self.estimate.tasks[id].arrivals);
            let cpu_of = |part: &Part| match *part {
                Part::Run(unit) => set.attempt(unit).cpu,
                Part::Pause(_) => Ticks::ZERO,
            };
            let need = task.parts.iter().map(cpu_of).sum::<Ticks>() * (arrivals.each * task.copies);
            let gap = arrivals.gap.least;
            (need.is_bounded() && gap.is_bounded() && gap > Ticks::ZERO).then(|| (need.0 as f64 / gap.0 as f64, id))
        };
        let pools = self.tasks_of_pools.iter().zip(&set.pools).filter(|(_, cpus)| **cpus != MANY);
        let worst = pools.filter_map(|(tasks, cpus)| {
            let in_mode = |mode| {
                let is_released =
                    |id: &&ActorId| set.graph.lineage(set.tasks[**id].actor).all(|it| it.is_released_in(mode));
                let loads = Vec::from_iter(tasks.iter().filter(is_released).filter_map(|task| load_of(*task)));
                let (_, heaviest) = *loads.iter().max_by(|one, other| one.0.total_cmp(&other.0))?;
                Some(Overload { load: loads.iter().map(|(load, _)| load).sum::<f64>() / cpus.0 as f64, heaviest })
            };
            set.possible_modes().into_iter().filter_map(in_mode).max_by(|one, other| one.load.total_cmp(&other.load))
        });
        worst.filter(|overload| overload.load > 1.0 + ROUNDING).collect()
    }
}
