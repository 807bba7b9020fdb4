//! Compiles expressions, with common subexpression elimination: one that has been computed on every path to a point is
//! not computed again there.

use foldhash::HashMap;
use indexmap::IndexMap;
use utran_automata::Operator;
use utran_automata::model::Slot;
use utran_exec::{Address, Assembler, Op, Pending};

use super::{Memory, Site, Word};
use crate::expr::{Each, Expr, Kind, Var};
use crate::fault::Fault;

pub struct Compiler<'c, 'a> {
    pub code: &'c mut Assembler<'a>,
    pub memory: &'c Memory,
    sites: &'c mut Vec<Site>,
    pub variables: HashMap<Var, Slot>,
    computed: IndexMap<Expr, Slot, foldhash::fast::FixedState>,
    /// This is the transition that is being compiled, and the number of steps of its plan that are done.
    pub progress: (Option<usize>, usize),
    /// A failure leaves its site and its value in these slots.
    pub failure_slots: [Slot; 2],
    /// Failures take these jumps.
    pub failures: Pending,
}

impl<'c, 'a> Compiler<'c, 'a> {
    pub fn new(code: &'c mut Assembler<'a>, memory: &'c Memory, sites: &'c mut Vec<Site>) -> Self {
        let failure_slots = [Word::Site as Slot, Word::Value as Slot];
        Self {
            code,
            memory,
            sites,
            variables: HashMap::default(),
            computed: IndexMap::default(),
            progress: (None, 0),
            failure_slots,
            failures: Pending::default(),
        }
    }

    pub fn finish(self) {
        self.code.land(self.failures);
    }

    pub fn evaluate(&mut self, expr: &Expr) {
        self.value_into(expr, Word::Value as Slot);
    }

    /// Compiles code that is not always run, and forgets the values that it computes.
    pub fn in_branch<T>(&mut self, compile: impl FnOnce(&mut Self) -> T) -> T {
        let known = self.computed.len();
        let compiled = compile(self);
        self.computed.truncate(known);
        compiled
    }

    pub fn value(&mut self, expr: &Expr) -> Slot {
        if let Some(slot) = self.computed.get(expr) {
            return *slot;
        }
        let slot = self.compute(expr);
        self.computed.insert(expr.clone(), slot);
        slot
    }

    fn value_into(&mut self, expr: &Expr, to: Slot) {
        let from = self.in_branch(|this| this.value(expr));
        self.code.store(Address::Fixed(to), from);
    }

    fn compute(&mut self, expr: &Expr) -> Slot {
        let operand = |this: &mut Self, nth: usize| this.value(&expr.operands[nth]);
        match &expr.kind {
            Kind::Constant(value) => self.code.constant(*value),
            Kind::Variable(var) => self.variables[var],
            Kind::Binary(op) => {
                let a = operand(self, 0);
                let b = operand(self, 1);
                self.code.computed(|to| operation(*op, to, a, b))
            }
            Kind::If => {
                let to = self.code.temporary();
                let otherwise = self.jump_if(&expr.operands[0], false);
                self.value_into(&expr.operands[1], to);
                let done = self.code.jump();
                self.code.land(otherwise);
                self.value_into(&expr.operands[2], to);
                self.code.land(done);
                to
            }
            Kind::Fail(fault, value) => {
                let value = self.code.constant(*value);
                self.fail(fault, value);
                self.code.temporary()
            }
            Kind::Check(domain, fault) => {
                let value = operand(self, 0);
                let passes = self.jump_if(&expr.operands[0].is_in(domain), true);
                self.fail(fault, value);
                self.code.land(passes);
                value
            }
            Kind::Steps(steps) => self.steps(&expr.operands[0], steps),
            Kind::Pack(radices) => {
                let strides = radices.iter().scan(1, |next, radix| Some(std::mem::replace(next, *next * radix)));
                self.value(&Expr::sum(expr.operands.iter().zip(strides).map(|(digit, stride)| digit * stride)))
            }
            Kind::Count(place) => {
                let token = operand(self, 0);
                let count = self.locate(*place, token);
                self.code.load(count)
            }
            Kind::Total(place) => self.memory.places[*place].total,
            Kind::Fold(op, each) => {
                let start = operand(self, 0);
                self.fold(*op, *each, start, &expr.operands[1])
            }
            Kind::Enabled(transition) => self.memory.enabled + *transition as Slot,
            Kind::Stuck => {
                let none = self.code.constant(0);
                self.code.computed(|to| operation(Operator::Equal, to, Word::Recorded as Slot, none))
            }
        }
    }

