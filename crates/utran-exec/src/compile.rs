//! From a model to a program: its locations and edges, and the tables that link them.

mod assembler;
mod sharing;
mod term;

use std::collections::BTreeSet;

use utran_automata::model::{self, Counter, Place, Slot, Storage, Term};
use utran_automata::{LocationKind, Model, Operator};

use self::assembler::Assembler;
use self::sharing::{Class, Code};
use crate::bytecode::{FRAME_WORDS, Op, Record, Registers, Routine};
use crate::dependencies::Dependencies;
use crate::random::Stream;
use crate::{Choice, Edge, Limit, Location, Offset, Program, Timing};

impl Program {
    /// Every channel is taken for a broadcast channel.
    pub fn compile(model: &Model, goals: &[&Term]) -> Self {
        let registers = Registers::after(model.memory.len());
        let mut memory = model.memory.clone();
        memory.resize(registers.record(model.processes.len() as u32), 0);
        let (dependencies, first_locations) = (Dependencies::new(model, goals), vec![0; model.processes.len()]);
        let classes = sharing::classes(model, &dependencies, registers.frame);
        let mut program = Self { memory, registers, dependencies, first_locations, ..Self::default() };
        program.link_channels(model);

        let mut assembler = Assembler::new(model, program);
        let global_functions = model.processes.first().map_or(model.functions.len(), |first| first.functions.start);
        model.functions[..global_functions]
            .iter()
            .enumerate()
            .for_each(|(number, function)| assembler.function(number, function));
        classes.iter().for_each(|class| assembler.class(class));
        assembler.has_frame = false;
        let goals = goals.iter().map(|goal| assembler.result(goal)).collect();
        Self { goals, ..assembler.program }
    }

    fn link_channels(&mut self, model: &Model) {
        let count = model.channels.last().map_or(0, |last| last.numbers.end as usize);
        let (mut listeners, mut heard_when_committed) = (vec![BTreeSet::new(); count], vec![false; count]);
        let syncs = || {
            (0..).zip(&model.processes).flat_map(|(number, process)| {
                process.edges.iter().filter_map(move |edge| {
                    let is_committed = process.locations[edge.source].kind == LocationKind::Committed;
                    Some((number, edge.receives(), is_committed, model.channels_of(edge.sync.as_ref()?)))
                })
            })
        };
        for (process, _, is_committed, channels) in syncs().filter(|(_, receives, ..)| *receives) {
            for channel in channels {
                listeners[channel as usize].insert(process);
                heard_when_committed[channel as usize] |= is_committed;
            }
        }
        for (process, _, _, mut channels) in syncs().filter(|(_, receives, is_committed, _)| !receives && !is_committed)
        {
            if self.guests.last() != Some(&process) && channels.any(|channel| heard_when_committed[channel as usize]) {
                self.guests.push(process);
            }
        }
        for processes in listeners {
            self.first_listener.push(self.listeners.len() as u32);
            self.listeners.extend(processes);
        }
        self.first_listener.push(self.listeners.len() as u32);
    }
}

impl<'a> Assembler<'a> {
    fn class(&mut self, Class { code: Code { process, functions }, members }: &'a Class) {
        let first_location = self.program.locations.len() as u32;
        for (member, frame) in members {
            let record = &mut self.program.memory[self.program.registers.record(*member as u32)..];
            record[Record::LOCATION] = first_location.into();
            record[Record::MOVES] = Stream::Moves(&self.model.processes[*member].name).start();
            record[Record::UPDATES] = Stream::Updates(&self.model.processes[*member].name).start();
            record[Record::FRAME..][..frame.len()].copy_from_slice(frame);
            self.program.first_locations[*member] = first_location;
        }
        self.has_frame = members.iter().any(|(_, frame)| !frame.is_empty());
        process.functions.clone().zip(functions).for_each(|(number, function)| self.function(number, function));
        let has_guest = members.iter().any(|(member, _)| self.program.guests.binary_search(&(*member as u32)).is_ok());
        for (number, location) in (0..).zip(&process.locations) {
            let is_watched = members
                .iter()
                .any(|(member, _)| !self.program.dependencies.goals_at(*member as u32, number).is_empty());
            let compiled = self.location(process, location, first_location, has_guest);
            self.program.locations.push(Location { is_watched, ..compiled });
            let at_horizon = self.routine(|this| location.at_horizon.iter().for_each(|term| this.effect(term)));
            self.program.at_horizon.push(at_horizon);
        }
    }

