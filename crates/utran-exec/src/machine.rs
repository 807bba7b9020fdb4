//! One state of a program, and what engines do with it.

mod interpret;

use std::ops::Range;

use utran_automata::Fault;
use utran_automata::model::Slot;

use self::interpret::Cursor;
use crate::bytecode::{FRAME_WORDS, Op, PAGE, Record, Registers, Routine};
use crate::random::RunKey;
use crate::{Grid, Limit, Offset, Program, Watcher, Window};

/// The jumps that one guard or update may take before it counts as endless.
const FUEL: u32 = 500_000_000;
/// Each takes memory, so an endless loop of them must end sooner.
const FUEL_A_SAMPLE: u32 = 100;
const NO_PROCESS: u32 = u32::MAX;

/// An enabled edge.
#[derive(Debug, Clone, Copy)]
pub struct Offer {
    pub edge: u32,
    pub channel: u32,
    /// The choice of its selects or, at a branchpoint, the bits of its weight.
    pub value: i64,
}

/// What one call of `record` was given.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Sample {
    pub series: u32,
    pub index: u32,
    pub time: f64,
    /// When the call was made.
    pub at: f64,
}

pub struct Machine<'a> {
    program: &'a Program,
    /// Its length is a power of two.
    memory: Vec<i64>,
    registers: Registers,
    /// The process whose frame is in the registers.
    framed: u32,
    pub now: f64,
    pub grid: Grid,
    pub key: RunKey,
    /// What the code has offered since the engine last cleared it.
    pub offers: Vec<Offer>,
    /// Likewise, what it has recorded.
    pub samples: Vec<Sample>,
    /// Of the constraint that is being worked out.
    window: Window,
    /// From when the first guard holds, and until when the invariant does.
    stay: Window,
    touched: Vec<Slot>,
    copied: Vec<Range<usize>>,
    soiled_pages: Vec<usize>,
}

type Outcome<T = ()> = Result<T, Box<Fault>>;

impl<'a> Machine<'a> {
    pub fn new(program: &'a Program, grid: Grid) -> Self {
        let mut memory = vec![0; program.memory.len().next_power_of_two()];
        memory[..program.memory.len()].copy_from_slice(&program.memory);
        Self {
            program,
            memory,
            registers: program.registers,
            framed: NO_PROCESS,
            now: 0.0,
            grid,
            key: RunKey::default(),
            offers: Vec::new(),
            samples: Vec::new(),
            window: Window::NEVER,
            stay: Window::NEVER,
            touched: Vec::new(),
            copied: program.dependencies.copied(program.registers, program.memory.len()),
            soiled_pages: Vec::new(),
        }
    }

    /// Back to time 0, for another run.
    pub fn reset(&mut self, key: RunKey) {
        while self.next_touched().is_some() {}
        let initial = &self.program.memory;
        for page in self.soiled_pages.drain(..) {
            self.memory[self.registers.soiled as usize + page] = 0;
            self.memory[page * PAGE..][..PAGE].copy_from_slice(&initial[page * PAGE..][..PAGE]);
        }
        for range in &self.copied {
            self.memory[range.clone()].copy_from_slice(&initial[range.clone()]);
        }
        self.samples.clear();
        (self.now, self.key, self.framed) = (0.0, key, NO_PROCESS);
    }

    /// It starts with the model's own slots.
    pub fn memory(&self) -> &[i64] {
        &self.memory[..self.program.memory.len()]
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
    pub fn is_set(&self, process: u32, flag: Offset) -> bool {
        self.memory[self.number(process, flag) as usize] != 0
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
    pub fn any_offer(&mut self, process: u32) -> Option<&Offer> {
        if self.offers.len() <= 1 {
            return self.offers.first();
        }
        self.offers
            .get(self.key.below(self.offers.len(), &mut self.memory[self.registers.record(process) + Record::MOVES]))
    }

    #[inline]
    pub fn has_touched(&self) -> bool {
        !self.touched.is_empty()
    }

    /// Who depends on one more of the slots that have been written.
    #[inline]
    pub fn next_touched(&mut self) -> Option<&'a [Watcher]> {
        let slot = self.touched.pop()?;
        self.soil(slot);
        Some(self.program.dependencies.watchers(slot))
    }

    #[inline]
    fn soil(&mut self, slot: Slot) {
        let page = slot as usize / PAGE;
        if std::mem::replace(&mut self.memory[self.registers.soiled as usize + page], 1) == 0 {
            self.soiled_pages.push(page);
        }
    }

    #[inline(always)]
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

    #[inline(always)]
    pub fn run(&mut self, routine: Routine, process: u32) -> Outcome {
        let record = self.registers.record(process);
        if routine.has_frame && std::mem::replace(&mut self.framed, process) != process {
            let (registers, records) = self.memory.split_at_mut(record);
            registers[self.registers.frame as usize..][..FRAME_WORDS]
                .copy_from_slice(&records[Record::FRAME..Record::WORDS]);
        }
        let code = &self.program.code[..routine.end as usize];
        let mut cursor = Cursor { pc: routine.start as usize, fuel: FUEL };
        while cursor.pc < code.len() {
            cursor = interpret::common(code, &mut self.memory, (self.now, self.grid), cursor);
            match code.get(cursor.pc) {
                None => break,
                Some(&Op::Offer { edge, channel, value }) => {
                    self.offers.push(Offer {
                        edge,
                        channel: self.memory[channel as usize] as u32,
                        value: self.memory[value as usize],
                    });
                    cursor.pc += 1;
                }
                Some(&Op::Record { series, index, time }) => {
                    let [series, index, time] = [series, index, time].map(|slot| self.memory[slot as usize]);
                    self.samples.push(Sample {
                        series: series as u32,
                        index: index as u32,
                        time: f64::from_bits(time as u64),
                        at: self.now,
                    });
                    cursor = Cursor { pc: cursor.pc + 1, fuel: cursor.fuel.saturating_sub(FUEL_A_SAMPLE) };
                }
                Some(_) => cursor = self.rare(cursor, record)?,
            }
        }
        Ok(())
    }
}
