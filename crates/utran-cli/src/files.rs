//! Reading the spec, the files beside it and the patterns.

use std::collections::HashSet;
use std::collections::hash_map::{Entry, HashMap};
use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use same_file::Handle;
use utran::{Checkpoint, Error, Loader, Spec};
use utran_source::Code;

use crate::arguments::{Input, Source};

const PATTERNS_HINT: &str = "after `--patterns`, give a folder with files like `wait_50.pattern`";

pub fn is_standard_stream(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// Returns the name by which messages call the file.
pub fn name(path: &Path) -> String {
    if is_standard_stream(path) { "standard input".into() } else { path.display().to_string() }
}

/// Reads the files of one command and keeps their paths, so that no output replaces one. Its clones share that list.
#[derive(Clone, Default)]
pub struct Inputs(Arc<Mutex<HashSet<PathBuf>>>);

impl Inputs {
    pub fn bytes(&self, path: &Path, hint: &'static str) -> Result<Vec<u8>, Error> {
        self.read(path).map_err(unreadable(name(path), hint))
    }

    pub fn load(&self, input: &Input) -> Result<Spec, Error> {
        let (loader, bytes) = self.open_with_settings(input)?;
        loader.load(bytes)
    }

    pub fn open_with_settings(&self, Input { source, set, horizon }: &Input) -> Result<(Loader, Vec<u8>), Error> {
        let (loader, bytes) = self.open(source)?;
        let loader = set.iter().fold(loader, |loader, (constant, value)| loader.set(constant, value));
        Ok((horizon.iter().fold(loader, Loader::horizon), bytes))
    }

    pub fn open(&self, Source { file, patterns }: &Source) -> Result<(Loader, Vec<u8>), Error> {
        if is_net(file) {
            let hint = "`explore`, `query`, `simulate` and `convert` take one";
            return Err(wrong_kind(file, "a Petri net", hint, ("nets", cfg!(feature = "nets"))));
        } else if is_broadcast_protocol(file) {
            let feature = ("broadcast", cfg!(feature = "broadcast"));
            return Err(wrong_kind(file, "a broadcast protocol", "only `check` takes one", feature));
        }
        let bytes = self.bytes(file, "give the path of a .utran file or of a model")?;
        Ok((self.loader(file, patterns)?, bytes))
    }

    /// Counts a file among the inputs, whoever has read it.
    pub fn add(&self, path: &Path) {
        self.paths().insert(path.into());
    }

    /// Says whether the path leads to a plain file that has been read, under any name or as the standard input.
    pub fn contains(&self, path: &Path) -> bool {
        // Opening a pipe to compare it would wait for its other end.
        let handle = |path: &Path| path.is_file().then(|| Handle::from_path(path).ok()).flatten();
        let of_input = |input: &PathBuf| if is_standard_stream(input) { Handle::stdin().ok() } else { handle(input) };
        handle(path).is_some_and(|wanted| self.paths().iter().filter_map(of_input).any(|input| input == wanted))
    }

    fn paths(&self) -> MutexGuard<'_, HashSet<PathBuf>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn loader(&self, file: &Path, patterns: &[PathBuf]) -> Result<Loader, Error> {
        let folder = std::path::absolute(folder_of(file)).unwrap_or_else(|_| folder_of(file));
        // A sweep loads the spec again and again, and it must stay the same design.
        let known = Mutex::new(HashMap::<String, Vec<u8>>::new());
        let inputs = self.clone();
        let loader = Loader::new(name(file)).files(move |path| {
            let place = folder.join(path);
            match known.lock().unwrap_or_else(PoisonError::into_inner).entry(path.into()) {
                Entry::Occupied(bytes) => Ok(bytes.get().clone()),
                Entry::Vacant(room) if place.metadata()?.is_file() => Ok(room.insert(inputs.read(&place)?).clone()),
                // A model must not be able to make the command wait on a pipe or a device.
                Entry::Vacant(_) => Err(io::Error::other("it is not a plain file")),
            }
        });
        patterns.iter().try_fold(loader, |loader, folder| {
            pattern_files(folder)?
                .iter()
                .try_fold(loader, |loader, path| Ok(loader.pattern_file(name(path), self.bytes(path, PATTERNS_HINT)?)))
        })
    }

    /// Reads at most one byte more than an input may have, which is enough to refuse it.
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.add(path);
        let source: Box<dyn Read> =
            if is_standard_stream(path) { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
        let mut bytes = Vec::new();
        source.take(Loader::MAX_BYTES as u64 + 1).read_to_end(&mut bytes).map(|_| bytes)
    }
}

/// Makes the loader for the spec at this path, with the files beside it and the folders of patterns.
pub fn loader(file: &Path, patterns: &[PathBuf]) -> Result<Loader, Error> {
    Inputs::default().loader(file, patterns)
}

/// Reads the checkpoint at this path, unless there is no such file yet.
pub fn checkpoint(path: &Path) -> Result<Option<Checkpoint>, Error> {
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

pub fn is_broadcast_protocol(path: &Path) -> bool {
    has_extension(path, "spec") || has_extension(path, "protocol")
}

/// Says whether the file is a Petri net. Some tools save PNML as .xml.
pub fn is_net(path: &Path) -> bool {
    let mut start = Vec::new();
    if has_extension(path, "xml") && path.is_file() {
        drop(File::open(path).and_then(|file| file.take(4096).read_to_end(&mut start)));
    }
    has_extension(path, "pn") || has_extension(path, "pnml") || start.windows(5).any(|part| part == b"<pnml")
}

/// Makes the error for a file that is no spec. Reading it takes a cargo feature, which this build may lack.
fn wrong_kind(path: &Path, what: &str, hint: &str, (feature, is_built): (&str, bool)) -> Error {
    let message = format!("`{}` is {what}", name(path));
    match is_built {
        true => Error::plain(Code::Usage, message, hint),
        false => Error::plain(Code::Unsupported, message, format!("this build of utran lacks the feature `{feature}`")),
    }
}

fn unreadable(name: impl Display, hint: &'static str) -> impl FnOnce(io::Error) -> Error {
    move |error| Error::plain(Code::File, format!("cannot read `{name}`: {error}"), hint)
}

/// Lists the files in a folder that have this extension, by their names.
pub fn listing(folder: &Path, extension: &str, hint: &'static str) -> Result<Vec<PathBuf>, Error> {
    let entries = fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<_> = entries.map_err(unreadable(folder.display(), hint))?;
    // Editors and file systems leave hidden twins of a file beside it.
    let is_hidden = |path: &Path| path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    paths.retain(|path| has_extension(path, extension) && !is_hidden(path));
    paths.sort();
    Ok(paths)
}

fn pattern_files(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let mut paths = Vec::new();
    for folder in [folder.into()].into_iter().chain(Some(folder.join("protocols")).filter(|inner| inner.is_dir())) {
        paths.extend(listing(&folder, "pattern", PATTERNS_HINT)?);
    }
    paths.sort();
    if paths.is_empty() {
        return Err(Error::plain(Code::File, format!("`{}` has no .pattern file", folder.display()), PATTERNS_HINT));
    }
    Ok(paths)
}
