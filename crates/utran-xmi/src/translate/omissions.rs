//! What a model says of its controllers and its data, and the translation has no place for.

use foldhash::HashSet;
use utran_graph::AccessKind;
use utran_source::Code;

use super::Translation;
use super::classes::{Dependencies, own};
use crate::element::ElementId;
use crate::problem::Problem;
use crate::profile::Stereotype;

impl Translation<'_> {
    /// Warns of each thing that the controllers are checked without. `dependencies` has the classes whose machines are
    /// read.
    pub(super) fn warn_of_omissions(&mut self, dependencies: &Dependencies, has_controllers: bool) {
        let model = self.model;
        let mut omitted = Vec::new();
        for machine in own(model, "ProtocolStateMachine") {
            omitted.push((machine, "this protocol state machine", "draw it as a state machine to have it checked"));
        }
        let machines = HashSet::from_iter(dependencies.classes.values().flatten().copied());
        for comment in (0..model.elements.len()).filter(|it| model.elements[*it].tag == "ownedComment") {
            let is_read = match &self.subjects_of(comment)[..] {
                [] => has_controllers,
                // The comments on the states of a submachine are read with those states.
                subjects => subjects.iter().all(|it| machines.contains(it) || self.kind(*it) == "State"),
            };
            if !is_read && self.code_in_comment(comment).is_some() {
                omitted.push((comment, "this comment", "it is read with a state machine that is checked on its own"));
            }
        }
        if !has_controllers {
            let is_invariant = |it: &ElementId| self.parts(*it, "specification").any(|body| self.is_in_utran(body));
            let is_free = |it: &ElementId| model.lineage(*it).all(|owner| model.elements[owner].tag != "transition");
            let invariants = (0..model.elements.len()).filter(is_invariant).filter(is_free);
            omitted.extend(invariants.map(|it| (it, "this constraint", "an invariant needs a state machine")));
        } else {
            omitted.extend(
                own(model, "InstanceSpecification").flat_map(|it| self.omissions_of_instance(it, dependencies)),
            );
        }
        for (element, what, hint) in omitted {
            self.problems.warn(Problem::error(Code::Unused, element, format!("{what} is left out"), hint));
        }
    }

    fn omissions_of_instance(
        &self,
        instance: ElementId,
        dependencies: &Dependencies,
    ) -> Vec<(ElementId, &'static str, &'static str)> {
        let Ok(classes) = self.model.references(instance, "classifier") else {
            return vec![(instance, "this instance, whose class cannot be found,", "link it anew")];
        };
        if !classes.iter().any(|class| dependencies.classes.contains_key(class)) {
            return Vec::new();
        }
        let is_for_an_attribute = |slot: &ElementId| {
            let features = self.model.references(*slot, "definingFeature").unwrap_or_default();
            features.first().is_some_and(|feature| self.model.elements[*feature].parent == Some(classes[0]))
        };
        let slots = self.parts(instance, "slot").filter(|slot| !is_for_an_attribute(slot));
        let slots = slots.map(|slot| (slot, "this slot", "let it refer to an attribute of its instance's class"));
        let others = (classes.len() > 1).then_some((instance, "each class of this instance but the first", "keep one"));
        slots.chain(others).collect()
    }

    /// Warns of each item that seems to be a slip of a `did`: others are declared, and it is only read or only written.
    pub(super) fn warn_of_stray_items(&mut self, is_declared: impl Fn(i64) -> bool) {
        if !self.data.keys().any(|did| is_declared(*did)) {
            return;
        }
        let [read, written] = [AccessKind::reads, AccessKind::writes].map(|does| {
            let operations = self.applications.of(Stereotype::DBOperation);
            let operations = operations.filter(|operation| operation.stereotype.access().is_some_and(does));
            HashSet::from_iter(operations.filter_map(|operation| operation.id("did").ok()))
        });
        for (did, (_, user)) in self.data.iter().filter(|(did, _)| !is_declared(**did)) {
            let lack = match (read.contains(did), written.contains(did)) {
                (true, true) => continue,
                (true, false) => "writes",
                (false, _) => "reads",
            };
            let message = format!("no «DataItem» has the `did` {did}, and nothing {lack} that item");
            self.problems.warn(Problem::error(Code::Unused, *user, message, "correct the `did`, or declare the item"));
        }
    }
}
