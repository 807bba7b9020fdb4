//! Random workloads on tables: the observers against a plain cycle search, and robustness against the design itself.

use std::sync::atomic::{AtomicU32, Ordering};

use fastrand::Rng;
use utran::Check;
use utran_analysis::robustness::Conclusion;
use utran_explain::history::History;
use utran_explain::replay::Replayer;
use utran_graph::{Anomaly, Event, Part};
use utran_methods::robustness::{self, decide};
use utran_methods::worst_case::{Stage, SteeredModel, WorstCase};

use crate::common::design_of;
use crate::common::interleavings::{Edge, all_histories, has_cycle};
use crate::common::random::{config, for_each_seed};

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

/// Draws a step, a choice, or a loop that picks bound.
fn statement(rng: &mut Rng) -> String {
    let [one, other] = [step(rng), step(rng)];
    let [first, last] = [one_of(rng, &["a", "b", "1"]), one_of(rng, &["1", "a", "2"])];
    match rng.u32(..10) {
        0 => format!("choose {{ 1 => {{ {one} }} 1 => {{ {other} }} }}"),
        1 => format!("choose {{ 3 => {{ {one} }} 1 => {{ {} }} }}", one_of(rng, &["commit", "abort"])),
        2 => format!("for i in {first}..{last} {{ {} }}", one.replace("[a]", "[i]")),
        3 => format!("for i in {first}..{last} {{ pick k in i..ROWS  {} }}", one.replace("[a]", "[k]")),
        4 => one.replace("[a]", "[a % ROWS + 1]"),
        5 => format!("pick m, n in 1..ROWS  {} {}", one.replace("[a]", "[m]"), other.replace("[a]", "[n]")),
        _ => one,
    }
}

