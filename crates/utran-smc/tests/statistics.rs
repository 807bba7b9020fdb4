//! Intervals against published and independently computed values.

#![cfg(test)]

use utran_smc::statistics::{clean_runs_needed, interval};

#[test]
fn the_intervals_of_the_paper_are_reproduced() {
    // Table IV of Cai et al., "Statistical Model Checking for Real-Time Database Management Systems".
    let table = [
        (24, 24, 0.8019, 1.0),
        (66, 74, 0.7665, 0.9642),
        (34, 133, 0.1648, 0.3646),
        (100, 166, 0.4998, 0.6991),
        (91, 172, 0.4285, 0.6280),
    ];
    for (count, runs, low, high) in table {
        let ours = interval(count, runs, 0.99);
        assert!((ours.low - low).abs() < 1e-4 && (ours.high - high).abs() < 1e-4, "{count}/{runs}: {ours:?}");
    }
}

#[test]
fn very_many_runs_lose_no_accuracy() {
    // Quantiles of the beta distribution, from SciPy; the upper end for a billion runs is from summing in mpmath.
    let table = [
        (12, 20000, 0.99, 0.000247193271900696, 0.0012068805319235996),
        (1, 46051700, 0.99, 1.0884596710374402e-10, 1.6134320733206267e-07),
        (5000000, 10000000, 0.99, 0.4995926757046103, 0.5004073242953897),
        (999, 1000000000, 0.95, 9.380040467000111e-07, 1.0629211172533082e-06),
        (3, 1000000000000, 0.99, 3.378633887280141e-13, 1.0977477495285978e-11),
        (1, 2, 0.5, 0.13397459621556135, 0.8660254037844387),
    ];
    for (count, runs, confidence, low, high) in table {
        let (ours, tolerance) = (interval(count, runs, confidence), (high - low) * 1e-5);
        assert!((ours.low - low).abs() < tolerance && (ours.high - high).abs() < tolerance, "{count}/{runs}: {ours:?}");
    }
}

#[test]
fn the_runs_needed_are_the_fewest_that_show_the_bound() {
    assert_eq!(clean_runs_needed(0.001, 0.99), 5296);
    for (bound, confidence) in [(0.001, 0.99), (0.2, 0.5), (1e-7, 0.99), (1e-9, 0.999)] {
        let runs = clean_runs_needed(bound, confidence);
        assert!(interval(0, runs, confidence).high <= bound && interval(0, runs - 1, confidence).high > bound);
    }
}

#[test]
fn no_runs_show_nothing() {
    let nothing = interval(0, 0, 0.99);
    assert_eq!((nothing.low, nothing.high), (0.0, 1.0));
}
