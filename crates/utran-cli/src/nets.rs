//! The commands, for a Petri net.

mod interact;

use std::io::{BufWriter, Write};
use std::path::Path;
use std::time::Instant;

use utran::{CancelToken, Error};
use utran_nets::{Answer, Effort, Finding, Graph, Net, Options, Outcome, Pruning, StoreError};
use utran_report::{Document, nets as report};
use utran_source::Code;

use crate::arguments::{
    Convert, Explore, Input, Means, Method, NetExploration, NetFlags, Query, Simulate, Source, first_given,
};
use crate::files::Inputs;
use crate::job::with_means;
use crate::kind::Kind;
use crate::outputs::{Output, Outputs};
use crate::{Status, files, print, show};

const DEFAULT_STEPS: usize = 20;

pub fn explore(Explore { input, means, net, extras }: &Explore, json: bool) -> Result<Status, Error> {
    let NetExploration { graph: file, browse, modular } = extras;
    if let Some(path) = file
        && !["dot", "gv", "aut"].iter().any(|extension| files::has_extension(path, extension))
    {
        return Err(Error::plain(
            Code::File,
            format!("`{}` does not say what to write", path.display()),
            "end it in .dot or .aut",
        ));
    }
    let inputs = Inputs::default();
    let net = load(&inputs, input, net, json)?;
    let file = Outputs::sparing(&inputs).claim_if_given(file, Kind::Report)?;
    let name = files::name(&input.source.file);
    if *modular {
        let (size, cutoff) = searching(means, |effort| net.count_modular(effort))??;
        if json { print(report::meetings_json(size, cutoff)) } else { print(report::meetings(&name, size, cutoff)) }?;
        return Ok(if cutoff.is_some() { Status::Undecided } else { Status::Success });
    }

    let mut exploration = searching(means, |effort| net.explore(effort))?;
    let findings = Vec::from_iter(exploration.fault.iter().chain(exploration.assertions.iter().map(|it| &it.finding)));
    let errors = errors(&findings);
    let status = status(&findings).or(exploration.cutoff.map(|_| Status::Undecided));
    let diagnostics = [&exploration.warnings[..], &errors].concat();
    if let (Some(file), Some(graph)) = (&file, &mut exploration.graph) {
        save(graph, file)?;
    }
    if json {
        print(report::exploration_json(Document::new(net.warnings().iter().chain(&diagnostics)), &exploration))?;
    } else {
        print(report::exploration(&name, &exploration))?;
        show(&diagnostics);
    }
    match exploration.graph {
        Some(graph) if *browse => interact::browse(graph),
        None if *browse || file.is_some() => {
            drop(writeln!(std::io::stderr(), "There is no graph, since the search has not seen every state."));
            Ok(status.unwrap_or(Status::Undecided))
        }
        _ => Ok(status.unwrap_or(Status::Success)),
    }
}

pub fn query(arguments: &Query, json: bool) -> Result<Status, Error> {
    let Query { input, effort, precision, indifference, checkpoint, csv, report: page, trace, .. } = arguments;
    ensure_none([
        ("runs", effort.runs.is_some()),
        ("max-runs", effort.max_runs.is_some()),
        ("confidence", effort.confidence.is_some()),
        ("method statistical", effort.method == Some(Method::Statistical)),
        ("method parameterized", effort.method == Some(Method::Parameterized)),
        ("method analytic", effort.method == Some(Method::Analytic)),
        ("method worst-case", effort.method == Some(Method::WorstCase)),
        ("width", precision.width.is_some()),
        ("indifference", indifference.is_some()),
        ("checkpoint", checkpoint.is_some()),
        ("csv", *csv),
        ("report", page.is_some()),
        ("trace", trace.is_some()),
    ])?;
    let inputs = Inputs::default();
    let net = load(&inputs, input, &arguments.net, json)?;
    let mut queries = net.queries();
    arguments.query.iter().for_each(|text| queries.add(text));
    for path in &arguments.queries {
        queries.add_file(&files::name(path), &bytes(&inputs, path, "after `--queries`, give a file of formulas")?)?;
    }
    if queries.is_empty() && !(arguments.queries.is_empty() && net.has_assertions()) {
        return Err(Error::plain(Code::Usage, "there is nothing to answer", "give a query, like '[] !deadlock'"));
    }
    let answers: Vec<Answer> = searching(&effort.means, |effort| match queries.is_empty() {
        true => net.explore(effort).map(|exploration| exploration.assertions),
        false => queries.answer(effort),
    })?;
    let findings = Vec::from_iter(answers.iter().map(|answer| &answer.finding));
    let errors = errors(&findings);
    if json {
        print(report::answers_json(Document::new(net.warnings().iter().chain(&errors)), &answers))?;
    } else {
        print(report::answers(&files::name(&input.source.file), &answers))?;
        show(&errors);
    }
    Ok(status(&findings).unwrap_or(Status::Success))
}

