//! Translates one routine: where its slots are kept, and its flow of control.
//!
//! Machine code never explains a failure. It gives up, and the run is made again on bytecode.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F64, I32, I64};
use cranelift_codegen::ir::{Block, Inst, InstBuilder, MemFlagsData, Type, Value};
use cranelift_frontend::{FunctionBuilder, Variable};
use cranelift_jit::JITModule;
use cranelift_module::Module;
use foldhash::HashMap;
use utran_automata::Operator;
use utran_automata::model::Slot;

use super::{Links, passed, signature};
use crate::bytecode::{Op, Pc, Routine, RoutineId, Then};
use crate::image::Role;
use crate::layout::{FRAME_WORDS, Record, Register, SAMPLE_ROOM, SAMPLE_WORDS};

pub struct Translator<'a> {
    pub links: &'a Links<'a>,
    pub builder: FunctionBuilder<'a>,
    pub module: &'a mut JITModule,
    routine: &'a Routine,
    memory: Value,
    process: Value,
    temporaries: HashMap<Slot, Temporary>,
    targets: HashMap<Pc, Block>,
    giving_up: Block,
    /// Whether every base so far lies within the memory.
    is_contained: bool,
}

/// A slot that is kept out of memory. It may hold an integer or a double, and has a variable for each. The unused one
/// costs nothing.
#[derive(Clone, Copy)]
struct Temporary {
    variables: [Variable; 2],
    /// The type of the value that it was last given.
    ty: Type,
}

/// Builds the function of a routine. Returns `None` if the code could leave its memory.
pub fn translate<'a>(
    links: &'a Links,
    routine: &'a Routine,
    module: &'a mut JITModule,
    mut builder: FunctionBuilder<'a>,
) -> Option<()> {
    let start = builder.create_block();
    let giving_up = builder.create_block();
    builder.append_block_params_for_function_params(start);
    builder.set_cold_block(giving_up);
    builder.switch_to_block(start);
    let arguments = builder.block_params(start).to_vec();
    let mut this = Translator {
        links,
        builder,
        module,
        routine,
        memory: arguments[0],
        process: arguments[1],
        temporaries: HashMap::default(),
        targets: HashMap::default(),
        giving_up,
        is_contained: true,
    };
    passed(links.image, routine).zip(&arguments[2..]).for_each(|(slot, value)| this.set(slot, *value));
    this.body();
    this.builder.switch_to_block(giving_up);
    this.leave(1);
    this.builder.seal_all_blocks();
    this.builder.finalize(this.module.target_config());
    this.is_contained.then_some(())
}

