//! Runs the program of a net on one marking after the other.

use utran_exec::Machine;
use utran_exec::random::RunKey;
use utran_source::{Code, Diagnostic, Span};

use crate::bits::Draft;
use crate::compile::{Compiled, Record, RecordShape, Word};
use crate::fault::{Fault, Problem};
use crate::marking::{Edit, Marking};
use crate::net::{Structure, Transition};
use crate::plan::Step;

/// What counts towards machine code is passed on in lots of this.
const WORK_OF_LOT: u64 = 20_000;
/// About what a step of a simulation takes, by which machine code is reckoned.
const WORK_OF_STEP: u64 = 10;

pub struct Runner<'a> {
    pub net: &'a Structure,
    code: &'a Compiled,
    machine: Machine<'a>,
    pub marking: Marking<'a>,
    /// Where each record starts.
    records: Vec<usize>,
    edits: Vec<Edit>,
    successor: Draft,
    unreported_work: u64,
}

/// A binding that can fire.
#[derive(Clone, Copy)]
pub struct Firing<'a> {
    pub transition: usize,
    pub is_hidden: bool,
    /// Ordinals.
    pub binding: &'a [i64],
}

/// A fault that has happened.
#[derive(Debug)]
pub struct Mishap {
    pub fault: Fault,
    value: i64,
    /// The transition, with the variables that had a value.
    culprit: Option<String>,
}

pub type Fallible<T> = Result<T, Box<Mishap>>;

impl Mishap {
    pub fn diagnostic(&self) -> Diagnostic {
        let Fault { problem, span } = &self.fault;
        let culprit = self.culprit.as_ref().map(|culprit| format!("in {culprit}: ")).unwrap_or_default();
        let kind = if matches!(problem, Problem::Limit(_)) { Code::Limit } else { Code::Run };
        let span = Some(*span).filter(|span| *span != Span::default());
        Diagnostic::error(kind, span, culprit + &problem.describe(self.value), problem.hint())
    }
}

impl<'a> Runner<'a> {
    pub fn new(net: &'a Structure, code: &'a Compiled) -> Self {
        let mut machine = Machine::new(&code.program);
        machine.reset(RunKey::new(0, 0));
        machine.warm_up(0, &|| false);
        let (records, edits, successor) = Default::default();
        Self { net, code, machine, marking: Marking::new(&net.places), records, edits, successor, unreported_work: 0 }
    }

    /// Finds what can fire there. Returns the work that it took.
    pub fn visit(&mut self, key: &[u8]) -> Fallible<u64> {
        let memory = &self.code.memory;
        memory.clear(&self.marking, self.machine.memory_mut());
        self.records.clear();
        self.marking.load(key);
        if self.marking.entries.len() > memory.entries {
            return Err(limit("different tokens"));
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
        let work = sizes as u64 + 2 * words[Word::Turns as usize] as u64;
        self.unreported_work += work;
        if self.unreported_work > WORK_OF_LOT {
            self.machine.warm_up(std::mem::take(&mut self.unreported_work) / WORK_OF_STEP, &|| false);
        }
        Ok(work)
    }

    pub fn ask(&mut self, question: usize) -> Fallible<i64> {
        self.run(self.code.routines + question).map(|()| self.machine.memory()[Word::Value as usize])
    }

    #[inline]
    fn run(&mut self, probe: usize) -> Fallible<()> {
        self.machine.probe(probe).map_err(|_| limit("steps in the net's program"))?;
        match std::mem::take(&mut self.machine.memory_mut()[Word::Site as usize]) {
            0 => Ok(()),
            site => Err(self.failure(site as usize - 1)),
        }
    }

    #[cold]
    fn failure(&self, site: usize) -> Box<Mishap> {
        let site = &self.code.sites[site];
        let words = self.machine.memory();
        let culprit = site.transition.map(|number| {
            let transition = &self.net.transitions[number];
            let gives =
                |step: &Step, wanted| matches!(step, Step::Define(var, _) | Step::Try(var, _) if *var == wanted);
            let has_value = |nth: usize| {
                transition.plan[..site.steps].iter().any(|step| gives(step, transition.variables[nth].var))
            };
            culprit(transition, &words[self.code.memory.variables as usize..], has_value)
        });
        Mishap { fault: site.fault.clone(), value: words[Word::Value as usize], culprit }.into()
    }

    /// How many bindings can fire.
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
        self.marking.edited(edits, &mut self.successor).map_err(|place| refusal(self.net, number, binding, place))
    }
}

#[cold]
fn refusal(net: &Structure, transition: usize, binding: &[i64], place: usize) -> Box<Mishap> {
    let place = &net.places[place];
    let problem =
        if place.is_constant { Problem::Constant(place.name.clone()) } else { Problem::Limit("tokens of one value") };
    let culprit = Some(culprit(&net.transitions[transition], binding, |_| true));
    Mishap { fault: problem.at(place.span), value: 0, culprit }.into()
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

fn culprit(transition: &Transition, binding: &[i64], has_value: impl Fn(usize) -> bool) -> String {
    let known = transition.variables.iter().zip(binding).enumerate().filter(|(nth, _)| has_value(*nth));
    match Vec::from_iter(known.map(|(_, (it, value))| format!("{} = {}", it.name, it.ty.show(*value)))).join(", ") {
        values if values.is_empty() => format!("`{}`", transition.name),
        values => format!("`{}` with {values}", transition.name),
    }
}

pub fn limit(what: &'static str) -> Box<Mishap> {
    Mishap { fault: Problem::Limit(what).at(Span::default()), value: 0, culprit: None }.into()
}
