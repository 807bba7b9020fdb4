//! Takes the runs of a group, one after another.

use super::judge::{Finding, Judge, Kind};
use super::{Group, Observation};
use crate::flows::Integration;
use crate::run::Run;
use crate::{Move, Problem, RunError};

/// The most steps that a run may take if no time bounds it.
const MAX_UNBOUNDED_STEPS: u64 = 100_000_000;
/// The number of steps that a step of integration counts as, since it takes about as long as those.
const TICK: u64 = 10;
/// The ticks after which the engine is told of more work. It counts only steps when it decides whether machine code
/// would pay.
const TICKS_BETWEEN_WARM_UPS: u64 = 64;
const STEPS_BETWEEN_CHECKS: u64 = 1 << 10;
/// So many steps must take more than this share of the time that is left, or the run would never end.
const CRAWL: (u64, f64) = (1 << 23, 1e-7);

/// Observes the runs of a [`Group`] on one thread. It reuses its memory from one run to the next.
pub struct Observer<'a> {
    direct: Option<Run<'a>>,
    /// The stepwise run, which is made when it is first needed.
    stepwise: Option<Run<'a>>,
    monitors: Monitors<'a>,
}

/// The judge of each member, and what each has found.
struct Monitors<'a> {
    group: &'a Group,
    judges: Vec<Judge<'a>>,
    /// The members that are still undecided.
    open: Vec<usize>,
    found: Vec<Option<Result<Observation, RunError>>>,
}

impl<'a> Observer<'a> {
    pub fn new(group: &'a Group) -> Self {
        let judges = group.tasks.iter().map(Judge::new).collect();
        let monitors = Monitors { group, judges, open: Vec::new(), found: vec![None; group.members.len()] };
        Self { direct: group.direct.as_ref().map(Run::new), stepwise: None, monitors }
    }

    /// Takes the run with this number until it has decided each member that is `wanted`, which has a flag for each of
    /// [`Group::members`]. Returns the number of steps that took, or `None` if `stop` said so first.
    ///
    /// Then [`Self::take`] gives the observations.
    pub fn observe(&mut self, seed: u64, number: u64, wanted: &[bool], stop: &dyn Fn() -> bool) -> Option<u64> {
        let monitors = &mut self.monitors;
        // Only a run that is taken step by step can tell which members an error harms.
        if let Some(run) = &mut self.direct
            && let Ok(has_ended) = run.simulate(seed, number, stop, &mut |_| {})
        {
            for (((found, task), seen), wanted) in
                monitors.found.iter_mut().zip(&monitors.group.tasks).zip(&run.seen).zip(wanted)
            {
                let is_seen = seen.is_some_and(|seen| seen.time <= task.end);
                *found = wanted.then(|| Ok(Observation::Truth(is_seen == matches!(task.kind, Kind::Eventually))));
            }
            return has_ended.then(|| run.steps());
        }
        let run = self.stepwise.get_or_insert_with(|| Run::new(&monitors.group.stepwise));
        let outcome = run.attempt(seed, number, stop, |run| monitors.follow(run, wanted, stop, &mut |_| {}));
        monitors.close(outcome).then(|| run.steps())
    }

    /// Takes a run until it has decided every member or `stop` says so, and passes each of its moves to `on_move`.
    /// Returns whether it got that far, or the error that kept it from that.
    pub fn replay(
        group: &'a Group,
        (seed, number): (u64, u64),
        stop: &dyn Fn() -> bool,
        on_move: &mut dyn FnMut(Move),
    ) -> Result<bool, RunError> {
        let mut run = Run::new(&group.stepwise);
        let mut this = Self::new(group);
        let mut hand_on = |run: &mut Run| {
            let moves = run.machine.take_moves().unwrap_or_default();
            moves.into_iter().for_each(|taken| on_move(Move { time: taken.time / group.stretch, ..taken }));
            run.machine.keep_moves(Vec::new());
        };
        hand_on(&mut run);
        let wanted = vec![true; group.members.len()];
        let outcome = run.attempt(seed, number, stop, |run| this.monitors.follow(run, &wanted, stop, &mut hand_on));
        hand_on(&mut run);
        let has_ended = this.monitors.close(outcome);
        (0..wanted.len()).find_map(|member| this.take(member)?.err()).map_or(Ok(has_ended), Err)
    }

