//! How often a unit can be aborted, and the work that its recoveries and retries add.

use std::collections::BTreeSet;

use utran_graph::{Access, ActorId, Cause as AbortCause, DataId, Handler, Recovery, Retry, Scheduling, TiVec, Time};
use utran_patterns::{Validation, Waiting};

use super::Term;
use super::analysis::Analysis;
use super::demand::{Cause, Demand, Window};
use super::estimate::OfUnit;
use super::locks::Locks;
use super::releases::{Viewpoint, Visit};
use super::tasks::{Role, StepId, TaskSet, UnitId};
use super::ticks::{Count, Interval, MANY, NEVER, ONCE, Ticks, count, one_less};
use super::work::Work;

/// The most aborts of one run of a unit, by cause, if it were retried without limit.
#[derive(Clone, Copy, Default)]
pub struct Aborts {
    pub by_conflict: Count,
    pub by_user: Count,
    pub by_deadline: Count,
}

/// What the handlers of a unit make of its aborts.
#[derive(Default)]
pub struct Recoveries {
    /// The most aborts that can really happen.
    pub aborts: Count,
    pub retries: Count,
    /// The longest wait before a retry, if there can be one.
    pub pause: Option<Ticks>,
    pub rolls_back: bool,
    pub compensations: Vec<UnitId>,
    /// Whether an attempt can be the last, and not commit.
    pub may_fail: bool,
    /// Whether a conflict can end the unit with neither a retry nor a compensation.
    pub may_give_up: bool,
}

/// Something that another job does, and that can abort a unit.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Threat {
    /// This request aborts the holders in its way, each once.
    Request(StepId),
    /// This request aborts a compensation for a lock of its transaction, even if it has just aborted that too.
    TakenOver(StepId),
    /// The unit is aborted each time that it meets this request, or the lock that it gets.
    Section(StepId),
    /// The commit of this unit aborts it, at once or at its own commit.
    Commit(UnitId),
    /// It is aborted in a way that can repeat without limit, such as to break a deadlock.
    Endless,
}

/// Lists the threats to each unit.
pub fn threats<'a>(set: &TaskSet<'a>, locks: &Locks) -> Vec<BTreeSet<Threat>> {
    let mut writes = TiVec::<DataId, Vec<(&Access, UnitId)>>::from(vec![Vec::new(); set.graph.data.len()]);
    for (access, unit) in set.steps.iter().filter_map(|step| Some((step.action.exclusive_access()?, step.unit))) {
        writes[access.data].push((access, unit));
    }
    let writers = |unit: UnitId, access: &'a Access| {
        locks.meter.spend(writes[access.data].len());
        let is_rival = move |other: UnitId| set.rival_workers(set.units[unit].task, set.units[other].task) > NEVER;
        let on_data = writes[access.data].iter();
        on_data.filter(move |(write, other)| write.overlaps(access) && is_rival(*other)).map(|(_, other)| *other)
    };
    // A read that is overwritten aborts only if the writer is a pivot, or the reader itself is. A pivot writes what a
    // rival reads, and reads what a rival writes.
    let (mut is_read, mut is_overwritten) = (vec![false; set.units.len()], vec![false; set.units.len()]);
    let reads = set.steps.iter().filter_map(|step| Some((step.unit, step.action.read()?)));
    for (reader, access) in reads.filter(|_| set.summary.validation == Validation::Pivots && !locks.meter.is_spent()) {
        for writer in writers(reader, access) {
            (is_read[writer], is_overwritten[reader]) = (true, true);
        }
    }
    let mut threats = vec![BTreeSet::new(); set.units.len()];
    for (id, step) in set.steps.iter().enumerate() {
        if let Some(lock) = step.lock.filter(|lock| lock.is_long && set.summary.waiting == Waiting::ForOlder) {
            // An immediate compensation can be wounded for the locks that it takes over.
            for compensation in set.immediate_compensations(step.unit) {
                let rivals = locks.rivals(id).filter(|(_, other)| lock.conflicts_with(other));
                threats[compensation].extend(rivals.map(|(request, _)| Threat::TakenOver(request)));
            }
        }
        let threats = &mut threats[step.unit];
        if let Some(lock) = step.lock {
            let rivals = locks.rivals(id).filter(|(_, other)| lock.conflicts_with(other));
            threats.extend(rivals.filter_map(|(request, _)| threat_of_request(set, locks, id, request)));
            threats.extend(locks.may_be_victim(id).then_some(Threat::Endless));
        }
        let validated = match set.summary.validation {
            Validation::None => None,
            Validation::AbortsReaders => step.action.read(),
            Validation::FirstCommitterWins => step.action.exclusive_access(),
            Validation::Pivots => step.action.access(),
            Validation::Unknown => {
                threats.insert(Threat::Endless);
                None
            }
        };
        if let Some(access) = validated.filter(|_| !locks.meter.is_spent()) {
            let is_read_of_a_snapshot =
                set.summary.validation == Validation::Pivots && step.action.exclusive_access().is_none();
            let matters = |rival: &UnitId| !is_read_of_a_snapshot || is_read[step.unit] || is_overwritten[*rival];
            threats.extend(writers(step.unit, access).filter(matters).map(Threat::Commit));
        }
    }
    threats
}

