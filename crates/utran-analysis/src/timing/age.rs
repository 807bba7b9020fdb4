//! Bounds on the age of the version that a read sees.
//!
//! An item stays fresh only if some step is sure to write it in every job of a task that keeps coming. Through derived
//! data the ages add up along the chain, as in Davare et al. (DAC 2007), less what is known of when each step happens.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};

use utran_graph::{Access, AccessKind, ActorId, Consistency, DataId, Scheduling, TiVec};

use super::analysis::Analysis;
use super::demand::{Bound, Cause};
use super::estimate::OfStep;
use super::locks::Facts;
use super::tasks::{Role, Source, StepId, UnitId};
use super::ticks::{Interval, NEVER, ONCE, Ticks};

/// A chain of derived data is followed through at most this many writers.
const MAX_CHAIN: usize = 200;
/// Of the steps that are sure to write one row, this many are tried for a read: those of its own job, and then others.
const MAX_SURE_WRITES: usize = 8;
/// Relating two steps takes about as long as adding up this many charges.
const WORK_OF_PAIR: usize = 64;

pub struct Ages<'a> {
    analysis: &'a Analysis<'a>,
    writes: TiVec<DataId, Vec<(StepId, &'a Access)>>,
    modes: BTreeSet<usize>,
    /// The age at each read that has been asked for. It is `None` while it is being worked out.
    known: RefCell<BTreeMap<StepId, Option<Bound>>>,
    /// How old the version of each write that has been asked for can be when others first see it.
    published: RefCell<BTreeMap<StepId, Bound>>,
    /// For each step, the sum of the spans of those before it that have a bound, and the number of those that have
    /// none.
    spans_before: Vec<(i128, usize)>,
    depth: Cell<usize>,
}

impl<'a> Ages<'a> {
    pub fn new(analysis: &'a Analysis<'a>) -> Self {
        let set = analysis.set;
        let mut writes = TiVec::from(vec![Vec::new(); set.graph.data.len()]);
        for (id, step) in set.steps.iter().enumerate().filter(|(_, step)| analysis.can_run(step.unit)) {
            step.action.renewed().into_iter().for_each(|access| writes[access.data].push((id, access)));
        }
        let mut spans_before = vec![(0, 0)];
        for (step, OfStep { span, .. }) in analysis.estimate.steps.iter().enumerate() {
            let (sum, unbounded) = spans_before[step];
            spans_before.push(if span.is_bounded() {
                (sum + i128::from(span.0), unbounded)
            } else {
                (sum, unbounded + 1)
            });
        }
        let (known, published) = Default::default();
        Self { analysis, writes, modes: set.possible_modes(), known, published, spans_before, depth: 0.into() }
    }

    /// Returns a bound on the age of what a step has read, when it ends.
    pub fn at_read(&self, read: StepId, access: &Access) -> Bound {
        if let Some(known) = self.known.borrow().get(&read) {
            return known.clone().unwrap_or_else(|| Bound::unbounded(Cause::OldVersion(access.data)));
        }
        // What a probe finds stale is not used.
        if let Some(limit) =
            self.analysis.set.steps[read].action.operation().filter(|it| it.is_a_probe).and_then(|it| it.valid_for)
        {
            return Bound::of(Cause::Probe(access.data), self.analysis.set.scale.ticks(limit));
        }
        if self.depth.get() > MAX_CHAIN || self.analysis.meter.is_spent() {
            return Bound::unbounded(Cause::Effort);
        }
        self.known.borrow_mut().insert(read, None);
        self.depth.set(self.depth.get() + 1);
        let age = self.by_writers(read, access).min(Bound::of(Cause::Start, self.last_instant(read)));
        self.depth.set(self.depth.get() - 1);
        self.known.borrow_mut().insert(read, Some(age.clone()));
        age
    }

    /// Returns a bound on how far apart the versions of two items are that one attempt of the unit reads.
    pub fn apart(&self, unit: UnitId, Consistency { items: [x, y], within: _ }: &Consistency) -> Bound {
        let set = self.analysis.set;
        let reads = set.units[unit].steps.clone().filter_map(|step| Some((step, set.steps[step].action.read()?)));
        let reads = Vec::from_iter(reads.filter(|(_, access)| access.may_touch(*x) || access.may_touch(*y)));
        let mut apart = Bound::default();
        for (nth, &(second, later)) in reads.iter().enumerate() {
            self.analysis.meter.spend(WORK_OF_PAIR * nth);
            if self.analysis.meter.is_spent() {
                return Bound::unbounded(Cause::Effort);
            }
            let is_pair = |(_, earlier): &&(StepId, &Access)| {
                earlier.may_touch(*x) && later.may_touch(*y) || earlier.may_touch(*y) && later.may_touch(*x)
            };
            // One scan can read both.
            let is_scan = set.steps[second].action.operation().is_some_and(|it| it.kind == AccessKind::Scan);
            for &(first, earlier) in reads[..nth + usize::from(is_scan)].iter().filter(is_pair) {
                let aged = self.at_read(first, earlier).plus(&self.carried(first, second));
                apart = apart.max(aged).max(self.at_read(second, later));
            }
        }
        apart
    }

