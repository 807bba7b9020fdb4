//! The reference interpreter: the plain meaning of a model, for tests to hold the fast engine against.
//!
//! It walks the terms, looks at every process at every step, and redraws every delay after each. It also runs
//! handshakes, so that tests can compare the states that two networks reach.

mod evaluate;
mod plain_clocks;

use std::collections::{BTreeMap, VecDeque};

use utran_automata::model::{Edge, Evaluate, Location, Storage, Term, Variable};
use utran_automata::{Direction, Formula, LocationKind, Model, Stage};
use utran_exec::random::{RunKey, Stream};
use utran_exec::{Grid, Window};

use crate::steering::Draw;
use crate::{Move, Problem, Trace};

/// A state of the reference interpreter.
#[derive(Debug, Clone)]
pub struct State<'a> {
    model: &'a Model,
    grid: Grid,
    key: RunKey,
    pub now: f64,
    pub memory: Vec<i64>,
    pub locations: Vec<usize>,
    /// For each process, the position of the stream that its `random` draws from.
    streams: Vec<i64>,
    acting: usize,
    /// For each site of a steered run, the values that are still to be drawn there.
    steered: BTreeMap<usize, VecDeque<f64>>,
    /// With [plain clocks](Self::with_plain_clocks), this is the time, and `now` stays 0.
    elapsed: Option<f64>,
}

/// A process with an edge whose guard holds.
#[derive(Debug, Clone, Copy, PartialEq)]
struct Enabled {
    process: usize,
    edge: usize,
    choice: i64,
    channel: Option<i64>,
}

/// A sender, and for each process that receives, the edges by which it can.
type Transition = (Enabled, Vec<Vec<Enabled>>);

type Outcome<T> = Result<T, Problem>;

impl<'a> State<'a> {
    pub fn new(model: &'a Model, horizon: f64, seed: u64, run: u64) -> Self {
        let processes = model.processes.len();
        Self {
            model,
            grid: Grid::new(horizon),
            key: RunKey::new(seed, run),
            now: 0.0,
            memory: model.memory.clone(),
            locations: vec![0; processes],
            streams: model.processes.iter().map(|process| Stream::Updates(&process.name).start()).collect(),
            acting: 0,
            steered: BTreeMap::new(),
            elapsed: None,
        }
    }

    /// Gives the calls of `steered_draw` the values that they had in a steered run.
    pub fn with_draws(mut self, draws: &[Draw]) -> Self {
        draws.iter().for_each(|draw| self.steered.entry(draw.site).or_default().push_back(draw.value));
        self
    }

    /// Makes one run, and returns for each of the first `goals` queries whether it comes true.
    pub fn simulate(mut self, goals: usize, horizon: f64) -> Outcome<Vec<bool>> {
        let mut seen = vec![false; goals];
        let key = self.key;
        let mut position = Stream::TimedTies.start();
        let mut draw = || key.uniform(&mut position);
        let horizon = self.grid.snap(horizon);
        loop {
            self.judge(&mut seen)?;
            let mut transitions;
            let actor = if self.any_committed() {
                transitions = self.transitions()?;
                let mut able: Vec<_> = transitions.iter().map(|(sender, _)| sender.process).collect();
                able.dedup();
                *any(&able, draw()).ok_or(Problem::TimeLock)?
            } else {
                let Some(winner) = self.race(horizon - self.elapsed.unwrap_or(0.0), &mut draw)? else {
                    return Ok(seen);
                };
                transitions = self.transitions()?;
                winner
            };
            transitions.retain(|(sender, _)| sender.process == actor);
            let Some((sender, receivers)) = any(&transitions, draw()) else { continue };
            let receivers: Vec<_> = receivers.iter().filter_map(|edges| any(edges, draw())).collect();
            for part in [sender].into_iter().chain(receivers) {
                self.take(part.process, part.edge, part.choice)?;
                if let Some(branches) = self.branches(part.process)? {
                    self.take(part.process, by_weight(branches.into_iter(), draw()).ok_or(Problem::BadOdds)?, 0)?;
                }
            }
        }
    }

