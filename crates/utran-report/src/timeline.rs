//! One run, an event a line.

use anstyle::AnsiColor;
use utran::Timeline;
use utran::timeline::Event;

use crate::columns::Align::{Left, Right};
use crate::columns::{BOLD, lined_up, plain};
use crate::number::instant;
use crate::place;
use crate::spreadsheet::{csv, optional, text};

/// Formats a timeline with a line for each event, with ANSI styles.
pub fn timeline(
    name: &str,
    Timeline { seed, run, counterexample, misfits, is_timed, from, to, events, .. }: &Timeline,
    in_seconds: bool,
) -> String {
    let gaps = events.windows(2).map(|pair| pair[1].time - pair[0].time).filter(|gap| *gap > 0.0);
    let usual_gap = (to - from) / (gaps.count() + 1) as f64;
    let time = |time| instant(time, usual_gap * 10.0, in_seconds);
    let which = counterexample.as_ref().map_or_else(
        || format!("run {run} with the seed {seed}"),
        |id| format!("the run that a search has found for {id}"),
    );
    let part = if *is_timed { format!(", from {} to {}", time(*from), time(*to)) } else { String::new() };
    let notes = String::from_iter(misfits.iter().map(|misfit| format!("\n  note: {misfit}")));
    let heading = format!("{BOLD}{name}{BOLD:#}: {which}{part}{notes}");
    let rows = events.iter().enumerate().map(|(nth, event)| {
        let is_new_instant = nth == 0 || events[nth - 1].time != event.time;
        let what = match event.property {
            Some(_) => (format!("violates {}", event.text), AnsiColor::Red.on_default().bold()),
            None => plain(&event.text),
        };
        [
            plain(if is_new_instant { time(event.time) } else { String::new() }),
            plain(event.job.as_deref().or(event.actor.as_deref()).unwrap_or_default()),
            plain(place::in_column(event.file.as_deref(), event.line)),
            what,
        ]
    });
    let who = if events.iter().any(|event| event.subject.is_some()) { "who" } else { "job" };
    let table = match is_timed {
        true => lined_up([("time", Right), (who, Left), ("line", Right), ("event", Left)], rows),
        false => lined_up([(who, Left), ("line", Right), ("event", Left)], rows.map(|[_, rest @ ..]| rest)),
    };
    format!("{heading}\n\n{}", if events.is_empty() { "Nothing happens.\n" } else { &table })
}

pub fn timeline_csv(timeline: &Timeline) -> String {
    let has_files = timeline.events.iter().any(|event| event.file.is_some());
    let headings = ["time", "kind", "actor", "job", "item", "property", "line", "text"].into_iter();
    let headings = headings.chain(has_files.then_some("file")).map(String::from).collect();
    let rows = timeline.events.iter().map(
        |Event { time, kind, actor, job, item, property, text: words, line, file, .. }| {
            let names = [actor, job, item, property].map(|name| optional(name.as_ref()));
            let file = has_files.then(|| text(file.as_deref().unwrap_or_default()));
            [&[time.to_string(), (*kind).into()][..], &names, &[optional(*line), text(words)], file.as_slice()].concat()
        },
    );
    csv([headings].into_iter().chain(rows))
}
