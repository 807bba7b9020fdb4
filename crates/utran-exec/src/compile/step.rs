//! Taking edges, and going straight on to the next step where nobody else can come between.
//!
//! A step ends in a jump to the next one if exactly one process is committed. So a chain of committed steps runs with no
//! help from the engine, which gets control back when time may pass, at a tie, or when it must see a state.

use utran_automata::model::{Slot, Term};
use utran_automata::{LocationKind, Operator};

use super::assembler::{Address, Assembler, Pending};
use super::choice::Candidate;
use super::delay::can_expire;
use super::{Job, is_timed};
use crate::bytecode::{Op, Then, TimeOp, Trouble};
use crate::layout::{News, Record, Register};

/// Whether the engine, or the list of the committed, still has a process down for the location that it leaves.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Listed {
    Yes,
    No,
}

/// The committed location that a process has entered, if it has. It is not yet in the list.
pub type Commitment = Option<usize>;

impl Assembler<'_> {
    /// For a process whose turn it is, and which has been taken off its list.
    pub fn step(&mut self, position: usize) {
        let (location, outputs) = (self.location(position), self.outputs(position));
        // Its delay would have been drawn again if the guard had stopped holding.
        let is_due = location.kind == LocationKind::Normal
            && matches!(outputs[..], [only] if self.edge(only).selects.is_empty() && !self.edge(only).guard.iter().any(can_expire));
        let guard = |edge: usize| self.edge(edge).guard.as_ref().filter(|_| !is_due);
        let candidates: Vec<_> = outputs.iter().map(|&edge| Candidate::new(edge, guard(edge))).collect();
        self.act(&candidates, Listed::No);
    }

    /// For a process that is not committed while others are, and so may only send to one of them.
    pub fn guest_step(&mut self, position: usize) {
        let candidates = self.outputs(position).into_iter().filter_map(|edge| {
            let sync = self.edge(edge).sync.as_ref()?;
            Some(Candidate { host: Some(sync), ..Candidate::new(edge, &self.edge(edge).guard) })
        });
        self.act(&Vec::from_iter(candidates), Listed::Yes);
    }

    fn outputs(&self, location: usize) -> Vec<usize> {
        self.location(location).edges.iter().copied().filter(|&edge| !self.edge(edge).receives()).collect()
    }

    fn act(&mut self, candidates: &[Candidate], listed: Listed) {
        self.choose(candidates, &mut |this, edge, choice| {
            this.send(edge, choice, listed);
            Pending::new()
        });
        self.store(Address::Fixed(self.register(Register::Refused)), self.process);
    }

    pub fn receive(&mut self, edge: usize, choice: Slot, then: Then) {
        self.bind(&self.edge(edge).selects, choice);
        let commitment = self.take(edge, choice, Listed::Yes);
        match then {
            Then::Continue => self.list(commitment),
            Then::Return => self.end_step(commitment),
        }
    }

    /// With its selects bound.
    pub fn take(&mut self, position: usize, choice: Slot, listed: Listed) -> Commitment {
        let edge = self.edge(position);
        let [source, target] = [edge.source, edge.target].map(|end| self.location(end));
        self.emit(Op::Take { process: self.process, edge: position as u32, choice });
        edge.updates.iter().for_each(|update| self.effect(update));

        let members = &self.own_class().members;
        let first_location = self.program.first_locations[members[0].0];
        if edge.source != edge.target {
            self.set(self.own(Record::LOCATION), i64::from(first_location) + edge.target as i64);
        }
        let is_asked = |end| members.iter().any(|(member, _)| self.dependencies.asked.contains(&(*member, end)));
        if is_asked(edge.source) || is_asked(edge.target) {
            let probes = self.load(self.own(Record::PROBES));
            self.wake_probes(probes);
        }
        if listed == Listed::Yes && source.kind == LocationKind::Committed {
            self.call(Job::LeaveCommitted, self.process, Then::Continue);
        }
        if is_timed(self.own_code(), target) {
            self.wait(edge.target);
        } else if listed == Listed::Yes && is_timed(self.own_code(), source) {
            self.note_move();
            self.set(self.own(Record::NEWS), News::IDLE);
        }
        if target.kind == LocationKind::Branchpoint {
            self.call(Job::Branch(self.own_site(edge.target)), self.process, Then::Continue);
        }
        (target.kind == LocationKind::Committed).then_some(edge.target)
    }

    /// A delay that nobody else can change is drawn at once, while what it needs is at hand.
    fn wait(&mut self, position: usize) {
        self.note_move();
        let is_exposed = |(member, _): &(usize, _)| self.dependencies.exposed.contains(&(*member, position));
        let is_short = matches!(self.outputs(position)[..], [only] if self.edge(only).selects.is_empty());
        if self.location(position).kind == LocationKind::Urgent
            || is_short && !self.own_class().members.iter().any(is_exposed)
        {
            self.scoped(|this| this.delay(position));
        } else {
            self.set(self.own(Record::NEWS), News::UNDRAWN);
        }
    }

    fn note_move(&mut self) {
        let news = self.load(self.own(Record::NEWS));
        let is_noted = self.compare_with(news, Operator::NotEqual, News::NONE);
        self.push(self.program.layout.moved, &[self.process]);
        self.land(is_noted);
    }

    /// Takes the edge in whose part of the total weight a draw falls.
    pub fn branch(&mut self, position: usize) {
        let (edges, zero) = (&self.location(position).edges, self.real_constant(0.0));
        let (mut total, mut reached) = (zero, Vec::new());
        for &edge in edges {
            self.site(Some(edge));
            let weight = self.value(self.edge(edge).weight.as_ref().unwrap_or(&Term::Real(1.0)));
            let is_fine = self.compare_reals(weight, Operator::AtLeast, zero);
            self.fail_unless(is_fine, Trouble::BadOdds);
            total = self.time(total, TimeOp::Add, weight);
            reached.push(total);
        }
        self.site(None);
        let share = self.uniform();
        // The share is below 1, so this is below the total unless that is 0.
        let drawn = self.time(share, TimeOp::Multiply, total);
        for (&edge, reached) in edges.iter().zip(reached) {
            let (further, only) = (self.compare_reals(drawn, Operator::AtLeast, reached), self.constant(0));
            let commitment = self.scoped(|this| this.take(edge, only, Listed::No));
            self.list(commitment);
            self.emit(Op::Return);
            self.land(further);
        }
        self.fail(Trouble::BadOdds);
    }

    fn list(&mut self, commitment: Commitment) {
        if commitment.is_some() {
            self.push(self.program.layout.committed, &[self.process]);
        }
    }

    pub fn leave_committed(&mut self) {
        let (list, position) = (self.program.layout.committed, self.starting_at(0));
        self.count_on(position, 1, list.length, |this| {
            let member = this.load(Address::Indexed { base: list.members, index: position });
            let is_other = this.compare(member, Operator::NotEqual, this.process);
            this.add_to(list.length, -1);
            let last = this.load(Address::Indexed { base: list.members, index: list.length });
            this.store(Address::Indexed { base: list.members, index: position }, last);
            this.emit(Op::Return);
            this.land(is_other);
        });
    }

    /// Counts the step, and goes on with the next if it is clear whose that is.
    pub fn end_step(&mut self, commitment: Commitment) {
        let (list, counter, one) = (self.program.layout.committed, self.register(Register::Steps), self.constant(1));
        let steps = self.computed(|to| Op::Add { to, a: counter, b: one });
        self.store(Address::Fixed(counter), steps);
        let mut unclear = self.compare_with(list.length, Operator::NotEqual, commitment.is_none().into());
        unclear.extend(self.compare(steps, Operator::AtLeast, self.register(Register::PauseAt)));
        if let Some(location) = commitment {
            self.call(Job::Step(self.own_site(location)), self.process, Then::Return);
        } else {
            self.set(Address::Fixed(list.length), 0);
            let process = self.copy_of(list.members);
            let index = self.load(Address::Indexed { base: Record::LOCATION, index: process });
            self.emit(Op::Dispatch { base: 0, index, process, then: Then::Return });
        }
        self.land(unclear);
        self.list(commitment);
        self.emit(Op::Return);
    }
}
