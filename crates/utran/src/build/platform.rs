//! Partitions, the costs of an operating system, the rules of locks, and cause-effect chains.

use std::ops::Range;
use std::time::Duration;

use utran_syntax::quote;

use super::value::{Item, time, word};
use super::{System, listed};

/// A cause-effect chain: actors and items in turn, with limits on the time that data takes through them.
#[derive(Debug, Clone)]
#[must_use]
pub struct Chain {
    name: String,
    path: Vec<String>,
    limits: Vec<String>,
}

impl System {
    /// Sets the time after which the windows of the partitions repeat.
    pub fn major_frame(self, frame: Duration) -> Self {
        self.with(format!("database {{ major_frame {} }}", time(frame)))
    }

    /// Declares a partition, whose actors have the CPUs only in these windows of the major frame.
    pub fn partition(self, name: &str, windows: impl IntoIterator<Item = Range<Duration>>) -> Self {
        let windows = Vec::from_iter(windows.into_iter().map(|it| format!("{}..{}", time(it.start), time(it.end))));
        self.with(format!("partition {} {{ windows {} }}", quote(name), windows.join(", ")))
    }

    /// Sets the CPU time to switch to a job.
    pub fn context_switch_takes(self, cost: Duration) -> Self {
        self.with(format!("database {{ context_switch takes {} }}", time(cost)))
    }

    /// Sets the CPU time to take and release a lock.
    pub fn lock_takes(self, cost: Duration) -> Self {
        self.with(format!("database {{ lock takes {} }}", time(cost)))
    }

    /// Declares one item whose lock has the rule `inheritance`, `ceiling` or `spin`. A ceiling that is not given follows
    /// from the priorities of those that take the lock.
    pub fn locked_data(self, name: &str, locking: &str, ceiling: Option<i32>) -> Self {
        let ceiling = ceiling.map(|priority| format!(" ceiling {priority}")).unwrap_or_default();
        self.with(format!("data {} {{ locking {}{ceiling} }}", quote(name), word(locking)))
    }

    /// Declares an item that is derived from these inputs, if there are any. A reader that finds it stale takes the
    /// steps of the transaction `refresh`.
    pub fn on_demand(
        self,
        name: &str,
        inputs: impl IntoIterator<Item = impl Into<Item>>,
        valid_for: Duration,
        refresh: &str,
    ) -> Self {
        let from = Some(listed(inputs)).filter(|it| !it.is_empty()).map(|inputs| format!("from {inputs} "));
        let (from, limit) = (from.unwrap_or_default(), time(valid_for));
        self.with(format!("data {} {{ {from}valid_for {limit} on_demand {} }}", quote(name), quote(refresh)))
    }

    /// Adds a cause-effect chain.
    pub fn chain(self, Chain { name, path, limits }: Chain) -> Self {
        self.with(format!("chain {} {{ {}  {} }}", quote(&name), path.join(" -> "), limits.join("  ")))
    }
}

impl Chain {
    /// Starts a chain with nothing in it.
    pub fn new(name: &str) -> Self {
        Self { name: name.into(), path: Vec::new(), limits: Vec::new() }
    }

    /// Goes on through the actor with this name, or through this transaction of a sequence.
    pub fn through(mut self, actor: &str) -> Self {
        self.path.push(quote(actor));
        self
    }

    /// Goes on through this item.
    pub fn item(mut self, item: impl Into<Item>) -> Self {
        self.path.push(item.into().0);
        self
    }

    /// Limits the time from a sample to each output that rests on it.
    pub fn max_age(self, limit: Duration) -> Self {
        self.limit("max_age", limit)
    }

    /// Limits the time from an event to its first effect.
    pub fn max_reaction(self, limit: Duration) -> Self {
        self.limit("max_reaction", limit)
    }

    /// Limits the time from a release of the first actor until the jobs that it leads to have ended.
    pub fn deadline(self, limit: Duration) -> Self {
        self.limit("deadline", limit)
    }

    fn limit(mut self, keyword: &str, limit: Duration) -> Self {
        self.limits.push(format!("{keyword} {}", time(limit)));
        self
    }
}
