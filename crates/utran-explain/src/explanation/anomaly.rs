//! Explains an isolation anomaly: a dirty read, or a cycle of the direct serialization graph with a step for each edge.
//!
//! The anomalies are those of Adya, Liskov and O'Neil, "Generalized isolation level definitions", ICDE 2000, and
//! refinements of their G2-item by how many anti-dependencies a cycle has and where they lie.

use utran_graph::{AccessKind, Anomaly};

use super::serialization_graph::{Dependency, Kind, committed_reads, replacement, shortest_cycle};
use super::{ExplanationBuilder, listed};
use crate::account::Edge;
use crate::history::{History, Read};

impl ExplanationBuilder<'_> {
    pub(super) fn anomaly(&mut self, anomaly: Anomaly) -> Option<String> {
        if matches!(anomaly, Anomaly::G1a | Anomaly::G1b) {
            return self.dirty_read(anomaly);
        }
        let history = self.history;
        let cycle = shortest_cycle(history, anomaly)?;
        self.cast = cycle.iter().map(|dependency| dependency.from).collect();
        cycle.iter().for_each(|dependency| self.dependency(dependency));
        let names = listed(cycle.iter().map(|dependency| history.attempt_name(dependency.from)));
        let all = if cycle.len() == 2 { "both" } else { "all" };
        let is_compensated = cycle.iter().any(|dependency| history.attempts[dependency.from].abort.is_some());
        let ended = if is_compensated { "committed or gone into a compensation" } else { "committed" };
        self.add_step(self.now, format!("{all} have {ended}, and no order of them gives what happened"), None);
        let readers = cycle.iter().filter_map(|&Dependency { from, to, kind }| match kind {
            Kind::ReadWrite(..) => Some(from),
            Kind::WriteRead(read) => (!history.attempts[from].has_ended_before(read.entry)).then_some(to),
            Kind::WriteWrite(..) => None,
        });
        self.blame_a_setting(anomaly, &Vec::from_iter(readers), None);
        Some(format!("{}, by {names}", common_name(history, &cycle)))
    }

    fn dirty_read(&mut self, anomaly: Anomaly) -> Option<String> {
        let history = self.history;
        let is_dirty = |version: usize| match anomaly {
            Anomaly::G1a => {
                let writer = &history.attempts[history.versions[version].writer];
                writer.abort.is_some() && !writer.writes_stand
            }
            _ => replacement(history, version).is_some(),
        };
        let (reader, read) = committed_reads(history).filter(|(_, read)| read.version.is_some_and(is_dirty)).last()?;
        let version = &history.versions[read.version?];
        let writer = history.attempt_name(version.writer);
        let name = history.attempt_name(reader);
        let item = history.cell_name(read.cell());
        self.add_step(version.written, format!("{writer} writes {item}"), version.origin);
        let newer = replacement(history, read.version?).filter(|_| anomaly == Anomaly::G1b);
        let (invalidating, fate) = match newer.map(|newer| &history.versions[newer]) {
            Some(newer) => {
                let text = format!("{writer} writes {item} again");
                ((Some(newer.written), text, newer.origin), "was only an intermediate value")
            }
            None => {
                let text = format!("{writer} is aborted {}", history.why_aborted(version.writer));
                (
                    (history.attempts[version.writer].ended, text, self.abort_origin(version.writer)),
                    "was never committed",
                )
            }
        };
        let reading = |how| (Some(read.time), format!("{name} reads that {item}, {how}"), read.origin);
        let commits = if history.attempts[reader].abort.is_some() { "goes into a compensation" } else { "commits" };
        let commit = (history.attempts[reader].ended, format!("{name} {commits}"), None);
        let is_after_the_end = history.attempts[version.writer].has_ended_before(read.entry);
        let steps = if is_after_the_end {
            let is_restored = newer.is_some() || version.undone.is_some_and(|undone| undone < read.time);
            let how = if is_restored { "which an undo has brought back" } else { "which nothing has undone" };
            [invalidating, reading(how), commit]
        } else {
            [reading("before it is committed"), commit, invalidating]
        };
        for (time, text, origin) in steps {
            self.add_step(time, text, origin);
        }
        self.sort_steps();
        self.blame_a_setting(anomaly, &[reader], is_after_the_end.then_some(version.writer));
        Some(format!("a dirty read: {name} {commits} after reading {item} from {writer}, whose write {fate}"))
    }

    fn dependency(&mut self, dependency: &Dependency) {
        let history = self.history;
        let [from, to] = [dependency.from, dependency.to].map(|attempt| history.attempt_name(attempt));
        let item = history.cell_name(dependency.cell(history));
        let written = |version: usize| self.instant(history.versions[version].written);
        let (time, origin) = match dependency.kind {
            Kind::WriteWrite(_, new) => (history.versions[new].written, history.versions[new].origin),
            Kind::WriteRead(read) | Kind::ReadWrite(read, _) => (read.time, read.origin),
        };
        let change = |version: usize| match history.entries[history.versions[version].entry].operation {
            Some((AccessKind::Delete, _)) => "deletes",
            Some(_) | None => "inserts",
        };
        let (kind, text) = match dependency.kind {
            Kind::WriteRead(Read { version: Some(seen), .. }) if dependency.is_on_a_range(history) => (
                "write-read",
                format!("{to} scans a range in which {from} {} {item} at {}", change(seen), written(seen)),
            ),
            Kind::ReadWrite(_, newer) if dependency.is_on_a_range(history) => (
                "read-write",
                format!("{from} scans a range, and misses that {to} {} {item} at {}", change(newer), written(newer)),
            ),
            Kind::WriteWrite(old, _) => {
                ("write-write", format!("{to} overwrites the {item} that {from} wrote at {}", written(old)))
            }
            Kind::WriteRead(read) => {
                let when = read.version.map(written).unwrap_or_default();
                ("write-read", format!("{to} reads the {item} that {from} wrote at {when}"))
            }
            Kind::ReadWrite(_, newer) => {
                ("read-write", format!("{from} reads {item}, and misses the write of {to} at {}", written(newer)))
            }
        };
        self.add_step(time, format!("{text}, so {from} comes before {to}"), origin);
        self.cycle.push(Edge { from, to, kind, item });
    }
}

