//! The command line.

mod effort;
mod nets;
mod translate;

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};

pub use self::effort::{Effort, Means, Method, Precision};
use self::effort::{share, whole};
#[cfg(any(feature = "nets", feature = "broadcast"))]
pub use self::nets::first_given;
pub use self::nets::{NetExploration, NetFlags};
pub use self::translate::{Compile, Convert, Fmt, Inspect, New, Target, Template};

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

const REPLAY_STATUS: &str =
    "Exit status: 0 no run violates anything, 1 one does, 2 bad input or usage, 3 one no longer applies.";

#[derive(Subcommand)]
pub enum Command {
    /// Write a commented spec to start from
    New(New),
    /// Give a verdict on each property of a spec or a broadcast protocol, and say why if it is violated
    #[command(after_help = EXIT_STATUS)]
    Check(Check),
    /// Show one run, event by event
    Simulate(Simulate),
    /// Make the runs that `check --keep` has written, as a regression test
    #[command(after_help = REPLAY_STATUS)]
    Replay(Replay),
    /// Check a spec with several values of its constants or settings, side by side
    Sweep(Sweep),
    /// Find where a constant meets the requirements, how much each actor's times could grow, or priorities
    Tune(Tune),
    /// Answer UPPAAL's queries, or LTL, about an UPPAAL model, a Petri net or a spec
    #[command(after_help = EXIT_STATUS)]
    Query(Query),
    /// Count the states of an UPPAAL model, a Petri net or a spec, and look for a deadlock
    Explore(Explore),
    /// Write a spec as UPPAAL XML, with its queries
    Compile(Compile),
    /// Turn a UML model into a spec, or a spec into a Papyrus model
    Convert(Convert),
    /// Say what a spec or a UML file holds, and who reads and writes what
    Inspect(Inspect),
    /// Put specs into the usual layout
    Fmt(Fmt),
    /// Serve an editor, by the Language Server Protocol on the standard streams
    Lsp {
        /// Add the .pattern files in this folder and in its `protocols` to the library
        #[arg(long, value_name = "DIR")]
        patterns: Vec<PathBuf>,

        /// Changes nothing; some editors always give it
        #[arg(long, hide = true)]
        stdio: bool,
    },
    /// Print the completions for a shell
    Completions { shell: clap_complete::Shell },
}

impl Command {
    pub fn scheduler(&self) -> Option<&str> {
        match self {
            Self::Check(Check { scheduler, .. }) | Self::Sweep(Sweep { scheduler, .. }) => scheduler.as_deref(),
            _ => None,
        }
    }
}

#[derive(Args, Clone)]
pub struct Source {
    /// A .utran file, a UML model, or - for standard input; for some commands UPPAAL XML, a Petri net or a broadcast
    /// protocol
    pub file: PathBuf,

    /// Add the .pattern files in this folder and in its `protocols` to the library
    #[arg(long, value_name = "DIR")]
    pub patterns: Vec<PathBuf>,
}

#[derive(Args)]
pub struct Input {
    #[command(flatten)]
    pub source: Source,

    /// Give a constant, or a setting of the database, another value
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

    #[command(flatten)]
    pub effort: Effort,

    #[command(flatten)]
    pub precision: Precision,

    /// Give every property a row, and show all statistics and explanations
    #[arg(long)]
    pub all: bool,

    /// Say what the bounds of this actor are made of
    #[arg(long, value_name = "ACTOR")]
    pub why: Vec<String>,

    /// Keep the progress in this file, and go on from it if it is there
    #[arg(long, value_name = "FILE")]
    pub checkpoint: Option<PathBuf>,

    /// Make the runs on the workers of this Dask scheduler, such as tcp://node1:8786
    #[arg(long, value_name = "ADDRESS")]
    pub scheduler: Option<String>,

    /// Also write a report with timelines and plots, as one HTML file
    #[arg(long, value_name = "FILE")]
    pub report: Option<PathBuf>,

    /// Also write the verdicts as JUnit XML
    #[arg(long, value_name = "FILE")]
    pub junit: Option<PathBuf>,

    /// Also write a short run for each violation into this folder, for `utran replay`
    #[arg(long, value_name = "DIR")]
    pub keep: Option<PathBuf>,

    /// Also write an SQL script for each violation that comes of conflicts into this folder, for the real database
    #[arg(long, value_name = "DIR")]
    pub sql: Option<PathBuf>,

    /// [default: backward for a .spec file, and bdd for a .protocol file]
    #[arg(long, value_enum, help_heading = "For broadcast protocols")]
    pub algorithm: Option<Algorithm>,

    /// Let the backward search do without invariants, given or inferred
    #[arg(long, help_heading = "For broadcast protocols")]
    pub no_invariants: bool,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Algorithm {
    /// Over the least vectors of counts that can reach a target
    Backward,
    /// Over decision diagrams, for more and more processes
    Bdd,
}

#[derive(Args)]
pub struct Replay {
    #[command(flatten)]
    pub input: Input,

    /// A kept run, or a folder of .run files
    #[arg(required = true, value_name = "RUN")]
    pub runs: Vec<PathBuf>,
}

#[derive(Args)]
pub struct Simulate {
    #[command(flatten)]
    pub input: Input,

    /// That of the check whose run is wanted
    #[arg(long, default_value_t = 1, value_parser = whole::<u64>)]
    pub seed: u64,

