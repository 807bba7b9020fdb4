//! Monitors queries on runs, and says what one run shows of each of them.
//!
//! [`Group::all`] sorts the [`Observable`]s of some queries into groups that share their runs. A group is shared
//! between threads, and each thread makes its own [`Observer`] of it, which takes one run after another.
//!
//! What run `i` shows of an observable depends on the model, the seed and `i`, and not on what else is in its group. So
//! two observables in one group, or in two, are not independent unless they are given different seeds or runs.

mod judge;
mod mitl;
mod observer;
mod signal;
mod trajectory;

use std::collections::BTreeMap;

use utran_automata::Model;
use utran_automata::model::{Access, Place, Term};
use utran_automata::question::{Bound, Observable};
use utran_exec::Grid;

use self::judge::Task;
pub use self::observer::Observer;
pub use self::trajectory::{MAX_POINTS, Trajectory};
use crate::flows::build::{all, not, real};
use crate::flows::{Approximation, Dynamics, Lowered, Times};
use crate::{Horizon, Simulator, Unsupported};

/// UPPAAL's default for the longest step of integration.
pub const DISCRETISATION: f64 = 0.01;

/// What one run shows of one [`Observable`].
#[derive(Debug, Clone, PartialEq)]
pub enum Observation {
    /// Whether a formula with `<>`, `[]` or `U`, or one of MITL, holds.
    Truth(bool),
    /// A minimum or a maximum.
    Value(f64),
    /// The values that a `simulate` query plots.
    Trajectory(Trajectory),
}

/// Observables that are taken from the same runs.
#[derive(Debug)]
pub struct Group {
    /// The positions of the observables in the list that the groups were made from, in ascending order.
    pub members: Vec<usize>,
    pub approximations: Vec<Approximation>,
    /// How many instants the runs can tell apart within the shortest constant time of the model.
    pub instants_in_shortest_time: f64,
    /// The engine's time for one unit of the model's time.
    stretch: f64,
    /// What to look for, for each member.
    tasks: Vec<Task>,
    stepwise: Simulator,
    dynamics: Dynamics,
    /// The probe that tests for a midway location, where no query may see the state.
    midway: Option<usize>,
    /// A faster simulator with a goal for each member, if the engine can watch them all by itself.
    direct: Option<Simulator>,
}

impl Group {
    /// Sorts observables into groups, so that each ends up in one. Each comes with its longest step of integration,
    /// which is usually [`DISCRETISATION`].
    ///
    /// An error is about the model, so no query can be run on it: see [`Unsupported::diagnostic`].
    pub fn all(model: &Model, observables: &[(&Observable, f64)]) -> Result<Vec<Self>, Unsupported> {
        let mut kinds = BTreeMap::<_, Vec<usize>>::new();
        for (position, (observable, discretisation)) in observables.iter().enumerate() {
            // Horizons within one power of two have the same instants, and so the same runs.
            let span = Grid::new(horizon(model, observable)).span();
            let kind = (span.to_bits(), discretisation.to_bits(), goal(model, observable).is_some());
            kinds.entry(kind).or_default().push(position);
        }
        let mut kinds: Vec<_> = kinds.into_values().collect();
        kinds.sort();
        let times = Times::of(model);
        kinds.into_iter().map(|members| Self::new(model, times, observables, members)).collect()
    }

    /// Returns whether the member at this position is only sampled during a delay, so that something may be missed.
    pub fn is_sampled(&self, member: usize) -> bool {
        self.tasks[member].is_sampled()
    }

    fn new(
        model: &Model,
        times: Times,
        observables: &[(&Observable, f64)],
        members: Vec<usize>,
    ) -> Result<Self, Unsupported> {
        let own: Vec<_> = members.iter().map(|&member| observables[member].0).collect();
        let end = own.iter().map(|observable| horizon(model, observable)).fold(0.0, f64::max);
        let discretisation = observables[members[0]].1;
        let resolution = if model.has_flows() { times.and(discretisation) } else { times }.resolution(end);
        let stretch = resolution.stretch;
        let end = Horizon::on(resolution.grid, end * resolution.stretch);

        let watched: Vec<_> = own.iter().flat_map(|observable| judge::terms(observable)).collect();
        let mut lowered = Lowered::new(model, &watched, resolution, discretisation)?;
        let tasks = own.iter().map(|it| Task::new(it, horizon(model, it), &mut lowered)).collect();
        let is_midway = model.is_midway();
        let midway = is_midway.clone().map(|is_midway| lowered.probe(is_midway));
        let goals = own.iter().map(|it| Some(all(is_midway.clone().map(not).into_iter().chain([goal(model, it)?]))));
        let goals = goals.collect::<Option<Vec<_>>>().filter(|_| lowered.dynamics.is_idle());
        let direct = goals.map(|goals| Simulator::new(&lowered.model, &goals, end)).transpose()?;
        Ok(Self {
            members,
            approximations: lowered.approximations,
            instants_in_shortest_time: times.shortest_constant * stretch / resolution.grid.step(),
            stretch,
            tasks,
            stepwise: Simulator::stepwise(&lowered.model, &lowered.probes, end)?,
            dynamics: lowered.dynamics,
            midway,
            direct: direct.map(Simulator::until_all_seen),
        })
    }
}

/// Returns the condition that decides the observable by coming true, if the engine can watch for one.
fn goal(model: &Model, observable: &Observable) -> Option<Term> {
    let goal = match observable {
        Observable::Eventually(_, goal) => goal.clone(),
        Observable::Always(_, claim) => not(claim.clone()),
        _ => return None,
    };
    (!model.reads_clocks(&goal) && horizon(model, observable).is_finite()).then_some(goal)
}

/// Returns the last time that can matter to an observable, which is infinite if it is not known.
fn horizon(model: &Model, observable: &Observable) -> f64 {
    let time = match judge::bound(observable) {
        Err(formula) => mitl::reach(formula),
        Ok(Bound::Time(time)) => *time,
        Ok(Bound::Cost(Term::Clock(clock), limit)) if keeps_time(model, clock) => {
            (limit + real(model.memory[clock.base as usize])).max(0.0)
        }
        Ok(Bound::Cost(..) | Bound::Steps(_)) => f64::INFINITY,
    };
    if time < Grid::MAX_HORIZON { time } else { f64::INFINITY }
}

/// Returns whether a clock is never set, and always has the rate 1.
fn keeps_time(model: &Model, clock: &Place) -> bool {
    let may_be = |place: &Place| place.variable == clock.variable;
    let may_set = |access: Access| match access {
        Access::WriteClock(place) | Access::Address(place) => may_be(place),
        // These write other words of a struct, since a clock is never stored or copied.
        Access::Write(_) | Access::WriteBlock(..) => false,
        Access::Read(_) | Access::ReadClock(_) | Access::ReadBlock(..) | Access::TestLocation { .. } => false,
        Access::Draw | Access::Record(_) | Access::Call(..) => false,
    };
    let locations = model.processes.iter().flat_map(|process| &process.locations);
    let mut rated = locations.flat_map(|at| at.flows.iter().map(|flow| &flow.clock).chain(&at.stopped));
    let mut updates = model.processes.iter().flat_map(|process| &process.edges).flat_map(|edge| &edge.updates);
    clock.index.is_none()
        && !rated.any(may_be)
        && !updates.any(|update| update.any_access(may_set))
        && !model.functions.iter().flat_map(|function| &function.body).any(|statement| statement.any_access(may_set))
}
