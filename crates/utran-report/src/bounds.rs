//! What a bound of the analysis is made of, in words.

use unicode_width::UnicodeWidthStr;
use utran::bounds::{Bound, BoundKind, Term};
use utran::proof::Accuracy;
use utran::{Outcome, Report};

use crate::columns::BOLD;
use crate::limits::searched;
use crate::notes::Reasons;
use crate::number::{grouped, signed_time, time};

/// Takes each bound of the actor apart, or says why it has none.
pub fn of_actor(report: &Report, actor: &str) -> String {
    let bounds = report.bounds().iter().filter(|bound| bound.actor == actor);
    let texts = bounds.map(|it| format!("{BOLD}{actor}{BOLD:#}: {}\n{}", claim(it, report), lines(it, report)));
    match Vec::from_iter(texts) {
        texts if texts.is_empty() => {
            let of_analysis = |outcome: &'_ Outcome| Reasons::of(outcome).own.map(|why| format!(": {why}"));
            let why = report.outcomes().iter().find_map(of_analysis).unwrap_or_default();
            format!(
                "{BOLD}{actor}{BOLD:#} has no bounds to explain, since this check has made none by analysis{why}.\n"
            )
        }
        texts => texts.join("\n"),
    }
}

/// Says what is bounded, by how much, and what its limit is.
pub fn claim(bound: &Bound, report: &Report) -> String {
    let time = |value| time(value, report.is_in_seconds());
    let subject = bound.subject.as_deref().unwrap_or_default();
    let (what, limit) = match bound.kind {
        BoundKind::Response => ("its response time".into(), "deadline"),
        BoundKind::UncutResponse => ("its response time without the abort at its deadline".into(), "deadline"),
        BoundKind::Transaction => (format!("the time of its transaction {subject}"), "deadline"),
        BoundKind::LockWait => (format!("a wait for the lock on {subject}"), "limit"),
        BoundKind::Recovery => ("a recovery from an abort".into(), "limit"),
        BoundKind::Age => (format!("the age of {subject} at a read"), "limit"),
        BoundKind::Skew => (format!("the skew between its reads of {subject}"), "limit"),
        _ => (format!("a time of {subject}"), "limit"),
    };
    let Some(longest) = bound.time else {
        let why = bound.obstacle.as_ref().map(|obstacle| format!(", since {obstacle}"));
        return format!("analysis has no bound on {what}{}", why.unwrap_or_default());
    };
    let limit = bound.limit.map(|value| format!(", against a {limit} of {}", time(value)));
    let lower = searched(report).iter().find(|it| {
        let is_the_same = bound.kind == BoundKind::Response && it.actor == bound.actor;
        is_the_same && it.accuracy != Accuracy::MoreThan && it.time < longest && time(it.time) != time(longest)
    });
    let lower = lower.map(|worst| format!("; a search has lowered the bound to {}", time(worst.time)));
    format!("{what} is at most {}{}{}", time(longest), limit.unwrap_or_default(), lower.unwrap_or_default())
}

/// Lists the time and the words of each term.
pub fn terms(bound: &Bound, report: &Report) -> Vec<(String, String)> {
    let words = |Term { text, count, .. }: &Term| match count {
        None => text.clone(),
        Some(1) => format!("{text}, once"),
        Some(2) => format!("{text}, twice"),
        Some(count) => format!("{text}, {} times", grouped(*count)),
    };
    bound.terms.iter().map(|term| (signed_time(term.time, report.is_in_seconds()), words(term))).collect()
}

/// Formats the terms, with a line for each.
pub fn lines(bound: &Bound, report: &Report) -> String {
    let terms = terms(bound, report);
    let width = terms.iter().map(|(time, _)| time.width()).max().unwrap_or(0);
    terms.iter().map(|(time, words)| format!("  {time:>width$}  {words}\n")).collect()
}
