//! Where the program of a net finds what it reads, and leaves what it writes.

use utran_automata::model::Slot;

use crate::marking::{Entry, Marking};
use crate::net::{Structure, Transition};
use crate::plan::Step;

/// Of the types for which a place has a table of counts.
const MAX_TABLE: i64 = 1024;
/// Of the different tokens in a marking.
const MAX_ENTRIES: i64 = 1 << 16;
/// For the records of one marking.
const MAX_RECORD_WORDS: i64 = 1 << 20;

/// The first words.
#[derive(Clone, Copy)]
pub enum Word {
    /// How many words of records there are.
    Recorded,
    /// Of the first transition that can fire and has one.
    Priority,
    /// One more than the number of the site that has failed, or 0.
    Site,
    /// The answer to a question, or the value that a site has refused.
    Value,
    /// Of all loops.
    Turns,
}

/// The first words of a record. The variables follow, and then a place, a token and a change for each edit.
#[derive(Clone, Copy)]
pub enum Record {
    Transition,
    /// A bit for each class, and [`Record::HIDDEN`].
    Classes,
    /// Where the next record starts.
    End,
    Variables,
}

pub struct Memory {
    /// A flag for each transition, right after the first words.
    pub enabled: Slot,
    /// The binding that is being looked for.
    pub variables: Slot,
    pub shelves: Vec<Shelf>,
    /// Of all places, one after the other.
    pub tokens: Slot,
    /// Beside the tokens, and then a 0 for those that are not there.
    pub counts: Slot,
    pub entries: usize,
    pub records: Slot,
    pub record_words: i64,
    pub words: usize,
    /// Up to this transition, none has to give way to another.
    pub first_with_priority: usize,
}

/// Of a place.
#[derive(Clone, Copy)]
pub struct Shelf {
    /// These hold positions among the tokens.
    pub first: Slot,
    pub end: Slot,
    pub total: Slot,
    /// The count of each value. A place that has this does not use the counts beside its tokens.
    pub table: Option<Slot>,
}

impl Record {
    pub const HIDDEN: i64 = 1 << 61;
    pub const WORDS_OF_EDIT: usize = 3;

    pub fn most_words(transition: &Transition) -> i64 {
        let edits = transition.inputs.len() + transition.outputs.len();
        (Self::Variables as usize + transition.variables.len() + Self::WORDS_OF_EDIT * edits) as i64
    }
}

impl Memory {
    pub fn new(net: &Structure) -> Self {
        let mut words = Word::Turns as usize + 1;
        let mut take = |count: usize| {
            words += count;
            (words - count) as Slot
        };
        let enabled = take(net.transitions.len());
        let variables = take(net.transitions.iter().map(|it| it.variables.len()).max().unwrap_or(0));
        let shelf = |values| Shelf {
            first: take(1),
            end: take(1),
            total: take(1),
            table: (values <= MAX_TABLE).then(|| take(values as usize)),
        };
        let shelves = net.places.iter().map(|place| place.ty.count()).map(shelf).collect();

        let at_first = net.places.iter().map(|place| 1 + place.initial.len() as i64).sum::<i64>();
        let entries =
            net.places.iter().fold(0_i64, |sum, it| sum.saturating_add(it.room())).min(MAX_ENTRIES + at_first) as usize;
        let turns = |step: &Step| match step {
            Step::Try(_, values) => *values,
            Step::Match { place, .. } => net.places[*place].room(),
            _ => 1,
        };
        let needed = |it: &Transition| it.plan.iter().map(turns).fold(Record::most_words(it), i64::saturating_mul);
        let once_each = net.transitions.iter().map(Record::most_words).sum::<i64>();
        let record_words =
            net.transitions.iter().map(needed).fold(0, i64::saturating_add).min(MAX_RECORD_WORDS + once_each);
        let tokens = take(entries);
        let counts = take(entries + 1);
        let records = take(record_words as usize);
        let first_with_priority = net.transitions.iter().position(|it| it.priority != 0).unwrap_or(usize::MAX);
        Self { enabled, variables, shelves, tokens, counts, entries, records, record_words, words, first_with_priority }
    }

    /// The tables are empty, and there is room for its entries.
    pub fn put(&self, marking: &Marking, words: &mut [i64]) {
        words[..self.variables as usize].fill(0);
        for (shelf, extent) in self.shelves.iter().zip(&marking.extents) {
            words[shelf.first as usize] = extent.entries.start as i64;
            words[shelf.end as usize] = extent.entries.end as i64;
            words[shelf.total as usize] = extent.total;
        }
        for (position, entry) in marking.entries.iter().enumerate() {
            words[self.tokens as usize + position] = entry.token;
            words[self.count_of(position, entry)] = entry.count;
        }
    }

    /// Empties the tables that `put` has filled.
    pub fn clear(&self, marking: &Marking, words: &mut [i64]) {
        let entries = marking.entries.iter().take(self.entries).enumerate();
        entries.for_each(|(position, entry)| words[self.count_of(position, entry)] = 0);
    }

    fn count_of(&self, position: usize, entry: &Entry) -> usize {
        let table = self.shelves[entry.place].table;
        table.map_or(self.counts as usize + position, |table| table as usize + entry.token as usize)
    }
}
