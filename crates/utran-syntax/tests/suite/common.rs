//! Loads specs and fixtures without any pattern or engine. The tests of `utran-graph` and `utran-xmi` include this too.

#![allow(dead_code, reason = "each of the three test programs uses a part of it")]

use std::fmt::Debug;
use std::io;
use std::path::Path;
use std::sync::Arc;

use utran_graph::Graph;
use utran_source::public::{Diagnostic, Error};
use utran_source::{Diagnostics, SourceId, Sources};
use utran_syntax::{Overrides, Surroundings};

pub type Files<'a> = &'a dyn Fn(&str) -> io::Result<Vec<u8>>;

pub const WALK_THROUGHS: [&str; 5] = ["tank.utran", "ledger.utran", "engine.utran", "flight.utran", "orders.utran"];

/// The protocols that the fixtures choose. The parser needs only their names.
const PROTOCOLS: &[&str] = &[
    "immediate_ceiling",
    "innodb",
    "multiversion",
    "no_wait",
    "none",
    "optimistic",
    "postgresql",
    "priority_ceiling",
    "priority_inheritance",
    "serializable_snapshot",
    "single_writer",
    "snapshot",
    "sqlite",
    "sqlite_wal",
    "two_phase_locking",
    "two_phase_locking_hp",
    "wait_die",
    "wound_wait",
];

/// A spec that has been loaded without errors.
#[derive(Debug)]
pub struct Loaded {
    pub graph: Graph,
    pub warnings: Vec<Diagnostic>,
    pub sources: Arc<Sources>,
    pub source: SourceId,
}

impl Loaded {
    pub fn text(&self) -> &str {
        self.sources.text(self.source)
    }
}

pub fn load(text: &str) -> Result<Loaded, Error> {
    load_with(text, &read_fixture)
}

pub fn load_with(text: &str, files: Files) -> Result<Loaded, Error> {
    let mut sources = Sources::default();
    let source = sources.add("spec", text);
    lower(sources, source, Diagnostics::default(), files)
}

/// Loads the first of these files, which may refer to the others by their paths.
pub fn load_project(files: &[(&str, impl AsRef<[u8]>)]) -> Result<Loaded, Error> {
    let mut sources = Sources::default();
    let source = sources.add(files[0].0, &utran_source::decode(files[0].1.as_ref()));
    let find = |path: &str| files.iter().find(|(name, _)| *name == path).map(|(_, bytes)| bytes.as_ref().to_vec());
    lower(sources, source, Diagnostics::default(), &|path| find(path).ok_or(io::ErrorKind::NotFound.into()))
}

pub fn lower(mut sources: Sources, source: SourceId, mut found: Diagnostics, files: Files) -> Result<Loaded, Error> {
    utran_syntax::gather(&mut sources, source, files, &mut found);
    let sources = Arc::new(sources);
    let surroundings = Surroundings { protocols: PROTOCOLS, files };
    match utran_syntax::load(&sources, source, &Overrides::default(), surroundings, &mut found) {
        Some(graph) => {
            Ok(Loaded { graph, warnings: Diagnostic::all(found.in_source_order(), &sources), sources, source })
        }
        None => Err(Error::new(found.in_source_order(), &sources)),
    }
}

pub fn format(text: &str) -> Result<String, Error> {
    let mut sources = Sources::default();
    let mut found = Diagnostics::default();
    let source = sources.add("spec", text);
    utran_syntax::format(&sources, source, &mut found)
        .ok_or_else(|| Error::new(found.in_source_order(), &sources.into()))
}

/// Returns the graph of a spec, in which naming the default protocol makes no difference.
#[track_caller]
pub fn graph_of(text: &str) -> Graph {
    let mut graph = load(text).unwrap_or_else(|error| panic!("{error}")).graph;
    graph.database.concurrency.take_if(|protocol| protocol.value == "two_phase_locking");
    graph
}

/// Returns a text to compare values by. The `Debug` form of a span does not show its position.
pub fn without_positions(value: &impl Debug) -> String {
    let shown = format!("{value:?}");
    let mut parts = shown.split("Span { ");
    let first = parts.next().unwrap().to_owned();
    parts.fold(first, |so_far, part| so_far + "Span" + part.split_once(" }").unwrap().1)
}

pub fn read_fixture(name: &str) -> io::Result<Vec<u8>> {
    std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures").join(name))
}

pub fn fixture(name: &str) -> String {
    String::from_utf8(read_fixture(name).unwrap()).unwrap()
}

/// Returns the names of the fixtures that have known answers.
pub fn fixture_names() -> Vec<String> {
    let answers = fixture("answers.tsv");
    let mut names = Vec::from_iter(answers.lines().skip(1).filter_map(|row| row.split('\t').next()).map(String::from));
    names.dedup();
    names
}
