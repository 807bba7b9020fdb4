//! Makes a process wait for the earlier stages in an urgent location.
//!
//! UPPAAL's statistical engine does not work out when a guard over several clocks becomes true. In an urgent location it
//! need not, since no time passes there.

use utran_automata::{Automaton, Edge, Expr, Location, LocationKind, Names, Operator, Quantifier, Stage};

/// Gives each location of a later stage in which time passes an urgent twin, which has all its edges. The process goes
/// there when it could take one of them. It goes back if what happens at the earlier stages leaves it none to take.
pub fn wait_urgently(automaton: &mut Automaton) {
    let mut names = Names::of_automaton(automaton);
    let Automaton { locations, edges, .. } = automaton;
    for source in 0..locations.len() {
        let Location { name, kind, stage, stopped, .. } = locations[source].clone();
        let is_own = |edge: &Edge| edge.source == source && !edge.receives();
        if stage == Stage::First || kind != LocationKind::Normal || !edges.iter().any(is_own) {
            continue;
        }
        let twin = locations.len();
        let name = names.fresh(&format!("{name}_due"));
        locations.push(Location { name, kind: LocationKind::Urgent, stage, stopped, ..Location::default() });
        let leaving = edges.iter().filter(|edge| edge.source == source);
        let mut added = Vec::from_iter(leaving.map(|edge| Edge { source: twin, ..edge.clone() }));
        let mut stuck = vec![Expr::Bool(true)];
        for edge in edges.iter_mut().filter(|edge| is_own(edge)) {
            let ways = ways_to_be_disabled(edge);
            stuck = stuck.iter().flat_map(|so_far| ways.iter().map(|way| so_far.clone().and(way.clone()))).collect();
            let Edge { selects, guard, .. } = std::mem::take(edge);
            *edge = Edge { source, target: twin, selects, guard, ..Edge::default() };
        }
        let back = |guard| Edge { source: twin, target: source, guard: Some(guard), ..Edge::default() };
        added.extend(stuck.into_iter().map(back));
        edges.extend(added);
    }
}

/// Returns conditions of which one holds just if the edge is disabled.
fn ways_to_be_disabled(Edge { selects, guard, .. }: &Edge) -> Vec<Expr> {
    let ways = guard.as_ref().map_or(Vec::new(), ways_to_fail);
    if selects.is_empty() || ways.is_empty() {
        return ways;
    }
    let for_all = |body: Expr, binder| Expr::Quantified(Quantifier::Forall, Box::new(binder), body.into());
    vec![selects.iter().cloned().fold(Expr::any(ways), for_all)]
}

/// UPPAAL takes no clock under `!` or on both sides of `||`. So each comparison is turned round, and stands alone.
fn ways_to_fail(condition: &Expr) -> Vec<Expr> {
    let Expr::Binary(operator, left, right) = condition else { return vec![!condition.clone()] };
    let opposites: &[Operator] = match operator {
        Operator::And => return [ways_to_fail(left), ways_to_fail(right)].concat(),
        Operator::Less => &[Operator::AtLeast],
        Operator::AtMost => &[Operator::Greater],
        Operator::AtLeast => &[Operator::Less],
        Operator::Greater => &[Operator::AtMost],
        Operator::Equal => &[Operator::Less, Operator::Greater],
        _ => return vec![!condition.clone()],
    };
    opposites.iter().map(|opposite| Expr::Binary(*opposite, left.clone(), right.clone())).collect()
}
