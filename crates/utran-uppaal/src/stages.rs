//! Expresses the stages of locations in plain UPPAAL, which has none.
//!
//! Each process that others may have to wait for publishes its timer, the value at which that runs out, and the stage
//! that has to wait for it. An edge of a later stage is then guarded by "no timer of an earlier stage has run out". In
//! an urgent location a timer runs out at 0, which it has always reached.
//!
//! This means the same as the stages do as long as a process whose time is up can move. The patterns see to that.

use utran_automata::model::Term;
use utran_automata::{
    Argument, Automaton, Binder, Declaration, Declared, Expr, Location, LocationKind, Model, Name, Names, Network,
    Operator, Quantifier, Stage, Type, TypeError, Visit,
};

use crate::Engine;
use crate::rules::MAX_CLOCK_CONSTANT;
use crate::urgency::wait_urgently;

const HEADING: [&str; 3] = [
    "Within an instant, all that is due happens first, then CPUs are given out, and then deadlines are judged.",
    "So each process with a timer says when that runs out, and what it then `comes_before`.",
    "These are the numbers of those timers.",
];

/// The global names by which processes publish their timers.
struct Published {
    timers: Name,
    limits: Name,
    ranks: Name,
    /// The constants for the values of `ranks`, which count from 0.
    levels: [Name; 3],
    /// The type of the numbers of the timers.
    numbers: Name,
    /// The local constant that is the number of a process's own timer.
    own: Name,
    other: Name,
    /// Nobody waits for a location of this stage. It does not depend on which of the later ones the network has, so
    /// that no template changes with the first deadline.
    last: Stage,
}

/// Returns a network without stages that has the same runs.
pub fn expand_stages(mut network: Network, engine: Engine) -> Result<Network, TypeError> {
    let limit = match engine {
        Engine::Statistical { .. } => {
            network.automata.iter_mut().for_each(wait_urgently);
            Type::Double
        }
        Engine::Symbolic => Type::range(0_i64, longest_limit(&Model::resolve(&network)?)),
    };
    let mut names = Names::of(&mut network);
    let published = Published::new(&network, &mut names);
    let mut numbers = Vec::<Declaration>::new();
    let mut initial = Vec::new();
    let is_waited_for = |automaton: &&mut Automaton| automaton.locations.iter().any(|it| published.rank(it) > 0);
    for automaton in network.automata.iter_mut().filter(is_waited_for) {
        let number = names.fresh(&format!("timer_of_{}", automaton.name));
        let before = numbers.last().map(|last| Expr::Name(last.name().clone()));
        let value = before.map_or(Expr::Int(0), |before| before.binary(Operator::Add, Expr::Int(1)));
        numbers.push(Declaration::constant(number.clone(), Type::Int(None), value));
        initial.push(published.rank(&automaton.locations[0]));
        published.publish(automaton, number)?;
    }
    for Automaton { locations, edges, .. } in &mut network.automata {
        for edge in edges.iter_mut().filter(|edge| !edge.receives() && !numbers.is_empty()) {
            let Location { stage, kind, .. } = locations[edge.source];
            let waits_here = match kind {
                LocationKind::Normal => engine == Engine::Symbolic,
                LocationKind::Urgent => true,
                LocationKind::Committed | LocationKind::Branchpoint => false,
            };
            if stage > Stage::First && waits_here {
                edge.require(published.nothing_before(stage));
            }
        }
        locations.iter_mut().for_each(|location| location.stage = Stage::First);
    }
    network.declarations.extend(published.declarations(numbers, limit, &initial));
    Ok(network)
}

/// Returns the largest value at which a timer can run out.
fn longest_limit(model: &Model) -> i64 {
    let locations = model.processes.iter().flat_map(|process| &process.locations);
    let invariants = locations.filter(|it| it.stage < Stage::Last).filter_map(|it| it.invariant.as_ref());
    let largest = |invariant: &Term| match invariant {
        Term::Bound { limit, .. } => match &**limit {
            Term::Real(limit) => Some(*limit as i64),
            Term::ToReal(limit) if let Term::Load(place) = &**limit => {
                Some(model.variables[place.variable?].values.high)
            }
            _ => None,
        },
        _ => None,
    };
    let limits = invariants.map(|invariant| largest(invariant).unwrap_or(i64::MAX));
    limits.max().unwrap_or(0).clamp(0, MAX_CLOCK_CONSTANT.into())
}

