//! Stands in for the module of machine code in a build without the feature `machine-code`, where bytecode runs alone.

use utran_automata::model::Slot;

use crate::bytecode::RoutineId;
use crate::driver::Hook;
use crate::image::Image;

/// This type has no values, so the compiler removes every path that would run machine code.
#[derive(Debug)]
pub enum Native {}

impl Native {
    pub fn compile(_image: &Image, _stop: &dyn Fn() -> bool) -> Option<Self> {
        None
    }

    pub fn run(&self, _routine: RoutineId, _record: Slot, _memory: &mut [i64], _hook: &mut Option<Box<Hook>>) -> bool {
        match *self {}
    }
}
