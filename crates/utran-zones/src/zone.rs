//! Convex sets of clock values, as difference bound matrices in canonical form.

use crate::constraint::{Bound, Case, Cases, Clock, Constraint, UNBOUNDED, ZERO, at_most, less_than, sum};

/// A clock that it does not list is beyond every constant that matters, and stands for infinity.
#[derive(Debug, Clone, Default)]
pub struct Zone {
    /// In order, from [`ZERO`].
    clocks: Vec<Clock>,
    /// By rows: that of one clock bounds it less each of the others.
    bounds: Vec<Bound>,
}

/// The largest constants that a clock can still be compared with before it is next set.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Ceiling {
    pub clock: Clock,
    /// In `clock > c`.
    pub lower: i32,
    /// In `clock < c`.
    pub upper: i32,
    /// A difference with it is tested, so it matters however large it gets.
    pub is_pinned: bool,
}

impl Ceiling {
    /// No such comparison can follow.
    pub const NONE: i32 = -1;

    pub fn none(clock: Clock) -> Self {
        Self { clock, lower: Self::NONE, upper: Self::NONE, is_pinned: false }
    }

    pub fn raise(&mut self, other: Self) {
        (self.lower, self.upper) = (self.lower.max(other.lower), self.upper.max(other.upper));
        self.is_pinned |= other.is_pinned;
        if self.is_pinned {
            (self.lower, self.upper) = (self.highest(), self.highest());
        }
    }

    pub fn highest(self) -> i32 {
        self.lower.max(self.upper)
    }
}

impl Zone {
    /// Any values of these clocks.
    pub fn unbounded(clocks: impl Iterator<Item = Clock>) -> Self {
        let mut clocks = Vec::from_iter(clocks.chain([ZERO]));
        clocks.sort_unstable();
        clocks.dedup();
        let size = clocks.len();
        let bounds =
            (0..size * size).map(|cell| if cell < size || cell % (size + 1) == 0 { at_most(0) } else { UNBOUNDED });
        Self { bounds: bounds.collect(), clocks }
    }

    pub fn load(&mut self, clocks: impl Iterator<Item = Clock>, bounds: &[Bound]) {
        self.clocks.clear();
        self.clocks.push(ZERO);
        self.clocks.extend(clocks);
        self.bounds.clear();
        self.bounds.extend(bounds);
        self.bounds.extend(bounds.is_empty().then_some(at_most(0)));
    }

    pub fn copy_from(&mut self, other: &Self) {
        self.clocks.clone_from(&other.clocks);
        self.bounds.clone_from(&other.bounds);
    }

    pub fn clocks(&self) -> &[Clock] {
        &self.clocks[1..]
    }

    /// None if it has no clocks.
    pub fn bounds(&self) -> &[Bound] {
        if self.clocks.len() == 1 { &[] } else { &self.bounds }
    }

    /// On `plus - minus`, if it lists both.
    pub fn bound(&self, plus: Clock, minus: Clock) -> Option<Bound> {
        Some(self.bounds[self.position(plus)? * self.clocks.len() + self.position(minus)?])
    }

    /// Whether any of its points satisfies the constraint.
    pub fn allows(&self, Constraint { plus, minus, bound }: Constraint) -> bool {
        match (self.position(plus), self.position(minus)) {
            (Some(i), Some(j)) => sum(self.bounds[j * self.clocks.len() + i], bound) >= at_most(0),
            (None, None) => bound >= at_most(0),
            (plus, _) => plus.is_some(),
        }
    }

    /// False if nothing is left, and then it is good for nothing.
    #[must_use]
    pub fn keep(&mut self, constraints: &[Constraint]) -> bool {
        constraints.iter().all(|&constraint| {
            let is_allowed = self.allows(constraint);
            if is_allowed && let (Some(i), Some(j)) = (self.position(constraint.plus), self.position(constraint.minus))
            {
                self.tighten(i, j, constraint.bound);
            }
            is_allowed
        })
    }

    /// Becomes what is left of `source` once some clocks are set, and those that no longer matter are forgotten.
    pub fn follow(
        &mut self,
        source: &Self,
        resets: &[(Clock, i32)],
        ceilings: &[Ceiling],
        rows: &mut Vec<(usize, i32)>,
    ) {
        self.clocks.clear();
        self.clocks.push(ZERO);
        rows.clear();
        rows.push((0, 0));
        for ceiling in ceilings {
            let reset = resets.iter().find(|(clock, _)| *clock == ceiling.clock).map(|(_, value)| (0, *value));
            if let Some((row, offset)) = reset.or_else(|| Some((source.position(ceiling.clock)?, 0)))
                && (ceiling.is_pinned || sum(source.bounds[row], at_most(-offset)) >= at_most(-ceiling.highest()))
            {
                self.clocks.push(ceiling.clock);
                rows.push((row, offset));
            }
        }
        self.bounds.clear();
        for &(i, added) in rows.iter() {
            let row = &source.bounds[i * source.clocks.len()..];
            let shifted =
                |&(j, taken): &(usize, i32)| if added == taken { row[j] } else { sum(row[j], at_most(added - taken)) };
            self.bounds.extend(rows.iter().map(shifted));
        }
    }

