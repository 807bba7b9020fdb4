//! Makes the task set of a graph. This is the one place of the analysis that reads the attributes of actors, and that
//! matches on the kind of a step.

use std::collections::BTreeMap;

use utran_graph::{
    Action, Activity, Actor, ActorId, Branch, Database, Graph, OnDeadline, Operation, Placement, Preemptability,
    Preemption, ReadLocks, Recovery, Releases, Scheduling, Step as Written, TiVec, Transaction, Wait,
};
use utran_patterns::{Ceilings, Mode, Summary};

use super::{Lock, MajorFrame, Part, Role, Source, Step, StepId, Task, TaskSet, Unit, UnitId};
use crate::timing::ticks::{Interval, MANY, ONCE, Scale, Ticks, count};
use crate::timing::work::Work;

/// Where a walk through a transaction's text has got to.
#[derive(Clone)]
struct Path<'a> {
    /// The steps that lead to the next one.
    ends: Vec<StepId>,
    /// The long locks that every way here has taken on a row that is named.
    held: Vec<Lock<'a>>,
    urgency: i64,
    is_certain: bool,
}

impl<'a> TaskSet<'a> {
    pub fn new(graph: &'a Graph, summary: Summary, scale: Scale) -> Self {
        let Database {
            cpus,
            scheduling,
            preemption,
            undo,
            major_frame,
            context_switch,
            // `add_lingering` asks about this.
            rescheduling: _,
            // These have gone into the priorities, and into the times of the operations.
            ranking: _,
            lock: _,
            concurrency: _,
            read_locks: _,
            isolation: _,
            on_deadlock: _,
            // Only the protocols of real databases heed these, and those are refused.
            level: _,
            deadlock_timeout: _,
            busy_timeout: _,
        } = &graph.database;
        let mut places = Vec::from_iter(graph.actors.iter().map(|actor| (actor.cpu, actor.placement.partition)));
        places.sort_unstable();
        places.dedup();
        let shared = cpus.map_or(MANY, |cpus| count(cpus as usize));
        let frame_of = |partition: Option<usize>| {
            let frame = major_frame.as_ref()?.value;
            let blackouts = graph.partitions[partition?].blackouts(frame).into_iter();
            let blackouts = blackouts.map(|it| Interval { least: scale.ticks(it.start), most: scale.ticks(it.end) });
            Some(MajorFrame { frame: scale.ticks(frame), blackouts: blackouts.collect() })
        };
        let mut set = Self {
            graph,
            summary,
            ceilings: graph.priority_ceilings(summary.reads_lock),
            lock_rules: (summary.ceilings == Ceilings::ByRequest).then(|| graph.lock_rules()),
            scale,
            has_thresholds: graph.has_thresholds(),
            switch: context_switch.map(|time| scale.ticks(time.value)).unwrap_or_default(),
            major_frames: places.iter().map(|(_, partition)| frame_of(*partition)).collect(),
            scheduling: *scheduling,
            is_preemptive: match preemption {
                Preemption::BetweenOperations => false,
                Preemption::Full => true,
            },
            undo: scale.interval(undo).most,
            pools: places.iter().map(|(cpu, _)| if cpu.is_some() { ONCE } else { shared }).collect(),
            tasks: TiVec::new(),
            units: Vec::new(),
            steps: Vec::new(),
        };
        graph.actors.iter().for_each(|actor| set.add_task(actor, &places));
        set.add_queues_of_devices();
        if graph.database.reschedules_lazily() {
            set.add_lingering();
        }
        if set.switch > Ticks::ZERO {
            set.add_switches();
        }
        set.measure_paths();
        if set.steps.iter().any(Step::spins) {
            set.add_spinning();
            set.measure_paths();
        }
        set
    }

