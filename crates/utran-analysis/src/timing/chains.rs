//! Bounds on the times of cause-effect chains.
//!
//! From a job of the last stage, a walk goes back to the last job of each stage before it whose write it is sure to
//! see. Where nothing is known of the phases, that gives the bounds of Dürr et al. (2019), or less. Where every stage
//! keeps to a timetable, the walk is also made from each job of a hyperperiod, as in Becker et al. (RTCSA 2016).
//!
//! Unless it says otherwise, a time counts from the release of the timer at the head of its task's chain of `after`.

use utran_graph::{ActorId, Chain, Latency, Scheduling, Stage};

use super::age::Ages;
use super::analysis::Analysis;
use super::demand::{Bound, Cause};
use super::releases::Arrivals;
use super::tasks::{Role, Source, StepId};
use super::ticks::{NEVER, ONCE, Ticks, hyperperiod};

/// The walks through a hyperperiod take at most this many steps.
const MAX_STEPS: i64 = 4_000_000;

/// What is known of the jobs of one stage.
struct Hop {
    task: ActorId,
    arrivals: Arrivals,
    /// Whether a job passes on what the job before it has read, since it writes before it reads.
    lags_a_job: bool,
    /// The soonest instant at which a job takes the input that it is sure to pass on, and at which it takes any.
    takes: Ticks,
    first_takes: Ticks,
    /// By this instant a job's output is there, and none of its outputs comes later.
    gives: Ticks,
    link: Link,
}

/// Which job of the stage before a job is sure to have its input from.
#[derive(Clone, Copy)]
enum Link {
    /// It is the job of the same release, or the one before that.
    SameRelease { is_previous: bool },
    /// It is the last one that was released more than `lead` before this one, or exactly that long if `is_in_time`.
    Buffer { lead: Ticks, is_in_time: bool },
}

pub struct Chains<'a> {
    analysis: &'a Analysis<'a>,
    ages: &'a Ages<'a>,
}

impl<'a> Chains<'a> {
    pub fn new(analysis: &'a Analysis<'a>, ages: &'a Ages<'a>) -> Self {
        Self { analysis, ages }
    }

    pub fn bound(&self, chain: &Chain, latency: Latency) -> Bound {
        let until_next = match latency {
            Latency::Completion => return self.completion(chain),
            Latency::Age => false,
            Latency::Reaction => true,
        };
        match self.hops(chain) {
            Ok(hops) => by_timetable(&hops, until_next).into_iter().fold(at_any_phase(&hops, until_next), Bound::min),
            Err(unsure) => Bound::unbounded(Cause::Unsure(unsure)),
        }
    }

    fn completion(&self, chain: &Chain) -> Bound {
        let assumed = |stage: &Stage| &self.analysis.estimate.tasks[stage.actor];
        let start = assumed(&chain.stages[0]).arrivals.lag;
        // The lag of the first stage is a part of each later one's.
        let of_stage = |stage: &Stage| {
            let until_release = Bound::of(Cause::Leaders, assumed(stage).arrivals.lag.most - start.most);
            let until_release = if start.most.is_bounded() { until_release } else { Bound::unbounded(Cause::Leaders) };
            until_release.plus(&Bound::of(Cause::Carried(stage.actor), assumed(stage).response))
        };
        chain.stages.iter().map(of_stage).fold(Bound::default(), Bound::max)
    }

    /// Describes each stage, or else returns a task that is not sure to pass the chain's data on.
    fn hops(&self, chain: &Chain) -> Result<Vec<Hop>, ActorId> {
        let mut hops = Vec::<Hop>::new();
        let mut last_write = None;
        for (position, stage) in chain.stages.iter().enumerate() {
            let next = chain.stages.get(position + 1);
            let (hop, write) = self.hop(stage, next, hops.last().zip(last_write)).ok_or(stage.actor)?;
            hops.push(hop);
            last_write = Some(write);
        }
        Ok(hops)
    }

