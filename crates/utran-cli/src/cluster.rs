//! `--scheduler`. Only Python can talk to Dask, so the job needs the command that comes with the Python package.

use std::ffi::OsString;
use std::io;
use std::process::{Command, Stdio};

use utran::Error;
use utran_sim::Cluster;
use utran_source::Code;

use crate::Status;

/// Connects to the scheduler at an address.
pub type Connect<'a> = &'a dyn Fn(&str) -> io::Result<Box<dyn Cluster>>;

pub fn at(address: &str, connect: Connect) -> Result<Box<dyn Cluster>, Error> {
    connect(address).map_err(|cause| {
        let hint = "it needs Python's `distributed`, and the address that `dask scheduler` prints";
        Error::plain(Code::Cluster, format!("cannot use the scheduler `{address}`: {cause}"), hint)
    })
}

pub fn hand_to_python(words: &[OsString]) -> Result<Status, Error> {
    // With `-P`, a folder here that is called `utran` is not taken for the package.
    let python = || {
        let mut python = Command::new(if cfg!(windows) { "python" } else { "python3" });
        python.arg("-P");
        python
    };
    let lack = || {
        let hint = "install utran's Python package with its extra `dask`, as docs/guide/cluster.md shows";
        Error::plain(Code::Cluster, "`--scheduler` needs Python with `utran` and `distributed`", hint)
    };
    // Python's own failures end with 1, which would pass for a violation.
    let probe = python().args(["-c", "import utran._native, distributed"]).stderr(Stdio::null()).status();
    probe.ok().filter(|status| status.success()).ok_or_else(lack)?;
    take_over(python().args(["-m", "utran"]).args(words)).map_err(|_| lack())
}

/// Replaces this process by Python, which so gets its signals.
#[cfg(unix)]
fn take_over(python: &mut Command) -> io::Result<Status> {
    Err(std::os::unix::process::CommandExt::exec(python))
}

#[cfg(not(unix))]
fn take_over(python: &mut Command) -> io::Result<Status> {
    // Ctrl-C reaches Python too, which then prints what has been shown.
    let _ = ctrlc::set_handler(|| {});
    let code = python.status()?.code();
    let statuses = [Status::Success, Status::Violated, Status::Undecided];
    Ok(statuses.into_iter().find(|status| code == Some(*status as i32)).unwrap_or(Status::BadInput))
}
