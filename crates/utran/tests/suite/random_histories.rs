//! The isolation observers against a plain search of each run's history, and each protocol against its promise.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::TestRunner;
use utran::{Check, Spec};
use utran_automata::Model;
use utran_patterns::Purpose;
use utran_sim::{Horizon, Sample, Simulator};

use crate::common::random::{LOCKING, OTHERS, config, instantiate, specs};

const ANOMALIES: [&str; 7] = ["G0", "G1a", "G1b", "G1c", "G-single", "G-nonadjacent", "G2-item"];

/// This observer records only who did what. Which version a read saw is worked out below, from the language's rules.
const RECORDER: &str = "
    pattern after_begin()     { use update(record(100, J, 0)) }
    pattern after_read(ITEM)  { use update(record(101, J, ITEM)) }
    pattern after_write(ITEM) { use update(record(102, J, ITEM)) }
    pattern after_commit()    { use update(record(103, J, 0)) }
    pattern after_abort()     { use update(record(104, J, compensating[J] ? 3 : account_of[J] % ACCOUNTS)) }
    pattern after_undo()      { use update(record(105, J, 0)) }";

/// A version is an item, and a position among its versions in the order in which they became visible. The initial
/// version has the position 0.
type Version = (usize, usize);

#[derive(Default)]
struct Attempt {
    /// This is `None` while the transaction is running.
    committed: Option<bool>,
    snapshot: [usize; 5],
    private: Vec<usize>,
    reads: Vec<Version>,
    replaced: Vec<Version>,
}

#[derive(Default)]
struct History {
    attempts: Vec<Attempt>,
    /// For each item, this has the writer of each version after the initial one.
    writers: [Vec<usize>; 5],
    current: [usize; 5],
}

#[derive(Clone, Copy, PartialEq)]
enum Dependency {
    Write,
    Read,
    Anti,
}

impl History {
    fn of(samples: &[Sample], protocol: &str, is_compensated: [bool; 4]) -> Self {
        let is_private = OTHERS.contains(&protocol) && protocol != "none";
        let mut history = Self::default();
        let mut running = BTreeMap::new();
        for &Sample { series, index: job, time, .. } in samples.iter().filter(|sample| sample.series >= 100) {
            if series == 100 {
                running.insert(job, history.attempts.len());
                history.attempts.push(Attempt { snapshot: history.current, ..Attempt::default() });
            }
            let who = running[&job];
            let item = time as usize;
            let attempt = &mut history.attempts[who];
            match series {
                101 if attempt.private.contains(&item) => {}
                101 if protocol.ends_with("snapshot") => attempt.reads.push((item, attempt.snapshot[item])),
                101 => attempt.reads.push((item, history.current[item])),
                102 if is_private => attempt.private.push(item),
                102 => history.show(who, item),
                103 => {
                    attempt.committed = Some(true);
                    std::mem::take(&mut attempt.private).into_iter().for_each(|item| history.show(who, item));
                }
                104 => attempt.committed = Some(is_compensated.get(item) == Some(&true) && !is_private),
                105 => attempt.replaced.pop().into_iter().for_each(|(item, old)| history.current[item] = old),
                _ => {}
            }
        }
        history
    }

    fn show(&mut self, who: usize, item: usize) {
        self.attempts[who].replaced.push((item, self.current[item]));
        self.writers[item].push(who);
        self.current[item] = self.writers[item].len();
    }

    fn writer(&self, (item, position): Version) -> Option<usize> {
        Some(self.writers[item][position.checked_sub(1)?])
    }

    fn is_intermediate(&self, version @ (item, position): Version) -> bool {
        self.writer(version).is_some_and(|writer| self.writers[item][position..].contains(&writer))
    }

    fn is_installed(&self, version: Version) -> bool {
        !self.is_intermediate(version)
            && self.writer(version).is_none_or(|writer| self.attempts[writer].committed == Some(true))
    }

