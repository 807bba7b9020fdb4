//! Reading the spec, the files beside it and the patterns.

use std::collections::hash_map::{Entry, HashMap};
use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use utran::{Checkpoint, Loader, Spec};

use crate::Failure;
use crate::arguments::{Input, Source};

pub fn is_standard_stream(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// What messages call it.
pub fn name(path: &Path) -> String {
    if is_standard_stream(path) { "standard input".into() } else { path.display().to_string() }
}

pub fn bytes(path: &Path, hint: &'static str) -> Result<Vec<u8>, Failure> {
    read(path).map_err(unreadable(name(path), hint))
}

pub fn load(input: &Input) -> Result<Spec, Failure> {
    let (loader, bytes) = open_with_settings(input)?;
    Ok(loader.load(bytes)?)
}

pub fn open_with_settings(Input { source, set, horizon }: &Input) -> Result<(Loader, Vec<u8>), Failure> {
    let (loader, bytes) = open(source)?;
    let loader = set.iter().fold(loader, |loader, (constant, value)| loader.set(constant, value));
    Ok((horizon.iter().fold(loader, Loader::horizon), bytes))
}

pub fn open(Source { file, patterns }: &Source) -> Result<(Loader, Vec<u8>), Failure> {
    if is_net(file) {
        let hint = "`explore`, `query`, `simulate` and `convert` take one";
        return Err(Failure::Other("usage", format!("`{}` is a Petri net", name(file)), hint));
    } else if crate::broadcast::notation(file).is_some() {
        return Err(Failure::Other(
            "usage",
            format!("`{}` is a broadcast protocol", name(file)),
            "only `check` takes one",
        ));
    }
    let bytes = bytes(file, "give the path of a .utran file or of a model")?;
    Ok((loader(file, patterns)?, bytes))
}

/// For the spec at this path, with the files beside it and the folders of patterns.
pub fn loader(file: &Path, patterns: &[PathBuf]) -> Result<Loader, Failure> {
    let folder = std::path::absolute(folder_of(file)).unwrap_or_else(|_| folder_of(file));
    // A sweep loads the spec again and again, and it must stay the same design.
    let known = Mutex::new(HashMap::<String, Vec<u8>>::new());
    let loader = Loader::new(name(file)).files(move |path| {
        let (mut known, place) = (known.lock().unwrap_or_else(PoisonError::into_inner), folder.join(path));
        match known.entry(path.into()) {
            Entry::Occupied(bytes) => Ok(bytes.get().clone()),
            Entry::Vacant(room) if place.metadata()?.is_file() => Ok(room.insert(read(&place)?).clone()),
            // A model must not be able to make the command wait on a pipe or a device.
            Entry::Vacant(_) => Err(io::Error::other("it is not a plain file")),
        }
    });
    patterns.iter().try_fold(loader, |loader, folder| add_patterns(loader, folder))
}

/// Unless there is no such file yet.
pub fn checkpoint(path: &Path) -> Result<Option<Checkpoint>, Failure> {
    let bytes = match path.metadata() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        Ok(found) if !found.is_file() => Err(io::Error::other("it is not a plain file")),
        _ => fs::read(path),
    };
    Ok(Some(Checkpoint::from_bytes(&bytes.map_err(unreadable(path.display(), "give another path"))?)?))
}

pub fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}

pub fn folder_of(path: &Path) -> PathBuf {
    Path::new(".").join(path.parent().unwrap_or(path))
}

/// Some tools save PNML as .xml.
pub fn is_net(path: &Path) -> bool {
    let mut start = Vec::new();
    if has_extension(path, "xml") && path.is_file() {
        drop(File::open(path).and_then(|file| file.take(4096).read_to_end(&mut start)));
    }
    has_extension(path, "pn") || has_extension(path, "pnml") || start.windows(5).any(|part| part == b"<pnml")
}

fn unreadable(name: impl Display, hint: &'static str) -> impl FnOnce(io::Error) -> Failure {
    move |error| Failure::file(format!("cannot read `{name}`: {error}"), hint)
}

fn add_patterns(loader: Loader, folder: &Path) -> Result<Loader, Failure> {
    const HINT: &str = "after `--patterns`, give a folder with files like `wait_50.pattern`";
    let mut paths = Vec::new();
    for folder in [folder.into()].into_iter().chain(Some(folder.join("protocols")).filter(|inner| inner.is_dir())) {
        let entries = fs::read_dir(&folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        paths.extend::<Vec<_>>(entries.map_err(unreadable(folder.display(), HINT))?);
    }
    // Editors and file systems leave hidden twins of a file beside it.
    let is_hidden = |path: &Path| path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    paths.retain(|path| has_extension(path, "pattern") && !is_hidden(path));
    paths.sort();
    if paths.is_empty() {
        return Err(Failure::file(format!("`{}` has no .pattern file", folder.display()), HINT));
    }
    paths.iter().try_fold(loader, |loader, path| {
        Ok(loader.pattern_file(path.display().to_string(), read(path).map_err(unreadable(path.display(), HINT))?))
    })
}

/// One byte more than an input may have is enough to refuse it.
fn read(path: &Path) -> io::Result<Vec<u8>> {
    let source: Box<dyn Read> =
        if is_standard_stream(path) { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
    let mut bytes = Vec::new();
    source.take(Loader::MAX_BYTES as u64 + 1).read_to_end(&mut bytes).map(|_| bytes)
}
