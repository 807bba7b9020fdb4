//! The convex-hull approximation, as in Daws and Tripakis, "Model checking of real-time reachability properties using
//! abstractions" (TACAS 1998).
//!
//! The store keeps one state for each key, with the greatest of each bound. That is an over-approximation: it includes
//! states that cannot be reached, and it has no paths.

use std::collections::VecDeque;
use std::ops::Range;

use super::{Id, Interner, Origin, Store, StoreError};
use crate::system::subsumes;
use crate::{State, States};

/// A store of one convex hull for each key. A hull gets a new number each time that it has grown and has to be expanded
/// again.
#[derive(Default)]
pub struct ConvexHulls {
    keys: Interner,
    /// For each key, this is where its bounds begin.
    starts: Vec<usize>,
    bounds: Vec<i32>,
    is_waiting: Vec<bool>,
    /// The waiting keys whose hulls have grown. They go before the new ones, so that the growth catches up with their
    /// successors.
    grown: VecDeque<Id>,
    new: VecDeque<Id>,
    end: Id,
}

impl ConvexHulls {
    fn insert(&mut self, State { key, bounds }: State) {
        let (key, is_new) = self.keys.number(State { key, bounds: &[] });
        if is_new {
            self.starts.push(self.bounds.len());
            self.bounds.extend(bounds);
            self.is_waiting.push(false);
        } else {
            let known = &mut self.bounds[self.starts[key as usize]..][..bounds.len()];
            if subsumes(known, bounds) {
                return;
            }
            known.iter_mut().zip(bounds).for_each(|(known, new)| *known = *new.max(known));
        }
        if !std::mem::replace(&mut self.is_waiting[key as usize], true) {
            if is_new { &mut self.new } else { &mut self.grown }.push_back(key);
            self.end += 1;
        }
    }
}

impl Store for ConvexHulls {
    fn add(&mut self, states: &States, _: &[Origin]) -> Result<(), StoreError> {
        states.iter().for_each(|state| self.insert(state));
        Ok(())
    }

    fn load(&mut self, wanted: Range<Id>, states: &mut States, ids: &mut Vec<Id>) -> Result<Id, StoreError> {
        let lane = if self.grown.is_empty() { &mut self.new } else { &mut self.grown };
        let taken = wanted.len().min(lane.len());
        for key in lane.drain(..taken).map(|key| key as usize) {
            let bounds = &self.bounds[self.starts[key]..self.starts.get(key + 1).copied().unwrap_or(self.bounds.len())];
            states.push(State { key: self.keys.states.get(key).key, bounds });
            self.is_waiting[key] = false;
        }
        ids.extend(wanted.clone().take(taken));
        Ok(wanted.start + taken as Id)
    }

    fn origin(&self, _: Id) -> Result<Origin, StoreError> {
        Ok(Origin { parent: None, step: 0 })
    }

    fn end(&self) -> Id {
        self.end
    }

    fn states(&self) -> u64 {
        self.starts.len() as u64
    }

    fn bytes(&self) -> usize {
        self.keys.bytes() + size_of_val(&*self.starts) + size_of_val(&*self.bounds) + self.is_waiting.len()
    }
}
