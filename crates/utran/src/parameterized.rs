//! Proofs of isolation that forget time and count jobs, and so hold for any number of copies.
//!
//! Each property is turned into `pattern`s of events, of which it needs one to be violated. `program` keeps of each
//! transaction what a pattern can depend on, and `counters` makes a broadcast protocol of that. `docs/any-number.md`
//! says why this is sound.

mod conformance;
mod counters;
mod pattern;
mod program;

use std::collections::BTreeMap;

use utran_cover::{Algorithm, Doubt, Verdict as Coverage};
use utran_graph::{Actor, Event, Graph};
use utran_patterns::Counting;
use utran_source::{Code, Diagnostic};

use self::counters::Counters;
use self::pattern::Pattern;
use self::program::Locks;
use crate::proof::{BUDGET, Searchable, refusal};
use crate::verdict::{Evidence, Example, Findings, Obstacle};
use crate::{Check, Error, Method, Spec};

/// When counting comes after a simulation and a search, each property gets this fraction of the search's budget.
const PROPERTIES_IN_BUDGET: u64 = 7;

/// What counting has shown of one property.
enum Counted {
    Impossible,
    /// With so many jobs of each actor at once.
    Conceivable(Vec<usize>),
    Open(String),
}

impl Spec {
    /// Gives evidence on every property, with no budget. A user's own summary is tested, and then trusted.
    pub(crate) fn count_all(&self, check: &mut Check) -> Result<Findings, Error> {
        let counting = self.counting().and_then(|counting| self.tested(counting, check));
        let mut evidence = Vec::new();
        let mut doubtful = Vec::new();
        for (position, event) in self.graph.properties().keys().enumerate() {
            let counted = match &counting {
                _ if !is_isolation(event) => Counted::Open("counting decides only isolation".into()),
                Ok(counting) => self.count(event, counting, check, u64::MAX)?,
                Err(why) => Counted::Open(why.clone()),
            };
            match counted {
                Counted::Impossible => evidence.push((position, Evidence::Proof(Method::Parameterized))),
                Counted::Open(why) => evidence.push((position, Evidence::doubt(Obstacle::Method, why))),
                Counted::Conceivable(jobs) => doubtful.push((position, jobs)),
            }
        }
        evidence.extend(self.try_for_real(doubtful, check, BUDGET)?);
        if counting.is_ok_and(|counting| counting.is_own) {
            let message = "these proofs take the counting summary of your protocol on trust";
            let span = self.graph.database.concurrency.as_ref().map(|protocol| protocol.span);
            check.warn(Diagnostic::warning(Code::Pattern, span, message, "it has passed a test on small designs"));
        }
        Ok(evidence)
    }

    /// Gives what proofs and examples it finds for these properties, after a search that had this budget. It does not
    /// trust a user's own summary.
    pub(crate) fn count_some(&self, positions: &[usize], check: &mut Check, budget: u64) -> Result<Findings, Error> {
        let Some(counting) = self.counting().ok().filter(|counting| !counting.is_own) else { return Ok(Vec::new()) };
        let budget = budget / PROPERTIES_IN_BUDGET;
        let has_any_number = !open_numbers(&self.graph).is_empty();
        let mut evidence = Vec::new();
        let mut doubtful = Vec::new();
        for (position, event) in self.graph.properties().keys().enumerate().filter(|(it, _)| positions.contains(it)) {
            match self.count(event, &counting, check, budget)? {
                Counted::Impossible => evidence.push((position, Evidence::Proof(Method::Parameterized))),
                Counted::Conceivable(jobs) if has_any_number => doubtful.push((position, jobs)),
                Counted::Conceivable(_) | Counted::Open(_) => {}
            }
        }
        evidence.extend(self.try_for_real(doubtful, check, budget)?.into_iter().filter(|(_, found)| found.shows()));
        Ok(evidence)
    }

    /// Or why there is none.
    fn counting(&self) -> Result<Counting, String> {
        let protocol = self.graph.database.concurrency.as_ref().map(|protocol| protocol.value.as_str());
        self.library.counting(protocol, &self.sources)
    }

    /// The built-in ones are tested with utran.
    fn tested(&self, counting: Counting, check: &mut Check) -> Result<Counting, String> {
        counting.is_own.then(|| self.flaw_of(&counting, check)).flatten().map_or(Ok(counting), Err)
    }

    fn count(&self, event: &Event, counting: &Counting, check: &mut Check, budget: u64) -> Result<Counted, Error> {
        let patterns = match pattern::needed_for(event, &self.graph, counting) {
            Ok(patterns) => patterns,
            Err(why) => return Ok(Counted::Open(why.into())),
        };
        for pattern in &patterns {
            let mut count =
                |locks| self.count_matches(pattern, (counting, locks), check, budget / patterns.len() as u64);
            // The locks on the items that it names mostly settle it, and then the others only make more states.
            if let Counted::Conceivable(_) | Counted::Open(_) = count(Locks::Named)?
                && let open @ (Counted::Conceivable(_) | Counted::Open(_)) = count(Locks::AlsoGuards)?
            {
                return Ok(open);
            }
        }
        Ok(Counted::Impossible)
    }

