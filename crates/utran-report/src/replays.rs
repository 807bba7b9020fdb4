//! What kept runs do on a design, as text.

use utran::Verdict;
use utran::worst_case::Replay;

use crate::columns::BOLD;
use crate::explanations::accounts;
use crate::invocation::Invocation;
use crate::number::{counted, some_of};
use crate::terminal::verdict_cell;

/// Formats each replay, and explains what it was kept for or else the first thing that it violates.
pub fn replays(replays: &[(Replay, Invocation)], in_seconds: bool) -> String {
    let texts = replays.iter().map(|(Replay { shows, applies, violations, misfits, .. }, invocation)| {
        let ids = Vec::from_iter(violations.iter().map(|account| account.property.as_str()));
        let own = ids.iter().position(|id| id == shows);
        let (words, verdict) = match own {
            Some(_) if ids.len() == 1 => (format!("still violates {shows}"), Verdict::Violated),
            Some(_) => (format!("still violates {shows}, and {} more", ids.len() - 1), Verdict::Violated),
            None if !ids.is_empty() => (format!("violates {}", some_of(&ids)), Verdict::Violated),
            None if *applies => ("violates nothing".into(), Verdict::Holds),
            None => ("violates nothing, but no longer applies".into(), Verdict::Undecided),
        };
        let (file, style) = (invocation.kept_run.as_deref().unwrap_or(shows), verdict_cell(Some(verdict)).1);
        let misfits = String::from_iter(misfits.iter().map(|misfit| format!("  note: {misfit}\n")));
        let explained = violations.get(own.unwrap_or(0)).map(std::slice::from_ref).unwrap_or_default();
        let explained = String::from_iter(accounts(explained, in_seconds, invocation).into_iter().map(|it| it + "\n"));
        format!("{BOLD}{file}{BOLD:#} {style}{words}{style:#}\n{misfits}{explained}")
    });
    let failed = replays.iter().filter(|(replay, _)| !replay.violations.is_empty()).count();
    let tally = format!("{BOLD}{} replayed, {failed} with a violation.{BOLD:#}", counted(replays.len() as u64, "run"));
    let caveat = if failed == 0 { " That proves nothing of other runs; `utran check` does." } else { "" };
    format!("{}{tally}{caveat}\n", String::from_iter(texts))
}
