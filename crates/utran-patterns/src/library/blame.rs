//! Finds the place in a user's own pattern files at which a run has met a fault.

use foldhash::HashMap;
use indexmap::IndexSet;
use utran_automata::model::Subject;
use utran_automata::{Declaration, Declared, Fault, Name, Network, Parser, Visit, Visitor};
use utran_source::{Sources, Span};

use super::Library;

const DIVISIONS: [&str; 4] = ["/", "%", "/=", "%="];

/// Where a process was when a run met a fault. The positions are those of the network, and of its resolved model.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FaultSite {
    /// The process was taking this edge, or testing its guard.
    Edge { process: usize, edge: usize },
    /// The process was in this location, and the fault lies in the location or in one of the edges that leave it.
    Location { process: usize, location: usize },
}

impl Library {
    /// Returns the place in the user's own files that most likely holds the fault, if any of their code runs at the
    /// site.
    ///
    /// `network` is the one that was run. An engine knows only the edge, and not which of the functions that it calls
    /// has failed. So this takes the edge, or the nearest of those functions, that mentions the fault's variable or
    /// that divides. The place is that token if there is just one, and otherwise the first line of the edge or
    /// function.
    pub fn blame(&self, sources: &Sources, network: &Network, site: FaultSite, fault: &Fault) -> Option<Span> {
        let suspects = written_code(network, site)?;
        let is_suspect = |token: &str| match fault {
            Fault::OutOfRange { subject: Subject::Variable(name) | Subject::Index(name), .. } => name == token,
            Fault::OutOfRange { subject: Subject::Parameter(names), .. } => names[1] == token,
            Fault::DivisionByZero => DIVISIONS.contains(&token),
            _ => false,
        };
        let within = |span: Span, bytes: std::ops::Range<usize>| {
            let start = span.bytes().start;
            Span::new(span.source(), start + bytes.start..start + bytes.end)
        };
        let text = |span: Span| &sources.text(span.source())[span.bytes()];
        let first_line = |span: Span| within(span, 0..text(span).lines().next().map_or(0, str::len));
        let mut own = suspects.into_iter().filter(|span| self.own.contains(&span.source()));
        let by_token = own.clone().find_map(|span| {
            let mut tokens = Parser::tokens(text(span)).filter(|token| is_suspect(&text(span)[token.clone()]));
            let first = tokens.next()?;
            Some(if tokens.next().is_none() { within(span, first) } else { first_line(span) })
        });
        by_token.or_else(|| own.next().map(first_line))
    }
}

/// Returns where a user has written the code at the site, and then the functions that it may call, the nearest first.
fn written_code(network: &Network, site: FaultSite) -> Option<Vec<Span>> {
    let (FaultSite::Edge { process, .. } | FaultSite::Location { process, .. }) = site;
    let automaton = network.automata.get(process)?;
    let mut written = Vec::new();
    let mut mentions = Mentions::default();
    let edges = match site {
        FaultSite::Edge { edge, .. } => vec![automaton.edges.get(edge)?],
        FaultSite::Location { location, .. } => {
            let mut at = automaton.locations.get(location)?.clone();
            written.extend(at.written);
            at.visit(&mut mentions);
            automaton.edges.iter().filter(|edge| edge.source == location).collect()
        }
    };
    for edge in edges {
        written.extend(edge.written);
        edge.clone().visit(&mut mentions);
    }
    // A local function comes later, and so hides a shared one of its name.
    let declarations = network.declarations.iter().chain(&automaton.declarations);
    let functions = declarations.filter(|it| matches!(it.declared, Declared::Function(_)));
    let functions: HashMap<&Name, &Declaration> = functions.map(|function| (function.name(), function)).collect();
    let mut next = 0;
    while let Some(name) = mentions.0.get_index(next) {
        if let Some(&function) = functions.get(name) {
            written.extend(function.written);
            function.clone().visit(&mut mentions);
        }
        next += 1;
    }
    Some(written)
}

/// The names in some code, each once, in the order in which they were met.
#[derive(Default)]
struct Mentions(IndexSet<Name>);

impl Visitor for Mentions {
    fn name(&mut self, name: &mut Name) {
        self.0.insert(name.clone());
    }
}
