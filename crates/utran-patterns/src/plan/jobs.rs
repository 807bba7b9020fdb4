//! The automata that release the jobs of one copy of an actor, and that judge their deadlines.

use utran_automata::{Expr, Operator};
use utran_graph::{Event, Releases, Time, Tolerance, as_f64};

use super::actor::ActorCopy;
use super::classify::{aborts_early, is_firm, is_requested};
use super::{Plan, Trigger, plus};
use crate::instance::{Argument, Instance, Kin, chain};
use crate::steering::SpentOn;

/// The most jobs that a tolerant deadline can remember as dropped before the deadline of an older one.
const MAX_MISSES_KEPT: i64 = 100_000;

impl Plan<'_> {
    pub(super) fn job_automata(&mut self, copy @ ActorCopy { actor, .. }: &ActorCopy) -> Vec<Instance> {
        let ages = Instance::new("job_ages").with("AGE", copy.ages.clone()).with("SLOTS", self.graph.most_jobs(actor));
        let mut automata = Vec::from_iter((actor.deadline.is_some() || self.timescale.is_measured()).then_some(ages));
        let (onward, timers) = self.jitter(copy);
        automata.push(self.release(copy, onward));
        automata.extend(timers);
        if let Some(limit) = actor.deadline {
            automata.extend(self.deadlines(copy, limit));
            automata.extend(actor.tolerance.map(|tolerance| self.tolerance(copy, limit, tolerance)));
        }
        automata
    }

    /// Starts an automaton that belongs to the copy. `what` ends its name, and `role` is what it stands for.
    pub(super) fn automaton_of_copy(
        &mut self,
        pattern: &'static str,
        copy: &ActorCopy,
        what: &str,
        role: &str,
    ) -> Instance {
        let ActorCopy { actor, name, number, .. } = copy;
        self.automaton(pattern, &format!("{name}_{what}"), format!("the {role} of {name}"), actor.span)
            .akin_to(Kin::AnyActor)
            .with("ACTOR", number.clone())
    }

    /// Returns the automaton that releases the copy's jobs. `onward` is the step that follows each nominal release.
    fn release(&mut self, copy @ ActorCopy { actor, .. }: &ActorCopy, onward: Instance) -> Instance {
        let new_job =
            Instance::new("new_job").with("AGE", copy.ages.clone()).with("HAS_DEADLINE", actor.deadline.is_some());
        let dated = actor.tolerance.zip(actor.deadline).map(|(tolerance, limit)| match tolerance {
            Tolerance::Window { .. } => Instance::new("join_window"),
            Tolerance::Share(_) => Instance::new("note_if_due").with("LIMIT", self.timescale.time(limit)),
        });
        let automaton = match &actor.releases {
            Releases::Timed { offset, gap } => self
                .automaton_of_copy("release", copy, "release", "releases")
                .with("OFFSET", self.timescale.delay(offset, SpentOn::Offset))
                .with("REPEATS", gap.is_some())
                .with("GAP", self.optional_delay(gap.as_ref(), SpentOn::Gap)),
            Releases::After(_) | Releases::Activated(_) => {
                let trigger = Trigger::of(copy.actor_id, actor).and_then(|it| self.triggers.get_index_of(&it));
                self.automaton_of_copy("follower", copy, "release", "releases")
                    .with("LEADER", trigger.unwrap_or_default())
            }
            Releases::Requested => {
                self.automaton_of_copy("requester", copy, "release", "releases").with("OBJECTS", self.objects())
            }
        };
        let caller = is_requested(actor).then(|| Instance::new("note_caller"));
        automaton.with(
            "RELEASE",
            chain(
                [new_job]
                    .into_iter()
                    .chain(self.stamp_release(copy.actor_id))
                    .chain(caller)
                    .chain(dated)
                    .chain([onward]),
            ),
        )
    }

    /// Returns the step that follows a nominal release, and the timers that it hands the job to.
    fn jitter(&mut self, copy @ ActorCopy { actor, .. }: &ActorCopy) -> (Instance, Vec<Instance>) {
        let submit = self.submit(copy);
        let vacate = Instance::new("vacate")
            .with("SLOT", Expr::name("slot"))
            .with("AGE", copy.ages.clone())
            .with("HAS_DEADLINE", actor.deadline.is_some());
        let arrival = self.admission(copy, submit.clone(), Some(vacate));
        let Some(jitter) = &actor.jitter else { return (arrival, Vec::new()) };
        let count = self.graph.most_postponed(actor);
        let jitter = self.timescale.delay(jitter, SpentOn::Jitter);
        let before = self.timers.last();
        self.timers.skip(self.names.fresh(&format!("last_timer_{}", copy.name)), count);
        let timers = (1..=count).map(|n| {
            self.automaton_of_copy("jitter", copy, "jitter", "jitter")
                .with("TIMER", plus(before.clone(), n))
                .with("JITTER", jitter.clone())
                .with("AGE", copy.ages.clone())
                .with("HAS_DEADLINE", actor.deadline.is_some())
                .with("FIRM", is_firm(actor))
                .with("ARRIVAL", chain([arrival.clone()]))
                .with("SUBMIT", chain([submit.clone()]))
        });
        let timers = timers.collect();
        (Instance::new("postpone").with("FIRST_TIMER", plus(before, 1)).with("TIMERS", count), timers)
    }

    fn admission(
        &self,
        ActorCopy { actor, actor_id, .. }: &ActorCopy,
        then: Instance,
        skip: Option<Instance>,
    ) -> Instance {
        let modes = actor
            .modes
            .iter()
            .map(|&mode| Expr::name("current_mode").binary(Operator::Equal, self.modes[mode].clone()));
        let counted = actor.tolerance.map(|_| Instance::new("count_job"));
        Instance::new("admission")
            .with("IN_MODE", if actor.modes.is_empty() { true.into() } else { Expr::any(modes) })
            .with("POSITION", actor_id.index())
            .with("ADMITTED", chain(counted.into_iter().chain([then])))
            .with("SKIP", chain(skip))
    }

    fn submit(&self, copy @ ActorCopy { actor, .. }: &ActorCopy) -> Instance {
        Instance::new("submit")
            .with("FIRST_WORKER", copy.jobs[0].number.clone())
            .with("WORKERS", actor.workers)
            .with("QUEUE", actor.queue)
            .with("REPEATS", actor.repeats())
            .with("AGE", copy.ages.clone())
            .with("HAS_DEADLINE", actor.deadline.is_some())
            .with("OVERFLOW", self.property(&Event::Overflow(copy.actor_id)))
            .with("MISS", chain(actor.deadline.map(|_| self.miss(copy))))
    }

    fn miss(&self, copy: &ActorCopy) -> Instance {
        let judgement = match copy.actor.tolerance {
            None => Instance::new("hard_deadline").with("MISS", self.missed_deadline(copy)),
            Some(_) => Instance::new("count_miss"),
        };
        Instance::new("miss").with("JUDGEMENT", chain([judgement]))
    }

    fn missed_deadline(&self, copy: &ActorCopy) -> Argument {
        self.property(&Event::Deadline(copy.actor_id))
    }

    /// Returns the step in which the job in `slot` misses its deadline.
    pub(super) fn expiry(&self, copy @ ActorCopy { actor, .. }: &ActorCopy, ends_the_job: bool) -> Instance {
        Instance::new("expiry")
            .with("AGE", copy.ages.clone())
            .with("JITTERS", actor.jitter.is_some())
            .with("ADMISSION", chain(actor.jitter.as_ref().map(|_| self.admission(copy, self.miss(copy), None))))
            .with("MISS", chain([self.miss(copy)]))
            .with("FIRM", ends_the_job)
    }

    fn deadlines(&mut self, copy @ ActorCopy { actor, .. }: &ActorCopy, limit: Time) -> Vec<Instance> {
        let expiry = self.expiry(copy, is_firm(actor));
        let mut automata = vec![self.automaton_of_copy("deadline", copy, "deadline", "deadline")];
        let undo = self.timescale.time(self.graph.database.undo.longest().unwrap_or_default());
        for job in copy.jobs.iter().filter(|_| aborts_early(actor)) {
            let early = self.automaton_of_copy("early_abort", copy, "early_abort", "early abort");
            automata.push(early.with("JOB", job.number.clone()).with("UNDO", undo.clone()));
        }
        let timed = automata.into_iter().map(|automaton| {
            automaton
                .with("AGE", copy.ages.clone())
                .with("LIMIT", self.timescale.time(limit))
                .with("EXPIRY", chain([expiry.clone()]))
        });
        timed.collect()
    }

    fn tolerance(&mut self, copy @ ActorCopy { actor, .. }: &ActorCopy, limit: Time, tolerance: Tolerance) -> Instance {
        let observer = match tolerance {
            Tolerance::Window { met, jobs } => {
                let usual = self.graph.most_releases_within(actor, Some(limit), as_f64(limit));
                let overtaking = (usual + self.graph.largest_burst(actor)).min(MAX_MISSES_KEPT);
                self.automaton_of_copy("miss_window", copy, "misses", "misses")
                    .with("WINDOW", jobs)
                    .with("TOLERATED", jobs - met)
                    .with("ROOM", 2 * (jobs - met + 1) + overtaking)
            }
            Tolerance::Share(share) => self
                .automaton_of_copy("miss_share", copy, "misses", "misses")
                .with("LATE", self.timescale.factor(share.denom() - share.numer()))
                .with("ALL", self.timescale.factor(*share.denom())),
        };
        observer.with("MISS", self.missed_deadline(copy))
    }
}
