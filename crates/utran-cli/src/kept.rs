//! Writing the runs of a check to files, and replaying those.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use utran::worst_case::{KeptRun, Replay};
use utran::{Check, Error, Outcome, Report, Spec, Verdict};
use utran_report::{Document, Invocation, quoted};
use utran_source::Code;

use crate::files::{self, Inputs};
use crate::outputs::Output;
use crate::{Status, arguments, load, outputs, print};

const HINT: &str = "give a run that `utran check --keep` has written, or a folder of them";
pub const NO_RUN: &str = "the worst-case search has found no finite run that shows it";

/// The runs of a check that have been written to a folder.
pub struct Kept {
    folder: PathBuf,
    /// The id of each violated property, with its file if it has a run.
    files: Vec<(String, Option<PathBuf>)>,
}

impl Kept {
    /// Writes a run for each violated property. No file is replaced, since an earlier run is a test too.
    pub fn write(spec: &Spec, report: &Report, folder: &Path, check: Check) -> Result<Self, Error> {
        outputs::create_folder(folder)?;
        let violated = report.outcomes().iter().filter(|outcome| outcome.verdict() == Some(Verdict::Violated));
        let ids = Vec::from_iter(violated.map(Outcome::id));
        let runs = spec.keep(report, &ids, check)?;
        let file = |id: &str| runs.iter().find(|run| run.is_for(id)).map(|run| save(run, folder)).transpose();
        let files = ids.into_iter().map(|id| Ok((id.into(), file(id)?))).collect::<Result<_, Error>>()?;
        Ok(Self { folder: folder.into(), files })
    }

    pub fn add_to<'a>(&self, document: Document<'a>) -> Document<'a> {
        let names = self.files.iter().map(|(id, path)| (id, path.as_deref().map(files::name)));
        document.with_data("kept", &BTreeMap::from_iter(names))
    }

    /// Says what has been kept and what has not, and how to replay it.
    pub fn summary(&self, invocation: &Invocation) -> String {
        let lacking = Vec::from_iter(self.files.iter().filter(|(_, path)| path.is_none()).map(|(id, _)| id.as_str()));
        let replay = format!("utran replay {} {}", invocation.design(), quoted(&files::name(&self.folder)));
        let mut text = match self.files.len() - lacking.len() {
            0 if lacking.is_empty() => "Nothing is violated, so there is no run to keep.\n".into(),
            0 => String::new(),
            count => format!("Kept {}. To replay: {replay}\n", utran_report::counted(count as u64, "run")),
        };
        if !lacking.is_empty() {
            text += &format!("No run is kept for {}: {NO_RUN}.\n", utran_report::some_of(&lacking));
        }
        text
    }
}

/// Writes a run under the first name that is free, unless an earlier file has the same run.
fn save(run: &KeptRun, folder: &Path) -> Result<PathBuf, Error> {
    let is_same = |path: &Path| read(&Inputs::default(), path).is_ok_and(|earlier| earlier == *run);
    outputs::create_beside_others(folder, (run.shows(), "run"), &run.to_string(), is_same)
}

/// Writes a run to a file that the user has named, unless that holds another.
pub fn save_as(run: &KeptRun, output: &Output) -> Result<(), Error> {
    if output.path().is_file() && read(&Inputs::default(), output.path()).is_ok_and(|earlier| earlier != *run) {
        let message = format!("`{}` holds another run", output.path().display());
        return Err(Error::plain(Code::File, message, "give another path, or delete that file"));
    }
    output.save(run.to_string())
}

pub fn read(inputs: &Inputs, path: &Path) -> Result<KeptRun, Error> {
    KeptRun::from_bytes(&files::name(path), inputs.bytes(path, HINT)?)
}

/// Replays the runs in these files and folders. Each result comes with how the command was called for its file.
pub fn replay_files(
    spec: &Spec,
    runs: &[PathBuf],
    invocation: &Invocation,
) -> Result<Vec<(Replay, Invocation)>, Error> {
    let mut paths = Vec::new();
    for path in runs {
        let found = if path.is_dir() { files::listing(path, "run", HINT)? } else { vec![path.clone()] };
        if found.is_empty() {
            return Err(Error::plain(Code::File, format!("`{}` has no .run file", path.display()), HINT));
        }
        paths.extend(found);
    }
    let runs = paths.iter().map(|path| read(&Inputs::default(), path)).collect::<Result<Vec<_>, _>>()?;
    let for_run = |path: &PathBuf| Invocation { kept_run: Some(files::name(path)), ..invocation.clone() };
    Ok(spec.replay(&runs)?.into_iter().zip(paths.iter().map(for_run)).collect())
}

pub fn replay(arguments::Replay { input, runs }: &arguments::Replay, json: bool) -> Result<Status, Error> {
    let spec = load(&Inputs::default(), input, json)?;
    let invocation = Invocation::of(&input.source.file, &input.source.patterns, &input.set, input.horizon.as_deref());
    let replays = replay_files(&spec, runs, &invocation)?;
    match json {
        true => print(Document::new(spec.warnings()).with("system", spec.name()).with_replays(&replays)),
        false => print(utran_report::replays(&replays, spec.is_in_seconds())),
    }?;
    Ok(if replays.iter().any(|(replay, _)| !replay.violations.is_empty()) {
        Status::Violated
    } else if replays.iter().all(|(replay, _)| replay.applies) {
        Status::Success
    } else {
        Status::Undecided
    })
}
