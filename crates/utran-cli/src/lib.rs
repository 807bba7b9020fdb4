//! The `utran` command: files, the terminal and exit statuses.
//!
//! The command is stable. This library is how the Python package runs it, and has no stable API.

mod analyse;
mod arguments;
#[cfg(feature = "broadcast")]
mod broadcast;
mod cluster;
mod files;
mod interact;
mod invocation;
mod job;
mod kept;
mod kind;
#[cfg(feature = "nets")]
mod nets;
mod outputs;
mod query;
mod scripts;
mod translate;

use std::ffi::OsString;
use std::fmt::Display;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap::{CommandFactory, Parser};
use utran::{Diagnostic, Error, Loader, Spec, Verdict};
use utran_report::Document;
use utran_sim::Cluster;
use utran_source::Code;

use crate::arguments::{Arguments, Command, Input};
pub use crate::cluster::Connect;
use crate::files::Inputs;
pub use crate::files::loader;
pub use crate::kept::{Kept, replay_files};

/// How a command has ended. As a number, it is the exit status.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Status {
    Success,
    Violated,
    BadInput,
    Undecided,
}

/// Runs the command line, whose first word is the command's name.
///
/// Without `connect`, a job for a cluster is handed to Python.
pub fn run(words: &[OsString], connect: Option<Connect>) -> Status {
    let Arguments { command, json } = match Arguments::try_parse_from(words) {
        Ok(arguments) => arguments,
        Err(error) => return misuse(&error, words),
    };
    let status = match (command.scheduler(), connect) {
        (Some(_), None) => cluster::hand_to_python(&words[1..]),
        (Some(address), Some(connect)) => {
            cluster::at(address, connect).and_then(|cluster| obey(command, Some(&*cluster), json))
        }
        (None, _) => obey(command, None, json),
    };
    status.unwrap_or_else(|error| {
        report(&error, json);
        if error.has(Code::Cancelled) { Status::Undecided } else { Status::BadInput }
    })
}

/// Returns the command's subcommands and flags.
pub fn grammar() -> clap::Command {
    Arguments::command()
}

fn obey(command: Command, cluster: Option<&dyn Cluster>, json: bool) -> Result<Status, Error> {
    match command {
        #[cfg(feature = "nets")]
        Command::Simulate(arguments) if files::is_net(&arguments.input.source.file) => nets::simulate(&arguments, json),
        #[cfg(feature = "nets")]
        Command::Query(arguments) if files::is_net(&arguments.input.source.file) => nets::query(&arguments, json),
        #[cfg(feature = "nets")]
        Command::Explore(arguments) if files::is_net(&arguments.input.source.file) => nets::explore(&arguments, json),
        #[cfg(feature = "nets")]
        Command::Convert(arguments) if files::is_net(&arguments.source.file) => nets::unfold(&arguments, json),
        #[cfg(feature = "broadcast")]
        Command::Check(arguments) if files::is_broadcast_protocol(&arguments.input.source.file) => {
            broadcast::check(&arguments, json)
        }
        Command::Check(arguments) if arguments.algorithm.is_some() || arguments.no_invariants => {
            let message = "`--algorithm` and `--no-invariants` are for broadcast protocols";
            Err(Error::plain(Code::Usage, message, "their files end in .spec or .protocol"))
        }
        _ if let Some(flag) = command.flag_for_nets() => {
            Err(Error::plain(Code::Usage, format!("`--{flag}` is for Petri nets"), "their files end in .pn or .pnml"))
        }
        Command::New(arguments) => translate::new(&arguments, json),
        Command::Check(arguments) => analyse::check(&arguments, cluster, json),
        Command::Simulate(arguments) => analyse::simulate(&arguments, json),
        Command::Replay(arguments) => kept::replay(&arguments, json),
        Command::Sweep(arguments) => analyse::sweep(&arguments, cluster, json),
        Command::Tune(arguments) => analyse::tune(&arguments, json),
        Command::Query(arguments) => query::query(&arguments, json),
        Command::Explore(arguments) => query::explore(&arguments, json),
        Command::Compile(arguments) => translate::compile(&arguments, json),
        Command::Convert(arguments) => translate::convert(&arguments, json),
        Command::Inspect(arguments) => translate::inspect(&arguments, json),
        Command::Fmt(arguments) => translate::format(&arguments, json),
        Command::Lsp { patterns, .. } => edit(&patterns),
        Command::Completions { shell } => completions(shell, json),
    }
}

fn edit(patterns: &[PathBuf]) -> Result<Status, Error> {
    let protocols = files::loader(Path::new(""), patterns)?.protocols()?;
    // The patterns are read each time, so that an edit of one takes effect.
    let loader = |path: &Path| files::loader(path, patterns).unwrap_or_else(|_| Loader::new(files::name(path)));
    utran_lsp::serve(&loader, &protocols).map(|()| Status::Success).map_err(|error| {
        Error::plain(Code::Usage, format!("the editor is not understood: {error}"), "see docs/guide/editors.md")
    })
}

fn completions(shell: clap_complete::Shell, json: bool) -> Result<Status, Error> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut grammar(), "utran", &mut script);
    let script = String::from_utf8_lossy(&script);
    if json { print(Document::empty().with("text", script)) } else { print(script) }.map(|()| Status::Success)
}

fn status(verdict: Verdict) -> Status {
    match verdict {
        Verdict::Holds => Status::Success,
        Verdict::Violated => Status::Violated,
        _ => Status::Undecided,
    }
}

/// Loads a spec, and shows its warnings before the long work starts.
fn load(inputs: &Inputs, input: &Input, json: bool) -> Result<Spec, Error> {
    let spec = inputs.load(input)?;
    if !json {
        show(spec.warnings());
    }
    Ok(spec)
}

/// Reports a command line that cannot be parsed. Clap treats `--help` and `--version` as such.
fn misuse(error: &clap::Error, words: &[OsString]) -> Status {
    // If even this cannot be printed, the exit status still tells.
    if error.use_stderr() && words.iter().any(|word| word == "--json") {
        let text = error.to_string();
        let message = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
        report(&Error::plain(Code::Usage, message, "see `utran --help`"), true);
    } else {
        let _ = error.print();
    }
    if error.use_stderr() { Status::BadInput } else { Status::Success }
}

/// Writes to the standard output. A reader that has seen enough, such as `head`, is no failure.
fn print(text: impl Display) -> Result<(), Error> {
    let mut out = anstream::stdout().lock();
    match out.write_all(text.to_string().as_bytes()).and_then(|()| out.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::plain(Code::File, format!("cannot write to standard output: {error}"), "send it somewhere else"))
        }
        _ => Ok(()),
    }
}

fn show(diagnostics: &[Diagnostic]) {
    diagnostics.iter().for_each(|diagnostic| drop(writeln!(anstream::stderr(), "{}\n", diagnostic.to_ansi())));
}

/// Tells the user why the command has no result.
fn report(error: &Error, json: bool) {
    if json { drop(print(Document::new(error.diagnostics()))) } else { show(error.diagnostics()) }
}
