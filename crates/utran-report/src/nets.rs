//! What is found out about a Petri net. The texts have ANSI styles.

use anstyle::AnsiColor;
use serde_json::{Value, json};
use utran::{Diagnostic, Verdict};
use utran_nets::{Answer, Cutoff, Exploration, Finding, Firing, Outcome, Size, Tokens, Trace};

use crate::columns::Align::{Left, Right};
use crate::columns::{BOLD, lined_up, plain};
use crate::exploration::{census, extent};
use crate::terminal::verdict_cell;
use crate::{Document, grouped, verdict_word};

/// A longer query, such as the contest has, is shown by its id.
const MAX_QUERY: usize = 200;

pub fn exploration(name: &str, exploration: &Exploration) -> String {
    let Exploration { size, cutoff, assertions, fault, .. } = exploration;
    let remark = remark(exploration);
    let mut parts =
        vec![census(name, (size.states, size.arcs), cutoff.is_none(), has_deadlock(exploration), remark.as_deref())];
    parts.extend((!assertions.is_empty()).then(|| table(assertions)));
    let broken = assertions.iter().find_map(|it| {
        let what = if matches!(it.finding.outcome, Outcome::Violated) { "breaks" } else { "leads to a fault in" };
        Some((format!("{what} `{}`", it.query), it.finding.trace.as_ref()?))
    });
    let shown = fault.iter().find_map(|fault| Some(("leads to a fault".into(), fault.trace.as_ref()?))).or(broken);
    let shown = shown.or_else(|| Some(("leads to a deadlock".into(), exploration.deadlock.as_ref()?)));
    parts.extend(shown.map(|(what, run)| format!("This run {what}:\n{}", trace(run))));
    parts.join("\n")
}

pub fn exploration_json<'a>(document: Document<'a>, exploration: &Exploration) -> Document<'a> {
    let Exploration { size, cutoff, deadlock, assertions, fault, .. } = exploration;
    let mut fields = json!({
        "states": size.states, "arcs": size.arcs, "deadlock": has_deadlock(exploration), "complete": cutoff.is_none(),
        "remark": remark(exploration), "trace": deadlock, "fault": fault.as_ref().map(|fault| &fault.trace),
    });
    fields.as_object_mut().into_iter().for_each(|all| all.retain(|name, value| name == "deadlock" || !value.is_null()));
    answers_json(document.with_all(&fields), assertions)
}

fn has_deadlock(Exploration { deadlock, cutoff, .. }: &Exploration) -> Option<bool> {
    Some(deadlock.is_some()).filter(|is_found| *is_found || cutoff.is_none())
}

fn remark(Exploration { size, cutoff, fault, .. }: &Exploration) -> Option<String> {
    cutoff.map(|cutoff| if fault.is_some() { "the search has met a fault".into() } else { cutoff.describe(*size) })
}

pub fn meetings(name: &str, size: Size, cutoff: Option<Cutoff>) -> String {
    let remark = cutoff.map(|cutoff| format!("That is not all: {}.\n", cutoff.describe(size))).unwrap_or_default();
    let caveat = "These are the meetings of its subnets. They say nothing of deadlocks or assertions.\n";
    extent(name, (size.states, size.arcs), cutoff.is_none()) + caveat + &remark
}

pub fn meetings_json(size: Size, cutoff: Option<Cutoff>) -> Document<'static> {
    let fields = json!({ "states": size.states, "arcs": size.arcs, "deadlock": null, "complete": cutoff.is_none() });
    cutoff.iter().fold(Document::empty().with_all(&fields), |document, it| document.with("remark", it.describe(size)))
}

pub fn answers(name: &str, answers: &[Answer]) -> String {
    let mut remarks = Vec::from_iter(answers.iter().filter_map(|answer| doubt(&answer.finding)));
    remarks.dedup();
    let remarks = String::from_iter(remarks.iter().map(|remark| format!("\nNo verdict: {remark}.\n")));
    let run = match answers {
        [only] => only.finding.trace.as_ref().map(|run| format!("\n{}", trace(run))),
        all => all
            .iter()
            .any(|it| it.finding.trace.is_some())
            .then(|| "\nAsk one query alone, or for `--json`, to see its run.\n".into()),
    };
    format!("{BOLD}{name}{BOLD:#}\n\n{}{remarks}{}", table(answers), run.unwrap_or_default())
}

