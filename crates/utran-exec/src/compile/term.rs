//! Terms as values, as conditions, and as windows of time.

use utran_automata::model::{Place, Slot, Term};
use utran_automata::{Name, Operator, Quantifier};

use super::assembler::{Assembler, Pending};
use crate::bytecode::{Op, Record};
use crate::dependencies::Note;

/// A place whose index has been computed.
#[derive(Clone, Copy)]
enum Address {
    Fixed(Slot),
    Indexed { base: Slot, index: Slot },
}

impl Assembler<'_> {
    pub fn effect(&mut self, term: &Term) {
        self.scoped(|this| this.value(term));
    }

    /// The slot that holds the value, until something else is evaluated that has effects.
    pub fn value(&mut self, term: &Term) -> Slot {
        match term {
            Term::Int(value) => self.constant(*value),
            Term::Real(value) => self.constant(value.to_bits() as i64),
            Term::Load(place) if let Some(slot) = place.slot() => slot,
            Term::Within { value, low, high, subject } => {
                let slot = self.value(value);
                self.check(Op::Check { slot, low: *low as i32, high: *high as i32 }, subject);
                slot
            }
            Term::Store(place, value) => self.store(place, value),
            Term::SetClock(place, value) => self.set_clock(place, value),
            Term::Copy { to: target, from, words } => {
                let [to, from] = self.operands([&Term::Address(target.clone()), &Term::Address(from.clone())]);
                self.emit(Op::Copy { to, from, words: *words });
                self.touch(target, Address::Indexed { base: 0, index: to }, *words);
                to
            }
            Term::Record(parts) => {
                let [series, index, time] = self.operands(parts.each_ref());
                self.emit(Op::Record { series, index, time });
                time
            }
            Term::Sequence(terms) => {
                let Some((last, earlier)) = terms.split_last() else { return self.constant(0) };
                earlier.iter().for_each(|term| self.effect(term));
                self.value(last)
            }
            Term::Call(function, arguments) => self.call(*function, arguments),
            _ => {
                let to = self.temporary();
                self.value_into(term, to);
                to
            }
        }
    }

    /// `to` is written last, so the term may read it.
    pub fn value_into(&mut self, term: &Term, to: Slot) {
        let op = match term {
            Term::Int(value) if let Ok(value) = i32::try_from(*value) => Op::Set { to, value },
            Term::Load(place) => match self.address(place, false) {
                Address::Fixed(from) => Op::Move { to, from },
                Address::Indexed { base, index } => Op::Load { to, base, index },
            },
            Term::Address(Place { base, index: None, .. }) => Op::Set { to, value: *base as i32 },
            Term::Address(Place { base, index: Some(index), .. }) => {
                Op::Add { to, a: self.value(index), b: self.constant(*base) }
            }
            Term::Clock(place) => Op::Elapsed { to, origin: self.value(&Term::Load(place.clone())) },
            Term::Within { value, low, high, subject } => {
                return self.within_into(value, (*low as i32, *high as i32), subject, to);
            }
            Term::ToReal(value) => Op::ToReal { to, from: self.value(value) },
            Term::Truncate(value) => Op::Truncate { to, from: self.value(value) },
            Term::Integer(op, pair) => match (*op, self.operands(pair.each_ref())) {
                (Operator::Add, [a, b]) => Op::Add { to, a, b },
                (Operator::Subtract, [a, b]) => Op::Subtract { to, a, b },
                (op, [a, b]) => Op::Integer { op, to, a, b },
            },
            Term::Math(function, arguments) => {
                let [a, b, third] = self.operands([0, 1, 2].map(|n| arguments.get(n).unwrap_or(&Term::Real(0.0))));
                if arguments.len() == 3 {
                    self.emit(Op::Move { to: self.program.registers.third, from: third });
                }
                Op::Math { function: *function, to, a, b }
            }
            Term::Conditional(parts) => return self.conditional_into(parts.each_ref(), to),
            Term::Quantified(Quantifier::Sum, counter, body) => {
                let sum = self.temporary();
                self.emit(Op::Set { to: sum, value: 0 });
                self.count(*counter, |this| {
                    let b = this.value(body);
                    this.emit(Op::Add { to: sum, a: sum, b });
                });
                Op::Move { to, from: sum }
            }
            Term::At { .. }
            | Term::CompareReals(..)
            | Term::Bound { .. }
            | Term::Not(_)
            | Term::And(_)
            | Term::Or(_)
            | Term::Quantified(..) => {
                return self.conditional_into([term, &Term::Int(1), &Term::Int(0)], to);
            }
            Term::Int(_)
            | Term::Real(_)
            | Term::Store(..)
            | Term::SetClock(..)
            | Term::Copy { .. }
            | Term::Record(_)
            | Term::Sequence(_)
            | Term::Call(..) => Op::Move { to, from: self.value(term) },
        };
        self.emit(op);
    }

    /// Jumps if the term's truth is `wanted`, and else goes on.
    pub fn jump_if(&mut self, term: &Term, wanted: bool) -> Pending {
        let as_wanted = |op: Operator| if wanted { op } else { op.negated() };
        self.scoped(|this| match term {
            Term::Int(value) if (*value != 0) == wanted => this.jump(),
            Term::Int(_) => Pending::new(),
            Term::Not(inner) => this.jump_if(inner, !wanted),
            Term::And(pair) | Term::Or(pair) => {
                let decisive = matches!(term, Term::Or(_));
                let (decided, mut rest) = (this.jump_if(&pair[0], decisive), this.jump_if(&pair[1], wanted));
                if decisive == wanted {
                    rest.extend(decided)
                } else {
                    this.land(decided)
                }
                rest
            }
            Term::Quantified(quantifier @ (Quantifier::Forall | Quantifier::Exists), counter, body) => {
                let decisive = *quantifier == Quantifier::Exists;
                let decided = this.count(*counter, |this| this.jump_if(body, decisive));
                if decisive == wanted {
                    return decided;
                }
                let undecided = this.jump();
                this.land(decided);
                undecided
            }
            Term::Integer(op @ (Operator::Equal | Operator::NotEqual), pair) if pair[1] == Term::Int(0) => {
                this.jump_if(&pair[0], wanted == (*op == Operator::NotEqual))
            }
            Term::Load(Place { base, index: Some(index), .. }) => {
                let index = this.value(index);
                this.emit_jump(Op::JumpIfAt { zero: !wanted, base: *base as Slot, index, target: 0 })
            }
            Term::Integer(op, pair) if op.is_comparison() => {
                let [a, b] = this.operands(pair.each_ref());
                this.compare(as_wanted(*op), a, b)
            }
            Term::CompareReals(op, pair) => {
                let [a, b] = this.operands(pair.each_ref());
                this.emit_jump(Op::JumpIfReals { op: as_wanted(*op), a, b, target: 0 })
            }
            Term::Bound { clock, op, limit } => {
                let [origin, limit] = this.operands([&Term::Load(clock.clone()), limit]);
                this.emit_jump(Op::JumpIfClock { op: as_wanted(*op), origin, limit, target: 0 })
            }
            Term::At { process, location } => {
                let there = this.constant(i64::from(this.program.first_locations[*process]) + *location as i64);
                let location = this.program.registers.record(*process as u32) + Record::LOCATION;
                this.compare(as_wanted(Operator::Equal), location as Slot, there)
            }
            _ => {
                let (value, zero) = (this.value(term), this.constant(0));
                this.compare(as_wanted(Operator::NotEqual), value, zero)
            }
        })
    }

    /// Narrows the window to where the constraint holds. Jumps if it cannot hold at any time.
    pub fn narrow(&mut self, constraint: &Term) -> Pending {
        match constraint {
            steady if !self.model.reads_clocks(steady) => self.jump_if(steady, false),
            Term::Bound { clock, op, limit } => {
                let [origin, limit] = self.operands([&Term::Load(clock.clone()), limit]);
                self.emit(Op::Narrow { op: *op, origin, limit });
                Pending::new()
            }
            Term::Or(pair) => {
                let timed = usize::from(self.model.reads_clocks(&pair[1]));
                let (always, never) = (self.jump_if(&pair[1 - timed], true), self.narrow(&pair[timed]));
                self.land(always);
                never
            }
            Term::And(pair) => [self.narrow(&pair[0]), self.narrow(&pair[1])].concat(),
            Term::Quantified(_, counter, body) => self.count(*counter, |this| this.narrow(body)),
            // The type checker lets no other constraint through.
            other => self.jump_if(other, false),
        }
    }

    fn compare(&mut self, op: Operator, a: Slot, b: Slot) -> Pending {
        self.emit_jump(match op {
            Operator::Less => Op::JumpIfLess { a, b, target: 0 },
            Operator::AtMost => Op::JumpIfAtMost { a, b, target: 0 },
            Operator::Greater => Op::JumpIfLess { a: b, b: a, target: 0 },
            Operator::AtLeast => Op::JumpIfAtMost { a: b, b: a, target: 0 },
            Operator::Equal => Op::JumpIfEqual { a, b, target: 0 },
            _ => Op::JumpIfNotEqual { a, b, target: 0 },
        })
    }

    fn operands<const N: usize>(&mut self, terms: [&Term; N]) -> [Slot; N] {
        std::array::from_fn(|n| self.operand(terms[n], terms[n + 1..].iter().any(|later| has_effects(later))))
    }

    /// An operand that must `last` through the effects of later ones gets a temporary of its own.
    fn operand(&mut self, term: &Term, last: bool) -> Slot {
        if !last || matches!(term, Term::Int(_) | Term::Real(_)) {
            return self.value(term);
        }
        let kept = self.temporary();
        self.value_into(term, kept);
        kept
    }

    fn address(&mut self, place: &Place, last: bool) -> Address {
        match &place.index {
            None => Address::Fixed(place.base as Slot),
            Some(index) => Address::Indexed { base: place.base as Slot, index: self.operand(index, last) },
        }
    }

    fn conditional_into(&mut self, [condition, then, otherwise]: [&Term; 3], to: Slot) {
        let skip_then = self.jump_if(condition, false);
        self.value_into(then, to);
        let skip_otherwise = self.jump();
        self.land(skip_then);
        self.value_into(otherwise, to);
        self.land(skip_otherwise);
    }

    fn within_into(&mut self, value: &Term, (low, high): (i32, i32), subject: &Name, to: Slot) {
        if let Term::Integer(op @ (Operator::Add | Operator::Subtract), pair) = value
            && let [Term::Load(place), Term::Int(amount)] = &**pair
            && place.slot() == Some(to)
            && let Ok(by) = i16::try_from(if *op == Operator::Add { *amount } else { -amount })
        {
            return self.check(Op::Bump { by, slot: to, low, high }, subject);
        }
        self.value_into(value, to);
        self.check(Op::Check { slot: to, low, high }, subject);
    }

    fn check(&mut self, check: Op, subject: &Name) {
        self.program.subjects.insert(self.here(), subject.clone());
        self.emit(check);
    }

    fn store(&mut self, place: &Place, value: &Term) -> Slot {
        let address = self.address(place, has_effects(value) || self.program.dependencies.note(place) != Note::Nothing);
        let stored = match address {
            Address::Fixed(to) => {
                self.value_into(value, to);
                to
            }
            Address::Indexed { base, index } => {
                let from = self.value(value);
                self.emit(match *value {
                    Term::Int(value) if let Ok(value) = value.try_into() => Op::Put { base, index, value },
                    _ => Op::Store { base, index, from },
                });
                from
            }
        };
        self.touch(place, address, 1);
        stored
    }

    fn set_clock(&mut self, place: &Place, value: &Term) -> Slot {
        let address = self.address(place, has_effects(value));
        let ((base, index), origin) = (self.indexed(address), self.temporary());
        if *value == Term::Real(0.0) {
            self.emit(Op::Restart { base, index });
        } else {
            let value = self.value(value);
            self.emit(Op::Origin { to: origin, value });
            self.emit(Op::Store { base, index, from: origin });
        }
        self.touch(place, address, 1);
        origin
    }

    fn touch(&mut self, place: &Place, address: Address, words: u32) {
        let note = self.program.dependencies.note(place);
        if note != Note::Nothing {
            let ((base, index), flags) = (self.indexed(address), self.program.registers.soiled);
            let is_plain = note == Note::Soil && words == 1;
            self.emit(if is_plain { Op::Soil { base, index, flags } } else { Op::Touch { base, index, words } });
        }
    }

    fn indexed(&mut self, address: Address) -> (Slot, Slot) {
        match address {
            Address::Fixed(slot) => (slot, self.constant(0)),
            Address::Indexed { base, index } => (base, index),
        }
    }

    fn call(&mut self, function: usize, arguments: &[(Slot, Term)]) -> Slot {
        // A call in a later argument might use the same parameters.
        if arguments.iter().skip(1).any(|(_, argument)| has_effects(argument)) {
            let values: Vec<_> = arguments.iter().map(|(to, argument)| (*to, self.operand(argument, true))).collect();
            values.into_iter().for_each(|(to, from)| self.emit(Op::Move { to, from }));
        } else {
            arguments.iter().for_each(|(to, argument)| self.value_into(argument, *to));
        }
        self.invoke(function)
    }
}

/// Whether it may overwrite a slot that holds an earlier operand.
fn has_effects(term: &Term) -> bool {
    term.contains(&mut |term| matches!(term, Term::Store(..) | Term::SetClock(..) | Term::Copy { .. } | Term::Call(..)))
}
