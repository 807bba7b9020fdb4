//! The propositions of a formula may test clocks, and so change while time passes. The values of each such clock are
//! cut into cells: its thresholds, and what lies between. A state keeps the cell, and crossing into the next is a step.

use std::collections::{BTreeMap, BTreeSet};

use utran_automata::{Fingerprint, Fingerprinted};

use crate::Unsupported;
use crate::analysis::{Known, Ranges, each_comparison};
use crate::condition::Condition;
use crate::constraint::{Case, Clock, Constraint, MAX_CONSTANT, is_strict, value_of};
use crate::network::Network;

const MAX_THRESHOLDS: usize = 256;
/// Any set of them may cross at once.
const MAX_CLOCKS: usize = 10;

/// For each clock, its thresholds from 0 up. Cell `2n` is threshold `n`, and cell `2n + 1` is what follows it.
pub struct Cells(Vec<(Clock, Vec<i32>)>);

impl Cells {
    pub fn new(propositions: &[Condition], network: &Network, ranges: &Ranges) -> Result<Self, Unsupported> {
        let mut found = BTreeMap::<Clock, BTreeSet<i32>>::new();
        for proposition in propositions {
            if proposition.tests_deadlock() {
                return Err("`deadlock` can only be asked for with `E<>` and `A[]`".into());
            } else if proposition.tests_differences() || proposition.tests_clocks() && network.has_stopwatches() {
                return Err("a formula about runs cannot test a difference of clocks, or a clock that may stop".into());
            }
            each_comparison(proposition, ranges, &mut Known::new(), &mut |comparison, known| {
                let limits = ranges.of(&comparison.limit, known);
                let limits = limits.low.max(0)..=limits.high.min(MAX_CONSTANT.into());
                // No clock is below 0, so a negative limit settles the comparison.
                let clocks = network.model.clocks_in(&ranges.slots(&comparison.plus, known));
                for slot in clocks.iter().filter(|_| *limits.end() >= 0) {
                    let limits = limits.clone().take(MAX_THRESHOLDS + 1).map(|limit| limit as i32);
                    found.entry(network.clock_at(*slot)).or_default().extend(limits.chain([0]));
                }
            });
        }
        if found.len() > MAX_CLOCKS || found.values().any(|thresholds| thresholds.len() > MAX_THRESHOLDS) {
            return Err("a formula about runs compares too many clocks, or one with too many values".into());
        }
        Ok(Self(found.into_iter().map(|(clock, thresholds)| (clock, Vec::from_iter(thresholds))).collect()))
    }

    pub fn counts(&self) -> impl Iterator<Item = usize> {
        self.0.iter().map(|(_, thresholds)| 2 * thresholds.len())
    }

    pub fn after_resets(&self, cells: &mut [u32], resets: &[(Clock, i32)]) {
        for ((clock, thresholds), cell) in self.0.iter().zip(cells) {
            if let Some((_, value)) = resets.iter().find(|(reset, _)| reset == clock) {
                *cell = thresholds.binary_search(value).map_or_else(|above| 2 * above - 1, |at| 2 * at) as u32;
            }
        }
    }

    /// The upper ends, with those that belong to the next cell.
    pub fn invariant(&self, cells: &[u32]) -> impl Iterator<Item = Constraint> {
        self.0.iter().zip(cells).filter_map(|((clock, thresholds), cell)| {
            Some(Constraint::at_most(*clock, *thresholds.get(cell.div_ceil(2) as usize)?))
        })
    }

    /// That the chosen clocks are in their cells, and not just at an end.
    pub fn inside(&self, cells: &[u32], is_chosen: impl Fn(usize) -> bool) -> Case {
        let open = self.0.iter().zip(cells).enumerate().filter(|(nth, (_, cell))| *cell % 2 == 1 && is_chosen(*nth));
        let ends = open.flat_map(|(_, ((clock, thresholds), cell))| {
            let low = thresholds[*cell as usize / 2];
            let high = thresholds.get(*cell as usize / 2 + 1);
            [Some(Constraint::at_least(*clock, low)), high.map(|high| Constraint::at_most(*clock, *high))]
        });
        ends.flatten().map(Constraint::strict).collect()
    }

    /// Each with its guard and the cells that it leads to. Time can pass, within the model's `invariant`.
    pub fn crossings(&self, cells: &[u32], invariant: &[Constraint]) -> Vec<(Case, Vec<u32>)> {
        if cells.iter().any(|cell| cell % 2 == 0) {
            let can_wait = invariant.iter().filter(|it| it.is_upper()).map(|it| it.strict());
            return vec![(
                can_wait.chain(self.inside(cells, |_| true)).collect(),
                cells.iter().map(|cell| cell | 1).collect(),
            )];
        }
        let crossing = |set: u32| {
            let mut guard = self.inside(cells, |nth| set >> nth & 1 == 0);
            let mut next = cells.to_vec();
            for (nth, (clock, thresholds)) in self.0.iter().enumerate().filter(|(nth, _)| set >> nth & 1 == 1) {
                next[nth] += 1;
                guard.push(Constraint::at_least(*clock, *thresholds.get(next[nth] as usize / 2)?));
            }
            Some((guard, next))
        };
        (1..1 << cells.len()).filter_map(crossing).collect()
    }

    /// Of a constraint in a proposition.
    pub fn satisfy(&self, cells: &[u32], Constraint { plus, minus, bound }: Constraint) -> bool {
        let in_halves = |wanted: Clock| {
            let found = self.0.iter().zip(cells).find(|((clock, _), _)| *clock == wanted);
            found.map_or(0, |((_, thresholds), cell)| 2 * thresholds[*cell as usize / 2] + *cell as i32 % 2)
        };
        in_halves(plus) - in_halves(minus) <= 2 * value_of(bound) - i32::from(is_strict(bound))
    }
}

impl Fingerprinted for Cells {
    fn feed(&self, hash: &mut Fingerprint) {
        let Self(thresholds) = self;
        hash.with(thresholds);
    }
}
