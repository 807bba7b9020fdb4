//! The questions that the planner asks about single steps, triggers and settings of the graph.
//!
//! Each is an exhaustive match, so that a new variant does not compile until it has been given its answers.

use utran_graph::machines::{MachineAction, StateKind, Trigger};
use utran_graph::{Access, Action, Actor, Duration, OnDeadline, Pick, Recovery, Releases, Time};

/// What a step needs of the network beyond its own pattern.
#[derive(Default)]
pub struct StepNeeds<'a> {
    /// The step keeps this drawn index in a variable of its work unit.
    pub pick: Option<&'a Pick>,
    /// The step is this read, and the age of what it reads is judged against this limit.
    pub fresh_read: Option<(&'a Access, Time)>,
    /// The step chooses the mode that its commit will enter.
    pub enters_mode: bool,
}

pub fn needs(action: &Action) -> StepNeeds<'_> {
    let none = StepNeeds::default();
    match action {
        Action::Pick(pick) => StepNeeds { pick: Some(pick), ..none },
        Action::Read { access, valid_for, takes: _, waits: _ } => {
            StepNeeds { fresh_read: valid_for.map(|limit| (access, limit)), ..none }
        }
        Action::Enter(_) => StepNeeds { enters_mode: true, ..none },
        Action::Begin(_)
        | Action::Write { .. }
        | Action::Compute(_)
        | Action::Delay(_)
        | Action::Choose(_)
        | Action::Commit { .. }
        | Action::Abort(_) => none,
    }
}

/// Returns whether the recovery undoes the attempt's writes, which takes time.
pub fn undoes(recovery: &Recovery) -> bool {
    match recovery {
        Recovery::Rollback(_) => true,
        Recovery::Nothing | Recovery::Compensate { .. } => false,
    }
}

/// Returns whether state machines release the actor's jobs, and so wait to hear how each has ended.
pub fn is_requested(actor: &Actor) -> bool {
    match actor.releases {
        Releases::Requested => true,
        Releases::Timed { .. } | Releases::After(_) => false,
    }
}

/// Returns whether a job that misses its deadline is aborted.
pub fn is_firm(actor: &Actor) -> bool {
    match actor.on_deadline {
        OnDeadline::Abort | OnDeadline::AbortEarly => true,
        OnDeadline::Continue => false,
    }
}

/// Returns whether a job is aborted early enough for its rollback to end by the deadline.
pub fn aborts_early(actor: &Actor) -> bool {
    match actor.on_deadline {
        OnDeadline::AbortEarly => true,
        OnDeadline::Abort | OnDeadline::Continue => false,
    }
}

/// Returns the signal that a transition waits for, if it waits for one.
pub fn awaited_signal(trigger: &Trigger) -> Option<usize> {
    match trigger {
        Trigger::Signal(signal) => Some(*signal),
        Trigger::After(_) | Trigger::Completion => None,
    }
}

/// Returns the time that a transition waits for, if it has a timer.
pub fn timeout(trigger: &Trigger) -> Option<&Duration> {
    match trigger {
        Trigger::After(time) => Some(time),
        Trigger::Signal(_) | Trigger::Completion => None,
    }
}

/// Returns the time that an action of a `do` activity lets pass, unless the action is instantaneous.
pub fn waiting_time(action: &MachineAction) -> Option<&Duration> {
    match action {
        MachineAction::Wait(time) => Some(time),
        MachineAction::Assign(..)
        | MachineAction::Send(_)
        | MachineAction::Run(_)
        | MachineAction::If(..)
        | MachineAction::Note(_) => None,
    }
}

/// Returns whether a state of this kind is entered, if only within a step. A history state merely redirects its region.
pub fn can_be_active(kind: &StateKind) -> bool {
    match kind {
        StateKind::Plain | StateKind::Final | StateKind::Choice => true,
        StateKind::History { .. } => false,
    }
}
