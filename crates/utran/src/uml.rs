//! Writing a design as UML.

use std::fmt::Debug;
use std::io;

use utran_design::Design;
use utran_graph::machines::Controllers;
use utran_source::{Code, Diagnostics};
use utran_syntax::Overrides;

use crate::{Error, Loader, Spec};

/// The UTRAN profile, with what the language adds to it, for Papyrus.
#[derive(Debug, Clone, Copy)]
pub struct UmlProfile;

impl UmlProfile {
    /// The models from [`Spec::to_uml`] refer to the profile by this file name.
    pub const FILE_NAME: &str = utran_xmi::PROFILE_FILE;

    /// Returns the contents of the profile's file.
    pub fn text() -> String {
        utran_xmi::write_profile()
    }
}

impl Spec {
    /// Writes the spec as a model for Papyrus, which expects the [`UmlProfile`] beside it. Comments are not carried
    /// over. Anything else that UML cannot hold is an error that names it.
    pub fn to_uml(&self) -> Result<String, Error> {
        let Design { sources, source, graph, .. } = &self.design;
        let file = utran_syntax::parse(sources, *source, &Overrides::default(), &mut Diagnostics::default());
        let model = utran_xmi::write_model(&file, sources).map_err(|error| self.design.error(error))?;
        // A routine that never runs has not been checked, and may be nothing that UTRAN can say.
        let read_back = self.load_beside(&model)?;
        let written = parts(&graph.controllers);
        let read = parts(&read_back.design.graph.controllers);
        match written.iter().zip(&read).find(|(written, read)| written != read) {
            None => Ok(model),
            Some(((name, _), _)) => Err(Error::plain(
                Code::Unsupported,
                format!("{name} cannot be written as UML, since it would be read back with another meaning"),
                "rename whatever is called after a word of the language, such as `true`",
            )),
        }
    }

    /// Loads a model with the same settings, patterns and measured times as this spec.
    fn load_beside(&self, model: &str) -> Result<Self, Error> {
        let recipe = self.design.recipe.clone();
        let known = move |path: &str| recipe.as_ref()?.files.get(path).cloned();
        let loader = Loader::clone(&self.loader).files(move |path| known(path).ok_or(io::ErrorKind::NotFound.into()));
        loader.load_uml(Loader::new("the converted model").read_uml(model.as_bytes())?)
    }
}

/// Returns each part of the controllers, as what an error calls it and a text to compare it by. The last four are
/// always there, so lists of different lengths differ before the shorter one ends.
fn parts(controllers: &Controllers) -> Vec<(String, String)> {
    let Controllers { enumerations, signals, classes, environments, inputs, claims } = controllers;
    let mut parts = Vec::from_iter(classes.iter().map(|class| (format!("`{}`", class.name), meaning(class))));
    parts.extend(claims.iter().map(|claim| (format!("`{}`", claim.name), meaning(claim))));
    let others: [(&str, &dyn Debug); 4] =
        [("an `enum`", enumerations), ("a signal", signals), ("an environment", environments), ("an input", inputs)];
    parts.extend(others.map(|(name, part)| (name.into(), meaning(part))));
    parts
}

/// Returns the `Debug` form of a value without the positions of its spans.
fn meaning(value: &dyn Debug) -> String {
    let shown = format!("{value:?}");
    let mut pieces = shown.split("Span { source: ");
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |so_far, piece| so_far + piece.split_once('}').map_or(piece, |(_, rest)| rest))
}
