//! The series under which patterns `record` what margins are made of.

macro_rules! measures {
    ($($(#[$doc:meta])* $measure:ident = $name:literal,)+) => {
        /// Each is indexed by an actor's position, unless it says otherwise. For the jobs of the warm-up, the number of
        /// actors is added to that. One that is a count records the time 0.
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum Measure {
            $($(#[$doc])* $measure),+
        }

        /// What patterns call them, in their order.
        pub const NAMES: &[&str] = &[$($name),+];
    };
}

measures! {
    Response = "RESPONSE",
    /// Dropped ones too.
    Released = "RELEASED",
    /// Releases that found the queue full.
    Overflowed = "OVERFLOWED",
    /// Jobs whose firm deadline passed before they started.
    Expired = "EXPIRED",
    Met = "MET",
    /// Dropped ones too.
    Missed = "MISSED",
    Committed = "COMMITTED",
    AbortedByUser = "ABORTED_BY_USER",
    AbortedByConflict = "ABORTED_BY_CONFLICT",
    AbortedByDeadline = "ABORTED_BY_DEADLINE",
    Retried = "RETRIED",
    LockWait = "LOCK_WAIT",
    CpuWait = "CPU_WAIT",
    CpuTime = "CPU_TIME",
    IoWait = "IO_WAIT",
    /// By the position of a device, counting from 1.
    DeviceTime = "DEVICE_TIME",
    /// By the position of a property that no other series tells this of: each time that it is judged.
    Exercised = "EXERCISED",
    /// By the position of an event among those of all the `forbid`s.
    ListedEvent = "LISTED_EVENT",
    /// By the position of a freshness property.
    AgeRead = "AGE_READ",
    /// By item. Items are numbered from 1, in the order of their declarations and rows.
    ItemWait = "ITEM_WAIT",
    /// By item: the requests that met a conflict, and the transactions that validation aborted.
    Contended = "CONTENDED",
}
