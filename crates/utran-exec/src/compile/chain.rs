//! Step fusion: the code goes straight on from one step to the next wherever the engine would have nothing to decide.
//!
//! That is so while any process is committed, and when the one process that has moved is due before every event in the
//! engine's queue. So whole chains of steps run as one, and the engine gets control back only to keep its queue, or to
//! see a state.
//!
//! Two registers set the limits. No step follows once `Steps` has reached `PauseAt`, which a write that a probe reads
//! sets to 0. No time passes to `QuietUntil` or beyond, which is set to 0 by whatever makes the engine's queue out of
//! date: a write that a delay reads, or the move of a process that is in it. The engine empties the sets `stale_delays`
//! and `stale_probes` before it raises either register, so it is enough to lower them when a member joins its set.

use utran_automata::Operator;
use utran_automata::model::Slot;

use super::Purpose;
use super::assembler::{Address, Assembler, Pending};
use super::step::Arrival;
use crate::bytecode::{Op, Then};
use crate::layout::{List, Record, Register, WaitStatus};

impl Assembler<'_> {
    /// Counts the step. If the process that has just arrived is the next to act, its code is jumped to directly.
    pub fn end_step(&mut self, arrival: Arrival) {
        let counter = self.register(Register::Steps);
        let one = self.constant(1);
        let steps = self.computed(|to| Op::Add { to, a: counter, b: one });
        self.store(Address::Fixed(counter), steps);
        if let Arrival::Committed(location) | Arrival::Timed(location) = arrival {
            let mut has_rival = self.compare_with(self.program.layout.committed.length, Operator::NotEqual, 0);
            has_rival.extend(self.compare(steps, Operator::AtLeast, self.register(Register::PauseAt)));
            if matches!(arrival, Arrival::Timed(_)) {
                has_rival.extend(self.compare_with(self.program.layout.moved.length, Operator::NotEqual, 1));
                has_rival.extend(self.pass_time(self.process));
            }
            self.call(Purpose::Step(self.own_site(location)), self.process, Then::Return);
            self.land(has_rival);
        }
        self.list(arrival);
        self.call(Purpose::NextStep, self.process, Then::Return);
    }

    pub fn next_step(&mut self) {
        let layout = self.program.layout;
        let steps = self.register(Register::Steps);
        let mut for_the_engine = self.compare(steps, Operator::AtLeast, self.register(Register::PauseAt));
        let are_committed = self.compare_with(layout.committed.length, Operator::NotEqual, 0);

        for_the_engine.extend(self.compare_with(layout.moved.length, Operator::NotEqual, 1));
        let process = self.copy_of(layout.moved.members);
        let status = self.load(self.indexed(Record::STATUS, process));
        for_the_engine.extend(self.compare_with(status, Operator::Less, WaitStatus::DUE));
        for_the_engine.extend(self.pass_time(process));
        self.go_to_step(process);

        self.land(are_committed);
        let count = self.copy_of(layout.committed.length);
        let drawn = self.starting_at(0);
        let is_alone = self.compare_with(count, Operator::Equal, 1);
        let nobody = self.constant(layout.record(self.model.processes.len() as u32).into());
        self.emit(Op::Below { to: drawn, count, process: nobody });
        self.land(is_alone);
        let process = self.load(self.indexed(layout.committed.members, drawn));
        self.swap_remove(layout.committed, drawn);
        self.go_to_step(process);
        self.land(for_the_engine);
    }

    /// Advances the time to when the one process that has moved is due. Jumps if something else may come first.
    fn pass_time(&mut self, process: Slot) -> Pending {
        let due = self.load(self.indexed(Record::DUE, process));
        let is_not_first = self.compare_reals(due, Operator::AtLeast, self.register(Register::QuietUntil));
        self.store(Address::Fixed(self.register(Register::Now)), due);
        self.set(self.indexed(Record::STATUS, process), WaitStatus::NONE);
        self.set(Address::Fixed(self.program.layout.moved.length), 0);
        is_not_first
    }

    fn go_to_step(&mut self, process: Slot) {
        let index = self.load(self.indexed(Record::LOCATION, process));
        self.emit(Op::Dispatch { base: 0, index, process, then: Then::Return });
    }

    /// Notes that the engine's queue is out of date, so that no time passes until the engine has updated it.
    pub fn need_engine(&mut self) {
        self.set(Address::Fixed(self.register(Register::QuietUntil)), 0);
    }

    pub fn list(&mut self, arrival: Arrival) {
        if matches!(arrival, Arrival::Committed(_)) {
            self.push(self.program.layout.committed, &[self.process]);
        }
    }

    pub fn leave_committed(&mut self) {
        let list = self.program.layout.committed;
        let position = self.starting_at(0);
        self.count_on(position, 1, list.length, |this| {
            let member = this.load(this.indexed(list.members, position));
            let is_other = this.compare(member, Operator::NotEqual, this.process);
            this.swap_remove(list, position);
            this.emit(Op::Return);
            this.land(is_other);
        });
    }

    fn swap_remove(&mut self, list: List, position: Slot) {
        self.add_to(list.length, -1);
        let last = self.load(self.indexed(list.members, list.length));
        self.store(self.indexed(list.members, position), last);
    }
}
