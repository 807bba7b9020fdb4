//! The time and memory of large searches, made by the release build of the command. It needs Linux.

pub mod broadcast;
mod managers;

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use serde_json::Value;

const ROUNDS: usize = 5;
const PROCESSES: usize = 9;

#[derive(Clone, Copy, ValueEnum)]
pub enum Search {
    /// Every property of the small quarry, in 60 s and 1 GB
    Quarry,
    /// Fischer's protocol, in a third of TChecker's time
    Fischer,
    /// Ten million states on disk, in 200 MB and with kills
    Disk,
    /// The net of twelve database managers, in SPIN's CPU time and 40 bytes a state
    Managers,
    /// ME(250), MESI with four blocks and German's protocol by decision diagrams, in 60 s each
    Broadcast,
}

struct Measured {
    output: String,
    seconds: f64,
    cpu_seconds: f64,
    megabytes: u64,
}

pub fn run(which: &[Search]) -> Result<()> {
    fs::create_dir_all(scratch(""))?;
    let which = if which.is_empty() { Search::value_variants() } else { which };
    which.iter().try_for_each(|search| match search {
        Search::Quarry => quarry(),
        Search::Fischer => fischer(),
        Search::Disk => disk(),
        Search::Managers => managers::run(),
        Search::Broadcast => broadcast::run(),
    })
}

fn quarry() -> Result<()> {
    let known = fs::read_to_string(fixture("proofs.tsv"))?;
    let rows = known.lines().filter_map(|row| row.strip_prefix("small-quarry.utran\t"));
    let rows = Vec::from_iter(rows.map(|row| Vec::from_iter(row.split('\t'))));
    for rows in rows.chunk_by(|a, b| a[0] == b[0]) {
        let mut check = utran("check", fixture("small-quarry.utran"));
        let constant = rows[0][0];
        check.args(["--method", "exhaustive"]).args((!constant.is_empty()).then(|| format!("--set={constant}")));
        let Measured { output, seconds, megabytes, .. } = measure(&mut check, Duration::MAX)?;
        let report: Value = serde_json::from_str(&output)?;
        println!("small quarry {constant}: {} states, {seconds:.1} s, {megabytes} MB", report["proof"]["states"]);
        for row in rows {
            let result = report["results"].as_array().into_iter().flatten().find(|result| result["id"] == row[1]);
            ensure!(result.is_some_and(|result| result["verdict"] == row[2]), "not {row:?} but {result:?}");
        }
        ensure!(!constant.is_empty() || seconds <= 60.0 && megabytes <= 1000, "that is too much");
    }
    Ok(())
}

