//! Finds the project that a document belongs to, and reads its files as the editor has them.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use utran::{Error, Loader, Spec};
use utran_graph::keywords::{Declaration, Keyword};
use utran_source::{Diagnostics, SourceId, Sources, decode};
use utran_syntax::names::Texts;

/// The texts that are open in the editor, by their paths. They count in place of what is saved.
#[derive(Clone, Default)]
pub struct Buffers(HashMap<PathBuf, Arc<str>>);

/// A document, and the spec that it is checked as a part of. That may be the document itself.
pub struct Project {
    edited: PathBuf,
    spec: PathBuf,
    open: Buffers,
    loader: Loader,
}

impl Buffers {
    pub fn get(&self, path: &Path) -> Option<&str> {
        self.0.get(&simplified(path)).map(|text| &**text)
    }

    /// Sets the text of a file, or forgets it.
    pub fn set(&mut self, path: &Path, text: Option<String>) {
        match text {
            Some(text) => self.0.insert(simplified(path), text.into()),
            None => self.0.remove(&simplified(path)),
        };
    }

    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        if let Some(text) = self.get(path) {
            return Ok(text.into());
        } else if !path.metadata()?.is_file() {
            // A spec must not be able to make the server wait on a pipe or a device.
            return Err(io::Error::other("it is not a plain file"));
        }
        let mut bytes = Vec::new();
        File::open(path)?.take(Loader::MAX_BYTES as u64 + 1).read_to_end(&mut bytes).map(|_| bytes)
    }
}

impl Project {
    /// Looks for the specs that include a document, in its folder and in the one above, and takes the one with the most
    /// files. So a spec is preferred to the files between it and the document.
    pub fn around(path: &Path, text: &str, open: &Buffers, loader: &dyn Fn(&Path) -> Loader) -> Self {
        let project = |spec: PathBuf, loader| Self { edited: path.into(), spec, open: open.clone(), loader };
        let folders = path.ancestors().skip(1).take(2).filter(|_| path.is_absolute());
        let files = folders.flat_map(fs::read_dir).flatten().flatten().map(|entry| entry.path());
        let may_include = |other: &PathBuf| {
            other != path
                && other.extension().is_some_and(|extension| extension == "utran")
                && open.read(other).is_ok_and(|bytes| decode(&bytes).contains(Declaration::Include.word()))
        };
        let including = files.filter(may_include).filter_map(|spec| {
            let Texts { sources, spec: first, edited } = project(spec.clone(), Loader::new("")).texts(text);
            (edited != first).then(|| (std::cmp::Reverse(sources.parts().count()), spec))
        });
        let spec = including.min().map_or_else(|| path.into(), |(_, spec)| spec);
        project(spec.clone(), loader(&spec))
    }

    pub fn loader(&self) -> &Loader {
        &self.loader
    }

    /// Gathers the project's texts, with this one for the document.
    pub fn texts(&self, text: &str) -> Texts {
        let mut sources = Sources::default();
        let (bytes, files) = self.files(text);
        let spec = sources.add(&self.spec.display().to_string(), &decode(&bytes));
        utran_syntax::gather(&mut sources, spec, &files, &mut Diagnostics::default());
        let edited = self.part_at(&sources, &self.edited).unwrap_or(spec);
        Texts { sources, spec, edited }
    }

    /// Loads the project, with this text for the document.
    pub fn load(&self, text: &str) -> Result<Spec, Error> {
        let (bytes, files) = self.files(text);
        // A document that is no file has no folder in which to look for others.
        if self.spec.is_absolute() { self.loader.clone().files(files).load(bytes) } else { self.loader.load(bytes) }
    }

    pub fn part_at(&self, sources: &Sources, path: &Path) -> Option<SourceId> {
        let path = simplified(path);
        sources.parts().map(|(part, _)| part).find(|part| self.path_of(sources, *part) == path)
    }

    pub fn path_of(&self, sources: &Sources, source: SourceId) -> PathBuf {
        sources.path(source).map_or_else(|| self.spec.clone(), |path| simplified(&beside(&self.spec, path)))
    }

    /// Returns the bytes of the spec, and the function that reads a path from its folder.
    fn files(&self, text: &str) -> (Vec<u8>, impl Fn(&str) -> io::Result<Vec<u8>> + use<>) {
        let (spec, mut open) = (self.spec.clone(), self.open.clone());
        open.set(&self.edited, Some(text.into()));
        (open.read(&spec).unwrap_or_default(), move |path: &str| open.read(&beside(&spec, path)))
    }
}

fn beside(file: &Path, path: &str) -> PathBuf {
    file.parent().unwrap_or(file).join(path)
}

/// Returns a path in which no `..` follows a folder.
fn simplified(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut so_far, part| {
        if part != Component::ParentDir || so_far.file_name().is_none() || !so_far.pop() {
            so_far.push(part);
        }
        so_far
    })
}

#[cfg(test)]
mod tests;
