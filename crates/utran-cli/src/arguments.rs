//! The command line.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand, ValueEnum};

/// Checks atomicity, isolation, deadlines and data freshness in real-time database designs.
#[derive(Parser)]
#[command(name = "utran", version, after_help = EXIT_STATUS)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,

    /// Print one JSON object, for errors too
    #[arg(long, global = true)]
    pub json: bool,
}

const EXIT_STATUS: &str =
    "Exit status: 0 all hold, 1 something is violated, 2 bad input or usage, 3 something is undecided.";

#[derive(Subcommand)]
pub enum Command {
    /// Give a verdict on each property of a spec
    #[command(after_help = EXIT_STATUS)]
    Check(Check),
    /// Write a spec as UPPAAL XML, with its queries
    Compile(Compile),
    /// Turn a UML model into a spec, or a spec into a Papyrus model
    Convert(Convert),
    /// Say what a spec or a UML file holds, and who reads and writes what
    Inspect(Inspect),
}

#[derive(Args, Clone)]
pub struct Source {
    /// A .utran file, a UML model, or - for standard input
    pub file: PathBuf,

    /// Add the .pattern files in this folder and in its `protocols` to the library
    #[arg(long, value_name = "DIR")]
    pub patterns: Vec<PathBuf>,
}

#[derive(Args)]
pub struct Input {
    #[command(flatten)]
    pub source: Source,

    /// Give a constant another value
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    pub set: Vec<(String, String)>,

    /// How long each run lasts, in place of the spec's horizon
    #[arg(long, value_name = "TIME")]
    pub horizon: Option<String>,
}

#[derive(Args)]
pub struct Check {
    #[command(flatten)]
    pub input: Input,

    /// Make exactly this many runs [default: enough to show 0.1%, and each `require`]
    #[arg(long, value_name = "N")]
    pub runs: Option<u64>,

    /// The confidence of each interval [default: the spec's, or 99%]
    #[arg(long, value_name = "PERCENT", value_parser = percentage)]
    pub confidence: Option<f64>,

    /// The same seed gives the same result
    #[arg(long, default_value_t = 1)]
    pub seed: u64,

    /// The result does not depend on this [default: one for each core]
    #[arg(long, value_name = "N")]
    pub threads: Option<usize>,

    /// How to check; both simulate
    #[arg(long, default_value = "auto", value_parser = method, value_name = "auto|statistical")]
    pub method: Method,

    /// Stop after this much real time, such as 30s or 5min, and report what has been shown
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    pub time_limit: Option<Duration>,
}

#[derive(Args)]
pub struct Compile {
    #[command(flatten)]
    pub input: Input,

    /// Where to write the XML [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,

    /// Which of UPPAAL's engines the model is for
    #[arg(long, value_enum, default_value_t = Target::Smc)]
    pub target: Target,
}

#[derive(Args)]
pub struct Convert {
    #[command(flatten)]
    pub source: Source,

    /// A .utran file, or a .uml file, beside which the profile is put [default: text, to standard output]
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
}

#[derive(Args)]
pub struct Inspect {
    #[command(flatten)]
    pub source: Source,

    /// Print who reads and writes what as a graph for Graphviz
    #[arg(long)]
    pub dot: bool,
}

#[derive(Clone, Copy)]
pub enum Method {
    Statistical,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Target {
    /// Statistical model checking
    Smc,
    /// Exhaustive model checking
    Symbolic,
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write it like CYCLE=20ms")?;
    Ok((name.trim().into(), value.into()))
}

fn percentage(text: &str) -> Result<f64, &'static str> {
    // Moving the point in the text keeps 99.9% at the double nearest to 0.999.
    text.strip_suffix('%').and_then(|number| format!("{}e-2", number.trim()).parse().ok()).ok_or("write it like 99.9%")
}

fn method(text: &str) -> Result<Method, String> {
    match text {
        "auto" | "statistical" => Ok(Method::Statistical),
        "exhaustive" | "parameterized" => Err(format!("`{text}` is not supported in this version; use `statistical`")),
        _ => Err("use `auto` or `statistical`".into()),
    }
}
