//! Emits instructions, and keeps track of routines, constants, temporaries and jumps.

use std::collections::VecDeque;

use foldhash::{HashMap, HashSet};
use utran_automata::model::{Counter, Edge, Location, Process, Slot, Term};
use utran_automata::{Model, Operator};

use super::broadcast::{ListenerIndex, Tables};
use super::sharing::Class;
use super::{Purpose, Site, function};
use crate::bytecode::{NO_EDGE, Op, Pc, Routine, RoutineId, Then, Trap};
use crate::dependencies::Dependencies;
use crate::image::Role;
use crate::layout::{List, Register, Set};
use crate::{Grid, Program};

/// Jumps whose target is not yet known.
pub type Pending = Vec<Pc>;

/// A place whose index has been computed.
#[derive(Clone, Copy)]
pub enum Address {
    Fixed(Slot),
    Indexed { base: Slot, index: Slot },
}

/// Writes the bytecode of one routine after another.
pub struct Assembler<'a> {
    pub model: &'a Model,
    pub classes: &'a [Class],
    pub dependencies: &'a Dependencies,
    pub listener_index: &'a ListenerIndex,
    pub grid: Grid,
    pub is_midway: Option<Term>,
    pub program: Program,
    /// About how many instructions each function takes.
    pub sizes: Vec<usize>,
    /// The variables that are reached by an address, and so must be in memory.
    pub addressed: HashSet<usize>,
    pub tables: Tables,
    /// Where `delays_of` and `probes_of` are in memory, once they are needed there.
    pub lists_of_slots: [Option<Slot>; 2],
    /// The class whose code is being compiled.
    pub class: Option<usize>,
    /// The slot that holds the address of the running process's record.
    pub process: Slot,
    routines: HashMap<Purpose, RoutineId>,
    waiting: VecDeque<Purpose>,
    current: RoutineId,
    constants: HashMap<i64, Slot>,
    /// The temporaries of the current routine, which no other routine shares.
    temporaries: Vec<Slot>,
    in_use: usize,
    /// Whether control can reach the next instruction. Unreachable code is not emitted.
    is_reached: bool,
}

impl<'a> Assembler<'a> {
    pub fn new(
        model: &'a Model,
        classes: &'a [Class],
        dependencies: &'a Dependencies,
        listener_index: &'a ListenerIndex,
        grid: Grid,
        program: Program,
    ) -> Self {
        Self {
            model,
            classes,
            dependencies,
            listener_index,
            grid,
            is_midway: model.is_midway(),
            program,
            sizes: function::sizes(model),
            addressed: HashSet::default(),
            tables: Tables::default(),
            lists_of_slots: [None; 2],
            class: None,
            process: 0,
            routines: HashMap::default(),
            waiting: VecDeque::new(),
            current: RoutineId(0),
            constants: HashMap::default(),
            temporaries: Vec::new(),
            in_use: 0,
            is_reached: true,
        }
    }

    /// Returns the id of a routine, and queues it to be compiled if it is new.
    pub(super) fn routine(&mut self, purpose: Purpose) -> RoutineId {
        *self.routines.entry(purpose).or_insert_with(|| {
            self.waiting.push_back(purpose);
            self.program.routines.push(Routine::default());
            RoutineId(self.program.routines.len() as u32 - 1)
        })
    }

    pub(super) fn begin_next(&mut self) -> Option<Purpose> {
        let purpose = self.waiting.pop_front()?;
        self.current = self.routines[&purpose];
        self.class = None;
        self.process = self.register(Register::Process);
        self.temporaries = Vec::new();
        self.in_use = 0;
        self.is_reached = true;
        Some(purpose)
    }

    pub fn current(&mut self) -> &mut Routine {
        &mut self.program.routines[self.current.0 as usize]
    }

    /// Compiles code of a class. One that has a single member can be compiled into the routine of another.
    pub(super) fn in_class<T>(
        &mut self,
        Site { class, position }: Site,
        compile: impl FnOnce(&mut Self, usize) -> T,
    ) -> T {
        let outer_class = self.class.replace(class);
        let outer_process = self.process;
        match &self.classes[class].members[..] {
            [(only, _)] => self.process = self.constant(self.program.layout.record(*only as u32).into()),
            members => self.current().frame_words = members[0].1.len(),
        }
        let compiled = self.scoped(|this| compile(this, position));
        self.class = outer_class;
        self.process = outer_process;
        compiled
    }

    pub(super) fn own_site(&self, position: usize) -> Site {
        Site { class: self.class.unwrap_or_default(), position }
    }

