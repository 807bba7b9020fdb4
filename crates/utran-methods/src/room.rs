//! Whether a check has the memory and the time to compile a design. Nothing can stop that once it has begun.

use utran_design::Design;
use utran_graph::{Actor, Graph, Subscript, Transaction};
use utran_patterns::MAX_ITEMS;
use utran_sim::Check;
use utran_zones::{Cutoff, Limits, Size};

use crate::evidence::{Doubt, Obstacle};

/// A model takes about this much memory for each step of each worker, and for each state or transition of each machine.
/// It is half that with few observers, and up to four times that with isolation among hundreds of transactions.
const BYTES_OF_STEP: usize = 50_000;
const BYTES_OF_ITEM: usize = 200;
/// A model of this size is compiled in a moment, and so even for a check that has been stopped.
const SMALL: usize = 64 << 20;

/// Returns whether the design's model is compiled in a moment.
pub fn is_quick_to_compile(design: &Design) -> bool {
    bytes_of_model(&design.graph) <= 2 * SMALL
}

/// Says why the check cannot afford a model of this design, if it cannot.
pub fn lack_of_means(design: &Design, check: &Check) -> Option<Doubt> {
    let bytes = bytes_of_model(&design.graph);
    let limit = usize::try_from(check.memory()).unwrap_or(usize::MAX);
    // The system is asked for twice the estimate, since a refusal later on would end the process.
    let twice = Limits { bytes: limit.saturating_mul(2), ..Limits::NONE };
    let megabytes = bytes / 1_000_000;
    let (obstacle, reason) = match twice.cutoff(Size::default(), 2 * bytes) {
        Some(Cutoff::OutOfMemory) => {
            (Obstacle::Memory, format!("there is no memory for its model of about {megabytes} MB"))
        }
        Some(Cutoff::Memory | Cutoff::Work | Cutoff::Stopped | Cutoff::Lossy) => {
            (Obstacle::Memory, format!("its model takes about {megabytes} MB, which is over the memory limit"))
        }
        // A checkpoint is opened all the same, to say how far it has got.
        None if bytes > SMALL && check.settings.cancel.is_cancelled() && !check.uses_checkpoints() => {
            (Obstacle::Stopped, "the check was stopped".into())
        }
        None => return None,
    };
    Some(Doubt { obstacle, reason })
}

/// Says why no search can begin, if a step draws from more rows than it could try one by one.
pub fn too_wide_for_a_search(graph: &Graph) -> Option<Doubt> {
    const MOST_VALUES: i64 = 1 << 24;
    let steps = graph.actors.iter().flat_map(Actor::work_units).flat_map(Transaction::all_steps);
    let draws = steps.filter_map(|step| {
        let keys = step.value.access().into_iter().flat_map(|access| &access.key);
        let any = keys.filter(|it| matches!(it, Subscript::Any(_))).map(Subscript::values);
        any.chain(step.value.pick().map(|pick| pick.range.values())).map(|it| it.end() - it.start() + 1).max()
    });
    let widest = draws.max().filter(|values| *values > MOST_VALUES)?;
    Some(Doubt { obstacle: Obstacle::Precision, reason: format!("a search would have to try each of {widest} rows") })
}

/// Returns the number of steps of all workers, and of states and transitions of all machines.
pub fn steps_of_model(graph: &Graph) -> usize {
    let of_actor = |actor: &Actor| {
        let steps: usize = actor.work_units().map(|transaction| transaction.all_steps().count()).sum();
        actor.copies * actor.workers * steps
    };
    let machines = graph.controllers.runners().map(|runner| graph.controllers.machine(runner));
    let of_machines = machines.map(|machine| machine.states.len() + machine.transitions.len());
    graph.actors.iter().map(of_actor).chain(of_machines).sum()
}

fn bytes_of_model(graph: &Graph) -> usize {
    let items = (graph.row_count() * graph.most_parts() as i64).min(MAX_ITEMS);
    BYTES_OF_STEP * steps_of_model(graph) + BYTES_OF_ITEM * items as usize
}
