//! A design that has been loaded.

use utran_design::Design;
use utran_source::{Diagnostics, Sources};
use utran_syntax::Overrides;

use crate::{Diagnostic, Error, Loader};

/// A design that has been read and checked. Cloning it is cheap.
#[derive(Debug, Clone)]
pub struct Spec {
    pub(crate) design: Design,
    pub(crate) warnings: Vec<Diagnostic>,
}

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
    /// Reads `.utran` text.
    pub fn parse(text: &str) -> Result<Self, Error> {
        Loader::new("spec").load(text)
    }

    /// Returns the name that the spec gives after `system`.
    pub fn name(&self) -> &str {
        &self.design.graph.name
    }

    /// Says whether times in results are in seconds. If not, the spec and its results give times as bare numbers.
    pub fn is_in_seconds(&self) -> bool {
        self.design.graph.has_units
    }

    /// Returns the warnings about the spec that need no check, such as an overloaded CPU.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    /// Returns the spec as `.utran` text: as it was written or, for a UML model, in the usual layout.
    ///
    /// Like [`Self::to_uml`], it has the spec's own values, and not those that its [`Loader`] has set.
    pub fn to_text(&self) -> &str {
        self.design.text()
    }

    /// Returns the `xmi:id` of the UML element that a line of [`Self::to_text`] stands for.
    ///
    /// The steps of an explanation and the events of a timeline have such lines, which count from 1.
    pub fn xmi_id_at(&self, line: usize) -> Option<&str> {
        self.design.xmi_id_at(line)
    }

    /// Writes the spec as a model for Papyrus, which expects the [`UmlProfile`] beside it. Comments are not carried over.
    pub fn to_uml(&self) -> Result<String, Error> {
        let Design { sources, source, .. } = &self.design;
        let file = utran_syntax::parse(sources, *source, &Overrides::default(), &mut Diagnostics::default());
        let model = utran_xmi::write_model(&file, sources).map_err(|error| self.design.error(error))?;
        // A routine that never runs has not been checked, and may be nothing that UTRAN can say.
        let uml = Loader::new("the converted model").read_uml(model.as_bytes())?;
        let mut sources = Sources::default();
        let mut diagnostics = Diagnostics::default();
        match uml.into_design(&mut sources, &mut diagnostics) {
            Some(_) => Ok(model),
            None => Err(Error::new(diagnostics.in_source_order(), &sources.into())),
        }
    }
}
