//! Random workloads on tables: the observers against a plain cycle search, and robustness against the design itself.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicU32, Ordering};

use fastrand::Rng;
use utran::{Check, Spec, Verdict};
use utran_analysis::robustness::Conclusion;
use utran_explain::history::History;
use utran_explain::replay::Replayer;
use utran_graph::{Anomaly, Event, Part};
use utran_methods::robustness::{self, decide};
use utran_methods::worst_case::{Stage, SteeredModel, WorstCase};

use crate::common::random::{config, for_each_seed};
use crate::common::{design_of, search_briefly};

/// Each protocol comes with the attributes among which its transactions draw one.
const LEVELS: &[&str] = &["level read_committed", "level repeatable_read", "level serializable"];
const ANALYSED: &[(&str, &[&str])] = &[
    ("multiversion", &[""]),
    ("snapshot", &[""]),
    ("two_phase_locking", &["read_locks short", "read_locks short", "read_locks long"]),
    ("postgresql", LEVELS),
    ("postgresql", &["level repeatable_read"]),
    ("postgresql", &["level repeatable_read", "level serializable", "level serializable"]),
    ("innodb", LEVELS),
];
const OTHERS: &[(&str, &[&str])] = &[
    ("none", &["", "on_abort nothing"]),
    ("wound_wait", &["read_locks none", "read_locks short"]),
    ("optimistic", &[""]),
    ("serializable_snapshot", &[""]),
    ("postgresql", &["level serializable"]),
    ("sqlite", &[""]),
    ("sqlite_wal", &[""]),
    ("single_writer", &[""]),
];

fn one_of<T: Copy>(rng: &mut Rng, values: &[T]) -> T {
    values[rng.usize(..values.len())]
}

fn step(rng: &mut Rng) -> String {
    let table = one_of(rng, &["p", "p", "q"]);
    let columns = if table == "p" { one_of(rng, &["", ".x", ".y"]) } else { "" };
    let row = format!("{table}[{}]", one_of(rng, &["a", "a", "a", "b", "1"]));
    match rng.u32(..12) {
        0..4 => format!("read {row}{columns}"),
        4 => format!("read {row}{columns} for_update"),
        5 | 6 => format!("write {row}{columns}"),
        7 | 8 => format!("update {row}{columns}"),
        9 => format!("scan {table}[{}]{columns}", one_of(rng, &["a", "1..2"])),
        10 => format!("insert {row}"),
        _ => format!("delete {row}"),
    }
}

/// Draws two or three programs whose steps can interleave in every way. `ROWS` and `RELEASES` are left to fill in.
fn workload(rng: &mut Rng, protocols: &[(&str, &[&str])]) -> String {
    let (protocol, attributes) = one_of(rng, protocols);
    let isolation = one_of(rng, &["serializable", "serializable", "repeatable_read", "snapshot"]);
    let programs = (0..rng.u32(2..4)).map(|nth| {
        let steps = String::from_iter((0..rng.u32(1..4)).map(|_| format!("{} delay exponential(1)  ", step(rng))));
        let picks = if steps.contains("[b]") { "pick a in 1..ROWS  pick b in 1..ROWS" } else { "pick a in 1..ROWS" };
        format!("transaction T{nth} {{ RELEASES {}  begin {picks}  {steps} commit }}\n", one_of(rng, attributes))
    });
    format!(
        "database {{ cpus unlimited  concurrency {protocol}  isolation {isolation}  deadlock_timeout 1  busy_timeout 9 }}
         data p[1..ROWS] {{ columns x, y }}  data q[1..ROWS]\n{}",
        String::from_iter(programs)
    )
}

fn sized(workload: &str, rows: u32, releases: &str) -> String {
    workload.replace("ROWS", &rows.to_string()).replace("RELEASES", releases)
}

/// Lists the edges between the attempts that have committed. Each says whether it is an anti-dependency, and if so
/// whether on a range.
fn edges(history: &History) -> Vec<(usize, usize, Option<bool>)> {
    let History { attempts, versions, published, .. } = history;
    let is_final = |version: &usize| {
        let (writer, cell) = (&attempts[versions[*version].writer], versions[*version].cell());
        writer.writes_stand && writer.writes.iter().rfind(|own| versions[**own].cell() == cell) == Some(version)
    };
    let installed = Vec::from_iter(published.iter().copied().filter(is_final));
    let next_writer = |cell, after: Option<usize>| {
        let line = Vec::from_iter(installed.iter().copied().filter(|it| versions[*it].cell() == cell));
        let position = after.map_or(Some(0), |after| Some(line.iter().position(|it| *it == after)? + 1))?;
        line.get(position).map(|next| versions[*next].writer)
    };
    let overwrites = installed
        .iter()
        .filter_map(|it| Some((versions[*it].writer, next_writer(versions[*it].cell(), Some(*it))?, None)));
    let mut edges = Vec::from_iter(overwrites);
    for (reader, attempt) in attempts.iter().enumerate().filter(|(_, attempt)| attempt.writes_stand) {
        let is_of_another = |version: usize| is_final(&version) && versions[version].writer != reader;
        for read in attempt.reads.iter().filter(|read| !read.is_only_dated && read.version.is_none_or(is_of_another)) {
            let is_on_range = history.part(read.cell()) == Part::Presence;
            edges.extend(read.version.map(|version| (versions[version].writer, reader, None)));
            edges.extend(next_writer(read.cell(), read.version).map(|writer| (reader, writer, Some(is_on_range))));
        }
    }
    edges.retain(|(from, to, _)| from != to);
    edges
}

