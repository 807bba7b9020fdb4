//! Translates operators, functions and random numbers, so that they agree with the interpreter to the last bit.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F64, I64};
use cranelift_codegen::ir::{AbiParam, InstBuilder, Value};
use cranelift_module::Module;
use utran_automata::model::Slot;
use utran_automata::{Math, Operator};

use super::apply;
use super::routine::Translator;
use crate::bytecode::TimeOp;
use crate::layout::{Record, Register};
use crate::native::driven;
use crate::random::STEP;

/// The shift and the factor of each round of SplitMix64.
const MIXING: [(i64, u64); 3] = [(30, 0xbf58_476d_1ce4_e5b9), (27, 0x94d0_49bb_1331_11eb), (31, 1)];

impl Translator<'_> {
    pub fn number(&mut self, value: i64) -> Value {
        self.builder.ins().iconst(I64, value)
    }

    pub fn add(&mut self, value: Value, amount: i64) -> Value {
        let amount = self.number(amount);
        self.builder.ins().iadd(value, amount)
    }

    pub fn require_within(&mut self, value: Value, low: i64, high: i64) {
        let above_low = self.add(value, -low);
        let width = self.number(high - low);
        let is_outside = self.builder.ins().icmp(IntCC::UnsignedGreaterThan, above_low, width);
        self.give_up_if(is_outside);
    }

    fn require_narrow(&mut self, value: Value) -> Value {
        self.require_within(value, i32::MIN.into(), i32::MAX.into());
        value
    }

    fn require_size(&mut self, value: Value, largest: f64) -> Value {
        let size = self.builder.ins().fabs(value);
        let largest = self.builder.ins().f64const(largest);
        let is_beyond = self.builder.ins().fcmp(FloatCC::UnorderedOrGreaterThan, size, largest);
        self.give_up_if(is_beyond);
        value
    }

    pub fn integer(&mut self, op: Operator, left: Slot, right: Slot) -> Value {
        let [a, b] = [left, right].map(|slot| self.int(slot));
        match op {
            Operator::Add => self.builder.ins().iadd(a, b),
            Operator::Subtract => self.builder.ins().isub(a, b),
            Operator::Multiply | Operator::ShiftLeft => {
                let factor = if op == Operator::Multiply { b } else { self.power_of_two(b) };
                let (product, overflows) = self.builder.ins().smul_overflow(a, factor);
                self.give_up_if(overflows);
                self.require_narrow(product)
            }
            Operator::Divide | Operator::Remainder => {
                if self.known(right).is_none_or(|divisor| divisor <= 0) {
                    let [zero, least] = [0, i64::MIN].map(|value| self.number(value));
                    for (value, fatal) in [(b, zero), (a, least)] {
                        let would_trap = self.builder.ins().icmp(IntCC::Equal, value, fatal);
                        self.give_up_if(would_trap);
                    }
                }
                if op == Operator::Divide { self.builder.ins().sdiv(a, b) } else { self.builder.ins().srem(a, b) }
            }
            Operator::ShiftRight => {
                if !self.known(right).is_some_and(|bits| (0..32).contains(&bits)) {
                    self.require_within(b, 0, 31);
                }
                self.builder.ins().sshr(a, b)
            }
            Operator::Minimum => self.builder.ins().smin(a, b),
            Operator::Maximum => self.builder.ins().smax(a, b),
            Operator::BitAnd => self.builder.ins().band(a, b),
            Operator::BitXor => self.builder.ins().bxor(a, b),
            Operator::BitOr => self.builder.ins().bor(a, b),
            Operator::Less => self.truth(IntCC::SignedLessThan, a, b),
            Operator::AtMost => self.truth(IntCC::SignedLessThanOrEqual, a, b),
            Operator::AtLeast => self.truth(IntCC::SignedGreaterThanOrEqual, a, b),
            Operator::Greater => self.truth(IntCC::SignedGreaterThan, a, b),
            Operator::Equal => self.truth(IntCC::Equal, a, b),
            Operator::NotEqual => self.truth(IntCC::NotEqual, a, b),
            // No term has the others, and if one did, the interpreter would know what to do.
            _ => {
                let always = self.number(1);
                self.give_up_if(always);
                always
            }
        }
    }

    fn power_of_two(&mut self, bits: Value) -> Value {
        self.require_within(bits, 0, 31);
        let one = self.number(1);
        self.builder.ins().ishl(one, bits)
    }

    fn truth(&mut self, condition: IntCC, a: Value, b: Value) -> Value {
        let holds = self.builder.ins().icmp(condition, a, b);
        self.builder.ins().uextend(I64, holds)
    }

    pub fn real_of(&mut self, from: Slot) -> Value {
        let value = self.int(from);
        self.builder.ins().fcvt_from_sint(F64, value)
    }

    pub fn truncate(&mut self, from: Slot) -> Value {
        let value = self.real(from);
        self.require_size(value, i32::MAX.into());
        self.builder.ins().fcvt_to_sint(I64, value)
    }

    pub fn time(&mut self, op: TimeOp, a: Slot, b: Slot) -> Value {
        let [a, b] = [a, b].map(|slot| self.real(slot));
        match op {
            TimeOp::Add => self.builder.ins().fadd(a, b),
            TimeOp::Subtract => self.builder.ins().fsub(a, b),
            TimeOp::Multiply => self.builder.ins().fmul(a, b),
            TimeOp::Divide => self.builder.ins().fdiv(a, b),
            TimeOp::Earlier | TimeOp::Later => {
                let (less, more) = if op == TimeOp::Earlier { (a, b) } else { (b, a) };
                let is_first = self.builder.ins().fcmp(FloatCC::LessThan, less, more);
                self.builder.ins().select(is_first, a, b)
            }
        }
    }

    pub fn math(&mut self, function: Math, a: Slot, b: Slot) -> Value {
        let process = self.register(Register::Process);
        let value = match function {
            Math::Add => self.time(TimeOp::Add, a, b),
            Math::Subtract => self.time(TimeOp::Subtract, a, b),
            Math::Multiply => self.time(TimeOp::Multiply, a, b),
            Math::Divide => self.time(TimeOp::Divide, a, b),
            Math::Random => {
                let limit = self.real(a);
                let share = self.uniform(process, Record::UPDATES);
                self.builder.ins().fmul(limit, share)
            }
            Math::Steered if self.links.image.is_driven => {
                let arguments = [a, b].map(|slot| self.real(slot));
                self.ask_driver(driven::call as *const (), &arguments)
            }
            _ => {
                let known = self.links.functions.iter().find(|known| **known == function);
                let function = self.number(known.map_or(0, |known| std::ptr::from_ref(known) as i64));
                let [a, b, c] = [a, b, self.register(Register::Third)].map(|slot| self.real(slot));
                let [key, record] = [self.register(Register::Key), process].map(|slot| self.int(slot));
                let (record, offset) = self.address(Record::UPDATES, Some(record));
                let stream = self.add(record, offset.into());
                self.call_rust(apply as *const (), &[function, a, b, c, key, stream])
            }
        };
        self.require_size(value, f64::MAX)
    }

    /// Calls a Rust function that returns a double.
    fn call_rust(&mut self, function: *const (), arguments: &[Value]) -> Value {
        let mut signature = self.module.make_signature();
        signature.params.extend(arguments.iter().map(|&value| AbiParam::new(self.builder.func.dfg.value_type(value))));
        signature.returns.push(AbiParam::new(F64));
        let signature = self.builder.import_signature(signature);
        let address = self.number(function as i64);
        let call = self.builder.ins().call_indirect(signature, address, arguments);
        self.builder.inst_results(call)[0]
    }

    /// Calls a function of [`driven`], which takes the time as its last argument.
    fn ask_driver(&mut self, function: *const (), arguments: &[Value]) -> Value {
        let now = self.real(self.register(Register::Now));
        let drawn = self.call_rust(function, &[arguments, &[now]].concat());
        self.require_size(drawn, f64::MAX)
    }

    pub fn uniform(&mut self, process: Slot, stream: Slot) -> Value {
        let bits = self.bits(process, stream);
        let spare = self.number(11);
        let kept = self.builder.ins().ushr(bits, spare);
        let whole = self.builder.ins().fcvt_from_sint(F64, kept);
        let unit = self.builder.ins().f64const(f64::EPSILON / 2.0);
        self.builder.ins().fmul(whole, unit)
    }

    pub fn exponential(&mut self, process: Slot) -> Value {
        if self.links.image.is_driven {
            let record = self.int(process);
            return self.ask_driver(driven::wait as *const (), &[record]);
        }
        let bits = self.bits(process, Record::MOVES);
        self.call_rust(crate::random::exponential as *const (), &[bits])
    }

    pub fn below(&mut self, count: Slot, process: Slot) -> Value {
        let image = self.links.image;
        if image.is_driven && self.known(process) != Some(image.spare_record.into()) {
            let [record, count] = [process, count].map(|slot| self.int(slot));
            let location = self.load(I64, Record::LOCATION, Some(record));
            let drawn = self.ask_driver(driven::edges as *const (), &[record, location, count]);
            return self.builder.ins().fcvt_to_sint_sat(I64, drawn);
        }
        let bits = self.bits(process, Record::MOVES);
        let count = self.int(count);
        self.builder.ins().umulhi(bits, count)
    }

    fn bits(&mut self, process: Slot, stream: Slot) -> Value {
        let [record, key] = [process, self.register(Register::Key)].map(|slot| self.int(slot));
        let position = self.load(I64, stream, Some(record));
        let position = self.add(position, STEP as i64);
        self.store(stream, Some(record), position);
        let state = self.builder.ins().iadd(key, position);
        MIXING.into_iter().fold(self.add(state, STEP as i64), |state, (shift, factor)| {
            let [shift, factor] = [shift, factor as i64].map(|value| self.number(value));
            let shifted = self.builder.ins().ushr(state, shift);
            let mixed = self.builder.ins().bxor(state, shifted);
            self.builder.ins().imul(mixed, factor)
        })
    }
}
