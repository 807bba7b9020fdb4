//! What a search has shown besides verdicts.

use utran::proof::{Accuracy, WorstResponse};
use utran::{Exploration, Outcome, Report, Verdict};

use crate::columns::Align::{Left, Right};
use crate::columns::{BOLD, lined_up, plain};
use crate::number::{counted, time};
use crate::probability::not_seen;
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

/// Formats the worst-case response times with an empty line after them, or returns nothing if there are none.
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

/// Returns a few sentences for each reason why a property is not proved: what is known of it, and what to do if it is
/// undecided.
pub fn remarks(report: &Report) -> Vec<String> {
    let mut groups = Vec::<(String, Vec<&str>)>::new();
    for outcome in report.outcomes() {
        let text = match (outcome.verdict(), outcome.remark()) {
            (Some(Verdict::Undecided), _) => undecided(outcome, report, "\n  "),
            (Some(_), Some(remark)) => remark.into(),
            (Some(_), None) | (None, _) => continue,
        };
        match groups.iter_mut().find(|(known, _)| *known == text) {
            Some((_, ids)) => ids.push(outcome.id()),
            None => groups.push((text, vec![outcome.id()])),
        }
    }
    let sentence = |(text, ids): (String, Vec<&str>)| match ids[..] {
        [_] | [_, _] => format!("No proof for {}: {text}.", ids.join(" and ")),
        _ => format!("No proof for {} and {} more: {text}.", ids[0], ids.len() - 1),
    };
    groups.into_iter().map(sentence).collect()
}

/// Says why a property is undecided, what is known of it and what to do, with `gap` between the sentences.
pub(crate) fn undecided(outcome: &Outcome, report: &Report, gap: &str) -> String {
    let why = outcome.remark().unwrap_or("the runs do not settle it").to_owned();
    let known = not_seen(outcome, report).map(|known| format!("Known: {known}"));
    let next = outcome.advice().map(|advice| format!("Next: {advice}"));
    Vec::from_iter([why].into_iter().chain(known).chain(next)).join(&format!(".{gap}"))
}
