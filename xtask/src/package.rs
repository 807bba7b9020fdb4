//! Each way to install utran must give something that checks AutoQuarry, outside the checkout.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::root;

const VERSION: &str = env!("CARGO_PKG_VERSION");
const CHECK_IN_PYTHON: &str = "import utran; assert utran.check('autoquarry.utran', runs=1000)";

/// The ways through git see only what has been committed.
pub fn run() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let root = root().canonicalize()?;
    let outside = folder.path();
    let root = root.to_str().context("the checkout has an odd path")?;
    fs::copy(format!("{root}/fixtures/autoquarry.utran"), outside.join("autoquarry.utran"))?;
    // They all share the compiled dependencies.
    let run = |words: &[&str]| {
        let mut command = Command::new(if words[0].contains('/') { outside.join(words[0]) } else { words[0].into() });
        command.args(&words[1..]).current_dir(outside).env("CARGO_TARGET_DIR", format!("{root}/target"));
        ensure!(command.status().with_context(|| format!("cannot run {words:?}"))?.success(), "{words:?} has failed");
        Ok(())
    };
    let check = |command: &str| run(&[command, "check", "autoquarry.utran", "--runs", "1000"]);

    run(&["cargo", "install", "--locked", "--git", &format!("file://{root}"), "utran-cli", "--root", "from-git"])?;
    check("from-git/bin/utran")?;

    let manifest = format!("{root}/Cargo.toml");
    let package = "cargo package --workspace --exclude xtask --exclude surface --exclude utran-py --allow-dirty --locked --no-verify";
    run(&Vec::from_iter(package.split(' ').chain(["--manifest-path", &manifest, "--target-dir", "packed"])))?;
    unpack(outside, &run)?;
    run(&["cargo", "build", "--release", "--bin", "utran", "--example", "plugin"])?;
    check(&format!("{root}/target/release/utran"))?;
    run(&[&format!("{root}/target/release/examples/plugin"), &format!("{root}/fixtures/xmi/boiler-papyrus.uml")])?;

    run(&["python3", "-m", "venv", "python"])?;
    run(&["python/bin/pip", "wheel", "--no-deps", "--wheel-dir", "wheels", root])?;
    for source in [&["--no-index", "--find-links", "wheels", "utran"][..], &[&format!("git+file://{root}")]] {
        run(&[&["python/bin/pip", "install", "--force-reinstall"], source].concat())?;
        check("python/bin/utran")?;
        run(&["python/bin/python", "-c", CHECK_IN_PYTHON])?;
    }
    println!("The command from git, the packaged crates, the wheel and pip from git all check AutoQuarry.");
    Ok(())
}

/// Unpacks the crates into a workspace in which the packages stand in for the registry.
fn unpack(outside: &Path, run: &dyn Fn(&[&str]) -> Result<()>) -> Result<()> {
    let mut manifest = format!("[workspace]\nresolver = \"3\"\nmembers = [\"utran*-{VERSION}\"]\n[patch.crates-io]\n");
    for entry in outside.join("packed/package").read_dir()? {
        let file = entry?.file_name().to_string_lossy().into_owned();
        if let Some(name) = file.strip_suffix(&format!("-{VERSION}.crate")) {
            run(&["tar", "xzf", &format!("packed/package/{file}")])?;
            manifest += &format!("{name} = {{ path = \"{name}-{VERSION}\" }}\n");
        }
    }
    let own = fs::read_to_string(root().join("Cargo.toml"))?;
    fs::copy(root().join("Cargo.lock"), outside.join("Cargo.lock"))?;
    Ok(fs::write(outside.join("Cargo.toml"), manifest + &own[own.find("[profile").context("there is no profile")?..])?)
}
