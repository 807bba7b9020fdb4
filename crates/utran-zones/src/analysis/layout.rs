//! Packs a discrete state into as few bits as the ranges of its values allow. A variable outside the cone of influence
//! takes none.
//!
//! Most of a large state is as it was at the start, so an initial value is packed as zeros, and zero bytes are left
//! out.

use utran_automata::model::{Place, Statement, Storage, Term};
use utran_automata::{Fingerprint, Fingerprinted, Interval, Model};

use super::{Footprint, Ranges};

pub struct Layout {
    /// The words for the interpreter's `control`. Those for its `memory` follow.
    control: Vec<Word>,
    variables: Vec<Word>,
}

/// The fields that share 64 bits.
type Word = Vec<Field>;

/// The bits of one value. They hold its distance from the initial value, in a range that wraps around.
struct Field {
    index: u32,
    shift: u32,
    mask: u64,
    low: i64,
    initial: i64,
}

impl Layout {
    /// `control` gives the number of values of each control word. `seen` is what the questions read, and without it
    /// every variable is kept.
    pub fn new(model: &Model, ranges: &Ranges, control: impl Iterator<Item = usize>, seen: Option<&Footprint>) -> Self {
        let is_seen =
            seen.map_or_else(|| vec![true; model.variables.len()], |seen| ConeOfInfluence::new(model, seen).variables);
        let kept = model.variables.iter().enumerate().filter(|(number, variable)| {
            is_seen[*number] && matches!(variable.storage, Storage::Global | Storage::Local(_))
        });
        let slots = kept.flat_map(|(number, variable)| variable.slots.clone().map(move |slot| (number, slot)));
        let variables = slots
            .filter(|(_, slot)| model.clocks.binary_search(slot).is_err())
            .map(|(variable, slot)| (slot, ranges.of_slot(variable, slot), model.memory[slot as usize]));
        let control = (0..).zip(control).map(|(index, count)| (index, Interval { low: 0, high: count as i64 - 1 }, 0));
        Self { control: words(control), variables: words(variables) }
    }

    /// Returns the most bytes that a packed state takes.
    pub fn bytes(&self) -> usize {
        (1 + size_of::<u64>()) * (self.control.len() + self.variables.len())
    }

    pub fn fields(&self) -> usize {
        self.control.iter().chain(&self.variables).map(Vec::len).sum()
    }

    pub fn pack(&self, control: &[u32], memory: &[i64]) -> Box<[u8]> {
        let mut bytes = Vec::with_capacity(self.bytes());
        self.control.iter().for_each(|word| put_word(packed(word, |index| control[index].into()), &mut bytes));
        self.variables.iter().for_each(|word| put_word(packed(word, |index| memory[index]), &mut bytes));
        bytes[..].into()
    }

    pub fn unpack(&self, bytes: &[u8], control: &mut [u32], memory: &mut [i64]) {
        let mut bytes = bytes.iter().copied();
        self.control
            .iter()
            .for_each(|word| unpack(word, take_word(&mut bytes), |index, it| control[index] = it as u32));
        self.variables.iter().for_each(|word| unpack(word, take_word(&mut bytes), |index, it| memory[index] = it));
    }
}

impl Fingerprinted for Layout {
    fn feed(&self, hash: &mut Fingerprint) {
        let Self { control, variables } = self;
        hash.with(control).with(variables);
    }
}

impl Fingerprinted for Field {
    fn feed(&self, hash: &mut Fingerprint) {
        let Self { index, shift, mask, low, initial } = self;
        hash.with(index).with(shift).with(mask).with(low).with(initial);
    }
}

/// Packs fields into words. Each field is given as its index, its range and its initial value.
fn words(fields: impl Iterator<Item = (u32, Interval, i64)>) -> Vec<Word> {
    let mut words = Vec::<Word>::new();
    let mut filled = u64::BITS;
    for (index, Interval { low, high }, initial) in fields.filter(|(_, values, _)| values.low < values.high) {
        let mask = u64::MAX >> high.abs_diff(low).leading_zeros();
        if filled + mask.count_ones() > u64::BITS {
            words.push(Word::new());
            filled = 0;
        }
        words.last_mut().into_iter().for_each(|word| word.push(Field { index, shift: filled, mask, low, initial }));
        filled += mask.count_ones();
    }
    words
}

fn packed(word: &Word, value_at: impl Fn(usize) -> i64) -> u64 {
    let bits =
        |it: &Field| (value_at(it.index as usize).wrapping_sub(it.initial) as u64 & it.mask).wrapping_shl(it.shift);
    word.iter().fold(0, |all, field| all | bits(field))
}

