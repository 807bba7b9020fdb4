//! Intervals against published and independently computed values.

use utran_sim::Verdict;
use utran_sim::statistics::{Clean, ConfidenceSequence, Moments, clean_runs_needed, interval};
use utran_sim::stopping::{Claim, Demand, Rule};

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
        let ours = interval(count, runs, confidence);
        let tolerance = (high - low) * 1e-5;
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

#[test]
fn clean_runs_show_as_much_at_any_time_as_they_do_when_their_number_is_fixed() {
    for claim in [Claim::AtMost(1e-7), Claim::AtLeast(1.0 - 1e-7)] {
        let rule = Rule::test(Demand::at(0.99), claim).unwrap();
        let verdict = |runs| rule.verdict(if claim.threshold() < 0.5 { 0 } else { runs }, runs);
        // Even all the risk on one side would take 46,051,700.
        assert_eq!([46_051_700, 52_983_172].map(verdict), [Some(Verdict::Undecided), Some(Verdict::Holds)]);
        assert!(rule.looks().includes(52_983_172));
    }
}

#[test]
fn a_sequence_is_the_mixture_that_it_is_said_to_be() {
    // One hit and one miss have the probability 1/8 under Jeffreys' distribution, which has half the stake. So the
    // ends are where 1/16 is 100 times p(1 - p).
    let ours = ConfidenceSequence::new(0.99, Clean::Never).interval(1, 2);
    let root = (0.25_f64 - 1.0 / 1600.0).sqrt();
    assert!((ours.low - (0.5 - root)).abs() < 1e-12 && (ours.high - (0.5 + root)).abs() < 1e-12, "{ours:?}");
}

#[test]
fn a_width_is_reached_by_the_limit_whatever_the_runs_show() {
    let rule = Rule::estimate(Demand { width: Some(0.01), ..Demand::at(0.99) }, Clean::Either);
    let widest = |runs| (0..=100).map(|percent| rule.interval(runs * percent / 100, runs).width()).fold(0.0, f64::max);
    assert!(widest(rule.limit()) <= 0.01 && widest(rule.limit() * 9 / 10) > 0.01);
}

#[test]
fn an_indifference_that_reaches_past_0_or_1_is_refused() {
    let test = |claim| Rule::test(Demand { indifference: Some(0.01), ..Demand::at(0.99) }, claim).is_some();
    assert_eq!([0.005, 0.01, 0.99, 0.9999999].map(Claim::AtLeast).map(test), [false, true, true, false]);
}

#[test]
fn a_mean_has_the_quantiles_of_students_tables() {
    let table =
        [(2, 0.95, 12.7062), (6, 0.99, 4.0321), (30, 0.95, 2.0452), (4, 0.5, 0.7649), (2_000_000, 0.999, 3.2905)];
    for (count, confidence, t) in table {
        let mut moments = Moments::default();
        (0..count).for_each(|nth| moments.add(if nth % 2 == 0 { 1e6 - 1.0 } else { 1e6 + 1.0 }));
        let ours = moments.interval(confidence).unwrap().width() / 2.0 * f64::from(count - 1).sqrt();
        assert!((ours - t).abs() < 1e-4, "{count} values: {ours}");
    }
}
