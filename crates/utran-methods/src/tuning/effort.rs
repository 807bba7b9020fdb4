//! How much the runs and searches of many checks may cost, where proofs leave a variant open.
//!
//! A search seldom ends on a design with many jobs, and clean runs prove nothing. So the variants of such a design get
//! only a brief look for a violation. All effort is counted in work, and results do not depend on the machine.

use utran_design::Design;
use utran_sim::{Check, Method, Verdict};
use utran_source::public::Error;

use super::proofs::{self, claims};
use super::{Judgement, Searched, Subject};
use crate::evidence::Standard;
use crate::exhaustive::BUDGET;
use crate::statistical::{self, Aim};
use crate::{analytic, parameterized, room};

/// A design is large if more jobs than this can be under way at once.
const FEW_JOBS: usize = 6;
/// A brief look has this many runs, and this much work for a search.
const FEW_RUNS: u64 = 4;
const BRIEF_BUDGET: u64 = BUDGET / 64;
/// The brief looks of one tuning may compile models with this many steps in all, which takes about half a second. A
/// model that is larger than that alone gets none.
const ALLOWANCE: usize = 1_200;
/// Once this many searches in a row have used up their budget, the next get only a fraction of it.
const SEARCHES_IN_VAIN: u32 = 2;
const FRACTION_OF_BUDGET: u64 = 16;

/// What the checks of one sweep or tuning have spent and learnt so far.
#[derive(Debug)]
pub struct Effort {
    /// Whether some variant is proved, so that the other methods can only refine an answer.
    pub(super) has_answer: bool,
    /// Whether a search has proved a large variant, and so may well prove others.
    is_searchable: bool,
    searches_in_vain: u32,
    allowance: usize,
}

/// How thoroughly one variant is checked.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    /// It gets analysis and counting, and nothing else.
    Proofs,
    /// It also gets [a few runs](with_few_runs), and a search with this budget.
    Brief(u64),
    /// It gets all that a single check would.
    Full,
}

impl Default for Effort {
    fn default() -> Self {
        Self { has_answer: true, is_searchable: false, searches_in_vain: 0, allowance: ALLOWANCE }
    }
}

impl Effort {
    /// Takes note of how a check has ended.
    pub fn learn(&mut self, depth: Depth, verdict: Verdict, search: Searched) {
        let is_brief = matches!(depth, Depth::Brief(_));
        match search {
            Searched::NotAtAll => {}
            Searched::OverBudget => self.searches_in_vain += 1,
            Searched::WithinBudget if is_brief && verdict == Verdict::Undecided => self.searches_in_vain += 1,
            Searched::WithinBudget => {
                self.is_searchable |= is_brief && verdict == Verdict::Holds;
                self.searches_in_vain = 0;
            }
        }
    }

    /// Gives no more brief looks, if a search has been in vain.
    pub(super) fn give_up_with_the_search(&mut self) {
        if self.searches_in_vain > 0 {
            self.allowance = 0;
        }
    }

    /// Checks a variant that is not proved, if that is worth its cost. It always is if the answer needs it.
    pub(super) fn judge(
        &mut self,
        subject: &impl Subject,
        is_needed: bool,
        check: &mut Check,
    ) -> Result<Option<Judgement>, Error> {
        let design = subject.design();
        let depth = self.depth(design, check);
        let judgement = match depth {
            Depth::Proofs => return Ok(None),
            Depth::Full if self.searches_in_vain < SEARCHES_IN_VAIN => subject.judge(BUDGET, check)?,
            Depth::Full => subject.judge(BUDGET / FRACTION_OF_BUDGET, check)?,
            Depth::Brief(0) if !self.has_answer => return refute(design, check),
            Depth::Brief(_) if !self.has_answer => subject.judge(BUDGET, check)?,
            Depth::Brief(budget) => {
                let cost = if is_needed { 0 } else { room::steps_of_model(&design.graph) };
                let Some(left) = self.allowance.checked_sub(cost) else { return Ok(None) };
                self.allowance = left;
                match budget {
                    0 => return with_few_runs(check, |check| refute(design, check)),
                    _ => with_few_runs(check, |check| subject.judge(budget, check))?,
                }
            }
        };
        self.learn(depth, judgement.verdict, judgement.search);
        Ok(Some(judgement))
    }

