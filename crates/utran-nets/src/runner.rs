//! Computes successors: runs the program of a net on one marking after the other.

use utran_exec::Machine;
use utran_exec::random::RunKey;
use utran_source::{Code, Diagnostic, Span};

use crate::bits::Scratch;
use crate::compile::{Compiled, Record, RecordShape, Word};
use crate::fault::{Fault, Limit, Problem};
use crate::marking::{Edit, Marking};
use crate::net::{Step, Structure, Transition};

/// Work counts towards compiling machine code, and is reported in batches of this much.
const WORK_OF_BATCH: u64 = 20_000;
/// One step of a simulation takes about this much work. The machine measures its warm-up in such steps.
const WORK_OF_STEP: u64 = 10;

pub struct Runner<'a> {
    pub net: &'a Structure,
    code: &'a Compiled,
    machine: Machine<'a>,
    pub marking: Marking<'a>,
    /// The record of each enabled binding starts at one of these words.
    records: Vec<usize>,
    edits: Vec<Edit>,
    successor: Scratch,
    unreported_work: u64,
}

/// An enabled binding of a transition.
#[derive(Clone, Copy)]
pub struct Firing<'a> {
    pub transition: usize,
    pub is_hidden: bool,
    /// Each variable of the transition has the ordinal of its value here.
    pub binding: &'a [i64],
}

/// A fault that has happened while the net ran.
#[derive(Debug)]
pub struct RuntimeError {
    pub fault: Fault,
    value: i64,
    /// This names the transition, with the variables that had a value.
    context: Option<String>,
}

pub type Fallible<T> = Result<T, Box<RuntimeError>>;

impl RuntimeError {
    pub fn diagnostic(&self) -> Diagnostic {
        let Fault { problem, span } = &self.fault;
        let context = self.context.as_ref().map(|context| format!("in {context}: ")).unwrap_or_default();
        let kind = if matches!(problem, Problem::Limit(_)) { Code::Limit } else { Code::Run };
        let span = Some(*span).filter(|span| *span != Span::default());
        Diagnostic::error(kind, span, context + &problem.describe(self.value), problem.hint())
    }
}

impl<'a> Runner<'a> {
    pub fn new(net: &'a Structure, code: &'a Compiled) -> Self {
        let mut machine = Machine::new(&code.program);
        machine.reset(RunKey::new(0, 0));
        machine.warm_up(0, &|| false);
        Self {
            net,
            code,
            machine,
            marking: Marking::new(&net.places),
            records: Vec::new(),
            edits: Vec::new(),
            successor: Scratch::default(),
            unreported_work: 0,
        }
    }

    /// Loads a marking and finds its enabled bindings. Returns the work that this took.
    pub fn visit(&mut self, key: &[u8]) -> Fallible<u64> {
        let memory = &self.code.memory;
        memory.clear(&self.marking, self.machine.memory_mut());
        self.records.clear();
        self.marking.load(key);
        if self.marking.entries.len() > memory.entries {
            return Err(limit(Limit::DifferentTokens));
        }
        memory.put(&self.marking, self.machine.memory_mut());
        (0..self.code.routines).try_for_each(|routine| self.run(routine))?;

        let words = self.machine.memory();
        let mut start = 0;
        while start < words[Word::Recorded as usize] as usize {
            self.records.push(memory.records as usize + start);
            start = words[memory.records as usize + start + Record::End as usize] as usize;
        }
        let sizes = self.net.places.len() + self.net.transitions.len() + self.marking.entries.len() + start;
        let work = sizes as u64 + 2 * words[Word::Iterations as usize] as u64;
        self.unreported_work += work;
        if self.unreported_work > WORK_OF_BATCH {
            self.machine.warm_up(std::mem::take(&mut self.unreported_work) / WORK_OF_STEP, &|| false);
        }
        Ok(work)
    }

    pub fn ask(&mut self, question: usize) -> Fallible<i64> {
        self.run(self.code.routines + question).map(|()| self.machine.memory()[Word::Value as usize])
    }

