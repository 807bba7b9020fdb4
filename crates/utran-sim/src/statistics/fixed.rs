//! The exact interval for a probability, after a number of runs that was fixed beforehand.
//!
//! It is the Clopper–Pearson interval (Biometrika 26, 1934), with half of the error on each side.

use super::Interval;
use super::numeric::{last_rejected, ln_beta, ln_likelihood};

/// Returns the Clopper–Pearson interval for `count` events in this many runs.
pub fn interval(count: u64, runs: u64, confidence: f64) -> Interval {
    let count = count as f64;
    let runs = runs as f64;
    let tail = (1.0 - confidence) / 2.0;
    let is_too_low = |p: f64| binomial_tail(count, runs, p, 1.0) < tail;
    let is_too_high = |p: f64| binomial_tail(count, runs, p, -1.0) < tail;
    Interval {
        low: if count == 0.0 { 0.0 } else { last_rejected(0.0, count / runs, is_too_low) },
        high: if count >= runs { 1.0 } else { last_rejected(1.0, count / runs, is_too_high) },
    }
}

/// Returns the fewest runs whose interval lies below `bound` if none of them shows the event.
pub fn clean_runs_needed(bound: f64, confidence: f64) -> u64 {
    (libm::log((1.0 - confidence) / 2.0) / libm::log1p(-bound) + 1.0) as u64
}

/// Returns the probability of `count` events or more if `direction` is 1, and of `count` or fewer if it is -1. The
/// direction must lead away from the mean.
fn binomial_tail(count: f64, runs: f64, p: f64, direction: f64) -> f64 {
    let mut k = count;
    let odds = p / (1.0 - p);
    let ln_choose = -libm::log1p(runs) - ln_beta(count + 1.0, runs - count + 1.0);
    let mut term = libm::exp(ln_choose + ln_likelihood(count, runs - count, p));
    let mut sum = 0.0;
    while term > sum * f64::EPSILON {
        sum += term;
        term *= if direction > 0.0 { (runs - k) / (k + 1.0) * odds } else { k / (runs - k + 1.0) / odds };
        k += direction;
    }
    sum
}
