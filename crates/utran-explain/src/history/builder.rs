//! Builds the history of a run from the samples of its trace.

mod conflicts;
mod partitions;
mod versions;

use std::collections::{BTreeMap, HashMap, HashSet};

use utran_graph::{AccessKind, Actor, ActorId, Cause, Columns, Graph, Item, ItemNumbers, Transaction};
use utran_patterns::{Legend, Measure, TraceEvent};
use utran_sim::Sample;
use utran_source::Span;

use self::versions::CellVersion;
use super::events::{Payload, controller_events};
use super::{Attempt, ChainHistory, Conflict, ControllerHistory, Entry, History, Interval, Job, JobState, Lock, OPEN};

struct HistoryBuilder<'a> {
    history: History<'a>,
    /// For each copy, this has its actor, its number among that actor's copies, and how many releases it has had.
    copies: Vec<(ActorId, usize, u64)>,
    items: ItemNumbers,
    job_in_slot: HashMap<usize, usize>,
    job_of_worker: HashMap<usize, usize>,
    /// This has the kind and the columns of each step that works on data, by its place in the spec.
    operations: HashMap<Span, (AccessKind, Columns)>,
    /// This has the latest published version of each part of a row that has been written.
    current: HashMap<(Item, usize), usize>,
    /// This has the entries that have confirmed each version.
    confirmations: HashMap<CellVersion, Vec<usize>>,
    /// The next read of these attempts looks past their snapshot.
    reading_latest: HashSet<usize>,
    /// This has the position of each lock that is held, by its item and job.
    held: BTreeMap<(Item, usize), usize>,
    /// This has the item that each waiting job has asked for.
    wanted: BTreeMap<usize, Item>,
    conflicts: HashMap<usize, Option<Conflict>>,
    /// The protocol has announced that this job is its next victim, for this reason.
    announced: Option<(usize, Conflict)>,
    /// Validation has just failed on this item.
    contended: Option<Item>,
    /// For each job that is chosen as a victim, this has the item on which validation had last failed by then.
    blamed: HashMap<usize, Option<Item>>,
}

impl<'a> History<'a> {
    /// Builds the history of a trace. The samples' clocks count `clock_rate` in each of the spec's units of time.
    pub fn of(graph: &'a Graph, legend: &'a Legend, samples: &[Sample], clock_rate: f64, end: f64) -> Self {
        let copies = graph.actors.iter_enumerated();
        let steps = graph.actors.iter().flat_map(Actor::work_units).flat_map(Transaction::all_steps);
        let operations =
            steps.filter_map(|step| step.value.operation().map(|it| (step.span, (it.kind, it.access.columns))));
        let mut builder = HistoryBuilder {
            history: Self {
                graph,
                legend,
                jobs: Vec::new(),
                attempts: Vec::new(),
                versions: Vec::new(),
                published: Vec::new(),
                locks: Vec::new(),
                entries: Vec::new(),
                deadlock: Vec::new(),
                controllers: ControllerHistory::new(graph, legend),
                chains: ChainHistory::default(),
                end,
                samples: samples.len(),
            },
            copies: copies.flat_map(|(id, actor)| (1..=actor.copies).map(move |n| (id, n, 0))).collect(),
            items: graph.item_numbers(),
            job_in_slot: HashMap::new(),
            job_of_worker: HashMap::new(),
            operations: operations.collect(),
            current: HashMap::new(),
            confirmations: HashMap::new(),
            reading_latest: HashSet::new(),
            held: BTreeMap::new(),
            wanted: BTreeMap::new(),
            conflicts: HashMap::new(),
            announced: None,
            contended: None,
            blamed: HashMap::new(),
        };
        for sample in samples {
            builder.record(sample, clock_rate);
        }
        builder.mark_closed_partitions();
        builder.history
    }
}