/// Draws two or three programs whose steps can interleave in every way. `ROWS` and `RELEASES` are left to fill in.
fn workload(rng: &mut Rng, protocols: &[(&str, &[&str])], step: fn(&mut Rng) -> String) -> String {
    let (protocol, attributes) = one_of(rng, protocols);
    let isolation = one_of(rng, &["serializable", "serializable", "repeatable_read", "snapshot"]);
    let programs = (0..rng.u32(2..4)).map(|nth| {
        let steps = String::from_iter((0..rng.u32(1..4)).map(|_| format!("{} delay exponential(1)  ", step(rng))));
        let picks = if steps.contains("[b]") || steps.contains("b..") {
            "pick a in 1..ROWS  pick b in 1..ROWS"
        } else {
            "pick a in 1..ROWS"
        };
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

/// Lists the edges between the attempts that have committed.
fn edges(history: &History) -> Vec<Edge> {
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
    edges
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
        let mut text = workload(rng, &[ANALYSED, OTHERS].concat(), statement);
        if rng.bool() {
            text = text.replace("pick a in 1..ROWS  pick b", "pick a, b");
        }
        let text = sized(&text, rng.u32(2..4), "copies 2  interarrival exponential(3)");
        let design = design_of(&format!("{text} check {{ horizon {} }}", one_of(rng, &[5, 10, 20])));
        let replayer = Replayer::new(&design).unwrap();
        let anomalies = cycles(design.graph.properties().into_keys());
        let is_proved =
            Vec::from_iter(anomalies.iter().map(|it| matches!(decide(&design, it.1, 1), Conclusion::Impossible)));
        for run in 1..=60 {
            let replay = replayer.replay(1, run, f64::INFINITY, u64::MAX).unwrap();
            let history = replayer.decoder.history(&replay, None);
            for ((position, anomaly), is_proved) in anomalies.iter().zip(&is_proved) {
                let is_there = has_cycle(&design.graph, &edges(&history), *anomaly);
                assert_eq!(replay.sightings[*position].is_some(), is_there, "{anomaly:?} in run {run} of\n{text}");
                assert!(!(is_there && *is_proved), "{anomaly:?} is proved, and in run {run} of\n{text}");
                [&absent, &found][usize::from(is_there)].fetch_add(1, Ordering::Relaxed);
            }
        }
    });
    let [found, absent] = [found, absent].map(AtomicU32::into_inner);
    assert!(found > absent / 50 && absent > found / 50, "{found}, {absent}");
}

/// What the analysis rules out must be in no history of three jobs. What it does not must be in one, unless its
/// schedule has more jobs, and must then have a run of the design.
#[test]
#[expect(clippy::print_stdout, reason = "the figures of the manual come from here")]
fn the_analysis_of_robustness_agrees_with_an_exhaustive_search_both_ways() {
    let [proved, found, staged, unconfirmed] = [0; 4].map(AtomicU32::new);
    for_each_seed(&config(24), |seed| {
        let text = workload(&mut Rng::with_seed(seed), ANALYSED, step);
        let design = design_of(&sized(&text, 30, "copies 4  offset exponential(1)"));
        let graph = &*design.graph;
        let histories = all_histories(graph, &design.library.protocol(graph).summary, 2);
        let mut search = None;
        for (position, anomaly) in cycles(graph.properties().into_keys()) {
            let is_there = histories.iter().any(|edges| has_cycle(graph, edges, anomaly));
            let outcome = match decide(&design, anomaly, 1) {
                Conclusion::Open(reason) => panic!("{reason}"),
                Conclusion::Impossible if is_there => panic!("{anomaly:?} is proved, and happens in\n{text}"),
                Conclusion::Impossible => &proved,
                Conclusion::Conceivable(_) if is_there => &found,
                Conclusion::Conceivable(_) => {
                    let make = || WorstCase::new(SteeredModel::new(&design).unwrap(), &Default::default(), 1);
                    let (search, suspicions) =
                        (search.get_or_insert_with(make), robustness::analyse(&design, &[position]).1);
                    search.stage_schedules(&suspicions, &[position], Stage::FIRST, &Check::new());
                    if search.is_staged(position) { &staged } else { &unconfirmed }
                }
            };
            if std::ptr::eq(outcome, &unconfirmed) {
                println!("Nothing has {anomaly:?} in\n{text}");
            }
            outcome.fetch_add(1, Ordering::Relaxed);
        }
    });
    let [proved, found, staged, unconfirmed] = [proved, found, staged, unconfirmed].map(AtomicU32::into_inner);
    println!("{proved} are proved, {found} found by the search, {staged} only by a run, and {unconfirmed} by neither.");
    assert!(proved > found / 10 && found > proved / 10 && 50 * unconfirmed <= found);
}

#[test]
#[expect(clippy::print_stdout, reason = "the figures of the manual come from here")]
fn what_the_programs_allow_is_staged_among_a_million_rows() {
    let [staged, missed] = [0; 2].map(AtomicU32::new);
    for_each_seed(&config(8), |seed| {
        let text = workload(&mut Rng::with_seed(seed), ANALYSED, step);
        let design = design_of(&sized(&text, 1_000_000, "workers 4  interarrival exponential(50)"));
        let positions = Vec::from_iter(cycles(design.graph.properties().into_keys()).into_iter().map(|it| it.0));
        let (_, suspicions) = robustness::analyse(&design, &positions);
        if suspicions.schedules.is_empty() {
            return;
        }
        let mut search = WorstCase::new(SteeredModel::new(&design).unwrap(), &Default::default(), 1);
        search.stage_schedules(&suspicions, &positions, Stage::FIRST, &Check::new());
        for (position, _) in &suspicions.schedules {
            [&missed, &staged][usize::from(search.is_staged(*position))].fetch_add(1, Ordering::Relaxed);
        }
    });
    let [staged, missed] = [staged, missed].map(AtomicU32::into_inner);
    println!("{staged} are staged, and {missed} not.");
    assert!(staged > 25 * missed);
}
