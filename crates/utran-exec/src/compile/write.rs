//! Compiles writes to variables and clocks, with the barriers that tell delays and probes of them.

use utran_automata::model::{Counter, Place, Slot, Term};
use utran_automata::{Fault, Operator};

use super::assembler::{Address, Assembler};
use super::term::has_effects;
use crate::bytecode::{Op, TimeOp, Trap};
use crate::layout::{PAGE_BITS, Register};

/// A copy of up to this many words needs no loop.
const MAX_UNROLLED: u32 = 8;

impl Assembler<'_> {
    pub fn assign(&mut self, place: &Place, value: &Term) -> Slot {
        let address = self.address(place, has_effects(value) || self.dependencies.barrier(place).needs_address());
        let stored = match address {
            Address::Fixed(to) => {
                self.value_into(value, to);
                to
            }
            Address::Indexed { .. } => self.value(value),
        };
        self.write(place, address, stored);
        stored
    }

    pub fn set_clock(&mut self, place: &Place, value: &Term) -> Slot {
        let address = self.address(place, has_effects(value));
        let now = self.register(Register::Now);
        let origin = if *value == Term::Real(0.0) {
            now
        } else {
            let value = self.value(value);
            let zero = self.real_constant(0.0);
            let is_fine = self.compare_reals(value, Operator::AtLeast, zero);
            self.fail_unless(is_fine, Trap::Fault(Fault::NegativeClock));
            let value = self.snap(value);
            self.time(now, TimeOp::Subtract, value)
        };
        self.write(place, address, origin);
        origin
    }

    pub fn copy(&mut self, target: &Place, source: &Place, words: u32) -> Slot {
        let [to, from] = [target, source].map(|place| self.operand(&Term::Address(place.clone()), true));
        let copy_word = |this: &mut Self, base| {
            let word = this.load(Address::Indexed { base, index: from });
            this.write(target, Address::Indexed { base, index: to }, word);
        };
        if words <= MAX_UNROLLED {
            (0..words).for_each(|word| self.scoped(|this| copy_word(this, word)));
        } else {
            let slot = self.temporary();
            self.count(Counter { slot, low: 1, high: words.into() }, |this| {
                copy_word(this, 0);
                [to, from].into_iter().for_each(|address| this.add_to(address, 1));
            });
        }
        to
    }

    fn write(&mut self, place: &Place, address: Address, word: Slot) {
        self.store(address, word);
        let barrier = self.dependencies.barrier(place);
        let layout = self.program.layout;
        if barrier.marks_dirty {
            let page = self.page(address);
            let was_dirty = self.insert(layout.dirty, page);
            self.land(was_dirty);
        }
        if barrier.wakes_delays
            && let Some(list) = self.list_at(address, 0)
        {
            let were_stale = self.insert(layout.stale_delays, list);
            self.need_engine();
            self.land(were_stale);
        }
        if barrier.wakes_probes
            && let Some(list) = self.list_at(address, 1)
        {
            self.wake_probes(list);
        }
    }

    /// Marks a list of probes as stale. The engine must see the state after this step, so the chain pauses there.
    pub fn wake_probes(&mut self, list: Slot) {
        let were_awake = self.insert(self.program.layout.stale_probes, list);
        self.set(Address::Fixed(self.register(Register::PauseAt)), 0);
        self.land(were_awake);
    }

    fn page(&mut self, address: Address) -> Slot {
        match address {
            Address::Fixed(slot) => self.constant((slot >> PAGE_BITS).into()),
            Address::Indexed { base, index } => {
                let [base, bits] = [base, PAGE_BITS].map(|number| self.constant(number.into()));
                let slot = self.computed(|to| Op::Add { to, a: index, b: base });
                self.computed(|to| Op::Integer { op: Operator::ShiftRight, to, a: slot, b: bits })
            }
        }
    }

    /// Returns the list of delays (`kind` 0) or of probes (`kind` 1) that depend on a slot, unless it is known to be
    /// empty.
    fn list_at(&mut self, address: Address, kind: usize) -> Option<Slot> {
        let list_of = [&self.dependencies.delays_of, &self.dependencies.probes_of][kind];
        match address {
            Address::Fixed(slot) => (list_of[slot as usize] != 0).then(|| self.constant(list_of[slot as usize].into())),
            Address::Indexed { base, index } => {
                let table = self.lists_of_slots[kind].unwrap_or_else(|| self.table(list_of.iter().map(|&n| n.into())));
                self.lists_of_slots[kind] = Some(table);
                Some(self.load(Address::Indexed { base: table + base, index }))
            }
        }
    }
}
