//! Who must look again when a slot is written or a location is entered, and which slots a run must put back.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

use utran_automata::model::{Place, Slot, Storage, Term};
use utran_automata::{LocationKind, Model};

use crate::bytecode::Registers;

/// An array of more words is put back by undoing what a run touched, and not by copying it.
const LARGE: usize = 4096;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Watcher {
    /// The delay of a process, while it is in the location at this position.
    Delay {
        process: u32,
        location: u32,
    },
    Goal(u32),
}

/// What must follow a write.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Note {
    Nothing,
    /// Its page must be put back.
    Soil,
    /// That, and its watchers must look again.
    Touch,
}

#[derive(Debug, Default)]
pub struct Dependencies {
    /// For each slot of the model, a position in `lists`, whose first is empty.
    list_of: Vec<u32>,
    lists: Vec<Vec<Watcher>>,
    /// For each variable.
    notes: Vec<Note>,
    goals_at: HashMap<(u32, u32), Vec<u32>>,
    large: Vec<Range<Slot>>,
}

/// A variable, and one slot of it or all.
type Read = (usize, Option<Slot>);

impl Dependencies {
    pub fn new(model: &Model, goals: &[&Term]) -> Self {
        let mut dependencies =
            Self { list_of: vec![0; model.memory.len()], lists: vec![Vec::new()], ..Self::default() };
        let function_reads = function_reads(model);
        let mut watchers = BTreeMap::<Read, BTreeSet<Watcher>>::new();
        for (number, process) in model.processes.iter().enumerate() {
            // Where no time passes there is no delay to keep: an engine looks at those processes afresh.
            for (location, waiting) in (0..).zip(&process.locations).filter(|(_, at)| at.kind == LocationKind::Normal) {
                let outputs = waiting.edges.iter().map(|&edge| &process.edges[edge]).filter(|edge| !edge.receives());
                let terms =
                    outputs.filter_map(|edge| edge.guard.as_ref()).chain(&waiting.invariant).chain(&waiting.rate);
                let mut reads = BTreeSet::new();
                terms.for_each(|term| term.walk(|term| note_read(term, &function_reads, &mut reads)));
                // A process changes its own variables only when it moves, and then it looks again anyway.
                for read in
                    reads.into_iter().filter(|(variable, _)| model.variables[*variable].storage == Storage::Global)
                {
                    watchers.entry(read).or_default().insert(Watcher::Delay { process: number as u32, location });
                }
            }
        }
        for (goal, term) in (0..).zip(goals) {
            let mut reads = BTreeSet::new();
            term.walk(|term| {
                if let Term::At { process, location } = *term {
                    dependencies.goals_at.entry((process as u32, location as u32)).or_default().push(goal);
                }
                note_read(term, &function_reads, &mut reads);
            });
            for read in reads.into_iter().filter(|(variable, _)| is_state(model.variables[*variable].storage)) {
                watchers.entry(read).or_default().insert(Watcher::Goal(goal));
            }
        }
        dependencies.index(model, watchers);
        dependencies
    }

    fn index(&mut self, model: &Model, watchers: BTreeMap<Read, BTreeSet<Watcher>>) {
        let large = model.variables.iter().filter(|variable| variable.slots.len() > LARGE);
        self.large = large.map(|variable| variable.slots.clone()).collect();
        let must_undo =
            model.variables.iter().map(|variable| variable.slots.len() > LARGE && is_state(variable.storage));
        self.notes = must_undo.map(|must_undo| if must_undo { Note::Soil } else { Note::Nothing }).collect();
        // A whole variable sorts before its slots, so each slot's list takes in the variable's.
        for ((variable, slot), own) in watchers {
            let slots = slot.map_or(model.variables[variable].slots.clone(), |slot| slot..slot + 1);
            let inherited = self.watchers(slots.start).iter().copied();
            self.lists.push(inherited.chain(own).collect());
            self.list_of[slots.start as usize..slots.end as usize].fill(self.lists.len() as u32 - 1);
            self.notes[variable] = Note::Touch;
        }
    }

    pub fn note(&self, place: &Place) -> Note {
        place.variable.map_or(Note::Touch, |variable| self.notes[variable])
    }

    #[inline]
    pub fn watchers(&self, slot: Slot) -> &[Watcher] {
        &self.lists[self.list_of[slot as usize] as usize]
    }

    pub fn goals_at(&self, process: u32, location: u32) -> &[u32] {
        self.goals_at.get(&(process, location)).map_or(&[], Vec::as_slice)
    }

    /// What lies between the large arrays, and after the flags of the pages, in a memory of this many words.
    pub fn copied(&self, registers: Registers, words: usize) -> Vec<Range<usize>> {
        let undone = || self.large.iter().cloned().chain(std::iter::once(registers.soiled..registers.choice));
        let starts = [0].into_iter().chain(undone().map(|skipped| skipped.end as usize));
        let ends = undone().map(|skipped| skipped.start as usize).chain([words]);
        starts.zip(ends).map(|(start, end)| start..end).collect()
    }
}

fn is_state(storage: Storage) -> bool {
    matches!(storage, Storage::Global | Storage::Local(_))
}

fn function_reads(model: &Model) -> Vec<BTreeSet<Read>> {
    let mut all = Vec::new();
    for function in &model.functions {
        let mut reads = BTreeSet::new();
        function.body.iter().for_each(|statement| statement.walk(|term| note_read(term, &all, &mut reads)));
        all.push(reads);
    }
    all
}

fn note_read(term: &Term, function_reads: &[BTreeSet<Read>], reads: &mut BTreeSet<Read>) {
    match term {
        Term::Load(place) | Term::Clock(place) | Term::Bound { clock: place, .. } => {
            reads.extend(place.variable.map(|variable| (variable, place.slot())));
        }
        // What is read through a reference is counted where the reference is made.
        Term::Address(place) | Term::Copy { from: place, .. } => {
            reads.extend(place.variable.map(|variable| (variable, None)))
        }
        Term::Call(function, _) => reads.extend(&function_reads[*function]),
        _ => {}
    }
}
