//! The command as it was given, for the commands that a report offers.

use utran_report::{Invocation, quoted};

use crate::arguments::{Effort, Input, Precision};

pub fn invocation(Input { source, set, horizon }: &Input, effort: &Effort, precision: &Precision) -> Invocation {
    let folders = source.patterns.iter().map(|folder| folder.display().to_string());
    let settings = set.iter().map(|(name, value)| (name.clone(), flags("set", [format!("{name}={value}")])));
    let input = [quoted(&source.file.display().to_string()), flags("patterns", folders), flags("horizon", horizon)];
    let confidence = effort.confidence.map(|share| format!("{}%", (share * 1e14).round() / 1e12));
    let seed = Some(effort.seed).filter(|seed| *seed != 1);
    let runs = [flags("runs", effort.runs), flags("max-runs", effort.max_runs), flags("width", precision.width)];
    Invocation {
        input: input.concat(),
        settings: settings.collect(),
        effort: [
            flags("method", effort.method.map(|it| it.word())),
            runs.concat(),
            flags("seed", seed),
            flags("confidence", confidence),
        ]
        .concat(),
    }
}

pub fn flags(name: &str, values: impl IntoIterator<Item = impl ToString>) -> String {
    values.into_iter().map(|value| format!(" --{name} {}", quoted(&value.to_string()))).collect()
}
