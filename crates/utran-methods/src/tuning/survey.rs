//! Where analysis stops proving a design, found with few analyses.
//!
//! A bound is piecewise linear in most times of a design. So the first trials go to where the margins would run out if
//! they were linear (the method of false position), and the others halve the range.

use std::collections::btree_map::{BTreeMap, Entry};

use utran_graph::Property;
use utran_sim::Check;
use utran_source::public::Error;

use super::Subject;
use super::prober::Variants;
use super::proofs::{self, InTime};

/// This many trials of one range may go by the margins.
const GUESSES: usize = 4;

/// The positions that analysis has looked at, with what it says at each.
#[derive(Default)]
pub struct Survey {
    pub positions: BTreeMap<i128, InTime>,
    /// A position counts as timely though these properties are not proved there.
    pub excused: Vec<Property>,
}

impl Survey {
    /// If just one of the two positions is timely, returns two neighbours between them that differ so.
    pub fn narrow<S: Subject>(
        &mut self,
        variants: Variants<S>,
        [low, high]: [i128; 2],
        check: &Check,
    ) -> Result<Option<[i128; 2]>, Error> {
        let (mut timely, mut late) = match (self.visit(variants, low, check)?, self.visit(variants, high, check)?) {
            (true, false) => (low, high),
            (false, true) => (high, low),
            (true, true) | (false, false) => return Ok(None),
        };
        let mut guesses = 0;
        while timely.abs_diff(late) > 1 {
            let guess = self.guess(timely, late).filter(|_| guesses < GUESSES);
            guesses += usize::from(guess.is_some());
            let next = guess.unwrap_or(timely.midpoint(late));
            *(if self.visit(variants, next, check)? { &mut timely } else { &mut late }) = next;
        }
        Ok(Some([timely, late]))
    }

    /// Says whether analysis has proved all the properties about time at the position.
    pub fn is_timely(&self, position: i128) -> bool {
        self.positions.get(&position).is_some_and(|found| self.open(found).next().is_none())
    }

    /// Returns the highest position that is timely.
    pub fn last_timely(&self) -> Option<i128> {
        self.positions.keys().copied().rfind(|position| self.is_timely(*position))
    }

    fn visit<S: Subject>(&mut self, variants: Variants<S>, position: i128, check: &Check) -> Result<bool, Error> {
        if let Entry::Vacant(unknown) = self.positions.entry(position) {
            unknown.insert(proofs::in_time(variants(position)?.design(), check)?);
        }
        Ok(self.is_timely(position))
    }

    fn open<'a>(&'a self, found: &'a InTime) -> impl Iterator<Item = &'a String> {
        found.unproved.iter().map(|property| &property.id).filter(|id| self.excused.iter().all(|it| it.id != **id))
    }

    /// Returns the last position between the two at which all the margins seem to be left, if any margin runs out.
    fn guess(&self, timely: i128, late: i128) -> Option<i128> {
        let [from, to] = [self.positions.get(&timely)?, self.positions.get(&late)?];
        let share = |id| {
            let [left, lacking] = [*from.margins.get(id)?, -*to.margins.get(id)?];
            (lacking > 0.0).then(|| left / (left + lacking))
        };
        let distance = (late - timely).abs();
        let steps = self.open(to).filter_map(share).reduce(f64::min)? * distance as f64;
        Some(timely + (late - timely).signum() * ((steps + 1e-6) as i128).clamp(1, distance - 1))
    }
}
