//! Emits instructions, and keeps track of constants, temporaries, jumps and functions.

use std::collections::HashMap;

use utran_automata::Model;
use utran_automata::model::{Counter, Function, Slot, Statement};

use crate::Program;
use crate::bytecode::{Op, Pc};

/// Jumps whose target is not yet known.
pub type Pending = Vec<Pc>;

pub struct Assembler<'a> {
    pub model: &'a Model,
    pub program: Program,
    pub functions: Vec<Linkage>,
    constants: HashMap<i64, Slot>,
    /// Those of the function that is being compiled. All edges share one set, since no edge calls another.
    temporaries: Vec<Slot>,
    in_use: usize,
}

#[derive(Clone, Copy)]
pub struct Linkage {
    pub start: Pc,
    pub link: Slot,
    pub result: Slot,
    pub is_empty: bool,
}

impl<'a> Assembler<'a> {
    pub fn new(model: &'a Model, program: Program) -> Self {
        Self { model, program, functions: Vec::new(), constants: HashMap::new(), temporaries: Vec::new(), in_use: 0 }
    }

    pub fn here(&self) -> Pc {
        self.program.code.len() as Pc
    }

    pub fn emit(&mut self, op: Op) {
        self.program.code.push(op);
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
        self.aim(jumps, self.here());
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
    pub fn routine(&mut self, compile: impl FnOnce(&mut Self)) -> Pc {
        let start = self.here();
        self.scoped(compile);
        self.emit(Op::Halt);
        start
    }

    pub fn count<T>(&mut self, Counter { slot, low, high }: Counter, body: impl FnOnce(&mut Self) -> T) -> T {
        let [one, high] = [1, high].map(|value| self.constant(value));
        self.emit(Op::Set { to: slot, value: low as i32 });
        let target = self.here();
        let compiled = self.scoped(body);
        self.emit(Op::Add { to: slot, a: slot, b: one });
        self.emit(Op::JumpIfAtMost { a: slot, b: high, target });
        compiled
    }

    pub fn function(&mut self, function: &Function) {
        let [link, result] = [0; 2].map(|word| allocate(&mut self.program, word));
        let linkage = Linkage {
            start: self.here(),
            link,
            result,
            is_empty: matches!(function.body[..], [Statement::Return(None)]),
        };
        self.statements(&function.body, linkage);
        self.functions.push(linkage);
        self.temporaries.clear();
    }

    fn statements(&mut self, statements: &[Statement], function: Linkage) {
        statements.iter().for_each(|statement| self.scoped(|this| this.statement(statement, function)));
    }

    fn statement(&mut self, statement: &Statement, function: Linkage) {
        match statement {
            Statement::Evaluate(term) => self.effect(term),
            Statement::Clear(slots) if slots.len() == 1 => self.emit(Op::Set { to: slots.start, value: 0 }),
            Statement::Clear(slots) => self.emit(Op::Clear { first: slots.start, words: slots.len() as u32 }),
            Statement::If(condition, then, otherwise) => {
                let skip_then = self.jump_if(condition, false);
                self.statements(then, function);
                let skip_otherwise = if otherwise.is_empty() { Pending::new() } else { self.jump() };
                self.land(skip_then);
                self.statements(otherwise, function);
                self.land(skip_otherwise);
            }
            Statement::Loop { test_first, condition, body } => {
                // With the test at both ends, a round takes one jump and not two.
                let skip = if *test_first { self.jump_if(condition, false) } else { Pending::new() };
                let start = self.here();
                self.statements(body, function);
                let again = self.jump_if(condition, true);
                self.aim(again, start);
                self.land(skip);
            }
            Statement::Return(value) => {
                value.iter().for_each(|value| self.value_into(value, function.result));
                self.emit(Op::Return { link: function.link });
            }
            Statement::NoReturn => self.emit(Op::NoReturn),
        }
    }
}

fn allocate(program: &mut Program, word: i64) -> Slot {
    program.memory.push(word);
    program.memory.len() as Slot - 1
}
