//! A confidence sequence for a probability. Its intervals all contain the probability at once, so they are
//! anytime-valid: one may stop after any number of runs.
//!
//! This is the mixture of Robbins ("Statistical methods related to the law of the iterated logarithm", Ann. Math.
//! Statist. 41, 1970). A stake of 1 is shared among rivals of a value `p`, and each share is multiplied by how much
//! likelier the runs are under its rival than under `p`. If `p` is true the sum is a fair game, so by Ville's
//! inequality it ever reaches `1 / risk` with a probability of at most `risk`. The interval is what is not yet so
//! refuted. Any rivals are sound if they are chosen beforehand, and good ones make it narrow where that matters.

use super::Interval;
use super::numeric::{last_rejected, ln_beta, ln_likelihood};

/// The stake on runs that all agree. With it, such runs show just as much as they would by a Clopper–Pearson interval.
const ON_CLEAN_RUNS: f64 = 0.5;

/// A confidence sequence, given by its risk and by the rivals that its mixture martingale bets on.
#[derive(Debug, Clone)]
pub struct ConfidenceSequence {
    risk: f64,
    clean: Clean,
    /// The parameters of beta distributions of rivals.
    spreads: Vec<(f64, f64)>,
    /// The distance of two more rivals, on either side of `p`.
    reach: Option<f64>,
}

/// How often a design without fault would show the event.
#[derive(Debug, Clone, Copy)]
pub enum Clean {
    Never,
    Always,
    Either,
}

impl ConfidenceSequence {
    pub fn new(confidence: f64, clean: Clean) -> Self {
        // Jeffreys' distribution does fairly well wherever the probability is.
        Self { risk: 1.0 - confidence, clean, spreads: vec![(0.5, 0.5)], reach: None }
    }

    /// Also bets on values around this one, so that it is soon told from them however close to 0 or 1 it is.
    pub fn near(mut self, threshold: f64) -> Self {
        let weight = 2.0 / threshold.min(1.0 - threshold);
        self.spreads.extend(weight.is_finite().then_some((weight * threshold, weight * (1.0 - threshold))));
        self
    }

    /// Also bets on values half this far away, as Wald's test would. That about halves the runs to such a width.
    pub fn aiming_at(self, width: f64) -> Self {
        Self { reach: Some(width / 2.0), ..self }
    }

    /// Returns the number of runs after which the interval is as narrow as was aimed at, whatever they show. The bound
    /// follows from Pinsker's inequality.
    pub fn runs_to_width(&self) -> Option<u64> {
        self.reach.map(|reach| (-libm::log(self.risk * self.share()) / (2.0 * reach * reach) + 1.0) as u64)
    }

    pub fn interval(&self, count: u64, runs: u64) -> Interval {
        let hits = count as f64;
        let misses = runs.saturating_sub(count) as f64;
        let estimate = hits / (hits + misses);
        let ln = |p| ln_likelihood(hits, misses, p);
        if runs == 0 {
            return Interval { low: 0.0, high: 1.0 };
        }
        // Every likelihood is a share of the largest, so that none underflows.
        let best = ln(estimate);
        let ends: &[f64] = match self.clean {
            Clean::Never => &[0.0],
            Clean::Always => &[1.0],
            Clean::Either => &[0.0, 1.0],
        };
        let at_ends = ends.iter().map(|end| libm::exp(ln(*end) - best)).sum::<f64>() / ends.len() as f64;
        let spread = self.spreads.iter().map(|&(a, b)| libm::exp(ln_beta(a + hits, b + misses) - ln_beta(a, b) - best));
        let mixture = ON_CLEAN_RUNS * at_ends + self.share() * spread.sum::<f64>();
        // The rival on the far side of `p` is left out. That can only widen the interval, and makes the sum monotonic.
        let is_refuted = |p: f64, inwards: f64| {
            let own = ln(p);
            let beside = self.reach.map(|reach| ln((p + inwards * reach).clamp(0.0, 1.0)));
            let won = beside.map_or(0.0, |beside| self.share() * libm::exp(beside - own));
            (mixture * libm::exp(best - own) + won) * self.risk >= 1.0
        };
        Interval {
            low: last_rejected(0.0, estimate, |p| is_refuted(p, 1.0)),
            high: last_rejected(1.0, estimate, |p| is_refuted(p, -1.0)),
        }
    }

    /// Returns the stake on each of the other rivals.
    fn share(&self) -> f64 {
        (1.0 - ON_CLEAN_RUNS) / (self.spreads.len() + 2 * usize::from(self.reach.is_some())) as f64
    }
}
