//! The commands that make runs.

use std::process::ExitCode;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use utran::tune::Slacks;
use utran::{CancelToken, Check, Simulation, Sweep, Verdict};
use utran_report::{Document, Invocation};

use crate::arguments::{self, Effort, Input};
use crate::{Failure, UNDECIDED, VIOLATED, files, load, print, show};

/// Work that is over sooner shows no progress bar.
const LONG_WORK: Duration = Duration::from_millis(400);

pub fn check(
    arguments::Check { input, effort, report: page, junit }: &arguments::Check,
    json: bool,
) -> Result<ExitCode, Failure> {
    let (spec, invocation) = (load(input, json)?, invocation(input, effort));
    files::ensure_reports_can_be_saved(&Vec::from_iter(page.iter().chain(junit)), &input.source.file)?;
    let report = spec.check(Stopwatch::start().check(effort))?;
    let accounts = spec.explain(&report)?;
    if let Some(path) = page {
        files::save(path, &utran_report::check_page(&spec, &report, &accounts, &invocation), &input.source.file)?;
    }
    if let Some(path) = junit {
        files::save(path, &utran_report::junit(&report, &accounts, &invocation), &input.source.file)?;
    }
    if json {
        print(Document::new(report.warnings()).with_report(&report).with_accounts(&accounts, &invocation))
    } else {
        show(&report.warnings()[spec.warnings().len()..]);
        print(utran_report::table(&report, &utran_report::accounts(&accounts, report.is_in_seconds(), &invocation)))
    }?;
    Ok(match report.verdict() {
        Verdict::Holds => ExitCode::SUCCESS,
        Verdict::Violated => VIOLATED.into(),
        _ => UNDECIDED.into(),
    })
}

pub fn simulate(arguments: &arguments::Simulate, json: bool) -> Result<ExitCode, Failure> {
    let spec = load(&arguments.input, json)?;
    let mut simulation = Simulation::new().seed(arguments.seed).run(arguments.run);
    simulation = arguments.from.iter().fold(simulation, Simulation::from);
    simulation = arguments.to.iter().fold(simulation, Simulation::to);
    simulation = arguments.actor.iter().fold(simulation, Simulation::actor);
    simulation = arguments.item.iter().fold(simulation, Simulation::item);
    let timeline = spec.simulate(&simulation)?;
    if json {
        let document = Document::new(spec.warnings()).with("system", spec.name());
        print(document.with("time_unit", spec.is_in_seconds().then_some("s")).with_data("timeline", &timeline))
    } else if arguments.csv {
        print(utran_report::timeline_csv(&timeline))
    } else {
        print(utran_report::timeline(spec.name(), &timeline, spec.is_in_seconds()))
    }?;
    Ok(ExitCode::SUCCESS)
}

pub fn sweep(
    arguments::Sweep { input, vary, effort, csv, report: page }: &arguments::Sweep,
    json: bool,
) -> Result<ExitCode, Failure> {
    let (loader, bytes) = files::open_with_settings(input)?;
    files::ensure_reports_can_be_saved(&Vec::from_iter(page), &input.source.file)?;
    let sweep = vary.iter().fold(Sweep::new(), |sweep, varied| match varied.split_once('=') {
        Some((name, values)) => sweep.vary(name.trim(), values),
        None => sweep.vary_all(varied),
    });
    let points = loader.sweep(&bytes, &sweep, Stopwatch::start().check(effort))?;
    if let Some(path) = page {
        let invocation = invocation(input, effort);
        let command = format!("utran sweep {}{}{}", invocation.design(), flags("vary", vary), invocation.effort);
        files::save(path, &utran_report::sweep_page(&loader.load(&bytes)?, &points, &command), &input.source.file)?;
    }
    if json {
        print(Document::empty().with_sweep(&points))
    } else {
        print(if *csv { utran_report::sweep_csv(&points) } else { utran_report::sweep_table(&points) })
    }?;
    let is_cut_short =
        points.iter().flat_map(|point| &point.report).any(|report| report.runs() < report.planned_runs());
    Ok(if is_cut_short { UNDECIDED.into() } else { ExitCode::SUCCESS })
}

