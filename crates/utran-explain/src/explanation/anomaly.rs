//! Accounts of Adya's anomalies: the dirty read, or the cycle with a sentence for each edge.

use std::collections::{HashMap, HashSet, VecDeque};

use utran_graph::{Anomaly, Item};

use super::{Edge, Teller, listed};
use crate::history::{History, Read};

/// The cycle was closed by the latest commit, or by one of the same instant.
const LATEST_TRIED: usize = 64;

/// `to` must come after `from` in any serial order.
#[derive(Clone, Copy)]
struct Dependency {
    from: usize,
    to: usize,
    kind: Kind,
}

#[derive(Clone, Copy)]
enum Kind {
    /// The earlier version, and the later.
    Overwrites(usize, usize),
    ReadsFrom(Read),
    /// With the version that came after the one that was read.
    Misses(Read, usize),
}

impl Dependency {
    fn is_anti(&self) -> bool {
        matches!(self.kind, Kind::Misses(..))
    }

    fn item(&self, history: &History) -> Item {
        match self.kind {
            Kind::Overwrites(version, _) => history.versions[version].item,
            Kind::ReadsFrom(read) | Kind::Misses(read, _) => read.item,
        }
    }
}

/// All that the rest of a cycle depends on, of the path so far.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Route {
    has_anti: bool,
    /// Whether its first and its last edge are anti-dependencies, once it has edges and if the anomaly cares.
    ends: Option<(bool, bool)>,
}

impl Route {
    /// The route with one more edge, unless no cycle of the anomaly goes on like that.
    fn along(self, edge: &Dependency, anomaly: Anomaly) -> Option<Self> {
        let is_anti = edge.is_anti();
        let (starts_with_anti, follows_anti) = self.ends.unwrap_or((is_anti, false));
        let is_allowed = match anomaly {
            Anomaly::G0 => matches!(edge.kind, Kind::Overwrites(..)),
            Anomaly::G1a | Anomaly::G1b | Anomaly::G1c => !is_anti,
            Anomaly::GSingle => !(is_anti && self.has_anti),
            Anomaly::GNonadjacent => !(is_anti && follows_anti),
            Anomaly::G2Item => true,
        };
        let ends = (anomaly == Anomaly::GNonadjacent).then_some((starts_with_anti, is_anti));
        is_allowed.then_some(Self { has_anti: self.has_anti || is_anti, ends })
    }

    /// Whether it is the anomaly, given that it has come back to its start.
    fn closes(self, anomaly: Anomaly) -> bool {
        match anomaly {
            Anomaly::G0 | Anomaly::G1a | Anomaly::G1b | Anomaly::G1c => true,
            Anomaly::GSingle | Anomaly::G2Item => self.has_anti,
            Anomaly::GNonadjacent => self.has_anti && self.ends != Some((true, true)),
        }
    }
}

