//! The `utran` command: files, the terminal and exit statuses.

mod analyse;
mod arguments;
mod broadcast;
mod files;
mod interact;
mod invocation;
mod job;
mod nets;
mod query;
mod translate;

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use utran::{Diagnostic, Spec, Verdict};
use utran_report::{Document, Message};

use crate::arguments::{Arguments, Command, Input};

const VIOLATED: u8 = 1;
const BAD_INPUT: u8 = 2;
const UNDECIDED: u8 = 3;

enum Failure {
    Spec(utran::Error),
    /// With its code.
    Other(&'static str, String, &'static str),
}

fn main() -> ExitCode {
    let Arguments { command, json } = match Arguments::try_parse() {
        Ok(arguments) => arguments,
        Err(error) => return misuse(&error),
    };
    let status = match command {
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
        Command::Check(arguments) => analyse::check(&arguments, json),
        Command::Simulate(arguments) => analyse::simulate(&arguments, json),
        Command::Sweep(arguments) => analyse::sweep(&arguments, json),
        Command::Tune(arguments) => analyse::tune(&arguments, json),
        Command::Query(arguments) => query::query(&arguments, json),
        Command::Explore(arguments) => query::explore(&arguments, json),
        Command::Compile(arguments) => translate::compile(&arguments, json),
        Command::Convert(arguments) => translate::convert(&arguments, json),
        Command::Inspect(arguments) => translate::inspect(&arguments, json),
        Command::Fmt(arguments) => translate::format(&arguments, json),
        Command::Completions { shell } => completions(shell, json),
    };
    status.unwrap_or_else(|failure| {
        failure.report(json);
        if failure.is_cancellation() { UNDECIDED } else { BAD_INPUT }.into()
    })
}

fn completions(shell: clap_complete::Shell, json: bool) -> Result<ExitCode, Failure> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "utran", &mut script);
    let script = String::from_utf8_lossy(&script);
    if json { print(Document::empty().with("text", script)) } else { print(script) }.map(|()| ExitCode::SUCCESS)
}

fn status(verdict: Verdict) -> ExitCode {
    match verdict {
        Verdict::Holds => ExitCode::SUCCESS,
        Verdict::Violated => VIOLATED.into(),
        _ => UNDECIDED.into(),
    }
}

/// People see the warnings before the long work starts.
fn load(input: &Input, json: bool) -> Result<Spec, Failure> {
    let spec = files::load(input)?;
    if !json {
        show(spec.warnings());
    }
    Ok(spec)
}

/// Also serves `--help` and `--version`.
fn misuse(error: &clap::Error) -> ExitCode {
    // If even this cannot be printed, the exit status still tells.
    if error.use_stderr() && std::env::args_os().any(|argument| argument == "--json") {
        let text = error.to_string();
        let message = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
        let _ = print(Document::new([Message::error("usage", message, "see `utran --help`")]));
    } else {
        let _ = error.print();
    }
    if error.use_stderr() { BAD_INPUT.into() } else { ExitCode::SUCCESS }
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

    fn report(&self, json: bool) {
        match self {
            Self::Spec(error) if json => drop(print(Document::new(error.diagnostics()))),
            Self::Spec(error) => show(error.diagnostics()),
            Self::Other(code, message, hint) if json => {
                drop(print(Document::new([Message::error(code, message, hint)])))
            }
            Self::Other(code, message, hint) => {
                drop(writeln!(io::stderr(), "error[{code}]: {message}\n  = hint: {hint}"))
            }
        }
    }
}

impl From<utran::Error> for Failure {
    fn from(error: utran::Error) -> Self {
        Self::Spec(error)
    }
}
