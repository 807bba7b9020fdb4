//! UPPAAL XML, with its queries: [`export`] writes it, and [`Document::read`] reads it.
//!
//! This crate is internal to utran and has no stable API.

mod layout;
mod read;
mod rules;
mod stages;
mod wording;

use utran_automata::{Declaration, Formula, Model, Network, Query, TypeError};
use utran_templates::{UppaalDocument, UppaalQuery};

pub use read::{Document, FORMS, MAX_BYTES, Options, WrittenQuery, add_xml};
pub use stages::expand_stages;

/// Which of UPPAAL's engines a model is for.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Engine {
    Statistical { horizon: i32 },
    Symbolic,
}

/// Writes a network as UPPAAL XML. It refuses one that UPPAAL would read but its engine would not run, or not run
/// soundly.
pub fn export(network: Network, engine: Engine) -> Result<String, TypeError> {
    let mut network = expand_stages(network, engine)?;
    rules::check(&Model::resolve(&network)?, engine)?;
    wording::adapt(&mut network)?;
    let mut ids = 0..;
    let comment: String = network.comment.iter().map(|line| format!("// {line}\n")).collect();
    let document = UppaalDocument {
        declaration: format!("{comment}\n{}", Declaration::listing(&network.declarations)),
        automata: network.automata.iter().map(|automaton| layout::draw(automaton, &mut ids)).collect(),
        queries: network.queries.iter().map(|query| write_query(query, engine)).collect(),
    };
    Ok(document.to_string())
}

fn write_query(Query { formula, comment }: &Query, engine: Engine) -> UppaalQuery {
    let formula = match (formula, engine) {
        (Formula::Eventually(goal), Engine::Statistical { horizon }) => format!("Pr[<={horizon}](<> {goal})"),
        (Formula::Always(claim), Engine::Statistical { horizon }) => format!("Pr[<={horizon}]([] {claim})"),
        (Formula::Eventually(goal), Engine::Symbolic) => format!("E<> {goal}"),
        (Formula::Always(claim), Engine::Symbolic) => format!("A[] {claim}"),
        (Formula::LeadsTo(cause, effect), _) => format!("({cause}) --> {effect}"),
    };
    UppaalQuery { formula, comment: comment.clone() }
}
