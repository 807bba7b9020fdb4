//! Why a run cannot go on, in the terms of the spec. The simulator and the prover both word their errors here.

use std::fmt::Display;

use utran_automata::model::{Process, Subject};
use utran_automata::{Fault, Model};
use utran_patterns::Legend;
use utran_source::Span;

use crate::Design;

/// Where in one of a design's networks a run has failed, as far as that is known.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub design: &'a Design,
    pub model: &'a Model,
    pub legend: &'a Legend,
    /// The position of the process in the model.
    pub process: Option<usize>,
    /// The position of the edge in that process.
    pub edge: Option<usize>,
}

/// What has gone wrong in a run, where to point, and what to do about it.
pub struct Failure {
    cause: Cause,
    pub origin: Option<Span>,
    pub hint: String,
}

enum Cause {
    /// A machine takes endless steps in no time.
    EndlessSteps { who: String },
    /// A transaction starts endlessly in no time.
    EndlessStarts { who: String },
    /// The run exceeds a limit of the model, which is no fault of the design.
    LackOfRoom { problem: String },
    /// A machine or a claim makes a mistake in what it computes.
    Mistake { who: String, problem: String },
    /// An automaton fails in a way that no spec should be able to cause.
    Unexpected { automaton: String, problem: String },
}

impl<'a> Place<'a> {
    /// Returns the place in the spec that the process stands for.
    pub fn origin(self) -> Option<Span> {
        self.process()?.origin
    }

    /// Words a Zeno run, in which the process takes endless steps while no time passes.
    pub fn zeno_run(self) -> Failure {
        let machines = &self.legend.machines;
        let who = self.process().map_or("a transaction", |process| &process.role).into();
        let (cause, hint) = match self.process().map_or(!machines.runners.is_empty(), |it| machines.has(&it.name)) {
            true => (Cause::EndlessSteps { who }, WAIT),
            false => (Cause::EndlessStarts { who }, PAUSE),
        };
        Failure { cause, origin: self.origin(), hint: hint.into() }
    }

    /// Words a fault in an expression, such as a value that leaves its range.
    pub fn fault(self, fault: &Fault) -> Failure {
        if let Some((problem, hint)) = lack_of_room(fault) {
            Failure { cause: Cause::LackOfRoom { problem: problem.into() }, origin: self.origin(), hint: hint.into() }
        } else if let Some(process) = self.process()
            && let Some((problem, hint)) = slip(fault, process, self.legend)
        {
            let origin = self.edge.and_then(|edge| process.edges.get(edge)?.origin).or(process.origin);
            Failure { cause: Cause::Mistake { who: process.role.to_string(), problem }, origin, hint: hint.into() }
        } else {
            self.unexpected(fault)
        }
    }

    /// Words a problem that no spec should be able to cause, and so is a fault of a pattern or of utran.
    pub fn unexpected(self, problem: impl Display) -> Failure {
        let automaton = self.process().map_or("the model", |process| &process.name).into();
        let cause = Cause::Unexpected { automaton, problem: problem.to_string() };
        Failure { cause, origin: self.origin(), hint: self.design.whose_fault().into() }
    }

    fn process(self) -> Option<&'a Process> {
        self.process.map(|process| &self.model.processes[process])
    }
}

impl Failure {
    /// Returns what follows "run 3 with the seed 1" in a sentence.
    pub fn of_a_random_run(&self) -> String {
        match &self.cause {
            Cause::EndlessSteps { who } => format!("lets {who} step again and again while no time passes"),
            Cause::EndlessStarts { who } => format!("starts {who} again and again while no time passes"),
            Cause::LackOfRoom { problem } => problem.clone(),
            Cause::Mistake { who, problem } => format!("fails: {who} {problem}"),
            Cause::Unexpected { automaton, problem } => format!("fails in {automaton}: {problem}"),
        }
    }

    /// Returns a sentence about a run that a search has found.
    pub fn of_a_possible_run(&self) -> String {
        match &self.cause {
            Cause::EndlessSteps { who } => format!("{who} can step again and again while no time passes"),
            Cause::EndlessStarts { who } => format!("{who} can start again and again while no time passes"),
            Cause::LackOfRoom { problem } => format!("there is a run that {problem}"),
            Cause::Mistake { who, problem } => format!("there is a run in which {who} {problem}"),
            Cause::Unexpected { automaton, problem } => format!("{automaton} can fail: {problem}"),
        }
    }
}

const PAUSE: &str = "pause between attempts with `retry after …`, or with `begin takes …`";

const WAIT: &str = "steps take no time, so let one of those in the circle wait, with `after` or `wait`";

/// The names of a pattern's counters, what it means if one leaves its range, and what to do. No name that comes from a
/// spec is ever one of a pattern's.
type Counter = (&'static [&'static str], &'static str, &'static str);

const LACKS_OF_ROOM: &[Counter] = &[
    (
        &["versions_in_history", "paths_in_history"],
        "has more dependencies between transactions than the isolation observers have room for",
        "a transaction stays open while very many rows are written: shorten it, or use fewer rows",
    ),
    (
        &["timers_in_use"],
        "has more releases held back by `jitter` than there is room for",
        "they come in large bursts: put the jitter into the job, as a `delay`",
    ),
    (
        &["misses_kept"],
        "drops more jobs within one deadline than a tolerant deadline has room for",
        "shorten the deadline, or lengthen the `queue`",
    ),
];

const SLIPS: &[Counter] = &[
    (&["linked_object"], "follows a link that is `none`", "give the link a value in its `object`, or test it first"),
    (&["objects_missed"], "uses an index that an array of objects does not have", "test the index first"),
    (&["choices_in_a_step"], "goes from choice to choice without end", "lead one branch of the circle into a state"),
    (&["choices_without_a_way"], "comes to a choice whose guards are all false", "add a branch with `else`"),
];

/// A limit of the model, and no fault of the design.
pub fn lack_of_room(fault: &Fault) -> Option<(&'static str, &'static str)> {
    counted(fault, LACKS_OF_ROOM)
}

fn counted(fault: &Fault, counters: &[Counter]) -> Option<(&'static str, &'static str)> {
    let Fault::OutOfRange { subject, .. } = fault else { return None };
    let name = match subject {
        Subject::Variable(name) => name.as_str(),
        Subject::Parameter(names) => &names[0],
        _ => return None,
    };
    counters.iter().find(|(names, ..)| names.contains(&name)).map(|(_, problem, hint)| (*problem, *hint))
}

/// A mistake in what a machine or a claim computes. It follows the role of the process in a sentence.
fn slip(fault: &Fault, process: &Process, legend: &Legend) -> Option<(String, &'static str)> {
    if !legend.machines.has(&process.name) {
        return None;
    }
    Some(match fault {
        _ if let Some((problem, hint)) = counted(fault, SLIPS) => (problem.into(), hint),
        Fault::OutOfRange { subject, value, low, high } => {
            let (Subject::Variable(name) | Subject::Index(name)) = subject else { return None };
            let (_, words) = legend.machines.variables.iter().find(|(variable, _)| variable == name)?;
            if let Subject::Index(_) = subject {
                (format!("uses the row {value} of {words}, which has {low}..{high}"), "test the index first")
            } else {
                (format!("makes {words} {value}, outside {low}..{high}"), "guard it, or widen the range")
            }
        }
        Fault::DivisionByZero => ("divides by zero".into(), "test the divisor first"),
        Fault::Overflow => ("calculates a number that does not fit in 32 bits".into(), "count in a larger unit"),
        _ => return None,
    })
}
