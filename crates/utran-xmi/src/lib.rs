//! UML models with the UTRAN profile, in and out.
//!
//! `document` reads one XMI file, `model` links several, and `applications` finds the UTRAN in them. `translate` says
//! that in the `.utran` language, each line with the element that it came from, so both fronts share every later check.
//! `write` goes the other way.
//!
//! This crate is internal to utran and has no stable API.

mod applications;
mod document;
mod element;
mod marte;
mod model;
mod package;
mod problem;
mod profile;
mod tool;
mod translate;
mod write;

use std::collections::BTreeMap;

use utran_source::{Code, Diagnostics, SourceId, Sources};

pub use document::{MAX_BYTES, is_xml};
pub use model::Files;
pub use write::{PROFILE_FILE, write_model, write_profile};

use crate::applications::Applications;
use crate::model::Model;
use crate::problem::{Problem, Problems};

/// What a UML file holds. The counts are of that file alone, and the stereotypes of those that it contains too.
#[derive(Debug, Clone, Default)]
pub struct Contents {
    pub tool: String,
    pub other_files: Vec<String>,
    pub activities: usize,
    pub state_machines: usize,
    pub stereotype_applications: usize,
    /// How often each stereotype of UTRAN is applied.
    pub recognised: BTreeMap<String, usize>,
    pub ignored: BTreeMap<String, usize>,
}

/// A UML file, with those that it needs.
pub struct Uml(Model);

impl Uml {
    /// Reads a UML file and those that it refers to. Returns `None`, with an error, if the file is no UML at all.
    pub fn read(
        name: &str,
        bytes: &[u8],
        files: Files,
        sources: &mut Sources,
        diagnostics: &mut Diagnostics,
    ) -> Option<Self> {
        Model::read(name, bytes, files).map(Self).map_err(|failure| failure.report(sources, diagnostics)).ok()
    }

    /// Adds the design to `sources` as `.utran` text, unless `diagnostics` gains an error.
    pub fn into_design(self, sources: &mut Sources, diagnostics: &mut Diagnostics) -> Option<SourceId> {
        let model = &self.0;
        let mut problems = Problems::default();
        let applications = Applications::find(model, &mut problems);
        let text = if applications.is_empty() && translate::state_machines(model).is_empty() {
            problems.push(no_utran(&Contents::of(model, &applications)));
            None
        } else {
            model.report_missing_files(&mut problems);
            Some(translate::design(model, &applications, &mut problems))
        };
        problems.report(|element| model.describe(element), sources, diagnostics);
        let (text, elements) = text.filter(|_| !diagnostics.has_errors())?;
        Some(sources.add_drawn(&text, elements.into_iter().map(|element| model.describe(element)).collect()))
    }

    /// Returns what the file holds. Whatever is amiss in it is only a warning here.
    pub fn contents(&self, sources: &mut Sources, diagnostics: &mut Diagnostics) -> Contents {
        let model = &self.0;
        let mut problems = Problems::default();
        model.report_missing_files(&mut problems);
        model.report_broken_ids(&mut problems);
        problems.report(|element| model.describe(element), sources, diagnostics);
        Contents::of(model, &Applications::find(model, &mut Problems::default()))
    }
}

impl Contents {
    fn of(model: &Model, applications: &Applications) -> Self {
        let own = || model.elements.iter().filter(|element| element.file == 0 && element.get("href").is_none());
        let mut recognised = BTreeMap::new();
        applications
            .all()
            .for_each(|application| *recognised.entry(application.stereotype.name().into()).or_default() += 1);
        Self {
            tool: model.files[0].hints.tool(),
            other_files: model.files[1..].iter().map(|file| file.path.clone()).collect(),
            activities: own().filter(|element| element.kind == "Activity").count(),
            state_machines: own().filter(|element| element.kind.ends_with("StateMachine")).count(),
            stereotype_applications: own().filter(|element| model.is_application(element)).count(),
            recognised,
            ignored: applications.ignored.clone(),
        }
    }
}

fn no_utran(Contents { tool, activities, state_machines, ignored, .. }: &Contents) -> Problem {
    let others: Vec<_> = ignored.keys().take(5).map(|name| format!("«{name}»")).collect();
    let others =
        if others.is_empty() { "no stereotypes".into() } else { format!("stereotypes such as {}", others.join(", ")) };
    let message = format!(
        "this model from {tool} has no UTRAN in it: it holds activities ({activities}), \
         state machines ({state_machines}) and {others}"
    );
    Problem::error(
        Code::Profile,
        None,
        message,
        "apply «Transaction» to an activity, or draw a state machine; `utran inspect` says more about the file",
    )
}
