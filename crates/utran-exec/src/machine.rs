//! One state of a program, and the interpreter that changes it.

use std::ops::Range;

use utran_automata::model::Slot;
use utran_automata::{Fault, Math};

use crate::bytecode::{FRAME_WORDS, Op, Pc, Record, Registers, Routine};
use crate::random::RunKey;
use crate::{Grid, Limit, Offset, Program, Watcher, Window};

/// The jumps that one guard or update may take before it counts as endless.
const FUEL: u32 = 500_000_000;
/// Large arrays are put back in pieces of this many words.
const PAGE: usize = 8;

/// An enabled edge.
#[derive(Debug, Clone, Copy)]
pub struct Offer {
    pub edge: u32,
    pub channel: u32,
    /// The choice of its selects or, at a branchpoint, the bits of its weight.
    pub value: i64,
}

pub struct Machine<'a> {
    program: &'a Program,
    memory: Vec<i64>,
    registers: Registers,
    pub now: f64,
    pub grid: Grid,
    pub key: RunKey,
    /// What the code has offered since the engine last cleared it.
    pub offers: Vec<Offer>,
    /// Of the constraint that is being worked out.
    window: Window,
    /// From when the first guard holds, and until when the invariant does.
    stay: Window,
    touched: Vec<Slot>,
    copied: Vec<Range<usize>>,
    dirty_pages: Vec<usize>,
    is_dirty: Vec<bool>,
}

type Outcome<T = ()> = Result<T, Box<Fault>>;

impl<'a> Machine<'a> {
    pub fn new(program: &'a Program, grid: Grid) -> Self {
        Self {
            program,
            memory: program.memory.clone(),
            registers: program.registers,
            now: 0.0,
            grid,
            key: RunKey::default(),
            offers: Vec::new(),
            window: Window::NEVER,
            stay: Window::NEVER,
            touched: Vec::new(),
            copied: program.dependencies.copied(program.memory.len()),
            dirty_pages: Vec::new(),
            is_dirty: vec![false; program.memory.len().div_ceil(PAGE)],
        }
    }

    /// Back to time 0, for another run.
    pub fn reset(&mut self, key: RunKey) {
        while self.next_touched().is_some() {}
        let initial = &self.program.memory;
        let pages = self.dirty_pages.drain(..).inspect(|&page| self.is_dirty[page] = false);
        for range in
            pages.map(|page| page * PAGE..initial.len().min((page + 1) * PAGE)).chain(self.copied.iter().cloned())
        {
            self.memory[range.clone()].copy_from_slice(&initial[range]);
        }
        (self.now, self.key) = (0.0, key);
    }

    /// It starts with the model's own slots.
    pub fn memory(&self) -> &[i64] {
        &self.memory
    }

    #[inline]
    fn word(&self, process: u32, word: usize) -> i64 {
        self.memory[self.registers.record(process) + word]
    }

    #[inline]
    pub fn number(&self, process: u32, Offset { base, word }: Offset) -> u32 {
        base.wrapping_add(self.word(process, word.into()) as u32)
    }

    #[inline]
    pub fn real(&self, process: u32, limit: Limit) -> f64 {
        f64::from_bits(match limit {
            Limit::At(slot) => self.memory[self.number(process, slot) as usize],
            Limit::InRecord(word) => self.word(process, word.into()),
        } as u64)
    }

    #[inline]
    pub fn location(&self, process: u32) -> u32 {
        self.word(process, Record::LOCATION) as u32
    }

    /// Returns the location that it leaves.
    #[inline]
    pub fn move_to(&mut self, process: u32, location: u32) -> u32 {
        std::mem::replace(&mut self.memory[self.registers.record(process) + Record::LOCATION], location.into()) as u32
    }

    /// From the stream of the process's moves.
    #[inline]
    pub fn uniform(&mut self, process: u32) -> f64 {
        self.key.uniform(&mut self.memory[self.registers.record(process) + Record::MOVES])
    }

    /// One of the offers, each as likely as the next, from the stream of the process's moves.
    #[inline]
    pub fn any_offer(&mut self, process: u32) -> Option<Offer> {
        match self.offers[..] {
            [] => None,
            [only] => Some(only),
            _ => {
                let stream = &mut self.memory[self.registers.record(process) + Record::MOVES];
                Some(self.offers[self.key.below(self.offers.len(), stream)])
            }
        }
    }

