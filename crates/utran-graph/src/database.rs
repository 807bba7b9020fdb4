//! The database's settings, and the words that name their values.

use utran_source::Spanned;

use crate::Duration;

#[derive(Debug, Clone, Default)]
pub struct Database {
    /// `None` is unlimited.
    pub cpus: Option<i64>,
    pub scheduling: Spanned<Scheduling>,
    pub preemption: Spanned<Preemption>,
    pub concurrency: Spanned<Concurrency>,
    pub isolation: Spanned<Isolation>,
    pub on_deadlock: OnDeadlock,
    pub undo: Duration,
}

/// A setting whose values are words. The first is the default.
pub trait Word: Copy + Default + PartialEq + 'static {
    const VALUES: &[Self];
    const WORDS: &[&str];

    fn word(self) -> &'static str;

    fn from_word(word: &str) -> Option<Self> {
        Self::VALUES.iter().copied().find(|value| value.word() == word)
    }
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

            fn word(self) -> &'static str {
                Self::WORDS[self as usize]
            }
        }
    )+};
}

words! {
    Scheduling { FixedPriority = "fixed_priority", Edf = "edf", Fifo = "fifo", RoundRobin = "round_robin" }
    Preemption { BetweenOperations = "between_operations", Full = "full" }
    Concurrency {
        TwoPhaseLocking = "two_phase_locking",
        TwoPhaseLockingHp = "two_phase_locking_hp",
        PriorityInheritance = "priority_inheritance",
        PriorityCeiling = "priority_ceiling",
        ImmediateCeiling = "immediate_ceiling",
        NoWait = "no_wait",
        WaitDie = "wait_die",
        WoundWait = "wound_wait",
        Optimistic = "optimistic",
        Multiversion = "multiversion",
        Snapshot = "snapshot",
        SerializableSnapshot = "serializable_snapshot",
        None = "none"
    }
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
    OnDeadline { Continue = "continue", Abort = "abort" }
}
