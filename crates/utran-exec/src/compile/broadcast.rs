//! Compiles sending, and the search for the processes that receive.
//!
//! All guards see the old state. Then the sender moves, and then the receivers in their order. In general that takes
//! two passes over the listeners of a channel. Most channels have just one listener, and need less.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use utran_automata::model::{Edge, Place, Slot, Sync, Term};
use utran_automata::{LocationKind, Model, Operator};

use super::assembler::{Address, Assembler, Pending};
use super::choice::Candidate;
use super::sharing::Class;
use super::step::{Arrival, Listed};
use super::{Purpose, Site};
use crate::bytecode::{Op, Then};
use crate::layout::{Record, Register};
use crate::slice::Slice;

/// A listener with up to this many edges for a channel is tested in the sender's own code.
const MAX_INLINED: usize = 4;

/// Which processes may receive on which channels.
pub struct ListenerIndex {
    /// The processes that listen to each channel, in ascending order.
    listeners: Vec<Vec<u32>>,
    declarations: Vec<Declaration>,
    class_of: Vec<usize>,
    /// The processes that may send, without being committed, to one that is.
    pub guests: Vec<u32>,
}

#[derive(Clone, Default)]
struct Declaration {
    /// The classes that listen to these channels, each with its edges that do.
    classes: BTreeMap<usize, Vec<usize>>,
    /// Whether no channel has two listeners, and nothing but its location decides whether a listener receives.
    is_plain: bool,
}

/// What a listener does about a channel.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Response {
    /// The listener chooses an edge, and joins the list of the receivers.
    Enlist,
    EnlistIfCommitted,
    /// The listener chooses an edge and takes it.
    Receive(Then),
}

/// The tables that have been laid out for each declaration of channels.
#[derive(Default)]
pub struct Tables {
    listeners: HashMap<(usize, bool), Slot>,
    routines: HashMap<(usize, Response), u32>,
}

impl ListenerIndex {
    pub fn new(model: &Model, classes: &[Class], slice: &Slice) -> Self {
        let mut class_of = vec![0; model.processes.len()];
        for (class, Class { members, .. }) in classes.iter().enumerate() {
            members.iter().for_each(|(member, _)| class_of[*member] = class);
        }
        let count = model.channels.last().map_or(0, |last| last.numbers.end as usize);
        let mut listeners = vec![Vec::new(); count];
        let mut has_host = vec![false; count];
        let mut declarations = vec![Declaration { is_plain: true, ..Declaration::default() }; model.channels.len()];
        let mut senders = Vec::new();
        for (number, process) in (0..).zip(&model.processes).filter(|(number, _)| slice.runs[*number as usize]) {
            for (position, edge) in process.edges.iter().enumerate() {
                let Some(sync) = &edge.sync else { continue };
                let is_committed = process.locations[edge.source].kind == LocationKind::Committed;
                if !edge.receives() {
                    senders.extend((!is_committed).then_some((number, sync)));
                    continue;
                }
                let declaration = &mut declarations[sync.declaration];
                let edges = declaration.classes.entry(class_of[number as usize]).or_default();
                edges.extend((edges.last() < Some(&position)).then_some(position));
                declaration.is_plain &= edge.guard.is_none() && matches!(sync.channel, Term::Int(_));
                for channel in model.channels_of(sync).map(|channel| channel as usize) {
                    let known = &mut listeners[channel];
                    known.extend((known.last() != Some(&number)).then_some(number));
                    declaration.is_plain &= known.len() == 1;
                    has_host[channel] |= is_committed;
                }
            }
        }
        senders.retain(|(_, sync)| model.channels_of(sync).any(|channel| has_host[channel as usize]));
        let guests = BTreeSet::from_iter(senders.into_iter().map(|(sender, _)| sender)).into_iter().collect();
        Self { listeners, declarations, class_of, guests }
    }
}