fn has_cycle(history: &History, anomaly: Anomaly) -> bool {
    let counts_ranges =
        anomaly != Anomaly::G2Item && !history.graph.forbidden_anomalies().ends_with(&[Anomaly::G2Item]);
    let mut edges = edges(history);
    edges.retain(|(.., anti)| counts_ranges || *anti != Some(true));
    edges.iter().filter(|(.., anti)| anti.is_some()).any(|&(start, next, _)| {
        let mut reached = BTreeSet::from([(next, true)]);
        let mut pending = vec![(next, true)];
        while let Some((here, follows_anti)) = pending.pop() {
            let allows_anti = anomaly != Anomaly::GSingle && !(anomaly == Anomaly::GNonadjacent && follows_anti);
            let onward = edges.iter().filter(|(from, _, anti)| *from == here && (allows_anti || anti.is_none()));
            pending.extend(onward.map(|(_, to, anti)| (*to, anti.is_some())).filter(|it| reached.insert(*it)));
        }
        reached.contains(&(start, false)) || anomaly != Anomaly::GNonadjacent && reached.contains(&(start, true))
    })
}

fn cycles(events: impl Iterator<Item = Event>) -> Vec<(usize, Anomaly)> {
    let is_wanted =
        |anomaly| [Anomaly::GSingle, Anomaly::GNonadjacent, Anomaly::G2Item, Anomaly::G2].contains(&anomaly);
    let anomalies = events.enumerate().filter_map(|(position, event)| match event {
        Event::Anomaly(anomaly) if is_wanted(anomaly) => Some((position, anomaly)),
        _ => None,
    });
    anomalies.collect()
}

#[test]
fn with_scans_inserts_and_columns_the_observers_find_what_a_search_does_and_nothing_that_is_proved() {
    let [found, absent] = [0; 2].map(AtomicU32::new);
    for_each_seed(&config(48), |seed| {
        let rng = &mut Rng::with_seed(seed);
        let text =
            sized(&workload(rng, &[ANALYSED, OTHERS].concat()), rng.u32(2..4), "copies 2  interarrival exponential(3)");
        let design = design_of(&text);
        let replayer = Replayer::new(&design).unwrap();
        let anomalies = cycles(design.graph.properties().into_keys());
        let is_proved =
            Vec::from_iter(anomalies.iter().map(|it| matches!(decide(&design, it.1, 1), Conclusion::Impossible)));
        for run in 1..=60 {
            let replay = replayer.replay(1, run, [4.0, 8.0, 16.0][run as usize % 3], u64::MAX).unwrap();
            let history = replayer.decoder.history(&replay, None);
            for ((position, anomaly), is_proved) in anomalies.iter().zip(&is_proved) {
                let is_there = has_cycle(&history, *anomaly);
                assert_eq!(replay.sightings[*position].is_some(), is_there, "{anomaly:?} in run {run} of\n{text}");
                assert!(!(is_there && *is_proved), "{anomaly:?} is proved, and in run {run} of\n{text}");
                [&absent, &found][usize::from(is_there)].fetch_add(1, Ordering::Relaxed);
            }
        }
    });
    let [found, absent] = [found, absent].map(AtomicU32::into_inner);
    assert!(found > absent / 50 && absent > found / 50, "{found}, {absent}");
}

/// What the analysis rules out must be absent from a search of three jobs on two rows, and what it does not must have a
/// run once there are enough of both.
#[test]
fn the_analysis_of_robustness_agrees_with_the_design_itself_both_ways() {
    let [searched, staged, unstaged] = [0; 3].map(AtomicU32::new);
    for_each_seed(&config(16), |seed| {
        let text = workload(&mut Rng::with_seed(seed), ANALYSED);
        let large = design_of(&sized(&text, 30, "copies 4  offset exponential(1)"));
        let anomalies = cycles(large.graph.properties().into_keys());
        let positions = Vec::from_iter(anomalies.iter().map(|it| it.0));
        let (evidence, suspicions) = robustness::analyse(&large, &positions);

        let mut search = WorstCase::new(SteeredModel::new(&large).unwrap(), &Default::default(), 1);
        search.stage_schedules(&suspicions, &positions, Stage::FIRST, &Check::new());
        for (position, _) in &suspicions.schedules {
            [&unstaged, &staged][usize::from(search.is_staged(*position))].fetch_add(1, Ordering::Relaxed);
            if !search.is_staged(*position) {
                println!("No run has {} in\n{text}", large.graph.properties()[*position].id);
            }
        }

        let proved = Vec::from_iter(evidence.iter().filter(|(_, it)| it.rules_out()).map(|(position, _)| *position));
        if proved.is_empty() {
            return;
        }
        let small = if text.contains("T2") { text.clone() } else { text.replacen("RELEASES", "copies 2 RELEASES", 1) };
        let report =
            search_briefly(&Spec::parse(&sized(&small, 2, "offset exponential(1)")).unwrap(), 150_000).unwrap();
        for id in proved.into_iter().map(|position| large.graph.properties()[position].id.clone()) {
            let verdict = report.outcome(&id).unwrap().verdict();
            assert_ne!(verdict, Some(Verdict::Violated), "{id} in\n{text}");
            searched.fetch_add((verdict == Some(Verdict::Holds)).into(), Ordering::Relaxed);
        }
    });
    let [searched, staged, unstaged] = [searched, staged, unstaged].map(AtomicU32::into_inner);
    println!("{searched} proofs are confirmed by a whole search. {staged} suspicions have a run, and {unstaged} none.");
    assert!(searched > 0 && staged > 100 * unstaged, "{searched}, {staged}, {unstaged}");
}
