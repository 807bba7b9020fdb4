//! Lets processes that differ only in their constants and variables share one copy of their code.
//!
//! A large model is mostly many instances of a few shapes. With code of its own for each, it outgrows the processor's
//! caches, and every step gets slower. So what differs between the members of a class is moved into a few words for
//! each, its *frame*, which the shared code reads from fixed registers.

use std::collections::HashMap;

use utran_automata::model::{Edge, Function, Location, Place, Process, Slot, Statement, Storage, Subject, Term};
use utran_automata::{Model, Operator};

use crate::dependencies::{Dependencies, is_punctual};
use crate::layout::FRAME_WORDS;
use crate::stopwatches;

/// Stands for the subject of every range check in a shape, so that shapes compare equal whatever they check.
const BLANK: Subject = Subject::Result;

/// Processes that share one copy of their code.
pub struct Class {
    pub code: Code,
    /// The position of each member in the model, with its frame.
    pub members: Vec<(usize, Vec<i64>)>,
}

/// A process together with the functions that it declares.
#[derive(Clone, PartialEq)]
pub struct Code {
    pub process: Process,
    pub functions: Vec<Function>,
}

/// A part of the code in which two processes of one shape may differ.
enum Part<'a> {
    Number(&'a mut Term),
    Place(&'a mut Place),
    ScratchSlot(&'a mut Slot),
    Function(&'a mut usize),
    Subject(&'a mut Subject),
}

/// What is particular to one process, in the order of its parts.
#[derive(Default)]
struct Row {
    /// The process's constants and addresses.
    words: Vec<i64>,
    /// The subjects of the process's range checks.
    subjects: Vec<Subject>,
}

/// Partitions the processes into classes. `frame` is the first of the registers that hold a frame.
pub fn classes(model: &Model, dependencies: &Dependencies, frame: Slot) -> Vec<Class> {
    let mut shapes: Vec<(Code, Vec<(usize, Row)>)> = Vec::new();
    let mut by_size = HashMap::<_, Vec<usize>>::new();
    for (number, process) in model.processes.iter().enumerate() {
        let (shape, row) = shape(model, dependencies, number);
        // Comparing with only the latest few keeps the work linear.
        let similar = by_size.entry((process.edges.len(), row.words.len())).or_default();
        match similar.iter().rev().take(16).find(|&&known| shapes[known].0 == shape) {
            Some(&known) => shapes[known].1.push((number, row)),
            None => {
                similar.push(shapes.len());
                shapes.push((shape, vec![(number, row)]));
            }
        }
    }
    let classes = shapes.into_iter().flat_map(|(_, members)| match generalise(model, &members, frame) {
        Some(class) => vec![class],
        None => members.chunks(1).filter_map(|alone| generalise(model, alone, frame)).collect(),
    });
    classes.collect()
}

fn is_scratch(model: &Model, place: &Place) -> bool {
    place.variable.is_some_and(|variable| model.variables[variable].storage == Storage::Scratch)
}

/// Returns the code of a process with everything blanked that may differ within a class, and what stood in the blanks.
fn shape(model: &Model, dependencies: &Dependencies, number: usize) -> (Code, Row) {
    let original = &model.processes[number];
    let mut code = Code::of(model, number);
    let mut row = Row::default();
    // The members of a class use the scratch slots and the functions of its first, so only their order matters.
    let relative = |slot: Slot| if original.slots.contains(&slot) { !(slot - original.slots.start) } else { slot };
    code.for_each_part(&mut |part| match part {
        Part::Number(term) => row.words.push(match term {
            Term::Real(value) => std::mem::take(value).to_bits() as i64,
            Term::Int(value) => std::mem::take(value),
            _ => 0,
        }),
        Part::Place(place) if is_scratch(model, place) => {
            place.variable = None;
            place.base -= i64::from(original.slots.start);
        }
        Part::Place(place) => {
            row.words.push(std::mem::take(&mut place.base));
            place.variable = Some(dependencies.barrier(place).number());
        }
        Part::ScratchSlot(slot) => *slot = relative(*slot),
        Part::Function(function) if original.functions.contains(function) => {
            *function = !(*function - original.functions.start)
        }
        Part::Function(_) => {}
        Part::Subject(subject) => row.subjects.push(std::mem::replace(subject, BLANK)),
    });
    let Process { locations, edges, .. } = &mut code.process;
    for (location, unblanked) in locations.iter_mut().zip(&original.locations) {
        // Whether a stay is punctual depends on constants, and must be the same for a whole class.
        location.name = if is_punctual(original, unblanked) { "punctual" } else { "" }.into();
    }
    edges.iter_mut().for_each(|edge| edge.origin = None);
    code.process = Process { locations: std::mem::take(locations), edges: std::mem::take(edges), ..Process::default() };
    (code, row)
}

/// Returns the class whose code is that of the first member, changed to read from the frame wherever the members
/// differ. Returns `None` if a frame cannot hold all the differences.
fn generalise(model: &Model, members: &[(usize, Row)], frame: Slot) -> Option<Class> {
    let mut code = Code::of(model, members[0].0);
    let mut columns = Vec::<Vec<i64>>::new();
    let mut position = 0;
    let mut next_column = || {
        position += 1;
        let column = || members.iter().map(|(_, row)| row.words[position - 1]);
        column().any(|word| word != members[0].1.words[position - 1]).then(|| column().collect::<Vec<_>>())
    };
    // An address can use any word of the frame that differs in the same way, such as the number of a work unit, as long
    // as neither its base nor its index becomes negative.
    let mut word_for = |column: Vec<i64>, may_shift: bool| {
        let fits = |known: &Vec<i64>| {
            let shift = if may_shift { column[0].wrapping_sub(known[0]) } else { 0 };
            let is_shifted =
                |(known, word): (&i64, &i64)| known.wrapping_add(shift) == *word && (!may_shift || *known >= 0);
            shift >= 0 && known.iter().zip(&column).all(is_shifted)
        };
        let word = columns.iter().position(fits).unwrap_or(columns.len());
        if word == columns.len() {
            let least = column.iter().copied().min().filter(|_| may_shift).unwrap_or(0);
            columns.push(column.iter().map(|word| word - least).collect());
        }
        (Term::Load(Place { variable: None, base: i64::from(frame) + word as i64, index: None }), columns[word][0])
    };
    let mut checks = 0..;
    code.for_each_part(&mut |part| match part {
        Part::Subject(subject) if let Some(check) = checks.next() => {
            let all = || members.iter().map(|(_, row)| &row.subjects[check]);
            if all().any(|other| other != subject) {
                *subject = Subject::Shared(all().cloned().collect());
            }
        }
        Part::Number(term) if let Some(column) = next_column() => *term = word_for(column, false).0,
        Part::Place(place)
            if !is_scratch(model, place)
                && let Some(column) = next_column() =>
        {
            let (word, value) = word_for(column, true);
            place.base -= value;
            place.index = Some(
                place
                    .index
                    .take()
                    .into_iter()
                    .fold(word, |word, index| Term::Integer(Operator::Add, [*index, word].into()))
                    .into(),
            );
        }
        Part::Subject(_) | Part::Number(_) | Part::Place(_) | Part::ScratchSlot(_) | Part::Function(_) => {}
    });
    let frames =
        members.iter().enumerate().map(|(n, (member, _))| (*member, columns.iter().map(|column| column[n]).collect()));
    (columns.len() <= FRAME_WORDS).then(|| Class { code, members: frames.collect() })
}

impl Code {
    /// Copies the code of a process. A fixed channel becomes an address, so that it may differ as one does.
    fn of(model: &Model, number: usize) -> Self {
        let mut process = model.processes[number].clone();
        for sync in process.edges.iter_mut().filter_map(|edge| edge.sync.as_mut()) {
            if let Term::Int(base) = sync.channel {
                sync.channel = Term::Address(Place { variable: None, base, index: None });
            }
        }
        stopwatches::lower(&mut process);
        Self { functions: model.functions[process.functions.clone()].to_vec(), process }
    }

    fn for_each_part(&mut self, visit: &mut impl FnMut(Part)) {
        self.functions.iter_mut().for_each(|function| statement_parts(&mut function.body, visit));
        for location in &mut self.process.locations {
            // Stopwatches have become updates, and a model with flows is lowered before it is compiled.
            let Location {
                invariant,
                rate,
                at_horizon,
                stopped: _,
                flows: _,
                name: _,
                kind: _,
                stage: _,
                is_midway: _,
                edges: _,
            } = location;
            invariant.iter_mut().chain(rate).chain(at_horizon).for_each(|term| parts(term, visit));
        }
        for Edge { selects, guard, sync, updates, weight, source: _, target: _, origin: _ } in &mut self.process.edges {
            selects.iter_mut().for_each(|select| visit(Part::ScratchSlot(&mut select.slot)));
            let channel = sync.as_mut().map(|sync| &mut sync.channel);
            guard.iter_mut().chain(channel).chain(updates).chain(weight).for_each(|term| parts(term, visit));
        }
    }
}

fn statement_parts(statements: &mut [Statement], visit: &mut impl FnMut(Part)) {
    for statement in statements {
        match statement {
            Statement::Evaluate(term) | Statement::Return(Some(term)) => parts(term, visit),
            Statement::Clear { first, .. } => visit(Part::ScratchSlot(first)),
            Statement::If(condition, then, otherwise) => {
                parts(condition, visit);
                [then, otherwise].into_iter().for_each(|branch| statement_parts(branch, visit));
            }
            Statement::Loop { condition, body, .. } => {
                parts(condition, visit);
                statement_parts(body, visit);
            }
            Statement::Return(None) | Statement::NoReturn => {}
        }
    }
}

fn parts(term: &mut Term, visit: &mut impl FnMut(Part)) {
    match term {
        Term::Int(_) | Term::Real(_) => visit(Part::Number(term)),
        Term::At { .. } => {}
        Term::Load(place) | Term::Address(place) | Term::Clock(place) => place_parts(place, visit),
        Term::Within { value, subject, .. } => {
            visit(Part::Subject(subject));
            parts(value, visit);
        }
        Term::ToReal(inner) | Term::Truncate(inner) | Term::Not(inner) => parts(inner, visit),
        Term::Integer(_, pair) | Term::CompareReals(_, pair) | Term::And(pair) | Term::Or(pair) => {
            pair.iter_mut().for_each(|term| parts(term, visit))
        }
        Term::Conditional(three) | Term::Record(three) => three.iter_mut().for_each(|term| parts(term, visit)),
        Term::Math(_, terms) | Term::Sequence(terms) => terms.iter_mut().for_each(|term| parts(term, visit)),
        Term::Bound { clock: place, limit: inner, .. } | Term::Store(place, inner) | Term::SetClock(place, inner) => {
            parts(inner, visit);
            place_parts(place, visit);
        }
        Term::Copy { to, from, .. } => [to, from].into_iter().for_each(|place| place_parts(place, visit)),
        Term::Quantified(_, counter, body) => {
            visit(Part::ScratchSlot(&mut counter.slot));
            parts(body, visit);
        }
        Term::Call(function, arguments) => {
            visit(Part::Function(function));
            for (slot, argument) in arguments {
                visit(Part::ScratchSlot(slot));
                parts(argument, visit);
            }
        }
    }
}

fn place_parts(place: &mut Place, visit: &mut impl FnMut(Part)) {
    place.index.iter_mut().for_each(|index| parts(index, visit));
    visit(Part::Place(place));
}