/// Names the anomaly as practitioners do, by the kinds of the edges that come just before its anti-dependencies.
fn common_name(history: &History, cycle: &[Dependency]) -> &'static str {
    let has_one_item = cycle.iter().all(|dependency| dependency.cell(history) == cycle[0].cell(history));
    let has_mere_reader = cycle.iter().any(|dependency| history.attempts[dependency.from].writes.is_empty());
    let in_turn = cycle.iter().zip(cycle.iter().cycle().skip(1));
    let before_anti = Vec::from_iter(in_turn.filter(|(_, next)| next.is_anti()).map(|(edge, _)| edge.kind));
    let has_phantom = cycle.iter().any(|dependency| dependency.is_anti() && dependency.is_on_a_range(history));
    match before_anti[..] {
        [_] if has_phantom => "a phantom",
        _ if has_phantom => "a write skew through a phantom",
        [] if cycle.iter().all(|dependency| matches!(dependency.kind, Kind::WriteWrite(..))) => "a dirty write",
        [] => "a circular flow of information",
        [Kind::WriteRead(_)] if has_one_item => "a non-repeatable read",
        [Kind::WriteRead(_)] => "a read skew",
        [_] if has_one_item => "a lost update",
        [_] => "a write that rests on an outdated read",
        _ if before_anti.iter().all(|kind| matches!(kind, Kind::WriteRead(_))) => "a long fork",
        _ if !before_anti.iter().any(|kind| matches!(kind, Kind::ReadWrite(..))) => "a cycle that no snapshots allow",
        _ if has_mere_reader => "a write skew that only a reader sees",
        _ => "a write skew",
    }
}
