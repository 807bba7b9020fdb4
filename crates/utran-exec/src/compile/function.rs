//! Compiles the model's functions, their statements, and calls of them.

use utran_automata::model::{Counter, Slot, Statement, Term};
use utran_automata::{Fault, Model};

use super::assembler::{Address, Assembler, Pending};
use super::term::has_effects;
use super::{Purpose, Site};
use crate::bytecode::{Op, Then, Trap};

/// A function of up to this many terms is inlined.
const MAX_INLINED: usize = 120;

/// Returns the number of terms in each function, counting those of the functions that are inlined into it.
pub fn sizes(model: &Model) -> Vec<usize> {
    let mut sizes: Vec<usize> = Vec::new();
    for function in &model.functions {
        let mut size = 1;
        for statement in &function.body {
            statement.walk(|term| match term {
                Term::Call(callee, _) if sizes[*callee] <= MAX_INLINED => size += sizes[*callee],
                _ => size += 1,
            });
        }
        sizes.push(size);
    }
    sizes
}

impl<'a> Assembler<'a> {
    pub fn function(&mut self, number: usize, class: Option<usize>) {
        let compile = |this: &mut Self, number| {
            let result = this.current().result.unwrap_or_default();
            this.body(number, result);
        };
        match class {
            Some(class) => self.in_class(Site { class, position: number }, compile),
            None => compile(self, number),
        }
    }

    /// Calls or inlines a function, and returns the slot of its result.
    pub fn invoke(&mut self, function: usize, arguments: &[(Slot, Term)]) -> Slot {
        let result = self.temporary();
        self.scoped(|this| {
            this.pass(arguments);
            if this.sizes[function] <= MAX_INLINED {
                return this.body(function, result);
            }
            let routine = this.routine(Purpose::Function(function, this.class.filter(|_| this.is_own(function))));
            let returned = this.program.routines[routine.0 as usize].result.unwrap_or_else(|| this.private_slot());
            let callee = &mut this.program.routines[routine.0 as usize];
            callee.parameters = arguments.iter().map(|(slot, _)| *slot).collect();
            callee.result = Some(returned);
            this.emit(Op::Call { routine, process: this.process, then: Then::Continue });
            this.emit(Op::Move { to: result, from: returned });
        });
        result
    }

    fn pass(&mut self, arguments: &[(Slot, Term)]) {
        // A call in a later argument might use the same parameters.
        if arguments.iter().skip(1).any(|(_, argument)| has_effects(argument)) {
            let values: Vec<_> = arguments.iter().map(|(to, argument)| (*to, self.operand(argument, true))).collect();
            values.into_iter().for_each(|(to, from)| self.emit(Op::Move { to, from }));
        } else {
            arguments.iter().for_each(|(to, argument)| self.value_into(argument, *to));
        }
    }

    fn is_own(&self, function: usize) -> bool {
        self.class.is_some() && self.own_code().functions.contains(&function)
    }

    /// Compiles the body of a function in place. Every `return` leads to the instruction after the body.
    fn body(&mut self, function: usize, result: Slot) {
        let body: &'a [Statement] = if self.is_own(function) {
            &self.own_class().code.functions[function - self.own_code().functions.start].body
        } else {
            &self.model.functions[function].body
        };
        let (statements, last_value) = match body {
            [earlier @ .., Statement::Return(value)] => (earlier, value.as_ref()),
            _ => (body, None),
        };
        let returns = self.statements(statements, result);
        last_value.into_iter().for_each(|value| self.scoped(|this| this.value_into(value, result)));
        self.land(returns);
    }

    /// Jumps if the truth of a call is `wanted`. Returns `None`, and emits nothing, unless the function is one small
    /// expression.
    pub fn jump_if_call(&mut self, function: usize, arguments: &[(Slot, Term)], wanted: bool) -> Option<Pending> {
        let functions = if self.is_own(function) { &self.own_class().code.functions } else { &self.model.functions };
        let first = if self.is_own(function) { self.own_code().functions.start } else { 0 };
        let [Statement::Return(Some(condition))] = &functions[function - first].body[..] else { return None };
        (self.sizes[function] <= MAX_INLINED).then(|| {
            self.pass(arguments);
            self.jump_if(condition, wanted)
        })
    }

    /// Compiles statements, and returns the jumps that leave the function.
    fn statements(&mut self, statements: &[Statement], result: Slot) -> Pending {
        statements.iter().flat_map(|statement| self.scoped(|this| this.statement(statement, result))).collect()
    }

    fn statement(&mut self, statement: &Statement, result: Slot) -> Pending {
        let mut returns = Pending::new();
        match statement {
            Statement::Evaluate(term) => self.effect(term),
            Statement::Clear { first, words: 1 } => self.set(Address::Fixed(*first), 0),
            Statement::Clear { first, words } => {
                let index = self.temporary();
                let each_word = Counter { slot: index, low: 0, high: i64::from(*words) - 1 };
                self.count(each_word, |this| this.set(Address::Indexed { base: *first, index }, 0));
            }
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
                self.emit(Op::Burn { amount: 1 });
                returns = self.statements(body, result);
                let again = self.jump_if(condition, true);
                self.aim(again, start);
                self.land(skip);
            }
            Statement::Return(value) => {
                value.iter().for_each(|value| self.value_into(value, result));
                returns = self.jump();
            }
            Statement::NoReturn => self.fail(Trap::Fault(Fault::NoReturn)),
        }
        returns
    }
}