fn unpack(word: &Word, bits: u64, mut set: impl FnMut(usize, i64)) {
    for &Field { index, shift, mask, low, initial } in word {
        let above_low = (bits >> shift).wrapping_add(initial.wrapping_sub(low) as u64) & mask;
        set(index as usize, low.wrapping_add(above_low as i64));
    }
}

/// Appends a byte that says which bytes of the word are not 0, and then those bytes. Most are 0, and cost no time.
fn put_word(mut word: u64, bytes: &mut Vec<u8>) {
    let header = bytes.len();
    bytes.push(0);
    while word != 0 {
        let nth = word.trailing_zeros() / 8;
        bytes[header] |= 1 << nth;
        bytes.push((word >> (8 * nth)) as u8);
        word &= !(0xff << (8 * nth));
    }
}

fn take_word(bytes: &mut impl Iterator<Item = u8>) -> u64 {
    let mut present = bytes.next().unwrap_or(0);
    let mut word = 0;
    while present != 0 {
        word |= u64::from(bytes.next().unwrap_or(0)) << (8 * present.trailing_zeros());
        present &= present - 1;
    }
    word
}

/// The cone of influence: the variables that can affect a step, a question, or whether there is a fault.
struct ConeOfInfluence {
    variables: Vec<bool>,
    has_grown: bool,
}

impl ConeOfInfluence {
    fn new(model: &Model, seen: &Footprint) -> Self {
        let mut cone = Self { variables: vec![false; model.variables.len()], has_grown: true };
        for slots in Footprint::slots(&seen.reads) {
            cone.variables[model.variables.partition_point(|variable| variable.slots.end <= slots.start)] = true;
        }
        while std::mem::take(&mut cone.has_grown) {
            for statement in model.functions.iter().flat_map(|function| &function.body) {
                cone.statement(statement);
            }
            for process in &model.processes {
                for location in &process.locations {
                    let flows = location.flows.iter().flat_map(|flow| [&flow.condition, &flow.rate]);
                    location.invariant.iter().chain(flows).for_each(|term| cone.value(term));
                }
                for edge in &process.edges {
                    edge.guard
                        .iter()
                        .chain(edge.sync.iter().map(|sync| &sync.channel))
                        .for_each(|term| cone.value(term));
                    edge.updates.iter().for_each(|term| cone.effect(term));
                }
            }
        }
        cone
    }

    fn statement(&mut self, statement: &Statement) {
        match statement {
            Statement::Evaluate(term) => self.effect(term),
            Statement::If(condition, then, otherwise) => {
                self.value(condition);
                then.iter().chain(otherwise).for_each(|inner| self.statement(inner));
            }
            other => other.terms().into_iter().for_each(|term| self.value(term)),
        }
    }

    fn effect(&mut self, term: &Term) {
        match term {
            Term::Store(Place { variable: Some(variable), .. }, _)
                if !self.variables[*variable] && term.parts().into_iter().all(is_harmless) => {}
            _ => self.value(term),
        }
    }

    fn value(&mut self, term: &Term) {
        term.walk(|part| {
            let read = match part {
                Term::Load(place) | Term::Address(place) | Term::Copy { from: place, .. } => place.variable,
                Term::Int(_)
                | Term::Real(_)
                | Term::Clock(_)
                | Term::At { .. }
                | Term::Within { .. }
                | Term::ToReal(_)
                | Term::Truncate(_)
                | Term::Integer(..)
                | Term::CompareReals(..)
                | Term::Math(..)
                | Term::Bound { .. }
                | Term::Not(_)
                | Term::And(_)
                | Term::Or(_)
                | Term::Conditional(_)
                | Term::Quantified(..)
                | Term::Store(..)
                | Term::SetClock(..)
                | Term::Record(_)
                | Term::Sequence(_)
                | Term::Call(..) => None,
            };
            if let Some(variable) = read {
                self.has_grown |= !std::mem::replace(&mut self.variables[variable], true);
            }
        });
    }
}

/// Returns whether the term is sure to have no effect and no fault.
fn is_harmless(term: &Term) -> bool {
    !term.contains(&mut |part| match part {
        Term::Integer(op, _) => !op.is_comparison(),
        Term::Int(_)
        | Term::Real(_)
        | Term::Load(_)
        | Term::Not(_)
        | Term::And(_)
        | Term::Or(_)
        | Term::Conditional(_) => false,
        _ => true,
    })
}
