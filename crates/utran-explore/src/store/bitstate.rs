//! Bitstate hashing, from Holzmann, "An analysis of bitstate hashing" (Formal Methods in System Design, 1998).
//!
//! A state that has been expanded is remembered only by a few bits in a table. A new state may pass for a known one, so
//! such a search can find an error but never shows that there is none.

use std::collections::VecDeque;
use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::quality::FixedState;

use super::{Id, Origin, Store, StoreError};
use crate::{State, States};

const BITS_OF_STATE: u64 = 3;

pub struct Bitstate {
    bits: Vec<u64>,
    origins: Vec<Origin>,
    waiting: VecDeque<Waiting>,
    bytes_waiting: usize,
}

struct Waiting {
    key: Box<[u8]>,
    bounds: Box<[i32]>,
}

impl Bitstate {
    /// Makes a store whose table of bits takes this many bytes.
    pub fn new(bytes: usize) -> Self {
        Self { bits: vec![0; (bytes / 8).max(1)], origins: Vec::new(), waiting: VecDeque::new(), bytes_waiting: 0 }
    }

    /// Sets the bits of the state, and returns whether any of them was clear.
    fn mark(&mut self, state: State) -> bool {
        (0..BITS_OF_STATE).fold(false, |is_new, seed| {
            let bit = FixedState::with_seed(seed).hash_one(state) % (64 * self.bits.len() as u64);
            let word = &mut self.bits[(bit / 64) as usize];
            let mask = 1 << (bit % 64);
            is_new | (std::mem::replace(word, *word | mask) & mask == 0)
        })
    }
}

impl Waiting {
    fn bytes(&self) -> usize {
        2 * size_of::<Self>() + size_of_val(&*self.key) + size_of_val(&*self.bounds)
    }
}

impl Store for Bitstate {
    fn add(&mut self, states: &States, origins: &[Origin]) -> Result<(), StoreError> {
        for (state, origin) in states.iter().zip(origins) {
            if self.mark(state) {
                let waiting = Waiting { key: state.key.into(), bounds: state.bounds.into() };
                self.bytes_waiting += waiting.bytes();
                self.waiting.push_back(waiting);
                self.origins.push(*origin);
            }
        }
        Ok(())
    }

    fn load(&mut self, wanted: Range<Id>, states: &mut States, ids: &mut Vec<Id>) -> Result<Id, StoreError> {
        for waiting in self.waiting.drain(..wanted.len()) {
            self.bytes_waiting -= waiting.bytes();
            states.push(State { key: &waiting.key, bounds: &waiting.bounds });
        }
        ids.extend(wanted.clone());
        Ok(wanted.end)
    }

    fn origin(&self, state: Id) -> Result<Origin, StoreError> {
        Ok(self.origins[state as usize])
    }

    fn end(&self) -> Id {
        self.origins.len() as Id
    }

    fn states(&self) -> u64 {
        self.origins.len() as u64
    }

    fn bytes(&self) -> usize {
        size_of_val(&*self.bits) + size_of_val(&*self.origins) + self.bytes_waiting
    }

    fn is_lossy(&self) -> bool {
        true
    }
}
