//! Why a run cannot go on, in the user's words: what it does, and what to do about that.

use utran_automata::Fault;
use utran_automata::model::{Process, Subject};
use utran_patterns::Legend;

pub const PAUSE: &str = "pause between attempts with `retry after …`, or with `begin takes …`";

pub const WAIT: &str = "steps take no time, so let one of those in the circle wait, with `after` or `wait`";

/// The names of a pattern's counters, what it means if one leaves its range, and what to do. No name that comes from a
/// spec is ever one of a pattern's.
type Counter = (&'static [&'static str], &'static str, &'static str);

const LACKS_OF_ROOM: &[Counter] = &[
    (
        &["versions_in_history", "paths_in_history"],
        "has more dependencies between transactions than the isolation observers have room for",
        "a transaction stays open while very many rows are written: shorten it, or use fewer rows",
    ),
    (
        &["timers_in_use"],
        "has more releases held back by `jitter` than there is room for",
        "they come in large bursts: put the jitter into the job, as a `delay`",
    ),
    (
        &["misses_kept"],
        "drops more jobs within one deadline than a tolerant deadline has room for",
        "shorten the deadline, or lengthen the `queue`",
    ),
];

const SLIPS: &[Counter] = &[
    (&["linked_object"], "follows a link that is `none`", "give the link a value in its `object`, or test it first"),
    (&["objects_missed"], "uses an index that an array of objects does not have", "test the index first"),
    (&["choices_in_a_step"], "goes from choice to choice without end", "lead one branch of the circle into a state"),
    (&["choices_without_a_way"], "comes to a choice whose guards are all false", "add a branch with `else`"),
];

/// A limit of the model, and no fault of the design.
pub fn lack_of_room(fault: &Fault) -> Option<(&'static str, &'static str)> {
    counted(fault, LACKS_OF_ROOM)
}

fn counted(fault: &Fault, counters: &[Counter]) -> Option<(&'static str, &'static str)> {
    let Fault::OutOfRange { subject, .. } = fault else { return None };
    let name = match subject {
        Subject::Variable(name) => name.as_str(),
        Subject::Parameter(names) => &names[0],
        _ => return None,
    };
    counters.iter().find(|(names, ..)| names.contains(&name)).map(|(_, problem, hint)| (*problem, *hint))
}

/// A mistake in what a machine or a claim computes. It follows the role of the process in a sentence.
pub fn slip(fault: &Fault, process: &Process, legend: &Legend) -> Option<(String, &'static str)> {
    if !legend.machines.has(&process.name) {
        return None;
    }
    Some(match fault {
        _ if let Some((problem, hint)) = counted(fault, SLIPS) => (problem.into(), hint),
        Fault::OutOfRange { subject, value, low, high } => {
            let (Subject::Variable(name) | Subject::Index(name)) = subject else { return None };
            let (_, words) = legend.machines.variables.iter().find(|(variable, _)| variable == name)?;
            if let Subject::Index(_) = subject {
                (format!("uses the row {value} of {words}, which has {low}..{high}"), "test the index first")
            } else {
                (format!("makes {words} {value}, outside {low}..{high}"), "guard it, or widen the range")
            }
        }
        Fault::DivisionByZero => ("divides by zero".into(), "test the divisor first"),
        Fault::Overflow => ("calculates a number that does not fit in 32 bits".into(), "count in a larger unit"),
        _ => return None,
    })
}