/// Returns how a request that conflicts with the unit's `own` can abort that unit.
fn threat_of_request(set: &TaskSet, locks: &Locks, own: StepId, request: StepId) -> Option<Threat> {
    let (unit, rival) = (set.unit_of(own), set.unit_of(request));
    let is_edf = set.scheduling == Scheduling::Edf;
    match set.summary.waiting {
        Waiting::Always => None,
        Waiting::Never | Waiting::ForYounger => Some(Threat::Section(request)),
        // A retry that gets ahead of the older job in the queue is wounded again.
        Waiting::ForOlder if locks.may_overtake(own, rival.priority) => Some(Threat::Section(request)),
        Waiting::ForOlder => Some(Threat::Request(request)),
        Waiting::ForUrgent if matches!(unit.role, Role::Immediate(_)) => None,
        // The urgency that an immediate compensation inherits can come and go while it waits.
        Waiting::ForUrgent if matches!(rival.role, Role::Immediate(_)) && rival.priority <= unit.priority => {
            locks.may_overtake(request, unit.priority).then_some(Threat::Endless)
        }
        Waiting::ForUrgent if is_edf => set.tasks[rival.task].deadline.map(|_| Threat::Request(request)),
        Waiting::ForUrgent => (rival.priority > unit.priority).then_some(Threat::Request(request)),
        Waiting::Unknown => Some(Threat::Endless),
    }
}

