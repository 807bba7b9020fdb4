//! One run, driven by events.
//!
//! UPPAAL SMC lets every process draw a new delay after every step. Uniform and exponential delays stay so when they
//! are known not to have ended yet, so keeping a drawn delay until something that it depends on changes gives runs
//! the same distribution, and a step costs the same however many processes are waiting.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use utran_automata::{Fault, LocationKind};
use utran_exec::random::{RunKey, Stream};
use utran_exec::{
    Choice, Edge, Grid, Limit, Location, Machine, Offer, Program, Routine, Sample, Timing, Watcher, Window,
};

use crate::agenda::{Agenda, COMMITTED, DUE, Rank, STUCK};
use crate::{Horizon, Problem, RunError, Simulator};

/// How many steps may follow each other in one instant: this many, and more for each edge of the model.
const MAX_STEPS_AT_ONCE: u64 = 2_000_000;
const MAX_STEPS_AT_ONCE_AN_EDGE: u64 = 100;
const STEPS_BETWEEN_CHECKS: u64 = 1 << 12;

/// One process takes one edge. A step is a move that leads, and those that follow it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Move {
    pub time: f64,
    pub process: usize,
    pub edge: usize,
    /// How its selects are bound, with the first as the lowest digit.
    pub choice: i64,
    pub leads: bool,
}

/// A goal's coming true.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Sighting {
    pub time: f64,
    /// How many the run had recorded by then.
    pub samples: usize,
}

/// Kept from one run to the next, so that no run allocates.
pub struct Run<'a> {
    program: &'a Program,
    locations: &'a [Location],
    edges: &'a [Edge],
    horizon: Horizon,
    pub machine: Machine<'a>,
    agenda: Agenda,
    /// Processes that need a delay once no process is committed. Some may have moved on since.
    undrawn: Vec<u32>,
    /// Those in urgent locations that found no edge enabled. Any step may change that.
    blocked: Vec<u32>,
    receivers: Vec<Part>,
    /// Goals that the current step may have made true.
    unsure: Vec<u32>,
    timed_ties: i64,
    committed_ties: i64,
    /// For each goal, when it first came true.
    pub seen: Vec<Option<Sighting>>,
    /// Of the run, before those that the machine holds.
    samples_taken: usize,
    pub steps: u64,
    /// Recorded only if this is set.
    pub moves: Option<Vec<Move>>,
}

/// What one process does in a step.
#[derive(Clone, Copy)]
struct Part {
    process: u32,
    edge: u32,
    choice: u32,
}

/// With the process that it happened to.
struct Failure(Option<u32>, Problem);

type Outcome<T = ()> = Result<T, Box<Failure>>;

#[cold]
fn failure(process: u32, problem: impl Into<Problem>) -> Box<Failure> {
    Failure(Some(process), problem.into()).into()
}

fn blame(process: u32) -> impl FnOnce(Box<Fault>) -> Box<Failure> {
    move |fault| failure(process, *fault)
}

impl<'a> Run<'a> {
    pub fn new(Simulator { program, horizon, .. }: &'a Simulator) -> Self {
        Self {
            program,
            locations: &program.locations,
            edges: &program.edges,
            horizon: *horizon,
            machine: Machine::new(program, Grid::new(horizon.time)),
            agenda: Agenda::new(program.first_locations.len()),
            undrawn: Vec::new(),
            blocked: Vec::new(),
            receivers: Vec::new(),
            unsure: Vec::new(),
            timed_ties: 0,
            committed_ties: 0,
            seen: vec![None; program.goals.len()],
            samples_taken: 0,
            steps: 0,
            moves: None,
        }
    }

    /// Whether the run reached its end before `stop` said so. `measure` is given what it records, a part at a time.
    pub fn simulate(
        &mut self,
        seed: u64,
        run: u64,
        stop: &dyn Fn() -> bool,
        measure: &mut dyn FnMut(&[Sample]),
    ) -> Result<bool, RunError> {
        self.start(RunKey::new(seed, run)).and_then(|()| self.finish(stop, measure)).map_err(|failure| {
            let Failure(process, problem) = *failure;
            let location = |process| self.program.position(process, self.machine.location(process)) as usize;
            RunError {
                run,
                time: self.machine.now,
                place: process.map(|process| (process as usize, location(process))),
                problem,
            }
        })
    }