impl HistoryBuilder<'_> {
    /// Adds one sample. One that makes no sense is skipped, since a user's own patterns may record anything.
    fn record(&mut self, &Sample { series, index, time: detail, at }: &Sample, clock_rate: f64) -> Option<()> {
        use TraceEvent::*;
        let graph = self.history.graph;
        let who = index as usize;
        let number = detail as usize;
        let time = at / clock_rate;
        if series == Measure::Contended as u32 {
            self.contended = self.items.item(who);
        }
        let (event, origin) = self.history.legend.trace_event(series)?;
        let payload = Payload::of(event);
        let job = match payload {
            Payload::Controllers => {
                let entries_before = self.history.entries.len();
                return self.history.controllers.record((event, origin), (who, detail as i64), time, entries_before);
            }
            Payload::Stamp => {
                let History { chains, jobs, legend, .. } = &mut self.history;
                let detail = if event == PassesStamp { detail } else { detail / clock_rate };
                return chains.record((graph, legend, jobs), (event, origin), (who, detail), time);
            }
            Payload::NewJob => self.new_job(who, number, time)?,
            Payload::Slot => *self.job_in_slot.get(&number)?,
            Payload::WorkerAndSlot => {
                let job = *self.job_in_slot.get(&number)?;
                self.job_of_worker.insert(who, job);
                job
            }
            Payload::WorkerAndWinner => {
                let victim = *self.job_of_worker.get(&who)?;
                let winner = *self.job_of_worker.get(&number)?;
                self.announced = self.announced_conflict(event, victim, winner).map(|conflict| (victim, conflict));
                return Some(());
            }
            Payload::WorkerAndItem | Payload::WorkerAndLimit | Payload::Worker => *self.job_of_worker.get(&who)?,
        };
        // The concurrency control records a lock, and the step that has asked for it is the one that the job is in.
        let step = self.history.jobs[job].intervals.last().and_then(|interval| interval.origin);
        let origin = if matches!(event, Shares | Locks) { step } else { origin };
        let item = if payload == Payload::WorkerAndItem { Some(self.items.item(number)?) } else { None };
        let detail = if payload == Payload::WorkerAndLimit { detail / clock_rate } else { detail };
        if event == Begins {
            self.begin(job, number, time)?;
        }
        let attempt = self.history.jobs[job].attempts.last().copied();
        let operation = origin.and_then(|span| self.operations.get(&span)).copied();
        let entry = Entry { time, event, job, attempt, item, operation, detail, origin };
        self.update_job(entry, who);
        self.update_intervals(entry);
        self.update_locks(entry);
        self.update_attempt(entry);
        self.history.entries.push(entry);
        Some(())
    }

    fn new_job(&mut self, copy: usize, slot: usize, nominal: f64) -> Option<usize> {
        let (actor, copy, releases) = self.copies.get_mut(copy.checked_sub(1)?)?;
        *releases += 1;
        self.history.jobs.push(Job { actor: *actor, copy: *copy, number: *releases, nominal, ..Job::default() });
        self.job_in_slot.insert(slot, self.history.jobs.len() - 1);
        Some(self.history.jobs.len() - 1)
    }

    fn begin(&mut self, job: usize, unit: usize, began: f64) -> Option<()> {
        let History { legend, jobs, attempts, published, .. } = &mut self.history;
        let unit = legend.units.get(unit.checked_sub(1)?)?;
        let snapshot = published.len();
        jobs[job].attempts.push(attempts.len());
        attempts.push(Attempt {
            job,
            unit,
            began,
            snapshot,
            ended: None,
            last_entry: None,
            abort: None,
            writes_stand: false,
            reads: Vec::new(),
            writes: Vec::new(),
        });
        Some(())
    }

    fn update_job(&mut self, Entry { time, event, job, .. }: Entry, worker: usize) {
        let job = &mut self.history.jobs[job];
        match event {
            TraceEvent::IsReleased => job.released = Some(time),
            TraceEvent::Starts => job.started = Some((time, worker)),
            TraceEvent::Misses => job.missed = Some(time),
            TraceEvent::IsSkipped | TraceEvent::IsDropped | TraceEvent::Expires | TraceEvent::Ends => {
                job.ended = Some((time, event))
            }
            _ => {}
        }
    }

    fn update_intervals(&mut self, Entry { time, event, job, attempt, item, detail, origin, .. }: Entry) {
        use TraceEvent::*;
        let is_aborted = attempt.is_some_and(|attempt| self.history.attempts[attempt].abort.is_some());
        let device = (detail as usize).checked_sub(1);
        let state = match event {
            IsDue => Some(JobState::Jitter),
            IsHeld => Some(JobState::Held),
            IsReady => Some(JobState::Ready),
            IsPreempted => Some(JobState::Preempted),
            Runs => Some(if is_aborted { JobState::Undoing } else { JobState::Running }),
            IsBlocked => self.wanted.get(&job).copied().or(item).map(JobState::Blocked),
            Spins => item.map(JobState::Spinning),
            SwitchesIn => Some(JobState::Switching),
            // A user's protocol may move a waiter from one item to another.
            Queues
                if self.history.jobs[job]
                    .intervals
                    .last()
                    .is_some_and(|last| matches!(last.state, JobState::Blocked(old) if Some(old) != item)) =>
            {
                item.map(JobState::Blocked)
            }
            Delays => Some(JobState::Delayed),
            AwaitsDevice => device.map(JobState::AwaitingDevice),
            UsesDevice => Some(JobState::UsingDevice(device)),
            IsServed | Starts | Aborts => Some(JobState::Waiting),
            Ends | IsSkipped | IsDropped | Expires => None,
            IsReleased
            | Misses
            | Begins
            | Commits
            | IsCondemned
            | Compensates
            | Undoes
            | Recovers
            | GivesUp
            | Enters
            | Addresses
            | TakesSnapshot
            | ReadsLatest
            | Reads
            | Writes
            | Queues
            | Shares
            | Locks
            | Unlocks
            | IsDeadlocked
            | DiesFor
            | IsWoundedBy
            | IsOutrankedBy
            | IsStale
            | IsInconsistent
            | IsUnrecovered
            | Overruns
            | OverrunsBudget
            | Confirms
            | Samples
            | PassesStamp
            | IsTooOld
            | WaitsTooLong
            | controller_events!() => return,
        };
        let intervals = &mut self.history.jobs[job].intervals;
        intervals.pop_if(|last| last.to == OPEN && last.from == time);
        if let Some(last) = intervals.last_mut().filter(|last| last.to == OPEN) {
            last.to = time;
        }
        intervals.extend(state.map(|state| Interval { from: time, to: OPEN, state, origin, attempt }));
    }

    fn update_locks(&mut self, Entry { time, event, job, item, .. }: Entry) {
        match (event, item) {
            (TraceEvent::Queues, Some(item)) => {
                self.wanted.insert(job, item);
            }
            (TraceEvent::Shares | TraceEvent::Locks | TraceEvent::Unlocks, Some(item)) => {
                let locks = &mut self.history.locks;
                if let Some(old) = self.held.remove(&(item, job)) {
                    locks[old].to = time;
                }
                if event != TraceEvent::Unlocks {
                    self.wanted.remove(&job);
                    self.held.insert((item, job), locks.len());
                    locks.push(Lock { item, job, is_exclusive: event == TraceEvent::Locks, from: time, to: OPEN });
                }
            }
            // A ceiling protocol wakes a waiter without giving it a lock.
            (TraceEvent::IsReady, _) => {
                self.wanted.remove(&job);
            }
            (TraceEvent::IsDeadlocked, _) => {
                self.history.deadlock =
                    self.wait_for_cycle(job, false).or_else(|| self.wait_for_cycle(job, true)).unwrap_or_default();
            }
            (TraceEvent::IsCondemned, _) => {
                let announced = self.announced.take().filter(|(victim, _)| *victim == job).map(|(_, why)| why);
                let conflict = announced.or_else(|| self.conflict_of_locks(job, time));
                self.conflicts.insert(job, conflict);
                self.blamed.insert(job, self.contended);
                self.wanted.remove(&job);
            }
            _ => {}
        }
    }

    fn update_attempt(&mut self, entry @ Entry { time, event, job, detail, .. }: Entry) -> Option<()> {
        let attempt = entry.attempt?;
        let is_private = self.history.legend.protocol.summary.has_private_writes();
        let position = self.history.entries.len();
        if matches!(event, TraceEvent::Commits | TraceEvent::Aborts) {
            let ended = &mut self.history.attempts[attempt];
            ended.ended = Some(time);
            ended.last_entry = Some(position);
        }
        match event {
            TraceEvent::TakesSnapshot => self.history.attempts[attempt].snapshot = self.history.published.len(),
            TraceEvent::ReadsLatest => _ = self.reading_latest.insert(attempt),
            TraceEvent::Reads => self.read(attempt, entry)?,
            TraceEvent::Writes => self.write(attempt, entry)?,
            TraceEvent::Confirms => self.confirm(entry.item?)?,
            TraceEvent::Commits => {
                let committed = &mut self.history.attempts[attempt];
                committed.writes_stand = true;
                if is_private {
                    for version in committed.writes.clone() {
                        self.publish(version);
                    }
                }
            }
            TraceEvent::Aborts => {
                let cause = *Cause::ALL.get((detail as usize).checked_sub(1)?)?;
                let of_locks = self.conflicts.remove(&job).flatten();
                let blamed = self.blamed.remove(&job).flatten();
                let conflict = of_locks.or_else(|| self.invalidation(attempt, blamed?));
                let conflict = conflict.filter(|_| cause == Cause::Conflict);
                self.history.attempts[attempt].abort = Some((cause, conflict));
            }
            TraceEvent::Compensates => self.history.attempts[attempt].writes_stand = !is_private,
            TraceEvent::Undoes => self.undo(attempt, time)?,
            _ => {}
        }
        Some(())
    }
}