    pub fn own_class(&self) -> &'a Class {
        &self.classes[self.class.unwrap_or_default()]
    }

    pub fn own_code(&self) -> &'a Process {
        &self.own_class().code.process
    }

    pub fn location(&self, position: usize) -> &'a Location {
        &self.own_code().locations[position]
    }

    pub fn edge(&self, position: usize) -> &'a Edge {
        &self.own_code().edges[position]
    }

    /// Returns the address of a word in the running process's record.
    pub fn own(&self, word: Slot) -> Address {
        self.indexed(word, self.process)
    }

    pub fn indexed(&self, base: Slot, index: Slot) -> Address {
        match self.known(index) {
            Some(index) => Address::Fixed(base + index as Slot),
            None => Address::Indexed { base, index },
        }
    }

    pub fn register(&self, register: Register) -> Slot {
        self.program.layout.register(register)
    }

    pub fn emit(&mut self, op: Op) {
        if std::mem::take(&mut self.is_reached) {
            self.current().ops.push(op);
            self.is_reached = !op.ends_flow();
        }
    }

    pub fn site(&mut self, edge: Option<usize>) {
        self.emit(Op::Site { process: self.process, edge: edge.map_or(NO_EDGE, |edge| edge as u32) });
    }

    pub(super) fn call(&mut self, purpose: Purpose, process: Slot, then: Then) {
        let routine = self.routine(purpose);
        self.emit(Op::Call { routine, process, then });
    }

    pub fn fail(&mut self, trap: Trap) {
        let known = self.program.traps.iter().position(|known| *known == trap);
        self.emit(Op::Fail { trap: known.unwrap_or(self.program.traps.len()) as u32 });
        self.program.traps.extend(known.is_none().then_some(trap));
    }

    /// Fails unless one of the jumps is taken.
    pub fn fail_unless(&mut self, jumps: Pending, trap: Trap) {
        self.fail(trap);
        self.land(jumps);
    }

    /// Returns the position of the next instruction, so that a later one can jump back to it.
    pub fn label(&mut self) -> Pc {
        self.current().ops.len() as Pc
    }

    pub fn emit_jump(&mut self, jump: Op) -> Pending {
        let pending = Pending::from_iter(self.is_reached.then(|| self.label()));
        self.emit(jump);
        pending
    }

    pub fn jump(&mut self) -> Pending {
        self.emit_jump(Op::Jump { target: 0 })
    }

    /// Jumps if the comparison of two integers holds.
    pub fn compare(&mut self, a: Slot, op: Operator, b: Slot) -> Pending {
        if let (Some(a), Some(b)) = (self.known(a), self.known(b)) {
            return if op.compare(a, b) { self.jump() } else { Pending::new() };
        }
        self.emit_jump(match op {
            Operator::Less => Op::JumpIfLess { a, b, target: 0 },
            Operator::AtMost => Op::JumpIfAtMost { a, b, target: 0 },
            Operator::Greater => Op::JumpIfLess { a: b, b: a, target: 0 },
            Operator::AtLeast => Op::JumpIfAtMost { a: b, b: a, target: 0 },
            Operator::Equal => Op::JumpIfEqual { a, b, target: 0 },
            _ => Op::JumpIfNotEqual { a, b, target: 0 },
        })
    }

    pub fn compare_with(&mut self, a: Slot, op: Operator, b: i64) -> Pending {
        let b = self.constant(b);
        self.compare(a, op, b)
    }

    pub fn compare_reals(&mut self, a: Slot, op: Operator, b: Slot) -> Pending {
        if let [Some(a), Some(b)] = [a, b].map(|slot| self.known(slot).map(|word| f64::from_bits(word as u64))) {
            return if op.compare(a, b) { self.jump() } else { Pending::new() };
        }
        self.emit_jump(Op::JumpIfReals { op, a, b, target: 0 })
    }

    /// Lets the jumps arrive at the next instruction.
    pub fn land(&mut self, jumps: Pending) {
        self.is_reached |= !jumps.is_empty();
        let target = self.label();
        self.aim(jumps, target);
    }

    /// Sets the target of the jumps.
    pub fn aim(&mut self, jumps: Pending, target: Pc) {
        for jump in jumps {
            self.current().ops[jump as usize].jump_target().into_iter().for_each(|open| *open = target);
        }
    }

    /// Runs `body` for each value of the counter.
    pub fn count<T>(&mut self, counter @ Counter { slot, low, high }: Counter, body: impl FnOnce(&mut Self) -> T) -> T {
        self.emit(Op::Burn { amount: counter.count().try_into().unwrap_or(u32::MAX) });
        self.set(Address::Fixed(slot), low);
        let start = self.label();
        let compiled = self.scoped(body);
        self.add_to(slot, 1);
        let again = self.compare_with(slot, Operator::AtMost, high);
        self.aim(again, start);
        compiled
    }

    /// Runs `body` for the value in `counter`, and then steps it by `stride` for as long as it is below `end`.
    pub fn count_on(&mut self, counter: Slot, stride: i64, end: Slot, body: impl FnOnce(&mut Self)) {
        let none = self.compare(counter, Operator::AtLeast, end);
        let start = self.label();
        self.scoped(body);
        self.add_to(counter, stride);
        let again = self.compare(counter, Operator::Less, end);
        self.aim(again, start);
        self.land(none);
    }

    pub fn load(&mut self, address: Address) -> Slot {
        match address {
            Address::Fixed(slot) => slot,
            Address::Indexed { base, index } => self.computed(|to| Op::Load { to, base, index }),
        }
    }

    pub fn store(&mut self, address: Address, from: Slot) {
        match address {
            Address::Fixed(to) if to == from => {}
            Address::Fixed(to) => self.emit(Op::Move { to, from }),
            Address::Indexed { base, index } => self.emit(Op::Store { base, index, from }),
        }
    }

    pub fn set(&mut self, address: Address, value: i64) {
        let from = self.constant(value);
        self.store(address, from);
    }

    pub fn add_to(&mut self, slot: Slot, amount: i64) {
        let b = self.constant(amount);
        self.emit(Op::Add { to: slot, a: slot, b });
    }

    pub fn push(&mut self, list: List, words: &[Slot]) {
        let length = self.copy_of(list.length);
        for (base, word) in (list.members..).zip(words) {
            self.store(Address::Indexed { base, index: length }, *word);
        }
        let b = self.constant(words.len() as i64);
        self.emit(Op::Add { to: list.length, a: length, b });
    }

    /// Adds a member to a set. Returns the jumps that are taken if it was there already.
    pub fn insert(&mut self, set: Set, member: Slot) -> Pending {
        let flag = self.indexed(set.flags, member);
        let is_listed = self.load(flag);
        let was_there = self.compare_with(is_listed, Operator::NotEqual, 0);
        self.set(flag, 1);
        self.push(set.list, &[member]);
        was_there
    }

    pub fn constant(&mut self, word: i64) -> Slot {
        *self.constants.entry(word).or_insert_with(|| allocate(&mut self.program, word, Role::Constant(word)))
    }

    pub fn real_constant(&mut self, value: f64) -> Slot {
        self.constant(value.to_bits() as i64)
    }

    /// Returns the value of a slot that holds a constant.
    pub fn known(&self, slot: Slot) -> Option<i64> {
        if let Some(Role::Constant(word)) = self.program.roles.get(&slot) { Some(*word) } else { None }
    }

    /// Appends words to the memory, and returns the slot of the first.
    pub fn table(&mut self, words: impl IntoIterator<Item = i64>) -> Slot {
        let first = self.program.memory.len() as Slot;
        self.program.memory.extend(words);
        first
    }

    /// Returns a temporary that stays reserved until the end of the innermost [`Self::scoped`].
    pub fn temporary(&mut self) -> Slot {
        if self.in_use == self.temporaries.len() {
            let new = self.private_slot();
            self.temporaries.push(new);
        }
        self.in_use += 1;
        self.temporaries[self.in_use - 1]
    }

    /// Returns a temporary that is never used for anything else.
    pub fn private_slot(&mut self) -> Slot {
        allocate(&mut self.program, 0, Role::Temporary)
    }

    /// Emits an instruction that sets a new temporary, and returns that temporary.
    pub fn computed(&mut self, op: impl FnOnce(Slot) -> Op) -> Slot {
        let to = self.temporary();
        self.emit(op(to));
        to
    }

    pub fn copy_of(&mut self, from: Slot) -> Slot {
        self.computed(|to| Op::Move { to, from })
    }

    pub fn starting_at(&mut self, value: i64) -> Slot {
        let from = self.constant(value);
        self.copy_of(from)
    }

    /// Calls `compile`, and frees the temporaries that it has taken.
    pub fn scoped<T>(&mut self, compile: impl FnOnce(&mut Self) -> T) -> T {
        let in_use = self.in_use;
        let compiled = compile(self);
        self.in_use = in_use;
        compiled
    }
}

fn allocate(program: &mut Program, word: i64, role: Role) -> Slot {
    let slot = program.memory.len() as Slot;
    program.memory.push(word);
    program.roles.insert(slot, role);
    slot
}
