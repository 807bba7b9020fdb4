//! The commands that take an UPPAAL model as well as a spec.

use std::path::Path;
use std::time::Instant;

use utran::{CancelToken, Error, Spec};
use utran_report::{Document, flags, quoted};
use utran_smc::{Answer, Form, Model, Queries, Verdict};
use utran_source::Code;

use crate::arguments::{Explore, Input, Method, Query};
use crate::files::Inputs;
use crate::invocation::invocation;
use crate::job::{Job, with_means};
use crate::kind::Kind;
use crate::outputs::Outputs;
use crate::{Status, files, print, show, status};

enum Subject {
    Spec(Spec),
    Model(Box<Model>),
}

pub fn query(arguments: &Query, json: bool) -> Result<Status, Error> {
    let Query { input, effort, precision, indifference, checkpoint, report: page, .. } = arguments;
    let inputs = Inputs::default();
    let queries = queries(&inputs, arguments)?;
    let model = model(&inputs, input, &queries, effort.method)?;
    let name = files::name(&input.source.file);
    if let Some(run) = arguments.trace {
        let trace = model.trace(&queries, run, Job::start(effort, precision).check())?;
        if json {
            print(Document::new(trace.error()).with("seed", effort.seed).with_data("trace", &trace))?;
        } else {
            print(utran_report::trace(&name, effort.seed, &trace))?;
            show(trace.error().map(std::slice::from_ref).unwrap_or_default());
        }
        let verdict = if trace.is_complete() { Verdict::Holds } else { Verdict::Undecided };
        return Ok(if trace.error().is_some() { Status::BadInput } else { status(verdict) });
    }

    let mut outputs = Outputs::sparing(&inputs);
    let page = outputs.claim_if_given(page, Kind::Report)?;
    let checkpoint = outputs.claim_if_given(checkpoint, Kind::Checkpoint)?;
    let answers = Job::start(effort, precision).with_checkpoint(checkpoint, |check| {
        model.query(&queries, indifference.iter().copied().fold(check, utran::Check::indifference))
    })?;
    if arguments.csv && answers.answers().iter().all(|answer| answer.form().is_some_and(|it| it != Form::Simulation)) {
        let message = "`--csv` prints trajectories, and no query asks for any";
        return Err(Error::plain(Code::Usage, message, "ask `simulate [<=T] {e}`, or leave it out"));
    }
    let invocation = invocation(input, effort, precision);
    let replay = |answer: &Answer| {
        let run = answer.failed_run()?;
        let query = quoted(answer.query());
        Some(format!("utran query {} {query} --seed {} --trace {run}", invocation.design(), effort.seed))
    };
    if let Some(page) = page {
        let asked = String::from_iter(arguments.query.iter().map(|query| format!(" {}", quoted(query))));
        let files = flags("queries", arguments.queries.iter().map(|file| file.display()));
        let settings = invocation.effort.clone() + &flags("indifference", indifference);
        let command = format!("utran query {}{asked}{files}{settings}", invocation.design());
        page.save(utran_report::answers_page(&name, &answers, &command, &replay))?;
    }
    if json {
        print(Document::new(answers.diagnostics()).with_answers(&answers, &replay))
    } else {
        show(answers.diagnostics());
        print(match arguments.csv {
            true => utran_report::trajectories_csv(&answers),
            false => utran_report::answers_table(&name, &answers, &replay),
        })
    }?;
    let has_errors = answers.answers().iter().any(|answer| answer.error().is_some());
    Ok(if has_errors { Status::BadInput } else { answers.verdict().map_or(Status::Success, status) })
}

pub fn explore(Explore { input, means, .. }: &Explore, json: bool) -> Result<Status, Error> {
    let check = || with_means(means, Instant::now(), &CancelToken::new());
    let exploration = match subject(&Inputs::default(), input)? {
        Subject::Spec(spec) => spec.explore(check())?,
        Subject::Model(model) => model.explore(check())?,
    };
    if json {
        print(Document::new(&exploration.warnings).with_all(&exploration))?;
    } else {
        show(&exploration.warnings);
        print(utran_report::exploration(&files::name(&input.source.file), &exploration))?;
    }
    Ok(if exploration.is_complete { Status::Success } else { Status::Undecided })
}

fn model(inputs: &Inputs, input: &Input, queries: &Queries, method: Option<Method>) -> Result<Model, Error> {
    match subject(inputs, input)? {
        Subject::Spec(spec) => spec.model_for(queries, method.map(Into::into)),
        Subject::Model(model) => Ok(*model),
    }
}

fn subject(inputs: &Inputs, input @ Input { source, set, horizon }: &Input) -> Result<Subject, Error> {
    let (loader, bytes) = inputs.open_with_settings(input)?;
    if ["xta", "ta"].iter().any(|extension| files::has_extension(&source.file, extension)) {
        let message = "the `.xta` format is not supported";
        Err(Error::plain(Code::Unsupported, message, "open it in UPPAAL, and save it as XML"))
    } else if !utran::is_uppaal_xml(&bytes) && !bytes.trim_ascii().is_empty() {
        Ok(Subject::Spec(loader.load(bytes)?))
    } else if set.is_empty() && horizon.is_none() && source.patterns.is_empty() {
        Ok(Subject::Model(Model::from_xml(&files::name(&source.file), bytes)?.into()))
    } else {
        let message = "`--set`, `--horizon` and `--patterns` are for specs";
        Err(Error::plain(Code::Usage, message, "an UPPAAL model has its own constants, and each query its own bound"))
    }
}

fn queries(inputs: &Inputs, Query { query, queries, .. }: &Query) -> Result<Queries, Error> {
    if let Some(file) = query.iter().find(|text| text.ends_with(".q") && Path::new(text).is_file()) {
        return Err(Error::plain(
            Code::Usage,
            format!("`{file}` is a file, and no query"),
            "put `--queries` before it",
        ));
    }
    queries.iter().try_fold(query.iter().fold(Queries::new(), Queries::text), |all, path| {
        Ok(all
            .file(files::name(path), inputs.bytes(path, "after `--queries`, give a file with one query on each line")?))
    })
}
