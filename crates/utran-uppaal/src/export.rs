//! A network in the form that UPPAAL gets, and that form as XML.

use utran_automata::{Declaration, Expr, Formula, Location, Model, Network, Operator, Query, TypeError};
use utran_templates::{UppaalDocument, UppaalQuery};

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
    /// Lays the automata out, and writes the file.
    pub fn into_xml(self) -> String {
        let Self { network, queries } = self;
        let mut ids = 0..;
        let comment: String = network.comment.iter().map(|line| format!("// {line}\n")).collect();
        let declaration = format!("{comment}\n{}", Declaration::listing(&network.declarations));
        let automata = network.automata.iter().map(|automaton| layout::draw(automaton, &mut ids)).collect();
        UppaalDocument { declaration, automata, queries }.to_string()
    }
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
