//! The UTRAN stereotypes that a model applies, with their tags.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};
use utran_graph::keywords::{Clause, Keyword, RoutineAttribute};
use utran_graph::numeral;
use utran_source::{Code, nearest, one_of};

use crate::element::{Element, ElementId};
use crate::model::Model;
use crate::problem::{Checked, Problem, Problems};
use crate::profile::{Stereotype, Type, is_spelling};

/// The profile in which Enterprise Architect puts the stereotypes and tags that no other defines.
const FREE_PROFILE: &str = "thecustomprofile";
/// The most `base_…` features that are tried. A stereotype has one for each metaclass that it extends.
const MAX_BASES: usize = 32;

pub struct Application {
    pub stereotype: Stereotype,
    /// The element that the stereotype is applied to.
    pub base: ElementId,
    /// Whether the tool that saved the model leaves out a tag that has its default value.
    pub omits_defaults: bool,
    /// The tags with their values. An integer or a Boolean is in its plain form, and a literal as the profile
    /// spells it.
    tags: Vec<(&'static str, String)>,
}

#[derive(Default)]
pub struct Applications {
    /// The applications on each element, in the order of the elements.
    by_base: BTreeMap<ElementId, Vec<Application>>,
    /// How often each stereotype of another profile is applied.
    pub ignored: BTreeMap<String, usize>,
    is_utran: bool,
}

impl Applications {
    pub fn find(model: &Model, problems: &mut Problems) -> Self {
        let namespaced = || model.elements.iter().enumerate().filter(|(_, element)| element.profile.is_some());
        let distinctive =
            namespaced().filter(|(_, element)| model.is_application(element) && identifies_utran(element));
        let profiles: HashSet<_> = distinctive.map(|(_, element)| &element.profile).collect();
        let mut found = Self { is_utran: !profiles.is_empty(), ..Self::default() };
        let mut others = Vec::new();
        for (id, element) in namespaced() {
            match Stereotype::named(&element.tag).filter(|_| profiles.contains(&element.profile)) {
                Some(stereotype) => {
                    let added = found.add(model, id, stereotype, problems);
                    problems.keep(added);
                }
                None if model.is_application(element) => others.push((id, element)),
                None => {}
            }
        }
        for (id, element) in others {
            let is_near_utran =
                profiles.contains(&element.profile) || found.is_utran && is_called(element, FREE_PROFILE);
            let is_used = is_near_utran && {
                let is_used = found.add_stray(model, id, problems);
                problems.keep(is_used) == Some(true)
            };
            if !is_used {
                *found.ignored.entry(element.tag.to_string()).or_default() += 1;
            }
        }
        found
    }

    fn add(&mut self, model: &Model, id: ElementId, stereotype: Stereotype, problems: &mut Problems) -> Checked<()> {
        let element = &model.elements[id];
        let base = base(model, id)?;
        let siblings = self.by_base.entry(base).or_default();
        let root = |stereotype: Stereotype| stereotype.lineage().last();
        if let Some(other) = siblings.iter().find(|other| root(other.stereotype) == root(stereotype)) {
            let message = format!("this is both «{}» and «{}»", other.stereotype.name(), stereotype.name());
            return Err(Problem::error(Code::Duplicate, base, message, "keep one"));
        }
        let mut application =
            Application { stereotype, base, omits_defaults: model.omits_defaults(id), tags: Vec::new() };
        let children =
            model.children(id).map(|child| &model.elements[child]).filter(|child| !child.tag.starts_with("base_"));
        let children = children.map(|child| match child.get("value") {
            None if child.text.is_empty() && (!child.children.is_empty() || child.attributes().next().is_some()) => {
                let message = format!("`{}` is a structure or a reference, and not a value", child.tag);
                Err(Problem::error(Code::BadValue, base, message, "give it as text, like `(value=5,unit=ms)`"))
            }
            value => Ok((child.tag.as_str(), value.unwrap_or(&child.text))),
        });
        let is_tag = |name: &str| !name.starts_with("base_") && !matches!(name, "xmi:id" | "__EAStereoName");
        for (name, value) in
            element.attributes().filter(|(name, _)| is_tag(name)).chain(children.collect::<Checked<Vec<_>>>()?)
        {
            application.set(name, value, problems);
        }
        siblings.push(application);
        Ok(())
    }

