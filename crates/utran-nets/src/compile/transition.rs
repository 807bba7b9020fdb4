//! Compiles the plan of a binding search to nested loops, whose innermost body records an enabled binding.

use foldhash::HashMap;
use utran_automata::Operator;
use utran_automata::model::Slot;
use utran_exec::{Address, Pending};

use super::expression::{Compiler, operation};
use super::{Record, Word};
use crate::expr::{Expr, Kind, Var};
use crate::fault::{Limit, Problem};
use crate::net::{Flow, MAX_CLASSES, Place, Step, Structure, Transition};

/// The loops may make this many iterations in one marking, since a search cannot be stopped in the midst of them.
const MAX_ITERATIONS: i64 = 1 << 27;

/// The loops and reservations that the steps so far have opened.
#[derive(Default)]
struct Nest {
    /// Each open construct comes with the jumps that lead past it.
    open: Vec<(Closing, Pending)>,
    /// These jumps give the present binding up.
    rejections: Pending,
    /// Each gate that may have failed leaves its site and its value in one of these pairs of slots.
    deferred_failures: Vec<[Slot; 2]>,
    /// This counts, for each place, the later steps that take from it.
    takers: HashMap<usize, usize>,
}

enum Closing {
    Loop {
        counter: Slot,
        end: Slot,
        iteration: u32,
    },
    /// Tokens are set aside while later steps look at their place.
    PutBack {
        held: Address,
        count: Slot,
    },
}

impl Nest {
    fn enter(&mut self, closing: Closing) {
        self.open.push((closing, std::mem::take(&mut self.rejections)));
    }
}

impl Compiler<'_, '_> {
    pub fn transition(&mut self, net: &Structure, number: usize) {
        let transition = &net.transitions[number];
        let mut nest = Nest::default();
        transition.inputs.iter().for_each(|flow| *nest.takers.entry(flow.place).or_default() += 1);
        if number > self.memory.first_with_priority {
            let free = self.code.compare_with(Word::Priority as Slot, Operator::Equal, 0);
            nest.rejections = self.code.compare_with(Word::Priority as Slot, Operator::NotEqual, transition.priority);
            self.code.land(free);
        }
        self.in_branch(|this| {
            for (done, step) in transition.plan.iter().enumerate() {
                this.progress = (Some(number), done);
                this.step(transition, step, &mut nest);
            }
            this.progress = (Some(number), transition.plan.len());
            nest.deferred_failures.iter().for_each(|deferred| this.raise_deferred(*deferred));
            this.check_capacities(net, transition);
            this.record(transition, number);
        });
        self.code.land(nest.rejections);
        for (closing, past) in nest.open.into_iter().rev() {
            match closing {
                Closing::Loop { counter, end, iteration } => self.repeat(counter, end, iteration),
                Closing::PutBack { held, count } => {
                    let none = self.code.compare_with(count, Operator::Equal, 0);
                    self.change(held, Operator::Add, count);
                    self.code.land(none);
                }
            }
            self.code.land(past);
        }
    }

    fn step(&mut self, transition: &Transition, step: &Step, nest: &mut Nest) {
        match step {
            Step::Require(gate) if !gate.may_fail => nest.rejections.extend(self.jump_if(gate, false)),
            Step::Require(gate) => {
                let deferred = [0, 0].map(|none| self.code.starting_at(none));
                let failure_slots = std::mem::replace(&mut self.failure_slots, deferred);
                let failures = std::mem::take(&mut self.failures);
                nest.rejections.extend(self.in_branch(|this| this.jump_if(gate, false)));
                self.failure_slots = failure_slots;
                self.code.land(std::mem::replace(&mut self.failures, failures));
                nest.deferred_failures.push(deferred);
            }
            Step::Define(var, value) => {
                let value = self.value(value);
                self.define(transition, *var, value);
            }
            Step::Try(var, values) => {
                let counter = self.code.starting_at(0);
                let end = self.code.constant(*values);
                self.begin_loop(transition, counter, end, nest);
                self.define(transition, *var, counter);
            }
            Step::Match { place, count, token } => {
                let slots = self.memory.places[*place];
                let count = self.value(count);
                let position = self.code.copy_of(slots.first);
                nest.rejections.extend(self.code.compare(position, Operator::AtLeast, slots.end));
                self.begin_loop(transition, position, slots.end, nest);
                let (value, held) = self.entry(*place, position);
                self.variables.insert(*token, value);
                self.take(*place, held, count, nest);
            }
            Step::Take(flow) => self.if_any(flow, |this, token, count| {
                let held = this.locate(flow.place, token);
                this.take(flow.place, held, count, nest);
            }),
        }
    }

    fn begin_loop(&mut self, transition: &Transition, counter: Slot, end: Slot, nest: &mut Nest) {
        nest.enter(Closing::Loop { counter, end, iteration: self.code.label() });
        self.code.add_to(Word::Iterations as Slot, 1);
        let goes_on = self.code.compare_with(Word::Iterations as Slot, Operator::Less, MAX_ITERATIONS);
        self.fail(&Problem::Limit(Limit::Iterations).at(transition.span), counter);
        self.code.land(goes_on);
    }

