//! What UPPAAL's engines require of a model, beyond what its parser does.

use utran_automata::model::{Edge, Location, Process, Term};
use utran_automata::{Formula, LocationKind, Model, TypeError};

use crate::Engine;

/// The largest constant that a clock may meet in a proof. UPPAAL's zones keep `<= c` as `2c + 1`, and take only what
/// is below 2^30 - 1.
pub const MAX_CLOCK_CONSTANT: i32 = (1 << 29) - 2;

pub fn check(model: &Model, engine: Engine) -> Result<(), TypeError> {
    if let Some(problem) = in_declarations(model, engine) {
        return Err(TypeError::new("the network", problem, None));
    }
    for process in &model.processes {
        for location in &process.locations {
            if let Some(problem) = in_location(model, process, location, engine) {
                return Err(TypeError::new(format!("`{}.{}`", process.name, location.name), problem, process.origin));
            }
        }
    }
    Ok(())
}

const NEEDS_DOUBLES: &str = "a proof cannot use doubles, or copy or subtract clocks";
const TOO_LONG: &str = "in a proof, UPPAAL compares or sets a clock only with a number up to 2^29 - 2";

fn in_declarations(model: &Model, engine: Engine) -> Option<&'static str> {
    let statements = || model.functions.iter().flat_map(|function| &function.body);
    match engine {
        Engine::Symbolic => in_a_proof(|mut test| statements().any(|statement| statement.contains(&mut test))),
        Engine::Statistical { .. } if model.channels.iter().any(|channel| !channel.broadcast) => {
            Some("every channel must be a broadcast channel")
        }
        Engine::Statistical { .. } => model
            .queries
            .iter()
            .any(|query| matches!(query, Formula::LeadsTo(..)))
            .then_some("simulation cannot check `-->`"),
    }
}

fn in_location(model: &Model, process: &Process, location: &Location, engine: Engine) -> Option<&'static str> {
    let edges = || location.edges.iter().map(|&edge| &process.edges[edge]);
    let (inputs, outputs): (Vec<&Edge>, Vec<_>) = edges().partition(|edge| edge.receives());
    let broadcasts = |edge: &Edge| edge.sync.as_ref().is_some_and(|sync| model.channels[sync.declaration].broadcast);
    if inputs.iter().any(|edge| broadcasts(edge) && edge.guard.as_ref().is_some_and(|guard| model.reads_clocks(guard)))
    {
        return Some("the receiver of a broadcast cannot test a clock");
    }
    if engine == Engine::Symbolic {
        let terms = || edges().flat_map(|edge| edge.guard.iter().chain(&edge.updates)).chain(&location.invariant);
        return in_a_proof(|mut test| terms().any(|term| term.contains(&mut test)));
    }
    let mut heard: Vec<_> =
        inputs.iter().filter_map(|edge| edge.sync.as_ref()).map(|sync| model.channels_of(sync)).collect();
    heard.sort_by_key(|channels| channels.start);
    if heard.windows(2).any(|pair| pair[1].start < pair[0].end) {
        return Some("two edges may receive the same broadcast");
    }
    let is_urgent = |edge: &Edge| edge.sync.as_ref().is_some_and(|sync| model.channels[sync.declaration].urgent);
    let mut timed_guards = outputs.iter().filter(|edge| !is_urgent(edge)).filter_map(|edge| edge.guard.as_ref());
    if location.kind == LocationKind::Normal && !timed_guards.all(|guard| is_simple(model, guard)) {
        return Some("a guard that does more than to compare single clocks with limits must be on an urgent edge");
    }
    let is_unbounded = location.kind == LocationKind::Normal && location.invariant.is_none();
    (is_unbounded && location.rate.is_none() && !outputs.is_empty()).then_some("a wait needs an upper bound or a rate")
}

/// Returns whether a guard is a conjunction of simple clock constraints and of terms that read no clock. UPPAAL's
/// statistical engine works out when such a guard becomes true, and for any other it does not.
fn is_simple(model: &Model, guard: &Term) -> bool {
    match guard {
        Term::And(both) => both.iter().all(|side| is_simple(model, side)),
        Term::Bound { .. } => model.is_convex(guard),
        other => !model.reads_clocks(other),
    }
}

/// Returns why UPPAAL's symbolic engine refuses a part of the model, if it does. `has_any` says whether that part has a
/// term that passes a test.
fn in_a_proof(has_any: impl Fn(fn(&Term) -> bool) -> bool) -> Option<&'static str> {
    let is_too_long = |term: &Term| matches!(term, Term::Real(value) if value.abs() > f64::from(MAX_CLOCK_CONSTANT));
    has_any(needs_doubles).then_some(NEEDS_DOUBLES).or_else(|| has_any(is_too_long).then_some(TOO_LONG))
}

/// Returns whether the term needs doubles. An integer that meets a clock is converted to one too, and only that is
/// allowed in a proof.
fn needs_doubles(term: &Term) -> bool {
    match term {
        Term::Real(value) => value.fract() != 0.0 || value.abs() > f64::from(i32::MAX),
        other => matches!(other, Term::Math(..) | Term::Clock(_) | Term::CompareReals(..) | Term::Truncate(_)),
    }
}