    pub fn jump_if(&mut self, condition: &Expr, wanted: bool) -> Pending {
        match (&condition.kind, &*condition.operands) {
            _ if self.computed.contains_key(condition) => {}
            (Kind::Binary(op), [a, b]) if op.is_comparison() => {
                let a = self.value(a);
                let b = self.value(b);
                return self.code.compare(a, if wanted { *op } else { op.negated() }, b);
            }
            (Kind::If, [first, rest, settled]) if let Some(outcome) = settled.known() => {
                return self.short_circuit((first, false, outcome != 0), rest, wanted);
            }
            (Kind::If, [first, settled, rest]) if let Some(outcome) = settled.known() => {
                return self.short_circuit((first, true, outcome != 0), rest, wanted);
            }
            _ => {}
        }
        let truth = self.value(condition);
        self.code.compare_with(truth, if wanted { Operator::NotEqual } else { Operator::Equal }, 0)
    }

    /// Compiles a jump on a condition that is `outcome` if `first` is `when`, and else is `rest`.
    fn short_circuit(&mut self, (first, when, outcome): (&Expr, bool, bool), rest: &Expr, wanted: bool) -> Pending {
        let early = self.jump_if(first, when);
        let mut late = self.in_branch(|this| this.jump_if(rest, wanted));
        if outcome == wanted {
            late.extend(early);
        } else {
            self.code.land(early);
        }
        late
    }

    pub fn fail(&mut self, fault: &Fault, value: Slot) {
        self.sites.push(Site { fault: fault.clone(), transition: self.progress.0, steps: self.progress.1 });
        self.code.set(Address::Fixed(self.failure_slots[0]), self.sites.len() as i64);
        self.code.store(Address::Fixed(self.failure_slots[1]), value);
        self.failures.extend(self.code.jump());
    }

    fn steps(&mut self, operand: &Expr, steps: &[(i64, i64)]) -> Slot {
        if steps.iter().map(|(threshold, _)| *threshold).eq(operand.low..=operand.high) {
            let index = self.value(&(operand - operand.low));
            let base = self.code.table(steps.iter().map(|it| it.1));
            return self.code.load(self.code.indexed(base, index));
        }
        let value = self.value(operand);
        let to = self.code.temporary();
        self.bisect(value, steps, to);
        to
    }

    fn bisect(&mut self, value: Slot, steps: &[(i64, i64)], to: Slot) {
        let (lower, upper) = steps.split_at(steps.len() / 2);
        if lower.is_empty() {
            return self.code.set(Address::Fixed(to), upper[0].1);
        }
        let is_lower = self.code.compare_with(value, Operator::Less, upper[0].0);
        self.bisect(value, upper, to);
        let done = self.code.jump();
        self.code.land(is_lower);
        self.bisect(value, lower, to);
        self.code.land(done);
    }

    fn fold(&mut self, op: Operator, Each { place, token, count }: Each, start: Slot, body: &Expr) -> Slot {
        let slots = self.memory.places[place];
        let result = self.code.copy_of(start);
        let position = self.code.copy_of(slots.first);
        let none = self.code.compare(position, Operator::AtLeast, slots.end);
        let iteration = self.code.label();
        let (value, held) = self.entry(place, position);
        self.variables.extend([(token, value), (count, self.code.load(held))]);
        let term = self.in_branch(|this| this.value(body));
        self.code.emit(operation(op, result, result, term));
        self.repeat(position, slots.end, iteration);
        self.code.land(none);
        result
    }

    /// Increments the counter, and jumps back to the label `iteration` while the counter is below `end`.
    pub fn repeat(&mut self, counter: Slot, end: Slot, iteration: u32) {
        self.code.add_to(counter, 1);
        let again = self.code.compare(counter, Operator::Less, end);
        self.code.aim(again, iteration);
    }

    /// Returns the token at a position, and the address of its count.
    pub fn entry(&mut self, place: usize, position: Slot) -> (Slot, Address) {
        let token = self.code.load(Address::Indexed { base: self.memory.tokens, index: position });
        let (base, index) = self.memory.places[place].table.map_or((self.memory.counts, position), |it| (it, token));
        (token, Address::Indexed { base, index })
    }

    /// Returns the address of a token's count in a place.
    pub fn locate(&mut self, place: usize, token: Slot) -> Address {
        let slots = self.memory.places[place];
        if let Some(table) = slots.table {
            return self.code.indexed(table, token);
        }
        let position = self.code.copy_of(slots.first);
        let none = self.code.compare(position, Operator::AtLeast, slots.end);
        let iteration = self.code.label();
        let (candidate, count) = self.entry(place, position);
        let found = self.code.compare(candidate, Operator::Equal, token);
        self.repeat(position, slots.end, iteration);
        self.code.land(none);
        self.code.set(Address::Fixed(position), self.memory.entries as i64);
        self.code.land(found);
        count
    }
}

pub fn operation(op: Operator, to: Slot, a: Slot, b: Slot) -> Op {
    match op {
        Operator::Add => Op::Add { to, a, b },
        Operator::Subtract => Op::Subtract { to, a, b },
        Operator::Multiply => Op::Multiply { to, a, b },
        _ => Op::Integer { op, to, a, b },
    }
}
