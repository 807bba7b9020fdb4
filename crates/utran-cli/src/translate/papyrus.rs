//! The files that Papyrus needs beside a UML model.

use std::path::Path;

use utran::{Error, UmlProfile};
use utran_source::Code;

use crate::outputs;

/// The file that Papyrus opens. It names the model's language, and this context is the one for UML.
const ARCHITECTURE: &str = r#"<?xml version="1.0" encoding="UTF-8"?>
<architecture:ArchitectureDescription xmi:version="2.0" xmlns:xmi="http://www.omg.org/XMI"
    xmlns:architecture="http://www.eclipse.org/papyrus/infra/core/architecture"
    contextId="org.eclipse.papyrus.infra.services.edit.TypeContext"/>
"#;

/// The file of a model's diagrams, while it has none.
const NOTATION: &str = r#"<?xml version="1.0" encoding="UTF-8"?>
<xmi:XMI xmi:version="2.0" xmlns:xmi="http://www.omg.org/XMI"/>
"#;

/// Writes a model with all that belongs beside it. Nothing is written if one of the model's own files is there already.
pub fn create_project(path: &Path, model: &str) -> Result<(), Error> {
    let files =
        [(path.into(), model), (path.with_extension("di"), ARCHITECTURE), (path.with_extension("notation"), NOTATION)];
    if let Some((taken, _)) = files.iter().find(|(file, _)| file.symlink_metadata().is_ok()) {
        let message = format!("cannot write `{}`: it is there already", taken.display());
        return Err(Error::plain(Code::File, message, "give another path"));
    }
    provide_profile(path)?;
    files.iter().try_for_each(|(file, text)| outputs::create(file, text))
}

/// Puts the profile beside a model, unless it is there already.
pub fn provide_profile(model: &Path) -> Result<(), Error> {
    let profile = model.with_file_name(UmlProfile::FILE_NAME);
    if profile == model {
        let message = format!("`{}` is the name of the profile", model.display());
        return Err(Error::plain(Code::File, message, "give another path"));
    }
    // One that is there may have been edited.
    if profile.exists() { Ok(()) } else { outputs::create(&profile, UmlProfile::text()) }
}
