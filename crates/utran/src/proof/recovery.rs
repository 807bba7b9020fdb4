//! Unbounded atomicity, from Table I of Cai et al.: every abort is recovered from in the end.

use utran_automata::model::{Process, Term};
use utran_automata::question::{Mitl, RunSet};
use utran_automata::{Formula, LocationKind};
use utran_graph::{Event, Property, Tolerance};
use utran_zones::{Finding, Size, Survey};

use super::Searchable;
use crate::{Check, Error, Method, Outcome};

/// A formula can have only so many parts.
const CLAIMS_AT_ONCE: usize = 12;
const PREFIX: &str = "recovery/";

impl Searchable<'_> {
    /// One for each actor.
    pub fn recoveries(&self, survey: &Survey, check: &mut Check) -> Result<Vec<Outcome>, Error> {
        let (graph, finding) =
            (&self.spec.graph, |event| Some(&survey.findings[self.parts.properties.get_index_of(&event)?]));
        let outcomes = graph.actors.iter().enumerate().map(|(position, actor)| {
            // A job that meets its deadline has ended, and so has recovered. Those of a warm-up are not judged.
            let is_all_judged = graph.checks.warmup.is_none();
            let never_aborts = finding(Event::Aborts(position)) == Some(&Finding::Absent);
            let is_hard = !matches!(actor.tolerance, Some(Tolerance::Window { .. }));
            let always_ends = is_hard && finding(Event::Deadline(position)) == Some(&Finding::Absent);
            let (finding, size) = match survey.findings.iter().find(|finding| !matches!(finding, Finding::Found(_))) {
                _ if is_all_judged && (never_aborts || always_ends) => (Finding::Absent, survey.size),
                // Cycles take more states than that search could keep.
                Some(cut_short) if !survey.is_complete => (cut_short.clone(), survey.size),
                _ => self.unrecovered(position, check)?,
            };
            let (id, event) =
                (format!("{PREFIX}{}", actor.name), format!("{} never recovers from an abort", actor.name));
            let property = Property { id, event, is_measure: false, tolerance: None };
            Ok(self.settled(Outcome::open(&property, Method::Exhaustive), &finding, size))
        });
        outcomes.collect()
    }

    /// The actor whose recovery has this id.
    pub fn recovering(&self, id: &str) -> Option<usize> {
        self.spec.graph.actors.iter().position(|actor| Some(actor.name.as_str()) == id.strip_prefix(PREFIX))
    }

    /// Looks for a run in which time goes on for ever, and an abort of the actor is not recovered from.
    pub fn unrecovered(&self, actor: usize, check: &mut Check) -> Result<(Finding, Size), Error> {
        let units = || self.parts.legend.units.iter().filter(|unit| unit.actor == actor);
        let is_its_unit = |process: usize| units().any(|unit| unit.automaton == self.model.processes[process].name);
        let is_its_own = |term: &Term| matches!(term, Term::At { process, .. } if is_its_unit(*process));
        let claims = self.model.queries.iter().filter_map(|query| match query {
            Formula::LeadsTo(abort, recovered) if recovered.contains(&mut { is_its_own }) => {
                Some(Mitl::unanswered(abort.clone(), recovered.clone()))
            }
            _ => None,
        });
        let claims = Vec::from_iter(claims);
        // A duration without a bound still comes to an end.
        let is_fair = |it: &Process| can_put_off(it) && !self.parts.legend.machines.runners.contains(&it.name);
        let weakly_fair = (0..self.model.processes.len()).filter(|it| is_fair(&self.model.processes[*it])).collect();
        let among = RunSet { lets_time_pass: true, weakly_fair, strongly_fair: Vec::new() };
        let any =
            |some: &[Mitl]| some.iter().cloned().fold(Mitl::Holds(Term::Int(0)), |any, it| Mitl::Or([any, it].into()));
        let found =
            self.search(check, u64::MAX, |prover| prover.find_any_run(claims.chunks(CLAIMS_AT_ONCE).map(any), &among))?;
        self.ensure_no_failure([&found.0]).map(|()| found)
    }
}

pub fn can_put_off(process: &Process) -> bool {
    let mut waits = process.locations.iter().filter(|at| at.kind == LocationKind::Normal && at.invariant.is_none());
    waits.any(|at| at.edges.iter().any(|edge| !process.edges[*edge].receives()))
}
