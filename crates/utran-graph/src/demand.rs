//! What the actors ask for, worked out from the text: on average if nothing conflicts, and at most.
//!
//! Times are doubles here, in the design's own unit.

use num_traits::Zero;

use crate::{Action, Activity, Actor, Cause, Graph, Recovery, Releases, Step, Time, Transaction, as_f64};

/// Each step that an average job takes, with how often.
pub type Visits<'a> = Vec<(&'a Step, f64)>;

impl Graph {
    /// For each actor, the releases of all its copies in one unit of time while the system is in `mode`.
    pub fn release_rates(&self, mode: usize) -> Vec<f64> {
        let commits: Vec<_> = self.actors.iter().map(Actor::mean_commits).collect();
        let rate = |actor| {
            let factors = self.lineage(actor).map(|actor| match &actor.releases {
                _ if !actor.is_released_in(mode) => 0.0,
                Releases::Timed { gap, .. } => gap.as_ref().map_or(0.0, |gap| actor.copies as f64 / gap.mean(as_f64)),
                Releases::After(leader) => actor.copies as f64 * commits[*leader],
            });
            factors.product()
        };
        self.actors.iter().map(rate).collect()
    }

    /// The actor, the one that it follows, and so on up to one that is released by time.
    pub fn lineage<'a>(&'a self, actor: &'a Actor) -> impl Iterator<Item = &'a Actor> {
        std::iter::successors(Some(actor), |actor| Some(&self.actors[actor.leader()?]))
    }

    /// Of one copy, for each release of every copy at the head of its lineage.
    pub fn most_releases_for_one(&self, actor: &Actor) -> f64 {
        self.lineage(actor).skip(1).map(|leader| (leader.copies * leader.runs().count()) as f64).product()
    }

    /// Of one copy, that `jitter` holds back at once.
    pub fn most_postponed(&self, actor: &Actor) -> i64 {
        actor
            .jitter
            .as_ref()
            .map_or(0, |jitter| self.most_releases_within(actor, jitter.longest(), jitter.mean(as_f64)))
    }

    /// Of one copy, that can be unfinished at once. One of them may be there only to be dropped.
    pub fn most_jobs(&self, actor: &Actor) -> i64 {
        if actor.repeats() { actor.workers as i64 + actor.queue + self.most_postponed(actor) + 1 } else { 1 }
    }

    /// Of one copy, in a stretch of time. Where nothing bounds them, it is a number that chance does not reach, and the
    /// patterns make it an error if a run does.
    pub fn most_releases_within(&self, actor: &Actor, longest: Option<Time>, mean: f64) -> i64 {
        let head = self.lineage(actor).last().unwrap_or(actor);
        let for_one = self.most_releases_for_one(actor);
        let most = match (head.gap(), longest) {
            (None, _) => for_one,
            (Some(gap), Some(longest)) if actor.leader().is_none() && !gap.shortest().is_zero() => {
                (as_f64(longest) / as_f64(gap.shortest()) * (1.0 + 1e-12)).floor() + 1.0
            }
            (Some(gap), _) => {
                let usual = for_one * (mean / gap.mean(as_f64) + 1.0);
                let at_once: usize = self.lineage(actor).skip(1).map(|leader| leader.copies * leader.workers).sum();
                usual + 10.0 * usual.sqrt() + 10.0 + at_once as f64
            }
        };
        most.min(f64::from(u32::MAX)) as i64
    }
}

impl Actor {
    pub fn visits(&self) -> Visits<'_> {
        let mut times_run = vec![0.0; self.transactions.len()];
        for activity in &self.activities {
            if let Activity::Run(position) = activity.value {
                times_run[position] += 1.0;
            }
        }
        self.transactions.iter().zip(times_run).flat_map(|(transaction, times)| transaction.visits(times)).collect()
    }

    fn mean_commits(&self) -> f64 {
        self.visits().iter().filter(|(step, _)| matches!(step.value, Action::Commit { .. })).map(|(_, n)| n).sum()
    }
}

impl Transaction {
    /// With the retries and compensations that its own aborts bring.
    fn visits(&self, times: f64) -> Visits<'_> {
        let mut visits = Visits::new();
        follow(&self.steps, 1.0, &mut visits);
        let aborted: f64 =
            visits.iter().filter(|(step, _)| matches!(step.value, Action::Abort(_))).map(|(_, n)| n).sum();
        let (attempts, recovering) = match self.recovery_from(Cause::User) {
            Some(Recovery::Rollback(Some(retry))) if aborted < 1.0 => {
                let all_fail = retry.limit.map_or(0.0, |limit| aborted.powi(limit as i32 + 1));
                ((1.0 - all_fail) / (1.0 - aborted), Visits::new())
            }
            Some(Recovery::Rollback(Some(retry))) => (retry.limit.unwrap_or(0) as f64 + 1.0, Visits::new()),
            Some(Recovery::Compensate { compensation, .. }) => (1.0, compensation.visits(times * aborted)),
            _ => (1.0, Visits::new()),
        };
        visits.into_iter().map(|(step, n)| (step, n * attempts * times)).chain(recovering).collect()
    }
}

/// Returns how much of the probability `reach` goes on after the steps.
fn follow<'a>(steps: &'a [Step], reach: f64, visits: &mut Visits<'a>) -> f64 {
    steps.iter().fold(reach, |reach, step| {
        visits.push((step, reach));
        match &step.value {
            Action::Commit { .. } | Action::Abort(_) => 0.0,
            Action::Choose(branches) => {
                let share = reach / branches.iter().map(|branch| branch.weight).sum::<i64>() as f64;
                branches.iter().map(|branch| follow(&branch.steps, share * branch.weight as f64, visits)).sum()
            }
            _ => reach,
        }
    })
}