    fn next_writer(&self, (item, position): Version) -> Option<usize> {
        self.writer(
            (position + 1..=self.writers[item].len())
                .map(|later| (item, later))
                .find(|next| self.is_installed(*next))?,
        )
    }

    /// Returns the reads that committed transactions have made of what others wrote.
    fn reads(&self) -> impl Iterator<Item = (usize, Version)> {
        let committed = self.attempts.iter().enumerate().filter(|(_, attempt)| attempt.committed == Some(true));
        let reads = committed.flat_map(|(who, attempt)| attempt.reads.iter().map(move |version| (who, *version)));
        reads.filter(|(who, version)| self.writer(*version) != Some(*who))
    }

    fn edges(&self) -> Vec<(usize, usize, Dependency)> {
        let versions = (1..5).flat_map(|item| (1..=self.writers[item].len()).map(move |position| (item, position)));
        let overwrites = versions.filter(|version| self.is_installed(*version));
        let overwrites = overwrites.map(|version| (self.writer(version), self.next_writer(version), Dependency::Write));
        let reads = self.reads().filter(|(_, version)| self.is_installed(*version)).flat_map(|(who, version)| {
            [
                (self.writer(version), Some(who), Dependency::Read),
                (Some(who), self.next_writer(version), Dependency::Anti),
            ]
        });
        overwrites
            .chain(reads)
            .filter_map(|(from, to, kind)| Some((from?, to?, kind)))
            .filter(|(from, to, _)| from != to)
            .collect()
    }

    fn anomalies(&self) -> [bool; 7] {
        use Dependency::{Anti, Read, Write};
        let edges = self.edges();
        let has_cycle = |first: &[Dependency], others: &[Dependency]| {
            edges.iter().filter(|edge| first.contains(&edge.2)).any(|&(start, next, _)| {
                let mut reached = BTreeSet::from([next]);
                let mut pending = vec![next];
                while let Some(here) = pending.pop() {
                    let onward = edges.iter().filter(|edge| edge.0 == here && others.contains(&edge.2));
                    pending.extend(onward.map(|edge| edge.1).filter(|to| reached.insert(*to)));
                }
                reached.contains(&start)
            })
        };
        // Each step is an edge that is no anti-dependency, and then one that is, or none.
        let has_nonadjacent_cycle = edges.iter().filter(|edge| edge.2 == Anti).any(|&(start, next, _)| {
            let targets = |from: usize, is_anti: bool| {
                edges.iter().filter(move |edge| edge.0 == from && (edge.2 == Anti) == is_anti).map(|edge| edge.1)
            };
            let mut reached = BTreeSet::from([next]);
            let mut pending = vec![next];
            while let Some(here) = pending.pop() {
                for middle in targets(here, false) {
                    if middle == start {
                        return true;
                    }
                    pending.extend(targets(middle, true).chain([middle]).filter(|to| reached.insert(*to)));
                }
            }
            false
        });
        let is_aborted =
            |version| self.writer(version).is_some_and(|writer| self.attempts[writer].committed == Some(false));
        [
            has_cycle(&[Write], &[Write]),
            self.reads().any(|(_, version)| is_aborted(version)),
            self.reads().any(|(_, version)| self.is_intermediate(version)),
            has_cycle(&[Write, Read], &[Write, Read]),
            has_cycle(&[Anti], &[Write, Read]),
            has_nonadjacent_cycle,
            has_cycle(&[Anti], &[Write, Read, Anti]),
        ]
    }
}

/// Writes a history as in `b1 r1(2) c1`, with the numbers of jobs and items.
fn history_text(samples: &[Sample]) -> String {
    let told =
        samples.iter().filter(|sample| sample.series >= 100).map(|&Sample { series, index, time, .. }| match series {
            101 | 102 => format!("{}{index}({time}) ", if series == 101 { 'r' } else { 'w' }),
            _ => format!("{}{index} ", ["b", "", "", "c", "a", "undo"][series as usize - 100]),
        });
    told.collect()
}

