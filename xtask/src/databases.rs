//! Holds the protocols of real databases against those databases. The servers are Debian's `postgresql` and
//! `mariadb-server`, and the drivers go into an environment of their own.

use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::{command, root};

pub fn run(cases: u32, seed: u64) -> Result<()> {
    let (scripts, folder) = (root().join("xtask/databases"), root().join("target/databases"));
    let (environment, transcripts) = (folder.join("python"), folder.join("transcripts"));
    let python = |script: &str| {
        let mut python = Command::new(environment.join("bin/python"));
        python.arg("-B").arg(scripts.join(script));
        python
    };
    finish(Command::new("python3").args(["-m", "venv"]).arg(&environment))?;
    let mut pip = Command::new(environment.join("bin/pip"));
    finish(pip.args(["install", "--quiet", "--requirement"]).arg(scripts.join("requirements.txt")))?;

    finish(
        python("play.py").arg("--out").arg(&transcripts).args([format!("--cases={cases}"), format!("--seed={seed}")]),
    )?;
    let mut test = Command::new(env!("CARGO"));
    test.args("test --release --package utran --test suite -- --nocapture transcripts::each".split(' '));
    finish(test.env("TRANSCRIPTS", &transcripts).current_dir(root()))?;
    finish(python("anomalies.py").arg(command()))?;
    finish(python("transfers.py").arg(command()))
}

fn finish(command: &mut Command) -> Result<()> {
    let status = command.status().with_context(|| format!("cannot run {command:?}"))?;
    ensure!(status.success(), "{command:?} failed");
    Ok(())
}
