pub mod interleavings;
pub mod plants;
pub mod platforms;
pub mod random;
pub mod task_sets;
pub mod uppaal_grammar;

use std::path::Path;

use utran::{CancelToken, Check, Method, Report, Spec};
use utran_design::Design;
use utran_graph::Graph;
use utran_patterns::Library;
use utran_source::{Diagnostics, SourceId, Sources};
use utran_syntax::Surroundings;

pub const WALK_THROUGHS: [&str; 5] = ["tank.utran", "ledger.utran", "engine.utran", "flight.utran", "orders.utran"];

pub fn fixture(name: &str) -> String {
    String::from_utf8(fixture_bytes(name)).unwrap()
}

pub fn fixture_bytes(name: &str) -> Vec<u8> {
    std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures").join(name)).unwrap()
}

pub fn graph(sources: &Sources, spec: SourceId, library: &Library) -> Graph {
    let mut diagnostics = Diagnostics::default();
    let surroundings = Surroundings { protocols: &library.protocols(), files: &|path| Ok(fixture_bytes(path)) };
    let graph = utran_syntax::load(sources, spec, &Default::default(), surroundings, &mut diagnostics);
    graph.unwrap_or_else(|| panic!("{diagnostics:?}"))
}

pub fn graph_of(text: &str) -> Graph {
    let mut sources = Sources::default();
    let mut diagnostics = Diagnostics::default();
    let spec = sources.add("spec", text);
    let library = Library::load(&mut sources, &[], &mut diagnostics);
    let mut graph = graph(&sources, spec, &library);
    graph.database.concurrency.take_if(|protocol| protocol.value == "two_phase_locking");
    graph
}

pub fn design_of(text: &str) -> Design {
    let mut sources = Sources::default();
    let source = sources.add("random", text);
    let library = Library::load(&mut sources, &[], &mut Diagnostics::default());
    let graph = graph(&sources, source, &library).into();
    Design { graph, library: library.into(), sources: sources.into(), source, recipe: None }
}

/// Searches the design, but gives up after about this many states. What has been found by then still counts.
pub fn search_briefly(spec: &Spec, most: u64) -> Result<Report, utran::Error> {
    let cancel = CancelToken::new();
    let check = Check::new().method(Method::Exhaustive).threads(1).cancel_with(&cancel);
    spec.check(check.on_progress(|progress| {
        if progress.states().is_some_and(|states| states > most) {
            cancel.cancel();
        }
    }))
}

pub fn without_positions(value: &impl std::fmt::Debug) -> String {
    let shown = format!("{value:?}");
    let mut parts = shown.split("Span { ");
    let first = parts.next().unwrap().to_owned();
    parts.fold(first, |so_far, part| so_far + "Span" + part.split_once(" }").unwrap().1)
}

/// Returns the rows of `answers.tsv`: file, constants, id, probability, the runs that it was estimated from, and
/// verdict.
pub fn answers() -> Vec<[String; 6]> {
    table("answers.tsv")
}

/// Returns the rows of `proofs.tsv`: file, constants, id and verdict. The quarry is left to `cargo xtask searches`.
pub fn proofs() -> Vec<[String; 4]> {
    table::<4>("proofs.tsv").into_iter().filter(|[file, ..]| file != "small-quarry.utran").collect()
}

fn table<const COLUMNS: usize>(name: &str) -> Vec<[String; COLUMNS]> {
    let row = |line: &str| line.split('\t').map(String::from).collect::<Vec<_>>().try_into().unwrap();
    fixture(name).lines().skip(1).map(row).collect()
}

pub fn fixture_names() -> Vec<String> {
    let mut names: Vec<_> = answers().into_iter().map(|[file, ..]| file).collect();
    names.dedup();
    names
}

/// Puts each text in place of `$` in the spec, and asserts that the property's event then has the probability that
/// comes with the text.
#[track_caller]
pub fn check(spec: &str, id: &str, variants: &[(&str, f64)]) {
    const RUNS: u64 = 4_000;
    for (variant, probability) in variants {
        let spec = utran::Spec::parse(&spec.replace('$', variant));
        let report = spec.and_then(|spec| spec.check(utran::Check::new().runs(RUNS)));
        let count = report.unwrap_or_else(|error| panic!("{error}")).outcome(id).unwrap().count();
        assert!(agrees(count, RUNS, *probability), "with `{variant}`: {count} of {RUNS}, not {probability}");
    }
}

/// Returns a loader for a fixture, which knows the files beside it.
pub fn loader(name: &str) -> utran::Loader {
    utran::Loader::new(name).files(|path| Ok(fixture_bytes(path)))
}

/// Loads a fixture with constants that are written as in `A=1 B=2`.
pub fn spec(file: &str, constants: &str) -> utran::Spec {
    let constants = constants.split_whitespace().filter_map(|pair| pair.split_once('='));
    constants.fold(loader(file), |loader, (name, value)| loader.set(name, value)).load(fixture(file)).unwrap()
}

/// Says whether a count is within 4.5 standard deviations of its mean, and so exact for a probability of 0 or 1.
pub fn agrees(count: u64, runs: u64, probability: f64) -> bool {
    (count as f64 / runs as f64 - probability).abs() <= 4.5 * (probability * (1.0 - probability) / runs as f64).sqrt()
}

/// Encodes a text as Windows saves it under the name "Unicode".
pub fn utf_16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}