    /// Describes one stage, and returns also the step that is sure to pass its data on. `before` has the same for the
    /// stage before it.
    fn hop(&self, stage: &Stage, next: Option<&Stage>, before: Option<(&Hop, StepId)>) -> Option<(Hop, StepId)> {
        let (analysis, set) = (self.analysis, self.analysis.set);
        let (task, assumed) = (&set.tasks[stage.actor], &analysis.estimate.tasks[stage.actor]);
        let Arrivals { lag, each, .. } = assumed.arrivals;
        let logical = task.actor.placement.logical_time.map(|time| set.scale.ticks(time));
        let is_in_time = logical.is_none_or(|time| assumed.response < time);
        if !is_in_time || !assumed.response.is_bounded() || analysis.may_reorder(stage.actor) {
            return None;
        }
        let all =
            || task.units.clone().filter(|unit| analysis.can_run(*unit)).flat_map(|it| set.units[it].steps.clone());
        let own = || all().filter(|step| stage.covers(task.actor, set.unit_of(*step).transaction));
        let passes_on = |step: &StepId| {
            let (action, unit) = (set.steps[*step].action, set.unit_of(*step));
            match (stage.output, next.map(|next| (next.actor, set.tasks[next.actor].source))) {
                (Some(_), _) => stage.covers(task.actor, unit.transaction) && stage.is_served_by(action),
                (None, Some((follower, Source::Steps(_)))) => action.activated() == Some(follower),
                (None, Some(_)) => action.commits(),
                (None, None) => {
                    action.commits()
                        && stage.last_transaction(task.actor).is_some_and(|it| std::ptr::eq(it, unit.transaction))
                }
            }
        };
        // Each way to a commit is one to the end of its unit.
        let is_sure = |step: &StepId| match set.steps[*step].action.commits() {
            true => self.ages.is_sure(set.unit_of(*step).steps.start),
            false => self.ages.is_sure(*step),
        };
        let is_certain = |step: &StepId| self.ages.is_sure(*step) && set.unit_of(*step).role == Role::Transaction;
        let is_an_input = |step: &StepId| match stage.input {
            Some(_) => stage.is_fed_by(set.steps[*step].action),
            None => *step == set.unit_of(*step).steps.start,
        };
        // Any of the steps may make an output or a release, but a reader needs only one that is sure.
        let is_passed_by_any = stage.output.is_none() || next.is_none();
        let write = all().filter(passes_on).rfind(is_sure)?;
        let first_write = if is_passed_by_any { all().find(passes_on)? } else { write };
        let mut reads = own().filter(is_an_input).filter(is_certain);
        let read = reads.clone().rfind(|read| *read <= first_write).or(reads.next_back())?;
        let is_handed_its_own = stage.input.is_none() && stage.output.is_none() && next.is_some();
        let lags_a_job = read > first_write && !is_handed_its_own;

        let end_of = |step: StepId| {
            let unit = set.steps[step].unit;
            let is_in_place = !set.summary.has_private_writes() && analysis.recoveries(unit).aborts == NEVER;
            let is_at_once = is_in_place && !set.steps[step].action.commits();
            lag.most + if is_at_once { analysis.estimate.steps[step].end } else { analysis.estimate.units[unit].end }
        };
        let last_write = if is_passed_by_any { all().filter(passes_on).map(end_of).max()? } else { end_of(write) };
        let is_buffered = logical.is_some() && before.is_none_or(|(writer, _)| writer.task != stage.actor);
        let soonest = |read: StepId| {
            lag.least
                + match () {
                    () if stage.input.is_none() || is_buffered => Ticks::ZERO,
                    () if set.summary.has_snapshots() => analysis.soonest_starts[set.steps[read].unit],
                    () => analysis.soonest(read) + set.steps[read].shortest,
                }
        };
        let (takes, first_takes) = (soonest(read), own().filter(is_an_input).map(soonest).min()?);
        let link = match before {
            Some((writer, written)) if stage.input.is_some() && writer.task == stage.actor => {
                Link::SameRelease { is_previous: written >= read }
            }
            Some((writer, _)) if stage.input.is_some() => self.buffer(writer, stage.actor, takes),
            Some(_) | None => Link::SameRelease { is_previous: false },
        };
        // An aborted write makes an output of what has been committed before.
        let may_take_back =
            next.is_none() && all().filter(passes_on).any(|it| analysis.recoveries(set.steps[it].unit).aborts > NEVER);
        let lags_a_job = lags_a_job || may_take_back && !set.summary.has_private_writes() && stage.output.is_some();
        let is_exact = each == ONCE || !lags_a_job;
        let hop = Hop {
            task: stage.actor,
            arrivals: assumed.arrivals,
            lags_a_job,
            takes,
            first_takes,
            gives: logical.unwrap_or(last_write),
            link,
        };
        (is_exact && !(may_take_back && read > first_write)).then_some((hop, write))
    }

    /// Returns the link through an item between two tasks. The reader takes it no sooner than `takes`.
    fn buffer(&self, writer: &Hop, id: ActorId, takes: Ticks) -> Link {
        let (analysis, set) = (self.analysis, self.analysis.set);
        let [before, reader] = [writer.task, id].map(|it| &set.tasks[it]);
        let [publishes, latches] = [before, reader].map(|it| it.actor.placement.logical_time.is_some());
        let plain = Link::Buffer { lead: writer.gives - takes, is_in_time: publishes && latches };
        // A more urgent writer has finished each job that has arrived when the reader's job first gets the CPU.
        let is_ahead = set.scheduling == Scheduling::FixedPriority
            && before.pool == reader.pool
            && analysis.keeps_cpu_busy(writer.task, reader.highest + 1)
            && !(publishes || latches || set.summary.has_snapshots());
        let arrivals = [writer.arrivals.lag + before.jitter, analysis.estimate.tasks[id].arrivals.lag + reader.jitter];
        let lead = arrivals[0].most - arrivals[1].least;
        let is_by_the_clock = matches!(before.source, Source::Timer { .. }) && arrivals[0].fixed().is_some();
        if is_ahead && lead < writer.gives - takes { Link::Buffer { lead, is_in_time: is_by_the_clock } } else { plain }
    }
}