pub fn simulate(arguments: &Simulate, json: bool) -> Result<Status, Error> {
    let Simulate { input, seed, run, counterexample, from, to, actor, item, csv, diagram, .. } = arguments;
    ensure_none([
        ("run", *run != 1),
        ("counterexample", counterexample.is_some()),
        ("worst-case", arguments.worst_case.is_some()),
        ("replay", arguments.replay.is_some()),
        ("copies", !arguments.copies.is_empty()),
        ("from", from.is_some()),
        ("to", to.is_some()),
        ("actor", !actor.is_empty()),
        ("item", !item.is_empty()),
        ("csv", *csv),
        ("diagram", diagram.is_some()),
    ])?;
    let net = load(&Inputs::default(), input, &arguments.net, json)?;
    if arguments.interactive {
        return interact::step(net.walk(), *seed);
    }
    let (trace, fault) = net.walk().random_walk(arguments.steps.unwrap_or(DEFAULT_STEPS), *seed);
    if json {
        print(Document::new(net.warnings().iter().chain(&fault)).with("seed", *seed).with_data("trace", &trace))?;
    } else {
        print(report::run(&files::name(&input.source.file), *seed, &trace))?;
        show(fault.as_slice());
    }
    Ok(if fault.is_some() { Status::BadInput } else { Status::Success })
}

pub fn unfold(Convert { source, output, set, define, coverable }: &Convert, json: bool) -> Result<Status, Error> {
    let file = output.clone().filter(|path| !files::is_standard_stream(path));
    if let Some(other) = file.as_ref().filter(|path| !files::has_extension(path, "pnml")) {
        return Err(Error::plain(Code::File, format!("a net cannot become `{}`", other.display()), "end it in .pnml"));
    }
    let inputs = Inputs::default();
    let net = open(&inputs, source, Options { defined: define.clone(), settings: set.clone(), ..Options::default() })?;
    let output = Outputs::sparing(&inputs).claim_if_given(&file, Kind::Net)?;
    let unfolding = net.unfold(if *coverable { Pruning::Coverable } else { Pruning::None })?;
    if !json {
        show(&unfolding.warnings);
    }
    crate::translate::deliver(&unfolding.warnings, ("xml", &unfolding.pnml), output, json)
}

fn load(inputs: &Inputs, Input { source, set, horizon }: &Input, flags: &NetFlags, json: bool) -> Result<Net, Error> {
    ensure_none([("horizon", horizon.is_some())])?;
    let defined = flags.define.clone();
    let settings = set.clone();
    let shown = flags.show.clone();
    let net = open(inputs, source, Options { defined, settings, shown, ..Options::default() })?;
    if !json {
        show(&net.warnings());
    }
    Ok(net)
}

fn open(inputs: &Inputs, Source { file, patterns }: &Source, options: Options) -> Result<Net, Error> {
    ensure_none([("patterns", !patterns.is_empty())])?;
    let net = Net::load(file, &bytes(inputs, file, "give the path of a .pn or a .pnml file")?, &options)?;
    net.included_files().iter().for_each(|path| inputs.add(path));
    Ok(net)
}

fn bytes(inputs: &Inputs, path: &Path, hint: &'static str) -> Result<Vec<u8>, Error> {
    match inputs.bytes(path, hint)? {
        bytes if bytes.len() <= utran::Loader::MAX_BYTES => Ok(bytes),
        _ => {
            let message = format!("`{}` is larger than {} MB", path.display(), utran::Loader::MAX_BYTES >> 20);
            Err(Error::plain(Code::Limit, message, "use a coloured form of the net"))
        }
    }
}

fn ensure_none(flags: impl IntoIterator<Item = (&'static str, bool)>) -> Result<(), Error> {
    first_given(flags).map_or(Ok(()), |flag| {
        Err(Error::plain(Code::Usage, format!("`--{flag}` is not for Petri nets"), "leave it out"))
    })
}

fn searching<T>(means: &Means, search: impl FnOnce(&Effort) -> Result<T, StoreError>) -> Result<T, Error> {
    let mut check = with_means(means, Instant::now(), &CancelToken::new());
    // This work fills a core, so a thread on its twin would add far more CPU time than speed.
    let threads = |cores: usize| if means.threads.is_some() { cores } else { cores.div_ceil(2) };
    check.searching(u64::MAX, |it| {
        search(&Effort { threads: threads(it.threads), limits: it.limits, storage: it.storage })
    })
}

fn save(graph: &mut Graph, output: &Output) -> Result<(), Error> {
    output.save_by(|file| {
        let mut file = BufWriter::new(file);
        if files::has_extension(output.path(), "aut") {
            graph.write_aut(&mut file)
        } else {
            graph.write_dot(&mut file)
        }?;
        file.flush()
    })
}

/// Lists the errors among the findings. A fault that spoils several answers is one error.
fn errors(findings: &[&Finding]) -> Vec<utran::Diagnostic> {
    let mut errors = Vec::<utran::Diagnostic>::new();
    for finding in findings {
        if let Outcome::Failed(error) = &finding.outcome
            && errors.iter().all(|known| known.to_string() != error.to_string())
        {
            errors.push(error.clone());
        }
    }
    errors
}

/// Returns the gravest status among the findings, or `None` if all hold.
fn status(findings: &[&Finding]) -> Option<Status> {
    let of = |finding: &&Finding| match finding.outcome {
        Outcome::Holds => None,
        Outcome::Violated => Some(Status::Violated),
        Outcome::Undecided(_) => Some(Status::Undecided),
        Outcome::Failed(_) => Some(Status::BadInput),
    };
    [Status::BadInput, Status::Violated, Status::Undecided]
        .into_iter()
        .find(|status| findings.iter().filter_map(of).any(|it| it == *status))
}
