//! The flags that only Petri nets have.

use std::path::PathBuf;

use clap::Args;

use super::Command;

pub const HEADING: &str = "For Petri nets";

#[derive(Args)]
pub struct NetFlags {
    /// Define this name for `#ifdef`
    #[arg(short = 'D', long, value_name = "NAME", help_heading = HEADING)]
    pub define: Vec<String>,

    /// Show only this place; repeat it for more
    #[arg(long, value_name = "PLACE", help_heading = HEADING)]
    pub show: Vec<String>,
}

#[derive(Args)]
pub struct NetExploration {
    /// Also write the states and arcs, as a .dot or an .aut file
    #[arg(long, value_name = "FILE", conflicts_with = "lossy", help_heading = HEADING)]
    pub graph: Option<PathBuf>,

    /// Then look at the states one by one, by commands on the standard input
    #[arg(long, conflicts_with_all = ["json", "lossy"], help_heading = HEADING)]
    pub browse: bool,

    /// Count only the states in which subnets have just met
    #[arg(long, conflicts_with_all = ["graph", "browse", "show"], help_heading = HEADING)]
    pub modular: bool,
}

impl NetFlags {
    fn given(&self) -> Option<&'static str> {
        first_given([("define", !self.define.is_empty()), ("show", !self.show.is_empty())])
    }
}

impl Command {
    /// Returns the first flag that is given, of those that only Petri nets have.
    pub fn flag_for_nets(&self) -> Option<&'static str> {
        match self {
            Self::Simulate(it) => it.net.given().or(it.steps.map(|_| "steps")),
            Self::Query(it) => it.net.given(),
            Self::Explore(it) => {
                let NetExploration { graph, browse, modular } = &it.extras;
                it.net.given().or(first_given([("graph", graph.is_some()), ("browse", *browse), ("modular", *modular)]))
            }
            Self::Convert(it) => first_given([
                ("set", !it.set.is_empty()),
                ("define", !it.define.is_empty()),
                ("coverable", it.coverable),
            ]),
            _ => None,
        }
    }
}

pub fn first_given(flags: impl IntoIterator<Item = (&'static str, bool)>) -> Option<&'static str> {
    flags.into_iter().find_map(|(flag, is_given)| is_given.then_some(flag))
}
