//! The facts and the automata of an operating system: thresholds, partitions, context switches and budgets.

use utran_automata::Expr;
use utran_graph::{Actor, Event, Partition, Preemptability, Time};

use super::Plan;
use super::actor::{ActorCopy, Job};
use crate::instance::{Instance, chain, list};

impl Plan<'_> {
    pub(super) fn with_platform(&self, system: Instance) -> Instance {
        let graph = self.graph;
        let of_jobs = |none: Expr, of_actor: &dyn Fn(&Actor) -> Expr| {
            list([none].into_iter().chain(self.actor_of_each_job().map(of_actor)))
        };
        let least = -self.top_priority();
        let threshold = |actor: &Actor| graph.threshold(actor).unwrap_or(least).into();
        let keeps_its_cpu = |actor: &Actor| (actor.placement.preemptability == Preemptability::None).into();
        let partition = |actor: &Actor| actor.placement.partition.map_or(0, |position| position + 1).into();
        system
            .with("HAS_THRESHOLDS", graph.has_thresholds())
            .with("THRESHOLD_OF_JOB", of_jobs(least.into(), &threshold))
            .with("NON_PREEMPTIVE_JOB", of_jobs(false.into(), &keeps_its_cpu))
            .with("HAS_PARTITIONS", graph.actors.iter().any(|actor| actor.placement.partition.is_some()))
            .with("PARTITION_COUNT", graph.partitions.len())
            .with("PARTITION_OF_JOB", of_jobs(Expr::Int(0), &partition))
            .with("RESCHEDULES_LAZILY", graph.database.reschedules_lazily())
            .with("CHARGES_SWITCHES", graph.database.context_switch.is_some())
            .with("HAS_BUDGETS", graph.actors.iter().any(|actor| actor.placement.budget.is_some()))
    }

    /// Returns the automaton of each partition that has actors.
    pub(super) fn partition_timers(&mut self) -> Vec<Instance> {
        let graph = self.graph;
        let frame = graph.database.major_frame.map(|frame| frame.value).unwrap_or_default();
        let is_used = |position| graph.actors.iter().any(|actor| actor.placement.partition == Some(position));
        let used = graph.partitions.iter().enumerate().filter(|(position, _)| is_used(*position));
        let timer = |(position, Partition { name, span, windows }): (usize, &Partition)| {
            let edges = windows.iter().flat_map(|window| [window.start, window.end]);
            let edges = Vec::from_iter([Time::ZERO].into_iter().chain(edges).chain([frame]));
            let phases = edges.windows(2).enumerate().filter(|(_, ends)| ends[0] < ends[1]).map(|(nth, ends)| {
                Instance::new("window_phase")
                    .with("PARTITION_NUMBER", position + 1)
                    .with("IS_SHUT", nth % 2 == 0)
                    .with("TIME", self.timescale.fixed_delay(ends[1] - ends[0]))
            });
            let timetable = chain(phases);
            self.automaton("partition_windows", &format!("{name}_windows"), format!("the windows of {name}"), *span)
                .with("TIMETABLE", timetable)
        };
        used.map(timer).collect()
    }

    /// Returns the timer of the switches to the jobs of one worker, if those take time.
    pub(super) fn switches(&mut self, copy: &ActorCopy, job: &Job) -> Option<Instance> {
        let time = self.timescale.fixed_delay(self.graph.database.context_switch?.value);
        let timer = self.automaton_of_copy("context_switches", copy, "switches", "context switches");
        Some(timer.with("JOB", job.number.clone()).with("TIME", time))
    }

    /// Returns the observer of the budget of one worker, if its actor has one.
    pub(super) fn budget(&mut self, copy @ ActorCopy { actor, .. }: &ActorCopy, job: &Job) -> Option<Instance> {
        let limit = actor.placement.budget?.time;
        let enforcement = actor.placement.aborts_on_overrun().then(|| {
            Instance::new("end_overrun")
                .with("AGE", copy.ages.clone())
                .with("HAS_DEADLINE", actor.deadline.is_some())
                .with("EXPIRY", chain(actor.deadline.map(|_| self.expiry(copy, true))))
        });
        let observer = self
            .automaton_of_copy("execution_budget", copy, "budget", "budget")
            .with("JOB", job.number.clone())
            .with("LIMIT", self.timescale.time(limit))
            .with("OVERRUN_EVENT", self.property(&Event::Overrun(copy.actor_id)));
        Some(observer.with("ENFORCEMENT", chain(enforcement)))
    }
}
