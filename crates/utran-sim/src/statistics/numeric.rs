//! The numerical functions from which the intervals are computed.

/// For arguments from this one up, the first term of Stirling's series leaves an error below 10^-14.
const LARGE: f64 = 10_000.0;

/// Finds the boundary of the rejected values by bisection down to neighbouring doubles, and returns the rejected one.
pub fn last_rejected(mut rejected: f64, mut accepted: f64, is_rejected: impl Fn(f64) -> bool) -> f64 {
    loop {
        let middle = rejected.midpoint(accepted);
        if middle == rejected || middle == accepted {
            return rejected;
        }
        *(if is_rejected(middle) { &mut rejected } else { &mut accepted }) = middle;
    }
}

/// Returns the log-likelihood of one series of runs with so many hits and misses.
pub fn ln_likelihood(hits: f64, misses: f64, p: f64) -> f64 {
    let times = |count: f64, ln: f64| if count == 0.0 { 0.0 } else { count * ln };
    times(hits, libm::log(p)) + times(misses, libm::log1p(-p))
}

/// Returns the logarithm of Euler's beta function.
pub fn ln_beta(a: f64, b: f64) -> f64 {
    let small = a.min(b);
    let large = a.max(b);
    let sum = a + b;
    if large < LARGE {
        return libm::lgamma(small) + libm::lgamma(large) - libm::lgamma(sum);
    }
    // For a few events in very many runs, the difference of two huge logarithms would lose too many digits.
    let rise = (large - 0.5) * libm::log1p(small / large) + small * (libm::log(sum) - 1.0);
    libm::lgamma(small) - rise + (large.recip() - sum.recip()) / 12.0
}