/// Compares the observers with a search of each history. Returns how many runs of the designs showed each anomaly, and
/// how many runs there were.
fn compare_observers(
    designs: impl Strategy<Value = String>,
    protocol: &str,
    level: &str,
    cases: u32,
) -> ([u32; 7], u32) {
    let tally = RefCell::new(([0; 7], 0));
    let compare = |text: String| {
        let parts = instantiate(
            &text.replace("isolation serializable", &format!("isolation {level}")),
            RECORDER,
            Purpose::Measurement,
        );
        let model = Model::resolve(&parts.network).unwrap();
        let goals = ANOMALIES
            .map(|name| parts.properties.values().position(|property| property.id == format!("isolation/{name}")));
        let is_compensated = [0, 1, 2, 3].map(|actor| text.contains(&format!("T{actor} {{ on_abort compensate")));
        // An anomaly hides its like in the rest of a run, so short runs test more.
        for (run, share) in (0..).zip([0.25, 0.4, 0.6, 1.0]) {
            let simulator =
                Simulator::of_queries(&model, parts.properties.len(), Horizon::at(parts.horizon.on_clocks * share))
                    .unwrap();
            for seed in 0..25 {
                let trace = simulator.trace(seed, run).unwrap();
                let found = History::of(&trace.samples, protocol, is_compensated).anomalies();
                assert_eq!(
                    std::array::from_fn(|n| goals[n].map_or(found[n], |goal| trace.seen[goal])),
                    found,
                    "{}",
                    history_text(&trace.samples)
                );
                let (counts, runs) = &mut *tally.borrow_mut();
                counts.iter_mut().zip(found).for_each(|(count, found)| *count += u32::from(found));
                *runs += 1;
            }
        }
        Ok(())
    };
    TestRunner::new(config(cases)).run(&designs, compare).unwrap();
    tally.into_inner()
}

#[test]
#[ignore = "it is in `cargo xtask slow`"]
fn without_concurrency_control_the_observers_find_what_a_search_does() {
    for (level, cases) in [("serializable", 150), ("snapshot", 100), ("read_committed", 60)] {
        let (counts, runs) = compare_observers(specs(vec!["none"]), "none", level, cases);
        assert!(counts.iter().all(|count| (runs / 100..runs * 9 / 10).contains(count)), "{counts:?} of {runs}");
    }
}

#[test]
fn under_each_protocol_the_observers_find_what_a_search_does() {
    for protocol in [LOCKING, OTHERS].concat() {
        let ([.., write_skew], _) = compare_observers(specs(vec![protocol]), protocol, "serializable", 12);
        assert_eq!(write_skew == 0, ["optimistic", "serializable_snapshot"].contains(&protocol), "{protocol}");
    }
}

/// Generates many short transactions that each run once, on four items. A cycle with one anti-dependency would hide the
/// longer ones, so no transaction uses an item twice, and most write just one.
fn forking_specs(protocol: &'static str) -> impl Strategy<Value = String> {
    let body = select(
        &[
            "read r[a] delay 2..9 read r[b]",
            "read r[a] delay 2..9 read r[b]",
            "read r[a] delay 2..9 write r[b]",
            "write r[a] delay 0..2",
            "write r[a] delay 0..4 read r[b]",
            "write r[a] delay 0..2 write r[b]",
        ][..],
    );
    let end = select(&["commit", "commit", "choose { 4 => { commit } 1 => { abort } }"][..]);
    prop::collection::vec((body, end, 0..4_u32, 1..4_u32), 7..11).prop_map(move |transactions| {
        let declared = transactions.iter().enumerate().map(|(nth, (body, end, row, distance))| {
            let body = body.replace("[a]", &format!("[{}]", row + 1));
            let body = body.replace("[b]", &format!("[{}]", (row + distance) % 4 + 1));
            format!("transaction Once{nth} {{ offset 0..8  begin {body} {end} }}\n")
        });
        format!(
            "database {{ concurrency {protocol}  cpus unlimited  read_locks short  isolation serializable }}
             data r[1..4]  check {{ horizon 60 }}\n{}",
            String::from_iter(declared)
        )
    })
}

