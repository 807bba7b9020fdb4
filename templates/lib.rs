//! The output templates, and the data that each is filled with.
//!
//! This crate is internal to utran and has no stable API.

mod reports;

use std::fmt;

use askama::Template;
use askama::filters::Escaper;
pub use reports::{
    JunitCase, JunitSuite, Page, PageAccount, PageActor, PageBar, PageBound, PageCell, PageChain, PageDiagram,
    PageDiagramRow, PageLink, PageStep, PageTable,
};

pub const CONTROL_STARTER: &str = include_str!("starters/control.utran");
pub const SERVER_STARTER: &str = include_str!("starters/server.utran");
pub const WORKFLOW_STARTER: &str = include_str!("starters/workflow.utran");

#[derive(Template)]
#[template(path = "uppaal.xml")]
pub struct UppaalDocument {
    pub declaration: String,
    pub automata: Vec<UppaalAutomaton>,
    pub system: String,
    pub queries: Vec<UppaalQuery>,
}

#[derive(Template)]
#[template(path = "uppaal_automaton.xml")]
pub struct UppaalAutomaton {
    pub name: String,
    pub parameters: String,
    pub declaration: String,
    /// The automaton starts in the first of these locations.
    pub locations: Vec<UppaalLocation>,
    pub branchpoints: Vec<UppaalLocation>,
    pub transitions: Vec<UppaalTransition>,
}

pub struct UppaalLocation {
    pub id: String,
    pub at: Point,
    pub name: Label,
    pub labels: Vec<Label>,
    pub urgent: bool,
    pub committed: bool,
}

pub struct UppaalTransition {
    pub source: String,
    pub target: String,
    pub labels: Vec<Label>,
    pub nails: Vec<Point>,
}

pub struct UppaalQuery {
    pub formula: String,
    pub comment: String,
}

pub struct Label {
    pub kind: &'static str,
    pub text: String,
    pub at: Point,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Point {
    pub x: i64,
    pub y: i64,
}

/// Escapes as UPPAAL itself does, by name. The templates put nothing but identifiers and numbers into attributes.
#[derive(Clone, Copy)]
pub struct Xml;

impl Escaper for Xml {
    fn write_escaped_str<W: fmt::Write>(&self, mut out: W, text: &str) -> fmt::Result {
        let mut written = 0;
        for (at, byte) in text.bytes().enumerate() {
            let entity = match byte {
                b'&' => "&amp;",
                b'<' => "&lt;",
                b'>' => "&gt;",
                _ => continue,
            };
            out.write_str(&text[written..at])?;
            out.write_str(entity)?;
            written = at + 1;
        }
        out.write_str(&text[written..])
    }
}
