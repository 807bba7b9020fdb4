//! One design with several values of its constants and settings, side by side.

use utran_methods::evidence::Standard;
use utran_methods::exhaustive::BUDGET;
use utran_methods::statistical::Aim;
use utran_methods::tuning::effort::{Depth, Effort, with_few_runs};
use utran_methods::tuning::{Searched, count_isolation};
use utran_source::Code;

use crate::case::Case;
use crate::check::{self, ensure_no_checkpoints};
use crate::grid::Grid;
use crate::{Check, Error, Loader, Method, Report, Spec};

const MAX_POINTS: usize = 10_000;

/// What [`Loader::sweep`] varies. Each value of each name is tried with each of the others.
///
/// ```
/// use utran::{Check, Loader, Sweep, Verdict};
///
/// let text = "transaction T { copies 2  deadline 3  begin  compute takes 2  commit }";
/// let points = Loader::new("t.utran").sweep(text, &Sweep::new().vary("cpus", "1,2"), Check::new().runs(100))?;
/// let verdicts = points.into_iter().map(|point| Ok(point.report?.verdict()));
/// assert_eq!(verdicts.collect::<Result<Vec<_>, utran::Error>>()?, [Verdict::Violated, Verdict::Holds]);
/// # Ok::<(), utran::Error>(())
/// ```
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Sweep(Vec<(String, Option<String>)>);

/// One combination of values, with the result of checking it.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Point {
    /// Each name with its value, in the order of the sweep.
    pub settings: Vec<(String, String)>,
    /// The result of the check. It is an error if the design makes no sense with these values, such as ceilings
    /// without fixed priorities. The error has the code `cancelled` if the sweep was stopped before it got here.
    pub report: Result<Report, Error>,
}

impl Point {
    /// Says whether the check of this point has ended, and the sweep was not stopped before.
    pub fn is_complete(&self) -> bool {
        self.report.as_ref().map_or_else(|error| !error.has(Code::Cancelled), Report::is_complete)
    }
}

impl Sweep {
    /// Makes a sweep that varies nothing yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Varies a constant, or a setting of the database. The values are a list like `1,2,4`, or a range with its step
    /// like `1ms..9ms:2ms`.
    pub fn vary(mut self, name: impl Into<String>, values: impl Into<String>) -> Self {
        self.0.push((name.into(), Some(values.into())));
        self
    }

    /// Tries every word that a setting of the database takes, such as all the protocols for `concurrency`.
    pub fn vary_all(mut self, setting: impl Into<String>) -> Self {
        self.0.push((setting.into(), None));
        self
    }

    fn combinations(&self, spec: &Spec) -> Result<Vec<Vec<(String, String)>>, Error> {
        let mut combinations = vec![Vec::new()];
        for (name, values) in &self.0 {
            let values = values.as_ref().map_or_else(|| words(spec, name), |values| listed(values))?;
            if combinations[0].iter().any(|(earlier, _)| earlier == name) {
                return Err(Error::plain(
                    Code::Usage,
                    format!("`{name}` is varied twice"),
                    "put its values into one list",
                ));
            } else if combinations.len() * values.len() > MAX_POINTS {
                return Err(too_many());
            }
            let longer = combinations.iter().flat_map(|earlier: &Vec<_>| {
                values.iter().map(|value| [&earlier[..], &[(name.clone(), value.clone())]].concat())
            });
            combinations = longer.collect();
        }
        Ok(combinations)
    }
}