    fn by_writers(&self, read: StepId, access: &Access) -> Bound {
        let analysis = self.analysis;
        analysis.meter.spend(WORK_OF_PAIR * self.writes[access.data].len());
        let writes =
            Vec::from_iter(self.writes[access.data].iter().copied().filter(|(_, it)| it.shares_a_value_with(access)));
        // Without locks, a rollback can put an old version back over another job's newer one.
        let summary = analysis.set.summary;
        let rolls_back = |(write, _): &(StepId, _)| analysis.recoveries(analysis.set.steps[*write].unit).rolls_back;
        if !summary.writes_lock && !summary.has_private_writes() && writes.iter().any(rolls_back) {
            return Bound::unbounded(Cause::OldVersion(access.data));
        }
        // Each row has the writes that name it, and those that leave their row to chance can be on any.
        let mut of_rows = BTreeMap::<i64, Vec<StepId>>::new();
        let (named, by_chance): (Vec<_>, Vec<_>) = writes.into_iter().partition(|(_, it)| it.row_count() == 1);
        named.into_iter().for_each(|(write, it)| of_rows.entry(*it.rows.start()).or_default().push(write));
        let no_writer = Bound::unbounded(Cause::NoWriter(access.data));
        if of_rows.len() as i64 != access.row_count() {
            return no_writer;
        }
        let of_row = |mut writes: Vec<StepId>| {
            analysis.meter.spend(WORK_OF_PAIR * by_chance.len());
            let has_all_columns = |write: StepId| {
                analysis.set.steps[write].action.renewed().is_some_and(|it| it.columns.includes(access.columns))
            };
            let comes_before = |write: StepId| {
                write < read
                    && analysis.set.steps[write].block == analysis.set.steps[read].block
                    && !analysis.set.steps[read].is_certain
                    && analysis.set.steps[write].action.write().is_some()
            };
            let is_seen = |write: &StepId| has_all_columns(*write) && (self.is_sure(*write) || comes_before(*write));
            let mut sure = Vec::from_iter(writes.iter().copied().filter(is_seen));
            sure.sort_by_key(|write| read.wrapping_sub(*write));
            let whole = Vec::from_iter(writes.iter().copied().filter(|it| sure.is_empty() && has_all_columns(*it)));
            let of_units =
                whole.chunk_by(|one, other| analysis.set.steps[*one].unit == analysis.set.steps[*other].unit);
            let alternatives = of_units.take(MAX_SURE_WRITES).filter(|it| self.is_one_sure(it, read));
            writes.extend(by_chance.iter().map(|(write, _)| *write));
            let ages = sure.chunks(1).take(MAX_SURE_WRITES).chain(alternatives).map(|one_of| {
                let by_each = one_of.iter().map(|sure| self.by_writer(read, *sure, one_of, &writes));
                by_each.fold(Bound::default(), Bound::max)
            });
            ages.reduce(Bound::min).unwrap_or_else(|| no_writer.clone())
        };
        of_rows.into_values().map(of_row).fold(Bound::default(), Bound::max)
    }

    /// Returns the age at a read that follows from one write, where each job is sure to make `one_of` some. The version
    /// can also be that of any later write.
    fn by_writer(&self, read: StepId, sure: StepId, one_of: &[StepId], writes: &[StepId]) -> Bound {
        let analysis = self.analysis;
        let writer = analysis.set.unit_of(sure).task;
        let arrivals = analysis.estimate.tasks[writer].arrivals;
        // A snapshot does not see what its own transaction confirms.
        let is_hidden = analysis.set.summary.has_snapshots() && analysis.set.steps[sure].action.confirmed().is_some();
        let is_same_job = writer == analysis.set.unit_of(read).task && sure < read && !is_hidden;
        let last = one_of.iter().copied().max_by_key(|it| self.interval(self.publisher(*it)).most).unwrap_or(sure);
        let since_release = if is_same_job { self.interval(read).most } else { self.since_release(read, last) };
        let since = |step: StepId| match is_same_job && analysis.set.steps[step].unit == analysis.set.steps[read].unit {
            true => self.carried(step, read),
            false => Bound::of(Cause::Refresh(writer), (since_release - self.interval(step).least).max(Ticks::ZERO)),
        };
        let own = self.inputs(sure).map(|(input, access)| self.at_read(input, access).plus(&since(input)));
        let is_in_order = arrivals.each * analysis.set.tasks[writer].copies * analysis.set.tasks[writer].workers
            == ONCE
            && !analysis.may_reorder(writer);
        let others =
            writes.iter().filter(|write| **write != sure || !is_in_order).map(|write| self.when_visible(*write));
        let others = others.reduce(Bound::max).map(|oldest| oldest.plus(&since(sure)));
        let initial = Bound::of(Cause::Start, since_release - arrivals.gap.most + arrivals.offset.most);
        own.chain(others).chain((!is_same_job).then_some(initial)).fold(since(sure), Bound::max)
    }

