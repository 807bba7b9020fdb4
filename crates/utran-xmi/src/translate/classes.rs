//! The classes that have state machines, with their types, signals, objects and invariants.

use std::collections::BTreeMap;

use indexmap::{IndexMap, IndexSet};
use utran_source::Code;
use utran_syntax::written_name;

use super::Translation;
use super::text::Line;
use crate::document::ElementId;
use crate::model::Model;
use crate::problem::{Checked, Problem};

/// What is gathered on the way from the machines to all that they need.
#[derive(Default)]
pub struct Cast {
    /// With their machines. A machine that has no class stands for one.
    pub classes: IndexMap<ElementId, Vec<ElementId>>,
    enumerations: IndexSet<ElementId>,
    /// By name: the element that declares it, and the names and types of its parameters.
    pub signals: IndexMap<String, (ElementId, Vec<(String, String)>)>,
    /// By object and attribute.
    slots: BTreeMap<(ElementId, ElementId), Vec<String>>,
}

/// Those that have something in them, and are a part of this model but of no other machine.
pub fn state_machines(model: &Model) -> Vec<ElementId> {
    let included =
        (0..model.elements.len()).flat_map(|state| model.references(state, "submachine").unwrap_or_default());
    let included = IndexSet::<_>::from_iter(included);
    let has_vertex = |machine| {
        model.children(machine).flat_map(|it| model.children(it)).any(|it| model.elements[it].tag == "subvertex")
    };
    let machines = own(model, "StateMachine").filter(|machine| has_vertex(*machine) && !included.contains(machine));
    machines.collect()
}

pub fn own<'a>(model: &'a Model, kind: &'a str) -> impl Iterator<Item = ElementId> {
    let is_own = |element| model.lineage(element).any(|owner| model.elements[owner].file == 0);
    let is_meant = move |it: &ElementId| model.elements[*it].kind == kind && model.elements[*it].get("href").is_none();
    (0..model.elements.len()).filter(is_meant).filter(move |element| is_own(*element))
}

fn is_class(model: &Model, element: ElementId) -> bool {
    matches!(model.elements[element].kind.as_str(), "Class" | "Component" | "Actor" | "Node" | "Device")
}