pub fn tune(
    arguments::Tune { input, find, no_slack, effort }: &arguments::Tune,
    json: bool,
) -> Result<ExitCode, Failure> {
    let ((loader, bytes), stopwatch) = (files::open_with_settings(input)?, Stopwatch::start());
    let spec = loader.load(&bytes)?;
    if !json {
        show(spec.warnings());
    }
    let search = match &find[..] {
        [] => None,
        [name, word, range] if word == "in" => Some(loader.find(&bytes, name, range, stopwatch.check(effort))?),
        _ => {
            return Err(Failure::Other(
                "usage",
                "`--find` has no `in`".into(),
                "write it like `--find CYCLE in 1ms..100ms`",
            ));
        }
    };
    if let Some(search) = search.as_ref().filter(|_| !json) {
        print(utran_report::search(search) + if *no_slack { "" } else { "\n" })?;
    }
    let slacks = (!no_slack).then(|| spec.slack(stopwatch.check(effort))).transpose()?;
    if json {
        print(Document::new(spec.warnings()).with_data("search", &search).with_data("slack", &slacks))?;
    } else if let Some(slacks) = &slacks {
        print(utran_report::slacks(slacks))?;
    }
    let is_open = |slacks: Slacks| slacks.actors.iter().any(|slack| slack.factor.is_none() && slack.is_undecided());
    Ok(match search {
        Some(search) if search.probes.iter().all(|probe| probe.verdict == Verdict::Violated) => VIOLATED.into(),
        Some(search) if search.holding.is_empty() => UNDECIDED.into(),
        None if slacks.is_some_and(is_open) => UNDECIDED.into(),
        _ => ExitCode::SUCCESS,
    })
}

/// The real time of one command, which Ctrl-C or its time limit ends.
struct Stopwatch {
    start: Instant,
    cancel: CancelToken,
}

impl Stopwatch {
    fn start() -> Self {
        Self { start: Instant::now(), cancel: CancelToken::new() }
    }

    fn check<'a>(&self, effort: &'a Effort) -> Check<'a> {
        let (start, cancel, mut on_interrupt) = (self.start, self.cancel.clone(), Some(self.cancel.clone()));
        let style = ProgressStyle::with_template("{wide_bar} {human_pos} of {human_len} runs, {eta} left");
        let bar = ProgressBar::no_length().with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
        let bar = bar.with_finish(ProgressFinish::AndClear);
        let mut check = Check::new().seed(effort.seed).cancel_with(&self.cancel).on_progress(move |progress| {
            // Until runs are made there is nothing to show, so Ctrl-C just ends the command, as it does if this fails.
            if let Some(cancel) = on_interrupt.take() {
                let _ = ctrlc::set_handler(move || cancel.cancel());
            }
            if start.elapsed() > LONG_WORK {
                bar.set_length(progress.total());
                bar.set_position(progress.done());
            }
            if effort.time_limit.is_some_and(|limit| start.elapsed() >= limit) {
                cancel.cancel();
            }
        });
        check = effort.runs.into_iter().fold(check, Check::runs);
        check = effort.confidence.into_iter().fold(check, Check::confidence);
        effort.threads.into_iter().fold(check, Check::threads)
    }
}

fn invocation(Input { source, set, horizon }: &Input, effort: &Effort) -> Invocation {
    let folders = source.patterns.iter().map(|folder| folder.display().to_string());
    let settings = set.iter().map(|(name, value)| (name.clone(), flags("set", [format!("{name}={value}")])));
    let input = [quoted(&source.file.display().to_string()), flags("patterns", folders), flags("horizon", horizon)];
    let confidence = effort.confidence.map(|share| format!("{}%", (share * 1e14).round() / 1e12));
    let seed = Some(effort.seed).filter(|seed| *seed != 1);
    Invocation {
        input: input.concat(),
        settings: settings.collect(),
        effort: [flags("runs", effort.runs), flags("seed", seed), flags("confidence", confidence)].concat(),
    }
}

fn flags(name: &str, values: impl IntoIterator<Item = impl ToString>) -> String {
    values.into_iter().map(|value| format!(" --{name} {}", quoted(&value.to_string()))).collect()
}

/// The library would quote a plain `N=5` too.
pub fn quoted(word: &str) -> String {
    let is_plain = word.chars().all(|char| char.is_alphanumeric() || "=%,._-/:".contains(char));
    if is_plain { word.into() } else { shlex::try_quote(word).unwrap_or_default().into() }
}