impl Assembler<'_> {
    /// Takes an edge that does not receive, and ends the step.
    pub fn send(&mut self, position: usize, choice: Slot, listed: Listed) {
        let edge = self.edge(position);
        self.bind(&edge.selects, choice);
        let take = |this: &mut Self| this.take(position, choice, listed);
        let Some(sync) = &edge.sync else {
            let arrival = take(self);
            return self.end_step(arrival);
        };
        self.site(Some(position));
        let channel = self.operand(&sync.channel, fixed_channel(sync).is_none());
        let listener_index = self.listener_index;
        let Declaration { classes, is_plain } = &listener_index.declarations[sync.declaration];
        let is_own = |class: usize| self.class == Some(class);
        match fixed_channel(sync).map(|channel| &listener_index.listeners[channel][..]) {
            Some([]) => {
                let arrival = take(self);
                self.end_step(arrival);
            }
            Some(&[only])
                if let class = listener_index.class_of[only as usize]
                    && self.classes[class].members.len() == 1
                    && !is_own(class)
                    && classes[&class].len() <= MAX_INLINED =>
            {
                self.send_to_one(Site { class, position: only as usize }, &classes[&class], channel, take);
            }
            _ if *is_plain && !classes.keys().any(|class| is_own(*class)) => {
                let arrival = take(self);
                self.send_plainly(sync.declaration, channel, arrival);
            }
            _ => {
                self.store(Address::Fixed(self.register(Register::Channel)), channel);
                self.call(Purpose::HearAll(sync.declaration, Response::Enlist), self.process, Then::Continue);
                let arrival = take(self);
                self.call(Purpose::DeliverAll, self.process, Then::Continue);
                self.end_step(arrival);
            }
        }
    }

    /// Sends to a listener that is known and has code of its own.
    fn send_to_one(&mut self, listener: Site, edges: &[usize], channel: Slot, take: impl FnOnce(&mut Self) -> Arrival) {
        let heard = self.starting_at(edges.len() as i64);
        let choice = self.starting_at(0);
        let record = self.in_class(listener, |this, process| {
            let candidates = edges.iter().filter_map(|&position| {
                let mut candidate = this.reception(position, channel)?;
                candidate.conditions.insert(0, Term::At { process, location: this.edge(position).source });
                Some(candidate)
            });
            let candidates = Vec::from_iter(candidates);
            let chosen = this.choose(&candidates, &mut |this, edge, bound| {
                this.set(Address::Fixed(heard), edges.partition_point(|&earlier| earlier < edge) as i64);
                this.store(Address::Fixed(choice), bound);
                this.jump()
            });
            this.land(chosen);
            this.process
        });
        let arrival = take(self);
        let mut received = Pending::new();
        self.switch(heard, 0..edges.len() + 1, &mut |this, n| {
            if let Some(&position) = edges.get(n) {
                if !this.classes[listener.class].code.process.edges[position].selects.is_empty() {
                    this.store(Address::Fixed(this.register(Register::Choice)), choice);
                }
                let then = after(arrival);
                this.call(Purpose::Receive(Site { position, ..listener }, then), record, then);
            }
            received.extend(this.jump());
        });
        self.land(received);
        self.end_step(arrival);
    }

    /// Sends on a plain channel after the sender has moved, which cannot matter to the one listener.
    fn send_plainly(&mut self, declaration: usize, channel: Slot, arrival: Arrival) {
        let numbers = &self.model.channels[declaration].numbers;
        let then = after(arrival);
        self.store(Address::Fixed(self.register(Register::Channel)), channel);
        let first = self.listeners(declaration, true) - numbers.start;
        let [process, offset] =
            [0, numbers.len() as Slot].map(|column| self.load(self.indexed(first + column, channel)));
        self.dispatch_response(declaration, Response::Receive(then), process, offset, then);
        self.end_step(arrival);
    }

    pub fn hear_all(&mut self, declaration: usize, response: Response) {
        self.set(Address::Fixed(self.program.layout.receivers.length), 0);
        let base = self.listeners(declaration, false) - self.model.channels[declaration].numbers.start;
        let index = self.register(Register::Channel);
        let [entry, end] = [base, base + 1].map(|base| self.load(Address::Indexed { base, index }));
        self.count_on(entry, 2, end, |this| {
            let [process, offset] = [0, 1].map(|base| this.load(Address::Indexed { base, index: entry }));
            let is_sender = this.compare(process, Operator::Equal, this.process);
            this.dispatch_response(declaration, response, process, offset, Then::Continue);
            this.land(is_sender);
        });
    }

    pub fn deliver_all(&mut self) {
        let list = self.program.layout.receivers;
        let entry = self.starting_at(0);
        self.count_on(entry, 3, list.length, |this| {
            let [process, index, choice] = [0, 1, 2].map(|word| this.load(this.indexed(list.members + word, entry)));
            this.store(Address::Fixed(this.register(Register::Choice)), choice);
            this.emit(Op::Dispatch { base: 0, index, process, then: Then::Continue });
        });
    }

    /// Jumps unless a committed process can receive what `sync` sends.
    pub fn unless_hosted(&mut self, sync: &Sync) -> Pending {
        self.value_into(&sync.channel, self.register(Register::Channel));
        self.call(Purpose::HearAll(sync.declaration, Response::EnlistIfCommitted), self.process, Then::Continue);
        self.compare_with(self.program.layout.receivers.length, Operator::Equal, 0)
    }

    pub fn hear(&mut self, location: usize, declaration: usize, response: Response) {
        let edges = self.location(location).edges.iter().filter(|&&edge| hears(self.edge(edge), declaration));
        let channel = self.register(Register::Channel);
        let candidates: Vec<_> = edges.filter_map(|&edge| self.reception(edge, channel)).collect();
        self.choose(&candidates, &mut |this, edge, choice| {
            if let Response::Receive(then) = response {
                this.receive(edge, choice, then);
            } else {
                let routine = this.routine(Purpose::Receive(this.own_site(edge), Then::Continue));
                let position = this.constant(this.program.table.len() as i64);
                this.program.table.push(routine);
                this.push(this.program.layout.receivers, &[this.process, position, choice]);
            }
            this.emit(Op::Return);
            Pending::new()
        });
        if response == Response::Receive(Then::Return) {
            self.call(Purpose::EndStep, self.process, Then::Return);
        }
    }

    /// Returns the conditions under which a receiving edge is enabled, or `None` if it never is for this channel.
    fn reception(&self, position: usize, channel: Slot) -> Option<Candidate<'static>> {
        let Edge { guard, sync, .. } = self.edge(position);
        let sync = sync.as_ref()?;
        let sent = Term::Load(Place { variable: None, base: channel.into(), index: None });
        let is_sent = Term::Integer(
            Operator::Equal,
            [sent, fixed_channel(sync).map_or(sync.channel.clone(), |n| Term::Int(n as i64))].into(),
        );
        match (fixed_channel(sync), self.known(channel)) {
            (Some(heard), Some(sent)) => (heard as i64 == sent).then(|| Candidate::new(position, guard)),
            (Some(_), None) if self.model.channels[sync.declaration].numbers.len() == 1 => {
                Some(Candidate::new(position, guard))
            }
            // A guard may keep an index in range, and a guard about another channel is not looked at.
            _ if self.is_fixed_for_each(position) => {
                Some(Candidate::new(position, [&is_sent].into_iter().chain(guard)))
            }
            _ => Some(Candidate::new(position, guard.iter().chain([&is_sent]))),
        }
    }

    fn is_fixed_for_each(&self, edge: usize) -> bool {
        let sync = &self.model.processes[self.own_class().members[0].0].edges[edge].sync;
        matches!(sync, Some(Sync { channel: Term::Int(_), .. }))
    }

    /// Calls the routine for the listener's current location. `offset` leads from that location to the routine's
    /// position.
    fn dispatch_response(&mut self, declaration: usize, response: Response, process: Slot, offset: Slot, then: Then) {
        let location = self.load(Address::Indexed { base: Record::LOCATION, index: process });
        let index = self.computed(|to| Op::Add { to, a: location, b: offset });
        let base = self.responses(declaration, response);
        self.emit(Op::Dispatch { base, index, process, then });
    }

    /// Returns the start of the part of the dispatch table that has a routine for no listener, and then one for each
    /// location of each class that listens.
    fn responses(&mut self, declaration: usize, response: Response) -> u32 {
        if let Some(&known) = self.tables.routines.get(&(declaration, response)) {
            return known;
        }
        let deaf =
            self.routine(if response == Response::Receive(Then::Return) { Purpose::EndStep } else { Purpose::Nothing });
        let mut routines = vec![deaf];
        for (&class, edges) in &self.listener_index.declarations[declaration].classes {
            let code = &self.classes[class].code.process;
            let first = routines.len();
            routines.resize(first + code.locations.len(), deaf);
            for position in edges.iter().map(|&edge| code.edges[edge].source) {
                if response != Response::EnlistIfCommitted || code.locations[position].kind == LocationKind::Committed {
                    routines[first + position] =
                        self.routine(Purpose::Hear(Site { class, position }, declaration, response));
                }
            }
        }
        let first = self.program.table.len() as u32;
        self.program.table.extend(routines);
        self.tables.routines.insert((declaration, response), first);
        first
    }

    /// Returns the start of a table in memory with each listener's record and offset. If `is_plain`, the table has a
    /// column of each, with a row for each channel. If not, it has for each channel the address of its first pair, and
    /// one more address for the end.
    fn listeners(&mut self, declaration: usize, is_plain: bool) -> Slot {
        if let Some(&known) = self.tables.listeners.get(&(declaration, is_plain)) {
            return known;
        }
        let ListenerIndex { listeners, declarations, class_of, .. } = self.listener_index;
        let layout = self.program.layout;
        let mut starts = HashMap::default();
        let mut end = 1;
        for &class in declarations[declaration].classes.keys() {
            starts.insert(class, end);
            end += self.classes[class].code.process.locations.len() as i64;
        }
        let pair = |&process: &u32| {
            let first_location = i64::from(self.program.first_locations[process as usize]);
            [layout.record(process).into(), starts[&class_of[process as usize]] - first_location]
        };
        let numbers = &self.model.channels[declaration].numbers;
        let rows = listeners[numbers.start as usize..numbers.end as usize].iter();
        let mut words = Vec::new();
        if is_plain {
            let nobody = [layout.record(class_of.len() as u32).into(), 0];
            let pairs: Vec<_> = rows.map(|row| row.first().map_or(nobody, pair)).collect();
            words.extend([0, 1].into_iter().flat_map(|column| pairs.iter().map(move |pair| pair[column])));
        } else {
            let first_pair = (self.program.memory.len() + numbers.len() + 1) as i64;
            words.push(first_pair);
            rows.clone().for_each(|row| words.push(words[words.len() - 1] + 2 * row.len() as i64));
            words.extend(rows.flatten().flat_map(pair));
        }
        let first = self.table(words);
        self.tables.listeners.insert((declaration, is_plain), first);
        first
    }
}

/// Returns what follows the call of a receiver. A sender that is committed afterwards needs control back, to end the
/// step itself.
fn after(arrival: Arrival) -> Then {
    if matches!(arrival, Arrival::Committed(_)) { Then::Continue } else { Then::Return }
}

fn hears(edge: &Edge, declaration: usize) -> bool {
    edge.receives() && edge.sync.as_ref().is_some_and(|sync| sync.declaration == declaration)
}

/// Returns the number of the channel if it is a constant. In the code of a class, every channel is an address.
fn fixed_channel(sync: &Sync) -> Option<usize> {
    if let Term::Address(place) = &sync.channel { place.slot().map(|channel| channel as usize) } else { None }
}
