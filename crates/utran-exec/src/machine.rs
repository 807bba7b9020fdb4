//! One state of a program, and what engines do with it.

mod interpret;

use utran_automata::model::Slot;

use self::interpret::Interpreter;
use crate::Program;
use crate::bytecode::{RoutineId, Trouble};
use crate::layout::{Layout, List, News, PAGE_BITS, Record, Register, SAMPLE_WORDS, Set};
use crate::native::Native;
use crate::program::Location;
use crate::random::RunKey;

/// The rounds that loops may make, from one call of the engine to the next, before they count as endless.
const FUEL: i64 = 100_000_000;

/// One process takes one edge. A step is a move that leads, and those that follow it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Move {
    pub time: f64,
    pub process: usize,
    pub edge: usize,
    /// How its selects are bound, with the first as the lowest digit.
    pub choice: i64,
    pub leads: bool,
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

/// What a process has in store, and when.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Wait {
    news: i64,
    time: f64,
}

impl Wait {
    /// After those of the stages: it cannot act, and lets no more time pass.
    pub const STUCK: u8 = (News::STUCK - News::DUE) as u8;

    /// Its rank within an instant, which is the number of its stage or [`Self::STUCK`], and its time, unless it is
    /// idle.
    #[inline]
    pub fn end(self) -> Option<(u8, f64)> {
        (self.news >= News::DUE).then_some(((self.news - News::DUE) as u8, self.time))
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Failure {
    /// With the process and the edge, as far as there are any.
    Trouble(Trouble, Option<u32>, Option<u32>),
    /// Machine code has met something unusual, and the state is lost. The same run on bytecode tells what it was.
    NeedsBytecode,
}

type Outcome<T = ()> = Result<T, Box<Failure>>;

pub struct Machine<'a> {
    program: &'a Program,
    layout: Layout,
    memory: Box<[i64]>,
    native: Option<&'a Native>,
    interpreter: Interpreter,
    /// It has failed, and what it has written is not known.
    is_spoilt: bool,
}

impl<'a> Machine<'a> {
    pub fn new(program: &'a Program) -> Self {
        let memory = vec![0; program.words_needed()].into();
        Self {
            program,
            layout: program.layout,
            memory,
            native: None,
            interpreter: Interpreter::default(),
            is_spoilt: true,
        }
    }

    /// Back to time 0, for another run.
    pub fn reset(&mut self, key: RunKey) {
        let Program { memory: initial, layout, copied, .. } = self.program;
        if std::mem::take(&mut self.is_spoilt) {
            self.memory[..initial.len()].copy_from_slice(initial);
        }
        for set in [layout.touched, layout.unsure] {
            while self.take_from(set).is_some() {}
        }
        while let Some(page) = self.take_from(layout.soiled) {
            let page = page << PAGE_BITS..(page + 1) << PAGE_BITS;
            self.memory[page.clone()].copy_from_slice(&initial[page]);
        }
        for range in copied {
            self.memory[range.clone()].copy_from_slice(&initial[range.clone()]);
        }
        self.interpreter.reset();
        self.set(Register::Key, key.0 as i64);
    }

    /// Switches to machine code if the program is ready for it after this many more steps on bytecode.
    #[inline]
    pub fn warm_up(&mut self, steps: u64, stop: &dyn Fn() -> bool) {
        if self.native.is_none() && self.interpreter.moves.is_none() {
            self.native = self.program.native_after(steps, stop);
        }
    }

    /// Goes back to bytecode until it is warmed up again.
    pub fn cool_down(&mut self) {
        self.collect_samples();
        self.native = None;
    }

    /// From now on, each move of a run is added to these.
    pub fn keep_moves(&mut self, moves: Vec<Move>) {
        self.cool_down();
        self.interpreter.moves = Some(moves);
    }

    /// No more are kept after this.
    pub fn take_moves(&mut self) -> Option<Vec<Move>> {
        self.interpreter.moves.take()
    }

    /// What the code has recorded since the engine last cleared this.
    pub fn samples(&mut self) -> &mut Vec<Sample> {
        self.collect_samples();
        &mut self.interpreter.samples
    }

