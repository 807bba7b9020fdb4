//! Checking a design by a search of all that can happen. Times are in seconds, or in the spec's own unit.

mod recovery;
mod runs;
mod search;

use serde::Serialize;
use utran_graph::{Event, Tolerance, as_f64};
use utran_smc::internal::statistics::Interval;
use utran_source::Code;
use utran_zones::{A_SECOND, Doubt, Extreme, Finding, Size, Survey};

pub(crate) use self::search::Searchable;
use crate::report::Instance;
use crate::{Check, Error, Exploration, Method, Outcome, Report, Spec, Verdict};

/// Of [`Method::Auto`].
pub(crate) const BUDGET: u64 = 7 * A_SECOND;

const LEFT_TO_SIMULATION: &str = "a duration has no bound, so timing is left to simulation";

/// What a search has shown besides verdicts.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Proof {
    /// Those that were found.
    pub states: u64,
    /// Whether they are all.
    #[serde(rename = "complete")]
    pub is_complete: bool,
    /// If so, in the order of the spec, one for each actor whose worst case the search can tell anything about.
    pub worst_responses: Vec<WorstResponse>,
}

/// The longest that one actor's jobs can take, of those that end.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct WorstResponse {
    /// As in the spec.
    pub actor: String,
    /// From a release.
    pub time: f64,
    /// How the truth stands to that.
    pub accuracy: Accuracy,
    /// The actor's.
    pub deadline: Option<f64>,
}

/// Of a [`WorstResponse`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Accuracy {
    /// No job takes longer, and some come as near to it as one likes.
    Exact,
    /// No job takes longer.
    AtMost,
    /// Some job takes longer, and there may be no bound.
    MoreThan,
}

impl Spec {
    /// Counts the states that a proof has to visit. A deadlock is a cycle of waiting that nothing breaks.
    pub fn explore(&self, mut check: Check) -> Result<Exploration, Error> {
        let searchable = Searchable::new(self)?;
        let survey =
            searchable.search(&mut check, u64::MAX, |prover| prover.explore(searchable.goal(&Event::Deadlock)))?;
        searchable.ensure_no_failure(survey.findings.iter().chain(&survey.failure))?;
        Ok(Exploration::of(&survey))
    }

    pub(crate) fn prove(&self, check: &mut Check, budget: u64) -> Result<Report, Error> {
        if check.fixes_runs() || check.uses_checkpoints() {
            let hint = "leave out the runs and the checkpoint; a search that is to be resumed keeps its states on disk";
            return Err(Error::plain(Code::Usage, "an exhaustive check makes no runs", hint));
        }
        let (confidence, searchable) = (self.demand(check)?.confidence, Searchable::new(self)?);
        let survey = searchable.survey(check, budget)?;
        let outcomes = self.graph.properties().into_iter().zip(&survey.findings).map(|((event, property), finding)| {
            let open = Outcome::open(&property, Method::Exhaustive);
            match event {
                Event::BadRun(claim) => searchable.judged_by_runs(open, claim, check, budget),
                _ => Ok(searchable.judged(open, &event, finding, survey.size)),
            }
        });
        let outcomes = outcomes.collect::<Result<_, _>>()?;
        let mut report = Report::without_runs(self, check.settings.seed, confidence, outcomes);
        report.outcomes.extend(searchable.recoveries(&survey, check)?);
        Ok(Report { proof: Some(searchable.proof(&survey)), ..report })
    }

    /// Goes on from a simulation, within the budget.
    pub(crate) fn prove_what_holds(&self, mut report: Report, check: &mut Check) -> Result<Report, Error> {
        let is_unbounded =
            utran_patterns::durations(&self.graph).iter().any(|(duration, _)| duration.longest().is_none());
        let (properties, mut wanted) = (self.graph.properties(), Vec::new());
        for (position, (event, outcome)) in properties.keys().zip(&mut report.outcomes).enumerate() {
            match (outcome.verdict, outcome.count) {
                _ if outcome.is_possible.is_some() => {}
                // A search finds a shorter run, and that makes the better diagram.
                (Some(Verdict::Violated), _) if event.is_of_controllers() && outcome.tolerance.is_none() => {
                    wanted.push(position)
                }
                (None, 0) if matches!(event, Event::Premise(_)) => wanted.push(position),
                (Some(_), 0) if is_unbounded && is_about_timing(event) => {
                    outcome.remark = Some(LEFT_TO_SIMULATION.into())
                }
                (Some(_), 0) => wanted.push(position),
                _ => {}
            }
        }
        if wanted.is_empty() || !report.is_complete() {
            return Ok(report);
        }
        let searchable = match Searchable::new(self) {
            Ok(searchable) => searchable,
            Err(error) => {
                let remark = error.diagnostics().first().map(|cause| format!("for a proof, {}", cause.message()));
                wanted.iter().for_each(|position| report.outcomes[*position].remark.clone_from(&remark));
                return Ok(report);
            }
        };
        let is_a_moment = |position: &usize| !matches!(properties.get_index(*position), Some((Event::BadRun(_), _)));
        let mut survey = searchable.find(&Vec::from_iter(wanted.iter().copied().filter(is_a_moment)), check, BUDGET)?;
        for (position, event) in properties.keys().enumerate().filter(|(position, _)| wanted.contains(position)) {
            let outcome = &mut report.outcomes[position];
            let finding = &survey.findings[position];
            *outcome = match event {
                Event::BadRun(claim) => searchable.judged_by_runs(outcome.clone(), *claim, check, BUDGET)?,
                _ if outcome.count > 0 && (searchable.fills_gaps || !matches!(finding, Finding::Found(_))) => continue,
                _ => searchable.judged(outcome.clone(), event, finding, survey.size),
            };
        }
        survey.records.retain(|_, finding| !is_unbounded && matches!(finding, Finding::Extreme(_)));
        Ok(Report { proof: Some(searchable.proof(&survey)), ..report })
    }
}

