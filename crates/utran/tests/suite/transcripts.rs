//! The protocols of real databases against what those databases did with random interleavings.
//!
//! `xtask/databases` writes the transcripts. A sample of them is among the fixtures, and `cargo xtask databases` gives
//! this test a folder with many more.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::{Path, PathBuf};

use utran_explain::history::History;
use utran_explain::replay::Replayer;
use utran_graph::{Cause, Part};
use utran_patterns::TraceEvent;

use crate::common::design_of;

/// A statement is issued in each slot of this many milliseconds.
const SLOT: f64 = 1000.0;
/// Where the model leaves a tie to chance, it agrees if one of this many runs does.
const RUNS: u64 = 12;
/// Only the rows with these keys are there throughout.
const LASTING: [i64; 3] = [1, 3, 5];

#[derive(Debug)]
struct Statement {
    connection: usize,
    text: String,
    issued: f64,
    outcome: Outcome,
}

#[derive(Debug, Clone, Default, PartialEq)]
struct Outcome {
    ended: f64,
    fails: bool,
    seen: String,
}

/// How far the model agrees with one transcript or more.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Tally {
    /// This counts the statements that have read something else, while all had waited and failed alike.
    wrong_reads: usize,
    /// This counts the statements that have waited or failed on one side, and not just so on the other.
    differences: usize,
    waits_and_aborts: usize,
}

fn cases(path: &Path) -> BTreeMap<usize, Vec<Statement>> {
    let mut cases = BTreeMap::<_, Vec<_>>::new();
    for line in std::fs::read_to_string(path).unwrap().lines().skip(1) {
        let [case, connection, text, issued, ended, outcome, seen] = line.split('\t').collect::<Vec<_>>()[..] else {
            panic!("{line}")
        };
        let seen = seen.trim_start_matches('-').into();
        let outcome = Outcome { ended: ended.parse().unwrap(), fails: outcome == "fails", seen };
        let statement = Statement {
            connection: connection.parse().unwrap(),
            text: text.into(),
            issued: issued.parse().unwrap(),
            outcome,
        };
        cases.entry(case.parse().unwrap()).or_default().push(statement);
    }
    cases
}

/// Writes a spec in which each connection pauses between two statements as long as it did on the real database.
fn spec(protocol: &str, case: &[Statement]) -> String {
    let mut text = format!(
        "database {{ cpus unlimited  concurrency {protocol}  deadlock_timeout 1  busy_timeout 1e6 }}
         data t[1..6] {{ columns a, b }}\n"
    );
    for connection in 0..=case.iter().map(|it| it.connection).max().unwrap() {
        let own = Vec::from_iter(case.iter().filter(|it| it.connection == connection));
        let mut attributes = own[0].text.replace("begin", "").replace("immediate", "");
        for level in ["read_committed", "repeatable_read", "serializable"] {
            attributes = attributes.replace(level, &format!("level {level}"));
        }
        let immediate = if own[0].text.contains("immediate") { "immediate" } else { "" };
        write!(text, "transaction C{connection} {{ offset {} {attributes} begin {immediate}", own[0].issued).unwrap();
        for pair in own.windows(2) {
            write!(text, " delay {} {}", pair[1].issued - pair[0].outcome.ended, pair[1].text).unwrap();
        }
        let has_ended = ["commit", "abort"].contains(&own[own.len() - 1].text.as_str());
        text += if has_ended { " }\n" } else { " delay 1 abort }\n" };
    }
    text
}

/// Returns what has become of each statement of a connection. Each ends with the next pause, or with the transaction.
fn outcomes(history: &History, connection: usize) -> Vec<Outcome> {
    let mut outcomes = Vec::new();
    let mut seen = Vec::new();
    let own = history.entries.iter().enumerate().filter(|(_, it)| history.jobs[it.job].actor.index() == connection);
    for (position, entry) in own {
        let Some(attempt) = entry.attempt.map(|attempt| &history.attempts[attempt]) else { continue };
        for read in attempt.reads.iter().filter(|read| read.entry == position) {
            let Part::Value(columns) = history.part(read.cell()) else { continue };
            let writer =
                read.version.map(|version| history.attempts[history.versions[version].writer].unit.actor.index());
            let row = read.item.row;
            seen.extend(columns.positions().map(|column| match LASTING.contains(&row) {
                true => format!("{row}.{}={}", ["a", "b"][column], writer.unwrap_or(0)),
                false => format!("{row}={}", if writer.is_some() { "changed" } else { "initial" }),
            }));
        }
        if [TraceEvent::Delays, TraceEvent::Commits, TraceEvent::Aborts].contains(&entry.event) {
            let fails = entry.event == TraceEvent::Aborts && matches!(attempt.abort, Some((Cause::Conflict, _)));
            seen.dedup();
            let seen = std::mem::take(&mut seen).join(" ");
            outcomes.push(Outcome { ended: entry.time, fails, seen: if fails { String::new() } else { seen } });
        }
    }
    outcomes
}

