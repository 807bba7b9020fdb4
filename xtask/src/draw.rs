//! Draws the main patterns for the manual.

use std::fs;
use std::io::Write;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, anyhow, ensure};

/// Writes each figure's DOT text only once its picture is made, since a test takes that text as proof of a fresh
/// picture.
pub fn run() -> Result<()> {
    let folder = crate::root().join("docs/figures");
    fs::create_dir_all(&folder)?;
    for figure in utran_patterns::figures().map_err(|error| anyhow!(error.message))? {
        let path = folder.join(figure.pattern);
        let mut dot = Command::new("dot");
        dot.args(["-Tsvg", "-o"]).arg(path.with_extension("svg")).stdin(Stdio::piped());
        let mut dot = dot.spawn().context("cannot run `dot`, which comes with Graphviz")?;
        dot.stdin.take().context("cannot write to `dot`")?.write_all(figure.dot.as_bytes())?;
        ensure!(dot.wait()?.success(), "`dot` cannot draw `{}`", figure.pattern);
        fs::write(path.with_extension("dot"), figure.dot)?;
    }
    Ok(())
}
