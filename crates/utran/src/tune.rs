//! The values of a constant at which a design meets its requirements, how much its actors' times could grow, and the
//! priorities that suit it.

use serde::Serialize;
use utran_design::Design;
use utran_design::quantity::Quantity;
use utran_graph::Graph;
use utran_methods::statistical::Aim;
use utran_methods::tuning::effort::Effort;
pub use utran_methods::tuning::find::{Holding, Probe, Search, Value};
use utran_methods::tuning::find::{Range, find};
pub use utran_methods::tuning::slack::{Slack, Slacks};
use utran_methods::tuning::{Judgement, Subject, ensure_not_stopped, priorities, slack};
use utran_source::Code;

use crate::check::{self, ensure_no_checkpoints};
use crate::grid::Grid;
use crate::sweep::{check_variant, searched};
use crate::{Check, Error, Loader, Report, Spec, Verdict};

const MAX_VALUES: i128 = 1_000_000;

/// The priorities that [`Loader::assign_priorities`] has found, with the check of the design that has them.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Priorities {
    /// The priority of each actor, from the most urgent.
    pub actors: Vec<Priority>,
    /// The transactions in sequences, and the compensations, whose own `priority` has to be removed.
    pub removed: Vec<String>,
    /// Whether these are the spec's own priorities. They stay if analysis proves them, and no order that was tried.
    #[serde(rename = "kept")]
    pub are_kept: bool,
    /// Whether the check has proved every property.
    #[serde(rename = "proved")]
    pub is_proved: bool,
    /// The spec with these priorities, as `.utran` text.
    pub text: String,
    /// The check of that text.
    #[serde(skip)]
    pub report: Report,
}

/// The priority of one actor.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Priority {
    /// The actor's name, as the spec gives it.
    pub actor: String,
    /// A larger number is more urgent. Where the spec's own priorities are kept, it is the actor's lowest.
    pub priority: i64,
}

impl Priorities {
    /// Returns `Holds` if the design holds with these priorities, and else `Undecided`, since others might do.
    pub fn verdict(&self) -> Verdict {
        if self.report.verdict() == Verdict::Holds { Verdict::Holds } else { Verdict::Undecided }
    }
}

/// A spec as the searches see it.
struct Variant(Spec);

impl Loader {
    /// Looks for where everything holds as a constant goes through a range such as `1ms..100ms`, or `1..64:1` with a
    /// step. It tries nine values, and narrows down each change between two of them, first by proofs alone.
    ///
    /// The check's confidence is that of the whole search. To cancel it is an error.
    pub fn find(&self, bytes: impl AsRef<[u8]>, name: &str, range: &str, mut check: Check) -> Result<Search, Error> {
        let load = |value: Quantity| self.clone().set(name, value.to_string()).load(bytes.as_ref()).map(Variant);
        let mut grid = Grid::parse(range)?;
        load(grid.at(0))?;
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
        ensure_no_checkpoints(&check)?;
        let step = Quantity { value: grid.step, ..grid.low };
        find(Range { name, step, last: grid.last(), value_at: &|position| grid.at(position) }, &load, &mut check)
    }

