//! The `property` claims, which are about whole runs.

use utran_automata::model::Term;
use utran_automata::question::{Mitl, RunSet};
use utran_automata::{Formula, Model, Query};
use utran_graph::machines::{Assertion, Fairness, Temporal};
use utran_patterns::Instantiated;
use utran_sim::Check;
use utran_source::public::Error;
use utran_zones::{Finding, Size};

use super::SearchedModel;
use super::recovery::can_put_off;

/// Adds what [`SearchedModel::bad_run`] needs as the last queries, so that it is resolved with the model.
pub fn ask_for_conditions(Instantiated { network, legend, .. }: &mut Instantiated) {
    let conditions = legend.machines.has_begun.iter().chain(legend.machines.conditions.iter().flatten());
    let query = |condition| Query { formula: Formula::Always(condition), comment: String::new() };
    network.queries.extend(conditions.cloned().map(query));
}

impl SearchedModel<'_> {
    /// Looks for a run of which the claim is false.
    pub fn bad_run(&self, claim: usize, check: &mut Check, budget: u64) -> Result<(Finding, Size), Error> {
        let graph = &self.design.graph;
        let Model { queries, processes, .. } = &self.model;
        let legend = &self.parts.legend.machines;
        let asked = &queries[queries.len() - 1 - legend.conditions.iter().map(Vec::len).sum::<usize>()..];
        let mut asked =
            asked.iter().filter_map(|query| if let Formula::Always(term) = query { Some(term.clone()) } else { None });
        let (Some(has_begun), Assertion::EveryRun(formula, fairness)) =
            (asked.next(), &graph.controllers.claims[claim].assertion)
        else {
            unreachable!("only a `property` has bad runs, and it has a judge");
        };
        let mut conditions = asked.skip(legend.conditions[..claim].iter().map(Vec::len).sum());
        let has_begun = Mitl::atom(has_begun);
        let ways_to_break = alternatives(translated(formula, &mut conditions).negated())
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

/// Returns the formula with its conditions replaced by these, from left to right.
fn translated(formula: &Temporal, conditions: &mut impl Iterator<Item = Term>) -> Mitl {
    let mut part = |part| translated(part, conditions);
    match formula {
        Temporal::Now(_) => Mitl::atom(conditions.next().expect("the legend has one for each")),
        Temporal::Not(inner) => part(inner).negated(),
        Temporal::All(parts) => Mitl::all(parts.iter().map(part)),
        Temporal::Any(parts) => Mitl::any(parts.iter().map(part)),
        Temporal::Always(inner) => part(inner).always(),
        Temporal::Eventually(inner) => part(inner).eventually(),
        Temporal::Until(parts) => part(&parts[0]).until(part(&parts[1])),
    }
}

/// One of them is true just if the formula is. Each is far smaller than what a `forall` makes.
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
