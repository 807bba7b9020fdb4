//! From what the patterns have told of a run to its history.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};

use utran_graph::{Access, Cause, Graph, Item};
use utran_patterns::{Legend, Measure, TraceEvent};
use utran_sim::Sample;

use super::{Attempt, Conflict, Doing, Entry, History, Job, Lock, OPEN, Rank, Read, Scene, Spell, Version, Waits};

struct Retelling<'a> {
    history: History<'a>,
    /// For each copy: its actor, which copy it is, and its releases so far.
    copies: Vec<(usize, usize, u64)>,
    job_in_slot: HashMap<usize, usize>,
    job_of_worker: HashMap<usize, usize>,
    current: HashMap<Item, usize>,
    /// By item and job.
    held: BTreeMap<(Item, usize), usize>,
    /// By job.
    wanted: BTreeMap<usize, Item>,
    conflicts: HashMap<usize, Option<Conflict>>,
    /// The job that the protocol is about to condemn, with the reason that it has given.
    sentence: Option<(usize, Conflict)>,
    /// The item that validation has just blamed.
    contended: Option<Item>,
    /// For each job that is condemned, the item that was blamed then.
    blamed: HashMap<usize, Option<Item>>,
}

impl<'a> History<'a> {
    /// `clock_rate` is what the samples' clocks count in the spec's unit.
    pub fn of(graph: &'a Graph, legend: &'a Legend, samples: &[Sample], clock_rate: f64, end: f64) -> Self {
        let copies = graph.actors.iter().enumerate();
        let mut retelling = Retelling {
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
                scene: Scene::new(graph, legend),
                end,
                samples: samples.len(),
            },
            copies: copies.flat_map(|(position, actor)| (1..=actor.copies).map(move |n| (position, n, 0))).collect(),
            job_in_slot: HashMap::new(),
            job_of_worker: HashMap::new(),
            current: HashMap::new(),
            held: BTreeMap::new(),
            wanted: BTreeMap::new(),
            conflicts: HashMap::new(),
            sentence: None,
            contended: None,
            blamed: HashMap::new(),
        };
        for sample in samples {
            retelling.hear(sample, clock_rate);
        }
        retelling.history
    }
}

