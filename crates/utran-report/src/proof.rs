//! What a search has shown besides verdicts.

use utran::proof::{Accuracy, WorstResponse};
use utran::{Exploration, Outcome, Report};

use crate::columns::Align::{Left, Right};
use crate::columns::{BOLD, lined_up, plain};
use crate::number::{counted, time};
use crate::trace;

/// With ANSI styles.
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

/// With an empty line after it, unless there is none.
pub fn worst_responses(report: &Report) -> String {
    let row = |worst: &WorstResponse| {
        let deadline = worst.deadline.map(|deadline| time(deadline, report.is_in_seconds()));
        [plain(&worst.actor), plain(worst_time(worst, report)), plain(deadline.unwrap_or_default())]
    };
    match report.proof().map(|proof| &proof.worst_responses[..]) {
        None | Some([]) => String::new(),
        Some(all) => {
            lined_up([("response time", Left), ("worst case", Right), ("deadline", Right)], all.iter().map(row)) + "\n"
        }
    }
}

pub fn worst_time(worst: &WorstResponse, report: &Report) -> String {
    let qualifier = match worst.accuracy {
        Accuracy::Exact => "",
        Accuracy::AtMost => "at most ",
        _ => "more than ",
    };
    format!("{qualifier}{}", time(worst.time, report.is_in_seconds()))
}

/// One sentence for each reason why something is not proved.
pub fn remarks(report: &Report) -> Vec<String> {
    let with_verdicts = || report.outcomes().iter().filter(|outcome| outcome.verdict().is_some());
    let mut remarks = Vec::<&str>::new();
    for remark in with_verdicts().filter_map(Outcome::remark) {
        remarks.extend((!remarks.contains(&remark)).then_some(remark));
    }
    let sentence =
        |remark| match &Vec::from_iter(with_verdicts().filter(|it| it.remark() == Some(remark)).map(Outcome::id))[..] {
            few @ ([_] | [_, _]) => format!("No proof for {}: {remark}.", few.join(" and ")),
            many => format!("No proof for {} and {} more: {remark}.", many[0], many.len() - 1),
        };
    remarks.into_iter().map(sentence).collect()
}
