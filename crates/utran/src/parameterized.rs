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
use utran_source::Code;
use utran_zones::Finding;

use self::counters::Counters;
use crate::proof::{BUDGET, Searchable};
use crate::{Check, Error, Method, Outcome, Report, Spec, Verdict};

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
            return Err(Error::plain(
                Code::Usage,
                "a parameterized check makes no runs",
                "leave out the runs and the checkpoint",
            ));
        }
        let (confidence, counting, properties) =
            (self.demand(check)?.confidence, self.counting(check)?, self.graph.properties());
        let (mut outcomes, mut doubtful) = (Vec::new(), Vec::new());
        for (position, (event, property)) in properties.iter().enumerate() {
            let open = Outcome::open(property, Method::Parameterized);
            outcomes.push(match self.count(event, &counting, check, u64::MAX)? {
                Counted::Impossible => open.ruled_out(),
                Counted::Open(why) => open.remarked(&why),
                Counted::Conceivable(jobs) => {
                    doubtful.push((position, jobs));
                    open
                }
            });
        }
        self.try_for_real(doubtful, &mut outcomes, check)?;
        Ok(Report::without_runs(self, check.settings.seed, confidence, outcomes))
    }

    /// Goes on from other methods, with what they have not proved, or only for some number of copies.
    pub(crate) fn count_what_holds(&self, mut report: Report, check: &mut Check) -> Result<Report, Error> {
        let has_any_number = self.graph.actors.iter().any(|actor| actor.has_any_number);
        let is_wanted = |outcome: &Outcome| {
            let is_open = outcome.is_possible.is_none_or(|is_possible| !is_possible && has_any_number);
            is_open && outcome.count == 0 && outcome.verdict != Some(Verdict::Violated)
        };
        let (properties, is_complete) = (self.graph.properties(), report.is_complete());
        let mut wanted = properties
            .keys()
            .zip(&mut report.outcomes)
            .filter(|(event, it)| is_complete && is_isolation(event) && is_wanted(it))
            .peekable();
        let counting = if wanted.peek().is_some() { self.counting(check)? } else { Err(String::new()) };
        for (event, outcome) in wanted {
            if let Counted::Impossible = self.count(event, &counting, check, BUDGET / 7)? {
                *outcome = Outcome { method: Method::Parameterized, ..outcome.clone().ruled_out() };
            }
        }
        Ok(report)
    }

    /// Or why there is none.
    fn counting(&self, check: &mut Check) -> Result<Result<Counting, String>, Error> {
        let protocol = self.graph.database.concurrency.as_ref().map(|protocol| protocol.value.as_str());
        Ok(match self.library.counting(protocol, &self.sources) {
            Ok(counting) if counting.is_own => self.flaw_of(&counting, check)?.map_or(Ok(counting), Err),
            other => other,
        })
    }

    fn count(
        &self,
        event: &Event,
        counting: &Result<Counting, String>,
        check: &mut Check,
        budget: u64,
    ) -> Result<Counted, Error> {
        let counting = match counting {
            _ if !is_isolation(event) => return Ok(Counted::Open("counting decides only isolation".into())),
            Ok(counting) => counting,
            Err(why) => return Ok(Counted::Open(why.clone())),
        };
        let patterns = match pattern::needed_for(event, &self.graph, counting) {
            Ok(patterns) => patterns,
            Err(why) => return Ok(Counted::Open(why.into())),
        };
        for pattern in patterns {
            let Some(counters) = Counters::new(&self.graph, counting, &pattern) else {
                return Ok(Counted::Open("it has too many events, roles or steps to be counted".into()));
            };
            match check
                .searching(budget, |it| Ok(Algorithm::BACKWARD.decide(&counters.system, &counters.goal, it.limits)))?
            {
                Coverage::Holds(_) => {}
                Coverage::Violated(run) => return Ok(Counted::Conceivable(counters.jobs_in(&run))),
                Coverage::Undecided(Doubt::Spurious) => {
                    return Ok(Counted::Conceivable(vec![1; self.graph.actors.len()]));
                }
                Coverage::Undecided(doubt) => return Ok(Counted::Open(doubt.to_string())),
            }
        }
        Ok(Counted::Impossible)
    }

    /// With as many copies as the counterexample has jobs. Then with more, since it leaves out those who only get in
    /// the way, and so bring an abort about.
    fn try_for_real(
        &self,
        mut doubtful: Vec<(usize, Vec<usize>)>,
        outcomes: &mut [Outcome],
        check: &mut Check,
    ) -> Result<(), Error> {
        let copies = |jobs: &[usize], more: usize| {
            let count = |(actor, jobs): (&Actor, &usize)| match actor.has_any_number {
                true => jobs.div_ceil(actor.workers).max(1) + more,
                false => actor.copies,
            };
            Vec::from_iter(self.graph.actors.iter().zip(jobs).map(count))
        };
        let has_any_number = self.graph.actors.iter().any(|actor| actor.has_any_number);
        for more in 0..if has_any_number { Actor::ANY_COPIES } else { 1 } {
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
                let survey = searchable.find(&positions, check, BUDGET)?;
                for entry @ &(position, _) in alike {
                    let (finding, open) =
                        (&survey.findings[position], Outcome { remark: None, ..outcomes[position].clone() });
                    outcomes[position] = match finding {
                        Finding::Found(_) => Outcome {
                            method: Method::Parameterized,
                            copies: named(&spec.graph),
                            ..searchable.settled(open, finding, survey.size)
                        },
                        Finding::Absent => {
                            absent.push(entry.clone());
                            open.remarked(&format!(
                                "{CONCEIVABLE}, but not in the design itself{}",
                                with(&named(&spec.graph))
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

    /// The design that the outcome's counterexample is of.
    pub(crate) fn as_in(&self, outcome: &Outcome) -> Self {
        let count =
            |actor: &Actor| outcome.copies.iter().find(|(name, _)| *name == actor.name).map_or(actor.copies, |it| it.1);
        self.with_copies(&Vec::from_iter(self.graph.actors.iter().map(count)))
    }
}

const CONCEIVABLE: &str = "it may happen once time is forgotten";

fn is_isolation(event: &Event) -> bool {
    matches!(event, Event::Isolation { .. } | Event::Anomaly(_))
}

fn named(graph: &Graph) -> Vec<(String, usize)> {
    graph.actors.iter().filter(|actor| actor.has_any_number).map(|actor| (actor.name.clone(), actor.copies)).collect()
}

fn with(copies: &[(String, usize)]) -> String {
    match Vec::from_iter(copies.iter().map(|(actor, count)| format!("{count} of {actor}"))).join(", ") {
        counts if counts.is_empty() => counts,
        counts => format!(" with {counts}"),
    }
}
