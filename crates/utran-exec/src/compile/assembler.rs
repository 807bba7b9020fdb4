//! Emits instructions, and keeps track of constants, temporaries, jumps and functions.

use std::collections::HashMap;

use utran_automata::Model;
use utran_automata::model::{Counter, Function, Slot, Statement};

use crate::Program;
use crate::bytecode::{Op, Pc, Routine};

/// A function of up to this many instructions is compiled into its callers.
const MAX_INLINED: Pc = 32;

/// Jumps whose target is not yet known.
pub type Pending = Vec<Pc>;

pub struct Assembler<'a> {
    pub model: &'a Model,
    pub program: Program,
    /// Whether the code that is being compiled is shared, and reads a frame.
    pub has_frame: bool,
    functions: HashMap<usize, Callee<'a>>,
    constants: HashMap<i64, Slot>,
    /// Those of the function that is being compiled. All edges share one set, since no edge calls another.
    temporaries: Vec<Slot>,
    in_use: usize,
    /// The latest position that is jumped to. No instruction there may be merged into the one before.
    label: Pc,
}

#[derive(Clone, Copy)]
struct Callee<'a> {
    body: &'a [Statement],
    code: Routine,
    link: Slot,
    result: Slot,
}

impl<'a> Assembler<'a> {
    pub fn new(model: &'a Model, program: Program) -> Self {
        let (functions, constants, temporaries) = Default::default();
        Self { model, program, has_frame: false, functions, constants, temporaries, in_use: 0, label: 0 }
    }

    pub fn here(&self) -> Pc {
        self.program.code.len() as Pc
    }

    fn label(&mut self) -> Pc {
        self.label = self.here();
        self.label
    }

    pub fn emit(&mut self, op: Op) {
        let may_merge = self.label < self.here();
        match self.program.code.last_mut() {
            Some(last) if may_merge && let Some(merged) = last.merged(op) => *last = merged,
            _ => self.program.code.push(op),
        }
    }

    pub fn emit_jump(&mut self, jump: Op) -> Pending {
        self.emit(jump);
        vec![self.here() - 1]
    }

    pub fn jump(&mut self) -> Pending {
        self.emit_jump(Op::Jump { target: 0 })
    }

    /// Lets the jumps arrive at the next instruction.
    pub fn land(&mut self, jumps: Pending) {
        if !jumps.is_empty() {
            let target = self.label();
            self.aim(jumps, target);
        }
    }

    fn aim(&mut self, jumps: Pending, target: Pc) {
        for jump in jumps {
            self.program.code[jump as usize].jump_target().into_iter().for_each(|open| *open = target);
        }
    }

    pub fn constant(&mut self, word: i64) -> Slot {
        *self.constants.entry(word).or_insert_with(|| allocate(&mut self.program, word))
    }

    /// Free until the end of the innermost [`Self::scoped`].
    pub fn temporary(&mut self) -> Slot {
        if self.in_use == self.temporaries.len() {
            self.temporaries.push(allocate(&mut self.program, 0));
        }
        self.in_use += 1;
        self.temporaries[self.in_use - 1]
    }

    pub fn scoped<T>(&mut self, compile: impl FnOnce(&mut Self) -> T) -> T {
        let in_use = self.in_use;
        let compiled = compile(self);
        self.in_use = in_use;
        compiled
    }

    /// Code that an engine starts.
    pub fn routine(&mut self, compile: impl FnOnce(&mut Self)) -> Routine {
        let start = self.label();
        self.scoped(compile);
        Routine { start, end: self.here(), has_frame: self.has_frame }
    }

    pub fn count<T>(&mut self, Counter { slot, low, high }: Counter, body: impl FnOnce(&mut Self) -> T) -> T {
        let [one, high] = [1, high].map(|value| self.constant(value));
        self.emit(Op::Set { to: slot, value: low as i32 });
        let target = self.label();
        let compiled = self.scoped(body);
        self.emit(Op::Add { to: slot, a: slot, b: one });
        self.emit(Op::JumpIfAtMost { a: slot, b: high, target });
        compiled
    }

    pub fn function(&mut self, number: usize, Function { body, .. }: &'a Function) {
        let [link, result] = [0; 2].map(|word| allocate(&mut self.program, word));
        let of_edges = std::mem::take(&mut self.temporaries);
        let code = self.routine(|this| this.body(body, result));
        self.emit(Op::Return { link });
        self.functions.insert(number, Callee { body, code, link, result });
        self.temporaries = of_edges;
    }

    /// With the arguments in place. Returns the slot of the result.
    pub fn invoke(&mut self, function: usize) -> Slot {
        let Callee { body, code, link, result } = self.functions[&function];
        if code.end - code.start <= MAX_INLINED {
            self.body(body, result);
        } else {
            self.emit(Op::Call { target: code.start, link });
        }
        result
    }

    /// Every `return` leads to the instruction after it.
    fn body(&mut self, body: &[Statement], result: Slot) {
        let (statements, last_value) = match body {
            [earlier @ .., Statement::Return(value)] => (earlier, value.as_ref()),
            _ => (body, None),
        };
        let returns = self.statements(statements, result);
        last_value.into_iter().for_each(|value| self.scoped(|this| this.value_into(value, result)));
        self.land(returns);
    }

    /// Returns the jumps that leave the function.
    fn statements(&mut self, statements: &[Statement], result: Slot) -> Pending {
        statements.iter().flat_map(|statement| self.scoped(|this| this.statement(statement, result))).collect()
    }

    fn statement(&mut self, statement: &Statement, result: Slot) -> Pending {
        let mut returns = Pending::new();
        match statement {
            Statement::Evaluate(term) => self.effect(term),
            Statement::Clear { first, words: 1 } => self.emit(Op::Set { to: *first, value: 0 }),
            Statement::Clear { first, words } => self.emit(Op::Clear { first: *first, words: *words }),
            Statement::If(condition, then, otherwise)
                if matches!((&then[..], &otherwise[..]), ([Statement::Return(None)], [])) =>
            {
                returns = self.jump_if(condition, true);
            }
            Statement::If(condition, then, otherwise) => {
                let skip_then = self.jump_if(condition, false);
                returns = self.statements(then, result);
                let skip_otherwise = if otherwise.is_empty() { Pending::new() } else { self.jump() };
                self.land(skip_then);
                returns.extend(self.statements(otherwise, result));
                self.land(skip_otherwise);
            }
            Statement::Loop { test_first, condition, body } => {
                // With the test at both ends, a round takes one jump and not two.
                let skip = if *test_first { self.jump_if(condition, false) } else { Pending::new() };
                let start = self.label();
                returns = self.statements(body, result);
                let again = self.jump_if(condition, true);
                self.aim(again, start);
                self.land(skip);
            }
            Statement::Return(value) => {
                value.iter().for_each(|value| self.value_into(value, result));
                returns = self.jump();
            }
            Statement::NoReturn => self.emit(Op::NoReturn),
        }
        returns
    }
}

fn allocate(program: &mut Program, word: i64) -> Slot {
    program.memory.push(word);
    program.memory.len() as Slot - 1
}
