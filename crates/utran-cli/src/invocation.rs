//! The command as it was given, for the commands that a report offers.

use utran_report::{Invocation, flags};

use crate::arguments::{Effort, Input, Precision};

pub fn invocation(Input { source, set, horizon }: &Input, effort: &Effort, precision: &Precision) -> Invocation {
    let confidence = effort.confidence.map(|share| format!("{}%", (share * 1e14).round() / 1e12));
    let seed = Some(effort.seed).filter(|seed| *seed != 1);
    let runs = [flags("runs", effort.runs), flags("max-runs", effort.max_runs), flags("width", precision.width)];
    Invocation {
        effort: [
            flags("method", effort.method.map(|it| it.word())),
            runs.concat(),
            flags("seed", seed),
            flags("confidence", confidence),
        ]
        .concat(),
        ..Invocation::of(&source.file, &source.patterns, set, horizon.as_deref())
    }
}
