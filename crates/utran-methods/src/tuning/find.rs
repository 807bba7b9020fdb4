//! The values of a constant at which a design meets its requirements.

use std::collections::BTreeMap;

use serde::Serialize;
use utran_design::quantity::Quantity;
use utran_graph::as_f64;
use utran_sim::{Check, Verdict};
use utran_source::public::Error;

use super::effort::{Effort, goes_by_proofs};
use super::prober::Prober;
use super::survey::Survey;
use super::{Judgement, Subject, proofs, share_out_confidence};

/// The range is first tried at the ends of this many equal parts.
const PARTS: i128 = 8;

/// What `Loader::find` has found out about the values of one constant.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Search {
    /// The name of the constant or the setting.
    pub name: String,
    /// The distance from one value that could be tried to the next.
    pub step: Value,
    /// The ranges in which everything holds at each value that was tried, from the lowest. Nothing is known of the
    /// values in between.
    pub holding: Vec<Holding>,
    /// Whether the verdict changes at most once. It is false if there are several ranges that hold, or one with a
    /// violation on each side.
    #[serde(rename = "monotonic")]
    pub is_monotonic: bool,
    /// The confidence that all the verdicts of the search are right together.
    pub confidence: f64,
    /// The values that were checked, from the lowest.
    pub probes: Vec<Probe>,
}

/// A number or a time.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Value {
    /// The value as a number, which is in seconds if it has a unit.
    pub number: f64,
    /// The value as a spec writes it.
    pub text: String,
}

/// A range of values at which everything holds.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Holding {
    /// The lowest value of the range.
    pub from: Value,
    /// The highest value of the range.
    pub to: Value,
    /// The nearest lower value at which something is violated. Any between that and `from` are undecided.
    pub violated_below: Option<Value>,
    /// The nearest higher value at which something is violated. Any between `to` and that are undecided.
    pub violated_above: Option<Value>,
    /// Whether each value of the range that was tried is proved. If not, some hold on the strength of random runs.
    #[serde(rename = "proved")]
    pub is_proved: bool,
}

/// One value that was checked.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Probe {
    /// The value of the constant or the setting.
    pub value: Value,
    /// The verdict on all the properties together.
    pub verdict: Verdict,
    /// Whether every property holds by a proof, so that the verdict is a guarantee.
    #[serde(rename = "proved")]
    pub is_proved: bool,
    /// Whether analysis has proved every property about time. The verdict may still hang on others, such as isolation.
    #[serde(rename = "timely")]
    pub is_timely: bool,
    /// The ids of the properties that have that verdict, unless it is that they hold.
    pub because: Vec<String>,
    /// How many runs were made.
    pub runs: u64,
    /// The largest upper end of the intervals of the properties that have no `require`.
    pub bound: Option<f64>,
}

/// The values that a search may try. Their positions go from 0 to `last`.
pub struct Range<'a> {
    pub name: &'a str,
    pub step: Quantity,
    pub last: i128,
    pub value_at: &'a dyn Fn(i128) -> Quantity,
}

impl Value {
    fn of(quantity: Quantity) -> Self {
        Self { number: as_f64(quantity.value), text: quantity.to_string() }
    }
}

impl Search {
    /// Returns `Holds` if some value is shown to work, `Violated` if each that was tried fails, and else `Undecided`.
    pub fn verdict(&self) -> Verdict {
        if !self.holding.is_empty() {
            Verdict::Holds
        } else if self.probes.iter().all(|probe| probe.verdict == Verdict::Violated) {
            Verdict::Violated
        } else {
            Verdict::Undecided
        }
    }
}

/// Looks for where everything holds. `load` gives the variant that has a value.
pub fn find<S: Subject>(
    Range { name, step, last, value_at }: Range,
    load: &dyn Fn(Quantity) -> Result<S, Error>,
    check: &mut Check,
) -> Result<Search, Error> {
    let variants = |position| load(value_at(position));
    let first = variants(0)?;
    let confidence = share_out_confidence(first.design(), check, last + 1)?;
    let ends = Vec::from_iter((0..=PARTS).map(|end| last * end / PARTS));

    let mut survey = Survey::default();
    let mut edges = Vec::new();
    for part in ends.windows(2).filter(|_| goes_by_proofs(first.design(), check)) {
        edges.extend(survey.narrow(&variants, [part[0], part[1]], check)?.into_iter().flatten());
    }
    let mut by_proofs = BTreeMap::new();
    for (&position, in_time) in &survey.positions {
        let variant = variants(position)?;
        let unproved = match survey.is_timely(position) {
            true => proofs::unproved_beside_time(variant.design(), check)?,
            false => in_time.unproved.clone(),
        };
        by_proofs.insert(position, proofs::judgement(variant.design(), &unproved));
    }

    let mut effort = Effort::default();
    effort.has_answer = by_proofs.values().any(|judgement| judgement.is_proved);
    let mut prober = Prober::new(&variants, by_proofs, &mut effort, check);
    // The value next to a proof goes first, since a violation there makes the answer exact.
    for position in edges.iter().chain(&ends) {
        prober.verdict(*position)?;
    }
    let stops = Vec::from_iter(prober.probes.keys().copied());
    for between in stops.windows(2) {
        for verdict in [Verdict::Holds, Verdict::Violated] {
            prober.narrow([between[0], between[1]], verdict)?;
        }
    }

    let probe = |(position, Judgement { verdict, is_proved, because, runs, bound, search: _ })| {
        let is_timely = survey.is_timely(position);
        Probe { value: Value::of(value_at(position)), verdict, is_proved, is_timely, because, runs, bound }
    };
    let probes = Vec::from_iter(prober.probes.into_iter().map(probe));
    let holding = holding(&probes);
    let is_monotonic = match &holding[..] {
        [only] => only.violated_below.is_none() || only.violated_above.is_none(),
        others => others.is_empty(),
    };
    Ok(Search { name: name.into(), step: Value::of(step), holding, is_monotonic, confidence, probes })
}

fn holding(probes: &[Probe]) -> Vec<Holding> {
    let violated = |probe: &&Probe| probe.verdict == Verdict::Violated;
    let mut holding = Vec::new();
    let mut start = 0;
    for alike in probes.chunk_by(|a, b| a.verdict == b.verdict) {
        let end = start + alike.len();
        holding.extend((alike[0].verdict == Verdict::Holds).then(|| Holding {
            from: alike[0].value.clone(),
            to: probes[end - 1].value.clone(),
            violated_below: probes[..start].iter().rfind(violated).map(|probe| probe.value.clone()),
            violated_above: probes[end..].iter().find(violated).map(|probe| probe.value.clone()),
            is_proved: alike.iter().all(|probe| probe.is_proved),
        }));
        start = end;
    }
    holding
}
