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

impl Teller<'_> {
    pub(super) fn anomaly(&mut self, anomaly: Anomaly) -> Option<String> {
        if matches!(anomaly, Anomaly::G1a | Anomaly::G1b) {
            return self.dirty_read(anomaly);
        }
        let past = self.past;
        let cycle = shortest_cycle(past, anomaly)?;
        cycle.iter().for_each(|dependency| self.dependency(dependency));
        let names = listed(cycle.iter().map(|dependency| past.attempt_name(dependency.from)));
        self.say(
            self.now,
            format!(
                "{} committed, and no order of them gives what happened",
                if cycle.len() == 2 { "both have" } else { "all have" }
            ),
            None,
        );
        self.blame_a_setting(anomaly, &Vec::from_iter(cycle.iter().map(|dependency| dependency.from)));
        let anti = cycle.iter().filter(|dependency| dependency.is_anti()).count();
        let has_one_item = cycle.iter().all(|dependency| dependency.item(past) == cycle[0].item(past));
        let overwrites = cycle.iter().filter(|dependency| matches!(dependency.kind, Kind::Overwrites(..))).count();
        let name = match anti {
            0 if overwrites == cycle.len() => "a dirty write",
            0 => "a circular flow of information",
            1 if has_one_item && overwrites > 0 => "a lost update",
            1 if has_one_item => "a non-repeatable read",
            1 => "a read skew",
            _ if cycle.iter().any(|dependency| past.attempts[dependency.from].writes.is_empty()) => {
                "a write skew that only a reader sees"
            }
            _ => "a write skew",
        };
        Some(format!("{name}, by {names}"))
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
        let (writer, name, item) =
            (past.attempt_name(version.writer), past.attempt_name(reader), past.item_name(read.item));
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
        let commit = (past.attempts[reader].ended, format!("{name} commits"), None);
        let steps = if past.attempts[version.writer].has_ended_before(read.entry) {
            [spoiling, reading("which nothing has undone"), commit]
        } else {
            [reading("before it is committed"), commit, spoiling]
        };
        for (time, text, origin) in steps {
            self.say(time, text, origin);
        }
        self.put_in_order();
        self.blame_a_setting(anomaly, &[reader, version.writer]);
        Some(format!("a dirty read: {name} commits after reading {item} from {writer}, whose write {fate}"))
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
    let (mut latest, mut successor, mut all) = (HashMap::new(), HashMap::new(), Vec::new());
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
    let anti_allowed = match anomaly {
        Anomaly::GSingle => 1..=1,
        Anomaly::G2Item => 1..=usize::MAX,
        _ => 0..=0,
    };
    let through = |start: usize| {
        let (mut paths, mut reached) = (VecDeque::from([(start, 0, Vec::new())]), HashSet::new());
        while let Some((here, anti, path)) = paths.pop_front() {
            for edge in leaving.get(&here).into_iter().flatten() {
                let anti = anti + usize::from(edge.is_anti());
                if anti > *anti_allowed.end() || anomaly == Anomaly::G0 && !matches!(edge.kind, Kind::Overwrites(..)) {
                    continue;
                }
                let longer = [&path[..], &[*edge]].concat();
                if edge.to == start && anti_allowed.contains(&anti) {
                    return Some(longer);
                }
                paths.extend(reached.insert((edge.to, anti > 0)).then_some((edge.to, anti, longer)));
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
