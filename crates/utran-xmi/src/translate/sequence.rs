//! A «TransactionSequence»: a structured node of call actions, or anything else with a list of `tid`s.

use utran_graph::keywords::{Declaration, Keyword, StepKeyword};
use utran_source::Code;

use super::text::Line;
use super::{Translation, called};
use crate::applications::Application;
use crate::element::ElementId;
use crate::problem::{Checked, Problem};
use crate::profile::Stereotype;

impl<'a> Translation<'a> {
    pub(super) fn sequence(&mut self, sequence: &'a Application) -> Checked<Line> {
        let listed = self.listed_transactions(sequence)?;
        let mut members = Vec::new();
        let is_drawn = listed.is_empty() || self.has_edges(sequence.base);
        let mut call = |this: &mut Self, call| {
            members.push(this.callee(call, listed.get(members.len()).copied())?);
            let arguments =
                this.applications.on(call, Stereotype::Run).into_iter().flat_map(|run| run.texts("arguments"));
            Ok(Line::new(
                call,
                format!("{} {}", StepKeyword::Run.word(), called(this.name(members[members.len() - 1]), arguments)),
            ))
        };
        let mut items = if is_drawn { self.steps(sequence.base, 0, &mut call)? } else { Vec::new() };
        if members.is_empty() {
            items.extend(
                listed.iter().map(|member| {
                    Line::new(sequence.base, format!("{} {}", StepKeyword::Run.word(), self.name(*member)))
                }),
            );
            members = listed;
        } else if !listed.is_empty() && listed != members {
            return Err(Problem::error(
                Code::BadValue,
                sequence.base,
                "`transactions` does not list what this sequence calls, in that order",
                "correct the list, or leave it empty",
            ));
        }
        members.iter().for_each(|member| self.run_by.entry(*member).or_default().push(sequence.base));
        let attributes = self.timing_of_sequence(sequence.base, &members)?;
        Ok(Line::block(
            sequence.base,
            format!("{} {}", Declaration::Sequence.word(), self.name(sequence.base)),
            [attributes, items].concat(),
        ))
    }

    /// Returns the transaction that an action calls. One that names no behaviour stands for the member that is `listed`
    /// in its place.
    fn callee(&self, call: ElementId, listed: Option<ElementId>) -> Checked<ElementId> {
        let is_step = self.is(call, Stereotype::Operation);
        let callee = self
            .model
            .references(call, "behavior")?
            .first()
            .copied()
            .or(Some(call).filter(|call| self.is(*call, Stereotype::Transaction)))
            .or(listed);
        callee.filter(|callee| !is_step && self.is(*callee, Stereotype::Transaction)).ok_or_else(|| {
            Problem::error(
                Code::Reference,
                call,
                "this step of a sequence calls no «Transaction»",
                "make it a call behaviour action, with a transaction as its behaviour",
            )
        })
    }
}
