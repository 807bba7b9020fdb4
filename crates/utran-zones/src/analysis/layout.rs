//! Packs the discrete part of a state into as few bits as its ranges allow. A variable that nothing can see takes none.

use utran_automata::model::{Place, Slot, Statement, Storage, Term};
use utran_automata::{Interval, Model};

use super::{Access, Ranges};

pub struct Layout {
    /// For each word of the machine's `places`, its bits.
    places: Vec<u32>,
    fields: Vec<Field>,
    pub bytes: usize,
}

struct Field {
    slot: Slot,
    low: i64,
    bits: u32,
}

impl Layout {
    /// `places` gives how many values each of those words has. `seen` is what the questions read, unless they see all.
    pub fn new(model: &Model, ranges: &Ranges, places: impl Iterator<Item = usize>, seen: Option<&Access>) -> Self {
        let is_seen = seen.map_or_else(|| vec![true; model.variables.len()], |seen| Sight::new(model, seen).variables);
        let kept = model.variables.iter().enumerate().filter(|(number, variable)| {
            is_seen[*number] && matches!(variable.storage, Storage::Global | Storage::Local(_))
        });
        let slots = kept.flat_map(|(number, variable)| variable.slots.clone().map(move |slot| (number, slot)));
        let fields = slots.filter(|(_, slot)| model.clocks.binary_search(slot).is_err()).map(|(variable, slot)| {
            let Interval { low, high } = ranges.of_slot(variable, slot);
            Field { slot, low, bits: bits_for(high.abs_diff(low)) }
        });
        let fields = Vec::from_iter(fields.filter(|field| field.bits > 0));
        let places = Vec::from_iter(places.map(|count| bits_for(count as u64 - 1)));
        let bits: usize = places.iter().chain(fields.iter().map(|field| &field.bits)).map(|bits| *bits as usize).sum();
        Self { places, fields, bytes: bits.div_ceil(8) }
    }

    pub fn words(&self) -> usize {
        self.places.len() + self.fields.len()
    }

    pub fn pack(&self, places: &[u32], memory: &[i64]) -> Box<[u8]> {
        let (mut bytes, mut pending, mut filled) = (Vec::with_capacity(self.bytes), 0_u128, 0);
        let mut put = |value: u64, bits: u32| {
            pending |= u128::from(value) << filled;
            filled += bits;
            if filled >= 64 {
                bytes.extend((pending as u64).to_le_bytes());
                (pending, filled) = (pending >> 64, filled - 64);
            }
        };
        places.iter().zip(&self.places).for_each(|(place, bits)| put((*place).into(), *bits));
        self.fields
            .iter()
            .for_each(|field| put(memory[field.slot as usize].wrapping_sub(field.low) as u64, field.bits));
        bytes.extend(&pending.to_le_bytes()[..self.bytes - bytes.len()]);
        bytes.into()
    }

    pub fn unpack(&self, bytes: &[u8], places: &mut [u32], memory: &mut [i64]) {
        let (mut bytes, mut pending, mut filled) = (bytes.iter(), 0_u128, 0);
        let mut take = |bits: u32| {
            while filled < bits {
                pending |= u128::from(*bytes.next().unwrap_or(&0)) << filled;
                filled += 8;
            }
            let value = pending & ((1 << bits) - 1);
            (pending, filled) = (pending >> bits, filled - bits);
            value as u64
        };
        places.iter_mut().zip(&self.places).for_each(|(place, bits)| *place = take(*bits) as u32);
        self.fields
            .iter()
            .for_each(|field| memory[field.slot as usize] = field.low.wrapping_add(take(field.bits) as i64));
    }
}

fn bits_for(highest: u64) -> u32 {
    u64::BITS - highest.leading_zeros()
}

/// The variables that can affect a step, a question, or whether there is a fault.
struct Sight {
    variables: Vec<bool>,
    has_grown: bool,
}

impl Sight {
    fn new(model: &Model, seen: &Access) -> Self {
        let mut sight = Self { variables: vec![false; model.variables.len()], has_grown: true };
        for slots in Access::slots(&seen.reads) {
            sight.variables[model.variables.partition_point(|variable| variable.slots.end <= slots.start)] = true;
        }
        while std::mem::take(&mut sight.has_grown) {
            for statement in model.functions.iter().flat_map(|function| &function.body) {
                sight.statement(statement);
            }
            for process in &model.processes {
                for location in &process.locations {
                    let flows = location.flows.iter().flat_map(|flow| [&flow.condition, &flow.rate]);
                    location.invariant.iter().chain(flows).for_each(|term| sight.value(term));
                }
                for edge in &process.edges {
                    edge.guard
                        .iter()
                        .chain(edge.sync.iter().map(|sync| &sync.channel))
                        .for_each(|term| sight.value(term));
                    edge.updates.iter().for_each(|term| sight.effect(term));
                }
            }
        }
        sight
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
            if let Term::Load(place) | Term::Address(place) | Term::Copy { from: place, .. } = part
                && let Some(variable) = place.variable
            {
                self.has_grown |= !std::mem::replace(&mut self.variables[variable], true);
            }
        });
    }
}

/// It has no effect, and no fault.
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
