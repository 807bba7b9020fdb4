//! Configurations under counter abstraction: how many processes are in each local state.

use std::ops::Deref;

/// A local state, as a position among a system's.
pub type State = u32;

/// A sparse vector of counts. Its entries are in the order of the states, and none has the count 0.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Vector(Vec<(State, u32)>);

impl Vector {
    /// Returns the vector with one process for each occurrence of a state.
    pub fn of(states: impl IntoIterator<Item = State>) -> Self {
        states.into_iter().map(|state| (state, 1)).collect()
    }

    pub fn count(&self, state: State) -> u32 {
        self.0.binary_search_by_key(&state, |entry| entry.0).map_or(0, |position| self.0[position].1)
    }

    /// Returns the number of processes.
    pub fn weight(&self) -> u64 {
        self.0.iter().map(|(_, count)| u64::from(*count)).sum()
    }

    pub fn states(&self) -> impl Iterator<Item = State> {
        self.0.iter().map(|(state, _)| *state)
    }

    /// Returns each state as often as it has processes.
    pub fn processes(&self) -> impl Iterator<Item = State> {
        self.0.iter().flat_map(|&(state, count)| std::iter::repeat_n(state, count as usize))
    }

    /// Returns whether this vector is at least the other in every state. This is the well-quasi-order of the searches.
    pub fn covers(&self, other: &Self) -> bool {
        other.iter().all(|&(state, count)| self.count(state) >= count)
    }

    pub fn add(&mut self, state: State, count: u32) {
        match self.0.binary_search_by_key(&state, |entry| entry.0) {
            Ok(position) => self.0[position].1 = self.0[position].1.saturating_add(count),
            Err(position) if count > 0 => self.0.insert(position, (state, count)),
            Err(_) => {}
        }
    }

    pub fn plus(&self, other: &Self) -> Self {
        let mut sum = Self(Vec::with_capacity(self.len() + other.len()));
        sum.0.extend_from_slice(self);
        other.iter().for_each(|&(state, count)| sum.add(state, count));
        sum
    }

    /// Returns the difference, in which no count goes below 0.
    pub fn minus(&self, other: &Self) -> Self {
        let mut rest = self.clone();
        rest.0.retain_mut(|(state, count)| {
            *count = count.saturating_sub(other.count(*state));
            *count > 0
        });
        rest
    }

    /// Returns the least vector that covers both.
    pub fn join(&self, other: &Self) -> Self {
        self.plus(&other.minus(self))
    }
}

impl FromIterator<(State, u32)> for Vector {
    fn from_iter<I: IntoIterator<Item = (State, u32)>>(entries: I) -> Self {
        let mut vector = Self::default();
        entries.into_iter().for_each(|(state, count)| vector.add(state, count));
        vector
    }
}

impl Deref for Vector {
    type Target = [(State, u32)];

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}
