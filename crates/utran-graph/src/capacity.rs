//! How many jobs the automata of an actor must have room for.

use num_traits::Zero;

use crate::{Actor, Graph, Time, as_f64};

/// The most releases of a burst that `jitter` gets room for. Each takes an automaton.
const MAX_BURST_POSTPONED: i64 = 256;

impl Graph {
    /// Returns how many jobs can be under way at once: one for each worker of each copy.
    pub fn workers(&self) -> usize {
        self.actors.iter().map(|actor| actor.copies * actor.workers).sum()
    }

    /// Returns how many releases one copy of the actor gets when each copy of the actor at the head of its chain of
    /// `after` is released once.
    pub fn most_releases_for_one(&self, actor: &Actor) -> f64 {
        let links = self.lineage(actor).zip(self.lineage(actor).skip(1));
        links.map(|(follower, leader)| (leader.copies * self.triggers(follower)) as f64).product()
    }

    /// Returns how many releases of one copy of the actor its `jitter` can hold back at once.
    pub fn most_postponed(&self, actor: &Actor) -> i64 {
        let Some(jitter) = &actor.jitter else { return 0 };
        self.most_releases_within(actor, jitter.longest(), jitter.mean(as_f64))
            + self.largest_burst(actor).min(MAX_BURST_POSTPONED)
    }

    /// Returns how many releases one copy of the actor gets when the actors that it follows empty their queues.
    pub fn largest_burst(&self, actor: &Actor) -> i64 {
        let links = self.lineage(actor).zip(self.lineage(actor).skip(1)).filter(|(_, leader)| leader.repeats());
        let of_link = |(follower, leader): (&Actor, &Actor)| {
            (leader.copies * self.triggers(follower)) as i64 * (leader.workers as i64 + leader.queue)
        };
        links.map(of_link).sum()
    }

    /// Returns how many jobs of one copy of the actor can be unfinished at once. One of them may be there only to be
    /// dropped.
    pub fn most_jobs(&self, actor: &Actor) -> i64 {
        if actor.repeats() { actor.workers as i64 + actor.queue + self.most_postponed(actor) + 1 } else { 1 }
    }

    /// Returns how many releases one copy of the actor can get in an interval with this greatest and this mean length.
    ///
    /// Where nothing bounds them, the result is a number that only bursts reach, and the patterns make it an error if a
    /// run does.
    pub fn most_releases_within(&self, actor: &Actor, longest: Option<Time>, mean: f64) -> i64 {
        let head = self.lineage(actor).last().unwrap_or(actor);
        let for_one = self.most_releases_for_one(actor);
        let in_a_burst = |usual: f64| usual + 10.0 * usual.sqrt() + 10.0;
        let most = match (head.gap(), longest) {
            (None, _) if head.repeats() => in_a_burst(for_one),
            (None, _) => for_one,
            (Some(gap), Some(longest)) if actor.leader().is_none() && !gap.shortest().is_zero() => {
                (as_f64(longest) / as_f64(gap.shortest()) * (1.0 + 1e-12)).floor() + 1.0
            }
            (Some(gap), _) => in_a_burst(for_one * (mean / gap.mean(as_f64) + 1.0)),
        };
        most.min(f64::from(u32::MAX)) as i64
    }
}