impl Loader {
    /// Checks each combination with the same seed, so that the differences owe little to chance.
    ///
    /// There is a point for each. It is an error if none can be checked.
    ///
    /// Unless the check names a method or a number of runs, a large design gets its proofs and only a brief look for
    /// violations. With [`Method::Analytic`], isolation is proved by counting where that comes at once.
    pub fn sweep(&self, bytes: impl AsRef<[u8]>, sweep: &Sweep, mut check: Check) -> Result<Vec<Point>, Error> {
        ensure_no_checkpoints(&check)?;
        let bytes = bytes.as_ref();
        let mut points = Vec::new();
        let mut effort = Effort::default();
        for settings in sweep.combinations(&self.load(bytes)?)? {
            let loader = settings.iter().fold(self.clone(), |loader, (name, value)| loader.set(name, value));
            let report = match check.settings.cancel.is_cancelled() && !points.is_empty() {
                true => Err(Error::plain(Code::Cancelled, "the sweep was stopped before this", "give it more time")),
                false => loader.load(bytes).and_then(|spec| check_variant(&spec, &mut effort, &mut check)),
            };
            if let Some(error) = report.as_ref().err().filter(|error| error.has(Code::Cluster)) {
                return Err(error.clone());
            }
            points.push(Point { report, settings });
        }
        let stepless = points[0].settings.iter().find(|(_, value)| value.contains("..") && !value.contains('('));
        match (&points[0].report, stepless) {
            _ if points.iter().any(|point| point.report.is_ok()) => Ok(points),
            (_, Some((name, range))) => Err(Error::plain(
                Code::Usage,
                format!("`{name}` cannot be `{range}`"),
                "to go through a range, add its step, like `1..9:2`",
            )),
            (report, None) => report.clone().map(|_| Vec::new()),
        }
    }
}

/// Checks one of many variants, as thoroughly as its size allows.
pub(crate) fn check_variant(spec: &Spec, effort: &mut Effort, check: &mut Check) -> Result<Report, Error> {
    let depth = effort.depth(&spec.design, check);
    let report = match depth {
        Depth::Proofs => prove(spec, check),
        Depth::Brief(budget) => with_few_runs(check, |check| check::run(spec, Aim::Report, budget, check)),
        Depth::Full => check::run(spec, Aim::Report, BUDGET, check),
    }?;
    effort.learn(depth, report.verdict(), searched(&report));
    Ok(report)
}

pub(crate) fn searched(report: &Report) -> Searched {
    match report.proof {
        None => Searched::NotAtAll,
        Some(_) if report.is_over_budget => Searched::OverBudget,
        Some(_) => Searched::WithinBudget,
    }
}

/// Checks a design by analysis, and its isolation by counting.
fn prove(spec: &Spec, check: &mut Check) -> Result<Report, Error> {
    let design = &spec.design;
    let asked = check.settings.method.replace(Method::Analytic);
    let report = check::run(spec, Aim::Report, BUDGET, check);
    check.settings.method = asked;
    let mut report = report?;
    let properties = design.graph.properties();
    if asked != Some(Method::Analytic) {
        // A default check has no properties about recovery, and these come last.
        report.outcomes.truncate(properties.len());
    }
    for (position, evidence) in count_isolation(design, check)? {
        let Some((event, property)) = properties.get_index(position) else { continue };
        let standard = Standard::of(&design.graph, event, property, false);
        let mut case = Case::new(Some(event.clone()), property.clone(), standard);
        case.evidence.push(evidence);
        report.outcomes[position] = case.outcome(Method::Analytic, design, report.seed);
    }
    Ok(report)
}

fn too_many() -> Error {
    Error::plain(Code::Limit, format!("a sweep has at most {MAX_POINTS} combinations"), "take larger steps")
}

fn words(spec: &Spec, setting: &str) -> Result<Vec<String>, Error> {
    let protocols = spec.design.library.protocols();
    let words = utran_syntax::words_of(setting, &protocols).ok_or_else(|| {
        Error::plain(Code::Usage, format!("`{setting}` has no values"), format!("list them, like `{setting}=1,2,4`"))
    })?;
    Ok(words.iter().map(|word| (*word).into()).collect())
}

/// Splits a list of values, and spells out its ranges. A comma between brackets is a part of its value.
fn listed(values: &str) -> Result<Vec<String>, Error> {
    let mut depth = 0;
    let mut all = Vec::new();
    let parts = values.split(|char| {
        depth += i32::from(char == '(') - i32::from(char == ')');
        char == ',' && depth == 0
    });
    for part in parts.map(str::trim) {
        if part.contains(':') && !part.contains('"') {
            let grid = Grid::parse(part)?;
            if grid.last_whole() >= MAX_POINTS as i128 {
                return Err(too_many());
            }
            all.extend((0..=grid.last_whole()).map(|position| grid.at(position).to_string()));
        } else {
            all.push(part.into());
        }
    }
    Ok(all)
}