impl Translator<'_> {
    fn body(&mut self) {
        for target in self.routine.ops.iter().filter_map(|op| op.clone().jump_target().copied()) {
            self.targets.entry(target).or_insert_with(|| self.builder.create_block());
        }
        let mut flows_on = true;
        for (pc, &op) in (0..).zip(&self.routine.ops) {
            if let Some(&block) = self.targets.get(&pc) {
                if flows_on {
                    self.builder.ins().jump(block, &[]);
                }
                self.builder.switch_to_block(block);
            }
            if matches!(op, Op::Fail { .. }) {
                self.builder.current_block().into_iter().for_each(|block| self.builder.set_cold_block(block));
            }
            self.op(op, &self.routine.ops[pc as usize + 1..]);
            flows_on = !op.ends_flow();
        }
    }

    fn op(&mut self, op: Op, next: &[Op]) {
        match op {
            Op::Move { to, from } => {
                let ty = if is_real_soon(to, next) { F64 } else { self.type_of(from) };
                self.compute(to, |this| this.get(from, ty));
            }
            Op::Load { to, base, index } => {
                let index = self.int(index);
                let ty = if is_real_soon(to, next) { F64 } else { I64 };
                self.compute(to, |this| this.load(ty, base, Some(index)));
            }
            Op::Store { base, index, from } => {
                let index = self.int(index);
                let value = self.get(from, self.type_of(from));
                self.store(base, Some(index), value);
            }
            Op::Add { to, a, b } => self.compute(to, |this| this.integer(Operator::Add, a, b)),
            Op::Subtract { to, a, b } => self.compute(to, |this| this.integer(Operator::Subtract, a, b)),
            Op::Multiply { to, a, b } => {
                let [a, b] = [a, b].map(|slot| self.int(slot));
                self.compute(to, |this| this.builder.ins().imul(a, b));
            }
            Op::Integer { op, to, a, b } => self.compute(to, |this| this.integer(op, a, b)),
            Op::Check { slot, low, high, .. } => {
                let value = self.int(slot);
                self.require_within(value, low.into(), high.into());
            }
            Op::ToReal { to, from } => self.compute(to, |this| this.real_of(from)),
            Op::Truncate { to, from } => self.compute(to, |this| this.truncate(from)),
            Op::Math { function, to, a, b } => self.compute(to, |this| this.math(function, a, b)),
            Op::Time { op, to, a, b } => self.compute(to, |this| this.time(op, a, b)),
            Op::Exponential { to, process } => self.compute(to, |this| this.exponential(process)),
            Op::Uniform { to, process } => self.compute(to, |this| this.uniform(process, Record::MOVES)),
            Op::Below { to, count, process } => self.compute(to, |this| this.below(count, process)),
            Op::Record { series, index, time } => self.record(series, index, time),
            Op::Burn { amount } => {
                let fuel = self.int(self.register(Register::Fuel));
                let left = self.add(fuel, -i64::from(amount));
                self.set(self.register(Register::Fuel), left);
                let none = self.number(0);
                let is_used_up = self.builder.ins().icmp(IntCC::SignedLessThan, left, none);
                self.give_up_if(is_used_up);
            }
            Op::Site { .. } | Op::Take { .. } => {}
            Op::Jump { target } => drop(self.builder.ins().jump(self.targets[&target], &[])),
            Op::JumpIfEqual { a, b, target } => self.jump_if(IntCC::Equal, a, b, target),
            Op::JumpIfNotEqual { a, b, target } => self.jump_if(IntCC::NotEqual, a, b, target),
            Op::JumpIfLess { a, b, target } => self.jump_if(IntCC::SignedLessThan, a, b, target),
            Op::JumpIfAtMost { a, b, target } => self.jump_if(IntCC::SignedLessThanOrEqual, a, b, target),
            Op::JumpIfReals { op, a, b, target } => {
                let [a, b] = [a, b].map(|slot| self.real(slot));
                let holds = self.builder.ins().fcmp(float_condition(op), a, b);
                self.branch(holds, self.targets[&target]);
            }
            Op::Call { routine, process, then } => self.call(routine, process, then),
            Op::Dispatch { base, index, process, then } => self.dispatch(base, index, process, then),
            Op::Return => self.leave(0),
            Op::Fail { .. } => drop(self.builder.ins().jump(self.giving_up, &[])),
        }
    }

    fn jump_if(&mut self, condition: IntCC, a: Slot, b: Slot, target: Pc) {
        let [a, b] = [a, b].map(|slot| self.int(slot));
        let holds = self.builder.ins().icmp(condition, a, b);
        self.branch(holds, self.targets[&target]);
    }

    fn branch(&mut self, condition: Value, target: Block) {
        let next = self.builder.create_block();
        self.builder.ins().brif(condition, target, &[], next, &[]);
        self.builder.switch_to_block(next);
    }

    pub fn give_up_if(&mut self, condition: Value) {
        self.branch(condition, self.giving_up);
    }

    fn leave(&mut self, status: i64) {
        let mut returned = vec![self.builder.ins().iconst(I32, status)];
        returned.extend(self.routine.result.map(|result| if status == 0 { self.int(result) } else { self.number(0) }));
        self.builder.ins().return_(&returned);
    }

    fn call(&mut self, routine: RoutineId, process: Slot, then: Then) {
        let image = self.links.image;
        let id = self.links.ids[routine.0 as usize];
        let callee = &image.routines[routine.0 as usize];
        let function = self.module.declare_func_in_func(id, self.builder.func);
        let mut arguments = vec![self.memory, self.int(process)];
        arguments.extend(passed(image, callee).map(|slot| self.int(slot)));
        if then == Then::Return {
            self.builder.ins().return_call(function, &arguments);
        } else {
            let call = self.builder.ins().call(function, &arguments);
            self.come_back(call, callee.result);
        }
    }

    fn dispatch(&mut self, base: u32, index: Slot, process: Slot, then: Then) {
        let table = self.links.table;
        let index = self.int(index);
        let position = self.add(index, base.into());
        let offset = self.offset(position, table.len());
        let start = self.number(table.as_ptr() as i64);
        let entry = self.builder.ins().iadd(start, offset);
        let routine = self.builder.ins().load(I64, MemFlagsData::trusted().with_readonly(), entry, 0);
        let callee = self.builder.import_signature(signature(self.links.image, &Routine::default()));
        let arguments = [self.memory, self.int(process)];
        if then == Then::Return {
            self.builder.ins().return_call_indirect(callee, routine, &arguments);
        } else {
            let call = self.builder.ins().call_indirect(callee, routine, &arguments);
            self.come_back(call, None);
        }
    }

    fn come_back(&mut self, call: Inst, result: Option<Slot>) {
        let returned = self.builder.inst_results(call).to_vec();
        self.give_up_if(returned[0]);
        result.into_iter().for_each(|slot| self.set(slot, returned[1]));
    }

    fn record(&mut self, series: Slot, index: Slot, time: Slot) {
        let length = self.register(Register::Samples);
        let first = self.links.image.samples;
        let used = self.int(length);
        self.require_within(used, 0, ((SAMPLE_ROOM - 1) * SAMPLE_WORDS) as i64);
        let words = [self.int(series), self.int(index), self.real(time), self.real(self.register(Register::Now))];
        (first..).zip(words).for_each(|(base, word)| self.store(base, Some(used), word));
        let used = self.add(used, SAMPLE_WORDS as i64);
        self.set(length, used);
    }

    pub fn register(&self, register: Register) -> Slot {
        self.links.image.layout.register(register)
    }

    pub fn int(&mut self, slot: Slot) -> Value {
        self.get(slot, I64)
    }

    pub fn real(&mut self, slot: Slot) -> Value {
        self.get(slot, F64)
    }

    pub fn known(&self, slot: Slot) -> Option<i64> {
        if let Some(Role::Constant(word)) = self.links.image.roles.get(&slot) { Some(*word) } else { None }
    }

    fn get(&mut self, slot: Slot, ty: Type) -> Value {
        let frame_word = slot.wrapping_sub(self.register(Register::Frame));
        match self.links.image.roles.get(&slot) {
            Some(Role::Constant(word)) if ty == F64 => self.builder.ins().f64const(f64::from_bits(*word as u64)),
            Some(Role::Constant(word)) => self.number(*word),
            Some(Role::Temporary) => {
                let variable = self.temporary(slot).variables[usize::from(ty == F64)];
                self.builder.use_var(variable)
            }
            None if slot == self.register(Register::Process) => self.cast(self.process, ty),
            None if frame_word < FRAME_WORDS as Slot => {
                // A frame never changes, so the optimiser may read each word of it just once.
                let (address, offset) = self.address(Record::FRAME + frame_word, Some(self.process));
                self.builder.ins().load(ty, MemFlagsData::trusted().with_readonly().with_can_move(), address, offset)
            }
            None => self.load(ty, slot, None),
        }
    }

    fn compute(&mut self, to: Slot, compute: impl FnOnce(&mut Self) -> Value) {
        let value = compute(self);
        self.set(to, value);
    }

    fn set(&mut self, to: Slot, value: Value) {
        if self.links.image.roles.get(&to) != Some(&Role::Temporary) {
            return self.store(to, None, value);
        }
        self.temporary(to).ty = self.builder.func.dfg.value_type(value);
        for (variable, ty) in self.temporary(to).variables.into_iter().zip([I64, F64]) {
            let value = self.cast(value, ty);
            self.builder.def_var(variable, value);
        }
    }

    /// Returns the type in which the slot is cheapest to get.
    fn type_of(&self, slot: Slot) -> Type {
        self.temporaries.get(&slot).map_or(I64, |temporary| temporary.ty)
    }

    fn temporary(&mut self, slot: Slot) -> &mut Temporary {
        let new = || Temporary { variables: [I64, F64].map(|ty| self.builder.declare_var(ty)), ty: I64 };
        self.temporaries.entry(slot).or_insert_with(new)
    }

    fn cast(&mut self, value: Value, ty: Type) -> Value {
        if self.builder.func.dfg.value_type(value) == ty {
            value
        } else {
            self.builder.ins().bitcast(ty, MemFlagsData::new(), value)
        }
    }

    pub fn load(&mut self, ty: Type, base: Slot, index: Option<Value>) -> Value {
        let (address, offset) = self.address(base, index);
        self.builder.ins().load(ty, MemFlagsData::trusted(), address, offset)
    }

    pub fn store(&mut self, base: Slot, index: Option<Value>, value: Value) {
        let (address, offset) = self.address(base, index);
        self.builder.ins().store(MemFlagsData::trusted(), value, address, offset);
    }

    /// Returns a pointer and an offset for a slot. Every access to memory goes through here, which is what keeps it
    /// inside.
    pub fn address(&mut self, base: Slot, index: Option<Value>) -> (Value, i32) {
        self.is_contained &= (base as usize) < self.links.words;
        let Some(index) = index else { return (self.memory, base as i32 * 8) };
        let offset = self.offset(index, self.links.words);
        (self.builder.ins().iadd(self.memory, offset), base as i32 * 8)
    }

    /// Returns the offset in bytes of an index that is masked to be below `words`, which is a power of two.
    fn offset(&mut self, index: Value, words: usize) -> Value {
        let [mask, shift] = [words as i64 - 1, 3].map(|value| self.number(value));
        let masked = self.builder.ins().band(index, mask);
        self.builder.ins().ishl(masked, shift)
    }
}

/// Returns whether one of the next few instructions reads a slot as a double. A wrong guess costs a move between
/// registers.
fn is_real_soon(slot: Slot, next: &[Op]) -> bool {
    next.iter().take(6).any(|op| match *op {
        Op::Time { a, b, .. } | Op::Math { a, b, .. } | Op::JumpIfReals { a, b, .. } => a == slot || b == slot,
        _ => false,
    })
}

fn float_condition(op: Operator) -> FloatCC {
    match op {
        Operator::Less => FloatCC::LessThan,
        Operator::AtMost => FloatCC::LessThanOrEqual,
        Operator::AtLeast => FloatCC::GreaterThanOrEqual,
        Operator::Greater => FloatCC::GreaterThan,
        Operator::Equal => FloatCC::Equal,
        _ => FloatCC::NotEqual,
    }
}
