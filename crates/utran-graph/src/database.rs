//! The database's settings, and the words that name their values.

use utran_source::Spanned;

use crate::Duration;

/// The settings that hold for all transactions.
#[derive(Debug, Clone, Default)]
pub struct Database {
    /// The number of CPUs, or `None` if they are unlimited.
    pub cpus: Option<i64>,
    pub scheduling: Scheduling,
    pub preemption: Preemption,
    /// The name of a protocol's pattern file, unless it is the default.
    pub concurrency: Option<Spanned<String>>,
    /// How long reads keep their locks in a transaction that does not say so itself.
    pub read_locks: ReadLocks,
    pub isolation: Isolation,
    pub on_deadlock: OnDeadlock,
    /// The CPU time that it takes to undo one write.
    pub undo: Duration,
}

/// A setting whose values are words. The first is the default.
pub trait Word: Copy + Default + PartialEq + 'static {
    const VALUES: &[Self];
    const WORDS: &[&str];
}

macro_rules! words {
    ($($setting:ident { $($value:ident = $word:literal),+ })+) => {$(
        #[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
        pub enum $setting {
            #[default]
            $($value),+
        }

        impl Word for $setting {
            const VALUES: &[Self] = &[$(Self::$value),+];
            const WORDS: &[&str] = &[$($word),+];
        }
    )+};
}

words! {
    Scheduling { FixedPriority = "fixed_priority", Edf = "edf", Fifo = "fifo", RoundRobin = "round_robin" }
    Preemption { BetweenOperations = "between_operations", Full = "full" }
    Isolation {
        None = "none",
        ReadUncommitted = "read_uncommitted",
        ReadCommitted = "read_committed",
        Snapshot = "snapshot",
        RepeatableRead = "repeatable_read",
        Serializable = "serializable"
    }
    ReadLocks { Long = "long", Short = "short", None = "none" }
    OnDeadlock { Abort = "abort", Wait = "wait" }
    OnDeadline { Continue = "continue", Abort = "abort", AbortEarly = "abort_early" }
}

/// The isolation phenomena that need no predicates, after Adya, "Weak Consistency" (PhD thesis, MIT, 1999).
///
/// The patterns number them in this order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Anomaly {
    G0,
    G1a,
    G1b,
    G1c,
    GSingle,
    G2Item,
    GNonadjacent,
}

impl Anomaly {
    pub fn name(self) -> &'static str {
        match self {
            Self::G0 => "G0",
            Self::G1a => "G1a",
            Self::G1b => "G1b",
            Self::G1c => "G1c",
            Self::GSingle => "G-single",
            Self::G2Item => "G2-item",
            Self::GNonadjacent => "G-nonadjacent",
        }
    }

    /// Describes the anomaly for a user.
    pub fn event(self) -> &'static str {
        match self {
            Self::G0 => "transactions overwrite each other in a cycle (dirty write)",
            Self::G1a => "a transaction commits after reading what an aborted one wrote (dirty read)",
            Self::G1b => "a transaction commits after reading a version that its writer went on to replace",
            Self::G1c => "transactions read or overwrite each other's writes in a cycle",
            Self::GSingle => "a transaction both misses and follows another's writes (lost update, read skew)",
            Self::G2Item => "transactions miss each other's writes, so that no serial order fits (such as write skew)",
            Self::GNonadjacent => "transactions miss writes in a way that no snapshots allow (such as a long fork)",
        }
    }
}

impl Isolation {
    /// Returns the anomalies that must not happen at this level.
    pub fn forbids(self) -> &'static [Anomaly] {
        use Anomaly::{G0, G1a, G1b, G1c, G2Item, GNonadjacent, GSingle};
        match self {
            Self::None => &[],
            Self::ReadUncommitted => &[G0],
            Self::ReadCommitted => &[G0, G1a, G1b, G1c],
            Self::Snapshot => &[G0, G1a, G1b, G1c, GSingle, GNonadjacent],
            Self::RepeatableRead | Self::Serializable => &[G0, G1a, G1b, G1c, GSingle, G2Item],
        }
    }

    /// Returns whether the level is also about phantoms, which a design without predicates cannot show.
    pub fn forbids_phantoms(self) -> bool {
        match self {
            Self::Snapshot | Self::Serializable => true,
            Self::None | Self::ReadUncommitted | Self::ReadCommitted | Self::RepeatableRead => false,
        }
    }
}
