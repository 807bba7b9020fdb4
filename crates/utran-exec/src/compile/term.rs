//! Compiles terms, as values and as conditional jumps.

use utran_automata::model::{Access, Place, Slot, Term};
use utran_automata::{Operator, Quantifier};

use super::assembler::{Address, Assembler, Pending};
use crate::bytecode::{Op, TimeOp};
use crate::layout::{Record, Register, SAMPLE_ROOM, SAMPLE_WORDS};
use crate::slice::plain_write;

impl Assembler<'_> {
    /// Evaluates a term for its side effects, unless it is a write that nothing reads.
    pub fn effect(&mut self, term: &Term) {
        if !plain_write(term).is_some_and(|place| self.dependencies.barrier(place).is_unread) {
            self.scoped(|this| this.value(term));
        }
    }

    /// Returns a slot that holds the term's value until something with side effects is evaluated.
    pub fn value(&mut self, term: &Term) -> Slot {
        match term {
            Term::Int(value) => self.constant(*value),
            Term::Real(value) => self.real_constant(*value),
            Term::Load(place) => {
                let address = self.address(place, false);
                self.load(address)
            }
            Term::Address(place @ Place { base, index: None, .. }) => {
                self.addressed.extend(place.variable);
                self.constant(*base)
            }
            Term::Within { value, low, high, subject } => {
                let slot = self.value(value);
                let position = self.program.subjects.len() as u32;
                self.program.subjects.push(subject.clone());
                self.emit(Op::Check { slot, low: *low as i32, high: *high as i32, subject: position });
                slot
            }
            Term::Store(place, value) => self.assign(place, value),
            Term::SetClock(place, value) => self.set_clock(place, value),
            Term::Copy { to, from, words } => self.copy(to, from, *words),
            Term::Record(parts) => {
                if self.program.samples == 0 {
                    self.program.samples = self.table(std::iter::repeat_n(0, SAMPLE_ROOM * SAMPLE_WORDS));
                }
                let [series, index, time] = self.operands(parts.each_ref());
                self.emit(Op::Record { series, index, time });
                time
            }
            Term::Sequence(terms) => {
                let Some((last, earlier)) = terms.split_last() else { return self.constant(0) };
                earlier.iter().for_each(|term| self.effect(term));
                self.value(last)
            }
            Term::Call(function, arguments) => self.invoke(*function, arguments),
            _ => {
                let to = self.temporary();
                self.value_into(term, to);
                to
            }
        }
    }

    /// Evaluates a term into the slot `to`. That slot is written last, so the term may read it.
    pub fn value_into(&mut self, term: &Term, to: Slot) {
        let op = match term {
            Term::Load(place) => match self.address(place, false) {
                Address::Fixed(from) => Op::Move { to, from },
                Address::Indexed { base, index } => Op::Load { to, base, index },
            },
            Term::Address(Place { variable, base, index: Some(index) }) => {
                self.addressed.extend(variable);
                Op::Add { to, a: self.value(index), b: self.constant(*base) }
            }
            Term::Clock(place) => {
                let origin = self.value(&Term::Load(place.clone()));
                Op::Time { op: TimeOp::Subtract, to, a: self.register(Register::Now), b: origin }
            }
            Term::ToReal(value) => Op::ToReal { to, from: self.value(value) },
            Term::Truncate(value) => Op::Truncate { to, from: self.value(value) },
            Term::Integer(op, pair) => match (*op, self.operands(pair.each_ref())) {
                (Operator::Add, [a, b]) => Op::Add { to, a, b },
                (Operator::Subtract, [a, b]) => Op::Subtract { to, a, b },
                (op, [a, b]) => Op::Integer { op, to, a, b },
            },
            Term::Not(operand) if matches!(**operand, Term::Load(_)) => {
                Op::Integer { op: Operator::Equal, to, a: self.value(operand), b: self.constant(0) }
            }
            Term::Math(function, arguments) => {
                let [a, b, third] = self.operands([0, 1, 2].map(|n| arguments.get(n).unwrap_or(&Term::Real(0.0))));
                if arguments.len() == 3 {
                    self.emit(Op::Move { to: self.register(Register::Third), from: third });
                }
                Op::Math { function: *function, to, a, b }
            }
            Term::Conditional(parts) => return self.conditional_into(parts.each_ref(), to),
            Term::Quantified(Quantifier::Sum, counter, body) => {
                let sum = self.starting_at(0);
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
            | Term::Quantified(..) => return self.conditional_into([term, &Term::Int(1), &Term::Int(0)], to),
            Term::Int(_)
            | Term::Real(_)
            | Term::Address(_)
            | Term::Within { .. }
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
            Term::Not(inner) => this.jump_if(inner, !wanted),
            Term::And(pair) | Term::Or(pair) => {
                let decisive = matches!(term, Term::Or(_));
                let decided = this.jump_if(&pair[0], decisive);
                let mut rest = this.jump_if(&pair[1], wanted);
                if decisive == wanted {
                    rest.extend(decided)
                } else {
                    this.land(decided)
                }
                rest
            }
            Term::Conditional(parts) => {
                let otherwise = this.jump_if(&parts[0], false);
                let mut jumps = this.jump_if(&parts[1], wanted);
                let done = this.jump();
                this.land(otherwise);
                jumps.extend(this.jump_if(&parts[2], wanted));
                this.land(done);
                jumps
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
            Term::Integer(op, pair) if op.is_comparison() => {
                let [a, b] = this.operands(pair.each_ref());
                this.compare(a, as_wanted(*op), b)
            }
            Term::CompareReals(op, pair) => {
                let [a, b] = this.operands(pair.each_ref());
                this.compare_reals(a, as_wanted(*op), b)
            }
            Term::Bound { clock, op, limit } => {
                let reached = this.reached(clock, limit);
                this.compare_reals(this.register(Register::Now), as_wanted(*op), reached)
            }
            Term::At { process, location } => {
                let there = i64::from(this.program.first_locations[*process]) + *location as i64;
                let location = this.program.layout.record(*process as u32) + Record::LOCATION;
                this.compare_with(location, as_wanted(Operator::Equal), there)
            }
            Term::Call(function, arguments) if let Some(jumps) = this.jump_if_call(*function, arguments, wanted) => {
                jumps
            }
            _ => {
                let value = this.value(term);
                this.compare_with(value, as_wanted(Operator::NotEqual), 0)
            }
        })
    }

    pub fn operands<const N: usize>(&mut self, terms: [&Term; N]) -> [Slot; N] {
        std::array::from_fn(|n| self.operand(terms[n], terms[n + 1..].iter().any(|later| has_effects(later))))
    }

    /// Evaluates an operand. One that must `last` through the side effects of later ones gets a temporary of its own.
    pub fn operand(&mut self, term: &Term, last: bool) -> Slot {
        if !last || matches!(term, Term::Int(_) | Term::Real(_)) {
            return self.value(term);
        }
        let kept = self.temporary();
        self.value_into(term, kept);
        kept
    }

    pub fn address(&mut self, place: &Place, last: bool) -> Address {
        let Some(index) = &place.index else { return Address::Fixed(place.base as Slot) };
        self.addressed.extend(place.variable);
        Address::Indexed { base: place.base as Slot, index: self.operand(index, last) }
    }

    fn conditional_into(&mut self, [condition, then, otherwise]: [&Term; 3], to: Slot) {
        let skip_then = self.jump_if(condition, false);
        self.value_into(then, to);
        let skip_otherwise = self.jump();
        self.land(skip_then);
        self.value_into(otherwise, to);
        self.land(skip_otherwise);
    }
}

/// Returns whether the term may overwrite a slot that holds an earlier operand.
pub fn has_effects(term: &Term) -> bool {
    term.any_access(|access| access.assigned().is_some() || matches!(access, Access::Call(..)))
}
