//! Finds place invariants that exclude vectors, by linear programming. None is used before it has been checked in exact
//! arithmetic.

use foldhash::HashSet;
use microlp::{ComparisonOp, OptimizationDirection, Problem};

use crate::certify::Invariant;
use crate::system::{Rule, System, Transfer};
use crate::vector::{State, Vector};

/// Linear programs are solved only if the number of states times the number of rules is at most this.
const MAX_SIZE: usize = 4_000_000;
/// A solution is used only if its weights, divided by the least, are fractions with a common denominator up to this.
const MAX_DENOMINATOR: u32 = 60;
/// The objective rewards the weights by this much in all, so that an invariant speaks of as many states as it can.
const BONUS: f64 = 1e-3;

pub struct Invariants<'a> {
    system: &'a System,
    pub are_wanted: bool,
    pub found: Vec<Invariant>,
    /// These are the effects of the rules, whose weighted sums must not be positive. There are none if nothing is to be
    /// inferred.
    conditions: Vec<Vec<(State, i64)>>,
    /// The pause grows with each failed inference, and sets how many vectors are let through before the next attempt.
    pause: usize,
    /// This many vectors are still to be let through.
    waiting: usize,
}

impl<'a> Invariants<'a> {
    pub fn none(system: &'a System) -> Self {
        Self { system, are_wanted: false, found: Vec::new(), conditions: Vec::new(), pause: 0, waiting: 0 }
    }

    pub fn new(system: &'a System) -> Self {
        let mut this = Self { are_wanted: true, ..Self::none(system) };
        let unreached =
            (0..).zip(system.distances()).filter(|(_, distance)| distance.is_none()).map(|(state, _)| state);
        [Vector::of(unreached)]
            .iter()
            .chain(&system.candidate_invariants)
            .for_each(|weights| _ = this.adopt(weights.clone()));
        if system.states.len().saturating_mul(system.rules.len()) <= MAX_SIZE {
            this.conditions = this.conditions();
        }
        this
    }

    pub fn exclude(&self, vector: &Vector) -> bool {
        self.found.iter().any(|invariant| invariant.excludes(vector))
    }

    /// Looks for a new invariant that excludes the vector, and returns whether it found one. The more often that fails,
    /// the less often it is tried.
    pub fn infer(&mut self, vector: &Vector, work: &mut u64) -> bool {
        if self.waiting > 0 || self.conditions.is_empty() {
            self.waiting = self.waiting.saturating_sub(1);
            return false;
        }
        *work += 10 * (self.conditions.len() * self.system.states.len()) as u64;
        let is_found = self.separate(vector).is_some_and(|weights| self.adopt(weights)) && self.exclude(vector);
        self.pause = if is_found { self.pause / 2 } else { self.pause + self.pause / 8 + 1 };
        self.waiting = if is_found { 0 } else { self.pause / 4 };
        is_found
    }

    fn adopt(&mut self, weights: Vector) -> bool {
        let invariant =
            Invariant::new(self.system, weights).filter(|it| !it.weights.is_empty() && !self.found.contains(it));
        let Some(invariant) = invariant.filter(|it| it.is_preserved(self.system, &self.found)) else { return false };
        self.found.push(invariant);
        true
    }

    fn conditions(&self) -> Vec<Vec<(State, i64)>> {
        let change = |from: &Vector, to: &Vector| {
            let gained = to.minus(from);
            let lost = from.minus(to);
            let lost = lost.iter().map(|&(state, count)| (state, -i64::from(count)));
            Vec::from_iter(gained.iter().map(|&(state, count)| (state, count.into())).chain(lost))
        };
        let mut conditions = Vec::new();
        let mut received = HashSet::default();
        for Rule { needs, gives, broadcast, name: _ } in
            self.system.rules.iter().filter(|rule| !self.exclude(&rule.needs))
        {
            conditions.push(change(needs, gives));
            for (state, transfer) in broadcast
                .filter(|it| received.insert(*it))
                .iter()
                .flat_map(|it| self.system.broadcasts[*it].transfers())
            {
                let from = Vector::of([state]);
                match transfer {
                    Transfer::Becomes(ends) if !self.exclude(&from) => {
                        conditions.push(change(&from, &Vector::of(ends.iter().copied())))
                    }
                    Transfer::Becomes(_) | Transfer::Blocks => {}
                }
            }
        }
        conditions.retain(|condition| !condition.is_empty());
        conditions.sort();
        conditions.dedup();
        conditions
    }

    /// Returns weights that no rule increases, and by which the vector exceeds every initial one.
    fn separate(&self, vector: &Vector) -> Option<Vector> {
        let states = &self.system.states;
        let mut problem = Problem::new(OptimizationDirection::Maximize);
        let excess =
            |state: State| states[state as usize].most.map(|most| f64::from(vector.count(state)) - f64::from(most));
        let weights = Vec::from_iter((0..states.len() as State).map(|state| match excess(state) {
            Some(excess) => problem.add_var(excess + BONUS / states.len() as f64, (0.0, 1.0)),
            None => problem.add_var(0.0, (0.0, 0.0)),
        }));
        for condition in &self.conditions {
            let terms = condition.iter().map(|&(state, factor)| (weights[state as usize], factor as f64));
            problem.add_constraint(Vec::from_iter(terms), ComparisonOp::Le, 0.0);
        }
        let solution = problem.solve().ok()?.into_solution().ok()?;
        let weights =
            Vec::from_iter((0..).zip(weights.iter().map(|it| solution.var_value(*it))).filter(|it| it.1 > 1e-7));
        let total = weights.iter().map(|&(state, weight)| weight * excess(state).unwrap_or(0.0)).sum::<f64>();
        let least = weights.iter().map(|it| it.1).reduce(f64::min).filter(|_| total > 1e-7)?;
        let mut scales = (1..=MAX_DENOMINATOR).map(|denominator| f64::from(denominator) / least);
        let scale =
            scales.find(|scale| weights.iter().all(|it| (it.1 * scale - (it.1 * scale).round()).abs() < 1e-4))?;
        Some(weights.iter().map(|&(state, weight)| (state, (weight * scale).round() as u32)).collect())
    }
}
