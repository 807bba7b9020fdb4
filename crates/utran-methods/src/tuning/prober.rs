//! Bisection by the verdicts of whole checks, which checks each position at most once.

use std::collections::BTreeMap;

use utran_sim::{Check, Verdict};
use utran_source::public::Error;

use super::effort::Effort;
use super::{Judgement, Subject, ensure_not_stopped};

/// Gives the variant at a position of a search.
pub type Variants<'a, S> = &'a dyn Fn(i128) -> Result<S, Error>;

/// Checks variants by their positions.
pub struct Prober<'a, 'c, S> {
    pub variants: Variants<'a, S>,
    pub check: &'a mut Check<'c>,
    pub effort: &'a mut Effort,
    /// What the proofs alone say at each position of the survey.
    pub by_proofs: BTreeMap<i128, Judgement>,
    pub probes: BTreeMap<i128, Judgement>,
}

impl<'a, 'c, S: Subject> Prober<'a, 'c, S> {
    /// Makes a prober that has a probe for each position that is proved.
    pub fn new(
        variants: Variants<'a, S>,
        by_proofs: BTreeMap<i128, Judgement>,
        effort: &'a mut Effort,
        check: &'a mut Check<'c>,
    ) -> Self {
        let mut probes = by_proofs.clone();
        probes.retain(|_, judgement| judgement.is_proved);
        Self { variants, check, effort, by_proofs, probes }
    }

    /// If just one of the two has the verdict, goes on until two neighbours differ so, or the effort is spent.
    pub fn narrow(&mut self, [mut low, mut high]: [i128; 2], verdict: Verdict) -> Result<(), Error> {
        let (Some(at_low), Some(at_high)) = (self.verdict(low)?, self.verdict(high)?) else { return Ok(()) };
        while (at_low == verdict) != (at_high == verdict) && high - low > 1 {
            let middle = low.midpoint(high);
            let Some(found) = self.examine(middle)? else { break };
            *(if (found == verdict) == (at_low == verdict) { &mut low } else { &mut high }) = middle;
        }
        Ok(())
    }

    /// Returns the verdict at a position. If the effort is spent, that is what the proofs say, if they have been tried.
    pub fn verdict(&mut self, position: i128) -> Result<Option<Verdict>, Error> {
        if self.examine(position)?.is_none() {
            self.probes.extend(self.by_proofs.get(&position).map(|judgement| (position, judgement.clone())));
        }
        Ok(self.probes.get(&position).map(|judgement| judgement.verdict))
    }

    /// Checks a position by all methods, unless it has a probe or the effort is spent.
    fn examine(&mut self, position: i128) -> Result<Option<Verdict>, Error> {
        if let Some(known) = self.probes.get(&position) {
            return Ok(Some(known.verdict));
        }
        // As long as nothing holds, the answer depends on whether the surveyed positions are violated.
        let is_needed = self.by_proofs.contains_key(&position) && !self.by_proofs.values().any(|it| it.is_proved);
        let judgement = self.effort.judge(&(self.variants)(position)?, is_needed, self.check)?;
        ensure_not_stopped(self.check)?;
        Ok(judgement.map(|judgement| self.probes.entry(position).or_insert(judgement).verdict))
    }
}