    fn count_matches(
        &self,
        pattern: &Pattern,
        (counting, locks): (&Counting, Locks),
        check: &mut Check,
        budget: u64,
    ) -> Result<Counted, Error> {
        let counters = match Counters::new(&self.graph, counting, pattern, locks) {
            Ok(counters) => counters,
            Err(why) => return Ok(Counted::Open(why)),
        };
        let system = &counters.system;
        let goal = &counters.goal;
        Ok(match check.searching(budget, |effort| Ok(Algorithm::BACKWARD.decide(system, goal, effort.limits)))? {
            Coverage::Holds(_) => Counted::Impossible,
            Coverage::Violated(run) => Counted::Conceivable(counters.jobs_in(&run)),
            Coverage::Undecided(Doubt::Spurious) => Counted::Conceivable(vec![1; self.graph.actors.len()]),
            Coverage::Undecided(doubt) => Counted::Open(doubt.to_string()),
        })
    }

    /// With as many copies as the counterexample has jobs. Then with more, since it leaves out those who only get in
    /// the way, and so bring an abort about.
    fn try_for_real(
        &self,
        mut doubtful: Vec<(usize, Vec<usize>)>,
        check: &mut Check,
        budget: u64,
    ) -> Result<BTreeMap<usize, Evidence>, Error> {
        let mut evidence = BTreeMap::new();
        let copies = |jobs: &[usize], more: usize| {
            let count = |(actor, jobs): (&Actor, &usize)| match actor.has_any_number {
                true => jobs.div_ceil(actor.workers).max(1) + more,
                false => actor.copies,
            };
            Vec::from_iter(self.graph.actors.iter().zip(jobs).map(count))
        };
        for more in 0..if open_numbers(&self.graph).is_empty() { 1 } else { Actor::ANY_COPIES } {
            doubtful.sort_by_key(|(_, jobs)| copies(jobs, more));
            let mut absent = Vec::new();
            for alike in doubtful.chunk_by(|a, b| copies(&a.1, more) == copies(&b.1, more)) {
                let copies = copies(&alike[0].1, more);
                let positions = Vec::from_iter(alike.iter().map(|it| it.0));
                let spec = self.with_copies(&copies);
                let found = match Searchable::new(&spec) {
                    Ok(real) => real.evidence(&positions, &real.find(&positions, check, budget)?, check, budget)?,
                    Err(error) => vec![refusal(&error); positions.len()],
                };
                for (entry, found) in alike.iter().zip(found) {
                    let is_absent =
                        found.rules_out() || matches!(&found, Evidence::Doubt(it) if it.obstacle == Obstacle::Copies);
                    absent.extend(is_absent.then(|| entry.clone()));
                    evidence.insert(
                        entry.0,
                        match found {
                            Evidence::Example(example) => {
                                Evidence::Example(Example { method: Method::Parameterized, ..example })
                            }
                            Evidence::Doubt(doubt) if !is_absent => Evidence::doubt(
                                doubt.obstacle,
                                format!("{CONCEIVABLE}, and in the design itself {}", doubt.reason),
                            ),
                            Evidence::Proof(_) | Evidence::Runs(_) | Evidence::Doubt(_) => {
                                let numbers = with_numbers_in_words(&open_numbers(&spec.graph));
                                let obstacle = if numbers.is_empty() { Obstacle::Method } else { Obstacle::Copies };
                                Evidence::doubt(
                                    obstacle,
                                    format!("{CONCEIVABLE}, but not in the design itself{numbers}"),
                                )
                            }
                        },
                    );
                }
            }
            doubtful = absent;
        }
        Ok(evidence)
    }

    /// For each actor.
    fn with_copies(&self, copies: &[usize]) -> Self {
        let mut graph = Graph::clone(&self.graph);
        graph.actors.iter_mut().zip(copies).for_each(|(actor, copies)| actor.copies = *copies);
        self.with_graph(graph)
    }

    /// With these numbers in place of `copies any`.
    pub(crate) fn with_numbers(&self, numbers: &[(String, usize)]) -> Self {
        let count =
            |actor: &Actor| numbers.iter().rfind(|(name, _)| *name == actor.name).map_or(actor.copies, |it| it.1);
        self.with_copies(&Vec::from_iter(self.graph.actors.iter().map(count)))
    }
}

const CONCEIVABLE: &str = "it may happen once time is forgotten";

pub(crate) fn is_isolation(event: &Event) -> bool {
    matches!(event, Event::Isolation { .. } | Event::Anomaly(_))
}

/// Each actor that has `copies any`, with the number that stands in for that.
pub(crate) fn open_numbers(graph: &Graph) -> Vec<(String, usize)> {
    graph.actors.iter().filter(|actor| actor.has_any_number).map(|actor| (actor.name.clone(), actor.copies)).collect()
}

/// Like " with 3 of Loader", or nothing if there are none.
pub(crate) fn with_numbers_in_words(copies: &[(String, usize)]) -> String {
    match Vec::from_iter(copies.iter().map(|(actor, count)| format!("{count} of {actor}"))).join(", ") {
        counts if counts.is_empty() => counts,
        counts => format!(" with {counts}"),
    }
}