    /// Returns every state that one step can lead to, with no time passing.
    pub fn successors(&self) -> Outcome<Vec<Self>> {
        let mut successors = Vec::new();
        for (sender, receivers) in self.clone().transitions()? {
            let mut states = vec![self.clone()];
            for edges in [vec![sender]].into_iter().chain(receivers) {
                let mut next = Vec::new();
                for (state, part) in states.iter().flat_map(|state| edges.iter().map(move |part| (state, part))) {
                    let mut state = state.clone();
                    state.take(part.process, part.edge, part.choice)?;
                    let Some(branches) = state.branches(part.process)? else {
                        next.push(state);
                        continue;
                    };
                    for (edge, _) in branches {
                        let mut branched = state.clone();
                        branched.take(part.process, edge, 0)?;
                        next.push(branched);
                    }
                }
                states = next;
            }
            successors.extend(states);
        }
        Ok(successors)
    }

    /// Returns the last instant to which time can pass.
    pub fn time_bound(&mut self) -> Outcome<f64> {
        (0..self.locations.len()).try_fold(f64::INFINITY, |bound, process| {
            Ok(bound.min(self.stay_until(process)?).min(self.first_enabled(process, true)?))
        })
    }

    /// Follows a run of the fast engine, and says where it did what the model does not allow.
    pub fn replay(mut self, trace: &Trace, horizon: f64) -> Result<(), String> {
        let mut seen = vec![false; trace.seen.len()];
        let describe = |problem: Problem| problem.to_string();
        self.judge(&mut seen).map_err(describe)?;
        for step in trace.moves.chunk_by(|_, next| !next.leads) {
            if let Some(objection) = self.follow(step).map_err(describe)? {
                return Err(format!("{objection}: {step:?}"));
            }
            self.judge(&mut seen).map_err(describe)?;
        }
        if self.time_bound().map_err(describe)? < self.grid.snap(horizon) {
            return Err("the run ends though something had to happen".into());
        }
        self.pass_time(self.grid.snap(horizon));
        let is_state = |variable: &&Variable| variable.storage != Storage::Scratch;
        let differs = |slot: u32| self.memory[slot as usize] != trace.memory[slot as usize];
        if let Some(variable) =
            self.model.variables.iter().filter(is_state).find(|variable| variable.slots.clone().any(differs))
        {
            return Err(format!("`{}` ends with another value", variable.name));
        }
        if seen == trace.seen { Ok(()) } else { Err(format!("the goals seen are {seen:?}, not {:?}", trace.seen)) }
    }

