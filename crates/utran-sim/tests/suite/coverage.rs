//! Every stopping rule is right at least as often as it says, and the naive ones are not.

#![cfg(test)]
#![allow(clippy::print_stdout, reason = "`cargo xtask coverage` shows the table")]

mod trial;

use trial::{Dice, Naive, Record, Sound, Stopping, exact, repeated, seeded};
use utran_sim::Verdict;
use utran_sim::statistics::{Clean, Interval, Moments, interval};
use utran_sim::stopping::{Claim, Comparison, Demand, Rule};

const PROBABILITIES: [f64; 8] = [0.001, 0.003, 0.01, 0.03, 0.1, 0.2, 0.35, 0.5];
/// Multiples of a threshold.
const NEARBY: [f64; 7] = [0.5, 0.9, 0.99, 1.0, 1.01, 1.1, 1.5];

fn estimate(demand: Demand, clean: Clean) -> impl Stopping {
    Sound(Rule::estimate(demand, clean), |_, _| false)
}

fn test(demand: Demand, claim: Claim) -> impl Stopping {
    Sound(Rule::test(demand, claim).unwrap(), move |p: f64, verdict| {
        let is_true = if let Claim::AtMost(most) = claim { p <= most } else { p >= claim.threshold() };
        let is_indifferent = demand.indifference.is_some_and(|slack| (p - claim.threshold()).abs() <= slack);
        is_indifferent || verdict != if is_true { Verdict::Violated } else { Verdict::Holds }
    })
}

/// Tries the comparison of two events, which have these probabilities of happening alone.
fn comparison(demand: Demand, [first, second]: [f64; 2], trials: u32) -> Record {
    let rule = Comparison::new(demand);
    let run = |dice: &mut Dice| {
        let draw = dice.uniform();
        [draw < first, draw > 1.0 - second]
    };
    repeated(&rule.looks(), trials, run, |alone, runs| {
        let wrong = if first >= second { Verdict::Violated } else { Verdict::Holds };
        let matters = demand.indifference.is_none_or(|slack| (first - second).abs() > slack);
        let misses = || !rule.interval(alone, runs).contains(first - second);
        rule.is_met(alone, runs).then(|| misses() || matters && rule.verdict(alone, runs) == wrong)
    })
}

/// Tries Student's interval on values with the mean 1.
fn mean(confidence: f64, runs: u64, trials: u32, value: fn(&mut Dice) -> f64) -> Record {
    let mut dice = Dice::new();
    let mut record = Record::default();
    for _ in 0..trials {
        let mut moments = Moments::default();
        (0..runs).for_each(|_| moments.add(value(&mut dice)));
        record.add(f64::from(trials).recip(), !moments.interval(confidence).unwrap().contains(1.0), runs);
    }
    record
}

fn normal(dice: &mut Dice) -> f64 {
    1.0 + (-2.0 * libm::log(dice.uniform())).sqrt() * libm::cos(std::f64::consts::TAU * dice.uniform())
}

/// Returns the risks that could well have given this share of errors.
fn plausible(share: f64, trials: u32) -> Interval {
    interval((share * f64::from(trials)).round() as u64, trials.into(), 0.999_99)
}

#[test]
fn each_rule_keeps_its_confidence() {
    let demand = Demand { max_runs: Some(1_500), ..Demand::at(0.9) };
    let rules: [&dyn Stopping; 5] = [
        &estimate(Demand { runs: Some(300), ..Demand::at(0.9) }, Clean::Either),
        &estimate(Demand { width: Some(0.2), ..demand }, Clean::Either),
        &test(demand, Claim::AtMost(0.01)),
        &test(demand, Claim::AtLeast(0.1)),
        &test(Demand { indifference: Some(0.05), ..demand }, Claim::AtMost(0.1)),
    ];
    for (nth, rule) in rules.into_iter().enumerate() {
        for p in [0.001, 0.0101, 0.099, 0.151, 0.5] {
            assert!(exact(rule, p).risk <= 0.1, "rule {nth} at {p}: {:?}", exact(rule, p));
        }
    }
    assert!(comparison(demand, [0.1, 0.11], 100).risk <= 0.1);
}

#[test]
fn stopping_as_soon_as_a_fixed_interval_decides_loses_confidence() {
    let rule = Naive::Threshold(0.9, 0.1, 500);
    let trials = 300;
    let computed = exact(&rule, 0.1).risk;
    let counted = seeded(&rule, 0.1, trials).risk;
    assert!(computed > 0.3 && plausible(counted, trials).contains(computed), "{computed}, {counted}");
}

