//! The `property` claims, which are about whole runs.

use utran_automata::question::{Mitl, RunSet};
use utran_graph::ClaimId;
use utran_graph::machines::{Assertion, Fairness};
use utran_sim::Check;
use utran_source::public::Error;
use utran_zones::{Finding, Size};

use super::SearchedModel;
use super::recovery::can_put_off;

impl SearchedModel<'_> {
    /// Looks for a run of which the claim is false.
    pub fn bad_run(&self, claim: ClaimId, check: &mut Check, budget: u64) -> Result<(Finding, Size), Error> {
        let graph = &self.design.graph;
        let processes = &self.model.processes;
        let legend = &self.parts.legend.machines;
        let (Some((has_begun, conditions)), Assertion::EveryRun(formula, fairness)) =
            (self.conditions.split_first(), &graph.controllers.claims[claim].assertion)
        else {
            unreachable!("only a `property` has bad runs, and it has a judge");
        };
        let mut conditions = conditions.iter().skip(legend.conditions[..claim].iter().map(Vec::len).sum());
        let formula = formula.map(|_| conditions.next().expect("the legend has a condition for each atom").clone());
        // The claim is about the run from the state on in which its conditions have first been worked out.
        let has_begun = Mitl::atom(has_begun.clone());
        let ways_to_break = alternatives(formula.negated())
            .into_iter()
            .map(|way| has_begun.clone().negated().until(has_begun.clone().and(way)));

        let is_runner = |process: &usize| legend.runners.contains(&processes[*process].name);
        let (runners, others): (Vec<_>, Vec<_>) = (0..processes.len()).partition(is_runner);
        // What comes at any time, or lasts without a bound, still comes. Only an implied input need not.
        let mut among = RunSet { lets_time_pass: !graph.is_timeless(), ..RunSet::default() };
        let others = others.into_iter().filter(|process| legend.inputs.as_ref() != Some(&processes[*process].name));
        among.weakly_fair.extend(others.filter(|process| can_put_off(&processes[*process])));
        match fairness {
            Fairness::None => {}
            Fairness::Weak => among.weakly_fair.extend(runners),
            Fairness::Strong => among.strongly_fair = runners,
        }
        let found = self.search(check, budget, |prover| prover.find_any_run(ways_to_break, &among))?;
        self.ensure_no_failure([&found.0]).map(|()| found)
    }
}

/// Splits a formula into disjuncts. The Büchi automaton of each is far smaller than that of what a `forall` makes.
fn alternatives(formula: Mitl) -> Vec<Mitl> {
    match formula {
        Mitl::Or(parts) => parts.into_iter().flat_map(alternatives).collect(),
        Mitl::Until(_, parts) if parts[0] == Mitl::Constant(true) => {
            let [_, goal] = *parts;
            alternatives(goal).into_iter().map(Mitl::eventually).collect()
        }
        other => vec![other],
    }
}
