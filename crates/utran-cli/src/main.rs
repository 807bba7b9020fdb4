//! The `utran` command: files, the terminal and exit statuses.

mod arguments;
mod files;

use std::fmt::Display;
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use clap::Parser;
use indicatif::{ProgressBar, ProgressStyle};
use utran::{CancelToken, Check, Diagnostic, Report, Spec, Target, UmlProfile, Verdict};
use utran_report::{Document, Message};

use crate::arguments::{Arguments, Command, Input, Source};

const VIOLATED: u8 = 1;
const BAD_INPUT: u8 = 2;
const UNDECIDED: u8 = 3;
/// Work that is over sooner shows no progress bar.
const LONG_WORK: Duration = Duration::from_millis(400);

enum Failure {
    Spec(utran::Error),
    File { message: String, hint: &'static str },
}

fn main() -> ExitCode {
    let Arguments { command, json } = match Arguments::try_parse() {
        Ok(arguments) => arguments,
        Err(error) => return misuse(&error),
    };
    let status = match command {
        Command::Check(arguments) => check(&arguments, json),
        Command::Compile(arguments) => compile(&arguments, json),
        Command::Convert(arguments) => convert(&arguments, json),
        Command::Inspect(arguments) => inspect(&arguments, json),
    };
    status.unwrap_or_else(|failure| {
        failure.report(json);
        BAD_INPUT.into()
    })
}

fn check(arguments: &arguments::Check, json: bool) -> Result<ExitCode, Failure> {
    let spec = load(&arguments.input, json)?;
    let report = simulate(&spec, arguments)?;
    if json {
        print(Document::new(report.warnings()).with_report(&report))
    } else {
        show(&report.warnings()[spec.warnings().len()..]);
        print(utran_report::table(&report))
    }?;
    Ok(match report.verdict() {
        Verdict::Holds => ExitCode::SUCCESS,
        Verdict::Violated => VIOLATED.into(),
        _ => UNDECIDED.into(),
    })
}

fn simulate(spec: &Spec, arguments: &arguments::Check) -> Result<Report, utran::Error> {
    let (cancel, start) = (CancelToken::new(), Instant::now());
    let mut on_interrupt = Some(cancel.clone());
    let style = ProgressStyle::with_template("{wide_bar} {human_pos} of {human_len} runs, {eta} left");
    let bar = ProgressBar::no_length().with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));

    let mut check = Check::new().seed(arguments.seed).cancel_with(&cancel).on_progress(|progress| {
        // Until runs are made there is nothing to show, so Ctrl-C just ends the command, as it does if this fails.
        if let Some(cancel) = on_interrupt.take() {
            let _ = ctrlc::set_handler(move || cancel.cancel());
        }
        if start.elapsed() > LONG_WORK {
            bar.set_length(progress.total());
            bar.set_position(progress.done());
        }
        if arguments.time_limit.is_some_and(|limit| start.elapsed() >= limit) {
            cancel.cancel();
        }
    });
    check = arguments.runs.into_iter().fold(check, Check::runs);
    check = arguments.confidence.into_iter().fold(check, Check::confidence);
    check = arguments.threads.into_iter().fold(check, Check::threads);
    let report = spec.check(check);
    bar.finish_and_clear();
    report
}

fn compile(arguments: &arguments::Compile, json: bool) -> Result<ExitCode, Failure> {
    let target = match arguments.target {
        arguments::Target::Smc => Target::Smc,
        arguments::Target::Symbolic => Target::Symbolic,
    };
    let spec = load(&arguments.input, json)?;
    let (xml, file) = (spec.compile(target)?.to_uppaal_xml()?, arguments.output.as_deref());
    deliver(&spec, ("xml", &xml), file.filter(|path| !files::is_standard_stream(path)), &arguments.input.source, json)
}

fn convert(arguments::Convert { source, output }: &arguments::Convert, json: bool) -> Result<ExitCode, Failure> {
    let file = output.as_deref().filter(|path| !files::is_standard_stream(path));
    let model = file.filter(|path| !files::has_extension(path, "utran"));
    if let Some(other) = model.filter(|path| !files::has_extension(path, "uml")) {
        return Err(Failure::file(
            format!("`{}` does not say what to convert to", other.display()),
            "end it in .utran, or in .uml for Papyrus",
        ));
    }
    let spec = load(&Input { source: source.clone(), set: Vec::new(), horizon: None }, json)?;
    let Some(model) = model else { return deliver(&spec, ("text", spec.to_text()), file, source, json) };
    let (uml, profile) = (spec.to_uml()?, model.with_file_name(UmlProfile::FILE_NAME));
    // One that is there may have been edited.
    if !profile.exists() {
        files::save(&profile, &UmlProfile::text(), &source.file)?;
    }
    deliver(&spec, ("xml", &uml), file, source, json)
}

/// To the file, or else to standard output, where JSON has it in this field.
fn deliver(
    spec: &Spec,
    (field, text): (&str, &str),
    file: Option<&Path>,
    source: &Source,
    json: bool,
) -> Result<ExitCode, Failure> {
    let document = Document::new(spec.warnings());
    match file {
        Some(path) => files::save(path, text, &source.file).and_then(|()| if json { print(document) } else { Ok(()) }),
        None if json => print(document.with(field, text)),
        None => print(text),
    }?;
    Ok(ExitCode::SUCCESS)
}

fn inspect(arguments::Inspect { source, dot }: &arguments::Inspect, json: bool) -> Result<ExitCode, Failure> {
    let (loader, bytes) = files::open(source)?;
    if *dot {
        let spec = loader.load(bytes)?;
        return deliver(&spec, ("dot", &utran_report::dot(&spec)), None, source, json);
    }
    let inspection = loader.inspect(bytes)?;
    if json {
        print(Document::new(&inspection.diagnostics).with_inspection(&inspection))
    } else {
        show(&inspection.diagnostics);
        print(utran_report::inspection(&inspection))
    }?;
    Ok(ExitCode::SUCCESS)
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
        Self::File { message, hint }
    }

    fn report(&self, json: bool) {
        match self {
            Self::Spec(error) if json => drop(print(Document::new(error.diagnostics()))),
            Self::Spec(error) => show(error.diagnostics()),
            Self::File { message, hint } if json => drop(print(Document::new([Message::error("file", message, hint)]))),
            Self::File { message, hint } => drop(writeln!(io::stderr(), "error[file]: {message}\n  = hint: {hint}")),
        }
    }
}

impl From<utran::Error> for Failure {
    fn from(error: utran::Error) -> Self {
        Self::Spec(error)
    }
}
