//! How often a rule is wrong about a probability that is known: computed exactly, and counted in seeded trials.

use std::iter::successors;

use rand_xoshiro::Xoshiro256PlusPlus;
use rand_xoshiro::rand_core::{Rng, SeedableRng};
use utran_sim::statistics::{self, Interval};
use utran_sim::stopping::{Looks, Rule};

/// A count that is less likely than this is not followed, and is taken to end in an error.
const NEGLIGIBLE: f64 = 1e-12;

pub trait Stopping {
    fn looks(&self) -> Looks;

    /// Returns whether the rule's interval or verdict is wrong about `p`, or `None` if it does not stop here.
    fn errs(&self, count: u64, runs: u64, p: f64) -> Option<bool>;
}

/// A rule of the simulator, with a test of which verdicts are allowed for each probability.
pub struct Sound<F>(pub Rule, pub F);

/// Stops as soon as the interval of Clopper and Pearson is this narrow, as UPPAAL does, or leaves out this threshold.
pub enum Naive {
    Width(f64, f64),
    Threshold(f64, f64, u64),
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Record {
    /// The share of the trials in which it erred.
    pub risk: f64,
    pub mean_runs: f64,
}

pub struct Dice(Xoshiro256PlusPlus);

impl Dice {
    pub fn new() -> Self {
        Self(Xoshiro256PlusPlus::seed_from_u64(1))
    }

    /// Draws a number above 0 and below 1.
    pub fn uniform(&mut self) -> f64 {
        ((self.0.next_u64() >> 12) as f64 + 0.5) * f64::EPSILON
    }
}

impl<F: Fn(f64, utran_sim::Verdict) -> bool> Stopping for Sound<F> {
    fn looks(&self) -> Looks {
        self.0.looks()
    }

    fn errs(&self, count: u64, runs: u64, p: f64) -> Option<bool> {
        let Self(rule, is_allowed) = self;
        rule.is_met(count, runs).then(|| {
            !rule.interval(count, runs).contains(p)
                || rule.verdict(count, runs).is_some_and(|verdict| !is_allowed(p, verdict))
        })
    }
}

impl Stopping for Naive {
    fn looks(&self) -> Looks {
        match *self {
            Self::Width(..) => Looks::only(2_000).also(1..2_000),
            Self::Threshold(.., limit) => Looks::between(1, limit),
        }
    }

    fn errs(&self, count: u64, runs: u64, p: f64) -> Option<bool> {
        let (Self::Width(confidence, _) | Self::Threshold(confidence, ..)) = *self;
        let interval: Interval = statistics::interval(count, runs, confidence);
        let stops = match *self {
            Self::Width(_, width) => interval.width() <= width,
            Self::Threshold(_, threshold, limit) => !interval.contains(threshold) || runs == limit,
        };
        stops.then(|| !interval.contains(p))
    }
}

/// Follows the probability of each count among the series of runs that have not yet stopped.
pub fn exact(rule: &dyn Stopping, p: f64) -> Record {
    let looks = rule.looks();
    let mut record = Record::default();
    let mut lowest = 0;
    let mut open = vec![1.0];
    for runs in 1..=looks.last() {
        open.push(0.0);
        open.iter_mut().fold(0.0, |below, chance| std::mem::replace(chance, *chance * (1.0 - p) + below * p));
        if !looks.includes(runs) && runs % 64 != 0 {
            continue;
        }
        for (count, chance) in (lowest..).zip(&mut open).filter(|(_, chance)| **chance > 0.0) {
            let errs = match *chance < NEGLIGIBLE {
                true => Some(true),
                false => looks.includes(runs).then(|| rule.errs(count, runs, p)).flatten(),
            };
            if let Some(errs) = errs {
                record.add(std::mem::take(chance), errs, runs);
            }
        }
        let Some(first) = open.iter().position(|chance| *chance > 0.0) else { return record };
        open.truncate(open.iter().rposition(|chance| *chance > 0.0).unwrap() + 1);
        lowest += open.drain(..first).count() as u64;
    }
    panic!("the rule goes on after its last look")
}

pub fn seeded(rule: &dyn Stopping, p: f64, trials: u32) -> Record {
    repeated(&rule.looks(), trials, |dice| [dice.uniform() < p], |[count], runs| rule.errs(count, runs, p))
}

/// `run` says which of some events happen, and `errs` is given their counts.
pub fn repeated<const N: usize>(
    looks: &Looks,
    trials: u32,
    run: impl Fn(&mut Dice) -> [bool; N],
    errs: impl Fn([u64; N], u64) -> Option<bool>,
) -> Record {
    let mut dice = Dice::new();
    let mut record = Record::default();
    for _ in 0..trials {
        let mut counts = [0; N];
        let mut runs = 0;
        let errs = successors(looks.after(0), |look| looks.after(*look)).find_map(|look| {
            for _ in std::mem::replace(&mut runs, look)..look {
                counts.iter_mut().zip(run(&mut dice)).for_each(|(count, happens)| *count += u64::from(happens));
            }
            errs(counts, runs)
        });
        record.add(f64::from(trials).recip(), errs.unwrap(), runs);
    }
    record
}

impl Record {
    pub fn add(&mut self, weight: f64, errs: bool, runs: u64) {
        self.risk += if errs { weight } else { 0.0 };
        self.mean_runs += weight * runs as f64;
    }
}
