//! The memory layout of a net's program: where it finds the marking, and where it leaves the records of bindings.

use utran_automata::model::Slot;

use crate::marking::{Entry, Marking};
use crate::net::{Step, Structure, Transition};

/// A place has a table of counts if its type has at most this many values.
const MAX_TABLE: i64 = 1024;
/// A marking has room for this many different tokens beyond those of the initial marking.
const MAX_ENTRIES: i64 = 1 << 16;
/// The records of one marking have room for this many words beyond one record for each transition.
const MAX_RECORD_WORDS: i64 = 1 << 20;

/// The fixed words at the start of the memory.
#[derive(Clone, Copy)]
pub enum Word {
    /// This word counts the words of records that have been written.
    Recorded,
    /// This word holds the priority of the first enabled transition that has one.
    Priority,
    /// This word is one more than the number of the site that has failed, or 0.
    Site,
    /// This word holds the answer to a question, or the value that a site has refused.
    Value,
    /// This word counts the iterations of all loops in one marking.
    Iterations,
}

/// The words at the start of a record. The variables follow, and then a place, a token and a change for each edit.
#[derive(Clone, Copy)]
pub enum Record {
    Transition,
    /// This word has a bit for each class of the binding, and [`Record::HIDDEN`].
    Classes,
    /// This word says where the next record starts.
    End,
    Variables,
}

pub struct Memory {
    /// Each transition has a flag from this slot on, right after the fixed words.
    pub enabled: Slot,
    /// The variables of the binding that is being searched for start at this slot.
    pub variables: Slot,
    pub places: Vec<PlaceSlots>,
    /// The tokens of all places start at this slot, one place after the other.
    pub tokens: Slot,
    /// The count of each token starts at this slot. A 0 follows, as the count of any token that is not there.
    pub counts: Slot,
    pub entries: usize,
    pub records: Slot,
    pub record_words: i64,
    pub words: usize,
    /// No transition up to this one has to give way to another.
    pub first_with_priority: usize,
}

/// The slots that describe one place.
#[derive(Clone, Copy)]
pub struct PlaceSlots {
    /// `first` and `end` hold the range of the place's positions among the tokens.
    pub first: Slot,
    pub end: Slot,
    pub total: Slot,
    /// A table has the count of each value. A place that has one does not use [`Memory::counts`].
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
        let mut words = Word::Iterations as usize + 1;
        let mut take = |count: usize| {
            words += count;
            (words - count) as Slot
        };
        let enabled = take(net.transitions.len());
        let variables = take(net.transitions.iter().map(|it| it.variables.len()).max().unwrap_or(0));
        let slots = |values| PlaceSlots {
            first: take(1),
            end: take(1),
            total: take(1),
            table: (values <= MAX_TABLE).then(|| take(values as usize)),
        };
        let places = net.places.iter().map(|place| place.ty.count()).map(slots).collect();

        let at_first = net.places.iter().map(|place| 1 + place.initial.len() as i64).sum::<i64>();
        let entries =
            net.places.iter().fold(0_i64, |sum, it| sum.saturating_add(it.room())).min(MAX_ENTRIES + at_first) as usize;
        let iterations = |step: &Step| match step {
            Step::Try(_, values) => *values,
            Step::Match { place, .. } => net.places[*place].room(),
            Step::Require(_) | Step::Define(..) | Step::Take(_) => 1,
        };
        let needed = |it: &Transition| it.plan.iter().map(iterations).fold(Record::most_words(it), i64::saturating_mul);
        let once_each = net.transitions.iter().map(Record::most_words).sum::<i64>();
        let record_words =
            net.transitions.iter().map(needed).fold(0, i64::saturating_add).min(MAX_RECORD_WORDS + once_each);
        let tokens = take(entries);
        let counts = take(entries + 1);
        let records = take(record_words as usize);
        let first_with_priority = net.transitions.iter().position(|it| it.priority != 0).unwrap_or(usize::MAX);
        Self { enabled, variables, places, tokens, counts, entries, records, record_words, words, first_with_priority }
    }

    /// Writes a marking into the memory. The tables must be empty, and there must be room for the marking's entries.
    pub fn put(&self, marking: &Marking, words: &mut [i64]) {
        words[..self.variables as usize].fill(0);
        for (slots, extent) in self.places.iter().zip(&marking.extents) {
            words[slots.first as usize] = extent.entries.start as i64;
            words[slots.end as usize] = extent.entries.end as i64;
            words[slots.total as usize] = extent.total;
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
        let table = self.places[entry.place].table;
        table.map_or(self.counts as usize + position, |table| table as usize + entry.token as usize)
    }
}
