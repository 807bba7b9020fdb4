//! Replays timed steps on plain numbers, and checks them against the model's own terms. It shares nothing with zones,
//! so it confirms a counterexample independently.

use utran_automata::model::{Evaluate, Function, Location, Term};
use utran_automata::{Fault, LocationKind, Model};

use crate::interpreter::Move;

/// A run with concrete times.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Run {
    /// The moves of each step, with its time.
    pub steps: Vec<(f64, Vec<Move>)>,
    /// The moment at which the run reaches its goal or its failure.
    pub shown: Moment,
    pub ending: Ending,
    pub records: Vec<Record>,
    /// For each step, this counts the records that were made before it.
    pub records_before: Vec<usize>,
    /// For each query of the model that has the form `Eventually`, this is when it first came true after a step.
    pub first_true: Vec<Option<Moment>>,
    /// The time up to which the run was taken.
    pub end: f64,
}

/// How a run goes on after its last step.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Ending {
    /// What follows does not matter.
    #[default]
    Open,
    /// The run takes no further step, and time goes on.
    Waits,
    /// The run can take no further step, and time cannot go on.
    Stuck,
    /// The steps from this one on are taken again and again.
    RepeatsFrom(usize),
}

/// What one call of `record` was given, and when.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Record {
    pub series: u32,
    pub index: u32,
    pub time: f64,
    pub at: f64,
}

/// A point in a run.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Moment {
    pub time: f64,
    /// The number of records that have been made by then.
    pub records: usize,
}

pub struct Replayer<'a> {
    model: &'a Model,
    locations: Vec<usize>,
    memory: Vec<i64>,
    pub run: Run,
}

impl<'a> Replayer<'a> {
    pub fn new(model: &'a Model) -> Self {
        let run = Run { first_true: vec![None; model.queries.len()], ..Run::default() };
        Self { model, locations: vec![0; model.processes.len()], memory: model.memory.clone(), run }
    }

    /// Takes the steps, and returns false at the first that the model does not allow. Those before it stay taken.
    pub fn play(&mut self, timed_steps: &[(f64, Vec<Move>)]) -> bool {
        timed_steps.iter().all(|(time, moves)| {
            self.wait_until(*time) == Ok(true) && (moves.is_empty() || self.step(moves) == Ok(true))
        })
    }

    pub fn moment(&self) -> Moment {
        Moment { time: self.run.end, records: self.run.records.len() }
    }

    fn location(&self, process: usize) -> &'a Location {
        &self.model.processes[process].locations[self.locations[process]]
    }

    fn wait_until(&mut self, time: f64) -> Result<bool, Fault> {
        let delay = time - self.run.end;
        let mut stopped = Vec::new();
        if delay <= 0.0 {
            return Ok(delay == 0.0);
        }
        for process in 0..self.locations.len() {
            let location = self.location(process);
            if location.kind != LocationKind::Normal {
                return Ok(false);
            }
            stopped.extend(location.stopped.iter().map(|clock| clock.base as usize));
            for flow in &location.flows {
                if self.holds(&flow.condition)? && self.real(&flow.rate) == Ok(0.0) {
                    stopped.push(flow.clock.base as usize);
                }
            }
        }
        stopped.sort_unstable();
        stopped.dedup();
        for slot in stopped {
            self.memory[slot] = (f64::from_bits(self.memory[slot] as u64) + delay).to_bits() as i64;
        }
        self.run.end = time;
        self.invariants_hold()
    }

    fn step(&mut self, moves: &[Move]) -> Result<bool, Fault> {
        let model = self.model;
        let is_committed = |process| self.location(process).kind == LocationKind::Committed;
        if (0..self.locations.len()).any(is_committed) && !moves.iter().any(|it| is_committed(it.process)) {
            return Ok(false);
        }
        let mut channels = Vec::new();
        let records_before = self.run.records.len();
        for taken in moves {
            let edge = &model.processes[taken.process].edges[taken.edge];
            edge.bind(taken.choice, &mut self.memory);
            if !edge.guard.as_ref().map_or(Ok(true), |guard| self.holds(guard))? {
                return Ok(false);
            }
            channels.extend(edge.sync.as_ref().map(|sync| self.word(&sync.channel)).transpose()?);
        }
        for taken in moves {
            let edge = &model.processes[taken.process].edges[taken.edge];
            if std::mem::replace(&mut self.locations[taken.process], edge.target) != edge.source {
                return Ok(false);
            }
            edge.bind(taken.choice, &mut self.memory);
            edge.updates.iter().try_for_each(|update| self.word(update).map(drop))?;
        }
        self.run.steps.push((self.run.end, moves.to_vec()));
        self.run.records_before.push(records_before);
        for (position, query) in model.queries.iter().enumerate() {
            if let (utran_automata::Formula::Eventually(goal), None) = (query, self.run.first_true[position]) {
                self.run.first_true[position] = (self.holds(goal) == Ok(true)).then(|| self.moment());
            }
        }
        Ok(channels.windows(2).all(|pair| pair[0] == pair[1]) && self.invariants_hold()?)
    }

    fn invariants_hold(&mut self) -> Result<bool, Fault> {
        (0..self.locations.len()).try_fold(true, |all, process| {
            Ok(all && self.location(process).invariant.as_ref().map_or(Ok(true), |invariant| self.holds(invariant))?)
        })
    }
}

impl<'a> Evaluate<'a> for Replayer<'a> {
    fn functions(&self) -> &'a [Function] {
        &self.model.functions
    }

    fn memory(&mut self) -> &mut [i64] {
        &mut self.memory
    }

    fn is_at(&self, process: usize, location: usize) -> bool {
        self.locations[process] == location
    }

    fn now(&self) -> f64 {
        self.run.end
    }

    /// The search has evaluated the same terms to their end.
    fn spend(&mut self) -> Result<(), Fault> {
        Ok(())
    }

    fn record(&mut self, [series, index, time]: &[Term; 3]) -> Result<(), Fault> {
        let record = Record {
            series: self.word(series)? as u32,
            index: self.word(index)? as u32,
            time: self.real(time)?,
            at: self.run.end,
        };
        self.run.records.push(record);
        Ok(())
    }
}