impl Teller<'_> {
    pub(super) fn anomaly(&mut self, anomaly: Anomaly) -> Option<String> {
        if matches!(anomaly, Anomaly::G1a | Anomaly::G1b) {
            return self.dirty_read(anomaly);
        }
        let past = self.past;
        let cycle = shortest_cycle(past, anomaly)?;
        cycle.iter().for_each(|dependency| self.dependency(dependency));
        let names = listed(cycle.iter().map(|dependency| past.attempt_name(dependency.from)));
        let all = if cycle.len() == 2 { "both" } else { "all" };
        let is_compensated = cycle.iter().any(|dependency| past.attempts[dependency.from].abort.is_some());
        let ended = if is_compensated { "committed or gone into a compensation" } else { "committed" };
        self.say(self.now, format!("{all} have {ended}, and no order of them gives what happened"), None);
        let readers = cycle.iter().filter_map(|&Dependency { from, to, kind }| match kind {
            Kind::Misses(..) => Some(from),
            Kind::ReadsFrom(read) => (!past.attempts[from].has_ended_before(read.entry)).then_some(to),
            Kind::Overwrites(..) => None,
        });
        self.blame_a_setting(anomaly, &Vec::from_iter(readers), None);
        Some(format!("{}, by {names}", everyday_name(past, &cycle)))
    }

    fn dirty_read(&mut self, anomaly: Anomaly) -> Option<String> {
        let past = self.past;
        let is_dirty = |version: usize| match anomaly {
            Anomaly::G1a => Some(&past.attempts[past.versions[version].writer])
                .is_some_and(|writer| writer.abort.is_some() && !writer.stands),
            _ => replacement(past, version).is_some(),
        };
        let (reader, read) = committed_reads(past).filter(|(_, read)| read.version.is_some_and(is_dirty)).last()?;
        let version = &past.versions[read.version?];
        let writer = past.attempt_name(version.writer);
        let name = past.attempt_name(reader);
        let item = past.item_name(read.item);
        self.say(version.written, format!("{writer} writes {item}"), version.origin);
        let newer = replacement(past, read.version?).filter(|_| anomaly == Anomaly::G1b);
        let (spoiling, fate) = match newer.map(|newer| &past.versions[newer]) {
            Some(newer) => {
                let text = format!("{writer} writes {item} again");
                ((Some(newer.written), text, newer.origin), "was only an intermediate value")
            }
            None => {
                let text = format!("{writer} is aborted {}", past.why_aborted(version.writer));
                ((past.attempts[version.writer].ended, text, self.abort_origin(version.writer)), "was never committed")
            }
        };
        let reading = |how| (Some(read.time), format!("{name} reads that {item}, {how}"), read.origin);
        let commits = if past.attempts[reader].abort.is_some() { "goes into a compensation" } else { "commits" };
        let commit = (past.attempts[reader].ended, format!("{name} {commits}"), None);
        let is_after_the_end = past.attempts[version.writer].has_ended_before(read.entry);
        let steps = if is_after_the_end {
            let is_restored = newer.is_some() || version.undone.is_some_and(|undone| undone < read.time);
            let how = if is_restored { "which an undo has brought back" } else { "which nothing has undone" };
            [spoiling, reading(how), commit]
        } else {
            [reading("before it is committed"), commit, spoiling]
        };
        for (time, text, origin) in steps {
            self.say(time, text, origin);
        }
        self.put_in_order();
        self.blame_a_setting(anomaly, &[reader], is_after_the_end.then_some(version.writer));
        Some(format!("a dirty read: {name} {commits} after reading {item} from {writer}, whose write {fate}"))
    }

    fn dependency(&mut self, dependency: &Dependency) {
        let past = self.past;
        let [from, to] = [dependency.from, dependency.to].map(|attempt| past.attempt_name(attempt));
        let item = past.item_name(dependency.item(past));
        let written = |version: usize| self.instant(past.versions[version].written);
        let (kind, time, text, origin) = match dependency.kind {
            Kind::Overwrites(old, new) => {
                let text = format!("{to} overwrites the {item} that {from} wrote at {}", written(old));
                ("write-write", past.versions[new].written, text, past.versions[new].origin)
            }
            Kind::ReadsFrom(read) => {
                let text = format!(
                    "{to} reads the {item} that {from} wrote at {}",
                    read.version.map(written).unwrap_or_default()
                );
                ("write-read", read.time, text, read.origin)
            }
            Kind::Misses(read, newer) => (
                "read-write",
                read.time,
                format!("{from} reads {item}, and misses the write of {to} at {}", written(newer)),
                read.origin,
            ),
        };
        self.say(time, format!("{text}, so {from} comes before {to}"), origin);
        self.cycle.push(Edge { from, to, kind, item });
    }
}

