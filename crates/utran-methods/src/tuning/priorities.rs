//! Fixed priorities with which analysis proves a design.
//!
//! The search starts from deadline-monotonic order, and fills the levels from the lowest (Audsley, 1991). That method
//! finds an order if there is one, but only for a test that ignores the order among the more urgent actors. Suspension,
//! restarts, ceilings and the age of data make ours depend on it. So each trial here is of a whole order, single moves
//! are tried after Audsley's method, and a failure does not show that no order exists.

use utran_analysis::timing::{self, Conclusion, Effort};
use utran_design::Design;
use utran_graph::{Actor, ActorId, Event, Graph, Recovery, Scheduling, Time, Transaction, Word};
use utran_sim::{Check, Method};
use utran_source::Code;
use utran_source::public::Error;

use super::ensure_not_stopped;
use super::proofs::claims;
use crate::analytic;

/// Each of the two stages gives up after about this many analyses that have led to no better order.
const TRIALS_IN_VAIN: usize = 150;

/// An order of all actors, from the least urgent, with what analysis does not prove of it.
#[derive(Clone)]
struct Trial {
    order: Vec<ActorId>,
    /// Each property that is not proved has an entry, with the actor that it is about.
    unproved: Vec<Option<ActorId>>,
}

struct Assigner<'a, 'c> {
    design: &'a Design,
    check: &'a mut Check<'c>,
    /// The events that analysis is to rule out.
    events: Vec<Event>,
    in_vain: usize,
}

/// Returns each actor's name and priority, from the most urgent. Returns nothing if analysis proves the spec's own
/// priorities, and none of the orders that were tried.
pub fn assign(design: &Design, check: &mut Check) -> Result<Option<Vec<(String, i64)>>, Error> {
    let graph = &*design.graph;
    ensure_has_priorities(graph)?;
    if check.settings.method == Some(Method::Parameterized) {
        return Err(Error::plain(Code::Usage, "counting forgets time, so it cannot tune", "leave the method out"));
    }
    let events = claims(design).map(|(_, event, _)| event).filter(analytic::applies_to).collect();
    let mut assigner = Assigner { design, check, events, in_vain: 0 };
    let first = assigner.trial(deadline_monotonic(graph))?;
    let filled = assigner.fill_levels(first.clone())?;
    let mut best = if filled.unproved.len() < first.unproved.len() { filled } else { first };
    if !best.unproved.is_empty() && assigner.unproved(graph)?.is_empty() {
        return Ok(None);
    }
    while let Some(better) = assigner.move_one(&best)? {
        best = better;
    }
    let levels = best.order.iter().enumerate().rev();
    Ok(Some(levels.map(|(level, id)| (graph.actors[*id].name.clone(), level as i64 + 1)).collect()))
}

/// Returns each actor's name and the priority that the spec gives it, from the most urgent.
pub fn as_given(design: &Design) -> Vec<(String, i64)> {
    let mut priorities = Vec::from_iter(design.graph.actors.iter().map(|it| (it.name.clone(), own_priority(it))));
    priorities.sort_by_key(|(_, priority)| std::cmp::Reverse(*priority));
    priorities
}

fn ensure_has_priorities(graph: &Graph) -> Result<(), Error> {
    match graph.database.scheduling {
        Scheduling::FixedPriority if graph.actors.is_empty() => {
            let hint = "only transactions and sequences have priorities";
            Err(Error::plain(Code::Usage, "the design has no actor to give a priority to", hint))
        }
        Scheduling::FixedPriority if graph.database.ranking.is_some() => {
            let message = "the design's `scheduling` works out the priorities itself";
            Err(Error::plain(Code::Usage, message, "add `--set scheduling=fixed_priority`"))
        }
        Scheduling::FixedPriority if graph.actors.iter().any(|actor| actor.placement.is_interrupt) => {
            let hint = "an interrupt handler must stay above every task: give the priorities by hand";
            Err(Error::plain(Code::Usage, "priorities cannot be assigned in a design with an `interrupt`", hint))
        }
        Scheduling::FixedPriority if graph.lock_choices().any(|choice| choice.value.ceiling.is_some()) => {
            let hint = "leave out each `ceiling`, which then follows from the priorities";
            Err(Error::plain(Code::Usage, "priorities cannot be assigned in a design that gives a `ceiling`", hint))
        }
        Scheduling::FixedPriority => Ok(()),
        other @ (Scheduling::Edf | Scheduling::Fifo | Scheduling::RoundRobin) => {
            let mut words = Scheduling::VALUES.iter().zip(Scheduling::WORDS);
            let word = words.find(|(value, _)| **value == other).map_or("", |(_, word)| word);
            let message = format!("`scheduling {word}` takes no notice of priorities");
            Err(Error::plain(Code::Usage, message, "add `--set scheduling=fixed_priority`"))
        }
    }
}