    /// Which of its runs
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = whole::<u64>)]
    pub run: u64,

    /// Show the run that a search finds for this property, in place of a simulated one
    #[arg(long, value_name = "ID", conflicts_with_all = ["seed", "run"])]
    pub counterexample: Option<String>,

    /// Show the run that the worst-case search of a check finds for this property, or for a time like response/T
    #[arg(long, value_name = "ID", conflicts_with_all = ["run", "counterexample", "interactive"])]
    pub worst_case: Option<String>,

    /// Take that run from a check with `--method worst-case`
    #[arg(long, requires = "worst_case")]
    pub thorough: bool,

    /// Also write that run to this file, for `--replay` and `utran replay`
    #[arg(long, value_name = "FILE", requires = "worst_case")]
    pub keep: Option<PathBuf>,

    /// Show this kept run
    #[arg(long, value_name = "FILE", conflicts_with_all = ["seed", "run", "counterexample", "worst_case", "interactive"])]
    pub replay: Option<PathBuf>,

    /// Give an actor with `copies any` this many [default: 3]
    #[arg(long, value_name = "ACTOR=N", value_parser = count, conflicts_with = "interactive")]
    pub copies: Vec<(String, usize)>,

    /// Leave out what is earlier
    #[arg(long, value_name = "TIME")]
    pub from: Option<String>,

    /// Leave out what is later
    #[arg(long, value_name = "TIME")]
    pub to: Option<String>,

    /// Keep only this actor; repeat it for more
    #[arg(long, value_name = "NAME")]
    pub actor: Vec<String>,

    /// Keep only what is about this item or array; repeat it for more
    #[arg(long, value_name = "NAME")]
    pub item: Vec<String>,

    /// Print CSV
    #[arg(long, conflicts_with = "json")]
    pub csv: bool,

    /// Draw the run as a sequence diagram
    #[arg(long, value_name = "NOTATION", conflicts_with_all = ["json", "csv"])]
    pub diagram: Option<Notation>,

    /// Step through the run and send messages, by commands on the standard input
    #[arg(long, conflicts_with_all = ["json", "csv", "diagram", "run", "counterexample", "from", "to", "actor", "item"])]
    pub interactive: bool,

    #[command(flatten)]
    pub net: NetFlags,

    /// Fire at most this many transitions [default: 20]
    #[arg(long, value_name = "N", conflicts_with = "interactive", help_heading = nets::HEADING, value_parser = whole::<usize>)]
    pub steps: Option<usize>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Notation {
    Text,
    Plantuml,
    Mermaid,
}

#[derive(Args)]
pub struct Sweep {
    #[command(flatten)]
    pub input: Input,

    /// A constant or a setting, with values like 1,2,4 or 1ms..9ms:2ms; a setting alone takes all its words
    #[arg(long, value_name = "NAME[=VALUES]", required = true)]
    pub vary: Vec<String>,

    #[command(flatten)]
    pub effort: Effort,

    #[command(flatten)]
    pub precision: Precision,

    /// Make the runs on the workers of this Dask scheduler, such as tcp://node1:8786
    #[arg(long, value_name = "ADDRESS")]
    pub scheduler: Option<String>,

    /// Print CSV
    #[arg(long, conflicts_with = "json")]
    pub csv: bool,

    /// Also write a report with plots, as one HTML file
    #[arg(long, value_name = "FILE")]
    pub report: Option<PathBuf>,
}

#[derive(Args)]
pub struct Tune {
    #[command(flatten)]
    pub input: Input,

    /// A constant or a setting and its range, like `CYCLE in 1ms..100ms`; `:1ms` after it sets the step
    #[arg(long, num_args = 3, value_names = ["NAME", "in", "RANGE"], action = clap::ArgAction::Set)]
    pub find: Vec<String>,

    /// Leave out the slack of the actors
    #[arg(long, requires = "find")]
    pub no_slack: bool,

    /// Find a fixed priority for each actor with which the design is proved, in place of the slack
    #[arg(long, conflicts_with = "find")]
    pub priorities: bool,

    #[command(flatten)]
    pub effort: Effort,
}

#[derive(Args)]
pub struct Query {
    #[command(flatten)]
    pub input: Input,

    /// Such as 'A[] not deadlock' or 'Pr[<=100](<> Lamp.on)' [default: those stored in the model]
    pub query: Vec<String>,

    /// Also those in this .q file
    #[arg(long, value_name = "FILE")]
    pub queries: Vec<PathBuf>,

    #[command(flatten)]
    pub effort: Effort,

    #[command(flatten)]
    pub precision: Precision,

    /// Let a test give either verdict within this distance of its threshold, like 0.01 or 1%
    #[arg(long, value_name = "SHARE", value_parser = share)]
    pub indifference: Option<f64>,

    /// Keep the progress in this file, and go on from it if it is there
    #[arg(long, value_name = "FILE")]
    pub checkpoint: Option<PathBuf>,

    /// Print the trajectories of `simulate` as CSV
    #[arg(long, conflicts_with = "json")]
    pub csv: bool,

    /// Also write a report with plots, as one HTML file
    #[arg(long, value_name = "FILE")]
    pub report: Option<PathBuf>,

    /// Answer nothing, but print this run of one query step by step
    #[arg(long, value_name = "RUN", conflicts_with_all = ["csv", "report", "checkpoint"], value_parser = whole::<u64>)]
    pub trace: Option<u64>,

    #[command(flatten)]
    pub net: NetFlags,
}

#[derive(Args)]
pub struct Explore {
    #[command(flatten)]
    pub input: Input,

    #[command(flatten)]
    pub means: Means,

    #[command(flatten)]
    pub net: NetFlags,

    #[command(flatten)]
    pub extras: NetExploration,
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write it like CYCLE=20ms")?;
    Ok((name.trim().into(), value.into()))
}

fn count(text: &str) -> Result<(String, usize), &'static str> {
    let parts = text.rsplit_once('=').and_then(|(name, count)| Some((name.into(), whole(count).ok()?)));
    parts.ok_or("write it like Loader=4")
}