    fn start(&mut self, key: RunKey) -> Outcome {
        self.machine.reset(key);
        self.agenda.clear();
        self.undrawn.clear();
        self.blocked.clear();
        self.seen.fill(None);
        self.samples_taken = 0;
        (self.timed_ties, self.committed_ties, self.steps) =
            (Stream::TimedTies.start(), Stream::CommittedTies.start(), 0);
        for (process, &first) in (0..).zip(&self.program.first_locations) {
            self.arrive(process, &self.locations[first as usize]);
        }
        self.unsure.clear();
        self.unsure.extend(0..self.program.goals.len() as u32);
        self.judge()
    }

    fn finish(&mut self, stop: &dyn Fn() -> bool, measure: &mut dyn FnMut(&[Sample])) -> Outcome<bool> {
        let max_at_once = MAX_STEPS_AT_ONCE + MAX_STEPS_AT_ONCE_AN_EDGE * self.edges.len() as u64;
        let (mut instant, mut steps_before_instant) = (0.0, 0);
        while self.take_steps()? {
            measure(&self.machine.samples);
            self.samples_taken += self.machine.samples.len();
            self.machine.samples.clear();
            if self.machine.now > instant {
                (instant, steps_before_instant) = (self.machine.now, self.steps);
            } else if self.steps - steps_before_instant > max_at_once {
                return Err(Failure(None, Problem::Zeno { busiest: self.busiest()? }).into());
            }
            if stop() {
                return Ok(false);
            }
        }
        if !self.horizon.must_be_quiet {
            self.machine.now = self.machine.grid.snap(self.horizon.time);
        }
        for process in 0..self.program.first_locations.len() as u32 {
            let code = self.program.at_horizon[self.machine.location(process) as usize];
            if !code.is_empty() {
                self.machine.run(code, process).map_err(blame(process))?;
            }
        }
        measure(&self.machine.samples);
        Ok(true)
    }

    /// The processes that move in the next steps, the one that moves most first.
    fn busiest(&mut self) -> Outcome<Vec<usize>> {
        self.moves = Some(Vec::new());
        self.take_steps()?;
        let mut counts = BTreeMap::<_, usize>::new();
        self.moves.take().into_iter().flatten().for_each(|taken| *counts.entry(taken.process).or_default() += 1);
        let mut processes: Vec<_> = counts.keys().copied().collect();
        processes.sort_by_key(|process| Reverse(counts[process]));
        Ok(processes)
    }

    /// Takes some steps, and says whether the run goes on after them.
    #[inline(never)]
    fn take_steps(&mut self) -> Outcome<bool> {
        for _ in 0..STEPS_BETWEEN_CHECKS {
            if !self.agenda.present(COMMITTED).is_empty() {
                self.committed_step()?;
            } else if let Some(process) = self.next_due()? {
                self.timed_step(process)?;
            } else {
                return Ok(false);
            }
            self.steps += 1;
        }
        Ok(true)
    }

    /// Lets time pass until a process is due, unless the horizon comes first.
    #[inline]
    fn next_due(&mut self) -> Outcome<Option<u32>> {
        self.draw_delays()?;
        loop {
            if let Some(due) = (DUE..STUCK).map(|rank| self.agenda.present(rank)).find(|due| !due.is_empty()) {
                return Ok(Some(due[self.machine.key.below(due.len(), &mut self.timed_ties)]));
            }
            match (self.agenda.present(STUCK).first(), self.agenda.next()) {
                (Some(&stuck), _) if self.machine.now < self.horizon.time => {
                    return Err(failure(stuck, Problem::TimeLock));
                }
                (None, Some((_, time))) if time <= self.horizon.time => {
                    self.machine.now = time;
                    self.agenda.advance(time);
                }
                (_, Some((process, _))) if self.horizon.must_be_quiet => {
                    return Err(failure(process, Problem::Unfinished));
                }
                _ => return Ok(None),
            }
        }
    }

