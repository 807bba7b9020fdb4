//! What terms read and write, also in the functions that they call.

use std::collections::BTreeSet;
use std::ops::Range;

use utran_automata::Model;
use utran_automata::model::{Place, Slot, Statement, Storage, Term};

use crate::condition::Condition;

/// Slots, from the first to the one after the last. All lie in one variable.
type Extent = (Slot, Slot);

/// Of some terms that are evaluated in turn. Constants and scratch variables are left out.
#[derive(Debug, Clone, Default)]
pub struct Access {
    /// Perhaps before they are written.
    pub reads: BTreeSet<Extent>,
    pub writes: BTreeSet<Extent>,
    /// Written on every path.
    pub overwrites: BTreeSet<Slot>,
    /// The clocks whose values are recorded.
    pub measures: BTreeSet<Extent>,
    /// The processes whose locations are tested.
    pub looks_at: BTreeSet<usize>,
}

pub struct Accesses<'a> {
    model: &'a Model,
    of_functions: Vec<Access>,
}

impl Access {
    pub fn slots(extents: &BTreeSet<Extent>) -> impl Iterator<Item = Range<Slot>> {
        extents.iter().map(|(first, end)| *first..*end)
    }

    pub fn changes(&self, other: &Self) -> bool {
        let is_read = |&(first, end): &Extent| other.reads.range(..(end, 0)).rev().any(|read| first < read.1);
        self.writes.iter().any(is_read)
    }

    fn read(&mut self, extent: Extent) {
        if extent.1 - extent.0 > 1 || !self.overwrites.contains(&extent.0) {
            self.reads.insert(extent);
        }
    }

    fn then(&mut self, later: &Self) {
        later.reads.iter().for_each(|extent| self.read(*extent));
        self.writes.extend(&later.writes);
        self.overwrites.extend(&later.overwrites);
        self.measures.extend(&later.measures);
        self.looks_at.extend(&later.looks_at);
    }

    /// What is added meanwhile may not happen.
    fn perhaps(&mut self, add: impl FnOnce(&mut Self)) {
        let overwrites = self.overwrites.clone();
        add(self);
        self.overwrites = overwrites;
    }
}

impl<'a> Accesses<'a> {
    pub fn new(model: &'a Model) -> Self {
        let mut accesses = Self { model, of_functions: Vec::new() };
        for function in &model.functions {
            let mut access = Access::default();
            let mut at_first_return = None;
            accesses.statements(&function.body, &mut access, &mut at_first_return);
            access.overwrites = at_first_return.unwrap_or(access.overwrites);
            accesses.of_functions.push(access);
        }
        accesses
    }

    pub fn of<'t>(&self, terms: impl IntoIterator<Item = &'t Term>) -> Access {
        let mut access = Access::default();
        terms.into_iter().for_each(|term| self.add(term, &mut access));
        access
    }

    pub fn add_condition(&self, condition: &Condition, access: &mut Access) {
        condition.contains(&mut |part| {
            match part {
                Condition::Plain(term) => self.add(term, access),
                Condition::Compare(comparison) => {
                    let clocks = [&comparison.plus].into_iter().chain(&comparison.minus);
                    clocks.for_each(|clock| self.add(&Term::Load(clock.clone()), access));
                    self.add(&comparison.limit, access);
                }
                Condition::Stuck(_) => access.looks_at.extend(0..self.model.processes.len()),
                _ => {}
            }
            false
        });
    }

    pub fn add(&self, term: &Term, access: &mut Access) {
        let parts = term.parts();
        let (sure, unsure) = parts.split_at(if matches!(term, Term::And(_) | Term::Or(_) | Term::Conditional(_)) {
            1
        } else {
            parts.len()
        });
        sure.iter().for_each(|part| self.add(part, access));
        unsure.iter().for_each(|part| access.perhaps(|access| self.add(part, access)));
        let (read, written) = match term {
            Term::Load(place) | Term::Clock(place) | Term::Bound { clock: place, .. } => (self.extent(place, 1), None),
            Term::Store(place, _) | Term::SetClock(place, _) => (None, self.extent(place, 1)),
            Term::Copy { to, from, words } => (self.extent(from, *words), self.extent(to, *words)),
            Term::Address(place) => (self.whole(place), self.whole(place)),
            _ => (None, None),
        };
        read.into_iter().for_each(|extent| access.read(extent));
        access.writes.extend(written);
        match term {
            Term::Store(place, _) | Term::SetClock(place, _) => access.overwrites.extend(written.and(place.slot())),
            Term::Record(parts) if let Term::Clock(clock) = &parts[2] => access.measures.extend(self.extent(clock, 1)),
            Term::At { process, .. } => access.looks_at.extend([process]),
            Term::Call(function, _) => access.then(&self.of_functions[*function]),
            _ => {}
        }
    }

    fn statements(&self, statements: &[Statement], access: &mut Access, at_first_return: &mut Option<BTreeSet<Slot>>) {
        for statement in statements {
            let before = access.overwrites.clone();
            match statement {
                Statement::Evaluate(term) | Statement::Return(Some(term)) => self.add(term, access),
                Statement::If(condition, then, otherwise) => {
                    self.add(condition, access);
                    for branch in [then, otherwise] {
                        access.perhaps(|access| self.statements(branch, access, &mut None));
                    }
                }
                Statement::Loop { condition, body, .. } => {
                    access.perhaps(|access| self.add(condition, access));
                    access.perhaps(|access| self.statements(body, access, &mut None));
                }
                Statement::Clear { .. } | Statement::Return(None) | Statement::NoReturn => {}
            }
            if may_return(statement) {
                at_first_return.get_or_insert(before);
            }
        }
    }

    fn extent(&self, place: &Place, words: u32) -> Option<Extent> {
        self.whole(place).map(|whole| place.slot().map_or(whole, |slot| (slot, slot + words)))
    }

    /// What lies behind a reference is counted where its address is taken.
    fn whole(&self, place: &Place) -> Option<Extent> {
        let variable = &self.model.variables[place.variable?];
        matches!(variable.storage, Storage::Global | Storage::Local(_))
            .then_some((variable.slots.start, variable.slots.end))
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
