//! Formats the explanations of violations as text.

use anstyle::Style;
use utran::account::Step;
use utran::{Account, Timeline};

use crate::Diagram;
use crate::columns::BOLD;
use crate::invocation::Invocation;
use crate::number::instant;
use crate::place;

/// A sequence diagram in a terminal has at most this many rows.
const MAX_ROWS: usize = 80;

/// Formats each explanation, with ANSI styles. Neighbours with the same summary and steps, such as the anomalies of one
/// cycle, are shown once.
pub fn accounts(accounts: &[Account], in_seconds: bool, invocation: &Invocation) -> Vec<String> {
    let alike = accounts.chunk_by(|a, b| (&a.summary, &a.steps) == (&b.summary, &b.steps));
    let texts = alike.map(|alike| {
        let ids = Vec::from_iter(alike.iter().map(|account| account.property.as_str())).join(", ");
        format!(
            "{BOLD}{ids}{BOLD:#}: {}\n{}",
            alike[0].summary,
            body(&alike[0], in_seconds, invocation, Style::new().dimmed())
        )
    });
    texts.collect()
}

/// Formats the time of each step, which is empty if the step or the design has none.
pub(crate) fn step_times(account: &Account, in_seconds: bool) -> Vec<String> {
    let Timeline { from, to, .. } = account.timeline;
    let width = to - from;
    account
        .steps
        .iter()
        .map(|step| {
            step.time
                .filter(|_| account.timeline.is_timed)
                .map(|time| instant(time, width, in_seconds))
                .unwrap_or_default()
        })
        .collect()
}

/// Formats what follows the summary: the steps, any sequence diagram, the coincidences, the remedy and the command
/// that replays the run.
pub(crate) fn body(account: &Account, in_seconds: bool, invocation: &Invocation, faint: Style) -> String {
    let times = step_times(account, in_seconds);
    let width = times.iter().map(String::len).max().unwrap_or(0);
    let steps = account.steps.iter().zip(times).map(|(Step { text, line, file, .. }, time)| {
        let at = if time.is_empty() { "  " } else { "at" };
        let line = line.map(|line| format!("  {faint}({}){faint:#}", place::in_words(file.as_deref(), line)));
        let when = if account.timeline.is_timed { format!("{at} {time:>width$}  ") } else { String::new() };
        format!("  {when}{text}{}\n", line.unwrap_or_default())
    });
    let remedy = invocation.remedies(account, in_seconds).into_iter().enumerate().map(|(nth, (advice, command))| {
        let lead = if nth == 0 { "try" } else { "or" };
        format!("  {lead}: {advice}{}\n", command.map(|command| format!(": {command}")).unwrap_or_default())
    });
    let diagram = Diagram::of_controllers(&account.timeline, in_seconds).map(|diagram| {
        let lines = String::from_iter(diagram.shortened(MAX_ROWS).text().lines().map(|line| format!("    {line}\n")));
        format!("\n{lines}\n")
    });
    let needs = needs(account).map(|needs| format!("  needs: {needs}\n"));
    let replay = format!("  replay: {}\n", invocation.replay(account));
    steps.chain(diagram).chain(needs).chain(remedy).chain([replay]).collect()
}

/// Says what must come together for the violation, if that is known.
pub(crate) fn needs(account: &Account) -> Option<String> {
    (!account.coincidences.is_empty()).then(|| account.coincidences.join("; "))
}