    fn add_task(&mut self, actor: &'a Actor, places: &[(Option<i64>, Option<usize>)]) {
        // Modes only leave releases out, and a tolerance only forgives misses. So neither can lengthen a time.
        let Actor {
            copies,
            has_any_number,
            workers,
            queue,
            cpu,
            // An interrupt has its priority, and a logical execution time only changes what is read.
            placement: Placement { partition, budget, preemptability, is_interrupt: _, logical_time: _ },
            releases,
            jitter,
            deadline,
            on_deadline,
            transactions,
            activities,
            modes: _,
            tolerance: _,
            name: _,
            span: _,
            is_sequence: _,
        } = actor;
        let scale = self.scale;
        let first_unit = self.units.len();
        let parts = Vec::from_iter(activities.iter().map(|activity| match &activity.value {
            Activity::Run(position) => Part::Run(self.add_unit(&transactions[*position], Role::Transaction)),
            Activity::Delay(time) => Part::Pause(scale.interval(time)),
        }));
        let units = &self.units[first_unit..];
        let deadline = deadline.map(|deadline| scale.ticks(deadline));
        let reserve = units.iter().map(|unit| unit.undo.cpu).max().unwrap_or_default();
        self.tasks.push(Task {
            actor,
            pool: places.iter().position(|it| *it == (*cpu, *partition)).unwrap_or_default(),
            copies: if *has_any_number { MANY } else { count(*copies) },
            workers: count(*workers),
            queue: count(*queue as usize),
            source: match releases {
                Releases::Timed { offset, gap } => {
                    Source::Timer { offset: scale.interval(offset), gap: gap.as_ref().map(|gap| scale.interval(gap)) }
                }
                Releases::After(leader) => Source::Commits(*leader),
                Releases::Activated(leader) => Source::Steps(*leader),
                Releases::Requested => Source::Requests,
            },
            jitter: jitter.as_ref().map(|jitter| scale.interval(jitter)).unwrap_or_default(),
            deadline,
            expiry: match on_deadline {
                OnDeadline::Continue => None,
                OnDeadline::Abort => deadline,
                OnDeadline::AbortEarly => deadline.map(|deadline| deadline - reserve),
            },
            budget: budget.map(|budget| scale.ticks(budget.time)),
            threshold: self.graph.threshold(actor),
            keeps_its_cpu: match preemptability {
                Preemptability::None => true,
                Preemptability::Full | Preemptability::Cooperative => false,
            },
            parts,
            units: first_unit..self.units.len(),
            lowest: units.iter().map(|unit| unit.priority).min().unwrap_or_default(),
            highest: units.iter().map(|unit| unit.priority).max().unwrap_or_default(),
        });
    }

    /// Adds a unit of the task that is being added, and after it those of its compensations.
    fn add_unit(&mut self, transaction: &'a Transaction, role: Role) -> UnitId {
        let id = self.units.len();
        let writes = if self.summary.has_private_writes() { 0 } else { transaction.writes().count() };
        let first_step = self.steps.len();
        self.units.push(Unit {
            task: self.tasks.next_key(),
            transaction,
            priority: match self.scheduling {
                Scheduling::FixedPriority => transaction.priority,
                Scheduling::Edf | Scheduling::Fifo | Scheduling::RoundRobin => 0,
            },
            role,
            steps: first_step..first_step,
            compensations: Vec::new(),
            undo: Work::on_cpu(self.undo) * count(writes),
        });
        let start = Path { ends: Vec::new(), held: Vec::new(), urgency: self.units[id].priority, is_certain: true };
        self.add_steps(id, &transaction.steps, start);
        self.units[id].steps.end = self.steps.len();
        for handler in &transaction.handlers {
            let compensation = match &handler.recovery {
                Recovery::Compensate { compensation, deferred } => {
                    Some(self.add_unit(compensation, if *deferred { Role::Deferred(id) } else { Role::Immediate(id) }))
                }
                Recovery::Rollback(_) | Recovery::Nothing => None,
            };
            self.units[id].compensations.push(compensation);
        }
        id
    }