    /// Returns how long before the end of a read the timer fired for the last job whose write is sure to be seen.
    fn since_release(&self, read: StepId, sure: StepId) -> Ticks {
        let analysis = self.analysis;
        let [reader, writer] = [read, sure].map(|step| analysis.set.unit_of(step));
        // The step whose instant decides which version is seen.
        let choice = if analysis.set.summary.has_snapshots() { reader.steps.start } else { read };
        let until_next =
            analysis.estimate.tasks[writer.task].arrivals.gap.most + self.interval(self.publisher(sure)).most;
        let soonest = self.interval(choice).least - analysis.set.steps[choice].shortest;
        let at_any_phase = until_next + self.between(choice, read) + self.own_span(choice, read);
        let at_any_phase = at_any_phase.min(self.since_release_of_urgent(read, writer.task));
        let phases = analysis.phases(reader.task, writer.task).filter(|_| until_next.is_bounded());
        let release = phases.and_then(|phases| phases.first_from(soonest - until_next));
        release.map_or(at_any_phase, |release| at_any_phase.min(self.interval(read).most - release))
    }

    /// Returns a second bound on [`Self::since_release`], for a more urgent writer on the reader's CPU. That has
    /// finished every job that has arrived whenever the reader is given the CPU (Dürr et al., 2019).
    fn since_release_of_urgent(&self, read: StepId, id: ActorId) -> Ticks {
        let (analysis, set) = (self.analysis, self.analysis.set);
        let (reader, writer, assumed) = (set.unit_of(read), &set.tasks[id], &analysis.estimate.tasks[id]);
        let is_above = set.scheduling == Scheduling::FixedPriority && writer.pool == set.tasks[reader.task].pool;
        let first = (reader.steps.start..read)
            .find(|step| set.steps[*step].work.operations > NEVER && set.steps[*step].is_certain);
        let is_below = |urgency: i64| analysis.keeps_cpu_busy(id, urgency + 1);
        let is_less_urgent = |step: &StepId| {
            is_below(analysis.locks.greatest_urgency(*step).max(set.tasks[reader.task].threshold.unwrap_or(i64::MIN)))
        };
        let dispatches = first.into_iter().chain([read]).filter(|_| is_above && !set.summary.has_snapshots());
        let until_read = dispatches.filter(is_less_urgent).map(|step| {
            let OfStep { span, service, .. } = analysis.estimate.steps[step];
            let (Facts { may_wait, ceiling, .. }, work) = (&analysis.locks.facts[step], set.steps[step].work);
            // This is the time from when the step last has the CPU as the less urgent of the two, until it ends.
            let until_end = match (set.is_preemptive, may_wait) {
                // The writer can preempt it up to its last instant on the CPU.
                (true, _) if is_below(ceiling.greatest) => work.off_cpu,
                // It may have had the CPU only to ask for its lock.
                (_, true) => span,
                // Its lock raises it above the writer, and others can still preempt it.
                (true, false) => service,
                // Nothing can take the CPU from it.
                (false, false) => work.length,
            };
            self.between(step, read) + until_end
        });
        let until_next = assumed.arrivals.gap.most + assumed.arrivals.lag.most + writer.jitter.most;
        until_next + until_read.min().unwrap_or(Ticks::UNBOUNDED)
    }

    /// Returns the time that a `begin` takes, since a snapshot is made at its start.
    fn own_span(&self, choice: StepId, read: StepId) -> Ticks {
        if choice == read { Ticks::ZERO } else { self.analysis.estimate.steps[choice].span }
    }

    /// Returns how old the version of a write can be when others first see it.
    fn when_visible(&self, write: StepId) -> Bound {
        if let Some(known) = self.published.borrow().get(&write) {
            return known.clone();
        }
        let publisher = self.publisher(write);
        let inputs =
            self.inputs(write).map(|(input, access)| self.at_read(input, access).plus(&self.carried(input, publisher)));
        let age = inputs.fold(self.carried(write, publisher), Bound::max);
        self.published.borrow_mut().insert(write, age.clone());
        age
    }

    /// Returns the step by whose end others see a write. For a commit, that is the last in the text.
    fn publisher(&self, write: StepId) -> StepId {
        let set = self.analysis.set;
        if set.summary.has_private_writes() { set.unit_of(write).steps.end - 1 } else { write }
    }

