//! Reads and writes UML models without any pattern or engine.

use std::io;

use utran_source::public::Error;
use utran_source::{Diagnostics, Sources};
use utran_xmi::Uml;

use crate::common::{self, Files, Loaded};

pub fn load(model: impl AsRef<[u8]>) -> Result<Loaded, Error> {
    load_with(model, &|_| Err(io::ErrorKind::NotFound.into()))
}

pub fn load_with(model: impl AsRef<[u8]>, files: Files) -> Result<Loaded, Error> {
    let mut sources = Sources::default();
    let mut found = Diagnostics::default();
    let uml = Uml::read("m.uml", model.as_ref(), files, &mut sources, &mut found);
    match uml.and_then(|uml| uml.into_design(&mut sources, &mut found)) {
        Some(source) => common::lower(sources, source, found, files),
        None => Err(Error::new(found.in_source_order(), &sources.into())),
    }
}

pub fn to_uml(text: &str) -> Result<String, Error> {
    let Loaded { sources, source, .. } = common::load(text)?;
    let file = utran_syntax::parse(&sources, source, &Default::default(), &mut Diagnostics::default());
    utran_xmi::write_model(&file, &sources).map_err(|error| Error::new(vec![error], &sources))
}
