//! Reading the spec and writing the model.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

use atomic_write_file::AtomicWriteFile;
use utran::{Loader, Spec};

use crate::Failure;
use crate::arguments::Input;

pub fn is_standard_stream(path: &Path) -> bool {
    path.as_os_str() == "-"
}

pub fn load(Input { file, set, horizon }: &Input) -> Result<Spec, Failure> {
    let name = if is_standard_stream(file) { "standard input".into() } else { file.display().to_string() };
    let bytes = read(file)
        .map_err(|error| Failure::file(format!("cannot read `{name}`: {error}"), "give the path of a .utran file"))?;
    let loader = set.iter().fold(Loader::new(name), |loader, (constant, value)| loader.set(constant, value));
    Ok(horizon.iter().fold(loader, Loader::horizon).load(bytes)?)
}

/// One byte more than a spec may have is enough to refuse it.
fn read(path: &Path) -> io::Result<Vec<u8>> {
    let source: Box<dyn Read> =
        if is_standard_stream(path) { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
    let mut bytes = Vec::new();
    source.take(Loader::MAX_BYTES as u64 + 1).read_to_end(&mut bytes).map(|_| bytes)
}

/// Replaces the file whole, or not at all.
pub fn save(path: &Path, text: &str, input: &Path) -> Result<(), Failure> {
    let refuse = |cause: &dyn std::fmt::Display| {
        Failure::file(format!("cannot write `{}`: {cause}", path.display()), "give another path after `-o`")
    };
    let target = fs::canonicalize(path).unwrap_or_else(|_| path.into());
    if fs::canonicalize(input).is_ok_and(|input| input == target) {
        return Err(refuse(&"it is the spec itself"));
    }
    // A device or a pipe must be written to, and not replaced.
    let written = if target.exists() && !target.is_file() {
        fs::write(target, text)
    } else {
        AtomicWriteFile::open(target).and_then(|mut file| file.write_all(text.as_bytes()).and_then(|()| file.commit()))
    };
    written.map_err(|error| refuse(&error))
}
