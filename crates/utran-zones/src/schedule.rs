//! Finds times for the steps of a path. Each constraint bounds a difference of two of them, unless a clock has been
//! stopped: then it bounds a sum of such differences, and takes a linear program.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use microlp::{ComparisonOp, OptimizationDirection, Problem};

use crate::constraint::{Bound, Clock, Constraint, ZERO, at_most, is_strict, sum, value_of};
use crate::node::{Timing, Transition};

/// How far a linear program keeps from a strict bound, tried in turn.
const MARGINS: [f64; 3] = [0.5, 1.0 / 32.0, 1.0 / 1024.0];
/// Its times are rounded to this many parts of 1, so that their sums are exact.
const GRID: f64 = (1 << 16) as f64;
/// It pauses this often, to see whether it has been interrupted.
const BETWEEN_PAUSES: Duration = Duration::from_millis(500);

/// A stay, and the transition that ends it.
pub struct Leg {
    pub at: Arc<Timing>,
    pub transition: Transition,
}

/// Times with their factors. Time 0 is the start, and time `n` is the end of leg `n`, from 1.
type Sum = Vec<(usize, i32)>;

/// What a clock reads at the end of the leg in hand.
#[derive(Clone, Default)]
struct Reading {
    constant: i32,
    sum: Sum,
}

/// The earliest end of each leg, and what each clock reads after the last. The first leg sets all the clocks.
pub fn solve(legs: &[&Leg], clocks: Clock, interrupted: &AtomicBool) -> Option<(Vec<f64>, Vec<f64>)> {
    let mut readings = vec![Reading::default(); clocks as usize + 1];
    let mut bounds = Vec::<(Sum, Bound)>::new();
    for (before, Leg { at, transition }) in legs.iter().copied().enumerate() {
        let delay = [(before + 1, 1), (before, -1)];
        bounds.push((plus(&[], &delay, -1), at_most(0)));
        bounds.extend((!at.lets_time_pass).then(|| (delay.to_vec(), at_most(0))));
        for (_, reading) in (0..).zip(&mut readings).filter(|(clock, _)| *clock != ZERO && !at.stopped.contains(clock))
        {
            reading.sum = plus(&reading.sum, &delay, 1);
        }
        for &Constraint { plus: left, minus: right, bound } in at.invariant.iter().chain(&transition.guard) {
            let left = &readings[left as usize];
            let right = &readings[right as usize];
            bounds.push((plus(&left.sum, &right.sum, -1), sum(bound, at_most(right.constant - left.constant))));
        }
        for &(clock, constant) in &transition.resets {
            readings[clock as usize] = Reading { constant, sum: Sum::new() };
        }
    }
    if bounds.extract_if(.., |(sum, _)| sum.is_empty()).any(|(_, bound)| bound < at_most(0)) {
        return None;
    }
    let times = match bounds.iter().all(|(sum, _)| matches!(sum[..], [(_, 1 | -1), _])) {
        true => by_longest_paths(&bounds, legs.len(), interrupted)?,
        false => MARGINS.into_iter().find_map(|margin| by_simplex(&bounds, legs.len(), margin, interrupted))?,
    };
    let value = |it: &Reading| {
        it.sum.iter().fold(it.constant.into(), |sum: f64, (time, factor)| sum + times[*time] * f64::from(*factor))
    };
    Some((times[1..].to_vec(), readings.iter().map(value).collect()))
}

fn plus(sum: &[(usize, i32)], other: &[(usize, i32)], sign: i32) -> Sum {
    let mut sum = sum.to_vec();
    for &(time, factor) in other {
        match sum.iter_mut().find(|(known, _)| *known == time) {
            Some((_, known)) => *known += sign * factor,
            None => sum.push((time, sign * factor)),
        }
    }
    sum.retain(|(_, factor)| *factor != 0);
    sum
}

/// A time is a whole number and some slivers, one for each strict bound that leads to it.
fn by_longest_paths(bounds: &[(Sum, Bound)], legs: usize, interrupted: &AtomicBool) -> Option<Vec<f64>> {
    let mut times = vec![(0_i64, 0_u32); legs + 1];
    for round in 0..=legs + 1 {
        let mut has_changed = false;
        for nth in 0..bounds.len() {
            let (sum, bound) = &bounds[if round % 2 == 0 { nth } else { bounds.len() - 1 - nth }];
            let (added, taken) = if sum[0].1 == 1 { (sum[0].0, sum[1].0) } else { (sum[1].0, sum[0].0) };
            let earliest =
                (times[added].0 - i64::from(value_of(*bound)), times[added].1 + u32::from(is_strict(*bound)));
            has_changed |= earliest > times[taken];
            times[taken] = times[taken].max(earliest);
        }
        if times[0] != (0, 0) || interrupted.load(Relaxed) {
            break;
        } else if !has_changed {
            let parts = times.iter().map(|(_, slivers)| slivers + 1).max()?.next_power_of_two();
            return Some(
                times.iter().map(|(whole, slivers)| *whole as f64 + f64::from(*slivers) / f64::from(parts)).collect(),
            );
        }
    }
    None
}

fn by_simplex(bounds: &[(Sum, Bound)], legs: usize, margin: f64, interrupted: &AtomicBool) -> Option<Vec<f64>> {
    let mut problem = Problem::new(OptimizationDirection::Minimize);
    let times =
        Vec::from_iter((0..=legs).map(|nth| problem.add_var(1.0, (0.0, if nth == 0 { 0.0 } else { f64::INFINITY }))));
    for (sum, bound) in bounds {
        let limit = f64::from(value_of(*bound)) - if is_strict(*bound) { margin } else { 0.0 };
        problem.add_constraint(
            sum.iter().map(|(time, factor)| (times[*time], f64::from(*factor))),
            ComparisonOp::Le,
            limit,
        );
    }
    problem.set_time_limit(BETWEEN_PAUSES);
    let mut outcome = problem.solve().ok()?;
    while outcome.solution().is_none() && !interrupted.load(Relaxed) {
        outcome = outcome.resume().ok()?;
    }
    let solution = outcome.into_solution().ok()?;
    Some(times.iter().map(|time| (solution.var_value(*time) * GRID).round() / GRID).collect())
}
