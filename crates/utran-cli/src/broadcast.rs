//! `utran check`, for a broadcast protocol.

use std::time::Instant;

use utran::{CancelToken, Error, Verdict};
use utran_cover::{Algorithm, Notation, Protocol};
use utran_report::{Document, broadcast as report};
use utran_source::Code;

use crate::arguments::{self, Check, Method, first_given};
use crate::files::Inputs;
use crate::job::with_means;
use crate::{Status, files, print, show, status};

pub fn check(arguments: &Check, json: bool) -> Result<Status, Error> {
    let Check {
        input,
        effort,
        precision,
        checkpoint,
        scheduler,
        report: page,
        junit,
        keep,
        sql,
        algorithm,
        no_invariants,
        why,
        all: _,
    } = arguments;
    let foreign = first_given([
        ("patterns", !input.source.patterns.is_empty()),
        ("horizon", input.horizon.is_some()),
        ("runs", effort.runs.is_some()),
        ("max-runs", effort.max_runs.is_some()),
        ("confidence", effort.confidence.is_some()),
        ("method statistical", effort.method == Some(Method::Statistical)),
        ("method exhaustive", effort.method == Some(Method::Exhaustive)),
        ("method analytic", effort.method == Some(Method::Analytic)),
        ("method worst-case", effort.method == Some(Method::WorstCase)),
        ("disk", effort.means.disk.is_some()),
        ("lossy", effort.means.lossy),
        ("width", precision.width.is_some()),
        ("why", !why.is_empty()),
        ("checkpoint", checkpoint.is_some()),
        ("scheduler", scheduler.is_some()),
        ("report", page.is_some()),
        ("junit", junit.is_some()),
        ("keep", keep.is_some()),
        ("sql", sql.is_some()),
    ]);
    if let Some(flag) = foreign {
        return Err(Error::plain(Code::Usage, format!("`--{flag}` is not for broadcast protocols"), "leave it out"));
    }
    let notation =
        if files::has_extension(&input.source.file, "spec") { Notation::Counters } else { Notation::Process };
    let name = files::name(&input.source.file);
    let bytes = Inputs::default().bytes(&input.source.file, "give the path of a protocol")?;
    let Protocol { system, goals, warnings } = Protocol::read(&name, &bytes, notation, &input.set)?;
    if !json {
        show(&warnings);
    }
    let algorithm = match algorithm.map_or_else(|| Algorithm::for_shape_of(&system), Algorithm::from) {
        Algorithm::Backward { .. } => Algorithm::Backward { uses_invariants: !no_invariants },
        symbolic => symbolic,
    };
    let verdicts = with_means(&effort.means, Instant::now(), &CancelToken::new()).searching(u64::MAX, |it| {
        Ok(Vec::from_iter(goals.iter().map(|goal| (goal, algorithm.decide(&system, goal, it.limits)))))
    })?;
    match json {
        true => print(report::json(Document::new(&warnings), &system, algorithm, &verdicts))?,
        false => print(report::table(&name, &system, algorithm, &verdicts))?,
    }
    let is_given = |wanted: &Verdict| verdicts.iter().any(|(_, verdict)| report::plain_verdict(verdict) == *wanted);
    Ok(status([Verdict::Violated, Verdict::Undecided].into_iter().find(is_given).unwrap_or(Verdict::Holds)))
}

impl From<arguments::Algorithm> for Algorithm {
    fn from(algorithm: arguments::Algorithm) -> Self {
        match algorithm {
            arguments::Algorithm::Backward => Self::BACKWARD,
            arguments::Algorithm::Bdd => Self::SYMBOLIC,
        }
    }
}
