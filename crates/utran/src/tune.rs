//! The values of a constant at which a design meets its requirements, and how much its actors' times could grow.

use std::collections::BTreeMap;

use serde::Serialize;
use utran_design::quantity::Quantity;
use utran_graph::{Duration, Graph, Number, Time, as_f64};
use utran_methods::exhaustive::BUDGET;
use utran_methods::statistical::{self, Aim};
use utran_source::Code;

use crate::check::{self, ensure_no_checkpoints};
use crate::grid::Grid;
use crate::{Check, Error, Loader, Spec, Verdict};

/// The range is first tried at the ends of this many equal parts.
const PARTS: i128 = 8;
const MOST_PERCENT: i128 = 1_000;
const MAX_VALUES: i128 = 1_000_000;
/// Once this many searches in a row have used up their budget, the next get only a fraction of it.
const SEARCHES_IN_VAIN: u32 = 2;
const FRACTION_OF_BUDGET: u64 = 16;

/// What [`Loader::find`] has found out about the values of one constant.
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
}

/// One value that was checked.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Probe {
    /// The value of the constant or the setting.
    pub value: Value,
    /// The verdict on all the properties together.
    pub verdict: Verdict,
    /// The ids of the properties that have that verdict, unless it is that they hold.
    pub because: Vec<String>,
    /// How many runs were made.
    pub runs: u64,
    /// The largest upper end of the intervals of the properties that have no `require`.
    pub bound: Option<f64>,
}

/// What [`Spec::slack`] has found out about how much the actors' times could grow.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Slacks {
    /// The slack of each actor that uses a CPU, in the order of the spec.
    pub actors: Vec<Slack>,
    /// The confidence that all the verdicts behind these figures are right together.
    pub confidence: f64,
    /// Where everything holds, no event that has no `require` is more likely than this.
    pub bound: Option<f64>,
}

/// By what factor the CPU times of one actor could grow, while the others stay as they are. The factors that can be
/// tried are the hundredths up to 10.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Slack {
    /// The actor's name, as the spec gives it.
    pub actor: String,
    /// The largest factor at which everything is shown to hold.
    pub factor: Option<f64>,
    /// The smallest factor at which something is shown to be violated. Any between `factor` and this are undecided.
    pub violated_at: Option<f64>,
    /// The ids of the properties that do not hold at the next factor after `factor`, if there is a next.
    pub limited_by: Vec<String>,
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

impl Slacks {
    /// Says whether there is an actor for which no factor is shown to hold, though one might.
    pub fn is_undecided(&self) -> bool {
        self.actors.iter().any(|slack| slack.factor.is_none() && slack.is_undecided())
    }
}

impl Slack {
    /// Says whether a larger factor might hold too, since it has been neither shown nor refuted.
    pub fn is_undecided(&self) -> bool {
        let next = self.factor.unwrap_or(0.0) + 0.015;
        !self.limited_by.is_empty() && self.violated_at.is_none_or(|violated| violated > next)
    }
}

/// Gives the value at a position of a search, and the spec that has that value.
type Variants<'a> = &'a dyn Fn(i128) -> Result<(Quantity, Spec), Error>;

/// Checks designs by their positions, each at most once.
struct Prober<'a, 'b> {
    design: Variants<'a>,
    check: &'a mut Check<'b>,
    probes: BTreeMap<i128, Probe>,
    /// How many of the last searches have used up their budget.
    searches_in_vain: &'a mut u32,
}

