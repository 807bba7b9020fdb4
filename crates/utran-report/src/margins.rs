//! The statistics of the runs: response times, waits, aborts and loads.

use anstyle::{AnsiColor, Style};
use utran::Report;
use utran::margins::{Aborts, ActorMargins, Contention};

use crate::columns::Align::{Left, Right};
use crate::columns::{Cell, Table, plain};
use crate::number::{grouped, percent, rounded, rounded_time};

const ITEMS_SHOWN: usize = 3;
const MANY_UNFINISHED: f64 = 0.2;

pub const RESPONSE_TITLES: [&str; 6] = ["mean", "50%", "99%", "99.9%", "missed", "unfinished"];

/// Formats an actor's figures under [`RESPONSE_TITLES`].
pub fn responses(actor: &ActorMargins, report: &Report) -> [Cell; 6] {
    let times = actor.response.map(|times| [times.mean, times.p50, times.p99, times.p99_9]);
    let [mean, p50, p99, p99_9] =
        times.map_or([(); 4].map(|()| plain("-")), |times| times.map(|time| seen_time(time, actor.deadline, report)));
    let missed = match actor.miss_share {
        Some(share) if share > 0.0 => (percent(share, f64::round), late()),
        share => plain(share.map_or("", |_| "0%")),
    };
    // The horizon cuts a few jobs off in any design.
    let unfinished = Some(actor.unfinished as f64 / actor.jobs as f64).filter(|share| *share >= MANY_UNFINISHED);
    [mean, p50, p99, p99_9, missed, plain(unfinished.map(|share| percent(share, f64::round)).unwrap_or_default())]
}

/// Formats a time of the runs. Rounding does not hide which side of the limit it is on.
pub fn seen_time(time: f64, limit: Option<f64>, report: &Report) -> Cell {
    let rounded = |round| rounded_time(time, report.is_in_seconds(), round);
    match limit {
        Some(limit) if time > limit => (rounded(f64::ceil), late()),
        Some(limit) if time * 1.005 > limit => plain(rounded(f64::floor)),
        Some(_) | None => plain(rounded(f64::round)),
    }
}

/// Formats the table of what waits and aborts cost the first `most` of the actors that have any.
pub fn costs<'a>(actors: impl Iterator<Item = &'a ActorMargins>, report: &Report, most: usize) -> String {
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
    let mut rows = actors.map(row).filter(pays).map(Vec::from);
    let table = Table { columns: columns.into(), rows: rows.by_ref().take(most).collect() }.text();
    match rows.count() {
        0 => table,
        more => format!("{table}and {} more\n", grouped(more as u64)),
    }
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

pub fn late() -> Style {
    AnsiColor::Red.on_default()
}
