//! The net of the database managers, beside SPIN on the same system encoded by hand.

use std::fs;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::{ROUNDS, fixture, measure, scratch, utran};

const MANAGERS: usize = 12;
const STATES: u64 = 2_125_765;
const ARCS: u64 = 15_588_960;

pub fn run() -> Result<()> {
    let mut commands = Vec::new();
    for threads in ["1", "2"] {
        let mut explore = utran("explore", fixture("database-managers.pn"));
        explore.args(["--set", &format!("MANAGERS={MANAGERS}"), "--threads", threads]);
        let counts = [format!(r#""states": {STATES}"#), format!(r#""arcs": {ARCS}"#)];
        commands.push((format!("utran, {threads} thread(s)"), explore, counts, Vec::new()));
    }
    // SPIN counts the initial state as a transition.
    let counts = [format!("{STATES} states, stored"), format!("{} transitions", ARCS + 1)];
    commands.push(("SPIN".into(), verifier()?, counts, Vec::new()));

    for _ in 0..ROUNDS {
        for (name, command, counts, rounds) in &mut commands {
            let measured = measure(command, Duration::MAX)?;
            ensure!(counts.iter().all(|count| measured.output.contains(count)), "{name} says {}", measured.output);
            rounds.push(measured);
        }
    }
    let medians = Vec::from_iter(commands.into_iter().map(|(name, .., mut rounds)| {
        rounds.sort_by(|a, b| a.cpu_seconds.total_cmp(&b.cpu_seconds));
        let median = &rounds[ROUNDS / 2];
        let cpu = median.cpu_seconds;
        let wall = median.seconds;
        let bytes = median.megabytes * 1_000_000 / STATES;
        println!("{MANAGERS} managers, {name}: {cpu:.2} s of CPU, {wall:.2} s, {bytes} bytes a state");
        (cpu, bytes)
    }));
    ensure!(medians[0].0 <= medians[2].0 && medians[0].1 <= 40, "that is slower than SPIN, or takes too much memory");
    Ok(())
}

/// Builds the verifier of SPIN, with every check left out that counting does not need. Making it is not timed.
fn verifier() -> Result<Command> {
    fs::write(scratch("managers.pml"), promela())?;
    let compile = "-O2 -w -DSAFETY -DNOREDUCE -DNOCLAIM -DNOFAIR -DNOBOUNDCHECK -o pan pan.c";
    for (program, arguments) in [("spin", "-a managers.pml"), ("cc", compile)] {
        let made = Command::new(program).args(arguments.split(' ')).current_dir(scratch("")).output();
        ensure!(made.with_context(|| format!("cannot run `{program}`"))?.status.success(), "`{program}` has failed");
    }
    let mut pan = Command::new(scratch("pan"));
    pan.args(["-w22", "-n"]).current_dir(scratch(""));
    Ok(pan)
}

/// Writes the net in Promela, with a byte for the sender, a byte for the phase of each manager, and one indivisible
/// step for each binding.
fn promela() -> String {
    let steps = (0..MANAGERS).map(|own| {
        let others = |text: &str, between| {
            let each = (0..MANAGERS).filter(|other| *other != own).map(|other| format!("phase[{other}] {text}"));
            Vec::from_iter(each).join(between)
        };
        let sender = own + 1;
        let steps = [
            format!("sender == 0 -> sender = {sender}; {}", others("= 1", "; ")),
            format!("phase[{own}] == 1 -> phase[{own}] = 2"),
            format!("phase[{own}] == 2 -> phase[{own}] = 3"),
            format!("sender == {sender} && {} -> sender = 0; {}", others("== 3", " && "), others("= 0", "; ")),
        ];
        String::from_iter(steps.map(|step| format!("  :: d_step {{ {step} }}\n")))
    });
    format!(
        "byte sender;\nbyte phase[{MANAGERS}];\nactive proctype managers() {{\n  do\n{}  od\n}}\n",
        String::from_iter(steps)
    )
}