    /// Who depends on one more of the slots that have been written.
    #[inline]
    pub fn next_touched(&mut self) -> Option<&'a [Watcher]> {
        let slot = self.touched.pop()?;
        if !std::mem::replace(&mut self.is_dirty[slot as usize / PAGE], true) {
            self.dirty_pages.push(slot as usize / PAGE);
        }
        Some(self.program.dependencies.watchers(slot))
    }

    #[inline]
    pub fn update(&mut self, code: Routine, process: u32, choice: i64) -> Outcome {
        self.memory[self.registers.choice as usize] = choice;
        self.run(code, process)
    }

    pub fn result(&mut self, code: Routine, process: u32) -> Outcome<i64> {
        self.run(code, process).map(|()| self.memory[self.registers.result as usize])
    }

    /// From when a process can leave its location, and until when it can stay. Either may be infinite.
    pub fn stay(&mut self, code: Routine, process: u32) -> Outcome<Window> {
        self.stay = Window::NEVER;
        self.run(code, process).map(|()| self.stay)
    }

    pub fn run(&mut self, routine: Routine, process: u32) -> Outcome {
        let (code, mut pc, mut fuel) = (&self.program.code[..routine.end as usize], routine.start as usize, FUEL);
        let (memory, record) = (self.memory.as_mut_slice(), self.registers.record(process));
        if routine.has_frame {
            let (registers, records) = memory.split_at_mut(record);
            registers[self.registers.frame as usize..][..FRAME_WORDS]
                .copy_from_slice(&records[Record::FRAME..Record::WORDS]);
        }
        macro_rules! at {
            ($slot:expr) => {
                memory[$slot as usize]
            };
            ($base:expr, $index:expr) => {
                memory[$base.wrapping_add(at!($index) as Slot) as usize]
            };
        }
        macro_rules! real {
            ($slot:expr) => {
                f64::from_bits(at!($slot) as u64)
            };
        }
        macro_rules! jump_if {
            ($condition:expr, $target:expr) => {
                if $condition {
                    pc = $target as usize;
                    fuel -= 1;
                    if fuel == 0 {
                        return Err(fault(Fault::EndlessLoop));
                    }
                }
            };
        }
        macro_rules! check {
            ($value:expr, $low:expr, $high:expr) => {
                if $value < i64::from($low) || $value > i64::from($high) {
                    return Err(out_of_range(self.program, pc - 1, $value, $low, $high));
                }
            };
        }
        while let Some(op) = code.get(pc) {
            pc += 1;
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
                Op::Copy { to, from, words } => {
                    let (to, from) = (at!(to) as usize, at!(from) as usize);
                    memory.copy_within(from..from + words as usize, to);
                }
                Op::Clear { first, words } => memory[first as usize..][..words as usize].fill(0),
                Op::Touch { base, index, words } => {
                    let first = base.wrapping_add(at!(index) as Slot);
                    self.touched.extend(first..first + words);
                }

                Op::Add { to, a, b } => at!(to) = at!(a) + at!(b),
                Op::Subtract { to, a, b } => at!(to) = at!(a) - at!(b),
                Op::Integer { op, to, a, b } => at!(to) = op.on_integers(at!(a), at!(b)).map_err(fault)?,
                Op::Check { slot, low, high } => check!(at!(slot), low, high),
                Op::Bump { by, slot, low, high } => {
                    let value = at!(slot) + i64::from(by);
                    check!(value, low, high);
                    at!(slot) = value;
                }

                Op::ToReal { to, from } => at!(to) = word(at!(from) as f64),
                Op::Truncate { to, from } => at!(to) = Math::truncate(real!(from)).map_err(fault)?,
                Op::Math { function, to, a, b } => {
                    let arguments = [real!(a), real!(b), real!(self.registers.third)];
                    at!(to) = word(
                        function
                            .apply(arguments, || self.key.uniform(&mut memory[record + Record::UPDATES]))
                            .map_err(fault)?,
                    );
                }

                Op::Elapsed { to, origin } => at!(to) = word(self.now - real!(origin)),
                Op::Origin { value, .. } if real!(value) < 0.0 => return Err(fault(Fault::NegativeClock)),
                Op::Origin { to, value } => at!(to) = word(self.now - self.grid.snap(real!(value))),
                Op::Restart { base, index } => at!(base, index) = word(self.now),

                Op::Jump { target } => jump_if!(true, target),
                Op::JumpIfEqual { a, b, target } => jump_if!(at!(a) == at!(b), target),
                Op::JumpIfNotEqual { a, b, target } => jump_if!(at!(a) != at!(b), target),
                Op::JumpIfLess { a, b, target } => jump_if!(at!(a) < at!(b), target),
                Op::JumpIfAtMost { a, b, target } => jump_if!(at!(a) <= at!(b), target),
                Op::JumpIfAt { zero, base, index, target } => jump_if!((at!(base, index) == 0) == zero, target),
                Op::JumpIfReals { op, a, b, target } => jump_if!(op.compare(real!(a), real!(b)), target),
                Op::JumpIfClock { op, origin, limit, target } => {
                    jump_if!(op.compare(self.now - real!(origin), self.grid.snap(real!(limit))), target);
                }
                Op::Call { target, link } => at!(link) = std::mem::replace(&mut pc, target as usize) as i64,
                Op::Return { link } => pc = at!(link) as usize,
                Op::NoReturn => return Err(fault(Fault::NoReturn)),

                Op::Offer { edge, channel, value } => {
                    self.offers.push(Offer { edge, channel: at!(channel) as u32, value: at!(value) })
                }
                Op::OpenWindow => self.window = Window::starting(self.now),
                Op::Narrow { op, origin, limit } => {
                    self.window = self.grid.narrow(self.window, real!(origin), op, real!(limit))
                }
                Op::CloseInvariant => self.stay.latest = self.window.latest,
                Op::CloseGuard => {
                    if self.window.earliest <= self.window.latest {
                        self.stay.earliest = self.stay.earliest.min(self.window.earliest);
                    }
                }
            }
        }
        Ok(())
    }
}

#[inline]
fn word(real: f64) -> i64 {
    real.to_bits() as i64
}

#[cold]
fn fault(fault: Fault) -> Box<Fault> {
    fault.into()
}

#[cold]
fn out_of_range(program: &Program, pc: usize, value: i64, low: i32, high: i32) -> Box<Fault> {
    let subject = program.subjects.get(&(pc as Pc)).map(ToString::to_string).unwrap_or_default();
    Fault::OutOfRange { subject, value, low: low.into(), high: high.into() }.into()
}
