//! What a count shows about a probability, after a number of runs that was fixed beforehand.
//!
//! The intervals are those of Clopper and Pearson (Biometrika 26, 1934), with half of the error on each side.

/// The probability lies between the two, with the confidence that was asked for.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Interval {
    pub low: f64,
    pub high: f64,
}

pub fn interval(count: u64, runs: u64, confidence: f64) -> Interval {
    let (count, runs, tail) = (count as f64, runs as f64, (1.0 - confidence) / 2.0);
    let is_too_low = |p: f64| binomial_tail(count, runs, p, 1.0) < tail;
    let is_too_high = |p: f64| binomial_tail(count, runs, p, -1.0) < tail;
    Interval {
        low: if count == 0.0 { 0.0 } else { last_rejected(0.0, count / runs, is_too_low) },
        high: if count == runs { 1.0 } else { last_rejected(1.0, count / runs, is_too_high) },
    }
}

/// The fewest runs whose interval, if none of them shows the event, lies below `bound`.
pub fn clean_runs_needed(bound: f64, confidence: f64) -> u64 {
    (libm::log((1.0 - confidence) / 2.0) / libm::log1p(-bound)).floor() as u64 + 1
}

/// Bisects down to neighbouring doubles, and keeps the outer one.
fn last_rejected(mut rejected: f64, mut accepted: f64, is_rejected: impl Fn(f64) -> bool) -> f64 {
    loop {
        let middle = (rejected + accepted) / 2.0;
        if middle == rejected || middle == accepted {
            return rejected;
        }
        *(if is_rejected(middle) { &mut rejected } else { &mut accepted }) = middle;
    }
}

/// The probability of `count` events or, in the `direction` that leads away from the mean, more or fewer.
///
/// Summed with `libm`, and not taken from a library of distributions, so that a seed gives the same digits on every
/// platform.
fn binomial_tail(count: f64, runs: f64, p: f64, direction: f64) -> f64 {
    let (mut k, odds) = (count, p / (1.0 - p));
    let mut term = libm::exp(ln_choose(runs, count) + count * libm::log(p) + (runs - count) * libm::log1p(-p));
    let mut sum = 0.0;
    while term > sum * f64::EPSILON {
        sum += term;
        term *= if direction > 0.0 { (runs - k) / (k + 1.0) * odds } else { k / (runs - k + 1.0) / odds };
        k += direction;
    }
    sum
}

fn ln_choose(n: f64, k: f64) -> f64 {
    let k = k.min(n - k);
    // For a few events in very many runs, the difference of two huge logarithms would lose too many digits.
    if k < 1000.0 {
        return (1..=k as u32).map(f64::from).map(|i| libm::log((n - k + i) / i)).sum();
    }
    libm::lgamma(n + 1.0) - libm::lgamma(k + 1.0) - libm::lgamma(n - k + 1.0)
}
