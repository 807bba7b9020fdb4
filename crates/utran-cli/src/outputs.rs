//! Writing files, without ever costing an input or leaving half of one.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use atomic_write_file::AtomicWriteFile;
use same_file::Handle;
use utran::Error;
use utran_source::Code;

use crate::files::{Inputs, folder_of, is_standard_stream};
use crate::kind::Kind;

/// Linux follows no more symbolic links than this in one path.
const MAX_LINKS: usize = 40;

/// The files that one command is going to write. Each is claimed before the work, so that a bad path costs no time.
pub struct Outputs<'a> {
    inputs: &'a Inputs,
    claimed: Vec<PathBuf>,
}

/// A path that the command may write to.
pub struct Output<'a> {
    path: &'a Path,
    kind: Kind,
    inputs: &'a Inputs,
}

/// How bytes get to a path.
enum Route {
    StandardOutput,
    StandardError,
    /// A device, a pipe or a descriptor that the shell has opened is added to.
    Append,
    /// A plain file is replaced whole, or not at all.
    Replace,
}

impl<'a> Outputs<'a> {
    pub fn sparing(inputs: &'a Inputs) -> Self {
        Self { inputs, claimed: Vec::new() }
    }

    /// Fails unless a file of this kind can be written there without a loss.
    pub fn claim(&mut self, path: &'a Path, kind: Kind) -> Result<Output<'a>, Error> {
        let target = target(path).map_err(|error| unwritable(path, error))?;
        // A device or a pipe takes one output after another.
        let is_device = path.metadata().is_ok_and(|found| !found.is_file());
        if is_standard_stream(path) || self.claimed.contains(&target) && !is_device {
            return Err(unwritable(path, "each output needs a file of its own"));
        }
        self.claimed.push(target);
        let output = Output { path, kind, inputs: self.inputs };
        output.ensure_nothing_is_lost().map(|()| output)
    }

    /// Claims the path of a flag, if that was given.
    pub fn claim_if_given(&mut self, path: &'a Option<PathBuf>, kind: Kind) -> Result<Option<Output<'a>>, Error> {
        path.as_deref().map(|path| self.claim(path, kind)).transpose()
    }
}

impl Output<'_> {
    pub fn path(&self) -> &Path {
        self.path
    }

    pub fn save(&self, bytes: impl AsRef<[u8]>) -> Result<(), Error> {
        self.save_by(|file| file.write_all(bytes.as_ref()))
    }

    pub fn save_by(&self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Error> {
        // The work may have read more files since the claim, as a sweep does.
        self.ensure_nothing_is_lost()?;
        write_to(self.path, write)
    }

    fn ensure_nothing_is_lost(&self) -> Result<(), Error> {
        let Self { path, kind, inputs } = *self;
        if inputs.contains(path) {
            return Err(unwritable(path, "this command reads it"));
        }
        if !matches!(Route::to(path), Route::Replace) {
            return Ok(());
        }
        let target = target(path).map_err(|error| unwritable(path, error))?;
        let is_other = |found: &Kind| *found != kind;
        if let Some(named) = [path, &target].into_iter().filter_map(Kind::by_name).find(is_other) {
            return Err(unwritable(path, format!("that is the name of {named}, and this is {kind}")));
        }
        if let Some(held) = Kind::by_content(path).filter(is_other) {
            return Err(unwritable(path, format!("it holds {held}, and this is {kind}")));
        }
        ensure_is_writable(path)
    }
}

impl Route {
    fn to(path: &Path) -> Self {
        let is_same = |stream: io::Result<Handle>| stream.is_ok_and(|it| Handle::from_path(path).ok() == Some(it));
        let is_descriptor =
            || fs::canonicalize("/dev/fd").is_ok_and(|it| folder_of(path).canonicalize().ok() == Some(it));
        match path.metadata() {
            Err(_) => Self::Replace,
            Ok(found) if found.is_dir() => Self::Replace,
            Ok(found) if !found.is_file() => Self::Append,
            // The shell has sent the stream to this file, and what else is printed must come after it.
            Ok(_) if is_same(Handle::stdout()) => Self::StandardOutput,
            Ok(_) if is_same(Handle::stderr()) => Self::StandardError,
            Ok(_) if is_descriptor() => Self::Append,
            Ok(_) => Self::Replace,
        }
    }
}

/// Gives inputs their new texts, as `fmt` is meant to. None is changed unless all may be.
pub fn rewrite(files: &[(&PathBuf, String)]) -> Result<(), Error> {
    files.iter().try_for_each(|(path, _)| ensure_is_writable(path))?;
    files.iter().try_for_each(|(path, text)| write_to(path, |file| file.write_all(text.as_bytes())))
}

/// Fails if the file is there already.
pub fn create(path: &Path, bytes: impl AsRef<[u8]>) -> Result<(), Error> {
    File::create_new(path).and_then(|mut file| file.write_all(bytes.as_ref())).map_err(|error| unwritable(path, error))
}

/// Makes a folder, unless it is there already.
pub fn create_folder(path: &Path) -> Result<(), Error> {
    fs::create_dir_all(path).map_err(|error| unwritable(path, error))
}

/// Where the path leads, past any links. The file need not be there yet, but its folder must.
fn target(path: &Path) -> io::Result<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        if let Ok(found) = path.canonicalize() {
            return Ok(found);
        }
        let folder = folder_of(&path).canonicalize()?;
        match path.read_link() {
            Ok(next) => path = folder.join(next),
            Err(_) => return Ok(folder.join(path.file_name().unwrap_or_default())),
        }
    }
    Err(io::Error::other("its symbolic links form a loop"))
}

/// A file is replaced by renaming another, which its own permissions would not prevent.
fn ensure_is_writable(path: &Path) -> Result<(), Error> {
    match path.metadata() {
        Ok(found) if found.permissions().readonly() => Err(unwritable(path, "it is read-only")),
        Ok(_) => File::options().append(true).open(path).map(drop).map_err(|error| unwritable(path, error)),
        Err(_) => Ok(()),
    }
}

fn write_to(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Error> {
    let written = match Route::to(path) {
        Route::StandardOutput => write(&mut io::stdout()).and_then(|()| io::stdout().flush()),
        Route::StandardError => write(&mut io::stderr()),
        Route::Append => File::options().append(true).open(path).and_then(|mut file| write(&mut file)),
        Route::Replace => {
            let file = target(path).and_then(AtomicWriteFile::open);
            file.and_then(|mut file| write(&mut file).and_then(|()| file.commit()))
        }
    };
    written.map_err(|error| unwritable(path, error))
}

fn unwritable(path: &Path, cause: impl Display) -> Error {
    Error::plain(Code::File, format!("cannot write `{}`: {cause}", path.display()), "give another path")
}

/// Writes a file that is named after an id and has an extension, under the first such name in the folder that is free.
/// An earlier file that `is_same` serves in its place, and no other is replaced.
pub fn create_beside_others(
    folder: &Path,
    (id, extension): (&str, &str),
    text: &str,
    is_same: impl Fn(&Path) -> bool,
) -> Result<PathBuf, Error> {
    const MAX_NAME: usize = 60;
    let plain = |char: char| if char.is_alphanumeric() || char == '_' { char } else { '-' };
    let name = String::from_iter(id.chars().map(plain).take(MAX_NAME));
    let mut path = folder.join(format!("{name}.{extension}"));
    for nth in 2.. {
        if path.symlink_metadata().is_err() {
            create(&path, text)?;
            break;
        } else if path.is_file() && is_same(&path) {
            break;
        }
        path = folder.join(format!("{name}-{nth}.{extension}"));
    }
    Ok(path)
}