    /// Handles what is in UTRAN's namespace and is none of its stereotypes. Returns whether it is a tag of one: without
    /// the profile, Enterprise Architect writes each tag as if it were a stereotype with that one tag.
    fn add_stray(&mut self, model: &Model, id: ElementId, problems: &mut Problems) -> Checked<bool> {
        let element = &model.elements[id];
        let base = base(model, id);
        let name = element.tag.as_str();
        let Some(value) = element.get(name) else {
            let near = nearest(name, Stereotype::ALL.iter().map(|known| known.name()));
            if near.is_none() && !is_called(element, "utran") && !element.attributes().any(|(tag, _)| is_known_tag(tag))
            {
                return Ok(false);
            }
            let hint = near.map_or("UTRAN has none of that name".into(), |near| format!("did you mean «{near}»?"));
            return Err(Problem::error(
                Code::UnknownName,
                base.unwrap_or(id),
                format!("unknown stereotype «{name}»"),
                hint,
            ));
        };
        match base.map(|base| (base, self.by_base.get_mut(&base))) {
            Ok((_, Some(on_base))) => {
                let fitting =
                    on_base.iter().position(|known| known.stereotype.tags().any(|(tag, _)| is_spelling(name, tag)));
                Ok(on_base
                    .get_mut(fitting.unwrap_or(0))
                    .map(|application| application.set(name, value, problems))
                    .is_some())
            }
            Ok((base, None)) if is_known_tag(name) => {
                let message = format!("this has the tag `{name}`, but no UTRAN stereotype");
                let problem = Problem::error(Code::Profile, base, message, "apply the one that the tag belongs to");
                // Elsewhere, a `priority` may well be meant for something else.
                if model.elements[base].kind == "Comment" {
                    problems.push(problem)
                } else {
                    problems.warn(problem)
                }
                Ok(false)
            }
            Err(problem) if is_known_tag(name) => Err(problem),
            _ => Ok(false),
        }
    }

    pub fn is_empty(&self) -> bool {
        !self.is_utran
    }

    pub fn all(&self) -> impl Iterator<Item = &Application> {
        self.by_base.values().flatten()
    }

    /// Returns the applications of this stereotype, and of those that specialise it.
    pub fn of(&self, stereotype: Stereotype) -> impl Iterator<Item = &Application> {
        self.all().filter(move |application| application.stereotype.is(stereotype))
    }

    pub fn on(&self, element: ElementId, stereotype: Stereotype) -> Option<&Application> {
        self.by_base.get(&element)?.iter().find(|application| application.stereotype.is(stereotype))
    }

    /// Returns the comments of this stereotype, by what they annotate.
    pub fn specifications(
        &self,
        model: &Model,
        stereotype: Stereotype,
        problems: &mut Problems,
    ) -> HashMap<ElementId, &Application> {
        let mut by_subject = HashMap::default();
        for specification in self.of(stereotype) {
            let comment = specification.base;
            let subjects = if model.elements[comment].kind == "Comment" {
                model.references(comment, "annotatedElement")
            } else {
                Ok(vec![comment])
            };
            let subjects = subjects.and_then(|subjects| match subjects[..] {
                [] => Err(Problem::error(
                    Code::Reference,
                    comment,
                    format!("this «{}» is attached to nothing", stereotype.name()),
                    "link the comment to what it is about",
                )),
                _ => Ok(subjects),
            });
            for subject in problems.keep(subjects).unwrap_or_default() {
                if by_subject.insert(subject, specification).is_some_and(|other| other.base != comment) {
                    problems.push(Problem::error(
                        Code::Duplicate,
                        subject,
                        format!("this has two comments with «{}»", stereotype.name()),
                        "put their tags into one",
                    ));
                }
            }
        }
        by_subject
    }
}

/// Returns whether an application shows that its profile is UTRAN. Other profiles have a «Transaction» or an
/// «Operation» too.
fn identifies_utran(application: &Element) -> bool {
    let is_distinctive = |stereotype: Stereotype| {
        !stereotype.is_added()
            && !matches!(stereotype, Stereotype::Transaction | Stereotype::Compensation | Stereotype::Operation)
    };
    is_called(application, "utran") || Stereotype::named(&application.tag).is_some_and(is_distinctive)
}

fn is_called(application: &Element, profile: &str) -> bool {
    application.profile.as_ref().is_some_and(|own| own.to_ascii_lowercase().contains(profile))
}

/// Returns whether a name is a tag of any stereotype, or a keyword of the language that one might take for a tag.
fn is_known_tag(name: &str) -> bool {
    let tags = Stereotype::ALL.iter().flat_map(|stereotype| stereotype.tags()).map(|(tag, _)| tag);
    let keywords = RoutineAttribute::ALL.iter().map(|key| key.word()).chain(Clause::ALL.iter().map(|key| key.word()));
    tags.chain(keywords).any(|tag| is_spelling(name, tag))
}

fn base(model: &Model, application: ElementId) -> Checked<ElementId> {
    for feature in model.bases(&model.elements[application]).collect::<BTreeSet<_>>().into_iter().take(MAX_BASES) {
        if let Some(base) = model.references(application, feature)?.first() {
            return Ok(*base);
        }
    }
    Err(Problem::error(
        Code::Reference,
        application,
        "this stereotype is applied to nothing",
        "apply it anew in the modelling tool",
    ))
}

impl Application {
    fn set(&mut self, name: &str, value: &str, problems: &mut Problems) {
        // Enterprise Architect appends a tag's notes to its value.
        let value = value.split("#NOTES#").next().unwrap_or(value).trim();
        let stereotype = self.stereotype.name();
        match self.stereotype.tags().find(|(tag, _)| is_spelling(name, tag)) {
            _ if value.is_empty() => {}
            Some((tag, ty)) => {
                let values = self.parse(tag, ty, value);
                self.tags.extend(problems.keep(values).into_iter().flatten().map(|value| (tag, value)));
            }
            None => {
                let unknown = |hint| {
                    Problem::error(Code::UnknownName, self.base, format!("«{stereotype}» has no tag `{name}`"), hint)
                };
                // To go on without a misspelt deadline would be to say that all is well.
                match nearest(name, self.stereotype.tags().map(|(tag, _)| tag)) {
                    Some(near) if name.len() > 3 => problems.push(unknown(format!("did you mean `{near}`?"))),
                    _ if is_known_tag(name) => {
                        problems.push(unknown("it belongs on another stereotype, or has another name in UTRAN".into()))
                    }
                    _ => problems.warn(unknown("it has no effect on the design".into())),
                }
            }
        }
    }