fn fischer() -> Result<()> {
    let ours = scratch("fischer.xml");
    let theirs = scratch("fischer.tck");
    fs::write(&ours, fs::read_to_string(fixture("fischer.xml"))?.replace("N = 4", &format!("N = {PROCESSES}")))?;
    fs::write(&theirs, fischer_for_tchecker())?;
    let mut commands = Vec::new();
    for threads in ["1", "2"] {
        let mut query = utran("query", ours.clone());
        query.args(["exclusion", "--threads", threads]);
        commands.push((format!("utran, {threads} thread(s)"), query, r#""verdict": "holds""#, Vec::new()));
    }
    for algorithm in ["covreach", "aLU-covreach"] {
        let mut reach = Command::new("tck-reach");
        reach.args(["-a", algorithm, "-s", "bfs", "-l", "inside1,inside2"]).arg(&theirs);
        commands.push((format!("TChecker, {algorithm}"), reach, "REACHABLE false", Vec::new()));
    }
    // Each round measures everything, so that a slow spell of the machine falls on all.
    for _ in 0..ROUNDS {
        for (name, command, verdict, rounds) in &mut commands {
            let measured = measure(command, Duration::MAX)?;
            ensure!(measured.output.contains(*verdict), "{name} says {}", measured.output);
            rounds.push(measured);
        }
    }
    let medians = Vec::from_iter(commands.into_iter().map(|(name, .., mut rounds)| {
        rounds.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
        let Measured { seconds, megabytes, .. } = rounds[ROUNDS / 2];
        println!("Fischer with {PROCESSES}, {name}: {seconds:.2} s, {megabytes} MB");
        seconds
    }));
    ensure!(3.0 * medians[0] <= medians[2].min(medians[3]), "that is more than a third of TChecker's time");
    Ok(())
}

/// Writes the model of `fischer.xml` for TChecker.
fn fischer_for_tchecker() -> String {
    let process = |id| {
        let own = "process:P@
            clock:1:x@
            location:P@:idle{initial:}
            location:P@:asking{invariant:x@<=10}
            location:P@:waiting{}
            location:P@:inside{labels:inside@}
            edge:P@:idle:asking:step{provided:turn==0 : do:x@=0}
            edge:P@:asking:waiting:step{do:x@=0;turn=@}
            edge:P@:waiting:asking:step{provided:turn==0 : do:x@=0}
            edge:P@:waiting:inside:step{provided:x@>10&&turn==@}
            edge:P@:inside:idle:step{do:turn=0}";
        String::from_iter(own.lines().map(|line| line.trim().replace('@', &format!("{id}")) + "\n"))
    };
    format!(
        "system:fischer\nevent:step\nint:1:0:{PROCESSES}:0:turn\n{}",
        String::from_iter((1..=PROCESSES).map(process))
    )
}

fn disk() -> Result<()> {
    let model = scratch("dials.xml");
    let folder = tempfile::tempdir_in(scratch(""))?;
    fs::write(&model, fs::read_to_string(fixture("dials.xml"))?.replace("DIALS = 3", "DIALS = 7"))?;
    let mut explore = utran("explore", model);
    explore.args(["--memory-limit", "200MB", "--disk"]).arg(folder.path());
    let lives = [7.3, 23.1, 0.2, 41.7].map(Duration::from_secs_f64).into_iter().chain([Duration::MAX]);
    let lives = lives.map(|life| measure(&mut explore, life)).collect::<Result<Vec<_>>>()?;
    let [killed @ .., last] = &lives[..] else { unreachable!("there are five") };
    let seconds = lives.iter().map(|it| it.seconds).sum::<f64>();
    let megabytes = lives.iter().fold(0, |most, it| it.megabytes.max(most));
    let file = folder.path().read_dir()?.next().context("no file was written")??.metadata()?.len() / 1_000_000;
    let counts: Value = serde_json::from_str(&last.output)?;
    let states = &counts["states"];
    let arcs = &counts["arcs"];
    println!("on disk: {states} states, {arcs} arcs, {seconds:.0} s, {megabytes} MB, a file of {file} MB");
    ensure!(killed.iter().all(|it| it.output.is_empty()), "it ended before it was killed");
    ensure!(*states == 10_000_000 && *arcs == 70_000_000 && megabytes < 200, "that is wrong, or too much");
    Ok(())
}

/// Runs the command, and kills it if it outlasts its time.
fn measure(command: &mut Command, life: Duration) -> Result<Measured> {
    let start = Instant::now();
    let output = scratch("output");
    let mut kilobytes = 0;
    fs::create_dir_all(scratch(""))?;
    let cpu_before = cpu_of_children()?;
    let child = command.stdout(fs::File::create(&output)?).stderr(Stdio::null()).spawn();
    let mut child = child.with_context(|| format!("cannot run {:?}", command.get_program()))?;
    while child.try_wait()?.is_none() {
        let status = fs::read_to_string(format!("/proc/{}/status", child.id()))?;
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next()?.parse().ok());
        kilobytes = peak.unwrap_or(kilobytes);
        if start.elapsed() > life {
            child.kill()?;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    let seconds = start.elapsed().as_secs_f64();
    let cpu_seconds = cpu_of_children()? - cpu_before;
    Ok(Measured { output: fs::read_to_string(output)?, seconds, cpu_seconds, megabytes: kilobytes * 1024 / 1_000_000 })
}

/// Returns the CPU seconds of all child processes that have ended: the fields `cutime` and `cstime`, which count
/// hundredths.
fn cpu_of_children() -> Result<f64> {
    let stat = fs::read_to_string("/proc/self/stat")?;
    stat.split_whitespace().skip(15).take(2).map(|ticks| Ok(ticks.parse::<f64>()? / 100.0)).sum()
}

fn utran(subcommand: &str, file: PathBuf) -> Command {
    let mut command = Command::new(crate::command());
    command.args([subcommand, "--json"]).arg(file);
    command
}

fn fixture(name: &str) -> PathBuf {
    crate::root().join("fixtures").join(name)
}

fn scratch(name: &str) -> PathBuf {
    crate::root().join("target/searches").join(name)
}
