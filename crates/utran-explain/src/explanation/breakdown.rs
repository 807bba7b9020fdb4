//! Breaks the response time of a job down into its components, and follows each wait to the jobs that caused it.

use std::cmp::Ordering;
use std::ops::Range;

use utran_graph::{OnDeadlock, Preemptability, Scheduling};
use utran_patterns::Ceilings;

use super::component::{Component, Times, overlap, total};
use super::remedy::RootCause;
use super::{ExplanationBuilder, listed};
use crate::history::{Interval, JobState};

/// A chain of blocking is followed through this many holders.
const MAX_DEPTH: usize = 3;
/// If there are many components, one that is less than this fraction of the whole is not mentioned.
const NEGLIGIBLE: f64 = 0.02;

impl ExplanationBuilder<'_> {
    /// Does [`Self::break_down`], and adds a step for the first abort of the job in that time.
    pub(super) fn break_down_with_aborts(
        &mut self,
        job: usize,
        time: Range<f64>,
        max_components: usize,
    ) -> Option<JobState> {
        let history = self.history;
        let is_within = |attempt: &usize| {
            let attempt = &history.attempts[*attempt];
            attempt.abort.is_some() && attempt.ended.is_some_and(|ended| time.start < ended && ended < time.end)
        };
        let aborted: Vec<_> = history.jobs[job].attempts.iter().copied().filter(is_within).collect();
        if let Some(&first) = aborted.first() {
            let more =
                if aborted.len() > 1 { format!(" ({} aborts in this time)", aborted.len()) } else { String::new() };
            let text = format!("{} is aborted {}{more}", history.attempt_name(first), history.why_aborted(first));
            self.add_step(history.attempts[first].ended, text, self.abort_origin(first));
        }
        self.break_down(job, time, max_components)
    }

    /// Adds a step for each of the `most` largest components of this time, with what lies behind it. Suggests a remedy
    /// for the largest, and returns the job's state in that one.
    pub(super) fn break_down(&mut self, job: usize, time: Range<f64>, most: usize) -> Option<JobState> {
        self.break_down_times(job, &[time], most)
    }

    /// Does [`Self::break_down`] for several intervals together.
    pub(super) fn break_down_times(&mut self, job: usize, times: &[Range<f64>], most: usize) -> Option<JobState> {
        let whole = total(times);
        let mut components = self.components(job, times);
        let is_crowded = components.len() > 3;
        components.retain(|component| !is_crowded || total(&component.times) >= NEGLIGIBLE * whole);
        if self.design.graph.database.reschedules_lazily() && components.iter().any(|it| self.is_outstayed(job, it)) {
            self.suggest("let the scheduler decide whenever a priority falls", &[("rescheduling", "always")]);
        }
        for (rank, component) in components.iter().take(most).enumerate() {
            let is_scattered = component.times.windows(2).any(|pair| pair[0].end < pair[1].start);
            let amount = self.time(total(&component.times));
            let in_all = if is_scattered { " in all" } else { "" };
            self.add_step(
                component.times[0].start,
                format!("it spends {amount}{in_all} {}", self.describe_component(job, component, job)),
                component.origin,
            );
            let root = self.follow_blocking_chain(job, component, &mut vec![job]);
            if rank == 0 {
                self.suggest_for(job, component, root);
            }
        }
        self.sort_steps();
        components.first().map(|component| component.state)
    }

    /// Says whether a less urgent job had the CPU in this time, with no lock to raise it.
    fn is_outstayed(&self, job: usize, component: &Component) -> bool {
        let outstays = |(other, times): &(usize, Vec<Range<f64>>)| {
            let mut middles = times.iter().map(|time| time.start.midpoint(time.end));
            middles.any(|time| self.compare(*other, job, time).is_lt() && self.held_by(*other, time).next().is_none())
        };
        matches!(component.state, JobState::Ready | JobState::Preempted)
            && self.blockers(job, component).iter().any(outstays)
    }

    /// Returns the components of these times of a job, the largest first.
    fn components(&self, job: usize, times: &[Range<f64>]) -> Vec<Component> {
        let mut components = Vec::<Component>::new();
        let end = times.last().map(|last| last.end);
        for &Interval { from, to, state, origin, attempt } in &self.history.jobs[job].intervals {
            let is_aborted = |attempt: usize| {
                let attempt = &self.history.attempts[attempt];
                attempt.abort.is_some() && attempt.ended < end
            };
            let is_wasted = state == JobState::Running && attempt.is_some_and(is_aborted);
            // A start that is worked out from a limit can be off by a rounding.
            for time in overlap(times, from, to).filter(|time| time.end - time.start > 4.0 * f64::EPSILON * time.start)
            {
                let known = components
                    .iter()
                    .position(|component| (component.state, component.is_wasted) == (state, is_wasted));
                let position = known.unwrap_or(components.len());
                if known.is_none() {
                    components.push(Component { state, is_wasted, times: Vec::new(), longest: 0.0, origin: None });
                }
                let component = &mut components[position];
                if time.end - time.start > component.longest {
                    component.longest = time.end - time.start;
                    component.origin = origin;
                }
                component.times.push(time);
            }
        }
        components.sort_by(|a, b| total(&b.times).total_cmp(&total(&a.times)));
        components
    }

    /// Returns the words that follow an amount of time. `victim` is the job that the explanation is about.
    fn describe_component(&self, job: usize, component: &Component, victim: usize) -> String {
        let Component { state, is_wasted, times, longest, origin } = component;
        let plain = self.history.describe_state(*state);
        let step = self.design.excerpt(*origin);
        let blockers = self.blockers(job, component);
        let names = listed(blockers.iter().map(|(blocker, _)| self.history.job_name(*blocker)));
        let unit_at = |time: &Range<f64>| self.attempt_at(job, time.start).map(|attempt| attempt.unit);
        let whose = match unit_at(&times[0]).filter(|unit| unit.is_compensation) {
            Some(unit) if times.iter().filter_map(unit_at).all(|later| later.call == unit.call) => {
                format!("its compensation {}", unit.call)
            }
            _ => "its own work".into(),
        };
        let mostly = if *longest < total(times) * 0.999 { "the longest part in" } else { "in" };
        match (*state, blockers.first()) {
            (JobState::Running, _) if *is_wasted => format!("on work that ended in an abort, {mostly} `{step}`"),
            (JobState::Running, _) => format!("on {whose}, {mostly} `{step}`"),
            (JobState::Delayed, _) if component.is_retry_pause(&self.design.graph) => {
                format!("off the CPU, {mostly} the pause of `{step}`")
            }
            (JobState::Delayed, _) => format!("off the CPU, {mostly} `{step}`"),
            (JobState::UsingDevice(_), _) => format!("{plain}, {mostly} `{step}`"),
            (JobState::Undoing, _) => format!("{plain}, each for the database's `undo takes`"),
            (JobState::Blocked(item), Some(_)) if self.summary().ceilings == Ceilings::BlockRequests => {
                format!(
                    "kept from its lock by the ceiling of {}, which is held by {names}",
                    self.history.item_name(item)
                )
            }
            (JobState::Blocked(item) | JobState::Spinning(item), Some((first, when)))
                if self.holds(*first, item, when[0].start) =>
            {
                format!("{plain}, locked by {names}")
            }
            (JobState::Ready | JobState::Preempted, Some((first, when))) => {
                let pinned = self.design.graph.actors[self.history.jobs[job].actor].cpu;
                let wait = match (state, pinned) {
                    (JobState::Ready, Some(cpu)) => format!("waiting for CPU {cpu}, to which it is pinned, taken"),
                    (JobState::Ready, None) => format!("{plain}, taken"),
                    _ => plain,
                };
                let why = (job == victim).then(|| {
                    format!(" ({} {})", self.history.job_name(*first), self.why_scheduled_first(*first, job, when))
                });
                format!("{wait} by {names}{}", why.unwrap_or_default())
            }
            (_, Some(_)) => format!("{plain}, behind {names}"),
            (_, None) => plain,
        }
    }

    /// Says why `other` had the CPU at these times, and not `job`.
    fn why_scheduled_first(&self, other: usize, job: usize, times: &[Range<f64>]) -> String {
        let time = times[times.len() / 2].start;
        let held = Vec::from_iter(self.held_by(other, time).map(|item| self.history.item_name(item)));
        // A recovery under way inherits too, where a more urgent job may not abort it.
        let may_be_raised = !held.is_empty() && self.summary().raises_some_holder() == Some(true);
        let why = match (self.compare(other, job, time), self.design.graph.database.scheduling) {
            (Ordering::Greater, Scheduling::Edf) => "has the earlier deadline",
            (Ordering::Greater, _) if self.actor_of(other).placement.is_interrupt => "is an interrupt handler",
            (Ordering::Greater, _) => "is more urgent",
            (Ordering::Equal, Scheduling::Fifo) => "was ready no later, and under `fifo` that is all that counts",
            (Ordering::Equal, Scheduling::RoundRobin) => "has its turn after each operation, under `round_robin`",
            (Ordering::Equal, _) if may_be_raised => "is at least as urgent",
            (Ordering::Equal, _) if self.summary().raises_some_holder().is_none() => "has the same priority",
            (Ordering::Equal, _) => "is as urgent, and came first or won the tie",
            (Ordering::Less, _) if self.is_mostly_unpreemptable(other, job, times) => {
                "is less urgent, but its operation cannot be preempted"
            }
            (Ordering::Less, _) if self.is_shielded(other, job, time) => {
                match self.actor_of(other).placement.preemptability {
                    Preemptability::Cooperative => "is less urgent, but cooperative, so it ends its operation first",
                    Preemptability::None | Preemptability::Full => "is less urgent, but has `preemption none`",
                }
            }
            (Ordering::Less, _) if may_be_raised => {
                let items = listed(held.into_iter());
                return format!("is less urgent, but `{}` raises it while it holds {items}", self.protocol());
            }
            (Ordering::Less, _) if self.design.graph.database.reschedules_lazily() => {
                "is less urgent, but keeps the CPU until the next wakeup"
            }
            (Ordering::Less, _) => "is less urgent",
        };
        why.into()
    }

    /// Adds steps for what the jobs did that a job waited for, and recognises a deadlock or a priority inversion.
    /// `chain` is the chain of blocking from the victim to that job.
    fn follow_blocking_chain(
        &mut self,
        job: usize,
        component: &Component,
        chain: &mut Vec<usize>,
    ) -> Option<RootCause> {
        let is_for_a_cpu = matches!(component.state, JobState::Ready | JobState::Preempted);
        if is_for_a_cpu {
            return None;
        }
        let (blocker, times) = self.blockers(job, component).into_iter().next()?;
        if chain.contains(&blocker) {
            if self.design.graph.database.on_deadlock != OnDeadlock::Wait || self.history.deadlock.is_empty() {
                return None;
            }
            self.add_step(
                None,
                format!(
                    "that is a deadlock: {} and {} wait for each other",
                    self.history.job_name(job),
                    self.history.job_name(blocker)
                ),
                None,
            );
            return Some(RootCause::Deadlock);
        }
        chain.push(blocker);
        let victim = chain[0];
        let components = self.components(blocker, &times);
        let inverted =
            components.iter().find_map(|component| Some((component, self.inverting_job(blocker, component, chain)?)));
        let inverted = inverted.filter(|_| matches!(component.state, JobState::Blocked(_)));
        let main = inverted.map(|(component, _)| component).or(components.first())?;
        let name = self.history.job_name(blocker);
        let amount = self.time(total(&main.times));
        self.add_step(
            None,
            format!("meanwhile {name} spends {amount} {}", self.describe_component(blocker, main, victim)),
            main.origin,
        );
        let Some((_, third)) = inverted else {
            return if chain.len() <= MAX_DEPTH { self.follow_blocking_chain(blocker, main, chain) } else { None };
        };
        let [victim, third_name] = [victim, third].map(|job| self.history.job_name(job));
        let text = format!(
            "that is a priority inversion: {third_name} is less urgent than {victim}, yet holds it up through {name}"
        );
        self.add_step(None, text, self.actor_span(third));
        Some(RootCause::Inversion)
    }

    /// Finds the middle job of a priority inversion, which has kept a holder off the CPU by its priority, and is less
    /// urgent than the victim.
    fn inverting_job(&self, holder: usize, component: &Component, chain: &[usize]) -> Option<usize> {
        let is_between = |(other, times): &(usize, Times)| {
            let time = times[0].start;
            !chain.contains(other)
                && self.compare(*other, chain[0], time).is_lt()
                && self.compare(*other, holder, time).is_ge()
        };
        let is_for_a_cpu = self.summary().raises_every_holder() == Some(false)
            && matches!(component.state, JobState::Ready | JobState::Preempted);
        if !is_for_a_cpu {
            return None;
        }
        self.blockers(holder, component).into_iter().find(is_between).map(|(other, _)| other)
    }
}
