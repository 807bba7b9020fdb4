//! The values for the draws of one run.

use std::collections::BTreeMap;

use super::{Dice, Kind, Site};

/// A script gives a value for every draw. The most particular of its three parts counts.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Script {
    /// The values of single draws, by their site and their number there, from 0.
    pub values: BTreeMap<(usize, usize), f64>,
    /// The values for all other draws of some sites.
    pub rules: BTreeMap<usize, f64>,
    pub base: Base,
}

/// The values of the draws that a script does not name.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Base {
    /// Each has the usual value of its site.
    #[default]
    Usual,
    /// Each has the harsh value, but work before the time `from` has the mild one. A share `disorder` of the draws has
    /// any value instead, which depends on the seed.
    Harsh { from: f64, disorder: f64, seed: u64 },
}

impl Script {
    /// Returns the value that the script has for a draw, unless it leaves that to its base.
    pub fn named(&self, site: usize, nth: usize) -> Option<f64> {
        self.values.get(&(site, nth)).or_else(|| self.rules.get(&site)).copied()
    }

    /// Returns what the script asks for at a draw, which may not be legal.
    pub(super) fn wish(&self, (number, nth): (usize, usize), site: &Site, count: usize, now: f64) -> f64 {
        match (self.named(number, nth), self.base) {
            (Some(value), _) => value,
            (None, Base::Usual) => site.usual,
            (None, Base::Harsh { disorder, seed, .. })
                if disorder > 0.0
                    && let mut dice = Dice::new(seed, (number as u64) << u32::BITS | nth as u64)
                    && dice.chance(disorder) =>
            {
                site.any(&mut dice, count)
            }
            (None, Base::Harsh { from, .. }) if site.kind == Kind::Work && now < from => site.mild,
            (None, Base::Harsh { .. }) => site.harsh,
        }
    }

    /// Removes and returns the values of the single draws of one site, with their numbers.
    pub fn take_values(&mut self, site: usize) -> Vec<(usize, f64)> {
        let of_site = self.values.extract_if((site, 0)..=(site, usize::MAX), |_, _| true);
        of_site.map(|((_, nth), value)| (nth, value)).collect()
    }

    /// Gives all draws of a site this value.
    pub fn set_rule(&mut self, site: usize, value: f64) {
        self.take_values(site);
        self.rules.insert(site, value);
    }
}
