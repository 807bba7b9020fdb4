//! A network in the form that UPPAAL gets, and that form as XML.

use utran_automata::{Declaration, Expr, Formula, Location, Model, Network, Operator, Query, TypeError};
use utran_source::{Place, Span};
use utran_templates::{UppaalDocument, UppaalQuery};

use crate::folding::{Folded, Process, comment, fold};
use crate::stages::expand_stages;
use crate::{Engine, layout, rules, wording};

/// A network that has only what UPPAAL knows, and that one of its engines can run.
pub struct Export {
    pub(crate) network: Network,
    pub(crate) queries: Vec<UppaalQuery>,
}

/// Adapts a network to one of UPPAAL's engines. It refuses one that UPPAAL would read but the engine would not run, or
/// not run soundly.
pub fn export(network: Network, engine: Engine) -> Result<Export, TypeError> {
    let mut network = expand_stages(network, engine)?;
    rules::check(&Model::resolve(&network)?, engine)?;
    wording::adapt(&mut network)?;
    network.automata.iter_mut().flat_map(|automaton| &mut automaton.locations).for_each(stop_clock_in_invariant);
    Ok(Export { queries: network.queries.iter().map(|query| write_query(query, engine)).collect(), network })
}

impl Export {
    /// Folds the automata into templates, lays those out, and writes the file. `place_of` finds a place in the spec.
    pub fn into_xml<'a>(self, place_of: impl Fn(Span) -> Option<Place<'a>>) -> String {
        let Self { mut network, queries } = self;
        let Folded { templates, processes } = fold(&mut network);
        let declaration = format!("{}\n{}", comment(&network.comment), Declaration::listing(&network.declarations));
        let automata = templates.iter().map(layout::draw).collect();
        UppaalDocument { declaration, automata, system: system(&processes, place_of), queries }.to_string()
    }
}

/// Writes the system declarations. The lines of the spec are named here, so that no template changes when they shift.
fn system<'a>(processes: &[Process], place_of: impl Fn(Span) -> Option<Place<'a>>) -> String {
    let mut text = String::new();
    let mut last_place = None;
    for process in processes {
        let place = process.origin.and_then(&place_of);
        if std::mem::replace(&mut last_place, place) != place {
            let comment = |Place { file, line }| format!("\n// Line {line} of {}.\n", file.unwrap_or("the spec"));
            text += &place.map_or("\n".into(), comment);
        }
        text += &process.declaration().unwrap_or_else(|| format!("// {} has a template of its own.", process.name));
        text.push('\n');
    }
    let names = Vec::from_iter(processes.iter().map(|process| process.name.as_str()));
    format!("{text}\nsystem\n  {};\n", names.join(",\n  "))
}

/// UPPAAL has no list of the clocks that stand still in a location. It says `x' == 0` in the invariant.
fn stop_clock_in_invariant(location: &mut Location) {
    let Some(clock) = location.stopped.take() else { return };
    let is_stopped = Expr::Rate(clock.into()).binary(Operator::Equal, 0_i64.into());
    location.invariant = Some(match location.invariant.take() {
        Some(bound) => bound.and(is_stopped),
        None => is_stopped,
    });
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
