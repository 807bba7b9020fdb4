//! Response-time analysis for transactions: upper bounds on responses, waits for locks, recoveries and ages.
//!
//! `docs/internals/analysis.md` gives the argument for soundness. To read the code, go from the data to the iteration:
//!
//! | Modules | What they know |
//! |---|---|
//! | `tasks`, `shape`, `locks` | what follows from the text: the paths through each job, and who can wait for whom |
//! | `demand`, `recurrence`, `certificate` | how a bound is stated, solved and checked |
//! | `releases`, `restarts`, `blocking`, `blackouts`, `interference` | the terms of a recurrence |
//! | `stretch`, `windows`, `response` | which recurrences bound a task |
//! | `estimate`, `analysis` | the iteration over all tasks |
//! | `schedules` | tighter bounds for a CPU whose tasks keep to a timetable |
//! | `age`, `chains`, `load`, `conclusions` | what follows for data, for the CPUs, and for the properties |

mod age;
mod analysis;
mod blackouts;
mod blocking;
mod certificate;
mod chains;
mod conclusions;
mod demand;
mod estimate;
mod interference;
mod load;
mod locks;
mod meter;
mod recurrence;
mod releases;
mod response;
mod restarts;
mod schedules;
mod shape;
mod stretch;
mod tasks;
mod ticks;
mod windows;
mod work;

use utran_graph::{AccessKind, ActorId, Graph, ReadLocks, Scheduling, Transaction};
use utran_patterns::{Ceilings, Protocol};

use self::analysis::Analysis;
pub use self::conclusions::{Conclusion, Measure, Quantity, Timing};
pub use self::demand::{Bound, Cause, Share};
pub use self::load::Overload;
use self::meter::Meter;
pub use self::schedules::{Effort, Scenario};
use self::tasks::TaskSet;
pub use self::ticks::{MANY, Scale, Ticks};

/// The analysis gives up after this much work, which takes a few seconds.
const BUDGET: u64 = 1_500_000_000;
/// The most steps of all jobs together, with each `run` of a sequence written out.
const MAX_STEPS: usize = 200_000;

/// Why there are no bounds at all.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Refusal {
    /// The protocol or a pattern is a user's, and may do anything.
    OwnPatterns,
    /// The protocol behaves as a real database, whose timeouts and locks are not analysed.
    RealDatabase,
    /// A scan of this actor takes locks.
    LockingScan(ActorId),
    /// The protocol has ceilings, and priorities are not fixed.
    NoPriorities,
    /// A job of this actor can ask for a lock while it has a spin lock.
    NestedSpinning(ActorId),
    /// This actor can wait for a lock that a job in another partition has.
    LockAcrossPartitions(ActorId),
    /// The times of the design have too many digits.
    TooFine,
    /// This actor may be retried for ever while no time passes.
    MayStopTime(ActorId),
    TooLarge,
    Stopped,
    /// A bound has failed the check of its certificate.
    Fault,
}

/// A part of the analysis that a test can leave out, to show that it would notice the loss.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Term {
    Blocking,
    Jitter,
    Suspension,
    Restarts,
    LaterJobs,
}

/// Bounds the times of a design. `is_stopped` is asked many times a second.
pub fn analyse(
    graph: &Graph,
    protocol: &Protocol,
    effort: Effort,
    is_stopped: &dyn Fn() -> bool,
) -> Result<Timing, Refusal> {
    analyse_without(None, graph, protocol, effort, is_stopped)
}

/// Does the same as [`analyse`], but is unsound if a term is omitted.
pub fn analyse_without(
    omitted: Option<Term>,
    graph: &Graph,
    protocol: &Protocol,
    effort: Effort,
    is_stopped: &dyn Fn() -> bool,
) -> Result<Timing, Refusal> {
    if !protocol.is_tested() {
        return Err(Refusal::OwnPatterns);
    }
    if protocol.summary.is_of_a_real_database() {
        return Err(Refusal::RealDatabase);
    }
    let locks_a_range = |unit: &Transaction| {
        protocol.summary.treatment(unit).read_locks != ReadLocks::None
            && unit.operations().any(|it| it.kind == AccessKind::Scan)
    };
    if let Some(actor) = graph.actors.position(|actor| actor.work_units().any(locks_a_range)) {
        return Err(Refusal::LockingScan(actor));
    }
    if protocol.summary.ceilings != Ceilings::None && graph.database.scheduling != Scheduling::FixedPriority {
        return Err(Refusal::NoPriorities);
    }
    let runs = graph.actors.iter().flat_map(|actor| actor.runs());
    let mut steps = runs.flat_map(|run| run.compensations().chain([run])).flat_map(|unit| unit.all_steps());
    if steps.nth(MAX_STEPS).is_some() {
        return Err(Refusal::TooLarge);
    }
    let mut set = TaskSet::new(graph, protocol.summary, Scale::of(graph).ok_or(Refusal::TooFine)?);
    if omitted == Some(Term::Jitter) {
        set.tasks.iter_mut().for_each(|task| task.jitter.least = task.jitter.most);
    }
    if let Some(step) = set.nested_in_a_spin_lock() {
        return Err(Refusal::NestedSpinning(set.unit_of(step).task));
    }
    let meter = Meter::new(BUDGET, is_stopped);
    let timing = Analysis::new(&set, &meter, omitted).and_then(|mut analysis| {
        let found = analysis.settle()?;
        match (0..set.units.len()).find(|unit| analysis.may_stop_time(*unit)) {
            Some(unit) => Err(Refusal::MayStopTime(set.units[unit].task)),
            None => Ok((Timing::new(&analysis, &found), analysis)),
        }
    });
    // What is known by now stays true, however soon the schedules are given up.
    let (timing, analysis) = if is_stopped() { Err(Refusal::Stopped) } else { timing }?;
    Ok(schedules::tighten(timing, &analysis, effort))
}
