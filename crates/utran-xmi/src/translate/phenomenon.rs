//! An «IsolationPhenomenon» as a `forbid`, and rule 7 of the profile.

use foldhash::HashMap;
use utran_graph::keywords::{Clause, Keyword};
use utran_source::Code;

use super::text::Line;
use super::{Translation, nonzero};
use crate::applications::Application;
use crate::element::ElementId;
use crate::problem::{Checked, Problem};
use crate::profile::Stereotype::{self, AbortOP, CommitOP, IsolationSpecification, ReadOP, WriteOP};

impl<'a> Translation<'a> {
    /// Returns a `forbid` for each phenomenon that an «IsolationSpecification» disallows.
    pub(super) fn phenomena(&mut self) -> Vec<Line> {
        let specifications = self.applications.of(IsolationSpecification);
        let disallowed = specifications.flat_map(|specification| {
            specification.integers("disallowedPhenomena").map(|pid| (pid, (specification.base, false)))
        });
        let mut disallowed = HashMap::from_iter(disallowed);
        let mut forbids = Vec::new();
        for phenomenon in self.applications.of(Stereotype::IsolationPhenomenon) {
            let forbid = self.phenomenon(phenomenon);
            let forbid = self.problems.keep(forbid);
            if let Some((_, is_found)) = phenomenon.id("pid").ok().and_then(|pid| disallowed.get_mut(&pid)) {
                *is_found = true;
                forbids.extend(forbid);
            } else {
                self.problems.warn(Problem::error(
                    Code::Unused,
                    phenomenon.base,
                    "this phenomenon is not disallowed, so it is not checked",
                    "list its `pid` in `disallowedPhenomena`",
                ));
            }
        }
        if let Some((pid, (comment, _))) = disallowed.into_iter().filter(|(_, (_, is_found))| !is_found).min() {
            self.problems.push(Problem::error(
                Code::Reference,
                comment,
                format!("no phenomenon has the `pid` {pid}"),
                "correct `disallowedPhenomena`",
            ));
        }
        forbids
    }

    fn phenomenon(&mut self, phenomenon: &'a Application) -> Checked<Line> {
        let mut events = self.steps(phenomenon.base, 0, &mut |this, action| {
            this.event(this.operation(action)?).map(|text| Line::new(action, text))
        })?;
        if let Some(other) = events.iter().find(|event| !self.is(event.element, Stereotype::Operation)) {
            return Err(Problem::error(
                Code::Unsupported,
                other.element,
                "a phenomenon cannot have decisions, loops or delays",
                "draw one phenomenon for each order of operations",
            ));
        }
        events.retain(|event| !event.text.is_empty());
        let joint = phenomenon.text("joined_by").unwrap_or("then");
        events.iter_mut().skip(1).for_each(|event| event.text = format!("{joint} {}", event.text));
        Ok(Line::block(phenomenon.base, format!("forbid {}", self.name(phenomenon.base)), events))
    }

    /// Returns the event that an operation stands for. It is empty for one that cannot be watched for.
    fn event(&mut self, operation: &Application) -> Checked<String> {
        if nonzero(operation, "execTime")?.or(nonzero(operation, "absValidity")?).is_some() {
            self.problems.warn(Problem::rule(
                7,
                operation.base,
                "an operation of a phenomenon has an `execTime` or an `absValidity`",
                "only the order of its operations counts",
            ));
        }
        if operation.text(Clause::ForUpdate.word()) == Some("true") {
            let message = "`for_update` is left out, since this is an operation of a phenomenon";
            self.problems.warn(Problem::error(Code::Unused, operation.base, message, "it matches any read"));
        }
        let verb = match operation.stereotype {
            ReadOP => format!("reads {}", self.item(operation)?),
            WriteOP => format!("writes {}", self.item(operation)?),
            CommitOP => "commits".into(),
            AbortOP => "aborts".into(),
            other if other.access().is_some() => {
                let message = format!("a phenomenon cannot have «{}»", other.name());
                let hint = "apply «ReadOP» for any step that reads the item, or «WriteOP» for any that writes it";
                return Err(Problem::error(Code::Unsupported, operation.base, message, hint));
            }
            other => {
                let message = format!("a «{}» in a phenomenon is passed over", other.name());
                self.problems.warn(Problem::error(
                    Code::Unsupported,
                    operation.base,
                    message,
                    "the other operations match whenever this one happens",
                ));
                return Ok(String::new());
            }
        };
        let actor = match operation.text("actor") {
            Some(actor) => actor.into(),
            None => self.name(self.actor_of(self.transaction_numbered(operation.id("tid")?, operation.base)?.base)),
        };
        Ok(format!("{actor} {verb}"))
    }

    /// Returns the actor that runs a transaction or, if there are several, the transaction wherever it runs.
    fn actor_of(&self, transaction: ElementId) -> ElementId {
        let runners = match self.compensates.get(&transaction) {
            Some(uses) => uses.iter().map(|(compensated, _)| *compensated).collect(),
            None => vec![transaction],
        };
        let mut actors =
            runners.into_iter().flat_map(|runner| self.run_by.get(&runner).cloned().unwrap_or_else(|| vec![runner]));
        actors.next().filter(|first| actors.all(|other| other == *first)).unwrap_or(transaction)
    }
}
