//! From a model to a program: its locations and edges, and the tables that link them.

mod assembler;
mod term;

use std::collections::BTreeSet;
use std::num::NonZero;

use utran_automata::model::{self, Counter, Slot, Term};
use utran_automata::{LocationKind, Model, Operator};

use self::assembler::Assembler;
use crate::bytecode::{Op, Pc, Registers};
use crate::dependencies::Dependencies;
use crate::random::Stream;
use crate::{Choice, Edge, Location, Program, Timing};

impl Program {
    /// Every channel is taken for a broadcast channel.
    pub fn compile(model: &Model, goals: &[&Term]) -> Self {
        let sizes = model.processes.iter().map(|process| process.locations.len() as u32);
        let first_locations: Vec<_> = sizes.scan(0, |next, size| Some(std::mem::replace(next, *next + size))).collect();
        let mut memory = model.memory.clone();
        let choice = memory.len() as Slot;
        let registers = Registers { choice, result: choice + 1, third: choice + 2, processes: choice + 3 };
        memory.extend([0; 3]);
        for (process, &first) in first_locations.iter().enumerate() {
            memory.extend([first.into(), Stream::Moves(process).start(), Stream::Updates(process).start()]);
        }
        let dependencies = Dependencies::new(model, goals, &first_locations);
        // Nothing starts at 0, which lets 0 stand for no code.
        let mut program =
            Self { memory, registers, dependencies, first_locations, code: vec![Op::Halt], ..Self::default() };
        program.link_channels(model);

        let mut assembler = Assembler::new(model, program);
        for function in &model.functions {
            assembler.function(function);
        }
        for (number, process) in (0..).zip(&model.processes) {
            process.locations.iter().for_each(|location| assembler.location(number, process, location));
        }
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

impl Assembler<'_> {
    fn location(&mut self, number: u32, process: &model::Process, location: &model::Location) {
        let first_location = self.program.first_locations[number as usize];
        let (inputs, outputs): (Vec<usize>, Vec<_>) =
            location.edges.iter().partition(|&&edge| process.edges[edge].receives());
        let first_output = self.program.edges.len() as u32;
        let first_input = first_output + outputs.len() as u32;
        self.program.edge_positions.extend(outputs.iter().chain(&inputs));
        let [inputs, outputs] =
            [inputs, outputs].map(|edges| edges.into_iter().map(|edge| &process.edges[edge]).collect::<Vec<_>>());

        let timing = self.timing(location, &outputs);
        // A guest may be asked at any time, and not only when its delay has ended.
        let guard_is_known =
            matches!(timing, Timing::Between { .. }) && self.program.guests.binary_search(&number).is_err();
        let choice = match outputs[..] {
            [] => Choice::None,
            [only] if only.weight.is_none() && is_fixed(only) && (only.guard.is_none() || guard_is_known) => {
                Choice::Only(first_output)
            }
            _ => Choice::Offered(self.routine(|this| {
                (first_output..).zip(&outputs).for_each(|(id, edge)| this.offer(id, edge, location.kind));
            })),
        };
        for (id, edge) in (first_output..).zip(outputs.iter().chain(&inputs)) {
            let needs_offer = edge.receives() && !(is_fixed(edge) && edge.guard.is_none());
            let offer = needs_offer.then(|| self.routine(|this| this.offer(id, edge, location.kind)));
            let update = (!edge.updates.is_empty()).then(|| self.routine(|this| this.update(edge)));
            let channel = match edge.sync {
                Some(model::Sync { channel: Term::Int(channel), .. }) => channel as u32,
                _ => Edge::NO_CHANNEL,
            };
            let [offer, update] = [offer, update].map(|code| code.and_then(NonZero::new));
            self.program.edges.push(Edge { target: first_location + edge.target as u32, channel, offer, update });
        }
        let is_watched = !self.program.goals_at(self.program.locations.len() as u32).is_empty();
        let receives = first_input..self.program.edges.len() as u32;
        self.program.locations.push(Location {
            kind: location.kind,
            stage: location.stage,
            is_watched,
            timing,
            choice,
            receives,
        });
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
                    rate: location.rate.as_ref().and_then(|rate| NonZero::new(self.result(rate))),
                }
            }
        }
    }

    /// The slots of the clock and the limit, if `term` compares them by `wanted` and nothing need be computed.
    fn plain_bound(&mut self, term: &Term, wanted: Operator) -> Option<(Slot, Slot)> {
        let Term::Bound { clock, op, limit } = term else { return None };
        let limit = match &**limit {
            Term::Real(limit) => self.constant(limit.to_bits() as i64),
            Term::Load(place)
                if place
                    .variable
                    .is_some_and(|variable| self.model.variables[variable].storage != model::Storage::Scratch) =>
            {
                place.slot()?
            }
            _ => return None,
        };
        (*op == wanted).then_some((clock.slot()?, limit))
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
        self.bind(&edge.selects);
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

    fn result(&mut self, term: &Term) -> Pc {
        self.routine(|this| this.value_into(term, this.program.registers.result))
    }
}

/// Whether there is only one way to take it.
fn is_fixed(edge: &model::Edge) -> bool {
    edge.selects.is_empty() && edge.sync.as_ref().is_none_or(|sync| matches!(sync.channel, Term::Int(_)))
}
