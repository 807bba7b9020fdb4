//! The `utran` command: files, the terminal and exit statuses.
//!
//! The command is stable. This library is how the Python package runs it, and has no stable API.

mod analyse;
mod arguments;
mod broadcast;
mod cluster;
mod files;
mod interact;
mod invocation;
mod job;
mod kind;
mod nets;
mod outputs;
mod query;
mod translate;

use std::ffi::OsString;
use std::fmt::Display;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap::{CommandFactory, Parser};
use utran::{Diagnostic, Loader, Spec, Verdict};
use utran_report::{Document, Message};
use utran_sim::Cluster;

use crate::arguments::{Arguments, Command, Input};
pub use crate::cluster::Connect;
use crate::files::Inputs;
pub use crate::files::loader;
pub use crate::query::{is_uppaal_xml, model_of};

/// As a number, it is the exit status.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Status {
    Success,
    Violated,
    BadInput,
    Undecided,
}

pub enum Failure {
    Spec(utran::Error),
    /// With its code.
    Other(&'static str, String, &'static str),
}

/// The first of the words is the command's name. Without `connect`, a job for a cluster is handed to Python.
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
    status.unwrap_or_else(|failure| {
        failure.report(json);
        if failure.is_cancellation() { Status::Undecided } else { Status::BadInput }
    })
}

/// Its subcommands and flags.
pub fn grammar() -> clap::Command {
    Arguments::command()
}

fn obey(command: Command, cluster: Option<&dyn Cluster>, json: bool) -> Result<Status, Failure> {
    match command {
        Command::Simulate(arguments) if files::is_net(&arguments.input.source.file) => nets::simulate(&arguments, json),
        Command::Query(arguments) if files::is_net(&arguments.input.source.file) => nets::query(&arguments, json),
        Command::Explore(arguments) if files::is_net(&arguments.input.source.file) => nets::explore(&arguments, json),
        Command::Convert(arguments) if files::is_net(&arguments.source.file) => nets::unfold(&arguments, json),
        Command::Check(arguments) if let Some(notation) = broadcast::notation(&arguments.input.source.file) => {
            broadcast::check(&arguments, notation, json)
        }
        Command::Check(arguments) if arguments.algorithm.is_some() || arguments.no_invariants => {
            let message = "`--algorithm` and `--no-invariants` are for broadcast protocols".into();
            Err(Failure::Other("usage", message, "their files end in .spec or .protocol"))
        }
        _ if let Some(flag) = command.flag_for_nets() => {
            Err(Failure::Other("usage", format!("`--{flag}` is for Petri nets"), "their files end in .pn or .pnml"))
        }
        Command::New(arguments) => translate::new(&arguments, json),
        Command::Check(arguments) => analyse::check(&arguments, cluster, json),
        Command::Simulate(arguments) => analyse::simulate(&arguments, json),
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

fn edit(patterns: &[PathBuf]) -> Result<Status, Failure> {
    let protocols = files::loader(Path::new(""), patterns)?.protocols()?;
    // The patterns are read each time, so that an edit of one takes effect.
    let loader = |path: &Path| files::loader(path, patterns).unwrap_or_else(|_| Loader::new(files::name(path)));
    utran_lsp::serve(&loader, &protocols).map(|()| Status::Success).map_err(|error| {
        Failure::Other("usage", format!("the editor is not understood: {error}"), "see docs/editors.md")
    })
}

fn completions(shell: clap_complete::Shell, json: bool) -> Result<Status, Failure> {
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

/// People see the warnings before the long work starts.
fn load(inputs: &Inputs, input: &Input, json: bool) -> Result<Spec, Failure> {
    let spec = inputs.load(input)?;
    if !json {
        show(spec.warnings());
    }
    Ok(spec)
}

/// Also serves `--help` and `--version`.
fn misuse(error: &clap::Error, words: &[OsString]) -> Status {
    // If even this cannot be printed, the exit status still tells.
    if error.use_stderr() && words.iter().any(|word| word == "--json") {
        let text = error.to_string();
        let message = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
        let _ = print(Document::new([Message::error("usage", message, "see `utran --help`")]));
    } else {
        let _ = error.print();
    }
    if error.use_stderr() { Status::BadInput } else { Status::Success }
}

/// A reader that has seen enough, such as `head`, is no failure.
fn print(text: impl Display) -> Result<(), Failure> {
    let mut out = anstream::stdout().lock();
    match out.write_all(text.to_string().as_bytes()).and_then(|()| out.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Failure::file(format!("cannot write to standard output: {error}"), "send it somewhere else"))
        }
        _ => Ok(()),
    }
}

fn show(diagnostics: &[Diagnostic]) {
    diagnostics.iter().for_each(|diagnostic| drop(writeln!(anstream::stderr(), "{}\n", diagnostic.to_ansi())));
}

impl Failure {
    fn file(message: String, hint: &'static str) -> Self {
        Self::Other("file", message, hint)
    }

    fn is_cancellation(&self) -> bool {
        matches!(self, Self::Spec(error) if error.diagnostics().iter().any(|cause| cause.code() == "cancelled"))
    }

    /// What `--json` prints.
    pub fn document(&self) -> Document<'_> {
        match self {
            Self::Spec(error) => Document::new(error.diagnostics()),
            Self::Other(code, message, hint) => Document::new([Message::error(code, message, hint)]),
        }
    }

    fn report(&self, json: bool) {
        match self {
            _ if json => drop(print(self.document())),
            Self::Spec(error) => show(error.diagnostics()),
            Self::Other(..) => drop(writeln!(io::stderr(), "{self}")),
        }
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Spec(error) => error.fmt(f),
            Self::Other(code, message, hint) => write!(f, "error[{code}]: {message}\n  = hint: {hint}"),
        }
    }
}

impl From<utran::Error> for Failure {
    fn from(error: utran::Error) -> Self {
        Self::Spec(error)
    }
}