    fn define(&mut self, transition: &Transition, var: Var, value: Slot) {
        self.variables.insert(var, value);
        if let Some(nth) = transition.variables.iter().position(|variable| variable.var == var) {
            self.code.store(Address::Fixed(self.memory.variables + nth as Slot), value);
        }
    }

    /// Compiles `body`, which gets the token and the count, so that it runs only if the count is not 0.
    fn if_any(&mut self, flow: &Flow, body: impl FnOnce(&mut Self, Slot, Slot)) {
        let count = self.value(&flow.count);
        let run = |this: &mut Self| {
            let token = this.value(&flow.token);
            body(this, token, count);
        };
        if flow.count.low > 0 {
            return run(self);
        }
        let none = self.code.compare_with(count, Operator::Equal, 0);
        self.in_branch(run);
        self.code.land(none);
    }

    fn take(&mut self, place: usize, held: Address, count: Slot, nest: &mut Nest) {
        let available = self.code.load(held);
        nest.rejections.extend(self.code.compare(available, Operator::Less, count));
        if *nest.takers.entry(place).and_modify(|later| *later -= 1).or_default() > 0 {
            self.change(held, Operator::Subtract, count);
            nest.enter(Closing::PutBack { held, count });
        }
    }

    fn change(&mut self, address: Address, op: Operator, amount: Slot) {
        let old = self.code.load(address);
        let new = self.code.computed(|to| operation(op, to, old, amount));
        self.code.store(address, new);
    }

    /// Raises the failure of a gate, if it had one. At this point nothing has ruled the binding out.
    fn raise_deferred(&mut self, deferred: [Slot; 2]) {
        let passed = self.code.compare_with(deferred[0], Operator::Equal, 0);
        self.failure_slots.into_iter().zip(deferred).for_each(|(to, from)| self.code.store(Address::Fixed(to), from));
        self.failures.extend(self.code.jump());
        self.code.land(passed);
    }

    fn check_capacities(&mut self, net: &Structure, transition: &Transition) {
        for edits in edits(transition).chunk_by(|(a, _), (b, _)| a.place == b.place) {
            let number = edits[0].0.place;
            let change = Expr::sum(edits.iter().map(|(flow, sign)| &flow.count * *sign));
            let Place { name, span, capacity: Some(capacity), .. } = &net.places[number] else { continue };
            let total = Expr::new(Kind::Total(number), [], (capacity.low(), capacity.high())) + change;
            self.value(&total.checked(capacity, Problem::Capacity(name.clone(), capacity.clone()).at(*span)));
        }
    }

    fn record(&mut self, transition: &Transition, number: usize) {
        let records = self.memory.records;
        let start = self.code.copy_of(Word::Recorded as Slot);
        let fits =
            self.code.compare_with(start, Operator::AtMost, self.memory.record_words - Record::most_words(transition));
        self.fail(&Problem::Limit(Limit::Bindings).at(transition.span), start);
        self.code.land(fits);

        let put = |this: &mut Self, index: Slot, offset: usize, words: &[Slot]| {
            let bases = records + offset as Slot..;
            words.iter().zip(bases).for_each(|(word, base)| this.code.store(Address::Indexed { base, index }, *word));
        };
        let bits = transition
            .classes
            .iter()
            .filter(|(class, _)| *class < MAX_CLASSES)
            .map(|(class, is_in)| is_in * (1_i64 << class));
        let classes = self.value(&(Expr::sum(bits) + &transition.is_hidden * Record::HIDDEN));
        let header = [self.code.constant(number as i64), classes];
        put(self, start, Record::Transition as usize, &header);
        let binding = Vec::from_iter(transition.variables.iter().map(|variable| self.variables[&variable.var]));
        put(self, start, Record::Variables as usize, &binding);

        let end = self.code.copy_of(start);
        self.code.add_to(end, (Record::Variables as usize + binding.len()) as i64);
        for (flow, sign) in edits(transition) {
            self.if_any(flow, |this, token, _| {
                let edit = [this.code.constant(flow.place as i64), token, this.value(&(&flow.count * sign))];
                put(this, end, 0, &edit);
                this.code.add_to(end, Record::WORDS_OF_EDIT as i64);
            });
        }
        put(self, start, Record::End as usize, &[end]);
        self.code.store(Address::Fixed(Word::Recorded as Slot), end);
        self.code.set(Address::Fixed(self.memory.enabled + number as Slot), 1);
        if transition.priority != 0 {
            self.code.set(Address::Fixed(Word::Priority as Slot), transition.priority);
        }
    }
}

/// Returns the flows that change a marking, sorted by place and each with its sign. A flow that is only put back is
/// left out.
pub fn edits(transition: &Transition) -> Vec<(&Flow, i64)> {
    let mut signs = indexmap::IndexMap::<&Flow, i64>::new();
    for (flows, sign) in [(&transition.inputs, -1), (&transition.outputs, 1)] {
        flows.iter().for_each(|flow| *signs.entry(flow).or_default() += sign);
    }
    let mut edits = Vec::from_iter(signs.into_iter().filter(|(_, sign)| *sign != 0));
    edits.sort_by_key(|(flow, _)| flow.place);
    edits
}
