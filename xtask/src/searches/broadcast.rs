//! The large broadcast protocols by decision diagrams, and `.spec` files beside mist.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::{fixture, measure, utran};

const PATIENCE: Duration = Duration::from_secs(60);

pub fn run() -> Result<()> {
    for (name, setting) in [("me", "H=250"), ("mesi", "BLOCKS=4"), ("german", "WAITS=1")] {
        let mut check = utran("check", fixture(&format!("broadcast/{name}.protocol")));
        let measured = measure(check.args(["--algorithm", "bdd", "--set", setting]), PATIENCE)?;
        println!("{name} with {setting}: {:.1} s, {} MB", measured.seconds, measured.megabytes);
        ensure!(verdict(&measured.output, ["\"violated\"", "\"undecided\""], "\"holds\"") == Some(true), "no proof");
    }
    Ok(())
}

pub fn beside_mist(files: &[PathBuf]) -> Result<()> {
    let mut ours = 0.0;
    let mut theirs = 0.0;
    let mut finished = 0;
    for file in files {
        let own = measure(&mut utran("check", file.clone()), PATIENCE)?;
        let peer = measure(Command::new("mist").arg("--backward").arg(file), PATIENCE)?;
        let own_verdict = verdict(&own.output, ["\"violated\""], "\"holds\"");
        let peer_verdict = verdict(&peer.output, ["concludes unsafe"], "concludes safe");
        let name = file.file_name().map_or(file.as_path(), Path::new).display();
        println!("{name}: {own_verdict:?} in {:.2} s; mist {peer_verdict:?} in {:.2} s", own.seconds, peer.seconds);
        if peer_verdict.is_some() {
            ensure!(own_verdict == peer_verdict, "the verdicts differ");
            ours += own.seconds;
            theirs += peer.seconds;
            finished += 1;
        }
    }
    println!("the {finished} that mist finishes: {ours:.2} s; mist {theirs:.2} s");
    ensure!(finished > 0 && 2.0 * ours <= theirs, "that is more than half of mist's time");
    Ok(())
}

/// Says whether the protocol is safe.
fn verdict<const N: usize>(output: &str, against: [&str; N], proof: &str) -> Option<bool> {
    if against.iter().any(|word| output.contains(word)) { Some(false) } else { output.contains(proof).then_some(true) }
}
