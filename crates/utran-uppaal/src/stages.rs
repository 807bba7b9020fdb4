//! Expresses the stages of locations in plain UPPAAL, which has none.
//!
//! Each process that others may have to wait for publishes its timer, the value at which that runs out, and the stage
//! of its location. An edge of a later stage is then guarded by "no timer of an earlier stage has run out". In an
//! urgent location a timer runs out at 0, which it has always reached.
//!
//! This means the same as the stages do as long as a process whose time is up can move. The patterns see to that.

use utran_automata::{
    Automaton, Binder, Declaration, Declared, Expr, Location, LocationKind, Name, Names, Network, Operator, Quantifier,
    Stage, Type, TypeError, Visit,
};

use crate::Engine;
use crate::rules::MAX_CLOCK_CONSTANT;

/// The published stage of a process that can wait for ever. Earlier stages have larger numbers.
const NOT_PRESSED: i64 = 0;

/// The names of the global arrays in which processes publish their timers.
struct Published {
    timers: Name,
    limits: Name,
    stages: Name,
}

/// Returns a network without stages that has the same runs.
pub fn expand_stages(mut network: Network, engine: Engine) -> Result<Network, TypeError> {
    let locations = network.automata.iter().flat_map(|automaton| &automaton.locations);
    let last = locations.map(|location| location.stage).max().unwrap_or_default();
    let mut names = Names::of(&mut network);
    let [timers, limits, stages, index] = ["timers", "runs_out_at", "pressing", "p"].map(|wish| names.fresh(wish));
    let published = Published { timers, limits, stages };
    let mut initial = Vec::new();
    for automaton in &mut network.automata {
        if automaton.locations.iter().any(|location| pressing(location, last) != NOT_PRESSED) {
            initial.push(pressing(&automaton.locations[0], last));
            published.publish(automaton, initial.len() - 1, last)?;
        }
    }
    let count = initial.len();
    for Automaton { locations, edges, .. } in &mut network.automata {
        for edge in edges.iter_mut().filter(|edge| !edge.receives() && count > 0) {
            let stage = locations[edge.source].stage;
            if stage > Stage::First && locations[edge.source].kind != LocationKind::Committed {
                edge.require(published.nothing_earlier(
                    stage,
                    last,
                    Binder { name: index.clone(), ty: Type::range(0_i64, count - 1) },
                ));
            }
        }
        locations.iter_mut().for_each(|location| location.stage = Stage::First);
    }
    if count > 0 {
        let limit =
            if engine == Engine::Symbolic { Type::range(0_i64, i64::from(MAX_CLOCK_CONSTANT)) } else { Type::Double };
        let initial = initial
            .iter()
            .any(|&stage| stage != NOT_PRESSED)
            .then(|| Expr::List(initial.into_iter().map(Expr::Int).collect()));
        network.declarations.extend([
            Declaration::variable(published.timers, Type::Clock.array(count), None).commented(
                "What is due at an instant happens first, then CPUs are given out, and then deadlines are judged.",
            ),
            Declaration::variable(published.limits, limit.array(count), None),
            Declaration::variable(published.stages, Type::range(0_i64, last as i64).array(count), initial),
        ]);
    }
    Ok(network)
}

/// Returns how many stages before the last a process must leave this location, once its time is up.
fn pressing(location: &Location, last: Stage) -> i64 {
    if location.kind == LocationKind::Urgent || location.invariant.is_some() {
        last as i64 - location.stage as i64
    } else {
        NOT_PRESSED
    }
}

impl Published {
    fn publish(&self, automaton: &mut Automaton, slot: usize, last: Stage) -> Result<(), TypeError> {
        let at = |array: &Name| Expr::Name(array.clone()).at(slot.into());
        let (timer, limits) = timer_and_limits(automaton, last).ok_or_else(|| {
            let reason = "to be waited for, it needs invariants like `x <= limit`, on one clock of its own, \
                          and none at its start";
            TypeError::new(format!("`{}`", automaton.name), reason, automaton.origin)
        })?;
        for edge in &mut automaton.edges {
            let [from, to] = [edge.source, edge.target].map(|end| pressing(&automaton.locations[end], last));
            if from != to {
                edge.updates.push(at(&self.stages).assign(Expr::Int(to)));
            }
            if limits[edge.source].is_some() || limits[edge.target].is_some() {
                edge.updates.push(at(&self.limits).assign(limits[edge.target].clone().unwrap_or(Expr::Int(0))));
            }
        }
        if let Some(timer) = timer {
            automaton.declarations.retain(|declaration| *declaration.name() != timer);
            let timer = Expr::Name(timer);
            automaton.visit(&mut |expr: &mut Expr| {
                if *expr == timer {
                    *expr = at(&self.timers);
                }
            });
        }
        Ok(())
    }

    fn nothing_earlier(&self, stage: Stage, last: Stage, process: Binder) -> Expr {
        let at = |array: &Name| Expr::Name(array.clone()).at(Expr::Name(process.name.clone()));
        let is_no_earlier = at(&self.stages).binary(Operator::AtMost, Expr::Int(last as i64 - stage as i64));
        let can_wait = is_no_earlier.binary(Operator::Or, at(&self.timers).binary(Operator::Less, at(&self.limits)));
        Expr::Quantified(Quantifier::Forall, process.into(), can_wait.into())
    }
}

/// Returns the one clock that the invariants of the earlier stages bound, and its bound in each location.
fn timer_and_limits(automaton: &Automaton, last: Stage) -> Option<(Option<Name>, Vec<Option<Expr>>)> {
    let is_own_clock = |name: &Name| {
        let declares = |declared: &Declared| match declared {
            Declared::Variable { binder, .. } => binder.name == *name && binder.ty == Type::Clock,
            _ => false,
        };
        automaton.declarations.iter().any(|declaration| declares(&declaration.declared))
    };
    let mut timer = None;
    let limits = automaton.locations.iter().enumerate().map(|(number, location)| {
        match location.invariant.as_ref().filter(|_| location.stage < last) {
            None => Some(None),
            Some(Expr::Binary(Operator::AtMost, clock, limit)) if let Expr::Name(clock) = &**clock => {
                (number > 0 && is_own_clock(clock) && timer.get_or_insert_with(|| clock.clone()) == clock)
                    .then(|| Some(Expr::clone(limit)))
            }
            Some(_) => None,
        }
    });
    let limits = limits.collect::<Option<_>>()?;
    Some((timer, limits))
}