impl Loader {
    /// Looks for where everything holds as a constant goes through a range such as `1ms..100ms`, or `1..64:1` with a
    /// step. It tries nine values, and narrows down each change between two of them.
    ///
    /// The check's confidence is that of the whole search. To cancel it is an error.
    pub fn find(&self, bytes: impl AsRef<[u8]>, name: &str, range: &str, mut check: Check) -> Result<Search, Error> {
        let load =
            |value: Quantity| self.clone().set(name, value.to_string()).load(bytes.as_ref()).map(|spec| (value, spec));
        let mut grid = Grid::parse(range)?;
        let (_, first) = load(grid.at(0))?;
        if !range.contains(':') && !grid.low.has_unit && grid.step < 1.into() && load(grid.at(1)).is_err() {
            grid = Grid::parse(&format!("{range}:1"))?;
        }
        if grid.last() >= MAX_VALUES {
            return Err(Error::plain(
                Code::Limit,
                format!("`{range}` has over {MAX_VALUES} values"),
                "take larger steps",
            ));
        }
        let confidence = share_out_confidence(&first, &mut check, grid.last() + 1)?;
        let design = |position| load(grid.at(position));
        let mut prober =
            Prober { design: &design, check: &mut check, probes: BTreeMap::new(), searches_in_vain: &mut 0 };
        for part in 0..PARTS {
            let [low, high] = [part, part + 1].map(|end| grid.last() * end / PARTS);
            for verdict in [Verdict::Holds, Verdict::Violated] {
                prober.narrow(low, high, verdict)?;
            }
        }
        let probes: Vec<_> = prober.probes.into_values().collect();
        let holding = holding(&probes);
        let is_monotonic = match &holding[..] {
            [only] => only.violated_below.is_none() || only.violated_above.is_none(),
            others => others.is_empty(),
        };
        let step = Value::of(Quantity { value: grid.step, ..grid.low });
        Ok(Search { name: name.into(), step, holding, is_monotonic, confidence, probes })
    }
}

impl Spec {
    /// Finds the factor by which each actor's CPU times could grow, by bisection.
    ///
    /// Shorter times can be worse than longer ones, so a factor that is proved is checked once more with every time
    /// from the spec's own up to it, and is lowered if one of those breaks the design.
    ///
    /// The check's confidence is that of all the figures together. To cancel it is an error.
    pub fn slack(&self, mut check: Check) -> Result<Slacks, Error> {
        let confidence = share_out_confidence(self, &mut check, MOST_PERCENT * self.design.graph.actors.len() as i128)?;
        let mut actors = Vec::new();
        let mut bound = None::<f64>;
        let mut searches_in_vain = 0;
        for (id, actor) in self.design.graph.actors.iter_enumerated().filter(|(_, actor)| actor.uses_a_cpu()) {
            let design = |change: fn(&Duration, Number) -> Option<Duration>| {
                move |percent| {
                    let factor = Number::new(percent, 100);
                    let mut graph = Graph::clone(&self.design.graph);
                    graph.actors[id].change_cpu_times(&|time| change(time, factor));
                    Ok((
                        Quantity { value: factor, has_unit: false },
                        Self { design: self.design.with_graph(graph), ..self.clone() },
                    ))
                }
            };
            let scaled = design(scaled);
            let widened = design(widened);
            let searches_in_vain = &mut searches_in_vain;
            let mut prober = Prober { design: &scaled, check: &mut check, probes: BTreeMap::new(), searches_in_vain };
            prober.bisect_growth()?;
            prober.heed_anomalies(&widened)?;
            let probes: Vec<_> = prober.probes.into_values().collect();
            let holding = probes.iter().take_while(|probe| probe.verdict == Verdict::Holds).count();
            bound = probes[..holding].iter().filter_map(|probe| probe.bound).chain(bound).reduce(f64::max);
            let violated = probes.iter().find(|probe| probe.verdict == Verdict::Violated);
            actors.push(Slack {
                actor: actor.name.clone(),
                factor: probes[..holding].last().map(|probe| probe.value.number),
                violated_at: violated.map(|probe| probe.value.number),
                limited_by: probes.get(holding).map(|probe| probe.because.clone()).unwrap_or_default(),
            });
        }
        Ok(Slacks { actors, confidence, bound })
    }
}

/// Returns the time multiplied by the factor, which is so small that it cannot overflow.
fn scaled(time: &Duration, factor: Number) -> Option<Duration> {
    time.transformed(Time::default(), factor, Some)
}

/// Returns the range of every time from the shortest as it is to the longest as it would be.
fn widened(time: &Duration, factor: Number) -> Option<Duration> {
    Some(Duration::Uniform { low: time.shortest(), high: time.longest()? * factor })
}

