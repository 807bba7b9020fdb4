//! The table of verdicts, and what stands around it.

use anstyle::{AnsiColor, Style};
use utran::{Method, Outcome, Report, Verdict};
use utran_graph::PropertyKind;

use crate::columns::Align::{Left, Right};
use crate::columns::{BOLD, Cell, lined_up, plain};
use crate::number::{given_percent, grouped, percent, time};
use crate::probability::{bound, is_beyond_runs};
use crate::{is_simulated, margins, proof, verdict_word};

const WEAK_BOUND: f64 = 0.01;

/// Formats the table of verdicts with the explanations. The stream that prints it may strip its ANSI styles.
pub fn table(report: &Report, accounts: &str) -> String {
    let columns =
        [("property", Left), ("verdict", Left), ("by", Left), ("seen in", Right), ("probability", Left), ("", Left)];
    let verdicts = lined_up(columns, report.outcomes().iter().map(|outcome| row(outcome, report)));
    let margins = if is_simulated(report) && !report.margins().actors.is_empty() {
        margins::tables(report)
    } else {
        String::new()
    };
    format!(
        "{}\n\n{verdicts}\n{}{margins}{accounts}{}",
        heading(report),
        proof::worst_responses(report),
        summary(report)
    )
}

fn heading(report: &Report) -> String {
    format!("{BOLD}{}{BOLD:#}: {}", report.name(), extent(report))
}

pub fn extent(report: &Report) -> String {
    let search = report
        .proof()
        .map(|proof| format!("{}{} states", if proof.is_complete { "all " } else { "" }, grouped(proof.states)));
    let parts = is_simulated(report)
        .then(|| simulation(report))
        .into_iter()
        .chain(search.map(|states| format!("a search of {states}")));
    let is_counted = report.outcomes().iter().any(|outcome| outcome.method() == Method::Parameterized);
    Vec::from_iter(parts.chain(is_counted.then(|| "jobs counted, with time forgotten".into()))).join("; ")
}

fn simulation(report: &Report) -> String {
    let length = match report.horizon() {
        Some(horizon) if !report.is_timed() => {
            format!("each for up to about {} steps a machine", grouped(horizon as u64))
        }
        Some(horizon) => format!("each to time {}", time(horizon, report.is_in_seconds())),
        None => "each until every job has ended".into(),
    };
    format!("{} {}, {length}, seed {}", grouped(report.runs()), runs(report.runs()), report.seed())
}

fn runs(count: u64) -> &'static str {
    if count == 1 { "run" } else { "runs" }
}

pub fn verdict_cell(verdict: Option<Verdict>) -> Cell {
    let style = match verdict {
        Some(Verdict::Holds) => AnsiColor::Green.on_default(),
        Some(Verdict::Violated) => AnsiColor::Red.on_default().bold(),
        Some(_) => AnsiColor::Yellow.on_default().bold(),
        None => Style::new().dimmed(),
    };
    (verdict.map_or("measure", verdict_word).into(), style)
}

pub fn row(outcome: &Outcome, report: &Report) -> [Cell; 6] {
    let by = match (outcome.method(), outcome.is_possible()) {
        (_, Some(false)) if outcome.kind() == PropertyKind::Reachable => "example",
        _ if outcome.verdict() == Some(Verdict::Undecided) => "",
        (Method::Statistical, _)
            if report.outcomes().iter().any(|it| it.method() != Method::Statistical || it.remark().is_some()) =>
        {
            "simulation"
        }
        (Method::Exhaustive, Some(false)) => "proof",
        (Method::Analytic, Some(false)) => "analysis",
        (Method::Parameterized, Some(false)) => "counting",
        (Method::Exhaustive, None) if outcome.verdict() == Some(Verdict::Violated) => "proof",
        (Method::Exhaustive | Method::Parameterized, Some(true)) => "example",
        _ => "",
    };
    let of_measure = outcome
        .is_possible()
        .filter(|_| outcome.verdict().is_none())
        .map(|it| if it { "can happen" } else { "cannot happen" }.into());
    let is_counted = is_simulated(report) && !is_beyond_runs(outcome);
    let statistic = |text: String| plain(if is_counted { text } else { String::new() });
    let event = (outcome.verdict() == Some(Verdict::Violated)).then(|| outcome.event().to_owned());
    let event = event.or((outcome.has_no_worst_case() && outcome.count() == 0).then(|| "it has no worst case".into()));
    let copies = Vec::from_iter(outcome.copies().iter().map(|(actor, count)| format!("{count} of {actor}")));
    let copies = (!copies.is_empty()).then(|| format!("with {}", copies.join(", ")));
    let tolerated = outcome.tolerance().map(|tolerance| format!("{} is tolerated", given_percent(tolerance)));
    [
        plain(outcome.id()),
        verdict_cell(outcome.verdict()),
        plain(by),
        statistic(grouped(outcome.count())),
        statistic(bound(outcome)),
        plain(event.into_iter().chain(of_measure).chain(tolerated).chain(copies).collect::<Vec<_>>().join("; ")),
    ]
}

fn summary(report: &Report) -> String {
    let count = |verdict| report.outcomes().iter().filter(|outcome| outcome.verdict() == Some(verdict)).count();
    let holding = count(Verdict::Holds);
    let violated = count(Verdict::Violated);
    let undecided = count(Verdict::Undecided);
    let hold = if holding == 1 { "holds" } else { "hold" };
    let notes = String::from_iter(notes(report).into_iter().chain(advice(report)).map(|note| note + "\n"));
    format!("{BOLD}{holding} {hold}, {violated} violated, {undecided} undecided.{BOLD:#}\n{notes}")
}

/// Returns the notes that say what the verdicts mean, and what they leave out.
pub fn notes(report: &Report) -> Vec<String> {
    let confidence = given_percent(report.confidence());
    let probability = is_simulated(report)
        .then(|| format!("A probability is that of a run in which the bad event happens, at {confidence} confidence."));
    let is_proved_by = |is_counted| {
        let is_proved = |outcome: &&Outcome| outcome.verdict().is_some() && outcome.is_possible() == Some(false);
        report.outcomes().iter().filter(is_proved).any(|it| (it.method() == Method::Parameterized) == is_counted)
    };
    let proved = [
        (false, "A proof covers all time, every choice and every duration."),
        (true, "Counting is a proof for every timing, and with `copies any` for every number."),
    ];
    let proved = proved.into_iter().filter(|(is_counted, _)| is_proved_by(*is_counted)).map(|(_, note)| note.into());
    let not_modelled =
        report.not_modelled().iter().map(|what| format!("The level also forbids {what}, which are not modelled."));
    probability.into_iter().chain(proved).chain(proof::remarks(report)).chain(not_modelled).collect()
}

fn advice(report: &Report) -> Option<String> {
    if report.runs() < report.planned_runs() {
        let [made, planned] = [report.runs(), report.planned_runs()].map(grouped);
        return Some(format!("The check was stopped after {made} of {planned} runs."));
    }
    let is_weak = |outcome: &&Outcome| {
        outcome.verdict() == Some(Verdict::Holds) && outcome.tolerance().is_none() && outcome.high() > WEAK_BOUND
    };
    let high = percent(report.outcomes().iter().find(is_weak)?.high(), f64::ceil);
    Some(format!("With so few runs, what holds may still fail in up to {high} of them."))
}
