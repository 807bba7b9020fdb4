//! Compiles a net to a program for `utran-exec`. The program reads a marking, and writes a record of each enabled
//! binding.

mod expression;
mod memory;
mod transition;

use utran_exec::{Assembler, BackEnd, Program};

use self::expression::Compiler;
pub use self::memory::{Memory, Record, Word};
use crate::expr::Expr;
use crate::fault::{Fault, Problem};
use crate::net::{Structure, Transition};

/// One routine has the code of this many transitions. More would save calls, but take longer to turn into machine code.
const TRANSITIONS_OF_ROUTINE: usize = 24;

pub struct Compiled {
    pub program: Program,
    pub memory: Memory,
    /// The program's first `routines` probes check the derived places and find the bindings. One probe for each
    /// question follows.
    pub routines: usize,
    pub sites: Vec<Site>,
    /// Each transition has the shape of its records here.
    pub shapes: Vec<RecordShape>,
}

#[derive(Clone, Copy)]
pub struct RecordShape {
    pub variables: usize,
    /// This is true if the transition's edits are all for different places, and so need no sorting.
    pub is_ordered: bool,
}

/// A point at which the program can fail.
pub struct Site {
    pub fault: Fault,
    pub transition: Option<usize>,
    /// This many steps of the transition's plan have been done when the program gets here.
    pub steps: usize,
}

impl Compiled {
    pub fn new(net: &Structure, questions: &[Expr], back_end: BackEnd) -> Self {
        let memory = Memory::new(net);
        let mut sites = Vec::new();
        let routines = net.transitions.len().div_ceil(TRANSITIONS_OF_ROUTINE).max(1);
        let mut program = Program::assemble(memory.words, routines + questions.len(), |code: &mut Assembler, probe| {
            let mut compiler = Compiler::new(code, &memory, &mut sites);
            if let Some(question) = probe.checked_sub(routines) {
                compiler.evaluate(&questions[question]);
            } else {
                for place in net.places.iter().filter(|_| probe == 0) {
                    let broken = Expr::fail(Problem::Derived(place.name.clone()).at(place.span));
                    place.invariant.iter().for_each(|invariant| compiler.evaluate(&invariant.or(&broken)));
                }
                let numbers = (0..net.transitions.len()).skip(probe * TRANSITIONS_OF_ROUTINE);
                numbers.take(TRANSITIONS_OF_ROUTINE).for_each(|number| compiler.transition(net, number));
            }
            compiler.finish();
        });
        program.back_end = back_end;
        let shape = |it: &Transition| RecordShape {
            variables: it.variables.len(),
            is_ordered: transition::edits(it).is_sorted_by(|(a, _), (b, _)| a.place < b.place),
        };
        Self { program, memory, routines, sites, shapes: net.transitions.iter().map(shape).collect() }
    }
}