    /// Returns what the last run showed of the member at this position in [`Group::members`]. It is `None` if that
    /// member was not wanted, or has been taken.
    ///
    /// An error in the model is given to each member that was undecided by then. One in a query, such as an index out
    /// of range, is given to that member alone, and has no `place`.
    pub fn take(&mut self, member: usize) -> Option<Result<Observation, RunError>> {
        let found = self.monitors.found.get_mut(member)?.take()?;
        Some(found.map_err(|error| RunError { time: error.time / self.monitors.group.stretch, ..error }))
    }
}

impl Monitors<'_> {
    /// Follows a run, and returns whether all was decided before `stop` said so. `pause` is called whenever `stop` is.
    fn follow(
        &mut self,
        run: &mut Run,
        wanted: &[bool],
        stop: &dyn Fn() -> bool,
        pause: &mut dyn FnMut(&mut Run),
    ) -> Result<bool, RunError> {
        self.found.fill(None);
        self.open.clear();
        self.open.extend((0..self.judges.len()).filter(|&member| wanted.get(member) == Some(&true)));
        self.judges.iter_mut().for_each(Judge::begin);
        let mut integration = Integration::new(&self.group.dynamics);
        let mut steps = 0;
        let mut turns = 0;
        let mut ticks = 0;
        let mut milestone = 0.0;
        self.ask(|judge| judge.see_state(run, steps))?;
        while !self.open.is_empty() {
            integration.settle(run)?;
            let due = run.next_step()?;
            let tick = integration.next_tick;
            if due.min(tick) > run.now() {
                self.ask(|judge| judge.see_delay(run, due.min(tick)))?;
            }
            if self.open.is_empty() {
                break;
            } else if tick < due {
                run.pass_time(tick);
                ticks += 1;
                if ticks % TICKS_BETWEEN_WARM_UPS == 0 {
                    run.warm_up(stop);
                }
                self.ask(|judge| judge.see_state(run, steps))?;
            } else if step(run, &mut integration)? && !self.is_midway(run)? {
                steps += 1;
                self.ask(|judge| judge.see_state(run, steps))?;
            }
            turns += 1;
            if turns % STEPS_BETWEEN_CHECKS == 0 {
                pause(run);
                if stop() {
                    return Ok(false);
                }
                let progress = (turns % CRAWL.0 == 0).then(|| run.now() - std::mem::replace(&mut milestone, run.now()));
                self.ensure_progress(run, turns + (TICK - 1) * ticks, progress)?;
            }
        }
        Ok(true)
    }

    /// Ends a run. An error goes to each member that it has left undecided.
    fn close(&mut self, outcome: Result<bool, RunError>) -> bool {
        if let Err(error) = &outcome {
            for member in self.open.drain(..) {
                self.found[member] = Some(self.judges[member].salvage(error).ok_or_else(|| error.clone()));
            }
        }
        outcome.unwrap_or(true)
    }

    #[inline(always)]
    fn ask(&mut self, mut look: impl FnMut(&mut Judge) -> Finding) -> Result<(), RunError> {
        for position in (0..self.open.len()).rev() {
            let member = self.open[position];
            match look(&mut self.judges[member]).transpose() {
                None => {}
                Some(Err(error)) if error.problem == Problem::Interrupted => return Err(error),
                found => self.found[self.open.swap_remove(position)] = found,
            }
        }
        Ok(())
    }

    fn is_midway(&self, run: &mut Run) -> Result<bool, RunError> {
        self.group.midway.map_or(Ok(false), |probe| Ok(run.probe(probe, run.now())? != 0))
    }

    /// Fails the members whose bound the run will never reach. `progress` is the time that the last many steps took,
    /// whenever that many have been taken.
    #[cold]
    fn ensure_progress(&mut self, run: &Run, work: u64, progress: Option<f64>) -> Result<(), RunError> {
        self.ask(|Judge { task, .. }| {
            if task.end.is_finite() {
                let crawls = progress.is_some_and(|progress| progress < CRAWL.1 * (task.end - run.now()));
                return if crawls { Err(run.error(Problem::Crawl)) } else { Ok(None) };
            }
            // A query may ask for more steps than that, and then lost races come on top of them.
            let most = MAX_UNBOUNDED_STEPS + 4 * task.max_steps.unwrap_or(0);
            if work >= most { Err(run.error(Problem::Unbounded)) } else { Ok(None) }
        })
    }
}

#[inline]
fn step(run: &mut Run, integration: &mut Integration) -> Result<bool, RunError> {
    match run.step() {
        Err(error) if error.problem == Problem::TimeLock && integration.resample_guards(run)? => Ok(false),
        outcome => outcome,
    }
}
