//! One copy of an actor, and the automata of its workers: their sequences, work units and watches.

use indexmap::IndexMap;
use utran_automata::Expr;
use utran_graph::{Activity, Actor, Duration, Event, OnDeadline, Time};
use utran_source::Diagnostic;

use super::Plan;
use super::versions::Holdings;
use crate::instance::{Argument, Instance, chain};

pub struct ActorCopy<'a> {
    pub actor: &'a Actor,
    /// Of the actor, in the graph.
    pub position: usize,
    /// `T`, or `T[2]`.
    pub name: String,
    pub number: Expr,
    /// The array of its jobs' clocks.
    pub ages: Expr,
    pub jobs: Vec<Job<'a>>,
}

/// One worker of one copy.
pub struct Job<'a> {
    pub actor: &'a Actor,
    /// Of the actor, in the graph.
    pub position: usize,
    /// That of its copy, or `worker 3 of T`.
    pub name: String,
    pub number: Expr,
    pub holdings: Holdings,
}

/// The watches of one job, by the property that each judges and its limit.
type Watches = IndexMap<(Event, Time), Expr>;

impl Job<'_> {
    pub fn is_firm(&self) -> bool {
        self.actor.on_deadline != OnDeadline::Continue
    }
}

/// The step that starts or stops a watch, if there is one.
pub fn signal(pattern: &'static str, watch: Option<&Expr>) -> Option<Instance> {
    watch.map(|watch| Instance::new(pattern).with("WATCH", watch.clone()))
}

impl<'a> Plan<'a> {
    pub(super) fn actor(
        &mut self,
        position: usize,
        nth: usize,
        automata: &mut Vec<Instance>,
    ) -> Result<(), Diagnostic> {
        let actor = &self.graph.actors[position];
        let name = if actor.copies > 1 { format!("{}[{nth}]", actor.name) } else { actor.name.clone() };
        let number = self.copies.next(self.names.fresh(&format!("actor_{name}")));
        let ages = Expr::Name(self.names.fresh(&format!("{name}_job_age")));
        let jobs = (1..=actor.workers).map(|worker| {
            let name = if actor.workers > 1 { format!("worker {worker} of {name}") } else { name.clone() };
            let number = self.jobs.next(self.names.fresh(&format!("job_{name}")));
            self.cast.push((position, number.clone()));
            Job { actor, position, name, number, holdings: self.versions.reserve(actor, self.protocol.snapshot_reads) }
        });
        let copy = ActorCopy { actor, position, jobs: jobs.collect(), name, number, ages };
        automata.extend(self.job_keepers(&copy));
        copy.jobs.iter().try_for_each(|job| self.worker(&copy, job, automata))
    }

    fn worker(&mut self, copy: &ActorCopy, job: &Job, automata: &mut Vec<Instance>) -> Result<(), Diagnostic> {
        let Job { actor, position, .. } = *job;
        let sequence_name = if actor.is_sequence { job.name.clone() } else { format!("{}_jobs", job.name) };
        let sequence = self.automaton("sequence", &sequence_name, format!("the jobs of {}", job.name), actor.span);
        let mut watches = Watches::new();
        let mut parts = Vec::new();
        let mut runs = Vec::new();
        for transaction in &actor.transactions {
            let recovery = transaction.recover_within.map(|limit| (Event::Atomicity(position), limit));
            let deadline =
                transaction.deadline.map(|limit| (Event::MemberDeadline(position, transaction.name.clone()), limit));
            let [recovery, deadline] =
                [recovery, deadline].map(|key| Some(self.watch(job, key?, &mut watches, &mut parts)));
            let run = Instance::new("run")
                .with("UNIT", self.work_unit(job, transaction, recovery, &mut parts)?)
                .with("FIRM", job.is_firm())
                .with("START_WATCH", chain(signal("start_member_watch", deadline.as_ref())))
                .with("STOP_WATCH", chain(signal("stop_watch", deadline.as_ref())));
            runs.push(run);
        }
        let items = actor.activities.iter().map(|activity| match &activity.value {
            Activity::Run(transaction) => runs[*transaction].clone().at(activity.span),
            Activity::Delay(time) => Instance::new("pause")
                .with("TIME", self.timescale.delay(time))
                .with("FIRM", job.is_firm())
                .at(activity.span),
        });
        automata.push(
            sequence
                .with("ACTOR", copy.number.clone())
                .with("JOB", job.number.clone())
                .with("AGE", copy.ages.clone())
                .with("HAS_DEADLINE", actor.deadline.is_some())
                .with("ACTIVITIES", chain(items)),
        );
        automata.extend(parts);
        Ok(())
    }

    /// A job runs one transaction at a time, so those with the same limit share a watch.
    fn watch(&mut self, job: &Job, key: (Event, Time), watches: &mut Watches, automata: &mut Vec<Instance>) -> Expr {
        let watch = watches.entry(key).or_insert_with_key(|(event, limit)| {
            let (pattern, parameter, name, role) = match event {
                Event::MemberDeadline(_, member) => {
                    ("member_watch", "MISS", format!("{member}_deadline"), format!("the deadline of {member}"))
                }
                _ => ("recovery_watch", "ATOMICITY", "recovery".into(), "the time to recover".into()),
            };
            let name = format!("{}_{name}", job.name);
            let number = self.watches.next(self.names.fresh(&format!("watch_{name}")));
            let watch = self.automaton(pattern, &name, format!("{role} in {}", job.name), job.actor.span);
            automata.push(
                watch
                    .with("JOB", job.number.clone())
                    .with("WATCH", number.clone())
                    .with("LIMIT", self.timescale.time(*limit))
                    .with(parameter, self.property(event)),
            );
            number
        });
        watch.clone()
    }

    pub(super) fn optional_delay(&self, duration: Option<&Duration>) -> Argument {
        duration.map_or(Argument::Value(Expr::Int(0)), |duration| self.timescale.delay(duration).into())
    }
}