    /// If a clock is stopped, this may add points that no delay leads to.
    pub fn let_time_pass(&mut self, stopped: &[Clock]) {
        let size = self.clocks.len();
        for still in [ZERO].iter().chain(stopped) {
            let Some(j) = self.position(*still) else { continue };
            for i in (1..size).filter(|i| !stopped.contains(&self.clocks[*i])) {
                self.bounds[i * size + j] = UNBOUNDED;
            }
        }
    }

    /// Adds points that can do no more than some point that it has: `Extra+LU` of Behrmann, Bouyer, Larsen and Pelánek.
    pub fn extrapolate(&mut self, ceilings: &[Ceiling]) {
        let (size, mut has_changed) = (self.clocks.len(), false);
        let mut loosen = |bound: &mut Bound, to| has_changed |= std::mem::replace(bound, to) != to;
        let listed = ceilings.iter().filter(|ceiling| self.clocks.binary_search(&ceiling.clock).is_ok());
        for (i, &Ceiling { lower, upper, .. }) in (1..).zip(listed) {
            let from_below = self.bounds[i];
            for j in (0..size).filter(|j| *j != i) {
                if self.bounds[i * size + j] > at_most(lower) || from_below < at_most(-lower) {
                    loosen(&mut self.bounds[i * size + j], UNBOUNDED);
                }
                if from_below < at_most(-upper) {
                    loosen(
                        &mut self.bounds[j * size + i],
                        if j == 0 { less_than(-upper).min(at_most(0)) } else { UNBOUNDED },
                    );
                }
            }
        }
        if has_changed {
            (0..size).for_each(|k| (0..size).for_each(|i| self.relax(i, self.bounds[i * size + k], k)));
        }
    }

    /// Into pieces that lie on one side of each constraint, each with those sides.
    pub fn split(&self, constraints: &[Constraint]) -> Vec<(Self, Case)> {
        constraints.iter().fold(vec![(self.clone(), Case::new())], |pieces, constraint| {
            let halves = pieces.iter().flat_map(|piece| [*constraint, constraint.negated()].map(|side| (piece, side)));
            let possible = halves.filter(|((zone, _), side)| zone.allows(*side)).filter_map(|((zone, sides), side)| {
                let mut half = zone.clone();
                half.keep(&[side]).then(|| (half, [&sides[..], &[side]].concat()))
            });
            possible.collect()
        })
    }

    fn position(&self, clock: Clock) -> Option<usize> {
        if clock == ZERO { Some(0) } else { self.clocks.binary_search(&clock).ok() }
    }

    fn tighten(&mut self, i: usize, j: usize, bound: Bound) {
        let size = self.clocks.len();
        if bound < self.bounds[i * size + j] {
            for k in 0..size {
                let to_j = sum(self.bounds[k * size + i], bound);
                if to_j < self.bounds[k * size + j] {
                    self.relax(k, to_j, j);
                }
            }
        }
    }

    /// Tightens a row by the paths through another, which is this far away.
    fn relax(&mut self, row: usize, distance: Bound, through: usize) {
        let size = self.clocks.len();
        if distance != UNBOUNDED
            && let Ok([row, through]) =
                self.bounds.get_disjoint_mut([row, through].map(|row| row * size..(row + 1) * size))
        {
            row.iter_mut().zip(through).for_each(|(bound, onward)| *bound = sum(distance, *onward).min(*bound));
        }
    }
}

/// Where `whole` holds and none of the `holes` does. Each case adds to `whole`, and is possible.
pub fn subtract(whole: &[Constraint], holes: &[Case]) -> Cases {
    let all = whole.iter().chain(holes.iter().flatten());
    let mut zone = Zone::unbounded(all.flat_map(|constraint| [constraint.plus, constraint.minus]));
    let mut pieces = Vec::from_iter(zone.keep(whole).then(|| (zone, whole.to_vec())));
    for hole in holes {
        pieces = pieces.into_iter().flat_map(|(zone, case)| cut(zone, case, hole)).collect();
    }
    pieces.into_iter().map(|(_, case)| case).collect()
}

fn cut(mut zone: Zone, mut case: Case, hole: &[Constraint]) -> Vec<(Zone, Case)> {
    if !zone.clone().keep(hole) {
        return vec![(zone, case)];
    }
    let mut pieces = Vec::new();
    for &side in hole {
        if zone.allows(side.negated()) {
            let mut outside = zone.clone();
            pieces.extend(outside.keep(&[side.negated()]).then(|| (outside, [&case[..], &[side.negated()]].concat())));
            case.extend(zone.keep(&[side]).then_some(side));
        }
    }
    pieces
}

/// Where some delay leads into the case. No difference in it may be of a running and a stopped clock.
pub fn before_delay(case: &[Constraint], stopped: &[Clock]) -> Case {
    let waits = |it: &&Constraint| it.is_lower() && !stopped.contains(&it.minus);
    let expires = |it: &&Constraint| it.is_upper() && !stopped.contains(&it.plus);
    let in_time = case.iter().filter(waits).flat_map(|wait| {
        case.iter().filter(expires).map(|end| Constraint {
            plus: end.plus,
            minus: wait.minus,
            bound: sum(end.bound, wait.bound),
        })
    });
    case.iter().filter(|it| !waits(it)).copied().chain(in_time).collect()
}
