//! Compiles the taking of edges.

use utran_automata::model::{Edge, Slot, Term};
use utran_automata::{LocationKind, Operator};

use super::assembler::{Address, Assembler, Pending};
use super::choice::Candidate;
use super::delay::can_expire;
use super::{Purpose, is_timed};
use crate::bytecode::{Op, Then, TimeOp, Trap};
use crate::layout::{Record, Register, WaitStatus};

/// Whether the engine's queue, or the list of the committed, still has an entry for a process that leaves a location.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Listed {
    Yes,
    No,
}

/// The kind of location that a process has arrived in.
#[derive(Clone, Copy)]
pub enum Arrival {
    /// The location is committed, and the process is not yet in the list of the committed.
    Committed(usize),
    /// The delay has been drawn, and the process's record says when it is due.
    Timed(usize),
    Other,
}

impl Assembler<'_> {
    /// Compiles the step from a location, for a process whose turn it is and which has been taken off its list.
    pub fn step(&mut self, position: usize) {
        let location = self.location(position);
        let outputs = self.outputs(position);
        // In a normal location, drawing the delay has checked the invariant.
        if let Some(invariant) = location.invariant.as_ref().filter(|_| location.kind != LocationKind::Normal) {
            self.site(None);
            let holds = self.jump_if(invariant, true);
            self.fail_unless(holds, Trap::BrokenInvariant);
        }
        if location.kind == LocationKind::Committed && !location.is_midway {
            self.yield_to_midway();
        }
        // Its delay would have been drawn again if a guard that it was drawn from had stopped holding.
        let is_known = |Edge { guard, selects, .. }: &Edge| match guard {
            _ if !selects.is_empty() => false,
            Some(guard) if self.is_punctual(position) => matches!(guard, Term::Bound { .. }),
            _ => !guard.iter().any(can_expire),
        };
        let is_due =
            location.kind == LocationKind::Normal && matches!(outputs[..], [only] if is_known(self.edge(only)));
        let guard = |edge: usize| self.edge(edge).guard.as_ref().filter(|_| !is_due);
        let candidates: Vec<_> = outputs.iter().map(|&edge| Candidate::new(edge, guard(edge))).collect();
        self.act(&candidates, Listed::No);
    }

    /// Compiles the step of a guest, which is not committed while others are, and so may only send to one of them.
    pub fn guest_step(&mut self, position: usize) {
        self.yield_to_midway();
        let candidates = self.outputs(position).into_iter().filter_map(|edge| {
            let sync = self.edge(edge).sync.as_ref()?;
            Some(Candidate { host: Some(sync), ..Candidate::new(edge, &self.edge(edge).guard) })
        });
        self.act(&Vec::from_iter(candidates), Listed::Yes);
    }

    /// Refuses the step while a process is in a midway location. Nothing may come between the two halves of an edge,
    /// since no query would see it.
    fn yield_to_midway(&mut self) {
        let Some(is_midway) = self.is_midway.clone() else { return };
        let is_free = self.jump_if(&is_midway, false);
        self.refuse();
        self.emit(Op::Return);
        self.land(is_free);
    }

    fn refuse(&mut self) {
        self.store(Address::Fixed(self.register(Register::Refused)), self.process);
    }

    fn outputs(&self, location: usize) -> Vec<usize> {
        self.location(location).edges.iter().copied().filter(|&edge| !self.edge(edge).receives()).collect()
    }

    fn act(&mut self, candidates: &[Candidate], listed: Listed) {
        self.choose(candidates, &mut |this, edge, choice| {
            this.send(edge, choice, listed);
            Pending::new()
        });
        self.refuse();
    }

    pub fn receive(&mut self, edge: usize, choice: Slot, then: Then) {
        self.bind(&self.edge(edge).selects, choice);
        let arrival = self.take(edge, choice, Listed::Yes);
        match then {
            Then::Continue => self.list(arrival),
            Then::Return => self.end_step(arrival),
        }
    }

    /// Takes an edge whose selects are bound already.
    pub fn take(&mut self, position: usize, choice: Slot, listed: Listed) -> Arrival {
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
            self.call(Purpose::LeaveCommitted, self.process, Then::Continue);
        }
        let was_waiting = listed == Listed::Yes && is_timed(self.own_code(), source);
        if is_timed(self.own_code(), target) {
            self.note_move(was_waiting);
            return self.wait(edge.target);
        }
        if was_waiting {
            self.note_move(was_waiting);
            self.set(self.own(Record::STATUS), WaitStatus::IDLE);
        }
        if target.kind == LocationKind::Branchpoint {
            self.call(Purpose::Branch(self.own_site(edge.target)), self.process, Then::Continue);
        }
        if target.kind == LocationKind::Committed { Arrival::Committed(edge.target) } else { Arrival::Other }
    }

    /// Starts the stay in a timed location. A delay that no other process can change is drawn at once.
    fn wait(&mut self, position: usize) -> Arrival {
        let is_exposed = |(member, _): &(usize, _)| self.dependencies.exposed.contains(&(*member, position));
        let is_short = matches!(self.outputs(position)[..], [only] if self.edge(only).selects.is_empty());
        let is_private = (is_short || self.is_punctual(position)) && !self.own_class().members.iter().any(is_exposed);
        if is_private {
            self.scoped(|this| this.delay(position));
            Arrival::Timed(position)
        } else {
            self.set(self.own(Record::STATUS), WaitStatus::UNDRAWN);
            Arrival::Other
        }
    }

    fn note_move(&mut self, was_waiting: bool) {
        let status = self.load(self.own(Record::STATUS));
        let is_noted = self.compare_with(status, Operator::NotEqual, WaitStatus::NONE);
        self.push(self.program.layout.moved, &[self.process]);
        if was_waiting {
            self.need_engine();
        }
        self.land(is_noted);
    }

    /// Takes the edge in whose part of the total weight a draw falls.
    pub fn branch(&mut self, position: usize) {
        let edges = &self.location(position).edges;
        let zero = self.real_constant(0.0);
        let mut total = zero;
        let mut reached = Vec::new();
        for &edge in edges {
            self.site(Some(edge));
            let weight = self.value(self.edge(edge).weight.as_ref().unwrap_or(&Term::Real(1.0)));
            let is_fine = self.compare_reals(weight, Operator::AtLeast, zero);
            self.fail_unless(is_fine, Trap::BadOdds);
            total = self.time(total, TimeOp::Add, weight);
            reached.push(total);
        }
        self.site(None);
        let share = self.uniform();
        // The share is below 1, so this is below the total unless that is 0.
        let drawn = self.time(share, TimeOp::Multiply, total);
        for (&edge, reached) in edges.iter().zip(reached) {
            let further = self.compare_reals(drawn, Operator::AtLeast, reached);
            let only = self.constant(0);
            let arrival = self.scoped(|this| this.take(edge, only, Listed::No));
            self.list(arrival);
            self.emit(Op::Return);
            self.land(further);
        }
        self.fail(Trap::BadOdds);
    }
}
