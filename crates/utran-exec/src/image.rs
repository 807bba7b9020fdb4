//! What the translation to machine code reads of a program: its bytecode, and the memory that this works on.

use foldhash::HashMap;
use utran_automata::model::Slot;

use crate::bytecode::{Routine, RoutineId};
use crate::layout::Layout;

/// The code and the data of a [`Program`](crate::Program), under the same names.
#[cfg_attr(not(feature = "machine-code"), expect(dead_code, reason = "only machine code is made from an image"))]
pub struct Image<'a> {
    pub routines: &'a [Routine],
    pub instructions: u64,
    pub table: &'a [RoutineId],
    pub memory: &'a [i64],
    pub layout: &'a Layout,
    pub samples: Slot,
    pub roles: &'a HashMap<Slot, Role>,
    pub is_driven: bool,
    pub spare_record: Slot,
}

/// What is known of a slot, which machine code then need not keep in memory.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Constant(i64),
    /// Each routine sets the slot before it reads it, unless the slot is a parameter or a result.
    Temporary,
}

impl Image<'_> {
    /// Returns the length of a machine's memory. It is a power of two, and at least twice as long as the program's, so
    /// that any base plus any masked index lies inside it.
    pub fn words_needed(&self) -> usize {
        2 * self.memory.len().next_power_of_two()
    }
}
