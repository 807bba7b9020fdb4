//! Proofs of isolation that forget time and count jobs, and so hold for any number of copies.
//!
//! Each property is turned into `pattern`s of events, of which it needs one to be violated. `program` keeps of each
//! transaction what a pattern can depend on, and `counters` makes a broadcast protocol of that. `docs/any-number.md`
//! says why this is sound.

mod conformance;
mod counters;
mod pattern;
mod program;

use utran_cover::{Algorithm, Doubt, Verdict as Coverage};
use utran_graph::{Actor, Event, Graph};
use utran_patterns::Counting;
use utran_source::{Code, Diagnostic};
use utran_zones::Finding;

use self::counters::Counters;
use self::pattern::Pattern;
use self::program::Locks;
use crate::proof::{BUDGET, Searchable};
use crate::{Check, Error, Method, Outcome, Report, Spec, Verdict};

/// For each property, when counting comes after a simulation and a search.
const SMALL_BUDGET: u64 = BUDGET / 7;

/// What counting has shown of one property.
enum Counted {
    Impossible,
    /// With so many jobs of each actor at once.
    Conceivable(Vec<usize>),
    Open(String),
}

impl Spec {
    pub(crate) fn prove_for_any_number(&self, check: &mut Check) -> Result<Report, Error> {
        if check.fixes_runs() || check.uses_checkpoints() {
            let hint = "leave out the runs and the checkpoint";
            return Err(Error::plain(Code::Usage, "a parameterized check makes no runs", hint));
        }
        let confidence = self.demand(check)?.confidence;
        let counting = self.counting().and_then(|counting| self.tested(counting, check));
        let (mut outcomes, mut doubtful) = (Vec::new(), Vec::new());
        for (position, (event, property)) in self.graph.properties().iter().enumerate() {
            let open = Outcome::open(property, Method::Parameterized);
            let counted = match &counting {
                _ if !is_isolation(event) => Counted::Open("counting decides only isolation".into()),
                Ok(counting) => self.count(event, counting, check, u64::MAX)?,
                Err(why) => Counted::Open(why.clone()),
            };
            outcomes.push(match counted {
                Counted::Impossible => open.ruled_out(),
                Counted::Open(why) => open.remarked(&why),
                Counted::Conceivable(jobs) => {
                    doubtful.push((position, jobs));
                    open
                }
            });
        }
        self.try_for_real(doubtful, &mut outcomes, check, BUDGET)?;
        let mut report = Report::without_runs(self, check.settings.seed, confidence, outcomes);
        if counting.is_ok_and(|counting| counting.is_own) {
            let message = "these proofs take the counting summary of your protocol on trust";
            let span = self.graph.database.concurrency.as_ref().map(|protocol| protocol.span);
            let warning = Diagnostic::warning(Code::Pattern, span, message, "it has passed a test on small designs");
            report.warnings.push(crate::Diagnostic::new(warning, &self.sources));
        }
        Ok(report)
    }

    /// Goes on from other methods, with what they have not proved, or only for some number of copies. A user's own
    /// summary is trusted only on request.
    pub(crate) fn count_what_holds(&self, mut report: Report, check: &mut Check) -> Result<Report, Error> {
        let Some(counting) = self.counting().ok().filter(|it| !it.is_own && report.is_complete()) else {
            return Ok(report);
        };
        let (has_any_number, mut doubtful) = (!open_numbers(&self.graph).is_empty(), Vec::new());
        for (position, (event, outcome)) in self.graph.properties().keys().zip(&mut report.outcomes).enumerate() {
            let is_open = outcome.is_possible.is_none_or(|is_possible| !is_possible && has_any_number);
            if !is_isolation(event) || !is_open || outcome.count > 0 || outcome.verdict == Some(Verdict::Violated) {
                continue;
            }
            match self.count(event, &counting, check, SMALL_BUDGET)? {
                Counted::Impossible => {
                    *outcome = Outcome { method: Method::Parameterized, ..outcome.clone().ruled_out() }
                }
                Counted::Conceivable(jobs) if has_any_number => doubtful.push((position, jobs)),
                _ => {}
            }
        }
        let mut tried = report.outcomes.clone();
        self.try_for_real(doubtful, &mut tried, check, SMALL_BUDGET)?;
        for (outcome, tried) in report.outcomes.iter_mut().zip(tried) {
            if tried.verdict == Some(Verdict::Violated) {
                // The runs that were made have another number of copies.
                let interval = if tried.copies.is_empty() { tried.interval } else { Outcome::ANY_PROBABILITY };
                *outcome = Outcome { interval, ..tried };
            }
        }
        Ok(report)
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
        let (system, goal) = (&counters.system, &counters.goal);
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
        outcomes: &mut [Outcome],
        check: &mut Check,
        budget: u64,
    ) -> Result<(), Error> {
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
                let (copies, positions) = (copies(&alike[0].1, more), Vec::from_iter(alike.iter().map(|it| it.0)));
                let spec = self.with_copies(&copies);
                let searchable = match Searchable::new(&spec) {
                    Ok(searchable) => searchable,
                    Err(error) => {
                        let why = error.diagnostics().first().map_or("", |cause| cause.message());
                        positions.iter().for_each(|it| {
                            outcomes[*it].remark = Some(format!("{CONCEIVABLE}, and for a search {why}"))
                        });
                        continue;
                    }
                };
                let survey = searchable.find(&positions, check, budget)?;
                for entry @ &(position, _) in alike {
                    let (finding, open) =
                        (&survey.findings[position], Outcome { remark: None, ..outcomes[position].clone() });
                    outcomes[position] = match finding {
                        Finding::Found(_) => Outcome {
                            method: Method::Parameterized,
                            copies: open_numbers(&spec.graph),
                            ..searchable.settled(open, finding, survey.size)
                        },
                        Finding::Absent => {
                            absent.push(entry.clone());
                            open.remarked(&format!(
                                "{CONCEIVABLE}, but not in the design itself{}",
                                with(&open_numbers(&spec.graph))
                            ))
                        }
                        other => open.remarked(&format!(
                            "{CONCEIVABLE}, and in the design itself {}",
                            searchable.doubt(other, survey.size)
                        )),
                    };
                }
            }
            doubtful = absent;
        }
        Ok(())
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

fn is_isolation(event: &Event) -> bool {
    matches!(event, Event::Isolation { .. } | Event::Anomaly(_))
}

/// Each actor that has `copies any`, with the number that stands in for that.
pub(crate) fn open_numbers(graph: &Graph) -> Vec<(String, usize)> {
    graph.actors.iter().filter(|actor| actor.has_any_number).map(|actor| (actor.name.clone(), actor.copies)).collect()
}

fn with(copies: &[(String, usize)]) -> String {
    match Vec::from_iter(copies.iter().map(|(actor, count)| format!("{count} of {actor}"))).join(", ") {
        counts if counts.is_empty() => counts,
        counts => format!(" with {counts}"),
    }
}
