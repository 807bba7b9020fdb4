//! A design as the prover gets it. Every search of it has the same goals, so each finds the same counterexamples.

use std::sync::Arc;

use utran_automata::model::Term;
use utran_automata::{Formula, Model};
use utran_graph::{Duration, Event, Graph, Tolerance};
use utran_patterns::{Instantiated, Measure, Purpose};
use utran_source::{Code, Diagnostic};
use utran_zones::{Doubt, Failure, Finding, Gauge, Problem, Prover, Run, Site, Size, StoreError, Survey};

use crate::failure::{PAUSE, WAIT, lack_of_room, slip};
use crate::{Check, Error, Spec, account, quantity};

pub struct Searchable<'a> {
    pub spec: &'a Spec,
    pub parts: Instantiated,
    pub model: Model,
    /// Whether some duration has gaps, which a search takes for a part of its range.
    pub fills_gaps: bool,
}

impl<'a> Searchable<'a> {
    pub fn new(spec: &'a Spec) -> Result<Self, Error> {
        // A share of all jobs is safe only if no job can miss.
        let mut graph = Graph::clone(&spec.graph);
        graph
            .actors
            .iter_mut()
            .for_each(|actor| actor.tolerance = actor.tolerance.filter(|it| !matches!(it, Tolerance::Share(_))));
        let mut parts = spec.with_graph(graph).instantiate(Purpose::Search)?;
        super::runs::ask_for_conditions(&mut parts);
        let model = Model::resolve(&parts.network).map_err(|error| spec.ill_formed(&error))?;
        let fills_gaps = utran_patterns::durations(&spec.graph).iter().any(|(duration, _)| has_gaps(duration));
        Ok(Self { spec, parts, model, fills_gaps })
    }

    /// With a finding for each property.
    pub fn survey(&self, check: &mut Check, budget: u64) -> Result<Survey, Error> {
        let survey =
            self.search(check, budget, |prover| prover.survey(&self.goals(), Some(Measure::Response as i64)))?;
        self.ensure_no_failure(&survey.failure).map(|()| survey)
    }

    /// Only until the events of these properties are found.
    pub fn find(&self, wanted: &[usize], check: &mut Check, budget: u64) -> Result<Survey, Error> {
        let survey =
            self.search(check, budget, |prover| prover.find(&self.goals(), Measure::Response as i64, wanted))?;
        self.ensure_no_failure(&survey.failure).map(|()| survey)
    }

    /// The one that a check gives for the property.
    pub fn counterexample(&self, id: &str, check: &mut Check) -> Result<Arc<Run>, Error> {
        let position = self.parts.properties.values().position(|property| property.id == id);
        let (finding, size) = match (position, self.recovering(id)) {
            (Some(position), _) if let Some((Event::BadRun(claim), _)) = self.parts.properties.get_index(position) => {
                self.bad_run(*claim, check, u64::MAX)?
            }
            (Some(position), _) => {
                self.find(&[position], check, u64::MAX).map(|mut it| (it.findings.swap_remove(position), it.size))?
            }
            (None, Some(actor)) => self.unrecovered(actor, check)?,
            (None, None) => {
                let known = self.parts.properties.values().map(|property| property.id.as_str());
                let error = Diagnostic::unknown("property", id, None, known, "`check` lists the ids");
                return Err(Error::new(vec![error], &self.spec.sources));
            }
        };
        let why = match finding {
            Finding::Found(run) => return Ok(run.into()),
            Finding::Absent => "it cannot happen".into(),
            other => self.doubt(&other, size),
        };
        Err(Error::plain(
            Code::Usage,
            format!("there is no counterexample for `{id}`: {why}"),
            "ask for one that a search has violated",
        ))
    }

    pub fn search<T>(
        &self,
        check: &mut Check,
        budget: u64,
        search: impl FnOnce(&mut Prover) -> Result<T, StoreError>,
    ) -> Result<T, Error> {
        let rate = self.parts.horizon.clock_rate;
        let sequel = |time: f64| (account::with_aftermath(&self.spec.graph, time / rate) * rate).ceil();
        check.searching(budget, |effort| {
            let mut prover = Prover::new(&self.model, effort);
            prover.needs_progress = !self.spec.graph.is_timeless();
            prover.sequel = Some(&sequel);
            search(&mut prover)
        })
    }

    /// One that is never met, if the design has no such property.
    pub fn goal(&self, event: &Event) -> Gauge {
        match self.parts.properties.get_index_of(event).map(|position| &self.model.queries[position]) {
            Some(Formula::Eventually(goal)) => Gauge::goal(goal.clone()),
            _ => Gauge::goal(Term::Int(0)),
        }
    }

    /// Why the finding settles nothing.
    pub fn doubt(&self, finding: &Finding, size: Size) -> String {
        match finding {
            Finding::Open(Doubt::Unconfirmed) => {
                "with preemption, the search can neither rule it out nor show a run".into()
            }
            Finding::Open(doubt) => doubt.describe(size),
            Finding::Unsupported(refusal) => format!("in a proof, {refusal}"),
            Finding::Failed(Failure { problem: Problem::Fault(fault), .. }, _)
                if let Some((problem, _)) = lack_of_room(fault) =>
            {
                format!("the search met a run that {problem}")
            }
            _ => "the search fell short".into(),
        }
    }

    /// A lack of room is a limit of the model, and only leaves things open.
    pub fn ensure_no_failure<'f>(&self, findings: impl IntoIterator<Item = &'f Finding>) -> Result<(), Error> {
        for finding in findings {
            let Finding::Failed(Failure { problem, site }, run) = finding else { continue };
            let process = match *site {
                Site::Location { process, .. } | Site::Edge { process, .. } => Some(&self.model.processes[process]),
                Site::Elsewhere => None,
            };
            let (legend, mut origin) = (&self.parts.legend, process.and_then(|it| it.origin));
            let (problem, hint) = match problem {
                Problem::Fault(fault) if lack_of_room(fault).is_some() => continue,
                Problem::Fault(fault)
                    if let Some(process) = process
                        && let Some((problem, hint)) = slip(fault, process, legend) =>
                {
                    if let Site::Edge { edge, .. } = *site {
                        origin = process.edges[edge].origin.or(origin);
                    }
                    (format!("there is a run in which {} {problem}", process.role), hint)
                }
                Problem::Zeno if !legend.machines.runners.is_empty() => {
                    ("steps can be taken again and again while no time passes".into(), WAIT)
                }
                Problem::Zeno => ("a transaction can start again and again while no time passes".into(), PAUSE),
                other => (
                    format!("{} can fail: {other}", process.map_or("the model", |it| &it.name)),
                    self.spec.whose_fault(),
                ),
            };
            let time = quantity::approximately(run.end / self.parts.horizon.clock_rate, self.spec.graph.has_units);
            let error = Diagnostic::error(
                Code::Run,
                origin,
                if self.spec.graph.is_timeless() { problem } else { format!("at time {time}, {problem}") },
                hint,
            );
            return Err(Error::new(vec![error], &self.spec.sources));
        }
        Ok(())
    }

    fn goals(&self) -> Vec<Gauge> {
        self.parts.properties.keys().map(|event| self.goal(event)).collect()
    }
}

fn has_gaps(duration: &Duration) -> bool {
    match duration {
        Duration::Histogram(bins) => bins.iter().any(|bin| {
            let goes_on = bins.iter().any(|next| next.weight > 0 && next.low <= bin.high && bin.high < next.high);
            bin.weight == 0 || !goes_on && Some(bin.high) != duration.longest()
        }),
        Duration::Measured { .. } => true,
        _ => false,
    }
}