#[test]
#[ignore = "it is in `cargo xtask slow`"]
fn the_observers_tell_how_the_anti_dependencies_of_a_cycle_are_spaced() {
    for protocol in ["none", "multiversion", "two_phase_locking"] {
        let ([.., single, nonadjacent, any], _) = compare_observers(forking_specs(protocol), protocol, "snapshot", 80);
        assert!(single + 50 < nonadjacent && nonadjacent + 50 < any, "{protocol}: {single}, {nonadjacent}, {any}");
    }
    let ([.., nonadjacent, any], _) = compare_observers(forking_specs("snapshot"), "snapshot", "snapshot", 40);
    assert!(nonadjacent == 0 && any > 50, "{nonadjacent}, {any}");
}

/// Returns the ids of the properties that any of some random designs violates.
fn violated(protocol: &'static str, adapt: impl Fn(String) -> String) -> BTreeSet<String> {
    let ids = RefCell::new(BTreeSet::new());
    let collect = |text| {
        let report = Spec::parse(&adapt(text)).unwrap().check(Check::new().runs(150).threads(1)).unwrap();
        ids.borrow_mut().extend(
            report.outcomes().iter().filter(|outcome| outcome.count() > 0).map(|outcome| outcome.id().to_owned()),
        );
        Ok(())
    };
    TestRunner::new(config(16)).run(&specs(vec![protocol]), collect).unwrap();
    ids.into_inner()
}

#[test]
#[ignore = "it is in `cargo xtask slow`"]
fn each_protocol_allows_the_anomalies_and_deadlocks_that_it_should_and_no_others() {
    let strict = |text: String| {
        let replacements = [
            ("read_locks short", ""),
            ("read_locks none", ""),
            ("on_abort nothing", ""),
            ("on_deadlock abort", "on_deadlock wait"),
        ];
        replacements.into_iter().fold(text, |text, (lax, strict)| text.replace(lax, strict))
    };
    let promises: [(&str, &[&str], bool); 13] = [
        ("two_phase_locking", &[], true),
        ("two_phase_locking_hp", &[], true),
        ("priority_inheritance", &[], true),
        ("priority_ceiling", &[], false),
        ("immediate_ceiling", &[], true),
        ("no_wait", &[], false),
        ("wait_die", &[], false),
        ("wound_wait", &[], false),
        ("optimistic", &[], false),
        ("multiversion", &["G-single", "G2-item"], true),
        ("snapshot", &["G2-item"], false),
        ("serializable_snapshot", &[], false),
        ("none", &["G0", "G1a", "G1b", "G1c", "G-single", "G2-item"], false),
    ];
    for (protocol, allowed, can_deadlock) in promises {
        let ids = violated(protocol, strict);
        let found = Vec::from_iter(ANOMALIES.into_iter().filter(|name| ids.contains(&format!("isolation/{name}"))));
        assert_eq!((&found[..], ids.contains("deadlock")), (allowed, can_deadlock), "{protocol}");
    }
    let on_one_cpu_without_delays = |text| {
        let replacements = [
            ("cpus 2", ""),
            ("cpus unlimited", ""),
            ("cpu 2", "cpu 1"),
            ("delay exponential", "compute takes exponential"),
        ];
        let text = replacements.into_iter().fold(strict(text), |text, (old, new)| text.replace(old, new));
        text.replace("delay 1 run", "run")
            .replace("delay 1", "")
            .replace(" on disk", "")
            .replace("waits", "compute takes")
            .replace("commit compute", "commit")
    };
    assert!(!violated("immediate_ceiling", on_one_cpu_without_delays).contains("deadlock"));
}
