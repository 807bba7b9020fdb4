//! The tables of margins.

use anstyle::{AnsiColor, Style};
use utran::Report;
use utran::margins::{Aborts, ActorMargins, Contention};

use crate::columns::Align::{Left, Right};
use crate::columns::{Cell, lined_up, plain};
use crate::number::{percent, rounded, rounded_time, time};

const ITEMS_SHOWN: usize = 3;
const MANY_UNFINISHED: f64 = 0.2;

pub fn tables(report: &Report) -> String {
    let parts = [responses(report), costs(report), system(report)];
    parts.into_iter().filter(|part| !part.is_empty()).map(|part| part + "\n").collect()
}

fn responses(report: &Report) -> String {
    let row = |actor: &ActorMargins| {
        let times = actor.response.map(|times| [times.mean, times.p50, times.p99, times.p99_9, times.max]);
        let [mean, p50, p99, p99_9, max] = times.map_or([(); 5].map(|()| plain("-")), |times| {
            times.map(|time| match actor.deadline.filter(|deadline| time > *deadline) {
                // Rounding must not hide which side of the deadline a time is on.
                Some(_) => (rounded_time(time, report.is_in_seconds(), f64::ceil), late()),
                None if actor.deadline.is_some_and(|deadline| time * 1.005 > deadline) => {
                    plain(rounded_time(time, report.is_in_seconds(), f64::floor))
                }
                None => plain(rounded_time(time, report.is_in_seconds(), f64::round)),
            })
        });
        let deadline = plain(actor.deadline.map(|deadline| time(deadline, report.is_in_seconds())).unwrap_or_default());
        let missed = match actor.miss_share {
            Some(share) if share > 0.0 => (percent(share, f64::round), late()),
            share => plain(share.map_or("", |_| "0%")),
        };
        // The horizon cuts a few jobs off in any design.
        let unfinished = Some(actor.unfinished as f64 / actor.jobs as f64).filter(|share| *share >= MANY_UNFINISHED);
        let unfinished = plain(unfinished.map(|share| percent(share, f64::round)).unwrap_or_default());
        [plain(&actor.name), mean, p50, p99, p99_9, max, deadline, missed, unfinished]
    };
    let titles = ["response time", "mean", "50%", "99%", "99.9%", "largest", "deadline", "missed", "unfinished"];
    let columns = titles.map(|title| (title, if title == titles[0] { Left } else { Right }));
    lined_up(columns, report.margins().actors.iter().map(row))
}

/// Formats the table of what waits and aborts cost each actor. An actor that has none has no row.
fn costs(report: &Report) -> String {
    let time = |time| rounded_time(time, report.is_in_seconds(), f64::round);
    let row = |actor: &ActorMargins| {
        let wait = |mean: f64| plain(if mean > 0.0 { time(mean) } else { String::new() });
        let a_job = |count: u64| {
            (count > 0).then(|| rounded(count as f64 / (actor.jobs - actor.dropped - actor.expired) as f64, f64::round))
        };
        let Aborts { user, conflict, deadline, .. } = actor.aborts;
        let causes = [(conflict, "conflict"), (deadline, "deadline"), (user, "user")].into_iter();
        let aborts: Vec<_> = causes.filter_map(|(count, cause)| Some(format!("{} {cause}", a_job(count)?))).collect();
        let oldest = actor.oldest_reads.iter().max_by(|a, b| a.age.total_cmp(&b.age));
        [
            plain(&actor.name),
            wait(actor.lock_wait.mean),
            wait(actor.cpu_wait.mean),
            wait(actor.io_wait.mean),
            plain(aborts.join(", ")),
            plain(a_job(actor.retries).unwrap_or_default()),
            plain(oldest.map(|read| format!("{} ({})", time(read.age), read.data)).unwrap_or_default()),
        ]
    };
    let pays = |row: &[Cell; 7]| row[1..].iter().any(|(text, _)| !text.is_empty());
    let columns = [
        ("an average job", Left),
        ("lock wait", Right),
        ("CPU wait", Right),
        ("I/O wait", Right),
        ("aborts", Left),
        ("retries", Right),
        ("oldest read by any", Left),
    ];
    lined_up(columns, report.margins().actors.iter().map(row).filter(pays)).trim_start_matches('\n').into()
}

pub fn system(report: &Report) -> String {
    let margins = report.margins();
    let cpus = match margins.cpu_use {
        Some(share) => format!("CPU use is {}.", percent(share, f64::round)),
        None => format!("On average {} CPUs are busy.", rounded(margins.busy_cpus, f64::round)),
    };
    let pinned = margins.pinned_cpu_use.iter().map(|(number, share)| (format!("CPU {number}"), share));
    let servers = pinned.chain(margins.device_use.iter().map(|(name, share)| (name.clone(), share)));
    let cpus =
        match &servers.map(|(name, share)| format!("{name} {}", percent(*share, f64::round))).collect::<Vec<_>>()[..] {
            [] => cpus,
            busy => format!("{cpus} Busy: {}.", busy.join(", ")),
        };
    let a_run = |Contention { item, conflicts, .. }: &Contention| {
        format!("{item} {}", rounded(*conflicts as f64 / report.runs() as f64, f64::round))
    };
    match &margins.contended.iter().take(ITEMS_SHOWN).map(a_run).collect::<Vec<_>>()[..] {
        [] => format!("{cpus}\n"),
        items => format!("{cpus} Most conflicts in an average run: {}.\n", items.join(", ")),
    }
}

fn late() -> Style {
    AnsiColor::Red.on_default()
}
