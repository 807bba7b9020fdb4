//! Builds the direct serialization graph of a history, and finds the cycle of an anomaly in it.
//!
//! The graph and the anomalies are those of Adya, Liskov and O'Neil, "Generalized isolation level definitions", ICDE
//! 2000. The nodes are the attempts whose writes stand. This code shares nothing with the observers that judge a run.

use std::collections::{HashMap, HashSet, VecDeque};

use utran_graph::{Anomaly, Item, Part};

use crate::history::{History, Read};

/// The search starts from this many of the latest attempts. The cycle was closed by the latest commit, or by one of the
/// same instant.
const LATEST_TRIED: usize = 64;

/// An edge of the graph says that the attempt `to` must come after `from` in any serial order.
#[derive(Clone, Copy)]
pub struct Dependency {
    pub from: usize,
    pub to: usize,
    pub kind: Kind,
}

#[derive(Clone, Copy)]
pub enum Kind {
    /// The second of these versions overwrites the first.
    WriteWrite(usize, usize),
    /// The read sees a version that the earlier attempt wrote.
    WriteRead(Read),
    /// In an anti-dependency, the read misses this version, which is the next after the one that it saw.
    ReadWrite(Read, usize),
}

impl Dependency {
    pub fn is_anti(&self) -> bool {
        matches!(self.kind, Kind::ReadWrite(..))
    }

    /// Returns the row and the part of it that the edge is about.
    pub fn cell(&self, history: &History) -> (Item, usize) {
        match self.kind {
            Kind::WriteWrite(version, _) => history.versions[version].cell(),
            Kind::WriteRead(read) | Kind::ReadWrite(read, _) => read.cell(),
        }
    }

    /// Says whether the edge is about which rows there are.
    pub fn is_on_a_range(&self, history: &History) -> bool {
        history.part(self.cell(history)) == Part::Presence
    }
}

/// Holds all that the search must know of a path to decide how it may go on to a cycle of the anomaly.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct PathState {
    has_anti: bool,
    /// These say whether the first and the last edge are anti-dependencies, once the path has edges and if the anomaly
    /// depends on that.
    ends: Option<(bool, bool)>,
}

impl PathState {
    /// Returns the state after one more edge, unless no cycle of the anomaly goes on like that.
    fn along(self, edge: &Dependency, anomaly: Anomaly) -> Option<Self> {
        let is_anti = edge.is_anti();
        let (starts_with_anti, follows_anti) = self.ends.unwrap_or((is_anti, false));
        let is_allowed = match anomaly {
            Anomaly::G0 => matches!(edge.kind, Kind::WriteWrite(..)),
            Anomaly::G1a | Anomaly::G1b | Anomaly::G1c => !is_anti,
            Anomaly::GSingle => !(is_anti && self.has_anti),
            Anomaly::GNonadjacent => !(is_anti && follows_anti),
            Anomaly::G2Item | Anomaly::G2 => true,
        };
        let ends = (anomaly == Anomaly::GNonadjacent).then_some((starts_with_anti, is_anti));
        is_allowed.then_some(Self { has_anti: self.has_anti || is_anti, ends })
    }

    /// Says whether a path that has come back to its start is a cycle of the anomaly.
    fn closes(self, anomaly: Anomaly) -> bool {
        match anomaly {
            Anomaly::G0 | Anomaly::G1a | Anomaly::G1b | Anomaly::G1c => true,
            Anomaly::GSingle | Anomaly::G2Item | Anomaly::G2 => self.has_anti,
            Anomaly::GNonadjacent => self.has_anti && self.ends != Some((true, true)),
        }
    }
}

/// Returns the next version of the same item by the same attempt, which makes this one an intermediate version.
pub fn replacement(history: &History, version: usize) -> Option<usize> {
    let mut own = history.attempts[history.versions[version].writer].writes.iter().copied();
    own.find(|later| *later > version && history.versions[*later].cell() == history.versions[version].cell())
}

/// Returns each read, with its attempt, that an attempt whose writes stand has made of a version that is not its own.
pub fn committed_reads<'a>(history: &'a History) -> impl Iterator<Item = (usize, Read)> + 'a {
    let committed = history.attempts.iter().enumerate().filter(|(_, attempt)| attempt.writes_stand);
    let reads = committed.flat_map(|(reader, attempt)| attempt.reads.iter().map(move |read| (reader, *read)));
    let reads = reads.filter(|(_, read)| !read.is_only_dated);
    reads.filter(|(reader, read)| read.version.is_none_or(|version| history.versions[version].writer != *reader))
}

/// Returns the edges of the graph, by the attempt that each leads from.
fn dependencies(history: &History) -> HashMap<usize, Vec<Dependency>> {
    let writer = |version: usize| history.versions[version].writer;
    let is_installed =
        |version: &usize| history.attempts[writer(*version)].writes_stand && replacement(history, *version).is_none();
    let mut latest = HashMap::new();
    let mut successor = HashMap::new();
    let mut all = Vec::new();
    for version in history.published.iter().copied().filter(is_installed) {
        let item = history.versions[version].cell();
        let earlier = latest.insert(item, version);
        successor.insert((item, earlier), version);
        all.extend(earlier.map(|old| Dependency {
            from: writer(old),
            to: writer(version),
            kind: Kind::WriteWrite(old, version),
        }));
    }
    for (reader, read) in committed_reads(history).filter(|(_, read)| read.version.as_ref().is_none_or(is_installed)) {
        all.extend(read.version.map(|version| Dependency {
            from: writer(version),
            to: reader,
            kind: Kind::WriteRead(read),
        }));
        let newer = successor.get(&(read.cell(), read.version));
        all.extend(newer.map(|&newer| Dependency {
            from: reader,
            to: writer(newer),
            kind: Kind::ReadWrite(read, newer),
        }));
    }
    let mut leaving = HashMap::<_, Vec<_>>::new();
    all.into_iter()
        .filter(|edge| edge.from != edge.to)
        .for_each(|edge| leaving.entry(edge.from).or_default().push(edge));
    leaving
}

/// Finds a shortest cycle of the anomaly through one of the latest attempts, by breadth-first search over pairs of an
/// attempt and a [`PathState`].
pub fn shortest_cycle(history: &History, anomaly: Anomaly) -> Option<Vec<Dependency>> {
    let mut leaving = dependencies(history);
    if !history.graph.database.isolation.counts_ranges_in(anomaly) {
        leaving.values_mut().for_each(|edges| edges.retain(|edge| !(edge.is_anti() && edge.is_on_a_range(history))));
    }
    let through = |start: usize| {
        let mut paths = VecDeque::from([(start, PathState::default(), Vec::new())]);
        let mut reached = HashSet::new();
        while let Some((here, state, path)) = paths.pop_front() {
            for edge in leaving.get(&here).into_iter().flatten() {
                let Some(state) = state.along(edge, anomaly) else { continue };
                let longer = [&path[..], &[*edge]].concat();
                if edge.to == start && state.closes(anomaly) {
                    return Some(longer);
                }
                if reached.insert((edge.to, state)) {
                    paths.push_back((edge.to, state, longer));
                }
            }
        }
        None
    };
    let ends = history
        .entries
        .iter()
        .rev()
        .filter_map(|entry| entry.attempt.filter(|attempt| history.attempts[*attempt].writes_stand));
    let mut tried = HashSet::new();
    ends.filter(|attempt| tried.insert(*attempt)).take(LATEST_TRIED).filter_map(through).min_by_key(Vec::len)
}
