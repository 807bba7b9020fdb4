//! What the reports of a check are filled with.

use askama::Template;

// It has text in attributes, so it needs the escaper that covers quotes too.
#[derive(Template)]
#[template(path = "junit.xml", escape = "html")]
pub struct JunitSuite {
    pub name: String,
    pub seed: u64,
    pub cases: Vec<JunitCase>,
    pub warnings: String,
}

pub struct JunitCase {
    pub name: String,
    /// The name of the element, which is `failure` or `error`.
    pub problem: Option<&'static str>,
    pub message: String,
    pub details: String,
}

#[derive(Template, Default)]
#[template(path = "report/page.html")]
pub struct Page {
    pub name: String,
    pub verdict: &'static str,
    pub summary: String,
    /// Each warning comes with its hint.
    pub warnings: Vec<(String, String)>,
    pub titles: Vec<String>,
    pub rows: Vec<Vec<PageCell>>,
    pub notes: Vec<String>,
    pub margins: Vec<PageTable>,
    pub chains: Vec<PageChain>,
    pub actors: Vec<PageActor>,
    pub accounts: Vec<PageAccount>,
    pub source: Vec<String>,
    /// Each other file of the project comes with its path and its lines.
    pub parts: Vec<(String, Vec<String>)>,
    pub settings: Vec<(&'static str, String)>,
    /// JSON for the script. It is put in as it is, so it must have no `<`.
    pub data: String,
}

pub struct PageTable {
    pub titles: Vec<String>,
    pub rows: Vec<Vec<PageCell>>,
}

pub struct PageChain {
    pub name: String,
    pub links: Vec<PageLink>,
    pub bars: Vec<PageBar>,
}

/// An actor or an item of a chain. Only an actor has a detail.
pub struct PageLink {
    pub name: String,
    pub detail: Option<String>,
}

/// A time of a chain, whose parts and whose limit are given as percentages of the bar's width.
pub struct PageBar {
    pub claim: String,
    pub parts: Vec<(f64, String)>,
    pub limit: f64,
}

/// An actor with the bounds that analysis has for it.
pub struct PageActor {
    pub name: String,
    pub bounds: Vec<PageBound>,
}

pub struct PageBound {
    pub claim: String,
    /// Each term has its time and its words.
    pub terms: Vec<(String, String)>,
}

pub struct PageCell {
    pub text: String,
    pub class: &'static str,
    pub link: Option<String>,
}

pub struct PageAccount {
    pub property: String,
    pub summary: String,
    pub steps: Vec<PageStep>,
    pub diagram: Option<PageDiagram>,
    pub needs: Option<String>,
    /// Each advice comes with the command that tries it, if there is one.
    pub remedies: Vec<(String, Option<String>)>,
    pub replay: String,
}

/// A sequence diagram, in pixels.
pub struct PageDiagram {
    pub width: usize,
    pub height: usize,
    pub lifelines: Vec<(usize, String)>,
    pub rows: Vec<PageDiagramRow>,
}

pub struct PageDiagramRow {
    pub y: usize,
    pub time: String,
    pub class: &'static str,
    /// Where the text starts.
    pub x: usize,
    /// The arrow goes from the first position to the second.
    pub arrow: Option<(usize, usize)>,
    pub text: String,
}

pub struct PageStep {
    pub time: String,
    pub text: String,
    pub line: Option<usize>,
    pub file: Option<String>,
}

impl JunitSuite {
    fn count(&self, problem: &str) -> usize {
        self.cases.iter().filter(|case| case.problem == Some(problem)).count()
    }
}

impl Page {
    const STYLE: &str = include_str!("report/page.css");
    const SCRIPTS: [&str; 3] =
        [include_str!("report/drawing.js"), include_str!("report/timeline.js"), include_str!("report/plots.js")];
}
