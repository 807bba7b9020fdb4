//! Writing a design as UML.

use utran_design::Design;
use utran_source::{Diagnostics, Sources};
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
    /// over.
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
