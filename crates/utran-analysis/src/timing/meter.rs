//! The budget of the analysis. It counts work and not seconds, so a design gets the same bounds on every machine.

use std::cell::Cell;

/// Work is counted in charges that are added up, each of which takes a few nanoseconds.
pub struct Meter<'a> {
    budget: u64,
    spent: Cell<u64>,
    pub is_stopped: &'a dyn Fn() -> bool,
}

impl<'a> Meter<'a> {
    pub fn new(budget: u64, is_stopped: &'a dyn Fn() -> bool) -> Self {
        Self { budget, spent: Cell::new(0), is_stopped }
    }

    pub fn spend(&self, work: usize) {
        self.spent.set(self.spent.get().saturating_add(work as u64));
    }

    /// Returns whether the work must end, because the budget is spent or the check is stopped.
    pub fn is_spent(&self) -> bool {
        self.spent.get() > self.budget || (self.is_stopped)()
    }

    pub fn share_spent(&self) -> f64 {
        self.spent.get() as f64 / self.budget as f64
    }
}