    /// Says how thoroughly to check a variant.
    pub fn depth(&self, design: &Design, check: &Check) -> Depth {
        if is_analytic(check) {
            Depth::Proofs
        } else if self.is_searchable || states_its_effort(check) || !is_large(design, check) {
            Depth::Full
        } else if room::steps_of_model(&design.graph) > ALLOWANCE {
            Depth::Proofs
        } else {
            Depth::Brief(if self.searches_in_vain == 0 { BRIEF_BUDGET } else { 0 })
        }
    }
}

/// Calls `work` with the check limited to the runs of a brief look.
pub fn with_few_runs<T>(check: &mut Check, work: impl FnOnce(&mut Check) -> T) -> T {
    let settings = check.settings.clone();
    *check = std::mem::take(check).max_runs(FEW_RUNS);
    let result = work(check);
    check.settings = settings;
    result
}

/// Says whether a check of the design would begin with the proofs that come at once, and end if they prove everything.
pub(super) fn goes_by_proofs(design: &Design, check: &Check) -> bool {
    let is_auto = matches!(check.settings.method, None | Some(Method::Auto));
    is_analytic(check) || is_auto && !check.fixes_runs() && !design.graph.is_timeless()
}

/// An analytic check that asks for runs is a mistake, which the check itself reports.
fn is_analytic(check: &Check) -> bool {
    check.settings.method == Some(Method::Analytic) && !check.fixes_runs()
}

fn states_its_effort(check: &Check) -> bool {
    let has_limits = check.demand(None).is_ok_and(|it| it.runs.or(it.max_runs).is_some() || it.width.is_some());
    check.settings.method.is_some() || has_limits
}

/// Says whether the design has many jobs, and only properties that need a proof and that analysis or counting know.
fn is_large(design: &Design, check: &Check) -> bool {
    let graph = &*design.graph;
    let needs_a_known_proof = |(_, event, property)| {
        Standard::of(graph, &event, &property, false) == Standard::Never
            && (analytic::applies_to(&event) || parameterized::applies_to(&event))
    };
    graph.workers() > FEW_JOBS
        && !graph.is_timeless()
        && !design.library.has_own_files()
        && claims(design).all(needs_a_known_proof)
        && statistical::events_without_worst_case(design, graph.properties().keys(), check).is_empty()
}

/// Looks for a violation by runs, with no search. The design is large, so one run with an event violates a property.
fn refute(design: &Design, check: &mut Check) -> Result<Option<Judgement>, Error> {
    if room::lack_of_means(design, check).is_some() {
        return Ok(None);
    }
    let mut standards = vec![Standard::Measure; design.graph.properties().len()];
    claims(design).for_each(|(position, ..)| standards[position] = Standard::Never);
    let (findings, simulated) = statistical::simulate(design, &standards, Aim::Probe, false, check)?;
    let is_shown = |position| findings.iter().any(|(it, evidence)| *it == position && evidence.shows());
    let shown = claims(design).filter(|(position, ..)| is_shown(*position)).map(|(.., property)| property);
    let shown = Vec::from_iter(shown);
    let judgement = match shown.is_empty() {
        true => {
            let unproved = [proofs::in_time(design, check)?.unproved, proofs::unproved_beside_time(design, check)?];
            proofs::judgement(design, &unproved.concat())
        }
        false => Judgement { verdict: Verdict::Violated, ..proofs::judgement(design, &shown) },
    };
    Ok(Some(Judgement { runs: simulated.runs, ..judgement }))
}