    /// Lists the reads from which the version of a write may be derived. An update is among its own.
    fn inputs(&self, write: StepId) -> impl Iterator<Item = (StepId, &'a Access)> {
        let set = self.analysis.set;
        let inputs = set.steps[write].action.write().map_or(&[][..], |access| &set.graph.data[access.data].inputs);
        let before = (set.unit_of(write).steps.start..=write).filter(|_| !inputs.is_empty());
        self.analysis.meter.spend(WORK_OF_PAIR * (write - set.unit_of(write).steps.start) * inputs.len().min(1));
        let reads = before.filter_map(|step| Some((step, set.steps[step].action.read()?)));
        reads.filter(|(_, read)| inputs.iter().any(|input| input.overlaps(read)))
    }

    fn carried(&self, from: StepId, to: StepId) -> Bound {
        Bound::of(Cause::Carried(self.analysis.set.unit_of(from).task), self.between(from, to))
    }

    /// Returns the longest time from the end of one step to that of a later one in the same attempt.
    fn between(&self, from: StepId, to: StepId) -> Ticks {
        let analysis = self.analysis;
        let [before, after] = [from, to].map(|step| self.spans_before[step + 1]);
        let sum = i64::try_from(after.0 - before.0).ok().filter(|_| after.1 == before.1);
        let steps = sum.map_or(Ticks::UNBOUNDED, Ticks).min(Ticks::UNBOUNDED);
        let lag = analysis.estimate.tasks[analysis.set.unit_of(from).task].arrivals.lag.width();
        let by_instants = self.interval(to).most - self.interval(from).least - lag;
        steps.min(by_instants).min(analysis.estimate.units[analysis.set.steps[from].unit].span).max(Ticks::ZERO)
    }

    /// Returns when the step can end, after the release at the head of its task's chain. The last step in the text
    /// stands for every end of its unit.
    fn interval(&self, id: StepId) -> Interval {
        let analysis = self.analysis;
        let (step, unit) = (&analysis.set.steps[id], analysis.set.unit_of(id));
        let is_last = id + 1 == unit.steps.end;
        let most = if is_last { analysis.estimate.units[step.unit].end } else { analysis.estimate.steps[id].end };
        analysis.estimate.tasks[unit.task].arrivals.lag + Interval { least: analysis.soonest(id) + step.shortest, most }
    }

    /// Returns the time by which the step has ended for good, which has a bound if its timer fires only once.
    fn last_instant(&self, step: StepId) -> Ticks {
        let arrivals = self.analysis.estimate.tasks[self.analysis.set.unit_of(step).task].arrivals;
        if arrivals.gap.least.is_bounded() { Ticks::UNBOUNDED } else { arrivals.offset.most + self.interval(step).most }
    }

    /// Returns whether each release at the head of the step's chain leads to this step, in an attempt that commits.
    pub fn is_sure(&self, step: StepId) -> bool {
        let set = self.analysis.set;
        set.steps[step].is_certain && self.commits(set.steps[step].unit) && self.keeps_coming(set.unit_of(step).task)
    }

    /// Returns whether each way through their unit takes one of these steps, and each release leads to a commit of that.
    /// The unit must be of another task than the read.
    fn is_one_sure(&self, steps: &[StepId], read: StepId) -> bool {
        let (set, unit) = (self.analysis.set, self.analysis.set.unit_of(steps[0]));
        self.analysis.meter.spend(WORK_OF_PAIR * unit.steps.len());
        let mut without = BTreeSet::from([unit.steps.start]);
        while let Some(step) = without.pop_first() {
            if steps.binary_search(&step).is_err() {
                if set.steps[step].action.commits() {
                    return false;
                }
                without.extend(&set.steps[step].next);
            }
        }
        steps.len() <= MAX_SURE_WRITES && unit.task != set.unit_of(read).task && self.is_sure(unit.steps.start)
    }

    fn commits(&self, unit: UnitId) -> bool {
        self.analysis.set.units[unit].role == Role::Transaction && !self.analysis.recoveries(unit).may_fail
    }

    fn keeps_coming(&self, id: ActorId) -> bool {
        let (analysis, task) = (self.analysis, &self.analysis.set.tasks[id]);
        let is_released = match task.source {
            Source::Timer { offset: _, gap } => gap.is_some_and(|gap| gap.most.is_bounded()),
            Source::Commits(leader) => {
                self.keeps_coming(leader) && analysis.set.tasks[leader].units.clone().any(|unit| self.commits(unit))
            }
            Source::Steps(leader) => analysis.set.activations(leader, id).any(|step| self.is_sure(step)),
            Source::Requests => false,
        };
        let is_in_every_mode = self.modes.iter().all(|mode| task.actor.is_released_in(*mode));
        is_released && is_in_every_mode && !analysis.may_overflow(id) && !analysis.may_expire(id)
    }
}
