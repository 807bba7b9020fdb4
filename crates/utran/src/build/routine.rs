//! Transactions, their steps and recoveries, and sequences.

use std::ops::RangeInclusive;
use std::time::Duration;

use utran_syntax::quote;

use super::value::{Index, Item, Time, names, time, word};

/// A transaction or a compensation.
#[derive(Debug, Clone)]
#[must_use]
pub struct Transaction(pub(super) Routine);

/// An actor that runs transactions one after the other.
#[derive(Debug, Clone)]
#[must_use]
pub struct Sequence(pub(super) Routine);

/// What a transaction does, or one branch of that. The default has no steps, and starts a branch.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Steps(Vec<String>);

/// What happens after an abort.
#[derive(Debug, Clone)]
pub struct Recovery(String);

/// Why a transaction is aborted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cause {
    /// The transaction has come to its own `abort` step.
    User,
    /// The concurrency control has chosen it as a victim.
    Conflict,
    /// Its firm deadline has come.
    Deadline,
}

#[derive(Debug, Clone)]
pub(super) struct Routine {
    name: String,
    attributes: Vec<String>,
    steps: Steps,
}

impl Routine {
    pub(super) fn text(&self, keyword: &str) -> String {
        let lines: String = self.attributes.iter().chain(&self.steps.0).map(|line| format!("  {line}\n")).collect();
        format!("{keyword} {} {{\n{lines}}}", quote(&self.name))
    }
}

macro_rules! actor_attributes {
    () => {
        /// Releases a job at each multiple of this time after the first release.
        pub fn period(self, period: Duration) -> Self {
            self.with(format!("period {}", time(period)))
        }

        /// Sets the time from one release to the next.
        pub fn interarrival(self, gap: impl Into<Time>) -> Self {
            self.with(format!("interarrival {}", gap.into().0))
        }

        /// Releases jobs at any time, but at least this far apart.
        pub fn min_interarrival(self, gap: Duration) -> Self {
            self.with(format!("min_interarrival {}", time(gap)))
        }

        /// Sets the time of the first release.
        pub fn offset(self, offset: impl Into<Time>) -> Self {
            self.with(format!("offset {}", offset.into().0))
        }

        /// Releases a job at each commit of the actor with this name, and at no other time.
        pub fn after_commit_of(self, actor: &str) -> Self {
            self.with(format!("after {} commits", quote(actor)))
        }

        /// Lets each release come this much after its nominal time.
        pub fn jitter(self, jitter: impl Into<Time>) -> Self {
            self.with(format!("jitter {}", jitter.into().0))
        }

        /// Skips the releases that come in any other mode than these.
        pub fn in_modes<'a>(self, modes: impl IntoIterator<Item = &'a str>) -> Self {
            self.with(format!("in {}", names(modes)))
        }

        /// Sets how many of the actor's jobs can run at once.
        pub fn workers(self, workers: u32) -> Self {
            self.with(format!("workers {workers}"))
        }

        /// Pins the actor to one CPU. CPUs count from 1.
        pub fn cpu(self, number: u32) -> Self {
            self.with(format!("cpu {number}"))
        }

        /// Sets a deadline that at least `met` of any `jobs` in a row must meet.
        pub fn deadline_for(self, deadline: Duration, met: u32, jobs: u32) -> Self {
            self.with(format!("deadline {} for {met} of {jobs} jobs", time(deadline)))
        }

        /// Sets a deadline that this percentage of the jobs in a run must meet.
        pub fn deadline_for_percent(self, deadline: Duration, percent: f64) -> Self {
            self.with(format!("deadline {} for {percent}% of jobs", time(deadline)))
        }

        /// Sets the time that a job has from its release to its end.
        pub fn deadline(self, deadline: Duration) -> Self {
            self.with(format!("deadline {}", time(deadline)))
        }

        /// Aborts a job at its deadline.
        pub fn abort_on_deadline(self) -> Self {
            self.with("on_deadline abort".into())
        }

        /// Sets the priority. A larger one is more urgent.
        pub fn priority(self, priority: i32) -> Self {
            self.with(format!("priority {priority}"))
        }

        /// Sets how many releases are held while a job is unfinished.
        pub fn queue(self, releases: u32) -> Self {
            self.with(format!("queue {releases}"))
        }

        /// Makes this many independent actors.
        pub fn copies(self, copies: u32) -> Self {
            self.with(format!("copies {copies}"))
        }

        /// Stands for `copies any`, so that isolation is checked for every number of copies.
        pub fn any_number_of_copies(self) -> Self {
            self.with("copies any".into())
        }

        /// Aborts a job early enough for its rollback to be over by its deadline.
        pub fn abort_early(self) -> Self {
            self.with("on_deadline abort_early".into())
        }

        /// Sets the time within which each abort must be recovered.
        pub fn recover_within(self, limit: Duration) -> Self {
            self.with(format!("recover_within {}", time(limit)))
        }

        /// Makes the actor an interrupt handler, which preempts every task.
        pub fn interrupt(self) -> Self {
            self.with("interrupt".into())
        }

        /// Sets who may preempt the actor's jobs: `full`, `cooperative` or `none`.
        pub fn preemption(self, setting: &str) -> Self {
            self.with(format!("preemption {}", word(setting)))
        }

        /// Lets the actor run only in the windows of this partition.
        pub fn partition(self, name: &str) -> Self {
            self.with(format!("partition {}", quote(name)))
        }

        /// Sets the CPU time that one job may use.
        pub fn budget(self, budget: Duration) -> Self {
            self.with(format!("budget {}", time(budget)))
        }

        /// Lets a job run on when it has used up its budget.
        pub fn continue_on_overrun(self) -> Self {
            self.with("on_overrun continue".into())
        }

        /// Takes a job's inputs at its release, and publishes its outputs this much later.
        pub fn logical_execution_time(self, logical: Duration) -> Self {
            self.with(format!("logical_execution_time {}", time(logical)))
        }

        /// Gives its requests for locks the rule `inheritance` or `ceiling`, in place of that of the data.
        pub fn locking(self, rule: &str) -> Self {
            self.with(format!("locking {}", word(rule)))
        }

        /// Sets the priority at which it runs while it has a lock.
        pub fn ceiling(self, priority: i32) -> Self {
            self.with(format!("ceiling {priority}"))
        }

        fn with(mut self, attribute: String) -> Self {
            self.0.attributes.push(attribute);
            self
        }
    };
}

