//! Broken claims and full mailboxes. The run itself is told by a sequence diagram of the account's timeline.

use indexmap::IndexSet;
use utran_graph::machines::{Assertion, Claim, Fairness, Term};
use utran_zones::Ending;

use super::{Teller, listed};
use crate::history::{Party, What};

impl Teller<'_> {
    pub(super) fn broken_invariant(&mut self, claim: usize) -> Option<String> {
        let Claim { name, assertion: Assertion::Invariant(condition), .. } =
            &self.design.graph.controllers.claims[claim]
        else {
            return None;
        };
        Some(format!("{name} is false{}", clause("when", &self.state_facts([condition]))))
    }

    pub(super) fn bad_run(&mut self, claim: usize) -> Option<String> {
        let Claim { name, assertion: Assertion::EveryRun(formula, fairness), span, .. } =
            &self.design.graph.controllers.claims[claim]
        else {
            return None;
        };
        // A circle can start anywhere, even in the middle of a step.
        let is_circle = matches!(self.ending, Ending::RepeatsFrom(_));
        let facts = if is_circle { String::new() } else { self.state_facts(formula.conditions()) };
        Some(match self.ending {
            Ending::RepeatsFrom(_) => {
                self.say(None, "the last steps are taken again and again", Some(*span));
                if *fairness == Fairness::None && self.past.scene.runners.len() > 1 {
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

    /// Says how what settles the conditions came about, and lists it.
    fn state_facts<'t>(&mut self, conditions: impl IntoIterator<Item = &'t Term>) -> String {
        let scene = &self.past.scene;
        let evaluated = conditions.into_iter().filter_map(|condition| scene.evaluate(condition));
        let reasons: IndexSet<_> = evaluated.flat_map(|(_, reasons)| reasons).collect();
        let mut in_order = Vec::from_iter(&reasons);
        in_order.sort_by_key(|(_, doing)| *doing);
        for (fact, doing) in in_order {
            match *doing {
                Some(doing) => self.say_doing(doing),
                None => self.say(0.0, format!("{fact} from the start"), None),
            }
        }
        listed(reasons.into_iter().map(|(fact, _)| fact))
    }

    fn say_doing(&mut self, nth: usize) {
        let scene = &self.past.scene;
        let doing = &self.past.scene.doings[nth];
        self.say(doing.time, format!("{} {}", scene.party_name(doing.party), scene.predicate(nth)), doing.origin);
    }

    pub(super) fn full_mailbox(&mut self, class: usize) -> Option<String> {
        let scene = &self.past.scene;
        let (runner, sent) = scene.doings.iter().find_map(|doing| match (doing.party, &doing.what) {
            (Party::Runner(runner), What::HasNoRoomFor(sent)) if scene.runners[runner].class == class => {
                Some((runner, *sent))
            }
            _ => None,
        })?;
        let name = scene.controllers().runner_name(scene.runners[runner]);
        let machine = scene.controllers().machine(scene.runners[runner]);
        let waiting = listed(scene.mailboxes[runner].iter().map(|sent| scene.message(*sent)));
        self.say(self.now, format!("the mailbox of {name} holds {waiting}"), Some(machine.span));
        self.say_doing(sent);
        let advice = match scene.doings[sent].party {
            Party::Environment => {
                "let the environment `settle` or `wait` before it sends more, or enlarge the `mailbox`"
            }
            _ => "take or discard what piles up, let the sender wait for a reply, or enlarge the `mailbox`",
        };
        self.suggest(advice, &[]);
        Some(format!("{name} has no room for {}, which is lost", scene.message(sent)))
    }
}

/// The facts after their conjunction, or nothing if there are none.
fn clause(conjunction: &str, facts: &str) -> String {
    if facts.is_empty() { String::new() } else { format!(" {conjunction} {facts}") }
}
