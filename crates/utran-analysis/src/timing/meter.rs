//! The budget of the analysis. It counts work and not seconds, so a design gets the same bounds on every machine.

use std::cell::Cell;

/// Work is counted in charges that are added up, each of which takes a few nanoseconds.
pub struct Meter {
    budget: u64,
    spent: Cell<u64>,
}

impl Meter {
    pub fn new(budget: u64) -> Self {
        Self { budget, spent: Cell::new(0) }
    }

    pub fn spend(&self, work: usize) {
        self.spent.set(self.spent.get().saturating_add(work as u64));
    }

    pub fn is_spent(&self) -> bool {
        self.spent.get() > self.budget
    }

    pub fn is_half_spent(&self) -> bool {
        self.spent.get() > self.budget / 2
    }
}
