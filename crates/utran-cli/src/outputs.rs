//! Writing files, without ever costing an input or leaving half of one.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use atomic_write_file::AtomicWriteFile;

use crate::Failure;
use crate::files::{folder_of, has_extension, is_standard_stream};

fn unwritable(path: &Path, cause: impl Display) -> Failure {
    Failure::file(format!("cannot write `{}`: {cause}", path.display()), "give another path")
}

/// As far as that can be known before the work is done. A slip in the order of the arguments must not cost a design.
pub fn ensure_reports_can_be_saved(paths: &[&PathBuf], input: &Path) -> Result<(), Failure> {
    // The files need not be there yet, but their folders must.
    let place = |path: &Path| (folder_of(path).canonicalize().ok(), path.file_name().map(ToOwned::to_owned));
    paths.iter().enumerate().try_for_each(|(nth, path)| {
        if is_standard_stream(path) || paths[..nth].iter().any(|earlier| place(earlier) == place(path)) {
            return Err(unwritable(path, "each report needs a file of its own"));
        }
        ensure_is_not_named_like(
            path,
            &["utran", "uml", "xmi", "pattern", "csv", "q", "pn", "pnml", "spec", "protocol"],
        )?;
        ensure_can_save(path, input)
    })
}

pub fn ensure_is_not_named_like(path: &Path, inputs: &[&str]) -> Result<(), Failure> {
    match inputs.iter().any(|extension| has_extension(path, extension)) {
        true => Err(unwritable(path, "that is the name of an input, and not of a report")),
        false => Ok(()),
    }
}

fn ensure_can_save(path: &Path, input: &Path) -> Result<(), Failure> {
    if fs::canonicalize(input).is_ok_and(|input| fs::canonicalize(path).is_ok_and(|target| input == target)) {
        return Err(unwritable(path, "it is the input itself"));
    }
    folder_of(path).metadata().map(drop).map_err(|error| unwritable(path, error))
}

pub fn save(path: &Path, text: &str, input: &Path) -> Result<(), Failure> {
    ensure_can_save(path, input).and_then(|()| replace(path, text))
}

pub fn replace(path: &Path, text: impl AsRef<[u8]>) -> Result<(), Failure> {
    replace_by(path, |file| file.write_all(text.as_ref()))
}

/// Whole, or not at all.
pub fn replace_by(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Failure> {
    let target = fs::canonicalize(path).unwrap_or_else(|_| path.into());
    // A device or a pipe must be written to, and not replaced.
    let written = if target.exists() && !target.is_file() {
        File::create(target).and_then(|mut file| write(&mut file))
    } else {
        AtomicWriteFile::open(target).and_then(|mut file| write(&mut file).and_then(|()| file.commit()))
    };
    written.map_err(|error| unwritable(path, error))
}

/// Unless it is there.
pub fn create(path: &Path, text: &str) -> Result<(), Failure> {
    File::create_new(path).and_then(|mut file| file.write_all(text.as_bytes())).map_err(|error| unwritable(path, error))
}