impl Transaction {
    /// Starts a transaction with these steps and no attributes.
    pub fn new(name: &str, steps: Steps) -> Self {
        Self(Routine { name: name.into(), attributes: Vec::new(), steps })
    }

    /// Sets the recovery from aborts with this cause or, for `None`, with any cause that has none of its own.
    pub fn on_abort(self, cause: Option<Cause>, recovery: Recovery) -> Self {
        let cause = match cause {
            None => "",
            Some(Cause::User) => "(user)",
            Some(Cause::Conflict) => "(conflict)",
            Some(Cause::Deadline) => "(deadline)",
        };
        self.with(format!("on_abort{cause} {}", recovery.0))
    }

    /// Sets the read locks to `long`, `short` or `none`, in place of the database's setting.
    pub fn read_locks(self, setting: &str) -> Self {
        self.with(format!("read_locks {}", word(setting)))
    }

    /// Asks the database for `read_committed`, `repeatable_read` or `serializable`, in place of its own setting.
    pub fn level(self, level: &str) -> Self {
        self.with(format!("level {}", word(level)))
    }

    /// Declares to the database that the transaction does not write.
    pub fn read_only(self) -> Self {
        self.with("read_only".into())
    }

    /// Requires what [`System::consistent`](super::System::consistent) does, for this transaction alone.
    pub fn consistent(self, items: impl IntoIterator<Item = impl Into<Item>>, within: Duration) -> Self {
        self.with(super::consistent(items, within))
    }

    actor_attributes!();
}

impl Sequence {
    /// Starts a sequence that runs nothing yet.
    pub fn new(name: &str) -> Self {
        Self(Routine { name: name.into(), attributes: Vec::new(), steps: Steps::default() })
    }

    /// Runs the transaction with this name next.
    pub fn run(self, transaction: &str) -> Self {
        Self(Routine { steps: self.0.steps.then(format!("run {}", quote(transaction))), ..self.0 })
    }

    /// Waits before the next transaction.
    pub fn delay(self, time: impl Into<Time>) -> Self {
        Self(Routine { steps: self.0.steps.delay(time), ..self.0 })
    }

    actor_attributes!();
}

impl Steps {
    /// Starts the steps of a transaction, with `begin`.
    pub fn begin() -> Self {
        Self::default().then("begin".into())
    }

    /// Reads an item.
    pub fn read(self, item: impl Into<Item>) -> Self {
        self.then(format!("read {}", item.into().0))
    }

    /// Writes an item.
    pub fn write(self, item: impl Into<Item>) -> Self {
        self.then(format!("write {}", item.into().0))
    }

    /// Reads and writes an item in one operation.
    pub fn update(self, item: impl Into<Item>) -> Self {
        self.then(format!("update {}", item.into().0))
    }

    /// Reads the rows in a range, and which rows there are.
    pub fn scan(self, item: impl Into<Item>) -> Self {
        self.then(format!("scan {}", item.into().0))
    }

    /// Adds a row.
    pub fn insert(self, item: impl Into<Item>) -> Self {
        self.then(format!("insert {}", item.into().0))
    }