/// Returns how many stages there are after this one.
fn stages_after(stage: Stage) -> usize {
    Stage::Last as usize - stage as usize
}

impl Published {
    fn new(network: &Network, names: &mut Names) -> Self {
        let mut locations = network.automata.iter().flat_map(|automaton| &automaton.locations);
        Self {
            timers: names.fresh("timers"),
            limits: names.fresh("runs_out_at"),
            ranks: names.fresh("comes_before"),
            levels: ["NO_STAGE", "DEADLINES", "SCHEDULING"].map(|wish| names.fresh(wish)),
            numbers: names.fresh("timer_number_t"),
            own: names.fresh("OWN_TIMER"),
            other: names.fresh("other_timer"),
            last: if locations.any(|location| location.stage > Stage::First) { Stage::Last } else { Stage::First },
        }
    }

    /// Returns how many stages must wait for a process in this location, once its time is up.
    fn rank(&self, location: &Location) -> usize {
        let must_be_left = location.kind == LocationKind::Urgent || location.invariant.is_some();
        if must_be_left && location.stage < self.last { stages_after(location.stage) } else { 0 }
    }

    fn level(&self, rank: usize) -> Expr {
        Expr::Name(self.levels[rank].clone())
    }

    /// Makes the automaton use the timer whose number is the global constant `number`.
    fn publish(&self, automaton: &mut Automaton, number: Name) -> Result<(), TypeError> {
        let at = |array: &Name| Expr::Name(array.clone()).at(Expr::Name(self.own.clone()));
        let (timer, limits) = timer_and_limits(automaton, self.last).ok_or_else(|| {
            let reason = "to be waited for, it needs invariants like `x <= limit`, on one clock of its own, \
                          and none at its start";
            TypeError::new(format!("`{}`", automaton.name), reason, automaton.origin)
        })?;
        for edge in &mut automaton.edges {
            let [from, to] = [edge.source, edge.target].map(|end| self.rank(&automaton.locations[end]));
            if from != to {
                edge.updates.push(at(&self.ranks).assign(self.level(to)));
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
        automaton.declarations.insert(0, Declaration::constant(self.own.clone(), Type::Int(None), Expr::Name(number)));
        automaton.family.arguments.push(Argument::Constant(self.own.clone()));
        Ok(())
    }

    fn nothing_before(&self, stage: Stage) -> Expr {
        let at = |array: &Name| Expr::Name(array.clone()).at(Expr::Name(self.other.clone()));
        let is_no_earlier = at(&self.ranks).binary(Operator::Less, self.level(stages_after(stage) + 1));
        let can_wait = is_no_earlier.binary(Operator::Or, at(&self.timers).binary(Operator::Less, at(&self.limits)));
        let other = Binder { name: self.other.clone(), ty: Type::Named(self.numbers.clone()) };
        Expr::Quantified(Quantifier::Forall, other.into(), can_wait.into())
    }

    /// Declares the arrays after the `numbers` of the timers, if there are any. Each timer starts with its `initial` rank.
    fn declarations(self, mut numbers: Vec<Declaration>, limit: Type, initial: &[usize]) -> Vec<Declaration> {
        let Some(last) = numbers.last().map(|last| Expr::Name(last.name().clone())) else { return numbers };
        numbers[0].comment = HEADING.map(String::from).into();
        let levels = self.levels.iter().enumerate();
        numbers.extend(levels.map(|(rank, name)| Declaration::constant(name.clone(), Type::Int(None), rank.into())));
        let ranks = Type::range(self.level(0), self.level(stages_after(Stage::First)));
        let levels = Expr::List(initial.iter().map(|rank| self.level(*rank)).collect());
        let initial = initial.iter().any(|rank| *rank > 0).then_some(levels);
        let for_each_timer = |ty: Type| ty.array(Expr::Name(self.numbers.clone()));
        numbers.extend([
            Declared::Type(Binder { name: self.numbers.clone(), ty: Type::range(0_i64, last) }).into(),
            Declaration::variable(self.timers, for_each_timer(Type::Clock), None),
            Declaration::variable(self.limits, for_each_timer(limit), None),
            Declaration::variable(self.ranks, for_each_timer(ranks), initial),
        ]);
        numbers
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
