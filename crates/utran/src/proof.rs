//! Checking a design by a search of all that can happen. Times are in seconds, or in the spec's own unit.

mod deadlock;
mod recovery;
mod runs;
mod search;

use serde::Serialize;
use utran_graph::{Event, as_f64};
use utran_zones::{A_SECOND, Extreme, Finding, Inconclusive, SearchResult, Size};

pub(crate) use self::recovery::recovery_properties;
pub(crate) use self::search::Searchable;
use crate::parameterized::{open_numbers, with_numbers_in_words};
use crate::verdict::{Evidence, Example, Findings, Obstacle};
use crate::{Check, Error, Method, Spec};

/// The work that [`Method::Auto`] gives a search.
pub(crate) const BUDGET: u64 = 7 * A_SECOND;

const IN_A_GAP: &str = "it can happen if times may lie between those that are given, and no run was found without that";

/// Which properties a search is about. A position after those of the design's own is that of an actor's recovery.
#[derive(Clone, Copy)]
pub(crate) enum Scope<'a> {
    /// All of them, and the worst response times. It is an error if the design cannot be searched.
    Everything,
    /// It ends once the events at these positions have been found.
    Only(&'a [usize]),
}

/// What a search has shown besides verdicts.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Proof {
    /// Those that were found.
    pub states: u64,
    /// Whether they are all. It is false if the search gave up or was stopped before it had settled what was asked.
    #[serde(rename = "complete")]
    pub is_complete: bool,
    /// In the order of the spec, one for each actor whose worst case the search can tell anything about.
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
    /// Gives evidence on what is in the scope, and each other proof that comes with it. There are `count` properties.
    pub(crate) fn search(
        &self,
        scope: Scope,
        count: usize,
        check: &mut Check,
        budget: u64,
    ) -> Result<(Findings, Option<Proof>), Error> {
        let searchable = match (Searchable::new(self), scope) {
            (Ok(searchable), _) => searchable,
            (Err(error), Scope::Everything) => return Err(error),
            (Err(error), Scope::Only(wanted)) => {
                return Ok((wanted.iter().map(|position| (*position, refusal(&error))).collect(), None));
            }
        };
        let (wanted, survey) = match scope {
            Scope::Everything => ((0..count).collect(), searchable.search_states(check, budget)?),
            Scope::Only(wanted) => (wanted.to_vec(), searchable.find(wanted, check, budget)?),
        };
        let is_also_absent =
            |position: &usize| survey.findings[*position] == Finding::Absent && searchable.is_moment(*position);
        let mut positions = Vec::from_iter((0..survey.findings.len()).filter(is_also_absent).chain(wanted));
        positions.sort_unstable();
        positions.dedup();
        let evidence = searchable.evidence(&positions, &survey, check, budget)?;

        let mut proof = searchable.proof(&survey);
        if let Scope::Only(_) = scope {
            proof.worst_responses.retain(|worst| worst.accuracy != Accuracy::MoreThan);
        }
        Ok((positions.into_iter().zip(evidence).collect(), Some(proof)))
    }
}

impl Searchable<'_> {
    /// For each of the positions. The survey is one that has looked for their events.
    pub(crate) fn evidence(
        &self,
        positions: &[usize],
        survey: &SearchResult,
        check: &mut Check,
        budget: u64,
    ) -> Result<Vec<Evidence>, Error> {
        let mut evidence = Vec::new();
        // What it has found, or the failure that has ended it, may need a time in a gap.
        let mut doubtful = Vec::new();
        for (nth, &position) in positions.iter().enumerate() {
            let (finding, size) = self.finding(position, survey, check, budget)?;
            let has_failed = matches!(finding, Finding::Failed(..));
            evidence.push(self.weighed(position, finding, size));
            doubtful.extend((self.fills_gaps && (has_failed || evidence[nth].shows())).then_some(nth));
        }
        if doubtful.is_empty() {
            return Ok(evidence);
        }
        let asked = Vec::from_iter(doubtful.iter().map(|nth| positions[*nth]));
        let again = match Searchable::for_examples(self.spec) {
            Ok(exact) => exact.evidence(&asked, &exact.find(&asked, check, budget)?, check, budget)?,
            Err(error) => vec![refusal(&error); asked.len()],
        };
        for (nth, second) in doubtful.into_iter().zip(again) {
            match second {
                Evidence::Proof(_) if evidence[nth].shows() => {
                    evidence[nth] = Evidence::doubt(Obstacle::Precision, IN_A_GAP)
                }
                Evidence::Proof(_) => {}
                Evidence::Example(_) | Evidence::Runs(_) | Evidence::Doubt(_) => evidence[nth] = second,
            }
        }
        Ok(evidence)
    }

    fn weighed(&self, position: usize, finding: Finding, size: Size) -> Evidence {
        let graph = &self.spec.graph;
        let has_share = |actor: usize| graph.actors[actor].judges_a_share();
        let copies = open_numbers(graph);
        match finding {
            Finding::Absent if copies.is_empty() => Evidence::Proof(Method::Exhaustive),
            Finding::Absent => {
                let reason = format!("it cannot happen{}, which says nothing of more", with_numbers_in_words(&copies));
                Evidence::doubt(Obstacle::Copies, reason)
            }
            Finding::Found(_) if matches!(self.event(position), Some(Event::Deadline(actor)) if has_share(*actor)) => {
                Evidence::doubt(Obstacle::Method, "some job can miss, and only simulation can tell how many do")
            }
            Finding::Found(run) => Evidence::Example(Example { method: Method::Exhaustive, run: run.into(), copies }),
            Finding::Open(_) | Finding::Unsupported(_) | Finding::Failed(..) | Finding::Extreme(_) => {
                Evidence::Doubt(self.doubt(&finding, size))
            }
        }
    }

    fn proof(&self, SearchResult { records, size, is_complete, .. }: &SearchResult) -> Proof {
        let worst = self.spec.graph.actors.iter().enumerate().filter_map(|(account, actor)| {
            let (ticks, accuracy) = match (records.get(&account)?, self.fills_gaps) {
                (Finding::Extreme(Extreme::Value { value, is_exact: true, .. }), false) => (*value, Accuracy::Exact),
                (Finding::Extreme(Extreme::Value { value, .. }), _) => (*value, Accuracy::AtMost),
                (Finding::Open(Inconclusive::Beyond { cap, is_shown: true }), false) => {
                    ((*cap).into(), Accuracy::MoreThan)
                }
                _ => return None,
            };
            let time = ticks as f64 / self.parts.horizon.clock_rate;
            Some(WorstResponse { actor: actor.name.clone(), time, accuracy, deadline: actor.deadline.map(as_f64) })
        });
        Proof { states: size.states, is_complete: *is_complete, worst_responses: worst.collect() }
    }
}

/// The design cannot be made into a model for a search.
pub(crate) fn refusal(error: &Error) -> Evidence {
    let cause = error.diagnostics().first().map_or("", |cause| cause.message());
    Evidence::doubt(Obstacle::Precision, format!("for a search, {cause}"))
}
