//! Classifies the events of a trace. Matches on them have no wildcard where a new event needs a decision.

use utran_patterns::TraceEvent;

/// Expands to a pattern that matches each event of the controllers.
macro_rules! controller_events {
    () => {
        TraceEvent::Acts
            | TraceEvent::Stimulates
            | TraceEvent::Answers
            | TraceEvent::Carries
            | TraceEvent::Sends
            | TraceEvent::Posts
            | TraceEvent::FindsNoRoom
            | TraceEvent::Takes
            | TraceEvent::Discards
            | TraceEvent::Fires
            | TraceEvent::Lapses
            | TraceEvent::Arrives
            | TraceEvent::Departs
            | TraceEvent::Assigns
            | TraceEvent::Notes
            | TraceEvent::Requests
    };
}
pub(crate) use controller_events;

/// Says what the two numbers of a sample, its index and its detail, stand for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Payload {
    /// The index is a copy, and the detail is the slot of its new job.
    NewJob,
    /// The index is a copy, and the detail is the slot of one of its jobs.
    Slot,
    /// The index is a worker, and the detail is the slot of the job that it takes on.
    WorkerAndSlot,
    /// The index is the worker of a conflict's victim, and the detail is the worker of the winner.
    WorkerAndWinner,
    /// The index is a worker, and the detail is an item.
    WorkerAndItem,
    /// The index is a worker, and the detail is a time limit on the model's clocks.
    WorkerAndLimit,
    /// The index is a worker, and the detail, if there is one, needs no conversion.
    Worker,
    /// The event is about the controllers, and no job has it.
    Controllers,
    /// The index is a stamp of a chain.
    Stamp,
}

impl Payload {
    pub fn of(event: TraceEvent) -> Self {
        use TraceEvent::*;
        match event {
            IsDue => Self::NewJob,
            IsReleased | IsSkipped | IsHeld | IsDropped | Expires | Misses => Self::Slot,
            Starts => Self::WorkerAndSlot,
            DiesFor | IsWoundedBy | IsOutrankedBy => Self::WorkerAndWinner,
            Addresses | Reads | Writes | Queues | Shares | Locks | Unlocks | IsBlocked | Spins | Confirms => {
                Self::WorkerAndItem
            }
            IsStale | IsInconsistent | IsUnrecovered | Overruns | OverrunsBudget => Self::WorkerAndLimit,
            Ends | Begins | Commits | IsCondemned | Aborts | Compensates | Undoes | Recovers | GivesUp | Enters
            | TakesSnapshot | ReadsLatest | IsDeadlocked | IsReady | Runs | IsPreempted | Delays | AwaitsDevice
            | UsesDevice | IsServed | SwitchesIn => Self::Worker,
            Samples | PassesStamp | IsTooOld | WaitsTooLong => Self::Stamp,
            controller_events!() => Self::Controllers,
        }
    }
}
