//! Makes the runs for several queries at once.
//!
//! They go in rounds. A round watches the queries that are open, and ends when one of them has had enough or meets an
//! error. So a query gets just the runs that it would get alone, and no run goes further than an open query needs.

use serde::{Deserialize, Serialize};
use utran_automata::Model;
use utran_automata::question::{Observable, Question};
use utran_source::{Diagnostic, Span};

use super::caveats;
use super::evidence::{Evidence, Findings, MAX_POINTS};
use super::method::Method;
use crate::{Check, Error};
use utran_sim::Reporter;
use utran_sim::checkpoint::Lineage;
use utran_sim::parallel::{Job, drive};
use utran_sim::stopping::{Demand, Looks};
use utran_sim::watch::{Group, Observer};
use utran_sim::{RunError, Unsupported};

pub struct Task<'a> {
    pub question: &'a Question,
    pub discretisation: f64,
    pub method: Method,
}

pub struct Survey<'a> {
    pub tasks: Vec<Task<'a>>,
    groups: Vec<Group>,
    /// For each task and each of its observables: the group, and the position in it.
    seats: Vec<Vec<(usize, usize)>>,
    seed: u64,
}

#[derive(Serialize, Deserialize)]
struct State {
    runs: u64,
    /// For each task.
    evidence: Vec<Evidence>,
}

struct Round<'a> {
    survey: &'a Survey<'a>,
    open: Vec<usize>,
    /// The groups that are needed, each with a flag for each member.
    wanted: Vec<(usize, Vec<bool>)>,
    looks: Looks,
}

/// For each group that is needed, with the steps of its last run.
type Observers<'a> = Vec<Option<(Observer<'a>, u64)>>;
/// A run, and the tasks that it had an error for.
type Failure = (u64, Vec<usize>);

impl<'a> Survey<'a> {
    pub fn new(model: &'a Model, tasks: Vec<Task<'a>>, seed: u64) -> Result<Self, Unsupported> {
        let mut observables = Vec::new();
        let mut owners = Vec::new();
        for (owner, Task { question, discretisation, .. }) in tasks.iter().enumerate() {
            observables.extend(question.observables.iter().map(|observable| (observable, *discretisation)));
            owners.extend((0..question.observables.len()).map(|nth| (owner, nth)));
        }
        let groups = Group::all(model, &observables)?;
        let mut seats = Vec::from_iter(tasks.iter().map(|task| vec![(0, 0); task.question.observables.len()]));
        for (number, group) in groups.iter().enumerate() {
            for (position, (owner, nth)) in group.members.iter().map(|member| owners[*member]).enumerate() {
                seats[owner][nth] = (number, position);
            }
        }
        Ok(Self { tasks, groups, seats, seed })
    }

    /// Until no task is open, or the check is cancelled.
    pub fn gather(
        &self,
        check: &mut Check,
        inputs: &impl Serialize,
        lineage: Lineage,
        demand: Demand,
    ) -> Result<Vec<Evidence>, Error> {
        let threads = check.threads_to_start()?;
        let cancel = check.settings.cancel.clone();
        let (mut reporter, resumed) = Reporter::open::<State>(check, inputs, lineage, demand)?;
        let mut state = resumed.unwrap_or(State { runs: 0, evidence: Vec::new() });
        state.evidence.resize_with(self.tasks.len(), Evidence::default);
        // The runs before one that fails are made first, so that where a round ends does not depend on the batches.
        let mut failure = None::<Failure>;
        loop {
            self.close(&mut state, &mut failure);
            let Some(round) = self.round(&state, failure.as_ref().map(|(run, _)| *run)) else { break };
            let report = |state: &State| reporter.report(state.runs, || self.forecast(state), state);
            match drive(&round, &mut state, threads, cancel.flag(), report) {
                Ok(true) => {}
                Ok(false) => break,
                Err(found) => failure = Some(found),
            }
        }
        reporter.close(state.runs, self.forecast(&state), &state);
        Ok(state.evidence)
    }

    /// `span` is that of the task's query.
    pub fn caveats(&self, task: usize, span: Span) -> impl Iterator<Item = Diagnostic> {
        let seats = self.seats[task].iter().zip(&self.tasks[task].question.observables);
        seats.flat_map(move |(&(group, member), it)| caveats::of_query(&self.groups[group], member, it, span))
    }

    /// Makes a run again, to see what went wrong in it for a task.
    pub fn error(&self, task: usize, run: u64) -> Option<RunError> {
        self.seats[task].iter().find_map(|&(group, position)| {
            let group = &self.groups[group];
            let is_wanted = |member| member == position;
            let mut observer = Observer::new(group);
            observer.observe(self.seed, run, &Vec::from_iter((0..group.members.len()).map(is_wanted)), &|| false)?;
            observer.take(position)?.err()
        })
    }