    /// Adds a block of steps, and returns those that lead on past its end.
    fn add_steps(&mut self, unit: UnitId, block: &'a [Written], mut path: Path<'a>) -> Vec<StepId> {
        let first = self.steps.len();
        for Written { value: action, .. } in block {
            let id = self.steps.len();
            path.ends.iter().for_each(|end| self.steps[*end].next.push(id));
            let lock = self.lock(unit, action).filter(|lock| !path.held.iter().any(|held| held.covers(lock)));
            path.held.extend(lock.filter(|lock| lock.is_long && lock.access.index.is_some()));
            let raising = lock.filter(|_| self.summary.ceilings == Ceilings::RaiseHolders);
            let ceiling =
                raising.and_then(|it| self.ceilings.least(it.access)).or(lock.and_then(|it| it.rule?.ceiling()));
            let urgency_with_lock = ceiling.into_iter().fold(path.urgency, i64::max);
            let (on_cpu, off_cpu) = match action {
                Action::Begin(takes) | Action::Abort(takes) => (takes.as_ref(), None),
                Action::Commit { takes, waits } => (takes.as_ref(), waits.as_ref().map(|wait| &wait.time)),
                Action::Access(Operation {
                    kind: _,
                    access: _,
                    takes,
                    lock_cost: _,
                    waits,
                    valid_for: _,
                    is_a_probe: _,
                })
                | Action::Buffered(Operation { takes, waits, .. }) => {
                    (Some(takes), waits.as_ref().map(|wait| &wait.time))
                }
                Action::Compute(takes) => (Some(takes), None),
                Action::Delay(time) => (None, Some(time)),
                Action::Pick(_) | Action::Enter(_) | Action::Choose(_) | Action::Confirm(_) | Action::Activate(_) => {
                    (None, None)
                }
            };
            let [on_cpu, off_cpu] = [on_cpu, off_cpu].map(|time| time.map(|time| self.scale.interval(time)));
            self.steps.push(Step {
                unit,
                action,
                lock,
                next: Vec::new(),
                urgency_at_start: path.urgency,
                urgency_with_lock,
                is_certain: path.is_certain,
                block: first,
                work: on_cpu.map(|time| Work::on_cpu(time.most)).unwrap_or_default()
                    + off_cpu.map(|time| Work::suspension(time.most)).unwrap_or_default(),
                rest: Work::default(),
                shortest: on_cpu.into_iter().chain(off_cpu).map(|time| time.least).sum(),
                soonest: if path.ends.is_empty() { Ticks::ZERO } else { Ticks::UNBOUNDED },
            });
            if lock.is_some_and(|lock| lock.is_long) {
                path.urgency = urgency_with_lock;
            }
            path.ends = if action.commits() || action.aborts() { Vec::new() } else { vec![id] };
            if let Action::Choose(branches) = action {
                let fork = Path { is_certain: false, ..path.clone() };
                let possible = branches.iter().filter(|branch| branch.weight > 0);
                path.ends = possible
                    .flat_map(|Branch { weight: _, condition: _, steps }| self.add_steps(unit, steps, fork.clone()))
                    .collect();
                path.is_certain &= !self.steps[id..].iter().any(|step| step.action.commits());
                if path.ends.is_empty() {
                    break;
                }
            }
        }
        path.ends
    }

    fn lock(&self, unit: UnitId, action: &'a Action) -> Option<Lock<'a>> {
        let rule =
            self.lock_rules.as_ref().zip(action.access()).map(|(rules, it)| rules.of(self.units[unit].transaction, it));
        if let Some(access) = action.exclusive_access() {
            return self.summary.writes_lock.then_some(Lock { access, mode: Mode::Exclusive, is_long: true, rule });
        }
        let is_long = match self.units[unit].transaction.read_locks {
            ReadLocks::Long => true,
            ReadLocks::Short => false,
            ReadLocks::None => return None,
        };
        action.read().filter(|_| self.summary.reads_lock).map(|access| Lock {
            access,
            mode: Mode::Shared,
            is_long,
            rule,
        })
    }

    /// Lengthens each use of a device by its queue, in which every other worker can be ahead once.
    fn add_queues_of_devices(&mut self) {
        let uses = self.steps.iter().enumerate().filter_map(|(id, step)| {
            let Wait { time: _, device } = step.action.wait()?;
            Some((id, (*device)?, self.unit_of(id).task))
        });
        let uses = Vec::from_iter(uses);
        let mut longest = vec![BTreeMap::<ActorId, Ticks>::new(); self.graph.devices.len()];
        for &(step, device, task) in &uses {
            let time = longest[device].entry(task).or_default();
            *time = self.steps[step].work.off_cpu.max(*time);
        }
        for (step, device, task) in uses {
            let ahead: Ticks = longest[device].iter().map(|(user, time)| *time * self.rival_workers(task, *user)).sum();
            self.steps[step].work = self.steps[step].work + Work { off_cpu: ahead, length: ahead, ..Work::default() };
        }
    }

    fn measure_paths(&mut self) {
        for id in (0..self.steps.len()).rev() {
            let after = self.steps[id].next.iter().map(|next| self.steps[*next].rest).fold(Work::default(), Work::or);
            self.steps[id].rest = self.steps[id].work + after;
        }
        for id in 0..self.steps.len() {
            let end = self.steps[id].soonest + self.steps[id].shortest;
            for next in self.steps[id].next.clone() {
                self.steps[next].soonest = self.steps[next].soonest.min(end);
            }
        }
    }
}
