//! What a bound of the analysis is made of, in words.

use unicode_width::UnicodeWidthStr;
use utran::bounds::{Bound, BoundKind, Term};
use utran::proof::Accuracy;
use utran::worst_case::Bracket;
use utran::{Outcome, Report};
use utran_design::quantity::falling_powers_of_ten;
use utran_graph::as_f64;

use crate::columns::BOLD;
use crate::limits::searched;
use crate::notes::Reasons;
use crate::number::{grouped, signed_time, time};

/// Returns the name of the chain that a bound is about, if any.
pub fn chain_of(bound: &Bound) -> Option<&str> {
    let is_of_a_chain = matches!(bound.kind, BoundKind::ChainAge | BoundKind::ChainReaction | BoundKind::ChainResponse);
    bound.subject.as_deref().filter(|_| is_of_a_chain)
}

/// Takes each bound of the actor or the chain apart, or says why it has none.
pub fn of_actor(report: &Report, actor: &str) -> String {
    let bounds = report.bounds().iter().filter(|bound| bound.actor == actor || chain_of(bound) == Some(actor));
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
        BoundKind::CpuTime => ("the CPU time of a job".into(), "budget"),
        BoundKind::ChainAge => (format!("the data age of {subject}"), "limit"),
        BoundKind::ChainReaction => (format!("the reaction time of {subject}"), "limit"),
        BoundKind::ChainResponse => (format!("the time from the start of {subject} to its end"), "deadline"),
        _ => (format!("a time of {subject}"), "limit"),
    };
    let is_the_same = |it: &&Bracket| (it.kind, &it.actor, &it.subject) == (bound.kind, &bound.actor, &bound.subject);
    let bracket = report.brackets().iter().find(is_the_same);
    let reached = bracket.map(|bracket| reached_time(bracket.reached, bound.limit, report));
    let Some(longest) = bound.time else {
        let why = bound.obstacle.as_ref().map(|obstacle| format!(", since {obstacle}"));
        let run = reached.map(|reached| format!("; in one run it is {reached}"));
        return format!("analysis has no bound on {what}{}{}", why.unwrap_or_default(), run.unwrap_or_default());
    };
    let limit = bound.limit.map(|value| format!(", against a {limit} of {}", time(value)));
    let lower = searched(report).iter().find(|it| {
        let is_the_same = bound.kind == BoundKind::Response && it.actor == bound.actor;
        is_the_same && it.accuracy != Accuracy::MoreThan && it.time < longest && time(it.time) != time(longest)
    });
    let lower = lower.map(|worst| format!("; a search has lowered the bound to {}", time(worst.time)));
    let longest = time(longest);
    let worst = match reached {
        Some(_) if bracket.is_some_and(Bracket::is_exact) => format!("is at worst exactly {longest}"),
        Some(reached) => {
            format!("is at worst between {reached}, which a run takes, and {longest}, which none can exceed")
        }
        None => format!("is at most {longest}"),
    };
    format!("{what} {worst}{}{}", limit.unwrap_or_default(), lower.unwrap_or_default())
}

/// Formats a time that a run has taken. It is rounded down to five digits, unless that would hide that it is late.
pub fn reached_time(reached: f64, limit: Option<f64>, report: &Report) -> String {
    let step = falling_powers_of_ten().map(as_f64).find(|step| step * 1e4 <= reached).unwrap_or(f64::MIN_POSITIVE);
    let rounded = (reached / step + 1e-6).floor() * step;
    match limit {
        Some(limit) if reached > limit && rounded <= limit * (1.0 + 1e-9) => {
            format!("over {}", time(limit, report.is_in_seconds()))
        }
        Some(_) | None => time(rounded, report.is_in_seconds()),
    }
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