    /// Takes the step, or returns why the model does not allow it.
    fn follow(&mut self, step: &[Move]) -> Outcome<Option<&'static str>> {
        let Move { time, process: leader, .. } = step[0];
        if time < self.now || time > self.time_bound()? {
            return Ok(Some("time cannot get there"));
        }
        self.pass_time(time);
        if !self.any_committed() {
            for other in 0..self.locations.len() {
                let Window { earliest, latest } = self.stay(other)?;
                if earliest <= time && latest == time && self.location(other).stage < self.location(leader).stage {
                    return Ok(Some("something is due at an earlier stage"));
                }
            }
        }
        let is = |part: &Enabled, taken: &Move| {
            (part.process, part.edge, part.choice) == (taken.process, taken.edge, taken.choice)
        };
        let parts: Vec<_> = step.chunk_by(|a, b| a.process == b.process).collect();
        let fits = |(sender, receivers): &Transition| {
            let receive = |(edges, taken): (&Vec<Enabled>, &&[Move])| edges.iter().any(|part| is(part, &taken[0]));
            is(sender, &step[0]) && receivers.len() == parts.len() - 1 && receivers.iter().zip(&parts[1..]).all(receive)
        };
        if !self.transitions()?.iter().any(fits) {
            return Ok(Some("this step is not enabled"));
        }
        for part in parts {
            self.take(part[0].process, part[0].edge, part[0].choice)?;
            match (self.branches(part[0].process)?, &part[1..]) {
                (None, []) => {}
                (Some(branches), [branch])
                    if branches.iter().any(|&(edge, weight)| edge == branch.edge && weight > 0.0) =>
                {
                    self.take(branch.process, branch.edge, 0)?;
                }
                _ => return Ok(Some("this branch cannot be taken")),
            }
        }
        Ok(None)
    }

    /// Lets time pass until the first delay ends, and returns whose it is.
    fn race(&mut self, horizon: f64, draw: &mut impl FnMut() -> f64) -> Outcome<Option<usize>> {
        let mut entries: Vec<(f64, Stage, usize)> = Vec::new();
        for process in 0..self.locations.len() {
            let Window { earliest, latest } = self.stay(process)?;
            let location = self.location(process);
            let forced = self.first_enabled(process, true)?;
            let delay = if latest < self.now {
                return Err(Problem::BrokenInvariant);
            } else if earliest > latest || earliest >= forced {
                f64::INFINITY
            } else if latest.is_finite() {
                draw() * (latest - earliest)
            } else {
                exponential(self.real(location.rate.as_ref().ok_or(Problem::NoRate)?)?, draw())
                    .ok_or(Problem::BadOdds)?
            };
            let due = forced.min(earliest + self.grid.snap(delay));
            entries.extend((due.is_finite() && due <= latest).then_some((due, location.stage, process)));
        }
        let first = entries.iter().map(|&(time, stage, _)| (time, stage)).reduce(|a, b| if b < a { b } else { a });
        entries.retain(|&(time, stage, _)| Some((time, stage)) == first);
        let bound = self.time_bound()?;
        match any(&entries, draw()) {
            Some(&(time, _, winner)) if time <= bound.min(horizon) => {
                match self.elapsed {
                    Some(_) => self.add_to_clocks(time)?,
                    None => self.pass_time(time),
                }
                Ok(Some(winner))
            }
            _ if bound < horizon => Err(Problem::TimeLock),
            _ => Ok(None),
        }
    }

    /// Lets time pass. A stopped clock keeps its value, so its origin moves on.
    fn pass_time(&mut self, time: f64) {
        for process in 0..self.locations.len() {
            if let Some(clock) = &self.location(process).stopped {
                let origin = &mut self.memory[clock.base as usize];
                *origin = (f64::from_bits(*origin as u64) + (time - self.now)).to_bits() as i64;
            }
        }
        self.now = time;
    }

    fn location(&self, process: usize) -> &'a Location {
        &self.model.processes[process].locations[self.locations[process]]
    }

    fn is_committed(&self, process: usize) -> bool {
        self.location(process).kind == LocationKind::Committed
    }

    fn any_committed(&self) -> bool {
        (0..self.locations.len()).any(|process| self.is_committed(process))
    }

    /// Returns each edge that leaves the process's location, once for each way to bind its selects.
    fn options(&self, process: usize) -> impl Iterator<Item = (usize, &'a Edge, i64)> + use<'a> {
        let edges = &self.model.processes[process].edges;
        let leaving = self.location(process).edges.iter().map(|&number| (number, &edges[number]));
        leaving.flat_map(|(number, edge)| (0..edge.choices()).map(move |choice| (number, edge, choice)))
    }

    /// Returns from when the process can leave of its own accord, and until when it can stay.
    fn stay(&mut self, process: usize) -> Outcome<Window> {
        let latest = self.stay_until(process)?;
        Ok(Window { earliest: self.first_enabled(process, false)?, latest })
    }

    fn stay_until(&mut self, process: usize) -> Outcome<f64> {
        let location = self.location(process);
        Ok(match location.kind {
            // Rounding can carry a plain clock just past its bound.
            LocationKind::Normal if self.elapsed.is_some() => self.window(location.invariant.as_ref())?.latest.max(0.0),
            LocationKind::Normal => self.window(location.invariant.as_ref())?.latest,
            LocationKind::Urgent | LocationKind::Committed | LocationKind::Branchpoint => self.now,
        })
    }

    /// Returns the first instant at which an edge is enabled: one that sends on an urgent channel if `urgent`, and
    /// otherwise any other that the process takes of its own accord.
    fn first_enabled(&mut self, process: usize, urgent: bool) -> Outcome<f64> {
        let mut earliest = f64::INFINITY;
        let channels = &self.model.channels;
        let is_urgent = |edge: &Edge| edge.sync.as_ref().is_some_and(|sync| channels[sync.declaration].urgent);
        let outputs = self.options(process).filter(|(_, edge, _)| !edge.receives());
        for (_, edge, choice) in outputs.filter(|(_, edge, _)| is_urgent(edge) == urgent) {
            edge.bind(choice, &mut self.memory);
            let window = self.window(edge.guard.as_ref())?;
            if window.earliest <= window.latest {
                earliest = earliest.min(window.earliest);
            }
        }
        Ok(earliest)
    }

    /// Returns the enabled edges that go in this direction, in the order of their processes.
    fn enabled(&mut self, direction: Direction) -> Outcome<Vec<Enabled>> {
        let mut enabled = Vec::new();
        for process in 0..self.locations.len() {
            let options = self.options(process);
            for (number, edge, choice) in options.filter(|it| it.1.receives() == (direction == Direction::Receive)) {
                edge.bind(choice, &mut self.memory);
                if self.holds(edge.guard.as_ref().unwrap_or(&Term::Int(1)))? {
                    let channel = edge.sync.as_ref().map(|sync| self.word(&sync.channel)).transpose()?;
                    enabled.push(Enabled { process, edge: number, choice, channel });
                }
            }
        }
        Ok(enabled)
    }

    /// Returns all that can happen now, in the order of the senders.
    fn transitions(&mut self) -> Outcome<Vec<Transition>> {
        let inputs = self.enabled(Direction::Receive)?;
        let mut transitions = Vec::new();
        for sender in self.enabled(Direction::Send)? {
            let hears = |input: &&Enabled| input.process != sender.process && input.channel == sender.channel;
            let by_process = inputs.chunk_by(|a, b| a.process == b.process);
            let receivers = by_process.map(|edges| edges.iter().filter(hears).copied().collect::<Vec<_>>());
            let receivers = receivers.filter(|edges| !edges.is_empty());
            let sync = &self.model.processes[sender.process].edges[sender.edge].sync;
            if sync.as_ref().is_some_and(|sync| !self.model.channels[sync.declaration].broadcast) {
                transitions.extend(receivers.map(|edges| (sender, vec![edges])));
            } else {
                transitions.push((sender, receivers.collect()));
            }
        }
        if self.any_committed() {
            transitions.retain(|(sender, receivers)| {
                self.is_committed(sender.process) || receivers.iter().any(|edges| self.is_committed(edges[0].process))
            });
        }
        if (0..self.locations.len()).any(|process| self.location(process).is_midway) {
            transitions.retain(|(sender, _)| self.location(sender.process).is_midway);
        }
        Ok(transitions)
    }

    fn take(&mut self, process: usize, edge: usize, choice: i64) -> Outcome<()> {
        let edge = &self.model.processes[process].edges[edge];
        edge.bind(choice, &mut self.memory);
        self.acting = process;
        edge.updates.iter().try_for_each(|update| self.word(update).map(drop))?;
        self.locations[process] = edge.target;
        Ok(())
    }

    /// Returns the edges with their weights, if the process stands at a branchpoint.
    fn branches(&mut self, process: usize) -> Outcome<Option<Vec<(usize, f64)>>> {
        let is_branchpoint = self.location(process).kind == LocationKind::Branchpoint;
        let options = is_branchpoint.then(|| self.options(process));
        let mut weigh = |(number, edge, _): (_, &Edge, _)| {
            Ok((number, self.real(edge.weight.as_ref().unwrap_or(&Term::Real(1.0)))?))
        };
        options.map(|options| options.map(&mut weigh).collect()).transpose()
    }

    fn judge(&mut self, seen: &mut [bool]) -> Outcome<()> {
        for (seen, query) in seen.iter_mut().zip(&self.model.queries) {
            if let Formula::Eventually(goal) = query {
                *seen = *seen || self.word(goal)? != 0;
            }
        }
        Ok(())
    }
}

fn any<T>(options: &[T], share: f64) -> Option<&T> {
    options.get((share * options.len() as f64) as usize)
}

/// Returns the exponential delay at the quantile `share`, or `None` for a negative rate. With a rate of 0 it is
/// infinite.
fn exponential(rate: f64, share: f64) -> Option<f64> {
    (rate >= 0.0).then(|| if rate == 0.0 { f64::INFINITY } else { -libm::log1p(-share) / rate })
}

/// Returns the option in whose part of the total weight `share` falls.
fn by_weight<T>(options: impl Iterator<Item = (T, f64)> + Clone, share: f64) -> Option<T> {
    let total = options.clone().try_fold(0.0, |total, (_, weight)| (weight >= 0.0).then_some(total + weight))?;
    let mut rest = share * total;
    let reached = options.filter(|(_, weight)| *weight > 0.0).take_while(|(_, weight)| {
        rest -= weight;
        rest + weight >= 0.0
    });
    reached.last().map(|(option, _)| option)
}
