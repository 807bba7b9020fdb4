//! A design as the prover gets it. Every search of it has the same goals, so each finds the same counterexamples.

use std::sync::Arc;

use utran_automata::model::Term;
use utran_automata::{Formula, Model};
use utran_graph::{Event, Graph};
use utran_patterns::{Instantiated, Measure, Purpose};
use utran_source::{Code, Diagnostic};
use utran_zones::{
    Cutoff, Failure, Finding, Goal, Inconclusive, Problem, Prover, Run, SearchResult, Site, Size, StoreError,
};

use super::recovery_properties;
use crate::failure::{PAUSE, WAIT, lack_of_room, slip};
use crate::verdict::{self, Obstacle};
use crate::{Check, Error, Spec, account, quantity};

pub struct Searchable<'a> {
    pub spec: &'a Spec,
    pub parts: Instantiated,
    pub model: Model,
    /// Whether some duration has gaps, which a search takes for a part of its range.
    pub fills_gaps: bool,
}

impl<'a> Searchable<'a> {
    /// The model for proofs, which has every run of the design.
    pub fn new(spec: &'a Spec) -> Result<Self, Error> {
        Self::with(spec, Purpose::Search, has_gaps(&spec.graph))
    }

    /// The model for counterexamples, which has no run that the design lacks. Mostly the two are the same.
    pub fn for_examples(spec: &'a Spec) -> Result<Self, Error> {
        Self::with(spec, if has_gaps(&spec.graph) { Purpose::Counterexample } else { Purpose::Search }, false)
    }

    fn with(spec: &'a Spec, purpose: Purpose, fills_gaps: bool) -> Result<Self, Error> {
        // A share of all jobs is safe only if no job can miss.
        let mut graph = Graph::clone(&spec.graph);
        graph.actors.iter_mut().filter(|actor| actor.judges_a_share()).for_each(|actor| actor.tolerance = None);
        let mut parts = spec.with_graph(graph).instantiate(purpose)?;
        super::runs::ask_for_conditions(&mut parts);
        let model = Model::resolve(&parts.network).map_err(|error| spec.ill_formed(&error))?;
        Ok(Self { spec, parts, model, fills_gaps })
    }

    /// With a finding for each property.
    pub fn search_states(&self, check: &mut Check, budget: u64) -> Result<SearchResult, Error> {
        let survey =
            self.search(check, budget, |prover| prover.search_states(&self.goals(), Some(Measure::Response as i64)))?;
        self.ensure_no_failure(&survey.failure).map(|()| survey)
    }

    /// Only until the events of these properties are found, as far as a moment of a run shows them.
    pub fn find(&self, wanted: &[usize], check: &mut Check, budget: u64) -> Result<SearchResult, Error> {
        let wanted = Vec::from_iter(wanted.iter().copied().filter(|position| self.is_moment(*position)));
        let survey =
            self.search(check, budget, |prover| prover.find(&self.goals(), Measure::Response as i64, &wanted))?;
        self.ensure_no_failure(&survey.failure).map(|()| survey)
    }

    /// A recovery has none.
    pub fn event(&self, position: usize) -> Option<&Event> {
        self.parts.properties.get_index(position).map(|(event, _)| event)
    }

    /// Whether one state shows the event of the property, and not only a whole run.
    pub fn is_moment(&self, position: usize) -> bool {
        !matches!(self.event(position), None | Some(Event::BadRun(_)))
    }

    /// What the survey has found of a property or, if that is about whole runs, what a further search finds.
    pub fn finding(
        &self,
        position: usize,
        survey: &SearchResult,
        check: &mut Check,
        budget: u64,
    ) -> Result<(Finding, Size), Error> {
        match self.event(position) {
            Some(Event::BadRun(claim)) => self.bad_run(*claim, check, budget),
            Some(_) => Ok((survey.findings[position].clone(), survey.size)),
            None => {
                let actor = position - self.parts.properties.len();
                match self.recovery_by(survey, actor) {
                    Some(finding) => Ok((finding, survey.size)),
                    None => self.unrecovered(actor, check),
                }
            }
        }
    }

