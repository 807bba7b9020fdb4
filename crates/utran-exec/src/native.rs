//! Holds the machine code of a program, and enters it. This is the only `unsafe` code in utran.
//!
//! # Why it is sound
//!
//! [`translate`] keeps to these rules whatever the bytecode says, so a wrong program can spoil a run and nothing else.
//!
//! - Memory is reached only at `base + index`, where the base is checked to be below a power of two, and the index is
//!   masked to be below the same. [`Native::run`] refuses a memory that is not twice that long.
//! - Control passes only to routines, to a few safe functions such as [`translate::apply`], or through a table outside
//!   that memory, with a masked index. Every entry of the table is a routine without parameters.
//! - No instruction traps: divisors and conversions are tested first.
//! - No routine calls itself, and a program whose calls could nest deeply is not translated.

#![allow(unsafe_code)]

mod driven;
mod translate;

use std::fmt;
use std::sync::Mutex;

use cranelift_jit::JITModule;
use region::Protection;
use utran_automata::Math;
use utran_automata::model::Slot;

use crate::bytecode::RoutineId;
use crate::driver::Hook;
use crate::image::Image;

/// The entry into machine code. It takes the memory, a process's record and a routine, and returns 0 if all went well.
type Entry = unsafe extern "C" fn(*mut i64, u64, usize) -> u32;

pub struct Native {
    entry: Entry,
    /// The address of each routine that an engine can start, and 0 for the others.
    routines: Box<[usize]>,
    words: usize,
    /// The dispatch table, which the code refers to by its address.
    _table: Box<[usize]>,
    /// The mathematical functions, which the code refers to by their addresses.
    _functions: Box<[Math]>,
    /// The module owns the code. The lock is never contended, and only makes it `Sync`.
    module: Mutex<Option<JITModule>>,
}

impl Native {
    /// Translates a program. Returns `None` if the platform, the process or the program can have no machine code, or if
    /// `stop` says so first.
    pub fn compile(image: &Image, stop: &dyn Fn() -> bool) -> Option<Self> {
        if !may_execute_written_memory() {
            return None;
        }
        let translate::Translation { module, entry, routines, table, functions } = translate::program(image, stop)?;
        // SAFETY: the entry was defined with this signature and the platform's convention, and has been finalised.
        let entry = unsafe { std::mem::transmute::<*const u8, Entry>(entry) };
        let words = image.words_needed();
        let module = Mutex::new(Some(module));
        Some(Self { entry, routines, words, _table: table, _functions: functions, module })
    }

    /// Runs a routine for the process with this record, and returns whether it got to its end.
    #[inline]
    pub fn run(&self, routine: RoutineId, record: Slot, memory: &mut [i64], hook: &mut Option<Box<Hook>>) -> bool {
        match hook {
            None => self.enter(routine, record, memory),
            Some(_) => driven::lending(hook, || self.enter(routine, record, memory)),
        }
    }

    #[inline]
    fn enter(&self, routine: RoutineId, record: Slot, memory: &mut [i64]) -> bool {
        let code = self.routines[routine.0 as usize];
        // SAFETY: `code` is a routine without parameters, which lives as long as `self`, and stays within `memory`.
        code != 0
            && memory.len() >= self.words
            && unsafe { (self.entry)(memory.as_mut_ptr(), record.into(), code) } == 0
    }
}

/// Returns whether memory that has been written can be made executable. A sandbox may forbid that, as systemd's
/// `MemoryDenyWriteExecute` does, and Cranelift's arena panics if it is refused. So it is tried on a spare page.
fn may_execute_written_memory() -> bool {
    region::alloc(1, Protection::READ_WRITE).is_ok_and(|page| {
        // SAFETY: nothing else refers to the page, which is never read, written or run.
        unsafe { region::protect(page.as_ptr::<u8>(), page.len(), Protection::READ_EXECUTE) }.is_ok()
    })
}

impl Drop for Native {
    fn drop(&mut self) {
        if let Ok(module) = self.module.get_mut()
            && let Some(module) = module.take()
        {
            // SAFETY: running the code borrows `self`, so none is running, and no address of it outlives `self`.
            unsafe { module.free_memory() }
        }
    }
}

impl fmt::Debug for Native {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Native").finish_non_exhaustive()
    }
}