    /// Removes a row.
    pub fn delete(self, item: impl Into<Item>) -> Self {
        self.then(format!("delete {}", item.into().0))
    }

    /// Makes an item fresh again, with no new value.
    pub fn confirm(self, item: impl Into<Item>) -> Self {
        self.then(format!("confirm {}", item.into().0))
    }

    /// Releases a job of the actor with this name.
    pub fn activate(self, actor: &str) -> Self {
        self.then(format!("activate {}", quote(actor)))
    }

    /// Lets the read before take the write's lock.
    pub fn for_update(self) -> Self {
        self.clause("for_update")
    }

    /// Lets the `begin` before make the transaction the database's one writer at once.
    pub fn immediate(self) -> Self {
        self.clause("immediate")
    }

    /// Uses a CPU for this long.
    pub fn compute(self, time: impl Into<Time>) -> Self {
        self.then("compute".into()).takes(time)
    }

    /// Waits off the CPU, with its locks kept.
    pub fn delay(self, time: impl Into<Time>) -> Self {
        self.then(format!("delay {}", time.into().0))
    }

    /// Ends this path with a commit.
    pub fn commit(self) -> Self {
        self.then("commit".into())
    }

    /// Ends this path with an abort.
    pub fn abort(self) -> Self {
        self.then("abort".into())
    }

    /// Sets the CPU time of the step before.
    pub fn takes(self, time: impl Into<Time>) -> Self {
        self.clause(&format!("takes {}", time.into().0))
    }

    /// Sets how long the read, write or commit before then waits off the CPU.
    pub fn waits(self, time: impl Into<Time>) -> Self {
        self.clause(&format!("waits {}", time.into().0))
    }

    /// Names the device that the wait before queues for.
    pub fn on(self, device: &str) -> Self {
        self.clause(&format!("on {}", quote(device)))
    }

    /// Changes to this mode at the commit.
    pub fn enter(self, mode: &str) -> Self {
        self.then(format!("enter {}", quote(mode)))
    }

    /// Sets the age up to which the read before is fresh, in place of the item's own validity.
    pub fn valid_for(self, limit: Duration) -> Self {
        self.clause(&format!("valid_for {}", time(limit)))
    }

    /// Draws an index for [`Item::picked`], with the weight `1/k^skew` for the k-th. A skew of 0 is uniform.
    pub fn pick(self, name: &str, rows: RangeInclusive<i64>, skew: f64) -> Self {
        self.then(format!("pick {} in zipf({}..{}, {skew})", quote(name), rows.start(), rows.end()))
    }

    /// Draws different indices from a range, as [`Self::pick`] draws one.
    pub fn pick_different<'a>(
        self,
        picks: impl IntoIterator<Item = &'a str>,
        range: impl Into<Index>,
        skew: f64,
    ) -> Self {
        self.then(format!("pick {} in zipf({}, {skew})", names(picks), range.into().0))
    }

    /// Repeats some steps for each index of a range whose ends may be picked. They use the name as they do a pick's.
    pub fn for_each(self, name: &str, range: impl Into<Index>, steps: Self) -> Self {
        self.then(format!("for {} in {} {{ {} }}", quote(name), range.into().0, steps.0.join("  ")))
    }

    /// Takes one of the branches, by weight.
    pub fn choose(self, branches: impl IntoIterator<Item = (u32, Self)>) -> Self {
        let branches: String =
            branches.into_iter().map(|(weight, steps)| format!(" {weight} => {{ {} }}", steps.0.join("  "))).collect();
        self.then(format!("choose {{{branches} }}"))
    }

    fn then(mut self, step: String) -> Self {
        self.0.push(step);
        self
    }

    fn clause(mut self, clause: &str) -> Self {
        let step = self.0.pop().unwrap_or_default();
        self.then(format!("{step} {clause}"))
    }
}

impl Recovery {
    /// Undoes the writes. This is the default.
    pub fn rollback() -> Self {
        Self("rollback".into())
    }

    /// Undoes the writes and starts again, at most `limit` times, each `after` a pause.
    pub fn retry(limit: Option<u32>, after: Option<Time>) -> Self {
        let limit = limit.map(|limit| format!(" {limit}")).unwrap_or_default();
        Self(format!(
            "rollback then retry{limit}{}",
            after.map(|pause| format!(" after {}", pause.0)).unwrap_or_default()
        ))
    }

    /// Lets the writes stand.
    pub fn nothing() -> Self {
        Self("nothing".into())
    }

    /// Runs the compensation at once, holding the aborted transaction's locks.
    pub fn compensate(compensation: &str) -> Self {
        Self(format!("compensate {}", quote(compensation)))
    }

    /// Releases the locks, and then runs the compensation as an ordinary transaction.
    pub fn compensate_deferred(compensation: &str) -> Self {
        Self(format!("compensate {} deferred", quote(compensation)))
    }
}