/// Compares one run with a transcript. SQLite polls, so its times are compared exactly, and the others' by their slots.
fn compare(history: &History, case: &[Statement], is_exact: bool) -> Tally {
    let when = |time: f64| if is_exact { time } else { (time / SLOT).floor() };
    let mut of_model = Vec::from_iter(history.graph.actors.keys().map(|it| outcomes(history, it.index()).into_iter()));
    let pairs = Vec::from_iter(case.iter().map(|real| (real, of_model[real.connection].next())));
    let mut tally = Tally::default();
    let mut parted = f64::INFINITY;
    for (Statement { issued, outcome: real, .. }, model) in &pairs {
        let is_alike = model.as_ref().is_some_and(|it| (when(it.ended), it.fails) == (when(real.ended), real.fails));
        let is_plain = when(real.ended) == when(*issued) && !real.fails;
        // What merely comes late, or never, after a difference is none of its own.
        let counts = !is_plain || !is_alike && *issued < parted || model.as_ref().is_some_and(|it| it.fails);
        tally.waits_and_aborts += usize::from(counts);
        tally.differences += usize::from(counts && !is_alike);
        if !is_alike {
            parted = parted.min(real.ended).min(model.as_ref().map_or(*issued, |it| it.ended));
        }
    }
    let before = pairs.iter().filter(|(real, _)| when(real.outcome.ended) < when(parted));
    tally.wrong_reads =
        before.filter(|(real, model)| model.as_ref().is_some_and(|it| it.seen != real.outcome.seen)).count();
    tally
}

fn nearest(protocol: &str, case: &[Statement]) -> Tally {
    let design = design_of(&spec(protocol, case));
    let replayer = Replayer::new(&design).unwrap();
    let mut tallies = Vec::new();
    for run in 1..=RUNS {
        let replay = replayer.replay(1, run, f64::INFINITY, u64::MAX).unwrap();
        let tally = compare(&replayer.decoder.history(&replay, None), case, protocol.starts_with("sqlite"));
        tallies.push(tally);
        if tally.wrong_reads + tally.differences == 0 {
            break;
        }
    }
    tallies.into_iter().min().unwrap()
}

fn sample() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures/databases/transcripts")
}

#[test]
#[expect(clippy::print_stdout, reason = "the figures of the manual come from here")]
fn each_protocol_reads_waits_and_aborts_as_its_database_does() {
    let folder = std::env::var_os("TRANSCRIPTS").map_or_else(sample, PathBuf::from);
    let mut paths = Vec::from_iter(folder.read_dir().unwrap().map(|entry| entry.unwrap().path()));
    paths.sort();
    let mut short = Vec::new();
    for path in &paths {
        let name = path.file_stem().unwrap().to_str().unwrap();
        let cases = Vec::from_iter(cases(path));
        let shares = cases.chunks(cases.len().div_ceil(std::thread::available_parallelism().unwrap().get()));
        let tallies = std::thread::scope(|scope| {
            let protocol = name.split('-').next().unwrap();
            let threads = shares
                .map(|share| scope.spawn(move || Vec::from_iter(share.iter().map(|it| nearest(protocol, &it.1)))));
            Vec::from_iter(Vec::from_iter(threads).into_iter().flat_map(|thread| thread.join().unwrap()))
        });
        let sum = |part: fn(&Tally) -> usize| tallies.iter().map(part).sum::<usize>();
        let (wrong, differences, all) =
            (sum(|it| it.wrong_reads), sum(|it| it.differences), sum(|it| it.waits_and_aborts));
        let unlike = cases.iter().zip(&tallies).filter(|(_, it)| it.wrong_reads + it.differences > 0);
        let unlike = Vec::from_iter(unlike.map(|((number, _), _)| number));
        println!(
            "{name}: {} of {} cases are alike. {differences} of {all} waits and aborts differ, and {wrong} reads. {:?}",
            cases.len() - unlike.len(),
            cases.len(),
            &unlike[..unlike.len().min(12)]
        );
        // Which victim InnoDB takes depends on which rows are there, and that shows where reads take locks.
        let percent = match name {
            "innodb-serializable" => 5,
            "innodb-mixed" => 2,
            _ => 1,
        };
        short.extend((wrong > 0 || 100 * differences > percent * all || all == 0).then_some(name));
    }
    assert!(!paths.is_empty() && short.is_empty(), "{short:?}");
}

#[test]
fn a_protocol_does_not_pass_for_another_database() {
    let differs = |protocol, file| {
        let mut tallies = cases(&sample().join(file)).into_values().map(|case| nearest(protocol, &case));
        tallies.any(|tally| tally.wrong_reads + tally.differences > 0)
    };
    assert!(differs("innodb", "postgresql-repeatable_read.tsv"));
    assert!(differs("sqlite_wal", "sqlite.tsv"));
}