/// Returns the bound in which each stage just misses a job of the one before. With `until_next`, it is for the time
/// until the output after that.
fn at_any_phase(hops: &[Hop], until_next: bool) -> Bound {
    let (first, last) = (&hops[0], &hops[hops.len() - 1]);
    let gap = |hop: &Hop| Bound::of(Cause::Refresh(hop.task), hop.arrivals.gap.most);
    // This is the longest time from the release of the job that the walk has come to until the output.
    let mut back = Bound::of(Cause::Carried(last.task), last.gives);
    let mut at_the_start = Bound::default();
    if until_next {
        back = back.plus(&gap(last));
    }
    for (position, hop) in hops.iter().enumerate().rev() {
        if hop.lags_a_job {
            back = back.plus(&gap(hop));
        }
        // If there is no such job yet, the output dates from the first sample.
        let until_first_job = hop.arrivals.offset.most - hop.arrivals.gap.most - first.arrivals.offset.least;
        at_the_start = at_the_start.max(back.plus(&Bound::of(Cause::Start, until_first_job)));
        let Some(writer) = position.checked_sub(1).map(|before| &hops[before]) else { break };
        back = match hop.link {
            Link::SameRelease { is_previous: false } => back,
            Link::SameRelease { is_previous: true } => back.plus(&gap(writer)),
            Link::Buffer { lead, .. } => back.plus(&gap(writer)).plus(&Bound::of(Cause::Carried(writer.task), lead)),
        };
    }
    let since = |sample: Ticks| Bound::of(Cause::Carried(first.task), Ticks::ZERO - sample);
    back.plus(&since(first.takes)).max(at_the_start.plus(&since(first.first_takes)))
}

/// Returns the greatest result of the walks from all jobs, if every stage has a fixed offset and a fixed period.
fn by_timetable(hops: &[Hop], until_next: bool) -> Option<Bound> {
    let fixed =
        |hop: &Hop| Some((hop.arrivals.offset.fixed()?.0, hop.arrivals.gap.fixed().filter(|it| it.is_bounded())?.0));
    let timetables = hops.iter().map(fixed).collect::<Option<Vec<_>>>()?;
    let hyperperiod = hyperperiod(timetables.iter().map(|(_, period)| *period))?;
    let longest = Some(at_any_phase(hops, true).time).filter(|time| time.is_bounded())?;
    let settled = timetables.iter().map(|(offset, _)| *offset).max()?.checked_add(longest.0)?;
    let (last, (offset, period)) = (&hops[hops.len() - 1], timetables[hops.len() - 1]);
    let jobs = (settled.checked_add(hyperperiod)? - offset) / period + 1;
    if jobs > MAX_STEPS / hops.len() as i64 {
        return None;
    }
    // This has the release of the job of each stage that an output rests on, from the last stage to the first.
    let walk = |output: i64| {
        let mut release = output;
        hops.iter()
            .zip(&timetables)
            .enumerate()
            .rev()
            .map(|(position, (hop, (_, period)))| (position, hop, *period))
            .map_while({
                let timetables = &timetables;
                move |(position, hop, period)| {
                    let reader = Some(release - if hop.lags_a_job { period } else { 0 })
                        .filter(|it| *it >= timetables[position].0)?;
                    let (offset, period) = timetables[position.saturating_sub(1)];
                    release = match hop.link {
                        Link::SameRelease { is_previous } => reader - if is_previous { period } else { 0 },
                        Link::Buffer { lead, is_in_time } => {
                            let latest = reader - lead.0 - i64::from(!is_in_time);
                            latest - (latest - offset).rem_euclid(period)
                        }
                    };
                    Some(reader)
                }
            })
    };
    let sample = |output: i64| match walk(output).nth(hops.len() - 1) {
        Some(release) => release + hops[0].takes.0,
        None => timetables[0].0 + hops[0].first_takes.0,
    };
    let ahead = if until_next { period } else { 0 };
    // The first reaction is that of the first job, which has none before it.
    let outputs = (-i64::from(until_next)..jobs).map(|job| offset + job * period);
    let worst = outputs.max_by_key(|output| (output - sample(*output), walk(*output).count()))?;
    let releases = Vec::from_iter(walk(worst));
    let waits = releases.windows(2).zip(hops.iter().rev().skip(1));
    let mut bound = Bound::of(Cause::Carried(last.task), last.gives)
        .plus(&Bound::of(Cause::Refresh(last.task), Ticks(ahead + worst - releases.first().unwrap_or(&worst))));
    for (pair, writer) in waits {
        bound = bound.plus(&Bound::of(Cause::Refresh(writer.task), Ticks(pair[0] - pair[1])));
    }
    let rest = Ticks(releases.last().unwrap_or(&worst) - sample(worst));
    Some(
        bound.plus(&Bound::of(
            if releases.len() == hops.len() { Cause::Carried(hops[0].task) } else { Cause::Start },
            rest,
        )),
    )
}