    /// Looks for a fixed priority for each actor with which analysis proves the design. It then writes those into the
    /// spec's text, and checks that. If it finds none that are proved, it gives the best that it has tried.
    ///
    /// It is an error if the design's `scheduling` is not `fixed_priority`, if a transaction or a sequence stands in
    /// an included file or a table of tasks, or if the check is cancelled.
    ///
    /// ```
    /// let text = "database { preemption full }
    ///     transaction A { period 100  deadline 110  begin  compute takes 52  commit }
    ///     transaction B { period 140  deadline 154  begin  compute takes 52  commit }";
    /// let found = utran::Loader::new("t.utran").assign_priorities(text, utran::Check::new())?;
    /// assert!(found.is_proved && found.actors[0].actor == "B");
    /// # Ok::<(), utran::Error>(())
    /// ```
    pub fn assign_priorities(&self, bytes: impl AsRef<[u8]>, mut check: Check) -> Result<Priorities, Error> {
        ensure_no_checkpoints(&check)?;
        let spec = self.load(bytes)?;
        ensure_routines_are_in_the_spec(&spec.design)?;
        let chosen = priorities::assign(&spec.design, &mut check)?;
        let mut checked = |chosen: Option<Vec<(String, i64)>>| {
            let (text, removed) = match &chosen {
                Some(chosen) => utran_syntax::with_priorities(spec.to_text(), chosen),
                None => (spec.to_text().to_owned(), Vec::new()),
            };
            let changed = chosen.as_ref().map(|_| self.load(&text)).transpose()?;
            let report = check_variant(changed.as_ref().unwrap_or(&spec), &mut Effort::default(), &mut check)?;
            ensure_not_stopped(&check)?;
            let actors = chosen.unwrap_or_else(|| priorities::as_given(&spec.design));
            let actors = actors.into_iter().map(|(actor, priority)| Priority { actor, priority }).collect();
            let (are_kept, is_proved) = (changed.is_none(), report.is_proved());
            Ok::<_, Error>(Priorities { actors, removed, are_kept, is_proved, text, report })
        };
        let holds = |it: &Priorities| it.report.verdict() == Verdict::Holds;
        let found = checked(chosen)?;
        // Another order can break what analysis does not know of, such as isolation.
        if found.are_kept || holds(&found) {
            Ok(found)
        } else {
            Ok(Some(checked(None)?).filter(holds).unwrap_or(found))
        }
    }
}

impl Spec {
    /// Finds the factor by which each actor's CPU times could grow, by bisection.
    ///
    /// Shorter times can be worse than longer ones, so analysis is given every time from the spec's own up to the grown
    /// one. A factor that only a search proves is checked once more in that way, and is lowered if the design breaks.
    ///
    /// The check's confidence is that of all the figures together. To cancel it is an error.
    pub fn slack(&self, mut check: Check) -> Result<Slacks, Error> {
        ensure_no_checkpoints(&check)?;
        slack::slack(&Variant(self.clone()), &mut check)
    }
}

impl Subject for Variant {
    fn design(&self) -> &Design {
        &self.0.design
    }

    fn with_graph(&self, graph: Graph) -> Self {
        Self(Spec { design: self.0.design.with_graph(graph), ..self.0.clone() })
    }

    fn judge(&self, budget: u64, check: &mut Check) -> Result<Judgement, Error> {
        let report = check::run(&self.0, Aim::Probe, budget, check)?;
        let verdict = report.verdict();
        let judged = || report.outcomes.iter().filter(|outcome| outcome.verdict().is_some());
        let because = judged().filter(|outcome| verdict != Verdict::Holds && outcome.verdict() == Some(verdict));
        let unrequired = judged().filter(|outcome| outcome.tolerance().is_none());
        Ok(Judgement {
            verdict,
            is_proved: report.is_proved(),
            because: because.map(|outcome| outcome.id().into()).collect(),
            runs: report.runs,
            bound: unrequired.map(|outcome| outcome.high()).reduce(f64::max),
            search: searched(&report),
        })
    }
}

/// Fails if a priority would have to be written into another file than the spec, or be taken out of one.
fn ensure_routines_are_in_the_spec(design: &Design) -> Result<(), Error> {
    for actor in &design.graph.actors {
        for (name, span) in actor.work_units().map(|unit| (&unit.name, unit.span)).chain([(&actor.name, actor.span)]) {
            let Some(file) = design.sources.path(span.source()) else { continue };
            let message = format!("priorities can be written only into the spec itself, and `{name}` is in `{file}`");
            let hint =
                "move the transactions and sequences into the spec, or `sweep` over priorities that are constants";
            return Err(design.error(utran_source::Diagnostic::error(Code::Unsupported, span, message, hint)));
        }
    }
    Ok(())
}