    #[inline]
    fn location(&self, process: u32) -> &'a Location {
        &self.locations[self.machine.location(process) as usize]
    }

    #[inline]
    fn timed_step(&mut self, process: u32) -> Outcome {
        if !self.step(process)? {
            self.agenda.remove(process);
            match self.location(process).timing {
                Timing::AtOnce => {
                    self.agenda.add_now(process, STUCK);
                    self.blocked.push(process);
                }
                // Its delay has ended between the windows of two guards.
                _ => self.undrawn.push(process),
            }
        }
        Ok(())
    }

    /// Each committed process that can act is as likely as the next.
    #[inline]
    fn committed_step(&mut self) -> Outcome {
        if !self.program.guests.is_empty() {
            return self.committed_step_with_guests();
        }
        for untried in (1..=self.agenda.present(COMMITTED).len()).rev() {
            let drawn = self.machine.key.below(untried, &mut self.committed_ties);
            if self.step(self.agenda.present(COMMITTED)[drawn])? {
                return Ok(());
            }
            self.agenda.swap(COMMITTED, drawn, untried - 1);
        }
        Err(failure(self.agenda.present(COMMITTED)[0], Problem::TimeLock))
    }

    /// A process that is not committed may act too, if one that is receives from it.
    #[cold]
    fn committed_step_with_guests(&mut self) -> Outcome {
        let is_committed = |this: &Self, process| this.location(process).kind == LocationKind::Committed;
        let guests = self.program.guests.iter().copied().filter(|&guest| !is_committed(self, guest));
        let mut untried: Vec<_> = guests.chain(self.agenda.present(COMMITTED).iter().copied()).collect();
        while !untried.is_empty() {
            let process = untried.swap_remove(self.machine.key.below(untried.len(), &mut self.committed_ties));
            self.machine.offers.clear();
            match self.location(process).choice {
                Choice::None => {}
                Choice::OnlyIf(_, flag) if !self.machine.is_set(process, flag) => {}
                Choice::Only(edge) | Choice::OnlyIf(edge, _) => {
                    self.machine.offers.push(Offer { edge, channel: self.channel(process, edge), value: 0 })
                }
                Choice::Offered(code) => self.collect_offers(process, code)?,
            }
            let mut allowed = Vec::new();
            for offer in std::mem::take(&mut self.machine.offers) {
                self.find_receivers(process, offer.channel)?;
                let mut involved = self.receivers.iter().map(|receiver| receiver.process).chain([process]);
                allowed.extend(involved.any(|process| is_committed(self, process)).then_some(offer));
            }
            self.machine.offers = allowed;
            if let Some(&Offer { edge, channel, value }) = self.machine.any_offer(process) {
                return self.fire(Part { process, edge, choice: value as u32 }, channel);
            }
        }
        Err(failure(self.agenda.present(COMMITTED)[0], Problem::TimeLock))
    }

    /// Whether the process had an enabled edge to take.
    fn step(&mut self, process: u32) -> Outcome<bool> {
        let (edge, channel, choice) = match self.location(process).choice {
            Choice::None => return Ok(false),
            Choice::OnlyIf(_, flag) if !self.machine.is_set(process, flag) => return Ok(false),
            Choice::Only(edge) | Choice::OnlyIf(edge, _) => (edge, self.channel(process, edge), 0),
            Choice::Offered(code) => {
                self.collect_offers(process, code)?;
                let Some(offer) = self.machine.any_offer(process) else { return Ok(false) };
                (offer.edge, offer.channel, offer.value as u32)
            }
        };
        self.fire(Part { process, edge, choice }, channel).map(|()| true)
    }

    #[inline]
    fn channel(&self, process: u32, edge: u32) -> u32 {
        self.machine.number(process, self.edges[edge as usize].channel)
    }

    #[inline(always)]
    fn collect_offers(&mut self, process: u32, code: Routine) -> Outcome {
        self.machine.offers.clear();
        self.machine.run(code, process).map_err(blame(process))
    }

    #[inline(always)]
    fn find_receivers(&mut self, sender: u32, channel: u32) -> Outcome {
        self.receivers.clear();
        if channel == Edge::NO_CHANNEL {
            return Ok(());
        }
        for &process in self.program.listeners(channel).iter().filter(|&&process| process != sender) {
            let location = self.location(process);
            if location.receives_plainly {
                let edge = location.receives.clone().find(|&edge| self.channel(process, edge) == channel);
                self.receivers.extend(edge.map(|edge| Part { process, edge, choice: 0 }));
            } else {
                self.offer_to_receive(process, channel)?;
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn offer_to_receive(&mut self, process: u32, channel: u32) -> Outcome {
        self.machine.offers.clear();
        for edge in self.location(process).receives.clone() {
            let code = self.edges[edge as usize].offer;
            match self.channel(process, edge) {
                Edge::NO_CHANNEL => {
                    self.machine.run(code, process).map_err(blame(process))?;
                    self.machine.offers.retain(|offer| offer.channel == channel);
                }
                other if other != channel => {}
                _ if code.is_empty() => self.machine.offers.push(Offer { edge, channel, value: 0 }),
                _ => self.machine.run(code, process).map_err(blame(process))?,
            }
        }
        if let Some(offer) = self.machine.any_offer(process) {
            self.receivers.push(Part { process, edge: offer.edge, choice: offer.value as u32 });
        }
        Ok(())
    }

    /// All guards see the old state. Then the sender moves, and then the receivers in their order.
    #[inline(always)]
    fn fire(&mut self, sender: Part, channel: u32) -> Outcome {
        self.find_receivers(sender.process, channel)?;
        self.take(sender, true)?;
        for n in 0..self.receivers.len() {
            self.take(self.receivers[n], false)?;
        }
        if self.machine.has_touched() || !self.unsure.is_empty() || !self.blocked.is_empty() {
            self.follow_up()
        } else {
            Ok(())
        }
    }

    /// Looks again at whatever the step may have changed.
    #[inline(never)]
    fn follow_up(&mut self) -> Outcome {
        while let Some(watchers) = self.machine.next_touched() {
            watchers.iter().for_each(|&watcher| self.wake(watcher));
        }
        while let Some(process) = self.blocked.pop() {
            if self.location(process).kind == LocationKind::Urgent {
                self.redraw(process);
            }
        }
        self.judge()
    }

    #[inline(always)]
    fn take(&mut self, Part { process, edge, choice }: Part, leads: bool) -> Outcome {
        let Edge { target, update, .. } = self.edges[edge as usize];
        if let Some(moves) = &mut self.moves {
            let edge = self.program.edge_positions[edge as usize];
            moves.push(Move { time: self.machine.now, process: process as usize, edge, choice: choice.into(), leads });
        }
        if !update.is_empty() {
            self.machine.update(update, process, choice.into()).map_err(blame(process))?;
        }
        let source = self.machine.move_to(process, target);
        let [left, entered] = [source, target].map(|location| &self.locations[location as usize]);
        if left.is_watched || entered.is_watched {
            self.unsure
                .extend([source, target].into_iter().flat_map(|location| self.program.goals_at(process, location)));
        }
        if entered.kind == LocationKind::Branchpoint {
            return self.branch(process, entered);
        }
        if (left.kind, entered.kind) != (LocationKind::Committed, LocationKind::Committed) {
            self.agenda.remove(process);
            self.arrive(process, entered);
        }
        Ok(())
    }

    #[inline(never)]
    fn branch(&mut self, process: u32, branchpoint: &Location) -> Outcome {
        let edge = match branchpoint.choice {
            Choice::None | Choice::OnlyIf(..) => None,
            Choice::Only(edge) => Some(edge),
            Choice::Offered(code) => {
                self.collect_offers(process, code)?;
                let share = self.machine.uniform(process);
                by_weight(
                    self.machine.offers.iter().map(|offer| (offer.edge, f64::from_bits(offer.value as u64))),
                    share,
                )
            }
        };
        self.take(Part { process, edge: edge.ok_or_else(|| failure(process, Problem::BadOdds))?, choice: 0 }, false)
    }

    #[inline]
    fn arrive(&mut self, process: u32, location: &Location) {
        if location.kind == LocationKind::Committed {
            self.agenda.add_now(process, COMMITTED);
        } else if !matches!(location.timing, Timing::Never) {
            self.undrawn.push(process);
        }
    }

    fn wake(&mut self, watcher: Watcher) {
        match watcher {
            Watcher::Delay { process, location }
                if self.program.position(process, self.machine.location(process)) == location =>
            {
                self.redraw(process)
            }
            Watcher::Delay { .. } => {}
            Watcher::Goal(goal) => self.unsure.push(goal),
        }
    }

    fn redraw(&mut self, process: u32) {
        self.agenda.remove(process);
        self.undrawn.push(process);
    }

    fn judge(&mut self) -> Outcome {
        for goal in self.unsure.drain(..).map(|goal| goal as usize) {
            if self.seen[goal].is_none() {
                let holds =
                    self.machine.result(self.program.goals[goal], 0).map_err(|fault| Failure(None, (*fault).into()))?;
                let samples = self.samples_taken + self.machine.samples.len();
                self.seen[goal] = (holds != 0).then_some(Sighting { time: self.machine.now, samples });
            }
        }
        Ok(())
    }

    #[inline]
    fn draw_delays(&mut self) -> Outcome {
        while let Some(process) = self.undrawn.pop() {
            if !self.agenda.contains(process) {
                self.draw_delay(process)?;
            }
        }
        Ok(())
    }

    #[inline]
    fn draw_delay(&mut self, process: u32) -> Outcome {
        let (location, Machine { now, grid, .. }) = (self.location(process), &self.machine);
        let (now, grid, mut rank) = (*now, *grid, DUE + location.stage as Rank);
        let (Window { earliest, latest }, rate) = match location.timing {
            Timing::Never => return Ok(()),
            Timing::AtOnce => (Window { earliest: now, latest: now }, None),
            Timing::Between { clock, low, high } => {
                let origin = self.machine.real(process, Limit::At(clock));
                let [earliest, latest] = [low, high].map(|limit| origin + grid.snap(self.machine.real(process, limit)));
                (Window { earliest: if earliest < now { now } else { earliest }, latest }, None)
            }
            Timing::Computed { window, rate } => {
                (self.machine.stay(window, process).map_err(blame(process))?, Some(rate))
            }
        };
        let time = if latest < now {
            return Err(failure(process, Problem::BrokenInvariant));
        } else if earliest == latest {
            latest
        } else if earliest > latest {
            rank = STUCK;
            latest
        } else if latest < f64::INFINITY {
            earliest + grid.snap(self.machine.uniform(process) * (latest - earliest))
        } else {
            let rate = rate.filter(|rate| !rate.is_empty()).ok_or_else(|| failure(process, Problem::NoRate))?;
            let rate = f64::from_bits(self.machine.result(rate, process).map_err(blame(process))? as u64);
            earliest
                + grid.snap(
                    exponential(rate, self.machine.uniform(process))
                        .ok_or_else(|| failure(process, Problem::BadOdds))?,
                )
        };
        if time == now {
            self.agenda.add_now(process, rank);
        } else if time < f64::INFINITY {
            self.agenda.add_later(process, rank, time);
        }
        Ok(())
    }
}

/// The delay at the quantile `share`. With a rate of 0 it is infinite.
pub fn exponential(rate: f64, share: f64) -> Option<f64> {
    (rate >= 0.0).then(|| if rate == 0.0 { f64::INFINITY } else { -libm::log1p(-share) / rate })
}

/// The option in whose part of the total weight `share` falls.
pub fn by_weight<T>(options: impl Iterator<Item = (T, f64)> + Clone, share: f64) -> Option<T> {
    let total = options.clone().try_fold(0.0, |total, (_, weight)| (weight >= 0.0).then_some(total + weight))?;
    let mut rest = share * total;
    let reached = options.filter(|(_, weight)| *weight > 0.0).take_while(|(_, weight)| {
        rest -= weight;
        rest + weight >= 0.0
    });
    reached.last().map(|(option, _)| option)
}