/// Divides the risk of a wrong verdict among the probes (a Bonferroni correction).
///
/// Every probe has the same runs, so which are made depends on those. The risk is therefore shared among all the
/// verdicts that could be asked for, and not only those that are. Returns the confidence of the whole.
fn share_out_confidence(spec: &Spec, check: &mut Check, designs: i128) -> Result<f64, Error> {
    ensure_no_checkpoints(check)?;
    let confidence = statistical::demand(&spec.design, check)?.confidence;
    let verdicts = designs as f64 * spec.design.graph.properties().len() as f64;
    check.settings.confidence = Some(1.0 - (1.0 - confidence) / verdicts);
    Ok(confidence)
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
        }));
        start = end;
    }
    holding
}

impl<'a> Prober<'a, '_> {
    /// Finds the last percentage that holds and the first that is violated, going out from the design as it is.
    fn bisect_growth(&mut self) -> Result<(), Error> {
        let below = (1, 100);
        let above = (100, MOST_PERCENT);
        let as_it_is = self.verdict(100)?;
        let (low, high) = if as_it_is == Verdict::Holds { above } else { below };
        self.narrow(low, high, Verdict::Holds)?;
        let (low, high) = if as_it_is == Verdict::Violated { below } else { above };
        self.narrow(low, high, Verdict::Violated)
    }

    /// If some mixture of times below the largest proved growth breaks the design, it bisects again with the designs
    /// that have all such mixtures. Each of those includes the ones before it, so nothing lies between them.
    fn heed_anomalies(&mut self, widened: Variants<'a>) -> Result<(), Error> {
        let holding = self.probes.iter().take_while(|(_, probe)| probe.verdict == Verdict::Holds).last();
        let Some((&most, _)) = holding.filter(|(percent, probe)| **percent > 100 && probe.bound == Some(0.0)) else {
            return Ok(());
        };
        let scaled = std::mem::take(&mut self.probes);
        self.design = widened;
        if self.verdict(most)? != Verdict::Violated {
            self.probes = scaled;
            return Ok(());
        }
        self.probes.extend(scaled.into_iter().filter(|(percent, _)| *percent == 100));
        self.narrow(100, most, Verdict::Holds)?;
        self.narrow(100, most, Verdict::Violated)
    }

    /// If just one of the two has the verdict, goes on until two neighbours differ so.
    fn narrow(&mut self, mut low: i128, mut high: i128, verdict: Verdict) -> Result<(), Error> {
        let at_low = self.verdict(low)? == verdict;
        if at_low == (self.verdict(high)? == verdict) {
            return Ok(());
        }
        while high - low > 1 {
            let middle = low.midpoint(high);
            *(if (self.verdict(middle)? == verdict) == at_low { &mut low } else { &mut high }) = middle;
        }
        Ok(())
    }

    fn verdict(&mut self, position: i128) -> Result<Verdict, Error> {
        if let Some(known) = self.probes.get(&position) {
            return Ok(known.verdict);
        }
        let (value, spec) = (self.design)(position)?;
        let budget = if *self.searches_in_vain < SEARCHES_IN_VAIN { BUDGET } else { BUDGET / FRACTION_OF_BUDGET };
        let report = check::run(&spec, Aim::Probe, budget, self.check)?;
        if report.proof.is_some() {
            *self.searches_in_vain = if report.is_over_budget { *self.searches_in_vain + 1 } else { 0 };
        }
        if self.check.settings.cancel.is_cancelled() {
            return Err(Error::plain(
                Code::Cancelled,
                "the search was stopped before it had an answer",
                "give it more time, or fewer runs",
            ));
        }
        let verdict = report.verdict();
        let because =
            report.outcomes.iter().filter(|outcome| verdict != Verdict::Holds && outcome.verdict() == Some(verdict));
        let unrequired =
            report.outcomes.iter().filter(|outcome| outcome.verdict().is_some() && outcome.tolerance().is_none());
        let bound = unrequired.map(|outcome| outcome.high()).reduce(f64::max);
        let because = because.map(|outcome| outcome.id().into()).collect();
        self.probes.insert(position, Probe { value: Value::of(value), verdict, because, runs: report.runs, bound });
        Ok(verdict)
    }
}
