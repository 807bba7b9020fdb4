//! Which instants the runs of someone's model can tell apart.
//!
//! Instants are binary fractions, and a tenth is none, so three waits of 0.1 would not end at 0.3. A model with decimal
//! times is therefore run with all times stretched by a power of five, which makes each of them a binary fraction.

use std::collections::BTreeSet;

use utran_automata::model::{Statement, Term};
use utran_automata::{Math, Model};
use utran_exec::Grid;

use super::build::{math, real, times, word};

const MAX_DECIMALS: i32 = 9;
/// A stretched time is off by a few of a double's last bits, and the grid leaves out this many to round them away.
const ROUNDING: f64 = 16.0;
/// A run that no time bounds has this many instants to the model's shortest time, and is exact for twice as many of
/// those.
const OPEN_RESOLUTION: f64 = (1 << 26) as f64;
/// The shortest time that is assumed of a bound, and of an exponential wait, if it is not a constant.
const SOME_BOUND: f64 = 1.0;
const SOME_MEAN: f64 = 1.0 / 1024.0;

/// What a model's text shows of its times.
#[derive(Debug, Clone, Copy)]
pub struct Times {
    decimals: i32,
    /// The least of the constants that clocks are compared with or set to.
    pub shortest_constant: f64,
    shortest: f64,
}

/// The scale and the grid of the time in a model's runs.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Resolution {
    /// The engine's time for one unit of the model's time.
    pub stretch: f64,
    pub grid: Grid,
}

impl Times {
    pub fn of(model: &Model) -> Self {
        let mut numbers = Vec::new();
        let mut constants = Vec::new();
        let mut variables = BTreeSet::new();
        let mut gather = |time: &Term| {
            constants.push(if let Term::Real(constant) = time { constant.abs() } else { SOME_BOUND });
            time.walk(|part| match part {
                Term::Real(number) => numbers.push(*number),
                Term::Load(place) => variables.extend(place.variable),
                Term::Call(function, _) => numbers.extend(literals(&model.functions[*function].body)),
                _ => {}
            });
        };
        model.walk(|term| match term {
            Term::Bound { limit: time, .. } | Term::SetClock(_, time) => gather(time),
            Term::CompareReals(..) if model.reads_clocks(term) => gather(term),
            Term::Clock(_) | without_own_clock!() => {}
        });
        // The words of integers among these are no normal doubles, and are dropped below.
        let slots = variables.iter().flat_map(|&variable| model.variables[variable].slots.clone());
        numbers.extend(slots.map(|slot| real(model.memory[slot as usize])));
        model.walk(|term| match term {
            Term::Store(place, value) if place.variable.is_some_and(|variable| variables.contains(&variable)) => {
                value.walk(|part| numbers.extend(literal(part)));
            }
            _ => {}
        });

        let rates = model.processes.iter().flat_map(|process| &process.locations).filter_map(|at| at.rate.as_ref());
        let means = rates.map(|rate| literal(rate).map_or(SOME_MEAN, f64::recip));
        let least = |times: &mut dyn Iterator<Item = f64>| times.filter(|it| *it > 0.0).fold(f64::INFINITY, f64::min);
        let shortest_constant = least(&mut constants.into_iter());
        // Without bounds no two instants are meant to be the same, and any double will do.
        let others = [shortest_constant, if shortest_constant.is_finite() { 1024.0 } else { f64::EPSILON.powi(2) }];
        let decimals = numbers.into_iter().filter(|number| number.is_normal()).filter_map(decimals).max();
        Self { decimals: decimals.unwrap_or(0), shortest_constant, shortest: least(&mut means.chain(others)) }
    }

    /// Adds a time that must be resolved too, such as a step of integration.
    pub fn and(self, time: f64) -> Self {
        Self { shortest: self.shortest.min(time), ..self }
    }

    /// Returns the resolution for a horizon. It is the same for all horizons within one power of two.
    pub fn resolution(self, horizon: f64) -> Resolution {
        let span = if horizon.is_finite() { Grid::new(horizon).span() } else { self.shortest * OPEN_RESOLUTION };
        let fits = |decimals: &i32| span * 10_f64.powi(*decimals) * 2.0 * ROUNDING < Grid::MAX_HORIZON;
        let stretch = (1..=self.decimals).rfind(fits).map_or(1.0, |decimals| 5_f64.powi(decimals));
        let span = if stretch == 1.0 { horizon.min(span) } else { span * stretch * ROUNDING };
        Resolution { stretch, grid: if horizon.is_finite() { Grid::new(span) } else { Grid::open(span) } }
    }
}

impl Resolution {
    /// Returns the engine's instant for a time of the model.
    pub fn instant(self, time: f64) -> f64 {
        self.grid.snap(time * self.stretch)
    }

    pub fn stretched(self, model: &Model) -> Model {
        let mut model = model.clone();
        if self.stretch != 1.0 {
            model.terms_mut().for_each(|term| self.stretch(term));
            for rate in model.processes.iter_mut().flat_map(|it| &mut it.locations).filter_map(|at| at.rate.as_mut()) {
                *rate = self.shrunk(rate.clone());
            }
            for &clock in &model.clocks {
                model.memory[clock as usize] = word(real(model.memory[clock as usize]) * self.stretch);
            }
        }
        model
    }

    /// Rewrites a term for the stretched time. Every clock is stretched as time is, so the rates of clocks stay as they
    /// are.
    pub fn stretch(self, term: &mut Term) {
        term.parts_mut().into_iter().for_each(|part| self.stretch(part));
        match term {
            Term::Clock(_) => *term = self.shrunk(term.clone()),
            Term::Bound { limit: time, .. } | Term::SetClock(_, time) => {
                **time = match Term::clone(time) {
                    Term::Math(Math::Divide, pair) if pair[1] == Term::Real(self.stretch) => pair[0].clone(),
                    other => times(other, Term::Real(self.stretch)),
                }
            }
            without_own_clock!() => {}
        }
    }

    fn shrunk(self, value: Term) -> Term {
        math(Math::Divide, value, Term::Real(self.stretch))
    }
}

fn literal(term: &Term) -> Option<f64> {
    if let Term::Real(number) = term { Some(*number) } else { None }
}

fn literals(statements: &[Statement]) -> Vec<f64> {
    let mut numbers = Vec::new();
    statements.iter().for_each(|statement| statement.walk(|term| numbers.extend(literal(term))));
    numbers
}

/// Returns the number of decimal places, if the number is a short decimal fraction and no binary one.
fn decimals(number: f64) -> Option<i32> {
    let is_whole = |shifted: f64| shifted < 1e9 && (shifted - shifted.round()).abs() <= 4.0 * f64::EPSILON * shifted;
    let decimals = (0..=MAX_DECIMALS).find(|decimals| is_whole(number.abs() * 10_f64.powi(*decimals)))?;
    ((number * 2_f64.powi(decimals)).fract() != 0.0).then_some(decimals)
}
