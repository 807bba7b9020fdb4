//! The mean demand of the actors, worked out from the text on the assumption that nothing conflicts.
//!
//! Times are doubles here, in the design's own unit.

use crate::{Action, Activity, Actor, ActorId, Cause, Graph, Recovery, Releases, Step, TiVec, Transaction, as_f64};

/// The steps of a job, each with the expected number of times that the job takes it.
pub type Visits<'a> = Vec<(&'a Step, f64)>;

impl Graph {
    /// Returns for each actor the mean number of releases of all its copies in one unit of time, while the system is in
    /// `mode`.
    pub fn release_rates(&self, mode: usize) -> TiVec<ActorId, f64> {
        let commits: TiVec<ActorId, _> = self.actors.iter().map(Actor::mean_commits).collect();
        let rate = |actor| {
            let factors = self.lineage(actor).map(|actor| match &actor.releases {
                _ if !actor.is_released_in(mode) => 0.0,
                Releases::Timed { gap, .. } => gap.as_ref().map_or(0.0, |gap| actor.copies as f64 / gap.mean(as_f64)),
                Releases::After(leader) => actor.copies as f64 * commits[*leader],
                Releases::Activated(leader) => {
                    let visits = self.actors[*leader].visits();
                    let steps = visits.iter().filter(|(step, _)| self.is_activated_by(actor, step));
                    actor.copies as f64 * steps.map(|(_, times)| times).sum::<f64>()
                }
                Releases::Requested => 0.0,
            });
            factors.product()
        };
        self.actors.iter().map(rate).collect()
    }

    fn is_activated_by(&self, actor: &Actor, step: &Step) -> bool {
        step.value.activated().is_some_and(|id| self.actors[id].name == actor.name)
    }

    /// Returns how many steps of one job of the actor's leader can release it, if nothing is retried.
    pub fn triggers(&self, actor: &Actor) -> usize {
        match actor.releases {
            Releases::After(leader) => self.actors[leader].runs().count(),
            Releases::Activated(leader) => {
                let units = self.actors[leader].runs().flat_map(|run| run.compensations().chain([run]));
                units.flat_map(Transaction::all_steps).filter(|step| self.is_activated_by(actor, step)).count()
            }
            Releases::Timed { .. } | Releases::Requested => 0,
        }
    }

    /// Returns the actor, then the one that releases it, and so on up to one that follows no other.
    pub fn lineage<'a>(&'a self, actor: &'a Actor) -> impl Iterator<Item = &'a Actor> {
        std::iter::successors(Some(actor), |actor| Some(&self.actors[actor.leader()?]))
    }
}

impl Actor {
    /// Returns the steps of one job, each with the expected number of times that it is taken.
    pub fn visits(&self) -> Visits<'_> {
        let mut times_run = vec![0.0; self.transactions.len()];
        for activity in &self.activities {
            match activity.value {
                Activity::Run(position) => times_run[position] += 1.0,
                Activity::Delay(_) => {}
            }
        }
        self.transactions.iter().zip(times_run).flat_map(|(transaction, times)| transaction.visits(times)).collect()
    }

    fn mean_commits(&self) -> f64 {
        self.visits().iter().filter(|(step, _)| step.value.commits()).map(|(_, n)| n).sum()
    }
}

impl Transaction {
    /// Returns the expected visits in this many runs of the transaction, with the retries and compensations that its
    /// own aborts bring.
    fn visits(&self, times: f64) -> Visits<'_> {
        let mut visits = Visits::new();
        add_visits(&self.steps, 1.0, &mut visits);
        let aborted: f64 = visits.iter().filter(|(step, _)| step.value.aborts()).map(|(_, n)| n).sum();
        let (attempts, recovering) = match self.recovery_from(Cause::User) {
            Some(Recovery::Rollback(Some(retry))) if aborted < 1.0 => {
                let all_fail = retry.limit.map_or(0.0, |limit| aborted.powi(limit as i32 + 1));
                ((1.0 - all_fail) / (1.0 - aborted), Visits::new())
            }
            Some(Recovery::Rollback(Some(retry))) => (retry.limit.unwrap_or(0) as f64 + 1.0, Visits::new()),
            Some(Recovery::Compensate { compensation, .. }) => (1.0, compensation.visits(times * aborted)),
            Some(Recovery::Rollback(None) | Recovery::Nothing) | None => (1.0, Visits::new()),
        };
        visits.into_iter().map(|(step, n)| (step, n * attempts * times)).chain(recovering).collect()
    }
}

/// Adds the visits of steps that are reached with the probability `reach`, and returns the probability of getting past
/// them.
fn add_visits<'a>(steps: &'a [Step], reach: f64, visits: &mut Visits<'a>) -> f64 {
    steps.iter().fold(reach, |reach, step| {
        visits.push((step, reach));
        match &step.value {
            Action::Commit { .. } | Action::Abort(_) => 0.0,
            Action::Choose(branches) => {
                let share = reach / branches.iter().map(|branch| branch.weight).sum::<i64>() as f64;
                branches.iter().map(|branch| add_visits(&branch.steps, share * branch.weight as f64, visits)).sum()
            }
            Action::Begin(_)
            | Action::Access(_)
            | Action::Compute(_)
            | Action::Delay(_)
            | Action::Pick(_)
            | Action::Enter(_)
            | Action::Buffered(_)
            | Action::Confirm(_)
            | Action::Activate(_) => reach,
        }
    })
}
