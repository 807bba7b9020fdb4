//! How many runs a check makes, and which verdicts they allow.

use utran_graph::{Properties, as_f64};
use utran_smc::internal::statistics::{self, Clean, Interval};
use utran_smc::internal::stopping::{Claim, Demand, Looks, MAX_RUNS, Rule};
use utran_source::Code;

use crate::{Error, Verdict};

/// By default there are enough runs to put an event that none of them shows below this probability.
const DEFAULT_BOUND: f64 = 0.001;

/// What a check is made for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Aim {
    /// A verdict and an interval for each property, and the margins.
    Report,
    /// The same, as one of many.
    Point,
    /// Only the verdict on all properties together.
    Probe,
}

#[derive(Debug)]
pub(crate) struct Plan {
    aim: Aim,
    demand: Demand,
    /// For each property.
    rules: Vec<(Standard, Rule)>,
    /// What it takes for a property to hold without a `require`.
    least: u64,
    looks: Looks,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Standard {
    /// It is a measure, or runs cannot decide it.
    None,
    /// There is no `require`.
    Never,
    Tolerated(f64),
}

impl Plan {
    pub fn new(properties: &Properties, mut demand: Demand, aim: Aim) -> Result<Self, Error> {
        let misuse = |message: String, hint: &str| Error::plain(Code::Usage, message, hint);
        if demand.indifference.is_some() {
            return Err(misuse("a `require` has no region of indifference".into(), "that is for queries"));
        }
        let standards = Vec::from_iter(properties.iter().map(|(event, property)| match property.tolerance {
            Some(tolerance) => Standard::Tolerated(as_f64(tolerance)),
            None if property.is_measure || !event.is_bad_moment() => Standard::None,
            None => Standard::Never,
        }));
        let enough = statistics::clean_runs_needed(DEFAULT_BOUND, demand.confidence);
        let least = demand.runs.unwrap_or(enough.min(demand.max_runs.unwrap_or(MAX_RUNS)));
        demand.width = demand.width.filter(|_| aim != Aim::Probe);
        if demand.width.is_none() && !standards.iter().any(|standard| standard.claim().is_some()) {
            demand.runs = Some(least);
        }
        let rules = Vec::from_iter(standards.into_iter().map(|standard| {
            let test = standard.claim().and_then(|claim| Rule::test(demand, claim));
            (standard, test.unwrap_or_else(|| Rule::estimate(demand, Clean::Never)))
        }));
        let clean = || rules.iter().filter_map(|(_, rule)| rule.clean_runs());
        if let Some(runs) = clean().find(|runs| *runs > MAX_RUNS && demand.runs.or(demand.max_runs).is_none()) {
            return Err(misuse(format!("{runs} runs cannot be made"), "require fewer nines"));
        }
        let limits = || rules.iter().map(|(_, rule)| rule.limit());
        let looks = Looks::between(if aim == Aim::Probe { 1 } else { least }, limits().fold(least, u64::max));
        let looks = looks.also(clean().chain(limits()).chain([least]));
        Ok(Self { aim, demand, rules, least, looks })
    }

    /// Whether the number of runs depends on what they show.
    pub fn is_sequential(&self) -> bool {
        self.demand.runs.is_none()
    }

    pub fn interval(&self, property: usize, count: u64, runs: u64) -> Interval {
        self.rules[property].1.interval(count, runs)
    }

    pub fn verdict(&self, property: usize, count: u64, runs: u64) -> Option<Verdict> {
        let (standard, rule) = &self.rules[property];
        let unless = |is_shown: bool, verdict| if is_shown { verdict } else { Verdict::Undecided };
        Some(match (*standard, self.demand.runs) {
            (Standard::None, _) => return None,
            (Standard::Never | Standard::Tolerated(0.0), _) if count > 0 => Verdict::Violated,
            (Standard::Never, _) => unless(runs >= self.least, Verdict::Holds),
            // The runs that are left can only add to the count.
            (Standard::Tolerated(tolerance), Some(planned)) if runs < planned && self.aim == Aim::Probe => {
                unless(rule.interval(count, planned).low > tolerance, Verdict::Violated)
            }
            (Standard::Tolerated(_), _) => rule.verdict(count, runs).unwrap_or(Verdict::Undecided),
        })
    }
}

impl utran_smc::internal::Plan for Plan {
    fn looks(&self) -> &Looks {
        &self.looks
    }

    fn is_settled(&self, counts: &[u64], runs: u64) -> bool {
        let counted = || self.rules.iter().zip(counts.iter().copied());
        let is_violated = |(property, (_, count))| self.verdict(property, count, runs) == Some(Verdict::Violated);
        let has_had_enough = |(standard, _): &(Standard, Rule)| match standard {
            Standard::None => true,
            _ => standard.claim().is_some() || runs >= self.least,
        };
        let are_met = || counted().all(|((_, rule), count)| rule.is_met(count, runs));
        match self.aim {
            Aim::Report | Aim::Point => runs >= self.least && are_met(),
            Aim::Probe => counted().enumerate().any(is_violated) || self.rules.iter().all(has_had_enough) && are_met(),
        }
    }
}

impl Standard {
    /// That which more runs can decide either way.
    fn claim(self) -> Option<Claim> {
        match self {
            Self::Tolerated(tolerance) if tolerance > 0.0 => Some(Claim::AtMost(tolerance)),
            Self::Tolerated(_) | Self::Never | Self::None => None,
        }
    }
}