impl Analysis<'_> {
    /// Returns the aborts that follow from what is assumed.
    pub fn aborts_of(&self, id: UnitId) -> Aborts {
        let unit = &self.set.units[id];
        let has_abort = self.set.steps[unit.steps.clone()].iter().any(|step| step.action.aborts());
        let (expires, is_owed) = match unit.role {
            Role::Transaction => (self.may_expire(unit.task), None),
            Role::Immediate(owner) | Role::Deferred(owner) => (false, Some(owner)),
        };
        let by_conflict = match is_owed {
            Some(owner) if !self.recoveries(owner).compensations.contains(&id) => return Aborts::default(),
            Some(owner) if self.uses_up_a_threat(owner, id) => one_less(self.conflicts(id)),
            Some(_) | None => self.conflicts(id),
        };
        Aborts {
            by_conflict,
            by_user: if has_abort { MANY } else { NEVER },
            by_deadline: if expires { ONCE } else { NEVER },
        }
    }

    pub fn recoveries(&self, id: UnitId) -> Recoveries {
        let unit = &self.set.units[id];
        let Aborts { by_conflict, by_user, by_deadline } = self.estimate.units[id].aborts;
        let mut all = Recoveries::default();
        for (Handler { span: _, causes, recovery }, compensation) in
            unit.transaction.handlers.iter().zip(&unit.compensations)
        {
            let handled = |cause, aborts| if causes.contains(&cause) { aborts } else { NEVER };
            let conflicts = handled(AbortCause::Conflict, by_conflict);
            let retriable = conflicts + handled(AbortCause::User, by_user);
            if retriable + handled(AbortCause::Deadline, by_deadline) == NEVER {
                continue;
            }
            let is_final = match recovery {
                Recovery::Rollback(Some(Retry { limit, after })) => {
                    let retries = limit.map_or(retriable, |limit| retriable.min(count(limit as usize)));
                    let pause = after.as_ref().filter(|_| retries > NEVER).map(|it| self.set.scale.interval(it).most);
                    all.retries += retries;
                    all.pause = all.pause.max(pause);
                    retries < retriable || by_deadline > NEVER
                }
                Recovery::Rollback(None) | Recovery::Nothing | Recovery::Compensate { .. } => true,
            };
            all.rolls_back |= matches!(recovery, Recovery::Rollback(_));
            all.compensations.extend(compensation);
            all.may_fail |= is_final;
            all.may_give_up |= is_final && conflicts > NEVER && compensation.is_none();
        }
        if self.omits(Term::Restarts) {
            all.retries = NEVER;
        }
        all.aborts = (by_conflict + by_user + by_deadline).min(all.retries + ONCE);
        all
    }

    /// Returns whether the unit may be retried for ever while no time passes. Such a design is faulty, and nothing may
    /// be proved of it.
    pub fn may_stop_time(&self, id: UnitId) -> bool {
        let unit = &self.set.units[id];
        let is_at_once = |retry: &Retry| retry.after.as_ref().is_none_or(|after| after.shortest() == Time::ZERO);
        let steps = self.set.steps[unit.steps.clone()].iter().filter(|step| step.soonest == Ticks::ZERO);
        let first_requests = steps.clone().filter(|step| step.lock.is_some()).count();
        let can_repeat = |threat: &Threat| match threat {
            Threat::Section(_) => first_requests > 0,
            // A deadlock forms again only if the job gets as far as holding a lock.
            Threat::Endless => first_requests > 1,
            Threat::Request(_) | Threat::TakenOver(_) | Threat::Commit(_) => false,
        };
        let aborts_itself = steps.clone().any(|step| step.action.aborts() && step.shortest == Ticks::ZERO);
        self.recoveries(id).retries == MANY
            && unit.transaction.retries().any(is_at_once)
            && (aborts_itself || self.threats[id].iter().any(can_repeat))
    }

    /// Returns the most work of all the unit's attempts and rollbacks.
    pub fn work_of(&self, unit: UnitId) -> Work {
        let Recoveries { aborts, retries, pause, rolls_back, .. } = self.recoveries(unit);
        let work = self.set.attempt(unit) * (retries + ONCE)
            + pause.map(Work::suspension).unwrap_or_default() * retries
            + self.set.units[unit].undo * if rolls_back { aborts } else { NEVER };
        // Even attempts that take no time never end.
        if retries == MANY { Work { length: Ticks::UNBOUNDED, ..work } } else { work }
    }

    /// Returns the most work of the unit together with a compensation of it.
    pub fn work_with_compensation(&self, unit: UnitId) -> Work {
        let compensations = self.recoveries(unit).compensations.into_iter().map(|it| self.estimate.units[it].work);
        self.estimate.units[unit].work + compensations.fold(Work::default(), Work::or)
    }

    /// Returns the most work that the unit does after an abort, before it releases its locks.
    pub fn work_before_release(&self, unit: UnitId) -> Work {
        let Recoveries { rolls_back, compensations, .. } = self.recoveries(unit);
        let immediate = self.set.immediate_compensations(unit).filter(|it| compensations.contains(it));
        let undo = if rolls_back { self.set.units[unit].undo } else { Work::default() };
        immediate.map(|it| self.estimate.units[it].work).fold(undo, Work::or)
    }

    /// Returns whether a compensation can only start with one of the very events that could abort it.
    fn uses_up_a_threat(&self, owner: UnitId, compensation: UnitId) -> bool {
        let Aborts { by_conflict: _, by_user, by_deadline } = self.estimate.units[owner].aborts;
        let strikes_at_once = |threat: &Threat| match threat {
            Threat::Request(_) => true,
            Threat::Commit(_) => self.set.summary.validation == Validation::AbortsReaders,
            Threat::TakenOver(_) | Threat::Section(_) | Threat::Endless => false,
        };
        let is_shared = |threat| strikes_at_once(threat) && self.threats[compensation].contains(threat);
        // Whatever can abort the owner must be among the events that are counted for the compensation.
        let is_counted = |threat: &Threat| {
            !matches!(threat, Threat::Commit(it) if self.is_out_of_reach(compensation, *it))
                && self.latest_threat(compensation, *threat) >= self.latest_threat(owner, *threat)
        };
        by_user + by_deadline == NEVER && self.threats[owner].iter().all(|it| is_shared(it) && is_counted(it))
    }

    /// Returns how many conflicts can abort one run of the unit.
    fn conflicts(&self, unit: UnitId) -> Count {
        self.meter.spend(16 * self.threats[unit].len());
        let of_threat = |threat: &Threat| match *threat {
            Threat::Request(step) | Threat::TakenOver(step) => {
                let rival = self.set.steps[step].unit;
                self.meetings(unit, rival, self.asking(step), self.latest_threat(unit, *threat)) * self.attempts(rival)
            }
            Threat::Section(step) => {
                let rival = self.set.steps[step].unit;
                let held = Interval { least: self.soonest(step), most: self.latest_release(step) };
                let meetings = match self.set.summary.waiting {
                    // Only a transaction that started first can abort this one.
                    Waiting::ForYounger | Waiting::ForOlder => {
                        self.set.rival_workers(self.set.units[unit].task, self.set.units[rival].task)
                    }
                    Waiting::Always | Waiting::Never | Waiting::ForUrgent | Waiting::Unknown => MANY,
                };
                let stay = self.estimate.units[rival].span.min(held.width());
                meetings.min(self.meetings(unit, rival, held, Ticks::UNBOUNDED)) * self.attempts_within(unit, stay)
            }
            Threat::Commit(rival) if self.is_out_of_reach(unit, rival) => NEVER,
            Threat::Commit(rival) => {
                self.meetings(unit, rival, self.commit_interval(rival), self.latest_threat(unit, *threat))
            }
            Threat::Endless => MANY,
        };
        self.threats[unit].iter().map(of_threat).sum()
    }

    /// Returns whether the rival cannot commit between the unit's first read and its end, since it gets no CPU then.
    fn is_out_of_reach(&self, unit: UnitId, rival: UnitId) -> bool {
        self.must_preempt(unit, rival) && self.set.units[rival].priority < self.set.units[unit].priority
    }

    /// Returns whether a commit of the rival can abort the unit only if the rival has taken its CPU from it.
    fn must_preempt(&self, unit: UnitId, rival: UnitId) -> bool {
        let set = self.set;
        let [pool, rivals_pool] = [unit, rival].map(|it| set.tasks[set.units[it].task].pool);
        set.summary.validation == Validation::AbortsReaders
            && !set.summary.locks()
            && (pool == rivals_pool && set.pools[pool] == ONCE)
            && !(set.attempt(unit).suspends() || set.attempt(rival).suspends())
    }

    /// Returns how long after the unit's job that of a rival can be released, and still be this threat. Under EDF that
    /// has an end, if the rival has to be as urgent.
    fn latest_threat(&self, unit: UnitId, threat: Threat) -> Ticks {
        let (rival, must_be_as_urgent) = match threat {
            Threat::Request(step) | Threat::TakenOver(step) => {
                let rival = self.set.steps[step].unit;
                let can_inherit = matches!(self.set.units[rival].role, Role::Immediate(_));
                (rival, self.set.summary.waiting == Waiting::ForUrgent && !can_inherit)
            }
            Threat::Commit(rival) => (rival, self.must_preempt(unit, rival)),
            Threat::Section(_) | Threat::Endless => return Ticks::UNBOUNDED,
        };
        let [own, other] = [unit, rival].map(|it| self.set.tasks[self.set.units[it].task].deadline);
        let deadlines = own.zip(other).filter(|_| must_be_as_urgent && self.set.scheduling == Scheduling::Edf);
        deadlines.map_or(Ticks::UNBOUNDED, |(own, other)| own - other)
    }

    fn attempts(&self, unit: UnitId) -> Count {
        self.recoveries(unit).retries + ONCE
    }

    /// Returns when a request can be made, or be waiting.
    fn asking(&self, request: StepId) -> Interval {
        Interval { least: self.soonest(request), most: self.estimate.steps[request].grant }
    }

    /// Returns a second bound on the CPU time of a task that is retried: so much for each job, and a demand that has
    /// one more attempt for each event that can abort one. So a seldom rival does not add to every job.
    ///
    /// There is none unless the task has one job at a time, and each of its aborts uses up such an event.
    pub fn work_by_events(&self, id: ActorId) -> Option<(Ticks, Demand)> {
        let task = &self.set.tasks[id];
        let is_retried = task.units.clone().any(|unit| self.recoveries(unit).retries > NEVER);
        if !self.is_detailed || !is_retried || task.copies * task.workers > ONCE {
            return None;
        }
        let (mut each_job, mut restarts) = (Ticks::ZERO, Vec::new());
        for unit in task.units.clone() {
            let OfUnit { aborts: Aborts { by_conflict: _, by_user, by_deadline }, span, .. } =
                self.estimate.units[unit];
            if self.set.units[unit].role != Role::Transaction || by_user + by_deadline > NEVER {
                return None;
            }
            // A window can begin with the rollback after an earlier abort.
            let cost = self.set.attempt(unit).cpu + self.set.units[unit].undo.cpu;
            each_job = each_job + cost;
            self.meter.spend(16 * self.threats[unit].len());
            for threat in &self.threats[unit] {
                let (rival, during, times) = match *threat {
                    Threat::Request(step) => {
                        let rival = self.set.steps[step].unit;
                        (rival, self.asking(step), self.attempts(rival))
                    }
                    Threat::Commit(rival) if self.is_out_of_reach(unit, rival) => continue,
                    Threat::Commit(rival) => {
                        // Otherwise the abort comes when the unit wants to commit.
                        let strikes_at_once = self.set.summary.validation == Validation::AbortsReaders;
                        let delay =
                            Interval { least: Ticks::ZERO, most: if strikes_at_once { Ticks::ZERO } else { span } };
                        (rival, self.commit_interval(rival) + delay, ONCE)
                    }
                    Threat::TakenOver(_) | Threat::Section(_) | Threat::Endless => return None,
                };
                let events = self.events(rival, Cause::Preempted(id), during);
                let events = self.visits(Viewpoint { task: id, start: None }, events, Ticks::UNBOUNDED);
                restarts.push(events.priced_at(cost * times));
            }
        }
        Some((each_job, Demand::Sum(restarts)))
    }

    /// Returns how many attempts of the unit can be aborted for a conflict within a time.
    fn attempts_within(&self, unit: UnitId, time: Ticks) -> Count {
        match self.set.units[unit].transaction.recovery_from(AbortCause::Conflict) {
            Some(Recovery::Rollback(Some(Retry { limit: _, after }))) => {
                let pause = after.as_ref().map(|after| self.set.scale.interval(after).least).unwrap_or_default();
                if pause == Ticks::ZERO { MANY } else { (time + Ticks::ONE).fits(pause) }
            }
            Some(Recovery::Rollback(None) | Recovery::Nothing | Recovery::Compensate { .. }) | None => ONCE,
        }
    }

    /// Returns how many runs of `rival` can be in this interval of their jobs during one run of the unit. Only those
    /// count whose nominal release is at most `due` after that of the unit's job.
    fn meetings(&self, unit: UnitId, rival: UnitId, during: Interval, due: Ticks) -> Count {
        if !self.can_run(rival) {
            return NEVER;
        }
        let task = self.set.units[unit].task;
        let visit = self.events(rival, Cause::Work, during);
        let within = |start, length, due| {
            let window = Window { length: length + Ticks::ONE, offset: Ticks::ZERO, jobs: ONCE };
            self.visits(Viewpoint { task, start }, visit, due).within(window)
        };
        let lag = self.estimate.tasks[task].arrivals.lag;
        let (soonest, assumed) = (self.soonest_starts[unit], &self.estimate.units[unit]);
        let in_timetable =
            within(Some(lag.least + soonest), (assumed.end - soonest).max(Ticks::ZERO) + lag.width(), Ticks::UNBOUNDED);
        within(None, assumed.span, due).min(in_timetable).as_count()
    }

    /// Returns the instants of the rival's jobs as work, each of which takes the tick after it.
    fn events(&self, rival: UnitId, cause: Cause, during: Interval) -> Visit {
        let during = Interval { most: during.most.max(during.least) + Ticks::ONE, ..during };
        Visit { task: self.set.units[rival].task, cause, amount: Ticks::ONE, during }
    }

    /// Returns whether the unit is a transaction, or compensates an abort that can happen.
    pub fn can_run(&self, unit: UnitId) -> bool {
        match self.set.units[unit].role {
            Role::Transaction => true,
            Role::Immediate(owner) | Role::Deferred(owner) => self.recoveries(owner).compensations.contains(&unit),
        }
    }
}
