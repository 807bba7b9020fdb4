//! The flow-sensitive view of [accesses](super::Access): what terms may read, may write and must write.
//!
//! These are the sets of a live-variable analysis. A read counts only if it is upward-exposed, that is, if no write of
//! the same slot is sure to come before it. Each function is summarised once, after the functions that it calls.
//!
//! A place with a constant index covers just its own slots. One with any other index, or whose address is taken,
//! covers its whole variable. Constants and scratch variables are left out, since they are no part of the state.

use std::collections::BTreeSet;
use std::ops::Range;

use super::{Access, Evaluation, Model, Place, Slot, Statement, Term};

/// A range of slots within one variable, given as the first slot and the slot after the last.
pub type Extent = (Slot, Slot);

/// What some terms do to the state when they are evaluated one after another.
#[derive(Debug, Clone, Default)]
pub struct Footprint {
    /// The slots that may be read before they are written.
    pub reads: BTreeSet<Extent>,
    /// The slots that may be written.
    pub writes: BTreeSet<Extent>,
    /// The slots that are written on every path, which is the kill set of a data-flow analysis.
    pub overwrites: BTreeSet<Slot>,
    /// The clocks whose values are passed to `record`.
    pub measures: BTreeSet<Extent>,
    /// The processes whose locations are tested.
    pub looks_at: BTreeSet<usize>,
}

/// Computes the footprints of the terms of one model.
pub struct Footprints<'a> {
    model: &'a Model,
    of_functions: Vec<Footprint>,
}

impl Footprint {
    /// Returns the extents as ranges of slots.
    pub fn slots(extents: &BTreeSet<Extent>) -> impl Iterator<Item = Range<Slot>> {
        extents.iter().map(|(first, end)| *first..*end)
    }

    /// Returns whether this footprint may write a slot that `other` may read.
    pub fn changes(&self, other: &Self) -> bool {
        let is_read = |&(first, end): &Extent| other.reads.range(..(end, 0)).rev().any(|read| first < read.1);
        self.writes.iter().any(is_read)
    }

    fn read(&mut self, extent: Option<Extent>) {
        self.reads.extend(extent.filter(|(first, end)| end - first > 1 || !self.overwrites.contains(first)));
    }

    /// Appends the footprint of what is evaluated next.
    fn then(&mut self, Self { reads, writes, overwrites, measures, looks_at }: &Self) {
        reads.iter().for_each(|extent| self.read(Some(*extent)));
        self.writes.extend(writes);
        self.overwrites.extend(overwrites);
        self.measures.extend(measures);
        self.looks_at.extend(looks_at);
    }

    /// Lets `add` append code that may be skipped, so that none of its writes counts as sure afterwards.
    fn perhaps(&mut self, add: impl FnOnce(&mut Self)) {
        let overwrites = self.overwrites.clone();
        add(self);
        self.overwrites = overwrites;
    }
}

impl<'a> Footprints<'a> {
    /// Summarises each function of the model.
    pub fn new(model: &'a Model) -> Self {
        let mut footprints = Self { model, of_functions: Vec::new() };
        for function in &model.functions {
            let mut footprint = Footprint::default();
            let before_first_return = footprints.add_statements(&function.body, &mut footprint);
            footprint.overwrites = before_first_return.unwrap_or(footprint.overwrites);
            footprints.of_functions.push(footprint);
        }
        footprints
    }

    /// Returns the footprint of evaluating the terms one after another.
    pub fn of<'t>(&self, terms: impl IntoIterator<Item = &'t Term>) -> Footprint {
        let mut footprint = Footprint::default();
        terms.into_iter().for_each(|term| self.add(term, &mut footprint));
        footprint
    }

    /// Extends `footprint` by a term that is evaluated after all that it covers so far.
    pub fn add(&self, term: &Term, footprint: &mut Footprint) {
        let parts = term.parts();
        let (sure, unsure) = parts.split_at(match term.evaluation() {
            Evaluation::Strict | Evaluation::Repeated => parts.len(),
            Evaluation::ShortCircuit => 1,
        });
        sure.iter().for_each(|part| self.add(part, footprint));
        unsure.iter().for_each(|part| footprint.perhaps(|footprint| self.add(part, footprint)));
        term.for_each_own_access(|access| self.add_access(access, footprint));
    }

    fn add_access(&self, access: Access, footprint: &mut Footprint) {
        match access {
            Access::Read(place) | Access::ReadClock(place) => footprint.read(self.extent(place, 1)),
            Access::ReadBlock(place, words) => footprint.read(self.extent(place, words)),
            Access::Write(place) | Access::WriteClock(place) => {
                let extent = self.extent(place, 1);
                footprint.writes.extend(extent);
                footprint.overwrites.extend(extent.and(place.slot()));
            }
            Access::WriteBlock(place, words) => footprint.writes.extend(self.extent(place, words)),
            Access::Address(place) => {
                footprint.read(self.whole_variable(place));
                footprint.writes.extend(self.whole_variable(place));
            }
            Access::TestLocation { process, location: _ } => footprint.looks_at.extend([process]),
            Access::Record(Term::Clock(clock)) => footprint.measures.extend(self.extent(clock, 1)),
            Access::Record(_) | Access::Draw => {}
            Access::Call(function, _) => footprint.then(&self.of_functions[function]),
        }
    }

    /// Returns the slots that are sure to be written before the first statement that may return, if one may.
    fn add_statements(&self, statements: &[Statement], footprint: &mut Footprint) -> Option<BTreeSet<Slot>> {
        let mut before_first_return = None;
        for statement in statements {
            if before_first_return.is_none() && may_return(statement) {
                before_first_return = Some(footprint.overwrites.clone());
            }
            let add_optional = |body: &[Statement], footprint: &mut Footprint| {
                footprint.perhaps(|footprint| drop(self.add_statements(body, footprint)));
            };
            match statement {
                Statement::Evaluate(term) | Statement::Return(Some(term)) => self.add(term, footprint),
                Statement::If(condition, then, otherwise) => {
                    self.add(condition, footprint);
                    add_optional(then, footprint);
                    add_optional(otherwise, footprint);
                }
                Statement::Loop { condition, body, test_first: _ } => {
                    footprint.perhaps(|footprint| self.add(condition, footprint));
                    add_optional(body, footprint);
                }
                Statement::Clear { .. } | Statement::Return(None) | Statement::NoReturn => {}
            }
        }
        before_first_return
    }

    fn extent(&self, place: &Place, words: u32) -> Option<Extent> {
        self.whole_variable(place).map(|whole| place.slot().map_or(whole, |slot| (slot, slot + words)))
    }

    /// Returns nothing for a place behind a reference, which is counted where its address is taken.
    fn whole_variable(&self, place: &Place) -> Option<Extent> {
        let variable = &self.model.variables[place.variable?];
        variable.storage.is_state().then_some((variable.slots.start, variable.slots.end))
    }
}

fn may_return(statement: &Statement) -> bool {
    match statement {
        Statement::Return(_) => true,
        Statement::If(_, then, otherwise) => then.iter().chain(otherwise).any(may_return),
        Statement::Loop { body, .. } => body.iter().any(may_return),
        Statement::Evaluate(_) | Statement::Clear { .. } | Statement::NoReturn => false,
    }
}