    /// The one that a check gives for the property.
    pub fn counterexample(&self, id: &str, check: &mut Check) -> Result<Arc<Run>, Error> {
        let properties = self.parts.properties.values().cloned().chain(recovery_properties(&self.spec.graph));
        let Some(position) = { properties }.position(|property| property.id == id) else {
            let known = self.parts.properties.values().map(|property| property.id.as_str());
            let error = Diagnostic::unknown("property", id, None, known, "`check` lists the ids");
            return Err(Error::new(vec![error], &self.spec.sources));
        };
        let survey = self.find(&[position], check, u64::MAX)?;
        let (finding, size) = self.finding(position, &survey, check, u64::MAX)?;
        let why = match finding {
            Finding::Found(run) => return Ok(run.into()),
            Finding::Absent if has_gaps(&self.spec.graph) => "none was found with the times that are given".into(),
            Finding::Absent => "it cannot happen".into(),
            other => self.doubt(&other, size).reason,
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
    pub fn goal(&self, event: &Event) -> Goal {
        match self.parts.properties.get_index_of(event).map(|position| &self.model.queries[position]) {
            Some(Formula::Eventually(goal)) => Goal::state(goal.clone()),
            _ => Goal::state(Term::Int(0)),
        }
    }

    /// Why the finding settles nothing.
    pub fn doubt(&self, finding: &Finding, size: Size) -> verdict::Doubt {
        let obstacle = match finding {
            Finding::Open(Inconclusive::Cut(Cutoff::Work)) => Obstacle::Budget,
            Finding::Open(
                Inconclusive::Cut(Cutoff::Memory | Cutoff::OutOfMemory) | Inconclusive::Error(Problem::NoRoom),
            ) => Obstacle::Memory,
            Finding::Open(Inconclusive::Cut(Cutoff::Stopped)) => Obstacle::Stopped,
            Finding::Open(Inconclusive::Cut(Cutoff::Lossy)) => Obstacle::Lossy,
            _ => Obstacle::Precision,
        };
        let reason = match finding {
            Finding::Open(Inconclusive::Unconfirmed) => {
                "with preemption, the search can neither rule it out nor show a run".into()
            }
            Finding::Open(doubt) => doubt.describe(size),
            Finding::Unsupported(refusal) => format!("in a proof, {refusal}"),
            Finding::Failed(Failure { problem: Problem::Fault(fault), .. }, _)
                if let Some((problem, _)) = lack_of_room(fault) =>
            {
                format!("the search met a run that {problem}")
            }
            Finding::Failed(..) if self.fills_gaps => "a run may fail if times lie between those that are given".into(),
            _ => "the search fell short".into(),
        };
        verdict::Doubt { obstacle, reason }
    }

    /// A lack of room is a limit of the model, and only leaves things open. So does a failure that may need a time in a gap.
    pub fn ensure_no_failure<'f>(&self, findings: impl IntoIterator<Item = &'f Finding>) -> Result<(), Error> {
        for finding in findings.into_iter().filter(|_| !self.fills_gaps) {
            let Finding::Failed(Failure { problem, site }, run) = finding else { continue };
            let process = match *site {
                Site::Location { process, .. } | Site::Edge { process, .. } => Some(&self.model.processes[process]),
                Site::Elsewhere => None,
            };
            let legend = &self.parts.legend;
            let mut origin = process.and_then(|it| it.origin);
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
                Problem::Zeno => {
                    let who = process.map_or("a transaction", |process| &process.role);
                    match process.map_or(!legend.machines.runners.is_empty(), |it| legend.machines.has(&it.name)) {
                        true => (format!("{who} can step again and again while no time passes"), WAIT),
                        false => (format!("{who} can start again and again while no time passes"), PAUSE),
                    }
                }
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

    fn goals(&self) -> Vec<Goal> {
        self.parts.properties.keys().map(|event| self.goal(event)).collect()
    }
}

fn has_gaps(graph: &Graph) -> bool {
    utran_patterns::durations(graph).iter().any(|(duration, _)| utran_patterns::has_gaps(duration))
}