    fn location(
        &mut self,
        process: &model::Process,
        location: &model::Location,
        first_location: u32,
        is_guest: bool,
    ) -> Location {
        let (inputs, outputs): (Vec<usize>, Vec<_>) =
            location.edges.iter().partition(|&&edge| process.edges[edge].receives());
        let first_output = self.program.edges.len() as u32;
        let first_input = first_output + outputs.len() as u32;
        self.program.edge_positions.extend(outputs.iter().chain(&inputs));
        let [inputs, outputs] =
            [inputs, outputs].map(|edges| edges.into_iter().map(|edge| &process.edges[edge]).collect::<Vec<_>>());

        let timing = self.timing(location, &outputs);
        // A guest may be asked at any time, and not only when its delay has ended.
        let guard_is_known = matches!(timing, Timing::Between { .. }) && !is_guest;
        let is_fixed = |edge: &model::Edge| edge.weight.is_none() && self.fixed_channel(edge).is_some();
        let choice = match outputs[..] {
            [] => Choice::None,
            [only] if is_fixed(only) && (only.guard.is_none() || guard_is_known) => Choice::Only(first_output),
            [only @ model::Edge { guard: Some(Term::Load(flag)), .. }]
                if is_fixed(only)
                    && let Some(flag) = self.offset(flag) =>
            {
                Choice::OnlyIf(first_output, flag)
            }
            _ => Choice::Offered(self.routine(|this| {
                (first_output..).zip(&outputs).for_each(|(id, edge)| this.offer(id, edge, location.kind))
            })),
        };
        for (id, edge) in (first_output..).zip(outputs.iter().chain(&inputs)) {
            let channel = self.fixed_channel(edge);
            let needs_offer = edge.receives() && (channel.is_none() || edge.guard.is_some());
            let offer =
                if needs_offer { self.routine(|this| this.offer(id, edge, location.kind)) } else { Routine::default() };
            let update = self.routine(|this| this.update(edge));
            let (target, channel) =
                (first_location + edge.target as u32, channel.unwrap_or(Offset::fixed(Edge::NO_CHANNEL)));
            self.program.edges.push(Edge { target, channel, offer, update });
        }
        let receives = first_input..self.program.edges.len() as u32;
        let declarations: BTreeSet<_> =
            inputs.iter().filter_map(|edge| Some(edge.sync.as_ref()?.declaration)).collect();
        let has_no_offers = self.program.edges[first_input as usize..].iter().all(|edge| edge.offer.is_empty());
        let receives_plainly = has_no_offers && declarations.len() == inputs.len();
        Location {
            kind: location.kind,
            stage: location.stage,
            is_watched: false,
            timing,
            choice,
            receives_plainly,
            receives,
        }
    }

    /// The channel, if there is only one way to take the edge.
    fn fixed_channel(&self, edge: &model::Edge) -> Option<Offset> {
        match edge.sync.as_ref().map(|sync| &sync.channel) {
            _ if !edge.selects.is_empty() => None,
            None => Some(Offset::fixed(Edge::NO_CHANNEL)),
            Some(Term::Address(channel)) => self.offset(channel),
            Some(_) => None,
        }
    }

    fn offset(&self, place: &Place) -> Option<Offset> {
        match place.index.as_deref() {
            None => Some(Offset::fixed(place.base as u32)),
            Some(index) => Some(Offset { base: place.base as u32, word: self.frame_word(index)? }),
        }
    }

    /// The word of a process's record that the term reads, if it reads the frame.
    fn frame_word(&self, term: &Term) -> Option<u8> {
        let Term::Load(place) = term else { return None };
        let word = place.slot()?.checked_sub(self.program.registers.frame)? as usize;
        (word < FRAME_WORDS).then_some((Record::FRAME + word) as u8)
    }

