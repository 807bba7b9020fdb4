//! The commands that write or describe a file, and check nothing.

use std::path::PathBuf;

use clap::{Args, ValueEnum};

use super::{Input, Source, assignment, nets};

#[derive(Args)]
pub struct New {
    /// A .utran file, or a .uml file for Papyrus; one that is there is left alone [default: standard output]
    pub file: Option<PathBuf>,

    /// The kind of design
    #[arg(long, value_enum, default_value_t = Template::Control)]
    pub template: Template,
}

#[derive(Args)]
pub struct Fmt {
    /// .utran files, which are rewritten, or - for standard input and output
    #[arg(required = true)]
    pub files: Vec<PathBuf>,

    /// Change nothing, but name the files that would change, and exit with 1 if there are any
    #[arg(long)]
    pub check: bool,
}

#[derive(Args)]
pub struct Compile {
    #[command(flatten)]
    pub input: Input,

    /// Where to write the model [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,

    /// Which of UPPAAL's engines the model is for
    #[arg(long, value_enum, default_value_t = Target::Smc)]
    pub target: Target,

    /// Write a listing for snapshot tests in place of the XML
    #[arg(long)]
    pub listing: bool,
}

#[derive(Args)]
pub struct Convert {
    #[command(flatten)]
    pub source: Source,

    /// A .utran file, or a .uml file, beside which the profile is put [default: text, to standard output]
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,

    /// A net is unfolded to a .pnml file. Give one of its constants another value
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment, help_heading = nets::HEADING)]
    pub set: Vec<(String, String)>,

    /// Define this name for `#ifdef`
    #[arg(short = 'D', long, value_name = "NAME", help_heading = nets::HEADING)]
    pub define: Vec<String>,

    /// Leave out the bindings that need a token which can never be there
    #[arg(long, help_heading = nets::HEADING)]
    pub coverable: bool,
}

#[derive(Args)]
pub struct Inspect {
    #[command(flatten)]
    pub source: Source,

    /// Print who reads and writes what as a graph for Graphviz
    #[arg(long)]
    pub dot: bool,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Target {
    /// Statistical model checking
    Smc,
    /// Exhaustive model checking
    Symbolic,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Template {
    /// A sensor and a control loop: deadlines and freshness
    Control,
    /// Random arrivals at a pool of workers: isolation and retries
    Server,
    /// A sequence of transactions, with a compensation
    Workflow,
}