impl Retelling<'_> {
    /// It passes over what makes no sense, since a user's own patterns may tell anything.
    fn hear(&mut self, &Sample { series, index, time: detail, at }: &Sample, clock_rate: f64) -> Option<()> {
        use TraceEvent::*;
        let graph = self.history.graph;
        let who = index as usize;
        let number = detail as usize;
        let time = at / clock_rate;
        if series == Measure::Contended as u32 {
            self.contended = graph.item_at(who.checked_sub(1)?);
        }
        let (what, origin) = self.history.legend.happening(series)?;
        if what.is_of_controllers() {
            return self.history.scene.hear((what, origin), (who, detail as i64), time, self.history.entries.len());
        }
        let job = match what {
            IsDue => self.new_job(who, number, time)?,
            IsReleased | IsSkipped | IsHeld | IsDropped | Expires | Misses => *self.job_in_slot.get(&number)?,
            Starts => *self.job_of_worker.entry(who).insert_entry(*self.job_in_slot.get(&number)?).get(),
            _ => *self.job_of_worker.get(&who)?,
        };
        if matches!(what, DiesFor | IsWoundedBy | IsOutrankedBy) {
            self.sentence = self.ruling(what, job, *self.job_of_worker.get(&number)?).map(|why| (job, why));
            return Some(());
        }
        // The CC manager tells of a lock, and the step that has asked for it is the one that the job is in.
        let step = self.history.jobs[job].spells.last().and_then(|spell| spell.origin);
        let origin = if matches!(what, Shares | Locks) { step } else { origin };
        let has_item = matches!(what, Reads | Writes | Queues | Shares | Locks | Unlocks | IsBlocked);
        let item = if has_item { Some(graph.item_at(number.checked_sub(1)?)?) } else { None };
        let has_limit = matches!(what, IsStale | IsInconsistent | IsUnrecovered | Overruns);
        let detail = if has_limit { detail / clock_rate } else { detail };
        if what == Begins {
            self.begin(job, number, time)?;
        }
        let entry =
            Entry { time, what, job, attempt: self.history.jobs[job].attempts.last().copied(), item, detail, origin };
        self.follow_job(entry, who);
        self.follow_spells(entry);
        self.follow_locks(entry);
        self.follow_attempt(entry);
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
        let reads = Vec::new();
        let writes = Vec::new();
        attempts.push(Attempt {
            job,
            unit,
            began,
            snapshot,
            ended: None,
            last_entry: None,
            abort: None,
            stands: false,
            reads,
            writes,
        });
        Some(())
    }

    fn follow_job(&mut self, Entry { time, what, job, .. }: Entry, worker: usize) {
        let job = &mut self.history.jobs[job];
        match what {
            TraceEvent::IsReleased => job.released = Some(time),
            TraceEvent::Starts => job.started = Some((time, worker)),
            TraceEvent::Misses => job.missed = Some(time),
            TraceEvent::IsSkipped | TraceEvent::IsDropped | TraceEvent::Expires | TraceEvent::Ends => {
                job.ended = Some((time, what))
            }
            _ => {}
        }
    }

    fn follow_spells(&mut self, Entry { time, what, job, attempt, item, detail, origin }: Entry) {
        use TraceEvent::*;
        let is_aborted = attempt.is_some_and(|attempt| self.history.attempts[attempt].abort.is_some());
        let device = (detail as usize).checked_sub(1);
        let doing = match what {
            IsDue => Some(Doing::Jitter),
            IsHeld => Some(Doing::Held),
            IsReady => Some(Doing::Ready),
            IsPreempted => Some(Doing::Preempted),
            Runs => Some(if is_aborted { Doing::Undoing } else { Doing::Running }),
            IsBlocked => self.wanted.get(&job).copied().or(item).map(Doing::Blocked),
            // A user's protocol may move a waiter from one item to another.
            Queues
                if self.history.jobs[job]
                    .spells
                    .last()
                    .is_some_and(|last| matches!(last.doing, Doing::Blocked(old) if Some(old) != item)) =>
            {
                item.map(Doing::Blocked)
            }
            Delays => Some(Doing::Delayed),
            AwaitsDevice => device.map(Doing::AwaitingDevice),
            UsesDevice => Some(Doing::UsingDevice(device)),
            IsServed | Starts | Aborts => Some(Doing::Waiting),
            Ends | IsSkipped | IsDropped | Expires => None,
            _ => return,
        };
        let spells = &mut self.history.jobs[job].spells;
        spells.pop_if(|last| last.to == OPEN && last.from == time);
        spells.last_mut().filter(|last| last.to == OPEN).into_iter().for_each(|last| last.to = time);
        spells.extend(doing.map(|doing| Spell { from: time, to: OPEN, doing, origin, attempt }));
    }

    fn follow_locks(&mut self, Entry { time, what, job, item, .. }: Entry) {
        match (what, item) {
            (TraceEvent::Queues, Some(item)) => drop(self.wanted.insert(job, item)),
            (TraceEvent::Shares | TraceEvent::Locks | TraceEvent::Unlocks, Some(item)) => {
                let locks = &mut self.history.locks;
                self.held.remove(&(item, job)).into_iter().for_each(|old| locks[old].to = time);
                if what != TraceEvent::Unlocks {
                    self.wanted.remove(&job);
                    self.held.insert((item, job), locks.len());
                    locks.push(Lock { item, job, is_exclusive: what == TraceEvent::Locks, from: time, to: OPEN });
                }
            }
            // A ceiling protocol wakes a waiter without giving it a lock.
            (TraceEvent::IsReady, _) => drop(self.wanted.remove(&job)),
            (TraceEvent::IsDeadlocked, _) => {
                self.history.deadlock = self.cycle(job, false).or_else(|| self.cycle(job, true)).unwrap_or_default();
            }
            (TraceEvent::IsCondemned, _) => {
                let told = self.sentence.take().filter(|(victim, _)| *victim == job).map(|(_, why)| why);
                let conflict = told.or_else(|| self.conflict_of_locks(job, time));
                self.conflicts.insert(job, conflict);
                self.blamed.insert(job, self.contended);
                self.wanted.remove(&job);
            }
            _ => {}
        }
    }

    fn follow_attempt(&mut self, entry @ Entry { time, what, job, item, detail, origin, .. }: Entry) -> Option<()> {
        let attempt = entry.attempt?;
        let is_private = self.history.legend.has_private_writes;
        let position = self.history.entries.len();
        if matches!(what, TraceEvent::Commits | TraceEvent::Aborts) {
            let ended = &mut self.history.attempts[attempt];
            ended.ended = Some(time);
            ended.last_entry = Some(position);
        }
        match what {
            TraceEvent::Reads => {
                let version = self.version_seen(attempt, item?);
                self.history.attempts[attempt].reads.push(Read { item: item?, entry: position, time, version, origin });
            }
            TraceEvent::Writes => {
                let version = self.write(attempt, entry)?;
                if !is_private {
                    self.publish(version);
                }
            }
            TraceEvent::Commits => {
                let committed = &mut self.history.attempts[attempt];
                committed.stands = true;
                committed.writes.clone().into_iter().filter(|_| is_private).for_each(|version| self.publish(version));
            }
            TraceEvent::Aborts => {
                let cause = *Cause::ALL.get((detail as usize).checked_sub(1)?)?;
                let of_locks = self.conflicts.remove(&job).flatten();
                let blamed = self.blamed.remove(&job).flatten();
                let conflict = of_locks.or_else(|| self.invalidation(attempt, blamed?));
                let conflict = conflict.filter(|_| cause == Cause::Conflict);
                self.history.attempts[attempt].abort = Some((cause, conflict));
            }
            TraceEvent::Compensates => self.history.attempts[attempt].stands = !is_private,
            TraceEvent::Undoes => {
                let History { attempts, versions, .. } = &mut self.history;
                let newest = *attempts[attempt].writes.iter().rfind(|version| versions[**version].undone.is_none())?;
                versions[newest].undone = Some(time);
                match versions[newest].published?.1 {
                    Some(replaced) => self.current.insert(versions[newest].item, replaced),
                    None => self.current.remove(&versions[newest].item),
                };
            }
            _ => {}
        }
        Some(())
    }

    fn version_seen(&self, attempt: usize, item: Item) -> Option<usize> {
        let History { legend, attempts, versions, .. } = &self.history;
        let own = attempts[attempt].writes.iter().copied().rfind(|own| versions[*own].item == item);
        let is_too_new =
            |version: usize| versions[version].published.filter(|(nth, _)| *nth >= attempts[attempt].snapshot);
        let mut seen = self.current.get(&item).copied();
        while let Some((_, replaced)) = seen.filter(|_| legend.has_snapshots).and_then(is_too_new) {
            seen = replaced;
        }
        own.filter(|_| legend.has_private_writes).or(seen)
    }

    fn write(&mut self, writer: usize, Entry { time, item, origin, .. }: Entry) -> Option<usize> {
        let history = &mut self.history;
        let item = item?;
        let is_input =
            |read: &&Read| history.graph.data[item.data].inputs.iter().any(|input| Access::may_touch(input, read.item));
        let inputs = history.attempts[writer].reads.iter().filter(is_input);
        let input =
            inputs.min_by(|a, b| history.dates_from(a.version).total_cmp(&history.dates_from(b.version))).copied();
        let dates_from = input.map_or(time, |input| history.dates_from(input.version));
        history.attempts[writer].writes.push(history.versions.len());
        history.versions.push(Version {
            item,
            writer,
            written: time,
            entry: history.entries.len(),
            origin,
            input,
            dates_from,
            published: None,
            undone: None,
        });
        Some(history.versions.len() - 1)
    }

    fn publish(&mut self, version: usize) {
        let History { versions, published, .. } = &mut self.history;
        versions[version].published = Some((published.len(), self.current.insert(versions[version].item, version)));
        published.push(version);
    }

    fn holders(&self, item: Item) -> impl Iterator<Item = usize> {
        self.held.range((item, 0)..=(item, usize::MAX)).map(|((_, job), _)| *job)
    }

    fn waiters(&self, item: Item) -> impl Iterator<Item = usize> {
        self.wanted.iter().filter(move |(_, wanted)| **wanted == item).map(|(job, _)| *job)
    }

    /// The shortest one of waiting through a job. `through_queues`, a waiter waits for the others in its queue too.
    fn cycle(&self, start: usize, through_queues: bool) -> Option<Vec<Waits>> {
        let mut paths = VecDeque::from([(start, Vec::<Waits>::new())]);
        let mut reached = HashSet::new();
        while let Some((waiter, path)) = paths.pop_front() {
            let Some(&item) = self.wanted.get(&waiter) else { continue };
            // Two in one queue cannot each be ahead of the other.
            let is_new_queue = through_queues
                && path.last().is_none_or(|last| last.item != item || self.held.contains_key(&(item, waiter)));
            let ahead = self.waiters(item).filter(|_| is_new_queue);
            for holder in self.holders(item).chain(ahead).filter(|holder| *holder != waiter) {
                let longer = [&path[..], &[Waits { waiter, item, holder }]].concat();
                if holder == start {
                    return Some(longer);
                }
                paths.extend(reached.insert(holder).then_some((holder, longer)));
            }
        }
        None
    }

    /// The conflict that a protocol has decided against the victim, and has told of as `what`.
    fn ruling(&self, what: TraceEvent, victim: usize, winner: usize) -> Option<Conflict> {
        let (waiter, holder) = if what == TraceEvent::DiesFor { (victim, winner) } else { (winner, victim) };
        let waits = Waits { waiter, item: *self.wanted.get(&waiter)?, holder };
        Some(match what {
            TraceEvent::DiesFor => Conflict::MayNotWait(waits, Some(Rank::Older)),
            TraceEvent::IsOutrankedBy => Conflict::Evicted(waits, Some(Rank::MoreUrgent)),
            _ if self.held.contains_key(&(waits.item, victim)) => Conflict::Evicted(waits, Some(Rank::Older)),
            _ => Conflict::Overtaken(waits),
        })
    }

    /// The commit of the item that has spoilt an attempt. The victim hears of it only once that is published.
    fn invalidation(&self, victim: usize, item: Item) -> Option<Conflict> {
        let History { legend, attempts, versions, .. } = &self.history;
        let latest = &versions[*self.current.get(&item)?];
        let is_concurrent = latest.published?.0 >= attempts[victim].snapshot;
        (legend.has_private_writes && is_concurrent).then_some(Conflict::Invalid(item, latest.writer))
    }

    /// Why a job is being chosen as a victim, going by who holds and who waits.
    fn conflict_of_locks(&self, victim: usize, now: f64) -> Option<Conflict> {
        let History { entries, deadlock, locks, jobs, attempts, .. } = &self.history;
        let before = entries.iter().rev().find(|entry| entry.what != TraceEvent::Unlocks);
        if before.is_some_and(|entry| entry.what == TraceEvent::IsDeadlocked) {
            let first = deadlock.iter().position(|waits| waits.waiter == victim).unwrap_or(0);
            return Some(Conflict::Deadlock([&deadlock[first..], &deadlock[..first]].concat()));
        }
        let waiting = self.wanted.get(&victim).and_then(|&item| {
            let holder = self.holders(item).chain(self.waiters(item)).find(|other| *other != victim)?;
            Some(Conflict::MayNotWait(Waits { waiter: victim, item, holder }, None))
        });
        let began = attempts[*jobs[victim].attempts.last()?].began;
        let recent = locks.iter().rev().take_while(|lock| lock.from >= began);
        let evicted = recent.filter(|lock| lock.job == victim && lock.to >= now).find_map(|lock| {
            let waiter = self.waiters(lock.item).find(|waiter| *waiter != victim)?;
            Some(Conflict::Evicted(Waits { waiter, item: lock.item, holder: victim }, None))
        });
        let has_just_asked = before.is_some_and(|entry| entry.what == TraceEvent::Queues && entry.job == victim);
        if has_just_asked { waiting.or(evicted) } else { evicted.or(waiting) }
    }
}
