//! Explains broken claims and full mailboxes. A sequence diagram of the explanation's timeline shows the run itself.

use indexmap::IndexSet;
use utran_graph::ClaimId;
use utran_graph::machines::{Assertion, Claim, Fairness, Term};
use utran_zones::Ending;

use super::{ExplanationBuilder, listed};
use crate::history::{ActionKind, Participant};

impl ExplanationBuilder<'_> {
    pub(super) fn broken_invariant(&mut self, claim: ClaimId) -> Option<String> {
        let Claim { name, assertion: Assertion::Invariant(condition), .. } =
            &self.design.graph.controllers.claims[claim]
        else {
            return None;
        };
        Some(format!("{name} is false{}", clause("when", &self.state_facts([condition]))))
    }

    pub(super) fn bad_run(&mut self, claim: ClaimId) -> Option<String> {
        let Claim { name, assertion: Assertion::EveryRun(formula, fairness), span, .. } =
            &self.design.graph.controllers.claims[claim]
        else {
            return None;
        };
        // The loop of a lasso can start anywhere, even in the middle of a step.
        let is_lasso = matches!(self.ending, Ending::RepeatsFrom(_));
        let facts = if is_lasso { String::new() } else { self.state_facts(formula.atoms()) };
        Some(match self.ending {
            Ending::RepeatsFrom(_) => {
                self.add_step(None, "the last steps are taken again and again", Some(*span));
                if *fairness == Fairness::None && self.history.controllers.runners.len() > 1 {
                    self.suggest("if a machine that could step is passed over for ever, add `with weak fairness`", &[]);
                }
                format!("{name} is false of a run that goes round in a circle")
            }
            Ending::Waits | Ending::Stuck => {
                format!("{name} is false of a run that comes to rest{}", clause("when", &facts))
            }
            Ending::Open => {
                format!("{name} is false of a run{}, however it goes on", clause("that gets to where", &facts))
            }
        })
    }

    /// Adds a step for how each fact that settles the conditions came about, and returns the facts as a list in words.
    fn state_facts<'t>(&mut self, conditions: impl IntoIterator<Item = &'t Term>) -> String {
        let controllers = &self.history.controllers;
        let evaluated = conditions.into_iter().filter_map(|condition| controllers.evaluate(condition));
        let reasons: IndexSet<_> = evaluated.flat_map(|(_, reasons)| reasons).collect();
        let mut in_order = Vec::from_iter(&reasons);
        in_order.sort_by_key(|(_, action)| *action);
        for (fact, action) in in_order {
            match *action {
                Some(action) => self.add_action_step(action),
                None => self.add_step(0.0, format!("{fact} from the start"), None),
            }
        }
        listed(reasons.into_iter().map(|(fact, _)| fact))
    }

    fn add_action_step(&mut self, nth: usize) {
        let controllers = &self.history.controllers;
        let action = &self.history.controllers.actions[nth];
        self.add_step(
            action.time,
            format!("{} {}", controllers.participant_name(action.participant), controllers.describe(nth).predicate()),
            action.origin,
        );
    }

    pub(super) fn full_mailbox(&mut self, class: usize) -> Option<String> {
        let controllers = &self.history.controllers;
        let (runner, sent) =
            controllers.actions.iter().find_map(|action| match (action.participant, &action.kind) {
                (Participant::Runner(runner), ActionKind::HasNoRoomFor(sent))
                    if controllers.runners[runner].class == class =>
                {
                    Some((runner, *sent))
                }
                _ => None,
            })?;
        let name = controllers.declared().runner_name(controllers.runners[runner]);
        let machine = controllers.declared().machine(controllers.runners[runner]);
        let waiting = listed(controllers.mailboxes[runner].iter().map(|sent| controllers.message(*sent)));
        self.add_step(self.now, format!("the mailbox of {name} holds {waiting}"), Some(machine.span));
        self.add_action_step(sent);
        let advice = match controllers.actions[sent].participant {
            Participant::Environment => {
                "let the environment `settle` or `wait` before it sends more, or enlarge the `mailbox`"
            }
            _ => "take or discard what piles up, let the sender wait for a reply, or enlarge the `mailbox`",
        };
        self.suggest(advice, &[]);
        Some(format!("{name} has no room for {}, which is lost", controllers.message(sent)))
    }
}

/// Returns the facts after their conjunction, or nothing if there are none.
fn clause(conjunction: &str, facts: &str) -> String {
    if facts.is_empty() { String::new() } else { format!(" {conjunction} {facts}") }
}