impl Translation<'_> {
    /// In paragraphs.
    pub(super) fn controllers(&mut self) -> Vec<Vec<Line>> {
        let model = self.model;
        let mut cast = Cast::default();
        let classifier = |instance| Some((instance, *model.references(instance, "classifier").ok()?.first()?));
        let instances = Vec::from_iter(own(model, "InstanceSpecification").filter_map(classifier));
        let has_instances = |class| instances.iter().any(|(_, own)| *own == class);
        for machine in state_machines(model) {
            let class = model.elements[machine].parent.filter(|owner| is_class(model, *owner)).unwrap_or(machine);
            // Beside transactions, a machine may well be there only to document something else.
            if self.applications.is_empty() || has_instances(class) {
                cast.classes.entry(class).or_default().push(machine);
            } else {
                let hint = "to check it with the transactions, give its class an instance specification";
                self.problems.warn(Problem::error(Code::Unused, machine, "this state machine is left out", hint));
            }
        }
        self.point_out_omissions(&cast);
        if cast.classes.is_empty() {
            return Vec::new();
        }
        for signal in own(model, "Signal") {
            if cast.signals.contains_key(&self.name(signal)) {
                self.problems.push(Problem::error(
                    Code::Duplicate,
                    signal,
                    "another signal has this name",
                    "rename one",
                ));
            }
            self.declare_signal(signal, &mut cast);
        }
        let slots = instances.iter().try_for_each(|(instance, _)| self.gather_slots(*instance, &mut cast));
        self.problems.keep(slots);
        let mut classes = Vec::new();
        while classes.len() < cast.classes.len() {
            let class = self.class(classes.len(), &mut cast);
            classes.push(Vec::from_iter(self.problems.keep(class)));
        }
        self.refuse_generalizations(&cast);
        let lone = cast.classes.iter().filter(|(class, machines)| !machines.is_empty() && !has_instances(**class));
        let lone = lone.map(|(class, _)| Line::new(*class, format!("object {0}: {0}", self.name(*class))));
        let objects = instances.iter().filter(|(_, class)| cast.classes.contains_key(class));
        let objects = objects.map(|(instance, class)| self.object(*instance, *class, &cast)).chain(lone).collect();
        [vec![self.enumerations(&cast), signals(&cast)], classes, vec![objects, self.claims_and_remarks()]].concat()
    }

    /// Leaving one out would lose attributes, machines, objects or triggers.
    fn refuse_generalizations(&mut self, cast: &Cast) {
        let model = self.model;
        let is_used = |it: ElementId| cast.classes.contains_key(&it) || model.elements[it].kind == "Signal";
        for (link, element) in model.elements.iter().enumerate().filter(|(_, it)| it.tag == "generalization") {
            if model.references(link, "general").unwrap_or_default().into_iter().chain(element.parent).any(is_used) {
                let hint = "copy what the specific class or signal needs into it";
                self.problems.push(Problem::error(
                    Code::Unsupported,
                    link,
                    "utran does not follow a generalization",
                    hint,
                ));
            }
        }
    }

    fn class(&mut self, position: usize, cast: &mut Cast) -> Checked<Line> {
        let class = cast.classes.keys()[position];
        let machines = cast.classes[position].clone();
        let mut body = Vec::new();
        for attribute in self.parts(class, "ownedAttribute") {
            // One of another type is no obstacle until a machine uses it.
            let Some((sort, is_link)) = self.sort(attribute, cast) else { continue };
            if self.text(attribute, "isStatic") == Some("true") {
                let hint = "make it an attribute of one object that the others have a link to";
                return Err(Problem::error(Code::Unsupported, attribute, "utran has no static attributes", hint));
            }
            let rows = self.rows(attribute, cast)?.map(|rows| format!("[1..{rows}]")).unwrap_or_default();
            let initial = self.given_value(attribute, "defaultValue", "default value")?;
            let initial = initial.or_else(|| self.text(attribute, "default").map(|text| text.trim().into()));
            let initial = initial.filter(|it| !it.is_empty()).map(|it| format!(" = {it}")).unwrap_or_default();
            let keyword = if is_link { "link" } else { "attribute" };
            body.push(Line::new(attribute, format!("{keyword} {}{rows}: {sort}{initial}", self.name(attribute))));
        }
        for machine in machines {
            let machine = self.state_machine(machine, cast);
            body.extend(self.problems.keep(machine));
        }
        Ok(Line::block(class, format!("class {}", self.name(class)), body))
    }

    /// As a spec writes the type, and whether it is a class.
    fn sort(&self, typed: ElementId, cast: &mut Cast) -> Option<(String, bool)> {
        let model = self.model;
        let name = match model.references(typed, "type").as_deref() {
            Ok(&[class]) if is_class(model, class) => {
                cast.classes.entry(class).or_default();
                return Some((self.name(class), true));
            }
            Ok(&[enumeration]) if model.elements[enumeration].kind == "Enumeration" => {
                cast.enumerations.insert(enumeration);
                return Some((self.name(enumeration), false));
            }
            Ok(&[other]) => model.name(other)?,
            // UML's own types are in a library, under their names.
            _ => self
                .parts(typed, "type")
                .find_map(|link| model.elements[link].get("href"))?
                .rsplit(['#', '?', '/'])
                .find(|it| !it.is_empty())?
                .into(),
        };
        match name.to_lowercase().as_str() {
            "boolean" | "bool" => Some(("bool".into(), false)),
            "integer" | "int" => Some(("int".into(), false)),
            _ => name.contains("..").then_some((name, false)),
        }
    }

    /// With no upper bound, as many as an object has values.
    fn rows(&self, attribute: ElementId, cast: &Cast) -> Checked<Option<String>> {
        let upper = self.given_value(attribute, "upperValue", "multiplicity")?;
        let Some(upper) = upper.as_deref().or(self.text(attribute, "upper")) else { return Ok(None) };
        let given = cast.slots.iter().filter(|((_, own), _)| *own == attribute).map(|(_, values)| values.len());
        Ok(match upper {
            "0" | "1" | "" => None,
            "*" | "-1" => Some(given.fold(1, usize::max).to_string()),
            bound => Some(bound.into()),
        })
    }

    /// Of a signal, an operation, or an event that has nothing but a name. Returns that name.
    pub(super) fn declare_signal(&self, signal: ElementId, cast: &mut Cast) -> String {
        let name = self.model.name(signal).unwrap_or_default();
        if let Some((actor, answer @ ("commits" | "aborts"))) = name.rsplit_once(' ') {
            return format!("{} {answer}", written_name(actor));
        }
        let is_given = |it: &ElementId| !matches!(self.model.elements[*it].get("direction"), Some("out" | "return"));
        let parameters =
            self.parts(signal, "ownedAttribute").chain(self.parts(signal, "ownedParameter").filter(is_given));
        let parameters =
            parameters.filter_map(|parameter| Some((self.name(parameter), self.sort(parameter, cast)?.0))).collect();
        cast.signals.entry(self.name(signal)).or_insert((signal, parameters));
        self.name(signal)
    }

    /// Those of a link belong to the object at its other end.
    fn gather_slots(&self, instance: ElementId, cast: &mut Cast) -> Checked<()> {
        let model = self.model;
        let slots = Vec::from_iter(self.parts(instance, "slot"));
        let class = model.references(instance, "classifier")?[0];
        for &slot in &slots {
            let Some(&feature) = model.references(slot, "definingFeature")?.first() else { continue };
            let values = self.related(slot, "value")?;
            let owners = match model.elements[class].kind.as_str() {
                "Association" => {
                    let other_ends =
                        slots.iter().filter(|other| **other != slot).flat_map(|it| self.parts(*it, "value"));
                    other_ends.map(|value| model.references(value, "instance")).collect::<Checked<Vec<_>>>()?.concat()
                }
                _ => vec![instance],
            };
            for (owner, value) in owners.into_iter().flat_map(|owner| values.iter().map(move |it| (owner, *it))) {
                cast.slots.entry((owner, feature)).or_default().push(self.value(value, "value")?);
            }
        }
        Ok(())
    }

    /// An instance that is called `door[1..4]` is an array: its name, and then the rest.
    pub(super) fn object_name(&self, instance: ElementId) -> (String, String) {
        match self.model.name(instance).as_deref().and_then(|name| name.split_at_checked(name.find('[')?)) {
            Some((name, indices)) if indices.contains("..") => (written_name(name.trim()), indices.into()),
            _ => (self.name(instance), String::new()),
        }
    }

    fn object(&self, instance: ElementId, class: ElementId, cast: &Cast) -> Line {
        let is_kept = |attribute: &ElementId| self.sort(*attribute, &mut Cast::default()).is_some();
        let values = self.parts(class, "ownedAttribute").filter(is_kept).filter_map(|attribute| {
            let value = match &cast.slots.get(&(instance, attribute))?[..] {
                [only] => only.clone(),
                several => format!("[{}]", several.join(", ")),
            };
            Some(Line::new(instance, format!("{} = {value}", self.name(attribute))))
        });
        let (name, indices) = self.object_name(instance);
        let body = Some(Vec::from_iter(values)).filter(|it| !it.is_empty());
        Line { body, ..Line::new(instance, format!("object {name}{indices}: {}", self.name(class))) }
    }

    fn enumerations(&self, cast: &Cast) -> Vec<Line> {
        let lines = cast.enumerations.iter().map(|&enumeration| {
            let literals = Vec::from_iter(self.parts(enumeration, "ownedLiteral").map(|literal| self.name(literal)));
            Line::new(enumeration, format!("enum {} {{ {} }}", self.name(enumeration), literals.join(", ")))
        });
        lines.collect()
    }

    /// Those that belong to no machine.
    fn claims_and_remarks(&mut self) -> Vec<Line> {
        let model = self.model;
        let mut lines = Vec::new();
        for (element, written) in model.elements.iter().enumerate() {
            let is_of_transition = written.parent.is_some_and(|owner| model.elements[owner].tag == "transition");
            match written.tag.as_str() {
                "ownedComment" if self.machine_of_remark(element).is_none() => {
                    lines.extend(self.remark(element).into_iter().flatten())
                }
                "ownedRule" | "packagedElement"
                    if !is_of_transition && self.parts(element, "specification").any(|it| self.is_in_utran(it)) =>
                {
                    let condition = self.constraint(element, "constraint");
                    let invariant = |condition| format!("invariant {} {{ {condition} }}", self.name(element));
                    let line = condition.map(|condition| Line::new(element, invariant(condition)));
                    lines.extend(self.problems.keep(line));
                }
                "ownedRule" | "packagedElement"
                    if !is_of_transition
                        && self.parts(element, "specification").next().is_some()
                        && written.kind != "InstanceSpecification" =>
                {
                    let hint = "to have it checked as an invariant, add a body in the language `utran`";
                    self.problems.warn(Problem::error(Code::Unused, element, "this constraint is left out", hint));
                }
                _ => {}
            }
        }
        lines
    }

    /// That which the comment is attached to.
    pub(super) fn machine_of_remark(&self, comment: ElementId) -> Option<ElementId> {
        let annotated = self.model.references(comment, "annotatedElement").ok()?;
        annotated.into_iter().find(|element| self.model.elements[*element].kind == "StateMachine")
    }
}

fn signals(cast: &Cast) -> Vec<Line> {
    let lines = cast.signals.iter().map(|(name, (element, parameters))| {
        let parameters = Vec::from_iter(parameters.iter().map(|(name, sort)| format!("{name}: {sort}")));
        Line::new(*element, format!("signal {}", super::called(name.clone(), parameters.iter().map(String::as_str))))
    });
    lines.collect()
}