    fn timing(&mut self, location: &model::Location, outputs: &[&model::Edge]) -> Timing {
        match (location.kind, &location.invariant, outputs) {
            (LocationKind::Urgent, ..) => Timing::AtOnce,
            (LocationKind::Committed | LocationKind::Branchpoint, ..) | (_, None, []) => Timing::Never,
            (_, Some(invariant), [model::Edge { guard: Some(guard), .. }])
                if let Some((clock, high)) = self.plain_bound(invariant, Operator::AtMost)
                    && let Some((same_clock, low)) = self.plain_bound(guard, Operator::AtLeast)
                    && clock == same_clock =>
            {
                Timing::Between { clock, low, high }
            }
            _ => {
                let window = self.routine(|this| {
                    this.constraint(location.invariant.as_ref(), Op::CloseInvariant);
                    for edge in outputs {
                        this.for_each_choice(&edge.selects, |this, _| {
                            this.constraint(edge.guard.as_ref(), Op::CloseGuard)
                        });
                    }
                });
                Timing::Computed {
                    window,
                    rate: location.rate.as_ref().map(|rate| self.result(rate)).unwrap_or_default(),
                }
            }
        }
    }

    /// The clock and its limit, if `term` compares them by `wanted` and nothing need be computed.
    fn plain_bound(&mut self, term: &Term, wanted: Operator) -> Option<(Offset, Limit)> {
        let Term::Bound { clock, op, limit } = term else { return None };
        let is_state = |place: &Place| {
            place.variable.is_some_and(|variable| self.model.variables[variable].storage != Storage::Scratch)
        };
        let limit = match &**limit {
            limit if let Some(word) = self.frame_word(limit) => Limit::InRecord(word),
            Term::Load(place) if is_state(place) => Limit::At(self.offset(place)?),
            Term::Real(limit) => Limit::At(Offset::fixed(self.constant(limit.to_bits() as i64))),
            _ => return None,
        };
        (*op == wanted).then_some((self.offset(clock)?, limit))
    }

    fn constraint(&mut self, constraint: Option<&Term>, close: Op) {
        self.emit(Op::OpenWindow);
        let never = constraint.map(|constraint| self.narrow(constraint)).unwrap_or_default();
        self.emit(close);
        self.land(never);
    }

    fn offer(&mut self, id: u32, edge: &model::Edge, source: LocationKind) {
        self.for_each_choice(&edge.selects, |this, choice| {
            let disabled = edge.guard.as_ref().map(|guard| this.jump_if(guard, false)).unwrap_or_default();
            let channel =
                this.value(edge.sync.as_ref().map_or(&Term::Int(Edge::NO_CHANNEL.into()), |sync| &sync.channel));
            let is_weighted = source == LocationKind::Branchpoint;
            let value = if is_weighted { this.value(edge.weight.as_ref().unwrap_or(&Term::Real(1.0))) } else { choice };
            this.emit(Op::Offer { edge: id, channel, value });
            this.land(disabled);
        });
    }

    fn update(&mut self, edge: &model::Edge) {
        if !edge.updates.is_empty() {
            self.bind(&edge.selects);
        }
        edge.updates.iter().for_each(|update| self.effect(update));
    }

    fn for_each_choice(&mut self, selects: &[Counter], body: impl FnOnce(&mut Self, Slot)) {
        if selects.is_empty() {
            let only = self.constant(0);
            return self.scoped(|this| body(this, only));
        }
        let (slot, count) =
            (self.program.registers.choice, selects.iter().map(|select| select.count()).product::<i64>());
        self.count(Counter { slot, low: 0, high: count - 1 }, |this| {
            this.bind(selects);
            body(this, slot);
        });
    }

    /// Sets the selects from the choice, in which the first is the lowest digit.
    fn bind(&mut self, selects: &[Counter]) {
        let mut stride = 1;
        for select @ &Counter { slot: to, low, .. } in selects {
            let [place_value, count, low] = [stride, select.count(), low].map(|value| self.constant(value));
            self.emit(Op::Integer { op: Operator::Divide, to, a: self.program.registers.choice, b: place_value });
            self.emit(Op::Integer { op: Operator::Remainder, to, a: to, b: count });
            self.emit(Op::Add { to, a: to, b: low });
            stride *= select.count();
        }
    }

    fn result(&mut self, term: &Term) -> Routine {
        self.routine(|this| this.value_into(term, this.program.registers.result))
    }
}
