//! Bisection over the positions of variants, each of which is analysed and checked at most once.

use std::collections::BTreeMap;

use utran_sim::{Check, Verdict};
use utran_source::public::Error;

use super::effort::Effort;
use super::proofs::{self, Unproved};
use super::{Judgement, Subject, ensure_not_stopped};

/// Gives the variant at a position of a search.
pub type Variants<'a, S> = &'a dyn Fn(i128) -> Result<S, Error>;

/// The positions that analysis has looked at, each with the properties about time that it has not proved there.
#[derive(Default)]
pub struct Survey(pub BTreeMap<i128, Unproved>);

/// Checks variants by their positions.
pub struct Prober<'a, 'c, S> {
    pub variants: Variants<'a, S>,
    pub check: &'a mut Check<'c>,
    pub effort: &'a mut Effort,
    /// What the proofs alone say at each position of the survey.
    pub by_proofs: BTreeMap<i128, Judgement>,
    pub probes: BTreeMap<i128, Judgement>,
}

impl Survey {
    /// If analysis proves just one of the two positions, returns two neighbours between them that differ so.
    pub fn narrow<S: Subject>(
        &mut self,
        variants: Variants<S>,
        [low, high]: [i128; 2],
        check: &Check,
    ) -> Result<Option<[i128; 2]>, Error> {
        let mut is_timely = |position| self.is_timely(variants, position, check);
        let at_low = is_timely(low)?;
        if at_low == is_timely(high)? {
            return Ok(None);
        }
        bisect([low, high], |middle| Ok(Some(is_timely(middle)? == at_low))).map(Some)
    }

    /// Says whether analysis proves all the properties about time at the position.
    pub fn is_timely<S: Subject>(
        &mut self,
        variants: Variants<S>,
        position: i128,
        check: &Check,
    ) -> Result<bool, Error> {
        if let Some(known) = self.0.get(&position) {
            return Ok(known.is_empty());
        }
        let unproved = proofs::unproved_in_time(variants(position)?.design(), check)?;
        Ok(self.0.entry(position).or_insert(unproved).is_empty())
    }

    /// Lists the positions at which analysis has proved all the properties about time, from the lowest.
    pub fn timely(&self) -> impl DoubleEndedIterator<Item = i128> {
        self.0.iter().filter(|(_, unproved)| unproved.is_empty()).map(|(position, _)| *position)
    }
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
    pub fn narrow(&mut self, [low, high]: [i128; 2], verdict: Verdict) -> Result<(), Error> {
        let (Some(at_low), Some(at_high)) = (self.verdict(low)?, self.verdict(high)?) else { return Ok(()) };
        if (at_low == verdict) != (at_high == verdict) {
            let is_like_low = |found| (found == verdict) == (at_low == verdict);
            bisect([low, high], |middle| Ok(self.examine(middle)?.map(is_like_low)))?;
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
        let Some(mut judgement) = judgement else { return Ok(None) };
        // Clean runs do not say which properties are open.
        if let Some(by_proofs) = self.by_proofs.get(&position).filter(|_| judgement.because.is_empty())
            && judgement.verdict == Verdict::Undecided
        {
            judgement.because.clone_from(&by_proofs.because);
        }
        Ok(Some(self.probes.entry(position).or_insert(judgement).verdict))
    }
}

/// Halves the range until its ends are neighbours, or it cannot be told whether the middle is like the low end.
fn bisect(
    [mut low, mut high]: [i128; 2],
    mut is_like_low: impl FnMut(i128) -> Result<Option<bool>, Error>,
) -> Result<[i128; 2], Error> {
    while high - low > 1 {
        let middle = low.midpoint(high);
        match is_like_low(middle)? {
            Some(true) => low = middle,
            Some(false) => high = middle,
            None => break,
        }
    }
    Ok([low, high])
}