    fn close(&self, state: &mut State, failure: &mut Option<Failure>) {
        for (task, evidence) in self.tasks.iter().zip(&mut state.evidence) {
            evidence.is_complete |= evidence.is_open() && task.has_had_enough(evidence);
        }
        if let Some((run, tasks)) = failure.take_if(|(run, _)| *run == state.runs) {
            tasks.into_iter().for_each(|task| state.evidence[task].failed_run = Some(run));
        }
    }

    fn round(&self, state: &State, end: Option<u64>) -> Option<Round<'_>> {
        let open = Vec::from_iter((0..self.tasks.len()).filter(|task| state.evidence[*task].is_open()));
        let looks = open.iter().map(|task| self.tasks[*task].method.looks.clone()).reduce(Looks::union)?;
        let mut flags = Vec::from_iter(self.groups.iter().map(|group| vec![false; group.members.len()]));
        open.iter().flat_map(|task| &self.seats[*task]).for_each(|&(group, position)| flags[group][position] = true);
        let wanted = flags.into_iter().enumerate().filter(|(_, flags)| flags.contains(&true)).collect();
        Some(Round { survey: self, open, wanted, looks: end.map_or(looks, Looks::only) })
    }

    fn forecast(&self, state: &State) -> u64 {
        let open = self.tasks.iter().zip(&state.evidence).filter(|(_, evidence)| evidence.is_open());
        let planned = open.map(|(Task { method, .. }, Evidence { runs, counts, .. })| {
            method.looks.forecast(*runs, |look, grown| method.is_met(counts.map(grown), look))
        });
        planned.fold(state.runs, u64::max)
    }
}

impl Task<'_> {
    fn has_had_enough(&self, &Evidence { runs, counts, points, .. }: &Evidence) -> bool {
        self.method.looks.includes(runs) && (points > MAX_POINTS || self.method.is_met(counts, runs))
    }

    fn expressions(&self) -> Vec<String> {
        match &self.question.observables[..] {
            [Observable::Trajectory { series, .. }] => series.iter().map(|(text, _)| text.clone()).collect(),
            _ => Vec::new(),
        }
    }
}

impl Job for Round<'_> {
    type Runner<'a>
        = Observers<'a>
    where
        Self: 'a;
    /// The runs, and what they showed for each open task.
    type Batch = (u64, Vec<Findings>);
    type Total = State;
    type Error = Failure;

    fn looks(&self) -> &Looks {
        &self.looks
    }

    fn runner(&self) -> Self::Runner<'_> {
        let is_needed = |number| self.wanted.iter().any(|(group, _)| *group == number);
        let groups = self.survey.groups.iter().enumerate();
        groups.map(|(number, group)| is_needed(number).then(|| (Observer::new(group), 0))).collect()
    }

    fn empty_batch(&self) -> Self::Batch {
        (0, self.open.iter().map(|_| Findings::default()).collect())
    }

    fn run(
        &self,
        observers: &mut Observers,
        number: u64,
        stop: &dyn Fn() -> bool,
        (runs, findings): &mut Self::Batch,
    ) -> Result<bool, Failure> {
        for ((observer, steps), (_, wanted)) in observers.iter_mut().flatten().zip(&self.wanted) {
            let Some(taken) = observer.observe(self.survey.seed, number, wanted, stop) else { return Ok(false) };
            *steps = taken;
        }
        let mut failed = Vec::new();
        for (&task, findings) in self.open.iter().zip(findings) {
            let mut counted = None;
            let mut observations = self.survey.seats[task].iter().filter_map(|&(group, position)| {
                let (observer, steps) = observers[group].as_mut()?;
                findings.steps += if counted.replace(group) == Some(group) { 0 } else { *steps };
                observer.take(position)
            });
            match (observations.next(), observations.next().transpose()) {
                (Some(Ok(first)), Ok(second)) => findings.add(number, first, second),
                _ => failed.push(task),
            }
        }
        *runs += 1;
        if failed.is_empty() { Ok(true) } else { Err((number, failed)) }
    }

    fn add(&self, state: &mut State, (runs, findings): Self::Batch) {
        state.runs += runs;
        for (&number, findings) in self.open.iter().zip(findings) {
            let task = &self.survey.tasks[number];
            state.evidence[number].add(runs, findings, &task.expressions(), task.method.most_kept());
        }
    }

    fn runs(state: &State) -> u64 {
        state.runs
    }

    fn is_settled(&self, state: &State) -> bool {
        self.open.iter().any(|&task| self.survey.tasks[task].has_had_enough(&state.evidence[task]))
    }
}