    fn collect_samples(&mut self) {
        let words = &self.memory[self.program.samples as usize..][..self.get(Register::Samples) as usize];
        self.interpreter.samples.extend(words.as_chunks::<SAMPLE_WORDS>().0.iter().map(
            |&[series, index, time, at]| Sample {
                series: series as u32,
                index: index as u32,
                time: real(time),
                at: real(at),
            },
        ));
        self.set(Register::Samples, 0);
    }

    /// The model's own slots, and a few more.
    #[inline]
    pub fn memory(&self) -> &[i64] {
        &self.memory[..self.layout.registers as usize]
    }

    /// For a program from [`Program::assemble`]. No other would notice a change.
    #[inline]
    pub fn memory_mut(&mut self) -> &mut [i64] {
        &mut self.memory
    }

    #[inline]
    pub fn now(&self) -> f64 {
        real(self.get(Register::Now))
    }

    #[inline]
    pub fn set_now(&mut self, time: f64) {
        self.set(Register::Now, time.to_bits() as i64);
    }

    #[inline]
    pub fn steps(&self) -> u64 {
        self.get(Register::Steps) as u64
    }

    /// Its position among those of its process in the model.
    pub fn location_of(&self, process: u32) -> usize {
        self.word(process, Record::LOCATION) as usize - self.program.first_locations[process as usize] as usize
    }

    pub fn is_committed(&self, process: u32) -> bool {
        self.location(process).is_committed
    }

    /// Whether its stay ends when it does whatever its guards say, so that no time can pass if none of them holds.
    pub fn is_punctual(&self, process: u32) -> bool {
        self.location(process).is_punctual
    }

    /// Lets a process take one of its enabled edges, which must be its turn. Then the steps follow that leave no choice
    /// of who acts, until the count of steps reaches `pause_at` or a probe may have changed.
    ///
    /// Returns the process that was to act and could not, if there is one.
    #[inline(always)]
    pub fn act(&mut self, process: u32, pause_at: u64) -> Outcome<Option<u32>> {
        self.take_steps(self.location(process).step, process, pause_at)
    }

    /// Promises that nothing is due before this time, apart from what is reported later.
    #[inline]
    pub fn set_quiet_until(&mut self, time: f64) {
        self.set(Register::QuietUntil, time.to_bits() as i64);
    }

    /// In `0..count`, from the stream that decides between committed processes.
    pub fn draw_for_tie(&mut self, count: usize) -> usize {
        let stream = self.layout.record(self.program.processes() as u32) + Record::MOVES;
        RunKey(self.get(Register::Key) as u64).below(count, &mut self.memory[stream as usize])
    }

    /// Whether a process that is not committed has sent to one that is. It takes that one step.
    pub fn act_as_guest(&mut self, process: u32) -> Outcome<bool> {
        let Some(step) = self.location(process).guest_step else { return Ok(false) };
        Ok(self.take_steps(step, process, 0)?.is_none())
    }

    #[inline(always)]
    fn take_steps(&mut self, first: RoutineId, process: u32, pause_at: u64) -> Outcome<Option<u32>> {
        self.set(Register::PauseAt, pause_at as i64);
        self.run(first, process)?;
        let refused = self.get(Register::Refused);
        Ok((refused != 0).then(|| {
            self.set(Register::Refused, 0);
            self.layout.process(refused)
        }))
    }

    #[inline]
    pub fn committed(&self) -> usize {
        self.get(Register::Committed) as usize
    }

    /// Takes a process off the list of the committed, from among the first `untried`. The rest of those stay in front.
    pub fn take_committed(&mut self, position: usize, untried: usize) -> u32 {
        let list = self.layout.committed;
        let count = self.committed();
        self.memory[list.members as usize..].swap(position, untried - 1);
        self.memory[list.members as usize..].swap(untried - 1, count - 1);
        self.pop(list).map_or(0, |record| self.layout.process(record))
    }

    /// Puts it back, at the end.
    pub fn put_committed(&mut self, process: u32) {
        self.push(self.layout.committed, self.layout.record(process).into());
    }

    /// Has its delay drawn again.
    #[inline]
    pub fn redraw(&mut self, process: u32) {
        let layout = self.layout;
        let record = layout.record(process);
        if std::mem::replace(&mut self.memory[(record + Record::NEWS) as usize], News::UNDRAWN) == News::NONE {
            self.push(layout.moved, record.into());
        }
    }

