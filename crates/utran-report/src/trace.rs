//! One run of a network, move by move.

use utran_smc::trace::{Move, Sequel, Trace};

use crate::columns::Align::{Left, Right};
use crate::columns::{BOLD, lined_up, plain};
use crate::number::{grouped, instant};
use crate::place;

/// Formats a run of a network, with ANSI styles. The moves that the first move of a step brings about have no number
/// and no time of their own.
pub fn trace(name: &str, seed: u64, trace: &Trace) -> String {
    format!("{BOLD}{name}{BOLD:#}: run {}, seed {seed}\n\n{}", grouped(trace.run()), steps(trace))
}

pub fn steps(trace: &Trace) -> String {
    let after = match (trace.sequel(), trace.end()) {
        (Some(Sequel::RepeatsFrom(step)), _) => {
            format!("The steps from {} on can be taken again and again.\n", grouped(step))
        }
        (Some(Sequel::Waits), _) => "Then it can wait for ever.\n".into(),
        (Some(_), _) => "Then it can be stuck.\n".into(),
        (None, Some(end)) => format!("That shows it, at time {end}.\n"),
        (None, None) if trace.is_complete() => String::new(),
        (None, None) => "\nThe run was stopped here.\n".into(),
    };
    let moves = trace.moves();
    let Some(last) = moves.last() else { return format!("No step is taken.\n{after}") };
    let row = |(nth, taken): (usize, &Move)| {
        let own = |text: String| plain(if nth == 0 { text } else { String::new() });
        [
            own(grouped(taken.step())),
            own(instant(taken.time(), last.time() / 1000.0, false)),
            plain(taken.process()),
            plain(format!("{} -> {}", taken.from(), taken.to())),
            plain(taken.sync().unwrap_or_default()),
            plain(place::in_column(taken.file(), taken.line())),
        ]
    };
    let rows = moves.chunk_by(|a, b| a.step() == b.step()).flat_map(|step| step.iter().enumerate().map(row));
    let columns = [("step", Right), ("time", Left), ("process", Left), ("edge", Left), ("sync", Left), ("line", Right)];
    let before =
        if moves[0].step() > 1 { "Only the last steps are shown; a smaller bound shows earlier ones.\n\n" } else { "" };
    format!("{before}{}{after}", lined_up(columns, rows))
}
