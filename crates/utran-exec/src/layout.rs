//! What lies in memory after the model's own slots: registers, a record for each process, and lists.
//!
//! Code and engine talk through these alone, so machine code needs to call nothing. Constants, temporaries and tables
//! come after them.

use utran_automata::Stage;
use utran_automata::model::Slot;

/// Large arrays are put back in pieces of 2^5 words.
pub const PAGE_BITS: u32 = 5;
pub const FRAME_WORDS: usize = 14;
/// How many samples machine code can record before the engine collects them.
pub const SAMPLE_ROOM: usize = 2048;
pub const SAMPLE_WORDS: usize = 4;

#[derive(Debug, Clone, Copy)]
pub enum Register {
    Now,
    Key,
    /// The address of the record of the process whose code is running.
    Process,
    Steps,
    /// Control returns to the engine after the step that reaches this count.
    PauseAt,
    /// The engine has nothing in store before this time, so a lone process that is due sooner need not ask it.
    QuietUntil,
    Fuel,
    /// A process that was to act and had no enabled edge, or 0.
    Refused,
    Result,
    Third,
    /// What is being sent, and how a receiver's selects are bound.
    Channel,
    Choice,
    // The lengths of the lists.
    Committed,
    Moved,
    Receivers,
    Touched,
    Unsure,
    Soiled,
    Samples,
    /// The first of those that hold the frame of the process whose code is running.
    Frame,
}

/// The positions of the words that each process has.
pub struct Record;

impl Record {
    pub const LOCATION: Slot = 0;
    /// The positions of its two random streams.
    pub const MOVES: Slot = 1;
    pub const UPDATES: Slot = 2;
    /// One of [`News`], and the time that goes with it.
    pub const NEWS: Slot = 3;
    pub const DUE: Slot = 4;
    /// The list of the probes that ask where it is.
    pub const PROBES: Slot = 5;
    pub const FRAME: Slot = 6;
    pub const WORDS: usize = Self::FRAME as usize + FRAME_WORDS;
}

/// What the engine has yet to hear of a process's wait. It is in the list of the moved if there is anything.
pub struct News;

impl News {
    pub const NONE: i64 = 0;
    pub const UNDRAWN: i64 = 1;
    pub const IDLE: i64 = 2;
    /// The first of one for each stage.
    pub const DUE: i64 = 3;
    pub const STUCK: i64 = Self::DUE + Stage::Last as i64 + 1;

    pub fn due(stage: Stage) -> i64 {
        Self::DUE + stage as i64
    }
}

#[derive(Debug, Clone, Copy, Default)]
pub struct List {
    pub length: Slot,
    pub members: Slot,
}

/// A list of small numbers, with a flag for each that keeps it from being listed twice.
#[derive(Debug, Clone, Copy, Default)]
pub struct Set {
    pub list: List,
    pub flags: Slot,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Layout {
    pub registers: Slot,
    /// After those of the processes comes one of nobody, whose moves are the draws between committed processes.
    pub records: Slot,
    /// The committed processes, except one that is acting.
    pub committed: List,
    pub moved: List,
    /// Where what is reset by copying ends.
    pub end_of_state: Slot,
    /// Three words each: a process, the position in the table of the edge that it takes, and its choice.
    pub receivers: List,
    /// The lists of delays, and of probes, that depend on something that has been written.
    pub touched: Set,
    pub unsure: Set,
    /// Pages of the model's slots.
    pub soiled: Set,
    pub end: Slot,
}

impl Layout {
    pub fn new(model_words: usize, processes: usize, delay_lists: usize, probe_lists: usize) -> Self {
        let pages = model_words.div_ceil(1 << PAGE_BITS);
        let mut end = pages << PAGE_BITS;
        let mut take = |words: usize| {
            end += words;
            (end - words) as Slot
        };
        let registers = take(Register::Frame as usize + FRAME_WORDS);
        let list = |length: Register, members| List { length: registers + length as Slot, members };
        let set = |length, members, room: usize| Set { list: list(length, members), flags: members + room as Slot };
        Self {
            registers,
            records: take((processes + 1) * Record::WORDS),
            committed: list(Register::Committed, take(processes)),
            moved: list(Register::Moved, take(processes)),
            end_of_state: take(0),
            receivers: list(Register::Receivers, take(3 * processes)),
            touched: set(Register::Touched, take(2 * delay_lists), delay_lists),
            unsure: set(Register::Unsure, take(2 * probe_lists), probe_lists),
            soiled: set(Register::Soiled, take(2 * pages), pages),
            end: take(0),
        }
    }

    #[inline]
    pub fn register(&self, register: Register) -> Slot {
        self.registers + register as Slot
    }

    #[inline]
    pub fn record(&self, process: u32) -> Slot {
        self.records + Record::WORDS as Slot * process
    }

    #[inline]
    pub fn process(&self, record: i64) -> u32 {
        (record as Slot - self.records) / Record::WORDS as Slot
    }
}
