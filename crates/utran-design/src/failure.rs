//! Why a run cannot go on, in the terms of the spec. The simulator and the prover both word their errors here.

use std::fmt::Display;

use utran_automata::model::{Process, Subject};
use utran_automata::{Fault, Model};
use utran_patterns::{ErrorKind, FaultSite, Legend, PatternError};
use utran_source::Span;

use crate::Design;

const PAUSE: &str = "pause between attempts with `retry after …`, or with `begin takes …`";
const WAIT: &str = "steps take no time, so let one of those in the circle wait, with `after` or `wait`";

/// Where in one of a design's networks a run has failed, as far as that is known.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub design: &'a Design,
    pub model: &'a Model,
    pub legend: &'a Legend,
    pub site: Option<FaultSite>,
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
    /// The design makes a mistake, such as a division by zero in a machine.
    Mistake { who: String, problem: String },
    /// An automaton fails in a way that no spec should be able to cause.
    Unexpected { automaton: String, problem: String },
}

impl<'a> Place<'a> {
    /// Returns the place in the spec that the process stands for.
    pub fn origin(self) -> Option<Span> {
        self.process()?.origin
    }

    /// Words a Zeno run, in which this process takes endless steps while no time passes.
    pub fn zeno_run(self, process: Option<&Process>) -> Failure {
        let machines = &self.legend.machines;
        let who = process.map_or("a transaction", |process| &process.role).into();
        let (cause, hint) = match process.map_or(!machines.runners.is_empty(), |it| machines.has(&it.name)) {
            true => (Cause::EndlessSteps { who }, WAIT),
            false => (Cause::EndlessStarts { who }, PAUSE),
        };
        Failure { cause, origin: process.and_then(|it| it.origin), hint: hint.into() }
    }

    /// Words a fault in an expression: an error that a pattern raises, or a value that leaves its range, for example.
    pub fn fault(self, fault: &Fault) -> Failure {
        let of_machine = self.process().is_some_and(|process| self.legend.machines.has(&process.name));
        let failure = match self.legend.raised_by(fault) {
            Some(PatternError { kind: ErrorKind::NoRoom, message, hint, .. }) => Failure {
                cause: Cause::LackOfRoom { problem: message.clone() },
                origin: self.origin(),
                hint: hint.clone(),
            },
            Some(PatternError { kind: ErrorKind::Mistake, message, hint, .. }) => self.mistake(message.clone(), hint),
            None if of_machine && let Some((problem, hint)) = miscalculation(fault, self.legend) => {
                self.mistake(problem, hint)
            }
            None => self.unexpected(fault),
        };
        Failure { origin: self.in_own_patterns(fault).or(failure.origin), ..failure }
    }

    /// Words a problem that no spec should be able to cause, and so is a fault of a pattern or of utran.
    pub fn unexpected(self, problem: impl Display) -> Failure {
        let automaton = self.process().map_or("the model", |process| &process.name).into();
        let cause = Cause::Unexpected { automaton, problem: problem.to_string() };
        Failure { cause, origin: self.origin(), hint: self.design.whose_fault().into() }
    }

    fn mistake(self, problem: String, hint: &str) -> Failure {
        let who = self.process().map_or("the model", |process| &process.role).into();
        let of_edge = match self.site {
            Some(FaultSite::Edge { process, edge }) => {
                self.model.processes[process].edges.get(edge).and_then(|it| it.origin)
            }
            Some(FaultSite::Location { .. }) | None => None,
        };
        Failure { cause: Cause::Mistake { who, problem }, origin: of_edge.or(self.origin()), hint: hint.into() }
    }

    /// Returns the place in the user's own pattern files that a fault is to be reported at, if there is one.
    fn in_own_patterns(self, fault: &Fault) -> Option<Span> {
        let Design { library, sources, .. } = self.design;
        let raised = self.legend.raised_by(fault);
        if !library.has_own_files() || raised.is_some_and(|error| !error.is_own) {
            return None;
        }
        let network = self.design.instantiate(self.legend.purpose).ok()?.network;
        self.site.and_then(|site| library.blame(sources, &network, site, fault)).or(raised.map(|error| error.span))
    }

    /// Returns the process that has failed.
    pub fn process(self) -> Option<&'a Process> {
        let (FaultSite::Edge { process, .. } | FaultSite::Location { process, .. }) = self.site?;
        Some(&self.model.processes[process])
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

/// Returns the error that a pattern raises by this fault, if that is a limit of the model and no fault of the design.
pub fn lack_of_room<'a>(fault: &Fault, legend: &'a Legend) -> Option<&'a PatternError> {
    legend.raised_by(fault).filter(|error| error.kind == ErrorKind::NoRoom)
}

/// Words a mistake in the arithmetic of a machine or a claim, as what follows its name in a sentence, and gives a hint.
fn miscalculation(fault: &Fault, legend: &Legend) -> Option<(String, &'static str)> {
    Some(match fault {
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
        Fault::Shift
        | Fault::NotFinite
        | Fault::Distribution
        | Fault::NegativeClock
        | Fault::NoReturn
        | Fault::EndlessLoop => return None,
    })
}
