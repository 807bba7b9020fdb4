//! The events that patterns report with `tell(what, who, detail)`, from which the trace of a run is made.
//!
//! A `tell` becomes a `record` under a series that encodes both the event and its place in the spec.

/// The series below this one are those of measures.
const FIRST_SERIES: usize = 1 << 10;

/// Declares the events, each with its word in pattern files.
macro_rules! trace_events {
    ($($(#[$doc:meta])* $event:ident = $word:ident,)+) => {
        /// One event in the trace of a run. It comes with two numbers, `who` and `detail`, and one that a variant does
        /// not mention is 0.
        ///
        /// Workers, copies, slots, items, devices, modes, work units and signals count from 1. Objects, runners, states
        /// and transitions count from 0. A slot identifies a job from its nominal release to its end, and a runner is
        /// one state machine of one object.
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum TraceEvent {
            $($(#[$doc])* $event,)+
        }

        const EVENTS: &[(&str, TraceEvent)] = &[$((stringify!($word), TraceEvent::$event),)+];
    };
}

trace_events! {
    /// The copy `who` has a nominal release, before any jitter, and the job gets the slot `detail`.
    IsDue = is_due,
    /// The copy `who` releases the job in the slot `detail`.
    IsReleased = is_released,
    /// The copy `who` skips the job in the slot `detail`, because the design is in none of its actor's modes.
    IsSkipped = is_skipped,
    /// The copy `who` queues the job in the slot `detail`, because all its workers are busy.
    IsHeld = is_held,
    /// The copy `who` drops the job in the slot `detail`, because its queue is full.
    IsDropped = is_dropped,
    /// The copy `who` discards the job in the slot `detail`, because its firm deadline has passed before it
    /// started.
    Expires = expires,
    /// The job of the copy `who` in the slot `detail` misses its deadline.
    Misses = misses,
    /// The worker `who` starts the job in the slot `detail`.
    Starts = starts,
    /// The worker `who` ends its job.
    Ends = ends,
    /// The worker `who` begins an attempt of the work unit `detail`.
    Begins = begins,
    /// The worker `who` commits its attempt.
    Commits = commits,
    /// The worker `who` is chosen as a victim. `detail` is the cause: 1 for the user, 2 a conflict and 3 a
    /// deadline.
    IsCondemned = is_condemned,
    /// The worker `who` aborts its attempt. `detail` is the cause: 1 for the user, 2 a conflict and 3 a deadline.
    Aborts = aborts,
    /// The worker `who` lets the writes of its aborted attempt stand, and is about to start the compensation.
    Compensates = compensates,
    /// The worker `who` has undone the newest of its remaining writes.
    Undoes = undoes,
    /// The worker `who` has finished recovering from its abort.
    Recovers = recovers,
    /// The worker `who` will not try its transaction again after a conflict.
    GivesUp = gives_up,
    /// The commit of the worker `who` puts the design into the mode `detail`.
    Enters = enters,
    /// The worker `who` has read the item `detail`.
    Reads = reads,
    /// The worker `who` has written the item `detail`.
    Writes = has_written,
    /// The worker `who` has a CPU for a step on the item `detail`, and has not asked for its lock yet. For a scan, the
    /// item is only one of its table.
    Addresses = addresses_row,
    /// The worker `who` takes its attempt's snapshot now, and not when that began.
    TakesSnapshot = takes_snapshot,
    /// The next read of the worker `who` sees the latest committed version, whatever its snapshot has.
    ReadsLatest = reads_latest,
    /// The worker `who` takes its place, or a new place, in the queue for the item `detail`.
    Queues = queues,
    /// The worker `who` gets a shared lock on the item `detail`.
    Shares = shares,
    /// The worker `who` gets an exclusive lock on the item `detail`, or upgrades to one.
    Locks = locks,
    /// The worker `who` releases its lock on the item `detail`.
    Unlocks = unlocks,
    /// The worker `who` gives up its CPU to wait for a lock on the item `detail`.
    IsBlocked = is_blocked,
    /// The worker `who` is on a cycle of waiting that has just been found.
    IsDeadlocked = is_deadlocked,
    /// The worker `who` is about to be chosen as a victim, since it would wait for the older worker `detail`.
    DiesFor = dies_for,
    /// The worker `who` is about to be chosen as a victim, since the older worker `detail` would wait for it.
    IsWoundedBy = is_wounded_by,
    /// The worker `who` is about to be chosen as a victim, since the more urgent worker `detail` would wait for it.
    IsOutrankedBy = is_outranked_by,
    /// The worker `who` asks for a CPU.
    IsReady = is_ready,
    /// The worker `who` starts or resumes an operation on a CPU.
    Runs = runs,
    /// The worker `who` loses its CPU in the middle of an operation.
    IsPreempted = is_preempted,
    /// The worker `who` starts a `delay`, or the pause before a retry.
    Delays = delays,
    /// The worker `who` queues for the device `detail`.
    AwaitsDevice = awaits_device,
    /// The worker `who` starts to use the device `detail`, or to wait off the CPU without a device if that is 0.
    UsesDevice = uses_device,
    /// The current step of the worker `who` has had its time, if it takes any.
    IsServed = is_served,
    /// The worker `who` has read a version that is older than the limit `detail`.
    IsStale = is_stale,
    /// The worker `who` has read two versions that are further apart than the limit `detail`.
    IsInconsistent = is_inconsistent,
    /// The worker `who` has not recovered from its abort within the limit `detail`.
    IsUnrecovered = is_unrecovered,
    /// A transaction in the sequence of the worker `who` has not ended within its own deadline, which is `detail`.
    Overruns = overruns,
    /// The worker `who` has a CPU, and starts to switch to its job.
    SwitchesIn = switches_in,
    /// The worker `who` keeps its CPU while it waits for a lock on the item `detail`.
    Spins = spins_for,
    /// The job of the worker `who` has used up its budget, which is `detail`, and is still running.
    OverrunsBudget = overruns_budget,
    /// The worker `who` has confirmed the item `detail`.
    Confirms = confirms_item,

    // The next events are about chains. Stamps count from 0.
    /// The stamp `who` gets a new sample.
    Samples = takes_sample,
    /// The stamp `who` becomes a copy of the stamp `detail`.
    PassesStamp = passes_stamp,
    /// An output is made of the stamp `who`, which is older than the limit `detail`.
    IsTooOld = is_too_old,
    /// The chain whose output has the stamp `who` has not reacted, or its jobs have not ended, within the limit `detail`.
    WaitsTooLong = waits_too_long,

    // The events from here on are about state machines and their environment.
    /// The runner `who`, or one of its activities, starts a step.
    Acts = acts,
    /// The environment starts a step, in which it sends a message.
    Stimulates = stimulates,
    /// A requested job of the copy `who` has ended. `detail` is 1 if all its transactions have committed.
    Answers = answers,
    /// The value `detail` belongs to the message or the assignment that is reported next.
    Carries = carries,
    /// The signal `detail` is sent to the object `who`.
    Sends = sends,
    /// The message that was sent last is put into the mailbox of the runner `who`.
    Posts = posts,
    /// The message that was sent last is lost, because the mailbox of the runner `who` is full.
    FindsNoRoom = finds_no_room,
    /// The runner `who` takes the message at the position `detail` in its mailbox.
    Takes = takes,
    /// The runner `who` discards the message at the position `detail` in its mailbox.
    Discards = discards,
    /// The runner `who` fires the transition `detail`.
    Fires = fires,
    /// A timer of the runner `who` has run out while its guard is false.
    Lapses = lapses,
    /// The runner `who` enters the state `detail`.
    Arrives = arrives,
    /// The runner `who` leaves the state `detail`.
    Departs = departs,
    /// The attribute `detail` of the object `who` is assigned to. The row and the value were carried just before.
    Assigns = assigns,
    /// A machine or the environment makes the note whose text is at the position `detail` in the legend.
    Notes = notes,
    /// A machine requests a job of the copy `who`.
    Requests = requests,
}

/// Returns the series for the event with this word, if there is one. `origin` is a position among the legend's origins.
pub fn encode(word: &str, origin: usize) -> Option<usize> {
    Some(FIRST_SERIES + origin * EVENTS.len() + EVENTS.iter().position(|(known, _)| *known == word)?)
}

/// Returns the event and the position of the origin that a series encodes, unless it is the series of a measure.
pub fn decode(series: u32) -> Option<(TraceEvent, usize)> {
    let code = (series as usize).checked_sub(FIRST_SERIES)?;
    Some((EVENTS[code % EVENTS.len()].1, code / EVENTS.len()))
}