    #[inline]
    fn run(&mut self, probe: usize) -> Fallible<()> {
        self.machine.probe(probe).map_err(|_| limit(Limit::ProgramSteps))?;
        match std::mem::take(&mut self.machine.memory_mut()[Word::Site as usize]) {
            0 => Ok(()),
            site => Err(self.failure(site as usize - 1)),
        }
    }

    #[cold]
    fn failure(&self, site: usize) -> Box<RuntimeError> {
        let site = &self.code.sites[site];
        let words = self.machine.memory();
        let context = site.transition.map(|number| {
            let transition = &self.net.transitions[number];
            let gives = |step: &Step, wanted| match step {
                Step::Define(var, _) | Step::Try(var, _) => *var == wanted,
                Step::Require(_) | Step::Match { .. } | Step::Take(_) => false,
            };
            let has_value = |nth: usize| {
                transition.plan[..site.steps].iter().any(|step| gives(step, transition.variables[nth].var))
            };
            describe_binding(transition, &words[self.code.memory.variables as usize..], has_value)
        });
        RuntimeError { fault: site.fault.clone(), value: words[Word::Value as usize], context }.into()
    }

    /// Returns how many bindings are enabled in the marking that was visited last.
    pub fn firings(&self) -> usize {
        self.records.len()
    }

    #[inline]
    pub fn classes(&self, nth: usize) -> u64 {
        (self.machine.memory()[self.records[nth] + Record::Classes as usize] & !Record::HIDDEN) as u64
    }

    pub fn firing(&self, nth: usize) -> Firing<'_> {
        let record = &self.machine.memory()[self.records[nth]..];
        let transition = record[Record::Transition as usize] as usize;
        let classes = record[Record::Classes as usize];
        let binding = &record[Record::Variables as usize..][..self.net.transitions[transition].variables.len()];
        Firing { transition, is_hidden: classes >= Record::HIDDEN, binding }
    }

    #[inline(always)]
    pub fn successor(&mut self, nth: usize) -> Fallible<&[u8]> {
        let words = self.machine.memory();
        let start = self.records[nth];
        let number = words[start + Record::Transition as usize] as usize;
        let RecordShape { variables, is_ordered } = self.code.shapes[number];
        let end = self.code.memory.records as usize + words[start + Record::End as usize] as usize;
        let (binding, edits) = words[start + Record::Variables as usize..end].split_at(variables);
        let edits = if is_ordered { edits.as_chunks().0 } else { merged(edits.as_chunks().0, &mut self.edits) };
        self.marking.edited(edits, &mut self.successor).map_err(|place| edit_error(self.net, number, binding, place))
    }
}

#[cold]
fn edit_error(net: &Structure, transition: usize, binding: &[i64], place: usize) -> Box<RuntimeError> {
    let place = &net.places[place];
    let problem =
        if place.is_constant { Problem::Constant(place.name.clone()) } else { Problem::Limit(Limit::TokensOfOneValue) };
    let context = Some(describe_binding(&net.transitions[transition], binding, |_| true));
    RuntimeError { fault: problem.at(place.span), value: 0, context }.into()
}

fn merged<'a>(edits: &[Edit], merged: &'a mut Vec<Edit>) -> &'a [Edit] {
    edits.clone_into(merged);
    merged.sort_unstable_by_key(|&[place, token, _]| (place, token));
    merged.dedup_by(|next, kept| {
        let is_same = next[..2] == kept[..2];
        kept[2] += if is_same { next[2] } else { 0 };
        is_same
    });
    merged.retain(|[.., change]| *change != 0);
    merged
}

fn describe_binding(transition: &Transition, binding: &[i64], has_value: impl Fn(usize) -> bool) -> String {
    let known = transition.variables.iter().zip(binding).enumerate().filter(|(nth, _)| has_value(*nth));
    match Vec::from_iter(known.map(|(_, (it, value))| format!("{} = {}", it.name, it.ty.show(*value)))).join(", ") {
        values if values.is_empty() => format!("`{}`", transition.name),
        values => format!("`{}` with {values}", transition.name),
    }
}

pub fn limit(limit: Limit) -> Box<RuntimeError> {
    RuntimeError { fault: Problem::Limit(limit).at(Span::default()), value: 0, context: None }.into()
}
