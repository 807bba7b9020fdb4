//! The interpreter, in two parts.
//!
//! The common instructions run in a loop that calls nothing, so that all it needs stays in the processor's registers.
//! It stops at any other instruction, and at one that fails, and leaves that to the second part.

use utran_automata::model::Slot;
use utran_automata::{Fault, Math};

use super::{Machine, Outcome};
use crate::bytecode::{Op, PAGE, Pc, Record};
use crate::{Grid, Window};

#[derive(Clone, Copy)]
pub struct Cursor {
    pub pc: usize,
    /// The jumps that may still be taken.
    pub fuel: u32,
}

#[inline(never)]
pub fn common(
    code: &[Op],
    memory: &mut [i64],
    (now, grid): (f64, Grid),
    Cursor { mut pc, mut fuel }: Cursor,
) -> Cursor {
    // The length is a power of two and no slot lies beyond it, so the mask changes nothing but spares a bounds check.
    let Some(mask) = memory.len().checked_sub(1) else { return Cursor { pc, fuel } };
    macro_rules! at {
        ($slot:expr) => {
            memory[$slot as usize & mask]
        };
        ($base:expr, $index:expr) => {
            at!($base.wrapping_add(at!($index) as Slot))
        };
    }
    macro_rules! jump_if {
        ($condition:expr, $target:expr) => {
            if $condition {
                let Some(left) = fuel.checked_sub(1) else { break };
                (pc, fuel) = ($target as usize, left);
                continue;
            }
        };
    }
    let is_outside = |value: i64, low: i32, high: i32| value < low.into() || value > high.into();
    while let Some(op) = code.get(pc) {
        match *op {
            Op::Set { to, value } => at!(to) = value.into(),
            Op::Move { to, from } => at!(to) = at!(from),
            Op::Load { to, base, index } => at!(to) = at!(base, index),
            Op::Store { base, index, from } => at!(base, index) = at!(from),
            Op::Put { base, index, value } => at!(base, index) = value.into(),
            Op::SetTwo { values, to } => (at!(to[0]), at!(to[1])) = (values[0].into(), values[1].into()),
            Op::PutTwo { values, bases, index } => {
                at!(bases[0], index) = values[0].into();
                at!(bases[1], index) = values[1].into();
            }
            Op::Restart { base, index } => at!(base, index) = word(now),
            Op::Elapsed { to, origin } => at!(to) = word(now - f64::from_bits(at!(origin) as u64)),
            Op::Soil { base, index, flags }
                if at!(flags + base.wrapping_add(at!(index) as Slot) / PAGE as Slot) != 0 => {}

            Op::Add { to, a, b } => at!(to) = at!(a) + at!(b),
            Op::Subtract { to, a, b } => at!(to) = at!(a) - at!(b),
            Op::Check { slot, low, high } if !is_outside(at!(slot), low, high) => {}
            Op::Bump { by, slot, low, high } if !is_outside(at!(slot) + i64::from(by), low, high) => {
                at!(slot) += i64::from(by)
            }

            Op::Jump { target } => jump_if!(true, target),
            Op::JumpIfEqual { a, b, target } => jump_if!(at!(a) == at!(b), target),
            Op::JumpIfNotEqual { a, b, target } => jump_if!(at!(a) != at!(b), target),
            Op::JumpIfLess { a, b, target } => jump_if!(at!(a) < at!(b), target),
            Op::JumpIfAtMost { a, b, target } => jump_if!(at!(a) <= at!(b), target),
            Op::JumpIfAt { zero, base, index, target } => jump_if!((at!(base, index) == 0) == zero, target),
            Op::JumpIfClock { op, origin, limit, target } => {
                let [origin, limit] = [origin, limit].map(|slot| f64::from_bits(at!(slot) as u64));
                jump_if!(op.compare(now - origin, grid.snap(limit)), target);
            }
            Op::Call { target, link } => {
                at!(link) = pc as i64;
                jump_if!(true, target);
            }
            Op::Return { link } => pc = at!(link) as usize,
            _ => break,
        }
        pc += 1;
    }
    Cursor { pc, fuel }
}

impl Machine<'_> {
    /// Carries out the instruction at which [`common`] has stopped, for the process with this record.
    #[inline(never)]
    pub(super) fn rare(&mut self, Cursor { pc, fuel }: Cursor, record: usize) -> Outcome<Cursor> {
        let memory = self.memory.as_mut_slice();
        macro_rules! at {
            ($slot:expr) => {
                memory[$slot as usize]
            };
        }
        macro_rules! real {
            ($slot:expr) => {
                f64::from_bits(at!($slot) as u64)
            };
        }
        let jump =
            |target: Pc| Ok(Cursor { pc: target as usize, fuel: fuel.checked_sub(1).ok_or(Fault::EndlessLoop)? });
        let out_of_range = |value, low: i32, high: i32| {
            let subject = self.program.subjects.get(&(pc as Pc)).map(ToString::to_string).unwrap_or_default();
            Err(Fault::OutOfRange { subject, value, low: low.into(), high: high.into() }.into())
        };
        match self.program.code[pc] {
            Op::Copy { to, from, words } => {
                let (to, from) = (at!(to) as usize, at!(from) as usize);
                memory.copy_within(from..from + words as usize, to);
            }
            Op::Clear { first, words } => memory[first as usize..][..words as usize].fill(0),
            Op::Touch { base, index, words } => {
                let first = base.wrapping_add(at!(index) as Slot);
                self.touched.extend(first..first + words);
            }
            Op::Soil { base, index, .. } => {
                let slot = base.wrapping_add(at!(index) as Slot);
                self.soil(slot);
            }

            Op::Integer { op, to, a, b } => at!(to) = op.on_integers(at!(a), at!(b))?,
            Op::ToReal { to, from } => at!(to) = word(at!(from) as f64),
            Op::Truncate { to, from } => at!(to) = Math::truncate(real!(from))?,
            Op::Math { function, to, a, b } => {
                let arguments = [real!(a), real!(b), real!(self.registers.third)];
                at!(to) = word(function.apply(arguments, || self.key.uniform(&mut memory[record + Record::UPDATES]))?);
            }

            Op::Origin { value, .. } if real!(value) < 0.0 => return Err(Fault::NegativeClock.into()),
            Op::Origin { to, value } => at!(to) = word(self.now - self.grid.snap(real!(value))),
            Op::JumpIfReals { op, a, b, target } if op.compare(real!(a), real!(b)) => return jump(target),
            Op::JumpIfReals { .. } => {}

            Op::OpenWindow => self.window = Window::starting(self.now),
            Op::Narrow { op, origin, limit } => {
                self.window = self.grid.narrow(self.window, real!(origin), op, real!(limit))
            }
            Op::CloseInvariant => self.stay.latest = self.window.latest,
            Op::CloseGuard if self.window.earliest > self.window.latest => {}
            Op::CloseGuard => self.stay.earliest = self.stay.earliest.min(self.window.earliest),

            Op::Check { slot, low, high } => return out_of_range(at!(slot), low, high),
            Op::Bump { by, slot, low, high } => return out_of_range(at!(slot) + i64::from(by), low, high),
            Op::NoReturn => return Err(Fault::NoReturn.into()),
            // Of the common instructions, only a jump that has run out of fuel gets here.
            _ => return Err(Fault::EndlessLoop.into()),
        }
        Ok(Cursor { pc: pc + 1, fuel })
    }
}

#[inline]
fn word(real: f64) -> i64 {
    real.to_bits() as i64
}