#[test]
fn a_mean_of_normal_values_is_missed_just_as_often_as_is_said() {
    assert!(plausible(mean(0.9, 4, 2_000, normal).risk, 2_000).contains(0.1));
}

#[test]
#[ignore = "it takes minutes: run `cargo xtask coverage`"]
fn the_table_of_how_often_each_rule_is_right() {
    const TRIALS: u32 = 1_000;
    println!("confidence  {:<42}{:>12}{:>10}{:>10}{:>11}", "rule", "truth", "exact", "seeded", "mean runs");
    for confidence in [0.95, 0.99] {
        let row = |name: &str, truth: String, exact: Option<Record>, seeded: Record| {
            let coverage = |record: Record| format!("{:.2}%", 100.0 * (1.0 - record.risk));
            let computed = exact.map(coverage).unwrap_or_default();
            let runs = exact.unwrap_or(seeded).mean_runs;
            println!("{confidence:<12}{name:<42}{truth:>12}{computed:>10}{:>10}{runs:>11.0}", coverage(seeded));
            seeded.risk
        };
        let worst = |name: &str, rule: &dyn Stopping, probabilities: &[f64]| {
            let risks = probabilities.iter().map(|&p| {
                let computed = exact(rule, p);
                let counted = row(name, format!("{p:.5}"), Some(computed), seeded(rule, p, TRIALS));
                assert!(plausible(counted, TRIALS).contains(computed.risk));
                computed.risk
            });
            risks.fold(0.0, f64::max)
        };
        let demand = Demand::at(confidence);
        let risk = 1.0 - confidence;
        let sound = |name: &str, rule: &dyn Stopping, among: &[f64]| assert!(worst(name, rule, among) <= risk);
        let fixed = Demand { runs: Some(5_000), ..demand };
        let limited = Demand { max_runs: Some(20_000), ..demand };

        sound("5,000 runs", &estimate(fixed, Clean::Either), &PROBABILITIES);
        for (width, clean) in [(0.1, Clean::Either), (0.03, Clean::Either), (0.03, Clean::Never)] {
            let rule = estimate(Demand { width: Some(width), ..demand }, clean);
            sound(&format!("width {width}, clean runs {clean:?}"), &rule, &PROBABILITIES);
        }
        for claim in [Claim::AtMost(0.001), Claim::AtMost(0.03), Claim::AtLeast(0.1), Claim::AtLeast(0.5)] {
            let nearby = NEARBY.map(|factor| factor * claim.threshold());
            let slack = 0.009 + claim.threshold() / 11.0;
            let demand = if claim.threshold() < 0.01 { demand } else { limited };
            sound(&format!("{claim:?}"), &test(demand, claim), &nearby);
            let indifference = Some(slack.min(claim.threshold() / 2.1));
            sound(&format!("{claim:?}, indifferent"), &test(Demand { indifference, ..demand }, claim), &nearby);
        }
        for alone in [[0.001, 0.001], [0.001, 0.002], [0.01, 0.011], [0.1, 0.09], [0.2, 0.3], [0.5, 0.5]] {
            let indifferent = Demand { indifference: Some(0.03), ..demand };
            for (name, demand) in [("", limited), (", indifferent", indifferent), (", 5,000 runs", fixed)] {
                let record = comparison(demand, alone, TRIALS);
                assert!(row(&format!("comparison{name}"), format!("{}:{}", alone[0], alone[1]), None, record) <= risk);
            }
        }
        let exponential = |dice: &mut Dice| -libm::log(dice.uniform());
        for (name, runs, value) in [("normal", 5, normal as fn(&mut Dice) -> f64), ("exponential", 2_000, exponential)]
        {
            let counted = row(&format!("mean, {name}"), "1".into(), None, mean(confidence, runs, 20_000, value));
            assert!(plausible(counted, 20_000).contains(risk));
        }
        let probabilities = [0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5];
        let naive = [
            worst("NAIVE: width 0.2", &Naive::Width(confidence, 0.2), &probabilities),
            worst("NAIVE: threshold 0.03", &Naive::Threshold(confidence, 0.03, 20_000), &[0.03]),
        ];
        assert!(naive[1] > 5.0 * risk && naive[0] > risk);
    }
}