fn everyday_name(history: &History, cycle: &[Dependency]) -> &'static str {
    let has_one_item = cycle.iter().all(|dependency| dependency.item(history) == cycle[0].item(history));
    let has_mere_reader = cycle.iter().any(|dependency| history.attempts[dependency.from].writes.is_empty());
    let in_turn = cycle.iter().zip(cycle.iter().cycle().skip(1));
    let before_anti = Vec::from_iter(in_turn.filter(|(_, next)| next.is_anti()).map(|(edge, _)| edge.kind));
    match before_anti[..] {
        [] if cycle.iter().all(|dependency| matches!(dependency.kind, Kind::Overwrites(..))) => "a dirty write",
        [] => "a circular flow of information",
        [Kind::ReadsFrom(_)] if has_one_item => "a non-repeatable read",
        [Kind::ReadsFrom(_)] => "a read skew",
        [_] if has_one_item => "a lost update",
        [_] => "a write that rests on an outdated read",
        _ if before_anti.iter().all(|kind| matches!(kind, Kind::ReadsFrom(_))) => "a long fork",
        _ if !before_anti.iter().any(|kind| matches!(kind, Kind::Misses(..))) => "a cycle that no snapshots allow",
        _ if has_mere_reader => "a write skew that only a reader sees",
        _ => "a write skew",
    }
}

/// Its writer's next version of the same item.
fn replacement(history: &History, version: usize) -> Option<usize> {
    let mut own = history.attempts[history.versions[version].writer].writes.iter().copied();
    own.find(|later| *later > version && history.versions[*later].item == history.versions[version].item)
}

/// Of what others wrote.
fn committed_reads<'a>(history: &'a History) -> impl Iterator<Item = (usize, Read)> + 'a {
    let committed = history.attempts.iter().enumerate().filter(|(_, attempt)| attempt.stands);
    let reads = committed.flat_map(|(reader, attempt)| attempt.reads.iter().map(move |read| (reader, *read)));
    reads.filter(|(reader, read)| read.version.is_none_or(|version| history.versions[version].writer != *reader))
}

/// By the attempt that each leads from.
fn dependencies(history: &History) -> HashMap<usize, Vec<Dependency>> {
    let writer = |version: usize| history.versions[version].writer;
    let is_installed =
        |version: &usize| history.attempts[writer(*version)].stands && replacement(history, *version).is_none();
    let mut latest = HashMap::new();
    let mut successor = HashMap::new();
    let mut all = Vec::new();
    for version in history.published.iter().copied().filter(is_installed) {
        let item = history.versions[version].item;
        let earlier = latest.insert(item, version);
        successor.insert((item, earlier), version);
        all.extend(earlier.map(|old| Dependency {
            from: writer(old),
            to: writer(version),
            kind: Kind::Overwrites(old, version),
        }));
    }
    for (reader, read) in committed_reads(history).filter(|(_, read)| read.version.as_ref().is_none_or(is_installed)) {
        all.extend(read.version.map(|version| Dependency {
            from: writer(version),
            to: reader,
            kind: Kind::ReadsFrom(read),
        }));
        let newer = successor.get(&(read.item, read.version));
        all.extend(newer.map(|&newer| Dependency { from: reader, to: writer(newer), kind: Kind::Misses(read, newer) }));
    }
    let mut leaving = HashMap::<_, Vec<_>>::new();
    all.into_iter()
        .filter(|edge| edge.from != edge.to)
        .for_each(|edge| leaving.entry(edge.from).or_default().push(edge));
    leaving
}

fn shortest_cycle(history: &History, anomaly: Anomaly) -> Option<Vec<Dependency>> {
    let leaving = dependencies(history);
    let through = |start: usize| {
        let mut paths = VecDeque::from([(start, Route::default(), Vec::new())]);
        let mut reached = HashSet::new();
        while let Some((here, route, path)) = paths.pop_front() {
            for edge in leaving.get(&here).into_iter().flatten() {
                let Some(route) = route.along(edge, anomaly) else { continue };
                let longer = [&path[..], &[*edge]].concat();
                if edge.to == start && route.closes(anomaly) {
                    return Some(longer);
                }
                paths.extend(reached.insert((edge.to, route)).then_some((edge.to, route, longer)));
            }
        }
        None
    };
    let ends = history
        .entries
        .iter()
        .rev()
        .filter_map(|entry| entry.attempt.filter(|attempt| history.attempts[*attempt].stands));
    let mut tried = HashSet::new();
    ends.filter(|attempt| tried.insert(*attempt)).take(LATEST_TRIED).filter_map(through).min_by_key(Vec::len)
}
