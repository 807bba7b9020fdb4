//! The size of a state space, and whether it has a deadlock.

use utran::Exploration;

use crate::columns::BOLD;
use crate::number::counted;
use crate::trace;

/// Formats the size of a state space and any deadlock in it, with ANSI styles.
pub fn exploration(
    name: &str,
    Exploration { states, arcs, deadlock, is_complete, remark, trace, .. }: &Exploration,
) -> String {
    let trace = trace.as_ref().map(|trace| format!("\n{}", trace::steps(trace)));
    census(name, (*states, *arcs), *is_complete, *deadlock, remark.as_deref()) + &trace.unwrap_or_default()
}

pub(crate) fn extent(name: &str, (states, arcs): (u64, u64), is_complete: bool) -> String {
    let qualifier = if is_complete { "" } else { "at least " };
    format!("{BOLD}{name}{BOLD:#}: {qualifier}{} and {}\n", counted(states, "state"), counted(arcs, "arc"))
}

pub(crate) fn census(
    name: &str,
    size: (u64, u64),
    is_complete: bool,
    deadlock: Option<bool>,
    remark: Option<&str>,
) -> String {
    let deadlock = match deadlock {
        Some(true) => "There can be a deadlock.",
        Some(false) => "There is no deadlock.",
        None => "No deadlock was found.",
    };
    let remark = remark.map(|remark| format!("That is not all: {remark}.\n"));
    format!("{}{deadlock}\n{}", extent(name, size, is_complete), remark.unwrap_or_default())
}