    /// Tells of each process that has moved, or whose delay depends on something that has been written.
    #[inline(always)]
    pub fn report_waits(&mut self, mut report: impl FnMut(u32, Wait)) -> Outcome {
        if self.get(Register::Touched) != 0 {
            self.wake_delays();
        }
        for position in (0..self.get(Register::Moved) as usize).rev() {
            let record = self.memory[self.layout.moved.members as usize + position];
            let process = self.layout.process(record);
            let at = record as usize + Record::NEWS as usize;
            if self.memory[at] == News::UNDRAWN
                && let Some(delay) = self.location(process).delay
            {
                self.run(delay, process)?;
            }
            if let [news, due] = &mut self.memory[at..at + 2] {
                report(process, Wait { news: std::mem::replace(news, News::NONE), time: real(*due) });
            }
        }
        self.set(Register::Moved, 0);
        Ok(())
    }

    #[inline(never)]
    fn wake_delays(&mut self) {
        let program = self.program;
        while let Some(list) = self.take_from(self.layout.touched) {
            for delay in &program.watchers.delays[list] {
                if self.location_of(delay.process) == delay.location as usize {
                    self.redraw(delay.process);
                }
            }
        }
    }

    #[inline]
    pub fn has_stale_probes(&self) -> bool {
        self.get(Register::Unsure) != 0
    }

    /// Some more of the probes that depend on something that has changed.
    #[inline]
    pub fn next_stale_probes(&mut self) -> Option<&'a [u32]> {
        let program = self.program;
        self.take_from(self.layout.unsure).map(|list| &program.watchers.probes[list][..])
    }

    pub fn probe(&mut self, probe: usize) -> Outcome<i64> {
        self.interpreter.forget_site();
        self.run(self.program.probes[probe], self.program.processes() as u32)?;
        Ok(self.get(Register::Result))
    }

    /// Runs what each process does when a run ends.
    pub fn reach_horizon(&mut self) -> Outcome {
        (0..self.program.processes() as u32).try_for_each(|process| {
            let Some(code) = self.location(process).at_horizon else { return Ok(()) };
            self.run(code, process).inspect(|()| self.collect_samples())
        })
    }

    #[inline(always)]
    fn run(&mut self, routine: RoutineId, process: u32) -> Outcome {
        let record = self.layout.record(process);
        self.set(Register::Fuel, FUEL);
        match self.native {
            Some(native) if native.run(routine, record, &mut self.memory) => Ok(()),
            Some(_) => Err(self.spoil(Failure::NeedsBytecode)),
            None => self.interpret(routine, record),
        }
    }

    #[inline(never)]
    fn interpret(&mut self, routine: RoutineId, record: Slot) -> Outcome {
        self.interpreter.run(self.program, &mut self.memory, routine, record).map_err(|failure| self.spoil(failure))
    }

    #[cold]
    fn spoil(&mut self, failure: Failure) -> Box<Failure> {
        self.is_spoilt = true;
        failure.into()
    }

    #[inline]
    fn location(&self, process: u32) -> &'a Location {
        &self.program.locations[self.word(process, Record::LOCATION) as usize]
    }

    #[inline]
    fn word(&self, process: u32, word: Slot) -> i64 {
        self.memory[(self.layout.record(process) + word) as usize]
    }

    #[inline]
    fn get(&self, register: Register) -> i64 {
        // One test of the bounds then serves for all registers.
        self.memory[self.layout.registers as usize..][..Register::Frame as usize][register as usize]
    }

    #[inline]
    fn set(&mut self, register: Register, value: i64) {
        self.memory[self.layout.registers as usize..][..Register::Frame as usize][register as usize] = value;
    }

    #[inline]
    fn push(&mut self, list: List, member: i64) {
        let length = self.memory[list.length as usize];
        self.memory[list.length as usize] = length + 1;
        self.memory[list.members as usize + length as usize] = member;
    }

    #[inline]
    fn pop(&mut self, list: List) -> Option<i64> {
        let last = (self.memory[list.length as usize] as usize).checked_sub(1)?;
        self.memory[list.length as usize] = last as i64;
        Some(self.memory[list.members as usize + last])
    }

    #[inline]
    fn take_from(&mut self, set: Set) -> Option<usize> {
        let member = self.pop(set.list)? as usize;
        self.memory[set.flags as usize + member] = 0;
        Some(member)
    }
}

#[inline]
fn real(word: i64) -> f64 {
    f64::from_bits(word as u64)
}
