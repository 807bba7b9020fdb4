//! The answers to queries as one page, with their intervals and trajectories drawn.

use serde_json::{Value, json};
use utran_smc::{Answer, Answers, Form, Trajectory};
use utran_templates::Page;

use crate::answers::{COLUMNS, Replay, notes, replays, row};
use crate::html::{VERSION, cell, script_data};
use crate::number::given_percent;
use crate::verdict_word;

/// More lines than this in one plot cannot be told apart.
const MOST_LINES: usize = 200;
/// Time is cut into this many strips, which is about the width of a plot in pixels.
const STRIPS: f64 = 500.0;

/// Returns the HTML page of the answers. `command` is the command line that makes the page again.
pub fn answers_page(name: &str, answers: &Answers, command: &str, replay: Replay) -> String {
    let all = answers.answers();
    let is_probability = |answer: &&Answer| matches!(answer.form(), Some(Form::Estimate | Form::Test));
    let probabilities = Vec::from_iter(all.iter().filter(is_probability));
    let figures = probabilities.iter().map(|answer| [answer.low(), answer.value(), answer.high(), None]);
    let intervals = json!({ "title": "Probabilities, with their intervals", "figures": Vec::from_iter(figures) });
    let data = json!({
        "labels": Vec::from_iter(probabilities.iter().map(|answer| answer.id())),
        "plots": Vec::from_iter((!probabilities.is_empty()).then_some(intervals)),
        "simulations": Vec::from_iter(all.iter().filter(|answer| !answer.trajectories().is_empty()).map(simulation)),
    });
    let answered = all.iter().filter(|answer| answer.is_complete()).count();
    let replays = replays(answers, replay).into_iter().map(|command| format!("Replay: `{command}`"));
    let warnings =
        answers.diagnostics().iter().map(|diagnostic| (diagnostic.message().into(), diagnostic.hint().into()));
    Page {
        name: name.into(),
        verdict: answers.verdict().map_or("answered", verdict_word),
        summary: format!("{answered} of {} queries answered", all.len()),
        warnings: warnings.collect(),
        titles: COLUMNS.map(|(title, _)| title.into()).into(),
        rows: all.iter().map(|answer| row(answer).map(cell).into()).collect(),
        notes: notes(answers).into_iter().chain(replays).collect(),
        settings: vec![
            ("Seed", answers.seed().to_string()),
            ("Confidence", given_percent(answers.confidence())),
            ("Command", command.into()),
            ("Version", VERSION.into()),
        ],
        data: script_data(&data),
        ..Page::default()
    }
    .to_string()
}

fn simulation(answer: &Answer) -> Value {
    let all = answer.trajectories();
    let lines = all.iter().take(MOST_LINES).map(|line| json!({ "name": line.expression(), "points": thinned(line) }));
    let cut = if all.len() > MOST_LINES { format!(" (the first {MOST_LINES} lines)") } else { String::new() };
    json!({ "title": answer.id().to_owned() + &cut, "lines": Vec::from_iter(lines) })
}

/// Returns the first, lowest, highest and last point of each strip of time, which draw the same picture as all points.
fn thinned(trajectory: &Trajectory) -> Vec<[f64; 2]> {
    let points = Vec::from_iter(trajectory.points().iter().copied().filter(|[_, value]| value.is_finite()));
    let end = points.last().map_or(0.0, |[time, _]| *time);
    let strip = |[time, _]: &[f64; 2]| (time / end * STRIPS) as u32;
    let outline = points.chunk_by(|a, b| strip(a) == strip(b)).flat_map(|strip| {
        let all = 0..strip.len();
        let by_value = |a: &usize, b: &usize| strip[*a][1].total_cmp(&strip[*b][1]);
        let mut kept = [Some(0), all.clone().min_by(by_value), all.max_by(by_value), Some(strip.len() - 1)];
        kept.sort();
        kept.into_iter().flatten().map(|position| strip[position])
    });
    let mut outline = Vec::from_iter(outline);
    outline.dedup();
    outline
}