pub fn answers_json<'a>(document: Document<'a>, answers: &[Answer]) -> Document<'a> {
    let entry = |Answer { id, query, finding }: &Answer| {
        let error = if let Outcome::Failed(error) = &finding.outcome { Some(error.message()) } else { None };
        let mut entry = json!({
            "id": id, "verdict": verdict(finding).map(verdict_word), "method": "exhaustive", "query": query,
            "states": finding.size.states, "remark": doubt(finding), "trace": finding.trace, "error": error,
        });
        entry
            .as_object_mut()
            .into_iter()
            .for_each(|all| all.retain(|name, value| name == "verdict" || !value.is_null()));
        entry
    };
    document.with("results", answers.iter().map(entry).collect::<Value>())
}

fn table(answers: &[Answer]) -> String {
    let row = |(position, Answer { id, query, finding }): (usize, &Answer)| {
        let cell = verdict(finding)
            .map_or_else(|| ("error".into(), AnsiColor::Red.on_default().bold()), |it| verdict_cell(Some(it)));
        let has_name = *id != (position + 1).to_string() && !id.contains('/');
        let query = if has_name || query.len() > MAX_QUERY { id } else { query };
        [cell, plain(grouped(finding.size.states)), plain(query)]
    };
    lined_up([("verdict", Left), ("states", Right), ("query", Left)], answers.iter().enumerate().map(row))
}

fn verdict(finding: &Finding) -> Option<Verdict> {
    match finding.outcome {
        Outcome::Holds => Some(Verdict::Holds),
        Outcome::Violated => Some(Verdict::Violated),
        Outcome::Undecided(_) => Some(Verdict::Undecided),
        Outcome::Failed(_) => None,
    }
}

fn doubt(finding: &Finding) -> Option<String> {
    if let Outcome::Undecided(cutoff) = finding.outcome { Some(cutoff.describe(finding.size)) } else { None }
}

pub fn run(name: &str, seed: u64, run: &Trace) -> String {
    format!("{BOLD}{name}{BOLD:#}: seed {seed}\n\n{}", trace(run))
}

/// Formats a firing sequence. Under each step stand the places that it has changed.
pub fn trace(Trace { initial, steps, repeats_from, ends_in_deadlock, .. }: &Trace) -> String {
    let mut text = format!("   at first\n{}", places(initial));
    for (position, step) in steps.iter().enumerate() {
        text += &format!("{:>2} {BOLD}{step}{BOLD:#}\n{}", position + 1, places(&step.places));
    }
    match repeats_from {
        Some(first) => text + &format!("Then it goes on from step {}, again and again.\n", first + 1),
        None if *ends_in_deadlock => text + "Then nothing can fire.\n",
        None => text,
    }
}

fn places(tokens: &Tokens) -> String {
    tokens
        .iter()
        .map(|(place, held)| format!("     {place}: {}\n", if held.is_empty() { "empty" } else { held }))
        .collect()
}

/// Formats the tokens of a marking and the firings that are enabled in it, which are numbered from 1.
pub fn choice(tokens: &Tokens, options: &Result<Vec<Firing>, Diagnostic>) -> String {
    places(tokens)
        + &match options {
            Ok(options) if options.is_empty() => "Nothing can fire.\n".into(),
            Ok(options) => options.iter().zip(1..).map(|(firing, number)| format!("{number:>2} {firing}\n")).collect(),
            Err(fault) => format!("{}\n", fault.to_ansi()),
        }
}

pub fn state(number: u32, tokens: &Tokens, successors: &[(Firing, u32)]) -> String {
    let arcs = String::from_iter(successors.iter().map(|(firing, end)| format!("  to @{end} by {firing}\n")));
    format!(
        "{BOLD}@{number}{BOLD:#}\n{}{}",
        places(tokens),
        if arcs.is_empty() { "Nothing can fire.\n" } else { &arcs }
    )
}

pub fn arrivals(arcs: &[(Firing, u32)]) -> String {
    match arcs {
        [] => "No arc leads here.\n".into(),
        _ => arcs.iter().map(|(firing, start)| format!("  from @{start} by {firing}\n")).collect(),
    }
}