    fn parse(&self, tag: &str, ty: Type, value: &str) -> Checked<Vec<String>> {
        let bad =
            |hint: String| Problem::error(Code::BadValue, self.base, format!("`{tag}` cannot be `{value}`"), hint);
        let integer = |text: &str| {
            numeral::integer::<i32>(text)
                .map(|number| number.to_string())
                .ok_or_else(|| bad("it takes whole numbers".into()))
        };
        match ty {
            Type::Integers => value
                .split(|char: char| char.is_whitespace() || ",;[]{}".contains(char))
                .filter(|part| !part.is_empty())
                .map(integer)
                .collect(),
            Type::Texts => Ok(vec![value.replace(char::is_control, " ")]),
            _ if self.text(tag) == Some(value) => Ok(Vec::new()),
            _ if self.has(tag) => {
                Err(Problem::error(Code::Duplicate, self.base, format!("`{tag}` is given twice"), "keep one"))
            }
            Type::Boolean => match value.to_ascii_lowercase() {
                truth if truth == "true" || truth == "false" => Ok(vec![truth]),
                _ => Err(bad("it is `true` or `false`".into())),
            },
            Type::Integer => Ok(vec![integer(value)?]),
            Type::Text => Ok(vec![value.replace(char::is_control, " ")]),
            Type::Choice(enumeration) => {
                // A literal may be qualified, and `2PL-HP` is no identifier.
                let written = value.rsplit("::").next().unwrap_or(value).to_ascii_lowercase().replace("two", "2");
                let literal = enumeration.literals.iter().find(|literal| is_spelling(&written, literal));
                literal
                    .map(|literal| vec![(*literal).into()])
                    .ok_or_else(|| bad(format!("it is {}", one_of(enumeration.literals.iter().copied()))))
            }
        }
    }

    pub fn has(&self, tag: &str) -> bool {
        self.text(tag).is_some()
    }

    pub fn given(&self) -> impl Iterator<Item = &'static str> {
        self.tags.iter().map(|(tag, _)| *tag)
    }

    pub fn texts(&self, tag: &str) -> impl Iterator<Item = &str> {
        self.tags.iter().filter(move |(name, _)| *name == tag).map(|(_, value)| value.as_str())
    }

    pub fn text(&self, tag: &str) -> Option<&str> {
        self.tags.iter().find(|(name, _)| *name == tag).map(|(_, value)| value.as_str())
    }

    pub fn integers(&self, tag: &str) -> impl Iterator<Item = i64> {
        self.texts(tag).filter_map(|text| text.parse().ok())
    }

    pub fn integer(&self, tag: &str) -> Option<i64> {
        self.integers(tag).next()
    }

    /// Returns the number in a tag that must be there, such as a `did`.
    pub fn id(&self, tag: &str) -> Checked<i64> {
        self.integer(tag).or(self.omits_defaults.then_some(0)).ok_or_else(|| self.lacks(tag))
    }

    pub fn required(&self, tag: &str) -> Checked<&str> {
        self.text(tag).ok_or_else(|| self.lacks(tag))
    }

    fn lacks(&self, tag: &str) -> Problem {
        Problem::error(
            Code::BadValue,
            self.base,
            format!("this «{}» has no `{tag}`", self.stereotype.name()),
            "give the tag a value",
        )
    }
}