impl Searchable<'_> {
    /// What the finding does not settle stays as it is.
    fn judged(&self, outcome: Outcome, event: &Event, finding: &Finding, size: Size) -> Outcome {
        let has_share = |actor: usize| matches!(self.spec.graph.actors[actor].tolerance, Some(Tolerance::Share(_)));
        let is_a_share = matches!(event, Event::Deadline(actor) if has_share(*actor));
        match finding {
            Finding::Found(_) if is_a_share => {
                outcome.remarked("some job can miss, and only simulation can tell how many do")
            }
            Finding::Found(_) if matches!(event, Event::Reached(_)) && !self.fills_gaps => {
                Outcome { method: Method::Exhaustive, ..outcome.ruled_out() }
            }
            Finding::Absent if matches!(event, Event::Reached(_)) => {
                Outcome { verdict: Some(Verdict::Violated), method: Method::Exhaustive, remark: None, ..outcome }
            }
            finding => self.settled(outcome, finding, size),
        }
    }

    fn judged_by_runs(&self, outcome: Outcome, claim: usize, check: &mut Check, budget: u64) -> Result<Outcome, Error> {
        let (finding, size) = self.bad_run(claim, check, budget)?;
        Ok(self.settled(Outcome { remark: None, ..outcome }, &finding, size))
    }

    pub(crate) fn settled(&self, outcome: Outcome, finding: &Finding, size: Size) -> Outcome {
        match finding {
            Finding::Absent => Outcome { method: Method::Exhaustive, ..outcome.ruled_out() },
            Finding::Found(_) if self.fills_gaps => outcome.remarked(
                "it can happen if times may lie between those that are given, which is all that a search can tell",
            ),
            Finding::Found(_) if outcome.tolerance.is_some_and(|tolerance| tolerance > 0.0) => Outcome {
                is_possible: Some(true),
                ..outcome.remarked("it can happen, and only simulation can tell how often")
            },
            Finding::Found(run) => Outcome {
                verdict: outcome.verdict.and(Some(Verdict::Violated)),
                method: Method::Exhaustive,
                is_possible: Some(true),
                instance: Some(Instance::Counterexample(run.clone().into())),
                ..outcome
            },
            other => outcome.remarked(&self.doubt(other, size)),
        }
    }

    fn proof(&self, Survey { records, size, is_complete, .. }: &Survey) -> Proof {
        let worst = self.spec.graph.actors.iter().enumerate().filter_map(|(account, actor)| {
            let (ticks, accuracy) = match (records.get(&account)?, self.fills_gaps) {
                (Finding::Extreme(Extreme::Value { value, is_exact: true, .. }), false) => (*value, Accuracy::Exact),
                (Finding::Extreme(Extreme::Value { value, .. }), _) => (*value, Accuracy::AtMost),
                (Finding::Open(Doubt::Beyond(cap)), false) => ((*cap).into(), Accuracy::MoreThan),
                _ => return None,
            };
            let time = ticks as f64 / self.parts.horizon.clock_rate;
            Some(WorstResponse { actor: actor.name.clone(), time, accuracy, deadline: actor.deadline.map(as_f64) })
        });
        Proof { states: size.states, is_complete: *is_complete, worst_responses: worst.collect() }
    }
}

impl Outcome {
    /// Its bad event cannot happen.
    pub(crate) fn ruled_out(self) -> Self {
        let (verdict, interval) = (self.verdict.and(Some(Verdict::Holds)), Interval { low: 0.0, high: 0.0 });
        Self { verdict, interval, is_possible: Some(false), remark: None, ..self }
    }

    pub(crate) fn remarked(self, remark: &str) -> Self {
        Self { remark: Some(remark.into()), ..self }
    }
}

/// Whether a long enough delay, or a short enough one, is all that it takes.
fn is_about_timing(event: &Event) -> bool {
    !matches!(
        event,
        Event::Completion(_) | Event::Aborts(_) | Event::Isolation { .. } | Event::Anomaly(_) | Event::Deadlock
    ) && (matches!(event, Event::FullMailbox { .. }) || !event.is_of_controllers())
}