/// Orders the actors by their shortest deadline, from the least urgent. Those that have none come first, by their rate.
/// Among equals, the spec's own priorities decide, and then the earlier actor is the more urgent.
fn deadline_monotonic(graph: &Graph) -> Vec<ActorId> {
    let last_if_none = |time: Option<Time>| (time.is_none(), time);
    let mut order = Vec::from_iter(graph.actors.keys());
    order.sort_by_cached_key(|id| {
        let actor = &graph.actors[*id];
        let deadline = actor.transactions.iter().filter_map(|it| it.deadline).chain(actor.deadline).min();
        let gap = actor.gap().map(|gap| gap.shortest());
        (last_if_none(deadline), last_if_none(gap), std::cmp::Reverse(own_priority(actor)))
    });
    order.reverse();
    order
}

fn own_priority(actor: &Actor) -> i64 {
    actor.transactions.iter().map(|transaction| transaction.priority).min().unwrap_or_default()
}

fn set_priority(transaction: &mut Transaction, priority: i64) {
    transaction.priority = priority;
    for handler in &mut transaction.handlers {
        match &mut handler.recovery {
            Recovery::Compensate { compensation, deferred: _ } => set_priority(compensation, priority),
            Recovery::Rollback(_) | Recovery::Nothing => {}
        }
    }
}

impl Trial {
    fn proves(&self, actor: ActorId) -> bool {
        !self.unproved.contains(&Some(actor))
    }

    /// Returns the order in which the actor at one level has gone to another.
    fn moved(&self, from: usize, to: usize) -> Vec<ActorId> {
        let mut order = self.order.clone();
        let actor = order.remove(from);
        order.insert(to, actor);
        order
    }
}

impl Assigner<'_, '_> {
    /// Gives each level, from the lowest, to the first actor that is proved there. A level at which none is stays as it
    /// is, since the order above it may yet change that.
    fn fill_levels(&mut self, mut trial: Trial) -> Result<Trial, Error> {
        let actors = &self.design.graph.actors;
        for level in 0..trial.order.len() {
            let failing = trial.order[level];
            if trial.proves(failing) || self.in_vain >= TRIALS_IN_VAIN {
                continue;
            }
            // An actor that is pinned to another CPU frees no time on this one.
            let rivals =
                (level + 1..trial.order.len()).filter(|it| actors[trial.order[*it]].cpu == actors[failing].cpu);
            let rivals = Vec::from_iter(rivals);
            for (nth, &from) in rivals.iter().enumerate() {
                let next = self.trial(trial.moved(from, level))?;
                if next.proves(next.order[level]) {
                    trial = next;
                    break;
                } else if nth + 1 == rivals.len() {
                    self.in_vain += rivals.len();
                }
            }
        }
        Ok(trial)
    }

    /// Looks for an order with fewer unproved properties in which one actor has moved. It first tries each at the top
    /// and at the bottom, which is what the writer of stale data or the winner of a conflict needs.
    fn move_one(&mut self, trial: &Trial) -> Result<Option<Trial>, Error> {
        let top = trial.order.len() - 1;
        let levels = [top, 0].into_iter().chain(1..top);
        let moves = levels.flat_map(|to| (0..=top).filter(move |from| *from != to).map(move |from| (from, to)));
        for (from, to) in moves {
            if trial.unproved.is_empty() || self.in_vain >= 2 * TRIALS_IN_VAIN {
                break;
            }
            let next = self.trial(trial.moved(from, to))?;
            if next.unproved.len() < trial.unproved.len() {
                return Ok(Some(next));
            }
            self.in_vain += 1;
        }
        Ok(None)
    }

    fn trial(&mut self, order: Vec<ActorId>) -> Result<Trial, Error> {
        let mut graph = Graph::clone(&self.design.graph);
        for (actor, priority) in order.iter().zip(1..) {
            graph.actors[*actor].transactions.iter_mut().for_each(|transaction| set_priority(transaction, priority));
        }
        Ok(Trial { order, unproved: self.unproved(&graph)? })
    }

    fn unproved(&mut self, graph: &Graph) -> Result<Vec<Option<ActorId>>, Error> {
        // This lets a caller that watches the progress cancel the search.
        self.check.report_runs(0, 0);
        let is_stopped = || self.check.settings.cancel.is_cancelled();
        let timing = timing::analyse(graph, self.design.library.protocol(graph), Effort::None, &is_stopped).ok();
        ensure_not_stopped(self.check)?;
        // No other order will do better if the analysis refuses the design. The final check says why it does.
        if timing.is_none() {
            self.in_vain = usize::MAX / 2;
        }
        let is_proved = |event| timing.as_ref().is_some_and(|it| it.conclusion(event) == Conclusion::Impossible);
        Ok(self.events.iter().filter(|event| !is_proved(event)).map(Event::actor).collect())
    }
}
